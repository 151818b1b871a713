// The commonest product, of f16 or bf16 into f32, in the processor's own instructions. The method is that of
// product.simd.c, which takes over where this gives false.
//
// A vector holds one element of 8 or 16 rows. The exponents of a word's two factors stay side by side in it,
// so one addition and one maximum serve two products.
#include "isa/tensor/halves.h"

#ifdef __AVX2__

#include "base/lanes.h"
#include "isa/alu/numbers.h"
#include "isa/tensor/dot.h"

#ifdef __AVX512F__
#define SIMD(name) _mm512_##name
typedef __m512i Native;
#else
#define SIMD(name) _mm256_##name
typedef __m256i Native;
#endif

typedef int32_t Integers __attribute__((vector_size(WG_VECTOR_BYTES), may_alias));
typedef uint32_t Words __attribute__((vector_size(WG_VECTOR_BYTES), aligned(4), may_alias));
typedef int16_t Shorts __attribute__((vector_size(WG_VECTOR_BYTES), may_alias));
typedef float Floats __attribute__((vector_size(WG_VECTOR_BYTES), may_alias));

enum { ROWS = 16, COLUMNS = 8, MAX_WORDS = 8, STRIP = WG_VECTOR_BYTES / 4, STRIPS = ROWS / STRIP };
// Exponents have this added, and a zero's is 0, which loses to every other even in a product.
enum { NOT_ZERO = 1000 };
enum { LEAST_EXPONENT = -100, GREATEST_EXPONENT = 120 };

// A vector of words, decoded.
typedef struct Pairs {
    Floats values[2];
    Shorts exponents; // with the format's bias
} Pairs;

INLINE Shorts greater_shorts(Shorts a, Shorts b) {
    return (Shorts)SIMD(max_epi16)((Native)a, (Native)b);
}

INLINE Integers greater(Integers a, Integers b) {
    return (Integers)SIMD(max_epi32)((Native)a, (Native)b);
}

INLINE bool is_any_negative(Integers integers) {
#ifdef __AVX512F__
    return _mm512_movepi32_mask((Native)integers);
#else
    return _mm256_movemask_ps((__m256)integers);
#endif
}

INLINE void convert_f16(Words words, Floats values[2]) {
#ifdef __AVX512F__
    values[0] = _mm512_cvtph_ps(_mm512_cvtepi32_epi16((Native)words));
    values[1] = _mm512_cvtph_ps(_mm512_cvtepi32_epi16((Native)(words >> 16)));
#else
    Native apart =
        _mm256_permute4x64_epi64(_mm256_packus_epi32((Native)(words & 0xffff), (Native)(words >> 16)), 0xd8);
    values[0] = _mm256_cvtph_ps(_mm256_castsi256_si128(apart));
    values[1] = _mm256_cvtph_ps(_mm256_extracti128_si256(apart, 1));
#endif
}

INLINE Floats convert_toward_zero(Integers integers) {
#ifdef __AVX512F__
    return _mm512_cvt_roundepi32_ps((Native)integers, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
#else
    // Clearing the bit that is 24 below each set one leaves nothing to round up.
    Words size = (Words)_mm256_abs_epi32((Native)integers);
    Floats cut = __builtin_convertvector((Integers)(size & ~(size >> 24)), Floats);
    return (Floats)(((Words)cut & INT32_MAX) | ((Words)integers & 1u << 31));
#endif
}

// `largest` keeps the largest magnitude, which tells of infinities and NaNs.
INLINE void decode(bool brain, Words words, Pairs *pairs, Shorts *largest) {
    Shorts magnitudes = (Shorts)words & INT16_MAX;
    *largest = greater_shorts(*largest, magnitudes);
    pairs->exponents =
        (greater_shorts(magnitudes >> (brain ? 7 : 10), (Shorts){0} + 1) + NOT_ZERO) & (magnitudes != 0);
    if (!brain) {
        convert_f16(words, pairs->values);
        return;
    }
    pairs->values[0] = (Floats)(words << 16);
    pairs->values[1] = (Floats)(words & 0xffff0000);
}

// In each 16 bytes. It is its own inverse.
INLINE void transpose(Words lines[4]) {
    Native pairs[4];
    for (size_t i = 0; i < 2; i++) {
        pairs[i] = SIMD(unpacklo_epi32)((Native)lines[2 * i], (Native)lines[2 * i + 1]);
        pairs[2 + i] = SIMD(unpackhi_epi32)((Native)lines[2 * i], (Native)lines[2 * i + 1]);
    }
    for (size_t i = 0; i < 4; i += 2) {
        lines[i] = (Words)SIMD(unpacklo_epi64)(pairs[i], pairs[i + 1]);
        lines[i + 1] = (Words)SIMD(unpackhi_epi64)(pairs[i], pairs[i + 1]);
    }
}

// Of the four vectors that hold a strip, in the registers of rows 0 to 7 and of rows 8 to 15.
INLINE Words *part_of_strip(const void *upper, const void *lower, size_t strip, size_t part) {
    size_t lane = (4 * strip + part) * STRIP;
    return (Words *)((const uint32_t *)(lane < WG_LANES ? upper : lower) + lane % WG_LANES);
}

// Gives a vector for each quarter. The rows are in an order of their own, the same for A, C and D.
INLINE void read_strip(const void *upper, const void *lower, size_t strip, Words quarters[4]) {
    for (size_t part = 0; part < 4; part++)
        quarters[part] = *part_of_strip(upper, lower, strip, part);
    transpose(quarters);
}

INLINE void write_strip(void *upper, void *lower, size_t strip, Words quarters[4]) {
    transpose(quarters);
    for (size_t part = 0; part < 4; part++)
        *part_of_strip(upper, lower, strip, part) = quarters[part];
}

// B, by register and lane, where each factor is read by itself.
typedef struct Columns {
    _Alignas(64) float values[MAX_WORDS / 4][2 * WG_LANES];
    uint32_t exponents[MAX_WORDS / 4][WG_LANES];
} Columns;

INLINE void read_columns(bool brain, size_t words, const void *const *b, Columns *columns, Shorts *largest) {
    for (size_t index = 0; index < words / 4; index++) {
        for (size_t lane = 0; lane < WG_LANES; lane += STRIP) {
            Pairs pairs;
            decode(brain, *(const Words *)((const uint32_t *)b[index] + lane), &pairs, largest);
            *(Floats *)&columns->values[index][lane] = pairs.values[0];
            *(Floats *)&columns->values[index][WG_LANES + lane] = pairs.values[1];
            *(Shorts *)&columns->exponents[index][lane] = pairs.exponents;
        }
    }
}

// The next three take every other column, from `odd` on. Their loops over the words stay rolled: unrolled,
// compilers begin more than they have registers for.
INLINE void find_tops(bool brain, size_t words, const Pairs *a, const Columns *b, size_t odd,
                      const Words c[4], Integers tops[4]) {
    Shorts sums[4] = {0};
#pragma GCC unroll 1
    for (size_t word = 0; word < words; word++) {
        const uint32_t *line = &b->exponents[word / 4][4 * odd + word % 4];
        for (size_t i = 0; i < 4; i++)
            sums[i] = greater_shorts(sums[i], (Shorts)((Words)a[word].exponents + line[8 * i]));
    }
    for (size_t i = 0; i < 4; i++) {
        Integers of_products = ((Integers)greater_shorts(sums[i], (Shorts)((Words)sums[i] << 16)) >> 16) -
                               2 * (NOT_ZERO + (brain ? 127 : 15));
        Integers magnitude = (Integers)c[i] & INT32_MAX;
        Integers top = greater(of_products, (magnitude >> 23) - 127 - ((magnitude == 0) & NOT_ZERO));
        tops[i] = top & (top > -NOT_ZERO / 2);
    }
}

INLINE void add_products(size_t words, const Pairs *a, const Columns *b, size_t odd, const Floats scales[4],
                         Words totals[4]) {
#pragma GCC unroll 1
    for (size_t word = 0; word < words; word++) {
        const float *line = b->values[word / 4] + 4 * odd + word % 4;
        for (size_t half = 0; half < 2; half++)
            for (size_t i = 0; i < 4; i++)
                totals[i] += (Words)SIMD(cvttps_epi32)(a[word].values[half] * line[half * WG_LANES + 8 * i] *
                                                       scales[i]);
    }
}

// Lanes of `failed` become negative where an exponent is out of reach, or the sum needs 33 bits.
INLINE void accumulate(bool brain, size_t words, int32_t kept, const Pairs *a, const Columns *b, size_t odd,
                       Words sums[4], Integers *failed) {
    Integers tops[4];
    Floats scales[4];
    Words products[4] = {0};
    find_tops(brain, words, a, b, odd, sums, tops);
    for (size_t i = 0; i < 4; i++) {
        scales[i] = (Floats)((Words)(kept + 127 - tops[i]) << 23);
        *failed |= (tops[i] - LEAST_EXPONENT) | (GREATEST_EXPONENT - tops[i]);
    }
    add_products(words, a, b, odd, scales, products);
    for (size_t i = 0; i < 4; i++) {
        Words addend = (Words)SIMD(cvttps_epi32)((Floats)sums[i] * scales[i]), sum = products[i] + addend;
        *failed |= (Integers)((products[i] ^ sum) & (addend ^ sum));
        Floats unit = (Floats)((254u << 23) - (Words)scales[i]);
        sums[i] = (Words)(convert_toward_zero((Integers)sum) * unit);
    }
}

// Of 16 rows of A and all the columns of B. `first` is their first register of C and D.
INLINE void multiply_rows(bool brain, size_t words, const WgMma *mma, const WgMmaOperands *operands,
                          Pairs a[STRIPS][MAX_WORDS], size_t first, Shorts *largest, Integers *failed) {
    int32_t kept = wg_kept_bits(mma);
    for (size_t across = 0; across < mma->n / COLUMNS; across++) {
        Columns b;
        read_columns(brain, words, operands->b + across * words / 4, &b, largest);
        for (size_t turn = 0; turn < 2 * STRIPS; turn++) {
            size_t strip = turn / 2, odd = turn % 2, index = first + 4 * across + odd;
            uint32_t(*d)[WG_LANES] = operands->d;
            Words sums[4] = {0};
            if (operands->c)
                read_strip(operands->c[index], operands->c[index + 2], strip, sums);
            accumulate(brain, words, kept, a[strip], &b, odd, sums, failed);
            write_strip(d[index], d[index + 2], strip, sums);
        }
    }
}

INLINE bool multiply(bool brain, size_t words, const WgMma *mma, const WgMmaOperands *operands) {
    uint32_t signs = mma->negates ? 0x80008000 : 0;
    Shorts largest = {0};
    Integers failed = {0};
    for (size_t down = 0; down < mma->m / ROWS; down++) {
        Pairs a[STRIPS][MAX_WORDS];
        for (size_t strip = 0; strip < STRIPS; strip++) {
            for (size_t word = 0; word < words; word += 4) {
                const void *const *registers = operands->a + (down * words + word) / 2;
                Words quarters[4];
                read_strip(registers[0], registers[1], strip, quarters);
                for (size_t quarter = 0; quarter < 4; quarter++)
                    decode(brain, quarters[quarter] ^ signs, &a[strip][word + quarter], &largest);
            }
        }
        multiply_rows(brain, words, mma, operands, a, down * mma->n / 2, &largest, &failed);
    }
    Words specials = (Words)(largest >= (int16_t)(brain ? 0x7f80 : 0x7c00));
    return !is_any_negative(failed | (Integers)(specials | specials << 16));
}

bool WG_SIMD_NAME(wg_multiply_halves)(const WgMma *mma, const WgMmaOperands *operands) {
    if (mma->a == WG_BF16)
        return mma->k == 8 ? multiply(true, 4, mma, operands) : multiply(true, 8, mma, operands);
    return mma->k == 8 ? multiply(false, 4, mma, operands) : multiply(false, 8, mma, operands);
}

#else

bool WG_SIMD_NAME(wg_multiply_halves)(const WgMma *mma, const WgMmaOperands *operands) {
    (void)mma, (void)operands;
    return false;
}

#endif
