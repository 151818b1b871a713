// Saved reports: loaded twice, which merges them, and rendered.
#include "base/file.h"
#include "fuzz.h"
#include "results/record/json.h"

#include <unistd.h>

bool fuzz_target(char *input, size_t size, WgText *result) {
    static const char path[] = "report.json";
    fuzz_confine_paths(input, size);
    WgRecord record = {0};
    WgError error;
    bool accepted = wg_file_replace(path, input, size, &error) && wg_record_load(&record, path, &error) &&
                    wg_record_load(&record, path, &error) && fuzz_render(&record, result) &&
                    wg_record_save(&record, path, &error);
    unlink(path);
    wg_record_free(&record);
    return accepted;
}
