// The operands of a probed instruction, in the probe's own PTX.
#pragma once

#include "base/text.h"
#include "isa/ptx/module.h"

#include <inttypes.h>

static inline const WgRegister *wg_register_of(const WgInstruction *instruction, const WgOperand *operand) {
    return &instruction->function->registers[operand->index];
}

// Sets wg_wide to what an operand in brackets adds up to.
static inline void wg_write_address(WgText *ptx, const WgInstruction *instruction, const WgOperand *address) {
    const WgOperand *base = address->items;
    if (base->kind == WG_OPERAND_VARIABLE)
        wg_text_printf(ptx, "mov.u64 wg_wide, %s;\n", base->variable->name);
    else if (base->kind != WG_OPERAND_REGISTER)
        wg_text_add(ptx, "mov.u64 wg_wide, 0;\n");
    else
        wg_text_printf(ptx, "%s wg_wide, %s;\n",
                       wg_type_bits(wg_register_of(instruction, base)->type) == 64 ? "mov.b64"
                                                                                   : "cvt.u64.u32",
                       wg_register_of(instruction, base)->name);
    uint64_t offset = address->value + (base->kind == WG_OPERAND_REGISTER ? 0 : base->value);
    wg_text_printf(ptx, "add.s64 wg_wide, wg_wide, %" PRId64 ";\n", (int64_t)offset);
}
