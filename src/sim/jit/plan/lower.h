// Arithmetic instructions as operations on vectors. The lane functions of src/isa/alu are the reference
// version, and every bit must agree with them. A form that is missing here is left to the interpreter.
#pragma once

#include "isa/alu/form.h"
#include "sim/jit/plan/dataflow.h"

// One instruction, for one vector's worth of threads. A predicate is a lane of all ones or all zeros.
typedef struct WgLowering {
    WgDataflow *graph;
    const WgInstruction *instruction;
    const WgAluOp *alu;
    WgVector in[WG_ALU_MAX_OPERANDS], out[WG_ALU_MAX_OPERANDS];
} WgLowering;

// Each sets `out`, or gives false.
bool wg_lower_integers(WgLowering *lowering); // with moves, selections and logic, of any type
bool wg_lower_floats(WgLowering *lowering);

static inline bool wg_lowers(const WgLowering *lowering, WgOpcodeId opcode) {
    return wg_instruction_is(lowering->instruction, opcode);
}

static inline bool wg_has_flags(const WgLowering *lowering, uint64_t flags) {
    return lowering->alu->mode.flags & flags;
}

static inline bool wg_has_only_flags(const WgLowering *lowering, uint64_t flags) {
    return !wg_has_flags(lowering, ~flags);
}

// The low `bits` of each lane, extended to 32.
WgNodeId wg_extend_lanes(WgDataflow *graph, WgNodeId a, unsigned bits, bool is_signed);
// Gives a setp its results, from the lanes in which the comparison holds.
void wg_lower_truth(WgLowering *lowering, WgNodeId holds);
