// An archive gives back the traces that it was given, and keeps like ones in little room.
#include "base/hash.h"
#include "check/global/archive.h"
#include "support/unit.h"

#include <stdlib.h>

enum { CLUSTERS = 2000, SERIES = 3 };

static const WgTracedSite load = {.race.kind = WG_READ},
                          store = {.race = {.kind = WG_WRITE, .has_values = true}};
static const WgLaneLayout layout = {.extent = 4};
static const WgSync barrier = {.kind = WG_SYNC_BLOCK};

// One cluster in `one_in` departs from the rest in one way.
static WgTrace make_trace(uint64_t cluster, uint32_t one_in, WgSeries series[SERIES]) {
    uint64_t seed = cluster;
    series[0] = (WgSeries){.site = &load, .layout = &layout, .address = 0x100000 - 64 * cluster, .count = 1};
    series[1] = (WgSeries){.sync = &barrier, .count = 1, .tick = 1};
    series[2] = (WgSeries){.site = &store,
                           .layout = &layout,
                           .address = 0x200000 + 128 * cluster,
                           .count = 1,
                           .tick = 2,
                           .digest = (uint32_t)wg_random(&seed)};
    uint64_t way = wg_random(&seed) % one_in ? 0 : 1 + wg_random(&seed) % 5;
    series[0].address += way == 1;
    series[0].count += way == 2;
    series[2].tick += way == 3;
    series[2].before_wait = way == 4;
    return (WgTrace){cluster, series, way == 5 ? SERIES - 1 : SERIES};
}

static void assert_same_series(const WgSeries *a, const WgSeries *b) {
    assert_ptr_equal(a->site, b->site);
    assert_ptr_equal(a->layout, b->layout);
    assert_int_equal(a->address, b->address);
    assert_int_equal(a->count, b->count);
    assert_int_equal(a->tick, b->tick);
    assert_int_equal(a->digest, b->digest);
    assert_int_equal(a->before_wait, b->before_wait);
}

// Every 500th cluster is another worker's. Gives the number of runs.
static size_t check_round_trip(uint32_t one_in) {
    WgArchive archive = {0};
    WgTraces traces = {0};
    WgSeries series[SERIES];
    for (uint64_t cluster = 0; cluster < CLUSTERS; cluster++)
        if (cluster % 500)
            assert_true(
                wg_archive_add(&archive, &(WgKernelSurvey){0}, make_trace(cluster, one_in, series), true));
    assert_true(wg_archive_unfold(&archive, &traces));
    assert_int_equal(traces.count, CLUSTERS - CLUSTERS / 500);
    for (size_t i = 0; i < traces.count; i++) {
        WgTrace given = make_trace(i + 1 + i / 499, one_in, series);
        assert_int_equal(traces.items[i].cluster, given.cluster);
        assert_int_equal(traces.items[i].count, given.count);
        for (size_t j = 0; j < given.count; j++)
            assert_same_series(&traces.items[i].series[j], &series[j]);
    }
    size_t runs = archive.runs.count;
    free(traces.items);
    wg_archive_free(&archive);
    return runs;
}

static void like_traces_are_one_run(void **state) {
    (void)state;
    assert_int_equal(check_round_trip(UINT32_MAX), CLUSTERS / 500);
}

static void traces_that_differ_lose_nothing(void **state) {
    (void)state;
    check_round_trip(2);
    check_round_trip(20);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(like_traces_are_one_run),
                                       cmocka_unit_test(traces_that_differ_lose_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
