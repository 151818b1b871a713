#include "host/gpu/count/estimate.h"

#include "base/bits.h"

static bool is_estimated(const WgSite *site) {
    return site->op == WG_SITE_BULK_COPY || site->op == WG_SITE_MMA || site->op == WG_SITE_REMOTE;
}

static uint64_t scale(uint64_t count, uint64_t to, uint64_t from) {
    return (uint64_t)((unsigned __int128)count * to / from);
}

static bool add_global_sites(WgRecord *into, WgKernelRecord *kernel, const WgKernelRecord *source,
                             uint64_t to, uint64_t from) {
    for (size_t i = 0; i < source->global_sites.count; i++) {
        WgGlobalSite site = *source->global_sites.items[i];
        const WgSectorTotals *own = &source->global_sites.items[i]->totals;
        site.totals = (WgSectorTotals){scale(own->requests, to, from), scale(own->sectors, to, from),
                                       scale(own->ideal_sectors, to, from), scale(own->lookups, to, from),
                                       scale(own->wavefronts, to, from)};
        if ((site.op == WG_SITE_BULK_COPY || site.is_wmma) && !wg_record_global_site(into, kernel, &site))
            return false;
    }
    return true;
}

// Blocks may share what they touch, so a launch gets no more sectors than its allocations have.
static void add_work(WgKernelRecord *kernel, const WgUnitCounts *sample, uint64_t to, uint64_t from,
                     uint64_t launches) {
    uint64_t allocated = sample->allocated_sectors * launches,
             touched = scale(sample->dram_sectors, to, from);
    wg_add_work(&kernel->work,
                &(WgUnitCounts){.instructions = scale(sample->instructions, to, from),
                                .fp64_instructions = scale(sample->fp64_instructions, to, from),
                                .sfu_instructions = scale(sample->sfu_instructions, to, from),
                                .tensor_fmas = scale(sample->tensor_fmas, to, from),
                                .dram_sectors = WG_MIN(touched, allocated),
                                .allocated_sectors = allocated,
                                .as_written = sample->as_written});
}

static bool add_scaled(WgRecord *into, const WgRecord *from, uint64_t to_blocks, uint64_t from_blocks,
                       uint64_t launches) {
    if (!from->kernels.count)
        return true;
    const WgKernelRecord *source = from->kernels.items[0];
    WgKernelRecord *kernel = wg_record_kernel(into, source->symbol, source->name, source->place);
    if (!kernel || !add_global_sites(into, kernel, source, to_blocks, from_blocks))
        return false;
    add_work(kernel, &source->work, to_blocks, from_blocks, launches);
    for (size_t i = 0; i < source->sites.count; i++) {
        WgSite site = *source->sites.items[i];
        if (!is_estimated(&site))
            continue;
        if (site.variable && !(site.variable = wg_record_variable(into, kernel, site.variable)))
            return false;
        site.requests = scale(site.requests, to_blocks, from_blocks);
        site.wavefronts = scale(site.wavefronts, to_blocks, from_blocks);
        site.conflicts = scale(site.conflicts, to_blocks, from_blocks);
        site.patterns = (WgPatterns){0};
        if (!wg_record_site(into, kernel, &site))
            return false;
    }
    return true;
}

static void clear_counts(WgKernelRecord *kernel) {
    for (size_t i = 0; i < kernel->sites.count; i++) {
        WgSite *site = kernel->sites.items[i];
        site->requests = site->wavefronts = site->conflicts = site->global_wavefronts = 0;
    }
    for (size_t i = 0; i < kernel->global_sites.count; i++)
        kernel->global_sites.items[i]->totals = (WgSectorTotals){0};
    kernel->work = (WgUnitCounts){0};
}

bool wg_estimate_take(WgEstimate *estimate, WgRecord *replayed, uint64_t blocks) {
    WgRecord fresh = {0};
    bool done = !blocks || add_scaled(&fresh, replayed, 1, 1, 1);
    for (size_t k = 0; k < replayed->kernels.count; k++)
        clear_counts(replayed->kernels.items[k]);
    if (!blocks)
        return true;
    done = done && wg_estimate_pay(estimate, replayed);
    wg_record_free(&estimate->sample);
    estimate->sample = fresh;
    estimate->sample_blocks = blocks;
    return done;
}

bool wg_estimate_pay(WgEstimate *estimate, WgRecord *record) {
    if (!estimate->sample_blocks || !estimate->blocks_due)
        return true;
    uint64_t due = estimate->blocks_due, launches = estimate->launches_due;
    estimate->blocks_due = estimate->launches_due = 0;
    return add_scaled(record, &estimate->sample, due, estimate->sample_blocks, launches);
}
