// The cost of cp.async against an H100's.
#include "banks/copy.h"
#include "base/file.h"
#include "support/unit.h"

#include <stdlib.h>
#include <string.h>

static WgCopyCost cost_of(const WgCopyRequest *request) {
    return wg_copy_cost(request, wg_bank_cost(wg_arch_find("H100"), &request->targets));
}

// Gives what follows the addresses.
static char *read_request(char *row, WgCopyRequest *request) {
    *request = (WgCopyRequest){.targets.op = WG_BANK_ASYNC_COPY, .bypasses_l1 = row[1] == 'g'};
    request->targets.bytes = strtoul(row + strlen("ca."), &row, 10);
    request->targets.active = strtoul(row, &row, 16);
    for (unsigned lane = 0; lane < WG_WARP_LANES; lane++)
        request->targets.address[lane] = strtoul(row + 1, &row, 10);
    for (unsigned lane = 0; lane < WG_WARP_LANES; lane++)
        request->sources[lane] = strtoul(row + 1, &row, 10);
    return row;
}

static void the_rule_gives_the_wavefronts_of_an_h100(void **state) {
    (void)state;
    WgText table = {0};
    WgError error;
    assert_true(wg_file_read("copies.hopper.tsv", 1 << 24, &table, &error));
    size_t rows = 0;
    char *rest = strchr(table.items, '\n');
    for (char *row; (row = strtok_r(NULL, "\n", &rest)); rows++) {
        WgCopyRequest request;
        uint32_t measured = strtoul(read_request(row, &request), NULL, 10);
        assert_int_equal(cost_of(&request).wavefronts, measured);
        assert_true(cost_of(&request).exact);
    }
    assert_int_equal(rows, 512);
    wg_text_free(&table);
}

static WgCopyRequest strided(uint32_t bytes, uint32_t target_stride, uint64_t source_stride) {
    WgCopyRequest request = {.targets = {.op = WG_BANK_ASYNC_COPY, .bytes = bytes, .active = UINT32_MAX}};
    for (uint32_t lane = 0; lane < WG_WARP_LANES; lane++) {
        request.targets.address[lane] = lane * target_stride;
        request.sources[lane] = lane * source_stride;
    }
    return request;
}

// Words 4 apart reach 8 banks, and words 2 apart 16.
static void only_the_shared_side_makes_conflicts(void **state) {
    (void)state;
    WgCopyRequest gathered = strided(4, 4, 16), spread = strided(4, 8, 4);
    assert_int_equal(cost_of(&gathered).conflicts, 0);
    assert_int_equal(cost_of(&gathered).global_wavefronts, 3);
    assert_int_equal(cost_of(&spread).conflicts, 1);
    assert_int_equal(cost_of(&spread).global_wavefronts, 0);
}

static void a_repeated_address_past_l1_is_not_exact(void **state) {
    (void)state;
    WgCopyRequest request = strided(16, 16, 0);
    request.bypasses_l1 = true;
    assert_false(cost_of(&request).exact);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_rule_gives_the_wavefronts_of_an_h100),
        cmocka_unit_test(only_the_shared_side_makes_conflicts),
        cmocka_unit_test(a_repeated_address_past_l1_is_not_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
