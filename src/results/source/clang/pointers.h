// What is known of a value without running the kernel: the part of shared memory into which it points, and a
// formula for it. Addresses are integers too, since programs round them and hand them to `asm` as such.
#pragma once

#include "base/map.h"
#include "results/source/clang/types.h"

// A WgVariablePart in the making.
typedef struct WgReadPart {
    const struct WgReadPart *parent;
    const char *name;
    json_t *start;
    uint32_t variable, index, period;
    bool is_array; // so that an index moves within it
    bool may_be_carved;
} WgReadPart;

typedef struct WgKnown {
    json_t *formula;        // or NULL
    const WgReadPart *part; // NULL for a plain number, and for a pointer to other memory ...
    bool is_wild;           // ... unless it could point anywhere
    bool is_at_start;       // of its part
    bool is_aligned;        // a whole number of what it points to from the part's start
    bool is_cast;
    uint32_t index_count; // the subscripts that led here from the part's start
    json_t *indices[WG_MAX_DIMENSIONS];
} WgKnown;

typedef struct WgSeenVariable {
    WgClangCursor declaration;
    const WgReadPart *whole;
} WgSeenVariable;

// The shared variables of one kernel, and their parts.
typedef struct WgPartList {
    WgTranslationUnit *unit;
    json_t *variables, *parts;
    WG_VEC(WgSeenVariable) seen;
    WgMap by_identity;
} WgPartList;

// NULL if an operand is, or the formula grows too long to be of use. Constants are folded.
json_t *wg_formula_of(WgTranslationUnit *unit, const char *operation, size_t count, json_t *const *operands);
json_t *wg_constant(WgTranslationUnit *unit, int64_t value);

// A value of the type of which nothing is known.
static inline WgKnown wg_unknown(WgClangType type) {
    return (WgKnown){.is_wild = type.kind == WG_CLANG_POINTER};
}

WgKnown wg_address_of_variable(WgPartList *list, WgClangCursor variable);
// `object` is the address of a struct of type `record`.
WgKnown wg_address_of_member(WgPartList *list, WgKnown object, WgClangType record, WgClangCursor field,
                             bool by_arrow);
// The pointer, `count` items of `bytes` each further on. A NULL count is not known.
WgKnown wg_advanced(WgTranslationUnit *unit, WgKnown pointer, json_t *count, uint32_t bytes);
// The result of C's binary operator on integers.
WgKnown wg_combined(WgTranslationUnit *unit, const char *operation, WgKnown a, WgKnown b);
WgKnown wg_converted(WgTranslationUnit *unit, WgKnown value, WgClangType from, WgClangType to);
// The address of an object, taken for that of another type.
WgKnown wg_reinterpreted(WgKnown address);
// One or the other.
WgKnown wg_either(WgTranslationUnit *unit, json_t *condition, WgKnown a, WgKnown b);

// The value as a pointer or a reference `variable` holds it: if it is one place in a pool, an array of that
// name starts there.
WgKnown wg_carved(WgPartList *list, WgKnown value, WgClangCursor variable);
