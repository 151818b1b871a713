#include "cli/compile.h"

#include "banks/arch.h"
#include "base/arena.h"
#include "base/bits.h"
#include "base/file.h"
#include "base/vec.h"
#include "cli/process.h"
#include "host/device/settings.h"
#include "results/render/text/terminal.h"
#include "results/source/facts.h"

#include <ctype.h>
#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { HOPPER = 90, PTX_LIMIT = 1 << 30, OPTIONS_FILE_LIMIT = 1 << 24, OPTIONS_FILE_DEPTH = 4 };

// ---- The user's words ----

static bool ends_with(const char *text, const char *end) {
    return strlen(text) >= strlen(end) && !strcmp(text + strlen(text) - strlen(end), end);
}

bool wg_is_source_file(const char *path) {
    static const char *const endings[] = {".cu", ".cpp", ".cc", ".cxx", ".c", ".o"};
    for (size_t i = 0; i < WG_COUNT(endings); i++)
        if (ends_with(path, endings[i]))
            return true;
    return false;
}

// Lists of options end with NULL.
static const char *const target_options[] = {"-arch", "--gpu-architecture", "-gencode", "--generate-code",
                                             NULL};
static const char *const replaced_options[] = {"-code",   "--gpu-code", "-o", "--output-file",
                                               "-cudart", "--cudart",   NULL};
// Their value is another tool's option, which may look like one of nvcc's.
static const char *const forwarding_options[] = {
    "-Xcompiler", "--compiler-options", "-Xlinker", "--linker-options", "-Xptxas", "--ptxas-options",
    "-Xnvlink",   "--nvlink-options",   NULL};

// With these nvcc would run the program itself, without Warpgrind, or leave no PTX in it.
static const char *const dropped_flags[] = {"-run", "--run", "-dlto", "--dlink-time-opt",
                                            "-lto", "--lto", NULL};

static bool is_one_of(const char *word, const char *const *options) {
    while (*options && strcmp(word, *options) != 0)
        options++;
    return *options;
}

// If the first of `count` words is one of `options`, gives its value and how many words it takes; otherwise
// 0.
static size_t match_option(char *const *words, size_t count, const char *const *options, const char **value) {
    for (; *options; options++) {
        size_t length = strlen(*options);
        if (strncmp(words[0], *options, length) != 0)
            continue;
        if (words[0][length] == '=') {
            *value = words[0] + length + 1;
            return 1;
        }
        if (!words[0][length] && count > 1) {
            *value = words[1];
            return 2;
        }
    }
    return 0;
}

// ---- The user's target ----

typedef struct Target {
    unsigned sm;         // 0 for none, and for `native` and `all`
    unsigned virtual_sm; // that the source is compiled for, which may be older
    char variant;        // of that: the `a` of compute_90a, or 0
    bool is_hidden;      // in the environment or an options file, from which nvcc will read it too
} Target;

typedef struct Targets {
    Target best;
    Target arch;      // of the last -arch
    unsigned code_sm; // the best of -code, which goes with it
} Targets;

// The generation whose costs were measured, or else the newest.
static bool is_better(unsigned sm, unsigned than) {
    return than != HOPPER && (sm == HOPPER || sm >= than);
}

static unsigned best_real_sm(const char *value, unsigned best) {
    for (const char *at = value; (at = strstr(at, "sm_")); at++) {
        unsigned sm = strtoul(at + strlen("sm_"), NULL, 10);
        best = is_better(sm, best) ? sm : best;
    }
    return best;
}

// "sm_90a", or "arch=compute_80,code=[sm_86,compute_80]"
static Target read_target(const char *value, bool is_hidden) {
    const char *number = strchr(strstr(value, "arch=") ?: value, '_');
    if (!number)
        return (Target){0};
    char *rest;
    unsigned virtual_sm = strtoul(number + 1, &rest, 10);
    return (Target){best_real_sm(value, 0) ?: virtual_sm, virtual_sm,
                    *rest == 'a' || *rest == 'f' ? *rest : '\0', is_hidden};
}

static void offer(Targets *targets, Target target) {
    if (target.sm && is_better(target.sm, targets->best.sm))
        targets->best = target;
}

static void scan_text(Targets *targets, const char *text, unsigned depth);

// nvcc reports a file that cannot be read.
static void scan_files(Targets *targets, const char *list, unsigned depth) {
    char *copy = strdup(list), *rest = copy;
    for (const char *path; depth < OPTIONS_FILE_DEPTH && (path = strsep(&rest, ","));) {
        WgText text = {0};
        WgError ignored;
        if (wg_file_read(path, OPTIONS_FILE_LIMIT, &text, &ignored))
            scan_text(targets, wg_text_string(&text), depth + 1);
        wg_text_free(&text);
    }
    free(copy);
}

// `depth` is 0 for the command line.
static void scan_words(Targets *targets, char *const *words, size_t count, unsigned depth) {
    static const char *const arch_options[] = {"-arch", "--gpu-architecture", NULL};
    static const char *const code_options[] = {"-code", "--gpu-code", NULL};
    static const char *const file_options[] = {"-optf", "--options-file", NULL};
    for (size_t i = 0; i < count; i++) {
        const char *value;
        size_t taken = match_option(words + i, count - i, forwarding_options, &value);
        if (taken)
            i += taken - 1;
        else if (match_option(words + i, count - i, arch_options, &value))
            targets->arch = read_target(value, depth);
        else if (match_option(words + i, count - i, target_options, &value))
            offer(targets, read_target(value, depth));
        else if (match_option(words + i, count - i, code_options, &value))
            targets->code_sm = best_real_sm(value, targets->code_sm);
        else if (match_option(words + i, count - i, file_options, &value))
            scan_files(targets, value, depth);
    }
}

static void scan_text(Targets *targets, const char *text, unsigned depth) {
    WG_VEC(char *) words = {0};
    char *copy = strdup(text ? text : ""), *rest = NULL;
    for (char *word = copy ? strtok_r(copy, " \t\r\n", &rest) : NULL; word;
         word = strtok_r(NULL, " \t\r\n", &rest)) {
        word += *word == '"';
        if (ends_with(word, "\""))
            word[strlen(word) - 1] = '\0';
        if (!WG_PUSH(&words, word))
            break;
    }
    scan_words(targets, words.items, words.count, depth);
    free((void *)words.items);
    free(copy);
}

// From all that nvcc reads. Without words there is nothing to compile.
static Target own_target(char *const *words, size_t count) {
    Targets targets = {0};
    if (count) {
        scan_text(&targets, getenv("NVCC_PREPEND_FLAGS"), 1);
        scan_words(&targets, words, count, 0);
        scan_text(&targets, getenv("NVCC_APPEND_FLAGS"), 1);
    }
    if (targets.arch.sm && targets.code_sm)
        targets.arch.sm = targets.code_sm;
    offer(&targets, targets.arch);
    return targets.best;
}

const WgArch *wg_compile_arch(const char *chosen, char *const *words, size_t count, WgError *error) {
    char own[16];
    Target target = own_target(words, count);
    snprintf(own, sizeof own, "sm_%u", target.sm);
    return wg_arch_select(chosen ? chosen : target.sm ? own : WG_DEFAULT_ARCH, 0, error);
}

static bool has_word(const WgCompilation *compilation, const char *word) {
    for (size_t i = 0; i < compilation->count; i++)
        if (!strcmp(compilation->words[i], word))
            return true;
    return false;
}

// Linking device code takes a sixth of a small build, and only relocatable code needs it.
static bool may_need_device_link(const WgCompilation *compilation) {
    static const char *const signs[] = {"rdc", "relocatable", "lto", "-optf", "options-file", "cudadevrt"};
    for (size_t i = 0; i < compilation->count; i++) {
        const char *word = compilation->words[i];
        if (ends_with(word, ".o") || ends_with(word, ".a") || !strncmp(word, "-L", 2))
            return true;
        for (size_t j = 0; j < WG_COUNT(signs) && !wg_is_source_file(word); j++)
            if (strstr(word, signs[j]))
                return true;
    }
    return getenv("NVCC_APPEND_FLAGS") || getenv("NVCC_PREPEND_FLAGS");
}

// ---- nvcc's command line ----

typedef struct Command {
    WG_VEC(const char *) words;
    WgArena arena;
    bool out_of_memory;
} Command;

static void add(Command *command, const char *word) {
    command->out_of_memory |= !word || !WG_PUSH(&command->words, word);
}

// The newest that this nvcc has and the GPU can run, or else its oldest.
static unsigned nearest_known_sm(const char *nvcc, unsigned sm) {
    unsigned best = 0, oldest = 0;
    WgToolResult result;
    WgError ignored;
    if (sm == HOPPER ||
        !wg_tool_run((const char *[]){nvcc, "--list-gpu-arch", NULL}, NULL, 0, &result, &ignored))
        return sm;
    for (const char *at = wg_text_string(&result.output); (at = strchr(at, '_')); at++) {
        unsigned known = strtoul(at + 1, NULL, 10);
        oldest = oldest ? WG_MIN(oldest, known) : known;
        best = known <= sm ? WG_MAX(best, known) : best;
    }
    wg_tool_result_free(&result);
    return best ? best : oldest ? oldest : sm;
}

static void add_target(Command *command, const char *nvcc, const WgCompilation *compilation) {
    Target own = own_target(compilation->words, compilation->count);
    bool is_own = own.sm == compilation->arch->sm;
    unsigned sm = nearest_known_sm(nvcc, is_own ? own.virtual_sm : compilation->arch->sm);
    // Beside the machine code of a hidden target, the PTX must be that from which it is built.
    char variant[2] = {own.virtual_sm == sm && (own.is_hidden || sm != HOPPER) ? own.variant
                       : sm == HOPPER                                          ? 'a'
                                                                               : '\0'};
    add(command, wg_arena_printf(&command->arena, "-gencode=arch=compute_%u%s,code=compute_%u%s", sm, variant,
                                 sm, variant));
    unsigned real_sm = is_own && sm != own.sm && sm == own.virtual_sm ? own.sm : sm;
    if (compilation->for_gpu)
        add(command, wg_arena_printf(&command->arena, "-gencode=arch=compute_%u%s,code=sm_%u%s", sm, variant,
                                     real_sm, variant));
}

// nvcc hands a source's name to a shell, in double quotes, where these characters are still special.
static void add_source(Command *command, const char *path) {
    WgText escaped = {0};
    for (const char *at = path; *at; at++)
        wg_text_printf(&escaped, "%s%c", strchr("$`\\", *at) ? "\\" : "", *at);
    add(command, escaped.failed ? NULL : wg_arena_strdup(&command->arena, wg_text_string(&escaped)));
    wg_text_free(&escaped);
}

static void add_user_words(Command *command, const WgCompilation *compilation) {
    char *const *words = compilation->words;
    for (size_t i = 0, count = compilation->count; i < count; i++) {
        const char *value;
        size_t dropped = match_option(words + i, count - i, target_options, &value) +
                         match_option(words + i, count - i, replaced_options, &value);
        if (dropped) {
            i += dropped - 1;
            continue;
        }
        if (match_option(words + i, count - i, forwarding_options, &value) == 2)
            add(command, words[i++]);
        if (*words[i] != '-' && wg_is_source_file(words[i]))
            add_source(command, words[i]);
        else if (!is_one_of(words[i], dropped_flags))
            add(command, words[i]);
    }
}

static bool begin(Command *command, const WgCompilation *compilation, WgError *error) {
    for (size_t i = 0; i < compilation->count; i++) {
        const char *word = compilation->words[i];
        if (*word != '-' && ends_with(word, ".cu") && access(word, R_OK))
            return WG_FAIL(error, "%s: %s", word, strerror(errno));
        if (*word != '-' && wg_is_source_file(word) && strchr(word, '"'))
            return WG_FAIL(error, "%s: nvcc cannot compile a file with a double quote in its path", word);
    }
    if (!wg_facts_set_build(compilation->words, compilation->count))
        return wg_out_of_memory(error);
    WgPath nvcc;
    if (!wg_tool_find("nvcc", &nvcc))
        return WG_FAIL(error,
                       "cannot find nvcc, which is needed to compile %s; put it on the PATH or set CUDA_HOME "
                       "(`warpgrind doctor` says how to get it)",
                       compilation->words[0]);
    add(command, wg_arena_strdup(&command->arena, nvcc.text));
    add_target(command, nvcc.text, compilation);
    if (!has_word(compilation, "-G") && !has_word(compilation, "--device-debug"))
        add(command, "-lineinfo");
    return true;
}

static bool use_scratch(const void *folder, WgError *error) {
    return !setenv("TMPDIR", folder, 1) || wg_out_of_memory(error);
}

// The compiler quotes sources, control characters and all.
static void relay_messages(FILE *messages) {
    char *line = NULL;
    size_t capacity = 0;
    rewind(messages);
    for (ssize_t length; (length = getline(&line, &capacity, messages)) > 0;) {
        while (length && (line[length - 1] == '\n' || line[length - 1] == '\r'))
            length--;
        for (char *tab = line; (tab = strchr(tab, '\t'));)
            *tab = ' ';
        WgText harmless = {0};
        wg_add_harmless(&harmless, line, (size_t)length);
        fprintf(stderr, "%s\n", wg_text_string(&harmless));
        wg_text_free(&harmless);
    }
    free(line);
}

// A word that nvcc cannot have wanted, and where it belongs; otherwise "".
static const char *misplaced_word(Command *command, const WgCompilation *compilation) {
    static const char *const own_options[] = {
        "--arch",         "--checks",   "--fail-on",       "--gpu",   "--html",    "--json",  "--kernel",
        "--launch-limit", "--no-check", "--sample-blocks", "--sarif", "--timeout", "--write", NULL};
    for (size_t i = 1; i < compilation->count; i++) {
        const char *word = compilation->words[i], *value;
        if (is_one_of(word, own_options) || match_option(compilation->words + i, 1, own_options, &value))
            return wg_arena_printf(&command->arena, "; Warpgrind's option %s goes before the first file",
                                   word)
                       ?: "";
        if (isdigit((unsigned char)*word) && *compilation->words[i - 1] != '-' && access(word, F_OK))
            return wg_arena_printf(&command->arena, "; if %s is for the program, put `--` before it", word)
                       ?: "";
    }
    return "";
}

static bool run_nvcc(Command *command, const WgCompilation *compilation, const WgPath *scratch,
                     const char *product, WgError *error) {
    add(command, "-o");
    add(command, product);
    if (command->out_of_memory || !WG_PUSH(&command->words, NULL))
        return wg_out_of_memory(error);
    FILE *messages = tmpfile();
    if (!messages)
        return WG_FAIL(error, "cannot make a file for nvcc's messages: %s", strerror(errno));
    WgChild child = {.argv = command->words.items,
                     .quiet = compilation->quiet,
                     .output = fileno(messages),
                     .errors_too = true,
                     .prepare = use_scratch,
                     .context = scratch->text};
    WgChildEnd end;
    bool started = wg_child_run(&child, &end, error);
    relay_messages(messages);
    fclose(messages);
    if (!started)
        return false;
    if (end.interrupt)
        return WG_FAIL(error, "interrupted while compiling %s", compilation->words[0]);
    return !end.status || WG_FAIL(error, "nvcc could not compile %s%s", compilation->words[0],
                                  misplaced_word(command, compilation));
}

static void free_command(Command *command) {
    free((void *)command->words.items);
    wg_arena_free(&command->arena);
}

// ---- What it makes ----

// Linking the stand-in itself is quicker. But it would take CUDA 12's calls for those of 13, and may lack the
// names of a later release, which a static runtime has.
static bool can_link_stand_in(const char *nvcc) {
    WgToolResult result;
    WgError ignored;
    if (!wg_tool_run((const char *[]){nvcc, "--version", NULL}, NULL, 0, &result, &ignored))
        return false;
    const char *release = strstr(wg_text_string(&result.output), "release 13.");
    bool can = release && atoi(release + strlen("release 13.")) <= WG_NEWEST_MINOR_RELEASE;
    wg_tool_result_free(&result);
    return can;
}

static void add_linking(Command *command, const WgCompilation *compilation, const char *runtime_folder) {
    WgPath library;
    // A toolkit that was only unpacked is unknown to the dynamic linker, and programs may use NVRTC from it.
    if (wg_toolkit_library("libcudart_static.a", &library) && !strpbrk(library.text, " ,"))
        add(command, wg_arena_printf(&command->arena, "-Xlinker=-rpath=%s", dirname(library.text)));
    if (may_need_device_link(compilation))
        return; // nvcc leaves that step out under -cudart=none
    add(command, "--no-device-link");
    if (runtime_folder && !compilation->for_gpu && !command->out_of_memory &&
        can_link_stand_in(command->words.items[0])) {
        add(command, "-cudart=none");
        add(command, "-lcudart");
    }
}

bool wg_compile_program(const WgCompilation *compilation, const char *runtime_folder, const char *program,
                        WgError *error) {
    WgPath scratch;
    if (!wg_scratch_create(&scratch, error))
        return false;
    Command command = {0};
    bool ok = begin(&command, compilation, error);
    if (ok) {
        add(&command, "-Xcompiler=-g1"); // for the lines of host calls
        if (runtime_folder && !compilation->for_gpu)
            add(&command, wg_arena_printf(&command.arena, "-L%s", runtime_folder));
        add_user_words(&command, compilation);
        add_linking(&command, compilation, runtime_folder);
        ok = run_nvcc(&command, compilation, &scratch, program, error);
    }
    free_command(&command);
    wg_scratch_remove(&scratch);
    return ok && (!access(program, X_OK) ||
                  WG_FAIL(error, "nvcc made no program of %s; leave out flags such as -c and -ptx",
                          compilation->words[0]));
}

bool wg_compile_ptx(const WgCompilation *compilation, WgText *ptx, WgError *error) {
    WgPath scratch;
    if (!wg_scratch_create(&scratch, error))
        return false;
    Command command = {0};
    const char *product = wg_arena_printf(&command.arena, "%s/kernels.ptx", scratch.text);
    bool ok = begin(&command, compilation, error);
    if (ok) {
        add(&command, "-ptx");
        add_user_words(&command, compilation);
        ok = run_nvcc(&command, compilation, &scratch, product, error) &&
             wg_file_read(product, PTX_LIMIT, ptx, error);
    }
    free_command(&command);
    wg_scratch_remove(&scratch);
    return ok;
}
