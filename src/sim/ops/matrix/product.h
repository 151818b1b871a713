// A matrix product on registers, for mma, wmma.mma and wgmma, and how definedness follows it.
#pragma once

#include "sim/ops/matrix/matrix.h"

typedef struct WgProduct {
    WgMma mma;
    WgSlots d, a, b, c; // none for a factor that lies in shared memory
    uint32_t metadata;  // a slot
    unsigned register_bytes;
    bool allows_in_place; // its registers overlap only as WgMmaInPlace permits
} WgProduct;

// Reads the shape, the modifiers and the sparsity operands that follow operand `last_matrix`. The types and
// the order of A and B are the caller's.
bool wg_decode_form(WgDecoder *decoder, const WgOp *op, WgMmaKind kind, unsigned last_matrix,
                    WgProduct *product);

static inline void wg_gather_lanes(const WgBlock *block, WgSlots registers, uint32_t warp, unsigned bytes,
                                   const void **lanes) {
    for (uint32_t index = 0; index < registers.count; index++)
        lanes[index] = wg_warp_lanes(block, registers.slots[index], warp, bytes);
}

// Once its registers are set.
void wg_finish_product(WgOp *op, WgProduct *product, WgHandler *handler);
// Computes and writes one warp's D, whose registers are open. The operands' `d` has room for it.
void wg_multiply_warp(WgBlock *block, const WgProduct *product, uint32_t warp, const WgMmaOperands *operands);

// An element of D is undefined if its element of C is, or anything in its row of A or its column of B.
typedef struct WgLineTaints {
    WgTaint rows[32], columns[256];
} WgLineTaints;

// Sets the taints of D in one warp. `lines` holds those of factors that came from shared memory.
void wg_taint_product(WgBlock *block, const WgProduct *product, uint32_t warp, bool adds_c,
                      WgLineTaints *lines);
// Whether any register of the product has a taint in this warp.
bool wg_product_is_tainted(const WgBlock *block, const WgProduct *product, uint32_t warp);
