// A GPU gives one NaN for every narrow result, where the processor passes payloads on. Putting that right
// costs more than the arithmetic, so each result remembers the floats that it was made from, and the next
// floating-point instruction reads those. Only results whose bits are needed pay.
#include "isa/alu/numbers.h"
#include "sim/jit/plan/lower.h"

#define SIGN UINT32_C(0x80000000)
#define EXPONENT UINT32_C(0x7f800000)
#define CANONICAL_NAN UINT32_C(0x7fffffff)

enum { TO_NEAREST, DOWNWARD, UPWARD, TOWARD_ZERO };

// The processor's predicate for each set of outcomes.
static unsigned predicate_of(unsigned outcomes) {
    static const uint8_t predicates[] = {0x0b, 0x11, 0x00, 0x12, 0x1e, 0x0c, 0x1d, 0x07,
                                         0x03, 0x19, 0x08, 0x1a, 0x16, 0x04, 0x15, 0x0f};
    return predicates[outcomes];
}

static WgNodeId holds(WgDataflow *graph, WgNodeId a, unsigned outcomes, WgNodeId b) {
    return wg_with_immediate(graph, WG_V_COMPARE_F32, a, b, predicate_of(outcomes));
}

static WgNodeId number(WgDataflow *graph, float value) {
    return wg_constant_32(graph, f32_bits(value));
}

static WgNodeId choose(WgDataflow *graph, WgNodeId mask, WgNodeId yes, WgNodeId no) {
    return wg_ternary(graph, WG_V_SELECT, mask, yes, no);
}

static WgNodeId replace_nan(WgDataflow *graph, WgNodeId a, WgNodeId result, uint32_t nan) {
    return choose(graph, holds(graph, a, UNORDERED, a), wg_constant_32(graph, nan), result);
}

static WgNodeId magnitude(WgDataflow *graph, WgNodeId a) {
    return wg_and_constant(graph, a, ~SIGN);
}

static WgNodeId zero_where(WgDataflow *graph, WgNodeId mask, WgNodeId a) {
    WgNodeId result =
        wg_has_avx512(graph)
            ? choose(graph, mask, wg_and_constant(graph, a, SIGN), a)
            : wg_binary(graph, WG_V_AND_NOT, wg_with_immediate(graph, WG_V_SHR_U32_BY, mask, 0, 1), a);
    wg_node(graph, result)->is_flushed = true;
    return result;
}

static WgNodeId flush(WgDataflow *graph, WgNodeId a) {
    uint32_t known;
    if (wg_is_constant_32(graph, a, &known))
        return wg_constant_32(graph, flushed(known, true));
    if (wg_node(graph, a)->is_flushed)
        return a;
    WgNodeId is_tiny =
        wg_has_avx512(graph)
            ? wg_binary(graph, WG_V_TEST_NONE_32, a, wg_constant_32(graph, EXPONENT))
            : wg_binary(graph, WG_V_EQUAL_32, wg_and_constant(graph, a, EXPONENT), wg_constant_32(graph, 0));
    WgNodeId result = zero_where(graph, is_tiny, a);
    wg_node(graph, result)->is_in_unit_interval = wg_node(graph, a)->is_in_unit_interval;
    return result;
}

static WgNodeId saturate_floats(WgDataflow *graph, WgNodeId a) {
    WgNodeId above_zero = wg_binary(graph, WG_V_MAX_F32, a, number(graph, 0));
    WgNodeId result = wg_binary(graph, WG_V_MIN_F32, above_zero, number(graph, 1));
    wg_node(graph, result)->is_in_unit_interval = true;
    return result;
}

// ---- Between registers and floats. A pair of halves gives two vectors, in an order that depends on its
// type. ----

static WgNodeId lower_shorts(WgDataflow *graph, WgNodeId a) {
    uint32_t places[WG_MOST_VECTOR_LANES];
    for (uint32_t i = 0; i < graph->lanes; i++)
        places[i] = (i / 2 * 4 + i % 2) % graph->lanes;
    WgNodeId shorts = wg_extend_lanes(graph, a, 16, false),
             packed = wg_binary(graph, WG_V_PACK_U16, shorts, shorts);
    return wg_binary(graph, WG_V_PERMUTE, wg_constant_words(graph, places), packed);
}

static WgVector read_floats(WgDataflow *graph, WgNodeId a, WgType type) {
    const WgVectorNode *node = wg_node(graph, a);
    if (node->floats[0] && node->float_type == type)
        return (WgVector){node->floats[0], node->floats[1]};
    switch (type) {
    case WG_F16: return (WgVector){wg_unary(graph, WG_V_F32_FROM_F16, lower_shorts(graph, a)), 0};
    case WG_F16X2: return wg_widen(graph, WG_V_F32_FROM_F16, a);
    case WG_BF16: return (WgVector){wg_with_immediate(graph, WG_V_SHL_32_BY, a, 0, 16), 0};
    case WG_BF16X2:
        return (WgVector){read_floats(graph, a, WG_BF16).low, wg_and_constant(graph, a, 0xffff0000)};
    default: return (WgVector){a, 0};
    }
}

// Gives the bits of one element of each lane, and in `rounded` its value. Those of an f16 fill half a vector;
// those of a bf16 are the upper half of each lane. A NaN that came from bf16s has no low bits to be rounded.
static WgNodeId round_element(WgDataflow *graph, WgNodeId value, WgType type, bool from_halves,
                              WgNodeId *rounded) {
    if (type == WG_BF16 || type == WG_BF16X2) {
        WgNodeId odd = wg_and_constant(graph, wg_with_immediate(graph, WG_V_SHR_U32_BY, value, 0, 16), 1);
        WgNodeId raised = wg_binary(graph, WG_V_ADD_32, value, wg_constant_32(graph, 0x7fff));
        WgNodeId cut = wg_and_constant(graph, wg_binary(graph, WG_V_ADD_32, raised, odd), 0xffff0000);
        WgNodeId bits = replace_nan(graph, value, cut, CANONICAL_NAN & 0xffff0000);
        *rounded = from_halves ? cut : bits;
        return bits;
    }
    WgNodeId canonical = replace_nan(graph, value, value, CANONICAL_NAN);
    *rounded = value;
    if (type == WG_F32)
        return canonical;
    *rounded =
        wg_unary(graph, WG_V_F32_FROM_F16, wg_with_immediate(graph, WG_V_F16_FROM_F32, value, 0, TO_NEAREST));
    return wg_with_immediate(graph, WG_V_F16_FROM_F32, canonical, 0, TO_NEAREST);
}

static WgNodeId write_floats(WgDataflow *graph, WgVector values, WgType type, bool from_halves) {
    WgNodeId rounded[2] = {0}, bits = round_element(graph, values.low, type, from_halves, &rounded[0]);
    WgNodeId other = values.high ? round_element(graph, values.high, type, from_halves, &rounded[1]) : 0;
    if (type == WG_BF16 || type == WG_BF16X2)
        bits = wg_with_immediate(graph, WG_V_SHR_U32_BY, bits, 0, 16);
    bits = type == WG_F16      ? wg_unary(graph, WG_V_U32_FROM_U16, bits)
           : type == WG_F16X2  ? wg_join_halves(graph, bits, other)
           : type == WG_BF16X2 ? wg_binary(graph, WG_V_OR, bits, other)
                               : bits;
    WgVectorNode *node = wg_node(graph, bits);
    node->float_type = (uint8_t)type;
    node->floats[0] = rounded[0];
    node->floats[1] = rounded[1];
    return bits;
}

static WgNodeId read_f32(const WgLowering *lowering, unsigned i) {
    WgNodeId value = read_floats(lowering->graph, lowering->in[i].low, WG_F32).low;
    return wg_has_flags(lowering, FTZ) ? flush(lowering->graph, value) : value;
}

static bool give(WgLowering *lowering, WgNodeId value, WgType type) {
    if (value)
        lowering->out[0].low = write_floats(lowering->graph, (WgVector){value, 0}, type, false);
    return value;
}

// ---- Arithmetic in floats. The result is 0 for a form that is missing. ----

// Equal operands differ at most in the sign of a zero, and -0 is the lesser.
static WgNodeId extreme(WgDataflow *graph, WgNodeId a, WgNodeId b, bool greatest) {
    WgNodeId chosen = wg_binary(graph, greatest ? WG_V_MAX_F32 : WG_V_MIN_F32, a, b);
    WgNodeId equal = holds(graph, a, EQUAL, b);
    chosen = greatest ? wg_binary(graph, WG_V_AND_NOT, wg_binary(graph, WG_V_AND_NOT, a, equal), chosen)
                      : wg_binary(graph, WG_V_OR, wg_binary(graph, WG_V_AND, a, equal), chosen);
    return choose(graph, holds(graph, b, UNORDERED, b), a, chosen);
}

static WgNodeId real(WgDataflow *graph, double value) {
    return wg_constant_64(graph, f64_bits(value));
}

// Step for step as exp2_series.
static WgNodeId exp2_of(WgDataflow *graph, WgNodeId x) {
    WgNodeId above = wg_binary(graph, WG_V_MAX_F32, number(graph, -EXP2_BOUND), x);
    WgNodeId bounded = wg_binary(graph, WG_V_MIN_F32, number(graph, EXP2_BOUND), above);
    WgNodeId shift = number(graph, EXP2_SHIFT), shifted = wg_binary(graph, WG_V_ADD_F32, bounded, shift);
    WgNodeId y = wg_binary(graph, WG_V_SUB_F32, bounded, wg_binary(graph, WG_V_SUB_F32, shifted, shift));
    WgNodeId sum = number(graph, exp2_terms[EXP2_TERMS - 1]);
    for (int term = EXP2_TERMS - 2; term >= -1; term--)
        sum = wg_ternary(graph, WG_V_FMA_F32, sum, y, number(graph, term < 0 ? 1 : exp2_terms[term]));
    if (wg_has_avx512(graph))
        return wg_binary(graph, WG_V_SCALE_F32, sum, wg_binary(graph, WG_V_SUB_F32, shifted, shift));
    WgNodeId halved = wg_with_immediate(graph, WG_V_SHR_U32_BY, shifted, 0, 1);
    WgNodeId first = wg_with_immediate(graph, WG_V_SHL_32_BY, halved, 0, 23);
    WgNodeId second =
        wg_binary(graph, WG_V_SUB_32, wg_with_immediate(graph, WG_V_SHL_32_BY, shifted, 0, 23), first);
    return wg_binary(graph, WG_V_MUL_F32, wg_binary(graph, WG_V_MUL_F32, sum, first), second);
}

static WgNodeId approximate_divisor(WgDataflow *graph, WgNodeId b) {
    WgNodeId is_huge = holds(graph, magnitude(graph, b), GREATER, number(graph, 0x1p126F));
    WgNodeId infinite =
        wg_binary(graph, WG_V_OR, wg_and_constant(graph, b, SIGN), wg_constant_32(graph, EXPONENT));
    return choose(graph, is_huge, infinite, b);
}

// Only AVX-512 has this.
static WgNodeId fused_towards(WgDataflow *graph, WgNodeId a, WgNodeId b, WgNodeId c, unsigned rounding) {
    return wg_make_node(
        graph, (WgVectorOperation){.op = WG_V_FMA_F32, .in = {a, b, c}, .immediate = (uint8_t)rounding});
}

// For halves. Their product is exact wherever that could decide how the sum is rounded. An inexact sum goes
// to its odd neighbour, as in sum_to_odd.
static WgNodeId fused_to_odd(WgDataflow *graph, WgNodeId a, WgNodeId b, WgNodeId c) {
    if (wg_has_avx512(graph)) {
        WgNodeId below = fused_towards(graph, a, b, c, DOWNWARD),
                 above = fused_towards(graph, a, b, c, UPWARD);
        return choose(graph, wg_binary(graph, WG_V_TEST_32, below, wg_constant_32(graph, 1)), below, above);
    }
    WgNodeId product = wg_binary(graph, WG_V_MUL_F32, a, b), sum = wg_ternary(graph, WG_V_FMA_F32, a, b, c);
    WgNodeId c_part = wg_binary(graph, WG_V_SUB_F32, sum, product);
    WgNodeId product_error =
        wg_binary(graph, WG_V_SUB_F32, product, wg_binary(graph, WG_V_SUB_F32, sum, c_part));
    WgNodeId error = wg_binary(graph, WG_V_ADD_F32, product_error, wg_binary(graph, WG_V_SUB_F32, c, c_part));
    WgNodeId overshot =
        wg_with_immediate(graph, WG_V_SHR_U32_BY, wg_binary(graph, WG_V_XOR, sum, error), 0, 31);
    WgNodeId odd =
        wg_binary(graph, WG_V_OR, wg_binary(graph, WG_V_SUB_32, sum, overshot), wg_constant_32(graph, 1));
    return choose(graph, holds(graph, error, LESS | GREATER, number(graph, 0)), odd, sum);
}

// CUDA's exponentials find their integer part as a * b + c, rounded down, with `a` saturated. Where c is the
// larger by far, c less the nearest sum is exact, and one more fma tells on which side the true sum lies. It
// is no NaN.
static WgNodeId fused_downward(WgDataflow *graph, WgNodeId a, WgNodeId b, WgNodeId c) {
    uint32_t factor, addend;
    if (!wg_node(graph, a)->is_in_unit_interval || !wg_is_constant_32(graph, b, &factor) ||
        !wg_is_constant_32(graph, c, &addend) ||
        !(as_f32(factor) >= 1 && as_f32(addend) >= 2 * as_f32(factor) && as_f32(addend) < 0x1p100F))
        return 0;
    if (wg_has_avx512(graph))
        return fused_towards(graph, a, b, c, DOWNWARD);
    WgNodeId nearest = wg_ternary(graph, WG_V_FMA_F32, a, b, c);
    WgNodeId error = wg_ternary(graph, WG_V_FMA_F32, a, b, wg_binary(graph, WG_V_SUB_F32, c, nearest));
    return wg_binary(graph, WG_V_ADD_32, nearest, holds(graph, error, LESS, number(graph, 0)));
}

static WgNodeId compute_floats(const WgLowering *lowering, WgNodeId a, WgNodeId b, WgNodeId c) {
    WgDataflow *graph = lowering->graph;
    WgType type = lowering->alu->mode.type;
    switch (lowering->instruction->opcode->id) {
    case WG_OP_ADD: return wg_binary(graph, WG_V_ADD_F32, a, b);
    case WG_OP_SUB: return wg_binary(graph, WG_V_SUB_F32, a, b);
    case WG_OP_MUL: return wg_binary(graph, WG_V_MUL_F32, a, b);
    case WG_OP_MAD:
    case WG_OP_FMA:
        return type == WG_F32 ? wg_ternary(graph, WG_V_FMA_F32, a, b, c) : fused_to_odd(graph, a, b, c);
    case WG_OP_DIV:
        return wg_binary(graph, WG_V_DIV_F32, a,
                         wg_has_flags(lowering, APPROX) ? approximate_divisor(graph, b) : b);
    case WG_OP_NEG: return wg_binary(graph, WG_V_XOR, a, wg_constant_32(graph, SIGN));
    case WG_OP_ABS: return magnitude(graph, a);
    case WG_OP_MIN: return c ? 0 : extreme(graph, a, b, false);
    case WG_OP_MAX: return c ? 0 : extreme(graph, a, b, true);
    case WG_OP_RCP: return wg_binary(graph, WG_V_DIV_F32, number(graph, 1), a);
    case WG_OP_SQRT: return wg_unary(graph, WG_V_SQRT_F32, a);
    case WG_OP_RSQRT:
        return wg_binary(graph, WG_V_DIV_F32, number(graph, 1), wg_unary(graph, WG_V_SQRT_F32, a));
    case WG_OP_EX2: return exp2_of(graph, a);
    default: return 0;
    }
}

// .ftz also flushes a result that was rounded up from the subnormals, which shows in twice the result.
static WgNodeId flush_result(const WgLowering *lowering, WgNodeId result, const WgNodeId *in) {
    WgDataflow *graph = lowering->graph;
    if (wg_lowers(lowering, WG_OP_EX2))
        return wg_binary(graph, WG_V_AND_NOT, holds(graph, result, LESS, number(graph, 0x1p-126F)), result);
    bool multiplies =
        wg_lowers(lowering, WG_OP_MUL) || wg_lowers(lowering, WG_OP_FMA) || wg_lowers(lowering, WG_OP_MAD);
    if (!multiplies && (!wg_lowers(lowering, WG_OP_DIV) || wg_has_flags(lowering, APPROX)))
        return flush(graph, result);
    WgNodeId a = wg_binary(graph, WG_V_ADD_F32, in[0], in[0]);
    WgNodeId doubled =
        compute_floats(lowering, a, in[1], in[2] ? wg_binary(graph, WG_V_ADD_F32, in[2], in[2]) : 0);
    return zero_where(graph, holds(graph, magnitude(graph, doubled), LESS, number(graph, 0x1p-125F)), result);
}

static bool lower_f32(WgLowering *lowering) {
    WgDataflow *graph = lowering->graph;
    if (wg_lowers(lowering, WG_OP_COPYSIGN)) {
        WgNodeId sign = wg_and_constant(graph, lowering->in[0].low, SIGN);
        lowering->out[0].low = wg_binary(graph, WG_V_OR, sign, magnitude(graph, lowering->in[1].low));
        return true;
    }
    WgNodeId in[WG_ALU_MAX_OPERANDS] = {0};
    for (unsigned i = 0; i < lowering->alu->input_count; i++)
        in[i] = read_f32(lowering, i);
    if (wg_lowers(lowering, WG_OP_EX2)) // of a subnormal it is 1, as of 0
        in[0] = wg_any_nan(graph, lowering->in[0].low);
    if (wg_lowers(lowering, WG_OP_FMA) && wg_has_flags(lowering, RM) && wg_has_only_flags(lowering, RM | FTZ))
        return (lowering->out[0].low = fused_downward(graph, in[0], in[1], in[2]));
    WgNodeId result = wg_has_only_flags(lowering, RN | FTZ | SAT | APPROX | FULL)
                          ? compute_floats(lowering, in[0], in[1], in[2])
                          : 0;
    if (result && wg_has_flags(lowering, FTZ))
        result = flush_result(lowering, result, in);
    return give(lowering, result && wg_has_flags(lowering, SAT) ? saturate_floats(graph, result) : result,
                WG_F32);
}

// A float has over twice their digits, so rounding twice does no harm.
static bool lower_halves(WgLowering *lowering) {
    WgType type = lowering->alu->output_types[0];
    WgVector in[WG_ALU_MAX_OPERANDS] = {{0}}, result = {0};
    if (!wg_has_only_flags(lowering, RN | APPROX))
        return false;
    for (unsigned i = 0; i < lowering->alu->input_count; i++)
        in[i] = read_floats(lowering->graph, lowering->in[i].low, type);
    result.low = compute_floats(lowering, in[0].low, in[1].low, in[2].low);
    if (!result.low)
        return false;
    if (in[0].high)
        result.high = compute_floats(lowering, in[0].high, in[1].high, in[2].high);
    lowering->out[0].low = write_floats(lowering->graph, result, type, true);
    return true;
}

// ---- Doubles, which keep the first NaN among b, c and a; the processor's choice is its first operand ----

static WgNodeId prefer_nan(WgDataflow *graph, WgNodeId operand, WgNodeId result) {
    const WgVectorNode *known = wg_node(graph, operand);
    if (known->is_splat && !isnan(as_f64(known->bits)))
        return result;
    WgNodeId is_nan = wg_with_immediate(graph, WG_V_COMPARE_F64, operand, operand, predicate_of(UNORDERED));
    return choose(graph, is_nan, wg_binary(graph, WG_V_OR, operand, wg_constant_64(graph, F64_QUIET)),
                  result);
}

static WgNodeId compute_doubles(const WgLowering *lowering, WgNodeId a, WgNodeId b, WgNodeId c) {
    WgDataflow *graph = lowering->graph;
    WgNodeId sign = wg_constant_64(graph, UINT64_C(1) << 63);
    switch (lowering->instruction->opcode->id) {
    case WG_OP_ADD: return wg_binary(graph, WG_V_ADD_F64, b, a);
    case WG_OP_SUB: return prefer_nan(graph, b, wg_binary(graph, WG_V_SUB_F64, a, b));
    case WG_OP_MUL: return wg_binary(graph, WG_V_MUL_F64, b, a);
    case WG_OP_MAD:
    case WG_OP_FMA:
        return prefer_nan(graph, b, prefer_nan(graph, c, wg_ternary(graph, WG_V_FMA_F64, a, b, c)));
    case WG_OP_DIV: return wg_binary(graph, WG_V_DIV_F64, a, b);
    case WG_OP_RCP: return wg_binary(graph, WG_V_DIV_F64, real(graph, 1), a);
    case WG_OP_SQRT: return wg_unary(graph, WG_V_SQRT_F64, a);
    case WG_OP_NEG: return prefer_nan(graph, a, wg_binary(graph, WG_V_XOR, a, sign));
    case WG_OP_ABS: return prefer_nan(graph, a, wg_binary(graph, WG_V_AND_NOT, sign, a));
    default: return 0;
    }
}

static bool lower_f64(WgLowering *lowering) {
    const WgVector *in = lowering->in;
    if (!wg_has_only_flags(lowering, RN))
        return false;
    lowering->out[0].low = compute_doubles(lowering, in[0].low, in[1].low, in[2].low);
    lowering->out[0].high = compute_doubles(lowering, in[0].high, in[1].high, in[2].high);
    return lowering->out[0].low;
}

// ---- Comparisons and conversions ----

static bool lower_comparison(WgLowering *lowering) {
    WgDataflow *graph = lowering->graph;
    const WgAluOp *alu = lowering->alu;
    const WgVector *in = lowering->in;
    unsigned outcomes = alu->mode.choice;
    if (alu->input_types[0] == WG_F32) {
        WgNodeId a = read_f32(lowering, 0);
        wg_lower_truth(lowering, holds(graph, a, outcomes, read_f32(lowering, 1)));
    } else if (alu->input_types[0] == WG_F64 && !wg_has_flags(lowering, FTZ)) {
        WgNodeId low =
            wg_with_immediate(graph, WG_V_COMPARE_F64, in[0].low, in[1].low, predicate_of(outcomes));
        WgNodeId high =
            wg_with_immediate(graph, WG_V_COMPARE_F64, in[0].high, in[1].high, predicate_of(outcomes));
        wg_lower_truth(lowering, wg_alternate_words(graph, (WgVector){low, high}, false));
    }
    return lowering->out[0].low;
}

static WgNodeId round_to_integer(const WgLowering *lowering, WgNodeId a) {
    unsigned direction = wg_has_flags(lowering, RNI)   ? TO_NEAREST
                         : wg_has_flags(lowering, RMI) ? DOWNWARD
                         : wg_has_flags(lowering, RPI) ? UPWARD
                                                       : TOWARD_ZERO;
    return wg_with_immediate(lowering->graph, WG_V_ROUND_F32, a, 0, direction);
}

// The processor gives the least integer for all that is out of range.
static WgNodeId to_s32(WgDataflow *graph, WgNodeId whole) {
    WgNodeId too_large = holds(graph, whole, GREATER | EQUAL, number(graph, 0x1p31F));
    WgNodeId clamped = wg_binary(graph, WG_V_XOR, wg_unary(graph, WG_V_S32_FROM_F32, whole), too_large);
    return wg_binary(graph, WG_V_AND_NOT, holds(graph, whole, UNORDERED, whole), clamped);
}

static WgNodeId from_integer(WgDataflow *graph, WgNodeId a, WgType type) {
    if (wg_type_bits(type) < 32 || wg_type_is_signed(type))
        return wg_unary(graph, WG_V_F32_FROM_S32,
                        wg_extend_lanes(graph, a, wg_type_bits(type), wg_type_is_signed(type)));
    WgNodeId upper = wg_unary(graph, WG_V_F32_FROM_S32, wg_with_immediate(graph, WG_V_SHR_U32_BY, a, 0, 16));
    return wg_ternary(graph, WG_V_FMA_F32, upper, number(graph, 65536), from_integer(graph, a, WG_U16));
}

static bool convert_to_f32(WgLowering *lowering, WgType source) {
    WgDataflow *graph = lowering->graph;
    WgVector a = lowering->in[0];
    if (type_in(source, BYTES | INT16 | INT32) && wg_has_only_flags(lowering, RN | FTZ)) {
        lowering->out[0].low = from_integer(graph, a.low, source);
    } else if (source == WG_F64 && wg_has_only_flags(lowering, RN)) {
        WgNodeId lower = wg_unary(graph, WG_V_F32_FROM_F64, a.low);
        lowering->out[0].low = wg_join_halves(graph, lower, wg_unary(graph, WG_V_F32_FROM_F64, a.high));
    } else if (source == WG_F16 && wg_has_only_flags(lowering, FTZ)) {
        give(lowering, read_floats(graph, a.low, WG_F16).low, WG_F32);
    } else if (source == WG_BF16 && wg_has_only_flags(lowering, 0)) {
        lowering->out[0].low = wg_with_immediate(graph, WG_V_SHL_32_BY, a.low, 0, 16);
    } else if (source == WG_F32 && wg_has_flags(lowering, SAT) && wg_has_only_flags(lowering, SAT | FTZ)) {
        lowering->out[0].low = saturate_floats(graph, read_f32(lowering, 0));
    } else if (source == WG_F32 && wg_has_flags(lowering, INTEGRAL) &&
               wg_has_only_flags(lowering, INTEGRAL | FTZ)) {
        give(lowering, round_to_integer(lowering, read_f32(lowering, 0)), WG_F32);
    }
    return lowering->out[0].low;
}

static bool convert_from_f32(WgLowering *lowering, WgType type) {
    WgDataflow *graph = lowering->graph;
    if (type == WG_S32 && wg_has_flags(lowering, INTEGRAL)) {
        lowering->out[0].low = to_s32(graph, round_to_integer(lowering, read_f32(lowering, 0)));
    } else if (type == WG_F64 && wg_has_only_flags(lowering, 0)) {
        lowering->out[0] = wg_widen(graph, WG_V_F64_FROM_F32, lowering->in[0].low);
    } else if (type_in(type, HALVES) && wg_has_only_flags(lowering, RN)) {
        give(lowering, read_f32(lowering, 0), type);
    } else if (type_in(type, HALF_PAIRS) && wg_has_only_flags(lowering, RN)) {
        WgNodeId halves[2];
        for (unsigned i = 0; i < 2; i++)
            halves[i] = write_floats(graph, (WgVector){read_f32(lowering, i), 0},
                                     type == WG_F16X2 ? WG_F16 : WG_BF16, false);
        WgNodeId upper = wg_with_immediate(graph, WG_V_SHL_32_BY, halves[0], 0, 16);
        lowering->out[0].low = wg_binary(graph, WG_V_OR, upper, halves[1]);
    }
    return lowering->out[0].low;
}

static bool lower_conversion(WgLowering *lowering) {
    WgType type = lowering->alu->output_types[0], source = lowering->alu->input_types[0];
    if (type == WG_F64 && source == WG_S32 && wg_has_only_flags(lowering, RN)) {
        lowering->out[0] = wg_widen(lowering->graph, WG_V_F64_FROM_S32, lowering->in[0].low);
        return true;
    }
    return type == WG_F32 ? convert_to_f32(lowering, source)
                          : source == WG_F32 && convert_from_f32(lowering, type);
}

bool wg_lower_floats(WgLowering *lowering) {
    WgType type = lowering->alu->output_types[0];
    if (wg_lowers(lowering, WG_OP_CVT))
        return lower_conversion(lowering);
    if (wg_lowers(lowering, WG_OP_SETP))
        return lower_comparison(lowering);
    if (lowering->alu->output_count != 1 || lowering->alu->input_types[0] != type ||
        lowering->alu->mode.source)
        return false;
    return type == WG_F32   ? lower_f32(lowering)
           : type == WG_F64 ? lower_f64(lowering)
                            : type_in(type, HALVES | HALF_PAIRS) && lower_halves(lowering);
}
