// A second prefilter, for intervals in which warps work on cells of their own and meet at `__syncwarp`. It
// passes an interval if no two warps touch the same bytes, one of them writing, and no two lanes do so
// between two meetings of their warp.
#pragma once

#include "base/vec.h"
#include "check/race/cells.h"
#include "check/race/step.h"

typedef struct WgFilteredWarp {
    uint32_t stamp;   // of its last meeting that all earlier accesses are known to
    uint32_t met;     // the lanes that were there
    uint32_t touched; // the lanes that have made an access since
} WgFilteredWarp;

typedef struct WgWarpPrefilter {
    WgPrefilterCells cells;
    uint32_t first_stamp, stamp; // of the interval, and the latest
    uint32_t shift;              // log2 of a cell's bytes
    WgFilteredWarp warps[WG_MAX_WARPS];
} WgWarpPrefilter; // starts as {0}

// The `shift` of the widest cells that would do for a step.
static inline uint32_t wg_widest_shift(const WgRaceStep *step) {
    enum { WIDEST_CELL = 32 };
    const WgAccess *access = step->type == WG_STEP_ACCESS ? step->access : NULL;
    return (uint32_t)__builtin_ctz(WIDEST_CELL |
                                   (access ? access->bytes | access->lowest | access->highest : 0));
}

void wg_warp_prefilter_start(WgWarpPrefilter *prefilter, uint32_t shift);
// False if the step may conflict with an earlier one or with itself, if its cells are too wide, or if memory
// ran out; after that the prefilter can only be started again.
bool wg_warp_prefilter_pass(WgWarpPrefilter *prefilter, const WgRaceStep *step);
void wg_warp_prefilter_free(WgWarpPrefilter *prefilter);
