// Moves fragments between memory and registers, for ldmatrix, stmatrix, wmma.load and wmma.store.
#pragma once

#include "isa/tensor/fragment.h"
#include "sim/ops/matrix/matrix.h"

typedef struct WgFragmentOp {
    WgFragmentPlan plan;
    WgSlots registers;
    unsigned address_operand;
    bool stores;
    unsigned element_bits; // wmma's unit of stride
    // NULL, or a specialiser's way from the lane offsets of wmma's tiles to those of its lanes, which may
    // give NULL.
    const WgLaneOffsets *(*address_offsets)(WgBlock *block, const WgOp *op, const WgLaneOffsets *tiles,
                                            int64_t stride);
} WgFragmentOp;

static inline int64_t wg_tile_distance(WgTilePlace place, int64_t stride) {
    return place.line * stride + place.byte;
}

// One execution.
typedef struct WgFragmentMove {
    const WgFragmentOp *form;
    unsigned access;
    _Alignas(64) uint8_t fragments[WG_MAX_WARPS][WG_MAX_FRAGMENT_BYTES];
} WgFragmentMove;

void wg_begin_move(WgBlock *block, const WgOp *op, WgFragmentMove *move);
// Makes access number `move->access` of the plan, in the warps of `warps`.
void wg_move_access(WgBlock *block, const WgOp *op, WgFragmentMove *move, uint32_t warps,
                    const WgValue *address, uint64_t offset);
void wg_finish_move(WgBlock *block, WgFragmentMove *move);

// The handler of ldmatrix and stmatrix.
void wg_run_matrix_transfer(WgBlock *block, const WgOp *op);
