// All that the handler of an instruction needs: decoding, registers, memory and definedness.
#pragma once

#include "sim/machine/block.h"
#include "sim/machine/decode.h"
#include "sim/machine/memory/address.h"
#include "sim/machine/memory/taint.h"
#include "sim/machine/registers/access.h"

// Whether an address operand is based on the stack pointer, as those of a debug build's variables are.
static inline bool wg_is_stack_access(const WgInstruction *instruction, unsigned operand) {
    const WgOperand *base = instruction->operands[operand].items;
    return base->kind == WG_OPERAND_REGISTER &&
           strcmp(instruction->function->registers[base->index].name, "%SP") == 0;
}
