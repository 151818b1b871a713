// What the handlers of the asynchronous instructions share.
#pragma once

#include "isa/tensor/reduce.h"
#include "sim/machine/op.h"

WgReduction wg_decode_reduction(const WgInstruction *instruction);
WgTensorElement wg_element_of(WgType type);

// One thread's address in an operand in brackets. The caller adds the size and the alignment.
static inline WgExtent wg_operand_extent(const WgBlock *block, const WgOp *op, unsigned operand,
                                         uint32_t thread, WgSpace space, WgAccessKind kind) {
    const WgValue *base = wg_operand(block, op, operand, 0);
    uint64_t address = wg_lane(base, thread) + op->instruction->operands[operand].value;
    return (WgExtent){.space = space,
                      .kind = kind,
                      .address =
                          space == WG_SHARED || space == WG_SHARED_CLUSTER ? (uint32_t)address : address,
                      .provenance = wg_provenance(base, thread)};
}

// Moves the threads in which `value` is the same as in the first from `left` to `alike`. Gives the first.
uint32_t wg_take_alike(WgMask *left, const WgValue *value, WgMask *alike);

// Definedness, for a copy or a reduction into global memory. Gives whether undefined bytes were used.
bool wg_copy_out(WgBlock *block, const WgOp *op, uint32_t thread, WgLocation to, WgLocation from,
                 uint32_t bytes, bool reduces);
