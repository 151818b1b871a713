// One element of a matrix product, summed as an H100 sums it.
#pragma once

#include "isa/tensor/mma.h"

enum { WG_MAX_K = 256 };

// An element, decoded.
typedef struct WgTerm {
    uint64_t bits;
    double value;
    int exponent; // as stored: that of the least normal number for a denormal
} WgTerm;

WgTerm wg_term(WgType type, uint64_t bits);

// The bits of D's element, from wg_mma_stored() pairs of factors.
uint64_t wg_dot(const WgMma *mma, const WgTerm *a, const WgTerm *b, WgTerm c);

// How many bits below the largest exponent a fused sum keeps of each term, and of an f32 result.
static inline int wg_kept_bits(const WgMma *mma) {
    return mma->summation == WG_SUM_FUSED_FP8 ? 13 : 25;
}

static inline int wg_result_bits(const WgMma *mma) {
    return mma->summation == WG_SUM_FUSED_FP8 ? 13 : 23;
}

// The weight of the last bit that a fused sum keeps, however small its terms.
enum { WG_LEAST_HALF_UNIT = -46, WG_LEAST_FLOAT_UNIT = -158 };
