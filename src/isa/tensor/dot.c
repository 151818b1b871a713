// The arithmetic of the tensor cores, fitted to an H100 on every bit of tests/isa/tensor's cases.
//
// Products are exact and are not normalised: a product's exponent is the sum of its factors'. All products
// and C are aligned to the largest exponent among those that are not zero, cut off towards zero, and added
// exactly. An f32 result is cut off again; an f16 result is rounded to nearest even. A zero is never
// negative.
#include "isa/tensor/dot.h"

#include "base/bits.h"
#include "isa/alu/formats.h"
#include "isa/alu/numbers.h"

#include <fenv.h>
#include <math.h>

WgTerm wg_term(WgType type, uint64_t bits) {
    if (type == WG_F64)
        return (WgTerm){bits, as_f64(bits), 0};
    if (!wg_type_is_float(type))
        return (WgTerm){
            bits, wg_type_is_signed(type) ? (double)wg_sign_extend(bits, wg_type_bits(type)) : (double)bits,
            0};
    const WgFloatFormat *format = &wg_float_formats[type];
    int field =
        (int)(bits >> (format->bits - 1 - format->exponent_bits) & wg_low_bits(format->exponent_bits));
    float value = type == WG_TF32 ? as_f32(bits & ~0x1fffu) : wg_float_from(type, bits);
    return (WgTerm){bits, value, WG_MAX(field, 1) - wg_exponent_bias(format)};
}

// As ordinary instructions round.
static uint32_t rounded(WgType type, double value) {
    if (isnan(value))
        return type == WG_F16 ? WG_HALF_NAN : WG_FLOAT_NAN;
    return type == WG_F16 ? wg_float_to(type, value) : f32_bits((float)value);
}

static double cut_off(double value, int fraction_bits) {
    if (value == 0)
        return value;
    int unit = WG_MAX(ilogb(value), -126) - fraction_bits;
    return ldexp(trunc(ldexp(value, -unit)), unit);
}

static WgTerm fused_sum(const WgMma *mma, WgType type, const WgTerm *a, const WgTerm *b, unsigned count,
                        WgTerm c) {
    int kept = wg_kept_bits(mma), unit = type == WG_F16 ? WG_LEAST_HALF_UNIT : WG_LEAST_FLOAT_UNIT;
    double sign = mma->negates ? -1 : 1, estimate = c.value;
    if (c.value != 0)
        unit = WG_MAX(unit, c.exponent - kept);
    for (unsigned i = 0; i < count; i++) {
        estimate += sign * a[i].value * b[i].value;
        if (a[i].value * b[i].value != 0)
            unit = WG_MAX(unit, a[i].exponent + b[i].exponent - kept);
    }
    if (!isfinite(estimate))
        return wg_term(type, rounded(type, estimate));

    double scale = ldexp(1, -unit);
    int64_t units = (int64_t)(c.value * scale);
    for (unsigned i = 0; i < count; i++)
        units += (int64_t)(sign * a[i].value * b[i].value * scale);
    double sum = (double)units / scale;
    WgTerm result = wg_term(type, rounded(type, type == WG_F16 ? sum : cut_off(sum, wg_result_bits(mma))));
    return result.value == 0 ? wg_term(type, 0) : result;
}

// wmma with one f16 and one f32 accumulator converts, and sums in f32.
static uint32_t fused(const WgMma *mma, const WgTerm *a, const WgTerm *b, WgTerm c) {
    if (mma->c == mma->d)
        return fused_sum(mma, mma->d, a, b, wg_mma_stored(mma), c).bits;
    c = wg_term(WG_F32, rounded(WG_F32, c.value));
    return rounded(mma->d, fused_sum(mma, WG_F32, a, b, mma->k, c).value);
}

static uint32_t fused_twice(const WgMma *mma, const WgTerm *a, const WgTerm *b, WgTerm c) {
    unsigned half = mma->k / 2;
    return fused_sum(mma, mma->d, a + half, b + half, half, fused_sum(mma, mma->d, a, b, half, c)).bits;
}

// The low halves of A's registers go first.
static uint32_t as_halves(const WgMma *mma, const WgTerm *a, const WgTerm *b, WgTerm c) {
    WgTerm sum = wg_term(mma->d, 0), left[16], right[16];
    unsigned count = wg_mma_stored(mma) / 2;
    for (unsigned half = 0; half < 2; half++) {
        for (unsigned i = 0; i < count; i++) {
            unsigned position = i / 2 * 4 + half * 2 + i % 2;
            left[i] = wg_term(WG_F16, rounded(WG_F16, a[position].value));
            right[i] = wg_term(WG_F16, rounded(WG_F16, b[position].value));
        }
        sum = fused_sum(mma, mma->d, left, right, count, sum);
    }
    return rounded(mma->d, (float)sum.value + (float)c.value);
}

// The order is that of the routines which ptxas calls. A product of two halves is exact as a float.
static uint32_t quad_pairs(const WgMma *mma, const WgTerm *a, const WgTerm *b, WgTerm c) {
    float products[4];
    for (unsigned i = 0; i < WG_COUNT(products); i++)
        products[i] = (float)(a[i].value * b[i].value);
    if (mma->d == WG_F16)
        return rounded(WG_F16, products[0] + products[1] + (float)c.value + (products[2] + products[3]));
    return rounded(WG_F32, 0.0f + products[0] + products[1] + products[2] + products[3] + (float)c.value);
}

static uint64_t chained(const WgMma *mma, const WgTerm *a, const WgTerm *b, WgTerm c) {
    volatile double sum = c.value; // keeps the arithmetic between the changes of the rounding mode
    if (mma->rounding != FE_TONEAREST)
        fesetround(mma->rounding);
    for (unsigned i = 0; i < mma->k; i++) {
        double next = fma(a[i].value, b[i].value, sum);
        if (isnan(next))
            next = as_f64(F64_QUIET | (isnan(b[i].value)   ? b[i].bits
                                       : isnan(sum)        ? f64_bits(sum)
                                       : isnan(a[i].value) ? a[i].bits
                                                           : F64_INVALID));
        sum = next;
    }
    if (mma->rounding != FE_TONEAREST)
        fesetround(FE_TONEAREST);
    return f64_bits(sum);
}

static uint32_t integer(const WgMma *mma, const WgTerm *a, const WgTerm *b, WgTerm c) {
    int64_t sum = (int64_t)c.value;
    for (unsigned i = 0; i < wg_mma_stored(mma); i++)
        sum += mma->counts_xor ? a[i].bits != b[i].bits : (int64_t)(a[i].value * b[i].value);
    return mma->saturates ? WG_MAX(WG_MIN(sum, INT32_MAX), INT32_MIN) : sum;
}

uint64_t wg_dot(const WgMma *mma, const WgTerm *a, const WgTerm *b, WgTerm c) {
    switch (mma->summation) {
    case WG_SUM_FUSED_TWICE: return fused_twice(mma, a, b, c);
    case WG_SUM_AS_HALVES: return as_halves(mma, a, b, c);
    case WG_SUM_QUAD_PAIRS: return quad_pairs(mma, a, b, c);
    case WG_SUM_CHAINED: return chained(mma, a, b, c);
    case WG_SUM_INTEGER: return integer(mma, a, b, c);
    default: return fused(mma, a, b, c);
    }
}
