#include "sim/fast/fixed.h"

#include "sim/machine/registers/special.h"

// Not one that could fault.
static bool loads_parameter(const WgInstruction *instruction) {
    if (!wg_instruction_is(instruction, WG_OP_LD) || instruction->space != WG_PARAM ||
        instruction->vector_size != 1)
        return false;
    const WgOperand *address = &instruction->operands[1], *base = address->items;
    uint64_t bytes = wg_type_bits(instruction->types[0]) / 8;
    const WgFunction *kernel = instruction->function;
    for (uint32_t i = 0;
         bytes && base->kind == WG_OPERAND_VARIABLE && !base->value && i < kernel->parameter_count; i++)
        if (kernel->parameters[i] == base->variable)
            return address->value < base->variable->size && address->value + bytes <= base->variable->size &&
                   (base->variable->offset + address->value) % bytes == 0;
    return false;
}

static bool are_launch_invariant(const WgOperand *operands, uint32_t count) {
    bool invariant = true;
    for (const WgOperand *operand = operands; operand < operands + count; operand++) {
        WgBinding binding;
        if (operand->kind == WG_OPERAND_SPECIAL)
            invariant &= wg_special_bind(operand->name, &binding) && wg_special_is_launch_invariant(&binding);
        else if (operand->kind == WG_OPERAND_VECTOR || operand->kind == WG_OPERAND_PAIR)
            invariant &= are_launch_invariant(operand->items, operand->count);
    }
    return invariant;
}

bool wg_is_launch_invariant(const WgInstruction *instruction) {
    bool computes =
        instruction->opcode->family == WG_FAMILY_ARITHMETIC || wg_instruction_is(instruction, WG_OP_CVTA);
    return computes ? are_launch_invariant(instruction->operands, instruction->operand_count)
                    : loads_parameter(instruction);
}
