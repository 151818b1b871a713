// The bank rules against the hardware's counters, their reference version, and properties that they must
// have.
#include "banks/phases.h"
#include "banks/table.h"
#include "base/bits.h"
#include "base/file.h"
#include "base/hash.h"
#include "support/unit.h"

#include <stdlib.h>
#include <string.h>

enum { TRIALS = 4000 };

static const WgArch *every_rule(size_t index) {
    static const char *const names[] = {"sm_13", "sm_20", "sm_35", "sm_90"};
    if (index == WG_COUNT(names))
        return wg_arch_with_bank_bytes(wg_arch_find("sm_35"), 8);
    return index < WG_COUNT(names) ? wg_arch_find(names[index]) : NULL;
}

static WgWarpAccess random_access(uint64_t *seed) {
    WgWarpAccess access = {.op = wg_random(seed) % 2 ? WG_BANK_LOAD
                                                     : wg_random(seed) % (WG_BANK_ASYNC_COPY + 1),
                           .bytes = 1u << wg_random(seed) % 5,
                           .active = wg_random(seed) % 2 ? UINT32_MAX : (uint32_t)wg_random(seed)};
    uint32_t span = 2u << wg_random(seed) % 20, paired = wg_random(seed) % 4,
             stride = 1 + wg_random(seed) % 7;
    stride <<= wg_random(seed) % 9;
    bool in_order = wg_random(seed) % 4 == 0;
    for (uint32_t lane = 0; lane < WG_WARP_LANES; lane++) {
        uint32_t element = in_order ? lane : wg_random(seed) % span;
        access.address[lane] =
            lane & paired ? access.address[lane & ~paired] : element * stride * access.bytes / 4;
    }
    return access;
}

static void assert_same_cost(WgBankCost a, WgBankCost b) {
    assert_int_equal(a.wavefronts, b.wavefronts);
    assert_int_equal(a.conflicts, b.conflicts);
    assert_int_equal(a.ways, b.ways);
    assert_int_equal(a.best_ways, b.best_ways);
}

static void both_simd_versions_give_the_counters_of_an_h200(void **state) {
    (void)state;
    const WgArch *arch = wg_arch_find("H200");
    WgText table = {0};
    WgError error;
    assert_true(wg_file_read("../hardware/h200-patterns.tsv", 1 << 24, &table, &error));
    size_t rows = 0;
    char *rest = strchr(table.items, '\n');
    for (char *line; (line = strtok_r(NULL, "\n", &rest)); rows++) {
        WgWarpAccess access;
        assert_true(wg_table_parse_row(line, strlen(line), &access, &error));
        char *counters = strchr(strrchr(line, ','), '\t');
        WgBankCost cost = wg_bank_cost(arch, &access);
        assert_int_equal(cost.wavefronts, strtoul(counters, &counters, 10));
        assert_int_equal(cost.conflicts, strtoul(counters, &counters, 10));
        assert_same_cost(cost, wg_bank_cost_plain(arch, &access));
    }
    assert_int_equal(rows, 5376);
    wg_text_free(&table);
}

static void the_fast_path_equals_its_simd_version(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int trial = 0; trial < 5 * TRIALS; trial++) {
        WgWarpAccess access = random_access(&seed);
        for (size_t i = 0; every_rule(i); i++)
            assert_same_cost(wg_bank_cost(every_rule(i), &access),
                             wg_bank_cost_plain(every_rule(i), &access));
    }
}

static void an_odd_word_stride_never_conflicts_on_32_narrow_banks(void **state) {
    (void)state;
    uint64_t seed = 2;
    for (int trial = 0; trial < TRIALS; trial++) {
        WgWarpAccess access = {
            .op = trial % 2 ? WG_BANK_LOAD : WG_BANK_STORE, .bytes = 4, .active = wg_random(&seed) | 1};
        uint32_t first = wg_random(&seed) % 1000, stride = wg_random(&seed) % 1000 | 1;
        for (uint32_t lane = 0; lane < WG_WARP_LANES; lane++)
            access.address[lane] = 4 * (first + lane * stride);
        assert_same_cost(wg_bank_cost(wg_arch_find("Fermi"), &access), (WgBankCost){1, 0, 1, 1});
        assert_same_cost(wg_bank_cost(wg_arch_find("Hopper"), &access), (WgBankCost){1, 0, 1, 1});
    }
}

static void a_shift_by_whole_rows_changes_nothing(void **state) {
    (void)state;
    uint64_t seed = 3;
    for (int trial = 0; trial < TRIALS; trial++)
        for (size_t i = 0; every_rule(i); i++) {
            WgWarpAccess access = random_access(&seed), shifted = access;
            uint32_t shift = wg_random(&seed) % 4096 * every_rule(i)->rule->row_bytes;
            for (uint32_t lane = 0; lane < WG_WARP_LANES; lane++)
                shifted.address[lane] += shift;
            assert_same_cost(wg_bank_cost(every_rule(i), &access), wg_bank_cost(every_rule(i), &shifted));
        }
}

static void an_empty_or_ill_sized_access_costs_nothing(void **state) {
    (void)state;
    const WgWarpAccess accesses[] = {
        {.bytes = 4}, {.bytes = 0, .active = 1}, {.bytes = 12, .active = 1}, {.bytes = 32, .active = 1}};
    for (size_t i = 0; i < WG_COUNT(accesses); i++)
        for (size_t j = 0; every_rule(j); j++)
            assert_same_cost(wg_bank_cost(every_rule(j), &accesses[i]), (WgBankCost){0});
}

// ---- 1.x reads: every choice that the hardware has, tried over the sets of waiting lanes ----

enum { STEP_LANES = 9, STEP_SETS = 1 << STEP_LANES };

static bool is_one_step(const WgWarpAccess *access, uint32_t waiting, uint32_t served, uint32_t chosen_word) {
    uint32_t waiting_banks = 0, served_banks = 1u << chosen_word % 16;
    WG_EACH_BIT (lane, waiting) {
        uint32_t word = access->address[lane] / 4, bank = 1u << word % 16;
        waiting_banks |= bank;
        if (word == chosen_word ? !(served >> lane & 1) : served >> lane & 1 && served_banks & bank)
            return false;
        served_banks |= served >> lane & 1 ? bank : 0;
    }
    return served_banks == waiting_banks;
}

static WgBankCost try_every_choice(const WgWarpAccess *access) {
    uint32_t worst[STEP_SETS] = {0}, best[STEP_SETS] = {0};
    for (uint32_t waiting = 1; waiting < STEP_SETS; waiting++) {
        best[waiting] = STEP_LANES;
        for (uint32_t served = waiting; served; served = (served - 1) & waiting)
            WG_EACH_BIT (lane, served)
                if (is_one_step(access, waiting, served, access->address[lane] / 4)) {
                    worst[waiting] = WG_MAX(worst[waiting], 1 + worst[waiting & ~served]);
                    best[waiting] = WG_MIN(best[waiting], 1 + best[waiting & ~served]);
                }
    }
    uint32_t ways = worst[STEP_SETS - 1];
    return (WgBankCost){ways, ways - 1, ways, best[STEP_SETS - 1]};
}

static void reads_on_1x_span_the_hardwares_choices(void **state) {
    (void)state;
    uint64_t seed = 4;
    int ranges = 0;
    for (int trial = 0; trial < 300; trial++) {
        WgWarpAccess access = {.op = WG_BANK_LOAD, .bytes = 4, .active = STEP_SETS - 1};
        uint32_t banks = 1 + wg_random(&seed) % 4, rows = 1 + wg_random(&seed) % 4;
        for (uint32_t lane = 0; lane < STEP_LANES; lane++) {
            uint32_t bank = wg_random(&seed) % banks;
            access.address[lane] = 4 * (bank + 16 * (wg_random(&seed) % rows));
        }
        WgBankCost expected = try_every_choice(&access);
        assert_same_cost(wg_bank_cost(wg_arch_find("1.3"), &access), expected);
        ranges += expected.best_ways < expected.ways;
    }
    assert_true(ranges > 50);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_simd_versions_give_the_counters_of_an_h200),
        cmocka_unit_test(the_fast_path_equals_its_simd_version),
        cmocka_unit_test(an_odd_word_stride_never_conflicts_on_32_narrow_banks),
        cmocka_unit_test(a_shift_by_whole_rows_changes_nothing),
        cmocka_unit_test(an_empty_or_ill_sized_access_costs_nothing),
        cmocka_unit_test(reads_on_1x_span_the_hardwares_choices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
