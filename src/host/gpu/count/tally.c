#include "host/gpu/count/tally.h"

#include "check/cost/sites.h"

#include <stdlib.h>
#include <string.h>

// Scaling the running totals, and not their difference, keeps the result independent of when it is taken.
static uint64_t growth(uint64_t before, uint64_t after, uint32_t factor, uint32_t divisor) {
    return (after * factor + divisor - 1) / divisor - (before * factor + divisor - 1) / divisor;
}

static void add_sectors(WgGlobalSite *site, const WgShare *share, const uint64_t *before,
                        const uint64_t *after) {
    uint64_t counts[WG_COUNT_KINDS];
    for (size_t kind = 0; kind < WG_COUNT_KINDS; kind++)
        counts[kind] = growth(before[kind], after[kind], share->requests, share->iterations);
    wg_add_sectors(
        &site->totals,
        &(WgSectorTotals){.requests = counts[WG_COUNT_RUNS],
                          .sectors = counts[WG_COUNT_SECTORS],
                          .ideal_sectors = counts[WG_COUNT_IDEAL_SECTORS],
                          .lookups = counts[WG_COUNT_LOOKUPS],
                          .wavefronts = site->op == WG_SITE_ASYNC_COPY ? 0 : counts[WG_COUNT_WAVEFRONTS]});
}

static bool add_share(WgCostSites *sites, const WgShare *share, bool is_global, uint16_t variable,
                      const uint64_t *before, const uint64_t *after) {
    if (!memcmp(before, after, WG_COUNT_KINDS * sizeof *after))
        return true;
    WgRequester requester = {share->instruction, &share->form,          share->written_bytes, variable, false,
                             share->exact,       .is_global = is_global};
    WgCostSite *site = wg_cost_site(sites, &requester);
    if (!site)
        return false;
    if (is_global) {
        add_sectors(&site->global, share, before, after);
        return true;
    }
    uint32_t trips = share->form.op == WG_BANK_COMPARE_SWAP ? 2 : 1;
    site->totals.requests +=
        growth(before[WG_COUNT_RUNS], after[WG_COUNT_RUNS], share->requests, share->iterations);
    site->totals.wavefronts += growth(before[WG_COUNT_WAVEFRONTS], after[WG_COUNT_WAVEFRONTS],
                                      share->weight * trips, share->iterations);
    site->totals.conflicts +=
        growth(before[WG_COUNT_CONFLICTS], after[WG_COUNT_CONFLICTS], share->weight, share->iterations);
    site->totals.global_wavefronts +=
        growth(before[WG_COUNT_GLOBAL_WAVEFRONTS], after[WG_COUNT_GLOBAL_WAVEFRONTS], share->weight,
               share->iterations);
    site->totals.inexact |= after[WG_COUNT_INEXACT_RUNS] != 0;
    return true;
}

// `counted` is the first of the variables that start at one address.
static uint16_t variable_meant(const WgProbes *probes, const WgShare *share, uint32_t counted) {
    const WgPlacement *placement = probes->placement;
    uint32_t alias = probes->probes.items[share->probe].alias;
    if (counted == placement->count)
        return WG_NO_VARIABLE;
    bool is_alias = alias < placement->count &&
                    placement->variables[alias].offset == placement->variables[counted].offset;
    return (uint16_t)(is_alias ? alias : counted);
}

static bool enter(const WgProbes *probes, const uint64_t *before, const uint64_t *after,
                  const WgCheckContext *context, WgRecord *record) {
    WgKernelRecord *kernel = wg_kernel_entry(record, context->kernel.function);
    WgCostSites sites = {.arch = context->kernel.arch};
    uint32_t variables = probes->placement->count;
    bool done = kernel;
    for (const WgShare *share = probes->shares.items; share < probes->shares.items + probes->shares.count;
         share++)
        for (uint32_t v = 0; done && v <= variables; v++) {
            size_t index = wg_counter_index(probes, share->probe, v);
            done = add_share(&sites, share, probes->probes.items[share->probe].is_global,
                             variable_meant(probes, share, v), before + index, after + index);
        }
    done = done && wg_cost_sites_gather(&sites, context, record, kernel);
    if (done)
        wg_kernel_add_launches(kernel, &(WgLaunchTotals){.counted_blocks = after[0] - before[0]});
    wg_cost_sites_free(&sites);
    return done;
}

bool wg_tally(const WgProbes *probes, const volatile uint64_t *now, uint64_t *taken,
              const WgCheckContext *context, WgRecord *record) {
    uint64_t *sums = calloc(probes->row_length, sizeof *sums);
    if (!sums)
        return false;
    for (size_t row = 0; row < probes->rows; row++)
        for (size_t i = 0; i < probes->row_length; i++)
            sums[i] += now[row * probes->row_length + i];
    // Copies made on different streams can land out of order.
    for (size_t i = 0; i < probes->row_length; i++)
        sums[i] = WG_MAX(sums[i], taken[i]);
    bool done = enter(probes, taken, sums, context, record);
    memcpy(taken, sums, probes->row_length * sizeof *sums);
    free(sums);
    return done;
}
