// Settings as environment variables, one for each field.
#include "host/device/settings.h"

#include "base/bits.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct Field {
    const char *variable;
    size_t offset, size;
    bool is_string; // the others travel as their bits, which no locale can change
} Field;

#define FIELD(member) offsetof(WgSettings, member), sizeof((WgSettings){0}.member)

static const Field fields[] = {
    {"WARPGRIND_RUN_ARCH", FIELD(arch), true},
    {"WARPGRIND_RUN_BANK_BYTES", FIELD(bank_bytes), false},
    {"WARPGRIND_RUN_THREADS", FIELD(threads), false},
    {"WARPGRIND_RUN_DISABLED_CHECKS", FIELD(disabled_checks), false},
    {"WARPGRIND_RUN_KERNEL", FIELD(kernel_pattern), true},
    {"WARPGRIND_RUN_SKIP_KERNELS", FIELD(skip_patterns), true},
    {"WARPGRIND_RUN_STOP_AFTER", FIELD(stop_after), false},
    {"WARPGRIND_RUN_LAUNCH_LIMIT", FIELD(launch_limit), false},
    {"WARPGRIND_RUN_SAMPLE_BLOCKS", FIELD(sample_blocks), false},
    {"WARPGRIND_RUN_SKIP_UNSAMPLED", FIELD(skip_unsampled), false},
    {"WARPGRIND_RUN_TIMEOUT", FIELD(timeout), false},
    {"WARPGRIND_RUN_PROGRESS", FIELD(progress), false},
    {"WARPGRIND_RUN_DIGEST", FIELD(digest), false},
    {"WARPGRIND_RUN_FIXED_TIME", FIELD(fixed_time), false},
    {"WARPGRIND_RUN_FOLDER", FIELD(folder), true},
};

static bool export_field(const Field *field, const void *member) {
    char digits[24];
    const char *value = digits;
    if (field->is_string) {
        memcpy((void *)&value, member, sizeof value);
    } else {
        unsigned long long bits = 0;
        memcpy(&bits, member, field->size);
        snprintf(digits, sizeof digits, "%llu", bits);
    }
    return !(value ? setenv(field->variable, value, 1) : unsetenv(field->variable));
}

bool wg_settings_export(const WgSettings *settings, WgError *error) {
    for (size_t i = 0; i < WG_COUNT(fields); i++)
        if (!export_field(&fields[i], (const char *)settings + fields[i].offset))
            return wg_out_of_memory(error);
    return true;
}

bool wg_settings_import(WgSettings *settings, WgError *error) {
    *settings = (WgSettings){0};
    for (size_t i = 0; i < WG_COUNT(fields); i++) {
        const char *value = getenv(fields[i].variable);
        unsigned long long bits = value ? strtoull(value, NULL, 10) : 0;
        memcpy((char *)settings + fields[i].offset, fields[i].is_string ? (void *)&value : &bits,
               fields[i].size);
    }
    return settings->folder ||
           WG_FAIL(
               error,
               "this process uses Warpgrind's CUDA runtime, but WARPGRIND_RUN_FOLDER is not set; start it "
               "with `warpgrind run`, and pass on the environment");
}

const char *wg_settings_group(void) {
    const char *group = getenv("WARPGRIND_RUN_GROUP");
    return group && !strchr(group, '/') ? group : "";
}
