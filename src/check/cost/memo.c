#include "check/cost/memo.h"

#include "banks/phases.h"
#include "base/hash.h"

#include <stdlib.h>
#include <string.h>

enum { ENTRY_LIMIT = WG_MEMO_SLOTS / 2, SAVED_BYTES_LIMIT = 2 << 20 };

// The executor's own copy may be gone by the time that an event is priced.
typedef struct WgSavedPattern {
    WgMask mask;
    uint32_t offsets[]; // of the mask's warps, with no gaps for the others
} WgSavedPattern;

static uint32_t next_slot(uint32_t slot) {
    return (slot + 1) % WG_MEMO_SLOTS;
}

// ---- Requests ----

// A request that no batch can price is priced only once if the sample may take it.
static bool take_alone(WgCostMemo *memo, WgPendingSample *request) {
    const WgPattern *pattern = &request->pattern;
    request->unpriced = pattern->count;
    if (wg_may_sample(request->site, pattern->hash))
        return wg_hold_request(&memo->pending, memo->sites->arch, request);
    wg_add_priced(request->site, pattern, wg_bank_cost(memo->sites->arch, &pattern->access), pattern->count);
    return true;
}

static bool take_any(WgCostMemo *memo, const WgRequester *requester, WgCostSite *site,
                     const WgWarpLanes *lanes, uint64_t count) {
    WgPendingSample request = {.site = site, .pattern = {.count = count, .warp = lanes->warp}};
    wg_cost_request(requester, lanes, &request.pattern.access);
    request.pattern.hash = wg_pattern_hash(&request.pattern.access);
    return take_alone(memo, &request);
}

static bool price_batch(WgCostMemo *memo) {
    if (memo->batched_count)
        memo->loops->count_ways(&memo->batch);
    bool done = true;
    for (size_t i = 0; i < memo->batched_count; i++) {
        WgPendingSample *request = &memo->batched[i];
        const WgPattern *pattern = &request->pattern;
        if (wg_may_pair(&pattern->access)) {
            done &= take_alone(memo, request);
            continue;
        }
        wg_add_priced(request->site, pattern, wg_batch_cost(&memo->batch, i, pattern->access.bytes),
                      pattern->count);
        request->unpriced = 0;
        if (wg_may_sample(request->site, pattern->hash))
            done &= wg_hold_request(&memo->pending, memo->sites->arch, request);
    }
    memo->batched_count = 0;
    return done;
}

// What all the warps of an event have in common.
typedef struct Kind {
    const WgRequester *requester;
    WgBankOp op;
    uint32_t bytes;
    bool suits_batch, lanes_queue;
} Kind;

static inline Kind kind_of(const WgCostMemo *memo, const WgRequester *requester) {
    const WgBankRule *rule = memo->sites->arch->rule;
    WgBankOp op = wg_request_op(requester);
    uint32_t bytes = wg_request_bytes(requester);
    return (Kind){requester, op, bytes,
                  !memo->has_high_addresses && !requester->form->matrices &&
                      wg_has_plain_queues(rule, op, bytes),
                  wg_bank_lanes_queue(rule, op)};
}

static inline bool add_to_batch(WgCostMemo *memo, Kind kind, WgCostSite *site, const WgWarpLanes *lanes,
                                uint64_t count) {
    uint32_t active =
        kind.requester->form->joins_lanes ? wg_requesting_lanes(kind.requester, lanes) : lanes->active;
    size_t index = memo->batched_count++;
    WgPattern *pattern = &memo->batched[index].pattern;
    memo->batched[index].site = site;
    memo->batch.shares[index] = kind.lanes_queue ? 0 : UINT16_MAX;
    pattern->access.op = kind.op;
    pattern->access.bytes = kind.bytes;
    pattern->access.active = active;
    pattern->warp = lanes->warp;
    pattern->count = count;
    pattern->hash =
        memo->loops->number_values(&pattern->access, lanes->base, lanes->offsets, memo->batch.values[index]);
    return memo->batched_count < WG_BATCH_REQUESTS || price_batch(memo);
}

bool wg_memo_request(WgCostMemo *memo, const WgRequester *requester, WgCostSite *site,
                     const WgWarpLanes *lanes, uint64_t count) {
    Kind kind = kind_of(memo, requester);
    return kind.suits_batch ? add_to_batch(memo, kind, site, lanes, count)
                            : take_any(memo, requester, site, lanes, count);
}

bool wg_memo_warps(WgCostMemo *memo, const WgRequester *requester, WgCostSite *site, const WgAccess *access,
                   uint32_t warps, uint32_t count) {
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

static const WgSavedPattern *save_pattern(WgCostMemo *memo, const WgAccess *access) {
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
                                                const WgAccess *access) {
    memo->age += memo->events.count == memo->events.capacity; // they may move
    if (!(event.saved = save_pattern(memo, access)) || !WG_PUSH(&memo->events, event))
        return false;
    memo->event_slots[slot] = (uint16_t)memo->events.count;
    memo->latest_tally = &memo->events.items[memo->events.count - 1].count;
    return (memo->events.count < ENTRY_LIMIT && memo->arena.size < SAVED_BYTES_LIMIT) || flush_events(memo);
}

bool wg_memo_event(WgCostMemo *memo, const WgRequester *requester, WgCostSite *site, const WgAccess *access,
                   uint32_t warps, uint32_t count) {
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
    return flush_events(memo) && price_batch(memo) && wg_release_requests(&memo->pending, memo->sites->arch);
}

void wg_memo_free(WgCostMemo *memo) {
    free(memo->events.items);
    free(memo->pending.all.items);
    wg_map_free(&memo->patterns);
    wg_arena_free(&memo->arena);
}
