// Source places, as nvcc, clang and Triton give them.
#include "base/text.h"
#include "parsed.h"

static void assert_chain(const WgPlace *place, const char *expected) {
    WgText text = {0};
    for (; place; place = place->inlined_at)
        wg_text_printf(&text, "%s%s:%u:%u%s%s", text.count ? " < " : "", place->file, place->line,
                       place->column, place->function ? " " : "", place->function ? place->function : "");
    assert_string_equal(wg_text_string(&text), expected);
    wg_text_free(&text);
}

static void nvcc_chains_go_by_the_latest_position(void **state) {
    (void)state;
    WgModule *module =
        parse(KERNEL("brkpt; .loc 1 10 3\n .loc 2 5 1, function_name $f, inlined_at 1 10 3\n"
                     ".loc 2 7 2, function_name $f+2, inlined_at 2 5 1\n brkpt; .loc 1 0 9\n brkpt;"
                     ".loc 1 11 3\n .loc 2 5 1, function_name $f, inlined_at 1 11 3\n"
                     ".loc 2 7 2, function_name $f+2, inlined_at 2 5 1\n brkpt; .loc 1 10 3\n "
                     "brkpt;") ".file 1 \"/a b/caf\\303\\251.cu\", 1700000000, 42 .file 2 \"/usr\" "
                               "\"x.h\""
                               ".section .debug_info { .b32 .debug_abbrev .b64 $a-$b } .section "
                               ".debug_loc { }"
                               ".section .debug_str { .b8 120,0 $f: .b8 102,0,103 .b8 0 }");
    const WgInstruction *code = code_of(module);
    assert_null(code[0].place);
    assert_chain(code[1].place, "/usr/x.h:7:2 g < /usr/x.h:5:1 f < /a b/café.cu:10:3");
    assert_ptr_equal(code[2].place, code[1].place);
    assert_chain(code[3].place, "/usr/x.h:7:2 g < /usr/x.h:5:1 f < /a b/café.cu:11:3");
    assert_ptr_equal(code[4].place, code[1].place->inlined_at->inlined_at);
    wg_module_free(module);
}

static void triton_gives_callers_in_a_comment(void **state) {
    (void)state;
    WgModule *module =
        parse(KERNEL(".loc 2 170 27 // standard.py:170:27 @[ standard.py:191:40 @[ my k.py:34 ] "
                     "]\r\n brkpt;"
                     ".loc 2 1 1\n // @[ not.py:1:1 ]\n brkpt; .loc 2 1 1 // @[ unlisted.py:2:3 ]\n "
                     "brkpt;") ".file 1 \"/home/my k.py\" .file 2 \"triton/language/standard.py\"");
    const WgInstruction *code = code_of(module);
    assert_chain(
        code[0].place,
        "triton/language/standard.py:170:27 < triton/language/standard.py:191:40 < /home/my k.py:34:0");
    assert_chain(code[1].place, "triton/language/standard.py:1:1");
    assert_chain(code[2].place, "triton/language/standard.py:1:1 < unlisted.py:2:3");
    wg_module_free(module);
}

static void a_chain_survives_line_zero(void **state) {
    (void)state;
    WgModule *module =
        parse(".file 1 \"app.cu\" .file 2 \"x.h\" .entry k() {\n.loc 2 9 1, inlined_at 1 4 1\nbrkpt;"
              ".loc 2 0 1\nbrkpt; .loc 2 9 1\nbrkpt; .loc 1 0 1\nbrkpt; .loc 1 5 1\ntrap; }");
    assert_chain(code_of(module)[2].place, "x.h:9:1 < app.cu:4:1");
    assert_chain(code_of(module)[4].place, "app.cu:5:1");
    wg_module_free(module);
}

static void linked_texts_share_their_places(void **state) {
    (void)state;
    WgModule *module = link_texts((const char *[]){".file 1 \"x.h\" .entry k() { .loc 1 2 3\n ret; }",
                                                   ".file 7 \"x.h\" .func f() { .loc 7 2 3\n ret; }", NULL});
    assert_chain(code_of(module)->place, "x.h:2:3");
    assert_ptr_equal(code_of(module)->place, wg_module_function(module, "f")->instructions->place);
    wg_module_free(module);
}

static void an_error_names_the_users_line(void **state) {
    (void)state;
    WgModule *module =
        parse(".file 1 \"app.cu\" .file 2 \"x.h\" .entry k() {\n.loc 2 9 1, inlined_at 1 4 1\ntrap; }");
    WgError error;
    assert_false(wg_instruction_fail(code_of(module), &error, "no %s", "good"));
    assert_string_equal(error.message, "a.ptx:3: no good, in `trap` (from app.cu:4)");
    wg_module_free(module);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nvcc_chains_go_by_the_latest_position),
        cmocka_unit_test(triton_gives_callers_in_a_comment),
        cmocka_unit_test(a_chain_survives_line_zero),
        cmocka_unit_test(linked_texts_share_their_places),
        cmocka_unit_test(an_error_names_the_users_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
