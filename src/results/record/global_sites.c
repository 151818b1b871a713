// Adds up a kernel's accesses to global memory, and the work of its other units.
#include "base/bits.h"
#include "results/record/store.h"

void wg_add_sectors(WgSectorTotals *totals, const WgSectorTotals *more) {
    totals->requests += more->requests;
    totals->sectors += more->sectors;
    totals->ideal_sectors += more->ideal_sectors;
    totals->lookups += more->lookups;
    totals->wavefronts += more->wavefronts;
}

WgSectorTotals wg_kernel_sectors(const WgKernelRecord *kernel) {
    WgSectorTotals totals = {0};
    for (size_t i = 0; i < kernel->global_sites.count; i++)
        wg_add_sectors(&totals, &kernel->global_sites.items[i]->totals);
    return totals;
}

void wg_add_work(WgUnitCounts *work, const WgUnitCounts *more) {
    work->instructions += more->instructions;
    work->tensor_fmas += more->tensor_fmas;
    work->fp64_instructions += more->fp64_instructions;
    work->sfu_instructions += more->sfu_instructions;
    work->dram_sectors += more->dram_sectors;
    work->allocated_sectors += more->allocated_sectors;
    work->as_written |= more->as_written;
}

// A total order, so that the example does not depend on how the work was split.
static bool is_worse(const WgGlobalRequest *a, const WgGlobalRequest *b) {
    int order = wg_compare_numbers(a->sectors - a->ideal_sectors, b->sectors - b->ideal_sectors);
    order = order ? order : wg_compare_numbers(b->warp, a->warp);
    order = order ? order : wg_compare_numbers(a->access.active, b->access.active);
    order = order ? order : wg_compare_numbers(b->row_step, a->row_step);
    order = order ? order : wg_compare_numbers(a->has_rows, b->has_rows);
    for (unsigned lane = 0; !order && lane < WG_WARP_LANES; lane++)
        order = wg_compare_numbers(b->access.address[lane], a->access.address[lane]);
    return order > 0;
}

void wg_offer_request(WgGlobalSite *site, const WgGlobalRequest *request) {
    if (request->sectors && (!site->worst.sectors || is_worse(request, &site->worst)))
        site->worst = *request;
}

WgGlobalSite *wg_record_global_site(WgRecord *record, WgKernelRecord *kernel, const WgGlobalSite *site) {
    WgSourcePlace place = site->place;
    WgInlineChain chain = site->inlined;
    if (!wg_store_place(record, &place) || !wg_store_chain(record, &chain))
        return NULL;
    WgKey key = wg_key_start('G');
    wg_key_pointer(&key, kernel);
    wg_key_call(&key, place, chain);
    wg_key_number(&key, site->op);
    wg_key_number(&key, site->bytes);
    bool is_new;
    WgGlobalSite *kept = wg_store_entry(record, &key, sizeof *kept, &is_new);
    if (!kept || (is_new && !WG_PUSH(&kernel->global_sites, kept)))
        return NULL;
    if (is_new || wg_comes_first_in_line(place, chain, kept->place, kept->inlined)) {
        kept->place = place;
        kept->inlined = chain;
    }
    kept->op = site->op;
    kept->bytes = site->bytes;
    kept->inexact |= site->inexact;
    kept->is_wmma |= site->is_wmma;
    wg_add_sectors(&kept->totals, &site->totals);
    wg_offer_request(kept, &site->worst);
    return kept;
}

const char *wg_inexact_sectors_reason(void) {
    return "the assembler may join or move this global access, or other lanes may meet at it than in the PTX";
}
