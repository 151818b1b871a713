// What the decoder of an instruction works with. It finds the op's `operands` filled in, and sets at least
// `handler`.
#pragma once

#include "sim/machine/program.h"

#include <string.h>

// The state of decoding one function.
typedef struct WgDecoder {
    WgProgram *program;
    WgRoutine *routine;
    WG_VEC(WgBinding) bindings;
    WgMap binding_slots;
    WgError *error;
} WgDecoder;

// The table of instructions names a decoder for each.
typedef bool WgDecode(WgDecoder *decoder, WgOp *op);
#define OPCODE(ID, NAME, FAMILY, DECODER, ...) WgDecode wg_decode_##DECODER;
#include "isa/ptx/opcodes.def"
#undef OPCODE

// Zeroed memory that lasts as long as the program; NULL, with the error set, when memory runs out.
void *wg_decode_allocate(WgDecoder *decoder, size_t count, size_t item_size);
// The same for the op's `detail`.
void *wg_decode_detail(WgDecoder *decoder, WgOp *op, size_t size);
// Finds or makes the slot of a binding.
bool wg_decode_binding(WgDecoder *decoder, WgBinding binding, uint32_t *slot);
// NULL for a register's slot. It lasts until the next binding is made.
const WgBinding *wg_decoded_binding(const WgDecoder *decoder, uint32_t slot);
WgSlotClass wg_decoded_class(const WgDecoder *decoder, uint32_t slot);
// The space in which an instruction's address lies here: parameters are in global or in local memory.
WgSpace wg_decode_space(const WgDecoder *decoder, const WgOp *op, unsigned address_operand);
// Refuses the op's instruction by name and place. Gives false.
bool wg_decode_refuse(WgDecoder *decoder, const WgOp *op);

// Whether an address operand is based on the stack pointer, as those of a debug build's variables are.
static inline bool wg_is_stack_access(const WgInstruction *instruction, unsigned operand) {
    const WgOperand *base = instruction->operands[operand].items;
    return base->kind == WG_OPERAND_REGISTER &&
           strcmp(instruction->function->registers[base->index].name, "%SP") == 0;
}
