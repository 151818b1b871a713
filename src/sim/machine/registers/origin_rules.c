// Follows, through arithmetic, the shared variable from which an address derives. Where a rule cannot be sure
// the origin is lost, and the address is judged by where it points.
#include "sim/ops/arithmetic.h"

WgOriginRule wg_origin_rule(const WgInstruction *instruction) {
    static const struct {
        const char *opcode;
        WgOriginRule rule;
    } rules[] = {
        {"add", WG_ORIGIN_SUM},        {"or", WG_ORIGIN_SUM},     {"xor", WG_ORIGIN_SUM},
        {"mov", WG_ORIGIN_SUM},        {"cvt", WG_ORIGIN_SUM},    {"cvta", WG_ORIGIN_SUM},
        {"sub", WG_ORIGIN_DIFFERENCE}, {"mad", WG_ORIGIN_ADDEND}, {"and", WG_ORIGIN_MASKED},
        {"selp", WG_ORIGIN_SELECTED},
    };
    for (unsigned i = 0; i < instruction->type_count; i++)
        if (wg_type_is_float(instruction->types[i]) || instruction->types[i] == WG_PRED)
            return WG_ORIGIN_LOST;
    for (size_t i = 0; i < WG_COUNT(rules); i++)
        if (wg_instruction_is(instruction, rules[i].opcode))
            return rules[i].rule;
    return WG_ORIGIN_LOST;
}

// A mask that keeps these bits of a shared address only rounds it.
static bool rounds(uint64_t mask) {
    const uint64_t upper_bits = 0x3f000;
    return (mask & upper_bits) == upper_bits;
}

static inline WgOrigin derive(const WgArithmetic *arithmetic, const WgValue *const in[3], uint32_t thread) {
    unsigned count = arithmetic->alu.input_count;
    WgOrigin a = wg_origin(in[0], thread), b = count > 1 ? wg_origin(in[1], thread) : WG_NO_ORIGIN;
    WgOrigin c = count > 2 ? wg_origin(in[2], thread) : WG_NO_ORIGIN;
    if (arithmetic->origin_rule == WG_ORIGIN_SELECTED)
        return wg_arithmetic_input(arithmetic, in[2], 2, thread) ? a : b;
    if (a == WG_AMBIGUOUS_ORIGIN || b == WG_AMBIGUOUS_ORIGIN || c == WG_AMBIGUOUS_ORIGIN)
        return arithmetic->out_size ? WG_AMBIGUOUS_ORIGIN : WG_NO_ORIGIN;
    switch (arithmetic->origin_rule) {
    case WG_ORIGIN_SUM: return a && b ? WG_AMBIGUOUS_ORIGIN : a | b;
    case WG_ORIGIN_DIFFERENCE: return !b ? a : a == b ? WG_NO_ORIGIN : WG_AMBIGUOUS_ORIGIN;
    case WG_ORIGIN_ADDEND: return a || b ? WG_AMBIGUOUS_ORIGIN : c;
    case WG_ORIGIN_MASKED:
        if (a && !b)
            return rounds(wg_lane(in[1], thread)) ? a : WG_NO_ORIGIN;
        return b && !a && rounds(wg_lane(in[0], thread)) ? b : WG_NO_ORIGIN;
    default: return WG_NO_ORIGIN;
    }
}

// Whether the rule gives the same in every thread.
static bool is_alike(const WgArithmetic *arithmetic, const WgValue *const in[3]) {
    if (!(in[0]->origin | in[1]->origin | in[2]->origin))
        return true;
    for (unsigned i = 0; i < 3; i++)
        if (in[i]->origin == WG_MIXED_ORIGIN)
            return arithmetic->out_size == 0;
    if (arithmetic->origin_rule == WG_ORIGIN_MASKED)
        return wg_is_uniform(in[0]->origin ? in[1] : in[0]);
    return arithmetic->origin_rule != WG_ORIGIN_SELECTED || in[0]->origin == in[1]->origin ||
           wg_is_uniform(in[2]);
}

static __attribute__((noinline)) void derive_by_thread(WgBlock *block, const WgOp *op,
                                                       const WgValue *const in[3]) {
    WgOrigin origins[WG_MAX_THREADS];
    WG_EACH_THREAD (thread, block->mask)
        origins[thread] = derive(op->detail, in, thread);
    wg_set_origins(block, &block->values[op->out], origins);
}

void wg_derive_origins(WgBlock *block, const WgOp *op) {
    const WgArithmetic *arithmetic = op->detail;
    WgValue *values = block->values;
    const WgValue *const in[3] = {&values[op->in[0]], &values[op->in[1]], &values[op->in[2]]};
    if (is_alike(arithmetic, in))
        wg_set_origin(block, &values[op->out], derive(arithmetic, in, wg_mask_first(block->mask)));
    else
        derive_by_thread(block, op, in);
    for (unsigned i = 1; i < arithmetic->alu.output_count; i++)
        wg_set_origin(block, &values[arithmetic->outputs[i]], WG_NO_ORIGIN);
}
