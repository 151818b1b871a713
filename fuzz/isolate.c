// Inputs name files, which the product would read. These functions keep it to a folder of its own.
#include "fuzz.h"

#include <ctype.h>
#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char folder[PATH_MAX];

static void remove_folder(void) {
    rmdir(folder);
}

void fuzz_isolate(void) {
    const char *temporary = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/warpgrind-fuzz-XXXXXX", temporary ? temporary : "/tmp");
    if (!mkdtemp(folder) || chdir(folder) || setenv("WARPGRIND_TOOLS", folder, 1) || atexit(remove_folder))
        err(1, "%s", folder);
}

void fuzz_confine_paths(char *input, size_t size) {
    for (size_t i = 0; i < size; i++) {
        // PTX and JSON can also spell a slash as a number.
        bool escapes = input[i] == '\\' && (input[i + 1] == 'u' || isdigit((unsigned char)input[i + 1]));
        if (input[i] == '/' || escapes)
            input[i] = '_';
    }
}
