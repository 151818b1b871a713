// Tells apart the loops that cannot see other threads, those that can, and those that do nothing but wait.
//
// A value "varies" when it can differ from one turn of a loop to the next though memory stays the same. A
// loop waits when nothing that varies decides what it polls or whether it ends.
#include "analysis/flow/analysis.h"
#include "base/bits.h"

#include <string.h>

// Larger loops are not worth the time: they do more than wait.
enum { MAX_WAIT_STEPS = 1024, MAX_WAIT_LOOPS = 16 };

static bool tests_mbarrier(const WgInstruction *instruction) {
    return wg_polls(instruction) && wg_instruction_does(instruction, WG_USES_MBARRIER);
}

static bool suggests_waiting(const WgInstruction *instruction) {
    return wg_polls(instruction) || wg_instruction_does(instruction, WG_PAUSES) ||
           wg_instruction_is(instruction, WG_OP_CALL);
}

static bool reads_memory(const WgInstruction *instruction) {
    return wg_polls(instruction) ||
           (instruction->opcode->family == WG_FAMILY_MEMORY && instruction->opcode->access == WG_LOADS);
}

// Whether doing it again and again keeps changing memory.
static bool atomic_accumulates(const WgInstruction *atom) {
    const WgOperand *value = &atom->operands[2];
    if (wg_instruction_has(atom, WG_MOD_ADD) || wg_instruction_has(atom, WG_MOD_XOR))
        return value->kind != WG_OPERAND_INTEGER || value->value;
    return wg_instruction_has(atom, WG_MOD_INC) || wg_instruction_has(atom, WG_MOD_DEC);
}

// Whether other threads, or a later turn, can tell that it ran.
static bool has_effect(const WgInstruction *instruction) {
    switch (instruction->opcode->family) {
    case WG_FAMILY_ARITHMETIC:
    case WG_FAMILY_HINT:
    case WG_FAMILY_WARP: return false;
    case WG_FAMILY_MEMORY:
        if (wg_instruction_is(instruction, WG_OP_ATOM))
            return atomic_accumulates(instruction);
        return !instruction->operands[0].written || wg_instruction_is(instruction, WG_OP_ALLOCA);
    case WG_FAMILY_CONTROL: return wg_instruction_is(instruction, WG_OP_CALL);
    case WG_FAMILY_SYNC: return !wg_instruction_does(instruction, WG_PAUSES);
    default: return !tests_mbarrier(instruction);
    }
}

static bool varies_by_itself(const WgInstruction *instruction) {
    for (unsigned i = 0; i < instruction->operand_count; i++) {
        const WgOperand *operand = &instruction->operands[i];
        if (operand->kind == WG_OPERAND_SPECIAL &&
            (strstr(operand->name, "%clock") || strstr(operand->name, "%globaltimer") ||
             strstr(operand->name, "%pm")))
            return true;
    }
    return wg_instruction_is(instruction, WG_OP_ACTIVEMASK);
}

typedef struct Variation {
    const WgAnalysis *analysis;
    const WgLoopSpan *loop;
    uint32_t *marks, mark; // by register: it varies if it has this loop's mark
} Variation;

// What a loop writes, and also finds alive at its top, is carried over from the turn before.
static void mark_carried(Variation *variation, const WgLoopSpan *loop) {
    const WgAnalysis *analysis = variation->analysis;
    const uint64_t *live = analysis->steps[loop->first].live;
    for (uint32_t step = loop->first; step <= loop->last; step++) {
        const WgIndices *written = &analysis->registers[step].written;
        for (uint32_t i = 0; i < written->count; i++) {
            uint32_t slot = analysis->flow->slot_of[written->items[i]];
            if (live[slot / 64] >> slot % 64 & 1)
                variation->marks[written->items[i]] = variation->mark;
        }
    }
}

static bool reads_varying(const Variation *variation, uint32_t step) {
    const WgIndices *read = &variation->analysis->registers[step].read;
    for (uint32_t i = 0; i < read->count; i++)
        if (variation->marks[read->items[i]] == variation->mark)
            return true;
    const WgInstruction *instruction = variation->analysis->steps[step].instruction;
    return instruction && varies_by_itself(instruction);
}

static bool may_leave(const WgLoopSpan *loop, const WgStep *step, bool is_last) {
    for (uint32_t i = 0; i < step->target_count; i++)
        if (step->targets[i] > loop->last)
            return true;
    const WgInstruction *instruction = step->instruction;
    return instruction &&
           ((is_last && instruction->guard) || wg_instruction_is(instruction, WG_OP_RET) ||
            wg_instruction_is(instruction, WG_OP_EXIT) || wg_instruction_is(instruction, WG_OP_TRAP));
}

static bool exits_and_polls_are_steady(Variation *variation) {
    const WgAnalysis *analysis = variation->analysis;
    const WgLoopSpan *loop = variation->loop;
    uint32_t rejoin = 0; // whether the steps before this one run depends on something that varies
    for (uint32_t i = loop->first; i <= loop->last; i++) {
        const WgStep *step = &analysis->steps[i];
        if (i >= rejoin && !reads_varying(variation, i))
            continue;
        if (may_leave(loop, step, i == loop->last) || (step->instruction && reads_memory(step->instruction)))
            return false;
        for (uint32_t j = 0; j < step->target_count; j++)
            rejoin = WG_MAX(rejoin, step->targets[j]);
        for (uint32_t j = 0; j < analysis->registers[i].written.count; j++)
            variation->marks[analysis->registers[i].written.items[j]] = variation->mark;
    }
    return true;
}

static bool only_waits(Variation *variation) {
    const WgLoopSpan *loops = variation->analysis->loops, *loop = variation->loop;
    if (loop->last - loop->first >= MAX_WAIT_STEPS)
        return false;
    for (size_t end = (size_t)(loop - loops) + 1, count = 0; end && loops[end - 1].first >= loop->first;
         end--) {
        if (++count > MAX_WAIT_LOOPS)
            return false;
        mark_carried(variation, &loops[end - 1]);
    }
    return exits_and_polls_are_steady(variation);
}

bool wg_flow_classify_loops(WgAnalysis *analysis) {
    uint32_t count = analysis->flow->step_count;
    uint32_t *polls_before = wg_flow_indices(analysis, count + 1, 0);
    uint32_t *effects_before = wg_flow_indices(analysis, count + 1, 0);
    uint32_t *marks = wg_flow_indices(analysis, analysis->function->register_count, 0);
    if (!polls_before || !effects_before || !marks)
        return false;
    for (uint32_t i = 0; i < count; i++) {
        const WgInstruction *instruction = analysis->steps[i].instruction;
        polls_before[i + 1] = polls_before[i] + (instruction && suggests_waiting(instruction));
        effects_before[i + 1] = effects_before[i] + (instruction && has_effect(instruction));
    }
    for (uint32_t i = 0; i < analysis->loop_count; i++) {
        const WgLoopSpan *loop = &analysis->loops[i];
        WgLoopKind *kind = &analysis->steps[loop->last].loop;
        Variation variation = {.analysis = analysis, .loop = loop, .marks = marks, .mark = i + 1};
        if (polls_before[loop->last + 1] == polls_before[loop->first])
            *kind = WG_LOOP_PLAIN;
        else if (effects_before[loop->last + 1] == effects_before[loop->first] && only_waits(&variation))
            *kind = WG_LOOP_WAITS;
        else
            *kind = WG_LOOP_POLLS;
    }
    return true;
}
