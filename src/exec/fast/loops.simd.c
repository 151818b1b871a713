// Plain loops of fixed length, which the compiler turns into vector instructions.
#include "exec/fast/loops.h"

#include "base/lanes.h"

#define INLINE static inline __attribute__((always_inline))

enum { LANES = WG_WARP_SIZE, HALF = WG_WARP_SIZE / 2 };

INLINE const uint32_t *warp_of(WgWarpsInput input, size_t warp) {
    return (const uint32_t *)((const uint8_t *)input.lanes + warp * input.stride);
}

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
        const uint32_t *from = warp_of(in[0], warp), *distances = warp_of(in[1], warp);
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

// The functions below are inlined with a constant `form`, so each becomes a loop for one kind of element.
INLINE void load_one(void *lanes, size_t thread, const uint8_t *from, WgElement form) {
    uint64_t value =
        form.bytes == 1   ? (form.is_signed ? (uint64_t) * (const int8_t *)from : *from)
        : form.bytes == 2 ? (form.is_signed ? (uint64_t) * (const int16_t *)from : *(const uint16_t *)from)
        : form.bytes == 4 ? (form.is_signed ? (uint64_t) * (const int32_t *)from : *(const uint32_t *)from)
                          : *(const uint64_t *)from;
    if (form.wide)
        ((uint64_t *)lanes)[thread] = value;
    else
        ((uint32_t *)lanes)[thread] = (uint32_t)value;
}

INLINE void store_one(const void *lanes, size_t lane, uint8_t *to, WgElement form) {
    uint64_t value = form.wide ? ((const uint64_t *)lanes)[lane] : ((const uint32_t *)lanes)[lane];
    if (form.bytes == 1)
        *to = (uint8_t)value;
    else if (form.bytes == 2)
        *(uint16_t *)to = (uint16_t)value;
    else if (form.bytes == 4)
        *(uint32_t *)to = (uint32_t)value;
    else
        *(uint64_t *)to = value;
}

INLINE bool is_adjacent(const int32_t *offsets, uint32_t bytes) {
    if ((uint32_t)offsets[HALF - 1] - (uint32_t)offsets[0] != (HALF - 1) * bytes)
        return false;
    uint32_t differing = 0;
    for (uint32_t i = 0; i < HALF; i++)
        differing |= (uint32_t)offsets[i] - (uint32_t)offsets[0] - i * bytes;
    return !differing;
}

// Of the halves of whole warps. With no footprint each half is asked apart.
INLINE WgSpread spread_of(const WgSpan *span, WgElement form) {
    WgSpread spread = span->footprint ? span->footprint->spread : WG_SCATTERED;
    return spread == WG_ADJACENT && span->bytes != form.bytes ? WG_SCATTERED : spread;
}

INLINE void load_half(void *lanes, size_t first, const uint8_t *memory, const int32_t *offsets,
                      WgSpread spread, WgElement form) {
    const uint8_t *start = memory + offsets[first];
    if (spread == WG_BROADCAST) { // NOLINT(bugprone-branch-clone): it does not look into `omp simd` loops
#pragma omp simd
        for (size_t i = 0; i < HALF; i++)
            load_one(lanes, first + i, start, form);
    } else if (spread == WG_ADJACENT || is_adjacent(offsets + first, form.bytes)) {
#pragma omp simd
        for (size_t i = 0; i < HALF; i++)
            load_one(lanes, first + i, start + i * form.bytes, form);
    } else {
#pragma GCC unroll 16
        for (size_t i = 0; i < HALF; i++)
            load_one(lanes, first + i, memory + offsets[first + i], form);
    }
}

INLINE void load_spread(void *lanes, const WgSpan *span, uint32_t offset, WgSpread spread, WgElement form) {
    const uint8_t *memory = span->memory + offset;
    const int32_t *offsets = (const int32_t *)span->offsets;
    const WgMask *mask = span->mask;
    WG_EACH_BIT (warp, mask->warps) {
        size_t first = (size_t)warp * LANES;
        if (mask->lanes[warp] == UINT32_MAX) {
            load_half(lanes, first, memory, offsets, spread, form);
            load_half(lanes, first + HALF, memory, offsets, spread, form);
            continue;
        }
        WG_EACH_BIT (lane, mask->lanes[warp])
            load_one(lanes, first + lane, memory + offsets[first + lane], form);
    }
}

INLINE void load_form(void *lanes, const WgSpan *span, uint32_t offset, WgElement form) {
    switch (spread_of(span, form)) {
    case WG_ADJACENT: load_spread(lanes, span, offset, WG_ADJACENT, form); break;
    case WG_BROADCAST: load_spread(lanes, span, offset, WG_BROADCAST, form); break;
    default: load_spread(lanes, span, offset, WG_SCATTERED, form);
    }
}

static void load(void *lanes, const WgSpan *span, WgElement element) {
    if (element.bytes == 4 && !element.wide)
        load_form(lanes, span, element.offset, (WgElement){.bytes = 4});
    else if (element.bytes == 8)
        load_form(lanes, span, element.offset, (WgElement){.bytes = 8, .wide = true});
    else if (element.bytes == 2 && !element.wide && !element.is_signed)
        load_form(lanes, span, element.offset, (WgElement){.bytes = 2});
    else if (element.bytes == 1 && !element.wide && !element.is_signed)
        load_form(lanes, span, element.offset, (WgElement){.bytes = 1});
    else if (element.bytes == 4 && element.is_signed)
        load_form(lanes, span, element.offset, (WgElement){.bytes = 4, .is_signed = true, .wide = true});
    else
        WG_EACH_THREAD (thread, span->mask)
            load_one(lanes, thread, wg_span_bytes(span, thread) + element.offset, element);
}

INLINE void store_form(const void *lanes, size_t warp_stride, const WgSpan *span, uint32_t offset,
                       WgElement form) {
    uint8_t *memory = span->memory + offset;
    const WgMask *mask = span->mask;
    bool adjacent = spread_of(span, form) == WG_ADJACENT;
    WG_EACH_BIT (warp, mask->warps) {
        const void *from = (const uint8_t *)lanes + warp * warp_stride;
        const int32_t *offsets = (const int32_t *)span->offsets + (size_t)warp * LANES;
        if (mask->lanes[warp] != UINT32_MAX) {
            WG_EACH_BIT (lane, mask->lanes[warp])
                store_one(from, lane, memory + offsets[lane], form);
            continue;
        }
        for (size_t first = 0; first < LANES; first += HALF) {
            uint8_t *start = memory + offsets[first];
            if (adjacent || is_adjacent(offsets + first, form.bytes)) {
#pragma omp simd
                for (size_t i = 0; i < HALF; i++)
                    store_one(from, first + i, start + i * form.bytes, form);
            } else {
#pragma GCC unroll 16
                for (size_t i = 0; i < HALF; i++)
                    store_one(from, first + i, memory + offsets[first + i], form);
            }
        }
    }
}

static void store(const void *lanes, size_t warp_stride, const WgSpan *span, WgElement element) {
    if (element.bytes == 4 && !element.wide)
        store_form(lanes, warp_stride, span, element.offset, (WgElement){.bytes = 4});
    else if (element.bytes == 8)
        store_form(lanes, warp_stride, span, element.offset, (WgElement){.bytes = 8, .wide = true});
    else if (element.bytes == 2 && !element.wide)
        store_form(lanes, warp_stride, span, element.offset, (WgElement){.bytes = 2});
    else if (element.bytes == 1 && !element.wide)
        store_form(lanes, warp_stride, span, element.offset, (WgElement){.bytes = 1});
    else
        WG_EACH_THREAD (thread, span->mask)
            store_one((const uint8_t *)lanes + thread / LANES * warp_stride, thread % LANES,
                      wg_span_bytes(span, thread) + element.offset, element);
}

// Each thread's vector moves in one piece, by way of a buffer that vector instructions transpose.
INLINE void load_vectors_of(uint32_t *const lanes[], const WgSpan *span, size_t words) {
    const uint8_t *memory = span->memory;
    WG_EACH_BIT (warp, span->mask->warps) {
        size_t first = (size_t)warp * LANES;
        const int32_t *offsets = (const int32_t *)span->offsets + first;
        if (span->mask->lanes[warp] != UINT32_MAX) {
            WG_EACH_BIT (lane, span->mask->lanes[warp])
                for (size_t word = 0; word < words; word++)
                    memcpy(&lanes[word][first + lane], memory + offsets[lane] + 4 * word, 4);
            continue;
        }
        _Alignas(64) uint32_t buffer[LANES * 4];
        if (is_adjacent(offsets, 4 * words) && is_adjacent(offsets + HALF, 4 * words))
            for (size_t half = 0; half < LANES; half += HALF)
                memcpy(buffer + half * words, memory + offsets[half], HALF * 4 * words);
        else
#pragma GCC unroll 32
            for (size_t i = 0; i < LANES; i++)
                memcpy(buffer + i * words, memory + offsets[i], 4 * words);
        uint32_t *x = lanes[0] + first, *y = lanes[1] + first, *z = lanes[words - 2] + first,
                 *w = lanes[words - 1] + first;
#pragma omp simd
        for (size_t i = 0; i < LANES; i++) {
            x[i] = buffer[i * words];
            y[i] = buffer[i * words + 1];
            if (words == 4) {
                z[i] = buffer[i * words + 2];
                w[i] = buffer[i * words + 3];
            }
        }
    }
}

static void load_vectors(uint32_t *const lanes[], const WgSpan *span) {
    if (span->bytes == 16)
        load_vectors_of(lanes, span, 4);
    else
        load_vectors_of(lanes, span, 2);
}

INLINE void store_vectors_of(const WgWarpsInput in[], const WgSpan *span, size_t words) {
    uint8_t *memory = span->memory;
    WG_EACH_BIT (warp, span->mask->warps) {
        const uint32_t *x = warp_of(in[0], warp), *y = warp_of(in[1], warp),
                       *z = warp_of(in[words - 2], warp), *w = warp_of(in[words - 1], warp);
        _Alignas(64) uint32_t buffer[LANES * 4];
#pragma omp simd
        for (size_t i = 0; i < LANES; i++) {
            buffer[i * words] = x[i];
            buffer[i * words + 1] = y[i];
            if (words == 4) {
                buffer[i * words + 2] = z[i];
                buffer[i * words + 3] = w[i];
            }
        }
        const int32_t *offsets = (const int32_t *)span->offsets + (size_t)warp * LANES;
        WG_EACH_BIT (lane, span->mask->lanes[warp])
            memcpy(memory + offsets[lane], buffer + lane * words, 4 * words);
    }
}

static void store_vectors(const WgWarpsInput in[], const WgSpan *span) {
    if (span->bytes == 16)
        store_vectors_of(in, span, 4);
    else
        store_vectors_of(in, span, 2);
}

INLINE uint64_t moved_word(const uint64_t *map, size_t word, uint32_t shift) {
    return map[word + 1] << shift | map[word] >> 1 >> (63 - shift);
}

static bool covers(const uint64_t *bitmap, uint32_t address, const WgFootprint *footprint) {
    uint64_t missing = 0;
    for (size_t word = 0; word <= footprint->map_words; word++)
        missing |= moved_word(footprint->map, word, address % 64) & ~bitmap[address / 64 + word];
    return !missing;
}

static void cover(uint64_t *bitmap, uint32_t address, const WgFootprint *footprint) {
    size_t words = footprint->map_words;
#pragma omp simd
    for (size_t word = 0; word <= words; word++)
        bitmap[address / 64 + word] |= moved_word(footprint->map, word, address % 64);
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
    .load = load,
    .store = store,
    .load_vectors = load_vectors,
    .store_vectors = store_vectors,
    .covers = covers,
    .cover = cover,
};
