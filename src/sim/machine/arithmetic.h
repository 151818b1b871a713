// The detail of an op of WG_KIND_ARITHMETIC. Its inputs are the op's `in`; those past the last repeat the
// first.
#pragma once

#include "sim/machine/program.h"

typedef struct WgArithmetic {
    WgAluOp alu;
    uint32_t outputs[WG_ALU_MAX_OPERANDS]; // slots
    uint8_t sizes[WG_ALU_MAX_OPERANDS];    // of the inputs' lanes: 4 or 8, or 0 for a predicate
    uint8_t out_size;
    uint8_t negated;         // a bit for each input written !p
    uint8_t provenance_rule; // a WgProvenanceRule
    bool registers_fit;      // no input is negated, and no register is wider than its type
    bool reads_clock;        // its input is a special register that changes with each reading
    bool copies;             // mov or cvta: the result is the input plus `addend`
    uint64_t addend;
} WgArithmetic;

static inline uint64_t wg_arithmetic_input(const WgArithmetic *arithmetic, const WgValue *value,
                                           unsigned input, uint32_t thread) {
    uint64_t bits = wg_lane(value, thread);
    return arithmetic->sizes[input] ? bits : (bits ^ arithmetic->negated >> input) & 1;
}
