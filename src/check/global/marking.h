// Puts the cells that a series touches into a set.
#pragma once

#include "base/bit_set.h"
#include "check/global/trace.h"

typedef struct WgCellSet {
    WgBitSet bits;
    WgBitPage *near; // pages that were lately marked, by their numbers' low bits; NULL until there is one
} WgCellSet;         // starts as {0}

void wg_cell_set_free(WgCellSet *set);

// Something that happens `count` times, each `stride` bytes on from the last.
typedef struct WgRepetition {
    int64_t stride;
    uint32_t count;
} WgRepetition;

// For a series that several clusters have, each at its own address. Cells are `1 << shift` bytes. Those that
// are marked twice go into `repeats`, unless that is NULL.
void wg_mark_series(WgCellSet *set, uint32_t shift, const WgSeries *series, WgRepetition clusters,
                    WgBitSet *repeats);
