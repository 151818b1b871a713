// What the handlers of the matrix instructions share: decoding, and moving whole warps of registers.
#pragma once

#include "isa/tensor/fragment.h"
#include "sim/machine/op.h"

// The accesses that a wmma.load or wmma.store makes; false when there is no such fragment.
bool wg_plan_wmma_transfer(const WgInstruction *instruction, WgFragmentPlan *plan);
// Checks that an operand is `count` registers or literals of `bytes` each.
bool wg_decode_fragment(WgDecoder *decoder, const WgOp *op, unsigned operand, unsigned count, unsigned bytes);

// Opens an operand's registers for wg_write_fragment. Inputs that are the same registers keep their values.
static inline void wg_open_fragment(WgBlock *block, WgSlots registers) {
    for (uint32_t index = 0; index < registers.count; index++) {
        WgValue *value = &block->values[registers.slots[index]];
        wg_fill(block, value, block->mask->warps);
        wg_open(block, value);
    }
}

static inline const void *wg_warp_lanes(const WgBlock *block, uint32_t slot, uint32_t warp, unsigned bytes) {
    WgValue *value = &block->values[slot];
    if (!value->lane_offsets)
        return (const uint8_t *)value->lanes + warp * WG_WARP_SIZE * bytes;
    return wg_read_warps(block, value, (WgWarpRun){warp, 1}, bytes).lanes;
}

// Copies a warp's registers, which lie one after another in `fragment`, to the lanes of block->mask.
void wg_write_fragment(WgBlock *block, WgSlots registers, uint32_t warp, unsigned bytes,
                       const void *fragment);
