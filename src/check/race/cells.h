// The shadow of shared memory that a prefilter marks: a word for each cell.
#pragma once

#include "base/vec.h"

#include <stdint.h>
#include <string.h>

typedef WG_VEC(uint32_t) WgPrefilterCells;

// Grows them, with zeros, to reach address `end` when each is 2^shift bytes wide. False when memory runs out.
static inline bool wg_cells_cover(WgPrefilterCells *cells, uint32_t shift, uint32_t end) {
    size_t needed = (end >> shift) + 1, had = cells->count;
    if (needed <= had)
        return true;
    if (!WG_RESERVE(cells, needed))
        return false;
    memset(cells->items + had, 0, (needed - had) * sizeof *cells->items);
    cells->count = needed;
    return true;
}
