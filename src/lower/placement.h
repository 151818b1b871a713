// Where a kernel's shared variables lie.
#pragma once

#include "ptx/module.h"

typedef struct WgPlacedVariable {
    const WgVariable *variable;
    uint32_t offset;
    bool is_dynamic; // each `extern` array starts at `dynamic_offset`, and the launch gives its size
} WgPlacedVariable;

typedef struct WgPlacement {
    const WgPlacedVariable *variables; // those that the kernel or its callees name, by offset
    uint32_t count;
    uint32_t first_offset; // the bytes before it are the system's
    uint32_t static_bytes;
    uint32_t dynamic_offset;
} WgPlacement;

bool wg_place_shared(const WgModule *module, const WgFunction *kernel, unsigned sm, WgArena *arena,
                     WgPlacement *placement, WgError *error);
