#include "cli/settings.h"

#include "banks/arch.h"
#include "base/text.h"
#include "cli/commands.h"
#include "results/record/kinds.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    ARCH = 0x200,
    BANK_BYTES,
    THREADS,
    CHECKS,
    NO_CHECK,
    SAMPLE_BLOCKS,
    SKIP_UNSAMPLED,
    LAUNCH_LIMIT,
    TIMEOUT,
    NO_PROGRESS
};
enum { MAX_THREADS = 1024, MAX_SAMPLE = 1 << 20 };

static const struct argp_option options[] = {
    {"arch", ARCH, "GPU", 0,
     "Whose costs to count: sm_86, 8.6, Ampere, H100... (default " WG_DEFAULT_ARCH ")", 0},
    {"bank-bytes", BANK_BYTES, "4|8", 0, "The width of Kepler's banks at the start", 0},
    {"threads", THREADS, "N", 0, "Run blocks on N processor threads (default: all)", 0},
    {"checks", CHECKS, "KIND,...", 0, "Run only these checks, or all, or none:", 0},
    {"no-check", NO_CHECK, "KIND,...", 0,
     "Turn these checks off; `global` leaves global memory and streams out of the race and uninitialized "
     "checks",
     0},
    {"sample-blocks", SAMPLE_BLOCKS, "N", 0,
     "Check N blocks of each launch: the first, the last, the edges and a seeded choice; the rest run "
     "unchecked",
     0},
    {"skip-unsampled", SKIP_UNSAMPLED, NULL, 0,
     "Do not run the rest at all; the program's results will be wrong", 0},
    {"launch-limit", LAUNCH_LIMIT, "N", 0,
     "Check the first N launches of each kernel; later ones run unchecked", 0},
    {"timeout", TIMEOUT, "SECONDS", 0, "End a launch that takes longer, and say where its threads are", 0},
    {"no-progress", NO_PROGRESS, NULL, 0, "Show no progress line during long runs", 0},
    {0},
};

error_t wg_parse_count(const char *option, const char *text, uint64_t most, uint64_t *count) {
    char *end;
    errno = 0;
    *count = strtoull(text, &end, 10);
    if (isdigit((unsigned char)*text) && !*end && !errno && *count && *count <= most)
        return 0;
    return wg_command_fail("--%s takes a number from 1 to %llu, not `%s`", option, (unsigned long long)most,
                           text);
}

static error_t parse_seconds(const char *text, double *seconds) {
    char *end;
    *seconds = strtod(text, &end);
    if (!*end && isfinite(*seconds) && *seconds > 0)
        return 0;
    return wg_command_fail("--timeout takes a positive number of seconds, not `%s`", text);
}

static bool is_word(const char *text, size_t length, const char *word) {
    return strlen(word) == length && !strncmp(text, word, length);
}

static error_t parse_checks(const char *list, uint32_t *checks) {
    *checks = 0;
    do {
        size_t length = strcspn(list, ",");
        uint32_t named = is_word(list, length, "all") ? WG_ALL_KINDS : 0;
        for (unsigned bit = 0; bit <= WG_FINDING_KIND_COUNT; bit++)
            named |= (uint32_t)is_word(list, length, wg_check_name(bit)) << bit;
        if (!named && !is_word(list, length, "none"))
            return wg_command_fail("no check is called `%.*s`; --help lists them", (int)length, list);
        *checks |= named;
        list += length;
    } while (*list++);
    return 0;
}

static error_t finish(WgSettings *settings) {
    WgError error;
    const WgArch *arch =
        wg_arch_select(settings->arch ? settings->arch : WG_DEFAULT_ARCH, settings->bank_bytes, &error);
    if (!arch)
        return wg_command_fail("%s", error.message);
    if (settings->arch)
        settings->arch = arch->name;
    if (settings->skip_unsampled && !settings->sample_blocks)
        return wg_command_fail("--skip-unsampled needs --sample-blocks");
    return 0;
}

static error_t parse_option(int key, char *text, struct argp_state *state) {
    WgSettings *settings = state->input;
    error_t failed = 0;
    uint64_t count;
    uint32_t checks;
    switch (key) {
    case ARGP_KEY_INIT: settings->progress = true; break;
    case ARCH: settings->arch = text; break;
    case BANK_BYTES:
        failed = wg_parse_count("bank-bytes", text, 8, &count);
        settings->bank_bytes = count;
        break;
    case THREADS:
        failed = wg_parse_count("threads", text, MAX_THREADS, &count);
        settings->threads = count;
        break;
    case CHECKS:
        failed = parse_checks(text, &checks);
        settings->disabled_checks = (settings->disabled_checks & WG_GLOBAL_CHECKS) | (WG_ALL_KINDS & ~checks);
        break;
    case NO_CHECK:
        failed = parse_checks(text, &checks);
        settings->disabled_checks |= checks;
        break;
    case SAMPLE_BLOCKS:
        failed = wg_parse_count("sample-blocks", text, MAX_SAMPLE, &settings->sample_blocks);
        break;
    case SKIP_UNSAMPLED: settings->skip_unsampled = true; break;
    case LAUNCH_LIMIT:
        failed = wg_parse_count("launch-limit", text, UINT32_MAX, &settings->launch_limit);
        break;
    case TIMEOUT: failed = parse_seconds(text, &settings->timeout); break;
    case NO_PROGRESS: settings->progress = false; break;
    case ARGP_KEY_END: failed = finish(settings); break;
    default: return ARGP_ERR_UNKNOWN;
    }
    if (failed)
        exit(WG_EXIT_UNCHECKED);
    return 0;
}

static char *list_checks(int key, const char *help, void *input) {
    (void)input;
    if (key != CHECKS)
        return (char *)help;
    WgText text = {0};
    wg_text_add(&text, help);
    for (WgFindingKind kind = 0; kind < WG_FINDING_KIND_COUNT; kind++)
        wg_text_printf(&text, "%s %s", kind ? "," : "", wg_finding_kind_name(kind));
    return text.items;
}

const struct argp wg_settings_argp = {.options = options, .parser = parse_option, .help_filter = list_checks};
