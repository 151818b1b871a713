// A set of addresses, as runs that ascend and do not touch. What gives a bool here, but for the questions,
// gives false when memory runs out.
#pragma once

#include "base/vec.h"

#include <stdint.h>

typedef struct WgByteRun {
    uint64_t start, end;
} WgByteRun;

typedef WG_VEC(WgByteRun) WgByteSet; // starts as {0}

// Runs may be added in any order; then sort the set before anything else.
bool wg_byte_set_add(WgByteSet *set, WgByteRun run);
void wg_byte_set_sort(WgByteSet *set);
// Adds the part of `other` that lies within `window`; sort afterwards.
bool wg_byte_set_add_part(WgByteSet *set, const WgByteSet *other, WgByteRun window);
bool wg_byte_set_unite(WgByteSet *set, const WgByteSet *other);
void wg_byte_set_free(WgByteSet *set);

// From the first byte to the last; empty for an empty set.
WgByteRun wg_byte_set_hull(const WgByteSet *set);
// The first run that both have; empty if there is none.
WgByteRun wg_byte_set_overlap(const WgByteSet *a, const WgByteSet *b);
bool wg_byte_set_covers(const WgByteSet *set, const WgByteSet *other);

static inline bool wg_byte_run_is_empty(WgByteRun run) {
    return run.start >= run.end;
}

// A set of one run, for the questions.
#define WG_BYTE_SET_OF(start, end) (&(const WgByteSet){&(WgByteRun){start, end}, 1, 1})
