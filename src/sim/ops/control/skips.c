// Threads that skip a barrier of the whole block, and go on into the code that follows it for the others.
// When they exit the barrier opens, just as after an early `return`; only their way tells the two apart.
// The lowest instruction runs first, so when others come to the barrier they still stand where they part.
#include "analysis/graph/walk.h"
#include "sim/ops/control/control.h"

enum { AFTER_BARRIER = 1, AFTER_SKIP = 2, AFTER_BOTH = 3 };

// An early `return` runs them too.
static bool is_destructor(const WgOperand *callee) {
    return callee->kind == WG_OPERAND_FUNCTION &&
           (strstr(callee->function->name, "D1Ev") || strstr(callee->function->name, "D2Ev"));
}

// Whether the instruction does some of the kernel's work, which can be seen outside the thread.
static bool has_effect(const WgInstruction *instruction) {
    if (wg_instruction_is(instruction, WG_OP_ST))
        return instruction->space != WG_LOCAL && instruction->space != WG_PARAM &&
               !wg_is_stack_access(instruction, 0);
    if (wg_instruction_is(instruction, WG_OP_CALL))
        return !is_destructor(&instruction->operands[1]);
    return instruction->opcode->access > WG_LOADS && !wg_instruction_is(instruction, WG_OP_STMATRIX);
}

static bool leaves(const WgInstruction *instruction) {
    return wg_instruction_does(instruction, WG_LEAVES);
}

// Those who skipped met no later barrier of the whole block. So they ran only steps from which they could
// leave the function without one: not, for example, the body of a loop that has a barrier at its end.
static void mark_ways_out(const WgRoutine *routine, uint8_t *marks) {
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t pc = routine->flow.step_count; pc--;) {
            const WgStep *step = &routine->flow.steps[pc];
            const WgInstruction *instruction = step->instruction;
            bool goes_on =
                instruction && (instruction->guard ||
                                (!step->target_count && routine->ops[pc].kind != WG_KIND_BLOCK_BARRIER));
            bool can_leave = (instruction && leaves(instruction)) || (goes_on && marks[pc + 1]);
            for (uint32_t i = 0; i < step->target_count; i++)
                can_leave |= marks[step->targets[i]] != 0;
            changed |= can_leave && !marks[pc];
            marks[pc] = can_leave;
        }
    }
}

// Marks the steps that can follow from `start` on, by way of those that are `allowed`; NULL allows all.
static void mark_from(WgWalk *walk, uint32_t start, const uint8_t *allowed, uint8_t mark, uint8_t *marks) {
    wg_walk_clear(walk);
    wg_walk_reach(walk, start);
    for (uint32_t pc; wg_walk_next(walk, &pc);) {
        if (allowed && !allowed[pc])
            continue;
        marks[pc] |= mark;
        wg_walk_pass(walk, pc);
    }
}

// Marks the steps that can only lead to where the skipping threads stood: they may have run those already.
static void mark_approach(const WgFlow *flow, const WgSkip *skip, uint8_t *marks) {
    for (uint32_t pc = skip->pc; pc--;) {
        const WgStep *step = &flow->steps[pc];
        bool approaches =
            !marks[pc] && pc != skip->barrier_pc && !(step->instruction && leaves(step->instruction));
        for (uint32_t i = 0; i < step->target_count; i++)
            approaches &= (marks[step->targets[i]] & AFTER_SKIP) != 0;
        if (!step->target_count || (step->instruction && step->instruction->guard))
            approaches &= (marks[pc + 1] & AFTER_SKIP) != 0;
        marks[pc] |= approaches ? AFTER_SKIP : 0;
    }
}

// In the function itself, not in what was inlined there. 0 without line information.
static uint32_t line_of(const WgInstruction *instruction) {
    const WgPlace *place = instruction->place;
    while (place && place->inlined_at)
        place = place->inlined_at;
    return place ? place->line : 0;
}

// The first work that both ways lead to, or NULL. An optimiser merges the end of an early exit's own work
// with the end of the others', so after such an exit a straight run with no load shows nothing.
static const WgInstruction *common_work(const WgSkip *skip, const uint8_t *marks) {
    const WgRoutine *routine = skip->frame->routine;
    const WgFlow *flow = &routine->flow;
    uint32_t barrier_line = line_of(flow->steps[skip->barrier_pc].instruction);
    const WgInstruction *work = NULL;
    bool exits_early = false, may_be_merged = !routine->function->source->debug;
    for (uint32_t i = 0; i < flow->step_count; i++) {
        uint32_t pc = (skip->pc + i) % flow->step_count;
        const WgInstruction *instruction = flow->steps[pc].instruction;
        if (!instruction)
            continue;
        if (marks[pc] == AFTER_SKIP) {
            exits_early |= line_of(instruction) <= barrier_line &&
                           !wg_instruction_is(instruction, WG_OP_BRA) &&
                           !wg_instruction_is(instruction, WG_OP_MOV);
        } else if (marks[pc] == AFTER_BOTH) {
            may_be_merged &= !instruction->guard &&
                             (!wg_instruction_is(instruction, WG_OP_LD) || instruction->space == WG_PARAM);
            work = !work && has_effect(instruction) ? instruction : work;
        }
    }
    return exits_early && may_be_merged ? NULL : work;
}

static bool both_return(const WgFlow *flow, const uint8_t *marks) {
    for (uint32_t pc = 0; pc < flow->step_count; pc++)
        if (marks[pc] == AFTER_BOTH && flow->steps[pc].instruction &&
            wg_instruction_is(flow->steps[pc].instruction, WG_OP_RET))
            return true;
    return false;
}

static const WgInstruction *find_common_work(WgBlock *block, WgSkip skip) {
    for (;;) {
        const WgRoutine *routine = skip.frame->routine;
        WgArena arena = {0};
        WgWalk walk;
        uint8_t *marks = wg_arena_alloc(&arena, routine->flow.step_count + 1, 1);
        uint8_t *ways_out = wg_arena_alloc(&arena, routine->flow.step_count + 1, 1);
        if (!marks || !ways_out || !wg_walk_open(&walk, &routine->flow.graph, &arena)) {
            wg_arena_free(&arena);
            wg_block_fail(block, NULL, "out of memory");
            return NULL;
        }
        mark_ways_out(routine, ways_out);
        mark_from(&walk, skip.barrier_pc + 1, NULL, AFTER_BARRIER, marks);
        mark_from(&walk, skip.pc, ways_out, AFTER_SKIP, marks);
        mark_approach(&routine->flow, &skip, marks);
        const WgInstruction *work = common_work(&skip, marks);
        bool go_on = !work && skip.frame->caller && both_return(&routine->flow, marks);
        wg_arena_free(&arena);
        if (!go_on)
            return work;
        skip.barrier_pc = skip.frame->call_pc;
        skip.pc = skip.barrier_pc + 1;
        skip.frame = skip.frame->caller;
    }
}

void wg_note_skips(WgBlock *block, const WgOp *barrier) {
    block->skip_count = 0;
    for (size_t i = 0; i < block->groups.count && block->skip_count < WG_MAX_SKIPS; i++) {
        const WgGroup *group = &block->groups.items[i];
        const WgFrame *frame = block->frame;
        uint32_t pc = block->pc - 1;
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): only depth 0 has no caller
        for (; frame->depth > group->frame->depth; frame = frame->caller)
            pc = frame->call_pc;
        const WgOp *next = &group->frame->routine->ops[group->pc];
        bool only_exits = !frame->caller && next->kind == WG_KIND_EXIT && !next->instruction->guard;
        if (group->state == WG_READY && frame == group->frame && group->pc > pc && !only_exits)
            block->skips[block->skip_count++] =
                (WgSkip){group->mask, barrier, frame, pc, group->pc, wg_mask_first(&block->running)};
    }
}

void wg_report_skips(WgBlock *block) {
    for (uint32_t i = 0; i < block->skip_count && !block->cluster->result.outcome; i++) {
        WgSkip *skip = &block->skips[i];
        WgMask ended = skip->threads;
        wg_mask_remove(&ended, &block->live);
        wg_mask_remove(&skip->threads, &ended);
        const WgInstruction *work = ended.warps ? find_common_work(block, *skip) : NULL;
        if (work)
            wg_block_fault(block, skip->barrier,
                           (WgFault){.kind = WG_FAULT_BARRIER_SKIPPED,
                                     .thread = skip->waiter,
                                     .count = wg_mask_count(&ended),
                                     .other_thread = wg_mask_first(&ended),
                                     .other_instruction = work});
    }
}
