#include "writer.h"

#include "base/bits.h"
#include "base/hash.h"

#include <stdio.h>
#include <stdlib.h>

// `pick` returns by two ways, and `fetch` takes a pointer and a parameter that stays in memory.
const char program_functions[] =
    ".func (.param .b32 y) twice(.param .b32 x) { .reg .b32 t; ld.param.b32 t, [x]; add.s32 t, t, t; "
    "st.param.b32 [y], t; ret; }\n"
    ".func (.param .b64 y) pick(.param .b32 x, .param .b64 z) { .reg .b32 t; .reg .b64 w; .reg .pred p; "
    "ld.param.b32 t, [x];\n"
    "setp.lt.s32 p, t, 20; @p bra low; ld.param.b64 w, [z]; st.param.b64 [y], w; ret;\n"
    "low: { .param .b32 a; .param .b32 b; st.param.b32 [a], t; call (b), twice, (a); ld.param.b32 t, [b]; }\n"
    "ld.param.b32 t, [x]; cvt.u64.u32 w, t; st.param.b64 [y], w; ret; }\n"
    ".func (.param .b32 y) fetch(.param .b64 x, .param .b32 z) { .reg .b32 t, u; .reg .b64 w; ld.param.b64 "
    "w, [x];\n"
    "ld.param.u8 u, [z+1]; ld.u32 t, [w]; add.s32 t, t, u; st.param.b32 [y], t; ret; }";

unsigned seed_count(unsigned by_default) {
    const char *asked = getenv("WARPGRIND_SEEDS");
    return asked ? (unsigned)strtoul(asked, NULL, 10) : by_default;
}

enum { FIRST = 8, NARROW = 10, WIDE = 4, PREDICATES = 4, DEEPEST = 3, DATA = 12, DATA_NARROW = 40 };

typedef struct Writer {
    WgText text;
    uint64_t state;
    unsigned labels, depth;
    bool is_wild;
    bool on_data; // results go to a second set of registers, and inputs come from either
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
    for (bool is_result = true; *pattern; pattern++) {
        char symbol = *pattern;
        bool is_data = writer->on_data && (is_result || below(writer, 3));
        is_result = symbol == ';' || (is_result && symbol != ',');
        if (symbol == 'A')
            symbol = below(writer, 2) ? 'R' : 'K';
        if (symbol == 'R')
            wg_text_printf(&writer->text, "%%r%u", (is_data ? DATA_NARROW : FIRST) + below(writer, NARROW));
        else if (symbol == 'D')
            wg_text_printf(&writer->text, "%%d%u", (is_data ? DATA : FIRST) + below(writer, WIDE));
        else if (symbol == 'P')
            wg_text_printf(&writer->text, "%%p%u", (is_data ? DATA : FIRST) + below(writer, PREDICATES));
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
                                         "max.u32 R, A, R;",
                                         "max.s32 R, R, A;",
                                         "min.s64 D, D, K;",
                                         "min.u64 D, D, D;",
                                         "div.u32 R, R, K;",
                                         "rem.s32 R, R, K;",
                                         "div.s64 D, D, K;",
                                         "rem.u64 D, D, K;",
                                         "shr.u64 D, D, K;",
                                         "mad.lo.s32 R, %r1, K, %r0;",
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
    ("{ .param .b32 a; .param .b64 b; .param .b64 c; st.param.b32 [a], A; st.param.b64 [b], D; "
     "call (c), pick, (a, b); ld.param.b64 D, [c]; }"),
    ("{ .param .b32 a; .param .b64 b; .param .b64 c; st.param.b32 [a], A; st.param.v2.b32 [b], {R, R}; "
     "call (c), pick, (a, b); ld.param.b32 R, [c+4]; }"),
    ("{ .param .b64 a; .param .b32 b; .param .b32 c; st.param.b64 [a], %d3; st.param.b32 [b], R; "
     "call (c), fetch, (a, b); ld.param.b32 R, [c]; }"),
    "activemask.b32 %r2; and.b32 %r3, R, 5; match.any.sync.b32 R, %r3, %r2;",
    "activemask.b32 %r2; mul.lo.s32 %r3, R, 0x9e3779b9; match.any.sync.b32 R, %r3, %r2;",
    "activemask.b32 %r2; redux.sync.add.s32 R, R, %r2; redux.sync.and.b32 R, R, %r2;",
    "activemask.b32 %r2; redux.sync.min.s32 R, R, %r2; redux.sync.max.u32 R, R, %r2;",
    "activemask.b32 %r2; redux.sync.max.s32 R, R, %r2; redux.sync.min.u32 R, R, %r2;",
    "activemask.b32 %r2; redux.sync.xor.b32 R, R, %r2; redux.sync.or.b32 R, R, %r2;",
    "activemask.b32 %r2; shfl.sync.bfly.b32 R|P, R, K, 31, %r2;",
    "activemask.b32 %r2; shfl.sync.idx.b32 R, R, R, 31, %r2;",
    "activemask.b32 %r2; vote.sync.ballot.b32 R, P, %r2;",
    "{ .param .b32 a; .param .b32 b; st.param.b32 [a], R; call (b), twice, (a); ld.param.b32 R, [b]; }",
    NULL};

// %r7 is the first of `own`, and %r6 the thread's word of `common`.
static const char *const wild[] = {
    "ld.shared.u32 R, [%r6];",
    "ld.shared.u32 R, [%r6+4];",
    "ld.shared.u32 R, [%r6+1024];",
    "ld.shared.s32 D, [%r6];",
    "ld.shared.u64 D, [%r5];",
    "ld.shared.v2.u32 {%r10, %r17}, [%r5];",
    "ld.shared.s16 R, [%r7+2];",
    "ld.shared.s8 D, [%r7+5];",
    "ld.shared.v2.u64 {%d8, %d10}, [%r7+16];",
    "add.s32 %r2, %r7, %r0; ld.shared.s8 R, [%r2]; ld.shared.u8 R, [%r2+3];",
    "mad.lo.s32 %r2, %r0, 2, %r7; ld.shared.s16 R, [%r2]; ld.shared.u16 R, [%r2+6];",
    "and.b32 %r2, %r0, 127; mad.lo.s32 %r2, %r2, 16, %r7; ld.shared.v4.u32 {%r9, %r10, %r16, %r12}, [%r2];",
    ("and.b32 %r2, %r0, 240; add.s32 %r2, %r2, %r7; ld.shared.v2.u32 {%r13, %r8}, [%r2]; ld.shared.u64 D, "
     "[%r2+8];"),
    "and.b32 %r2, R, 508; add.s32 %r2, %r2, %r6; ld.shared.u32 R, [%r2];",
    "and.b32 %r2, R, 508; add.s32 %r2, %r2, %r7; st.shared.u32 [%r2], R;",
    "and.b32 %r2, R, -4; add.s32 %r2, %r2, %r7; and.b32 %r2, %r2, 2044; ld.shared.u32 R, [%r2+1024];",
    "selp.b32 %r2, %r5, %r6, P; ld.shared.u32 R, [%r2];",
    "sub.s32 %r2, %r5, %r7; add.s32 %r2, %r2, %r7; ld.shared.u32 R, [%r2];",
    "st.shared.u32 [%r6+4], R;",
    "ld.global.u32 R, [%d1+4];",
    "ld.global.u32 R, [%d1+2048];",
    "ld.global.u32 R, [%d0+260];",
    "ld.global.u32 R, [%d0+8];",
    "mad.wide.u32 %d2, %r0, 8, %d0; ld.global.u64 D, [%d2]; ld.global.v2.u32 {%r11, %r14}, [%d2+8];",
    "and.b32 %r2, R, 1023; mad.wide.s32 %d2, %r2, 4, %d1; ld.global.u32 R, [%d2];",
    ("mad.wide.u32 %d2, %r0, 20, %d5; ld.global.u32 R, [%d2]; ld.global.u32 R, [%d2+4]; ld.global.u32 R, "
     "[%d2+8]; "
     "ld.global.u32 R, [%d2+12]; ld.global.u32 R, [%d2+16]; add.s32 R, R, R;"),
    ("mad.wide.u32 %d2, %r0, 16, %d5; ld.global.u32 R, [%d2+-4]; ld.global.u32 R, [%d2]; ld.global.u32 R, "
     "[%d2+4]; "
     "ld.global.u32 R, [%d2+-16]; add.s32 R, R, R;"),
    "fma.rn.f32 R, R, R, R;",
    "mul.f32 R, R, R;",
    "sub.ftz.f32 R, R, R;",
    "max.f32 R, R, R;",
    "cvt.rn.f32.s32 R, R;",
    "cvt.rzi.s32.f32 R, R;",
    "setp.ltu.f32 P, R, R;",
    "setp.gt.f64 P, D, D;",
    "max.s64 D, D, D;",
    "ex2.approx.ftz.f32 R, R;",
    "fma.rn.bf16x2 R, R, R, R;",
    "setp.lt.u32 P, R, R; setp.ge.s32 P, R, R; or.pred P, P, P; selp.b32 R, R, R, P;",
    "fma.rn.f16x2 R, R, R, R;",
    "add.rn.bf16x2 R, R, R;",
    "fma.rn.f64 D, D, D, D;",
    "selp.b64 D, D, D, P;",
    "add.cc.u32 R, R, A; addc.u32 R, R, A;",
    "mov.b32 %r2, %r8; mov.b32 %r8, %r9; mov.b32 %r9, %r2;",
    NULL};

// These are for where all threads stand together.
static const char *const wild_and_converged[] = {
    "shfl.sync.bfly.b32 R|P, R, K, 31, -1;", "shfl.sync.down.b32 R|P, R, K, 0x101f, -1;",
    "shfl.sync.up.b32 R, R, K, 0, -1;", "shfl.sync.idx.b32 R, R, K, 0x181f, -1;", NULL};

static const char *const faults[] = {"ld.shared.u32 R, [%r6+2];",
                                     "ld.shared.u32 R, [%r5+2048];",
                                     "ld.global.u32 R, [%d1+63000];",
                                     "ld.global.u32 R, [%d1]; ld.global.u32 R, [%d1+-8];",
                                     "ld.global.u32 R, [%d1]; ld.global.u32 R, [%d1+64000];",
                                     "ld.shared.u32 R, [unwritten]; ld.shared.u32 R, [%r6+3072];",
                                     NULL};

static void write_wild_run(Writer *writer) {
    for (unsigned count = 1 + below(writer, below(writer, 8) ? 8 : 60); count--;) {
        unsigned kind = below(writer, 400);
        emit(writer, one_of(writer, !kind                         ? faults
                                    : kind < 20 && !writer->depth ? wild_and_converged
                                    : kind < 150                  ? wild
                                                                  : arithmetic));
    }
}

// Threads store one, two or four words a regular distance apart, where only lanes of one warp can collide,
// and then load likewise. Each thread has 40 bytes for this, in `strided` and from %d5.
static void write_strided(Writer *writer) {
    static const char *const places[] = {"mov.b32 %r2, %r0;",
                                         "xor.b32 %r2, %r0, 21;",
                                         "and.b32 %r2, %r0, -17;",
                                         "and.b32 %r2, %r0, -9;",
                                         "and.b32 %r2, %r0, -2;",
                                         ("mad.lo.s32 %r2, %r1, %r1, 31; rem.u32 %r2, %r0, %r2; and.b32 %r2, "
                                          "%r2, 31; and.b32 %r3, %r0, -32; add.s32 %r2, %r2, %r3;"),
                                         NULL};
    static const struct {
        unsigned bytes;
        const char *type, *stored, *loaded;
    } forms[] = {{4, "u32", "A", "R"},
                 {4, "u32", "R", "R"},
                 {8, "u64", "D", "D"},
                 {8, "v2.u32", "{R, A}", "{%r9, %r12}"},
                 {16, "v4.u32", "{R, R, A, R}", "{%r8, %r11, %r13, %r17}"}};
    bool is_global = below(writer, 2);
    const char *space = is_global ? "global" : "shared", *address = is_global ? "%d2" : "%r2";
    for (unsigned loads = 0; loads < 2; loads++) {
        unsigned form = below(writer, WG_COUNT(forms)), bytes = forms[form].bytes;
        unsigned stride = bytes * (below(writer, 3) ? 1 + below(writer, 40 / bytes) : 1);
        const char *guard = below(writer, 3) ? "@P" : "";
        char access[128];
        emit(writer, one_of(writer, places));
        wg_text_printf(&writer->text,
                       is_global ? "mad.wide.u32 %%d2, %%r2, %u, %%d5;"
                                 : "mov.u32 %%r3, strided; mad.lo.s32 %%r2, %%r2, %u, %%r3;",
                       stride);
        if (loads)
            snprintf(access, sizeof access, "%s ld.%s.%s %s, [%s]; bar.sync 0;", guard, space,
                     forms[form].type, forms[form].loaded, address);
        else
            snprintf(access, sizeof access, "%s st.%s.%s [%s], %s; bar.sync 0;", guard, space,
                     forms[form].type, address, forms[form].stored);
        emit(writer, access);
    }
}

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
        } else if (kind == 7 && !writer->depth) {
            write_strided(writer);
        } else if (kind > 13 && writer->is_wild) {
            write_wild_run(writer);
        } else {
            if (kind == 6)
                emit(writer, "@!P");
            emit(writer, one_of(writer, arithmetic));
        }
    }
}

static void write_kernel(Writer *writer) {
    WgText *text = &writer->text;
    wg_text_add(
        text,
        ".shared .align 16 .b8 common[1024]; .shared .align 16 .b8 own[2048]; .local .align 16 .b8 "
        "stack[16];\n"
        "mov.u32 %r5, own; mad.lo.u32 %r5, %r0, 8, %r5; mov.u32 %r6, common; mad.lo.u32 %r6, %r0, 4, %r6;\n"
        "cvt.u64.u32 %d3, %r5; cvta.shared.u64 %d3, %d3; mov.u64 %d4, stack; cvta.local.u64 %d4, %d4;\n"
        "st.shared.u32 [%r6], %r0; st.shared.v2.u32 [%r5], {%r1, %r0}; bar.sync 0;\n");
    if (writer->is_wild)
        wg_text_add(text, ".shared .align 16 .b8 unwritten[1024]; mov.u32 %r7, own; mov.u32 %r2, %r0;\n"
                          "fill: mad.lo.s32 %r3, %r2, 4, %r7; mul.lo.s32 %r4, %r2, 0x9e3779b9; st.shared.u32 "
                          "[%r3+-1024], %r4;\n"
                          "mov.u32 %r3, %ntid.x; mov.u32 %r4, %ntid.y; mad.lo.s32 %r2, %r3, %r4, %r2; "
                          "setp.lt.u32 %p0, %r2, 768; @%p0 bra fill; bar.sync 0;\n");
    wg_text_add(
        text,
        ".shared .align 16 .b8 strided[10240]; mad.wide.u32 %d5, %r1, 10240, %d0; add.s64 %d5, %d5, 16384;\n"
        "mov.u32 %r3, %ntid.x; mov.u32 %r4, %ntid.y; mul.lo.s32 %r4, %r3, %r4; mov.u32 %r2, %r0;\n"
        "clear: mov.u32 %r3, strided; mad.lo.s32 %r3, %r2, 16, %r3; st.shared.v4.u32 [%r3], {%r2, 1, %r3, "
        "2};\n"
        "add.s32 %r2, %r2, %r4; setp.lt.u32 %p0, %r2, 640; @%p0 bra clear; bar.sync 0;\n");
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

WgText write_program(unsigned seed, bool is_wild) {
    Writer writer = {.state = seed, .is_wild = is_wild};
    write_kernel(&writer);
    return writer.text;
}

// ---- Regular programs ----

static void emit_on_data(Writer *writer, const char *pattern) {
    writer->on_data = true;
    emit(writer, pattern);
    writer->on_data = false;
}

// Each leaves an index in %r2. %r21 is the block's number, and %r22 the thread's in the grid.
static const char *const own_indices[] = {
    "mov.b32 %r2, %r22;",
    "xor.b32 %r2, %r0, 5; mad.lo.s32 %r2, %r21, 256, %r2;",
    "shl.b32 %r2, %r21, 8; or.b32 %r2, %r2, %r0;",
    "mad.lo.s32 %r2, %r21, -257, %r0;",
    "mad.lo.s32 %r2, %r0, 48, %r21;",
    "shr.u32 %r2, %r0, 4; sub.s32 %r2, %r22, %r2;", // half-warps overlap

    NULL};
static const char *const any_indices[] = {"mov.b32 %r2, %r0;",
                                          "mov.b32 %r2, %r21;",
                                          "mad.lo.s32 %r2, %r21, 100, %r0;",
                                          "shr.u32 %r2, %r22, 4;",
                                          "add.s32 %r2, %r22, -700; max.s32 %r2, %r2, 0;",
                                          "min.u32 %r2, %r22, 9000;",
                                          "and.b32 %r2, %r22, 1023;",
                                          "rem.s32 %r2, %r22, 768;",
                                          "mul.lo.s32 %r2, %r1, %r20; mad.lo.s32 %r2, %r2, 64, %r0;",
                                          "mad.lo.s32 %r2, %r20, 1000, %r0; mad.lo.s32 %r2, %r1, 16, %r2;",
                                          "and.b32 %r2, R, 255; add.s32 %r2, %r2, %r22;",
                                          "selp.b32 %r2, %r22, %r0, P;",
                                          "mad.lo.s32 %r2, %r32, 256, %r22;",
                                          "mad.lo.s32 %r2, %r21, 720, %r0;",
                                          NULL};

static const struct {
    unsigned bytes;
    const char *type, *loaded, *stored;
} regular_forms[] = {{4, "u32", "R", "R"},
                     {4, "u32", "R", "A"},
                     {1, "s8", "R", "R"},
                     {2, "u16", "R", "A"},
                     {4, "s32", "D", "D"},
                     {8, "u64", "D", "D"},
                     {4, "v2.u16", "{%r41, %r45}", "{R, R}"},
                     {8, "v2.u32", "{%r42, %r40}", "{R, A}"},
                     {16, "v2.u64", "{%d12, %d15}", "{D, D}"},
                     {16, "v4.u32", "{%r43, %r44, %r47, %r49}", "{R, R, A, R}"}};

// Threads lie 16 bytes apart at most. `scaling` makes `address` of the index, and has a place for that
// distance.
static void write_regular_access(Writer *writer, const char *space, bool stores, const char *scaling,
                                 const char *address) {
    unsigned form = below(writer, WG_COUNT(regular_forms)), bytes = regular_forms[form].bytes;
    unsigned count = bytes < 16 && !below(writer, 3) ? 2 << (bytes < 8 && below(writer, 2)) : 1,
             flip = below(writer, count);
    const char *guard = below(writer, 6) ? "" : "@%p8", *type = regular_forms[form].type;
    char line[128];
    wg_text_printf(&writer->text, scaling, bytes * count);
    if (stores && count > 1 && !below(writer, 8)) // each half-warp lies one access before its place
        wg_text_printf(&writer->text, "shr.u32 %%r3, %%r0, 4; mad%s.s32 %s, %%r3, -%u, %s;",
                       address[1] == 'd' ? ".wide" : ".lo", address, bytes, address);
    for (unsigned i = 0; i < count; i++) {
        if (stores && i && !writer->depth && !below(writer, 3))
            emit(writer, "bar.sync 0;");
        if (stores)
            snprintf(line, sizeof line, "%s st%s.%s [%s+%u], %s;", guard, space, type, address,
                     (i ^ flip) * bytes, regular_forms[form].stored);
        else
            snprintf(line, sizeof line, "%s ld%s.%s %s, [%s+%u];", guard, space, type,
                     regular_forms[form].loaded, address, (i ^ flip) * bytes);
        emit_on_data(writer, line);
    }
}

static void write_global_access(Writer *writer) {
    static const char *const scalings[] = {"mad.wide.s32 %%d2, %%r2, %u, %%d0;",
                                           "mul.wide.s32 %%d2, %%r2, %u; add.s64 %%d2, %%d1, %%d2;",
                                           "cvt.s64.s32 %%d2, %%r2; mad.lo.s64 %%d2, %%d2, %u, %%d3;"};
    bool stores = !below(writer, 3);
    unsigned array = below(writer, 4) && below(writer, 60) ? stores : 1 + (below(writer, 12) != 0);
    emit(writer, one_of(writer, below(writer, stores ? 5 : 2) ? own_indices : any_indices));
    write_regular_access(writer, below(writer, 5) ? ".global" : "", stores, scalings[array], "%d2");
}

static void write_shared_access(Writer *writer, bool stores) {
    static const char *const indices[] = {"mov.b32 %r2, %r0;",      "xor.b32 %r2, %r0, 21;",
                                          "sub.s32 %r2, 255, %r0;", "shr.u32 %r2, %r0, 4;",
                                          "and.b32 %r2, R, 255;",   "mov.b32 %r2, 7;"};
    emit(writer, indices[below(writer, stores ? 3 : WG_COUNT(indices))]);
    write_regular_access(writer, ".shared", stores, "mad.lo.s32 %%r2, %%r2, %u, %%r5;", "%r2");
}

static void write_regular_statements(Writer *writer, unsigned count);

static void write_regular_nest(Writer *writer) {
    static const char *const conditions[] = {"setp.lt.s32 %p1, %r0, K;",
                                             "setp.ge.u32 %p1, %r0, 64;",
                                             "setp.lt.s32 %p1, %r22, 5000;",
                                             "setp.eq.s32 %p1, %r1, 0;",
                                             "and.b32 %r2, %r0, 3; setp.ne.s32 %p1, %r2, 0;",
                                             "mov.pred %p1, P;",
                                             "and.b32 %r2, %r40, 8191; setp.ne.s32 %p1, %r2, 77;",
                                             NULL};
    unsigned label = writer->labels++, counter = 32 + writer->depth++;
    WgText *text = &writer->text;
    if (below(writer, 3)) {
        emit(writer, one_of(writer, conditions));
        wg_text_printf(text, "@%%p1 bra else%u;\n", label);
        write_regular_statements(writer, 1 + below(writer, 5));
        wg_text_printf(text, "%s bra end%u;\nelse%u:\n", below(writer, 30) ? "" : "ret;", label, label);
        write_regular_statements(writer, below(writer, 4));
        wg_text_printf(text, "end%u:\n", label);
    } else {
        wg_text_printf(text, "and.b32 %%r%u, %s, 3;\nloop%u:\n", counter, below(writer, 3) ? "7" : "%r0",
                       label);
        write_regular_statements(writer, 1 + below(writer, 12));
        wg_text_printf(text, "sub.s32 %%r%u, %%r%u, 1; setp.ge.s32 %%p0, %%r%u, 0; @%%p0 bra loop%u;\n",
                       counter, counter, counter, label);
    }
    writer->depth--;
}

static void write_regular_statements(Writer *writer, unsigned count) {
    static const char *const of_warps[] = {"shfl.sync.bfly.b32 R|P, R, K, 31, -1;",
                                           "shfl.sync.down.b32 R, R, K, 0x101f, -1;",
                                           "shfl.sync.idx.b32 R, R, R, 31, -1;",
                                           "vote.sync.ballot.b32 R, P, -1;",
                                           "redux.sync.add.s32 R, R, -1;",
                                           "bar.warp.sync -1;",
                                           NULL};
    static const char *const floats[] = {"fma.rn.f32 R, R, R, R;",
                                         "cvt.rn.f32.s32 R, R;",
                                         "setp.ltu.f32 P, R, R;",
                                         "cvt.rn.f64.s32 D, R;",
                                         "fma.rn.f16x2 R, R, R, R;",
                                         "sin.approx.f32 R, R;",
                                         "add.cc.u32 R, R, A; addc.u32 R, R, A;",
                                         NULL};
    while (count--) {
        unsigned kind = below(writer, 24);
        if (kind < 2 && writer->depth < DEEPEST) {
            write_regular_nest(writer);
        } else if (kind < 6) {
            write_global_access(writer);
        } else if (kind < 8) {
            write_shared_access(writer, false);
        } else if (kind < 10 && !writer->depth) {
            emit(writer, "bar.sync 0;");
            write_shared_access(writer, true);
            emit(writer, "bar.sync 0;");
        } else if (kind == 10 && !writer->depth) {
            (below(writer, 4) ? emit_on_data : emit)(writer, one_of(writer, of_warps));
        } else {
            if (kind == 11)
                emit(writer, "@!P");
            (kind % 3 ? emit_on_data : emit)(writer, one_of(writer, kind > 20 ? floats : arithmetic));
        }
    }
}

WgText write_regular_program(unsigned seed) {
    Writer writer = {.state = seed};
    WgText *text = &writer.text;
    wg_text_add(text,
                ".shared .align 16 .b8 tile[4096]; mov.u32 %r5, tile; mov.u32 %r2, %r0; mov.u32 %r32, 0;\n"
                "mad.lo.s32 %r21, %r20, 8, %r1; mad.lo.s32 %r22, %r21, 256, %r0;\n"
                "fill: mad.lo.s32 %r3, %r2, 16, %r5; st.shared.v4.u32 [%r3], {%r2, 1, %r21, %r22};\n"
                "add.s32 %r2, %r2, %r23; setp.lt.u32 %p0, %r2, 256; @%p0 bra fill; bar.sync 0;\n"
                "mad.wide.s32 %d2, %r22, 4, %d0; ld.global.u32 %r2, [%d2];\n");
    for (unsigned i = 0; i < NARROW; i++)
        wg_text_printf(text, "mad.lo.s32 %%r%u, %%r%u, %u, %d; mul.lo.s32 %%r%u, %%r2, %u;\n", FIRST + i,
                       i % 4 == 3, below(&writer, 5), (int)below(&writer, 20) - 5, DATA_NARROW + i,
                       2 * i + 1);
    for (unsigned i = 0; i < WIDE; i++)
        wg_text_printf(text,
                       "cvt.s64.s32 %%d%u, %%r%u; setp.lt.s32 %%p%u, %%r%u, 40; mul.wide.s32 %%d%u, %%r2, "
                       "%u; setp.lt.s32 %%p%u, %%r%u, 0;\n",
                       FIRST + i, FIRST + i, FIRST + i, FIRST + i, DATA + i, 77 + i, DATA + i,
                       DATA_NARROW + i);
    write_regular_statements(&writer, 3 + below(&writer, 40));
    wg_text_add(text, "mov.b32 %r2, 0;\n");
    for (unsigned i = 0; i < 8; i++)
        emit_on_data(&writer, i ? "mad.lo.u32 %r2, %r2, 31, R;"
                                : "mov.b64 {%r3, %r2}, D; xor.b32 %r2, %r2, %r3; selp.b32 %r2, %r2, 5, P;");
    wg_text_add(text, "mad.wide.s32 %d2, %r22, 4, %d1; st.global.u32 [%d2+400000], %r2;\n");
    return writer.text;
}
