// Plain loops of fixed length, which the compiler turns into vector instructions.
#include "check/cost/lanes.h"

#include "base/lanes.h"

#define INLINE static inline __attribute__((always_inline))

enum { LANES = WG_WARP_LANES, HALF = LANES / 2, LONGEST_STEP = 1 << 20 };
// Words are numbered in 16 bits. The highest numbers stand for lanes that take no part, one for each.
enum { NO_WORD = 0x10000 - 2 * LANES, NO_BANK = 0x80 };

INLINE uint64_t place_lanes(WgWarpAccess *restrict request, const WgWarpLanes *lanes) {
    uint32_t active = lanes->active, base = lanes->base, alignment = ~(request->bytes - 1);
    const uint32_t *restrict offsets = lanes->offsets;
    request->active = active;
#pragma omp simd
    for (size_t i = 0; i < LANES; i++)
        request->address[i] = (base + offsets[i]) & alignment & wg_lane_selector(active, i);
    return wg_pattern_hash(request);
}

// Whether each of 32 lanes is at least a word above the last, so that no two are on one word.
INLINE bool words_rise(const uint32_t *offsets) {
    uint32_t falls = 0;
    // Two overlapping halves cover the 31 steps.
#pragma omp simd reduction(| : falls)
    for (size_t i = 0; i < HALF; i++)
        falls |= (offsets[i + 1] - offsets[i] - 4) | (offsets[i + HALF] - offsets[i + HALF - 1] - 4);
    return falls < LONGEST_STEP;
}

// Lanes are compared with all later ones by comparing an array with itself, moved on by each distance in
// turn. What follows the 32 lanes in such an array equals none of them.

// Of the lanes on one word, only the last keeps it.
INLINE void drop_shared_words(uint16_t *words) {
    _Alignas(64) uint16_t shared[LANES] = {0};
#pragma GCC unroll 16
    for (size_t distance = 1; distance < HALF; distance++)
#pragma omp simd
        for (size_t i = 0; i < LANES; i++)
            shared[i] |= (uint16_t) - (words[i] == words[i + distance]);
#pragma GCC unroll 16
    for (size_t distance = HALF; distance < LANES; distance++)
#pragma omp simd
        for (size_t i = 0; i < HALF; i++)
            shared[i] |= (uint16_t) - (words[i] == words[i + distance]);
#pragma omp simd
    for (size_t i = 0; i < LANES; i++)
        words[i] |= shared[i];
}

INLINE uint32_t most_in_a_bank(const uint16_t *words) {
    _Alignas(64) uint8_t banks[2 * LANES], own[LANES], later[LANES] = {0};
#pragma omp simd
    for (size_t i = 0; i < LANES; i++) {
        own[i] = words[i] % 32 | (words[i] >= NO_WORD ? NO_BANK : 0);
        banks[i] = own[i] & NO_BANK ? UINT8_MAX : own[i];
        banks[LANES + i] = UINT8_MAX;
    }
    __asm__("" : "+m"(banks)); // or the compiler makes each moved array by shuffles, and not with one load
#pragma GCC unroll 32
    for (size_t distance = 1; distance < LANES; distance++)
#pragma omp simd
        for (size_t i = 0; i < LANES; i++)
            later[i] += own[i] == banks[i + distance];
    uint8_t most = 0;
#pragma omp simd reduction(max : most)
    for (size_t i = 0; i < LANES; i++)
        most = WG_MAX(most, later[i]);
    return most + 1u;
}

static WgWordPrice price_words(WgWarpAccess *request, const WgWarpLanes *lanes, bool lanes_queue) {
    uint64_t hash = place_lanes(request, lanes);
    _Alignas(64) uint16_t words[LANES + HALF];
    uint32_t active = lanes->active, highest = 0;
#pragma omp simd reduction(max : highest)
    for (size_t i = 0; i < LANES; i++) {
        highest = WG_MAX(highest, request->address[i]);
        words[i] = (uint16_t)(request->address[i] / 4 | ((NO_WORD + i) & ~wg_lane_selector(active, i)));
    }
    if (highest / 4 >= NO_WORD)
        return (WgWordPrice){hash, 0};
    if (!lanes_queue && !words_rise(lanes->offsets)) {
        for (size_t i = LANES; i < LANES + HALF; i++)
            words[i] = UINT16_MAX;
        __asm__("" : "+m"(words));
        drop_shared_words(words);
    }
    return (WgWordPrice){hash, most_in_a_bank(words)};
}

static uint64_t place(WgWarpAccess *request, const WgWarpLanes *lanes) {
    return place_lanes(request, lanes);
}

static void blend(uint32_t *restrict row, uint32_t lanes, uint32_t base, const uint32_t *restrict offsets) {
#pragma omp simd
    for (size_t i = 0; i < LANES; i++)
        row[i] ^= (row[i] ^ (base + offsets[i])) & (uint32_t)wg_lane_selector(lanes, i);
}

const WgCostLoops WG_SIMD_NAME(wg_cost_loops) = {
    .place_lanes = place, .price_words = price_words, .blend = blend};
