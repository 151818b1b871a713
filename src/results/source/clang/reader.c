#include "results/source/clang/reader.h"

#include "base/cache.h"
#include "base/file.h"
#include "base/tools.h"
#include "results/record/json_write.h"
#include "results/record/unicode.h"
#include "results/source/clang/doubts.h"
#include "results/source/clang/walk.h"
#include "results/source/flags.h"
#include "results/source/library.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FILE_WORD, SM_WORD, INSTANCE_WORD, FOLDER_WORD, FIRST_FLAG };
enum { MOST_SOURCE_BYTES = 64 << 20, FOLDERS_SEARCHED = 4 };

typedef struct Finder {
    WgTranslationUnit *unit;
    json_t *files;
    WgMap visited; // functions, by their full names
    WG_VEC(WgClangCursor) pending, kernels;
    WG_VEC(WgLineRange) functions;
} Finder;

// ---- Parsing ----

// What nvcc declares and clang's own headers leave out. Templates give way to any that they do have.
static const char prelude_path[] = "/warpgrind/prelude.h";
static const char prelude[] =
    "#pragma clang system_header\n"
    "#define __CUDACC_VER_MAJOR__ (CUDA_VERSION / 1000)\n"
    "#define __CUDACC_VER_MINOR__ (CUDA_VERSION % 1000 / 10)\n"
    "#define _CG_CLUSTER_INTRINSICS_AVAILABLE\n"

    "#define WG_LOAD(name) template <class T> __device__ T name(const T *);\n"
    "#define WG_STORE(name) template <class T, class V> __device__ void name(T *, V);\n"
    "WG_LOAD(__ldca) WG_LOAD(__ldcg) WG_LOAD(__ldcs) WG_LOAD(__ldcv) WG_LOAD(__ldlu)\n"
    "WG_STORE(__stcg) WG_STORE(__stcs) WG_STORE(__stwb) WG_STORE(__stwt)\n"
    "#undef WG_LOAD\n#undef WG_STORE\n";

// Without the flags, headers are sought where projects keep them.
static void add_likely_folders(WgWords *flags, const char *file) {
    static const char *const places[] = {"", "/include", "/Common", "/common"};
    char *folder = wg_arena_strdup(flags->arena, file), *slash;
    for (int up = 0; folder && up < FOLDERS_SEARCHED && (slash = strrchr(folder, '/')) && slash > folder;
         up++) {
        *slash = '\0';
        for (size_t i = 0; i < sizeof places / sizeof *places; i++)
            wg_words_add(flags, wg_arena_printf(flags->arena, "-I%s", folder), places[i]);
    }
}

// Names "void scale<4>(float*)" after the file's own text, which makes the compiler instantiate it.
static void add_instance(WgText *source, const char *name) {
    size_t length = strlen(name);
    for (int depth = 0; length && (depth || name[length - 1] == ')');) {
        length--;
        depth += (name[length] == ')') - (name[length] == '(');
    }
    const char *template = name + (strncmp(name, "void ", 5) ? 0 : 5);
    wg_text_printf(source, "\ninline void warpgrind_instance() { void (*kernel)%s = %.*s; }\n", name + length,
                   (int)(name + length - template), template);
}

static void *parse_text(WgTranslationUnit *unit, void *index, const char *path, const WgText *text,
                        const WgWords *flags, unsigned options) {
    WgClangUnsavedFile unsaved[] = {{path, wg_text_string(text), text->count},
                                    {prelude_path, prelude, sizeof prelude - 1}};
    if (flags->failed || text->failed)
        return NULL;
    return unit->clang.parseTranslationUnit(index, path, (const char *const *)flags->list.items,
                                            (int)flags->list.count, unsaved, 2, options);
}

// CUDA's own headers take nine tenths of the time, so they are precompiled, once for each toolkit, target and
// language standard. False if that cannot be done.
static bool precompile(WgTranslationUnit *unit, void *index, const WgWords *flags, WgPath *path) {
    WgWords own = {.arena = &unit->arena};
    WgCacheKey key = {0};
    wg_cache_key_add_program(&key, unit->clang.path);
    for (size_t i = 0; i < flags->list.count; i++) {
        const char *flag = flags->list.items[i];
        if (fnmatch("-@([IDU]*|include*|isystem!(*/include|*/include/cccl))", flag, FNM_EXTMATCH)) {
            wg_words_add(&own, flag, "");
            wg_cache_key_add(&key, flag, strlen(flag) + 1);
        }
    }
    char name[64];
    snprintf(name, sizeof name, "headers-%016" PRIx64 ".pch", key.halves[0]);
    bool has_path = wg_cache_path(name, path);
    int lock = wg_cache_lock(key);
    if (has_path && lock >= 0 && access(path->text, R_OK)) {
        void *parsed = parse_text(unit, index, "/dev/null", &(WgText){0}, &own, WG_CLANG_FOR_SERIALIZATION);
        if (parsed)
            unit->clang.saveTranslationUnit(parsed, path->text, 0);
        unit->clang.disposeTranslationUnit(parsed);
    }
    wg_cache_unlock(lock);
    free((void *)own.list.items);
    return has_path && !access(path->text, R_OK);
}

// libclang refuses precompiled headers that have since changed.
static void parse_quickly(WgTranslationUnit *unit, void *index, const char *path, const WgText *text,
                          WgWords *flags) {
    WgPath headers;
    size_t count = flags->list.count;
    if (precompile(unit, index, flags, &headers)) {
        wg_words_add(flags, "-include-pch", "");
        wg_words_add(flags, headers.text, "");
        if (!(unit->parsed = parse_text(unit, index, path, text, flags, WG_CLANG_KEEP_GOING)))
            unlink(headers.text);
    }
    flags->list.count = count;
    unit->parsed = unit->parsed ?: parse_text(unit, index, path, text, flags, WG_CLANG_KEEP_GOING);
}

static bool parse(WgTranslationUnit *unit, void *index, char *const *words, size_t count, WgError *error) {
    WgPath toolkit;
    WgText source = {0};
    if (!wg_toolkit_folder(&toolkit))
        return WG_FAIL(error, "libclang needs the headers of a CUDA toolkit, and no nvcc was found");
    if (count > FOLDER_WORD && chdir(words[FOLDER_WORD]))
        return WG_FAIL(error, "the folder in which nvcc ran is gone");
    if (!wg_file_read(words[FILE_WORD], MOST_SOURCE_BYTES, &source, error)) {
        wg_text_free(&source);
        return false;
    }
    if (*words[INSTANCE_WORD])
        add_instance(&source, words[INSTANCE_WORD]);
    WgWords flags = {.arena = &unit->arena};
    size_t flag_count = count > FIRST_FLAG ? count - FIRST_FLAG : 0;
    wg_add_clang_flags(&flags, words + count - flag_count, flag_count, toolkit.text,
                       (uint32_t)strtoul(words[SM_WORD], NULL, 10));
    if (count <= FOLDER_WORD)
        add_likely_folders(&flags, words[FILE_WORD]);
    wg_words_add(&flags, "-include", prelude_path);
    parse_quickly(unit, index, words[FILE_WORD], &source, &flags);
    free((void *)flags.list.items);
    wg_text_free(&source);
    return unit->parsed || WG_FAIL(error, "libclang cannot parse %s", basename(words[FILE_WORD]));
}

static void add_file(void *file, WgClangLocation *stack, unsigned depth, void *context) {
    (void)stack, (void)depth;
    Finder *finder = context;
    WgTranslationUnit *unit = finder->unit;
    const WgLibclang *clang = &unit->clang;
    char real[PATH_MAX];
    struct stat status;
    size_t size = 0;
    const char *name = wg_tu_string(unit, clang->getFileName(file));
    if (!realpath(name, real) || stat(real, &status) ||
        clang->Location_isInSystemHeader(clang->getLocationForOffset(unit->parsed, file, 0)))
        return;
    const char *text = clang->getFileContents(unit->parsed, file, &size);
    for (size_t i = 0; i < unit->files.count; i++)
        if (unit->files.items[i].file == file)
            return;
    json_t *path = wg_tu_keep(unit, wg_json_bytes(real));
    WgIncludedFile entry = {file, json_string_value(path), wg_arena_strndup(&unit->arena, text ?: "", size),
                            wg_is_library_file(name)};
    finder->files = wg_json_append(finder->files, json_pack("[O,I,I,I]", path, (json_int_t)status.st_size,
                                                            (json_int_t)status.st_mtim.tv_sec,
                                                            (json_int_t)status.st_mtim.tv_nsec));
    unit->failed |= !entry.path || !entry.text || !WG_PUSH(&unit->files, entry);
}

// ---- Finding the kernels ----

// libclang lists no instance of a template, but leads to one from any code that names it.
static void reach(Finder *finder, WgClangCursor declaration) {
    WgTranslationUnit *unit = finder->unit;
    if (!wg_cursor_is_function(declaration) || !wg_tu_is_own(unit, declaration))
        return;
    WgClangCursor function = unit->clang.getCursorDefinition(declaration);
    if (!wg_cursor_is_function(function) ||
        wg_map_get(&finder->visited, (const void *)function.data, sizeof *function.data))
        return;
    unit->failed |= !wg_map_put(&finder->visited, (const void *)function.data, sizeof *function.data, finder);
    if (wg_tu_has_child(unit, function, WG_CURSOR_GLOBAL_ATTRIBUTE))
        unit->failed |= !WG_PUSH(&finder->kernels, function);
    else if (!wg_tu_has_child(unit, function, WG_CURSOR_DEVICE_ATTRIBUTE) ||
             function.kind != WG_CURSOR_FUNCTION)
        unit->failed |= !WG_PUSH(&finder->pending, function);
}

static int find_in_body(WgClangCursor cursor, WgClangCursor parent, void *context) {
    (void)parent;
    Finder *finder = context;
    if (cursor.kind == WG_CURSOR_NAME || cursor.kind == WG_CURSOR_CALL)
        reach(finder, finder->unit->clang.getCursorReferenced(cursor));
    return WG_CLANG_RECURSE;
}

static int find_in_file(WgClangCursor cursor, WgClangCursor parent, void *context) {
    Finder *finder = context;
    WgTranslationUnit *unit = finder->unit;
    if (!wg_tu_is_own(unit, cursor))
        return WG_CLANG_NEXT_SIBLING;
    if (!wg_cursor_is_function(cursor) && cursor.kind != WG_CURSOR_FUNCTION_TEMPLATE)
        return find_in_body(cursor, parent, context);
    unit->failed |= !WG_PUSH(&finder->functions, wg_tu_lines(unit, cursor));
    reach(finder, cursor);
    return WG_CLANG_NEXT_SIBLING;
}

// Flags in a file are not read.
static bool has_all_flags(char *const *words, size_t count) {
    for (size_t i = FIRST_FLAG; i < count; i++)
        if (strstr(words[i], "-optf") || strstr(words[i], "-options-file"))
            return false;
    return count > FOLDER_WORD;
}

static json_t *read_kernels(WgTranslationUnit *unit, bool has_flags) {
    const WgLibclang *clang = &unit->clang;
    Finder finder = {.unit = unit, .files = json_array()};
    clang->getInclusions(unit->parsed, add_file, &finder);
    clang->visitChildren(clang->getTranslationUnitCursor(unit->parsed), find_in_file, &finder);
    while (finder.pending.count)
        clang->visitChildren(finder.pending.items[--finder.pending.count], find_in_body, &finder);
    const char *doubt = wg_tu_doubt(unit, has_flags, finder.functions.items, finder.functions.count);
    json_t *kernels = json_object();
    for (size_t i = 0; i < finder.kernels.count; i++)
        kernels = wg_json_set(kernels, wg_tu_full_name(unit, finder.kernels.items[i]),
                              wg_walk_kernel(unit, finder.kernels.items[i]));
    wg_map_free(&finder.visited);
    free(finder.pending.items);
    free(finder.kernels.items);
    free(finder.functions.items);
    json_t *answer = json_pack("{s:o, s:o}", "files", finder.files, "kernels", kernels);
    return doubt ? wg_json_set(answer, "doubt", wg_json_bytes(doubt)) : answer;
}

void wg_read_source_facts(char *const *words, size_t count, WgText *answer) {
    WgTranslationUnit unit = {.kept = json_array()};
    WgError error;
    json_t *facts;
    if (count < FOLDER_WORD || !wg_libclang_load(&unit.clang, &error)) {
        facts = json_pack("{s:s}", "doubt",
                          "libclang 22 or newer was not found; `warpgrind doctor` says how to get it");
    } else {
        void *index = unit.clang.createIndex(false, false);
        facts = parse(&unit, index, words, count, &error)
                    ? read_kernels(&unit, has_all_flags(words, count))
                    : json_pack("{s:o}", "doubt", wg_json_bytes(error.message));
        unit.clang.disposeTranslationUnit(unit.parsed);
        unit.clang.disposeIndex(index);
    }
    wg_json_dump(answer, facts, JSON_COMPACT);
    answer->failed |= unit.failed;
    free(unit.files.items);
    free(unit.switched.items);
    free(unit.doubts.items);
    json_decref(unit.kept);
    wg_arena_free(&unit.arena);
}
