// The PTX in device code as programs hand it to CUDA: a fat binary, the wrapper that nvcc puts around one, a
// cubin, or plain text.
#pragma once

#include "base/vec.h"
#include "isa/ptx/module.h"

#define WG_FATBIN_MAGIC 0xBA55ED50U

enum { WG_IMAGE_LIMIT = 1 << 30 }; // bytes of PTX in one text

typedef struct WgImage {
    const char *holder; // the file that holds the code, for errors
    const char *name;   // of its texts: "app" gives "app.ptx", "app.2.ptx"
    unsigned sm;        // the GPU that the PTX is chosen for
    bool is_frameworks; // a library that nobody can rebuild, and that is right for whichever PTX it holds

    WG_VEC(WgPtxSource) sources; // to be linked; each text ends with a NUL
    const char *ptxas_flags;     // that the user gave nvcc, or NULL
    char machine_target[16];     // "90a": of machine code that has no PTX beside it
    bool has_code_for_gpu;       // that is for this GPU
    WgArena arena;
} WgImage; // starts with the first four

// Adds a fat binary, a cubin or a text. Of a fat binary it takes the PTX that the GPU's machine code was
// built from, which stands beside that code or inside it. Without such machine code, it takes the newest PTX
// that the GPU can run or, if there is none, the oldest. Code without that PTX is an error that names the
// flag to add.
bool wg_image_add_bytes(WgImage *image, const void *bytes, size_t size, WgError *error);
// The same, or a wrapper, from anywhere in this process's memory and of unknown size.
bool wg_image_add(WgImage *image, const void *code, WgError *error);
void wg_image_free(WgImage *image);
