// What the user's nvcc command line means for libclang, and for a patched copy of the program.
#pragma once

#include "advice/edit/patch.h"
#include "advice/edit/syntax.h"

typedef struct WgBuild {
    char *const *words; // sources and flags
    size_t count;
} WgBuild;

// Parses each .cu file as device code for `sm`. One that does not exist is left for nvcc to complain of.
bool wg_build_parse(WgBuild build, const WgLibclang *clang, const char *toolkit, uint32_t sm,
                    WgSyntax *syntax, WgError *error);

// Copies every source beneath `folder`, at its whole absolute path, so that files find one another as before;
// and patches the copies. `copy` is the command line that builds them, in `arena`.
bool wg_build_copy(WgBuild build, const WgSources *sources, const WgPatch *patch, const char *folder,
                   WgArena *arena, WgBuild *copy, WgError *error);
