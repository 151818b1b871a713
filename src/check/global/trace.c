#include "check/global/trace.h"

#include "base/hash.h"

#include <string.h>

bool wg_layouts_match(const WgLaneLayout *a, const WgLaneLayout *b) {
    return a == b ||
           (a->warps == b->warps && a->threads == b->threads && a->bytes == b->bytes &&
            a->extent == b->extent &&
            !memcmp(a->words, b->words, (size_t)(wg_layout_values(a) - a->words) * sizeof *a->words));
}

void wg_layout_threads(const WgLaneLayout *layout, uint16_t threads[WG_MAX_THREADS]) {
    const uint32_t *lanes = layout->words;
    WG_EACH_BIT (warp, layout->warps)
        WG_EACH_BIT (lane, *lanes++)
            *threads++ = (uint16_t)(warp * WG_WARP_SIZE + lane);
}

bool wg_steps_add(WgTraceSteps *steps, const WgTrace *trace, size_t index, WgByteRun window) {
    const WgSeries *series = &trace->series[index];
    for (uint32_t i = 0; i < series->count; i++) {
        uint64_t address = wg_series_address(series, i);
        if (series->site && !wg_runs_overlap(window, (WgByteRun){address, address + series->layout->extent}))
            continue;
        if (!WG_PUSH(steps, (WgTraceStep){series->tick + i * series->tick_stride, (uint32_t)index, i}))
            return false;
    }
    return true;
}

static int compare_steps(const void *left, const void *right) {
    const WgTraceStep *a = left, *b = right;
    if (a->tick != b->tick)
        return a->tick < b->tick ? -1 : 1;
    if (a->series != b->series)
        return a->series < b->series ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

void wg_steps_sort(WgTraceSteps *steps) {
    for (size_t i = 1; i < steps->count; i++)
        if (compare_steps(&steps->items[i - 1], &steps->items[i]) > 0) {
            qsort(steps->items, steps->count, sizeof *steps->items, compare_steps);
            return;
        }
}

// The NH hash, whose products every processor makes in vectors.
static inline uint64_t hash_warp(const uint32_t *values, uint32_t bits) {
    enum { HALF = WG_WARP_SIZE / 2 };
    static const uint32_t keys[WG_WARP_SIZE] = {
        0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344, 0xa4093822, 0x299f31d0, 0x082efa98, 0xec4e6c89,
        0x452821e6, 0x38d01377, 0xbe5466cf, 0x34e90c6c, 0xc0ac29b7, 0xc97c50dd, 0x3f84d5b5, 0xb5470917,
        0x9216d5d9, 0x8979fb1b, 0xd1310ba6, 0x98dfb5ac, 0x2ffd72db, 0xd01adfb7, 0xb8e1afed, 0x6a267e96,
        0xba7c9045, 0xf12c7f99, 0x24a19947, 0xb3916cf7, 0x0801f2e2, 0x858efc16, 0x636920d8, 0x71574e69};
    uint64_t sum = 0;
    for (size_t i = 0; i < HALF; i++)
        sum += (uint64_t)((values[i] & bits) + keys[i]) * ((values[HALF + i] & bits) + keys[HALF + i]);
    return sum;
}

uint32_t wg_digest(uint32_t digest, uint64_t address, const WgMask *mask, const uint32_t *values,
                   uint32_t bytes) {
    uint32_t bits = (uint32_t)wg_low_bits(8 * bytes);
    uint64_t hash = wg_hash_mix(digest, address);
    WG_EACH_BIT (warp, mask->warps) {
        const uint32_t *lanes = values + warp * WG_WARP_SIZE;
        if (mask->lanes[warp] == UINT32_MAX) {
            hash = wg_hash_mix(hash, hash_warp(lanes, bits));
            continue;
        }
        WG_EACH_BIT (lane, mask->lanes[warp])
            hash = wg_hash_mix(hash, lanes[lane] & bits);
    }
    return (uint32_t)hash;
}
