// A quick test of a barrier interval: do two threads touch the same bytes at all, one of them writing? If
// not, there is no race, whatever finer synchronisation there may be.
//
// Reads and atomics wait unexamined until another kind of access comes near their range. A cell of the shadow
// is as wide as the interval's narrowest access, and a stamp in each cell spares clearing them.
#pragma once

#include "base/vec.h"
#include "check/race/cells.h"
#include "check/race/step.h"

typedef struct WgPrefilter {
    WgPrefilterCells cells;
    uint32_t stamp;
    uint32_t shift; // log2 of a cell's bytes
    WG_VEC(const WgAccess *) marked, waiting;
    WgHull read, written, updated, waited;
} WgPrefilter; // starts as {0}

void wg_prefilter_start(WgPrefilter *prefilter);
// The access must last for the interval. False if it may conflict with an earlier one or with itself, or if
// memory ran out; after that the prefilter can only be started again.
bool wg_prefilter_pass(WgPrefilter *prefilter, const WgAccess *access);
void wg_prefilter_free(WgPrefilter *prefilter);
