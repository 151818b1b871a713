#include "check/cost/memo.h"

#include "banks/phases.h"
#include "base/hash.h"
#include "results/store.h"

#include <stdlib.h>
#include <string.h>

// Each flush of the requests narrows what their sites' samples will take, so it should not be long in coming.
enum { REQUEST_LIMIT = 2 * WG_PATTERN_LIMIT, ENTRY_LIMIT = WG_MEMO_SLOTS / 2, SAVED_BYTES_LIMIT = 2 << 20 };

// The executor's own copy may be gone by the time that an event is priced.
typedef struct WgSavedPattern {
    WgMask mask;
    uint32_t offsets[]; // of the mask's warps, with no gaps for the others
} WgSavedPattern;

static uint32_t next_slot(uint32_t slot) {
    return (slot + 1) % WG_MEMO_SLOTS;
}

// ---- Requests ----

// Adds a request to its site's totals, but not to the sample.
static inline void add_cost(WgCostSite *site, const WgWarpAccess *request, WgBankCost cost, uint32_t warp,
                            uint64_t count) {
    site->totals.requests += count;
    site->totals.wavefronts += count * cost.wavefronts;
    site->totals.conflicts += count * cost.conflicts;
    if (wg_patterns_may_be_worst(&site->totals.patterns, cost.ways, warp, request->active))
        wg_patterns_offer_worst(&site->totals.patterns, &(WgPattern){.access = *request, .warp = warp},
                                cost.ways);
}

static int compare_requests(const void *left, const void *right) {
    const WgSeenRequest *a = left, *b = right;
    return a->site == b->site ? wg_compare_numbers(a->pattern.hash, b->pattern.hash)
                              : wg_compare_numbers((uintptr_t)a->site, (uintptr_t)b->site);
}

// Each site's requests join its sample in one sorted batch.
static bool flush_requests(WgCostMemo *memo) {
    size_t count = memo->requests.count;
    if (!count)
        return true;
    WgSeenRequest *seen = memo->requests.items;
    qsort(seen, count, sizeof *seen, compare_requests);
    WgPatterns batch = {0};
    bool done = true;
    for (size_t i = 0; done && i < count; i++) {
        const WgPattern *pattern = &seen[i].pattern;
        if (seen[i].unpriced)
            add_cost(seen[i].site, &pattern->access, wg_bank_cost(memo->sites->arch, &pattern->access),
                     pattern->warp, seen[i].unpriced);
        done = batch.sample.count == WG_PATTERN_LIMIT || WG_PUSH(&batch.sample, *pattern);
        if (done && (i + 1 == count || seen[i + 1].site != seen[i].site)) {
            done = wg_patterns_merge(&seen[i].site->totals.patterns, &batch);
            batch.sample.count = 0;
        }
    }
    wg_patterns_free(&batch);
    memset(memo->request_slots, 0, sizeof memo->request_slots);
    memo->requests.count = 0;
    return done;
}

static __attribute__((noinline)) bool hold_request(WgCostMemo *memo, WgCostSite *site,
                                                   const WgWarpAccess *request, uint64_t hash, uint32_t warp,
                                                   uint64_t count, uint64_t unpriced) {
    uint32_t slot = (hash + (uintptr_t)site / sizeof *site) % WG_MEMO_SLOTS;
    for (; memo->request_slots[slot]; slot = next_slot(slot)) {
        WgSeenRequest *seen = &memo->requests.items[memo->request_slots[slot] - 1];
        if (seen->pattern.hash == hash && seen->site == site &&
            !memcmp(&seen->pattern.access, request, sizeof *request)) {
            seen->pattern.count += count;
            seen->unpriced += unpriced;
            seen->pattern.warp = WG_MIN(seen->pattern.warp, warp);
            return true;
        }
    }
    if (!WG_PUSH(&memo->requests, (WgSeenRequest){site, unpriced, {*request, count, warp, hash}}))
        return false;
    memo->request_slots[slot] = (uint16_t)memo->requests.count;
    return memo->requests.count < REQUEST_LIMIT || flush_requests(memo);
}

static bool moves_lanes(const WgRequestForm *form) {
    return form->matrices || form->joins_lanes;
}

// Such a request is priced only once if the sample may take it.
static bool take_any(WgCostMemo *memo, const WgRequester *requester, WgCostSite *site,
                     const WgWarpLanes *lanes, uint64_t count) {
    WgWarpAccess request;
    uint64_t hash;
    if (moves_lanes(requester->form)) {
        wg_cost_request(requester, lanes, &request);
        hash = wg_pattern_hash(&request);
    } else {
        request.op = wg_request_op(requester);
        request.bytes = wg_request_bytes(requester);
        hash = memo->loops->place_lanes(&request, lanes);
    }
    if (wg_patterns_may_sample(&site->totals.patterns, hash))
        return hold_request(memo, site, &request, hash, lanes->warp, count, count);
    add_cost(site, &request, wg_bank_cost(memo->sites->arch, &request), lanes->warp, count);
    return true;
}

static bool price_batch(WgCostMemo *memo) {
    if (!memo->batched_count)
        return true;
    memo->loops->count_ways(&memo->batch);
    bool done = true;
    for (size_t i = 0; i < memo->batched_count; i++) {
        WgCostSite *site = memo->batched[i].site;
        const WgPattern *pattern = &memo->batched[i].pattern;
        const WgWarpAccess *request = &pattern->access;
        bool is_sampled = wg_patterns_may_sample(&site->totals.patterns, pattern->hash),
             may_pair = wg_may_pair(request);
        uint64_t unpriced = is_sampled && may_pair ? pattern->count : 0;
        if (!unpriced)
            add_cost(site, request,
                     may_pair ? wg_bank_cost(memo->sites->arch, request)
                              : wg_batch_cost(&memo->batch, i, request->bytes),
                     pattern->warp, pattern->count);
        if (is_sampled)
            done &= hold_request(memo, site, request, pattern->hash, pattern->warp, pattern->count, unpriced);
    }
    memo->batched_count = 0;
    return done;
}

// What all the warps of an event have in common.
typedef struct Kind {
    WgBankOp op;
    uint32_t bytes;
    bool suits_batch, lanes_queue;
} Kind;

static inline Kind kind_of(const WgCostMemo *memo, const WgRequester *requester) {
    const WgBankRule *rule = memo->sites->arch->rule;
    WgBankOp op = wg_request_op(requester);
    uint32_t bytes = wg_request_bytes(requester);
    return (Kind){op, bytes,
                  !memo->has_high_addresses && !moves_lanes(requester->form) &&
                      wg_has_plain_queues(rule, op, bytes),
                  wg_bank_lanes_queue(rule, op)};
}

static inline bool add_to_batch(WgCostMemo *memo, Kind kind, WgCostSite *site, const WgWarpLanes *lanes,
                                uint64_t count) {
    size_t index = memo->batched_count++;
    WgPattern *pattern = &memo->batched[index].pattern;
    memo->batched[index].site = site;
    memo->batch.shares[index] = kind.lanes_queue ? 0 : UINT16_MAX;
    pattern->access.op = kind.op;
    pattern->access.bytes = kind.bytes;
    pattern->warp = lanes->warp;
    pattern->count = count;
    pattern->hash = memo->loops->number_values(&pattern->access, lanes, memo->batch.values[index]);
    return memo->batched_count < WG_BATCH_REQUESTS || price_batch(memo);
}

bool wg_memo_request(WgCostMemo *memo, const WgRequester *requester, WgCostSite *site,
                     const WgWarpLanes *lanes, uint64_t count) {
    Kind kind = kind_of(memo, requester);
    return kind.suits_batch ? add_to_batch(memo, kind, site, lanes, count)
                            : take_any(memo, requester, site, lanes, count);
}

bool wg_memo_warps(WgCostMemo *memo, const WgRequester *requester, WgCostSite *site,
                   const WgSharedAccess *access, uint32_t warps, uint32_t count) {
    Kind kind = kind_of(memo, requester);
    bool done = true;
    WG_EACH_BIT (warp, warps) {
        WgWarpLanes lanes = {warp, access->mask->lanes[warp], access->base,
                             access->offsets + (size_t)warp * WG_WARP_SIZE};
        done &= kind.suits_batch ? add_to_batch(memo, kind, site, &lanes, count)
                                 : take_any(memo, requester, site, &lanes, count);
    }
    return done;
}

// ---- Events ----

static bool price_event(WgCostMemo *memo, const WgSeenEvent *event) {
    const uint32_t *offsets = event->saved->offsets;
    WG_EACH_BIT (warp, event->saved->mask.warps) {
        WgWarpLanes lanes = {warp, event->saved->mask.lanes[warp], event->key.base, offsets};
        if (event->key.warps >> warp & 1 &&
            !wg_memo_request(memo, event->key.requester, event->site, &lanes, event->count))
            return false;
        offsets += WG_WARP_SIZE;
    }
    return true;
}

static bool flush_events(WgCostMemo *memo) {
    bool done = true;
    for (size_t i = 0; done && i < memo->events.count; i++)
        done = price_event(memo, &memo->events.items[i]);
    if (memo->events.count)
        memset(memo->event_slots, 0, sizeof memo->event_slots);
    memo->events.count = 0;
    memo->latest_tally = NULL;
    memo->age++;
    wg_map_free(&memo->patterns);
    wg_arena_free(&memo->arena);
    return done;
}

static const WgSavedPattern *save_pattern(WgCostMemo *memo, const WgSharedAccess *access) {
    WgSavedPattern *saved = wg_map_get(&memo->patterns, &access->pattern, sizeof access->pattern);
    if (saved)
        return saved;
    size_t warp_bytes = WG_WARP_SIZE * sizeof *access->offsets;
    saved =
        wg_arena_alloc(&memo->arena, 1, sizeof *saved + __builtin_popcount(access->mask->warps) * warp_bytes);
    if (!saved || !wg_map_put(&memo->patterns, &access->pattern, sizeof access->pattern, saved))
        return NULL;
    saved->mask = *access->mask;
    uint32_t *next = saved->offsets;
    WG_EACH_BIT (warp, access->mask->warps) {
        memcpy(next, access->offsets + (size_t)warp * WG_WARP_SIZE, warp_bytes);
        next += WG_WARP_SIZE;
    }
    return saved;
}

static __attribute__((noinline)) bool add_event(WgCostMemo *memo, uint32_t slot, WgSeenEvent event,
                                                const WgSharedAccess *access) {
    memo->age += memo->events.count == memo->events.capacity; // they may move
    if (!(event.saved = save_pattern(memo, access)) || !WG_PUSH(&memo->events, event))
        return false;
    memo->event_slots[slot] = (uint16_t)memo->events.count;
    memo->latest_tally = &memo->events.items[memo->events.count - 1].count;
    return (memo->events.count < ENTRY_LIMIT && memo->arena.size < SAVED_BYTES_LIMIT) || flush_events(memo);
}

bool wg_memo_event(WgCostMemo *memo, const WgRequester *requester, WgCostSite *site,
                   const WgSharedAccess *access, uint32_t warps, uint32_t count) {
    WgEventKey key = {requester, access->pattern, access->base, warps};
    uint64_t mixed = (uintptr_t)requester ^ key.pattern << 40 ^ (uint64_t)key.base << 20 ^ warps;
    uint32_t slot = (wg_hash_mix(0, mixed) >> 40) % WG_MEMO_SLOTS;
    for (; memo->event_slots[slot]; slot = next_slot(slot)) {
        WgSeenEvent *seen = &memo->events.items[memo->event_slots[slot] - 1];
        if (seen->key.requester == requester && seen->key.pattern == key.pattern &&
            seen->key.base == key.base && seen->key.warps == warps) {
            seen->count += count;
            memo->latest_tally = &seen->count;
            return true;
        }
    }
    return add_event(memo, slot, (WgSeenEvent){key, count, site, NULL}, access);
}

bool wg_memo_flush(WgCostMemo *memo) {
    return flush_events(memo) && price_batch(memo) && flush_requests(memo);
}

void wg_memo_free(WgCostMemo *memo) {
    free(memo->events.items);
    free(memo->requests.items);
    wg_map_free(&memo->patterns);
    wg_arena_free(&memo->arena);
}
