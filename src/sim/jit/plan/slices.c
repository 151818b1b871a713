#include "sim/jit/plan/slices.h"

#include "isa/alu/form.h"
#include "sim/jit/plan/plan.h"
#include "sim/machine/arithmetic.h"

#include <stdlib.h>

// A bit for each slot whose present value is wanted.
typedef struct Wanted {
    const WgFlow *flow;
    uint64_t *bits;
} Wanted;

// Adds what an op wants before it, given whether a result of its own is wanted.
typedef void Rule(Wanted wanted, const WgOp *op, bool result_is_wanted);

static void want(Wanted wanted, WgSlots slots) {
    for (uint32_t i = 0; i < slots.count; i++)
        if (slots.slots[i] < wanted.flow->slot_count)
            wanted.bits[slots.slots[i] / 64] |= UINT64_C(1) << slots.slots[i] % 64;
}

static bool is_guarded(const WgOp *op) {
    return op->instruction && op->instruction->guard;
}

static bool is_store(const WgOp *op) {
    return op->kind == WG_KIND_MOVE && ((const WgMove *)op->detail)->transfer.kind == WG_WRITE;
}

// Gives whether any of its results was wanted.
static bool take_results(Wanted wanted, const WgOp *op) {
    bool has_results = op->kind == WG_KIND_ARITHMETIC || op->kind == WG_KIND_WARP ||
                       (op->kind == WG_KIND_MOVE && !is_store(op));
    WgSlots outputs = has_results ? wg_outputs_of(op) : (WgSlots){0};
    bool any = false;
    for (const uint32_t *slot = outputs.slots; outputs.count--; slot++) {
        if (*slot >= wanted.flow->slot_count)
            continue;
        any |= wanted.bits[*slot / 64] >> *slot % 64 & 1;
        wanted.bits[*slot / 64] &= ~((uint64_t)!is_guarded(op) << *slot % 64);
    }
    return any;
}

// `sets` has one for each step, one that stays empty, and a spare one. Gives whether any grew.
static bool sweep(const WgRoutine *routine, Rule *rule, uint64_t *sets, bool *results) {
    const WgFlow *flow = &routine->flow;
    size_t words = flow->slot_count / 64 + 1;
    Wanted wanted = {flow, sets + (flow->step_count + 1) * words};
    bool grew = false;
    for (size_t pc = flow->step_count; pc--;) {
        const WgOp *op = &routine->ops[pc];
        uint64_t *before = sets + pc * words;
        for (size_t word = 0; word < words; word++) {
            wanted.bits[word] = !op->step->target_count || is_guarded(op) ? before[words + word] : 0;
            for (uint32_t i = 0; i < op->step->target_count; i++)
                wanted.bits[word] |= sets[op->step->targets[i] * words + word];
        }
        results[pc] = take_results(wanted, op);
        rule(wanted, op, results[pc]);
        for (size_t word = 0; word < words; word++) {
            grew |= before[word] != wanted.bits[word];
            before[word] = wanted.bits[word];
        }
    }
    return grew;
}

static const bool *slice(const WgRoutine *routine, Rule *rule, WgArena *arena) {
    enum { MOST_SWEEPS = 32, MOST_WORDS = 1 << 20 };
    size_t words = ((size_t)routine->flow.step_count + 2) * (routine->flow.slot_count / 64 + 1);
    uint64_t *sets = words < MOST_WORDS ? calloc(words, sizeof *sets) : NULL;
    bool *results = sets ? wg_arena_alloc(arena, routine->flow.step_count, sizeof *results) : NULL;
    for (unsigned sweeps = 0; results && sweep(routine, rule, sets, results);)
        if (++sweeps == MOST_SWEEPS)
            results = NULL;
    free(sets);
    return results;
}

static void want_steering(Wanted wanted, const WgOp *op, bool result_is_wanted) {
    if (op->kind == WG_KIND_MOVE || result_is_wanted)
        want(wanted, wg_inputs_of(op));
    if (is_guarded(op))
        want(wanted, (WgSlots){&op->guard, 1});
}

const bool *wg_find_steering(const WgRoutine *routine, WgArena *arena) {
    return slice(routine, want_steering, arena);
}

static bool takes_nans_alike(const WgOp *op) {
    static const WgOpcodeId opcodes[] = {WG_OP_ADD, WG_OP_SUB, WG_OP_MUL,  WG_OP_FMA,
                                         WG_OP_DIV, WG_OP_RCP, WG_OP_SQRT, WG_OP_RSQRT,
                                         WG_OP_EX2, WG_OP_MIN, WG_OP_MAX,  WG_OP_SETP};
    const WgArithmetic *arithmetic = op->detail;
    bool is_listed = false;
    for (size_t i = 0; i < WG_COUNT(opcodes); i++)
        is_listed |= wg_instruction_is(op->instruction, opcodes[i]);
    return is_listed && arithmetic->alu.input_types[0] == WG_F32 &&
           !(arithmetic->alu.mode.flags & ~(RN | FTZ | APPROX | FULL | COMPARISON));
}

static bool passes_bits_on(const WgOp *op) {
    const WgArithmetic *arithmetic = op->detail;
    return arithmetic->registers_fit &&
           ((arithmetic->copies && !arithmetic->addend) || wg_instruction_is(op->instruction, WG_OP_SELP));
}

static void want_bits(Wanted wanted, const WgOp *op, bool result_is_wanted) {
    if (op->kind == WG_KIND_ARITHMETIC) {
        if (passes_bits_on(op) ? result_is_wanted : !takes_nans_alike(op))
            want(wanted, wg_inputs_of(op));
    } else if (op->kind == WG_KIND_MOVE || op->kind == WG_KIND_WARP) {
        want(wanted, wg_inputs_of(op));
        want(wanted, is_store(op) ? wg_outputs_of(op) : (WgSlots){0});
    } else if (op->kind == WG_KIND_BLOCK_BARRIER) {
        for (unsigned i = 0; i < op->instruction->operand_count; i++)
            want(wanted, op->operands[i]);
    } else if (op->kind != WG_KIND_BRANCH) {
        for (uint32_t word = 0; word < wanted.flow->live_words; word++)
            wanted.bits[word] |= op->step->live[word];
    }
}

const bool *wg_find_bit_uses(const WgRoutine *routine, WgArena *arena) {
    return slice(routine, want_bits, arena);
}
