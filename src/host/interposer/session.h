// What the interposer knows of the process: the code that it has loaded, which handle is which kernel, and
// the results so far. Every function may be called from any thread. What cannot go on ends the process.
#pragma once

#include "host/gpu/kernel.h"
#include "isa/tensor/map.h"

const WgDriver *wg_session_driver(void);

// `handle` is a CUmodule or a CUlibrary that the code at `caller` has just loaded.
void wg_session_add_image(const void *handle, const void *image, const void *caller);
void wg_session_add_file(const void *handle, const char *path);
// `handle` now stands for what `known` does: the module of a library, or the function of a kernel.
void wg_session_add_module(CUmodule handle, CUlibrary known);
void wg_session_add_function(CUfunction handle, CUkernel known);
// `handle` is the kernel `name` of `code`: a CUkernel if `is_library`, otherwise a CUfunction.
void wg_session_add_kernel(const void *handle, const void *code, const char *name, bool is_library);

void wg_session_add_map(const CUtensorMap *map, const WgTiledRequest *request);
void wg_session_move_map(const CUtensorMap *before, const CUtensorMap *after, const void *address);

// True if the launch has been made, as a rule with an instrumented kernel; otherwise the caller must pass it
// on.
bool wg_session_launch(const CUlaunchConfig *config, CUfunction handle, void **parameters, void **extra);
void wg_session_note_graph(void);
