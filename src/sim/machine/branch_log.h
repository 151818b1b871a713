// Counts the warps that go each way at a branch, for an observer that asks. Whatever runs a guarded `bra`, a
// `brx.idx` or a `call` must call these; no other instruction is counted.
#pragma once

#include "sim/machine/block.h"

static inline WgBranchLog *wg_branch_log(const WgBlock *block) {
    return block->observer ? block->observer->branches : NULL;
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
    *(is_taken ? &count->taken : &count->fallen) += wg_count_bits(block->running.warps);
    wg_tell_branch(block, op, &block->running, &none);
}

static inline void wg_log_branch(WgBlock *block, const WgOp *op, const WgMask *taken, const WgMask *fallen) {
    WgBranchLog *log = wg_branch_log(block);
    if (!log)
        return;
    WgBranchCount *count = &log->counts[op->instruction->id];
    count->taken += wg_count_bits(taken->warps);
    count->fallen += wg_count_bits(fallen->warps);
    count->split += wg_count_bits(taken->warps & fallen->warps);
    wg_tell_branch(block, op, taken, fallen);
}

// The running threads come to an instruction by a call, or by a jump through a table.
static inline void wg_log_entry(WgBlock *block, const WgInstruction *target) {
    WgBranchLog *log = wg_branch_log(block);
    if (log)
        log->counts[target->id].entered += wg_count_bits(block->running.warps);
}
