// The cost check's vector loops against the rule written plainly, at every SIMD level that this processor
// has.
#include "banks/phases.h"
#include "check/cost/lanes.h"
#include "support/unit.h"

enum { TRIALS = 20000 };

static uint32_t below(uint64_t *seed, uint32_t count) {
    return (uint32_t)(wg_random(seed) % count);
}

// Strided or scattered, over ranges from one word to more than any GPU has.
static void make_offsets(uint64_t *seed, uint32_t *offsets) {
    uint32_t range = 4u << below(seed, 19), stride = below(seed, 2) ? below(seed, 300) : 0;
    for (uint32_t lane = 0; lane < WG_WARP_LANES; lane++)
        offsets[lane] = stride ? lane * stride : below(seed, range);
}

static uint32_t make_active(uint64_t *seed) {
    uint32_t lanes = UINT32_MAX;
    for (uint32_t halvings = below(seed, 4); halvings--;)
        lanes &= (uint32_t)wg_random(seed);
    return lanes | 1u << below(seed, WG_WARP_LANES);
}

// Gives whether the quick way had an answer.
static bool check_request(const WgCostLoops *loops, uint64_t *seed) {
    const WgArch *arch = wg_arch_for_sm((uint32_t[]){13, 20, 35, 90}[below(seed, 4)]);
    WgRequestForm form = {.op =
                              (WgBankOp[]){WG_BANK_LOAD, WG_BANK_STORE, WG_BANK_ATOMIC, WG_BANK_COMPARE_SWAP,
                                           WG_BANK_INCREMENT, WG_BANK_ASYNC_COPY}[below(seed, 6)]};
    WgRequester requester = {.form = &form, .written_bytes = 1u << below(seed, 5)};
    uint32_t offsets[WG_WARP_LANES];
    make_offsets(seed, offsets);
    WgWarpLanes lanes = {.active = make_active(seed), .base = below(seed, 5000), .offsets = offsets};

    WgWarpAccess plain, fast = {.op = form.op, .bytes = requester.written_bytes};
    wg_cost_request(&requester, &lanes, &plain);
    assert_int_equal(loops->place_lanes(&fast, &lanes), wg_pattern_hash(&plain));
    assert_memory_equal(&fast, &plain, sizeof plain);
    if (!wg_is_word_request(arch->rule, &fast))
        return false;
    WgWordPrice price = loops->price_words(&fast, &lanes, wg_bank_lanes_queue(arch->rule, fast.op));
    assert_int_equal(price.hash, wg_pattern_hash(&plain));
    uint32_t ways = price.ways;
    if (!ways)
        return false;
    WgBankCost cost = wg_bank_cost_plain(arch, &plain);
    assert_int_equal(ways, cost.ways);
    assert_int_equal(ways, cost.wavefronts);
    assert_int_equal(ways - 1, cost.conflicts);
    return true;
}

static void vector_costs_equal_the_plain_rule(void **state) {
    (void)state;
    for (WgSimdLevel level = WG_SIMD_PORTABLE; level <= wg_simd_level(); level++) {
        uint64_t seed = level;
        unsigned answered = 0;
        for (unsigned trial = 0; trial < TRIALS; trial++)
            answered += check_request(WG_SIMD_AT(wg_cost_loops, level), &seed);
        assert_true(answered > TRIALS / 5);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(vector_costs_equal_the_plain_rule)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
