// SIMD versions of the common instructions of floating.c.
#include "isa/alu/warps.h"

// `variant` is .ftz in these.
#define F32(name, count, expression) WARPS_IF(FTZ, name, count, u32, u32, f32_out(expression, variant))
#define A f32_in(a, variant)
#define B f32_in(b, variant)
#define C f32_in(c, variant)

// Equal operands differ at most in the sign of a zero, and -0 is the lesser.
INLINE float least(float a, float b) {
    float lesser = a < b || isnan(b) ? a : b;
    return a == b ? as_f32(f32_bits(a) | f32_bits(b)) : lesser;
}

INLINE float greatest(float a, float b) {
    float greater = a > b || isnan(b) ? a : b;
    return a == b ? as_f32(f32_bits(a) & f32_bits(b)) : greater;
}

F32(add_f32, 2, A + B)
F32(sub_f32, 2, A - B)
WARPS_IF(FTZ, mul_f32, 2, u32, u32, f32_out_unless_tiny((A * B), 2 * A * B, variant))
WARPS_IF(FTZ, fma_f32, 3, u32, u32, f32_out_unless_tiny(fmaf(A, B, C), fmaf(2 * A, B, 2 * C), variant))
WARPS_IF(FTZ, div_f32, 2, u32, u32, f32_out_unless_tiny(A / B, 2 * A / B, variant))
F32(div_approx_f32, 2, approximate_quotient(A, B))
F32(neg_f32, 1, -A)
F32(abs_f32, 1, fabsf(A))
F32(min_f32, 2, least(A, B))
F32(max_f32, 2, greatest(A, B))
F32(rcp_f32, 1, 1 / A)
F32(sqrt_f32, 1, sqrtf(A))
F32(rsqrt_f32, 1, 1 / sqrtf(A))
F32(ex2_f32, 1, exp2_series(A))
F32(lg2_f32, 1, (float)log2_series(A))
F32(sin_f32, 1, (float)sine_series(A, 0))
F32(cos_f32, 1, (float)sine_series(A, 1))
F32(tanh_f32, 1, tanh_series(A))
WARPS(copysign_f32, 2, u32, u32, select_bits(0x80000000, a, b))

INLINE double least_f64(double a, double b) {
    double lesser = a < b || isnan(b) ? a : b;
    return a == b ? as_f64(f64_bits(a) | f64_bits(b)) : lesser;
}

INLINE double greatest_f64(double a, double b) {
    double greater = a > b || isnan(b) ? a : b;
    return a == b ? as_f64(f64_bits(a) & f64_bits(b)) : greater;
}

#define F64(name, count, expression) \
    WARPS(name, count, u64, u64, f64_result(expression, (count) > 1 ? b : 0, (count) > 2 ? c : 0, a))

F64(add_f64, 2, as_f64(a) + as_f64(b))
F64(sub_f64, 2, as_f64(a) - as_f64(b))
F64(mul_f64, 2, as_f64(a) * as_f64(b))
F64(fma_f64, 3, fma(as_f64(a), as_f64(b), as_f64(c)))
WARPS(div_f64, 2, u64, u64, f64_result(as_f64(a) / as_f64(b), a, b, 0))
F64(neg_f64, 1, -as_f64(a))
F64(abs_f64, 1, fabs(as_f64(a)))
F64(min_f64, 2, least_f64(as_f64(a), as_f64(b)))
F64(max_f64, 2, greatest_f64(as_f64(a), as_f64(b)))
F64(rcp_f64, 1, 1 / as_f64(a))
F64(sqrt_f64, 1, sqrt(as_f64(a)))
WARPS(gross_rcp_f64, 1, u64, u64, upper_word(f64_bits(1 / as_f64(upper_word(a)))))
WARPS(gross_rsqrt_f64, 1, u64, u64, upper_word(f64_bits(1 / sqrt(as_f64(upper_word(a))))))
WARPS(copysign_f64, 2, u64, u64, f64_bits(copysign(as_f64(b), as_f64(a))))

// The 16-bit types compute in float, which has over twice their digits.
typedef float HalfOperation(float a, float b, float c);

INLINE float half_add(float a, float b, float c) {
    (void)c;
    return a + b;
}

INLINE float half_sub(float a, float b, float c) {
    (void)c;
    return a - b;
}

INLINE float half_mul(float a, float b, float c) {
    (void)c;
    return a * b;
}

INLINE float half_neg(float a, float b, float c) {
    (void)b, (void)c;
    return -a;
}

INLINE float half_abs(float a, float b, float c) {
    (void)b, (void)c;
    return fabsf(a);
}

INLINE float half_min(float a, float b, float c) {
    (void)c;
    return least(a, b);
}

INLINE float half_max(float a, float b, float c) {
    (void)c;
    return greatest(a, b);
}

INLINE float half_ex2(float a, float b, float c) {
    (void)b, (void)c;
    return exp2_series(a);
}

INLINE float half_ex2_flushed(float a, float b, float c) {
    return f32_in(f32_bits(half_ex2(a, b, c)), true);
}

INLINE float half_tanh(float a, float b, float c) {
    (void)b, (void)c;
    return tanh_series(a);
}

// So that only the last rounding counts.
INLINE float rounded_to_odd(double value) {
    float nearest = (float)value;
    u32 toward_zero = f32_bits(nearest) - (fabs((double)nearest) > fabs(value));
    return as_f32(toward_zero | ((double)nearest != value));
}

INLINE float half_fma(float a, float b, float c) {
    return rounded_to_odd(sum_to_odd((double)a * b, c));
}

INLINE u32 one_half(HalfOperation *operation, bool brain, u32 a, u32 b, u32 c) {
    return brain ? bf16_out(operation(bf16_in(a), bf16_in(b), bf16_in(c)))
                 : f16_out(operation(f16_in(a), f16_in(b), f16_in(c)));
}

INLINE u32 halves(HalfOperation *operation, WgType type, u32 a, u32 b, u32 c) {
    bool brain = type == WG_BF16 || type == WG_BF16X2;
    u32 high = type_in(type, HALF_PAIRS) ? one_half(operation, brain, a >> 16, b >> 16, c >> 16) : 0;
    return high << 16 | one_half(operation, brain, a, b, c);
}

#define HALF(name, count, operation)                                                         \
    LOOP(name##_loop, count, u32, u32, u32, u32, halves(operation, variant, a, b, c))        \
    static void name(const WgAluOp *op, void *out, const WgWarpsInput *in, unsigned warps) { \
        switch (op->output_types[0]) {                                                       \
        case WG_F16: name##_loop(out, in, warps, WG_F16); break;                             \
        case WG_F16X2: name##_loop(out, in, warps, WG_F16X2); break;                         \
        case WG_BF16: name##_loop(out, in, warps, WG_BF16); break;                           \
        default: name##_loop(out, in, warps, WG_BF16X2); break;                              \
        }                                                                                    \
    }

HALF(add_half, 2, half_add)
HALF(sub_half, 2, half_sub)
HALF(mul_half, 2, half_mul)
HALF(fma_half, 3, half_fma)
HALF(neg_half, 1, half_neg)
HALF(abs_half, 1, half_abs)
HALF(min_half, 2, half_min)
HALF(max_half, 2, half_max)
HALF(ex2_half, 1, half_ex2)
HALF(ex2_flushed_half, 1, half_ex2_flushed)
HALF(tanh_half, 1, half_tanh)

// A SIMD version whose row allows a directed rounding is called with the host's set to it.
const WgWarpsForm WG_SIMD_NAME(wg_float_warps)[] = {
    {{"add", TYPE(F32), ALONE, 0, ROUNDING | FTZ}, 2, add_f32},
    {{"sub", TYPE(F32), ALONE, 0, ROUNDING | FTZ}, 2, sub_f32},
    {{"mul", TYPE(F32), ALONE, 0, ROUNDING | FTZ}, 2, mul_f32},
    {{"fma", TYPE(F32), ALONE, 0, ROUNDING | FTZ}, 3, fma_f32},
    {{"mad", TYPE(F32), ALONE, 0, ROUNDING | FTZ}, 3, fma_f32},
    {{"div", TYPE(F32), ALONE, 0, ROUNDING | FULL | FTZ}, 2, div_f32},
    {{"div", TYPE(F32), ALONE, APPROX, FTZ}, 2, div_approx_f32},
    {{"neg", TYPE(F32), ALONE, 0, FTZ}, 1, neg_f32},
    {{"abs", TYPE(F32), ALONE, 0, FTZ}, 1, abs_f32},
    {{"min", TYPE(F32), ALONE, 0, FTZ}, 2, min_f32},
    {{"max", TYPE(F32), ALONE, 0, FTZ}, 2, max_f32},
    {{"rcp", TYPE(F32), ALONE, 0, RN | APPROX | FTZ}, 1, rcp_f32},
    {{"sqrt", TYPE(F32), ALONE, 0, ROUNDING | APPROX | FTZ}, 1, sqrt_f32},
    {{"rsqrt", TYPE(F32), ALONE, APPROX, FTZ}, 1, rsqrt_f32},
    {{"ex2", TYPE(F32), ALONE, APPROX, FTZ}, 1, ex2_f32},
    {{"lg2", TYPE(F32), ALONE, APPROX, FTZ}, 1, lg2_f32},
    {{"sin", TYPE(F32), ALONE, APPROX, FTZ}, 1, sin_f32},
    {{"cos", TYPE(F32), ALONE, APPROX, FTZ}, 1, cos_f32},
    {{"tanh", TYPE(F32), ALONE, APPROX, 0}, 1, tanh_f32},
    {{"copysign", TYPE(F32), ALONE, 0, 0}, 2, copysign_f32},

    {{"add", TYPE(F64), ALONE, 0, ROUNDING}, 2, add_f64},
    {{"sub", TYPE(F64), ALONE, 0, ROUNDING}, 2, sub_f64},
    {{"mul", TYPE(F64), ALONE, 0, ROUNDING}, 2, mul_f64},
    {{"fma", TYPE(F64), ALONE, 0, ROUNDING}, 3, fma_f64},
    {{"mad", TYPE(F64), ALONE, 0, ROUNDING}, 3, fma_f64},
    {{"div", TYPE(F64), ALONE, 0, ROUNDING}, 2, div_f64},
    {{"neg", TYPE(F64), ALONE, 0, 0}, 1, neg_f64},
    {{"abs", TYPE(F64), ALONE, 0, 0}, 1, abs_f64},
    {{"min", TYPE(F64), ALONE, 0, 0}, 2, min_f64},
    {{"max", TYPE(F64), ALONE, 0, 0}, 2, max_f64},
    {{"rcp", TYPE(F64), ALONE, 0, ROUNDING}, 1, rcp_f64},
    {{"sqrt", TYPE(F64), ALONE, 0, ROUNDING}, 1, sqrt_f64},
    {{"rcp", TYPE(F64), ALONE, APPROX | FTZ, 0}, 1, gross_rcp_f64},
    {{"rsqrt", TYPE(F64), ALONE, APPROX | FTZ, 0}, 1, gross_rsqrt_f64},
    {{"copysign", TYPE(F64), ALONE, 0, 0}, 2, copysign_f64},

    {{"add", HALVES | HALF_PAIRS, ALONE, 0, RN}, 2, add_half},
    {{"sub", HALVES | HALF_PAIRS, ALONE, 0, RN}, 2, sub_half},
    {{"mul", HALVES | HALF_PAIRS, ALONE, 0, RN}, 2, mul_half},
    {{"fma", HALVES | HALF_PAIRS, ALONE, 0, RN}, 3, fma_half},
    {{"neg", HALVES | HALF_PAIRS, ALONE, 0, 0}, 1, neg_half},
    {{"abs", HALVES | HALF_PAIRS, ALONE, 0, 0}, 1, abs_half},
    {{"min", HALVES | HALF_PAIRS, ALONE, 0, 0}, 2, min_half},
    {{"max", HALVES | HALF_PAIRS, ALONE, 0, 0}, 2, max_half},
    {{"ex2", HALVES | HALF_PAIRS, ALONE, APPROX, 0}, 1, ex2_half},
    {{"ex2", TYPE(BF16) | TYPE(BF16X2), ALONE, APPROX | FTZ, 0}, 1, ex2_flushed_half},
    {{"tanh", HALVES | HALF_PAIRS, ALONE, APPROX, 0}, 1, tanh_half},
    {{0}, 0, NULL},
};
