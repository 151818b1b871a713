// The short way from an address to its span, for the commonest accesses: the address has lane offsets, and
// all threads are aligned and inside the block's own shared memory, or inside the allocation that the
// instruction last used. wg_visit_memory is the reference version, and takes over whenever these give false.
#pragma once

#include "sim/machine/memory/address.h"

// Sets what does not depend on the space. Gives the lowest address, and in `length` the bytes up to the
// highest.
static inline bool wg_start_span(WgBlock *block, const WgOp *op, const WgTransfer *transfer,
                                 const WgValue *address, WgSpan *span, uint64_t *lowest, uint64_t *length) {
    WgWorker *worker = block->worker;
    const WgFootprint *footprint =
        address->lane_offsets ? wg_footprint(&worker->pool, &worker->memos[op->index], address->lane_offsets,
                                             block->mask, transfer->bytes, block->diverged_by_data)
                              : NULL;
    if (!footprint)
        return false;
    span->mask = block->mask;
    span->offsets = address->lane_offsets->by_thread;
    span->lowest = footprint->lowest;
    span->highest = footprint->highest;
    span->bytes = transfer->bytes;
    span->footprint = footprint;
    span->definedness = NULL;
    span->pads_offsets = false;
    span->lane_offsets = address->lane_offsets;
    *lowest = address->base + transfer->offset + (uint64_t)footprint->lowest;
    *length = (uint64_t)((int64_t)footprint->highest - footprint->lowest) + transfer->bytes;
    return !((*lowest | footprint->bits) & (transfer->bytes - 1));
}

// For the threads of block->mask; the transfer's own mask and address are not used.
static inline bool wg_shared_span(WgBlock *block, const WgOp *op, const WgTransfer *transfer,
                                  const WgValue *address, WgSpan *span) {
    uint64_t lowest, length;
    if (address->provenance == WG_MIXED_PROVENANCE ||
        !wg_start_span(block, op, transfer, address, span, &lowest, &length))
        return false;
    lowest -= wg_rank_bits(block);
    if ((uint32_t)lowest + length > block->shared.capacity)
        return false;
    span->memory = (uint8_t *)((uintptr_t)block->shared.bytes + (uint32_t)lowest - (uint64_t)span->lowest);
    span->base = (uint32_t)lowest - (uint32_t)span->lowest;
    span->space = WG_SHARED;
    span->owner = block;
    span->storage = &block->shared;
    return true;
}

static inline void wg_keep_pace(WgPace *pace, uintptr_t address) {
    uintptr_t step = address - pace->latest;
    *pace = (WgPace){address, step, step == pace->step};
}

// Processors foresee neither the rows of a tile nor a run that is read in bursts. An instruction that has
// twice moved on by the same step, or else from block to block, is taken to go on so.
static inline void wg_fetch_ahead(const WgBlock *block, const WgOp *op, const WgSpan *span) {
    enum { STEPS_AHEAD = 2 };
    WgOpMemo *memo = &block->memos[op->index];
    uintptr_t memory = (uintptr_t)span->memory;
    wg_keep_pace(&memo->memory.pace, memory);
    if (memo->memory.paced_epoch != block->epoch)
        wg_keep_pace(&memo->memory.block_pace, memory);
    memo->memory.paced_epoch = block->epoch;
    const WgPace *pace = memo->memory.pace.regular ? &memo->memory.pace : &memo->memory.block_pace;
    const WgFootprint *footprint = span->footprint;
    uintptr_t ahead = memory + STEPS_AHEAD * pace->step;
    for (uint32_t i = 0; pace->regular && i < footprint->line_count; i++)
        __builtin_prefetch((void *)(ahead + (uint64_t)footprint->lines[i]), 0, 2);
}

// As wg_shared_span, for a weak access.
static inline bool wg_global_span(WgBlock *block, const WgOp *op, const WgTransfer *transfer,
                                  const WgValue *address, WgSpan *span) {
    const WgRegion *region = &block->memos[op->index].memory.region;
    uint64_t lowest, length;
    if (block->worker->program->frees || !wg_start_span(block, op, transfer, address, span, &lowest, &length))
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
    wg_fetch_ahead(block, op, span);
    return true;
}
