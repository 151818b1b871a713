#include "sim/ops/control/arguments.h"

#include "sim/machine/memory/local.h"

const WgVariable *wg_call_variable(const WgOp *op, unsigned list, unsigned position) {
    const WgOperand *item = &op->instruction->operands[list].items[position];
    return item->kind == WG_OPERAND_VARIABLE && item->variable->space == WG_PARAM ? item->variable : NULL;
}

uint64_t wg_call_argument(WgBlock *block, const WgOp *op, unsigned position, uint32_t thread) {
    const WgVariable *variable = wg_call_variable(op, WG_CALL_ARGUMENTS, position);
    if (!variable)
        return wg_lane(wg_operand(block, op, WG_CALL_ARGUMENTS, position), thread);
    return wg_local_load(block, thread, block->frame->local_start + variable->offset,
                         WG_MIN(variable->size, 8));
}

void wg_set_call_result(WgBlock *block, const WgOp *op, const uint64_t *results) {
    if (!op->operands[WG_CALL_RESULTS].count)
        return;
    const WgVariable *variable = wg_call_variable(op, WG_CALL_RESULTS, 0);
    WgValue *value = wg_operand(block, op, WG_CALL_RESULTS, 0);
    if (!variable)
        wg_open(block, value);
    WG_EACH_THREAD (thread, block->mask) {
        WgValue result = {.lane_offsets = &wg_uniform, .base = results[thread], .slot_class = WG_SLOT_WIDE};
        if (variable)
            wg_local_store(block, thread, block->frame->local_start + variable->offset, &result,
                           WG_MIN(variable->size, 8));
        else
            wg_set_lane(value, thread, results[thread]);
    }
}
