// Device code that the program registered or loaded, and the kernels and variables in it. A binary is read
// and parsed when one of them is first used. All of this needs the lock.
#pragma once

#include "host/cuda/runtime.h"
#include "host/preload/image.h"

// The driver's modules and libraries, and the runtime's libraries, are all this.
typedef struct WgBinary WgBinary;
// And its functions and kernels, this.
typedef struct WgEntry WgEntry;

// Starts an image under a name of its own, made from `holder`: "app", then "app-2".
WgImage wg_binary_image(const char *holder);
// These stop the run when the code cannot be used.
WgBinary *wg_binary_from_image(const WgImage *image);
cudaError_t wg_binary_load(WgBinary **binary, const void *code, const char *holder);
cudaError_t wg_binary_load_file(WgBinary **binary, const char *path);
cudaError_t wg_binary_unload(WgBinary *binary);

cudaError_t wg_binary_entry(WgBinary *binary, const char *symbol, WgEntry **entry);
// Either result may be NULL.
cudaError_t wg_binary_variable(WgBinary *binary, const char *symbol, void **address, size_t *size);

// `function` is a kernel's stub in host code, or a WgEntry.
cudaError_t wg_find_kernel(const void *function, WgKernel **kernel);
// `symbol` is a variable's shadow in host code.
cudaError_t wg_find_symbol(const void *symbol, WgRegion *region);
