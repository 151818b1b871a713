// What the parts of arithmetic share: the plain handlers, provenances, taints and the fast paths on lane
// offsets.
#pragma once

#include "sim/machine/op.h"

// How the shared variable behind an address passes from the inputs to the result.
typedef enum WgProvenanceRule {
    WG_PROVENANCE_LOST,
    WG_PROVENANCE_SUM,        // from the one input that has any: add, or, xor, cvt, mov
    WG_PROVENANCE_DIFFERENCE, // sub
    WG_PROVENANCE_ADDEND,     // mad
    WG_PROVENANCE_MASKED,     // and: kept by rounding down, lost with the upper bits
    WG_PROVENANCE_SELECTED,   // selp
} WgProvenanceRule;

// How undefined bits pass.
typedef enum WgTaintRule {
    WG_TAINT_ALL,     // any undefined bit spoils the whole result
    WG_TAINT_HALVES,  // the same for each half of packed values
    WG_TAINT_PACK,    // the first input spoils the upper half, the second the lower
    WG_TAINT_BITWISE, // each bit of the result depends on at most one bit of each data input
    WG_TAINT_CARRY,   // an undefined bit spoils those above it
    WG_TAINT_PRODUCT, // the same, but a factor of 0 decides
} WgTaintRule;

typedef struct WgArithmetic {
    WgAluOp alu;
    uint32_t outputs[WG_ALU_MAX_OPERANDS]; // slots; the inputs' are the op's `in`
    uint8_t sizes[WG_ALU_MAX_OPERANDS];    // of the inputs' lanes; 0 for a predicate
    uint8_t negated;                       // a bit for each input written !p
    uint8_t data_inputs;                   // for WG_TAINT_BITWISE; the others steer, like a shift's count
    uint8_t out_size;
    uint16_t strides[WG_ALU_MAX_OPERANDS], out_stride; // the bytes of a warp
    bool may_stay_symbolic;                            // one integer or predicate result
    WgProvenanceRule provenance_rule;
    WgTaintRule taint_rule;
    uint64_t addend; // of a copy

    // For fast/symbolic.c.
    uint8_t comparison;
    bool is_signed;
    uint64_t ignored_bits; // of the inputs
} WgArithmetic;

static inline uint64_t wg_arithmetic_input(const WgArithmetic *arithmetic, const WgValue *value,
                                           unsigned input, uint32_t thread) {
    uint64_t bits = wg_lane(value, thread);
    return arithmetic->sizes[input] ? bits : (bits ^ arithmetic->negated >> input) & 1;
}

// Computes the results for block->mask, as arrays of lanes. Provenances and taints are the caller's.
void wg_compute_lanes(WgBlock *block, const WgOp *op);
// The one result for all the block's warps, into `out`, where the instruction has a vector function.
void wg_compute_all_warps(WgBlock *block, const WgOp *op, void *out);

// A copy of a register plus a constant: mov and cvta.
bool wg_decode_copy(WgDecoder *decoder, WgOp *op, uint64_t addend);

WgProvenanceRule wg_provenance_rule(const WgInstruction *instruction);
void wg_derive_provenances(WgBlock *block, const WgOp *op);

// wg_derive_provenances for one result, with the commonest cases inline. Call before computing, since the
// result may overwrite an input.
static inline void wg_pass_provenances(WgBlock *block, const WgOp *op) {
    const WgArithmetic *arithmetic = op->detail;
    WgValue *values = block->values;
    WgProvenance a = values[op->in[0]].provenance, b = values[op->in[1]].provenance;
    if (!(a | b | values[op->in[2]].provenance))
        wg_set_provenance(block, &values[op->out], WG_NO_PROVENANCE);
    else if (arithmetic->provenance_rule == WG_PROVENANCE_SUM && arithmetic->alu.input_count == 2 &&
             !(a && b) && (a | b) < WG_AMBIGUOUS_PROVENANCE)
        wg_set_provenance(block, &values[op->out], a | b);
    else
        wg_derive_provenances(block, op);
}

void wg_choose_taint_rule(const WgInstruction *instruction, WgArithmetic *arithmetic);
void wg_pass_taints(WgBlock *block, const WgOp *op);

// The handler that works on lane offsets where it can.
WgHandler *wg_choose_symbolic_handler(const WgOp *op, WgArithmetic *arithmetic);
