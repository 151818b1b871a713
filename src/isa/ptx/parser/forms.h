// What the table says of one mnemonic, such as ld.shared.v2.f32: worked out once, and used for each
// instruction that has it.
#pragma once

#include "isa/ptx/parser/parser.h"

typedef enum WgSlotKind {
    WG_TAKES_SCALAR,
    WG_TAKES_PART,
    WG_TAKES_CONSTANT,
    WG_TAKES_PACKED,
    WG_TAKES_DATA,
    WG_TAKES_REGISTERS,
    WG_TAKES_MATRIX,
    WG_TAKES_ADDRESS,
    WG_TAKES_TENSOR,
    WG_TAKES_LABEL,
    WG_TAKES_LABELS,
    WG_TAKES_CALL,
} WgSlotKind;

typedef struct WgOperandSlot {
    WgSlotKind kind;
    unsigned min_bits, max_bits; // of a register; 1 is a predicate
    bool written, optional, may_pair;
} WgOperandSlot;

typedef struct WgMnemonic {
    WgInstruction pattern; // all that the mnemonic decides
    const char *name;
    WgOperandSlot slots[WG_PTX_MAX_OPERANDS];
    unsigned slot_count, required_count;
    unsigned space_count, tensor_rank;
    bool reads_carry, writes_carry, returns;
    const char *illegal; // why PTX has no access of this space, width and vector size; or NULL
    unsigned first_sm;   // that has such an access, where not all do
} WgMnemonic;

// Fails on an access that PTX does not have for the text's target.
const WgMnemonic *wg_ptx_form(WgParser *p, WgSlice mnemonic);

// Whether `word` fits a pattern of the table, in which `#` is a number and `*` one of x, y, z and w.
bool wg_ptx_matches(WgSlice pattern, WgSlice word);

// Checks the operands against the form, marks those that are written, and drops or adds braces around a
// lone scalar so that each kind has one shape.
void wg_ptx_check_operands(WgParser *p, const WgMnemonic *form, WgOperand *operands, unsigned count);
