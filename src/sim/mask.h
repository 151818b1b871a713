// Sets of threads. Inside the executor a mask's unused words are 0, so masks compare and combine whole.
#pragma once

#include "sim/events.h"

#include <string.h>

static inline void wg_mask_set_warp(WgMask *mask, uint32_t warp, uint32_t lanes) {
    mask->lanes[warp] = lanes;
    mask->warps = (mask->warps & ~(1u << warp)) | (uint32_t)(lanes != 0) << warp;
}

static inline void wg_mask_add(WgMask *mask, uint32_t thread) {
    mask->lanes[thread / WG_WARP_SIZE] |= 1u << thread % WG_WARP_SIZE;
    mask->warps |= 1u << thread / WG_WARP_SIZE;
}

static inline bool wg_mask_has(const WgMask *mask, uint32_t thread) {
    return mask->lanes[thread / WG_WARP_SIZE] >> thread % WG_WARP_SIZE & 1;
}

static inline void wg_mask_join(WgMask *restrict mask, const WgMask *restrict other) {
    mask->warps |= other->warps;
    for (uint32_t warp = 0; warp < WG_MAX_WARPS; warp++)
        mask->lanes[warp] |= other->lanes[warp];
}

static inline void wg_mask_remove(WgMask *mask, const WgMask *other) {
    WG_EACH_BIT (warp, mask->warps & other->warps)
        wg_mask_set_warp(mask, warp, mask->lanes[warp] & ~other->lanes[warp]);
}

// Most blocks have few warps, so some loops take them eight at a time and stop after the last.
enum { WG_WARP_BATCH = 8 };

static inline bool wg_mask_equal(const WgMask *a, const WgMask *b) {
    uint64_t differing = a->warps ^ b->warps;
    for (uint64_t first = 0, left = a->warps; left; first += WG_WARP_BATCH, left >>= WG_WARP_BATCH) {
#pragma GCC unroll 4
        for (size_t warp = 0; warp < WG_WARP_BATCH; warp += 2) {
            uint64_t one, other;
            memcpy(&one, &a->lanes[first + warp], sizeof one);
            memcpy(&other, &b->lanes[first + warp], sizeof other);
            differing |= one ^ other;
        }
    }
    return !differing;
}

// One past the last of a set of warps. It is not empty, and nor are the masks of the next two.
static inline uint32_t wg_warps_end(uint32_t warps) {
    return WG_MAX_WARPS - (uint32_t)__builtin_clz(warps);
}

static inline uint32_t wg_mask_first(const WgMask *mask) {
    uint32_t warp = (uint32_t)__builtin_ctz(mask->warps);
    return warp * WG_WARP_SIZE + (uint32_t)__builtin_ctz(mask->lanes[warp]);
}

static inline uint32_t wg_mask_last(const WgMask *mask) {
    uint32_t end = wg_warps_end(mask->warps);
    return end * WG_WARP_SIZE - 1 - (uint32_t)__builtin_clz(mask->lanes[end - 1]);
}

// Where the processor's instruction cannot be counted on, compilers call a function. Most sets of lanes or
// of warps start at the first and have no gap.
static inline uint32_t wg_count_bits(uint32_t bits) {
#ifndef __POPCNT__
    if (!(bits & (bits + 1)))
        return (uint32_t)__builtin_ctzll((uint64_t)bits + 1);
#endif
    return (uint32_t)__builtin_popcount(bits);
}

static inline uint32_t wg_mask_count(const WgMask *mask) {
    uint32_t count = 0;
    WG_EACH_BIT (warp, mask->warps)
        count += wg_count_bits(mask->lanes[warp]);
    return count;
}

// Neighbouring warps, which one call of a vector function covers.
typedef struct WgWarpRun {
    uint32_t first, count;
} WgWarpRun;

// Removes the lowest run from a set of warps that is not empty.
static inline WgWarpRun wg_take_run(uint32_t *warps) {
    uint32_t first = (uint32_t)__builtin_ctz(*warps);
    uint32_t count = (uint32_t)__builtin_ctzll(~(uint64_t)(*warps >> first));
    *warps &= *warps + (1u << first);
    return (WgWarpRun){first, count};
}
