// Arithmetic that the lane functions and their SIMD versions share. All of it is free of branches and calls,
// so that a loop over lanes vectorises.
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

INLINE float as_f32(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

INLINE double as_f64(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

INLINE uint32_t f32_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

INLINE uint64_t f64_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

INLINE uint32_t flushed(uint32_t bits, bool ftz) {
    return ftz && !(bits & 0x7f800000) ? bits & 0x80000000 : bits;
}

INLINE float f32_in(uint32_t bits, bool ftz) {
    return as_f32(flushed(bits, ftz));
}

INLINE uint32_t f32_out(float value, bool ftz) {
    return isnan(value) ? 0x7fffffff : flushed(f32_bits(value), ftz);
}

INLINE float f16_in(uint32_t bits) {
    uint32_t magnitude = bits & 0x7fff;
    uint32_t rebiased = (magnitude << 13) + (magnitude >= 0x7c00 ? 224 << 23 : 112 << 23);
    uint32_t subnormal = f32_bits((float)(int32_t)magnitude * 0x1p-24F);
    return as_f32((bits & 0x8000) << 16 | (magnitude < 0x400 ? subnormal : rebiased));
}

// Adding a half leaves a subnormal's digits at the bottom of the fraction, rounded.
INLINE uint32_t f16_out(float value) {
    uint32_t magnitude = f32_bits(value) & 0x7fffffff;
    uint32_t normal = (magnitude - (112 << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    uint32_t subnormal = f32_bits(as_f32(magnitude) + 0.5F) - f32_bits(0.5F);
    uint32_t rounded = magnitude < 113 << 23 ? subnormal : normal < 0x7c00 ? normal : 0x7c00;
    return isnan(value) ? 0x7fff : (f32_bits(value) >> 16 & 0x8000) | rounded;
}

INLINE float bf16_in(uint32_t bits) {
    return as_f32(bits << 16);
}

INLINE uint32_t bf16_out(float value) {
    uint32_t bits = f32_bits(value);
    return isnan(value) ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

// For exponents that a normal double has.
INLINE double power_of_two(int exponent) {
    return as_f64((uint64_t)(exponent + 1023) << 52);
}

// Narrower types have one NaN for every result. A double keeps the payload of the first NaN among the
// operands, taken in the order given here.
#define F64_QUIET UINT64_C(0x0008000000000000)
#define F64_INVALID UINT64_C(0xfff8000000000000)

INLINE uint64_t f64_result(double result, uint64_t first, uint64_t second, uint64_t third) {
    uint64_t nan = isnan(as_f64(third)) ? third : F64_INVALID;
    nan = isnan(as_f64(second)) ? second : nan;
    nan = isnan(as_f64(first)) ? first : nan;
    return isnan(result) ? nan | F64_QUIET : f64_bits(result);
}

// a + b with an inexact sum rounded to its odd neighbour, from which any narrower type rounds as it would
// from the exact sum.
INLINE double sum_to_odd(double a, double b) {
    double sum = a + b, b_part = sum - a;
    double error = (a - (sum - b_part)) + (b - b_part);
    uint64_t toward_zero = f64_bits(sum) - ((f64_bits(sum) ^ f64_bits(error)) >> 63);
    return fabs(error) > 0 ? as_f64(toward_zero | 1) : sum;
}

// The polynomial that meets (2^y - 1) / y at Chebyshev's six nodes, for y within a half of zero.
enum { EXP2_TERMS = 6, EXP2_BOUND = 200 };
static const float exp2_terms[EXP2_TERMS] = {0x1.62e430p-1F, 0x1.ebfbe0p-3F,  0x1.c6af6cp-5F,
                                             0x1.3b2a54p-7F, 0x1.5f0890p-10F, 0x1.44138ap-13F};

// Adding this to a number rounds it to an integer, which is then in the low bits with twice a float's bias.
#define EXP2_SHIFT (0x1.8p23F + 254)

INLINE float exp2_slope(float y) {
    float sum = exp2_terms[EXP2_TERMS - 1];
#pragma GCC unroll 8
    for (int term = EXP2_TERMS - 2; term >= 0; term--)
        sum = fmaf(sum, y, exp2_terms[term]);
    return sum;
}

// Within one unit in the last place, where a GPU is within two. The integer's power comes as two factors, so
// that a subnormal result is rounded once.
INLINE float exp2_series(float x) {
    float above = x < -EXP2_BOUND ? -EXP2_BOUND : x, bounded = above > EXP2_BOUND ? EXP2_BOUND : above;
    float shifted = bounded + EXP2_SHIFT, y = bounded - (shifted - EXP2_SHIFT);
    uint32_t first = f32_bits(shifted) >> 1 << 23, second = (f32_bits(shifted) << 23) - first;
    return fmaf(exp2_slope(y), y, 1) * as_f32(first) * as_f32(second);
}

// From e^2x - 1, which is found without cancellation. Below 2^-13 it is x itself, and above 10 it is 1, to a
// float's precision.
INLINE float tanh_series(float x) {
    float size = fabsf(x) > 10 ? 10 : fabsf(x), exponent = size * (float)(2 * M_LOG2E);
    float shifted = exponent + EXP2_SHIFT, y = exponent - (shifted - EXP2_SHIFT);
    float power = as_f32((f32_bits(shifted) - 127) << 23), rise = fmaf(exp2_slope(y) * y, power, power - 1);
    return size < 0x1p-13F ? x : copysignf(rise / (rise + 2), x);
}

// The series of atanh, for a fraction within a factor of the root of 2 from 1.
INLINE double log2_series(float x) {
    const uint64_t half_root = UINT64_C(0x3fe6a09e667f3bcd), fraction_bits = (UINT64_C(1) << 52) - 1;
    uint64_t moved = f64_bits(x) - half_root;
    double fraction = as_f64((moved & fraction_bits) + half_root), exponent = (int32_t)(moved >> 32) >> 20;
    double s = (fraction - 1) / (fraction + 1), s2 = s * s, s4 = s2 * s2;
    double sum = (1 + s2 * (1.0 / 3)) + s4 * ((1.0 / 5 + s2 * (1.0 / 7)) + s4 * (1.0 / 9 + s2 * (1.0 / 11)));
    double finite = exponent + s * sum * (2 * M_LOG2E);
    double positive = x < INFINITY ? finite : x;
    return x > 0 ? positive : x == 0 ? -INFINITY : NAN;
}

// The sine of x plus `quarters` right angles, 0 or 1. Like the hardware, it counts turns, and so loses digits
// as x grows.
INLINE double sine_series(float x, int quarters) {
    const double integer_shift = 0x1.8p52;
    double turns = (fabsf(x) < 0x1p40F ? x : x * 0) * (M_1_PI / 2) + quarters * 0.25;
    double part = turns - ((turns + integer_shift) - integer_shift), beyond = 0.5 - fabs(part);
    double y = (fabs(part) < beyond ? part : copysign(beyond, part)) * (2 * M_PI), y2 = y * y, y4 = y2 * y2;
    double low = (1 - y2 * (1.0 / 6)) + y4 * (1.0 / 120 - y2 * (1.0 / 5040));
    double high =
        (1.0 / 362880 - y2 * (1.0 / 39916800)) + y4 * (1.0 / 6227020800 - y2 * (1.0 / 1307674368000));
    return x == 0 && !quarters ? x : y * (low + y4 * y4 * high);
}

// rcp.approx.ftz.f64 and rsqrt.approx.ftz.f64 read and write a double's upper word alone.
INLINE uint64_t upper_word(uint64_t bits) {
    uint64_t kept = bits & UINT64_C(0x7ff) << 52 ? bits >> 32 << 32 : bits >> 63 << 63;
    return isnan(as_f64(kept)) ? UINT64_C(0x7fffffff) << 32 : kept;
}

// The hardware does cvt.rna.tf32 with integer instructions, which treat a NaN as they do an infinity.
enum { TF32_STEP = 1 << 13 };

INLINE uint32_t tf32_away(uint32_t bits) {
    return ((bits & 0x7f800000) == 0x7f800000 ? bits : bits + TF32_STEP / 2) & -(uint32_t)TF32_STEP;
}

// div.approx multiplies by the reciprocal, which is zero for the largest divisors.
INLINE float approximate_quotient(float a, float b) {
    return a / (fabsf(b) > 0x1p126F ? copysignf(INFINITY, b) : b);
}

INLINE uint32_t select_bits(uint32_t mask, uint32_t ones, uint32_t zeros) {
    return (mask & ones) | (~mask & zeros);
}

// lop3: each bit of the result is the bit of `table` that the same bits of a, b and c index.
INLINE uint32_t look_up_pair(uint32_t b, uint32_t c, uint32_t table) {
    return select_bits(b, select_bits(c, -(table >> 3 & 1), -(table >> 2 & 1)),
                       select_bits(c, -(table >> 1 & 1), -(table & 1)));
}

INLINE uint32_t look_up_bits(uint32_t a, uint32_t b, uint32_t c, uint32_t table) {
    return select_bits(a, look_up_pair(b, c, table >> 4), look_up_pair(b, c, table));
}

// prmt: three bits of each nibble pick a byte of {b, a}, and the fourth asks for its sign instead.
INLINE uint32_t pick_byte(uint32_t a, uint32_t b, uint32_t nibble) {
    uint32_t byte = (nibble & 4 ? b : a) >> 8 * (nibble & 3);
    return (nibble & 8 ? -(byte >> 7 & 1) : byte) & 0xff;
}

INLINE uint32_t permute_bytes(uint32_t a, uint32_t b, uint32_t control) {
    return pick_byte(a, b, control) | pick_byte(a, b, control >> 4) << 8 |
           pick_byte(a, b, control >> 8) << 16 | pick_byte(a, b, control >> 12) << 24;
}

INLINE uint32_t reverse_bits(uint32_t a) {
    a = select_bits(0x55555555, a >> 1, a << 1);
    a = select_bits(0x33333333, a >> 2, a << 2);
    a = select_bits(0x0f0f0f0f, a >> 4, a << 4);
    return __builtin_bswap32(a);
}
