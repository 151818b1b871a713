// After a divergent branch one group of threads runs. The others are suspended, each group at its own
// instruction.
#pragma once

#include "sim/machine/block.h"

// Sets threads aside at `pc` of `frame`. They must be in no other group, and the caller takes them from
// `running`.
void wg_suspend(WgBlock *block, const WgMask *mask, WgFrame *frame, uint32_t pc, WgGroupState state,
                uint32_t barrier);

static inline void wg_suspend_here(WgBlock *block, const WgMask *mask, uint32_t pc, WgGroupState state) {
    if (mask->warps)
        wg_suspend(block, mask, block->frame, pc, state, 0);
}

static inline void wg_stand_at(WgBlock *block, WgFrame *frame, uint32_t pc) {
    block->pc = pc;
    block->frame = frame;
    block->ops = frame->routine->ops;
    block->values = frame->values;
}

// Hands control back to the scheduler after this instruction.
static inline void wg_reschedule(WgBlock *block) {
    block->limit = 0;
}

// The running threads have all been suspended, or have ended.
static inline void wg_stop_running(WgBlock *block) {
    block->running.warps = 0;
    wg_reschedule(block);
}

static inline void wg_remove_group(WgBlock *block, size_t index) {
    if (index != --block->groups.count)
        block->groups.items[index] = block->groups.items[block->groups.count];
}

// Makes the groups in `state` ready, to try their instruction again.
void wg_wake(WgBlock *block, WgGroupState state);

// Leaves running the threads that agree with the first on `value`, which it gives. The rest stay at this
// instruction.
uint64_t wg_peel(WgBlock *block, const WgValue *value);

// Parts `mask` by a predicate. `no` may be `mask`.
void wg_split_by(WgBlock *block, const WgValue *predicate, bool negated, const WgMask *mask, WgMask *yes,
                 WgMask *no);
