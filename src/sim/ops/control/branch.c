// Branches, and the choice of a handler for all that moves threads on.
#include "sim/machine/branch_log.h"
#include "sim/machine/grid.h"
#include "sim/machine/groups.h"
#include "sim/ops/control/control.h"

enum { CYCLES_A_LOOP = 64, POLLS_A_TURN = 256, CONTENDED_POLLS_A_TURN = 4 };

static bool has_polled_enough(WgBlock *block) {
    return --block->poll_fuel % (block->cluster->contended ? CONTENDED_POLLS_A_TURN : POLLS_A_TURN) == 0;
}

// The running threads go round a loop, or yield so that those they wait for can run.
static void loop_back(WgBlock *block, const WgOp *op, uint32_t target) {
    WgLoopKind loop = op->step->loop;
    block->pc = target;
    block->clock += CYCLES_A_LOOP;
    if (op->ends_outer_iteration)
        wg_count_outer_iteration(block);
    block->cluster->global_polls += op->polls;
    block->cluster->looped |= loop != WG_LOOP_WAITS;
    if (wg_burn_fuel(block) || loop == WG_LOOP_WAITS || (loop == WG_LOOP_POLLS && has_polled_enough(block))) {
        wg_suspend_here(block, &block->running, target, WG_YIELDED);
        wg_stop_running(block);
    }
}

static inline void jump(WgBlock *block, const WgOp *op, uint32_t target) {
    if (target < block->pc)
        loop_back(block, op, target);
    else
        block->pc = target;
}

static void run_jump(WgBlock *block, const WgOp *op) {
    jump(block, op, op->out);
}

// Of the two sides, the one at the lower instruction runs first.
static void run_branch(WgBlock *block, const WgOp *op) {
    const WgValue *guard = &block->values[op->guard];
    uint32_t target = op->out;
    if (wg_is_uniform(guard)) {
        bool is_taken = (guard->base & 1) != op->guard_negated;
        wg_log_uniform_branch(block, op, is_taken);
        if (is_taken)
            jump(block, op, target);
        return;
    }
    bool backward = target < block->pc;
    WgMask later;
    wg_split_by(block, guard, op->guard_negated ^ backward, &block->running, &later, &block->running);
    wg_log_branch(block, op, backward ? &block->running : &later, backward ? &later : &block->running);
    if (!block->running.warps) {
        block->running = later;
        block->pc = backward ? block->pc : target;
        return;
    }
    wg_suspend_here(block, &later, backward ? block->pc : target, WG_READY);
    if (backward)
        loop_back(block, op, target);
}

static void run_indexed_branch(WgBlock *block, const WgOp *op) {
    const WgValue *selector = wg_operand(block, op, 0, 0);
    wg_check_use(block, op, WG_USE_BRANCH, selector, UINT32_MAX, block->mask);
    WgMask others = block->running;
    uint32_t index = (uint32_t)wg_peel(block, selector);
    if (index < op->step->target_count) {
        const WgInstruction *branch = op->instruction;
        wg_log_entry(block, &branch->function->instructions[branch->operands[1].items[index].index]);
        wg_mask_remove(&others, &block->running);
        if (wg_branch_log(block))
            wg_tell_branch(block, op, &block->running, &others);
        jump(block, op, op->step->targets[index]);
        return;
    }
    wg_block_outcome(block, op, WG_ILLEGAL_INSTRUCTION);
    wg_run_exit(block, op);
}

static void run_trap(WgBlock *block, const WgOp *op) {
    wg_block_outcome(block, op, WG_TRAPPED);
    wg_run_exit(block, op);
}

static void run_nanosleep(WgBlock *block, const WgOp *op) {
    block->clock += (uint32_t)wg_lane(wg_operand(block, op, 0, 0), wg_mask_first(block->mask));
}

static bool holds_a_loop(const WgStep *first, const WgStep *last) {
    for (const WgStep *step = first; step < last; step++)
        if (step->loop != WG_NO_LOOP)
            return true;
    return false;
}

// A weak load, such as __ldcg, polls too if its loop has a fence or a pause.
static bool may_load_global(const WgStep *first, const WgStep *last) {
    for (const WgStep *step = first; step < last; step++) {
        const WgInstruction *load = step->instruction;
        if (load && (load->space == WG_GLOBAL || load->space == WG_GENERIC) &&
            wg_instruction_is(load, WG_OP_LD) && !wg_polls(load) && !wg_instruction_has(load, WG_MOD_NC))
            return true;
    }
    return false;
}

bool wg_decode_control(WgDecoder *decoder, WgOp *op) {
    const WgInstruction *instruction = op->instruction;
    op->steers = true;
    if (!instruction || wg_instruction_is(instruction, WG_OP_BRA)) {
        op->out = op->step->targets[0];
        const WgStep *target = &decoder->routine->flow.steps[op->out];
        op->ends_outer_iteration = holds_a_loop(target, op->step);
        op->polls = op->step->loop == WG_LOOP_WAITS && may_load_global(target, op->step);
        decoder->program->polls |= op->polls;
        op->kind = WG_KIND_BRANCH;
        op->run_one = op->handler = instruction && instruction->guard ? run_branch : run_jump;
    } else if (wg_instruction_is(instruction, WG_OP_BRX_IDX)) {
        op->handler = run_indexed_branch;
    } else if (wg_instruction_is(instruction, WG_OP_CALL)) {
        return wg_decode_call(decoder, op);
    } else if (wg_instruction_is(instruction, WG_OP_RET) && !decoder->routine->function->is_kernel) {
        op->handler = wg_run_return;
    } else if (wg_instruction_is(instruction, WG_OP_RET) || wg_instruction_is(instruction, WG_OP_EXIT)) {
        op->kind = WG_KIND_EXIT;
        op->handler = wg_run_exit;
    } else if (wg_instruction_is(instruction, WG_OP_NANOSLEEP)) {
        op->handler = run_nanosleep;
    } else {
        op->handler = run_trap;
    }
    return true;
}
