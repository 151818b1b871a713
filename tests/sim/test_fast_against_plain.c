// Seeded programs give the same memory, requests and undefined uses with each fast path on and off.
// WARPGRIND_SEEDS sets how many there are.
#include "base/hash.h"
#include "rig.h"
#include "support/unit.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST = 8, NARROW = 10, WIDE = 4, PREDICATES = 4, DEEPEST = 3 };

typedef struct Writer {
    WgText text;
    uint64_t state;
    unsigned labels, depth;
} Writer;

static unsigned below(Writer *writer, unsigned count) {
    return (unsigned)(wg_random(&writer->state) % count);
}

static const char *one_of(Writer *writer, const char *const *choices) {
    unsigned count = 0;
    while (choices[count])
        count++;
    return choices[below(writer, count)];
}

// Fills in a pattern: R and D are registers of 32 and 64 bits, P a predicate, K a constant, A a register or a
// constant.
static void emit(Writer *writer, const char *pattern) {
    static const char *const constants[] = {"0",  "1",  "2",     "3",          "4",           "5",
                                            "7",  "16", "31",    "32",         "100",         "255",
                                            "-1", "-8", "65536", "2147483647", "-2147483648", NULL};
    for (; *pattern; pattern++) {
        char symbol = *pattern;
        if (symbol == 'A')
            symbol = below(writer, 2) ? 'R' : 'K';
        if (symbol == 'R')
            wg_text_printf(&writer->text, "%%r%u", FIRST + below(writer, NARROW));
        else if (symbol == 'D')
            wg_text_printf(&writer->text, "%%d%u", FIRST + below(writer, WIDE));
        else if (symbol == 'P')
            wg_text_printf(&writer->text, "%%p%u", FIRST + below(writer, PREDICATES));
        else if (symbol == 'K')
            wg_text_add(&writer->text, one_of(writer, constants));
        else
            wg_text_append(&writer->text, pattern, 1);
    }
    wg_text_add(&writer->text, "\n");
}

static const char *const arithmetic[] = {"add.s32 R, R, A;",
                                         "add.s32 R, R, K;",
                                         "sub.s32 R, A, R;",
                                         "mul.lo.s32 R, R, A;",
                                         "mad.lo.s32 R, R, A, R;",
                                         "shl.b32 R, R, A;",
                                         "shr.u32 R, R, K;",
                                         "shr.s32 R, R, A;",
                                         "and.b32 R, R, A;",
                                         "or.b32 R, R, A;",
                                         "xor.b32 R, R, A;",
                                         "div.s32 R, R, A;",
                                         "rem.u32 R, R, A;",
                                         "min.s32 R, R, A;",
                                         "mul.hi.u32 R, R, A;",
                                         "mov.b32 R, A;",
                                         "mov.b32 R, %r0;",
                                         "mov.b32 R, %r1;",
                                         "mov.u32 R, %tid.x;",
                                         "mov.u32 R, %tid.y;",
                                         "mov.u32 R, %laneid;",
                                         "selp.b32 R, A, A, P;",
                                         "prmt.b32 R, R, R, 0x4512;",
                                         "add.f32 R, R, R;",
                                         "cvt.s64.s32 D, R;",
                                         "cvt.u64.u32 D, R;",
                                         "cvt.u32.u64 R, D;",
                                         "mul.wide.s32 D, R, A;",
                                         "mul.wide.u32 D, R, A;",
                                         "mad.wide.u32 D, R, K, D;",
                                         "add.s64 D, D, D;",
                                         "sub.s64 D, D, D;",
                                         "shl.b64 D, D, K;",
                                         "shr.s64 D, D, K;",
                                         "or.b64 D, D, K;",
                                         "and.b64 D, D, K;",
                                         "mul.lo.s64 D, D, K;",
                                         "mov.b64 D, D;",
                                         "mov.b64 D, {R, R};",
                                         "mov.b64 {%r8, %r9}, D;",
                                         "setp.lt.s32 P, R, A;",
                                         "setp.ge.u32 P, R, A;",
                                         "setp.eq.s32 P, R, A;",
                                         "setp.ne.s32 P, R, A;",
                                         "setp.gt.s64 P, D, D;",
                                         "setp.le.u64 P, D, K;",
                                         "setp.lt.and.s32 P, R, A, !P;",
                                         "and.pred P, P, P;",
                                         "xor.pred P, P, P;",
                                         "not.pred P, P;",
                                         "mov.pred P, P;",
                                         NULL};

// Threads write `own` only at their own cells, and `common` only between barriers, so no program races.
static const char *const others[] = {
    "and.b32 %r2, R, 1020; mov.u32 %r3, common; add.s32 %r2, %r2, %r3; ld.shared.u32 R, [%r2];",
    "and.b32 %r2, R, 1023; mov.u32 %r3, common; add.s32 %r2, %r2, %r3; ld.shared.s8 R, [%r2];",
    "and.b32 %r2, R, 1016; mov.u32 %r3, common; add.s32 %r2, %r2, %r3; ld.shared.u64 D, [%r2];",
    "and.b32 %r2, R, 1008; ld.shared.v4.u32 {%r8, %r11, %r12, %r15}, [%r2+1024];",
    ("and.b32 %r2, R, 1022; selp.u32 %r3, common, 1024, P; add.s32 %r2, %r2, %r3; and.b32 %r2, %r2, 1022; "
     "ld.shared.u16 R, [%r2+1024];"),
    "st.shared.u32 [%r5], R;",
    "st.shared.v2.u32 [%r5], {R, K};",
    "ld.shared.v2.u32 {%r9, %r14}, [%r5];",
    "st.local.v4.u32 [stack], {R, K, R, R};",
    "ld.local.v4.u32 {%r8, %r10, %r13, %r16}, [stack];",
    "st.shared.u8 [%r5+5], R;",
    "ld.shared.u32 R, [%r5+4];",
    "ld.shared.s32 D, [%r5];",
    "atom.shared.add.u32 R, [%r5], A;",
    "atom.shared.max.s32 R, [%r5+4], A;",
    "selp.b64 %d2, %d3, %d4, P; st.u32 [%d2], R;",
    "selp.b64 %d2, %d3, %d1, P; ld.u32 R, [%d2];",
    "st.global.u32 [%d1], R;",
    "ld.global.u32 R, [%d1];",
    "ld.local.u32 R, [stack];",
    "st.local.u64 [stack], D;",
    "atom.shared.min.u32 R, [%r5+4], A;",
    "atom.shared.exch.b32 R, [%r5], R;",
    "atom.shared.add.f32 R, [%r5], R;",
    "atom.global.add.f32 R, [%d1], R;",
    "atom.global.xor.b32 R, [%d1], A;",
    "red.global.min.s32 [%d1], R;",
    "vote.ballot.b32 R, !P;",
    "vote.uni.pred P, P;",
    "vote.all.pred P, P;",
    "vote.any.pred P, !P;",
    "activemask.b32 %r2; shfl.sync.up.b32 R|P, R, A, 0x1800, %r2;",
    "activemask.b32 %r2; shfl.sync.down.b32 R, R, A, 0x101f, %r2;",
    "activemask.b32 R;",
    "activemask.b32 %r2; shfl.sync.bfly.b32 R|P, R, K, 31, %r2;",
    "activemask.b32 %r2; shfl.sync.idx.b32 R, R, R, 31, %r2;",
    "activemask.b32 %r2; vote.sync.ballot.b32 R, P, %r2;",
    "{ .param .b32 a; .param .b32 b; st.param.b32 [a], R; call (b), twice, (a); ld.param.b32 R, [b]; }",
    NULL};

static void write_statements(Writer *writer, unsigned count);

static void write_nested(Writer *writer) {
    unsigned label = writer->labels++, depth = writer->depth++, counter = 32 + depth;
    WgText *text = &writer->text;
    if (below(writer, 3)) {
        wg_text_printf(text, "@%%p%u bra else%u;\n", FIRST + below(writer, PREDICATES), label);
        write_statements(writer, 1 + below(writer, 5));
        wg_text_printf(text, "bra end%u;\nelse%u:\n", label, label);
        write_statements(writer, below(writer, 4));
        wg_text_printf(text, "end%u:\n", label);
    } else {
        wg_text_printf(text, "and.b32 %%r%u, %%r%u, 3;\nloop%u:\n", counter, FIRST + below(writer, NARROW),
                       label);
        write_statements(writer, 1 + below(writer, 5));
        wg_text_printf(text, "sub.s32 %%r%u, %%r%u, 1; setp.ge.s32 %%p0, %%r%u, 0; @%%p0 bra loop%u;\n",
                       counter, counter, counter, label);
    }
    writer->depth--;
}

static void write_statements(Writer *writer, unsigned count) {
    while (count--) {
        unsigned kind = below(writer, 20);
        if (kind < 2 && writer->depth < DEEPEST) {
            write_nested(writer);
        } else if (kind < 5) {
            emit(writer, one_of(writer, others));
        } else if (kind == 5 && !writer->depth) {
            emit(writer, "bar.sync 0; @P st.shared.u32 [%r6], R; bar.red.popc.u32 R, 0, P;");
        } else {
            if (kind == 6)
                emit(writer, "@!P");
            emit(writer, one_of(writer, arithmetic));
        }
    }
}

static void write_program(Writer *writer) {
    WgText *text = &writer->text;
    wg_text_add(
        text,
        ".shared .align 16 .b8 common[1024]; .shared .align 16 .b8 own[2048]; .local .align 16 .b8 "
        "stack[16];\n"
        "mov.u32 %r5, own; mad.lo.u32 %r5, %r0, 8, %r5; mov.u32 %r6, common; mad.lo.u32 %r6, %r0, 4, %r6;\n"
        "cvt.u64.u32 %d3, %r5; cvta.shared.u64 %d3, %d3; mov.u64 %d4, stack; cvta.local.u64 %d4, %d4;\n"
        "st.shared.u32 [%r6], %r0; st.shared.v2.u32 [%r5], {%r1, %r0}; bar.sync 0;\n");
    for (unsigned i = FIRST; i < FIRST + NARROW; i++)
        wg_text_printf(text, "mad.lo.s32 %%r%u, %%r%u, %u, %d;\n", i, i % 2, below(writer, 5),
                       (int)below(writer, 20) - 5);
    for (unsigned i = FIRST; i < FIRST + WIDE; i++)
        wg_text_printf(text, "cvt.s64.s32 %%d%u, %%r%u; setp.lt.s32 %%p%u, %%r%u, 40;\n", i, i, i, i);
    write_statements(writer, 10 + below(writer, 50));
    wg_text_add(text, "ld.global.u32 %r2, [%d1];\n");
    for (unsigned i = FIRST; i < FIRST + NARROW; i++)
        if (below(writer, 2))
            wg_text_printf(text, "mad.lo.u32 %%r2, %%r2, 31, %%r%u;\n", i);
    emit(writer, "mov.b64 {%r3, %r4}, D; mad.lo.u32 %r2, %r2, 31, %r3; mad.lo.u32 %r2, %r2, 31, %r4;");
    wg_text_add(text, "st.global.u32 [%d1], %r2;\n");
}

static void fast_paths_change_nothing(void **state) {
    (void)state;
    static const WgDim3 blocks[] = {{256, 1, 1}, {16, 16, 1}, {33, 3, 1}, {64, 1, 1}, {7, 1, 1}};
    static const unsigned variants[] = {0, WG_FAST_VECTORS, WG_FAST_LANE_OFFSETS, WG_FAST_GROUPS,
                                        WG_FAST_HOIST};
    static const char *const levels[] = {"avx512", "avx2", "portable"};
    static Run plain;
    const char *asked = getenv("WARPGRIND_SEEDS");
    unsigned seeds = asked ? (unsigned)strtoul(asked, NULL, 10) : 300;
    for (unsigned seed = 0; seed < seeds; seed++) {
        Writer writer = {.state = seed};
        write_program(&writer);
        setenv("WARPGRIND_SIMD", levels[seed % WG_COUNT(levels)], 1);
        Setup setup = {
            .functions = ".func (.param .b32 y) twice(.param .b32 x) { .reg .b32 t; ld.param.b32 t, [x]; "
                         "add.s32 t, t, t; st.param.b32 [y], t; ret; }",
            .body = writer.text.items,
            .block = blocks[seed % WG_COUNT(blocks)],
            .blocks = 3,
            .plain = WG_FAST_ALL,
        };
        plain = *run(setup);
        assert_int_equal(plain.outcome, WG_FINISHED);
        for (size_t i = 0; i < WG_COUNT(variants); i++) {
            setup.plain = variants[i];
            const Run *fast = run(setup);
            bool same_memory = !memcmp(fast->out, plain.out, sizeof plain.out);
            if (!same_memory || fast->trace != plain.trace || fast->outcome != plain.outcome)
                fail_msg("seed %u without paths %u: %s differ\n%s", seed, variants[i],
                         same_memory ? "events" : "results", setup.body);
        }
        wg_text_free(&writer.text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(fast_paths_change_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
