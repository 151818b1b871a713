// SIMD versions of the common conversions.
#include "isa/alu/warps.h"

// Any integer to one of up to 32 bits: cut to the narrower of the two, then to the result's own type.
typedef struct Narrow {
    u32 mask, sign;
} Narrow;

INLINE Narrow narrow(unsigned bits, bool is_signed) {
    return (Narrow){(u32)wg_low_bits(bits), is_signed && bits < 32 ? 1U << (bits - 1) : 0};
}

INLINE u32 extended(u32 bits, Narrow type) {
    return ((bits & type.mask) ^ type.sign) - type.sign;
}

static void small_integers(const WgAluOp *op, void *out, const WgWarpsInput *in, unsigned warps) {
    const Narrow from = narrow(op->mode.input_bits[0], op->mode.signed_inputs);
    const Narrow to = narrow(op->mode.bits, op->mode.is_signed);
    const WgWarpsInput as = in[0];
    for (size_t warp = 0; warp < warps; warp++) {
        const u32 *a = wg_input_warp(as, warp);
#pragma omp simd
        for (size_t lane = 0; lane < LANES; lane++)
            ((u32 *)out)[warp * LANES + lane] = extended(extended(a[lane], from), to);
    }
}

WARPS(copy_64, 1, u64, u64, a)
WARPS(to_64_from_u8, 1, u64, u32, a & 0xff)
WARPS(to_64_from_u16, 1, u64, u32, a & 0xffff)
WARPS(to_64_from_s16, 1, u64, u32, (s32)(a << 16) >> 16)
WARPS(to_64_from_u32, 1, u64, u32, a)
WARPS(to_64_from_s32, 1, u64, s32, a)
WARPS(to_32_from_64, 1, u32, u64, a)
WARPS(to_u16_from_64, 1, u32, u64, a & 0xffff)

WARPS(f32_from_u8, 1, u32, u32, f32_bits((float)(s32)(a & 0xff)))
WARPS(f32_from_u16, 1, u32, u32, f32_bits((float)(s32)(a & 0xffff)))
WARPS(f32_from_s16, 1, u32, u32, f32_bits((float)((s32)(a << 16) >> 16)))
WARPS(f32_from_u32, 1, u32, u32, f32_bits((float)a))
WARPS(f32_from_s32, 1, u32, s32, f32_bits((float)a))
WARPS(f32_from_u64, 1, u32, u64, f32_bits((float)a))
WARPS(f32_from_s64, 1, u32, s64, f32_bits((float)a))
WARPS(f16_from_s32, 1, u32, s32, f16_out((float)a))
WARPS(f64_from_u32, 1, u64, u32, f64_bits(a))
WARPS(f64_from_s32, 1, u64, s32, f64_bits(a))
WARPS(f64_from_u64, 1, u64, u64, f64_bits((double)a))
WARPS(f64_from_s64, 1, u64, s64, f64_bits((double)a))

// The cast sees only values in range.
INLINE u32 to_s32(float a) {
    s32 inside = (s32)(fabsf(a) < 0x1p31F ? a : 0);
    return a >= 0x1p31F ? INT32_MAX : a <= -0x1p31F ? (u32)INT32_MIN : (u32)inside;
}

INLINE u32 to_u32(float a) {
    u32 inside = (u32)(((a > 0) & (a < 0x1p32F)) ? a : 0);
    return a >= 0x1p32F ? UINT32_MAX : inside;
}

INLINE u32 f64_to_s32(double a) {
    double above_least = a > INT32_MIN ? a : INT32_MIN;
    return (u32)(s32)(above_least < INT32_MAX ? above_least : INT32_MAX);
}

INLINE u32 narrowed(double a, bool ftz) {
    return f32_bits((float)a) & (ftz && fabsf((float)(2 * a)) < 0x1p-125F ? 0x80000000 : UINT32_MAX);
}

INLINE float unit_interval(float a) {
    return a > 1 ? 1 : a > 0 ? a : 0;
}

#define FROM_F32(name, count, D, expression) WARPS_IF(FTZ, name, count, D, u32, expression)
#define A f32_in(a, variant)

FROM_F32(s32_rzi, 1, u32, to_s32(A))
FROM_F32(s32_rni, 1, u32, to_s32(rintf(A)))
FROM_F32(s32_rmi, 1, u32, to_s32(floorf(A)))
FROM_F32(u32_rzi, 1, u32, to_u32(A))
FROM_F32(f32_rzi, 1, u32, f32_out(truncf(A), false))
FROM_F32(f32_rni, 1, u32, f32_out(rintf(A), false))
FROM_F32(f32_rmi, 1, u32, f32_out(floorf(A), false))
FROM_F32(f32_rpi, 1, u32, f32_out(ceilf(A), false))
FROM_F32(f32_sat, 1, u32, f32_bits(unit_interval(A)))
FROM_F32(f64_from_f32, 1, u64, f64_bits(as_f32(variant ? f32_out(A, false) : a)))
WARPS_IF(FTZ, f32_from_f64, 1, u32, u64, narrowed(as_f64(a), variant))
WARPS_IF(RNI, s32_from_f64, 1, u32, u64, f64_to_s32(variant ? rint(as_f64(a)) : as_f64(a)))
WARPS(f64_rzi, 1, u64, u64, f64_result(trunc(as_f64(a)), a, 0, 0))
WARPS(f64_rni, 1, u64, u64, f64_result(rint(as_f64(a)), a, 0, 0))
WARPS(f64_rmi, 1, u64, u64, f64_result(floor(as_f64(a)), a, 0, 0))
WARPS(tf32_from_f32, 1, u32, u32, tf32_away(a))

INLINE double integral(double a, uint64_t flags) {
    return flags & RNI ? rint(a) : flags & RMI ? floor(a) : flags & RPI ? ceil(a) : trunc(a);
}

INLINE void read_integral(const WgAluMode *mode, const void *warp, double *restrict values) {
    const uint64_t flags = mode->flags;
    if (mode->source == WG_F64)
        for (size_t lane = 0; lane < LANES; lane++)
            values[lane] = integral(as_f64(((const u64 *)warp)[lane]), flags);
    else
        for (size_t lane = 0; lane < LANES; lane++)
            values[lane] = integral(f32_in(((const u32 *)warp)[lane], flags & FTZ), flags);
}

// The rarer ways from f32 or f64 to an integer.
static void any_integer(const WgAluOp *op, void *out, const WgWarpsInput *in, unsigned warps) {
    const WgAluMode *mode = &op->mode;
    const u64 most = wg_low_bits(mode->bits - mode->is_signed), least = mode->is_signed ? ~most : 0;
    const u64 top_bit = mode->is_signed ? least : most / 2 + 1;
    const u64 of_nan = mode->source == WG_F64 || mode->bits == 64 ? top_bit : 0;
    const double lowest = (double)(s64)least, highest = (double)most;
    for (size_t warp = 0; warp < warps; warp++) {
        double values[LANES];
        read_integral(mode, wg_input_warp(in[0], warp), values);
        for (size_t lane = 0; lane < LANES; lane++) {
            const double a = values[lane];
            u64 whole = isnan(a)       ? of_nan
                        : a >= highest ? most
                        : a <= lowest  ? least
                        : a < 0        ? (u64)(s64)a
                                       : (u64)a;
            if (mode->bits == 64)
                ((u64 *)out)[warp * LANES + lane] = whole;
            else
                ((u32 *)out)[warp * LANES + lane] = (u32)whole;
        }
    }
}

WARPS(f32_from_f16, 1, u32, u32, f32_out(f16_in(a), false))
WARPS(f32_from_bf16, 1, u32, u32, a << 16)
WARPS(f16_from_f32, 1, u32, u32, f16_out(as_f32(a)))
WARPS(bf16_from_f32, 1, u32, u32, bf16_out(as_f32(a)))
WARPS(f16_pair, 2, u32, u32, f16_out(as_f32(a)) << 16 | f16_out(as_f32(b)))
WARPS(bf16_pair, 2, u32, u32, bf16_out(as_f32(a)) << 16 | bf16_out(as_f32(b)))

// To a format of eight bits with .satfinite, in the manner of f16_out.
INLINE u32 byte_float_out(u32 bits, u32 fraction_bits, u32 largest) {
    u32 magnitude = bits & 0x7fffffff, dropped = 23 - fraction_bits, bias = (1u << (6 - fraction_bits)) - 1;
    u32 normal =
        (magnitude - ((127 - bias) << 23) + (1u << (dropped - 1)) - 1 + (magnitude >> dropped & 1)) >>
        dropped;
    u32 anchor = (127 + 24 - bias - fraction_bits) << 23,
        subnormal = f32_bits(as_f32(magnitude) + as_f32(anchor)) - anchor;
    u32 rounded = magnitude < (128 - bias) << 23 ? subnormal : WG_MIN(normal, largest);
    return magnitude > 0x7f800000 ? 0x7f : (bits >> 24 & 0x80) | rounded;
}

// An e5m2 is the upper byte of an f16. An e4m3 has the digits of one that is 256 times too small.
INLINE u32 f16_from_e4m3(u32 bits) {
    float small = f16_in((bits & 0x80) << 8 | (bits & 0x7f) << 7);
    return (bits & 0x7f) == 0x7f ? 0x7fff : f16_out(small * 256);
}

INLINE u32 f16_from_e5m2(u32 bits) {
    return (bits & 0x7f) > 0x7c ? 0x7fff : (bits & 0xff) << 8;
}

WARPS(e4m3_pair, 2, u32, u32, byte_float_out(a, 3, 0x7e) << 8 | byte_float_out(b, 3, 0x7e))
WARPS(e5m2_pair, 2, u32, u32, byte_float_out(a, 2, 0x7b) << 8 | byte_float_out(b, 2, 0x7b))
WARPS(f16_pair_from_e4m3, 1, u32, u32, f16_from_e4m3(a >> 8) << 16 | f16_from_e4m3(a))
WARPS(f16_pair_from_e5m2, 1, u32, u32, f16_from_e5m2(a >> 8) << 16 | f16_from_e5m2(a))

#define SMALL (BYTES | INT16 | INT32)

const WgWarpsForm WG_SIMD_NAME(wg_convert_warps)[] = {
    {{"cvt", SMALL, SMALL, 0, 0}, 1, small_integers},
    {{"cvt", INT64, INT64, 0, 0}, 1, copy_64},
    {{"cvt", INT64, TYPE(U8), 0, 0}, 1, to_64_from_u8},
    {{"cvt", INT64, TYPE(U16), 0, 0}, 1, to_64_from_u16},
    {{"cvt", INT64, TYPE(S16), 0, 0}, 1, to_64_from_s16},
    {{"cvt", INT64, TYPE(U32), 0, 0}, 1, to_64_from_u32},
    {{"cvt", INT64, TYPE(S32), 0, 0}, 1, to_64_from_s32},
    {{"cvt", INT32, INT64, 0, 0}, 1, to_32_from_64},
    {{"cvt", TYPE(U16), INT64, 0, 0}, 1, to_u16_from_64},

    {{"cvt", TYPE(F32), TYPE(U8), RN, FTZ}, 1, f32_from_u8},
    {{"cvt", TYPE(F32), TYPE(U16), RN, FTZ}, 1, f32_from_u16},
    {{"cvt", TYPE(F32), TYPE(S16), RN, FTZ}, 1, f32_from_s16},
    {{"cvt", TYPE(F32), TYPE(U32), RN, FTZ}, 1, f32_from_u32},
    {{"cvt", TYPE(F32), TYPE(S32), RN, FTZ}, 1, f32_from_s32},
    {{"cvt", TYPE(F32), TYPE(U64), RN, FTZ}, 1, f32_from_u64},
    {{"cvt", TYPE(F32), TYPE(S64), RN, FTZ}, 1, f32_from_s64},
    {{"cvt", TYPE(F16), TYPE(S32), RN, 0}, 1, f16_from_s32},
    {{"cvt", TYPE(F64), TYPE(U32), RN, 0}, 1, f64_from_u32},
    {{"cvt", TYPE(F64), TYPE(S32), RN, 0}, 1, f64_from_s32},
    {{"cvt", TYPE(F64), TYPE(U64), RN, 0}, 1, f64_from_u64},
    {{"cvt", TYPE(F64), TYPE(S64), RN, 0}, 1, f64_from_s64},

    {{"cvt", TYPE(S32), TYPE(F32), RZI, FTZ | SAT}, 1, s32_rzi},
    {{"cvt", TYPE(S32), TYPE(F32), RNI, FTZ | SAT}, 1, s32_rni},
    {{"cvt", TYPE(S32), TYPE(F32), RMI, FTZ | SAT}, 1, s32_rmi},
    {{"cvt", TYPE(U32), TYPE(F32), RZI, FTZ | SAT}, 1, u32_rzi},
    {{"cvt", TYPE(S32), TYPE(F64), RZI, SAT}, 1, s32_from_f64},
    {{"cvt", TYPE(S32), TYPE(F64), RNI, SAT}, 1, s32_from_f64},
    {{"cvt", SMALL | INT64, TYPE(F32) | TYPE(F64), 0, INTEGRAL | FTZ | SAT}, 1, any_integer},
    {{"cvt", TYPE(F32), TYPE(F32), RZI, FTZ}, 1, f32_rzi},
    {{"cvt", TYPE(F32), TYPE(F32), RNI, FTZ}, 1, f32_rni},
    {{"cvt", TYPE(F32), TYPE(F32), RMI, FTZ}, 1, f32_rmi},
    {{"cvt", TYPE(F32), TYPE(F32), RPI, FTZ}, 1, f32_rpi},
    {{"cvt", TYPE(F32), TYPE(F32), SAT, FTZ}, 1, f32_sat},
    {{"cvt", TYPE(F64), TYPE(F32), 0, FTZ}, 1, f64_from_f32},
    {{"cvt", TYPE(F32), TYPE(F64), RN, FTZ}, 1, f32_from_f64},
    {{"cvt", TYPE(F64), TYPE(F64), RZI, 0}, 1, f64_rzi},
    {{"cvt", TYPE(F64), TYPE(F64), RNI, 0}, 1, f64_rni},
    {{"cvt", TYPE(F64), TYPE(F64), RMI, 0}, 1, f64_rmi},
    {{"cvt", TYPE(TF32), TYPE(F32), RNA, 0}, 1, tf32_from_f32},

    {{"cvt", TYPE(F32), TYPE(F16), 0, FTZ}, 1, f32_from_f16},
    {{"cvt", TYPE(F32), TYPE(BF16), 0, 0}, 1, f32_from_bf16},
    {{"cvt", TYPE(F16), TYPE(F32), RN, 0}, 1, f16_from_f32},
    {{"cvt", TYPE(BF16), TYPE(F32), RN, 0}, 1, bf16_from_f32},
    {{"cvt", TYPE(F16X2), TYPE(F32), RN, 0}, 2, f16_pair},
    {{"cvt", TYPE(BF16X2), TYPE(F32), RN, 0}, 2, bf16_pair},
    {{"cvt", TYPE(E4M3X2), TYPE(F32), RN | SATFINITE, 0}, 2, e4m3_pair},
    {{"cvt", TYPE(E5M2X2), TYPE(F32), RN | SATFINITE, 0}, 2, e5m2_pair},
    {{"cvt", TYPE(F16X2), TYPE(E4M3X2), RN, 0}, 1, f16_pair_from_e4m3},
    {{"cvt", TYPE(F16X2), TYPE(E5M2X2), RN, 0}, 1, f16_pair_from_e5m2},
    {{0}, 0, NULL},
};
