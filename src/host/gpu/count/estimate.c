#include "host/gpu/count/estimate.h"

static bool is_estimated(const WgSite *site) {
    return site->op == WG_SITE_BULK_COPY || site->op == WG_SITE_MMA || site->op == WG_SITE_REMOTE;
}

static uint64_t scale(uint64_t count, uint64_t to, uint64_t from) {
    return (uint64_t)((unsigned __int128)count * to / from);
}

static bool add_scaled(WgRecord *into, const WgRecord *from, uint64_t to_blocks, uint64_t from_blocks) {
    const WgKernelRecord *source = from->kernels.count ? from->kernels.items[0] : NULL;
    for (size_t i = 0; source && i < source->sites.count; i++) {
        WgSite site = *source->sites.items[i];
        if (!is_estimated(&site))
            continue;
        WgKernelRecord *kernel = wg_record_kernel(into, source->symbol, source->name, source->place);
        if (!kernel || (site.variable && !(site.variable = wg_record_variable(into, kernel, site.variable))))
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

bool wg_estimate_take(WgEstimate *estimate, WgRecord *replayed, uint64_t blocks) {
    WgRecord fresh = {0};
    bool done = !blocks || add_scaled(&fresh, replayed, 1, 1);
    for (size_t k = 0; k < replayed->kernels.count; k++)
        for (size_t s = 0; s < replayed->kernels.items[k]->sites.count; s++) {
            WgSite *site = replayed->kernels.items[k]->sites.items[s];
            site->requests = site->wavefronts = site->conflicts = site->global_wavefronts = 0;
        }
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
    uint64_t due = estimate->blocks_due;
    estimate->blocks_due = 0;
    return add_scaled(record, &estimate->sample, due, estimate->sample_blocks);
}
