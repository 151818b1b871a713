// Prices requests to global memory. They come here as those to shared memory go to the memo, with the low 32
// bits of their addresses.
#pragma once

#include "banks/sectors.h"
#include "check/cost/gathers.h"

// wg_sector_cost of the active lanes at `base + offsets[lane]`, on vectors.
typedef struct WgSectorLoops {
    WgSectorCost (*price)(const WgWarpLanes *lanes, uint32_t bytes);
} WgSectorLoops;

WG_SIMD_DECLARE(const WgSectorLoops, wg_sector_loops);

// All but the addresses of a request in the batch.
typedef struct WgBatchedGather {
    const WgRequester *requester;
    WgCostSite *site;
    uint32_t warp, active, count, row_step;
} WgBatchedGather;

typedef struct WgGatherQueue {
    WgGatherBatch batch;
    WgBatchedGather gathers[WG_GATHERS];
    size_t count;
} WgGatherQueue;

typedef struct WgSectorCounter {
    const WgSectorLoops *loops;   // NULL for the reference version, which also prices each event anew
    struct WgPricedEvent *events; // by hash; NULL until there is one
    uint32_t capacity, priced;    // of those; and how many have been priced
    WgSectorCost latest;          // of the last event with a pattern, in the fast version
    // Of the event at hand, for its example.
    uint32_t row_step;
    bool has_rows;

    const WgGatherLoops *gather_loops; // with `loops`
    WgGatherQueue queues[2];           // by wg_has_few_lanes
} WgSectorCounter;

// Adds `count` times the cost of so many requests together.
void wg_add_sector_cost(WgCostSite *site, WgSectorCost cost, uint64_t requests, uint64_t count);
void wg_count_sectors(WgSectorCounter *counter, const WgRequester *requester, WgCostSite *site,
                      const WgWarpLanes *lanes, uint32_t count);
// For some warps of an event. False when memory runs out.
bool wg_count_event_sectors(WgSectorCounter *counter, const WgRequester *requester, WgCostSite *site,
                            const WgAccess *access, uint32_t warps, uint32_t count);
// Adds the requests that it holds back to their sites. Due at the end of a launch.
void wg_price_gathers(WgSectorCounter *counter);
// A bulk copy's row, or what one thread reads for a `cp.async` that fills the rest with zeros.
void wg_count_range_sectors(WgCostSite *site, const WgAccess *range);
void wg_sector_counter_free(WgSectorCounter *counter);
