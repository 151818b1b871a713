// A record is the same however its work was split.
#include "base/hash.h"
#include "results/record/record.h"
#include "support/unit.h"

enum { DISTINCT = 3 * WG_PATTERN_LIMIT, REQUESTS = 20000, PARTS = 7 };

static WgWarpAccess numbered_access(uint32_t number) {
    return (WgWarpAccess){.op = WG_BANK_LOAD, .bytes = 4, .active = 1, .address = {4 * number, 99}};
}

static void the_sample_has_exact_counts_whatever_the_split(void **state) {
    (void)state;
    static uint64_t counts[DISTINCT];
    WgPatterns whole = {0}, parts[PARTS] = {0}, merged = {0};
    uint64_t seed = 5;
    for (int i = 0; i < REQUESTS; i++) {
        uint32_t number = wg_random(&seed) % DISTINCT, warp = wg_random(&seed) % 32;
        WgWarpAccess access = numbered_access(number);
        counts[number] += 2;
        assert_true(wg_patterns_add(&whole, &access, 1 + number % 5, warp, 2));
        assert_true(wg_patterns_add(&parts[wg_random(&seed) % PARTS], &access, 1 + number % 5, warp, 2));
    }
    for (int i = PARTS; i-- > 0;) {
        assert_true(wg_patterns_merge(&merged, &parts[i]));
        wg_patterns_free(&parts[i]);
    }
    assert_int_equal(whole.sample.count, WG_PATTERN_LIMIT);
    assert_int_equal(merged.sample.count, WG_PATTERN_LIMIT);
    for (size_t i = 0; i < WG_PATTERN_LIMIT; i++) {
        const WgPattern *a = &whole.sample.items[i], *b = &merged.sample.items[i];
        assert_memory_equal(&a->access, &b->access, sizeof a->access);
        assert_int_equal(a->warp, b->warp);
        assert_int_equal(a->count, counts[a->access.address[0] / 4]);
        assert_int_equal(b->count, a->count);
    }
    assert_int_equal(merged.worst_ways, 5);
    assert_int_equal(merged.worst.warp, 0);
    assert_memory_equal(&merged.worst.access, &whole.worst.access, sizeof whole.worst.access);
    wg_patterns_free(&whole);
    wg_patterns_free(&merged);
}

static void add_race(WgRecord *record, uint32_t first_line, uint32_t second_line, WgSeverity severity,
                     uint64_t block, const char *message) {
    WgFindingLocation locations[] = {{.place = {"a.cu", first_line, 0}},
                                     {.place = {"a.cu", second_line, 0}},
                                     {.place = {"a.cu", (uint32_t)block, 0}, .incidental = true}};
    WgFinding finding = {.kind = WG_FINDING_RACE,
                         .severity = severity,
                         .kernel = wg_record_kernel(record, "k", "k", (WgSourcePlace){0}),
                         .message = message,
                         .count = 10,
                         .order.block = block,
                         .locations = locations,
                         .location_count = 3};
    assert_non_null(wg_record_finding(record, &finding));
}

static void a_cause_keeps_its_gravest_and_earliest_example(void **state) {
    (void)state;
    WgRecord first = {0}, second = {0};
    WgError error;
    add_race(&first, 3, 5, WG_SEVERITY_WARNING, 0, "milder");
    add_race(&first, 3, 5, WG_SEVERITY_ERROR, 9, "later");
    add_race(&second, 5, 3, WG_SEVERITY_ERROR, 2, "kept");
    add_race(&second, 3, 5, WG_SEVERITY_ERROR, 4, "later too");
    add_race(&second, 3, 6, WG_SEVERITY_ERROR, 1, "another cause");
    assert_true(wg_record_merge(&first, &second, &error));
    wg_record_free(&second);
    assert_int_equal(first.findings.count, 2);
    assert_string_equal(first.findings.items[0]->message, "kept");
    assert_int_equal(first.findings.items[0]->count, 40);
    assert_int_equal(first.findings.items[1]->count, 10);
    wg_record_free(&first);
}

static void source_text_becomes_utf8_with_plain_line_ends(void **state) {
    (void)state;
    static const char bytes[] =
        "\xef\xbb\xbfx\r\n\xe9 \xc3\xa9\r\0 \xed\xa0\x80 \xc0\xaf \xf0\x9f\x98\x80\n\xe2\x82";
    WgRecord record = {0};
    assert_true(wg_record_source(&record, "a.cu", bytes, sizeof bytes - 1));
    assert_string_equal(record.sources.items[0]->text,
                        "x\né é\n\ufffd í\u00a0\xc2\x80 À¯ \U0001f600\nâ\xc2\x82");
    assert_int_equal(record.sources.items[0]->line_count, 4);
    wg_record_free(&record);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sample_has_exact_counts_whatever_the_split),
        cmocka_unit_test(a_cause_keeps_its_gravest_and_earliest_example),
        cmocka_unit_test(source_text_becomes_utf8_with_plain_line_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
