// Where a kernel's shared variables lie: where NVIDIA's tools put them.
#pragma once

#include "isa/ptx/module.h"

typedef struct WgPlacedVariable {
    const WgVariable *variable;
    uint32_t offset;
    // An `extern` array, whose size the launch gives. It starts at `dynamic_offset`, or before it if another
    // such array is more strictly aligned.
    bool is_dynamic;
} WgPlacedVariable;

typedef struct WgPlacement {
    const WgPlacedVariable *variables; // those that the kernel or its callees name, by offset
    uint32_t count;
    uint32_t first_offset; // the bytes before it are the system's
    uint32_t static_bytes; // as ptxas counts them: with the padding before dynamic memory
    uint32_t dynamic_offset;
} WgPlacement;

bool wg_place_shared(const WgModule *module, const WgFunction *kernel, unsigned sm, WgArena *arena,
                     WgPlacement *placement, WgError *error);
