// Dense products, 16 rows at a time: the SIMD version of product.c and dot.c.
//
// A product of two factors is exact as a float, and so is scaling it by a power of two, so converting to an
// integer cuts it off just as the tensor core does. That holds while the largest exponent of a sum is well
// inside a float's range; infinities, NaNs and the extremes of bf16 and tf32 are left to the reference
// version.
#include "base/bits.h"
#include "base/lanes.h"
#include "isa/alu/formats.h"
#include "isa/alu/numbers.h"
#include "isa/tensor/dot.h"
#include "isa/tensor/halves.h"

#include <fenv.h>
#include <math.h>

enum { ROWS = 16, COLUMNS = 8, MAX_WORDS = 8, MAX_FACTORS = 32 };
// So many rows fill a vector, and so many columns' sums stay in registers.
enum { STRIP = WG_VECTOR_BYTES / 4, COLUMNS_AT_ONCE = 4 };

// With these added, a zero's exponent loses to every real one, even as a product, and an infinity's or a
// NaN's wins, even times zero.
enum { ZERO_EXPONENT = -1000, SPECIAL_EXPONENT = 4000 };
enum { LEAST_EXPONENT = -100, GREATEST_EXPONENT = 120 };

// The factors of a line are ordered by their place in their word, and then by word. So each half of them is
// what one step of WG_SUM_AS_HALVES or WG_SUM_FUSED_TWICE takes.
typedef struct Factors {
    _Alignas(64) float values[MAX_FACTORS * ROWS];
    int16_t exponents[MAX_FACTORS * ROWS];
} Factors;

typedef struct Tile {
    _Alignas(64) uint32_t columns[COLUMNS][ROWS];
} Tile;

typedef struct Number {
    float value;
    int32_t exponent;
} Number;

INLINE float f32_power_of_two(int32_t exponent) {
    return as_f32((uint32_t)(exponent + 127) << 23);
}

// Of the number in the top bits of `word`.
INLINE Number decode(WgType type, uint32_t word) {
    const WgFloatFormat *format = &wg_float_formats[type];
    int bias = wg_exponent_bias(format), place = 23 - format->fraction_bits;
    int32_t kept = wg_low_bits(format->exponent_bits + format->fraction_bits) << place;
    int32_t magnitude = (int32_t)(word >> (8 - format->exponent_bits)) & kept; // laid out as a float
    int32_t least_special = (int32_t)(format->largest + 1) << place;
    int32_t exponent = WG_MAX(magnitude >> 23, 1) - bias;
    exponent += (-(magnitude == 0) & ZERO_EXPONENT) | (-(magnitude >= least_special) & SPECIAL_EXPONENT);
    if (format->exponent_bits == 8)
        return (Number){as_f32(word & (kept | 1u << 31)), exponent};

    // A denormal has been given a leading one at half the least normal weight; this takes it out again.
    float value = as_f32(magnitude + ((127 - bias) << 23));
    int32_t bits =
        WG_MIN((int32_t)f32_bits(value), (int32_t)f32_bits(value + value - f32_power_of_two(1 - bias)));
    return (Number){as_f32(bits | (word & 1u << 31)), exponent};
}

INLINE void decode_words(WgType type, const uint32_t *words, unsigned count, uint32_t sign,
                         Factors *factors) {
    unsigned bits = wg_float_formats[type].bits;
    for (unsigned place = 0; place < 32 / bits; place++) {
        float *values = factors->values + place * count;
        int16_t *exponents = factors->exponents + place * count;
#pragma omp simd
        for (size_t i = 0; i < count; i++) {
            Number number = decode(type, words[i] << (32 - bits - place * bits) ^ sign);
            values[i] = number.value;
            exponents[i] = (int16_t)number.exponent;
        }
    }
}

#ifdef __F16C__
// decode_words for f16, which the processor converts itself.
static void decode_halves(const uint32_t *words, unsigned count, uint32_t sign, Factors *factors) {
    const __m256i apart =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15));
    for (size_t i = 0; i < count; i += 8) {
        __m256i halves = _mm256_shuffle_epi8(_mm256_loadu_si256((const __m256i *)(words + i)), apart);
        halves = _mm256_permute4x64_epi64(halves, 0xd8) ^ _mm256_set1_epi16((int16_t)(sign >> 16));
        __m256i magnitudes = halves & _mm256_set1_epi16(INT16_MAX);
        __m256i zeros = _mm256_cmpeq_epi16(magnitudes, _mm256_setzero_si256());
        __m256i specials = _mm256_cmpgt_epi16(magnitudes, _mm256_set1_epi16(0x7bff));
        __m256i exponents =
            _mm256_max_epi16(_mm256_sub_epi16(_mm256_srli_epi16(magnitudes, 10), _mm256_set1_epi16(15)),
                             _mm256_set1_epi16(-14));
        exponents = _mm256_add_epi16(exponents, (zeros & _mm256_set1_epi16(ZERO_EXPONENT)) |
                                                    (specials & _mm256_set1_epi16(SPECIAL_EXPONENT)));
        _mm256_storeu_ps(factors->values + i, _mm256_cvtph_ps(_mm256_castsi256_si128(halves)));
        _mm256_storeu_ps(factors->values + count + i, _mm256_cvtph_ps(_mm256_extracti128_si256(halves, 1)));
        _mm256_storeu2_m128i((__m128i *)(factors->exponents + count + i), (__m128i *)(factors->exponents + i),
                             exponents);
    }
}
#else
static void decode_halves(const uint32_t *words, unsigned count, uint32_t sign, Factors *factors) {
    decode_words(WG_F16, words, count, sign, factors);
}
#endif

static void decode_factors(const WgMma *mma, WgType type, const uint32_t *words, unsigned count,
                           uint32_t sign, Factors *factors) {
    switch (type) {
    case WG_F16: decode_halves(words, count, sign, factors); break;
    case WG_BF16: decode_words(WG_BF16, words, count, sign, factors); break;
    case WG_TF32: decode_words(WG_TF32, words, count, sign, factors); break;
    case WG_E5M2: decode_words(WG_E5M2, words, count, sign, factors); break;
    default: decode_words(WG_E4M3, words, count, sign, factors); break;
    }
    // Converted to f16, e4m3's denormals are normal numbers.
    if (type == WG_E4M3 && mma->summation == WG_SUM_AS_HALVES)
        for (size_t i = 0; i < 4 * count; i++)
            factors->exponents[i] = factors->exponents[i] == -6
                                        ? (int16_t)decode(WG_F32, f32_bits(factors->values[i])).exponent
                                        : factors->exponents[i];
}

// From two registers, for rows 0 to 7 and 8 to 15, to a line of 16 rows for each quarter. The rows of a line
// are in the order of wg_deal_words, which is the same for A and C, and is undone for D.
INLINE void split_quarters(const uint32_t *upper, const uint32_t *lower, uint32_t *lines, size_t step) {
    wg_deal_words(lines, step, upper, ROWS / 2);
    wg_deal_words(lines + ROWS / 2, step, lower, ROWS / 2);
}

INLINE void join_quarters(const uint32_t *lines, size_t step, uint32_t *upper, uint32_t *lower) {
    wg_deal_words(upper, ROWS / 2, lines, step);
    wg_deal_words(lower, ROWS / 2, lines + ROWS / 2, step);
}

// Word w of row r goes to `words[w * ROWS + r]`.
INLINE void gather_rows(const void *const *a, unsigned word_count, uint32_t *words) {
    for (unsigned word = 0; word < word_count; word += 4)
        split_quarters(a[word / 2], a[word / 2 + 1], words + word * ROWS, ROWS);
}

// B stays as it is in its registers: word w of column c is at `column_word(w) + 4 * c`.
INLINE void gather_columns(const void *const *b, unsigned word_count, uint32_t *words) {
    for (unsigned word = 0; word < word_count; word += 4)
        memcpy(words + word * COLUMNS, b[word / 4], WG_LANES * sizeof *words);
}

INLINE size_t column_word(size_t word) {
    return word / 4 * WG_LANES + word % 4;
}

// Leaves each accumulator in the top bits of its word.
INLINE void load_tile(const void *const *c, bool halves, Tile *tile) {
    if (!c) {
        memset(tile, 0, sizeof *tile);
    } else if (halves) {
        split_quarters(c[0], c[1], tile->columns[1], 2 * ROWS);
        for (size_t column = 0; column < COLUMNS; column += 2)
#pragma omp simd
            for (size_t row = 0; row < ROWS; row++)
                tile->columns[column][row] = tile->columns[column + 1][row] << 16;
    } else {
        split_quarters(c[0], c[2], tile->columns[0], 2 * ROWS);
        split_quarters(c[1], c[3], tile->columns[1], 2 * ROWS);
    }
}

INLINE void store_tile(Tile *tile, bool halves, uint32_t (*d)[WG_LANES]) {
    if (halves) {
        for (size_t column = 0; column < COLUMNS; column += 2)
#pragma omp simd
            for (size_t row = 0; row < ROWS; row++)
                tile->columns[column + 1][row] |= tile->columns[column][row] >> 16;
        join_quarters(tile->columns[1], 2 * ROWS, d[0], d[1]);
    } else {
        join_quarters(tile->columns[0], 2 * ROWS, d[0], d[2]);
        join_quarters(tile->columns[1], 2 * ROWS, d[1], d[3]);
    }
}

// To nearest even, in the top bits, and with no negative zero.
INLINE uint32_t to_half(float value) {
    uint32_t bits = f32_bits(value), magnitude = bits & INT32_MAX;
    uint32_t normal = (magnitude - (112 << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    uint32_t denormal = f32_bits(as_f32(magnitude) + 0.5f) - f32_bits(0.5f);
    uint32_t is_denormal = -(uint32_t)(magnitude < 113 << 23);
    uint32_t half = (denormal & is_denormal) | (WG_MIN(normal, 0x7c00u) & ~is_denormal);
    return half << 16 | (half ? bits & 1u << 31 : 0);
}

// A fused sum goes through the tile three times, because short loops let the processor overlap the columns.
typedef struct Sums {
    _Alignas(64) int32_t tops[COLUMNS][ROWS]; // the largest exponents
    int32_t products[COLUMNS][ROWS];          // in units of the last bit that is kept
    float addends[COLUMNS][ROWS];
} Sums;

// Of the products alone. Exponents are small, so all the rows' fit in one vector.
INLINE void find_product_tops(const int16_t *a, const int16_t *b, size_t count,
                              int16_t (*restrict tops)[ROWS]) {
    for (size_t column = 0; column < COLUMNS; column++) {
#pragma omp simd
        for (size_t row = 0; row < ROWS; row++) {
            int16_t top = INT16_MIN;
#pragma GCC unroll 32
            for (size_t i = 0; i < count; i++) {
                int16_t exponent = (int16_t)(a[i * ROWS + row] + b[column_word(i) + 4 * column]);
                top = WG_MAX(top, exponent);
            }
            tops[column][row] = top;
        }
    }
}

// False if an exponent is out of reach.
INLINE bool find_tops(WgType type, int32_t least, const int16_t *a, const int16_t *b, size_t count,
                      const Tile *tile, Sums *restrict sums) {
    _Alignas(64) int16_t product_tops[COLUMNS][ROWS];
    find_product_tops(a, b, count, product_tops);
    const int16_t *of_products = (const int16_t *)product_tops;
    const uint32_t *addends = (const uint32_t *)tile->columns;
    int32_t *tops = (int32_t *)sums->tops;
    float *values = (float *)sums->addends;
    uint32_t failed = 0;
#pragma omp simd reduction(| : failed)
    for (size_t i = 0; i < COLUMNS * ROWS; i++) {
        Number c = decode(type, addends[i]);
        int32_t top = WG_MAX(c.exponent, of_products[i]);
        top &= (ZERO_EXPONENT / 2 - top) >> 31;
        failed |= (top - LEAST_EXPONENT) | (GREATEST_EXPONENT - top);
        tops[i] = WG_MAX(top, least);
        values[i] = c.value;
    }
    return !(failed >> 31);
}

// Each product is below 2^27 units, so only C could take the sum past 32 bits.
INLINE void add_products(int32_t kept, const float *a, const float *b, size_t count, Sums *restrict sums) {
    typedef float Floats __attribute__((vector_size(WG_VECTOR_BYTES), may_alias));
    typedef int32_t Integers __attribute__((vector_size(WG_VECTOR_BYTES), may_alias));
    typedef uint32_t Words __attribute__((vector_size(WG_VECTOR_BYTES), may_alias));
    for (size_t row = 0; row < ROWS; row += STRIP) {
        for (size_t first = 0; first < COLUMNS; first += COLUMNS_AT_ONCE) {
            Floats scales[COLUMNS_AT_ONCE];
            Words totals[COLUMNS_AT_ONCE] = {0};
#pragma GCC unroll 4
            for (size_t c = 0; c < COLUMNS_AT_ONCE; c++)
                scales[c] = (Floats)((Words)(kept + 127 - *(Integers *)&sums->tops[first + c][row]) << 23);
            const float *columns = b + 4 * first;
#pragma GCC unroll 32
            for (size_t i = 0; i < count; i++)
#pragma GCC unroll 4
                for (size_t c = 0; c < COLUMNS_AT_ONCE; c++)
                    totals[c] += (Words) __builtin_convertvector(
                        *(const Floats *)&a[i * ROWS + row] * columns[column_word(i) + 4 * c] * scales[c],
                        Integers);
#pragma GCC unroll 4
            for (size_t c = 0; c < COLUMNS_AT_ONCE; c++) {
                *(Words *)&sums->products[first + c][row] = totals[c];
                *(Floats *)&sums->addends[first + c][row] *= scales[c];
            }
        }
    }
}

INLINE void round_sums(const WgMma *mma, WgType type, const Sums *sums, Tile *restrict tile) {
    int32_t kept = wg_kept_bits(mma);
    uint64_t dropped = wg_low_bits(52 - (type == WG_F16 ? 23 : wg_result_bits(mma)));
    for (size_t column = 0; column < COLUMNS; column++) {
#pragma omp simd
        for (size_t row = 0; row < ROWS; row++) {
            uint64_t sum =
                f64_bits((double)sums->products[column][row] + (int32_t)sums->addends[column][row]);
            if (type == WG_F16) // an odd last bit stands for what is dropped, so that it rounds only once
                sum |= (sum & dropped) + dropped;
            float result = (float)as_f64(sum & ~dropped) * f32_power_of_two(sums->tops[column][row] - kept);
            tile->columns[column][row] = type == WG_F16 ? to_half(result) : f32_bits(result);
        }
    }
}

// Adds `count` products, from the `first`, to each accumulator.
INLINE bool fuse(const WgMma *mma, WgType type, const Factors *a, const Factors *b, size_t first,
                 size_t count, Tile *tile) {
    Sums sums;
    int32_t kept = wg_kept_bits(mma), least = type == WG_F16 ? WG_LEAST_HALF_UNIT + kept : LEAST_EXPONENT;
    if (!find_tops(type, least, a->exponents + first * ROWS, b->exponents + first * COLUMNS, count, tile,
                   &sums))
        return false;
    add_products(kept, a->values + first * ROWS, b->values + first * COLUMNS, count, &sums);
    round_sums(mma, type, &sums, tile);
    return true;
}

static bool fuse_any(const WgMma *mma, const Factors *a, const Factors *b, size_t first, size_t count,
                     Tile *tile) {
    bool halves = mma->d == WG_F16;
    switch (count) {
    case 4: return fuse(mma, WG_F32, a, b, first, 4, tile);
    case 8: return halves ? fuse(mma, WG_F16, a, b, first, 8, tile) : fuse(mma, WG_F32, a, b, first, 8, tile);
    case 16:
        return halves ? fuse(mma, WG_F16, a, b, first, 16, tile) : fuse(mma, WG_F32, a, b, first, 16, tile);
    default:
        return halves ? fuse(mma, WG_F16, a, b, first, 32, tile) : fuse(mma, WG_F32, a, b, first, 32, tile);
    }
}

INLINE bool add_tile(WgType type, const Tile *sums, Tile *restrict tile) {
    int32_t top = 0;
    for (size_t column = 0; column < COLUMNS; column++) {
#pragma omp simd reduction(max : top)
        for (size_t row = 0; row < ROWS; row++) {
            Number sum = decode(type, sums->columns[column][row]),
                   c = decode(type, tile->columns[column][row]);
            top = WG_MAX(top, WG_MAX(sum.exponent, c.exponent));
            float result = sum.value + c.value;
            tile->columns[column][row] = type == WG_F16 ? to_half(result) : f32_bits(result);
        }
    }
    return top < SPECIAL_EXPONENT;
}

static bool accumulate(const WgMma *mma, const Factors *a, const Factors *b, Tile *tile) {
    size_t half = mma->k / 2;
    if (mma->summation == WG_SUM_FUSED_TWICE)
        return fuse_any(mma, a, b, 0, half, tile) && fuse_any(mma, a, b, half, half, tile);
    if (mma->summation != WG_SUM_AS_HALVES)
        return fuse_any(mma, a, b, 0, mma->k, tile);
    Tile sums = {0};
    return fuse_any(mma, a, b, 0, half, &sums) && fuse_any(mma, a, b, half, half, &sums) &&
           (mma->d == WG_F16 ? add_tile(WG_F16, &sums, tile) : add_tile(WG_F32, &sums, tile));
}

// Bytes times bytes, 32 times over, are exact as floats too.
static void decode_bytes(WgType type, const uint32_t *words, unsigned count, Factors *factors) {
    int32_t sign = type == WG_S8 ? 0x80 : 0;
    for (size_t place = 0; place < 4; place++)
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            factors->values[place * count + i] =
                (float)((int32_t)((words[i] >> 8 * place & 0xff) ^ sign) - sign);
}

INLINE void add_bytes(const WgMma *mma, const Factors *a, const Factors *b, size_t count,
                      Tile *restrict tile) {
    uint32_t saturates = -(uint32_t)mma->saturates;
    for (size_t column = 0; column < COLUMNS; column++) {
#pragma omp simd
        for (size_t row = 0; row < ROWS; row++) {
            float even = 0, odd = 0;
#pragma GCC unroll 32
            for (size_t i = 0; i < count; i += 2) {
                even += a->values[i * ROWS + row] * b->values[column_word(i) + 4 * column];
                odd += a->values[(i + 1) * ROWS + row] * b->values[column_word(i + 1) + 4 * column];
            }
            uint32_t products = (int32_t)(even + odd);
            uint32_t c = tile->columns[column][row], sum = c + products;
            bool clamps = ((c ^ sum) & (products ^ sum) & saturates) >> 31;
            tile->columns[column][row] = clamps ? INT32_MAX + (c >> 31) : sum;
        }
    }
}

static void accumulate_integers(const WgMma *mma, const Factors *a, const Factors *b, Tile *tile) {
    if (mma->k == 16)
        add_bytes(mma, a, b, 16, tile);
    else
        add_bytes(mma, a, b, 32, tile);
}

static bool multiply(const WgMma *mma, const WgMmaOperands *operands) {
    _Alignas(64) uint32_t words[MAX_WORDS * ROWS];
    Factors a, b;
    Tile tile;
    bool halves = mma->d == WG_F16, integers = mma->d == WG_S32;
    unsigned word_count = mma->k * (integers ? 8 : wg_float_formats[mma->a].bits) / 32, done = 0;
    for (unsigned down = 0; down < mma->m / ROWS; down++) {
        gather_rows(operands->a + down * word_count / 2, word_count, words);
        if (integers)
            decode_bytes(mma->a, words, word_count * ROWS, &a);
        else
            decode_factors(mma, mma->a, words, word_count * ROWS, (uint32_t)mma->negates << 31, &a);
        for (unsigned across = 0; across < mma->n / COLUMNS; across++, done += halves ? 2 : 4) {
            gather_columns(operands->b + across * word_count / 4, word_count, words);
            load_tile(operands->c ? operands->c + done : NULL, halves, &tile);
            if (integers) {
                decode_bytes(mma->b, words, word_count * COLUMNS, &b);
                accumulate_integers(mma, &a, &b, &tile);
            } else {
                decode_factors(mma, mma->b, words, word_count * COLUMNS, 0, &b);
                if (!accumulate(mma, &a, &b, &tile))
                    return false;
            }
            store_tile(&tile, halves, (uint32_t(*)[WG_LANES])operands->d + done);
        }
    }
    return true;
}

static bool multiply_halves(const WgMma *mma, const WgMmaOperands *operands) {
    return WG_SIMD_NAME(wg_multiply_halves)(mma, operands) || multiply(mma, operands);
}

// Which NaN comes out is left to the reference version.
static bool multiply_doubles(const WgMma *mma, const WgMmaOperands *operands) {
    size_t halves = mma->m / 8;
    int any_nan = 0;
    for (size_t index = 0; index < 2 * halves; index++) {
        double *sums = (double *)operands->d + index * WG_LANES;
        memcpy(sums, operands->c[index], WG_LANES * sizeof *sums);
        for (size_t k = 0; k < mma->k; k++) {
            double a[WG_LANES], b[WG_LANES];
            memcpy(a, operands->a[k / 4 * halves + index / 2], sizeof a);
            memcpy(b, operands->b[k / 4], sizeof b);
            for (size_t row = 0; row < 8; row++)
#pragma omp simd
                for (size_t quarter = 0; quarter < 4; quarter++)
                    sums[4 * row + quarter] = fma(a[4 * row + k % 4], b[8 * quarter + index % 2 * 4 + k % 4],
                                                  sums[4 * row + quarter]);
        }
        for (size_t lane = 0; lane < WG_LANES; lane++)
            any_nan |= sums[lane] != sums[lane];
    }
    return !any_nan;
}

WgFastMma *WG_SIMD_NAME(wg_fast_mma)(const WgMma *mma) {
    if (mma->summation == WG_SUM_CHAINED)
        return mma->rounding == FE_TONEAREST ? multiply_doubles : NULL;
    bool is_regular = !mma->is_sparse && mma->m >= ROWS && mma->c == mma->d;
    if (wg_sums_halves_in_floats(mma))
        return multiply_halves;
    return is_regular && wg_type_bits(mma->a) >= 8 ? multiply : NULL;
}
