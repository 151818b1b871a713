// Follows provenance through arithmetic.
#include "sim/machine/provenance/provenance.h"

WgProvenanceRule wg_provenance_rule(const WgInstruction *instruction) {
    static const struct {
        WgOpcodeId opcode;
        WgProvenanceRule rule;
    } rules[] = {
        {WG_OP_ADD, WG_PROVENANCE_SUM},        {WG_OP_OR, WG_PROVENANCE_SUM},
        {WG_OP_XOR, WG_PROVENANCE_SUM},        {WG_OP_MOV, WG_PROVENANCE_SUM},
        {WG_OP_CVT, WG_PROVENANCE_SUM},        {WG_OP_CVTA, WG_PROVENANCE_SUM},
        {WG_OP_SUB, WG_PROVENANCE_DIFFERENCE}, {WG_OP_MAD, WG_PROVENANCE_ADDEND},
        {WG_OP_AND, WG_PROVENANCE_MASKED},     {WG_OP_SELP, WG_PROVENANCE_SELECTED},
    };
    for (unsigned i = 0; i < instruction->type_count; i++)
        if (wg_type_is_float(instruction->types[i]) || instruction->types[i] == WG_PRED)
            return WG_PROVENANCE_LOST;
    for (size_t i = 0; i < WG_COUNT(rules); i++)
        if (wg_instruction_is(instruction, rules[i].opcode))
            return rules[i].rule;
    return WG_PROVENANCE_LOST;
}

// A mask that keeps these bits of a shared address only rounds it.
static bool rounds(uint64_t mask) {
    const uint64_t upper_bits = 0x3f000;
    return (mask & upper_bits) == upper_bits;
}

static inline WgProvenance derive(const WgArithmetic *arithmetic, const WgValue *const in[3],
                                  uint32_t thread) {
    unsigned count = arithmetic->alu.input_count;
    WgProvenance a = wg_provenance(in[0], thread),
                 b = count > 1 ? wg_provenance(in[1], thread) : WG_NO_PROVENANCE;
    WgProvenance c = count > 2 ? wg_provenance(in[2], thread) : WG_NO_PROVENANCE;
    if (arithmetic->provenance_rule == WG_PROVENANCE_SELECTED)
        return wg_arithmetic_input(arithmetic, in[2], 2, thread) ? a : b;
    if (a == WG_AMBIGUOUS_PROVENANCE || b == WG_AMBIGUOUS_PROVENANCE || c == WG_AMBIGUOUS_PROVENANCE)
        return arithmetic->out_size ? WG_AMBIGUOUS_PROVENANCE : WG_NO_PROVENANCE;
    switch (arithmetic->provenance_rule) {
    case WG_PROVENANCE_SUM: return a && b ? WG_AMBIGUOUS_PROVENANCE : a | b;
    case WG_PROVENANCE_DIFFERENCE: return !b ? a : a == b ? WG_NO_PROVENANCE : WG_AMBIGUOUS_PROVENANCE;
    case WG_PROVENANCE_ADDEND: return a || b ? WG_AMBIGUOUS_PROVENANCE : c;
    case WG_PROVENANCE_MASKED:
        if (a && !b)
            return rounds(wg_lane(in[1], thread)) ? a : WG_NO_PROVENANCE;
        return b && !a && rounds(wg_lane(in[0], thread)) ? b : WG_NO_PROVENANCE;
    default: return WG_NO_PROVENANCE;
    }
}

// Whether the rule gives the same in every thread.
static bool is_alike(const WgArithmetic *arithmetic, const WgValue *const in[3]) {
    if (!(in[0]->provenance | in[1]->provenance | in[2]->provenance))
        return true;
    for (unsigned i = 0; i < 3; i++)
        if (in[i]->provenance == WG_MIXED_PROVENANCE)
            return arithmetic->out_size == 0;
    if (arithmetic->provenance_rule == WG_PROVENANCE_MASKED)
        return wg_is_uniform(in[0]->provenance ? in[1] : in[0]);
    return arithmetic->provenance_rule != WG_PROVENANCE_SELECTED || in[0]->provenance == in[1]->provenance ||
           wg_is_uniform(in[2]);
}

static __attribute__((noinline)) void derive_by_thread(WgBlock *block, const WgOp *op,
                                                       const WgValue *const in[3]) {
    WgProvenance provenances[WG_MAX_THREADS];
    WG_EACH_THREAD (thread, block->mask)
        provenances[thread] = derive(op->detail, in, thread);
    wg_set_provenances(block, &block->values[op->out], provenances);
}

bool wg_derive_one_provenance(const WgArithmetic *arithmetic, const WgValue inputs[3],
                              WgProvenance *provenance) {
    const WgValue *const in[3] = {&inputs[0], &inputs[1], &inputs[2]};
    if (!is_alike(arithmetic, in))
        return false;
    bool selects_alike =
        arithmetic->provenance_rule == WG_PROVENANCE_SELECTED && in[0]->provenance == in[1]->provenance;
    *provenance = !arithmetic->out_size ? WG_NO_PROVENANCE
                  : selects_alike       ? in[0]->provenance
                                        : derive(arithmetic, in, 0);
    return true;
}

void wg_derive_provenances(WgBlock *block, const WgOp *op) {
    const WgArithmetic *arithmetic = op->detail;
    WgValue *values = block->values;
    const WgValue *const in[3] = {&values[op->in[0]], &values[op->in[1]], &values[op->in[2]]};
    if (is_alike(arithmetic, in))
        wg_set_provenance(block, &values[op->out], derive(arithmetic, in, wg_mask_first(block->mask)));
    else
        derive_by_thread(block, op, in);
    for (unsigned i = 1; i < arithmetic->alu.output_count; i++)
        wg_set_provenance(block, &values[arithmetic->outputs[i]], WG_NO_PROVENANCE);
}
