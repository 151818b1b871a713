// What the recording cannot show: forms that are refused, 128-bit operands, and the shared conversions.
#include "recording.h"

#include "base/bits.h"
#include "isa/alu/formats.h"
#include "support/unit.h"

#include <fenv.h>
#include <math.h>
#include <string.h>

static void run(const char *text, const uint64_t *in, uint64_t *out) {
    WgAluOp op;
    WgError error;
    assert_true(decode_text(text, WG_SIMD_PORTABLE, &op, &error));
    op.lane(&op, out, in);
}

static void bad_forms_are_refused_by_line(void **state) {
    (void)state;
    const char *const cases[][2] = {
        {"add.sat.u64 %d0, %d1, %d2", "unsupported"},
        {"cvt.rn.f16x2.f32 %r0, %r1", "number of operands"},
        {"cvt.rn.f16.f32 %h0, %r1, %r2", "number of operands"},
        {"vadd.u32.u32.u32 %r0, %r1.b4, %r2", "selector"},
        {"vadd4.u32.u32.u32 %r0, %r1.b8210, %r2, %r3", "selector"},
        {"vadd2.u32.u32.u32 %r0.h2, %r1, %r2, %r3", "selector"},
        {"atom.global.inc.f32 %r0, [%address], %r1", "unsupported"},
    };
    for (size_t i = 0; i < WG_COUNT(cases); i++) {
        WgAluOp op;
        WgError error;
        assert_false(decode_text(cases[i][0], WG_SIMD_PORTABLE, &op, &error));
        if (!strstr(error.message, cases[i][1]) || !strstr(error.message, "test.ptx:7"))
            fail_msg("%s: %s", cases[i][0], error.message);
    }
}

static void wide_values_go_by_halves(void **state) {
    (void)state;
    uint64_t out[WG_ALU_MAX_OPERANDS];
    run("mov.b128 %q0, {%r1, %r2, %r3, %r4}", (uint64_t[]){1, 2, 3, 0xff00000004}, out);
    assert_memory_equal(out, ((uint64_t[]){0x200000001, 0x400000003}), 16);
    run("mov.b128 {%d0, %d1}, %q2", (uint64_t[]){5, 6}, out);
    assert_memory_equal(out, ((uint64_t[]){5, 6}), 16);
    run("mov.b32 {%c0, _, %c2, %c3}, %r4", (uint64_t[]){0x84030201}, out);
    assert_memory_equal(out, ((uint64_t[]){1, 2, 3, 0x84}), 32);

    const char *swap = "atom.global.cas.b128 %q0, [%address], %q1, %q2";
    run(swap, (uint64_t[]){1, 2, 1, 2, 7, 8}, out);
    assert_memory_equal(out, ((uint64_t[]){7, 8}), 16);
    run(swap, (uint64_t[]){1, 2, 1, 3, 7, 8}, out);
    assert_memory_equal(out, ((uint64_t[]){1, 2}), 16);
    run("atom.global.exch.b128 %q0, [%address], %q1", (uint64_t[]){1, 2, 3, 4}, out);
    assert_memory_equal(out, ((uint64_t[]){3, 4}), 16);
}

static void signed_results_fill_the_register(void **state) {
    (void)state;
    uint64_t out;
    run("add.s16 %h0, %h1, %h2", (uint64_t[]){0x7fff, 1}, &out);
    assert_int_equal(out, (uint64_t)-0x8000);
    run("add.u16 %h0, %h1, %h2", (uint64_t[]){0xffff, 0xffff}, &out);
    assert_int_equal(out, 0xfffe);
}

static void a_directed_rounding_does_not_outlast_its_instruction(void **state) {
    (void)state;
    uint64_t out;
    run("add.rp.f32 %r0, %r1, %r2", (uint64_t[]){0x3f800000, 1}, &out);
    assert_int_equal(out, 0x3f800001);
    assert_int_equal(fegetround(), FE_TONEAREST);
}

static void every_narrow_float_survives_a_round_trip(void **state) {
    (void)state;
    const struct {
        WgType type;
        uint32_t one, nans;
    } formats[] = {{WG_F16, 0x3c00, 2046}, {WG_BF16, 0x3f80, 254}, {WG_E4M3, 0x38, 2}, {WG_E5M2, 0x3c, 6}};
    for (size_t i = 0; i < WG_COUNT(formats); i++) {
        WgType type = formats[i].type;
        uint32_t nans = 0;
        for (uint32_t bits = 0; bits >> wg_type_bits(type) == 0; bits++) {
            if (isnan(wg_float_from(type, bits)))
                nans++;
            else
                assert_int_equal(wg_float_to(type, wg_float_from(type, bits)), bits);
        }
        assert_int_equal(nans, formats[i].nans);
        assert_int_equal(wg_float_to(type, 1), formats[i].one);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_forms_are_refused_by_line),
        cmocka_unit_test(wide_values_go_by_halves),
        cmocka_unit_test(signed_results_fill_the_register),
        cmocka_unit_test(a_directed_rounding_does_not_outlast_its_instruction),
        cmocka_unit_test(every_narrow_float_survives_a_round_trip),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
