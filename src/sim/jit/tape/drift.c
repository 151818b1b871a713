#include "sim/jit/tape/drift.h"

#include "sim/machine/registers/special.h"

#include <stdlib.h>

// An op that is not linear is asked again in each block, and must give the same lane offsets.
typedef struct Rule {
    const WgOp *op;
    WgSymbolic in[WG_SYMBOLIC_INPUTS], out;
    uint32_t terms[WG_SYMBOLIC_INPUTS];
} Rule;

// It is a key, so it has no padding.
typedef struct Sum {
    uint64_t scales[2];
    uint32_t terms[2];
    uint64_t is_wide;
} Sum;

typedef struct WgTerm {
    Sum sum; // a narrow term of any kind is extended by its sign
    int64_t least, most;
    uint64_t misaligned_bits;
    const Rule *rule;
    const WgBinding *special;
    uint64_t base; // of the latter
} Term;

void wg_terms_free(WgTerms *terms) {
    free(terms->list.items);
    wg_map_free(&terms->sums);
}

static WgDrift add_term(WgTerms *terms, Term term) {
    term.least = INT64_MIN;
    term.most = INT64_MAX;
    if (!terms->list.count)
        terms->failed |= !WG_PUSH(&terms->list, (Term){.least = 0});
    terms->failed = terms->failed || !WG_PUSH(&terms->list, term);
    return terms->failed ? (WgDrift){0} : (WgDrift){(uint32_t)terms->list.count - 1, 1};
}

WgDrift wg_special_drift(WgTerms *terms, const WgBinding *binding, uint64_t base) {
    return add_term(
        terms, (Term){.sum.is_wide = binding->slot_class == WG_SLOT_WIDE, .special = binding, .base = base});
}

static WgDrift scaled(WgDrift drift, uint64_t factor, bool is_wide) {
    uint64_t scale = is_wide ? drift.scale * factor : (uint32_t)(drift.scale * factor);
    return (WgDrift){scale ? drift.term : 0, scale};
}

static WgDrift find_sum(WgTerms *terms, WgDrift a, WgDrift b, bool is_wide) {
    Sum sum = {{a.scale, b.scale}, {a.term, b.term}, is_wide};
    WgDrift found = {(uint32_t)(uintptr_t)wg_map_get(&terms->sums, &sum, sizeof sum), 1};
    if (found.term)
        return found;
    found = add_term(terms, (Term){.sum = sum});
    terms->failed |= !wg_map_put(&terms->sums, &sum, sizeof sum, (void *)(uintptr_t)found.term);
    return found;
}

static WgDrift added(WgTerms *terms, WgDrift a, WgDrift b, bool is_wide) {
    if (!a.term || !b.term || a.term == b.term)
        return scaled((WgDrift){a.term | b.term, a.scale + b.scale}, 1, is_wide);
    return a.term < b.term ? find_sum(terms, a, b, is_wide) : find_sum(terms, b, a, is_wide);
}

uint32_t wg_term_of(WgTerms *terms, WgDrift drift, bool is_wide) {
    if (!drift.term || (drift.scale == 1 && (is_wide || !terms->list.items[drift.term].sum.is_wide)))
        return drift.term;
    return find_sum(terms, drift, (WgDrift){0}, is_wide).term;
}

void wg_limit_term(WgTerms *terms, uint32_t term, int64_t least, int64_t most, uint32_t alignment) {
    if (!term)
        return;
    Term *limited = &terms->list.items[term];
    limited->least = WG_MAX(limited->least, least);
    limited->most = WG_MIN(limited->most, most);
    limited->misaligned_bits |= alignment - 1;
}

// ---- Ops ----

// A value that does not wrap round.
typedef struct Integer {
    int64_t lowest, highest; // in the model
    WgDrift drift;           // wide
} Integer;

// False if it wraps round in the model. Otherwise it is kept from doing so in other blocks.
static bool take_integer(WgTerms *terms, const WgFastArithmetic *fast, WgKnownValue value, Integer *integer) {
    unsigned size = fast->plain.sizes[0];
    if (!wg_range_of(value.model, size, fast->is_signed, &integer->lowest, &integer->highest))
        return false;
    int64_t most = wg_range_limit(size, fast->is_signed), least = fast->is_signed ? -most - 1 : 0;
    uint32_t term = wg_term_of(terms, value.drift, size == 8);
    wg_limit_term(terms, term, least - integer->lowest, most - integer->highest, 1);
    integer->drift = (WgDrift){term, term != 0};
    return true;
}

// Gives an input's drift at the width of the result.
static bool resize(WgTerms *terms, const WgFastArithmetic *fast, WgKnownValue value, WgDrift *drift) {
    Integer integer;
    if (!value.drift.term || fast->plain.sizes[0] >= fast->plain.out_size)
        integer.drift = scaled(value.drift, 1, fast->plain.out_size == 8);
    else if (!take_integer(terms, fast, value, &integer))
        return false;
    *drift = integer.drift;
    return true;
}

static bool is_constant(WgKnownValue value) {
    return value.model.lane_offsets == &wg_uniform && !value.drift.term;
}

static bool multiply(WgTerms *terms, const WgFastArithmetic *fast, const WgKnownValue *in, WgDrift *result) {
    bool is_wide = fast->plain.out_size == 8, swaps = is_constant(in[0]);
    WgKnownValue factor = in[!swaps];
    WgDrift product = {0};
    if ((in[0].drift.term || in[1].drift.term) &&
        !(is_constant(factor) && resize(terms, fast, in[swaps], &product)))
        return false;
    bool extends = fast->is_signed && fast->plain.sizes[0] == 4;
    product = scaled(product, extends ? (uint64_t)(int32_t)factor.model.base : factor.model.base, is_wide);
    *result = fast->plain.alu.input_count > 2 ? added(terms, product, in[2].drift, is_wide) : product;
    return true;
}

// Whether each thread's two inputs compare in every block as they did in the model. Gives the one that is
// less, or either if they drift together.
static bool keep_order(WgTerms *terms, const WgFastArithmetic *fast, const WgKnownValue *in, unsigned *less) {
    Integer integers[2];
    if (!take_integer(terms, fast, in[0], &integers[0]) || !take_integer(terms, fast, in[1], &integers[1]))
        return false;
    *less = integers[1].highest < integers[0].lowest;
    Integer low = integers[*less], high = integers[!*less];
    if (low.drift.term == high.drift.term)
        return true;
    if (low.highest >= high.lowest)
        return false;
    WgDrift approach = added(terms, low.drift, scaled(high.drift, UINT64_MAX, true), true);
    wg_limit_term(terms, wg_term_of(terms, approach, true), INT64_MIN, high.lowest - low.highest - 1, 1);
    return true;
}

static bool select_drift(const WgArithmetic *arithmetic, const WgKnownValue *in, WgDrift *result) {
    bool takes_first = (in[2].model.base ^ arithmetic->negated >> 2) & 1;
    *result = in[!takes_first].drift;
    return is_constant(in[2]) ||
           (in[0].drift.term == in[1].drift.term && in[0].drift.scale == in[1].drift.scale);
}

static bool derive_linear(WgTerms *terms, const WgOp *op, const WgKnownValue *in, bool steers,
                          WgDrift *result) {
    const WgFastArithmetic *fast = op->detail;
    bool is_wide = fast->plain.out_size == 8;
    unsigned less;
    switch (fast->form) {
    case WG_INDEX_SUM: *result = added(terms, in[0].drift, in[1].drift, is_wide); return true;
    case WG_INDEX_DIFFERENCE:
        *result = added(terms, in[0].drift, scaled(in[1].drift, UINT64_MAX, is_wide), is_wide);
        return true;
    case WG_INDEX_PRODUCT: return multiply(terms, fast, in, result);
    case WG_INDEX_SHIFT:
        *result = scaled(in[0].drift, UINT64_C(1) << in[1].model.base % 64, is_wide);
        return is_constant(in[1]) && in[1].model.base < 8u * fast->plain.out_size;
    case WG_INDEX_CONVERSION: return resize(terms, fast, in[0], result);
    case WG_INDEX_COMPARISON: *result = (WgDrift){0}; return steers && keep_order(terms, fast, in, &less);
    case WG_INDEX_MINIMUM:
    case WG_INDEX_MAXIMUM:
        if (!steers || !keep_order(terms, fast, in, &less))
            return false;
        *result = in[less ^ (fast->form == WG_INDEX_MAXIMUM)].drift;
        return true;
    case WG_INDEX_OTHER: break;
    }
    *result = in[0].drift;
    return fast->plain.registers_fit &&
           (fast->plain.copies ||
            (wg_instruction_is(op->instruction, WG_OP_SELP) && select_drift(&fast->plain, in, result)));
}

static bool derive_by_rule(WgTerms *terms, WgBlock *block, const WgOp *op, const WgKnownValue *in,
                           bool steers, WgDrift *result) {
    const WgFastArithmetic *fast = op->detail;
    WgSlotClass slot_class = block->values[op->out].slot_class;
    Rule rule = {.op = op};
    if (!fast->symbolic || !fast->plain.registers_fit || (!steers && slot_class == WG_SLOT_PREDICATE))
        return false;
    for (unsigned i = 0; i < fast->plain.alu.input_count; i++) {
        if (!steers && in[i].model.lane_offsets != &wg_uniform)
            return false;
        rule.in[i] = in[i].model;
        rule.terms[i] = wg_term_of(terms, in[i].drift, fast->plain.sizes[i] == 8);
    }
    rule.out = fast->symbolic(block, op, rule.in);
    const Rule *kept = rule.out.lane_offsets ? wg_arena_copy(terms->arena, &rule, 1, sizeof rule) : NULL;
    if (!kept)
        return false;
    *result = add_term(terms, (Term){.sum.is_wide = slot_class == WG_SLOT_WIDE, .rule = kept});
    if (slot_class == WG_SLOT_PREDICATE) {
        wg_limit_term(terms, result->term, 0, 0, 1);
        *result = (WgDrift){0};
    }
    return true;
}

bool wg_derive_drift(WgTerms *terms, WgBlock *block, const WgOp *op, const WgKnownValue *in, bool steers,
                     WgDrift *result) {
    return derive_linear(terms, op, in, steers, result) ||
           derive_by_rule(terms, block, op, in, steers, result);
}

// ---- Other blocks ----

static bool apply_rule(const Rule *rule, WgBlock *block, const uint64_t *values, uint64_t *value) {
    const WgFastArithmetic *fast = rule->op->detail;
    WgSymbolic in[WG_SYMBOLIC_INPUTS];
    for (unsigned i = 0; i < WG_SYMBOLIC_INPUTS; i++) {
        uint64_t base = rule->in[i].base + values[rule->terms[i]];
        in[i] = (WgSymbolic){rule->in[i].lane_offsets, fast->plain.sizes[i] == 8 ? base : (uint32_t)base};
    }
    WgSymbolic result = fast->symbolic(block, rule->op, in);
    *value = result.base - rule->out.base;
    return result.lane_offsets == rule->out.lane_offsets;
}

bool wg_evaluate_terms(const WgTerms *terms, WgBlock *block, uint64_t *values) {
    for (size_t i = 1; i < terms->list.count; i++) {
        const Term *term = &terms->list.items[i];
        const Sum *sum = &term->sum;
        uint64_t value = values[sum->terms[0]] * sum->scales[0] + values[sum->terms[1]] * sum->scales[1];
        if (term->special) {
            WgValue read;
            wg_special_read(block, term->special, &read);
            value = read.base - term->base;
        } else if (term->rule && !apply_rule(term->rule, block, values, &value)) {
            return false;
        }
        values[i] = value = sum->is_wide ? value : (uint64_t)(int32_t)value;
        if ((int64_t)value < term->least || (int64_t)value > term->most || value & term->misaligned_bits)
            return false;
    }
    return true;
}
