#include "sim/jit/plan/lower.h"

#define SIGN_32 UINT32_C(0x80000000)
#define SIGN_64 UINT64_C(0x8000000000000000)

static WgNodeId shift_by(WgDataflow *graph, WgVectorOp op, WgNodeId a, unsigned count) {
    return count ? wg_with_immediate(graph, op, a, 0, count) : a;
}

WgNodeId wg_extend_lanes(WgDataflow *graph, WgNodeId a, unsigned bits, bool is_signed) {
    uint32_t known;
    if (bits >= 32)
        return a;
    if (wg_is_constant_32(graph, a, &known))
        return wg_constant_32(graph, (uint32_t)extend(known, bits, is_signed));
    if (!is_signed)
        return wg_and_constant(graph, a, (uint32_t)wg_low_bits(bits));
    return shift_by(graph, WG_V_SHR_S32_BY, shift_by(graph, WG_V_SHL_32_BY, a, 32 - bits), 32 - bits);
}

// ---- Operations on lanes of either width ----

static WgNodeId shift(WgDataflow *graph, WgVectorOp by_lanes, WgVectorOp by_constant, WgNodeId a,
                      WgNodeId count) {
    const WgVectorNode *known = wg_node(graph, count);
    bool is_wide = by_lanes == WG_V_SHL_64 || by_lanes == WG_V_SHR_U64;
    uint32_t bits = (uint32_t)known->bits;
    if (is_wide ? known->is_splat : wg_is_constant_32(graph, count, &bits))
        return shift_by(graph, by_constant, a, bits);
    return wg_binary(graph, by_lanes, a, count);
}

static WgNodeId greater(WgDataflow *graph, WgNodeId a, WgNodeId b, bool is_wide, bool is_signed) {
    enum { ABOVE = 6 };
    if (!is_signed && !is_wide && wg_has_avx512(graph))
        return wg_with_immediate(graph, WG_V_COMPARE_U32, a, b, ABOVE);
    if (!is_signed) {
        WgNodeId sign = is_wide ? wg_constant_64(graph, SIGN_64) : wg_constant_32(graph, SIGN_32);
        a = wg_binary(graph, WG_V_XOR, a, sign);
        b = wg_binary(graph, WG_V_XOR, b, sign);
    }
    return wg_binary(graph, is_wide ? WG_V_GREATER_64 : WG_V_GREATER_32, a, b);
}

static WgNodeId multiply_32(WgDataflow *graph, WgNodeId a, WgNodeId b) {
    uint32_t factor;
    if (wg_is_constant_32(graph, b, &factor) && __builtin_popcount(factor) == 1)
        return shift_by(graph, WG_V_SHL_32_BY, a, (unsigned)__builtin_ctz(factor));
    return wg_binary(graph, WG_V_MUL_32, a, b);
}

static WgNodeId multiply_64(WgDataflow *graph, WgNodeId a, WgNodeId b) {
    WgNodeId one = wg_binary(graph, WG_V_MUL_WIDE_U, shift_by(graph, WG_V_SHR_U64_BY, a, 32), b);
    WgNodeId other = wg_binary(graph, WG_V_MUL_WIDE_U, a, shift_by(graph, WG_V_SHR_U64_BY, b, 32));
    WgNodeId upper = shift_by(graph, WG_V_SHL_64_BY, wg_binary(graph, WG_V_ADD_64, one, other), 32);
    return wg_binary(graph, WG_V_ADD_64, upper, wg_binary(graph, WG_V_MUL_WIDE_U, a, b));
}

static WgNodeId upper_product(WgDataflow *graph, WgNodeId a, WgNodeId b, bool is_signed) {
    WgVectorOp op = is_signed ? WG_V_MUL_WIDE_S : WG_V_MUL_WIDE_U;
    WgNodeId even = shift_by(graph, WG_V_SHR_U64_BY, wg_binary(graph, op, a, b), 32);
    WgNodeId odd_a = shift_by(graph, WG_V_SHR_U64_BY, a, 32), odd_b = shift_by(graph, WG_V_SHR_U64_BY, b, 32);
    WgNodeId odd = wg_binary(graph, op, odd_a, odd_b);
    return wg_binary(graph, WG_V_OR, even,
                     wg_binary(graph, WG_V_AND, odd, wg_constant_64(graph, ~wg_low_bits(32))));
}

static WgNodeId bitwise(const WgLowering *lowering, WgNodeId a, WgNodeId b) {
    switch (lowering->instruction->opcode->id) {
    case WG_OP_AND: return wg_binary(lowering->graph, WG_V_AND, a, b);
    case WG_OP_OR: return wg_binary(lowering->graph, WG_V_OR, a, b);
    case WG_OP_XOR: return wg_binary(lowering->graph, WG_V_XOR, a, b);
    case WG_OP_NOT: return wg_not(lowering->graph, a);
    default: return 0;
    }
}

// ---- Up to 32 bits. Inputs have been extended; the result is 0 for a form that is missing. ----

static WgNodeId product_32(const WgLowering *lowering, WgNodeId a, WgNodeId b) {
    const WgAluMode *mode = &lowering->alu->mode;
    if (!wg_has_flags(lowering, HI))
        return multiply_32(lowering->graph, a, b);
    return mode->bits == 32
               ? upper_product(lowering->graph, a, b, mode->is_signed)
               : shift_by(lowering->graph, WG_V_SHR_U32_BY, multiply_32(lowering->graph, a, b), 16);
}

static WgNodeId funnel(const WgLowering *lowering, WgNodeId low, WgNodeId high, WgNodeId count) {
    WgDataflow *graph = lowering->graph;
    bool clamps = wg_has_flags(lowering, CLAMP), left = wg_has_flags(lowering, LEFT);
    WgNodeId rest, width = wg_constant_32(graph, 32);
    uint32_t known;
    if (wg_is_constant_32(graph, count, &known)) {
        known = clamps ? WG_MIN(known, 32) : known & 31;
        if (low == high && wg_has_avx512(graph))
            return shift_by(graph, WG_V_ROTATE_32_BY, low, (left ? known : 32 - known) % 32);
        count = wg_constant_32(graph, known);
        rest = wg_constant_32(graph, 32 - known);
    } else {
        count = clamps ? wg_binary(graph, WG_V_MIN_U32, count, width) : wg_and_constant(graph, count, 31);
        rest = wg_binary(graph, WG_V_SUB_32, width, count);
    }
    low = shift(graph, WG_V_SHR_U32, WG_V_SHR_U32_BY, low, left ? rest : count);
    return wg_binary(graph, WG_V_OR, low,
                     shift(graph, WG_V_SHL_32, WG_V_SHL_32_BY, high, left ? count : rest));
}

static WgNodeId field(const WgLowering *lowering, WgNodeId a, WgNodeId position, WgNodeId length) {
    WgDataflow *graph = lowering->graph;
    uint32_t first, count;
    if (!wg_is_constant_32(graph, position, &first) || !wg_is_constant_32(graph, length, &count) ||
        first > 31 || !count || count > 32 - first)
        return 0;
    if (!lowering->alu->mode.is_signed)
        return wg_extend_lanes(graph, shift_by(graph, WG_V_SHR_U32_BY, a, first), count, false);
    return shift_by(graph, WG_V_SHR_S32_BY, shift_by(graph, WG_V_SHL_32_BY, a, 32 - first - count),
                    32 - count);
}

// The bytes of `source` that a prmt takes, with zeros for the others.
static WgNodeId pick_bytes(WgDataflow *graph, WgNodeId source, uint32_t control, uint32_t side) {
    enum { NO_BYTE = 0x80 };
    uint32_t words[WG_MOST_VECTOR_LANES] = {0};
    for (uint32_t i = 0; i < 4 * graph->lanes; i++) {
        uint32_t nibble = control >> i % 4 * 4 & 7;
        words[i / 4] |= (nibble / 4 == side ? i / 4 % 4 * 4 + nibble % 4 : NO_BYTE) << i % 4 * 8;
    }
    return wg_binary(graph, WG_V_PICK_BYTES, source, wg_constant_words(graph, words));
}

static WgNodeId permute_bytes(WgDataflow *graph, WgNodeId a, WgNodeId b, WgNodeId selector) {
    uint32_t control;
    if (!wg_is_constant_32(graph, selector, &control) || control & 0x8888)
        return 0;
    WgNodeId first = pick_bytes(graph, a, control, 0);
    return wg_binary(graph, WG_V_OR, first, pick_bytes(graph, b, control, 1));
}

// Shannon's expansion of a truth table over `count` inputs, the first being its highest bit.
static WgNodeId look_up(WgDataflow *graph, const WgNodeId *inputs, unsigned count, uint32_t table) {
    if (!count)
        return wg_constant_32(graph, -(table & 1));
    uint32_t rows = 1u << (count - 1), all = (uint32_t)wg_low_bits(rows);
    uint32_t if_clear = table & all, if_set = table >> rows & all, change = if_clear ^ if_set;
    WgNodeId base = look_up(graph, inputs + 1, count - 1, if_clear);
    if (!change)
        return base;
    WgNodeId flips =
        change == all ? inputs[0]
                      : wg_binary(graph, WG_V_AND, inputs[0], look_up(graph, inputs + 1, count - 1, change));
    return if_clear ? wg_binary(graph, WG_V_XOR, flips, base) : flips;
}

static WgNodeId alternate_bytes(WgDataflow *graph, WgNodeId a, bool odd, bool is_signed) {
    return shift_by(graph, is_signed ? WG_V_SHR_S16_BY : WG_V_SHR_U16_BY,
                    odd ? a : shift_by(graph, WG_V_SHL_16_BY, a, 8), 8);
}

static WgNodeId dot_bytes(const WgLowering *lowering, WgNodeId a, WgNodeId b, WgNodeId sum) {
    WgDataflow *graph = lowering->graph;
    const WgAluMode *mode = &lowering->alu->mode;
    for (unsigned odd = 0; odd < 2; odd++) {
        WgNodeId left = alternate_bytes(graph, a, odd, mode->is_signed);
        WgNodeId right = alternate_bytes(graph, b, odd, mode->source == WG_S32);
        sum = wg_binary(graph, WG_V_ADD_32, sum, wg_binary(graph, WG_V_DOT_S16, left, right));
    }
    return sum;
}

static WgNodeId compute_32(const WgLowering *lowering, const WgNodeId *in) {
    WgDataflow *graph = lowering->graph;
    WgNodeId a = in[0], b = in[1], c = in[2];
    bool is_signed = lowering->alu->mode.is_signed;
    uint32_t table;
    if (wg_lowers(lowering, WG_OP_SHF))
        return funnel(lowering, a, b, c);
    if (!wg_has_only_flags(lowering, LO | HI | WIDE))
        return 0;
    switch (lowering->instruction->opcode->id) {
    case WG_OP_ADD: return wg_binary(graph, WG_V_ADD_32, a, b);
    case WG_OP_SUB: return wg_binary(graph, WG_V_SUB_32, a, b);
    case WG_OP_MUL: return product_32(lowering, a, b);
    case WG_OP_MAD: return wg_binary(graph, WG_V_ADD_32, product_32(lowering, a, b), c);
    case WG_OP_NEG: return wg_binary(graph, WG_V_SUB_32, wg_constant_32(graph, 0), a);
    case WG_OP_ABS:
        return is_signed ? wg_binary(graph, WG_V_MAX_S32, a,
                                     wg_binary(graph, WG_V_SUB_32, wg_constant_32(graph, 0), a))
                         : 0;
    case WG_OP_MIN: return wg_binary(graph, is_signed ? WG_V_MIN_S32 : WG_V_MIN_U32, a, b);
    case WG_OP_MAX: return wg_binary(graph, is_signed ? WG_V_MAX_S32 : WG_V_MAX_U32, a, b);
    case WG_OP_SHL: return shift(graph, WG_V_SHL_32, WG_V_SHL_32_BY, a, b);
    case WG_OP_SHR:
        return is_signed ? shift(graph, WG_V_SHR_S32, WG_V_SHR_S32_BY, a, b)
                         : shift(graph, WG_V_SHR_U32, WG_V_SHR_U32_BY, a, b);
    case WG_OP_BFE: return field(lowering, a, b, c);
    case WG_OP_PRMT: return permute_bytes(graph, a, b, c);
    case WG_OP_LOP3: return wg_is_constant_32(graph, in[3], &table) ? look_up(graph, in, 3, table) : 0;
    case WG_OP_DP4A: return dot_bytes(lowering, a, b, c);
    default: return bitwise(lowering, a, b);
    }
}

// ---- 64 bits, a half of the threads at a time. Narrow inputs have been extended with zeros. ----

static WgNodeId product_64(const WgLowering *lowering, WgNodeId a, WgNodeId b) {
    if (!wg_has_flags(lowering, WIDE))
        return multiply_64(lowering->graph, a, b);
    return wg_binary(lowering->graph, lowering->alu->mode.is_signed ? WG_V_MUL_WIDE_S : WG_V_MUL_WIDE_U, a,
                     b);
}

static WgNodeId shift_right_64(WgDataflow *graph, WgNodeId a, WgNodeId count, bool is_signed) {
    if (!is_signed)
        return shift(graph, WG_V_SHR_U64, WG_V_SHR_U64_BY, a, count);
    WgNodeId signs = wg_binary(graph, WG_V_GREATER_64, wg_constant_64(graph, 0), a);
    return wg_binary(graph, WG_V_XOR,
                     shift_right_64(graph, wg_binary(graph, WG_V_XOR, a, signs), count, false), signs);
}

static WgNodeId compute_64(const WgLowering *lowering, WgNodeId a, WgNodeId b, WgNodeId c) {
    WgDataflow *graph = lowering->graph;
    bool is_signed = lowering->alu->mode.is_signed;
    if (!wg_has_only_flags(lowering, LO | WIDE))
        return 0;
    switch (lowering->instruction->opcode->id) {
    case WG_OP_ADD: return wg_binary(graph, WG_V_ADD_64, a, b);
    case WG_OP_SUB: return wg_binary(graph, WG_V_SUB_64, a, b);
    case WG_OP_MUL: return product_64(lowering, a, b);
    case WG_OP_MAD: return wg_binary(graph, WG_V_ADD_64, product_64(lowering, a, b), c);
    case WG_OP_NEG: return wg_binary(graph, WG_V_SUB_64, wg_constant_64(graph, 0), a);
    case WG_OP_MIN: return wg_ternary(graph, WG_V_SELECT, greater(graph, a, b, true, is_signed), b, a);
    case WG_OP_MAX: return wg_ternary(graph, WG_V_SELECT, greater(graph, a, b, true, is_signed), a, b);
    case WG_OP_SHL: return shift(graph, WG_V_SHL_64, WG_V_SHL_64_BY, a, b);
    case WG_OP_SHR: return shift_right_64(graph, a, b, is_signed);
    default: return bitwise(lowering, a, b);
    }
}

// ---- Whole instructions ----

static WgNodeId extended_input(const WgLowering *lowering, unsigned i) {
    WgType type = lowering->alu->input_types[i];
    return type == WG_PRED ? lowering->in[i].low
                           : wg_extend_lanes(lowering->graph, lowering->in[i].low, wg_type_bits(type),
                                             wg_type_is_signed(type));
}

static bool give_narrow(WgLowering *lowering, unsigned i, WgNodeId result) {
    WgType type = lowering->alu->output_types[i];
    if (result && type != WG_PRED)
        result = wg_extend_lanes(lowering->graph, result, wg_type_bits(type), wg_type_is_signed(type));
    lowering->out[i].low = result;
    return result;
}

static bool lower_narrow(WgLowering *lowering) {
    WgNodeId in[WG_ALU_MAX_OPERANDS] = {0};
    for (unsigned i = 0; i < lowering->alu->input_count; i++) {
        if (lowering->in[i].high)
            return false;
        in[i] = extended_input(lowering, i);
    }
    return give_narrow(lowering, 0, compute_32(lowering, in));
}

static bool lower_wide(WgLowering *lowering) {
    WgVector in[WG_ALU_MAX_OPERANDS] = {{0}};
    for (unsigned i = 0; i < lowering->alu->input_count; i++)
        in[i] = lowering->in[i].high ? lowering->in[i]
                                     : wg_widen(lowering->graph, WG_V_U64_FROM_U32, lowering->in[i].low);
    lowering->out[0].low = compute_64(lowering, in[0].low, in[1].low, in[2].low);
    lowering->out[0].high = compute_64(lowering, in[0].high, in[1].high, in[2].high);
    return lowering->out[0].low;
}

// add.cc, addc and their like for subtraction, which add the complement.
static bool lower_carrying(WgLowering *lowering, bool subtracts) {
    WgDataflow *graph = lowering->graph;
    WgNodeId a = lowering->in[0].low,
             b = subtracts ? wg_not(graph, lowering->in[1].low) : lowering->in[1].low;
    WgNodeId carry = lowering->alu->input_count > 2 ? lowering->in[2].low
                     : subtracts                    ? wg_constant_32(graph, UINT32_MAX)
                                                    : 0;
    WgNodeId sum = wg_binary(graph, WG_V_ADD_32, a, b);
    if (carry)
        sum = wg_binary(graph, WG_V_SUB_32, sum, carry);
    WgNodeId both = wg_binary(graph, WG_V_AND, a, b);
    WgNodeId passed = wg_binary(graph, WG_V_AND_NOT, sum, wg_binary(graph, WG_V_OR, a, b));
    lowering->out[0].low = sum;
    lowering->out[1].low = shift_by(graph, WG_V_SHR_S32_BY, wg_binary(graph, WG_V_OR, both, passed), 31);
    return lowering->alu->mode.bits == 32;
}

static WgNodeId compare(const WgLowering *lowering, WgNodeId a, WgNodeId b, bool is_wide) {
    WgDataflow *graph = lowering->graph;
    const WgAluMode *mode = &lowering->alu->mode;
    unsigned outcomes = mode->choice & (LESS | EQUAL | GREATER);
    bool inverts = __builtin_popcount(outcomes) == 2, is_signed = mode->is_signed || mode->bits < 32;
    WgNodeId holds;
    switch (inverts ? outcomes ^ (LESS | EQUAL | GREATER) : outcomes) {
    case LESS: holds = greater(graph, b, a, is_wide, is_signed); break;
    case GREATER: holds = greater(graph, a, b, is_wide, is_signed); break;
    case EQUAL: holds = wg_binary(graph, is_wide ? WG_V_EQUAL_64 : WG_V_EQUAL_32, a, b); break;
    default: holds = wg_constant_32(graph, outcomes ? UINT32_MAX : 0);
    }
    return inverts ? wg_not(graph, holds) : holds;
}

void wg_lower_truth(WgLowering *lowering, WgNodeId holds) {
    WgDataflow *graph = lowering->graph;
    WgVectorOp joins = wg_has_flags(lowering, AND)  ? WG_V_AND
                       : wg_has_flags(lowering, OR) ? WG_V_OR
                                                    : WG_V_XOR;
    WgNodeId other = lowering->alu->input_count > 2 ? lowering->in[2].low : wg_constant_32(graph, 0);
    for (unsigned i = 0; i < lowering->alu->output_count; i++) {
        WgNodeId truth = i ? wg_not(graph, holds) : holds;
        lowering->out[i].low =
            wg_has_flags(lowering, BOOLEAN) ? wg_binary(graph, joins, truth, other) : truth;
    }
}

static bool lower_comparison(WgLowering *lowering) {
    WgVector a = lowering->in[0], b = lowering->in[1];
    if (a.high) {
        WgNodeId low = compare(lowering, a.low, b.low, true), high = compare(lowering, a.high, b.high, true);
        wg_lower_truth(lowering, wg_alternate_words(lowering->graph, (WgVector){low, high}, false));
    } else {
        WgNodeId left = extended_input(lowering, 0);
        wg_lower_truth(lowering, compare(lowering, left, extended_input(lowering, 1), false));
    }
    return true;
}

static bool lower_conversion(WgLowering *lowering) {
    WgDataflow *graph = lowering->graph;
    const WgAluMode *mode = &lowering->alu->mode;
    WgVector source = lowering->in[0];
    if (mode->flags || !type_in(mode->source, BYTES | INTEGERS))
        return false;
    if (mode->bits < 64)
        return give_narrow(lowering, 0,
                           source.high ? wg_alternate_words(graph, source, false)
                                       : extended_input(lowering, 0));
    WgVectorOp widening = wg_type_is_signed(mode->source) ? WG_V_S64_FROM_S32 : WG_V_U64_FROM_U32;
    lowering->out[0] = source.high ? source : wg_widen(graph, widening, extended_input(lowering, 0));
    return true;
}

static WgNodeId pack_words(WgDataflow *graph, WgNodeId low, WgNodeId high) {
    return wg_binary(graph, WG_V_OR, low, shift_by(graph, WG_V_SHL_64_BY, high, 32));
}

// A mov may pack two registers into one, or unpack them.
static bool lower_move(WgLowering *lowering) {
    WgDataflow *graph = lowering->graph;
    const WgVector *in = lowering->in;
    unsigned inputs = lowering->alu->input_count, outputs = lowering->alu->output_count;
    unsigned bits = wg_type_bits(lowering->alu->mode.type);
    if (inputs == 1 && outputs == 1) {
        lowering->out[0] = in[0];
        return in[0].high || give_narrow(lowering, 0, in[0].low);
    }
    if (inputs + outputs != 3 || (bits != 32 && bits != 64))
        return false;
    if (inputs == 2 && bits == 32)
        return give_narrow(lowering, 0,
                           wg_binary(graph, WG_V_OR, extended_input(lowering, 0),
                                     shift_by(graph, WG_V_SHL_32_BY, in[1].low, 16)));
    if (inputs == 2) {
        WgVector low = wg_widen(graph, WG_V_U64_FROM_U32, in[0].low),
                 high = wg_widen(graph, WG_V_U64_FROM_U32, in[1].low);
        lowering->out[0] =
            (WgVector){pack_words(graph, low.low, high.low), pack_words(graph, low.high, high.high)};
    } else if (bits == 32) {
        lowering->out[0].low = wg_extend_lanes(graph, in[0].low, 16, false);
        lowering->out[1].low = shift_by(graph, WG_V_SHR_U32_BY, in[0].low, 16);
    } else {
        lowering->out[0].low = wg_alternate_words(graph, in[0], false);
        lowering->out[1].low = wg_alternate_words(graph, in[0], true);
    }
    return true;
}

bool wg_lower_integers(WgLowering *lowering) {
    const WgAluOp *alu = lowering->alu;
    if (wg_lowers(lowering, WG_OP_MOV))
        return lower_move(lowering);
    if (wg_lowers(lowering, WG_OP_SELP)) {
        lowering->out[0] = wg_select(lowering->graph, lowering->in[2].low, lowering->in[0], lowering->in[1]);
        return lowering->out[0].high || give_narrow(lowering, 0, lowering->out[0].low);
    }
    if (!type_in(alu->mode.type, BYTES | INTEGERS | TYPE(PRED)) ||
        type_in(alu->output_types[0], INTEGER_PAIRS))
        return false;
    if (wg_lowers(lowering, WG_OP_CVT))
        return lower_conversion(lowering);
    if (wg_lowers(lowering, WG_OP_SETP))
        return lower_comparison(lowering);
    if (wg_lowers(lowering, WG_OP_ADDC) || (wg_lowers(lowering, WG_OP_ADD) && wg_has_flags(lowering, CC)))
        return lower_carrying(lowering, false);
    if (wg_lowers(lowering, WG_OP_SUBC) || (wg_lowers(lowering, WG_OP_SUB) && wg_has_flags(lowering, CC)))
        return lower_carrying(lowering, true);
    return alu->output_count == 1 &&
           (wg_type_bits(alu->output_types[0]) == 64 ? lower_wide : lower_narrow)(lowering);
}
