#include "results/record/limit.h"

#include "banks/sectors.h"
#include "base/bits.h"
#include "results/record/store.h"

static double ratio(uint64_t whole, uint64_t part) {
    return part && part < whole ? (double)whole / (double)part : 1;
}

// Blocks may share what they touch, so a sample's sectors are scaled no further than its allocations reach.
static double dram_sectors(const WgKernelRecord *kernel, double scale) {
    const WgLaunchTotals *totals = &kernel->totals;
    uint64_t checked = totals->launches - WG_MIN(totals->unchecked_launches, totals->launches);
    double touched = (double)kernel->work.dram_sectors;
    double allocated = (double)kernel->work.allocated_sectors * ratio(totals->launches, checked);
    return WG_MAX(touched, WG_MIN(touched * scale, allocated));
}

WgDemand wg_kernel_demand(const WgKernelRecord *kernel) {
    const WgUnitCounts *work = &kernel->work;
    WgSectorTotals global = wg_kernel_sectors(kernel);
    double scale = ratio(kernel->totals.blocks, kernel->totals.counted_blocks);
    return (WgDemand){
        .instructions = scale * (double)work->instructions,
        .wavefronts = scale * ((double)wg_kernel_costs(kernel).wavefronts + (double)global.wavefronts),
        .lookups = scale * (double)global.lookups,
        .dram_sectors = dram_sectors(kernel, scale),
        .sectors = scale * (double)global.sectors,
        .tensor_fmas = scale * (double)work->tensor_fmas,
        .fp64_instructions = scale * (double)work->fp64_instructions,
        .sfu_instructions = scale * (double)work->sfu_instructions,
        .scale = scale,
    };
}

WgLimit wg_demand_limit(const WgRecord *record, const WgDemand *demand) {
    const WgArch *arch = wg_arch_find(record->arch);
    const WgCard *card = arch && demand->instructions > 0 ? wg_card_for(arch->sm) : NULL;
    WgLimit limit = {.card = card};
    if (!card)
        return limit;
    double count = card->multiprocessors, bytes_a_cycle = 1e3 * card->dram_gb_per_second / card->clock_mhz;
    limit.cycles[WG_UNIT_ISSUE] = demand->instructions / (WG_SCHEDULERS * count);
    limit.cycles[WG_UNIT_L1] = WG_MAX(demand->wavefronts, demand->lookups) / count;
    limit.cycles[WG_UNIT_DRAM] = demand->dram_sectors * WG_SECTOR_BYTES / bytes_a_cycle;
    limit.cycles[WG_UNIT_TENSOR] = demand->tensor_fmas / (card->tensor_fmas * count);
    limit.cycles[WG_UNIT_FP64] = demand->fp64_instructions * WG_WARP_LANES / (card->fp64_lanes * count);
    limit.cycles[WG_UNIT_SFU] = demand->sfu_instructions * WG_WARP_LANES / (WG_SFU_LANES * count);
    for (WgUnit unit = 0; unit < WG_UNIT_COUNT; unit++)
        limit.by = limit.cycles[unit] > limit.cycles[limit.by] ? unit : limit.by;
    limit.bound = limit.cycles[limit.by];
    return limit;
}

WgLimit wg_kernel_limit(const WgRecord *record, const WgKernelRecord *kernel) {
    WgDemand demand = wg_kernel_demand(kernel);
    return wg_demand_limit(record, &demand);
}

static void lower(double *amount, const WgDemand *demand, uint64_t from, uint64_t to) {
    *amount = WG_MAX(0, *amount - demand->scale * (double)(from - WG_MIN(from, to)));
}

void wg_cure_conflict(WgDemand *demand, const WgSite *site) {
    lower(&demand->wavefronts, demand, site->conflicts, 0);
}

// The wavefronts of a cp.async are counted on its shared side.
static uint64_t wavefronts_of_copies(const WgKernelRecord *kernel, const WgGlobalSite *copy) {
    uint64_t wavefronts = 0;
    for (size_t i = 0; copy->op == WG_SITE_ASYNC_COPY && i < kernel->sites.count; i++) {
        const WgSite *site = kernel->sites.items[i];
        if (site->bytes == copy->bytes &&
            wg_is_same_call(site->place, site->inlined, copy->place, copy->inlined))
            wavefronts += site->global_wavefronts;
    }
    return wavefronts;
}

// No more can reach DRAM than all the sites ask for.
void wg_cure_sectors(WgDemand *demand, const WgKernelRecord *kernel, const WgGlobalSite *site) {
    const WgSectorTotals *totals = &site->totals;
    uint64_t ideal_lines = totals->ideal_sectors / (WG_LINE_BYTES / WG_SECTOR_BYTES);
    lower(&demand->wavefronts, demand, totals->wavefronts, WG_MAX(totals->requests, ideal_lines));
    lower(&demand->wavefronts, demand, wavefronts_of_copies(kernel, site), 0);
    lower(&demand->lookups, demand, totals->lookups, totals->requests);
    lower(&demand->sectors, demand, totals->sectors, totals->ideal_sectors);
    demand->dram_sectors = WG_MIN(demand->dram_sectors, demand->sectors);
}

const char *wg_unit_name(WgUnit unit) {
    static const char *const names[WG_UNIT_COUNT] = {
        [WG_UNIT_ISSUE] = "issue",   [WG_UNIT_L1] = "l1",     [WG_UNIT_DRAM] = "dram",
        [WG_UNIT_TENSOR] = "tensor", [WG_UNIT_FP64] = "fp64", [WG_UNIT_SFU] = "sfu",
    };
    return names[unit];
}

void wg_add_duration(WgText *text, const WgLimit *limit, double cycles) {
    static const char *const units[] = {"ns", "us", "ms", "s"};
    double time = 1e3 * cycles / limit->card->clock_mhz;
    size_t unit = 0;
    for (; time >= 999.5 && unit + 1 < WG_COUNT(units); unit++)
        time /= 1e3;
    wg_text_printf(text, "%.*f %s", time < 0.0995 ? 3 : time < 0.995 ? 2 : time < 9.95, time, units[unit]);
}
