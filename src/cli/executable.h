// What the command needs to know of a built program before it starts it.
#pragma once

#include <stdbool.h>

typedef struct WgExecutable {
    bool is_static_cuda; // it holds kernels and has no dynamic loader, so nothing can be preloaded into it
    bool needs_cublas;   // as a shared library of its own, and not through another
} WgExecutable;

// All false for a file that cannot be read as ELF.
WgExecutable wg_examine_executable(const char *path);
