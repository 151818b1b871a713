// The cost check's vector loops against the rule written plainly, at every SIMD level that this processor
// has.
#include "banks/phases.h"
#include "check/cost/lanes.h"
#include "check/cost/sectors.h"
#include "support/unit.h"

enum { TRIALS = 2000 };

static uint32_t below(uint64_t *seed, uint32_t count) {
    return (uint32_t)(wg_random(seed) % count);
}

// Strided or scattered, over ranges from one word to all that a batch takes.
static void make_offsets(uint64_t *seed, uint32_t *offsets) {
    uint32_t range = (WG_BATCH_ADDRESS_LIMIT - 5000) >> below(seed, 17),
             stride = below(seed, 2) ? below(seed, 300) : 0;
    uint32_t paired = below(seed, 4) ? 0 : below(seed, 4);
    for (uint32_t lane = 0; lane < WG_WARP_LANES; lane++)
        offsets[lane] = lane & paired ? offsets[lane & ~paired] : stride ? lane * stride : below(seed, range);
}

static uint32_t make_active(uint64_t *seed) {
    uint32_t lanes = UINT32_MAX;
    for (uint32_t halvings = below(seed, 4); halvings--;)
        lanes &= (uint32_t)wg_random(seed);
    return lanes | 1u << below(seed, WG_WARP_LANES);
}

// Gives whether it has joined the batch.
static bool add_request(const WgCostLoops *loops, uint64_t *seed, WgRequestBatch *batch, size_t index,
                        WgWarpAccess *plain, WgBankCost *expected) {
    static const WgBankOp ops[] = {WG_BANK_LOAD,         WG_BANK_STORE,     WG_BANK_ATOMIC,
                                   WG_BANK_COMPARE_SWAP, WG_BANK_INCREMENT, WG_BANK_ASYNC_COPY,
                                   WG_BANK_MATRIX};
    const WgArch *arch = wg_arch_for_sm((uint32_t[]){13, 20, 35, 90}[below(seed, 4)]);
    WgRequestForm form = {.op = ops[below(seed, WG_COUNT(ops))]};
    WgRequester requester = {.form = &form, .written_bytes = 1u << below(seed, 5)};
    uint32_t offsets[WG_WARP_LANES];
    make_offsets(seed, offsets);
    WgWarpLanes lanes = {.active = make_active(seed), .base = below(seed, 5000), .offsets = offsets};

    WgWarpAccess fast = {
        .op = wg_request_op(&requester), .bytes = requester.written_bytes, .active = lanes.active};
    wg_cost_request(&requester, &lanes, plain);
    if (!wg_has_plain_queues(arch->rule, fast.op, fast.bytes) || wg_may_pair(plain))
        return false;
    assert_int_equal(loops->number_values(&fast, lanes.base, offsets, batch->values[index]),
                     wg_pattern_hash(plain));
    assert_memory_equal(&fast, plain, sizeof fast);
    batch->shares[index] = wg_bank_lanes_queue(arch->rule, fast.op) ? 0 : UINT16_MAX;
    *expected = wg_bank_cost_plain(arch, plain);
    return true;
}

static void check_batch(const WgCostLoops *loops, uint64_t *seed) {
    WgRequestBatch batch = {0};
    WgWarpAccess requests[WG_BATCH_REQUESTS];
    WgBankCost expected[WG_BATCH_REQUESTS];
    size_t count = 1 + below(seed, WG_BATCH_REQUESTS);
    for (size_t i = 0; i < count;)
        i += add_request(loops, seed, &batch, i, &requests[i], &expected[i]);
    loops->count_ways(&batch);
    for (size_t i = 0; i < count; i++) {
        WgBankCost cost = wg_batch_cost(&batch, i, requests[i].bytes);
        assert_memory_equal(&cost, &expected[i], sizeof cost);
    }
}

static void vector_costs_equal_the_plain_rule(void **state) {
    (void)state;
    for (WgSimdLevel level = WG_SIMD_PORTABLE; level <= wg_simd_level(); level++) {
        uint64_t seed = level;
        for (unsigned trial = 0; trial < TRIALS; trial++)
            check_batch(WG_SIMD_AT(wg_cost_loops, level), &seed);
    }
}

// Some bases lie just below 4 GiB, where the low halves of addresses wrap around.
static WgSectorCost make_global_request(uint64_t *seed, uint32_t bytes, uint32_t *offsets,
                                        WgWarpLanes *lanes) {
    make_offsets(seed, offsets);
    *lanes =
        (WgWarpLanes){.active = make_active(seed), .base = below(seed, 10000) - 5000, .offsets = offsets};
    WgWarpAccess plain = {.bytes = bytes, .active = lanes->active};
    for (uint32_t lane = 0; lane < WG_WARP_LANES; lane++)
        plain.address[lane] = (lanes->base + offsets[lane]) & -bytes;
    return wg_sector_cost(&plain);
}

static void check_sectors(const WgSectorLoops *loops, uint64_t *seed) {
    uint32_t offsets[WG_WARP_LANES], bytes = 1u << below(seed, 5);
    WgWarpLanes lanes;
    WgSectorCost expected = make_global_request(seed, bytes, offsets, &lanes),
                 cost = loops->price(&lanes, bytes);
    assert_memory_equal(&cost, &expected, sizeof cost);
}

static void check_gathers(const WgGatherLoops *loops, uint64_t *seed, bool is_few) {
    WgGatherBatch batch = {0};
    WgSectorCost expected[WG_GATHERS];
    uint32_t offsets[WG_WARP_LANES], bytes[WG_GATHERS];
    for (size_t i = 0; i < WG_GATHERS; i++) {
        WgWarpLanes lanes;
        bytes[i] = 1u << below(seed, 3);
        do
            expected[i] = make_global_request(seed, bytes[i], offsets, &lanes);
        while (is_few && !wg_has_few_lanes(lanes.active));
        (is_few ? wg_add_few_lanes : loops->add)(&batch, i, &lanes, bytes[i]);
    }
    (is_few ? loops->price_few : loops->price)(&batch);
    for (size_t i = 0; i < WG_GATHERS; i++) {
        WgSectorCost cost = wg_gather_cost(&batch, i, bytes[i]);
        assert_memory_equal(&cost, &expected[i], sizeof cost);
    }
}

static void vector_sectors_equal_the_plain_rule(void **state) {
    (void)state;
    for (WgSimdLevel level = WG_SIMD_PORTABLE; level <= wg_simd_level(); level++) {
        uint64_t seed = level;
        for (unsigned trial = 0; trial < 20 * TRIALS; trial++)
            check_sectors(WG_SIMD_AT(wg_sector_loops, level), &seed);
        for (unsigned trial = 0; trial < TRIALS; trial++)
            check_gathers(WG_SIMD_AT(wg_gather_loops, level), &seed, trial % 8 == 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(vector_costs_equal_the_plain_rule),
                                       cmocka_unit_test(vector_sectors_equal_the_plain_rule)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
