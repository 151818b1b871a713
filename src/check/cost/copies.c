#include "check/cost/copies.h"

#include "banks/copy.h"

#include <string.h>

enum { LINE_BYTES = 128, PRICED_COPIES = 256 };

// Later iterations and blocks mostly repeat a request, whole lines further on. Where both sides have lane
// offsets, these numbers tell it.
typedef struct CopyKey {
    uint64_t pattern, sources, places; // the last has the warp, and where the bases lie in their lines
} CopyKey;

typedef struct WgPricedCopy {
    CopyKey key; // or zeros
    WgCopyRequest request;
    WgBankCost shared_side;
    WgCopyCost cost;
} WgPricedCopy;

// Both sides are measured from the line of the first lane, which changes no cost.
static void take_request(const WgAccess *access, uint32_t warp, WgCopyRequest *request) {
    uint32_t active = request->targets.active = access->mask->lanes[warp];
    const uint32_t *offsets = access->offsets + (size_t)warp * WG_WARP_SIZE;
    uint64_t sources[WG_WARP_SIZE];
    access->copy->sources(access->copy, warp, sources);
    uint32_t first = (uint32_t)__builtin_ctz(active);
    uint32_t row = (access->base + offsets[first]) / LINE_BYTES * LINE_BYTES;
    uint64_t line = sources[first] / LINE_BYTES * LINE_BYTES;
    for (uint32_t lane = 0; lane < WG_WARP_SIZE; lane++) {
        request->targets.address[lane] = access->base + offsets[lane] - row;
        request->sources[lane] = sources[lane] - line;
    }
    WG_EACH_BIT (lane, ~active)
        request->sources[lane] = request->targets.address[lane] = 0;
}

static bool same_request(const WgCopyRequest *a, const WgCopyRequest *b) {
    return a->bypasses_l1 == b->bypasses_l1 && !memcmp(a->sources, b->sources, sizeof a->sources) &&
           !memcmp(&a->targets, &b->targets, sizeof a->targets);
}

static uint64_t hash_request(const WgCopyRequest *request) {
    uint64_t sum = 0;
    for (uint32_t lane = 0; lane < WG_WARP_SIZE; lane++)
        sum += request->sources[lane];
    return wg_hash_mix(wg_pattern_hash(&request->targets), sum);
}

static CopyKey key_of(const WgAccess *access, uint32_t warp) {
    const WgCopySource *copy = access->copy;
    if (!access->pattern || !copy->lane_offsets)
        return (CopyKey){0};
    return (CopyKey){
        access->pattern, copy->lane_offsets,
        ((access->base % LINE_BYTES * LINE_BYTES + copy->base % LINE_BYTES) * 2 + copy->bypasses_l1) *
                WG_MAX_WARPS +
            warp};
}

static const WgPricedCopy *price(const WgCostCheck *cost, const WgAccess *access, uint32_t warp) {
    CopyKey key = key_of(access, warp);
    WgPricedCopy *priced =
        &cost->priced_copies[(wg_hash_mix(wg_hash_mix(key.pattern, key.sources), key.places - warp) + warp) %
                             PRICED_COPIES];
    if (cost->memoise && key.pattern && !memcmp(&key, &priced->key, sizeof key))
        return priced;
    WgCopyRequest request = {.targets = {.op = WG_BANK_ASYNC_COPY, .bytes = access->bytes},
                             .bypasses_l1 = access->copy->bypasses_l1};
    take_request(access, warp, &request);
    if (!key.pattern)
        priced = &cost->priced_copies[hash_request(&request) % PRICED_COPIES];
    priced->key = key;
    if (cost->memoise && same_request(&request, &priced->request))
        return priced;
    priced->request = request;
    priced->shared_side = wg_bank_cost(cost->sites.arch, &request.targets);
    priced->cost = wg_copy_cost(&request, priced->shared_side);
    return priced;
}

static void count_warp(const WgCostCheck *cost, const WgCounter *counter, const WgAccess *access,
                       uint32_t warp, WgSite *site) {
    uint32_t active = access->mask->lanes[warp];
    const WgMask *whole = access->copy->whole;
    // In the bodies that the assembler made of a loop, the lanes of such a warp may meet others than they do
    // here.
    site->inexact |= counter->assembled.version_count > 1 && active != UINT32_MAX;
    if (!(whole->warps >> warp & 1) || active & ~whole->lanes[warp]) {
        site->inexact = true;
        return;
    }
    const WgPricedCopy *priced = price(cost, access, warp);
    // The memo may still hold this request's shared side. Until it adds that, a sum can be below zero, and
    // wraps.
    site->wavefronts += (uint64_t)priced->cost.wavefronts - priced->shared_side.wavefronts;
    site->conflicts -= priced->shared_side.conflicts - priced->cost.conflicts;
    site->global_wavefronts += priced->cost.global_wavefronts;
    site->inexact |= !priced->cost.exact;
}

void wg_count_copies(WgCostCheck *cost, WgCounter *counter, const WgAccess *access) {
    const WgCodeVersion *version = counter->assembled.versions;
    if (!version->form_count)
        return;
    wg_count_warps(cost, counter, access, version->forms, access->mask->warps, 1);
    if (access->target != access->block)
        return;
    if (!cost->priced_copies &&
        !(cost->priced_copies = wg_cost_allocate(cost, PRICED_COPIES, sizeof(WgPricedCopy))))
        return;
    WG_EACH_BIT (warp, access->mask->warps) {
        WgAccount *account =
            wg_find_account(cost, counter, version->forms, wg_request_variable(access, warp), false);
        if (account)
            count_warp(cost, counter, access, warp, &account->site->totals);
    }
}
