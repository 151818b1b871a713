// Addresses, and the bytes that an instruction finds at them.
//
//   generic address of shared memory   WG_SHARED_WINDOW + address
//   generic address of local memory    WG_LOCAL_WINDOW + address
//   shared::cluster address            rank << 24 | address, which is also what a variable's name gives
//   shared::cta address                the same with the block's own rank, or with none
#pragma once

#include "sim/machine/block.h"
#include "sim/written.h"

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
    WgSpace space;          // global, local or shared
    uint32_t base;          // where `memory` lies in the storage
    WgBlock *owner;         // NULL in global memory
    WgStorage *storage;     // likewise
    const WgRegion *region; // only in global memory, until the instruction's next span

    // What a specialiser knows of it. In a span that the plain executor makes, all are 0.
    uint64_t pattern;                  // as in the event
    const WgLaneOffsets *lane_offsets; // of the address
    bool halves_are_runs; // in each half of a warp, each lane's bytes follow those of the one before
    bool pads_offsets;    // the inactive lanes of its warps have an active thread's
    const struct WgFootprint *footprint;
    struct WgRepeat *repeat;
} WgSpan;

static inline uint8_t *wg_span_bytes(const WgSpan *span, uint32_t thread) {
    return span->memory + (int32_t)span->offsets[thread];
}

static inline uint32_t wg_span_address(const WgSpan *span, uint32_t thread) {
    return span->base + span->offsets[thread];
}

// Of shared memory: the first byte that a span touches, and how many there are up to its last.
static inline uint32_t wg_span_start(const WgSpan *span) {
    return span->base + (uint32_t)span->lowest;
}

static inline uint32_t wg_span_length(const WgSpan *span) {
    return (uint32_t)(span->highest - span->lowest) + span->bytes;
}

// One address, in any space.
typedef struct WgLocation {
    uint8_t *memory; // NULL after a fault
    WgSpace space;
    WgBlock *owner; // these three are as in a span
    WgStorage *storage;
    const WgRegion *region;
    uint64_t address; // in the storage or the region
} WgLocation;

static inline WgLocation wg_location_plus(WgLocation at, uint64_t bytes) {
    at.memory += bytes;
    at.address += bytes;
    return at;
}

static inline WgLocation wg_shared_location(WgBlock *block, uint32_t address) {
    return (WgLocation){block->shared.bytes + address, WG_SHARED, block, &block->shared, NULL, address};
}

static inline WgLocation wg_stack_location(WgBlock *block, uint32_t thread, uint32_t offset) {
    uint32_t address = thread * block->local_stride + offset;
    return (WgLocation){block->local.bytes + address, WG_LOCAL, block, &block->local, NULL, address};
}

// `memory` lies in a span that has some.
static inline WgLocation wg_location_in(const WgSpan *span, uint8_t *memory) {
    const uint8_t *start = span->storage ? span->storage->bytes : span->region->bytes;
    return (WgLocation){memory,        span->space,  span->owner,
                        span->storage, span->region, (uint64_t)(memory - start)};
}

static inline WgLocation wg_span_location(const WgSpan *span, uint32_t thread) {
    return wg_location_in(span, wg_span_bytes(span, thread));
}
