// The loop is rehearsed on values of the form "something unknown plus a constant". The unknown part is a
// random number that takes part in the arithmetic, so two values differ by a constant just when their unknown
// parts are equal.
#include "analysis/sass/induction.h"

#include "base/bits.h"
#include "base/hash.h"

#include <string.h>

enum { TRIP_LIMIT = 4096 };

typedef struct Value {
    uint64_t unknown; // 0 in a constant
    uint64_t constant;
} Value;

typedef struct Register {
    Value value;
    uint32_t outside_writes; // instructions outside the rehearsed loop that write it
    bool erratic;            // written in a part of that loop that does not run just once an iteration
    bool varies;             // from lane to lane, anywhere in the function
} Register;

struct WgInduction {
    const WgFunction *function;
    const WgGraph *graph;
    Register *registers;
    const WgCodeBlock **path; // the latch and its dominators, last first
    uint32_t body_length;     // how many of those are in the loop
    uint64_t random;
};

// ---- Operands ----

typedef void Visit(WgInduction *induction, Register *written);

static void visit_operand(WgInduction *induction, const WgOperand *operand, Visit *visit) {
    if (operand->kind == WG_OPERAND_REGISTER)
        visit(induction, &induction->registers[operand->index]);
    if (operand->kind == WG_OPERAND_VECTOR || operand->kind == WG_OPERAND_PAIR ||
        operand->kind == WG_OPERAND_LIST)
        for (uint32_t i = 0; i < operand->count; i++)
            visit_operand(induction, &operand->items[i], visit);
}

static void visit_results(WgInduction *induction, const WgInstruction *instruction, Visit *visit) {
    for (uint32_t o = 0; o < instruction->operand_count; o++)
        if (instruction->operands[o].written)
            visit_operand(induction, &instruction->operands[o], visit);
}

// ---- Which registers vary from lane to lane ----

static bool operand_varies(const WgInduction *induction, const WgOperand *operand) {
    switch (operand->kind) {
    case WG_OPERAND_REGISTER: return induction->registers[operand->index].varies;
    case WG_OPERAND_SPECIAL: return !strncmp(operand->name, "%tid", 4) || !strncmp(operand->name, "%lane", 5);
    case WG_OPERAND_ADDRESS:
    case WG_OPERAND_VECTOR:
        for (uint32_t i = 0; i < operand->count; i++)
            if (operand_varies(induction, &operand->items[i]))
                return true;
        return false;
    default: return false;
    }
}

static bool results_vary(const WgInduction *induction, const WgInstruction *instruction) {
    bool is_private = instruction->space == WG_LOCAL ||
                      (instruction->space == WG_PARAM && !instruction->function->is_kernel);
    if (is_private || wg_instruction_is(instruction, WG_OP_ATOM))
        return true;
    for (uint32_t o = 0; o < instruction->operand_count; o++)
        if (!instruction->operands[o].written && operand_varies(induction, &instruction->operands[o]))
            return true;
    return instruction->guard && operand_varies(induction, instruction->guard);
}

static void mark_varying(WgInduction *induction, Register *written) {
    (void)induction;
    written->varies = true;
}

static void find_varying(WgInduction *induction) {
    const WgFunction *function = induction->function;
    for (uint32_t before = UINT32_MAX, now = 0; now != before;) {
        before = now;
        now = 0;
        for (uint32_t i = 0; i < function->instruction_count; i++)
            if (results_vary(induction, &function->instructions[i])) {
                visit_results(induction, &function->instructions[i], mark_varying);
                now++;
            }
    }
}

WgInduction *wg_induction_create(const WgFunction *function, const WgGraph *graph, WgArena *arena) {
    WgInduction *induction = wg_arena_alloc(arena, 1, sizeof *induction);
    Register *registers = wg_arena_alloc(arena, function->register_count + 1, sizeof *registers);
    const WgCodeBlock **path = (const WgCodeBlock **)wg_arena_alloc(arena, graph->block_count, sizeof *path);
    if (!induction || !registers || !path)
        return NULL;
    *induction = (WgInduction){.function = function, .graph = graph, .registers = registers, .path = path};
    find_varying(induction);
    return induction;
}

bool wg_loop_is_uniform(const WgInduction *induction, const WgCodeLoop *loop) {
    for (uint32_t b = 1; b < induction->graph->block_count; b++) {
        const WgCodeBlock *block = &induction->graph->blocks[b];
        if (wg_loop_ends_at(loop, block) &&
            results_vary(induction, &induction->function->instructions[block->end - 1]))
            return false;
    }
    return true;
}

// ---- Arithmetic ----

static Value fresh(WgInduction *induction) {
    return (Value){wg_random(&induction->random) | 1, 0};
}

static Value value_of(WgInduction *induction, const WgOperand *operand) {
    switch (operand->kind) {
    case WG_OPERAND_INTEGER: return (Value){0, (uint64_t)wg_sign_extend(operand->value, 32)};
    case WG_OPERAND_VARIABLE: return (Value){wg_hash_string(1, operand->variable->name), operand->value};
    case WG_OPERAND_SPECIAL: return (Value){wg_hash_string(2, operand->name), 0};
    case WG_OPERAND_REGISTER: {
        const Register *from = &induction->registers[operand->index];
        return from->erratic || operand->negated ? fresh(induction) : from->value;
    }
    default: return fresh(induction);
    }
}

static Value sum(Value a, Value b) {
    return (Value){a.unknown + b.unknown, a.constant + b.constant};
}

static Value scaled(Value a, uint64_t factor) {
    return (Value){a.unknown * factor, a.constant * factor};
}

// Any other operation: equal inputs give equal results, and that is all that is known.
static Value opaque(const WgInstruction *instruction, const Value in[3]) {
    return (Value){wg_hash_bytes(instruction->id, in, 3 * sizeof *in) | 1, 0};
}

static Value product(const WgInstruction *instruction, Value a, Value b) {
    if (a.unknown && b.unknown)
        return opaque(instruction, (Value[3]){a, b});
    return a.unknown ? scaled(a, b.constant) : scaled(b, a.constant);
}

static Value comparison(const WgInstruction *instruction, const Value in[3]) {
    int64_t difference = (int64_t)(in[0].constant - in[1].constant);
    const struct {
        WgModifier modifier;
        bool holds;
    } relations[] = {{WG_MOD_EQ, difference == 0}, {WG_MOD_NE, difference != 0},
                     {WG_MOD_LT, difference < 0},  {WG_MOD_LE, difference <= 0},
                     {WG_MOD_GT, difference > 0},  {WG_MOD_GE, difference >= 0}};
    for (size_t i = 0; in[0].unknown == in[1].unknown && i < WG_COUNT(relations); i++)
        if (instruction->operand_count == 3 && wg_instruction_has(instruction, relations[i].modifier))
            return (Value){0, relations[i].holds};
    return opaque(instruction, in);
}

static Value evaluate(const WgInstruction *instruction, const Value in[3]) {
    if (wg_type_is_float(instruction->types[0]) || wg_instruction_has(instruction, WG_MOD_HI))
        return opaque(instruction, in);
    if (wg_instruction_is(instruction, WG_OP_MOV) || wg_instruction_is(instruction, WG_OP_CVTA) ||
        (wg_instruction_is(instruction, WG_OP_CVT) && !wg_type_is_float(instruction->types[1])))
        return in[0];
    if (wg_instruction_is(instruction, WG_OP_ADD))
        return sum(in[0], in[1]);
    if (wg_instruction_is(instruction, WG_OP_SUB))
        return sum(in[0], scaled(in[1], UINT64_MAX));
    if (wg_instruction_is(instruction, WG_OP_MUL))
        return product(instruction, in[0], in[1]);
    if (wg_instruction_is(instruction, WG_OP_MAD))
        return sum(product(instruction, in[0], in[1]), in[2]);
    if (wg_instruction_is(instruction, WG_OP_SHL) && !in[1].unknown && in[1].constant < 32)
        return scaled(in[0], UINT64_C(1) << in[1].constant);
    return wg_instruction_is(instruction, WG_OP_SETP) ? comparison(instruction, in) : opaque(instruction, in);
}

// ---- Rehearsal ----

static void forget(WgInduction *induction, Register *written) {
    written->value = fresh(induction);
}

static void forget_if_ambiguous(WgInduction *induction, Register *written) {
    if (written->outside_writes > 1)
        forget(induction, written);
}

static void count_outside_write(WgInduction *induction, Register *written) {
    (void)induction;
    written->outside_writes++;
}

static void mark_erratic(WgInduction *induction, Register *written) {
    (void)induction;
    written->erratic = true;
}

static void rehearse(WgInduction *induction, const WgInstruction *instruction) {
    const WgOperand *operands = instruction->operands;
    bool simple =
        (instruction->opcode->family == WG_FAMILY_ARITHMETIC || wg_instruction_is(instruction, WG_OP_CVTA)) &&
        !instruction->guard && instruction->operand_count <= 4 && operands[0].kind == WG_OPERAND_REGISTER;
    Value in[3] = {0};
    for (uint32_t o = 1; simple && o < instruction->operand_count; o++)
        in[o - 1] = value_of(induction, &operands[o]);
    visit_results(induction, instruction, forget);
    if (simple)
        induction->registers[operands[0].index].value = evaluate(instruction, in);
}

static void classify_registers(WgInduction *induction, const WgCodeLoop *loop) {
    for (uint32_t r = 0; r < induction->function->register_count; r++)
        induction->registers[r] =
            (Register){.value = fresh(induction), .varies = induction->registers[r].varies};
    for (uint32_t b = 1; b < induction->graph->block_count; b++) {
        const WgCodeBlock *block = &induction->graph->blocks[b];
        Visit *visit = !wg_loop_holds(loop, block) ? count_outside_write : mark_erratic;
        for (uint32_t i = block->first, end = wg_loop_runs_once(loop, block) ? i : block->end; i < end; i++)
            visit_results(induction, &induction->function->instructions[i], visit);
    }
}

// Gives the registers what they hold when the loop is entered.
static void enter(WgInduction *induction, const WgCodeLoop *loop) {
    classify_registers(induction, loop);
    uint32_t length = 0;
    for (const WgCodeBlock *block = loop->latch; block; block = block->dominator) {
        induction->path[length++] = block;
        if (block == loop->header)
            induction->body_length = length;
    }
    while (length-- > induction->body_length)
        for (uint32_t i = induction->path[length]->first; i < induction->path[length]->end; i++) {
            rehearse(induction, &induction->function->instructions[i]);
            visit_results(induction, &induction->function->instructions[i], forget_if_ambiguous);
        }
}

typedef enum Decision { STAYS, LEAVES, UNDECIDED } Decision;

static Decision decide(WgInduction *induction, const WgCodeLoop *loop, const WgCodeBlock *block) {
    if (!wg_loop_ends_at(loop, block))
        return STAYS;
    const WgInstruction *branch = &induction->function->instructions[block->end - 1];
    if (!wg_instruction_is(branch, WG_OP_BRA) || !branch->guard)
        return UNDECIDED;
    const Register *guard = &induction->registers[branch->guard->index];
    if (guard->value.unknown || guard->erratic)
        return UNDECIDED;
    bool taken = (guard->value.constant != 0) != branch->guard->negated;
    bool target_inside = wg_loop_holds(loop, induction->graph->block_of[branch->operands[0].index]);
    return taken == target_inside ? STAYS : LEAVES;
}

uint32_t wg_loop_trips(WgInduction *induction, const WgCodeLoop *loop) {
    if (!loop->latch || !wg_loop_only_exit(induction->graph, loop))
        return 0;
    enter(induction, loop);
    for (uint32_t trips = 1; trips <= TRIP_LIMIT; trips++)
        for (uint32_t step = induction->body_length; step--;) {
            const WgCodeBlock *block = induction->path[step];
            for (uint32_t i = block->first; i < block->end; i++)
                rehearse(induction, &induction->function->instructions[i]);
            Decision decision = decide(induction, loop, block);
            if (decision != STAYS)
                return decision == LEAVES ? trips : 0;
        }
    return 0;
}
