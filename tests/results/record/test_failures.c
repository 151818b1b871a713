// The whole way from a record to its reports, with each allocation failing in turn, and with damaged files.
#include "base/bits.h"
#include "base/file.h"
#include "base/hash.h"
#include "results/finish/conflicts.h"
#include "results/finish/finish.h"
#include "results/finish/groups.h"
#include "results/finish/suppress.h"
#include "results/record/json.h"
#include "results/record/json_write.h"
#include "results/render/html.h"
#include "results/render/sarif.h"
#include "results/render/text.h"
#include "support/unit.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static long allocations_left = -1; // one fails when this reaches 0
static char path[] = "/tmp/warpgrind-record-XXXXXX";

static bool fails(void) {
    return allocations_left-- == 0;
}

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_reallocarray(void *old, size_t count, size_t size);
char *__real_strndup(const char *text, size_t length);
int __real_vasprintf(char **text, const char *format, va_list arguments);

void *__wrap_malloc(size_t size) {
    return fails() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size) {
    return fails() ? NULL : __real_calloc(count, size);
}

void *__wrap_reallocarray(void *old, size_t count, size_t size) {
    return fails() ? NULL : __real_reallocarray(old, count, size);
}

char *__wrap_strndup(const char *text, size_t length) {
    return fails() ? NULL : __real_strndup(text, length);
}

int __wrap_vasprintf(char **text, const char *format, va_list arguments) {
    return fails() ? -1 : __real_vasprintf(text, format, arguments);
}

static bool add_column_read(WgRecord *record, WgKernelRecord *kernel, WgSharedVariable *tile) {
    WgSite site = {.place = {"/none/a.cu", 2, 3},
                   .inlined = {&(WgSourcePlace){"b.h", 7, 1}, 1},
                   .variable = tile,
                   .bytes = 4,
                   .requests = 1,
                   .wavefronts = 32,
                   .conflicts = 31};
    WgWarpAccess access = {.bytes = 4, .active = UINT32_MAX};
    for (uint32_t lane = 0; lane < WG_WARP_LANES; lane++)
        access.address[lane] = 128 * lane;
    bool done = wg_patterns_add(&site.patterns, &access, 32, 0, 1) && wg_record_site(record, kernel, &site);
    wg_patterns_free(&site.patterns);
    return done;
}

static bool make_record(WgRecord *record) {
    static const char source[] =
        "void k() { __shared__ float2 tile[32][16];\n  x = tile[i][0].x; // warpgrind: ignore barrier\n}";
    WgSourcePlace place = {"/none/a.cu", 2, 3};
    WgKernelRecord *kernel = wg_record_kernel(record, "_Z1kv", "k()", place);
    WgSharedVariable *tile =
        kernel
            ? wg_record_variable(record, kernel,
                                 &(WgSharedVariable){.name = "tile", .symbol = "_ZZ1kvE4tile", .bytes = 4096})
            : NULL;
    WgFindingLocation location = {
        .place = place, .label = "reads {0}", .touch = {.bytes = 4, .variable = tile}};
    WgFinding race = {.kind = WG_FINDING_RACE,
                      .kernel = kernel,
                      .variable = tile,
                      .message = "race",
                      .count = 2,
                      .locations = &location,
                      .location_count = 1,
                      .notes = {"why"},
                      .help = "how",
                      .ptx = "st.shared"};
    WgFindingLocation pair[] = {location, {.place = {"/none/a.cu", 1, 1}}};
    WgFinding chained = race;
    chained.locations = pair;
    chained.location_count = 2;
    return tile && add_column_read(record, kernel, tile) && wg_record_finding(record, &race) &&
           wg_record_finding(record, &chained) &&
           wg_record_reach(record, kernel, &(WgReach){.place = place}) &&
           wg_record_remark(record,
                            &(WgRemark){.kind = WG_REMARK_STOPPED, .message = "stopped", .place = place}) &&
           wg_record_source(record, place.file, source, strlen(source));
}

// Appends every format.
static bool render(WgRecord *record, WgText *reports, WgError *error) {
    WgSuppressions patterns = {0};
    bool done = wg_record_finish(record, error) &&
                wg_suppressions_parse(&patterns, "known", "race line=2\n* line=9", 20, error) &&
                wg_record_suppress(record, &patterns, error) &&
                (wg_record_group(record) || wg_out_of_memory(error));
    wg_suppressions_free(&patterns);
    if (!done)
        return false;
    WgTerminal terminal = {.columns = 80};
    wg_report_text(&terminal, record, true);
    *reports = terminal.text;
    wg_report_sarif(reports, record);
    wg_report_html(reports, record);
    return !reports->failed || wg_out_of_memory(error);
}

// jansson's parser does not survive every failed allocation, so only its builder is given them.
static bool go_the_whole_way(WgText *reports, WgError *error) {
    WgRecord made = {.arch = "sm_90"}, loaded = {.folder = "/none"};
    json_set_alloc_funcs(__wrap_malloc, free);
    bool done = (make_record(&made) || wg_out_of_memory(error)) && wg_record_save(&made, path, error);
    json_set_alloc_funcs(__real_malloc, free);
    done = done && wg_record_load(&loaded, path, error);
    json_set_alloc_funcs(__wrap_malloc, free);
    done = done && render(&loaded, reports, error);
    wg_record_free(&made);
    wg_record_free(&loaded);
    return done;
}

static void a_failed_allocation_gives_an_error_or_changes_nothing(void **state) {
    (void)state;
    WgText expected = {0};
    WgError error;
    assert_true(go_the_whole_way(&expected, &error));
    assert_non_null(strstr(wg_text_string(&expected), "reads byte 0 of tile"));
    bool reached = true;
    for (long position = 0; reached; position++) {
        WgText reports = {0};
        allocations_left = position;
        bool done = go_the_whole_way(&reports, &error);
        reached = allocations_left < 0;
        allocations_left = -1;
        if (done ? strcmp(wg_text_string(&reports), wg_text_string(&expected)) != 0
                 : !strstr(error.message, "out of memory"))
            fail_msg("allocation %ld: %s", position, done ? "the reports differ" : error.message);
        wg_text_free(&reports);
    }
    wg_text_free(&expected);
}

static json_t *wrong_value(uint64_t *seed) {
    static const json_int_t numbers[] = {0, 1, 3, -1, 64, 1 << 30, UINT32_MAX, INT64_MAX, INT64_MIN};
    switch (wg_random(seed) % 8) {
    case 0: return json_null();
    case 1: return json_string(wg_random(seed) % 2 ? "" : "{0}{7}");
    case 2: return wg_random(seed) % 2 ? json_array() : json_object();
    default: return json_integer(numbers[wg_random(seed) % WG_COUNT(numbers)]);
    }
}

static void damage(json_t *value, uint64_t *seed) {
    enum { ONE_IN = 150 };
    const char *key;
    size_t index;
    json_t *child;
    json_object_foreach (value, key, child)
        if (wg_random(seed) % ONE_IN)
            damage(child, seed);
        else
            json_object_iter_set_new(value, json_object_key_to_iter(key), wrong_value(seed));
    json_array_foreach (value, index, child)
        if (wg_random(seed) % ONE_IN)
            damage(child, seed);
        else
            json_array_set_new(value, index, wrong_value(seed));
}

static void a_damaged_report_is_refused_by_name_or_rendered(void **state) {
    (void)state;
    WgRecord made = {.arch = "sm_90"};
    WgError error;
    assert_true(make_record(&made) && wg_record_finish(&made, &error));
    int rendered = 0, refused = 0;
    for (uint64_t round = 0, seed = 1; round < 2000; round++) {
        json_t *document = wg_record_json(&made, true);
        damage(document, &seed);
        assert_int_equal(json_dump_file(document, path, JSON_COMPACT), 0);
        json_decref(document);
        WgRecord loaded = {.has_sources = true};
        WgText reports = {0};
        if (wg_record_load(&loaded, path, &error)) {
            assert_true(render(&loaded, &reports, &error));
            rendered++;
        } else {
            assert_memory_equal(error.message, path, strlen(path));
            refused++;
        }
        wg_text_free(&reports);
        wg_record_free(&loaded);
    }
    assert_true(rendered > 200 && refused > 200);
    wg_record_free(&made);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failed_allocation_gives_an_error_or_changes_nothing),
        cmocka_unit_test(a_damaged_report_is_refused_by_name_or_rendered),
    };
    close(mkstemp(path));
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(path);
    return failures;
}
