// Reads nvcc's preprocessor options, and points them at a copy of the sources.
#include "advice/fix/build.h"

#include "base/bits.h"
#include "base/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct Option {
    const char *name, *long_name; // clang knows the first
    bool is_path;
} Option;

static const Option options[] = {
    {"-I", "--include-path", true},      {"-isystem", "--system-include", true},
    {"-include", "--pre-include", true}, {"-D", "--define-macro", false},
    {"-U", "--undefine-macro", false},   {"-std", "--std", false},
};

// One word of a command line, or an option with its value.
typedef struct Item {
    const Option *option; // NULL for any other word
    const char *value;    // or the word
} Item;

typedef struct Words {
    WG_VEC(char *) list;
    WgArena *arena;
    bool failed;
} Words;

static void add(Words *words, const char *first, const char *second) {
    char *word = first && second ? wg_arena_printf(words->arena, "%s%s", first, second) : NULL;
    words->failed |= !word || !WG_PUSH(&words->list, word);
}

// "-I dir", "-I=dir" and "-Idir".
static Item read_item(WgBuild build, size_t *at) {
    const char *word = build.words[(*at)++];
    for (size_t i = 0; i < 2 * WG_COUNT(options); i++) {
        const char *name = i % 2 ? options[i / 2].long_name : options[i / 2].name;
        size_t length = strlen(name);
        if (strncmp(word, name, length) != 0)
            continue;
        if (!word[length] && *at < build.count)
            return (Item){&options[i / 2], build.words[(*at)++]};
        if (word[length] == '=' || (word[length] && length == 2))
            return (Item){&options[i / 2], word + length + (word[length] == '=')};
    }
    return (Item){NULL, word};
}

// nvcc takes lists between commas. Gives the next of one, or NULL at its end.
static const char *next_value(Words *words, const char **list) {
    if (!**list)
        return NULL;
    size_t length = strcspn(*list, ",");
    const char *value = wg_arena_strndup(words->arena, *list, length);
    *list += length + ((*list)[length] == ',');
    words->failed |= !value;
    return value;
}

static bool is_cuda_file(Item item) {
    const char *ending = strrchr(item.value, '.');
    return !item.option && item.value[0] != '-' && ending && strcmp(ending, ".cu") == 0;
}

// ---- For libclang ----

static void add_clang_flags(Words *flags, WgBuild build, const char *toolkit, uint32_t sm) {
    enum { OLDEST_SM = 75, HOPPER = 90 };
    static const char *const fixed[] = {"-xcuda", "--cuda-device-only", "-nocudalib", "-std=c++17",
                                        "-w",     "-ferror-limit=0"};
    for (size_t i = 0; i < WG_COUNT(fixed); i++)
        add(flags, fixed[i], "");
    // For a toolkit newer than it knows, clang would look for the launch functions of CUDA 9 and drop every
    // launch.
    add(flags, "-Xclang", "");
    add(flags, "-target-sdk-version=12.0", "");
    add(flags, "--cuda-path=", toolkit);
    add(flags, wg_arena_printf(flags->arena, "--cuda-gpu-arch=sm_%u", WG_MAX(sm, OLDEST_SM)),
        sm == HOPPER ? "a" : "");
    for (size_t at = 0; at < build.count;) {
        Item item = read_item(build, &at);
        for (const char *value; item.option && (value = next_value(flags, &item.value));)
            add(flags, strcmp(item.option->name, "-std") == 0 ? "-std=" : item.option->name, value);
    }
    add(flags, wg_arena_printf(flags->arena, "-isystem%s", toolkit), "/include");
    add(flags, wg_arena_printf(flags->arena, "-isystem%s", toolkit), "/include/cccl");
}

bool wg_build_parse(WgBuild build, const WgLibclang *clang, const char *toolkit, uint32_t sm,
                    WgSyntax *syntax, WgError *error) {
    WgArena arena = {0};
    Words flags = {.arena = &arena};
    add_clang_flags(&flags, build, toolkit, sm);
    bool done = !flags.failed || wg_out_of_memory(error);
    for (size_t at = 0; done && at < build.count;) {
        Item item = read_item(build, &at);
        if (is_cuda_file(item) && access(item.value, R_OK) == 0)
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
static const char *copy_of(Words *words, const char *folder, const char *path) {
    char current[PATH_MAX] = "";
    if (*path != '/' && !getcwd(current, sizeof current))
        return NULL;
    const char *copy = wg_arena_printf(words->arena, "%s%s%s%s", folder, current, *current ? "/" : "", path);
    words->failed |= !copy;
    return copy && access(copy, F_OK) == 0 ? copy : NULL;
}

static void add_option(Words *words, const Option *option, const char *value) {
    add(words, option->name, "");
    add(words, value, "");
}

// A folder's original follows its copy, for headers that only nvcc reads.
static void add_copied_item(Words *words, const char *folder, Item item) {
    if (!item.option) {
        const char *copy = is_cuda_file(item) ? copy_of(words, folder, item.value) : NULL;
        add(words, copy ? copy : item.value, "");
    } else if (!item.option->is_path) {
        add_option(words, item.option, item.value);
    } else {
        for (const char *path; (path = next_value(words, &item.value));) {
            const char *copy = copy_of(words, folder, path);
            if (copy)
                add_option(words, item.option, copy);
            if (!copy || strcmp(item.option->name, "-include") != 0)
                add_option(words, item.option, path);
        }
    }
}

// Likewise the original folder of each source, which the compiler would have searched by itself.
static void add_original_folders(Words *words, WgBuild build) {
    for (size_t at = 0; at < build.count;) {
        Item item = read_item(build, &at);
        const char *slash = strrchr(item.value, '/');
        if (is_cuda_file(item) && !strchr(item.value, ','))
            add(words, "-I",
                slash ? wg_arena_strndup(words->arena, item.value, slash + 1 - item.value) : ".");
    }
}

bool wg_build_copy(WgBuild build, const WgSources *sources, const WgPatch *patch, const char *folder,
                   WgArena *arena, WgBuild *copy, WgError *error) {
    for (size_t i = 0; i < sources->names.count; i++)
        if (!copy_source(sources->names.items[i], patch, folder, arena, error))
            return false;
    Words words = {.arena = arena};
    for (size_t at = 0; at < build.count;)
        add_copied_item(&words, folder, read_item(build, &at));
    add_original_folders(&words, build);
    *copy = (WgBuild){wg_arena_copy(arena, (const void *)words.list.items, words.list.count, sizeof(char *)),
                      words.list.count};
    free((void *)words.list.items);
    return (copy->words && !words.failed) || wg_out_of_memory(error);
}
