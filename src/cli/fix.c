// `warpgrind fix`: runs the program, plans repairs, proves them, and prints or writes the patch.
#include "advice/edit/instances.h"
#include "advice/fix/summary.h"
#include "advice/fix/trials.h"
#include "cli/commands.h"
#include "cli/compile.h"
#include "cli/idle.h"
#include "cli/input.h"
#include "cli/output.h"
#include "cli/process.h"
#include "cli/run.h"

#include <errno.h>
#include <string.h>
#include <time.h>

enum { KEY_WRITE = 0x400 };

typedef struct Fix {
    WgRunOptions run;
    WgOutputOptions output;
    bool write;
    const WgArch *arch;
    WgInput input;
    WgSyntax syntax;
    WgRecord record;
    WgRepairs repairs;
    WgPatch patch;
} Fix;

static error_t parse_option(int key, char *argument, struct argp_state *state) {
    (void)argument;
    Fix *fix = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &fix->run;
        state->child_inputs[1] = &fix->output;
        return 0;
    case KEY_WRITE: fix->write = true; return 0;
    default: return ARGP_ERR_UNKNOWN;
    }
}

static WgBuild build_of(const Fix *fix) {
    return (WgBuild){fix->run.words, fix->run.word_count};
}

// Before the program runs, so that a file which changes from then on is noticed.
static bool read_sources(Fix *fix, WgError *error) {
    if (!wg_is_source_file(fix->run.words[0]))
        return WG_FAIL(
            error, "%s is no .cu file; `fix` edits sources, and `warpgrind run` advises on a built program",
            fix->run.words[0]);
    if (fix->run.settings.skip_patterns)
        return WG_FAIL(error,
                       "--skip-kernel makes the program's results wrong, so a patch could not be proved");
    if (fix->run.settings.skip_unsampled)
        return WG_FAIL(error,
                       "--skip-unsampled makes the program's results wrong, so a patch could not be proved");
    if (fix->run.settings.disabled_checks)
        return WG_FAIL(error, "a patch is proved with every check on; to pass over a finding, suppress it");
    fix->arch = wg_compile_arch(fix->run.settings.arch, fix->run.words, fix->run.word_count, error);
    WgLibclang clang;
    WgPath toolkit;
    if (!fix->arch || !wg_libclang_load(&clang, error))
        return false;
    // Without a toolkit there is no nvcc, which the run reports.
    return !wg_toolkit_folder(&toolkit) ||
           wg_build_parse(build_of(fix), &clang, toolkit.text, fix->arch->sm, &fix->syntax, error);
}

static WgRunEnd run_again(void *context, WgBuild build, bool one_thread, WgRecord *record, WgError *error) {
    Fix *fix = context;
    WgRunOptions options = fix->run;
    options.words = (char **)build.words;
    options.word_count = build.count;
    options.quiet_compiler = true;
    if (one_thread)
        options.settings.threads = 1;
    wg_input_rewind(&fix->input);
    wg_output_start(record);
    bool ran = wg_run_program(&options, record, error);
    if (!wg_child_was_interrupted())
        return ran ? WG_RUN_DONE : WG_RUN_NO_BUILD;
    wg_error_set(error, "interrupted; nothing was changed");
    return WG_RUN_ABANDONED;
}

static bool prove(Fix *fix, WgError *error) {
    WgPath folder;
    if (!wg_scratch_create(&folder, error))
        return false;
    WgProver prover = {.build = build_of(fix),
                       .original = &fix->record,
                       .sources = &fix->syntax.sources,
                       .idle = &fix->syntax.idle,
                       .arch = fix->arch,
                       .folder = folder.text,
                       .run = run_again,
                       .list_idle = wg_list_idle_kernels,
                       .context = fix};
    bool done = wg_repairs_prove(&fix->repairs, &prover, error);
    wg_scratch_remove(&folder);
    return done;
}

static bool print_patch(const Fix *fix, WgError *error) {
    WgText diff = {0};
    wg_patch_diff(&fix->patch, &fix->syntax.sources, &diff);
    bool done = !diff.failed || wg_out_of_memory(error);
    if (done && (fwrite(wg_text_string(&diff), 1, diff.count, stdout) != diff.count || fflush(stdout)))
        done = WG_FAIL(error, "standard output: %s", strerror(errno));
    wg_text_free(&diff);
    return done;
}

static bool say(const Fix *fix, const char *words, WgError *error) {
    WgTerminal terminal = wg_terminal_for(stderr, fix->output.colour);
    if (words)
        wg_terminal_paragraph(&terminal, words);
    else
        wg_fix_summary(&terminal, &fix->repairs, &fix->syntax, &fix->record);
    return wg_terminal_flush(&terminal, stderr) || wg_out_of_memory(error);
}

static const char *next_step(const Fix *fix) {
    if (fix->write)
        return "The patch has been written.";
    WgArena arena = {0};
    bool is_outside = false;
    for (size_t i = 0; i < fix->patch.changes.count; i++) {
        const char *path = wg_source_relative_path(fix->patch.changes.items[i].source, &arena);
        is_outside |= path && strncmp(path, "../", strlen("../")) == 0;
    }
    wg_arena_free(&arena);
    return is_outside ? "The patch reaches outside this folder: `git apply --unsafe-paths` takes it, and "
                        "--write applies it."
                      : "`git apply` takes the patch, and --write applies it.";
}

static bool repair(Fix *fix, WgError *error) {
    if (fix->record.findings.count && wg_may_have_idle_kernels(&fix->syntax, &fix->record))
        wg_list_idle_kernels(build_of(fix), fix->arch, &fix->record, &fix->syntax.idle);
    if (!wg_repairs_find(&fix->repairs, &fix->record, &fix->syntax, error) || !prove(fix, error))
        return false;
    wg_forget_touches(&fix->record);
    wg_repairs_patch(&fix->repairs, &fix->patch);
    if (fix->patch.failed)
        return wg_out_of_memory(error);
    if (fix->write && !wg_patch_write(&fix->patch, &fix->syntax.sources, error))
        return false;
    return print_patch(fix, error) && say(fix, NULL, error) &&
           (!fix->patch.changes.count || say(fix, next_step(fix), error));
}

// The program's own report, and why it is all there is.
static int decline(Fix *fix, const char *why) {
    WgError error;
    wg_forget_touches(&fix->record);
    int status = wg_output_deliver(&fix->output, &fix->record, true);
    if (!say(fix, why, &error))
        return wg_command_fail("%s", error.message);
    return status == WG_EXIT_CLEAN ? WG_EXIT_FOUND : status;
}

static int run_fix(Fix *fix) {
    WgError error;
    fix->run.quiet = fix->run.settings.digest = true;
    fix->run.settings.fixed_time = time(NULL);
    wg_output_start(&fix->record);
    static const char warning[] = "The program will be run more than once, as it is and patched; whatever it "
                                  "writes is written each time.\n";
    if (!read_sources(fix, &error) || !say(fix, warning, &error) || !wg_input_keep(&fix->input, &error) ||
        !wg_run_program(&fix->run, &fix->record, &error) ||
        !wg_output_prepare(&fix->output, &fix->record, &error))
        return wg_command_fail("%s", error.message);
    if (wg_blocking_finding(&fix->record))
        return decline(fix, "\nNo patch: the program has a race or another error, and that comes first.");
    if (fix->record.program_exit || !wg_record_is_complete(&fix->record))
        return decline(fix, "\nNo patch: a patch can be proved only on a run that succeeds. `warpgrind run` "
                            "shows the program's output.");
    return repair(fix, &error) ? wg_output_deliver(&fix->output, &fix->record, false)
                               : wg_command_fail("%s", error.message);
}

int wg_fix_command(int argc, char **argv) {
    static const struct argp_option options[] = {{"write", KEY_WRITE, NULL, 0, "Also apply the patch", 0},
                                                 {0}};
    static const struct argp_child children[] = {
        {&wg_run_argp, 0, "Running:", 1},
        {&wg_output_argp, 0, "Reports, of the program before the patch:", 2},
        {0}};
    static const struct argp parser = {
        .options = options,
        .parser = parse_option,
        .args_doc = "FILE.cu... [NVCC FLAG...] [-- ARGUMENT...]",
        .doc = "Finds layouts that remove a CUDA program's bank conflicts, writes the edit, and proves it by "
               "running a patched copy."
               "\vStandard output gets only the patch, which `git apply` takes. Fragile alignment is fixed "
               "too. A program with a race or another error gets no patch.\n\n"
               "Exit status: 0 a patch, or none to give; 1 the program has an error, or failed; 2 could not "
               "check or write.",
        .children = children,
    };
    Fix fix = {.input.start = -1};
    if (argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &fix))
        return WG_EXIT_UNCHECKED;
    int status = run_fix(&fix);
    wg_input_rewind(&fix.input);
    wg_patch_free(&fix.patch);
    wg_repairs_free(&fix.repairs);
    wg_record_free(&fix.record);
    wg_syntax_free(&fix.syntax);
    wg_suppressions_free(&fix.output.suppressions);
    return status;
}
