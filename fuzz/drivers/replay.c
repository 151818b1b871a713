// usage: REPLAY FOLDER
// Runs a target on each file of the folder, then again and again with one allocation failing: the first, the
// second, and so on. Each such run must end with an error or with the same result. Sanitizers add the leaks.
//
// A file whose name starts with "bad-" must be refused, and any other accepted.
#include "base/file.h"
#include "fuzz.h"

#include <err.h>
#include <glob.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// Of a run with more allocations, an even sample fails, and every one when WARPGRIND_FAIL_ALL is set.
enum { FAILURES_TRIED = 150, MAX_INPUT = 1 << 24 };

static atomic_size_t allocations, failing_allocation;

static bool fails(void) {
    return ++allocations == failing_allocation;
}

// The linker sends the project's own calls here; see CMakeLists.txt.
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *old, size_t size);
void *__real_reallocarray(void *old, size_t count, size_t size);
void *__real_aligned_alloc(size_t alignment, size_t size);
void *__real_mmap(void *address, size_t size, int protection, int flags, int file, off_t offset);
char *__real_strdup(const char *text);
int __real_vasprintf(char **text, const char *format, va_list arguments);

void *__wrap_malloc(size_t size) {
    return fails() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size) {
    return fails() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *old, size_t size) {
    return fails() ? NULL : __real_realloc(old, size);
}

void *__wrap_reallocarray(void *old, size_t count, size_t size) {
    return fails() ? NULL : __real_reallocarray(old, count, size);
}

void *__wrap_aligned_alloc(size_t alignment, size_t size) {
    return fails() ? NULL : __real_aligned_alloc(alignment, size);
}

void *__wrap_mmap(void *address, size_t size, int protection, int flags, int file, off_t offset) {
    return fails() ? MAP_FAILED : __real_mmap(address, size, protection, flags, file, offset);
}

char *__wrap_strdup(const char *text) {
    return fails() ? NULL : __real_strdup(text);
}

int __wrap_vasprintf(char **text, const char *format, va_list arguments) {
    return fails() ? -1 : __real_vasprintf(text, format, arguments);
}

// `failing` counts from 1; with 0 no allocation fails.
static bool run(const WgText *input, size_t failing, WgText *result) {
    char *copy = __real_calloc(input->count + 1, 1);
    if (!copy)
        err(1, "calloc");
    memcpy(copy, wg_text_string(input), input->count);
    allocations = 0;
    failing_allocation = failing;
    bool accepted = fuzz_target(copy, input->count, result) && !result->failed;
    failing_allocation = 0;
    free(copy);
    return accepted;
}

static void replay(const char *path) {
    WgText input = {0}, expected = {0};
    WgError error;
    if (!wg_file_read(path, MAX_INPUT, &input, &error))
        errx(1, "%s", error.message);
    fprintf(stderr, "%s\n", path);
    bool accepted = run(&input, 0, &expected);
    if (accepted == !strncmp(basename(path), "bad-", strlen("bad-")))
        errx(1, "%s was %s", path, accepted ? "accepted" : "refused");
    size_t count = allocations, stride = getenv("WARPGRIND_FAIL_ALL") ? 1 : count / FAILURES_TRIED + 1;
    for (size_t failing = 1; failing <= count; failing += stride) {
        WgText result = {0};
        if (run(&input, failing, &result) &&
            (!accepted || strcmp(wg_text_string(&result), wg_text_string(&expected)) != 0))
            errx(1, "%s: when allocation %zu of %zu fails, the result is\n%s\ninstead of\n%s", path, failing,
                 count, wg_text_string(&result), accepted ? wg_text_string(&expected) : "an error");
        wg_text_free(&result);
    }
    wg_text_free(&input);
    wg_text_free(&expected);
}

int main(int argc, char **argv) {
    glob_t found;
    if (argc != 2 || chdir(argv[1]) || glob("*", 0, NULL, &found))
        errx(1, "give a folder with inputs in it");
    char *folder = get_current_dir_name();
    fuzz_isolate();
    for (size_t i = 0; i < found.gl_pathc; i++) {
        WgText path = {0};
        wg_text_printf(&path, "%s/%s", folder, found.gl_pathv[i]);
        replay(wg_text_string(&path));
        wg_text_free(&path);
    }
    free(folder);
    globfree(&found);
    return 0;
}
