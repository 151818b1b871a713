// Requests that their sites' samples may take, pending with their counts until many can be sorted in at once.
#pragma once

#include "check/cost/sites.h"

enum { WG_PENDING_SLOTS = 1 << 14 }; // at most half are used

typedef struct WgPendingSample {
    WgCostSite *site;
    uint64_t unpriced; // of the pattern's count; the rest is kept only for the sample
    WgPattern pattern;
} WgPendingSample;

typedef struct WgPendingSamples {
    WG_VEC(WgPendingSample) all;
    uint16_t slots[WG_PENDING_SLOTS]; // an index plus 1, or 0
} WgPendingSamples;                   // starts as {0}

// Once false for a hash, it stays so.
static inline bool wg_may_sample(const WgCostSite *site, uint64_t hash) {
    return hash <= site->highest_hash;
}

// Adds a request to its site's totals, but not to the sample.
static inline void wg_add_priced(WgCostSite *site, const WgPattern *pattern, WgBankCost cost,
                                 uint64_t count) {
    site->totals.requests += count;
    site->totals.wavefronts += count * cost.wavefronts;
    site->totals.conflicts += count * cost.conflicts;
    if (wg_patterns_may_be_worst(&site->totals.patterns, cost.ways, pattern->warp, pattern->access.active))
        wg_patterns_offer_worst(&site->totals.patterns, pattern, cost.ways);
}

// Both give false when memory runs out.
bool wg_hold_request(WgPendingSamples *pending, const WgArch *arch, const WgPendingSample *request);
// Adds all of them to their sites.
bool wg_release_requests(WgPendingSamples *pending, const WgArch *arch);
