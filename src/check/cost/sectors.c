#include "check/cost/sectors.h"

#include <stdlib.h>

#define INLINE static inline __attribute__((always_inline))

enum { FEWEST_PRICED_EVENTS = 32, MOST_PRICED_EVENTS = 2048 };

// A pattern costs the same wherever it lies, as long as it starts at the same place in a line.
typedef struct WgPricedEvent {
    const WgRequester *requester;
    uint64_t pattern;
    uint32_t warps, start;
    WgSectorCost cost;
} WgPricedEvent;

static WgWarpAccess access_of(const WgWarpLanes *lanes, uint32_t bytes) {
    WgWarpAccess access = {.bytes = bytes, .active = lanes->active};
    WG_EACH_BIT (lane, lanes->active)
        access.address[lane] = lanes->base + lanes->offsets[lane];
    return wg_access_in_first_line(&access);
}

static __attribute__((noinline)) void offer(const WgSectorCounter *counter, WgCostSite *site,
                                            const WgWarpLanes *lanes, WgSectorCost cost, uint32_t row_step) {
    WgGlobalRequest request = {access_of(lanes, site->global.bytes),
                               lanes->warp,
                               cost.sectors,
                               cost.ideal_sectors,
                               row_step,
                               counter->has_rows};
    request.access.op = site->global.op == WG_SITE_STORE    ? WG_BANK_STORE
                        : site->global.op == WG_SITE_ATOMIC ? WG_BANK_ATOMIC
                                                            : WG_BANK_LOAD;
    wg_offer_request(&site->global, &request);
}

static WgSectorCost price_plainly(const WgWarpLanes *lanes, uint32_t bytes) {
    WgWarpAccess access = access_of(lanes, bytes);
    return wg_sector_cost(&access);
}

static uint32_t count_repeats(const WgRequester *requester, const WgWarpLanes *lanes) {
    WgWarpAccess access = {.active = wg_requesting_lanes(requester, lanes)};
    for (uint32_t lane = 0; lane < WG_WARP_LANES; lane++)
        access.address[lane] = lanes->base + lanes->offsets[lane];
    return wg_repeated_sectors(&access);
}

static inline bool may_be_worst(const WgCostSite *site, WgSectorCost cost, uint32_t warp, uint32_t active) {
    return wg_may_be_worst_request(&site->global, cost.sectors - cost.ideal_sectors, warp, active);
}

static inline bool may_take_turns(const WgCostSite *site, WgSectorCost cost, uint32_t active) {
    return site->global.op == WG_SITE_ATOMIC && cost.sectors < (uint32_t)__builtin_popcount(active);
}

// Offers a priced request as its site's example, and adds the turns that an atomic's lanes take.
static WgSectorCost review(const WgSectorCounter *counter, const WgRequester *requester, WgCostSite *site,
                           const WgWarpLanes *lanes, WgSectorCost cost, uint32_t row_step) {
    if (may_be_worst(site, cost, lanes->warp, lanes->active))
        offer(counter, site, lanes, cost, row_step);
    if (may_take_turns(site, cost, lanes->active)) {
        uint32_t repeats = count_repeats(requester, lanes);
        cost.sectors += repeats;
        cost.ideal_sectors += repeats;
    }
    return cost;
}

static __attribute__((noinline)) WgSectorCost price(const WgSectorCounter *counter,
                                                    const WgRequester *requester, WgCostSite *site,
                                                    const WgWarpLanes *lanes) {
    uint32_t bytes = site->global.bytes;
    WgSectorCost cost = counter->loops ? counter->loops->price(lanes, bytes) : price_plainly(lanes, bytes);
    return review(counter, requester, site, lanes, cost, counter->row_step);
}

// The wavefronts of a cp.async are counted on its shared side.
inline void wg_add_sector_cost(WgCostSite *site, WgSectorCost cost, uint64_t requests, uint64_t count) {
    WgSectorTotals *totals = &site->global.totals;
    totals->requests += count * requests;
    totals->sectors += count * cost.sectors;
    totals->ideal_sectors += count * cost.ideal_sectors;
    totals->lookups += count * cost.lookups;
    totals->wavefronts += site->global.op == WG_SITE_ASYNC_COPY ? 0 : count * cost.wavefronts;
}

static __attribute__((noinline)) WgSectorCost
review_gather(const WgSectorCounter *counter, WgGatherQueue *queue, size_t index, WgSectorCost cost) {
    const WgBatchedGather *gather = &queue->gathers[index];
    bool is_few = wg_has_few_lanes(gather->active);
    uint32_t addresses[WG_WARP_LANES] = {0}, count = 0;
    WG_EACH_BIT (lane, gather->active) {
        uint32_t place = is_few ? count++ : lane;
        addresses[lane] = wg_gathered_quad(&queue->batch, index, place / WG_QUAD)[place % WG_QUAD];
    }
    return review(counter, gather->requester, gather->site,
                  &(WgWarpLanes){gather->warp, gather->active, 0, addresses}, cost, gather->row_step);
}

static void price_queue(WgSectorCounter *counter, bool is_few) {
    WgGatherQueue *queue = &counter->queues[is_few];
    if (queue->count)
        (is_few ? counter->gather_loops->price_few : counter->gather_loops->price)(&queue->batch);
    for (size_t i = 0; i < queue->count; i++) {
        const WgBatchedGather *gather = &queue->gathers[i];
        WgSectorCost cost = wg_gather_cost(&queue->batch, i, gather->site->global.bytes);
        if (may_be_worst(gather->site, cost, gather->warp, gather->active) ||
            may_take_turns(gather->site, cost, gather->active))
            cost = review_gather(counter, queue, i, cost);
        wg_add_sector_cost(gather->site, cost, 1, gather->count);
    }
    queue->count = 0;
}

void wg_price_gathers(WgSectorCounter *counter) {
    price_queue(counter, false);
    price_queue(counter, true);
}

// `is_few` is a constant, so that no store's address waits for it.
INLINE void enqueue(WgSectorCounter *counter, WgBatchedGather gather, const WgWarpLanes *lanes, bool is_few) {
    WgGatherQueue *queue = &counter->queues[is_few];
    size_t index = queue->count++;
    queue->gathers[index] = gather;
    if (is_few)
        wg_add_few_lanes(&queue->batch, index, lanes, gather.site->global.bytes);
    else
        counter->gather_loops->add(&queue->batch, index, lanes, gather.site->global.bytes);
    if (index + 1 == WG_GATHERS)
        price_queue(counter, is_few);
}

INLINE void count_request(WgSectorCounter *counter, const WgRequester *requester, WgCostSite *site,
                          const WgWarpLanes *lanes, uint32_t count) {
    WgBatchedGather gather = {requester, site, lanes->warp, lanes->active, count, counter->row_step};
    if (!counter->loops || site->global.bytes > sizeof(uint32_t))
        wg_add_sector_cost(site, price(counter, requester, site, lanes), 1, count);
    else if (wg_has_few_lanes(lanes->active))
        enqueue(counter, gather, lanes, true);
    else
        enqueue(counter, gather, lanes, false);
}

void wg_count_sectors(WgSectorCounter *counter, const WgRequester *requester, WgCostSite *site,
                      const WgWarpLanes *lanes, uint32_t count) {
    count_request(counter, requester, site, lanes, count);
}

static inline WgWarpLanes lanes_of(const WgAccess *access, uint32_t warp) {
    return (WgWarpLanes){warp, access->mask->lanes[warp], access->base,
                         access->offsets + (size_t)warp * WG_WARP_SIZE};
}

static WgSectorCost price_warps(const WgSectorCounter *counter, const WgRequester *requester,
                                WgCostSite *site, const WgAccess *access, uint32_t warps) {
    WgSectorCost sum = {0};
    WG_EACH_BIT (warp, warps) {
        WgWarpLanes lanes = lanes_of(access, warp);
        WgSectorCost cost = price(counter, requester, site, &lanes);
        sum.sectors += cost.sectors;
        sum.ideal_sectors += cost.ideal_sectors;
        sum.lookups += cost.lookups;
        sum.wavefronts += cost.wavefronts;
    }
    return sum;
}

// It starts small, since a cooperative launch has a table for each block. What it held is priced again.
static bool grow_events(WgSectorCounter *counter) {
    uint32_t capacity = WG_MAX(8 * counter->capacity, FEWEST_PRICED_EVENTS);
    WgPricedEvent *events = calloc(capacity, sizeof *events);
    if (!events)
        return false;
    free(counter->events);
    counter->events = events;
    counter->capacity = capacity;
    return true;
}

bool wg_count_event_sectors(WgSectorCounter *counter, const WgRequester *requester, WgCostSite *site,
                            const WgAccess *access, uint32_t warps, uint32_t count) {
    if (!counter->loops || !access->pattern) {
        WG_EACH_BIT (warp, warps) {
            WgWarpLanes lanes = lanes_of(access, warp);
            count_request(counter, requester, site, &lanes, count);
        }
        return true;
    }
    if (counter->priced >= counter->capacity && counter->capacity < MOST_PRICED_EVENTS &&
        !grow_events(counter))
        return false;
    uint32_t start = access->base % WG_LINE_BYTES;
    uint64_t mixed = (uintptr_t)requester ^ access->pattern << 40 ^ (uint64_t)start << 32 ^ warps;
    WgPricedEvent *event = &counter->events[(wg_hash_mix(0, mixed) >> 40) & (counter->capacity - 1)];
    if (event->requester != requester || event->pattern != access->pattern || event->warps != warps ||
        event->start != start) {
        *event = (WgPricedEvent){requester, access->pattern, warps, start,
                                 price_warps(counter, requester, site, access, warps)};
        counter->priced++;
    }
    counter->latest = event->cost;
    wg_add_sector_cost(site, event->cost, __builtin_popcount(warps), count);
    return true;
}

void wg_count_range_sectors(WgCostSite *site, const WgAccess *range) {
    uint64_t first = range->region->start + range->window + range->base, end = first + range->bytes;
    WgSectorTotals *totals = &site->global.totals;
    totals->requests++;
    totals->sectors += wg_align_up(end, WG_SECTOR_BYTES) / WG_SECTOR_BYTES - first / WG_SECTOR_BYTES;
    totals->ideal_sectors += wg_align_up(range->bytes, WG_SECTOR_BYTES) / WG_SECTOR_BYTES;
}

void wg_sector_counter_free(WgSectorCounter *counter) {
    free(counter->events);
}
