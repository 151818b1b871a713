// Files of suppressions, and the comments that suppress in a source: the input serves as both.
#include "fuzz.h"
#include "results/finish/suppress.h"

static bool fill_record(WgRecord *record, const char *source, size_t size) {
    WgSourcePlace place = {"app.cu", 2, 1};
    WgKernelRecord *kernel = wg_record_kernel(record, "_Z1kv", "k()", place);
    WgFinding finding = {.kind = WG_FINDING_RACE,
                         .kernel = kernel,
                         .message = "race",
                         .count = 1,
                         .locations = &(WgFindingLocation){.place = place},
                         .location_count = 1};
    return kernel && wg_record_source(record, place.file, source, size) &&
           wg_record_finding(record, &finding);
}

bool fuzz_target(char *input, size_t size, WgText *result) {
    WgSuppressions patterns = {0};
    WgRecord record = {.arch = "sm_90"};
    WgError error;
    bool parsed = wg_suppressions_parse(&patterns, "fuzz.supp", input, size, &error);
    bool applied = fill_record(&record, input, size) && wg_record_suppress(&record, &patterns, &error);
    wg_text_printf(result, "%zu patterns, %zu unused\n", patterns.list.count,
                   record.unused_suppressions.count);
    wg_record_free(&record);
    wg_suppressions_free(&patterns);
    return parsed && applied;
}
