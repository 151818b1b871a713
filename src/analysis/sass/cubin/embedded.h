// The PTX inside a cubin. With -lineinfo, ptxas keeps its input for profilers, with comments, .file and .loc
// blanked out. Two line tables bring those back: one leads from machine code to the PTX, and the other from
// machine code to the source.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

typedef struct WgEmbeddedPtx {
    WG_VEC(const char *) texts; // one for each file that was linked; none without -lineinfo
    const char *ptxas_flags;    // those that shaped the code, where the cubin tells; or NULL
} WgEmbeddedPtx;                // starts as {0}

// `size` may reach beyond the cubin's end. The strings are the arena's; free `texts.items` even on failure.
bool wg_cubin_ptx(const void *bytes, size_t size, WgArena *arena, WgEmbeddedPtx *ptx, WgError *error);
