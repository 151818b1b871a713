// The short ways from addresses to their span, for threads that are all aligned and in one piece of memory.
// Going by thread, in machine/memory/address.c, is the reference version, and takes over whenever these give
// false.
#pragma once

#include "sim/fast/state.h"
#include "sim/machine/memory/address.h"

// The primitive, for any transfer.
bool wg_visit_together(const WgMemoryVisit *visit);

// Sets what does not depend on the space, if the address has lane offsets and a footprint.
static inline bool wg_start_span(WgBlock *block, const WgOp *op, const WgValue *address, const WgMask *mask,
                                 uint32_t bytes, WgSpan *span) {
    const WgFootprint *footprint =
        address->lane_offsets ? wg_footprint(&wg_fast_worker(block)->pool, wg_memo(block, op),
                                             address->lane_offsets, mask, bytes, block->diverged_by_data)
                              : NULL;
    if (!footprint)
        return false;
    span->mask = mask;
    span->offsets = address->lane_offsets->by_thread;
    span->lowest = footprint->lowest;
    span->highest = footprint->highest;
    span->bytes = bytes;
    span->pattern = footprint->number;
    span->lane_offsets = address->lane_offsets;
    span->halves_are_runs = footprint->spread == WG_ADJACENT;
    span->pads_offsets = false;
    span->footprint = footprint;
    span->repeat = NULL;
    return true;
}

// The same for the threads of block->mask, if they are aligned. Gives the lowest address, and in `length` the
// bytes up to the highest. The transfer's own mask and address are not used, here and below.
static inline bool wg_start_aligned_span(WgBlock *block, const WgOp *op, const WgTransfer *transfer,
                                         const WgValue *address, WgSpan *span, uint64_t *lowest,
                                         uint64_t *length) {
    if (!wg_start_span(block, op, address, block->mask, transfer->bytes, span))
        return false;
    *lowest = address->base + transfer->offset + (uint64_t)span->lowest;
    *length = (uint64_t)((int64_t)span->highest - span->lowest) + transfer->bytes;
    return !((*lowest | span->footprint->bits) & (transfer->bytes - 1));
}

// Inside the block's own shared memory.
static inline bool wg_shared_span(WgBlock *block, const WgOp *op, const WgTransfer *transfer,
                                  const WgValue *address, WgSpan *span) {
    uint64_t lowest, length;
    if (address->provenance == WG_MIXED_PROVENANCE ||
        !wg_start_aligned_span(block, op, transfer, address, span, &lowest, &length))
        return false;
    lowest -= wg_rank_bits(block);
    if ((uint32_t)lowest + length > block->shared.capacity)
        return false;
    span->memory = (uint8_t *)((uintptr_t)block->shared.bytes + (uint32_t)lowest - (uint64_t)span->lowest);
    span->base = (uint32_t)lowest - (uint32_t)span->lowest;
    span->space = WG_SHARED;
    span->owner = block;
    span->storage = &block->shared;
    span->region = NULL;
    return true;
}

static inline void wg_keep_pace(WgPace *pace, uintptr_t address) {
    uintptr_t step = address - pace->latest;
    *pace = (WgPace){address, step, step == pace->step};
}

// Processors foresee neither the rows of a tile nor a run that is read in bursts. An instruction that has
// twice moved on by the same step, or else from block to block, is taken to go on so. Neighbouring
// instructions often want the same lines, which are asked for once.
static inline void wg_fetch_ahead(const WgBlock *block, const WgOp *op, uintptr_t memory,
                                  const WgFootprint *footprint) {
    enum { STEPS_AHEAD = 2 };
    WgOpMemo *memo = wg_memo(block, op);
    wg_keep_pace(&memo->memory.pace, memory);
    if (memo->memory.paced_epoch != block->epoch)
        wg_keep_pace(&memo->memory.block_pace, memory);
    memo->memory.paced_epoch = block->epoch;
    const WgPace *pace = memo->memory.pace.regular ? &memo->memory.pace : &memo->memory.block_pace;
    if (!pace->regular || !pace->step)
        return;
    WgFastWorker *fast = wg_fast_worker(block);
    uintptr_t ahead = memory + STEPS_AHEAD * pace->step, lowest = ahead + (uint64_t)footprint->lowest;
    bool is_shifted = lowest % WG_LINE_BYTES;
    uint32_t mark = (uint32_t)(lowest / WG_LINE_BYTES * 2 + is_shifted) * 0x9e3779b1;
    uint32_t *fetched = &fast->fetched[(mark >> 24) % WG_COUNT(fast->fetched)];
    if (*fetched == mark)
        return;
    *fetched = mark;
    for (uint32_t i = 0; i < footprint->line_counts[is_shifted]; i++)
        __builtin_prefetch((void *)(ahead + (uint64_t)footprint->lines[i]), 0, 2);
}

// As wg_shared_span, for a weak access.
static inline bool wg_global_span(WgBlock *block, const WgOp *op, const WgTransfer *transfer,
                                  const WgValue *address, WgSpan *span) {
    const WgRegion *region = &block->regions[op->index];
    uint64_t lowest, length;
    if (block->worker->program->frees ||
        !wg_start_aligned_span(block, op, transfer, address, span, &lowest, &length))
        return false;
    uint64_t at = lowest - region->start;
    if (at >= region->size || length > region->size - at || !region->bytes || region->freed ||
        (region->read_only && transfer->kind != WG_READ))
        return false;
    span->memory = (uint8_t *)((uintptr_t)region->bytes + at - (uint64_t)span->lowest);
    span->base = 0;
    span->space = WG_GLOBAL;
    span->owner = NULL;
    span->storage = NULL;
    span->region = region;
    wg_fetch_ahead(block, op, (uintptr_t)span->memory, span->footprint);
    return true;
}
