// `warpgrind diff`: a gate that fails on what a change made worse, and lets pass what was there before.
#include "cli/commands.h"
#include "cli/output.h"
#include "results/finish/groups.h"
#include "results/record/json.h"
#include "results/render/changes.h"

#include <stdlib.h>
#include <string.h>

enum { KEY_TOLERANCE = 0x100, KEY_FAIL_ON };

typedef struct Options {
    WgOutputOptions output;
    const char *paths[2];
    double tolerance;
} Options;

static error_t parse_option(int key, char *argument, struct argp_state *state) {
    Options *options = state->input;
    char *end;
    switch (key) {
    case ARGP_KEY_INIT: state->child_inputs[0] = &options->output; return 0;
    case KEY_FAIL_ON: options->output.fail_on = wg_accept_severity(argument); return 0;
    case KEY_TOLERANCE:
        options->tolerance = strtod(argument, &end) / 100;
        if (end == argument || (*end && strcmp(end, "%") != 0) || !(options->tolerance >= 0))
            exit(wg_command_fail("--tolerance takes a percentage, such as 5, not `%s`", argument));
        return 0;
    case ARGP_KEY_ARG:
        if (state->arg_num >= 2)
            argp_error(state, "give two reports; `warpgrind report --json` merges several into one");
        else
            options->paths[state->arg_num] = argument;
        return 0;
    case ARGP_KEY_END:
        if (state->arg_num < 2)
            argp_error(state, "give the old report and the new one");
        return 0;
    default: return ARGP_ERR_UNKNOWN;
    }
}

static bool load(const Options *options, size_t index, WgRecord *record, WgError *error) {
    record->has_sources = true;
    return wg_record_load(record, options->paths[index], error) &&
           wg_output_prepare(&options->output, record, error) &&
           (wg_record_group(record) || wg_out_of_memory(error));
}

static bool check_comparable(const Options *options, const WgRecord *before, const WgRecord *after,
                             WgError *error) {
    if (wg_arch_find(before->arch) != wg_arch_find(after->arch) || before->bank_bytes != after->bank_bytes)
        return WG_FAIL(error, "%s is for %s and %s for %s: costs on different banks cannot be compared",
                       options->paths[0], before->arch, options->paths[1], after->arch);
    return true;
}

// A run that stopped early proves no absence.
static int verdict(const Options *options, const WgRecord *before, const WgRecord *after,
                   const WgChanges *changes) {
    bool regressed = false;
    for (size_t i = 0; i < changes->count; i++)
        regressed |= (changes->items[i].kind == WG_CHANGE_NEW || changes->items[i].kind == WG_CHANGE_WORSE) &&
                     changes->items[i].after->severity >= options->output.fail_on;
    if (wg_record_was_refused(after) || (!regressed && !wg_record_is_complete(after)))
        return wg_command_fail("%s is incomplete, so findings may be missing: %s", options->paths[1],
                               after->remarks.items[0]->message);
    if (before->kernels.count && !after->kernels.count)
        return wg_command_fail("%s: no kernel was launched, so nothing was checked", options->paths[1]);
    return regressed ? WG_EXIT_FOUND : WG_EXIT_CLEAN;
}

static bool compare(const Options *options, const WgRecord *before, const WgRecord *after, WgChanges *changes,
                    WgError *error) {
    if (!wg_records_compare(before, after, options->tolerance, options->output.fail_on == WG_SEVERITY_NOTE,
                            changes))
        return wg_out_of_memory(error);
    WgTerminal terminal = wg_terminal_for(stdout, options->output.colour);
    wg_report_changes(&terminal, after, changes);
    return wg_terminal_flush(&terminal, stdout) || wg_out_of_memory(error);
}

int wg_diff_command(int argc, char **argv) {
    static const struct argp_option option_list[] = {
        {"tolerance", KEY_TOLERANCE, "PERCENT", 0,
         "Let conflicts per request rise by this much, as for random data", 0},
        {"fail-on", KEY_FAIL_ON, "LEVEL", 0,
         "Exit with 1 for a new or worse finding of this level: note, warning (the default) or error. Notes "
         "are compared only with note",
         0},
        {0},
    };
    static const struct argp_child children[] = {{.argp = &wg_text_output_argp}, {0}};
    static const struct argp parser = {
        .options = option_list,
        .parser = parse_option,
        .args_doc = "OLD.json NEW.json",
        .doc = "Compares two saved runs.\vExit status: 1 for a new finding, a warning that became an error, "
               "or more "
               "conflicts per request on a line; 0 otherwise, also when lines have moved; 2 when a report "
               "cannot "
               "be read or the new run is incomplete.",
        .children = children,
    };
    Options options = {.output.fail_on = WG_SEVERITY_WARNING};
    if (argp_parse(&parser, argc, argv, 0, NULL, &options))
        return WG_EXIT_UNCHECKED;
    WgRecord before = {0}, after = {0};
    WgChanges changes = {0};
    WgError error;
    bool done = load(&options, 0, &before, &error) && load(&options, 1, &after, &error) &&
                check_comparable(&options, &before, &after, &error) &&
                compare(&options, &before, &after, &changes, &error);
    int status = done ? verdict(&options, &before, &after, &changes) : wg_command_fail("%s", error.message);
    free(changes.items);
    wg_record_free(&before);
    wg_record_free(&after);
    wg_suppressions_free(&options.output.suppressions);
    return status;
}
