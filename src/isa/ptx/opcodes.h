// The instruction table, which drives parsing, validation and the list in docs/support.md.
//
// `modifiers` and `types` are groups set apart by spaces. A group lists alternatives, `a|b`, and takes one of
// them; in braces it may be left out. `#` stands for a number. Modifiers come in any order, types in this
// one.
//
// `operands` has a word for each operand: `[=]KIND[|pred][?][@a,b]`. `=` marks one that is written, `|pred`
// one that may be a pair, `?` one that may be left out, and `@a,b` one that is there exactly when one of
// those modifiers is. The kinds:
//
//     T, T1          a scalar as wide as the first or second type; with `+`, at least as wide
//     wide           like T, but twice as wide with the modifier `wide`
//     pred, b16 ...  a scalar of that type
//     int, any       a scalar of up to 64 bits that is no predicate; or that may be one
//     part           like b32, or some bytes or halves of a register, as in `a.b0`; in vmad, also `-a`
//     imm            an integer constant
//     packed         like T, or a vector whose items add up to it
//     data           like T+, or as many of them as the modifier v2, v4 or v8 says
//     regs           a vector; a lone scalar becomes a vector of one
//     matrix         a vector, or a descriptor of 64 bits
//     addr, tensor   [address]; [map, {coordinates}]
//     label, labels  a branch target; a table of them
//     call           everything that a call has
#pragma once

#include "isa/ptx/module.h"

#define WG_PTX_VERSION 9.0 // the newest that the table describes

extern const WgOpcode wg_opcodes[];
extern const size_t wg_opcode_count;

// The special registers, without the `%`. `#` stands for a number and `.*` for `.x`, `.y`, `.z` or `.w`.
extern const char *const wg_special_registers[];
extern const size_t wg_special_register_count;
