// Seeded programs give the same memory, requests and undefined uses with each fast path on and off.
// WARPGRIND_SEEDS sets how many there are.
#include "rig.h"
#include "support/unit.h"
#include "writer.h"

#include <stdlib.h>
#include <string.h>

static void fast_paths_change_nothing(void **state) {
    (void)state;
    static const WgDim3 blocks[] = {{256, 1, 1}, {16, 16, 1}, {33, 3, 1}, {64, 1, 1}, {7, 1, 1}};
    static const unsigned variants[] = {0, WG_FAST_VECTORS, WG_FAST_LANE_OFFSETS, WG_FAST_GROUPS,
                                        WG_FAST_HOIST};
    static const char *const levels[] = {"avx512", "avx2", "portable"};
    static Run plain;
    for (unsigned seed = 0; seed < seed_count(300); seed++) {
        WgText text = write_program(seed, false);
        setenv("WARPGRIND_SIMD", levels[seed % WG_COUNT(levels)], 1);
        Setup setup = {
            .functions = program_functions,
            .body = text.items,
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
        wg_text_free(&text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(fast_paths_change_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
