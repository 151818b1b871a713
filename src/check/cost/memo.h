// The fast path of the cost check: what has been seen before is only counted, and priced once, later.
// A whole event is recognised by its pattern's number, and any other warp's request by its addresses.
// Where addresses follow the data and never repeat, requests are priced in batches, on vectors.
#pragma once

#include "check/cost/lanes.h"
#include "check/cost/pending.h"

enum { WG_MEMO_SLOTS = 1 << 14 }; // at most half are used

typedef struct WgEventKey {
    const WgRequester *requester;
    uint64_t pattern;
    uint32_t base;
    uint32_t warps; // those of the event that make the request
} WgEventKey;

typedef struct WgSeenEvent {
    WgEventKey key;
    uint64_t count;
    WgCostSite *site;
    const struct WgSavedPattern *saved;
} WgSeenEvent;

typedef struct WgCostMemo {
    WgCostSites *sites;
    const WgCostLoops *loops;
    WG_VEC(WgSeenEvent) events;
    uint16_t event_slots[WG_MEMO_SLOTS]; // an index plus 1, or 0
    WgPendingSamples pending;
    WgRequestBatch batch;
    WgPendingSample batched[WG_BATCH_REQUESTS];
    size_t batched_count;
    bool has_high_addresses; // too high for a batch, and for any GPU
    WgMap patterns;          // saved ones, by number
    WgArena arena;
    // The count of the latest event, or NULL. It may be added to for as long as `age` stays the same.
    uint64_t *latest_tally, age;
} WgCostMemo; // starts as {0}, with `sites` and `loops` set

// False when memory runs out, here and below. The requester must stay where it is.
bool wg_memo_event(WgCostMemo *memo, const WgRequester *requester, WgCostSite *site, const WgAccess *access,
                   uint32_t warps, uint32_t count);
// For an event with no pattern.
bool wg_memo_warps(WgCostMemo *memo, const WgRequester *requester, WgCostSite *site, const WgAccess *access,
                   uint32_t warps, uint32_t count);
bool wg_memo_request(WgCostMemo *memo, const WgRequester *requester, WgCostSite *site,
                     const WgWarpLanes *lanes, uint64_t count);
// Adds all that it holds to the sites.
bool wg_memo_flush(WgCostMemo *memo);
void wg_memo_free(WgCostMemo *memo);
