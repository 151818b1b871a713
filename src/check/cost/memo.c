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

// Any but a word request is priced only once if the sample may take it.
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

// What all the warps of an event have in common.
typedef struct Taker {
    WgWarpAccess request;
    bool of_words, lanes_queue;
} Taker;

static inline void prepare(Taker *taker, const WgCostMemo *memo, const WgRequester *requester) {
    const WgBankRule *rule = memo->sites->arch->rule;
    taker->request.op = wg_request_op(requester);
    taker->request.bytes = wg_request_bytes(requester);
    taker->of_words = !moves_lanes(requester->form) && wg_is_word_request(rule, &taker->request);
    taker->lanes_queue = wg_bank_lanes_queue(rule, taker->request.op);
}

static inline __attribute__((always_inline)) bool take(Taker *taker, WgCostMemo *memo,
                                                       const WgRequester *requester, WgCostSite *site,
                                                       const WgWarpLanes *lanes, uint64_t count) {
    WgWordPrice price = taker->of_words ? memo->loops->price_words(&taker->request, lanes, taker->lanes_queue)
                                        : (WgWordPrice){0};
    if (!price.ways)
        return take_any(memo, requester, site, lanes, count);
    WgBankCost cost = {.wavefronts = price.ways, .conflicts = price.ways - 1, .ways = price.ways};
    add_cost(site, &taker->request, cost, lanes->warp, count);
    return !wg_patterns_may_sample(&site->totals.patterns, price.hash) ||
           hold_request(memo, site, &taker->request, price.hash, lanes->warp, count, 0);
}

bool wg_memo_request(WgCostMemo *memo, const WgRequester *requester, WgCostSite *site,
                     const WgWarpLanes *lanes, uint64_t count) {
    Taker taker;
    prepare(&taker, memo, requester);
    return take(&taker, memo, requester, site, lanes, count);
}

bool wg_memo_warps(WgCostMemo *memo, const WgRequester *requester, WgCostSite *site,
                   const WgSharedAccess *access, uint32_t warps, uint32_t count) {
    Taker taker;
    prepare(&taker, memo, requester);
    WG_EACH_BIT (warp, warps) {
        WgWarpLanes lanes = {warp, access->mask->lanes[warp], access->base,
                             access->offsets + (size_t)warp * WG_WARP_SIZE};
        if (!take(&taker, memo, requester, site, &lanes, count))
            return false;
    }
    return true;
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
    return flush_events(memo) && flush_requests(memo);
}

void wg_memo_free(WgCostMemo *memo) {
    free(memo->events.items);
    free(memo->requests.items);
    wg_map_free(&memo->patterns);
    wg_arena_free(&memo->arena);
}
