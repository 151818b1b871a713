// Each form that the JIT compiles gives the bits that the interpreter gives, which are held to recordings of
// hardware. Operands are edge values and random ones, in vectors and uniform.
#include "base/simd.h"
#include "rig.h"
#include "sim/jit/jit.h"
#include "support/unit.h"

#include <stdlib.h>
#include <string.h>

// The inputs are %r8..10, %d8..10, %h0..2 and %p8; the results %r12, %r13, %d12, %h3, %p12 and %p13. Words in
// angle brackets are alternatives, each of which is tried.
static const char *const forms[] = {
    "<add|sub|mul.lo|mul.hi|min|max>.<s32|u32> %r12, %r8, %r9;",
    "<add|sub|mul.lo|mul.hi|min|max>.<s16|u16> %h3, %h0, %h1;",
    "<add|sub|mul.lo|min|max>.<s64|u64> %d12, %d8, %d9;",
    "mul.lo.s32 %r12, %r8, <1|8|-2147483648|7>;",
    "mad.<lo|hi>.<s32|u32> %r12, %r8, %r9, %r10;",
    "mad.lo.s64 %d12, %d8, %d9, %d10;",
    "mul.wide.<s32|u32> %d12, %r8, <%r9|-4>;",
    "mad.wide.<s32|u32> %d12, %r8, %r9, %d10;",
    "mad.wide.<s16|u16> %r12, %h0, %h1, %r10;",
    "<neg|abs>.s32 %r12, %r8; neg.s64 %d12, %d8; abs.s16 %h3, %h0;",
    "<and|or|xor>.b32 %r12, %r8, %r9; <and|or|xor>.b64 %d12, %d8, %d9; not.b16 %h3, %h0;",
    "and.b32 %r11, %r9, 63; <shl.b32|shr.u32|shr.s32> %r12, %r8, <%r9|%r11|0|5|32|300>;",
    "and.b32 %r11, %r9, 127; <shl.b64|shr.u64|shr.s64> %d12, %d8, <%r9|%r11|0|37|64|300>;",
    "and.b32 %r11, %r9, 31; <shl.b16|shr.u16|shr.s16> %h3, %h0, <%r11|3|16>;",
    "and.b32 %r11, %r10, 63; shf.<l|r>.<wrap|clamp>.b32 %r12, %r8, %r9, <%r11|0|13|32|45>;",
    "shf.<l|r>.<wrap|clamp>.b32 %r12, %r8, %r8, <0|13|32|45>;",
    "bfe.<u32|s32> %r12, %r8, <0, 32|4, 4|31, 1|9, 23>;",
    "prmt.b32 %r12, %r8, %r9, <0x3210|0x7531|0x0044|0x16452>;",
    "lop3.b32 %r12, %r8, %r9, %r10, <0|0xff|0x96|0xe8|0xca|0xea|0x01|0x6a|0x3c|0x55>;",
    "dp4a.<u32|s32>.<u32|s32> %r12, %r8, %r9, %r10;",
    "<add|sub>.cc.u32 %r12, %r8, %r9; <addc|subc>.cc.u32 %r13, %r10, %r8; addc.u32 %r12, %r12, 0;",
    "setp.<eq|ne|lt|le|gt|ge>.<s32|u32> %p12, %r8, %r9;",
    "setp.<eq|ne|lt|le|gt|ge>.<s64|u64> %p12, %d8, %d9;",
    "setp.<lt|ge>.<s16|u16> %p12, %h0, %h1;",
    "setp.<lo|ls|hi|hs>.u32 %p12, %r8, %r9;",
    "setp.lt.<and|or|xor>.s32 %p12|%p13, %r8, %r9, <%p8|!%p8>;",
    "setp.lt.s32 %p13, %r8, %r9; <and|or|xor>.pred %p12, %p8, %p13; not.pred %p13, %p13;",
    "selp.b32 %r12, %r8, %r9, %p8; selp.f64 %d12, %d8, %d9, %p8; selp.s16 %h3, %h0, %h1, %p8;",
    "cvt.<s32|u32|s8|u16>.<s32|u8|s8|s16> %r12, %r8;",
    "cvt.s64.<s32|u32|s16|u8> %d12, %r8; cvt.<u32|s16>.u64 %r12, %d8;",
    "mov.b64 %d12, {%r8, %r9}; mov.b64 {%r12, %r13}, %d10;",
    "mov.b32 %r12, {%h0, %h1}; mov.b32 {%h2, %h3}, %r10; cvt.u32.u16 %r13, %h2;",

    "<add|sub|mul>.rn<|.ftz><|.sat>.f32 %r12, %r8, %r9;",
    "<div.rn|div.full|div.approx|min|max><|.ftz>.f32 %r12, %r8, %r9;",
    "fma.rn<|.ftz><|.sat>.f32 %r12, %r8, %r9, <%r10|%r8>;",
    "<neg|abs|rcp.rn|rcp.approx|sqrt.rn|sqrt.approx|rsqrt.approx|ex2.approx><|.ftz>.f32 %r12, %r8;",
    ("add.rn.f32 %r11, %r8, %r9; <neg.f32 %r12|abs.f32 %r12|mov.b32 %r12|cvt.f64.f32 %d12|cvt.rn.f16.f32 "
     "%h3>, %r11;"),
    "sub.rn.f32 %r11, %r8, %r9; copysign.f32 %r12, %r11, %r10; min.f32 %r13, %r11, %r10;",
    "cvt<|.ftz>.sat.f32.f32 %r11, %r8; fma.rm<|.ftz>.f32 %r12, %r11, 0f437C0000, 0f4B400001;",
    "setp.<eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan><|.ftz>.f32 %p12, %r8, %r9;",
    "setp.<eq|ne|lt|geu|nan>.f64 %p12, %d8, %d9;",
    "<add|sub|mul|div>.rn.f64 %d12, %d8, <%d9|0d3FF8000000000000>;",
    "fma.rn.f64 %d12, %d8, %d9, %d10;",
    "<neg|abs|rcp.rn|sqrt.rn>.f64 %d12, %d8;",
    "cvt.rn.f32.<s32|u32|s16|u8> %r12, %r8; cvt.rn.f64.s32 %d12, %r9; cvt.rn.f32.f64 %r13, %d8;",
    "cvt.<rni|rzi|rmi|rpi><|.ftz>.<s32|f32>.f32 %r12, %r8;",
    "cvt.rn.<f16|bf16>.f32 %h3, %r8; cvt.f32.<f16|bf16> %r12, %h0; cvt.rn.<f16x2|bf16x2>.f32 %r13, %r8, %r9;",
    "<add.rn|sub.rn|mul.rn|min|max>.<f16x2|bf16x2> %r12, %r8, %r9;",
    "<add.rn|sub.rn|mul.rn|min|max>.<f16|bf16> %h3, %h0, %h1;",
    "<neg|abs>.<f16x2|bf16x2> %r12, %r8; fma.rn.f16x2 %r13, %r8, %r9, %r10; fma.rn.f16 %h3, %h0, %h1, %h2;",
    "ex2.approx.f16x2 %r12, %r8; ex2.approx.f16 %h3, %h0;",
    "mul.f32 %r11, %r8, 0f00800000; cvt.rn.f32.s32 %r13, %r9; fma.rn.f32 %r11, %r13, 0f33A00000, %r11; "
    "ex2.approx<|.ftz>.f32 %r12, %r11;",
    "fma.rn.bf16x2 %r11, %r8, %r9, %r10; <fma.rn.bf16x2 %r12, %r10|min.bf16x2 %r12>, %r11, %r9;",
    "fma.rn.bf16x2 %r12, %r8, %r9, <%r10|%r8>; fma.rn.bf16 %h3, %h0, %h1, %h2;",
    "mul.rn.<f16x2|bf16x2> %r11, %r8, %r9; add.rn.<f16x2|bf16x2> %r12, %r11, %r10;",
};

// As floats, as upper words of doubles, as pairs of halves and as integers.
static const uint32_t edges[32] = {
    0,          0x80000000, 1,          0xffffffff, 0x7fffffff, 0x7f800000, 0xff800000, 0x7fc00001,
    0x7f800001, 0x007fffff, 0x00800000, 0x80800001, 0x3f800000, 0x3f7fffff, 0xbf000000, 0x7f7fffff,
    0x4f000000, 0xcf000000, 0x3fc00000, 0x40200000, 0xc2fe0000, 0x7ff00000, 0xfff00000, 0x7ff40000,
    0x3ff00000, 0x7c00fc00, 0x7bff0001, 0x3c008000, 0x7e0103ff, 0x33800000, 0x477ff000, 0x7e800001};

static void write_input(WgText *text, unsigned number) {
    wg_text_printf(
        text,
        "mad.lo.u32 %%r20, %%r20, 1664525, 1013904223; shr.u32 %%r21, %%r20, 15; xor.b32 %%r21, %%r21, "
        "%%r20;\n"
        "shr.u32 %%r22, %%r20, 25; and.b32 %%r22, %%r22, 124; ld.shared.u32 %%r22, [%%r22+1024];\n"
        "and.b32 %%r23, %%r20, 0x1000000; setp.eq.u32 %%p1, %%r23, 0; selp.b32 %%r%u, %%r22, %%r21, %%p1;\n"
        "and.b32 %%r23, %%r20, 0x800000; setp.eq.u32 %%p8, %%r23, 0; selp.b32 %%r21, 0, %%r21, %%p8;\n"
        "mov.b64 %%d%u, {%%r21, %%r%u}; cvt.u16.u32 %%h%u, %%r%u;\n",
        8 + number, 8 + number, 8 + number, number, 8 + number);
}

// The form stands between two barriers, so that it is a region by itself.
static WgText write_kernel(const char *form, bool is_uniform) {
    WgText text = {0};
    wg_text_add(&text, ".reg .b16 %h<4>; .shared .align 4 .b8 edges[128];\n");
    for (unsigned i = 0; i < WG_COUNT(edges); i++)
        wg_text_printf(&text, "st.shared.u32 [edges+%u], %u;\n", 4 * i, edges[i]);
    wg_text_printf(&text, "mul.lo.u32 %%r20, %s, 0x9e3779b9; mov.u32 %%r24, 0; mov.u32 %%r25, 0;\nagain:\n",
                   is_uniform ? "%r1" : "%r0");
    for (unsigned i = 0; i < 3; i++)
        write_input(&text, i);
    wg_text_printf(&text,
                   "mov.u32 %%r12, 0; mov.u32 %%r13, 0; mov.u64 %%d12, 0; mov.u16 %%h3, 0; mov.pred %%p12, "
                   "0; mov.pred %%p13, 0;\n"
                   "bar.sync 0; add.s32 %%r25, %%r25, 1; %s bar.sync 0;\n"
                   "mov.b64 {%%r14, %%r15}, %%d12; cvt.u32.u16 %%r16, %%h3; selp.u32 %%r17, 1, 0, %%p12; "
                   "selp.u32 %%r18, 1, 0, %%p13;\n",
                   form);
    for (unsigned result = 12; result <= 18; result++)
        wg_text_printf(&text, "shf.l.wrap.b32 %%r24, %%r24, %%r24, 5; mad.lo.u32 %%r24, %%r24, 31, %%r%u;\n",
                       result);
    wg_text_printf(&text, "setp.lt.u32 %%p0, %%r25, %u; @%%p0 bra again; st.global.u32 [%%d1], %%r24;",
                   is_uniform ? 100 : 32);
    return text;
}

static WgSimdLevel best_level;

static void try_form(const char *form) {
    static Run without;
    for (unsigned is_uniform = 0; is_uniform < 2; is_uniform++) {
        WgText text = write_kernel(form, is_uniform);
        Setup setup = {.body = text.items, .block = {is_uniform ? 32 : 256, 1, 1}, .plain = WG_FAST_JIT};
        without = *run(setup);
        assert_int_equal(without.outcome, WG_FINISHED);
        setup.plain = 0;
        for (WgSimdLevel level = WG_SIMD_AVX2; level <= best_level; level++) {
            setenv("WARPGRIND_SIMD", wg_simd_name(level), 1);
            uint64_t declined = wg_jit_totals()->declined;
            if (memcmp(run(setup)->out, without.out, sizeof without.out) != 0)
                fail_msg("%s differs on %s, with %s inputs", form, wg_simd_name(level),
                         is_uniform ? "uniform" : "varying");
            if (!is_uniform && wg_jit_totals()->declined != declined)
                fail_msg("%s was not compiled", form);
        }
        wg_text_free(&text);
    }
}

static void try_alternatives(const char *pattern) {
    const char *open = strchr(pattern, '<'), *close = open ? strchr(open, '>') : NULL;
    if (!open)
        try_form(pattern);
    for (const char *word = open; word < close; word += 1 + strcspn(word + 1, "|>")) {
        WgText text = {0};
        wg_text_printf(&text, "%.*s%.*s%s", (int)(open - pattern), pattern, (int)strcspn(word + 1, "|>"),
                       word + 1, close + 1);
        try_alternatives(text.items);
        wg_text_free(&text);
    }
}

static void compiled_forms_give_the_interpreters_bits(void **state) {
    (void)state;
    if (best_level == WG_SIMD_PORTABLE)
        skip();
    for (size_t i = 0; i < WG_COUNT(forms); i++)
        try_alternatives(forms[i]);
    assert_int_equal(wg_jit_totals()->failures, 0);
    assert_int_not_equal(wg_jit_totals()->regions, 0);
}

int main(void) {
    best_level = wg_simd_level();
    setenv("WARPGRIND_JIT", "eager", 1);
    const struct CMUnitTest tests[] = {cmocka_unit_test(compiled_forms_give_the_interpreters_bits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
