// Requests to global memory whose addresses follow the data, and whose lanes take at most a word. They never
// repeat, so they are priced side by side, one in each place of a vector.
#pragma once

#include "banks/sectors.h"
#include "base/simd.h"
#include "check/cost/sites.h"

enum { WG_GATHERS = 16, WG_QUAD = 4 };

typedef struct WgGatherBatch {
    // Laid out so that little is left to transpose; see wg_gathered_quad. An idle lane repeats an active one.
    uint32_t addresses[WG_WARP_LANES / WG_QUAD][WG_QUAD][WG_GATHERS];
    // By request: how many distinct ones of each it touches, and its wavefronts.
    uint32_t elements[WG_GATHERS], sectors[WG_GATHERS], lines[WG_GATHERS], wavefronts[WG_GATHERS];
} WgGatherBatch;

// The addresses of lanes `4 * quad` to `4 * quad + 3` of a request.
static inline uint32_t *wg_gathered_quad(WgGatherBatch *batch, size_t request, size_t quad) {
    return &batch->addresses[quad][request % WG_QUAD][request / WG_QUAD * WG_QUAD];
}

// Requests with at most four lanes have batches of their own, with only those, in the first quad.
static inline bool wg_has_few_lanes(uint32_t active) {
    for (size_t i = 0; i < WG_QUAD; i++)
        active &= active - 1;
    return !active;
}

static inline void wg_add_few_lanes(WgGatherBatch *batch, size_t request, const WgWarpLanes *lanes,
                                    uint32_t bytes) {
    uint32_t *addresses = wg_gathered_quad(batch, request, 0), left = lanes->active, base = lanes->base;
    const uint32_t *offsets = lanes->offsets, last = UINT32_C(1) << 31 >> __builtin_clz(left);
#pragma GCC unroll 4
    for (size_t i = 0; i < WG_QUAD; i++, left &= left - 1)
        addresses[i] = (base + offsets[__builtin_ctz(left | last)]) & -bytes;
}

// Once the batch has been priced.
static inline WgSectorCost wg_gather_cost(const WgGatherBatch *batch, size_t request, uint32_t bytes) {
    return (WgSectorCost){.sectors = batch->sectors[request],
                          .ideal_sectors =
                              (batch->elements[request] * bytes + WG_SECTOR_BYTES - 1) / WG_SECTOR_BYTES,
                          .lookups = (batch->lines[request] + WG_LINES_A_LOOKUP - 1) / WG_LINES_A_LOOKUP,
                          .wavefronts = batch->wavefronts[request]};
}

typedef struct WgGatherLoops {
    void (*add)(WgGatherBatch *batch, size_t request, const WgWarpLanes *lanes, uint32_t bytes);
    // Sets the counts of all the requests.
    void (*price)(WgGatherBatch *batch);
    void (*price_few)(WgGatherBatch *batch);
} WgGatherLoops;

WG_SIMD_DECLARE(const WgGatherLoops, wg_gather_loops);
