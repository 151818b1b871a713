// Each fault is refused with its file, its line and its cause.
#include "base/bits.h"
#include "base/file.h"
#include "parsed.h"

#include <string.h>

static void faults_are_named(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {KERNEL("\n\nfrobnicate.u32 %r1;"), "a.ptx:3: unknown instruction `frobnicate.u32`"},
        {KERNEL("addx.u32 %r1, %r1, 1;"), "unknown instruction `addx.u32`"},
        {KERNEL("add.u32 %r1, %r2;"), "`add.u32` takes 3 operands, and has 2"},
        {KERNEL("bar.sync 0, 1, 2;"), "takes at most 2 operands"},
        {KERNEL("atom.cas.b32 %r1, [%rd1], 0;"), "takes 4 operands"},
        {KERNEL("add.u32 %r1, %rd2, 1;"), "operand 2 of `add.u32` needs 32 bits, and `%rd2` is .b64"},
        {KERNEL("mul.wide.u32 %r1, %r2, 1;"), "needs 64 bits"},
        {KERNEL("ld.u64 %r1, [%rd1];"), "needs 64 bits"},
        {KERNEL("selp.b32 %r1, 0, 1, %r2;"), "must be a predicate"},
        {KERNEL("add.u32 1, %r1, 1;"), "is written, so it must be a register"},
        {KERNEL("add.u32 %r1, _, 1;"), "must be a register or a constant"},
        {KERNEL("add.u32 %r1, !%r1, 1;"), "cannot be negated"},
        {KERNEL("ld.v4.u32 {%r1, %r2}, [%rd1];"), "must be a vector of 4"},
        {KERNEL("mov.b64 {%h0, %h1, %h2}, %rd1;"), "cannot be a vector of 3"},
        {KERNEL("ld.u32 %r1, %rd1;"), "must be an address in brackets"},
        {KERNEL("ld.u32 %r1, [%rd1, {%r1}];"), "needs 0 coordinates"},
        {KERNEL(".shared .b32 s; ld.global.u32 %r1, [s];"), "another state space"},
        {KERNEL("cp.async.wait_group %r1;"), "must be an integer constant"},
        {KERNEL("@%r1 ret;"), "a guard must be a predicate"},
        {KERNEL("mov.b32 %r9, 0;"), "`%r9` is not declared"},
        {KERNEL("mov.b32 %r01, 0;"), "`%r01` is not declared"},
        {KERNEL("mov.b32 %r1, %tid.q;"), "`%tid.q` is not declared"},
        {KERNEL("\nbra L;\n{ L: ret; }"), "a.ptx:2: no label is named `L`"},
        {KERNEL("L: L: ret;"), "appears twice"},
        {KERNEL(".reg .b32 x, x;"), "declared twice"},
        {KERNEL(".reg .b32 %x<99999999999>;"), "too large for a count of registers"},
        {KERNEL("mov.b64 %rd1, 99999999999999999999;"), "does not fit in 64 bits"},
        {KERNEL("mov.b32 %r1, 1/0;"), "division by zero"},
        {KERNEL("mov.b32 %r1, 0f3F80;"), "needs 8 hexadecimal digits"},
        {KERNEL(".local .b8 x[99999999];"), "more than the limit"},
        {KERNEL("mov.b32 %r1, 0 ret;"), "expected `,` or `;`, found `ret`"},
        {KERNEL("\x1b[2J"), "unexpected byte 0x1b"},
        {".func f(.param .b64 x); " KERNEL("call f;"), "has 1 parameters, and this call gives 0"},
        {".func f(.param .b64 x); " KERNEL(".param .b32 a; call f, (a);"),
         "has 8 bytes, and this call gives 4"},
        {KERNEL("call k;"), "is a kernel and cannot be called"},
        {".global .b8 x[4294967296][4294967296];", "larger than the limit"},
        {".global .b8 x[2][999999999] = {{1}, {1}};", "initial values take more than the limit"},
        {".global .b8 x[1] = {1, 2};", "more initial values"},
        {".shared .b8 x[1] = {1};", "only .global and .const"},
        {".global .align 3 .b8 x;", "power of two"},
        {".global .pred x;", "nothing here can have the type .pred"},
        {".global .b8 f; .func f();", "both a function and a variable"},
        {"\n/* never\nends", "a.ptx:2: this comment never ends"},
        {".entry k() {\nret;\n", "a.ptx:2: expected an instruction or `}`, but the text ends here"},
    };
    for (size_t i = 0; i < WG_COUNT(cases); i++)
        assert_refused(cases[i][0], cases[i][1]);
}

static void assert_repetition_refused(const char *start, const char *repeated, const char *expected) {
    WgText text = {0};
    wg_text_add(&text, start);
    for (int i = 0; i < 1000000; i++)
        wg_text_add(&text, repeated);
    assert_refused(text.items, expected);
    wg_text_free(&text);
}

static void deep_nesting_is_refused(void **state) {
    (void)state;
    assert_repetition_refused(".entry k() ", "{", "braces nest deeper than the limit");
    assert_repetition_refused(".entry k() { .reg .b32 r; mov.b32 r, ", "{", "expected a value");
    assert_repetition_refused(".global .b8 x[1] = ", "{", "expected a value");
    assert_repetition_refused(".section .debug_info ", "{", "the text ends here");
    assert_repetition_refused(".global .b8 x = ", "(", "nests deeper than the limit");
    assert_repetition_refused(".global .b8 x = ", "-", "nests deeper than the limit");
    assert_repetition_refused(".global .b8 x = ", "1?", "nests deeper than the limit");
    assert_repetition_refused(".global .b8 x", "[1]", "16 dimensions");
}

static WgModule *parse_whole(const char *text, size_t size, WgError *error) {
    return wg_module_parse(&(WgPtxSource){.name = "x.ptx", .text = text, .size = size}, 1, error);
}

static void a_text_needs_its_header(void **state) {
    (void)state;
    WgError error;
    assert_null(parse_whole(NULL, 0, &error));
    assert_string_equal(error.message,
                        "x.ptx:1: expected `.version`, with which PTX starts, but the text ends here");
    static const char narrow[] = ".version 6.0\n.target sm_50\n.address_size 32\n";
    assert_null(parse_whole(narrow, strlen(narrow), &error));
    assert_string_equal(error.message, "x.ptx:3: only `.address_size 64` is supported");
}

static void a_bom_crlf_latin1_and_padding_change_nothing(void **state) {
    (void)state;
    static const char text[] = "\xef\xbb\xbf// caf\xe9\r\n.version 8.0\r\n.target sm_90a, debug\r\n.entry "
                               "k() {\r\nret;\r\n}\r\n\0\0";
    WgError error;
    WgModule *module = parse_whole(text, sizeof text, &error);
    assert_non_null(module);
    const WgPtxSource *source = code_of(module)->function->source;
    assert_true(code_of(module)->ptx_line == 5 && source->sm == 90 && source->debug);
    assert_string_equal(source->target, "sm_90a");
    wg_module_free(module);
}

static void a_kernel_cut_anywhere_is_refused(void **state) {
    (void)state;
    WgText text = {0};
    WgError error;
    assert_true(wg_file_read("../../cases/triton/softmax.ptx", 1 << 20, &text, &error));
    const char *start = strstr(text.items, ".entry"), *end = strstr(start, "\n}");
    for (const char *cut = start; cut <= end; cut += 7) {
        assert_null(parse_whole(text.items, (size_t)(cut - text.items), &error));
        assert_memory_equal(error.message, "x.ptx:", strlen("x.ptx:"));
    }
    wg_text_free(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(faults_are_named),
        cmocka_unit_test(deep_nesting_is_refused),
        cmocka_unit_test(a_text_needs_its_header),
        cmocka_unit_test(a_bom_crlf_latin1_and_padding_change_nothing),
        cmocka_unit_test(a_kernel_cut_anywhere_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
