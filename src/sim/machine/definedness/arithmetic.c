#include "sim/machine/definedness/arithmetic.h"

#include "isa/alu/formats.h"
#include "sim/machine/arithmetic.h"
#include "sim/machine/definedness/definedness.h"
#include "sim/machine/definedness/taints.h"

#include <stdlib.h>

typedef enum Spread {
    ALL,     // any undefined bit spoils the whole result
    PACKED,  // the same for each element of packed values
    PACK,    // the first input spoils the upper half, the second the lower
    BITWISE, // each bit of the result depends on at most one bit of each data input
    CARRY,   // an undefined bit spoils those above it
    PRODUCT, // the same, but a factor of 0 decides
    DOT,     // of bytes: all is spoiled, but not by a byte whose factor is 0
} Spread;

typedef struct Rule {
    Spread spread;
    uint8_t data_inputs; // for BITWISE, a bit for each; the others steer, like a shift's count
} Rule;

static bool is_packed(WgType type) {
    return wg_element_type(type) != type;
}

static Rule integer_rule(const WgInstruction *instruction) {
    switch (instruction->opcode->id) {
    case WG_OP_NOT:
    case WG_OP_SHL:
    case WG_OP_SHR:
    case WG_OP_BFE:
    case WG_OP_BREV:
    case WG_OP_CVT: return (Rule){BITWISE, 1};
    case WG_OP_AND:
    case WG_OP_OR:
    case WG_OP_XOR:
    case WG_OP_SHF:
    case WG_OP_PRMT:
    case WG_OP_BFI: return (Rule){BITWISE, 3};
    case WG_OP_LOP3: return (Rule){BITWISE, 7};
    case WG_OP_ADD:
    case WG_OP_SUB: return (Rule){.spread = CARRY};
    case WG_OP_MUL:
    case WG_OP_MAD: return (Rule){.spread = PRODUCT};
    case WG_OP_DP4A: return (Rule){.spread = DOT};
    default: return (Rule){.spread = ALL};
    }
}

static Rule rule_of(const WgInstruction *instruction, const WgAluOp *alu) {
    WgType result = alu->output_types[0], source = alu->input_types[0];
    if (wg_instruction_is(instruction, WG_OP_MOV))
        return (Rule){BITWISE, 15};
    if (wg_instruction_is(instruction, WG_OP_SELP) || wg_instruction_is(instruction, WG_OP_SLCT))
        return (Rule){BITWISE, 3};
    if (is_packed(result))
        return (Rule){.spread = is_packed(source) ? PACKED : source == WG_F32 ? PACK : ALL};
    if (wg_type_is_float(result) || wg_type_is_float(source) || wg_instruction_has(instruction, WG_MOD_SAT) ||
        wg_instruction_has(instruction, WG_MOD_HI) || wg_instruction_has(instruction, WG_MOD_CC))
        return (Rule){.spread = ALL};
    return integer_rule(instruction);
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
            WgTaint changed = {out[i] ^ baseline[i], inputs->sources[__builtin_ctz(ones)]};
            // Each input by itself has had its turn at the blame.
            taints[i] = ones & (ones - 1) && taints[i].bits
                            ? (WgTaint){taints[i].bits | changed.bits, taints[i].source}
                            : wg_join_taints(taints[i], changed);
        }
    }
}

static uint64_t spoil(uint64_t undefined, uint64_t spoiled) {
    return undefined ? spoiled : 0;
}

// The bits of one element of a packed type.
static uint64_t element_mask(WgType type, unsigned index) {
    unsigned bits = wg_type_bits(wg_element_type(type));
    return wg_low_bits(bits) << index * bits;
}

static uint64_t spoil_elements(const WgAluOp *alu, uint64_t undefined) {
    WgType result = alu->output_types[0];
    uint64_t spoiled = 0;
    for (unsigned i = 0; i < wg_type_bits(result) / wg_type_bits(wg_element_type(result)); i++)
        spoiled |= spoil(undefined & element_mask(alu->input_types[0], i), element_mask(result, i));
    return spoiled;
}

static bool is_zero(const WgAluOp *alu, const Inputs *inputs, unsigned input) {
    return !inputs->undefined[input] &&
           !(inputs->values[input] & wg_low_bits(wg_type_bits(alu->input_types[input])));
}

static bool spoils_dot(const Inputs *inputs) {
    const uint64_t *undefined = inputs->undefined, *values = inputs->values;
    for (uint64_t byte = 0xff; byte <= UINT32_MAX; byte <<= 8)
        if ((undefined[0] | undefined[1]) & byte && (undefined[0] | values[0]) & byte &&
            (undefined[1] | values[1]) & byte)
            return true;
    return undefined[2];
}

static void derive(const WgAluOp *alu, Rule rule, const Inputs *inputs, WgTaint *taints) {
    const uint64_t *undefined = inputs->undefined;
    uint64_t any = undefined[0] | undefined[1] | undefined[2], bits = UINT64_MAX;
    switch (rule.spread) {
    case BITWISE:
        if (inputs->tainted & ~rule.data_inputs)
            break;
        try_extremes(alu, inputs, taints);
        return;
    case PACKED: bits = spoil_elements(alu, any); break;
    case PACK:
        bits = spoil(undefined[0], element_mask(alu->output_types[0], 1)) |
               spoil(undefined[1], element_mask(alu->output_types[0], 0));
        break;
    case PRODUCT:
        if (is_zero(alu, inputs, 0) || is_zero(alu, inputs, 1))
            any = undefined[2];
        bits = any | -any;
        break;
    case CARRY: bits = any | -any; break;
    case DOT: bits = spoil(spoils_dot(inputs), UINT64_MAX); break;
    case ALL: break;
    }
    for (unsigned i = 0; i < alu->output_count; i++)
        taints[i] = wg_computed(bits, (WgTaint){.source = inputs->sources[__builtin_ctz(inputs->tainted)]});
}

bool wg_are_whole_bytes(uint64_t bits) {
    return bits == (bits & UINT64_C(0x0101010101010101)) * 0xff;
}

static bool reads_register(const WgInstruction *instruction, const WgOperand *operand) {
    for (unsigned i = 1; operand->kind == WG_OPERAND_REGISTER && i < instruction->operand_count; i++)
        if (instruction->operands[i].kind == WG_OPERAND_REGISTER &&
            instruction->operands[i].index == operand->index)
            return true;
    return false;
}

// An unoptimised build loads the word anew in each branch.
static bool may_be_other_branch(const WgInstruction *a, const WgInstruction *b) {
    enum { MOST_LINES = 4 };
    return a->function->source->debug && a->place && b->place && a->place->file == b->place->file &&
           abs((int)a->place->line - (int)b->place->line) <= MOST_LINES &&
           b->operands[2].kind == WG_OPERAND_REGISTER && !reads_register(a, b->operands);
}

// Whether code near an `and` or an `or` can give the word's bits the other value too. Then it assigns them,
// as `word = word & ~mask | bit` does, while `word |= bit` alone counts on the others.
static bool assigns_bits(const WgInstruction *instruction, const WgOperand *word) {
    enum { REACH = 32 };
    const WgFunction *function = instruction->function;
    bool clears = wg_instruction_is(instruction, WG_OP_AND);
    uint32_t index = (uint32_t)(instruction - function->instructions);
    for (uint32_t i = index - WG_MIN(index, REACH); i < WG_MIN(index + REACH, function->instruction_count);
         i++) {
        const WgInstruction *other = &function->instructions[i];
        if (wg_instruction_is(other, clears ? WG_OP_OR : WG_OP_AND) &&
            (reads_register(other, word) || (clears && reads_register(other, instruction->operands)) ||
             may_be_other_branch(instruction, other)))
            return true;
    }
    return false;
}

// Compilers copy small members, and set bit fields, with the same instructions that programs compute with.
// What tells them apart is whether whole bytes move, or a constant mask cuts them.
static bool only_moves(const WgInstruction *instruction, const Inputs *inputs, uint64_t result) {
    const uint64_t *undefined = inputs->undefined;
    switch (instruction->opcode->id) {
    case WG_OP_MOV:
    case WG_OP_SELP:
    case WG_OP_SLCT:
    case WG_OP_PRMT:
    case WG_OP_CVT:
    case WG_OP_BFI: return true;
    case WG_OP_SHL:
    case WG_OP_SHR:
    case WG_OP_BFE: return inputs->values[1] % 8 == 0;
    case WG_OP_SHF: return inputs->values[2] % 8 == 0;
    case WG_OP_AND:
    case WG_OP_OR:
        return instruction->operands[2].kind == WG_OPERAND_INTEGER ||
               (!(undefined[0] & undefined[1]) && result == (undefined[0] | undefined[1]) &&
                (wg_instruction_is(instruction, WG_OP_OR) || wg_are_whole_bytes(result))) ||
               (!(undefined[0] && undefined[1]) &&
                assigns_bits(instruction, &instruction->operands[undefined[0] ? 1 : 2]));
    default: return false;
    }
}

// `widths` has the bits of each input's type.
static Inputs read_inputs(const WgBlock *block, const WgOp *op, Rule rule, const uint64_t *widths,
                          uint32_t thread) {
    const WgArithmetic *arithmetic = op->detail;
    bool needs_values = rule.spread == BITWISE || rule.spread == PRODUCT || rule.spread == DOT;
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
    Rule rule = rule_of(op->instruction, alu);
    WgMask tainted = tainted_threads(block, op), clean = *block->mask;
    wg_mask_remove(&clean, &tainted);
    uint64_t widths[WG_ALU_MAX_OPERANDS] = {0};
    for (unsigned i = 0; i < alu->input_count; i++)
        widths[i] = wg_low_bits(wg_type_bits(alu->input_types[i]));
    WG_EACH_THREAD (thread, &tainted) {
        Inputs inputs = read_inputs(block, op, rule, widths, thread);
        WgTaint taints[WG_ALU_MAX_OPERANDS] = {0};
        if (inputs.tainted)
            derive(alu, rule, &inputs, taints);
        for (unsigned i = 0; i < alu->output_count; i++) {
            if (taints[i].source & WG_CARRIED && !only_moves(op->instruction, &inputs, taints[i].bits))
                taints[i] = wg_computed(taints[i].bits, taints[i]);
            wg_set_taint(block, &block->values[arithmetic->outputs[i]], thread, taints[i]);
        }
    }
    for (unsigned i = 0; i < alu->output_count; i++)
        wg_clear_taints(&block->values[arithmetic->outputs[i]], &clean);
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
            wg_clear_taints(&block->values[arithmetic->outputs[i]], block->mask);
}
