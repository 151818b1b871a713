// Asks the reader, keeps its answers, and turns them into structs.
#include "results/source/facts.h"

#include "base/cache.h"
#include "base/demangle.h"
#include "base/tools.h"
#include "results/record/declaration.h"
#include "results/record/unicode.h"
#include "results/source/database.h"
#include "results/source/flags.h"
#include "results/source/library.h"

#include <errno.h>
#include <fnmatch.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <wordexp.h>

#define READER_VARIABLE "WARPGRIND_SOURCE_READER"
#define FOLDER_VARIABLE "WARPGRIND_SOURCE_FOLDER"
#define DATABASE_VARIABLE "WARPGRIND_SOURCE_DATABASE"
#define FLAGS_VARIABLE "WARPGRIND_SOURCE_FLAGS"

// Each costs a run of the reader.
enum { MOST_INSTANTIATIONS = 16 };

static struct {
    pthread_mutex_t lock;
    WgMap answers; // by WgCacheKey
    WgMap kernels; // by name, file and target
    unsigned instantiations;
    WgArena arena;
} known = {.lock = PTHREAD_MUTEX_INITIALIZER};

// ---- Settings ----

bool wg_facts_set_reader(const char *command) {
    char folder[PATH_MAX];
    return !setenv(READER_VARIABLE, command, 1) &&
           !setenv(FOLDER_VARIABLE, getcwd(folder, sizeof folder) ? folder : "/", 1);
}

bool wg_facts_set_build(char *const *words, size_t count) {
    WgText line = {0};
    wg_text_add(&line, getenv("NVCC_PREPEND_FLAGS") ?: "");
    for (size_t i = 0; i < count; i++)
        wg_add_quoted_word(&line, words[i]);
    wg_text_printf(&line, " %s", getenv("NVCC_APPEND_FLAGS") ?: "");
    bool done = !line.failed && !setenv(FLAGS_VARIABLE, line.items, 1);
    wg_text_free(&line);
    return done;
}

bool wg_facts_set_program(const char *program) {
    WgPath path;
    return !wg_database_find(program, &path) || !setenv(DATABASE_VARIABLE, path.text, 1);
}

bool wg_may_have_facts(const char *file) {
    return file && !fnmatch("*.@(cu|cuh|c|cc|cpp|cxx|h|hh|hpp|hxx|inl|inc)", file, FNM_EXTMATCH) &&
           !wg_is_library_file(file);
}

// ---- Asking ----

typedef struct Question {
    const char *unit;     // the file to compile
    const char *instance; // of a kernel template, for the reader to instantiate; or ""
    uint32_t sm;
    const wordexp_t *flags; // NULL when they are not known
    const char *folder;     // in which they hold
} Question;

// Each file is [path, size, seconds, nanoseconds].
static bool is_current(const json_t *answer) {
    const json_t *file;
    size_t index;
    bool current = answer;
    json_array_foreach (json_object_get(answer, "files"), index, file) {
        WgText path = {0};
        struct stat status;
        wg_unicode_add_disk_path(&path, json_string_value(json_array_get(file, 0)) ?: "");
        current = current && !stat(wg_text_string(&path), &status) &&
                  status.st_size == json_integer_value(json_array_get(file, 1)) &&
                  status.st_mtim.tv_sec == json_integer_value(json_array_get(file, 2)) &&
                  status.st_mtim.tv_nsec == json_integer_value(json_array_get(file, 3));
        wg_text_free(&path);
    }
    return current;
}

static json_t *cached_answer(WgCacheKey key) {
    WgText text = {0};
    json_t *answer = wg_cache_get(key, &text) ? json_loadb(text.items, text.count, 0, NULL) : NULL;
    wg_text_free(&text);
    if (is_current(answer))
        return answer;
    json_decref(answer);
    return NULL;
}

// An answer without files says only why there is none, and is not kept.
static json_t *fresh_answer(WgCacheKey key, const char *const *argv) {
    WgToolResult result;
    WgError error;
    if (!wg_tool_run(argv, NULL, 0, &result, &error))
        return json_pack("{s:s}", "doubt", "the process that reads the source could not be started");
    json_t *answer = json_loadb(wg_text_string(&result.product), result.product.count, 0, NULL);
    if (json_object_get(answer, "files"))
        wg_cache_put(key, &result.product);
    wg_tool_result_free(&result);
    return answer ?: json_pack("{s:s}", "doubt", "libclang failed while it read the source");
}

static const json_t *answer_to(const char *const *argv) {
    WgCacheKey key = {0};
    wg_cache_key_add_program(&key, argv[0]);
    for (const char *const *word = argv; *word; word++)
        wg_cache_key_add(&key, *word, strlen(*word) + 1);
    static const char *const choosers[] = {"WARPGRIND_LIBCLANG", "WARPGRIND_TOOLS", "CUDA_HOME",
                                           "CUDA_PATH",          "CPATH",           "CPLUS_INCLUDE_PATH"};
    for (size_t i = 0; i < sizeof choosers / sizeof *choosers; i++) {
        const char *value = getenv(choosers[i]) ?: "";
        wg_cache_key_add(&key, value, strlen(value) + 1);
    }
    json_t *answer = wg_map_get(&known.answers, &key, sizeof key);
    if (answer)
        return answer;
    int lock = wg_cache_lock(key);
    answer = cached_answer(key) ?: fresh_answer(key, argv);
    wg_cache_unlock(lock);
    if (answer && wg_map_put(&known.answers, &key, sizeof key, answer))
        return answer;
    json_decref(answer);
    return NULL;
}

// The words are those that clang/reader.h describes. Only flags depend on the folder.
static const json_t *ask(const Question *question) {
    WgArena arena = {0};
    WgWords words = {.arena = &arena};
    wg_words_add(&words, getenv(READER_VARIABLE), "");
    wg_words_add(&words, "source-facts", "");
    wg_words_add(&words, question->unit, "");
    wg_words_add(&words, wg_arena_printf(&arena, "%u", question->sm), "");
    wg_words_add(&words, question->instance, "");
    if (question->flags)
        wg_words_add(&words, question->folder, "");
    for (size_t i = 0; question->flags && i < question->flags->we_wordc; i++)
        wg_words_add(&words, question->flags->we_wordv[i], "");
    const json_t *answer =
        !words.failed && WG_PUSH(&words.list, NULL) ? answer_to((const char *const *)words.list.items) : NULL;
    free((void *)words.list.items);
    wg_arena_free(&arena);
    return answer;
}

static uint32_t find_file(const json_t *files, const char *name) {
    for (uint32_t i = 0; i < json_array_size(files); i++)
        if (!strcmp(json_string_value(json_array_get(json_array_get(files, i), 0)) ?: "", name))
            return i;
    return UINT32_MAX;
}

// Files are listed by their real paths. Most paths are such already, and resolving one is slow.
static uint32_t file_number(const json_t *files, const char *path) {
    uint32_t found = *path ? find_file(files, path) : UINT32_MAX;
    char real[PATH_MAX];
    if (found != UINT32_MAX || !realpath(path, real))
        return found;
    WgText name = {0};
    wg_unicode_add_bytes(&name, real, strlen(real));
    found = name.count ? find_file(files, name.items) : UINT32_MAX;
    wg_text_free(&name);
    return found;
}

uint32_t wg_facts_file(const WgKernelFacts *facts, const char *path) {
    return file_number(facts->files, path);
}

static const json_t *kernel_in(const json_t *answer, const char *name) {
    return json_object_get(json_object_get(answer, "kernels"), name);
}

// The answer of the first of the build's units that has the kernel, or NULL. A build that names no unit
// stands for any.
static const json_t *ask_build(Question *question, const char *name, const char *file, bool *names_units) {
    const wordexp_t *flags = question->flags;
    for (size_t at = 0; at < flags->we_wordc;) {
        WgNvccItem item = wg_nvcc_item(flags->we_wordv, flags->we_wordc, &at);
        if (!wg_nvcc_item_is_cuda_file(item))
            continue;
        *names_units = true;
        question->unit = item.value;
        const json_t *answer = ask(question);
        if (kernel_in(answer, name) && file_number(json_object_get(answer, "files"), file) != UINT32_MAX)
            return answer;
    }
    return NULL;
}

static const json_t *ask_database(const char *name, const char *file, uint32_t sm) {
    WgCompileCommands commands = {0};
    const json_t *answer = NULL;
    if (getenv(DATABASE_VARIABLE))
        wg_database_commands(getenv(DATABASE_VARIABLE), file, &commands);
    for (size_t i = 0; !answer && i < commands.count; i++) {
        wordexp_t flags;
        if (wordexp(wg_text_string(&commands.items[i].line), &flags, WRDE_NOCMD))
            continue;
        Question question = {
            .instance = "", .sm = sm, .flags = &flags, .folder = wg_text_string(&commands.items[i].folder)};
        answer = ask_build(&question, name, file, &(bool){false});
        wordfree(&flags);
    }
    wg_compile_commands_free(&commands);
    return answer;
}

// A header is compiled by itself when it is not known what includes it.
static const json_t *find_answer(const char *name, const char *file, uint32_t sm, bool *is_vouched_for) {
    wordexp_t flags;
    const char *line = getenv(FLAGS_VARIABLE);
    bool is_split = line && !wordexp(line, &flags, WRDE_NOCMD), names_units = false;
    Question question = {.instance = "",
                         .sm = sm,
                         .flags = is_split ? &flags : NULL,
                         .folder = getenv(FOLDER_VARIABLE) ?: "/"};
    const json_t *answer =
        is_split ? ask_build(&question, name, file, &names_units) : ask_database(name, file, sm);
    char real[PATH_MAX];
    if (!answer && realpath(file, real)) {
        question.unit = real;
        question.flags = names_units ? NULL : question.flags;
        answer = ask(&question);
        question.instance = name;
        if (json_object_get(answer, "files") && !kernel_in(answer, name) && strchr(name, '<') &&
            known.instantiations++ < MOST_INSTANTIATIONS)
            answer = ask(&question);
    }
    *is_vouched_for = question.flags;
    if (is_split)
        wordfree(&flags);
    return answer;
}

// ---- Reading an answer ----

static uint32_t number(const json_t *object, const char *key) {
    return (uint32_t)json_integer_value(json_object_get(object, key));
}

static const char *string(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key)) ?: "";
}

// The item of a list whose index is under `key`, or NULL.
static const void *item_at(const json_t *object, const char *key, const void *items, size_t count,
                           size_t size) {
    return json_is_integer(json_object_get(object, key)) && number(object, key) < count
               ? (const char *)items + number(object, key) * size
               : NULL;
}

static bool read_variables(const json_t *list, const WgDeclaredVariable **all, size_t *count) {
    WgDeclaredVariable *variables =
        wg_arena_alloc(&known.arena, json_array_size(list) + 1, sizeof *variables);
    *all = variables;
    for (size_t i = 0; variables && i < json_array_size(list); i++) {
        const json_t *object = json_array_get(list, i);
        variables[i] = (WgDeclaredVariable){.name = string(object, "name"),
                                            .full_name = string(object, "full_name"),
                                            .bytes = number(object, "bytes")};
        if (wg_declaration_read(json_object_get(object, "declaration"), &known.arena,
                                &variables[i].declaration))
            return false;
        ++*count;
    }
    return variables;
}

static bool read_parts(const json_t *list, WgKernelFacts *facts) {
    WgVariablePart *parts = wg_arena_alloc(&known.arena, json_array_size(list) + 1, sizeof *parts);
    facts->parts = parts;
    for (size_t i = 0; parts && i < json_array_size(list); i++) {
        const json_t *object = json_array_get(list, i);
        parts[i] = (WgVariablePart){
            .name = string(object, "name"),
            .parent = item_at(object, "parent", parts, i, sizeof *parts),
            .variable = item_at(object, "variable", facts->variables, facts->variable_count,
                                sizeof *facts->variables),
            .start = json_object_get(object, "start"),
            .bytes = number(object, "bytes"),
            .period = number(object, "period"),
            .is_carved = json_is_true(json_object_get(object, "carved")),
            .is_bounded = json_is_true(json_object_get(object, "bounded")),
        };
        if (!parts[i].variable ||
            wg_declaration_read(json_object_get(object, "declaration"), &known.arena, &parts[i].declaration))
            return false;
        facts->part_count++;
    }
    return parts;
}

static bool read_access(const json_t *object, const WgKernelFacts *facts, WgSourceAccess *access) {
    const json_t *list = json_object_get(object, "statements");
    WgLineRange *statements = wg_arena_alloc(&known.arena, json_array_size(list) + 1, sizeof *statements);
    for (size_t i = 0; statements && i < json_array_size(list); i++) {
        const json_t *range = json_array_get(list, i);
        statements[i] = (WgLineRange){number(range, "file"), number(range, "first"), number(range, "last")};
    }
    *access = (WgSourceAccess){
        .statements = statements,
        .depth = json_array_size(list),
        .part = item_at(object, "part", facts->parts, facts->part_count, sizeof *facts->parts),
        .writes = json_is_true(json_object_get(object, "writes")),
        .is_cast = json_is_true(json_object_get(object, "cast")),
        .bytes = number(object, "bytes"),
        .arm = number(object, "arm"),
        .indices = json_object_get(object, "indices"),
    };
    return statements;
}

static bool read_kernel(const json_t *kernel, WgKernelFacts *facts) {
    const json_t *list = json_object_get(kernel, "accesses");
    WgSourceAccess *accesses = wg_arena_alloc(&known.arena, json_array_size(list) + 1, sizeof *accesses);
    facts->accesses = accesses;
    bool done =
        accesses &&
        read_variables(json_object_get(kernel, "parameters"), &facts->parameters, &facts->parameter_count) &&
        read_variables(json_object_get(kernel, "variables"), &facts->variables, &facts->variable_count) &&
        read_parts(json_object_get(kernel, "parts"), facts);
    while (done && facts->access_count < json_array_size(list)) {
        done = read_access(json_array_get(list, facts->access_count), facts, &accesses[facts->access_count]);
        facts->access_count++;
    }
    return done;
}

// `warpgrind` itself runs PTX files and Python compiles as it goes, so their ages say nothing.
static bool is_newer_than_program(const json_t *files) {
    struct stat program, reader;
    if (strstr(program_invocation_short_name, "python") || stat("/proc/self/exe", &program) ||
        stat(getenv(READER_VARIABLE) ?: "", &reader) || program.st_ino == reader.st_ino)
        return false;
    for (size_t i = 0; i < json_array_size(files); i++)
        if (json_integer_value(json_array_get(json_array_get(files, i), 2)) > program.st_mtim.tv_sec)
            return true;
    return false;
}

static WgKernelFacts *learn(const char *name, const char *file, uint32_t sm) {
    WgKernelFacts *facts = wg_arena_alloc(&known.arena, 1, sizeof *facts);
    if (!facts)
        return NULL;
    bool is_vouched_for = false;
    const json_t *answer = getenv(READER_VARIABLE) ? find_answer(name, file, sm, &is_vouched_for) : NULL;
    const json_t *kernel = kernel_in(answer, name);
    facts->files = json_object_get(answer, "files");
    facts->is_found = kernel && read_kernel(kernel, facts);
    facts->doubt = json_string_value(json_object_get(answer, "doubt") ?: json_object_get(kernel, "doubt"));
    if (!facts->is_found)
        *facts = (WgKernelFacts){.doubt = facts->doubt
                                              ?: answer ? "libclang does not find the kernel in its source"
                                                        : "the source cannot be read"};
    else if (!facts->doubt && !is_vouched_for && is_newer_than_program(facts->files))
        facts->doubt = "the source is newer than the program";
    return facts;
}

const WgKernelFacts *wg_kernel_facts(const char *name, const char *file, uint32_t sm) {
    WgText key = {0};
    wg_text_printf(&key, "%u %s\n%s", sm, name, file);
    pthread_mutex_lock(&known.lock);
    WgKernelFacts *facts = key.failed ? NULL : wg_map_get(&known.kernels, key.items, key.count);
    if (!facts && !key.failed && (facts = learn(name, file, sm)) &&
        !wg_map_put(&known.kernels, key.items, key.count, facts))
        facts = NULL;
    pthread_mutex_unlock(&known.lock);
    wg_text_free(&key);
    return facts;
}

// ---- Using the facts ----

static bool have_one_shape(const WgDeclaration *a, const WgDeclaration *b) {
    return a->type && b->type && !strcmp(a->type, b->type) && a->rank == b->rank &&
           !memcmp(a->dimensions, b->dimensions, sizeof a->dimensions);
}

// With a `full_name`, among those that have it. Declarations of one `extern` array may stand for each other.
static const WgDeclaredVariable *only_match(const WgKernelFacts *facts, const WgSharedVariable *variable,
                                            const char *full_name) {
    const WgDeclaredVariable *found = NULL;
    for (const WgDeclaredVariable *at = facts->variables; at < facts->variables + facts->variable_count;
         at++) {
        if (strcmp(at->name, variable->name) != 0 || at->bytes != (variable->dynamic ? 0 : variable->bytes) ||
            (full_name && strcmp(at->full_name, full_name) != 0))
            continue;
        if (found && !(variable->dynamic && have_one_shape(&found->declaration, &at->declaration)))
            return NULL;
        found = found ?: at;
    }
    return found;
}

const WgDeclaredVariable *wg_facts_variable(const WgKernelFacts *facts, const WgSharedVariable *variable) {
    WgArena arena = {0};
    const WgDeclaredVariable *found =
        only_match(facts, variable, NULL)
            ?: only_match(facts, variable, wg_demangle(variable->symbol, &arena));
    wg_arena_free(&arena);
    return found;
}

bool wg_may_have_parts(const WgKernelFacts *facts) {
    for (size_t i = 0; i < facts->part_count; i++) {
        const WgVariablePart *part = &facts->parts[i];
        if (part->is_carved || part->is_bounded || !part->declaration.type || part->declaration.is_struct)
            return true;
    }
    return !facts->is_found;
}

bool wg_facts_remark(const WgKernelFacts *facts, WgRecord *record) {
    WgText message = {0};
    wg_text_printf(&message, "overruns inside shared variables%s, as %s",
                   facts->is_found ? "" : " (and elements are given by byte offset)", facts->doubt);
    bool done = !message.failed &&
                wg_record_remark(record, &(WgRemark){.kind = WG_REMARK_UNCHECKED, .message = message.items});
    wg_text_free(&message);
    return done;
}
