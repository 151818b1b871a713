// From addresses to bytes. Whatever a kernel computes, only memory that is its own is touched.
//
//   generic address of shared memory   WG_SHARED_WINDOW + address
//   generic address of local memory    WG_LOCAL_WINDOW + address
//   shared::cluster address            rank << 24 | address, which is also what a variable's name gives
//   shared::cta address                the same with the block's own rank, or with none
#pragma once

#include "sim/machine/block.h"

#define WG_SHARED_WINDOW UINT64_C(0x0000010000000000)
#define WG_LOCAL_WINDOW UINT64_C(0x0000020000000000)

static inline uint32_t wg_rank_bits(const WgBlock *block) {
    return block->rank << WG_RANK_SHIFT;
}

// A window reaches below its start too, so that an underrun is blamed on the right memory.
static inline WgSpace wg_space_of(uint64_t generic) {
    const uint64_t slack = UINT64_C(1) << 36;
    if (generic - WG_SHARED_WINDOW + slack < 2 * slack)
        return WG_SHARED_CLUSTER;
    return generic - WG_LOCAL_WINDOW + slack < 2 * slack ? WG_LOCAL : WG_GLOBAL;
}

// What an instruction does to memory: each thread of `mask` touches `bytes` at `address + offset`, which must
// be a multiple of `bytes`. The address may be a value that the handler made up, with lanes of its own.
typedef struct WgTransfer {
    WgSpace space; // generic, global, const, local, shared or shared::cluster
    WgAccessKind kind;
    WgMemoryOrder order;
    WgScope scope;
    WgAsync async;
    uint32_t mbarrier, mbarrier_block;
    uint32_t bytes;
    bool silent; // no access event; faults are still told
    const WgMask *mask;
    const WgValue *address;
    uint64_t offset;
    void (*stored)(const WgAccess *access, uint32_t thread, uint8_t *bytes); // these are as in the event
    const uint32_t *(*stored_words)(const WgAccess *access, uint32_t word, uint32_t *room);
    const void *stored_context;
    const WgCopySource *copy;
} WgTransfer;

// The threads of a transfer that touch one piece of memory.
typedef struct WgSpan {
    const WgMask *mask;
    uint8_t *memory; // NULL for the threads that fault: they load zero and store nothing
    const uint32_t *offsets;
    int32_t lowest, highest; // of the threads' offsets
    uint32_t bytes;
    bool pads_offsets;                 // the inactive lanes of its warps have an active thread's
    const WgFootprint *footprint;      // or NULL
    const WgLaneOffsets *lane_offsets; // of the address, or NULL
    WgSpace space;                     // global, local or shared
    WgBlock *owner;                    // of shared memory
    WgStorage *storage;                // NULL in global memory
    const WgRegion *region;            // only in global memory, until the instruction's next span
    struct WgDefinedness *definedness; // of an access that comes again; otherwise NULL
    uint32_t base;                     // where `memory` lies in the storage
} WgSpan;

static inline uint8_t *wg_span_bytes(const WgSpan *span, uint32_t thread) {
    return span->memory + (int32_t)span->offsets[thread];
}

static inline uint32_t wg_span_address(const WgSpan *span, uint32_t thread) {
    return span->base + span->offsets[thread];
}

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
        .pattern = span->footprint ? span->footprint->number : 0,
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
    uint32_t address, bytes, bytes_before;
    uint16_t variable;
} WgSharedRange;

void wg_announce_range(WgBlock *block, const WgOp *op, const WgTransfer *transfer, WgSharedRange range);

typedef void WgSpanVisitor(WgBlock *block, const WgOp *op, const WgSpan *span, void *context);

// Tells the observer of the accesses and faults, and calls `visit` for spans that cover each thread once. The
// visitor moves the bytes and keeps definedness (taint.h); it may write the address register, and may start
// another visit.
void wg_visit_memory(WgBlock *block, const WgOp *op, const WgTransfer *transfer, WgSpanVisitor *visit,
                     void *context);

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

typedef struct WgLocation {
    uint8_t *memory; // NULL after a fault
    WgSpace space;
    WgBlock *owner;
    WgStorage *storage;
    uint32_t address; // in the storage
} WgLocation;

// Finds an extent for one thread. Faults are told, and so is the access if it is to global memory. In shared
// memory, where a swizzle may leave gaps, the caller announces the ranges.
WgLocation wg_locate(WgBlock *block, const WgOp *op, uint32_t thread, WgExtent extent);

// The bytes at a generic address and how many follow it; NULL, with no fault, where there are none.
const uint8_t *wg_peek(WgBlock *block, const WgOp *op, uint32_t thread, uint64_t address,
                       uint64_t *available);
