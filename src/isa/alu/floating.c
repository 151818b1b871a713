// Floating-point arithmetic in every format. It is done in double, under the instruction's rounding, and then
// rounded again: a double has over twice the digits of the other formats, so only fma could tell.
#include "isa/alu/form.h"
#include "isa/alu/formats.h"
#include "isa/alu/numbers.h"

#include <float.h>

static double number(const WgAluMode *mode, uint64_t bits) {
    return wg_format_read(mode->type, bits, mode->flags);
}

// Of mixed precision, whose first operands are halves.
static double narrow_number(const WgAluMode *mode, uint64_t bits) {
    return wg_format_read(mode->source ?: mode->type, bits, mode->flags);
}

static void give(const WgAluMode *mode, WgLane *x, double result) {
    x->d = mode->type == WG_F64 ? f64_result(result, x->b, x->c, x->a)
                                : wg_format_write(mode->type, result, mode->flags);
}

static void add(const WgAluMode *mode, WgLane *x) {
    give(mode, x, narrow_number(mode, x->a) + number(mode, x->b));
}

static void sub(const WgAluMode *mode, WgLane *x) {
    give(mode, x, narrow_number(mode, x->a) - number(mode, x->b));
}

static void mul(const WgAluMode *mode, WgLane *x) {
    give(mode, x, number(mode, x->a) * number(mode, x->b));
}

// What a tensor copy fills in beyond a tensor's edge.
static bool is_out_of_bounds_nan(uint64_t bits) {
    return (bits & 0x7fff) == 0x7ff7;
}

static void fused_multiply_add(const WgAluMode *mode, WgLane *x) {
    double a = narrow_number(mode, x->a), b = narrow_number(mode, x->b), c = number(mode, x->c);
    if (mode->flags & OOB && (is_out_of_bounds_nan(x->a) || is_out_of_bounds_nan(x->b)))
        x->d = 0;
    else if (mode->type == WG_F64 || mode->flags & DIRECTED)
        give(mode, x, fma(a, b, c));
    else
        give(mode, x, sum_to_odd(a * b, c));
}

static void divide(const WgAluMode *mode, WgLane *x) {
    double a = number(mode, x->a), b = number(mode, x->b);
    if (mode->type == WG_F64)
        x->d = f64_result(a / b, x->a, x->b, 0);
    else
        give(mode, x, mode->flags & APPROX ? approximate_quotient((float)a, (float)b) : a / b);
}

static void negate(const WgAluMode *mode, WgLane *x) {
    give(mode, x, -number(mode, x->a));
}

static void absolute(const WgAluMode *mode, WgLane *x) {
    give(mode, x, fabs(number(mode, x->a)));
}

static void copy_sign(const WgAluMode *mode, WgLane *x) {
    uint64_t sign = UINT64_C(1) << (mode->bits - 1);
    x->d = (x->a & sign) | (x->b & ~sign);
}

static double extreme(const WgAluMode *mode, double a, double b, bool greatest) {
    if (isnan(a) || isnan(b))
        return mode->flags & KEEP_NAN ? NAN : isnan(a) ? b : a;
    bool a_is_less = a == b ? signbit(a) != 0 : a < b; // -0 is less than +0
    return a_is_less != greatest ? a : b;
}

static void min_or_max(const WgAluMode *mode, WgLane *x, bool greatest) {
    double result = 0;
    for (unsigned i = 0; i < mode->input_count; i++) {
        double value = mode->flags & ABS ? fabs(number(mode, x->in[i])) : number(mode, x->in[i]);
        result = i == 0 ? value : extreme(mode, result, value, greatest);
    }
    bool flip = mode->flags & XORSIGN && (x->a ^ x->b) >> (mode->bits - 1);
    give(mode, x, flip ? -result : result);
}

static void min(const WgAluMode *mode, WgLane *x) {
    min_or_max(mode, x, false);
}

static void max(const WgAluMode *mode, WgLane *x) {
    min_or_max(mode, x, true);
}

static void testp(const WgAluMode *mode, WgLane *x) {
    double a = fabs(number(mode, x->a)), least_normal = mode->type == WG_F32 ? FLT_MIN : DBL_MIN;
    int class = isnan(a)                    ? IS_NAN
                : isinf(a)                  ? IS_INFINITE
                : a > 0 && a < least_normal ? IS_SUBNORMAL
                                            : IS_NORMAL;
    x->d = (mode->choice & class) != 0;
}

// The .approx forms from here on give nearly the nearest value, which lies well inside the manual's bounds.

static void reciprocal(const WgAluMode *mode, WgLane *x) {
    give(mode, x, 1 / number(mode, x->a));
}

static void square_root(const WgAluMode *mode, WgLane *x) {
    give(mode, x, sqrt(number(mode, x->a)));
}

// This one rounds twice in float, which is three times as fast on vectors and still within the bound of
// 2^-22.9.
static void reciprocal_root(const WgAluMode *mode, WgLane *x) {
    double a = number(mode, x->a);
    give(mode, x, mode->type == WG_F32 ? 1 / sqrtf((float)a) : 1 / sqrt(a));
}

static void sine(const WgAluMode *mode, WgLane *x) {
    give(mode, x, sine_series((float)number(mode, x->a), 0));
}

static void cosine(const WgAluMode *mode, WgLane *x) {
    give(mode, x, sine_series((float)number(mode, x->a), 1));
}

static void lg2(const WgAluMode *mode, WgLane *x) {
    give(mode, x, log2_series((float)number(mode, x->a)));
}

static void ex2(const WgAluMode *mode, WgLane *x) {
    give(mode, x, exp2_series((float)number(mode, x->a)));
}

static void hyperbolic_tangent(const WgAluMode *mode, WgLane *x) {
    give(mode, x, tanh_series((float)number(mode, x->a)));
}

static void gross_reciprocal(const WgAluMode *mode, WgLane *x) {
    (void)mode;
    x->d = upper_word(f64_bits(1 / as_f64(upper_word(x->a))));
}

static void gross_reciprocal_root(const WgAluMode *mode, WgLane *x) {
    (void)mode;
    x->d = upper_word(f64_bits(1 / sqrt(as_f64(upper_word(x->a)))));
}

#define F32_OR_F64 (TYPE(F32) | TYPE(F64))

const WgForm wg_float_forms[] = {
    {{"add", ALL_FLOATS, ALONE, 0, ROUNDING | FTZ | SAT}, "t=tt", add},
    {{"sub", ALL_FLOATS, ALONE, 0, ROUNDING | FTZ | SAT}, "t=tt", sub},
    {{"mul", ALL_FLOATS, ALONE, 0, ROUNDING | FTZ | SAT}, "t=tt", mul},
    {{"fma", ALL_FLOATS, ALONE, 0, RN | FTZ | SAT | RELU | OOB}, "t=ttt", fused_multiply_add},
    {{"fma", F32_OR_F64 | TYPE(F32X2), ALONE, 0, ROUNDING | FTZ | SAT}, "t=ttt", fused_multiply_add},
    {{"add", TYPE(F32), HALVES, 0, ROUNDING | SAT}, "t=st", add},
    {{"sub", TYPE(F32), HALVES, 0, ROUNDING | SAT}, "t=st", sub},
    {{"fma", TYPE(F32), HALVES, 0, ROUNDING | SAT}, "t=sst", fused_multiply_add},
    {{"mad", F32_OR_F64, ALONE, 0, ROUNDING | FTZ | SAT}, "t=ttt", fused_multiply_add},
    {{"div", F32_OR_F64, ALONE, 0, ROUNDING | FTZ}, "t=tt", divide},
    {{"div", TYPE(F32), ALONE, 0, APPROX | FULL | FTZ}, "t=tt", divide},
    {{"neg", ALL_FLOATS, ALONE, 0, FTZ}, "t=t", negate},
    {{"abs", ALL_FLOATS, ALONE, 0, FTZ}, "t=t", absolute},
    {{"copysign", F32_OR_F64, ALONE, 0, 0}, "t=tt", copy_sign},
    {{"min", ALL_FLOATS, ALONE, 0, FTZ | KEEP_NAN | XORSIGN | ABS}, "t=ttT", min},
    {{"max", ALL_FLOATS, ALONE, 0, FTZ | KEEP_NAN | XORSIGN | ABS}, "t=ttT", max},
    {{"testp", F32_OR_F64, ALONE, CLASS, 0}, "p=t", testp},
    {{"rcp", TYPE(F64), ALONE, APPROX | FTZ, 0}, "t=t", gross_reciprocal},
    {{"rcp", F32_OR_F64, ALONE, 0, ROUNDING | APPROX | FTZ}, "t=t", reciprocal},
    {{"sqrt", F32_OR_F64, ALONE, 0, ROUNDING | APPROX | FTZ}, "t=t", square_root},
    {{"rsqrt", TYPE(F64), ALONE, APPROX | FTZ, 0}, "t=t", gross_reciprocal_root},
    {{"rsqrt", F32_OR_F64, ALONE, APPROX, FTZ}, "t=t", reciprocal_root},
    {{"sin", TYPE(F32), ALONE, APPROX, FTZ}, "t=t", sine},
    {{"cos", TYPE(F32), ALONE, APPROX, FTZ}, "t=t", cosine},
    {{"lg2", TYPE(F32), ALONE, APPROX, FTZ}, "t=t", lg2},
    {{"ex2", TYPE(F32) | HALVES | HALF_PAIRS, ALONE, APPROX, FTZ}, "t=t", ex2},
    {{"tanh", TYPE(F32) | HALVES | HALF_PAIRS, ALONE, APPROX, 0}, "t=t", hyperbolic_tangent},
    {{0}, NULL, NULL},
};
