// What the command needs to know of a built program before it starts it.
#pragma once

#include <stdbool.h>

// Whether it holds kernels and has no dynamic loader, so that nothing can be preloaded into it. False for a
// file that cannot be read as ELF.
bool wg_is_static_cuda_program(const char *path);
