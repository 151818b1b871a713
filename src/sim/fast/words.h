// Vectors of words, and choices among their lanes, for the loops that compilers do not find by themselves.
// A choice is a mask register with AVX-512, and a vector whose lanes have their sign set with AVX2.
#pragma once

#include "base/lanes.h"

#ifdef __AVX2__

enum { WG_VECTOR_WORDS = WG_VECTOR_BYTES / 4 };

typedef uint32_t WgWords __attribute__((vector_size(WG_VECTOR_BYTES), aligned(4), may_alias));

static inline WgWords wg_lane_numbers(void) {
    static const uint32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return *(const WgWords *)numbers;
}

#ifdef __AVX512F__

typedef __mmask16 WgChoice;

static inline WgChoice wg_choose_by_bits(uint32_t bits) {
    return (WgChoice)bits;
}

// Each lane names its bit. From 32 on, it is not chosen.
static inline WgChoice wg_choose_by_named_bits(uint32_t bits, WgWords names) {
    return _mm512_test_epi32_mask(_mm512_srlv_epi32(_mm512_set1_epi32((int)bits), (__m512i)names),
                                  _mm512_set1_epi32(1));
}

static inline WgChoice wg_choose_at_most(WgWords words, uint32_t most) {
    return _mm512_cmple_epu32_mask((__m512i)words, _mm512_set1_epi32((int)most));
}

static inline uint32_t wg_bits_of_choice(WgChoice choice) {
    return choice;
}

static inline WgWords wg_blend_words(WgChoice choice, WgWords yes, WgWords no) {
    return (WgWords)_mm512_mask_mov_epi32((__m512i)no, choice, (__m512i)yes);
}

// words[sources], where the sources wrap round.
static inline WgWords wg_permute_words(WgWords words, WgWords sources) {
    return (WgWords)_mm512_permutexvar_epi32((__m512i)sources, (__m512i)words);
}

static inline WgWords wg_words_of_bytes(const uint8_t *bytes) {
    return (WgWords)_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)bytes));
}

// The same of two vectors, taken as one.
static inline WgWords wg_permute_pair(WgWords low, WgWords high, WgWords sources) {
    return (WgWords)_mm512_permutex2var_epi32((__m512i)low, (__m512i)sources, (__m512i)high);
}

// Whether wg_store_chosen touches the chosen words alone. Otherwise it writes the others back.
enum { WG_STORES_ARE_MASKED = 1 };

static inline void wg_store_chosen(void *to, WgChoice choice, WgWords words) {
    _mm512_mask_storeu_epi32(to, choice, (__m512i)words);
}

#else

typedef __m256i WgChoice;

static inline WgChoice wg_choose_by_named_bits(uint32_t bits, WgWords names) {
    return _mm256_slli_epi32(_mm256_srlv_epi32(_mm256_set1_epi32((int)bits), (__m256i)names), 31);
}

static inline WgChoice wg_choose_by_bits(uint32_t bits) {
    return _mm256_sllv_epi32(_mm256_set1_epi32((int)bits), (__m256i)(31 - wg_lane_numbers()));
}

static inline WgChoice wg_choose_at_most(WgWords words, uint32_t most) {
    return (WgChoice)(words <= most);
}

static inline uint32_t wg_bits_of_choice(WgChoice choice) {
    return (uint32_t)_mm256_movemask_ps((__m256)choice);
}

static inline WgWords wg_blend_words(WgChoice choice, WgWords yes, WgWords no) {
    return (WgWords)_mm256_blendv_ps((__m256)no, (__m256)yes, (__m256)choice);
}

static inline WgWords wg_permute_words(WgWords words, WgWords sources) {
    return (WgWords)_mm256_permutevar8x32_epi32((__m256i)words, (__m256i)sources);
}

static inline WgWords wg_words_of_bytes(const uint8_t *bytes) {
    return (WgWords)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)bytes));
}

static inline WgWords wg_permute_pair(WgWords low, WgWords high, WgWords sources) {
    return wg_blend_words((WgChoice)(sources << 28), wg_permute_words(high, sources),
                          wg_permute_words(low, sources));
}

// AMD's processors take longer over AVX2's masked store than over eight single ones.
enum { WG_STORES_ARE_MASKED = 0 };

static inline void wg_store_chosen(void *to, WgChoice choice, WgWords words) {
    *(WgWords *)to = wg_blend_words(choice, words, *(const WgWords *)to);
}

#endif
#endif

// A bit for each of 32 words that is not `word`.
static inline uint32_t wg_words_other_than(const uint32_t *words, uint32_t word) {
    uint32_t same = 0;
#ifdef __AVX2__
#pragma GCC unroll 4
    for (size_t first = 0; first < 32; first += WG_VECTOR_WORDS)
        same |= wg_bits_of_choice(wg_choose_at_most(*(const WgWords *)(words + first) ^ word, 0)) << first;
#else
    for (size_t i = 0; i < 32; i++)
        same |= wg_lane_bit[i] & -(uint32_t)(words[i] == word);
#endif
    return ~same;
}
