#include "results/record/patterns.h"

#include "base/bits.h"
#include "base/compare.h"

#include <stdlib.h>
#include <string.h>

// Of equally bad accesses, the one that a reader would try first: the first warp, at the lowest addresses.
static bool is_worse(const WgPattern *pattern, uint32_t ways, const WgPatterns *patterns) {
    const WgWarpAccess *a = &pattern->access, *b = &patterns->worst.access;
    int order = wg_compare_numbers(patterns->worst_ways, ways);
    order = order ? order : wg_compare_numbers(pattern->warp, patterns->worst.warp);
    order = order ? order : wg_compare_numbers(b->active, a->active);
    for (unsigned lane = 0; !order && lane < WG_WARP_LANES; lane++)
        order = wg_compare_numbers(a->address[lane], b->address[lane]);
    order = order ? order : wg_compare_numbers(a->op, b->op);
    order = order ? order : wg_compare_numbers(a->bytes, b->bytes);
    return order < 0;
}

void wg_patterns_offer_worst(WgPatterns *patterns, const WgPattern *pattern, uint32_t ways) {
    if (!ways || !is_worse(pattern, ways, patterns))
        return;
    patterns->worst = (WgPattern){.access = pattern->access, .warp = pattern->warp};
    patterns->worst_ways = ways;
}

static size_t position_of(const WgPatterns *patterns, uint64_t hash) {
    size_t low = 0, high = patterns->sample.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (patterns->sample.items[middle].hash < hash)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void count_again(WgPattern *kept, const WgPattern *same) {
    kept->count += same->count;
    kept->warp = WG_MIN(kept->warp, same->warp);
}

static bool add_to_sample(WgPatterns *patterns, const WgPattern *pattern) {
    size_t count = patterns->sample.count, at = position_of(patterns, pattern->hash);
    if (at == WG_PATTERN_LIMIT)
        return true;
    if (at < count && patterns->sample.items[at].hash == pattern->hash) {
        count_again(&patterns->sample.items[at], pattern);
        return true;
    }
    count -= count == WG_PATTERN_LIMIT;
    if (!WG_RESERVE(&patterns->sample, count + 1))
        return false;
    WgPattern *slot = &patterns->sample.items[at];
    memmove(slot + 1, slot, (count - at) * sizeof *slot);
    *slot = *pattern;
    patterns->sample.count = count + 1;
    return true;
}

bool wg_patterns_add(WgPatterns *patterns, const WgWarpAccess *access, uint32_t ways, uint32_t warp,
                     uint64_t count) {
    WgPattern pattern = {.access = *access, .count = count, .warp = warp};
    for (unsigned lane = 0; lane < WG_WARP_LANES; lane++)
        pattern.access.address[lane] = access->active >> lane & 1 ? access->address[lane] : 0;
    pattern.hash = wg_pattern_hash(&pattern.access);
    wg_patterns_offer_worst(patterns, &pattern, ways);
    return add_to_sample(patterns, &pattern);
}

// Counts what each side gives, then merges from the back, so that each pattern moves once.
bool wg_patterns_merge(WgPatterns *into, const WgPatterns *from) {
    wg_patterns_offer_worst(into, &from->worst, from->worst_ways);
    const WgPattern *theirs = from->sample.items;
    size_t own = 0, other = 0, total = 0;
    for (; total < WG_PATTERN_LIMIT && (own < into->sample.count || other < from->sample.count); total++) {
        int order = own == into->sample.count ? 1
                    : other == from->sample.count
                        ? -1
                        : wg_compare_numbers(into->sample.items[own].hash, theirs[other].hash);
        own += order <= 0;
        other += order >= 0;
    }
    if (!WG_RESERVE(&into->sample, total))
        return false;
    WgPattern *items = into->sample.items;
    into->sample.count = total;
    while (other) {
        int order = own ? wg_compare_numbers(items[own - 1].hash, theirs[other - 1].hash) : -1;
        items[--total] = order >= 0 ? items[--own] : theirs[--other];
        if (!order)
            count_again(&items[total], &theirs[--other]);
    }
    return true;
}

void wg_patterns_free(WgPatterns *patterns) {
    free(patterns->sample.items);
    *patterns = (WgPatterns){0};
}

WgWarpAccess wg_access_shape(const WgWarpAccess *access, uint32_t *base) {
    *base = access->active ? UINT32_MAX : 0;
    WG_EACH_BIT (lane, access->active)
        *base = WG_MIN(*base, access->address[lane]);
    WgWarpAccess shape = *access;
    WG_EACH_BIT (lane, access->active)
        shape.address[lane] -= *base;
    return shape;
}
