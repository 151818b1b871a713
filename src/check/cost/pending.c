#include "check/cost/pending.h"

#include "results/record/store.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_PENDING = WG_PENDING_SLOTS / 2, TIME_TO_THIN = 2 * WG_PATTERN_LIMIT };

static void price(const WgPendingSample *request, const WgArch *arch) {
    if (request->unpriced)
        wg_add_priced(request->site, &request->pattern, wg_bank_cost(arch, &request->pattern.access),
                      request->unpriced);
}

static bool same_request(const WgPendingSample *a, const WgPendingSample *b) {
    return a->pattern.hash == b->pattern.hash && a->site == b->site;
}

// Its own, or the free one where it belongs.
static uint16_t *slot_of(WgPendingSamples *pending, const WgPendingSample *request) {
    uint32_t slot =
        (request->pattern.hash + (uintptr_t)request->site / sizeof *request->site) % WG_PENDING_SLOTS;
    while (pending->slots[slot] && !same_request(&pending->all.items[pending->slots[slot] - 1], request))
        slot = (slot + 1) % WG_PENDING_SLOTS;
    return &pending->slots[slot];
}

// Hashes are spread evenly, so those of a site that are in the lower 9/16 of their range mostly fill its
// sample, and the others can go with no sorting.
static void thin(WgPendingSamples *pending, const WgArch *arch, WgCostSite *site) {
    uint64_t highest = site->highest_hash / 16 * 9;
    uint32_t staying = 0;
    WgPendingSample *all = pending->all.items;
    for (size_t i = 0; i < pending->all.count; i++)
        staying += all[i].site == site && all[i].pattern.hash <= highest;
    if (staying < WG_PATTERN_LIMIT)
        return;
    site->highest_hash = highest;
    site->pending = staying;
    for (size_t i = pending->all.count; i--;) {
        if (all[i].site == site && all[i].pattern.hash > highest) {
            price(&all[i], arch);
            all[i] = all[--pending->all.count];
        }
    }
    memset(pending->slots, 0, sizeof pending->slots);
    for (size_t i = 0; i < pending->all.count; i++)
        *slot_of(pending, &all[i]) = (uint16_t)(i + 1);
}

bool wg_hold_request(WgPendingSamples *pending, const WgArch *arch, const WgPendingSample *request) {
    uint16_t *slot = slot_of(pending, request);
    if (*slot) {
        WgPendingSample *same = &pending->all.items[*slot - 1];
        same->pattern.count += request->pattern.count;
        same->unpriced += request->unpriced;
        same->pattern.warp = WG_MIN(same->pattern.warp, request->pattern.warp);
        return true;
    }
    // Growing step by step would map memory again and again, which stops every thread.
    if ((pending->all.count >= WG_PATTERN_LIMIT / 4 && !WG_RESERVE(&pending->all, MOST_PENDING)) ||
        !WG_PUSH(&pending->all, *request))
        return false;
    *slot = (uint16_t)pending->all.count;
    if (++request->site->pending % TIME_TO_THIN == 0)
        thin(pending, arch, request->site);
    return pending->all.count < MOST_PENDING || wg_release_requests(pending, arch);
}

static int by_site_and_hash(const void *left, const void *right) {
    const WgPendingSample *a = left, *b = right;
    return a->site == b->site ? wg_compare_numbers(a->pattern.hash, b->pattern.hash)
                              : wg_compare_numbers((uintptr_t)a->site, (uintptr_t)b->site);
}

static bool join_sample(WgCostSite *site, const WgPatterns *batch) {
    WgPatterns *patterns = &site->totals.patterns;
    site->pending = 0;
    if (!wg_patterns_merge(patterns, batch))
        return false;
    if (patterns->sample.count == WG_PATTERN_LIMIT)
        site->highest_hash = patterns->sample.items[WG_PATTERN_LIMIT - 1].hash;
    return true;
}

// Each site's requests join its sample in one sorted batch.
bool wg_release_requests(WgPendingSamples *pending, const WgArch *arch) {
    size_t count = pending->all.count;
    if (!count)
        return true;
    WgPendingSample *all = pending->all.items;
    qsort(all, count, sizeof *all, by_site_and_hash);
    WgPatterns batch = {0};
    bool done = true;
    for (size_t i = 0; done && i < count; i++) {
        price(&all[i], arch);
        done = batch.sample.count == WG_PATTERN_LIMIT || WG_PUSH(&batch.sample, all[i].pattern);
        if (done && (i + 1 == count || all[i + 1].site != all[i].site)) {
            done = join_sample(all[i].site, &batch);
            batch.sample.count = 0;
        }
    }
    wg_patterns_free(&batch);
    memset(pending->slots, 0, sizeof pending->slots);
    pending->all.count = 0;
    return done;
}
