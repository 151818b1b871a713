// What a block computes from its index, as a difference from the model.
//
// A register that follows no data holds, in every thread, what it did in the model plus a *drift*: a multiple
// of one *term*. Terms are few, since all that is linear only changes the multiple. Each has limits within
// which the block does what the model did, so evaluating them tells beforehand whether a tape serves.
#pragma once

#include "base/map.h"
#include "sim/fast/vectors.h"

// Modulo the register's width. Term 0 is always 0, and then so is the scale.
typedef struct WgDrift {
    uint32_t term;
    uint64_t scale;
} WgDrift;

typedef struct WgKnownValue {
    WgSymbolic model; // a narrow base is extended with zeros
    WgDrift drift;
} WgKnownValue;

typedef struct WgTerms {
    WG_VEC(struct WgTerm) list;
    WgMap sums;
    WgArena *arena;
    bool failed; // memory ran out
} WgTerms;       // starts as {.arena}

void wg_terms_free(WgTerms *terms);

// Of a special register that holds `base` in the model.
WgDrift wg_special_drift(WgTerms *terms, const WgBinding *binding, uint64_t base);
// The term that equals a drift.
uint32_t wg_term_of(WgTerms *terms, WgDrift drift, bool is_wide);
// A block must keep the term within these bounds, and a multiple of `alignment`.
void wg_limit_term(WgTerms *terms, uint32_t term, int64_t least, int64_t most, uint32_t alignment);

// Gives the drift of an arithmetic op's result, or false. One that `steers` must be known if it can be, at
// the price of limits; any other is better left to the vectors where it would need some. Predicates never
// drift.
bool wg_derive_drift(WgTerms *terms, WgBlock *block, const WgOp *op, const WgKnownValue *in, bool steers,
                     WgDrift *result);

// Sets the value of each term, and gives whether all are within their limits.
bool wg_evaluate_terms(const WgTerms *terms, WgBlock *block, uint64_t *values);
