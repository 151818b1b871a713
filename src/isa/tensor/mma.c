// The forms of matrix product that exist, and where their elements lie in registers.
#include "isa/tensor/mma.h"

#include "base/bits.h"

static bool is_fp8(WgType type) {
    return type == WG_E4M3 || type == WG_E5M2;
}

static bool is_half_or_float(WgType type) {
    return type == WG_F16 || type == WG_F32;
}

static bool types_agree(const WgMma *mma) {
    bool integers = mma->d == WG_S32 && mma->c == WG_S32;
    switch (mma->a) {
    case WG_F16: return mma->b == WG_F16 && is_half_or_float(mma->d) && is_half_or_float(mma->c);
    case WG_E4M3:
    case WG_E5M2: return is_fp8(mma->b) && is_half_or_float(mma->d) && mma->c == mma->d;
    case WG_BF16:
    case WG_TF32: return mma->b == mma->a && mma->d == WG_F32 && mma->c == WG_F32;
    case WG_F64: return mma->b == WG_F64 && mma->d == WG_F64 && mma->c == WG_F64 && !mma->is_sparse;
    case WG_U8:
    case WG_S8: return integers && (mma->b == WG_U8 || mma->b == WG_S8);
    case WG_U4:
    case WG_S4: return integers && (mma->b == WG_U4 || mma->b == WG_S4);
    case WG_B1: return integers && mma->b == WG_B1 && !mma->is_sparse;
    default: return false;
    }
}

static bool is_shape(const WgMma *mma, unsigned m, unsigned n, unsigned k) {
    return mma->m == m && mma->n == n && mma->k == k;
}

static bool is_mma_shape(const WgMma *mma, unsigned row_bits) {
    if (mma->a == WG_F64)
        return is_shape(mma, 8, 8, 4) || is_shape(mma, 16, 8, 4) || is_shape(mma, 16, 8, 8) ||
               is_shape(mma, 16, 8, 16);
    if (mma->m == 8)
        return mma->n == 8 && !mma->is_sparse &&
               (mma->d == WG_S32 ? row_bits == 128 : mma->a == WG_F16 && mma->k == 4);
    return mma->m == 16 && mma->n == 8 && mma->c == mma->d && (row_bits == 128 || row_bits == 256);
}

static bool is_wmma_shape(const WgMma *mma) {
    unsigned bits = wg_type_bits(mma->a);
    if (mma->a != mma->b || is_fp8(mma->a) || mma->is_sparse)
        return false;
    if (bits == 8 || bits == 16)
        return is_shape(mma, 16, 16, 16) || is_shape(mma, 32, 8, 16) || is_shape(mma, 8, 32, 16);
    return bits == 32 ? is_shape(mma, 16, 16, 8) : is_shape(mma, 8, 8, bits == 64 ? 4 : 128 / bits);
}

static WgSummation summation_of(const WgMma *mma, WgMmaKind kind) {
    if (mma->d == WG_S32)
        return WG_SUM_INTEGER;
    if (mma->d == WG_F64)
        return WG_SUM_CHAINED;
    if (is_fp8(mma->a))
        return kind == WG_WGMMA ? WG_SUM_FUSED_FP8 : WG_SUM_AS_HALVES;
    if (kind == WG_WMMA && mma->a == WG_TF32)
        return WG_SUM_FUSED_TWICE;
    return kind == WG_MMA && mma->m == 8 ? WG_SUM_QUAD_PAIRS : WG_SUM_FUSED;
}

bool wg_mma_classify(WgMma *mma, WgMmaKind kind) {
    if (!types_agree(mma) || mma->k > 256 || (mma->is_sparse && mma->k % 2))
        return false;
    unsigned bits = wg_type_bits(mma->a), row_bits = wg_mma_stored(mma) * bits;
    if (kind == WG_MMA && !is_mma_shape(mma, row_bits))
        return false;
    if (kind == WG_WMMA && !is_wmma_shape(mma))
        return false;
    if (kind == WG_WGMMA &&
        (mma->m != 64 || mma->n % 8 || mma->n - 1 >= 256 || row_bits != 256 || bits == 64 || bits == 4))
        return false;
    if (mma->is_sparse && mma->selector >= (bits >= 16 ? 512 : 256) / row_bits)
        return false;

    mma->summation = summation_of(mma, kind);
    if (kind == WG_WGMMA)
        mma->m = 16;
    if (kind == WG_WMMA && mma->n == 32) {
        mma->m = 32;
        mma->n = 8;
    }
    return true;
}

static unsigned registers_for(const WgMma *mma, unsigned elements, WgType type) {
    unsigned bits = wg_type_bits(type);
    return wg_mma_products(mma) * elements * bits / WG_MAX(bits, 32u) / WG_LANES;
}

WgMmaRegisters wg_mma_registers(const WgMma *mma) {
    return (WgMmaRegisters){.d = registers_for(mma, mma->m * mma->n, mma->d),
                            .a = registers_for(mma, mma->m * wg_mma_stored(mma), mma->a),
                            .b = registers_for(mma, mma->k * mma->n, mma->b),
                            .c = registers_for(mma, mma->m * mma->n, mma->c)};
}

// The `element`th of those that a lane holds.
static WgSpot spot_in_lane(unsigned lane, unsigned element, unsigned bits) {
    unsigned register_bits = WG_MAX(bits, 32u);
    return (WgSpot){element * bits / register_bits, lane, element * bits % register_bits, bits};
}

// Product p belongs to lanes 4p to 4p + 3, which hold lines 0 to 3, and to the four lanes 16 above.
static WgSpot quad_pair_spot(const WgMma *mma, WgRole role, unsigned bits, unsigned product, unsigned line,
                             unsigned position) {
    unsigned first_lane = 4 * product + line / 4 * 16;
    if (bits == 32)
        return spot_in_lane(first_lane + (line & 1) + (position & 2), (line & 2) + (position & 5), bits);
    if ((role == WG_ROLE_A && mma->a_by_column) || (role == WG_ROLE_B && mma->b_by_row))
        return spot_in_lane(first_lane + position, line % 4, bits);
    return spot_in_lane(first_lane + line % 4, position, bits);
}

WgSpot wg_mma_spot(const WgMma *mma, WgRole role, unsigned product, unsigned line, unsigned position) {
    const WgType types[] = {mma->a, mma->b, mma->c, mma->d};
    unsigned bits = wg_type_bits(types[role]);
    if (mma->summation == WG_SUM_QUAD_PAIRS)
        return quad_pair_spot(mma, role, bits, product, line, position);

    // A piece is 8 lines by 4 runs of elements, one run in each lane.
    bool is_factor = role == WG_ROLE_A || role == WG_ROLE_B;
    unsigned run = is_factor ? WG_MAX(32 / bits, 1u) : 2;
    unsigned length = role == WG_ROLE_A ? wg_mma_stored(mma) : role == WG_ROLE_B ? mma->k : mma->n;
    unsigned across = length / (4 * run), stacked = role == WG_ROLE_B || mma->m == 8 ? 1 : 2;
    unsigned piece = (line / 8 / stacked * across + position / (4 * run)) * stacked + line / 8 % stacked;
    return spot_in_lane(line % 8 * 4 + position / run % 4, piece * run + position % run, bits);
}
