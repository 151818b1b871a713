// `warpgrind report`: merges saved runs, and renders them as one.
#include "cli/commands.h"
#include "cli/output.h"
#include "results/record/json.h"

#include <sys/stat.h>

typedef struct Options {
    WgOutputOptions output;
    char **paths;
    int path_count;
    bool of_checkpoints;
} Options;

enum { KEY_CHECKPOINTS = 0x300 };

static error_t parse_option(int key, char *argument, struct argp_state *state) {
    (void)argument;
    Options *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT: state->child_inputs[0] = &options->output; return 0;
    case KEY_CHECKPOINTS: options->of_checkpoints = true; return 0;
    case ARGP_KEY_NO_ARGS: argp_error(state, "name the reports that `run --json` saved"); return 0;
    case ARGP_KEY_ARGS:
        options->paths = state->argv + state->next;
        options->path_count = state->argc - state->next;
        return 0;
    default: return ARGP_ERR_UNKNOWN;
    }
}

static bool load(WgRecord *record, const char *path, WgError *error) {
    struct stat status;
    if (stat(path, &status) || !S_ISDIR(status.st_mode))
        return wg_record_load(record, path, error);
    WgRecord runs = {0};
    bool done = wg_record_load_folder(&runs, path, error) &&
                (*runs.arch || WG_FAIL(error, "%s: this folder holds no report", path)) &&
                wg_record_merge(record, &runs, error);
    wg_record_free(&runs);
    return done;
}

int wg_report_command(int argc, char **argv) {
    static const struct argp_child children[] = {{.argp = &wg_output_argp}, {0}};
    // For the Python package, which reports on a program that still runs.
    static const struct argp_option own[] = {{"checkpoints", KEY_CHECKPOINTS, NULL, OPTION_HIDDEN, NULL, 0},
                                             {0}};
    static const struct argp parser = {
        .options = own,
        .parser = parse_option,
        .args_doc = "RUN.json...",
        .doc =
            "Merges the reports that `run --json` saved, and shows or converts them as one. A folder stands "
            "for "
            "the .json files in it.\vCounts are summed, findings with one cause become one, and an access is "
            "unchecked only if no run reached it. The exit status is that of a single run with all these "
            "results.",
        .children = children,
    };
    Options options = {0};
    if (argp_parse(&parser, argc, argv, 0, NULL, &options))
        return WG_EXIT_UNCHECKED;
    WgRecord record = {.has_sources =
                           !options.of_checkpoints}; // files that a saved report names are never opened
    WgError error;
    wg_output_start(&record);
    bool loaded = true;
    for (int i = 0; loaded && i < options.path_count; i++)
        loaded = load(&record, options.paths[i], &error);
    int status = loaded ? wg_output_finish(&options.output, &record) : wg_command_fail("%s", error.message);
    wg_record_free(&record);
    wg_suppressions_free(&options.output.suppressions);
    return status;
}
