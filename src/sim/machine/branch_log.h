// Counts the warps that go each way at a branch, for an observer that asks. Whatever runs a guarded `bra`, a
// `brx.idx` or a `call` must call these; no other instruction is counted.
#pragma once

#include "sim/machine/block.h"

static inline WgBranchLog *wg_branch_log(const WgBlock *block) {
    return block->observer ? block->observer->branches : NULL;
}

static inline uint32_t wg_count_warps_of(const WgBlock *block, uint32_t warps) {
    return warps == block->worker->all_threads.warps ? block->warp_count
                                                     : (uint32_t)__builtin_popcount(warps);
}

static inline void wg_tell_branch(WgBlock *block, const WgOp *op, const WgMask *one, const WgMask *other) {
    if (one->warps & other->warps || block->observer->branches->hears_all)
        block->observer->branch(block->observer, &(WgBranch){op->instruction, block->rank, {one, other}});
}

// All the running threads go one way.
static inline void wg_log_uniform_branch(WgBlock *block, const WgOp *op, bool is_taken) {
    static const WgMask none;
    WgBranchLog *log = wg_branch_log(block);
    if (!log)
        return;
    WgBranchCount *count = &log->counts[op->instruction->id];
    *(is_taken ? &count->taken : &count->fallen) += wg_count_warps_of(block, block->running.warps);
    wg_tell_branch(block, op, &block->running, &none);
}

static inline void wg_log_branch(WgBlock *block, const WgOp *op, const WgMask *taken, const WgMask *fallen) {
    WgBranchLog *log = wg_branch_log(block);
    if (!log)
        return;
    WgBranchCount *count = &log->counts[op->instruction->id];
    count->taken += taken->warps ? wg_count_warps_of(block, taken->warps) : 0;
    count->fallen += fallen->warps ? wg_count_warps_of(block, fallen->warps) : 0;
    count->split += taken->warps & fallen->warps ? wg_count_warps_of(block, taken->warps & fallen->warps) : 0;
    wg_tell_branch(block, op, taken, fallen);
}

// The running threads come to an instruction by a call, or by a jump through a table.
static inline void wg_log_entry(WgBlock *block, const WgInstruction *target) {
    WgBranchLog *log = wg_branch_log(block);
    if (log)
        log->counts[target->id].entered += wg_count_warps_of(block, block->running.warps);
}
