// From addresses to bytes. Whatever a kernel computes, only memory that is its own is touched.
//
//   generic address of shared memory   WG_SHARED_WINDOW + address
//   generic address of local memory    WG_LOCAL_WINDOW + address
//   shared::cluster address            (rank + 1) << 24 | address; without the upper bits, the block's own
#pragma once

#include "sim/machine/block.h"

#define WG_SHARED_WINDOW UINT64_C(0x0000010000000000)
#define WG_LOCAL_WINDOW UINT64_C(0x0000020000000000)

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
    uint32_t mbarrier;
    uint32_t bytes;
    bool silent; // no access event; faults are still told
    const WgMask *mask;
    const WgValue *address;
    uint64_t offset;
    void (*stored)(const WgSharedAccess *access, uint32_t thread, uint8_t *bytes); // as in the event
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
    struct WgDefinedness *definedness; // of an access that comes again; otherwise NULL
    uint32_t base;                     // where `memory` lies in the storage
} WgSpan;

static inline uint8_t *wg_span_bytes(const WgSpan *span, uint32_t thread) {
    return span->memory + (int32_t)span->offsets[thread];
}

static inline uint32_t wg_span_address(const WgSpan *span, uint32_t thread) {
    return span->base + span->offsets[thread];
}

static inline WgSharedAccess wg_shared_event(const WgBlock *block, const WgOp *op, const WgTransfer *transfer,
                                             const WgSpan *span, uint16_t variable,
                                             const uint16_t *variables) {
    return (WgSharedAccess){
        .instruction = op->instruction,
        .block = block->rank,
        .target = span->owner->rank,
        .kind = transfer->kind,
        .order = transfer->order,
        .scope = transfer->scope,
        .async = transfer->async,
        .mbarrier = transfer->mbarrier,
        .bytes = transfer->bytes,
        .mask = span->mask,
        .base = span->base,
        .offsets = span->offsets,
        .pattern = span->footprint ? span->footprint->number : 0,
        .shape = span->lane_offsets ? span->lane_offsets->number : 0,
        .laps = block->outer_iterations,
        .lowest = span->base + (uint32_t)span->lowest,
        .highest = span->base + (uint32_t)span->highest,
        .variable = variable,
        .variables = variables,
        .memory = span->storage->bytes,
        .stored = transfer->stored,
        .stored_context = transfer->stored_context,
        .copy = transfer->copy,
    };
}

static inline void wg_announce_shared(WgBlock *block, const WgOp *op, const WgTransfer *transfer,
                                      const WgSpan *span, uint16_t variable, const uint16_t *variables) {
    WgSharedAccess access = wg_shared_event(block, op, transfer, span, variable, variables);
    block->observer->access(block->observer, &access);
}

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
} WgExtent;

typedef struct WgLocation {
    uint8_t *memory; // NULL after a fault
    WgSpace space;
    WgBlock *owner;
    WgStorage *storage;
    uint32_t address; // in the storage
} WgLocation;

// Finds an extent for one thread. Faults are told; accesses are the caller's to tell.
WgLocation wg_locate(WgBlock *block, const WgOp *op, uint32_t thread, WgExtent extent);

// The bytes at a generic address and how many follow it; NULL, with no fault, where there are none.
const uint8_t *wg_peek(WgBlock *block, const WgOp *op, uint32_t thread, uint64_t address,
                       uint64_t *available);
