#include "check/global/replicas.h"

#include <stdlib.h>
#include <string.h>

enum { DEEPEST = 16, LANE_BITS = 31 };

typedef struct ValueFlow {
    const WgFunction *function;
    const WgInstruction **writer; // by register: the only one, or NULL
    uint8_t *writes;              // by register: 0, 1 or 2 for more
    bool *holds_value;            // or anything computed from it
    bool has_grown;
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
        flow->writer[operand->index] = flow->writes[operand->index] ? NULL : instruction;
        flow->writes[operand->index] = flow->writes[operand->index] ? 2 : 1;
    }
}

// NULL unless the operand is a register whose one value that instruction always gives.
static const WgInstruction *definition(const ValueFlow *flow, const WgOperand *operand, int depth) {
    bool is_plain = operand->kind == WG_OPERAND_REGISTER && !operand->negated && depth < DEEPEST;
    const WgInstruction *writer = is_plain ? flow->writer[operand->index] : NULL;
    return writer && !writer->guard && writer->operands[0].kind == WG_OPERAND_REGISTER ? writer : NULL;
}

// The bits of %tid.x that are set in the operand if they are set there.
static uint32_t thread_bits(const ValueFlow *flow, const WgOperand *operand, int depth) {
    if (operand->kind == WG_OPERAND_SPECIAL)
        return strcmp(operand->name, "%tid.x") ? 0 : UINT32_MAX;
    if (operand->kind == WG_OPERAND_INTEGER)
        return (uint32_t)operand->value;
    const WgInstruction *writer = definition(flow, operand, depth);
    if (!writer || !(wg_instruction_is(writer, WG_OP_MOV) || wg_instruction_is(writer, WG_OP_AND) ||
                     wg_instruction_is(writer, WG_OP_OR)))
        return 0;
    uint32_t first = thread_bits(flow, &writer->operands[1], depth + 1);
    if (wg_instruction_is(writer, WG_OP_MOV))
        return first;
    uint32_t second = thread_bits(flow, &writer->operands[2], depth + 1);
    return wg_instruction_is(writer, WG_OP_AND) ? first & second : first | second;
}

// The bits of %tid.x of which any makes the predicate false.
static uint32_t excluded_bits(const ValueFlow *flow, const WgOperand *predicate, int depth) {
    const WgInstruction *writer = definition(flow, predicate, depth);
    if (!writer)
        return 0;
    const WgOperand *operands = writer->operands;
    if (wg_instruction_is(writer, WG_OP_MOV))
        return excluded_bits(flow, &operands[1], depth + 1);
    if (wg_instruction_is(writer, WG_OP_AND))
        return excluded_bits(flow, &operands[1], depth + 1) | excluded_bits(flow, &operands[2], depth + 1);
    bool tests_for_zero = wg_instruction_is(writer, WG_OP_SETP) && writer->operand_count == 3 &&
                          wg_instruction_has(writer, WG_MOD_EQ) && operands[2].kind == WG_OPERAND_INTEGER &&
                          !operands[2].value && wg_type_bits(writer->types[0]) == 32;
    return tests_for_zero ? thread_bits(flow, &operands[1], depth + 1) : 0;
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

// The bits for which this use of the value, by a thread that has them, stays without effect.
static uint32_t harmless_bits(const ValueFlow *flow, const WgInstruction *use) {
    if (use->opcode->family == WG_FAMILY_ARITHMETIC)
        return UINT32_MAX;
    if (use->opcode->family == WG_FAMILY_MEMORY)
        return use->guard ? excluded_bits(flow, use->guard, 0) : 0;
    if (wg_instruction_is(use, WG_OP_SHFL) && wg_instruction_has(use, WG_MOD_BFLY)) {
        const WgInstruction *copy = definition(flow, &use->operands[2], 0);
        const WgOperand *distance =
            copy && wg_instruction_is(copy, WG_OP_MOV) ? &copy->operands[1] : &use->operands[2];
        if (distance->kind == WG_OPERAND_INTEGER)
            return ~(uint32_t)distance->value;
    }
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
                      .writer = (const WgInstruction **)calloc(count, sizeof(void *)),
                      .writes = calloc(count, sizeof *flow.writes),
                      .holds_value = calloc(count, sizeof *flow.holds_value)};
    uint32_t bits = 0;
    if (flow.writer && flow.writes && flow.holds_value) {
        for (uint32_t i = 0; i < function->instruction_count; i++) {
            const WgInstruction *instruction = &function->instructions[i];
            note_writes(&flow, instruction, instruction->operands, instruction->operand_count);
        }
        bits = follow(&flow, load);
    }
    free((void *)flow.writer);
    free(flow.writes);
    free(flow.holds_value);
    return bits;
}
