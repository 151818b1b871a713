// A patch keeps its lines to the file's width, which is 80 columns for these short files.
#include "advice/edit/patch.h"
#include "support/unit.h"

#include <string.h>

// Puts `addition` where `old` has an @.
static void assert_wrapped(const char *old, const char *addition, const char *expected) {
    WgText plain = {0}, text = {0};
    uint32_t offset = (uint32_t)strcspn(old, "@");
    wg_text_printf(&plain, "%.*s%s", (int)offset, old, old + offset + 1);
    WgSources sources = {0};
    WgPatch patch = {0};
    WgSourceSpot spot = {wg_sources_add(&sources, "/dev/null", plain.items, plain.count), offset};
    assert_non_null(spot.source);
    wg_patch_replace(&patch, spot, spot, "%s", addition);
    wg_patch_wrap(&patch);
    wg_patch_apply(&patch, spot.source, &text);
    assert_string_equal(wg_text_string(&text), expected);
    wg_patch_free(&patch);
    wg_sources_free(&sources);
    wg_text_free(&plain);
    wg_text_free(&text);
}

static void code_breaks_at_the_outermost_operator(void **state) {
    (void)state;
    assert_wrapped("  out[row * width + column] = tile[column * side@ + row] * scale + bias[column];\r\n",
                   " * 33 / 32",
                   "  out[row * width + column] =\r\n      tile[column * side * 33 / 32 + row] * scale + "
                   "bias[column];\r\n");
    assert_wrapped("  tile[column@] = 0;\n", " + 1", "  tile[column + 1] = 0;\n");
}

static void arguments_stay_together(void **state) {
    (void)state;
    assert_wrapped("        __cvta_generic_to_shared(&at(first_tile, lane % 16, (lane / 16) * 8@));\n",
                   " + offset",
                   "        __cvta_generic_to_shared(\n"
                   "            &at(first_tile, lane % 16, (lane / 16) * 8 + offset));\n");
    assert_wrapped("  attend<<<blocks_in_the_grid, threads_in_a_block, bytes@>>>(queries_and_keys);\n",
                   " + 4096",
                   "  attend<<<blocks_in_the_grid, threads_in_a_block, bytes + 4096>>>(\n"
                   "      queries_and_keys);\n");
}

static void a_comparison_is_no_assignment(void **state) {
    (void)state;
    assert_wrapped(
        "  static_assert((Columns & (Columns - 1)) == 0@);\n", ", \"the swizzle needs a power of two\"",
        "  static_assert((Columns & (Columns - 1)) == 0,\n      \"the swizzle needs a power of two\");\n");
}

static void the_rest_of_a_parenthesis_aligns_to_it(void **state) {
    (void)state;
    assert_wrapped("         (stage * elements_in_a_stage + own_row * (Columns + Pad@) + column) *\n", " + 8",
                   "         (stage * elements_in_a_stage + own_row * (Columns + Pad + 8) +\n"
                   "          column) *\n");
}

static void a_macro_goes_on_after_a_backslash(void **state) {
    (void)state;
    assert_wrapped("#define STORE(row, column) out[(row) * 32 + (column)] = tile[(row) * 32@]\n",
                   " + (row) + (column)",
                   "#define STORE(row, column) \\\n"
                   "    out[(row) * 32 + (column)] = tile[(row) * 32 + (row) + (column)]\n");
}

static void a_remark_moves_above_and_a_string_stays_whole(void **state) {
    (void)state;
    assert_wrapped("  __shared__ float tile[ROWS_IN_A_TILE][COLUMNS_IN_A_TILE + 1];@\n",
                   " // padded to avoid bank conflicts",
                   "  // padded to avoid bank conflicts\n  __shared__ float "
                   "tile[ROWS_IN_A_TILE][COLUMNS_IN_A_TILE + 1];\n");
    assert_wrapped(
        "  printf(\"the sum, a + b = %d, is the one; // that was asked for, and no other\", s[i@]);\n",
        " + 1",
        "  printf(\"the sum, a + b = %d, is the one; // that was asked for, and no other\",\n      s[i + "
        "1]);\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(code_breaks_at_the_outermost_operator),
        cmocka_unit_test(arguments_stay_together),
        cmocka_unit_test(a_comparison_is_no_assignment),
        cmocka_unit_test(the_rest_of_a_parenthesis_aligns_to_it),
        cmocka_unit_test(a_macro_goes_on_after_a_backslash),
        cmocka_unit_test(a_remark_moves_above_and_a_string_stays_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
