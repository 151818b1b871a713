#include "check/global/lanes.h"

#include "base/hash.h"
#include "base/lanes.h"

enum { LANES = WG_WARP_SIZE, HALF = LANES / 2, PLACES = WG_VECTOR_BYTES / sizeof(uint32_t) };

typedef uint32_t Words __attribute__((vector_size(WG_VECTOR_BYTES), aligned(4), may_alias));
typedef uint64_t Pairs __attribute__((vector_size(WG_VECTOR_BYTES)));

// Compilers would make a product of 64 bits of it.
static inline Pairs multiply_neighbours(Words words) {
    Pairs pairs = (Pairs)words;
#ifdef __AVX512F__
    return (Pairs)_mm512_mul_epu32((__m512i)pairs, (__m512i)(pairs >> 32));
#elif defined __AVX2__
    return (Pairs)_mm256_mul_epu32((__m256i)pairs, (__m256i)(pairs >> 32));
#else
    return (pairs & UINT32_MAX) * (pairs >> 32);
#endif
}

// The NH hash, whose products every processor makes in vectors. Each warp has keys of its own.
static uint32_t digest(uint32_t before, uint64_t address, const WgMask *mask, const uint32_t *values,
                       uint32_t bytes) {
    static const uint32_t keys[LANES] = {
        0x243f6a89, 0x85a308d3, 0x13198a2f, 0x03707345, 0xa4093823, 0x299f31d1, 0x082efa99, 0xec4e6c89,
        0x452821e7, 0x38d01377, 0xbe5466cf, 0x34e90c6d, 0xc0ac29b7, 0xc97c50dd, 0x3f84d5b5, 0xb5470917,
        0x9216d5d9, 0x8979fb1b, 0xd1310ba7, 0x98dfb5ad, 0x2ffd72db, 0xd01adfb7, 0xb8e1afed, 0x6a267e97,
        0xba7c9045, 0xf12c7f99, 0x24a19947, 0xb3916cf7, 0x0801f2e3, 0x858efc17, 0x636920d9, 0x71574e69};
    uint32_t bits = (uint32_t)wg_low_bits(8 * bytes);
    Pairs sums = {0};
    WG_EACH_BIT (warp, mask->warps) {
        const uint32_t *own = values + (size_t)warp * LANES;
        uint32_t active = mask->lanes[warp], salt = (uint32_t)wg_hash_mix(0, warp + 1) | 1;
#pragma GCC unroll 8
        for (size_t i = 0; i < LANES; i += PLACES) {
            Words own_bit = *(const Words *)(wg_lane_bit + i);
            Words chosen = *(const Words *)(own + i) & bits & (Words)((own_bit & active) == own_bit);
            sums += multiply_neighbours(chosen + *(const Words *)(keys + i) * salt);
        }
    }
    uint64_t sum = 0;
    for (size_t i = 0; i < PLACES / 2; i++)
        sum += sums[i];
    return (uint32_t)wg_hash_mix(wg_hash_mix(before, address), sum);
}

static inline uint32_t *pack_warp(uint32_t *restrict to, uint32_t active, const uint32_t *restrict from,
                                  uint32_t addend, uint32_t bits, const WgSetBits *set_bits) {
#ifdef __AVX512F__
    (void)set_bits;
    for (size_t first = 0; first < LANES; first += HALF, active >>= HALF) {
        __m512i words = _mm512_add_epi32(_mm512_loadu_si512(from + first), _mm512_set1_epi32((int)addend));
        words = _mm512_and_si512(words, _mm512_set1_epi32((int)bits));
        _mm512_storeu_si512(to, _mm512_mask_compress_epi32(words, (__mmask16)active, words));
        to += __builtin_popcount(active & UINT16_MAX);
    }
#else
    if (active == UINT32_MAX) {
        for (size_t lane = 0; lane < LANES; lane++)
            to[lane] = (from[lane] + addend) & bits;
        return to + LANES;
    }
    // With no branch on the lanes, which a processor could not foresee.
#pragma GCC unroll 4
    for (size_t first = 0; first < LANES; first += 8, active >>= 8) {
        WgEightWords words;
        wg_pack_words(&words, from + first, set_bits[(uint8_t)active]);
        *(WgEightWords *)to = (words + addend) & bits;
        to += __builtin_popcount(active & UINT8_MAX);
    }
#endif
    return to;
}

static uint32_t pack(uint32_t *packed, const WgMask *mask, const uint32_t *by_thread, uint32_t addend,
                     uint32_t bits) {
    const WgSetBits *set_bits = wg_set_bits();
    uint32_t *next = packed;
    WG_EACH_BIT (warp, mask->warps)
        next = pack_warp(next, mask->lanes[warp], by_thread + (size_t)warp * LANES, addend, bits, set_bits);
    return (uint32_t)(next - packed);
}

// Each byte is at most 8.
static inline uint64_t add_bytes(uint64_t bytes) {
    bytes += bytes >> 32;
    bytes += bytes >> 16;
    return (bytes + (bytes >> 8)) & UINT8_MAX;
}

// Adding all ones to a group's lower bits carries into its highest if any is set.
static uint64_t count_groups(const uint64_t *words, size_t count, uint32_t shift) {
    uint32_t width = 1u << shift;
    uint64_t lowest = UINT64_MAX / wg_low_bits(width), highest = lowest << (width - 1), groups = 0;
#pragma omp simd reduction(+ : groups)
    for (size_t i = 0; i < count; i++)
        groups += add_bytes(((((words[i] & ~highest) + ~highest) | words[i]) & highest) >> (width - 1));
    return groups;
}

// No two neighbouring bits both start a run, which spares the count of bits its first step.
static inline uint64_t count_starts(uint64_t word, uint64_t before) {
    uint64_t starts = word & ~(word << 1 | before >> 63);
    starts = (starts | starts >> 1) & 0x5555555555555555;
    starts = (starts + (starts >> 2)) & 0x3333333333333333;
    return add_bytes((starts + (starts >> 4)) & 0x0f0f0f0f0f0f0f0f);
}

static uint64_t count_runs(const uint64_t *words, const uint64_t *others, size_t count) {
    uint64_t runs = count_starts(words[0] | others[0], 0);
#pragma omp simd reduction(+ : runs)
    for (size_t i = 1; i < count; i++)
        runs += count_starts(words[i] | others[i], words[i - 1] | others[i - 1]);
    return runs;
}

const WgTraceLoops WG_SIMD_NAME(wg_trace_loops) = {
    .digest = digest, .pack = pack, .count_groups = count_groups, .count_runs = count_runs};
