// `warpgrind run`: its command line, and the report.
#include "cli/run.h"

#include "cli/commands.h"
#include "cli/compile.h"
#include "cli/output.h"
#include "cli/settings.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { KERNEL = 0x300, SKIP_KERNEL, STOP_AFTER, GPU };

// `name` may go on with "=VALUE". argp's own options, such as --help, are not among the command's.
static const struct argp_option *find_option(const struct argp *parser, const char *name) {
    size_t length = strcspn(name, "=");
    for (const struct argp_option *option = parser->options; option && (option->name || option->doc);
         option++)
        if (option->name && strlen(option->name) == length && !strncmp(option->name, name, length))
            return option;
    const struct argp_option *found = NULL;
    for (const struct argp_child *child = parser->children; child && child->argp && !found; child++)
        found = find_option(child->argp, name);
    return found;
}

// nvcc has a --threads of its own, and hands on what follows -Xcompiler and the like.
static bool is_for_nvcc(const char *name, const char *previous) {
    return !strcmp(name, "threads") || !fnmatch("@(-X*|--*-options)", previous, FNM_EXTMATCH);
}

static _Noreturn void refuse_misplaced(const char *command, const char *file, const char *word,
                                       const char *value) {
    WgError option;
    wg_error_set(&option, "%s%s%s", word, *value ? " " : "", value);
    exit(wg_command_fail("%s is an option of Warpgrind's, and those go before the first file\n"
                         "  for Warpgrind:    %s %s %s\n"
                         "  for the program:  %s %s -- %s",
                         word, command, option.message, file, command, file, option.message));
}

// The program would take such an option in silence, and the run would not be the one that was asked for.
static void check_words(const WgRunOptions *options, const struct argp_state *state) {
    const struct argp *command = state->root_argp->children[0].argp; // the next has --help
    char *const *words = options->words;
    for (size_t i = 1; i < options->word_count; i++) {
        const struct argp_option *option =
            strncmp(words[i], "--", 2) ? NULL : find_option(command, words[i] + 2);
        if (!option || (wg_is_source_file(words[0]) && is_for_nvcc(option->name, words[i - 1])))
            continue;
        bool has_value = option->arg && !strchr(words[i], '=') && i + 1 < options->word_count;
        refuse_misplaced(state->name, words[0], words[i], has_value ? words[i + 1] : "");
    }
}

// Takes the first file and all that follows it.
static void take_words(WgRunOptions *options, struct argp_state *state) {
    char **end = state->argv + state->argc, **at = options->words = state->argv + state->next - 1;
    while (at < end && strcmp(*at, "--") != 0)
        at++;
    options->word_count = at - options->words;
    options->arguments = at + (at < end);
    options->argument_count = end - options->arguments;
    if (!state->quoted)
        check_words(options, state);
    state->next = state->argc;
}

static void skip_kernels(WgRunOptions *options, const char *pattern) {
    char *patterns = options->skip_patterns;
    size_t used = strlen(patterns), room = sizeof options->skip_patterns - used;
    if ((size_t)snprintf(patterns + used, room, "%s\n", pattern) >= room)
        exit(wg_command_fail("the patterns of --skip-kernel may have %zu bytes in all",
                             sizeof options->skip_patterns - 1));
    options->settings.skip_patterns = patterns;
}

static error_t parse_run_option(int key, char *text, struct argp_state *state) {
    WgRunOptions *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT: state->child_inputs[0] = &options->settings; return 0;
    case KERNEL: options->settings.kernel_pattern = text; return 0;
    case SKIP_KERNEL: skip_kernels(options, text); return 0;
    case STOP_AFTER:
        if (wg_parse_count("stop-after", text, UINT32_MAX, &options->settings.stop_after))
            exit(WG_EXIT_UNCHECKED);
        return 0;
    case ARGP_KEY_ARG: take_words(options, state); return 0;
    case ARGP_KEY_END:
        if (!options->word_count)
            argp_error(state, "name a .cu file or a program");
        if (options->gpu && (options->settings.skip_patterns || options->settings.stop_after))
            argp_error(
                state,
                "with --gpu the whole program runs; --kernel and --launch-limit choose what is checked");
        return 0;
    default: return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option run_options[] = {
    {"kernel", KERNEL, "PATTERN", 0,
     "Check only kernels whose demangled name matches this glob; the others run unchecked", 0},
    {"skip-kernel", SKIP_KERNEL, "PATTERN", 0,
     "Do not run kernels that match this glob; what they would write stays as it was. May be repeated", 0},
    {"stop-after", STOP_AFTER, "N", 0, "End the program after N launches, and report on those", 0},
    {0},
};
static const struct argp_child run_children[] = {{.argp = &wg_settings_argp}, {0}};

const struct argp wg_run_argp = {
    .options = run_options, .parser = parse_run_option, .children = run_children};

typedef struct Options {
    WgRunOptions run;
    WgOutputOptions output;
} Options;

static error_t parse_command_option(int key, char *text, struct argp_state *state) {
    (void)text;
    Options *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->run;
        state->child_inputs[1] = &options->output;
        return 0;
    case GPU: options->run.gpu = true; return 0;
    default: return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option command_options[] = {
    {"gpu", GPU, NULL, 0,
     "Run on this machine's GPU: count the costs of the whole grid there, and check a few blocks of each "
     "launch on the CPU",
     0},
    {0},
};

int wg_run_command(int argc, char **argv) {
    static const struct argp_child children[] = {
        {&wg_run_argp, 0, "Running:", 1}, {&wg_output_argp, 0, "Reporting:", 2}, {0}};
    static const struct argp parser = {
        .options = command_options,
        .parser = parse_command_option,
        .args_doc = "FILE.cu... [NVCC FLAG...] [-- ARGUMENT...]\nPROGRAM [-- ARGUMENT...]",
        .doc =
            "Runs a CUDA program on the CPU, and reports what is slow and what is wrong in its use of memory."
            "\vWarpgrind's options end at the first file. The program keeps standard output, and the report "
            "goes "
            "to standard error. Without --arch, the -arch among nvcc's flags chooses the GPU.\n\n"
            "Exit status: 0 nothing at or above --fail-on; 1 such a finding, or the program failed; 2 could "
            "not check.",
        .children = children,
    };
    Options options = {0};
    if (argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &options))
        return WG_EXIT_UNCHECKED;
    WgRecord record = {0};
    WgError error;
    wg_output_start(&record);
    int status = wg_run_program(&options.run, &record, &error) ? wg_output_finish(&options.output, &record)
                                                               : wg_command_fail("%s", error.message);
    wg_record_free(&record);
    wg_suppressions_free(&options.output.suppressions);
    return status;
}
