// Plain loops of fixed length, which the compiler turns into vector instructions.
#include "exec/fast/loops.h"

#include "base/lanes.h"

#define INLINE static inline __attribute__((always_inline))

enum { LANES = WG_WARP_SIZE, HALF = WG_WARP_SIZE / 2 };

static void fill(void *lanes, bool wide, const uint32_t *offsets, uint64_t base, uint32_t warps) {
    WG_EACH_BIT (warp, warps) {
        size_t first = (size_t)warp * LANES;
        const uint32_t *restrict from = offsets + first;
        if (wide) {
            uint64_t *restrict to = (uint64_t *)lanes + first;
#pragma omp simd
            for (size_t i = 0; i < LANES; i++)
                to[i] = base + (uint64_t)(int32_t)from[i];
        } else {
            uint32_t *restrict to = (uint32_t *)lanes + first;
#pragma omp simd
            for (size_t i = 0; i < LANES; i++)
                to[i] = (uint32_t)base + from[i];
        }
    }
}

static void blend_narrow(uint32_t *lanes, const uint32_t *source, uint32_t base, const WgMask *mask) {
    WG_EACH_BIT (warp, mask->warps) {
        uint32_t *to = lanes + (size_t)warp * LANES, active = mask->lanes[warp];
        const uint32_t *from = source + (size_t)warp * LANES;
#pragma omp simd
        for (size_t i = 0; i < LANES; i++)
            to[i] ^= (to[i] ^ (base + from[i])) & (uint32_t)wg_lane_selector(active, i);
    }
}

INLINE void blend_wide(uint64_t *lanes, const void *source, bool from_offsets, uint64_t base,
                       const WgMask *mask) {
    WG_EACH_BIT (warp, mask->warps) {
        size_t first = (size_t)warp * LANES;
        uint64_t *to = lanes + first;
        uint32_t active = mask->lanes[warp];
#pragma omp simd
        for (size_t i = 0; i < LANES; i++) {
            uint64_t from = from_offsets ? (uint64_t)((const int32_t *)source)[first + i]
                                         : ((const uint64_t *)source)[first + i];
            to[i] ^= (to[i] ^ (base + from)) & (uint64_t)wg_lane_selector(active, i);
        }
    }
}

static void blend_offsets(void *lanes, bool wide, const uint32_t *offsets, uint64_t base,
                          const WgMask *mask) {
    if (wide)
        blend_wide(lanes, offsets, true, base, mask);
    else
        blend_narrow(lanes, offsets, (uint32_t)base, mask);
}

static void blend(void *lanes, bool wide, const void *source, uint64_t base, const WgMask *mask) {
    if (wide)
        blend_wide(lanes, source, false, base, mask);
    else
        blend_narrow(lanes, source, (uint32_t)base, mask);
}

static void splat(void *warp, bool wide, uint64_t value) {
    if (wide)
        for (size_t i = 0; i < LANES; i++)
            ((uint64_t *)warp)[i] = value;
    else
        for (size_t i = 0; i < LANES; i++)
            ((uint32_t *)warp)[i] = (uint32_t)value;
}

INLINE uint32_t find_sources(WgCollective kind, const uint32_t *distances, uint32_t bounds,
                             uint32_t *sources) {
    uint32_t valid = 0;
#pragma omp simd reduction(| : valid)
    for (uint32_t i = 0; i < LANES; i++)
        valid |= wg_lane_bit[i] & -(uint32_t)wg_shuffle_source(kind, i, distances[i], bounds, &sources[i]);
    return valid;
}

static uint32_t shuffle_sources(WgCollective kind, const uint32_t *distances, uint32_t bounds,
                                uint32_t *sources) {
    switch (kind) {
    case WG_SHUFFLE_UP: return find_sources(WG_SHUFFLE_UP, distances, bounds, sources);
    case WG_SHUFFLE_DOWN: return find_sources(WG_SHUFFLE_DOWN, distances, bounds, sources);
    case WG_SHUFFLE_XOR: return find_sources(WG_SHUFFLE_XOR, distances, bounds, sources);
    default: return find_sources(WG_SHUFFLE_INDEX, distances, bounds, sources);
    }
}

static void shuffle(uint32_t *lanes, uint32_t *truth, WgCollective kind, const WgWarpsInput in[2],
                    uint32_t bounds, const WgMask *mask) {
    _Alignas(64) uint32_t sources[LANES], before[LANES];
    const uint32_t *known = NULL;
    uint32_t valid = 0;
    WG_EACH_BIT (warp, mask->warps) {
        const uint32_t *from = wg_input_warp(in[0], warp), *distances = wg_input_warp(in[1], warp);
        if (distances != known)
            valid = shuffle_sources(kind, known = distances, bounds, sources);
        truth[warp] = valid;
#pragma omp simd
        for (size_t i = 0; i < LANES; i++)
            before[i] = from[i] & (uint32_t)wg_lane_selector(mask->lanes[warp], i);
        wg_permute_lanes(lanes + (size_t)warp * LANES, before, sources);
    }
}

static void spread_over_lanes(uint32_t *lanes, const uint32_t *by_warp, const WgMask *mask) {
    WG_EACH_BIT (warp, mask->warps) {
        uint32_t *to = lanes + (size_t)warp * LANES, active = mask->lanes[warp], value = by_warp[warp];
#pragma omp simd
        for (size_t i = 0; i < LANES; i++)
            to[i] ^= (to[i] ^ value) & (uint32_t)wg_lane_selector(active, i);
    }
}

static void stagger(uint32_t *offsets, const uint32_t *from, uint32_t stride, uint32_t warps) {
    WG_EACH_BIT (warp, warps) {
        size_t first = (size_t)warp * LANES;
#pragma omp simd
        for (uint32_t i = 0; i < LANES; i++)
            offsets[first + i] = from[first + i] + (uint32_t)first * stride + i * stride;
    }
}

static void split(const WgMask *mask, const uint32_t *truth, uint32_t flip, WgMask *yes, WgMask *no) {
    uint32_t yes_warps = 0, no_warps = 0;
#pragma omp simd reduction(| : yes_warps, no_warps)
    for (size_t warp = 0; warp < WG_MAX_WARPS; warp++) {
        uint32_t chosen = mask->lanes[warp] & (truth[warp] ^ flip), rest = mask->lanes[warp] ^ chosen;
        yes->lanes[warp] = chosen;
        no->lanes[warp] = rest;
        yes_warps |= wg_lane_bit[warp] & -(uint32_t)(chosen != 0);
        no_warps |= wg_lane_bit[warp] & -(uint32_t)(rest != 0);
    }
    yes->warps = yes_warps;
    no->warps = no_warps;
}

static uint32_t partial_warps(const WgMask *mask) {
    uint32_t partial = 0;
    for (size_t warp = 0; warp < WG_MAX_WARPS; warp++)
        partial |= wg_lane_bit[warp] & -(uint32_t)(mask->lanes[warp] != UINT32_MAX);
    return partial & mask->warps;
}

static uint64_t hash_words(const uint32_t *words, uint32_t warps) {
    uint64_t hash = 0;
    for (size_t warp = 0; warp < warps; warp++) {
        uint32_t sum = 0;
        for (uint32_t i = 0; i < LANES; i++) {
            uint32_t mixed = words[warp * LANES + i] * (0x9e3779b1u * (2 * i + 1));
            sum += mixed ^ mixed >> 15;
        }
        hash = (hash + sum) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return hash ^ hash >> 32;
}

// Inactive lanes get a distance of 0, which the first thread has too.
INLINE WgDistances distances_of(const void *lanes, bool wide, uint64_t first, const WgMask *mask,
                                uint32_t *out) {
    int32_t lowest[HALF] = {0}, highest[HALF] = {0};
    uint32_t bits[HALF] = {0}, excess[HALF] = {0};
    WG_EACH_BIT (warp, mask->warps) {
        for (size_t half = 0; half < 2; half++) {
            size_t start = (size_t)warp * LANES + half * HALF;
            uint32_t active = mask->lanes[warp] >> half * HALF;
#pragma omp simd
            for (size_t i = 0; i < HALF; i++) {
                int32_t distance;
                if (wide) {
                    uint64_t whole = ((const uint64_t *)lanes)[start + i] - first;
                    excess[i] |=
                        (uint32_t)((whole + (1u << 31)) >> 32) & (uint32_t)wg_lane_selector(active, i);
                    distance = (int32_t)whole;
                } else {
                    distance = (int32_t)(((const uint32_t *)lanes)[start + i] - (uint32_t)first);
                }
                distance &= wg_lane_selector(active, i);
                out[start + i] = (uint32_t)distance;
                lowest[i] = WG_MIN(lowest[i], distance);
                highest[i] = WG_MAX(highest[i], distance);
                bits[i] |= (uint32_t)distance;
            }
        }
    }
    int32_t low = 0, high = 0;
    uint32_t any_bits = 0, any_excess = 0;
#pragma omp simd reduction(min : low) reduction(max : high) reduction(| : any_bits, any_excess)
    for (size_t i = 0; i < HALF; i++) {
        low = WG_MIN(low, lowest[i]);
        high = WG_MAX(high, highest[i]);
        any_bits |= bits[i];
        any_excess |= excess[i];
    }
    return (WgDistances){.lowest = low, .highest = high, .bits = any_bits, .fit = !any_excess};
}

static WgDistances distances(const void *lanes, bool wide, uint64_t first, const WgMask *mask,
                             uint32_t *out) {
    return wide ? distances_of(lanes, true, first, mask, out) : distances_of(lanes, false, first, mask, out);
}

static WgDistances extent(const uint32_t *offsets, const WgMask *mask) {
    int32_t first = (int32_t)offsets[wg_mask_first(mask)], lowest = first, highest = first;
    uint32_t bits = 0;
    _Alignas(64) int32_t lows[LANES], highs[LANES], changes[LANES] = {0};
    for (size_t i = 0; i < LANES; i++)
        lows[i] = highs[i] = first;
    WG_EACH_BIT (warp, mask->warps) {
        const int32_t *lanes = (const int32_t *)offsets + (size_t)warp * LANES;
#pragma omp simd
        for (size_t i = 0; i < LANES; i++) {
            int32_t change = (lanes[i] ^ first) & wg_lane_selector(mask->lanes[warp], i);
            lows[i] = WG_MIN(lows[i], first ^ change);
            highs[i] = WG_MAX(highs[i], first ^ change);
            changes[i] |= change;
        }
    }
#pragma omp simd reduction(min : lowest) reduction(max : highest) reduction(| : bits)
    for (size_t i = 0; i < LANES; i++) {
        lowest = WG_MIN(lowest, lows[i]);
        highest = WG_MAX(highest, highs[i]);
        bits |= (uint32_t)changes[i];
    }
    return (WgDistances){.lowest = lowest, .highest = highest, .bits = bits, .fit = true};
}

const WgLaneLoops WG_SIMD_NAME(wg_lane_loops) = {
    .fill = fill,
    .blend_offsets = blend_offsets,
    .blend = blend,
    .splat = splat,
    .shuffle = shuffle,
    .spread = spread_over_lanes,
    .stagger = stagger,
    .split = split,
    .partial_warps = partial_warps,
    .hash_words = hash_words,
    .distances = distances,
    .extent = extent,
};
