// Prices requests to global memory. They come here as those to shared memory go to the memo, with the low 32
// bits of their addresses.
#pragma once

#include "banks/sectors.h"
#include "base/hash.h"
#include "base/simd.h"
#include "check/cost/sites.h"

// wg_sector_cost of the active lanes at `base + offsets[lane]`, on vectors.
typedef struct WgSectorLoops {
    WgSectorCost (*price)(const WgWarpLanes *lanes, uint32_t bytes);
} WgSectorLoops;

WG_SIMD_DECLARE(const WgSectorLoops, wg_sector_loops);

enum { WG_PRICED_EVENT_BITS = 11, WG_PRICED_EVENTS = 1 << WG_PRICED_EVENT_BITS };

// A pattern costs the same wherever it lies, as long as it starts at the same place in a line.
typedef struct WgPricedKey {
    const WgRequester *requester;
    uint64_t pattern;
    uint32_t warps, start;
} WgPricedKey;

typedef struct WgPricedEvent {
    WgPricedKey key;
    uint32_t requests;
    WgSectorCost cost;
} WgPricedEvent;

typedef struct WgSectorCounter {
    const WgSectorLoops *loops; // NULL for the reference version, which also prices each event anew
    WgPricedEvent *events;      // by hash; NULL until there is one
    // Of the event at hand, for its example.
    uint32_t row_step;
    bool has_rows;
} WgSectorCounter;

// Where it is, or would be.
static inline WgPricedEvent *wg_priced_event(const WgSectorCounter *counter, WgPricedKey key) {
    uint64_t mixed = (uintptr_t)key.requester ^ key.pattern << 40 ^ (uint64_t)key.start << 32 ^ key.warps;
    return &counter->events[wg_hash_mix(0, mixed) >> (64 - WG_PRICED_EVENT_BITS)];
}

static inline bool wg_is_priced_as(const WgPricedEvent *event, WgPricedKey key) {
    return event->key.requester == key.requester && event->key.pattern == key.pattern &&
           event->key.warps == key.warps && event->key.start == key.start;
}

// The wavefronts of a cp.async are counted on its shared side.
static inline void wg_add_sector_cost(WgCostSite *site, WgSectorCost cost, uint64_t requests,
                                      uint64_t count) {
    WgSectorTotals *totals = &site->global.totals;
    totals->requests += count * requests;
    totals->sectors += count * cost.sectors;
    totals->ideal_sectors += count * cost.ideal_sectors;
    totals->lookups += count * cost.lookups;
    totals->wavefronts += site->global.op == WG_SITE_ASYNC_COPY ? 0 : count * cost.wavefronts;
}

// For all the warps of an event with a pattern, whose offsets count from the address `base`. False, with
// nothing counted, unless it has been priced before.
static inline bool wg_count_priced_event(const WgSectorCounter *counter, const WgRequester *requester,
                                         WgCostSite *site, const WgAccess *access, uint32_t base) {
    WgPricedKey key = {requester, access->pattern, access->mask->warps, base % WG_LINE_BYTES};
    const WgPricedEvent *event = counter->events ? wg_priced_event(counter, key) : NULL;
    if (!event || !wg_is_priced_as(event, key))
        return false;
    wg_add_sector_cost(site, event->cost, event->requests, requester->form->count);
    return true;
}

void wg_count_sectors(const WgSectorCounter *counter, const WgRequester *requester, WgCostSite *site,
                      const WgWarpLanes *lanes, uint32_t count);
// For some warps of an event. False when memory runs out.
bool wg_count_event_sectors(WgSectorCounter *counter, const WgRequester *requester, WgCostSite *site,
                            const WgAccess *access, uint32_t warps, uint32_t count);
// A bulk copy's row, or what one thread reads for a `cp.async` that fills the rest with zeros.
void wg_count_range_sectors(WgCostSite *site, const WgAccess *range);
void wg_sector_counter_free(WgSectorCounter *counter);
