// The costs that no probe counts: bulk copies, wgmma and other blocks' memory. The hardware's own figures for
// them are unknown, and their sites say that they are not exact. They are scaled up from the replayed blocks.
#pragma once

#include "results/record/record.h"

typedef struct WgEstimate {
    WgRecord sample; // those sites of the latest replay
    uint64_t sample_blocks;
    uint64_t blocks_due; // that have run since the last payment
} WgEstimate;            // starts as {0}

// Takes the counts out of a replay's sites, as the instrumented kernel is going to give them, and leaves
// their patterns. What the instrumented kernel cannot count becomes the new sample, unless `blocks` is 0.
// False when memory runs out.
bool wg_estimate_take(WgEstimate *estimate, WgRecord *replayed, uint64_t blocks);

// Adds the costs of the blocks that are due. False when memory runs out.
bool wg_estimate_pay(WgEstimate *estimate, WgRecord *record);
