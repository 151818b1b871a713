// Arithmetic on whole warps, with the SIMD versions of src/isa/alu. wg_compute_by_thread is the reference
// version.
#pragma once

#include "sim/fast/specialising.h"
#include "sim/ops/arithmetic.h"

// The one result of an instruction whose inputs have lane offsets. It touches no register. The lane offsets
// are NULL if the result has none.
typedef WgSymbolic WgSymbolicRule(WgBlock *block, const WgOp *op, const WgSymbolic *in);

// What an instruction on integers of 32 or 64 bits does, where that is simple enough to reason about.
typedef enum WgIndexForm {
    WG_INDEX_OTHER,
    WG_INDEX_SUM,
    WG_INDEX_DIFFERENCE,
    WG_INDEX_PRODUCT, // with an addend if there is a third input; the factors may be half as wide as the
                      // result
    WG_INDEX_SHIFT,   // to the left
    WG_INDEX_CONVERSION,
    WG_INDEX_COMPARISON,
    WG_INDEX_MINIMUM,
    WG_INDEX_MAXIMUM,
} WgIndexForm;

typedef struct WgFastArithmetic {
    WgArithmetic plain;                                // its `alu` has the SIMD versions that may be used
    uint16_t strides[WG_ALU_MAX_OPERANDS], out_stride; // the bytes of a warp

    // For symbolic.c.
    WgSymbolicRule *symbolic; // or NULL
    WgIndexForm form;
    bool may_stay_symbolic; // one integer or predicate result
    uint8_t comparison;
    bool is_signed;
    uint64_t ignored_bits; // of the inputs
} WgFastArithmetic;

// Gives the op such a detail. NULL, with the error set, on failure.
WgFastArithmetic *wg_vectorise_arithmetic(const WgSpecialising *specialising, WgOp *op);

// Computes the results for block->mask, as arrays of lanes. Provenances and taints are the caller's.
void wg_compute_lanes(WgBlock *block, const WgOp *op);
// result = source + addend in the threads of block->mask, where `source` is lanes as wide as the result's.
void wg_blend_lanes(WgBlock *block, WgValue *result, const void *source, uint64_t addend);
