// Instructions from their text, and what a GPU computed for them; see tests/hardware/arithmetic.
#pragma once

#include "isa/alu/alu.h"

enum { MAX_ROWS = 1152 };

// Registers are %p0 (predicates), %c0, %h0, %r0, %d0 and %q0 (8 to 128 bits), up to 7 of each.
WgModule *parse_instruction(const char *text, const WgInstruction **instruction);
// As an atomic operation where it is one.
bool decode_text(const char *text, WgSimdLevel level, WgAluOp *op, WgError *error);

typedef struct Recorded {
    const char *text;
    WgAluOp op;
    unsigned row_count;
    uint64_t inputs[MAX_ROWS][WG_ALU_MAX_OPERANDS]; // literals included
    uint64_t outputs[MAX_ROWS][WG_ALU_MAX_OPERANDS];
    uint64_t output_masks[WG_ALU_MAX_OPERANDS]; // the bits that each result's register has
} Recorded;

// Calls `agrees` with each recorded instruction that `wanted` accepts, and fails the test if any does not
// agree. Gives how many there were.
unsigned check_recorded(bool (*wanted)(const char *text), bool (*agrees)(const Recorded *recorded));
void print_difference(const Recorded *recorded, unsigned row, uint64_t expected, uint64_t actual);
