// From addresses to bytes. Whatever a kernel computes, only memory that is its own is touched, and each
// access is told to the observer before its bytes move.
#pragma once

#include "sim/machine/grid.h"
#include "sim/machine/memory/span.h"

// Every event of memory is made here. `variable` and `variables` matter only in shared memory.
static inline WgAccess wg_access_event(const WgBlock *block, const WgOp *op, const WgTransfer *transfer,
                                       const WgSpan *span, uint16_t variable, const uint16_t *variables) {
    bool is_global = span->space == WG_GLOBAL;
    const uint8_t *memory = is_global ? span->memory + span->lowest : span->storage->bytes;
    uint32_t base = is_global ? -(uint32_t)span->lowest : span->base;
    return (WgAccess){
        .instruction = op->instruction,
        .space = span->space,
        .kind = transfer->kind,
        .order = transfer->order,
        .scope = transfer->scope,
        .block = block->rank,
        .target = is_global ? 0 : span->owner->rank,
        .region = is_global ? span->region : NULL,
        .window = is_global ? (uint64_t)(memory - span->region->bytes) : 0,
        .mask = span->mask,
        .bytes = span->bytes,
        .base = base,
        .offsets = span->offsets,
        .lowest = base + (uint32_t)span->lowest,
        .highest = base + (uint32_t)span->highest,
        .async = transfer->async,
        .mbarrier = transfer->mbarrier,
        .mbarrier_block = transfer->mbarrier_block,
        .pattern = span->pattern,
        .lane_offsets = span->lane_offsets ? span->lane_offsets->number : 0,
        .outer_iterations = block->outer_iterations,
        .variable = variable,
        .variables = variables,
        .memory = memory,
        .stored = transfer->stored,
        .stored_words = transfer->stored_words,
        .stored_context = transfer->stored_context,
        .copy = transfer->copy,
    };
}

static inline bool wg_is_heard(const WgBlock *block, WgAccessSort sort) {
    return block->observer && block->observer->hears >> sort & 1;
}

static inline bool wg_is_heard_in_global(const WgBlock *block, const WgTransfer *transfer,
                                         const WgSpan *span) {
    return wg_is_heard(block, transfer->order == WG_WEAK ? WG_WEAK_GLOBAL : WG_STRONG_GLOBAL) &&
           span->region->start != block->worker->grid->parameters.start;
}

// For a sort of access that is heard.
static inline void wg_announce(WgBlock *block, const WgOp *op, const WgTransfer *transfer, const WgSpan *span,
                               uint16_t variable, const uint16_t *variables) {
    WgAccess access = wg_access_event(block, op, transfer, span, variable, variables);
    block->observer->access(block->observer, &access);
}

// Tells the observer, if it listens. Gives whether it did.
bool wg_announce_global(WgBlock *block, const WgOp *op, const WgTransfer *transfer, const WgSpan *span);

// A run of the shared memory of `owner`, which the async proxy touches for the transfer's threads.
typedef struct WgSharedRange {
    WgBlock *owner;
    uint32_t address, bytes;
    uint16_t variable;
    const uint64_t *chunks; // as in an access
} WgSharedRange;

void wg_announce_range(WgBlock *block, const WgOp *op, const WgTransfer *transfer, WgSharedRange range);

typedef void WgSpanVisitor(WgBlock *block, const WgOp *op, const WgSpan *span, void *context);

// Tells the observer of the accesses and faults, and calls `visit` for spans that cover each thread once. The
// visitor moves the bytes and keeps definedness (definedness.h); it may write the address register, and may
// start another visit.
void wg_visit_memory(WgBlock *block, const WgOp *op, const WgTransfer *transfer, WgSpanVisitor *visit,
                     void *context);

// One call of that.
typedef struct WgMemoryVisit {
    WgBlock *block;
    const WgOp *op;
    const WgTransfer *transfer;
    WgSpanVisitor *visitor;
    void *context;
} WgMemoryVisit;

// For the primitive `visit_together`: completes and visits a span that has its mask and offsets, which count
// from the address `base`. `bits` has those that are set in any distance between them. False, with nothing
// done, unless all threads are aligned and in one piece of memory.
bool wg_visit_span(const WgMemoryVisit *visit, uint64_t base, uint32_t bits, WgSpan *span);

// Bytes at one address.
typedef struct WgExtent {
    WgSpace space;
    WgAccessKind kind;
    uint64_t address, bytes;
    uint32_t alignment;
    WgProvenance provenance;
    WgAsync async;
    uint32_t mbarrier; // for WG_ASYNC_MBARRIER: a shared::cluster address
} WgExtent;

// Finds an extent for one thread. Faults are told, and so is the access if it is to global memory. In shared
// memory, where a swizzle may leave gaps, the caller announces the ranges.
WgLocation wg_locate(WgBlock *block, const WgOp *op, uint32_t thread, WgExtent extent);

// The bytes at a generic address and how many follow it; NULL, with no fault, where there are none.
const uint8_t *wg_peek(WgBlock *block, const WgOp *op, uint32_t thread, uint64_t address,
                       uint64_t *available);
