// Prints the processor seconds of the slowest layout search, among arrays with 64 sites that each kept as
// many patterns as a site can. A longer run adds nothing to that.
#include "advice/layout/search.h"
#include "base/bits.h"
#include "base/hash.h"
#include "results/record/patterns.h"

#include <stdio.h>
#include <time.h>

enum { USES = 64 * WG_PATTERN_LIMIT, BYTES = 32 * 1024, ROWS = 64 };

static void make_uses(WgArrayUse *uses, uint32_t bytes, bool is_random) {
    uint64_t seed = 1;
    for (uint32_t i = 0; i < USES; i++) {
        uint32_t first = wg_random(&seed), stride = 1 + i / WG_PATTERN_LIMIT * 2;
        uses[i] = (WgArrayUse){{WG_BANK_LOAD, bytes, UINT32_MAX, {0}}, .written_bytes = bytes, .weight = 1};
        for (uint32_t lane = 0; lane < WG_WARP_LANES; lane++)
            uses[i].access.address[lane] =
                (is_random ? wg_random(&seed) : first + lane * (stride + 1)) * bytes % BYTES;
    }
}

int main(void) {
    static WgArrayUse uses[USES];
    double slowest = 0;
    for (uint32_t variant = 0; variant < 12; variant++) {
        uint32_t bytes = 1u << variant / 4 * 2;
        WgArrayInstance instance = {.bytes = BYTES,
                                    .element_bytes = bytes,
                                    .rank = 1 + variant % 2,
                                    .dimensions = {ROWS, BYTES / ROWS / bytes},
                                    .room = BYTES / 2,
                                    .uses = uses,
                                    .use_count = USES};
        make_uses(uses, bytes, variant / 2 % 2);
        WgArray array = {.arch = wg_arch_find("sm_90"), .instances = &instance, .instance_count = 1};
        WgSearchResult result;
        WgError error;
        clock_t start = clock();
        if (!wg_layout_search(&array, &result, &error) || result.before.conflicts == 0)
            return 1;
        double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
        slowest = WG_MAX(slowest, seconds);
    }
    printf("%f\n", slowest);
}
