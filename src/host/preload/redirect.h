// Takes over the CUDA runtime that nvcc and CMake link statically, in a program that is already built.
//
// The runtime's functions are local symbols, out of the dynamic linker's reach, so each gets a jump written
// at its start. That must happen before the object's constructors register its kernels. A preloaded library
// gets there in time by exporting __gmon_start__, which the start-up code of every object calls, under dlopen
// too.
#pragma once

#include "base/error.h"

// The replacement for a function of CUDA 13's runtime or CUDA 12's, or NULL to leave it alone. Asked of names
// that start with "cuda", "__cuda", "cublas" or "curand".
typedef void *WgReplacement(const char *name, bool of_cuda12);

// Redirects the functions of the loaded object that holds `address`. They are found by their symbols or, in
// a stripped object, by their code (stripped.h).
bool wg_redirect_object(const void *address, WgReplacement *replacement, WgError *error);
// The name of a static runtime's function that had no replacement, if `address` lies in one; otherwise NULL.
const char *wg_unreplaced_function_at(const void *address);
