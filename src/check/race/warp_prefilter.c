#include "check/race/warp_prefilter.h"

#include <stdlib.h>
#include <string.h>

// A cell:  | stamp | warp: 6 bits | lane: 6 bits | written since the warp met | written in the interval |
enum { WRITTEN = 1, JUST_WRITTEN = 2, LANE = 1 << 2, WARP = 1 << 8, STAMP = 1 << 14 };
enum { MANY = WG_WARP_SIZE, LANE_BITS = 63 * LANE, WARP_BITS = 63 * WARP };

void wg_warp_prefilter_start(WgWarpPrefilter *prefilter, uint32_t shift) {
    if (prefilter->stamp > UINT32_MAX / 2) {
        prefilter->cells.count = 0;
        prefilter->stamp = 0;
    }
    prefilter->first_stamp = prefilter->stamp += STAMP;
    prefilter->shift = shift;
    for (uint32_t warp = 0; warp < WG_MAX_WARPS; warp++)
        prefilter->warps[warp] = (WgFilteredWarp){.stamp = prefilter->stamp, .met = UINT32_MAX};
}

void wg_warp_prefilter_free(WgWarpPrefilter *prefilter) {
    free(prefilter->cells.items);
}

// ---- Cells: `mine` has the stamp of the warp's last meeting. Each gives a value other than 0 for a conflict
// ----

static inline uint32_t read_cell(uint32_t *cell, uint32_t first_stamp, uint32_t mine) {
    uint32_t old = *cell, difference = old ^ mine;
    if (old < first_stamp) {
        *cell = mine;
        return 0;
    }
    if (difference & WARP_BITS) {
        *cell = old | MANY * WARP;
        return old & WRITTEN;
    }
    if (difference >= STAMP) {
        *cell = mine | (old & WRITTEN);
        return 0;
    }
    if (!(difference & LANE_BITS))
        return 0;
    *cell = old | MANY * LANE;
    return old & JUST_WRITTEN;
}

static inline uint32_t write_cell(uint32_t *cell, uint32_t first_stamp, uint32_t mine) {
    uint32_t old = *cell, difference = old ^ mine;
    *cell = mine | JUST_WRITTEN | WRITTEN;
    return old < first_stamp ? 0 : difference & (difference >= STAMP ? WARP_BITS : WARP_BITS | LANE_BITS);
}

// ---- Steps ----

// An atomic is taken for a write, which is on the safe side.
static bool mark(WgWarpPrefilter *prefilter, const WgAccess *access) {
    uint32_t shift = prefilter->shift, width = access->bytes >> shift, first_stamp = prefilter->first_stamp;
    uint32_t conflict = 0, base = access->base, *cells = prefilter->cells.items;
    bool reads = access->kind == WG_READ;
    WG_EACH_BIT (warp, access->mask->warps) {
        WgFilteredWarp *state = &prefilter->warps[warp];
        const uint32_t *offsets = access->offsets + warp * WG_WARP_SIZE;
        uint32_t lanes = access->mask->lanes[warp], owner = state->stamp + warp * WARP;
        conflict |= lanes & ~state->met;
        state->touched |= lanes;
        WG_EACH_BIT (lane, lanes) {
            uint32_t *cell = &cells[(base + offsets[lane]) >> shift], mine = owner + lane * LANE;
            for (uint32_t i = 0; i < width; i++)
                conflict |=
                    reads ? read_cell(cell + i, first_stamp, mine) : write_cell(cell + i, first_stamp, mine);
        }
    }
    return !conflict;
}

// A meeting counts if all accesses so far are then known to its lanes. To leave one out is on the safe side.
static void meet(WgWarpPrefilter *prefilter, const WgMask *mask) {
    if (prefilter->stamp > UINT32_MAX - STAMP)
        return;
    prefilter->stamp += STAMP;
    WG_EACH_BIT (warp, mask->warps) {
        WgFilteredWarp *state = &prefilter->warps[warp];
        uint32_t lanes = mask->lanes[warp], both = lanes & state->met;
        if (!(state->touched & ~lanes) && (both == lanes || both == state->met))
            *state = (WgFilteredWarp){.stamp = prefilter->stamp, .met = lanes};
    }
}

bool wg_warp_prefilter_pass(WgWarpPrefilter *prefilter, const WgRaceStep *step) {
    if (step->type == WG_STEP_SYNC && step->sync->kind == WG_SYNC_WARP)
        meet(prefilter, step->sync->mask);
    if (step->type != WG_STEP_ACCESS)
        return true;
    return !step->access->async && wg_widest_shift(step) >= prefilter->shift &&
           wg_cells_cover(&prefilter->cells, prefilter->shift, wg_hull_of(step->access).end) &&
           mark(prefilter, step->access);
}
