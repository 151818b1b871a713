// Calls and returns. Arguments and results are copied between the two frames in local memory.
#include "sim/machine/branch_log.h"
#include "sim/machine/frame.h"
#include "sim/machine/grid.h"
#include "sim/machine/groups.h"
#include "sim/machine/memory/local.h"
#include "sim/ops/control/arguments.h"
#include "sim/ops/control/control.h"

static void pass_arguments(WgBlock *block, const WgOp *op, const WgFrame *callee) {
    const WgFunction *function = callee->routine->function;
    for (unsigned i = 0; i < WG_MIN(function->parameter_count, op->operands[WG_CALL_ARGUMENTS].count); i++) {
        const WgVariable *argument = wg_call_variable(op, WG_CALL_ARGUMENTS, i),
                         *parameter = function->parameters[i];
        uint32_t to = callee->local_start + parameter->offset;
        WG_EACH_THREAD (thread, block->mask) {
            if (argument)
                wg_local_copy(block, thread, to, block->frame->local_start + argument->offset,
                              WG_MIN(argument->size, parameter->size));
            else
                wg_local_store(block, thread, to, wg_operand(block, op, WG_CALL_ARGUMENTS, i),
                               WG_MIN(parameter->size, 8));
        }
    }
}

static void enter(WgBlock *block, const WgOp *op, const WgRoutine *routine) {
    WgFrame *frame = routine ? wg_frame_enter(block, routine, block->frame, &block->running) : NULL;
    if (!frame) {
        wg_block_outcome(block, op, routine ? WG_STACK_OVERFLOW : WG_ILLEGAL_INSTRUCTION);
        wg_run_exit(block, op);
        return;
    }
    pass_arguments(block, op, frame);
    wg_log_entry(block, routine->function->instructions);
    wg_count_outer_iteration(block);
    wg_suspend(block, &block->running, frame, 0, wg_burn_fuel(block) ? WG_YIELDED : WG_READY, 0);
    wg_stop_running(block);
}

static void run_direct_call(WgBlock *block, const WgOp *op) {
    enter(block, op, op->detail);
}

static void run_indirect_call(WgBlock *block, const WgOp *op) {
    const WgProgram *program = block->worker->program;
    const WgValue *pointer = wg_operand(block, op, WG_CALL_CALLEE, 0);
    wg_check_use(block, op, WG_USE_BRANCH, pointer, UINT64_MAX, block->mask);
    uint64_t address = wg_peel(block, pointer), index = address / 16 - 1;
    const WgRoutine *routine = index < program->module->function_count ? program->routine_of[index] : NULL;
    bool valid =
        routine && !routine->function->is_kernel && wg_function_address(routine->function) == address;
    enter(block, op, valid ? routine : NULL);
}

// The caller's other threads may need any of its registers, so every slot counts as live in other threads.
static void return_in_register(WgBlock *block, const WgOp *op, WgValue *value, uint32_t from,
                               uint32_t bytes) {
    block->live_in_others = block->worker->all_slots;
    wg_open(block, value);
    WG_EACH_THREAD (thread, block->mask) {
        wg_set_lane(value, thread, wg_local_load(block, thread, from, bytes));
        wg_set_taint(block, value, thread,
                     wg_load_taint(block, op, thread, wg_stack_location(block, thread, from), bytes));
    }
    block->live_in_others = block->live_in_suspended;
}

void wg_run_return(WgBlock *block, const WgOp *op) {
    WgFrame *frame = block->frame, *caller = frame->caller;
    const WgFunction *function = frame->routine->function;
    const WgOp *call = &caller->routine->ops[frame->call_pc];
    for (unsigned i = 0; i < WG_MIN(function->result_count, call->operands[WG_CALL_RESULTS].count); i++) {
        const WgVariable *receiver = wg_call_variable(call, WG_CALL_RESULTS, i),
                         *result = function->results[i];
        uint32_t from = frame->local_start + result->offset;
        if (!receiver)
            return_in_register(block, op, &caller->values[call->operands[WG_CALL_RESULTS].slots[i]], from,
                               WG_MIN(result->size, 8));
        else
            WG_EACH_THREAD (thread, block->mask)
                wg_local_copy(block, thread, caller->local_start + receiver->offset, from,
                              WG_MIN(receiver->size, result->size));
    }
    wg_suspend(block, &block->running, caller, frame->call_pc + 1, WG_READY, 0);
    wg_frame_leave(block, frame, wg_mask_count(&block->running));
    wg_stop_running(block);
}

// Each item is one slot, and each variable lies in the caller's frame.
static bool is_plain_list(const WgDecoder *decoder, const WgOp *op, unsigned list) {
    const WgOperand *operand = &op->instruction->operands[list];
    bool plain = op->operands[list].count == operand->count;
    for (unsigned i = 0; plain && i < operand->count; i++) {
        if (wg_call_variable(op, list, i))
            plain = wg_decoded_binding(decoder, op->operands[list].slots[i])->kind == WG_BIND_FRAME_ADDRESS;
        else if (list == WG_CALL_RESULTS)
            plain =
                operand->items[i].kind == WG_OPERAND_REGISTER || operand->items[i].kind == WG_OPERAND_SINK;
    }
    return plain;
}

bool wg_decode_call(WgDecoder *decoder, WgOp *op) {
    const WgOperand *callee = &op->instruction->operands[WG_CALL_CALLEE];
    if (!is_plain_list(decoder, op, WG_CALL_RESULTS) || !is_plain_list(decoder, op, WG_CALL_ARGUMENTS))
        return wg_decode_refuse(decoder, op);
    if (callee->kind != WG_OPERAND_FUNCTION) {
        op->handler = run_indirect_call;
        return true;
    }
    if (!callee->function->has_body)
        return wg_decode_system_call(decoder, op, callee->function);
    op->detail = decoder->program->routine_of[callee->function->index];
    op->handler = run_direct_call;
    return !callee->function->is_kernel || wg_decode_refuse(decoder, op);
}
