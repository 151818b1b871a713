// All of `calibrate` that needs no card: what it expects of one, its patterns, and its kernels.
#include "banks/table.h"
#include "base/bits.h"
#include "base/file.h"
#include "base/tools.h"
#include "host/gpu/calibrate/calibrate.h"
#include "host/gpu/calibrate/patterns.h"
#include "support/unit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { CYCLES_COLUMN = 5 };

static bool is_timed(const char *row) {
    const WgTimedInstruction *instruction;
    for (size_t i = 0; (instruction = wg_timed_instruction(i)); i++)
        if (strcspn(row, "\t") == strlen(instruction->name) &&
            !strncmp(row, instruction->name, strlen(instruction->name)))
            return true;
    return false;
}

static double cycles_of(const char *row) {
    for (int column = 0; column < CYCLES_COLUMN; column++)
        row += strcspn(row, "\t") + 1;
    return strtod(row, NULL);
}

static void it_expects_the_times_that_an_h200_took(void **state) {
    (void)state;
    WgText table = {0};
    WgError error;
    assert_true(wg_file_read("../../hardware/h200-patterns.tsv", 1 << 24, &table, &error));
    size_t rows = 0, agreeing = 0;
    for (char *rest, *row = strtok_r(table.items, "\n", &rest); row; row = strtok_r(NULL, "\n", &rest)) {
        WgWarpAccess access;
        if (!is_timed(row))
            continue;
        assert_true(wg_table_parse_row(row, strlen(row), &access, &error));
        rows++;
        agreeing += fabs(wg_predicted_time(wg_arch_find("H200"), &access) - cycles_of(row)) < 0.5;
    }
    assert_in_range(rows, 4000, 5376);
    assert_in_range(100 * agreeing, 99 * rows, 100 * rows);
    wg_text_free(&table);
}

static void its_patterns_tell_generations_apart(void **state) {
    (void)state;
    static const char *const others[] = {"sm_13", "sm_20", "sm_35"};
    const WgTimedInstruction *instruction;
    for (size_t other = 0; other < WG_COUNT(others); other++) {
        size_t all = 0, differing = 0;
        for (size_t i = 0; (instruction = wg_timed_instruction(i)); i++)
            for (uint32_t number = 0; number < WG_CALIBRATION_PATTERNS; number++, all++) {
                WgWarpAccess access = {.op = instruction->op, .bytes = instruction->bytes};
                wg_calibration_pattern(&access, number);
                access.active &= instruction->lanes;
                differing += wg_predicted_time(wg_arch_find("sm_90"), &access) !=
                             wg_predicted_time(wg_arch_find(others[other]), &access);
            }
        assert_in_range(100 * differing, 2 * all, 100 * all);
    }
}

static void its_kernels_assemble(void **state) {
    (void)state;
    WgPath ptxas;
    assert_true(wg_tool_find("ptxas", &ptxas));
    const char *const words[] = {ptxas.text, "-arch=sm_90", "-o", WG_TOOL_PRODUCT, WG_TOOL_INPUT, NULL};
    const WgTimedInstruction *instruction;
    for (size_t i = 0; (instruction = wg_timed_instruction(i)); i++) {
        WgText ptx = {0};
        WgToolResult result;
        WgError error;
        wg_timer_ptx(instruction, &ptx);
        assert_true(wg_tool_run(words, ptx.items, ptx.count, &result, &error));
        assert_string_equal(wg_text_string(&result.output), "");
        assert_true(result.succeeded);
        wg_tool_result_free(&result);
        wg_text_free(&ptx);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_expects_the_times_that_an_h200_took),
        cmocka_unit_test(its_patterns_tell_generations_apart),
        cmocka_unit_test(its_kernels_assemble),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
