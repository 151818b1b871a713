// Programs are often tested on small integers or constants. All the terms of a sum then lie within the 24
// bits of a float, the tensor cores cut nothing off, and ordinary `fma` gives what they do.
//
// A vector holds one row of eight columns, the even ones first.
#include "isa/tensor/exact.h"

#ifdef __AVX2__

#include "base/bits.h"
#include "base/lanes.h"
#include "isa/alu/numbers.h"
#include "isa/tensor/pieces.h"

enum { ROWS = 16, COLUMNS = 8, MAX_PIECES = 2, VECTORS = WG_PIECE_BYTES / sizeof(__m256i) };
// Terms must be multiples of a unit this far below their bound. A sum of 16 products is 4 bits above one.
enum { SPAN = 22, SUM_BITS = 4 };
enum { LEAST_BOUND = -100, GREATEST_BOUND = 120 };

// Exponents: all numbers are multiples of 2^unit, and less than 2^bound.
typedef struct Range {
    int unit, bound;
} Range;

INLINE __m256i vector_of(const void *lanes, size_t index) {
    return _mm256_loadu_si256((const __m256i *)lanes + index);
}

INLINE unsigned least_short(__m256i shorts) {
    __m128i half = _mm_min_epu16(_mm256_castsi256_si128(shorts), _mm256_extracti128_si256(shorts, 1));
    return (unsigned)_mm_extract_epi16(_mm_minpos_epu16(half), 0);
}

INLINE unsigned greatest_short(__m256i shorts) {
    return UINT16_MAX - least_short(~shorts);
}

// The unit is that of the least number, were it to have the last bit that any has. An infinity or a NaN
// gives a bound that is out of reach.
INLINE Range range_of(bool brain, const void *const *registers, size_t count) {
    const int fraction_bits = brain ? 7 : 10, bias = brain ? 127 : 15;
    __m256i any = {0}, greatest = {0}, below_least = ~greatest;
    for (size_t index = 0; index < count; index++) {
#pragma GCC unroll 4
        for (size_t i = 0; i < VECTORS; i++) {
            __m256i magnitudes = vector_of(registers[index], i) & _mm256_set1_epi16(INT16_MAX);
            any |= magnitudes;
            greatest = _mm256_max_epu16(greatest, magnitudes);
            below_least = _mm256_min_epu16(below_least, _mm256_sub_epi16(magnitudes, _mm256_set1_epi16(1)));
        }
    }
    any |= _mm256_set1_epi16((int16_t)(1 << fraction_bits));
    int last_bit = __builtin_ctz(least_short(any & _mm256_sub_epi16((__m256i){0}, any)));
    int least = (int)(least_short(below_least) + 1) >> fraction_bits;
    int most = (int)greatest_short(greatest) >> fraction_bits;
    return (Range){WG_MAX(least, 1) - bias - fraction_bits + last_bit,
                   most > 2 * bias ? INT16_MAX : WG_MAX(most, 1) - bias + 1};
}

INLINE int bound_of_floats(const void *const *registers, size_t count) {
    __m256i greatest = {0};
    for (size_t index = 0; index < count; index++)
#pragma GCC unroll 4
        for (size_t i = 0; i < VECTORS; i++)
            greatest =
                _mm256_max_epu16(greatest, vector_of(registers[index], i) & _mm256_set1_epi32(0x7f800000));
    return (int)(greatest_short(greatest) >> 7) - 127 + 1;
}

INLINE __m256 convert(bool brain, const void *row) {
    __m128i halves = _mm_loadu_si128(row);
    return brain ? (__m256)_mm256_slli_epi32(_mm256_cvtepu16_epi32(halves), 16) : _mm256_cvtph_ps(halves);
}

typedef struct Rows {
    _Alignas(32) float values[2][MAX_PIECES][WG_PIECE_ROWS][COLUMNS]; // by half, and by piece along the row
} Rows;

INLINE void read_rows(bool brain, size_t pieces, const void *const *a, Rows *rows) {
    for (size_t index = 0; index < 2 * pieces; index++)
#pragma GCC unroll 8
        for (size_t row = 0; row < WG_PIECE_ROWS; row++)
            _mm256_store_ps(rows->values[index % 2][index / 2][row],
                            convert(brain, (const WgPieceRow *)a[index] + row));
}

INLINE void read_columns(bool brain, size_t pieces, const void *const *b, uint16_t sign, __m256 *by_depth) {
    for (size_t piece = 0; piece < pieces; piece++) {
        WgPieceRow lines[WG_PIECE_ROWS];
#pragma GCC unroll 8
        for (size_t i = 0; i < COLUMNS; i++) {
            memcpy(&lines[i], (const WgPieceRow *)b[piece] + i % 4 * 2 + i / 4, sizeof *lines);
            lines[i] ^= sign;
        }
        wg_transpose_piece(lines);
#pragma GCC unroll 8
        for (size_t i = 0; i < WG_PIECE_ROWS; i++)
            by_depth[WG_PIECE_ROWS * piece + i] = convert(brain, &lines[i]);
    }
}

// Adding a great number and taking it away again leaves only multiples of its last bit, and no negative zero.
INLINE bool are_multiples(const void *const *registers, size_t count, int unit) {
    __m256 rounder = _mm256_set1_ps(1.5f * as_f32((uint32_t)(unit + 23 + 127) << 23));
    __m256i changed = {0};
    for (size_t index = 0; index < count; index++) {
#pragma GCC unroll 4
        for (size_t i = 0; i < VECTORS; i++) {
            __m256i values = vector_of(registers[index], i);
            changed |= values ^ (__m256i)((__m256)values + rounder - rounder);
        }
    }
    return _mm256_testz_si256(changed, changed);
}

INLINE bool is_exact(bool brain, size_t pieces, size_t downs, size_t acrosses,
                     const WgMmaOperands *operands) {
    if (!_mm_testz_si128(_mm_loadu_si128(operands->a[0]), _mm_set1_epi16(1))) // most other data show at once
        return false;
    Range a = range_of(brain, operands->a, 2 * pieces * downs);
    if (a.bound - a.unit > SPAN - SUM_BITS)
        return false;
    Range b = range_of(brain, operands->b, pieces * acrosses);
    size_t addends = operands->c ? 4 * downs * acrosses : 0;
    int bound = WG_MAX(a.bound + b.bound + SUM_BITS, LEAST_BOUND),
        of_addends = bound_of_floats(operands->c, addends);
    bound = WG_MAX(bound, of_addends);
    return bound <= GREATEST_BOUND && a.unit + b.unit >= bound - SPAN &&
           are_multiples(operands->c, addends, bound - SPAN);
}

// Eight rows, in two registers of C and of D.
INLINE void multiply_half(size_t pieces, const float a[MAX_PIECES][WG_PIECE_ROWS][COLUMNS], const __m256 *b,
                          const void *const *c, void *const *d) {
    __m256 sums[WG_PIECE_ROWS] = {0};
    if (c) {
#pragma GCC unroll 8
        for (size_t row = 0; row < WG_PIECE_ROWS; row++)
            sums[row] = _mm256_loadu2_m128((const float *)c[1] + 4 * row, (const float *)c[0] + 4 * row);
    }
#pragma GCC unroll 1
    for (size_t piece = 0; piece < pieces; piece++)
#pragma GCC unroll 4
        for (size_t i = 0; i < COLUMNS; i++)
#pragma GCC unroll 8
            for (size_t row = 0; row < WG_PIECE_ROWS; row++)
                sums[row] =
                    _mm256_fmadd_ps(_mm256_set1_ps(a[piece][row][i]), b[COLUMNS * piece + i], sums[row]);
    float *even = d[0], *odd = d[1];
#pragma GCC unroll 8
    for (size_t row = 0; row < WG_PIECE_ROWS; row++)
        _mm256_storeu2_m128(odd + 4 * row, even + 4 * row, sums[row]);
}

INLINE bool multiply(bool brain, size_t pieces, size_t downs, size_t acrosses, uint16_t sign,
                     const WgMmaOperands *operands, void *const *d) {
    if (!is_exact(brain, pieces, downs, acrosses, operands))
        return false;
    for (size_t down = 0, index = 0; down < downs; down++) {
        Rows rows;
        read_rows(brain, pieces, operands->a + 2 * pieces * down, &rows);
        for (size_t across = 0; across < acrosses; across++) {
            __m256 columns[MAX_PIECES * WG_PIECE_ROWS];
            read_columns(brain, pieces, operands->b + pieces * across, sign, columns);
            for (size_t half = 0; half < 2; half++, index += 2)
                multiply_half(pieces, rows.values[half], columns, operands->c ? operands->c + index : NULL,
                              d + index);
        }
    }
    return true;
}

static bool multiply_any(const WgMma *mma, const WgMmaOperands *operands, void *const *d) {
    size_t pieces = mma->k / 8, downs = mma->m / ROWS, acrosses = mma->n / COLUMNS;
    uint16_t sign = mma->negates ? 0x8000 : 0;
    return mma->a == WG_BF16 ? multiply(true, pieces, downs, acrosses, sign, operands, d)
                             : multiply(false, pieces, downs, acrosses, sign, operands, d);
}

// The commonest shape is too small to pay for loops.
static bool multiply_m16n8k16(const WgMma *mma, const WgMmaOperands *operands, void *const *d) {
    return mma->a == WG_BF16 ? multiply(true, 2, 1, 1, 0, operands, d)
                             : multiply(false, 2, 1, 1, 0, operands, d);
}

WgMmaInPlace *WG_SIMD_NAME(wg_exact_mma)(const WgMma *mma) {
    if (!wg_sums_halves_in_floats(mma))
        return NULL;
    return mma->m == ROWS && mma->n == COLUMNS && mma->k == 16 && !mma->negates ? multiply_m16n8k16
                                                                                : multiply_any;
}

#else

WgMmaInPlace *WG_SIMD_NAME(wg_exact_mma)(const WgMma *mma) {
    (void)mma;
    return NULL;
}

#endif
