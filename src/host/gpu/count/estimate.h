// The costs that no probe counts, which are scaled up from the replayed blocks: instructions, the sectors
// that reach DRAM, and the sites of bulk copies, wgmma, wmma in global memory and other blocks' memory. Those
// sites say that they are not exact.
#pragma once

#include "results/record/record.h"

typedef struct WgEstimate {
    WgRecord sample; // those of the latest replay
    uint64_t sample_blocks;
    uint64_t blocks_due, launches_due; // that have run since the last payment
} WgEstimate;                          // starts as {0}

// Takes the counts out of a replay's sites, as the instrumented kernel is going to give them, and leaves
// their patterns. What the instrumented kernel cannot count becomes the new sample, unless `blocks` is 0.
// False when memory runs out.
bool wg_estimate_take(WgEstimate *estimate, WgRecord *replayed, uint64_t blocks);

// Adds the costs of the blocks that are due. False when memory runs out.
bool wg_estimate_pay(WgEstimate *estimate, WgRecord *record);
