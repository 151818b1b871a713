#include "base/tools.h"

#include "base/bits.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

// ---- Finding ----

static bool fits(int length) {
    return length >= 0 && length < PATH_MAX;
}

bool wg_cache_path(const char *name, WgPath *path) {
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (cache && *cache)
        return fits(snprintf(path->text, PATH_MAX, "%s/warpgrind/%s", cache, name));
    return home && *home && fits(snprintf(path->text, PATH_MAX, "%s/.cache/warpgrind/%s", home, name));
}

void wg_make_folders_above(WgPath *path) {
    for (char *slash = path->text; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path->text, 0700);
        *slash = '/';
    }
}

static bool is_program(const WgPath *path) {
    struct stat status;
    return !stat(path->text, &status) && S_ISREG(status.st_mode) && !access(path->text, X_OK);
}

// The folder above its `bin`.
static bool prefix_of(const WgPath *nvcc, WgPath *prefix) {
    if (!realpath(nvcc->text, prefix->text))
        return false;
    for (int level = 0; level < 2; level++) {
        char *slash = strrchr(prefix->text, '/');
        if (!slash)
            return false;
        *slash = '\0';
    }
    return true;
}

// Conda keeps a toolkit's headers and libraries only under `targets`.
static bool find_in_prefix(const WgPath *prefix, const char *folder, const char *name, WgPath *path) {
    static const char *const targets[] = {"", "/targets/x86_64-linux", "/targets/sbsa-linux"};
    for (size_t i = 0; i < WG_COUNT(targets); i++)
        if (fits(snprintf(path->text, PATH_MAX, "%s%s/%s/%s", prefix->text, targets[i], folder, name)) &&
            !access(path->text, R_OK))
            return true;
    return false;
}

// As opposed to a script that wraps one, which may outlive it.
static bool is_nvcc_of_toolkit(const WgPath *path) {
    WgPath prefix, header;
    return is_program(path) && prefix_of(path, &prefix) &&
           find_in_prefix(&prefix, "include", "cuda_runtime.h", &header);
}

typedef bool Test(const WgPath *path);

static bool find_in_list(const char *folders, const char *name, Test *suits, WgPath *path) {
    while (folders && *folders) {
        int length = (int)strcspn(folders, ":");
        if (length && fits(snprintf(path->text, PATH_MAX, "%.*s/%s", length, folders, name)) && suits(path))
            return true;
        folders += length + (folders[length] == ':');
    }
    return false;
}

static bool find_in_folder(const char *folder, const char *name, Test *suits, WgPath *path) {
    return fits(snprintf(path->text, PATH_MAX, "%s/%s", folder, name)) && suits(path);
}

static bool find_in_toolkit(const char *toolkit, const char *name, Test *suits, WgPath *path) {
    return toolkit && *toolkit && fits(snprintf(path->text, PATH_MAX, "%s/bin/%s", toolkit, name)) &&
           suits(path);
}

static bool find_anywhere(const char *name, Test *suits, WgPath *path) {
    WgPath cache;
    return find_in_toolkit(getenv("CUDA_HOME"), name, suits, path) ||
           find_in_toolkit(getenv("CUDA_PATH"), name, suits, path) ||
           find_in_list(getenv("PATH"), name, suits, path) ||
           find_in_list(getenv("WARPGRIND_MORE_TOOLS"), name, suits, path) ||
           find_in_toolkit("/usr/local/cuda", name, suits, path) ||
           (wg_cache_path("bin", &cache) && find_in_folder(cache.text, name, suits, path)) ||
           (wg_cache_path("cuda", &cache) && find_in_toolkit(cache.text, name, suits, path));
}

bool wg_tool_find(const char *name, WgPath *path) {
    const char *only = getenv("WARPGRIND_TOOLS");
    if (only)
        return find_in_list(only, name, is_program, path);
    WgPath nvcc, toolkit;
    if (!strcmp(name, "nvcc"))
        return find_anywhere(name, is_nvcc_of_toolkit, path) || find_anywhere(name, is_program, path);
    if (wg_tool_find("nvcc", &nvcc) && prefix_of(&nvcc, &toolkit) &&
        find_in_toolkit(toolkit.text, name, is_program, path))
        return true;
    return find_anywhere(name, is_program, path);
}

bool wg_toolkit_folder(WgPath *path) {
    WgPath nvcc, prefix;
    if (!wg_tool_find("nvcc", &nvcc) || !prefix_of(&nvcc, &prefix))
        return false;
    if (find_in_prefix(&prefix, "include", "cuda_runtime.h", path))
        path->text[strlen(path->text) - strlen("/include/cuda_runtime.h")] = '\0';
    else
        *path = prefix;
    return true;
}

bool wg_toolkit_library(const char *name, WgPath *path) {
    WgPath nvcc, prefix;
    return wg_tool_find("nvcc", &nvcc) && prefix_of(&nvcc, &prefix) &&
           (find_in_prefix(&prefix, "lib64", name, path) || find_in_prefix(&prefix, "lib", name, path));
}

// ---- Running ----

// The descriptors that a tool gets, by number. Its standard error is its standard output.
enum { TOOL_OUTPUT = 1, TOOL_INPUT = 3, TOOL_PRODUCT = 4, FIRST_FREE_DESCRIPTOR = 5 };

typedef struct ToolFiles {
    int input, output, product;
} ToolFiles;

// Numbered above the tool's own descriptors, so that handing one over cannot close another.
static int open_memory_file(void) {
    int low = memfd_create("warpgrind", MFD_CLOEXEC);
    if (low < 0)
        return -1;
    int high = fcntl(low, F_DUPFD_CLOEXEC, FIRST_FREE_DESCRIPTOR);
    close(low);
    return high;
}

static bool fill(int file, const char *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t written = pwrite(file, bytes + done, size - done, (off_t)done);
        if (written < 0 && errno != EINTR)
            return false;
        done += written > 0 ? (size_t)written : 0;
    }
    return true;
}

static bool drain(int file, WgText *text) {
    char chunk[1 << 14];
    ssize_t size;
    while ((size = pread(file, chunk, sizeof chunk, (off_t)text->count)) > 0 && !text->failed)
        wg_text_append(text, chunk, (size_t)size);
    return size == 0 && !text->failed;
}

static char **environment_without_preload(void) {
    size_t count = 0, kept = 0;
    while (environ && environ[count])
        count++;
    char **copy = (char **)calloc(count + 1, sizeof *copy);
    for (size_t i = 0; copy && i < count; i++)
        if (strncmp(environ[i], "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0)
            copy[kept++] = environ[i];
    return copy;
}

// Gives 0 or an errno value. The tool has a process group of its own, so that Ctrl-C, which the user's
// program may survive, does not turn into a failure of the tool.
static int spawn(const char *const *argv, const ToolFiles *files, pid_t *child) {
    char **environment = environment_without_preload();
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    bool ready = environment &&
                 !posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) &&
                 !posix_spawn_file_actions_adddup2(&actions, files->output, TOOL_OUTPUT) &&
                 !posix_spawn_file_actions_adddup2(&actions, files->output, STDERR_FILENO) &&
                 !posix_spawn_file_actions_adddup2(&actions, files->input, TOOL_INPUT) &&
                 !posix_spawn_file_actions_adddup2(&actions, files->product, TOOL_PRODUCT);
    int cause =
        ready ? posix_spawn(child, argv[0], &actions, &attributes, (char *const *)argv, environment) : ENOMEM;
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    free((void *)environment);
    return cause;
}

// A program that ignores SIGCHLD, or reaps every child, takes the status away. The tool has then ended all
// the same, and callers can tell from what it wrote how it went.
static bool ended_well(pid_t child) {
    int status = 0;
    while (waitpid(child, &status, 0) < 0)
        if (errno != EINTR)
            return true;
    return WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

bool wg_tool_run(const char *const *argv, const void *input, size_t input_size, WgToolResult *result,
                 WgError *error) {
    *result = (WgToolResult){0};
    ToolFiles files = {open_memory_file(), open_memory_file(), open_memory_file()};
    bool ready =
        files.input >= 0 && files.output >= 0 && files.product >= 0 && fill(files.input, input, input_size);
    pid_t child = 0;
    int cause = ready ? spawn(argv, &files, &child) : errno;
    if (!cause) {
        result->succeeded = ended_well(child);
        if (!drain(files.output, &result->output) || !drain(files.product, &result->product))
            cause = ENOMEM;
    }
    const int opened[] = {files.input, files.output, files.product};
    for (size_t i = 0; i < WG_COUNT(opened); i++)
        if (opened[i] >= 0)
            close(opened[i]);
    if (cause)
        wg_tool_result_free(result);
    return !cause || WG_FAIL(error, "cannot run %s: %s", argv[0], strerror(cause));
}

void wg_tool_result_free(WgToolResult *result) {
    wg_text_free(&result->output);
    wg_text_free(&result->product);
}
