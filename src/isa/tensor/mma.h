// One warp's D = A * B + C, bit-equal to an H100's. wmma and wgmma are built on it.
//
// A register is 32 lanes of uint32_t, or of uint64_t for f64. Matrices lie in registers as for mma.sync: lane
// `4 * line + quarter` holds a piece of row `line` of A, C and D, and of column `line` of B.
//
//     A: register `w / 4 * (m / 8) + row / 8`, quarter `w % 4`, holds word w of the row
//     B: register `w / 4`, quarter `w % 4`, holds word w of the column
//     C: elements `2 * (row / 8) + column % 2` of quarter `column / 2`
//
// A, C and D repeat for each 16 rows, or else B, C and D for each eight columns.
#pragma once

#include "base/simd.h"
#include "isa/ptx/module.h"

enum { WG_LANES = 32, WG_MAX_ACCUMULATORS = 128 };

// How the products of a row and a column are summed.
typedef enum WgSummation {
    WG_SUM_FUSED,       // all at once with C, each cut off 25 bits below the largest exponent
    WG_SUM_FUSED_TWICE, // wmma on tf32: the same for each half of k in turn
    WG_SUM_FUSED_FP8,   // wgmma on fp8: the same with 13 bits, and a result of 13 bits
    WG_SUM_AS_HALVES,   // mma on fp8, which sm_90 turns into two fused f16 steps and an addition of C
    WG_SUM_QUAD_PAIRS,  // mma.m8n8k4 on f16: four products in another layout, in ordinary f32 arithmetic
    WG_SUM_CHAINED,     // f64: one fma after another
    WG_SUM_INTEGER,
} WgSummation;

typedef struct WgMmaOperands {
    const void *const *a, *const *b, *const *c; // registers; wgmma's `c` may be NULL, for zero
    const uint32_t *metadata;                   // the register that places a sparse A's elements
    void *d;                                    // registers one after another; overlaps no input
} WgMmaOperands;

typedef struct WgMma WgMma;

// False when the values need the reference version; D may then hold anything.
typedef bool WgFastMma(const WgMma *mma, const WgMmaOperands *operands);

// The same, but it writes nothing unless it gives true. Register i of `d` may be register i of C, and
// overlaps no other input. The operands' own `d` is not used.
typedef bool WgMmaInPlace(const WgMma *mma, const WgMmaOperands *operands, void *const *d);

struct WgMma {
    WgType d, a, b, c;
    unsigned m, n, k; // m is 8, 16 or 32
    WgSummation summation;
    bool saturates, negates, counts_xor;
    bool is_sparse;
    unsigned selector;          // which lanes hold the metadata
    bool a_by_column, b_by_row; // for WG_SUM_QUAD_PAIRS
    int rounding;               // of fenv.h, for WG_SUM_CHAINED
    WgFastMma *fast;            // or NULL
    WgMmaInPlace *exact;        // or NULL
};

typedef struct WgMmaRegisters {
    unsigned d, a, b, c;
} WgMmaRegisters;

typedef enum WgMmaKind { WG_MMA, WG_WMMA, WG_WGMMA } WgMmaKind;

// Whether sm_90 has this instruction with this shape and these types. If so, sets the summation and makes the
// shape one warp's. A wmma.m8n32k16 becomes its own transpose, m32n8k16, so its A and B must change places.
bool wg_mma_classify(WgMma *mma, WgMmaKind kind);
WgMmaRegisters wg_mma_registers(const WgMma *mma);

typedef enum WgRole { WG_ROLE_A, WG_ROLE_B, WG_ROLE_C, WG_ROLE_D } WgRole;

typedef struct WgSpot {
    unsigned index, lane; // of a register
    unsigned shift, bits;
} WgSpot;

// A warp computes several products at once only with WG_SUM_QUAD_PAIRS.
static inline unsigned wg_mma_products(const WgMma *mma) {
    return mma->summation == WG_SUM_QUAD_PAIRS ? 4 : 1;
}

// The commonest forms: dense, of f16 or bf16, with C and D of f32 and at least 16 rows.
static inline bool wg_sums_halves_in_floats(const WgMma *mma) {
    return mma->summation == WG_SUM_FUSED && !mma->is_sparse && mma->m >= 16 && wg_type_bits(mma->a) == 16 &&
           mma->c == WG_F32 && mma->d == WG_F32;
}

// How many elements are stored in a row of A.
static inline unsigned wg_mma_stored(const WgMma *mma) {
    return mma->is_sparse ? mma->k / 2 : mma->k;
}

// Where element `position` of a line lies: of a row of A, C or D, or of a column of B.
WgSpot wg_mma_spot(const WgMma *mma, WgRole role, unsigned product, unsigned line, unsigned position);
