// Calls and returns. Each argument and result is copied between the two frames, where it lies in a register
// or in local memory.
#include "sim/machine/branch_log.h"
#include "sim/machine/frame.h"
#include "sim/machine/grid.h"
#include "sim/machine/groups.h"
#include "sim/machine/memory/local.h"
#include "sim/ops/control/arguments.h"
#include "sim/ops/control/control.h"

// An argument or a result in one frame.
typedef struct Passed {
    WgValue *value; // NULL if it lies in local memory
    uint32_t address, bytes;
} Passed;

static Passed in_memory(const WgFrame *frame, const WgVariable *variable) {
    return (Passed){NULL, frame->local_start + variable->offset, (uint32_t)variable->size};
}

static Passed in_register(const WgFrame *frame, uint32_t slot) {
    return (Passed){&frame->values[slot], 0, frame->values[slot].slot_class == WG_SLOT_WIDE ? 8 : 4};
}

static Passed listed(const WgFrame *frame, const WgOp *call, unsigned list, unsigned position) {
    const WgVariable *variable = wg_call_variable(call, list, position);
    return variable ? in_memory(frame, variable) : in_register(frame, call->operands[list].slots[position]);
}

static void replace_register(const WgBlock *block, WgValue *to, const WgValue *from, uint32_t bytes) {
    if (!from->lane_offsets)
        memcpy(to->lanes, from->lanes, (size_t)wg_warps_end(block->mask->warps) * WG_WARP_SIZE * bytes);
    to->lane_offsets = from->lane_offsets;
    to->base = from->base;
    to->provenance = from->provenance;
    to->filled = to->tainted = to->splat_size = 0;
}

// The frame's other threads may need any of its registers, so every slot counts as live in other threads.
static void pass_to_register(WgBlock *block, const WgOp *op, WgValue *to, Passed from, uint32_t bytes) {
    WgProvenance provenances[WG_MAX_THREADS];
    block->live_in_others = block->worker->all_slots;
    wg_open_lanes(block, to);
    WG_EACH_THREAD (thread, block->mask) {
        wg_set_lane(to, thread,
                    from.value ? wg_lane(from.value, thread)
                               : wg_local_load(block, thread, from.address, bytes));
        provenances[thread] = from.value ? wg_provenance(from.value, thread)
                                         : wg_local_provenance_at(block, thread, from.address);
        if (block->tainted)
            wg_set_taint(block, to, thread,
                         from.value ? wg_taint(from.value, thread)
                                    : wg_load_taint(block, op, thread,
                                                    wg_stack_location(block, thread, from.address), bytes));
    }
    wg_set_provenances(block, to, provenances);
    block->live_in_others = block->live_in_suspended;
}

// `is_alone`: the running threads are all that the target's frame has.
static void pass(WgBlock *block, const WgOp *op, Passed to, Passed from, bool is_alone) {
    uint32_t bytes = WG_MIN(to.bytes, from.bytes);
    if (to.value && from.value && is_alone && to.value->slot_class == from.value->slot_class &&
        !from.value->tainted && from.value->provenance != WG_MIXED_PROVENANCE)
        replace_register(block, to.value, from.value, bytes);
    else if (to.value)
        pass_to_register(block, op, to.value, from, bytes);
    else if (from.value)
        WG_EACH_THREAD (thread, block->mask)
            wg_local_store(block, thread, to.address, from.value, bytes);
    else
        WG_EACH_THREAD (thread, block->mask)
            wg_local_copy(block, thread, to.address, from.address, bytes);
}

static void pass_arguments(WgBlock *block, const WgOp *op, const WgFrame *callee) {
    const WgFunction *function = callee->routine->function;
    const WgFlow *flow = &callee->routine->flow;
    for (unsigned i = 0; i < WG_MIN(function->parameter_count, op->operands[WG_CALL_ARGUMENTS].count); i++) {
        uint32_t reg = flow->parameter_registers ? flow->parameter_registers[i] : UINT32_MAX;
        Passed parameter = reg == UINT32_MAX ? in_memory(callee, function->parameters[i])
                                             : in_register(callee, flow->slot_of[reg]);
        pass(block, op, parameter, listed(block->frame, op, WG_CALL_ARGUMENTS, i), true);
    }
}

// The running threads go on in another frame. If they are the only ones, the scheduler has no choice to make.
static void switch_frame(WgBlock *block, WgFrame *frame, uint32_t pc, WgGroupState state) {
    if (state == WG_READY && !block->groups.count && block->worker->program->warps_run_together) {
        wg_stand_at(block, frame, pc);
        return;
    }
    wg_suspend(block, &block->running, frame, pc, state, 0);
    wg_stop_running(block);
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
    switch_frame(block, frame, 0, wg_burn_fuel(block) ? WG_YIELDED : WG_READY);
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

void wg_run_return(WgBlock *block, const WgOp *op) {
    WgFrame *frame = block->frame, *caller = frame->caller;
    const WgFunction *function = frame->routine->function;
    const WgOp *call = &caller->routine->ops[frame->call_pc];
    const WgInstruction *ret = op->instruction;
    uint32_t thread_count = wg_mask_count(&block->running);
    for (unsigned i = 0; i < WG_MIN(function->result_count, call->operands[WG_CALL_RESULTS].count); i++) {
        Passed result = i < ret->operand_count && ret->operands[i].kind == WG_OPERAND_REGISTER
                            ? in_register(frame, op->operands[i].slots[0])
                            : in_memory(frame, function->results[i]);
        pass(block, op, listed(caller, call, WG_CALL_RESULTS, i), result,
             thread_count == caller->thread_count);
    }
    switch_frame(block, caller, frame->call_pc + 1, WG_READY);
    wg_frame_leave(block, frame, thread_count);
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
