#include "check/global/replicas.h"

#include "base/arena.h"
#include "base/bits.h"

#include <string.h>

enum { MOST_STEPS = 256, LANE_BITS = 31, MOST_VISITS = 1 << 22 };

// The instructions that write one register. Another path may give it another value.
typedef struct Writers {
    const WgInstruction *items[2];
    uint32_t count; // may be more than it holds
} Writers;

typedef struct ValueFlow {
    const WgFunction *function;
    Writers *writers; // by register
    int steps_left;   // for tracing one guard

    // The load, and the instructions that compute from it. All these arrays have a place for each
    // instruction.
    uint32_t *carriers, carrier_count;
    bool *is_carrier;
    uint32_t *pending, *visited_in, walks, visits;
    uint32_t bits; // the answer so far
    bool is_stored;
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

static bool names(const WgOperand *operands, uint32_t count, uint32_t index, bool as_written) {
    for (const WgOperand *operand = operands; operand < operands + count; operand++)
        if (nests(operand) ? names(operand->items, operand->count, index, as_written)
                           : operand->kind == WG_OPERAND_REGISTER && operand->written == as_written &&
                                 operand->index == index)
            return true;
    return false;
}

static void pass_on(ValueFlow *flow, uint32_t instruction) {
    if (!flow->is_carrier[instruction])
        flow->carriers[flow->carrier_count++] = instruction;
    flow->is_carrier[instruction] = true;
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
            pass_on(flow, arm->steps[i]);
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

// Visits all that can run after an instruction while a register still holds what that wrote.
static void follow_register(ValueFlow *flow, uint32_t from, uint32_t index) {
    uint32_t count = 0;
    flow->walks++;
    flow->pending[count++] = from + 1;
    while (count && flow->bits) {
        for (uint32_t at = flow->pending[--count];
             at < flow->function->instruction_count && flow->visited_in[at] != flow->walks; at++) {
            const WgInstruction *use = &flow->function->instructions[at];
            flow->visited_in[at] = flow->walks;
            if (names(use->operands, use->operand_count, index, false) ||
                (use->guard && use->guard->index == index)) {
                flow->bits &= harmless_bits(flow, use);
                flow->is_stored |= use->opcode->family == WG_FAMILY_MEMORY;
                pass_on(flow, at);
            }
            bool jumps = wg_instruction_is(use, WG_OP_BRA);
            if (jumps)
                flow->pending[count++] = use->operands[0].index;
            if (++flow->visits > MOST_VISITS || (!jumps && wg_instruction_does(use, WG_JUMPS)))
                flow->bits = 0;
            if (!use->guard && (jumps || wg_instruction_does(use, WG_LEAVES) ||
                                names(use->operands, use->operand_count, index, true)))
                break;
        }
    }
}

static void follow_results(ValueFlow *flow, uint32_t from, const WgOperand *operands, uint32_t count) {
    for (const WgOperand *operand = operands; operand < operands + count; operand++)
        if (nests(operand))
            follow_results(flow, from, operand->items, operand->count);
        else if (operand->kind == WG_OPERAND_REGISTER && operand->written)
            follow_register(flow, from, operand->index);
}

// Without memory it knows nothing, and the race is reported.
uint32_t wg_discarding_threads(const WgInstruction *load) {
    const WgFunction *function = load->function;
    if (!wg_instruction_is(load, WG_OP_LD) || load->order != WG_WEAK || !function->is_kernel)
        return 0;
    const WgInstruction *code = function->instructions;
    size_t count = function->instruction_count + 1;
    WgArena arena = {0};
    ValueFlow flow = {.function = function,
                      .writers = wg_arena_alloc(&arena, function->register_count + 1, sizeof *flow.writers),
                      .carriers = wg_arena_alloc(&arena, count, sizeof *flow.carriers),
                      .is_carrier = wg_arena_alloc(&arena, count, sizeof *flow.is_carrier),
                      .pending = wg_arena_alloc(&arena, count, sizeof *flow.pending),
                      .visited_in = wg_arena_alloc(&arena, count, sizeof *flow.visited_in),
                      .bits = UINT32_MAX};
    if (flow.writers && flow.carriers && flow.is_carrier && flow.pending && flow.visited_in) {
        for (uint32_t i = 0; i < function->instruction_count; i++)
            note_writes(&flow, &code[i], code[i].operands, code[i].operand_count);
        pass_on(&flow, (uint32_t)(load - code));
    }
    for (uint32_t i = 0; i < flow.carrier_count && flow.bits; i++)
        follow_results(&flow, flow.carriers[i], code[flow.carriers[i]].operands,
                       code[flow.carriers[i]].operand_count);
    wg_arena_free(&arena);
    return flow.is_stored ? flow.bits : 0;
}
