#include "results/source/files.h"

#include "base/file.h"
#include "results/record/store.h"
#include "results/record/unicode.h"

#include <string.h>
#include <sys/stat.h>

enum { MAX_SOURCE_BYTES = 16 << 20 };

// A file that is gone, or is no plain file, is left out: reports then give the place without the text.
static bool read_source(WgRecord *record, const char *file) {
    if (!file || wg_record_find_source(record, file))
        return true;
    struct stat status;
    WgText path = {0}, text = {0};
    wg_unicode_add_disk_path(&path, file);
    bool is_read = !stat(wg_text_string(&path), &status) && S_ISREG(status.st_mode) &&
                   wg_file_read(path.items, MAX_SOURCE_BYTES, &text, &(WgError){0});
    bool done = !path.failed && !text.failed &&
                (!is_read || wg_record_source(record, file, wg_text_string(&text), text.count));
    wg_text_free(&path);
    wg_text_free(&text);
    return done;
}

bool wg_record_read_sources(WgRecord *record) {
    bool done = true;
    for (size_t i = 0; i < record->kernels.count; i++) {
        const WgKernelRecord *kernel = record->kernels.items[i];
        if (kernel->variables.count)
            done = done && read_source(record, kernel->place.file);
        for (size_t j = 0; j < kernel->sites.count; j++)
            done = done && read_source(record, kernel->sites.items[j]->place.file);
        for (size_t j = 0; j < kernel->global_sites.count; j++)
            done = done && read_source(record, kernel->global_sites.items[j]->place.file);
        for (size_t j = 0; j < kernel->reaches.count; j++)
            done = done && read_source(record, kernel->reaches.items[j]->place.file);
    }
    for (size_t i = 0; i < record->findings.count; i++)
        for (size_t j = 0; j < record->findings.items[i]->location_count; j++)
            done = done && read_source(record, record->findings.items[i]->locations[j].place.file);
    for (size_t i = 0; i < record->remarks.count; i++)
        done = done && read_source(record, record->remarks.items[i]->place.file);
    return done;
}

const char *wg_record_line(const WgRecord *record, WgSourcePlace place, size_t *length) {
    const WgSourceFile *source = wg_record_find_source(record, place.file);
    if (!source || !place.line || place.line > source->line_count)
        return NULL;
    const char *line = source->lines[place.line - 1];
    *length = strcspn(line, "\n");
    return line;
}
