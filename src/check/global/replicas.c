#include "check/global/replicas.h"

#include "base/bits.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_STEPS = 256, LANE_BITS = 31 };

// The instructions that write one register. Another path may give it another value.
typedef struct Writers {
    const WgInstruction *items[2];
    uint32_t count; // may be more than it holds
} Writers;

typedef struct ValueFlow {
    const WgFunction *function;
    Writers *writers;  // by register
    bool *holds_value; // likewise: the loaded one, or anything computed from it
    bool has_grown;
    int steps_left; // for tracing one guard
} ValueFlow;

static bool nests(const WgOperand *operand) {
    return operand->kind == WG_OPERAND_ADDRESS || operand->kind == WG_OPERAND_VECTOR ||
           operand->kind == WG_OPERAND_PAIR || operand->kind == WG_OPERAND_LIST;
}

// ---- Who stores ----

static void note_writes(ValueFlow *flow, const WgInstruction *instruction, const WgOperand *operands,
                        uint32_t count) {
    for (const WgOperand *operand = operands; operand < operands + count; operand++) {
        if (nests(operand))
            note_writes(flow, instruction, operand->items, operand->count);
        if (operand->kind != WG_OPERAND_REGISTER || !operand->written)
            continue;
        Writers *writers = &flow->writers[operand->index];
        if (writers->count++ < WG_COUNT(writers->items))
            writers->items[writers->count - 1] = instruction;
    }
}

static uint32_t forcing_bits(ValueFlow *flow, const WgOperand *operand, uint32_t wanted);

static bool is_constant(const WgOperand *operand, uint32_t *value) {
    *value = (uint32_t)operand->value;
    return operand->kind == WG_OPERAND_INTEGER;
}

static uint32_t forcing_bits_of_predicate(ValueFlow *flow, const WgInstruction *writer) {
    const WgOperand *operands = writer->operands;
    uint32_t other;
    if (wg_instruction_is(writer, WG_OP_AND))
        return forcing_bits(flow, &operands[1], UINT32_MAX) | forcing_bits(flow, &operands[2], UINT32_MAX);
    if (!wg_instruction_is(writer, WG_OP_SETP) || writer->operand_count != 3 ||
        !is_constant(&operands[2], &other) || wg_type_bits(writer->types[0]) != 32)
        return 0;
    if (wg_instruction_has(writer, WG_MOD_EQ) && !other)
        return forcing_bits(flow, &operands[1], UINT32_MAX);
    bool is_below_a_power =
        wg_instruction_has(writer, WG_MOD_LT) && writer->types[0] == WG_U32 && __builtin_popcount(other) == 1;
    return is_below_a_power ? forcing_bits(flow, &operands[1], ~(other - 1)) : 0;
}

static uint32_t forcing_bits_of_number(ValueFlow *flow, const WgInstruction *writer, uint32_t wanted) {
    const WgOperand *operands = writer->operands;
    uint32_t second, length;
    if (wg_instruction_is(writer, WG_OP_OR))
        return forcing_bits(flow, &operands[1], wanted) | forcing_bits(flow, &operands[2], wanted);
    if (wg_instruction_is(writer, WG_OP_SHFL)) // it comes from the same warp
        return forcing_bits(flow, &operands[1], wanted) & ~(uint32_t)LANE_BITS;
    if (writer->operand_count < 3 || !is_constant(&operands[2], &second) ||
        wg_type_bits(writer->types[0]) != 32)
        return 0;
    if (wg_instruction_is(writer, WG_OP_AND))
        return forcing_bits(flow, &operands[1], wanted & second);
    if (wg_instruction_is(writer, WG_OP_SHR) && second < 32)
        return forcing_bits(flow, &operands[1], wanted << second);
    if (wg_instruction_is(writer, WG_OP_BFE) && second < 32 && is_constant(&operands[3], &length) &&
        length < 32)
        return forcing_bits(flow, &operands[1], (wanted & (uint32_t)wg_low_bits(length)) << second);
    return 0;
}

// The bits of %tid.x of which any one sets some of the `wanted` bits of a number, or makes a predicate false.
static uint32_t forcing_bits(ValueFlow *flow, const WgOperand *operand, uint32_t wanted) {
    if (operand->kind == WG_OPERAND_SPECIAL)
        return strcmp(operand->name, "%tid.x") ? 0 : wanted;
    if (operand->kind != WG_OPERAND_REGISTER || operand->negated || flow->steps_left-- <= 0)
        return 0;
    const Writers *writers = &flow->writers[operand->index];
    bool is_predicate = flow->function->registers[operand->index].type == WG_PRED;
    uint32_t bits = writers->count && writers->count <= WG_COUNT(writers->items) ? UINT32_MAX : 0;
    for (uint32_t i = 0; bits && i < writers->count; i++) {
        const WgInstruction *writer = writers->items[i];
        if (writer->guard || writer->operands[0].kind != WG_OPERAND_REGISTER ||
            writer->operands[0].index != operand->index)
            return 0;
        bits &= wg_instruction_is(writer, WG_OP_MOV) ? forcing_bits(flow, &writer->operands[1], wanted)
                : is_predicate                       ? forcing_bits_of_predicate(flow, writer)
                                                     : forcing_bits_of_number(flow, writer, wanted);
    }
    return bits;
}

// ---- Where the value goes ----

static bool reads_value(const ValueFlow *flow, const WgOperand *operands, uint32_t count) {
    for (const WgOperand *operand = operands; operand < operands + count; operand++)
        if (nests(operand) ? reads_value(flow, operand->items, operand->count)
                           : operand->kind == WG_OPERAND_REGISTER && !operand->written &&
                                 flow->holds_value[operand->index])
            return true;
    return false;
}

static void pass_on(ValueFlow *flow, const WgOperand *operands, uint32_t count) {
    for (const WgOperand *operand = operands; operand < operands + count; operand++) {
        if (nests(operand))
            pass_on(flow, operand->items, operand->count);
        if (operand->kind == WG_OPERAND_REGISTER && operand->written && !flow->holds_value[operand->index])
            flow->has_grown = flow->holds_value[operand->index] = true;
    }
}

// What a register is a copy of, or else the operand itself.
static const WgOperand *original_of(const ValueFlow *flow, const WgOperand *operand) {
    const Writers *writers = operand->kind == WG_OPERAND_REGISTER ? &flow->writers[operand->index] : NULL;
    const WgInstruction *copy = writers && writers->count == 1 ? writers->items[0] : NULL;
    bool is_copy =
        copy && wg_instruction_is(copy, WG_OP_MOV) && copy->operands[0].kind == WG_OPERAND_REGISTER;
    return is_copy ? &copy->operands[1] : operand;
}

typedef struct Arm {
    uint32_t steps[MOST_STEPS], count;
} Arm;

// The instructions from `at` on, up to the first that does more than compute or jump.
static void trace_arm(const WgFunction *function, uint32_t at, Arm *arm) {
    for (arm->count = 0; arm->count < MOST_STEPS && at < function->instruction_count;) {
        const WgInstruction *step = &function->instructions[arm->steps[arm->count++] = at];
        bool jumps = wg_instruction_is(step, WG_OP_BRA) && !step->guard;
        if (!jumps && step->opcode->family != WG_FAMILY_ARITHMETIC)
            return;
        at = jumps ? step->operands[0].index : at + 1;
    }
}

// As in tanh: a branch whose two arms only compute, and meet again, passes the value on to what they compute.
static bool only_selects(ValueFlow *flow, const WgInstruction *branch) {
    const WgInstruction *code = flow->function->instructions;
    Arm arms[2];
    trace_arm(flow->function, (uint32_t)(branch - code) + 1, &arms[0]);
    trace_arm(flow->function, branch->operands[0].index, &arms[1]);
    uint32_t shared = 0;
    while (shared < WG_MIN(arms[0].count, arms[1].count) &&
           arms[0].steps[arms[0].count - 1 - shared] == arms[1].steps[arms[1].count - 1 - shared])
        shared++;
    for (const Arm *arm = arms; shared && arm < arms + WG_COUNT(arms); arm++)
        for (uint32_t i = 0; i < arm->count - shared; i++)
            pass_on(flow, code[arm->steps[i]].operands, code[arm->steps[i]].operand_count);
    return shared;
}

// The bits for which this use of the value, by a thread that has them, stays without effect.
static uint32_t harmless_bits(ValueFlow *flow, const WgInstruction *use) {
    flow->steps_left = MOST_STEPS;
    if (use->opcode->family == WG_FAMILY_ARITHMETIC ||
        (wg_instruction_is(use, WG_OP_BRA) && only_selects(flow, use)))
        return UINT32_MAX;
    if (use->opcode->family == WG_FAMILY_MEMORY)
        return use->guard ? forcing_bits(flow, use->guard, UINT32_MAX) : 0;
    uint32_t distance;
    if (wg_instruction_is(use, WG_OP_SHFL) && wg_instruction_has(use, WG_MOD_BFLY) &&
        is_constant(original_of(flow, &use->operands[2]), &distance))
        return ~distance;
    return use->opcode->family == WG_FAMILY_WARP ? ~(uint32_t)LANE_BITS : 0;
}

// It follows registers, not paths, which can only make it say less.
static uint32_t follow(ValueFlow *flow, const WgInstruction *load) {
    const WgFunction *function = flow->function;
    uint32_t bits = UINT32_MAX;
    bool is_stored = false;
    pass_on(flow, load->operands, load->operand_count);
    while (flow->has_grown && bits) {
        flow->has_grown = false;
        for (uint32_t i = 0; i < function->instruction_count && bits; i++) {
            const WgInstruction *use = &function->instructions[i];
            if (!reads_value(flow, use->operands, use->operand_count) &&
                !(use->guard && reads_value(flow, use->guard, 1)))
                continue;
            bits &= harmless_bits(flow, use);
            is_stored |= use->opcode->family == WG_FAMILY_MEMORY;
            pass_on(flow, use->operands, use->operand_count);
        }
    }
    return is_stored ? bits : 0;
}

// Without memory it knows nothing, and the race is reported.
uint32_t wg_discarding_threads(const WgInstruction *load) {
    const WgFunction *function = load->function;
    if (!wg_instruction_is(load, WG_OP_LD) || load->order != WG_WEAK || !function->is_kernel)
        return 0;
    size_t count = function->register_count + 1;
    ValueFlow flow = {.function = function,
                      .writers = calloc(count, sizeof *flow.writers),
                      .holds_value = calloc(count, sizeof *flow.holds_value)};
    uint32_t bits = 0;
    if (flow.writers && flow.holds_value) {
        for (uint32_t i = 0; i < function->instruction_count; i++) {
            const WgInstruction *instruction = &function->instructions[i];
            note_writes(&flow, instruction, instruction->operands, instruction->operand_count);
        }
        bits = follow(&flow, load);
    }
    free(flow.writers);
    free(flow.holds_value);
    return bits;
}
