// Where few lanes are active, as in graph and sparse kernels, their threads are taken one at a time from a
// list. It is made without a branch on the mask, which a processor could not foresee, and so their misses in
// the cache overlap.
#pragma once

#include "base/lanes.h"
#include "sim/mask.h"

typedef struct WgThreadList {
    size_t count;
    uint16_t threads[WG_MAX_THREADS + 8]; // in rising order
} WgThreadList;

// No more than half of the lanes in its warps.
static inline bool wg_has_few_lanes(const WgMask *mask) {
    return wg_mask_count(mask) <= WG_WARP_SIZE / 2 * (uint32_t)__builtin_popcount(mask->warps);
}

static inline void wg_list_threads(const WgMask *mask, WgThreadList *list) {
    const WgSetBits *set_bits = wg_set_bits();
    size_t count = 0;
    WG_EACH_BIT (warp, mask->warps) {
        uint32_t active = mask->lanes[warp];
#pragma GCC unroll 4
        for (uint32_t first = 0; first < WG_WARP_SIZE; first += 8) {
            WgSetBits chosen = set_bits[(uint8_t)(active >> first)];
#pragma omp simd
            for (size_t i = 0; i < 8; i++)
                list->threads[count + i] = (uint16_t)(chosen.places[i] + warp * WG_WARP_SIZE + first);
            count += (size_t)__builtin_popcount(active >> first & 0xff);
        }
    }
    list->count = count;
}
