// Finds the functions of a static CUDA runtime in an x86-64 object whose symbols were stripped.
//
// NVIDIA ships that runtime as one compiled file, so its code is the same in every program. The table for
// unwinding, which stripping keeps, tells where each function starts. Each function of the API first asks for
// the runtime's state, and then loads its own name, for profilers. Those that only nvcc's code calls have no
// such name, but stand together in an order that is the same from CUDA 12.0 to 13.2.
#pragma once

#include "base/vec.h"

#include <gelf.h>

typedef struct WgFoundFunction {
    const char *name; // lasts as long as the Elf
    uint64_t address; // as a symbol would give it
} WgFoundFunction;

typedef WG_VEC(WgFoundFunction) WgFoundFunctions;

// Adds nothing unless the whole pattern is certain. False when memory runs out.
bool wg_find_stripped_runtime(Elf *elf, WgFoundFunctions *functions);
