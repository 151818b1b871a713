// Follows undefined bits through arithmetic, as Valgrind's Memcheck does: exactly where bits are moved or
// masked, and with a margin elsewhere.
#include "sim/ops/arithmetic.h"

static bool is_packed(WgType type) {
    return type == WG_F16X2 || type == WG_BF16X2 || type == WG_U16X2 || type == WG_S16X2;
}

void wg_choose_taint_rule(const WgInstruction *instruction, WgArithmetic *arithmetic) {
    static const struct {
        WgOpcodeId opcode;
        WgTaintRule rule;
        uint8_t data_inputs;
    } integer_rules[] = {
        {WG_OP_AND, WG_TAINT_BITWISE, 3},  {WG_OP_OR, WG_TAINT_BITWISE, 3},
        {WG_OP_XOR, WG_TAINT_BITWISE, 3},  {WG_OP_NOT, WG_TAINT_BITWISE, 1},
        {WG_OP_LOP3, WG_TAINT_BITWISE, 7}, {WG_OP_SHL, WG_TAINT_BITWISE, 1},
        {WG_OP_SHR, WG_TAINT_BITWISE, 1},  {WG_OP_SHF, WG_TAINT_BITWISE, 3},
        {WG_OP_PRMT, WG_TAINT_BITWISE, 3}, {WG_OP_BFE, WG_TAINT_BITWISE, 1},
        {WG_OP_BFI, WG_TAINT_BITWISE, 3},  {WG_OP_BREV, WG_TAINT_BITWISE, 1},
        {WG_OP_CVT, WG_TAINT_BITWISE, 1},  {WG_OP_ADD, WG_TAINT_CARRY, 0},
        {WG_OP_SUB, WG_TAINT_CARRY, 0},    {WG_OP_MUL, WG_TAINT_PRODUCT, 0},
        {WG_OP_MAD, WG_TAINT_PRODUCT, 0},
    };
    const WgAluOp *alu = &arithmetic->alu;
    WgType result = alu->output_types[0], source = alu->input_types[0];
    bool moves = wg_instruction_is(instruction, WG_OP_MOV);
    if (moves || wg_instruction_is(instruction, WG_OP_SELP) || wg_instruction_is(instruction, WG_OP_SLCT)) {
        arithmetic->taint_rule = WG_TAINT_BITWISE;
        arithmetic->data_inputs = moves ? 15 : 3;
    } else if (is_packed(result)) {
        arithmetic->taint_rule = is_packed(source)  ? WG_TAINT_HALVES
                                 : source == WG_F32 ? WG_TAINT_PACK
                                                    : WG_TAINT_ALL;
    } else if (!wg_type_is_float(result) && !wg_type_is_float(source) &&
               !wg_instruction_has(instruction, WG_MOD_SAT) && !wg_instruction_has(instruction, WG_MOD_HI) &&
               !wg_instruction_has(instruction, WG_MOD_CC)) {
        for (size_t i = 0; i < WG_COUNT(integer_rules); i++) {
            if (wg_instruction_is(instruction, integer_rules[i].opcode)) {
                arithmetic->taint_rule = integer_rules[i].rule;
                arithmetic->data_inputs = integer_rules[i].data_inputs;
            }
        }
    }
}

// One thread's inputs.
typedef struct Inputs {
    uint64_t values[WG_ALU_MAX_OPERANDS], undefined[WG_ALU_MAX_OPERANDS];
    uint64_t sources[WG_ALU_MAX_OPERANDS];
    unsigned tainted; // a bit for each input
} Inputs;

// A bit of a result is undefined if it changes as the undefined bits of each input go from all 0 to all 1.
static void try_extremes(const WgAluOp *alu, const Inputs *inputs, WgTaint *taints) {
    uint64_t baseline[WG_ALU_MAX_OPERANDS] = {0};
    for (unsigned ones = 0; ones <= inputs->tainted; ones++) {
        if (ones & ~inputs->tainted)
            continue;
        uint64_t in[WG_ALU_MAX_OPERANDS], out[WG_ALU_MAX_OPERANDS];
        for (unsigned i = 0; i < WG_ALU_MAX_OPERANDS; i++)
            in[i] = ones >> i & 1 ? inputs->values[i] | inputs->undefined[i]
                                  : inputs->values[i] & ~inputs->undefined[i];
        alu->lane(alu, ones ? out : baseline, in);
        for (unsigned i = 0; ones && i < alu->output_count; i++) {
            if (!taints[i].bits)
                taints[i].source = inputs->sources[__builtin_ctz(ones)];
            taints[i].bits |= out[i] ^ baseline[i];
        }
    }
}

static uint64_t spoil(uint64_t undefined, uint64_t spoiled) {
    return undefined ? spoiled : 0;
}

static bool is_zero(const WgAluOp *alu, const Inputs *inputs, unsigned input) {
    return !inputs->undefined[input] &&
           !(inputs->values[input] & wg_low_bits(wg_type_bits(alu->input_types[input])));
}

static void derive(const WgArithmetic *arithmetic, const Inputs *inputs, WgTaint *taints) {
    const WgAluOp *alu = &arithmetic->alu;
    const uint64_t *undefined = inputs->undefined;
    uint64_t any = undefined[0] | undefined[1] | undefined[2], bits = UINT64_MAX;
    switch (arithmetic->taint_rule) {
    case WG_TAINT_BITWISE:
        if (inputs->tainted & ~arithmetic->data_inputs)
            break;
        try_extremes(alu, inputs, taints);
        return;
    case WG_TAINT_HALVES: bits = spoil(any & 0xffff, 0xffff) | spoil(any >> 16, 0xffff0000); break;
    case WG_TAINT_PACK: bits = spoil(undefined[0], 0xffff0000) | spoil(undefined[1], 0xffff); break;
    case WG_TAINT_PRODUCT:
        if (is_zero(alu, inputs, 0) || is_zero(alu, inputs, 1))
            any = undefined[2];
        bits = any | -any;
        break;
    case WG_TAINT_CARRY: bits = any | -any; break;
    case WG_TAINT_ALL: break;
    }
    for (unsigned i = 0; i < alu->output_count; i++)
        taints[i] = (WgTaint){bits, inputs->sources[__builtin_ctz(inputs->tainted)]};
}

// `widths` has the bits of each input's type.
static Inputs read_inputs(const WgBlock *block, const WgOp *op, const uint64_t *widths, uint32_t thread) {
    const WgArithmetic *arithmetic = op->detail;
    bool needs_values =
        arithmetic->taint_rule == WG_TAINT_BITWISE || arithmetic->taint_rule == WG_TAINT_PRODUCT;
    Inputs inputs = {0};
    for (unsigned i = 0; i < arithmetic->alu.input_count; i++) {
        const WgValue *value = &block->values[op->in[i]];
        WgTaint taint = wg_taint(value, thread);
        if (needs_values)
            inputs.values[i] = wg_arithmetic_input(arithmetic, value, i, thread);
        inputs.undefined[i] = taint.bits & widths[i];
        inputs.sources[i] = taint.source;
        inputs.tainted |= (unsigned)(inputs.undefined[i] != 0) << i;
    }
    return inputs;
}

// The threads of block->mask in which some input has undefined bits.
static WgMask tainted_threads(const WgBlock *block, const WgOp *op) {
    WgMask threads = {0};
    for (unsigned i = 0; i < ((const WgArithmetic *)op->detail)->alu.input_count; i++) {
        const WgValue *value = &block->values[op->in[i]];
        WG_EACH_BIT (warp, value->tainted & block->mask->warps) {
            uint32_t lanes = threads.lanes[warp];
            for (uint32_t lane = 0; lane < WG_WARP_SIZE; lane++)
                lanes |= (uint32_t)(value->taints[warp * WG_WARP_SIZE + lane].bits != 0) << lane;
            wg_mask_set_warp(&threads, warp, lanes & block->mask->lanes[warp]);
        }
    }
    return threads;
}

static __attribute__((noinline)) void pass_taints(WgBlock *block, const WgOp *op) {
    const WgArithmetic *arithmetic = op->detail;
    const WgAluOp *alu = &arithmetic->alu;
    WgMask tainted = tainted_threads(block, op), clean = *block->mask;
    wg_mask_remove(&clean, &tainted);
    uint64_t widths[WG_ALU_MAX_OPERANDS] = {0};
    for (unsigned i = 0; i < alu->input_count; i++)
        widths[i] = wg_low_bits(wg_type_bits(alu->input_types[i]));
    WG_EACH_THREAD (thread, &tainted) {
        Inputs inputs = read_inputs(block, op, widths, thread);
        WgTaint taints[WG_ALU_MAX_OPERANDS] = {0};
        if (inputs.tainted)
            derive(arithmetic, &inputs, taints);
        for (unsigned i = 0; i < alu->output_count; i++)
            wg_set_taint(block, &block->values[arithmetic->outputs[i]], thread, taints[i]);
    }
    for (unsigned i = 0; i < alu->output_count; i++)
        wg_clear_taints_of(&block->values[arithmetic->outputs[i]], &clean);
}

void wg_pass_taints(WgBlock *block, const WgOp *op) {
    const WgArithmetic *arithmetic = op->detail;
    uint32_t warps = 0;
    for (unsigned i = 0; i < arithmetic->alu.input_count; i++)
        warps |= block->values[op->in[i]].tainted;
    if (warps & block->mask->warps)
        pass_taints(block, op);
    else
        for (unsigned i = 0; i < arithmetic->alu.output_count; i++)
            wg_clear_taints(block, &block->values[arithmetic->outputs[i]]);
}
