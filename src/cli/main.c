// The entry point: picks a command by its name and hands it the rest of the command line.
#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "results/source/facts.h"

#include <argp.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct Command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} Command;

static const Command commands[] = {
    {"run", wg_run_command, "run a CUDA program on the CPU and check its use of memory"},
    {"launch", wg_launch_command, "run one kernel of a .ptx or .cu file, with no host code"},
    {"fix", wg_fix_command, "write the edit that removes the conflicts, and prove it"},
    {"report", wg_report_command, "merge saved runs, and render them as text, HTML or SARIF"},
    {"diff", wg_diff_command, "compare two saved runs, and fail on what is new or worse"},
    {"banks", wg_banks_command, "say whether an index conflicts, on any GPU generation, and why"},
    {"explain", wg_explain_command, "describe a kind of finding, with a bad and a corrected example"},
    {"calibrate", wg_calibrate_command, "time accesses on this machine's GPU, against our rule"},
    {"doctor", wg_doctor_command, "say what this machine has and lacks, and how to get it"},
    {"source-facts", wg_source_facts_command, NULL}, // for Warpgrind's own use
    {0},
};

typedef struct Choice {
    const Command *command;
    int first_argument; // the index of the command's name
} Choice;

static error_t parse_option(int key, char *argument, struct argp_state *state) {
    Choice *choice = state->input;
    if (key == ARGP_KEY_NO_ARGS)
        argp_state_help(state, stderr, ARGP_HELP_STD_HELP | ARGP_HELP_EXIT_ERR);
    if (key != ARGP_KEY_ARG)
        return ARGP_ERR_UNKNOWN;
    for (const Command *command = commands; command->name; command++)
        if (!strcmp(command->name, argument))
            *choice = (Choice){command, state->next - 1};
    state->next = state->argc;
    return choice->command ? 0 : wg_command_fail("no command `%s`; `warpgrind --help` lists them", argument);
}

static char *list_commands(int key, const char *text, void *input) {
    (void)input;
    if (key != ARGP_KEY_HELP_PRE_DOC)
        return (char *)text;
    WgText help = {0};
    wg_text_printf(&help, "%s\n\nCommands:", text);
    for (const Command *command = commands; command->summary; command++)
        wg_text_printf(&help, "\n  %-10s %s", command->name, command->summary);
    return help.items;
}

int main(int argc, char **argv) {
    static const struct argp parser = {
        .parser = parse_option,
        .args_doc = "COMMAND [ARGUMENT...]",
        .doc = "Runs a CUDA program on the CPU and finds what is slow and what is wrong in its use of shared "
               "memory.\v`warpgrind COMMAND --help` describes each command.",
        .help_filter = list_commands,
    };
    argp_program_version = "warpgrind " WG_VERSION;
    argp_err_exit_status = WG_EXIT_UNCHECKED;
    Choice choice = {0};
    if (argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &choice))
        return WG_EXIT_UNCHECKED;

    char own_path[PATH_MAX];
    if (realpath("/proc/self/exe", own_path) && !wg_facts_set_reader(own_path))
        return wg_command_fail("out of memory");
    char name[32];
    snprintf(name, sizeof name, "warpgrind %s", choice.command->name);
    argv[choice.first_argument] = name;
    return choice.command->run(argc - choice.first_argument, argv + choice.first_argument);
}
