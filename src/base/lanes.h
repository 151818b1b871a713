// What loops over a warp's lanes need in order to become vector instructions.
#pragma once

#include <stddef.h>
#include <stdint.h>
#ifdef __AVX2__
#include <immintrin.h>
#endif

#ifdef __AVX512F__
#define WG_VECTOR_BYTES 64
#elif defined __AVX2__
#define WG_VECTOR_BYTES 32
#else
#define WG_VECTOR_BYTES 16
#endif

// Testing against a table vectorises on every instruction set; a shift by the lane does not.
static const uint32_t wg_lane_bit[32] = {
    1u << 0,  1u << 1,  1u << 2,  1u << 3,  1u << 4,  1u << 5,  1u << 6,  1u << 7,
    1u << 8,  1u << 9,  1u << 10, 1u << 11, 1u << 12, 1u << 13, 1u << 14, 1u << 15,
    1u << 16, 1u << 17, 1u << 18, 1u << 19, 1u << 20, 1u << 21, 1u << 22, 1u << 23,
    1u << 24, 1u << 25, 1u << 26, 1u << 27, 1u << 28, 1u << 29, 1u << 30, 1u << 31,
};

// All ones in an active lane, else 0.
static inline int32_t wg_lane_selector(uint32_t active, size_t lane) {
    return -(int32_t)((active & wg_lane_bit[lane]) == wg_lane_bit[lane]);
}

// to[i] = from[sources[i]], for 32 lanes. Compilers would gather from memory.
static inline void wg_permute_lanes(uint32_t *restrict to, const uint32_t *from, const uint32_t *sources) {
#ifdef __AVX512F__
    __m512i low = _mm512_loadu_si512(from), high = _mm512_loadu_si512(from + 16);
    for (size_t first = 0; first < 32; first += 16)
        _mm512_storeu_si512(to + first,
                            _mm512_permutex2var_epi32(low, _mm512_loadu_si512(sources + first), high));
#else
#pragma GCC unroll 32
    for (size_t lane = 0; lane < 32; lane++)
        to[lane] = from[sources[lane]];
#endif
}

// For one vector of words. Compilers take five shuffles for it.
static inline void wg_low_halves(uint32_t *to, const uint64_t *from) {
#if WG_VECTOR_BYTES == 32
    __m256 mixed = _mm256_shuffle_ps(_mm256_loadu_ps((const float *)from),
                                     _mm256_loadu_ps((const float *)(from + 4)), 0x88);
    _mm256_storeu_si256((__m256i *)to, _mm256_permute4x64_epi64(_mm256_castps_si256(mixed), 0xd8));
#else
    for (size_t i = 0; i < WG_VECTOR_BYTES / 4; i++)
        to[i] = (uint32_t)from[i];
#endif
}

// Those of one byte, in rising order, and then zeros.
typedef struct WgSetBits {
    uint8_t places[8];
} WgSetBits;

// A table, by the byte.
const WgSetBits *wg_set_bits(void);

typedef uint32_t WgEightWords __attribute__((vector_size(32), aligned(4), may_alias));

// For 8 lanes: the words of the chosen ones, with no gaps.
static inline void wg_pack_words(WgEightWords *to, const uint32_t *from, WgSetBits chosen) {
#ifdef __AVX2__
    __m256i sources = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)chosen.places));
    *to = (WgEightWords)_mm256_permutevar8x32_ps(_mm256_loadu_ps((const float *)from), sources);
#else
    for (size_t i = 0; i < 8; i++)
        (*to)[i] = from[chosen.places[i]];
#endif
}

// Takes four lines of 8 words, a step apart, as two squares side by side, and transposes each.
static inline void wg_deal_words(uint32_t *restrict to, size_t to_step, const uint32_t *restrict from,
                                 size_t from_step) {
#ifdef __AVX2__
    __m256i lines[4], pairs[4];
    for (size_t i = 0; i < 4; i++)
        lines[i] = _mm256_loadu_si256((const __m256i *)(from + i * from_step));
    for (size_t i = 0; i < 2; i++) {
        pairs[i] = _mm256_unpacklo_epi32(lines[2 * i], lines[2 * i + 1]);
        pairs[2 + i] = _mm256_unpackhi_epi32(lines[2 * i], lines[2 * i + 1]);
    }
    for (size_t i = 0; i < 4; i += 2) {
        _mm256_storeu_si256((__m256i *)(to + i * to_step), _mm256_unpacklo_epi64(pairs[i], pairs[i + 1]));
        _mm256_storeu_si256((__m256i *)(to + (i + 1) * to_step),
                            _mm256_unpackhi_epi64(pairs[i], pairs[i + 1]));
    }
#else
    for (size_t line = 0; line < 4; line++)
        for (size_t word = 0; word < 8; word++)
            to[word % 4 * to_step + word / 4 * 4 + line] = from[line * from_step + word];
#endif
}
