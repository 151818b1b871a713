// Points nvcc's preprocessor options at a copy of the sources.
#include "advice/fix/build.h"

#include "base/file.h"
#include "results/source/flags.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// ---- For libclang ----

bool wg_build_parse(WgBuild build, const WgLibclang *clang, const char *toolkit, uint32_t sm,
                    WgSyntax *syntax, WgError *error) {
    WgArena arena = {0};
    WgWords flags = {.arena = &arena};
    wg_add_clang_flags(&flags, build.words, build.count, toolkit, sm);
    bool done = !flags.failed || wg_out_of_memory(error);
    for (size_t at = 0; done && at < build.count;) {
        WgNvccItem item = wg_nvcc_item(build.words, build.count, &at);
        if (wg_nvcc_item_is_cuda_file(item) && access(item.value, R_OK) == 0)
            done = wg_syntax_parse(syntax, clang, item.value, (const char *const *)flags.list.items,
                                   flags.list.count, error);
    }
    free((void *)flags.list.items);
    wg_arena_free(&arena);
    return done;
}

// ---- The copy ----

// `..` in a path is kept, since it may follow a symbolic link; more of them than the path is deep would climb
// out.
static bool stays_beneath(const char *path) {
    int depth = 0;
    for (const char *at = path; depth >= 0 && (at = strchr(at, '/')); at++)
        depth += strncmp(at, "/../", 4) == 0 ? -1 : strncmp(at, "/./", 3) != 0 && at[1] != '/';
    return depth >= 0;
}

static bool make_folders(char *path, size_t known_length, WgError *error) {
    for (char *slash = path + known_length; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        bool exists =
            mkdir(path, S_IRWXU) == 0 || errno == EEXIST || WG_FAIL(error, "%s: %s", path, strerror(errno));
        *slash = '/';
        if (!exists)
            return false;
    }
    return true;
}

static bool copy_source(WgSourceName name, const WgPatch *patch, const char *folder, WgArena *arena,
                        WgError *error) {
    if (!stays_beneath(name.path))
        return WG_FAIL(error, "%s: a path with so many `..` cannot be copied", name.path);
    char *path = wg_arena_printf(arena, "%s%s", folder, name.path);
    WgText text = {0};
    wg_patch_apply(patch, name.source, &text);
    bool done = path && !text.failed ? make_folders(path, strlen(folder), error) &&
                                           wg_file_replace(path, wg_text_string(&text), text.count, error)
                                     : wg_out_of_memory(error);
    wg_text_free(&text);
    return done;
}

// The copy of a file or folder, or NULL if there is none.
static const char *copy_of(WgWords *words, const char *folder, const char *path) {
    char current[PATH_MAX] = "";
    if (*path != '/' && !getcwd(current, sizeof current))
        return NULL;
    const char *copy = wg_arena_printf(words->arena, "%s%s%s%s", folder, current, *current ? "/" : "", path);
    words->failed |= !copy;
    return copy && access(copy, F_OK) == 0 ? copy : NULL;
}

static void add_option(WgWords *words, const WgNvccOption *option, const char *value) {
    wg_words_add(words, option->name, "");
    wg_words_add(words, value, "");
}

// A folder's original follows its copy, for headers that only nvcc reads.
static void add_copied_item(WgWords *words, const char *folder, WgNvccItem item) {
    if (!item.option) {
        const char *copy = wg_nvcc_item_is_cuda_file(item) ? copy_of(words, folder, item.value) : NULL;
        wg_words_add(words, copy ? copy : item.value, "");
    } else if (!item.option->is_path) {
        add_option(words, item.option, item.value);
    } else {
        for (const char *path; (path = wg_words_next_value(words, &item.value));) {
            const char *copy = copy_of(words, folder, path);
            if (copy)
                add_option(words, item.option, copy);
            if (!copy || strcmp(item.option->name, "-include") != 0)
                add_option(words, item.option, path);
        }
    }
}

// Likewise the original folder of each source, which the compiler would have searched by itself.
static void add_original_folders(WgWords *words, WgBuild build) {
    for (size_t at = 0; at < build.count;) {
        WgNvccItem item = wg_nvcc_item(build.words, build.count, &at);
        const char *slash = strrchr(item.value, '/');
        if (wg_nvcc_item_is_cuda_file(item) && !strchr(item.value, ','))
            wg_words_add(words, "-I",
                         slash ? wg_arena_strndup(words->arena, item.value, slash + 1 - item.value) : ".");
    }
}

bool wg_build_copy(WgBuild build, const WgSources *sources, const WgPatch *patch, const char *folder,
                   WgArena *arena, WgBuild *copy, WgError *error) {
    for (size_t i = 0; i < sources->names.count; i++)
        if (!copy_source(sources->names.items[i], patch, folder, arena, error))
            return false;
    WgWords words = {.arena = arena};
    for (size_t at = 0; at < build.count;)
        add_copied_item(&words, folder, wg_nvcc_item(build.words, build.count, &at));
    add_original_folders(&words, build);
    *copy = (WgBuild){wg_arena_copy(arena, (const void *)words.list.items, words.list.count, sizeof(char *)),
                      words.list.count};
    free((void *)words.list.items);
    return (copy->words && !words.failed) || wg_out_of_memory(error);
}
