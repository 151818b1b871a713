// What a kernel's code may do that matters beyond its own launch.
#pragma once

#include "isa/ptx/module.h"

typedef struct WgKernelHabits {
    bool fences;      // for the whole device, or acquires or releases so
    bool uses_flags;  // has a volatile or relaxed load or store that may be global
    bool has_atomics; // that may be global
    bool reads_clock; // or the launch's number
    bool uses_tensor_maps, edits_tensor_maps;
} WgKernelHabits;

// Of the kernel and all that it may call. False when memory runs out.
bool wg_find_habits(const WgModule *module, const WgFunction *kernel, WgKernelHabits *habits);
