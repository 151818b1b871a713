// Plain loops of fixed length, which the compiler turns into vector instructions.
#include "sim/fast/loops.h"

#include "sim/fast/words.h"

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

// A maximum is the minimum of the complements, and a conjunction their disjunction.
static uint32_t reduce(const uint32_t *values, uint32_t active, WgCollective kind, bool is_signed) {
    bool orders = kind == WG_REDUCE_MIN || kind == WG_REDUCE_MAX;
    uint32_t flip = (kind == WG_REDUCE_MAX || kind == WG_REDUCE_AND ? UINT32_MAX : 0) ^
                    (uint32_t)(orders && is_signed) << 31;
    uint32_t own[LANES], total = orders ? UINT32_MAX : 0;
    for (size_t i = 0; i < LANES; i++)
        own[i] = total ^ ((total ^ values[i] ^ flip) & (uint32_t)wg_lane_selector(active, i));
    if (orders)
        for (size_t i = 0; i < LANES; i++)
            total = WG_MIN(total, own[i]);
    else if (kind == WG_REDUCE_ADD)
        for (size_t i = 0; i < LANES; i++)
            total += own[i];
    else if (kind == WG_REDUCE_XOR)
        for (size_t i = 0; i < LANES; i++)
            total ^= own[i];
    else
        for (size_t i = 0; i < LANES; i++)
            total |= own[i];
    return total ^ flip;
}

INLINE void compare_all(uint32_t *alike, const uint32_t *values) {
    memset(alike, 0, LANES * sizeof *alike);
    for (size_t other = 0; other < LANES; other++)
#pragma omp simd
        for (size_t i = 0; i < LANES; i++)
            alike[i] |= wg_lane_bit[other] & -(uint32_t)(values[i] == values[other]);
}

// A ballot for each bit in which some values differ.
INLINE void compare_bits(uint32_t *alike, const uint32_t *values, uint32_t differing) {
    memset(alike, 0xff, LANES * sizeof *alike);
    for (; differing; differing &= differing - 1) {
        uint32_t own[LANES];
        for (size_t i = 0; i < LANES; i++)
            own[i] = values[i] & differing & -differing;
        uint32_t ballot = wg_words_other_than(own, 0);
#pragma omp simd
        for (size_t i = 0; i < LANES; i++)
            alike[i] &= own[i] ? ballot : ~ballot;
    }
}

static void match(uint32_t *lanes, const uint32_t *values, uint32_t active) {
    enum { FEW_BITS = 10 }; // as the digits of a radix sort have
    uint32_t alike[LANES], differing = 0;
    for (size_t i = 0; i < LANES; i++)
        differing |= values[i] ^ values[0];
    if (__builtin_popcount(differing) <= FEW_BITS)
        compare_bits(alike, values, differing);
    else
        compare_all(alike, values);
#pragma omp simd
    for (size_t i = 0; i < LANES; i++)
        lanes[i] ^= (lanes[i] ^ (alike[i] & active)) & (uint32_t)wg_lane_selector(active, i);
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
#ifdef __AVX2__
    uint32_t without_yes = 0, without_no = 0;
#pragma GCC unroll 4
    for (size_t first = 0; first < WG_MAX_WARPS; first += WG_VECTOR_WORDS) {
        WgWords all = *(const WgWords *)(mask->lanes + first);
        WgWords chosen = all & (*(const WgWords *)(truth + first) ^ flip), rest = all ^ chosen;
        *(WgWords *)(yes->lanes + first) = chosen;
        *(WgWords *)(no->lanes + first) = rest;
        without_yes |= wg_bits_of_choice(wg_choose_at_most(chosen, 0)) << first;
        without_no |= wg_bits_of_choice(wg_choose_at_most(rest, 0)) << first;
    }
    yes->warps = ~without_yes;
    no->warps = ~without_no;
#else
    for (size_t warp = 0; warp < WG_MAX_WARPS; warp++) {
        uint32_t all = mask->lanes[warp];
        yes->lanes[warp] = all & (truth[warp] ^ flip);
        no->lanes[warp] = all ^ yes->lanes[warp];
    }
    yes->warps = wg_words_other_than(yes->lanes, 0);
    no->warps = wg_words_other_than(no->lanes, 0);
#endif
}

static uint32_t partial_warps(const WgMask *mask) {
    return wg_words_other_than(mask->lanes, UINT32_MAX) & mask->warps;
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

// Bounds for each place of a vector, small enough to stay in registers.
enum { PLACES = WG_VECTOR_BYTES / 4 };
typedef struct Bounds {
    int32_t lowest[PLACES], highest[PLACES];
    uint32_t bits[PLACES];
} Bounds;

INLINE void start_bounds(Bounds *bounds, int32_t distance) {
#pragma omp simd
    for (size_t i = 0; i < PLACES; i++) {
        bounds->lowest[i] = bounds->highest[i] = distance;
        bounds->bits[i] = 0;
    }
}

INLINE void widen_bounds(Bounds *bounds, size_t place, int32_t distance) {
    bounds->lowest[place] = WG_MIN(bounds->lowest[place], distance);
    bounds->highest[place] = WG_MAX(bounds->highest[place], distance);
    bounds->bits[place] |= (uint32_t)distance;
}

INLINE WgDistances join_bounds(const Bounds *bounds) {
    int32_t low = INT32_MAX, high = INT32_MIN;
    uint32_t bits = 0;
    for (size_t i = 0; i < PLACES; i++) {
        low = WG_MIN(low, bounds->lowest[i]);
        high = WG_MAX(high, bounds->highest[i]);
        bits |= bounds->bits[i];
    }
    return (WgDistances){.lowest = low, .highest = high, .bits = bits, .fit = true};
}

// Inactive lanes get a distance of 0, which the first thread has too.
INLINE WgDistances distances_of(const void *lanes, bool wide, uint32_t first, const WgMask *mask,
                                uint32_t *restrict out) {
    Bounds bounds;
    start_bounds(&bounds, 0);
    WG_EACH_BIT (warp, mask->warps) {
        uint32_t active = mask->lanes[warp];
#pragma GCC unroll 8
        for (size_t lane = 0; lane < LANES; lane += PLACES) {
            size_t start = (size_t)warp * LANES + lane;
            uint32_t low_halves[PLACES];
            const uint32_t *words = wide ? low_halves : (const uint32_t *)lanes + start;
            if (wide)
                wg_low_halves(low_halves, (const uint64_t *)lanes + start);
#pragma omp simd
            for (size_t i = 0; i < PLACES; i++) {
                out[start + i] = (words[i] - first) & (uint32_t)wg_lane_selector(active, lane + i);
                widen_bounds(&bounds, i, (int32_t)out[start + i]);
            }
        }
    }
    return join_bounds(&bounds);
}

#ifdef __AVX512F__
// The same in one pass. A distance fits if its upper word repeats the sign of the lower.
static WgDistances wide_distances(const uint64_t *lanes, uint64_t first, const WgMask *mask, uint32_t *out) {
    const __m512i start = _mm512_set1_epi64((int64_t)first), lower = (__m512i)(2 * wg_lane_numbers()),
                  upper = (__m512i)(2 * wg_lane_numbers() + 1);
    __m512i lowest = _mm512_setzero_si512(), highest = lowest, bits = lowest, excess = lowest;
    WG_EACH_BIT (warp, mask->warps) {
#pragma GCC unroll 2
        for (size_t lane = 0; lane < LANES; lane += HALF) {
            size_t thread = (size_t)warp * LANES + lane;
            WgChoice active = wg_choose_by_bits(mask->lanes[warp] >> lane);
            __m512i a = _mm512_sub_epi64(_mm512_loadu_si512(lanes + thread), start),
                    b = _mm512_sub_epi64(_mm512_loadu_si512(lanes + thread + HALF / 2), start);
            __m512i distance = _mm512_maskz_permutex2var_epi32(active, a, lower, b);
            excess |= _mm512_maskz_permutex2var_epi32(active, a, upper, b) ^ _mm512_srai_epi32(distance, 31);
            lowest = _mm512_min_epi32(lowest, distance);
            highest = _mm512_max_epi32(highest, distance);
            bits |= distance;
            _mm512_storeu_si512(out + thread, distance);
        }
    }
    return (WgDistances){_mm512_reduce_min_epi32(lowest), _mm512_reduce_max_epi32(highest),
                         (uint32_t)_mm512_reduce_or_epi32(bits), !_mm512_test_epi32_mask(excess, excess)};
}
#else
// Whether wide lanes lie in the 2^32 bytes from `least`: those of the mask, or else all of its warps.
INLINE bool lanes_fit(const uint64_t *lanes, uint64_t least, const WgMask *mask, bool masked) {
    uint64_t bits = 0;
    WG_EACH_BIT (warp, mask->warps)
        for (size_t i = 0; i < LANES; i++)
            bits |= (lanes[(size_t)warp * LANES + i] - least) &
                    (masked ? (uint64_t)wg_lane_selector(mask->lanes[warp], i) : UINT64_MAX);
    return !(bits >> 32);
}

// Inactive lanes mostly hold addresses that are as near as the others, and then need no masking.
static WgDistances wide_distances(const uint64_t *lanes, uint64_t first, const WgMask *mask, uint32_t *out) {
    uint64_t least = first - (1u << 31);
    if (!lanes_fit(lanes, least, mask, false) && !lanes_fit(lanes, least, mask, true))
        return (WgDistances){.fit = false};
    return distances_of(lanes, true, (uint32_t)first, mask, out);
}
#endif

static WgDistances distances(const void *lanes, bool wide, uint64_t first, const WgMask *mask,
                             uint32_t *out) {
    return wide ? wide_distances(lanes, first, mask, out)
                : distances_of(lanes, false, (uint32_t)first, mask, out);
}

static WgDistances extent(const WgLaneOffsets *lane_offsets, const WgMask *mask) {
    const int32_t *offsets = (const int32_t *)lane_offsets->by_thread;
    int32_t first = offsets[wg_mask_first(mask)];
    if (lane_offsets->rises)
        return (WgDistances){first, offsets[wg_mask_last(mask)], lane_offsets->bits, true};
    Bounds bounds;
    start_bounds(&bounds, first);
    WG_EACH_BIT (warp, mask->warps) {
        uint32_t active = mask->lanes[warp];
#pragma GCC unroll 8
        for (size_t lane = 0; lane < LANES; lane += PLACES) {
#pragma omp simd
            for (size_t i = 0; i < PLACES; i++) {
                int32_t offset = offsets[(size_t)warp * LANES + lane + i];
                widen_bounds(&bounds, i, wg_lane_selector(active, lane + i) ? offset : first);
            }
        }
    }
    WgDistances found = join_bounds(&bounds);
    found.bits = lane_offsets->bits;
    return found;
}

const WgVectorLoops WG_SIMD_NAME(wg_vector_loops) = {
    .primitives = {fill, blend_offsets, splat, stagger, split},
    .blend = blend,
    .shuffle = shuffle,
    .reduce = reduce,
    .match = match,
    .spread = spread_over_lanes,
    .partial_warps = partial_warps,
    .hash_words = hash_words,
    .distances = distances,
    .extent = extent,
};
