// The cost of requests to global memory against a Hopper GPU's counters, and the causes that are named for
// it.
#include "banks/sectors.h"
#include "base/file.h"
#include "support/unit.h"

#include <stdlib.h>
#include <string.h>

// "ld.b32", the active lanes, and an offset for each. Gives what follows.
static char *read_access(char *row, WgWarpAccess *access) {
    row += strcspn(row, "\t");
    char *bits = row;
    while (bits[-1] >= '0' && bits[-1] <= '9')
        bits--;
    *access = (WgWarpAccess){.bytes = strtoul(bits, NULL, 10) / 8};
    access->active = strtoul(row, &row, 16);
    for (unsigned lane = 0; lane < WG_WARP_LANES; lane++)
        access->address[lane] = strtoul(row + 1, &row, 10);
    return row;
}

// Gives the number of rows. A last column has wavefronts, of which stores and atomics may take more.
static size_t compare_table(const char *path) {
    WgText table = {0};
    WgError error;
    assert_true(wg_file_read(path, 1 << 24, &table, &error));
    size_t rows = 0;
    char *rest = strchr(table.items, '\n');
    for (char *row; (row = strtok_r(NULL, "\n", &rest)); rows++) {
        WgWarpAccess access;
        char *figures = read_access(row, &access);
        WgSectorCost cost = wg_sector_cost(&access);
        bool is_atomic = strncmp(row, "ld.", 3) != 0 && strncmp(row, "st.", 3) != 0;
        assert_int_equal(cost.sectors + (is_atomic ? wg_repeated_sectors(&access) : 0),
                         strtoul(figures, &figures, 10));
        if (*figures && !strncmp(row, "ld.", 3))
            assert_int_equal(cost.wavefronts, strtoul(figures, NULL, 10));
        else if (*figures)
            assert_true(cost.wavefronts <= strtoul(figures, NULL, 10));
    }
    wg_text_free(&table);
    return rows;
}

static void the_rule_gives_the_sectors_of_an_h200(void **state) {
    (void)state;
    assert_int_equal(compare_table("sectors.hopper.tsv"), 1193);
}

static void the_rule_gives_wavefronts_and_atomics_too(void **state) {
    (void)state;
    assert_int_equal(compare_table("global_requests.hopper.tsv"), 321);
}

// Rows of `width` lanes.
static WgWarpAccess tile(uint32_t start, uint32_t step, uint32_t width, uint32_t pitch) {
    WgWarpAccess access = {.bytes = 4, .active = UINT32_MAX};
    for (uint32_t lane = 0; lane < WG_WARP_LANES; lane++)
        access.address[lane] = start + lane / width * pitch + lane % width * step;
    return access;
}

static void the_ideal_counts_each_byte_once(void **state) {
    (void)state;
    WgWarpAccess pairs = tile(0, 0, 2, 64), column = tile(0, 4100, 32, 0);
    WgSectorCost cost = wg_sector_cost(&pairs);
    assert_memory_equal(&cost,
                        (&(WgSectorCost){.sectors = 16, .ideal_sectors = 2, .lookups = 2, .wavefronts = 8}),
                        sizeof cost);
    cost = wg_sector_cost(&column);
    assert_memory_equal(&cost,
                        (&(WgSectorCost){.sectors = 32, .ideal_sectors = 4, .lookups = 8, .wavefronts = 1}),
                        sizeof cost);
}

static WgSpread spread_of(WgWarpAccess access, bool has_rows, uint32_t row_step, bool names_member) {
    return wg_find_spread(&access, (WgSpreadHints){has_rows, row_step, names_member}).spread;
}

static void each_cause_is_told_from_the_others(void **state) {
    (void)state;
    assert_int_equal(spread_of(tile(0, 256, 32, 0), true, 4, false), WG_SPREAD_AXES);
    assert_int_equal(spread_of(tile(0, 256, 16, 4), true, 4, false), WG_SPREAD_AXES);
    assert_int_equal(spread_of(tile(0, 256, 32, 0), false, 4, false), WG_SPREAD_AXES);
    assert_int_equal(spread_of(tile(0, 256, 32, 0), false, 8192, false), WG_SPREAD_STRIDE);
    assert_int_equal(spread_of(tile(0, 256, 32, 0), false, 0, false), WG_SPREAD_STRIDE);
    assert_int_equal(spread_of(tile(0, 12, 32, 0), false, 384, true), WG_SPREAD_STRUCTS);
    assert_int_equal(spread_of(tile(0, 4, 4, 512), false, WG_UNKNOWN_STEP, false), WG_SPREAD_SHORT_ROWS);
    assert_int_equal(spread_of(tile(4, 4, 8, 512), false, WG_UNKNOWN_STEP, false), WG_SPREAD_MISALIGNED);
    WgWarpAccess gather = tile(0, 0, 1, 0);
    for (uint32_t lane = 0; lane < WG_WARP_LANES; lane++)
        gather.address[lane] = lane * lane * 4;
    assert_int_equal(spread_of(gather, false, WG_UNKNOWN_STEP, false), WG_SPREAD_SCATTERED);
    // Lanes 0, 1, 2, 3 take rows 0, 16, 8, 24: every other step is 16 rows, and yet that is no stride.
    for (uint32_t lane = 0; lane < WG_WARP_LANES; lane++) {
        gather.address[lane] = 0;
        for (uint32_t bit = 0; bit < 5; bit++)
            gather.address[lane] += (lane >> bit & 1) * (16 >> bit) * 128;
    }
    assert_int_equal(spread_of(gather, false, WG_UNKNOWN_STEP, false), WG_SPREAD_SCATTERED);
    assert_int_equal(wg_find_spread(&gather, (WgSpreadHints){0}).step, 0);
    assert_int_equal(spread_of(tile(0, 256, 2, 4), true, 4, false), WG_SPREAD_AXES);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_rule_gives_the_sectors_of_an_h200),
        cmocka_unit_test(the_rule_gives_wavefronts_and_atomics_too),
        cmocka_unit_test(the_ideal_counts_each_byte_once),
        cmocka_unit_test(each_cause_is_told_from_the_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
