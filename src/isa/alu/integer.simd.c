// SIMD versions of the common instructions of integer.c and bits.c.
#include "isa/alu/warps.h"

// A 16-bit result is extended to its 32-bit lane by its sign.
#define WARPS_16(name, count, expression)                                                    \
    LOOP(name##_loop, count, u32, u32, u32, u32, short_of(expression, variant))              \
    static void name(const WgAluOp *op, void *out, const WgWarpsInput *in, unsigned warps) { \
        if (op->mode.is_signed)                                                              \
            name##_loop(out, in, warps, true);                                               \
        else                                                                                 \
            name##_loop(out, in, warps, false);                                              \
    }

INLINE s32 short_of(u32 bits, bool is_signed) {
    return is_signed ? (s32)(bits << 16) >> 16 : (s32)(bits & 0xffff);
}

// A double holds both operands exactly, and its quotient never rounds up to the next integer.
INLINE u32 quotient_u32(u32 a, u32 b) {
    double quotient = (double)a / (double)WG_MAX(b, 1);
    return b == 0 ? UINT32_MAX : (u32)quotient;
}

INLINE u32 quotient_s32(s32 a, s32 b) {
    double quotient = (double)a / (double)(b | (b == 0));
    s32 whole = (s32)(quotient > INT32_MAX ? INT32_MIN : quotient);
    return (u32)whole | -(u32)(b == 0);
}

INLINE u32 rest(u32 a, u32 b, u32 quotient) {
    return b == 0 ? UINT32_MAX : a - quotient * b;
}

INLINE u32 low_bits(u32 count) {
    return count < 32 ? (1U << (count & 31)) - 1 : UINT32_MAX;
}

INLINE u32 shift_left(u32 a, u32 count) {
    return count < 32 ? a << (count & 31) : 0;
}

INLINE u32 shift_right(u32 a, u32 count) {
    return count < 32 ? a >> (count & 31) : 0;
}

INLINE u32 signed_field(u32 a, u32 position, u32 length) {
    u32 spare = 32 - WG_MIN(length, 32);
    s32 field = (s32)((u32)((s32)a >> WG_MIN(position, 31)) << (spare & 31)) >> (spare & 31);
    return length ? (u32)field : 0;
}

INLINE u32 funnel(u32 low, u32 high, u32 right) {
    return shift_right(low, right) | shift_left(high, 32 - right);
}

INLINE u32 funnel_count(u32 count, bool clamps) {
    return clamps ? WG_MIN(count, 32) : count & 31;
}

// The usual last step, a multiplication, makes the compiler use the scalar instruction instead.
INLINE u32 population(u32 a) {
    a -= a >> 1 & 0x55555555;
    a = (a & 0x33333333) + (a >> 2 & 0x33333333);
    a = (a + (a >> 4)) & 0x0f0f0f0f;
    a += a >> 8;
    return (a + (a >> 16)) & 0x3f;
}

// The bits from the highest set one down.
INLINE u32 significant_bits(u32 a) {
    a |= a >> 1;
    a |= a >> 2;
    a |= a >> 4;
    a |= a >> 8;
    return population(a | a >> 16);
}

INLINE s32 byte_of(u32 bits, unsigned index, bool is_signed) {
    return is_signed ? (s32)(bits << (24 - 8 * index)) >> 24 : (s32)(bits >> 8 * index & 0xff);
}

INLINE u32 dot(u32 a, bool a_signed, u32 b, bool b_signed) {
    return (u32)(byte_of(a, 0, a_signed) * byte_of(b, 0, b_signed) +
                 byte_of(a, 1, a_signed) * byte_of(b, 1, b_signed) +
                 byte_of(a, 2, a_signed) * byte_of(b, 2, b_signed) +
                 byte_of(a, 3, a_signed) * byte_of(b, 3, b_signed));
}

WARPS_16(mov_16, 1, a)
WARPS_16(add_16, 2, a + b)
WARPS_16(sub_16, 2, a - b)
WARPS_16(mul_16, 2, (a * b))
WARPS_16(mad_16, 3, (a * b) + c)
WARPS_16(neg_16, 1, -a)
WARPS_16(min_16, 2, short_of(a, variant) < short_of(b, variant) ? a : b)
WARPS_16(max_16, 2, short_of(a, variant) > short_of(b, variant) ? a : b)
WARPS_16(and_16, 2, (a & b))
WARPS_16(or_16, 2, a | b)
WARPS_16(xor_16, 2, a ^ b)
WARPS_16(not_16, 1, ~a)
WARPS_16(shl_16, 2, shift_left(a, b))
WARPS_16(shr_16, 2, (u32)(short_of(a, variant) >> WG_MIN(b, 31)))
WARPS(mul_wide_u16, 2, u32, u32, (a & 0xffff) * (b & 0xffff))
WARPS(mul_wide_s16, 2, u32, u32, short_of(a, true) * short_of(b, true))

WARPS(mov_32, 1, u32, u32, a)
WARPS(pack_32, 2, u32, u32, (a & 0xffff) | b << 16)
WARPS(low_of_32, 1, u32, u32, a & 0xffff)
WARPS(high_of_32, 1, u32, u32, a >> 16)
WARPS(add_32, 2, u32, u32, a + b)
WARPS(sub_32, 2, u32, u32, a - b)
WARPS(mul_32, 2, u32, u32, (a * b))
WARPS(mad_32, 3, u32, u32, (a * b) + c)
WARPS(mul_hi_u32, 2, u32, u32, ((u64)a * b) >> 32)
WARPS(mul_hi_s32, 2, u32, s32, ((s64)a * b) >> 32)
WARPS(mul_wide_u32, 2, u64, u32, ((u64)a * b))
WARPS(mul_wide_s32, 2, u64, s32, ((s64)a * b))
MIXED(mad_wide_u32, 3, u64, u32, u32, u64, ((u64)a * b) + c)
MIXED(mad_wide_s32, 3, u64, s32, s32, u64, (u64)((s64)a *b) + c)
WARPS(mul24_u32, 2, u32, u32, (a & 0xffffff) * (b & 0xffffff))
WARPS(mul24_s32, 2, u32, u32, signed_field(a, 0, 24) * signed_field(b, 0, 24))
WARPS(mad24_u32, 3, u32, u32, (a & 0xffffff) * (b & 0xffffff) + c)
WARPS(mad24_s32, 3, u32, u32, signed_field(a, 0, 24) * signed_field(b, 0, 24) + c)
WARPS(sad_u32, 3, u32, u32, c + (a < b ? b - a : a - b))
WARPS(sad_s32, 3, u32, u32, c + ((s32)a < (s32)b ? b - a : a - b))
WARPS(div_u32, 2, u32, u32, quotient_u32(a, b))
WARPS(div_s32, 2, u32, s32, quotient_s32(a, b))
WARPS(rem_u32, 2, u32, u32, rest(a, b, quotient_u32(a, b)))
WARPS(rem_s32, 2, u32, s32, rest((u32)a, (u32)b, quotient_s32(a, b)))
WARPS(neg_32, 1, u32, u32, -a)
WARPS(abs_s32, 1, u32, u32, (s32)a < 0 ? -a : a)
WARPS(min_u32, 2, u32, u32, WG_MIN(a, b))
WARPS(min_s32, 2, u32, s32, WG_MIN(a, b))
WARPS(max_u32, 2, u32, u32, WG_MAX(a, b))
WARPS(max_s32, 2, u32, s32, WG_MAX(a, b))
WARPS(dp4a_uu, 3, u32, u32, c + dot(a, false, b, false))
WARPS(dp4a_us, 3, u32, u32, c + dot(a, false, b, true))
WARPS(dp4a_su, 3, u32, u32, c + dot(a, true, b, false))
WARPS(dp4a_ss, 3, u32, u32, c + dot(a, true, b, true))
WARPS(and_32, 2, u32, u32, (a & b))
WARPS(or_32, 2, u32, u32, a | b)
WARPS(xor_32, 2, u32, u32, a ^ b)
WARPS(not_32, 1, u32, u32, ~a)
WARPS(lop3_32, 4, u32, u32, look_up_bits(a, b, c, e))
WARPS(shl_32, 2, u32, u32, shift_left(a, b))
WARPS(shr_u32, 2, u32, u32, shift_right(a, b))
WARPS(shr_s32, 2, u32, u32, (s32)a >> WG_MIN(b, 31))
WARPS_IF(CLAMP, shf_left, 3, u32, u32, funnel(a, b, 32 - funnel_count(c, variant)))
WARPS_IF(CLAMP, shf_right, 3, u32, u32, funnel(a, b, funnel_count(c, variant)))
WARPS(bfe_u32, 3, u32, u32, shift_right(a, b & 0xff) & low_bits(c & 0xff))
WARPS(bfe_s32, 3, u32, u32, signed_field(a, b & 0xff, c & 0xff))
WARPS(bfi_32, 4, u32, u32, select_bits(shift_left(low_bits(e & 0xff), c & 0xff), a << (c & 31), b))
WARPS_IF(CLAMP, bmsk_32, 2, u32, u32,
         shift_left(low_bits(funnel_count(b, variant)), funnel_count(a, variant)))
WARPS(prmt_32, 3, u32, u32, permute_bytes(a, b, c))
WARPS(popc_32, 1, u32, u32, population(a))
WARPS(clz_32, 1, u32, u32, 32 - significant_bits(a))
WARPS_IF(SHIFTAMT, bfind_u32, 1, u32, u32, variant &&a ? 32 - significant_bits(a) : significant_bits(a) - 1)
WARPS(brev_32, 1, u32, u32, reverse_bits(a))

WARPS(mov_64, 1, u64, u64, a)
WARPS(pack_64, 2, u64, u32, a | (u64)b << 32)
WARPS(low_of_64, 1, u32, u64, a)
WARPS(high_of_64, 1, u32, u64, a >> 32)
WARPS(add_64, 2, u64, u64, a + b)
WARPS(sub_64, 2, u64, u64, a - b)
WARPS(mul_64, 2, u64, u64, (a * b))
WARPS(mad_64, 3, u64, u64, (a * b) + c)
WARPS(mul_hi_u64, 2, u64, u64, ((unsigned __int128)a * b) >> 64)
WARPS(mul_hi_s64, 2, u64, s64, ((__int128)a * b) >> 64)
WARPS(div_u64, 2, u64, u64, b == 0 ? UINT64_MAX : a / b)
WARPS(div_s64, 2, u64, s64, b == 0 ? UINT64_MAX : b == -1 ? -(u64)a : (u64)(a / b))
WARPS(rem_u64, 2, u64, u64, b == 0 ? UINT64_MAX : a % b)
WARPS(rem_s64, 2, u64, s64, b == 0 ? -1 : b == -1 ? 0 : a % b)
WARPS(neg_64, 1, u64, u64, -a)
WARPS(abs_s64, 1, u64, u64, (s64)a < 0 ? -a : a)
WARPS(min_u64, 2, u64, u64, WG_MIN(a, b))
WARPS(min_s64, 2, u64, s64, WG_MIN(a, b))
WARPS(max_u64, 2, u64, u64, WG_MAX(a, b))
WARPS(max_s64, 2, u64, s64, WG_MAX(a, b))
WARPS(and_64, 2, u64, u64, (a & b))
WARPS(or_64, 2, u64, u64, a | b)
WARPS(xor_64, 2, u64, u64, a ^ b)
WARPS(not_64, 1, u64, u64, ~a)
MIXED(shl_64, 2, u64, u64, u32, u64, b < 64 ? a << ((u64)b & 63) : 0)
MIXED(shr_u64, 2, u64, u64, u32, u64, b < 64 ? a >> ((u64)b & 63) : 0)
MIXED(shr_s64, 2, u64, s64, u32, s64, a >> WG_MIN((u64)b, 63))
MIXED(bfe_u64, 3, u64, u64, u32, u32, b < 64 ? a >> b &wg_low_bits(c) : 0)
MIXED(bfi_64, 4, u64, u64, u64, u32, c < 64 ? b ^ ((b ^ a << c) & wg_low_bits(e) << c) : b)
WARPS(popc_64, 1, u32, u64, population((u32)a) + population((u32)(a >> 32)))
WARPS(clz_64, 1, u32, u64, a ? __builtin_clzll(a) : 64)

// A warp of a predicate is one word.
#define PREDICATES(name, count, expression)                                                                 \
    static void name(const WgAluOp *op, void *out, const WgWarpsInput *in, unsigned warps) {                \
        const WgWarpsInput as = in[0], bs = in[(count) > 1 ? 1 : 0];                                        \
        for (size_t warp = 0; warp < warps; warp++) {                                                       \
            const u32 a = *(const u32 *)wg_input_warp(as, warp), b = *(const u32 *)wg_input_warp(bs, warp); \
            ((u32 *)out)[warp] = (expression);                                                              \
            (void)op, (void)b;                                                                              \
        }                                                                                                   \
    }

PREDICATES(mov_pred, 1, a)
PREDICATES(not_pred, 1, ~a)
PREDICATES(and_pred, 2, (a & b))
PREDICATES(or_pred, 2, a | b)
PREDICATES(xor_pred, 2, a ^ b)

#define UNSIGNED32 (TYPE(U32) | TYPE(B32))
#define UNSIGNED64 (TYPE(U64) | TYPE(B64))

const WgWarpsForm WG_SIMD_NAME(wg_integer_warps)[] = {
    {{"mov", INT16 | HALVES, ALONE, 0, 0}, 1, mov_16},
    {{"add", INT16, ALONE, 0, 0}, 2, add_16},
    {{"sub", INT16, ALONE, 0, 0}, 2, sub_16},
    {{"mul", INT16, ALONE, LO, 0}, 2, mul_16},
    {{"mad", INT16, ALONE, LO, 0}, 3, mad_16},
    {{"neg", INT16, ALONE, 0, 0}, 1, neg_16},
    {{"min", INT16, ALONE, 0, 0}, 2, min_16},
    {{"max", INT16, ALONE, 0, 0}, 2, max_16},
    {{"and", INT16, ALONE, 0, 0}, 2, and_16},
    {{"or", INT16, ALONE, 0, 0}, 2, or_16},
    {{"xor", INT16, ALONE, 0, 0}, 2, xor_16},
    {{"not", INT16, ALONE, 0, 0}, 1, not_16},
    {{"shl", INT16, ALONE, 0, 0}, 2, shl_16},
    {{"shr", INT16, ALONE, 0, 0}, 2, shr_16},
    {{"mul", TYPE(U16), ALONE, WIDE, 0}, 2, mul_wide_u16},
    {{"mul", TYPE(S16), ALONE, WIDE, 0}, 2, mul_wide_s16},

    {{"mov", INT32 | TYPE(F32) | HALF_PAIRS, ALONE, 0, 0}, 1, mov_32},
    {{"mov", TYPE(B32), ALONE, 0, 0}, 2, pack_32},
    {{"low half", TYPE(B32), ALONE, 0, 0}, 1, low_of_32},
    {{"high half", TYPE(B32), ALONE, 0, 0}, 1, high_of_32},
    {{"add", INT32, ALONE, 0, 0}, 2, add_32},
    {{"sub", INT32, ALONE, 0, 0}, 2, sub_32},
    {{"mul", INT32, ALONE, LO, 0}, 2, mul_32},
    {{"mad", INT32, ALONE, LO, 0}, 3, mad_32},
    {{"mul", TYPE(U32), ALONE, HI, 0}, 2, mul_hi_u32},
    {{"mul", TYPE(S32), ALONE, HI, 0}, 2, mul_hi_s32},
    {{"mul", TYPE(U32), ALONE, WIDE, 0}, 2, mul_wide_u32},
    {{"mul", TYPE(S32), ALONE, WIDE, 0}, 2, mul_wide_s32},
    {{"mad", TYPE(U32), ALONE, WIDE, 0}, 3, mad_wide_u32},
    {{"mad", TYPE(S32), ALONE, WIDE, 0}, 3, mad_wide_s32},
    {{"mul24", TYPE(U32), ALONE, LO, 0}, 2, mul24_u32},
    {{"mul24", TYPE(S32), ALONE, LO, 0}, 2, mul24_s32},
    {{"mad24", TYPE(U32), ALONE, LO, 0}, 3, mad24_u32},
    {{"mad24", TYPE(S32), ALONE, LO, 0}, 3, mad24_s32},
    {{"sad", TYPE(U32), ALONE, 0, 0}, 3, sad_u32},
    {{"sad", TYPE(S32), ALONE, 0, 0}, 3, sad_s32},
    {{"div", TYPE(U32), ALONE, 0, 0}, 2, div_u32},
    {{"div", TYPE(S32), ALONE, 0, 0}, 2, div_s32},
    {{"rem", TYPE(U32), ALONE, 0, 0}, 2, rem_u32},
    {{"rem", TYPE(S32), ALONE, 0, 0}, 2, rem_s32},
    {{"neg", INT32, ALONE, 0, 0}, 1, neg_32},
    {{"abs", TYPE(S32), ALONE, 0, 0}, 1, abs_s32},
    {{"min", TYPE(U32), ALONE, 0, 0}, 2, min_u32},
    {{"min", TYPE(S32), ALONE, 0, 0}, 2, min_s32},
    {{"max", TYPE(U32), ALONE, 0, 0}, 2, max_u32},
    {{"max", TYPE(S32), ALONE, 0, 0}, 2, max_s32},
    {{"dp4a", TYPE(U32), TYPE(U32), 0, 0}, 3, dp4a_uu},
    {{"dp4a", TYPE(U32), TYPE(S32), 0, 0}, 3, dp4a_us},
    {{"dp4a", TYPE(S32), TYPE(U32), 0, 0}, 3, dp4a_su},
    {{"dp4a", TYPE(S32), TYPE(S32), 0, 0}, 3, dp4a_ss},
    {{"and", INT32, ALONE, 0, 0}, 2, and_32},
    {{"or", INT32, ALONE, 0, 0}, 2, or_32},
    {{"xor", INT32, ALONE, 0, 0}, 2, xor_32},
    {{"not", INT32, ALONE, 0, 0}, 1, not_32},
    {{"lop3", TYPE(B32), ALONE, 0, 0}, 4, lop3_32},
    {{"shl", INT32, ALONE, 0, 0}, 2, shl_32},
    {{"shr", UNSIGNED32, ALONE, 0, 0}, 2, shr_u32},
    {{"shr", TYPE(S32), ALONE, 0, 0}, 2, shr_s32},
    {{"shf", TYPE(B32), ALONE, LEFT, CLAMP | WRAP}, 3, shf_left},
    {{"shf", TYPE(B32), ALONE, RIGHT, CLAMP | WRAP}, 3, shf_right},
    {{"bfe", TYPE(U32), ALONE, 0, 0}, 3, bfe_u32},
    {{"bfe", TYPE(S32), ALONE, 0, 0}, 3, bfe_s32},
    {{"bfi", TYPE(B32), ALONE, 0, 0}, 4, bfi_32},
    {{"bmsk", TYPE(B32), ALONE, 0, CLAMP | WRAP}, 2, bmsk_32},
    {{"prmt", TYPE(B32), ALONE, 0, 0}, 3, prmt_32},
    {{"popc", TYPE(B32), ALONE, 0, 0}, 1, popc_32},
    {{"clz", TYPE(B32), ALONE, 0, 0}, 1, clz_32},
    {{"bfind", TYPE(U32), ALONE, 0, SHIFTAMT}, 1, bfind_u32},
    {{"brev", TYPE(B32), ALONE, 0, 0}, 1, brev_32},

    {{"mov", INT64 | TYPE(F64), ALONE, 0, 0}, 1, mov_64},
    {{"mov", TYPE(B64), ALONE, 0, 0}, 2, pack_64},
    {{"low half", TYPE(B64), ALONE, 0, 0}, 1, low_of_64},
    {{"high half", TYPE(B64), ALONE, 0, 0}, 1, high_of_64},
    {{"add", INT64, ALONE, 0, 0}, 2, add_64},
    {{"sub", INT64, ALONE, 0, 0}, 2, sub_64},
    {{"mul", INT64, ALONE, LO, 0}, 2, mul_64},
    {{"mad", INT64, ALONE, LO, 0}, 3, mad_64},
    {{"mul", TYPE(U64), ALONE, HI, 0}, 2, mul_hi_u64},
    {{"mul", TYPE(S64), ALONE, HI, 0}, 2, mul_hi_s64},
    {{"div", TYPE(U64), ALONE, 0, 0}, 2, div_u64},
    {{"div", TYPE(S64), ALONE, 0, 0}, 2, div_s64},
    {{"rem", TYPE(U64), ALONE, 0, 0}, 2, rem_u64},
    {{"rem", TYPE(S64), ALONE, 0, 0}, 2, rem_s64},
    {{"neg", INT64, ALONE, 0, 0}, 1, neg_64},
    {{"abs", TYPE(S64), ALONE, 0, 0}, 1, abs_s64},
    {{"min", TYPE(U64), ALONE, 0, 0}, 2, min_u64},
    {{"min", TYPE(S64), ALONE, 0, 0}, 2, min_s64},
    {{"max", TYPE(U64), ALONE, 0, 0}, 2, max_u64},
    {{"max", TYPE(S64), ALONE, 0, 0}, 2, max_s64},
    {{"and", INT64, ALONE, 0, 0}, 2, and_64},
    {{"or", INT64, ALONE, 0, 0}, 2, or_64},
    {{"xor", INT64, ALONE, 0, 0}, 2, xor_64},
    {{"not", INT64, ALONE, 0, 0}, 1, not_64},
    {{"shl", INT64, ALONE, 0, 0}, 2, shl_64},
    {{"shr", UNSIGNED64, ALONE, 0, 0}, 2, shr_u64},
    {{"shr", TYPE(S64), ALONE, 0, 0}, 2, shr_s64},
    {{"bfe", TYPE(U64), ALONE, 0, 0}, 3, bfe_u64},
    {{"bfi", TYPE(B64), ALONE, 0, 0}, 4, bfi_64},
    {{"popc", TYPE(B64), ALONE, 0, 0}, 1, popc_64},
    {{"clz", TYPE(B64), ALONE, 0, 0}, 1, clz_64},

    {{"mov", TYPE(PRED), ALONE, 0, 0}, 1, mov_pred},
    {{"not", TYPE(PRED), ALONE, 0, 0}, 1, not_pred},
    {{"and", TYPE(PRED), ALONE, 0, 0}, 2, and_pred},
    {{"or", TYPE(PRED), ALONE, 0, 0}, 2, or_pred},
    {{"xor", TYPE(PRED), ALONE, 0, 0}, 2, xor_pred},
    {{0}, 0, NULL},
};
