// Moving vectors of two or four words between memory, where each thread has its own in one piece, and as many
// registers. Each function takes eight threads, from `first` of the registers on, and has `words` as a
// constant.
#pragma once

#include "base/lanes.h"

#include <stdbool.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

#ifdef __AVX2__

// Within each 16 bytes.
INLINE void wg_transpose_squares(__m256 rows[4]) {
    __m256 low = _mm256_unpacklo_ps(rows[0], rows[1]), high = _mm256_unpackhi_ps(rows[0], rows[1]),
           later_low = _mm256_unpacklo_ps(rows[2], rows[3]),
           later_high = _mm256_unpackhi_ps(rows[2], rows[3]);
    rows[0] = _mm256_shuffle_ps(low, later_low, 0x44);
    rows[1] = _mm256_shuffle_ps(low, later_low, 0xee);
    rows[2] = _mm256_shuffle_ps(high, later_high, 0x44);
    rows[3] = _mm256_shuffle_ps(high, later_high, 0xee);
}

// A quad is 16 bytes: the vector of one thread, or those of two.
INLINE __m128 wg_load_quad(const uint8_t *memory, const int32_t *offsets, size_t words) {
    if (words == 4)
        return _mm_loadu_ps((const float *)(memory + offsets[0]));
    __m128i low = _mm_loadl_epi64((const __m128i *)(memory + offsets[0]));
    return _mm_loadh_pi(_mm_castsi128_ps(low), (const __m64 *)(memory + offsets[1]));
}

INLINE void wg_gather_vectors(uint32_t *const lanes[], size_t first, const uint8_t *memory,
                              const int32_t *offsets, size_t words) {
    __m256 rows[4];
#pragma GCC unroll 4
    for (size_t i = 0; i < words; i++)
        rows[i] = _mm256_set_m128(wg_load_quad(memory, offsets + 4 + 4 / words * i, words),
                                  wg_load_quad(memory, offsets + 4 / words * i, words));
    if (words == 4) {
        wg_transpose_squares(rows);
    } else {
        __m256 even = _mm256_shuffle_ps(rows[0], rows[1], 0x88);
        rows[1] = _mm256_shuffle_ps(rows[0], rows[1], 0xdd);
        rows[0] = even;
    }
#pragma GCC unroll 4
    for (size_t word = 0; word < words; word++)
        _mm256_storeu_ps((float *)(lanes[word] + first), rows[word]);
}

// The threads store downwards. `has_pairs` is as in a footprint.
INLINE void wg_scatter_vectors(uint8_t *memory, const int32_t *offsets, const uint32_t *const lanes[],
                               size_t first, size_t words, bool has_pairs) {
    __m256 rows[4];
#pragma GCC unroll 4
    for (size_t word = 0; word < words; word++)
        rows[word] = _mm256_loadu_ps((const float *)(lanes[word] + first));
    if (words == 4) {
        wg_transpose_squares(rows);
    } else {
        __m256 low = _mm256_unpacklo_ps(rows[0], rows[1]);
        rows[1] = _mm256_unpackhi_ps(rows[0], rows[1]);
        rows[0] = low;
    }
#pragma GCC unroll 8
    for (size_t quad = 2 * words; quad > 0; quad--) {
        __m256 row = rows[(quad - 1) % words];
        __m128 own = quad > words ? _mm256_extractf128_ps(row, 1) : _mm256_castps256_ps128(row);
        const int32_t *at = offsets + (quad - 1) * 4 / words;
        if (words == 4 || has_pairs) {
            _mm_storeu_ps((float *)(memory + at[0]), own);
        } else {
            _mm_storeh_pi((__m64 *)(memory + at[1]), own);
            _mm_storel_pi((__m64 *)(memory + at[0]), own);
        }
    }
}

#else

INLINE void wg_gather_vectors(uint32_t *const lanes[], size_t first, const uint8_t *memory,
                              const int32_t *offsets, size_t words) {
    for (size_t i = 0; i < 8; i++)
        for (size_t word = 0; word < words; word++)
            memcpy(&lanes[word][first + i], memory + offsets[i] + 4 * word, 4);
}

INLINE void wg_scatter_vectors(uint8_t *memory, const int32_t *offsets, const uint32_t *const lanes[],
                               size_t first, size_t words, bool has_pairs) {
    (void)has_pairs;
    for (size_t i = 8; i--;)
        for (size_t word = 0; word < words; word++)
            memcpy(memory + offsets[i] + 4 * word, &lanes[word][first + i], 4);
}

#endif
