// Calls nvcc on the user's sources, with the user's flags.
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "warpgrind.h"

typedef struct WgCompilation {
    char *const *words; // files and flags, as the user gave them
    size_t count;
    // To compile for. The user's own -arch and -gencode, and -o, are left out.
    const WgArch *arch;
    bool quiet;   // nvcc's messages go nowhere
    bool for_gpu; // adds machine code, and keeps NVIDIA's own runtime
} WgCompilation;

// Whether nvcc takes this file, by its name; anything else is a program to run.
bool wg_is_source_file(const char *path);

// `chosen` is the name from --arch, or NULL: then the user's own -arch or -gencode decides, or the default.
const WgArch *wg_compile_arch(const char *chosen, char *const *words, size_t count, WgError *error);

// nvcc's messages go to standard error. The program is linked with the libcudart.so of `runtime_folder`, or
// with NVIDIA's static runtime if that is NULL. It holds PTX with line information.
bool wg_compile_program(const WgCompilation *compilation, const char *runtime_folder, const char *program,
                        WgError *error);
// Appends the PTX of the one source among the words to `ptx`.
bool wg_compile_ptx(const WgCompilation *compilation, WgText *ptx, WgError *error);
