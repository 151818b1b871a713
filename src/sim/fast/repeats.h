// Accesses to shared memory that come again: one instruction, with the same threads at the same addresses, in
// a later block or iteration. Each is worked out once, and knows which followed it last time, so that the
// next is mostly found with one comparison.
#pragma once

#include "sim/fast/state.h"
#include "sim/machine/memory/address.h"

typedef struct WgRepeat {
    const WgOp *op;
    uint64_t base; // of the address register
    const WgLaneOffsets *lane_offsets;
    WgProvenance provenance;
    struct WgRepeat *next; // of the same instruction
    WgSpan span;
    struct { // this holds until something undefined is stored
        uint64_t version,
            epoch; // its bytes are defined in this version of the bitmap, and in this block from now on
        uint64_t before, after; // a store turns the one version into the other
    } defined;
    _Alignas(8) uint8_t slot[WG_ACCESS_SLOT_BYTES];
    WgAccess event;
} WgRepeat;

// The access of block->mask at `address`, if it is the one that was to be expected; otherwise NULL.
static inline WgRepeat *wg_expected_repeat(WgBlock *block, const WgOp *op, const WgValue *address) {
    WgOpMemo *memo = wg_memo(block, op);
    WgRepeat *repeat = memo->memory.expected;
    if (!repeat || repeat->lane_offsets != address->lane_offsets || repeat->base != address->base ||
        repeat->provenance != address->provenance || repeat->span.owner != block ||
        !wg_mask_equal(block->mask, &repeat->span.footprint->mask))
        return NULL;
    memo->memory.expected = repeat->next;
    return memo->memory.repeat = repeat;
}

// Finds or makes any other, from its span, which has a footprint. NULL when there are too many.
WgRepeat *wg_find_repeat(WgBlock *block, const WgOp *op, const WgTransfer *transfer, const WgValue *address,
                         const WgSpan *span);

static inline void wg_announce_repeat(const WgBlock *block, const WgRepeat *repeat) {
    if (wg_is_heard(block, WG_SHARED_LANES))
        block->observer->access(block->observer, &repeat->event);
}
