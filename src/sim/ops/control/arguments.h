// The arguments and results of a call. Each is a .param variable in the caller's frame, or a register or a
// literal.
#pragma once

#include "sim/machine/op.h"

enum { WG_CALL_RESULTS, WG_CALL_CALLEE, WG_CALL_ARGUMENTS }; // operands

// NULL if the item is no variable.
const WgVariable *wg_call_variable(const WgOp *op, unsigned list, unsigned position);
uint64_t wg_call_argument(WgBlock *block, const WgOp *op, unsigned position, uint32_t thread);
void wg_set_call_result(WgBlock *block, const WgOp *op, const uint64_t *results); // by thread
