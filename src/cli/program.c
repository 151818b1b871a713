// Runs the user's program with the stand-in runtime preloaded or, for --gpu, the interposer.
#include "banks/arch.h"
#include "base/bits.h"
#include "cli/compile.h"
#include "cli/executable.h"
#include "cli/gpu.h"
#include "cli/installation.h"
#include "cli/process.h"
#include "cli/run.h"
#include "host/preload/notice.h"
#include "results/record/json.h"
#include "results/source/facts.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// The run's folder links to the stand-in libraries under each name by which a linker may ask for them. It
// also gives LD_PRELOAD, which cannot hold a space, a path without one.
//
// cuBLAS's own files are hidden only from a program that needs them itself, and so runs where they are
// missing. Python loads NVIDIA's other libraries eagerly, and they need names of cuBLAS that no header has.
typedef enum Use { ON_CPU, ON_GPU, FOR_CUBLAS } Use;

static const struct {
    const char *name, *library;
    Use use;
    bool preloaded;
} links[] = {
    {"libcudart.so.13", "libcudart.so.13", ON_CPU, true},
    {"libcuda.so.1", "libcuda.so.1", ON_CPU, true},
    {"libcudart.so.12", "libcudart.so.12", ON_CPU, true},
    {"libcudart.so", "libcudart.so.13", ON_CPU, false},
    {"libcuda.so", "libcuda.so.1", ON_CPU, false},
    {"libcuda.so.1", "gpu/libcuda.so.1", ON_GPU, true},
    {"libcuda.so", "gpu/libcuda.so.1", ON_GPU, false},
    {"libcublas.so", "libcublas.so", FOR_CUBLAS, false},
    {"libcublas.so.12", "libcublas.so", FOR_CUBLAS, false},
    {"libcublas.so.13", "libcublas.so", FOR_CUBLAS, false},
    {"libcublas_static.so", "libcublas.so", FOR_CUBLAS, false},
    {"libcublasLt.so", "libcublas.so", FOR_CUBLAS, false},
    {"libcublasLt.so.12", "libcublas.so", FOR_CUBLAS, false},
    {"libcublasLt.so.13", "libcublas.so", FOR_CUBLAS, false},
    {"libcublasLt_static.so", "libcublas.so", FOR_CUBLAS, false},
};

typedef struct Run {
    const WgRunOptions *options;
    WgSettings settings;
    WgPath folder;
    WgNotices notices;
    WgArena arena;
    const char *program, *python_path;
} Run;

// ---- The environment ----

static Use main_use(const Run *run) {
    return run->options->gpu ? ON_GPU : ON_CPU;
}

static bool link_libraries(Run *run, Use use, WgError *error) {
    WgPath libraries;
    if (!wg_installed_path("lib/warpgrind", &libraries, error))
        return false;
    for (size_t i = 0; i < WG_COUNT(links); i++) {
        if (links[i].use != use)
            continue;
        const char *library = wg_arena_printf(&run->arena, "%s/%s", libraries.text, links[i].library);
        const char *link = wg_arena_printf(&run->arena, "%s/%s", run->folder.text, links[i].name);
        if (!library || !link)
            return wg_out_of_memory(error);
        if (access(library, R_OK))
            return WG_FAIL(error, "%s: %s; Warpgrind's installation is incomplete", library, strerror(errno));
        if (symlink(library, link))
            return WG_FAIL(error, "%s: %s", link, strerror(errno));
    }
    return true;
}

static bool link_folder(Run *run, const char *installed, const char *name, const char **link,
                        WgError *error) {
    WgPath folder;
    if (!wg_installed_path(installed, &folder, error))
        return false;
    if (!(*link = wg_arena_printf(&run->arena, "%s/%s", run->folder.text, name)))
        return wg_out_of_memory(error);
    return !symlink(folder.text, *link) || WG_FAIL(error, "%s: %s", *link, strerror(errno));
}

// Each Python that the program starts finds a `sitecustomize` in the first, which hooks the frameworks. Only
// a wheel has the second, for the libraries that it carries.
static bool link_python(Run *run, WgError *error) {
    const char *carried;
    return link_folder(run, WG_PYTHON_PACKAGE "/startup", "python.path", &run->python_path, error) &&
           link_folder(run, "../warpgrind.libs", "warpgrind.libs", &carried, error);
}

// Puts `value` at the front of a variable that lists things with colons.
static bool prepend(const char *variable, const char *value) {
    const char *old = getenv(variable);
    WgText list = {0};
    wg_text_printf(&list, "%s%s%s", value, old && *old ? ":" : "", old ? old : "");
    bool ok = !list.failed && !setenv(variable, list.items, 1);
    wg_text_free(&list);
    return ok;
}

static bool set_environment(const void *context, WgError *error) {
    const Run *run = context;
    WgText preload = {0};
    wg_text_add(&preload, WG_SANITIZER_LIBRARY);
    for (size_t i = 0; i < WG_COUNT(links); i++)
        if (links[i].preloaded && links[i].use == main_use(run))
            wg_text_printf(&preload, "%s%s/%s", preload.count ? ":" : "", run->folder.text, links[i].name);
    // A program built with AddressSanitizer would object to coming second. When Warpgrind is, the program's
    // leaks and crashes stay the program's own business.
    const char *asan = *WG_SANITIZER_LIBRARY ? "detect_leaks=0:handle_segv=0" : "verify_asan_link_order=0";
    bool ok = !preload.failed && prepend("LD_PRELOAD", preload.items) &&
              prepend("LD_LIBRARY_PATH", run->folder.text) && prepend("PYTHONPATH", run->python_path) &&
              prepend("ASAN_OPTIONS", asan);
    wg_text_free(&preload);
    return ok ? wg_settings_export(&run->settings, error) : wg_out_of_memory(error);
}

// ---- The program ----

// "app" for "src/app.cu", in characters that are safe in nvcc's shell commands.
static const char *program_path(Run *run, const char *source) {
    const char *name = basename(source);
    char *stem = wg_arena_strndup(&run->arena, name, strrchr(name, '.') - name);
    if (!stem)
        return NULL;
    for (char *at = stem; *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '-')
            *at = '_';
    return wg_arena_printf(&run->arena, "%s/%s", run->folder.text, *stem ? stem : "program");
}

static bool compile(Run *run, const WgArch *arch, WgError *error) {
    WgCompilation compilation = {run->options->words, run->options->word_count, arch,
                                 run->options->quiet_compiler, run->options->gpu};
    run->program = program_path(run, compilation.words[0]);
    return run->program ? wg_compile_program(&compilation, run->folder.text, run->program, error)
                        : wg_out_of_memory(error);
}

// A file in the current folder comes before a command of that name.
static bool locate(Run *run, WgError *error) {
    const char *name = run->options->words[0], *ending = strrchr(name, '.');
    struct stat status;
    bool is_file = !stat(name, &status) && S_ISREG(status.st_mode);
    if (ending && !strcmp(ending, ".ptx"))
        return WG_FAIL(error, "%s has no host code to run; `warpgrind launch` runs one of its kernels", name);
    if (is_file && ending && !strcmp(ending, ".py") && access(name, X_OK))
        return WG_FAIL(error, "%s is not executable; name its interpreter: `warpgrind run python %s`", name,
                       name);
    if (is_file && access(name, X_OK))
        return WG_FAIL(error, "%s is neither a .cu file nor an executable", name);
    run->program = is_file && !strchr(name, '/') ? wg_arena_printf(&run->arena, "./%s", name) : name;
    return (run->program && wg_facts_set_program(run->program)) || wg_out_of_memory(error);
}

static bool start(Run *run, bool compiled, WgChildEnd *end, WgError *error) {
    const WgRunOptions *options = run->options;
    if (wg_examine_executable(run->program).is_static_cuda)
        return WG_FAIL(
            error,
            "%s is linked with -static, so Warpgrind cannot be loaded into it; link it without that flag",
            options->words[0]);
    const char **argv = (const char **)wg_arena_alloc(
        &run->arena, options->word_count + options->argument_count + 1, sizeof *argv);
    if (!argv)
        return wg_out_of_memory(error);
    size_t count = 0;
    argv[count++] = run->program;
    for (size_t i = 1; !compiled && i < options->word_count; i++)
        argv[count++] = options->words[i];
    for (size_t i = 0; i < options->argument_count; i++)
        argv[count++] = options->arguments[i];
    WgChild child = {.argv = argv,
                     .output = STDOUT_FILENO,
                     .quiet = options->quiet,
                     .waits_for_orphans = true,
                     .prepare = set_environment,
                     .context = run};
    return wg_child_run(&child, end, error);
}

// ---- What it found ----

static bool remark(WgRecord *record, WgRemarkKind kind, const char *message, const char *help,
                   WgError *error) {
    return (message &&
            wg_record_remark(record, &(WgRemark){.kind = kind, .message = message, .help = help})) ||
           wg_out_of_memory(error);
}

// A process that used the GPU says by itself how it was stopped.
static bool explain_end(Run *run, const WgChildEnd *end, WgRecord *record, WgError *error) {
    int signal = end->signal ? end->signal : end->interrupt;
    record->program_exit = end->status;
    if (!signal || !wg_record_is_complete(record))
        return true;
    const char *name = sigabbrev_np(signal);
    return remark(
        record, WG_REMARK_STOPPED,
        wg_arena_printf(&run->arena, "`%s` was stopped by SIG%s", basename(run->program), name ? name : "RT"),
        NULL, error);
}

static bool check_saved(Run *run, WgRecord *record, WgError *error) {
    WgError cause;
    return !wg_notices_read(&run->notices, WG_NOTICE_UNSAVED, &cause) ||
           remark(record, WG_REMARK_REFUSED,
                  wg_arena_printf(&run->arena, "the run's results could not be saved: %s", cause.message),
                  "make room there, or set TMPDIR to another folder", error);
}

// Why a launch that the program asked for did not run; NULL if it asked for none.
static const char *first_failure(const Run *run, const WgRecord *record, WgError *notice) {
    if (wg_notices_read(&run->notices, WG_NOTICE_FAILED_LAUNCH, notice))
        return notice->message;
    for (size_t i = 0; run->options->gpu && i < record->remarks.count; i++)
        if (record->remarks.items[i]->kind == WG_REMARK_UNCHECKED)
            return record->remarks.items[i]->message;
    return NULL;
}

static bool check_launched(Run *run, WgRecord *record, WgError *error) {
    for (size_t i = 0; i < record->kernels.count; i++)
        if (record->kernels.items[i]->totals.launches)
            return true;
    WgError notice;
    const char *cause = wg_record_was_refused(record) ? NULL : first_failure(run, record, &notice);
    return !cause ||
           remark(record, WG_REMARK_REFUSED,
                  wg_arena_printf(&run->arena,
                                  "none of the program's launches ran, so nothing was checked: %s", cause),
                  NULL, error);
}

static bool check_pattern(Run *run, WgRecord *record, WgError *error) {
    if (!(run->settings.kernel_pattern || run->settings.skip_patterns) || !record->kernels.count)
        return true;
    for (size_t i = 0; i < record->kernels.count; i++) {
        const WgLaunchTotals *totals = &record->kernels.items[i]->totals;
        if (totals->launches > totals->unchecked_launches)
            return true;
    }
    if (run->settings.skip_patterns)
        return remark(record, WG_REMARK_REFUSED, "--skip-kernel left no launch to check",
                      "give it a narrower pattern", error);
    return remark(record, WG_REMARK_REFUSED,
                  wg_arena_printf(&run->arena, "no kernel that was launched matches `%s`",
                                  run->settings.kernel_pattern),
                  "--kernel takes a glob on demangled names, such as 'reduce*'", error);
}

static const WgArch *choose_arch(const Run *run, bool compiled, WgError *error) {
    const WgRunOptions *options = run->options;
    if (options->gpu && !wg_gpu_link_driver(run->folder.text, error))
        return NULL;
    if (options->gpu && compiled)
        return wg_gpu_arch(options->settings.arch, error);
    return wg_compile_arch(options->settings.arch, options->words, compiled ? options->word_count : 0, error);
}

static bool run_in_folder(Run *run, WgRecord *record, WgError *error) {
    const WgRunOptions *options = run->options;
    bool compiled = wg_is_source_file(options->words[0]);
    const WgArch *arch = choose_arch(run, compiled, error);
    if (!arch || !wg_arch_select(arch->name, options->settings.bank_bytes, error))
        return false;
    if (!options->gpu) { // there the program's processes ask the card
        run->settings.arch = arch->name;
        snprintf(record->arch, sizeof record->arch, "%s", arch->name);
    }
    run->settings.folder = run->folder.text;
    run->settings.progress &= !options->quiet;
    WgChildEnd end;
    bool stands_for_cublas =
        !options->gpu && (compiled || wg_examine_executable(options->words[0]).needs_cublas);
    return link_libraries(run, main_use(run), error) &&
           (!stands_for_cublas || link_libraries(run, FOR_CUBLAS, error)) && link_python(run, error) &&
           (compiled ? compile(run, arch, error) : locate(run, error)) && start(run, compiled, &end, error) &&
           wg_record_load_folder(record, run->folder.text, error) &&
           (!options->gpu || wg_gpu_complete_record(options->settings.arch, record, error)) &&
           check_saved(run, record, error) && explain_end(run, &end, record, error) &&
           check_launched(run, record, error) && check_pattern(run, record, error);
}

bool wg_run_program(const WgRunOptions *options, WgRecord *record, WgError *error) {
    Run run = {.options = options, .settings = options->settings};
    if (!wg_scratch_create(&run.folder, error))
        return false;
    bool ok = wg_notices_open(&run.notices, run.folder.text, error) && run_in_folder(&run, record, error);
    wg_notices_close(&run.notices);
    wg_scratch_remove(&run.folder);
    wg_arena_free(&run.arena);
    return ok;
}
