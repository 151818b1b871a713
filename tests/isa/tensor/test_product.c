// The vector paths of the matrix product against the reference version, and sums that can be worked by hand.
#include "base/bits.h"
#include "base/hash.h"
#include "isa/alu/formats.h"
#include "isa/alu/numbers.h"
#include "isa/tensor/dot.h"
#include "isa/tensor/product.h"
#include "support/unit.h"

#include <math.h>

enum { ROUNDS = 24, MAX_INPUTS = 8 };

typedef struct Form {
    WgMmaKind kind;
    WgMma mma;
} Form;

static const Form forms[] = {
    {WG_MMA, {WG_F32, WG_F16, WG_F16, WG_F32, 16, 8, .k = 16}},
    {WG_MMA, {WG_F16, WG_F16, WG_F16, WG_F16, 16, 8, .k = 16}},
    {WG_MMA, {WG_F16, WG_F16, WG_F16, WG_F16, 16, 8, .k = 8}},
    {WG_MMA, {WG_F32, WG_BF16, WG_BF16, WG_F32, 16, 8, .k = 8}},
    {WG_MMA, {WG_F32, WG_F16, WG_F16, WG_F32, 16, 8, .k = 8}},
    {WG_MMA, {WG_F32, WG_BF16, WG_BF16, WG_F32, 16, 8, .k = 16}},
    {WG_WMMA, {WG_F32, WG_F16, WG_F16, WG_F32, 16, 16, .k = 16}},
    {WG_MMA, {WG_F32, WG_TF32, WG_TF32, WG_F32, 16, 8, .k = 4}},
    {WG_MMA, {WG_F32, WG_E4M3, WG_E5M2, WG_F32, 16, 8, .k = 32}},
    {WG_MMA, {WG_F16, WG_E5M2, WG_E4M3, WG_F16, 16, 8, .k = 16}},
    {WG_MMA, {WG_S32, WG_S8, WG_U8, WG_S32, 16, 8, .k = 32, .saturates = true}},
    {WG_WMMA, {WG_F32, WG_BF16, WG_BF16, WG_F32, 32, 8, .k = 16}},
    {WG_WMMA, {WG_F32, WG_TF32, WG_TF32, WG_F32, 16, 16, .k = 8}},
    {WG_WMMA, {WG_S32, WG_U8, WG_U8, WG_S32, 8, 32, .k = 16}},
    {WG_WGMMA, {WG_F16, WG_F16, WG_F16, WG_F16, 64, 16, .k = 16, .negates = true}},
    {WG_WGMMA, {WG_F32, WG_BF16, WG_BF16, WG_F32, 64, 16, .k = 16, .negates = true}},
    {WG_WGMMA, {WG_F32, WG_E4M3, WG_E4M3, WG_F32, 64, 16, .k = 32}},
    {WG_WGMMA, {WG_F16, WG_E5M2, WG_E4M3, WG_F16, 64, 8, .k = 32}},
};

// Finite, with exponents in a window that moves and widens from round to round, and a quarter of zeros.
static uint32_t random_number(uint64_t *seed, WgType type, unsigned round) {
    uint64_t random = wg_random(seed);
    if (!wg_type_is_float(type))
        return type == WG_S32 && round % 2 ? INT32_MAX + (uint32_t)(int16_t)random : (uint32_t)random;
    const WgFloatFormat *format = &wg_float_formats[type];
    int bias = wg_exponent_bias(format), below = format->bits - 1 - format->exponent_bits;
    int exponent = bias - (int)(round / 4 * bias / 5) + (int)(wg_random(seed) % (2 + round % 4 * 4)) - 2;
    uint32_t magnitude = WG_MAX(WG_MIN(exponent, 2 * bias), 0) << below | (random & wg_low_bits(below));
    return (uint32_t)(random >> 63) << (format->bits - 1) | (random >> 40 & 3 ? magnitude : 0);
}

typedef struct Registers {
    uint32_t lanes[MAX_INPUTS][WG_LANES];
    const void *pointers[MAX_INPUTS];
} Registers;

static void fill(Registers *registers, uint64_t *seed, WgType type, unsigned round) {
    unsigned bits = wg_type_bits(type);
    *registers = (Registers){0};
    for (unsigned index = 0; index < MAX_INPUTS; index++) {
        registers->pointers[index] = registers->lanes[index];
        for (unsigned lane = 0; lane < WG_LANES; lane++)
            for (unsigned shift = 0; shift < 32; shift += bits)
                registers->lanes[index][lane] |= (random_number(seed, type, round) & wg_low_bits(bits))
                                                 << shift;
    }
}

static void vector_paths_agree_with_the_plain_simd_version(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (const Form *form = forms; form < forms + WG_COUNT(forms); form++) {
        WgMma mma = form->mma;
        assert_true(wg_mma_classify(&mma, form->kind));
        unsigned compared = 0;
        for (unsigned round = 0; round < ROUNDS; round++) {
            Registers a, b, c;
            uint32_t plain[MAX_INPUTS][WG_LANES], fast[MAX_INPUTS][WG_LANES];
            fill(&a, &seed, mma.a, round);
            fill(&b, &seed, mma.b, round);
            fill(&c, &seed, mma.c, round);
            WgMmaOperands operands = {a.pointers, b.pointers, round % 5 ? c.pointers : NULL, .d = plain};
            wg_mma_run_plain(&mma, &operands);
            operands.d = fast;
            for (WgSimdLevel level = WG_SIMD_PORTABLE; level <= wg_simd_level(); level++) {
                wg_mma_vectorise(&mma, level);
                if (!mma.fast(&mma, &operands))
                    continue;
                assert_memory_equal(fast, plain, wg_mma_registers(&mma).d * sizeof *plain);
                compared += level == WG_SIMD_PORTABLE;
            }
        }
        assert_in_range(compared, ROUNDS / 3, ROUNDS);
    }
}

// Integers of up to `bits` bits times 2^scale, with zeros of both signs.
static void fill_small(Registers *registers, uint64_t *seed, WgType type, unsigned bits, int scale) {
    *registers = (Registers){0};
    for (unsigned index = 0; index < MAX_INPUTS; index++) {
        registers->pointers[index] = registers->lanes[index];
        for (unsigned lane = 0; lane < WG_LANES; lane++) {
            for (unsigned shift = 0; shift < 32; shift += wg_type_bits(type)) {
                uint64_t random = wg_random(seed);
                double value = ldexp((double)(random & wg_low_bits(bits)), scale);
                value = random >> 63 && (value != 0 || type != WG_F32 || scale % 4 == 0) ? -value : value;
                registers->lanes[index][lane] |=
                    (type == WG_F32 ? f32_bits((float)value) : (uint32_t)wg_float_to(type, value)) << shift;
            }
        }
    }
}

// Gives whether it was taken.
static bool try_exact_path(WgMma mma, const Registers *a, const Registers *b, const Registers *c) {
    uint32_t plain[MAX_INPUTS][WG_LANES];
    wg_mma_run_plain(&mma, &(WgMmaOperands){a->pointers, b->pointers, c ? c->pointers : NULL, .d = plain});
    bool was_taken = false;
    for (WgSimdLevel level = WG_SIMD_AVX2; level <= wg_simd_level(); level++) {
        const Registers before = c ? *c : (Registers){0};
        Registers sums = before;
        void *d[MAX_INPUTS];
        for (unsigned index = 0; index < MAX_INPUTS; index++)
            sums.pointers[index] = d[index] = sums.lanes[index];
        wg_mma_vectorise(&mma, level);
        was_taken =
            mma.exact(&mma, &(WgMmaOperands){a->pointers, b->pointers, .c = c ? sums.pointers : NULL}, d);
        assert_memory_equal(sums.lanes, was_taken ? (const void *)plain : before.lanes,
                            wg_mma_registers(&mma).d * sizeof *plain);
    }
    return was_taken;
}

// The widths and scales lie on both sides of what a float holds, and reach denormals and infinities.
static void sums_that_need_no_rounding_agree_with_the_plain_version(void **state) {
    (void)state;
    enum { TRIALS = 400 };
    uint64_t seed = 2;
    for (const Form *form = forms; form < forms + WG_COUNT(forms); form++) {
        WgMma mma = form->mma;
        assert_true(wg_mma_classify(&mma, form->kind));
        if (!wg_sums_halves_in_floats(&mma) || wg_simd_level() == WG_SIMD_PORTABLE)
            continue;
        unsigned taken = 0, reach = mma.a == WG_BF16 ? 135 : 25;
        for (unsigned trial = 0; trial < TRIALS; trial++) {
            Registers a, b, c;
            int scales[2];
            for (unsigned i = 0; i < 2; i++) {
                scales[i] = (int)(wg_random(&seed) % (2 * reach)) - (int)reach;
                scales[i] /= trial % 3 ? 4 : 1;
                fill_small(i ? &b : &a, &seed, mma.a, wg_random(&seed) % 8, scales[i]);
            }
            fill_small(&c, &seed, WG_F32, wg_random(&seed) % 25,
                       scales[0] + scales[1] + (int)(wg_random(&seed) % 17) - 8);
            if (trial % 7 == 0) // one finer or greater than the rest
                c.lanes[trial % 4][trial % WG_LANES] = random_number(&seed, WG_F32, trial % 8);
            taken += try_exact_path(mma, &a, &b, trial % 5 ? &c : NULL);
        }
        assert_in_range(taken, TRIALS / 5, TRIALS * 4 / 5);
    }
}

// c + 16 * a * b, with halves a and b.
static float sum_of_sixteen(uint16_t a, uint16_t b, float c) {
    WgMma mma = forms[0].mma;
    assert_true(wg_mma_classify(&mma, WG_MMA));
    WgTerm left[16], right[16];
    for (unsigned i = 0; i < WG_COUNT(left); i++) {
        left[i] = wg_term(WG_F16, a);
        right[i] = wg_term(WG_F16, b);
    }
    return as_f32(wg_dot(&mma, left, right, wg_term(WG_F32, f32_bits(c))));
}

static void terms_are_cut_off_25_bits_below_the_largest(void **state) {
    (void)state;
    const uint16_t two_to_minus_12 = 0x0c00, two_to_minus_13 = 0x0800;
    assert_true(sum_of_sixteen(two_to_minus_12, two_to_minus_13, 1) == 1 + 0x1p-21f);
    assert_true(sum_of_sixteen(two_to_minus_13, two_to_minus_13, 1) == 1);
}

// Each element of D is c + 16 * a * b, on every instruction set.
static void expect_everywhere(uint16_t a, uint16_t b, float c, uint32_t expected) {
    WgMma mma = forms[0].mma;
    assert_true(wg_mma_classify(&mma, WG_MMA));
    uint32_t lanes[3][WG_LANES], d[4 * WG_LANES];
    for (unsigned lane = 0; lane < WG_LANES; lane++) {
        lanes[0][lane] = a * 0x10001u;
        lanes[1][lane] = b * 0x10001u;
        lanes[2][lane] = f32_bits(c);
    }
    const void *registers[3][4];
    for (unsigned i = 0; i < 3 * 4; i++)
        registers[i / 4][i % 4] = lanes[i / 4];
    for (WgSimdLevel level = WG_SIMD_PORTABLE; level <= wg_simd_level(); level++) {
        wg_mma_vectorise(&mma, level);
        wg_mma_run(&mma, &(WgMmaOperands){registers[0], registers[1], registers[2], .d = d});
        for (unsigned i = 0; i < WG_COUNT(d); i++)
            assert_int_equal(d[i], expected);
    }
}

static void extreme_sums_are_right_on_vectors(void **state) {
    (void)state;
    const uint16_t nearly_two = 0x3fff, one = 0x3c00, infinity = 0x7c00;
    // In units of 2^-25 this sum needs 33 bits: 16 * (2 - 2^-10)^2 = 64 - 2^-4 + 2^-16.
    expect_everywhere(nearly_two, nearly_two, 1.5f, f32_bits(65.5f - 0x1p-4f + 0x1p-16f));
    expect_everywhere(one, infinity, 1, 0x7f800000);
    expect_everywhere(infinity, 0, 1, 0x7fffffff);
    expect_everywhere(one, one, -16, 0);
    expect_everywhere(0, one, 0x1p-120f, f32_bits(0x1p-120f));
}

static void shapes_that_do_not_exist_are_refused(void **state) {
    (void)state;
    Form wrong[] = {
        {WG_MMA, {WG_F32, WG_F16, WG_F16, WG_F32, 16, 8, .k = 32}},
        {WG_MMA, {WG_F32, WG_F16, WG_BF16, WG_F32, 16, 8, .k = 16}},
        {WG_MMA, {WG_F32, WG_F16, WG_F16, WG_F32, 16, 16, .k = 16}},
        {WG_MMA, {WG_F32, WG_F16, WG_F16, WG_F32, 16, 8, .k = 32, .is_sparse = true, .selector = 2}},
        {WG_WMMA, {WG_F32, WG_TF32, WG_TF32, WG_F32, 16, 16, .k = 16}},
        {WG_WGMMA, {WG_F32, WG_F16, WG_F16, WG_F32, 64, 264, .k = 16}},
        {WG_WGMMA, {WG_F32, WG_F16, WG_F16, WG_F32, 64, 0, .k = 16}},
    };
    for (Form *form = wrong; form < wrong + WG_COUNT(wrong); form++)
        assert_false(wg_mma_classify(&form->mma, form->kind));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vector_paths_agree_with_the_plain_simd_version),
        cmocka_unit_test(sums_that_need_no_rounding_agree_with_the_plain_version),
        cmocka_unit_test(terms_are_cut_off_25_bits_below_the_largest),
        cmocka_unit_test(extreme_sums_are_right_on_vectors),
        cmocka_unit_test(shapes_that_do_not_exist_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
