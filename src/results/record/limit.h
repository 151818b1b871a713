// What limits a kernel. One that fills the card takes at least as long as its busiest unit needs for its
// share of the work. That is a lower bound, and no prediction; docs/costs.md says how close it comes.
#pragma once

#include "banks/cards.h"
#include "base/text.h"
#include "results/record/record.h"

typedef enum WgUnit {
    WG_UNIT_ISSUE,
    WG_UNIT_L1,
    WG_UNIT_DRAM,
    WG_UNIT_TENSOR,
    WG_UNIT_FP64,
    WG_UNIT_SFU,
    WG_UNIT_COUNT,
} WgUnit;

// What all of a kernel's blocks ask of the units. Change a copy to learn what another version would take.
typedef struct WgDemand {
    double instructions;
    double wavefronts, lookups; // the two stages of L1, for shared and global accesses together
    double dram_sectors, sectors;
    double tensor_fmas, fp64_instructions, sfu_instructions;
    double scale; // by which the counts of a sampled kernel were multiplied; otherwise 1
} WgDemand;

typedef struct WgLimit {
    const WgCard *card; // NULL when the limit is not known, and the rest is 0
    double cycles[WG_UNIT_COUNT];
    WgUnit by;
    double bound; // cycles[by]
} WgLimit;

WgDemand wg_kernel_demand(const WgKernelRecord *kernel);
// Not known before Turing, nor where no instruction was counted, as in the first release's reports.
WgLimit wg_demand_limit(const WgRecord *record, const WgDemand *demand);
WgLimit wg_kernel_limit(const WgRecord *record, const WgKernelRecord *kernel);

// Takes from a demand what a site would no longer ask for, with no conflict or with its ideal sectors.
void wg_cure_conflict(WgDemand *demand, const WgSite *site);
void wg_cure_sectors(WgDemand *demand, const WgKernelRecord *kernel, const WgGlobalSite *site);

// "issue", "l1" ...
const char *wg_unit_name(WgUnit unit);
// "36 us", for cycles of the limit's card.
void wg_add_duration(WgText *text, const WgLimit *limit, double cycles);
