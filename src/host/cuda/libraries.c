// Device code that the program loads by itself, through the runtime's API. Options only steer the compiler
// and its log, and are ignored.
#include "host/cuda/binaries.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

cudaError_t cudaLibraryLoadData(cudaLibrary_t *library, const void *code, enum cudaJitOption *jit_options,
                                void **jit_values, unsigned jit_count, enum cudaLibraryOption *options,
                                void **values, unsigned count) {
    return WG_CALL(wg_binary_load((WgBinary **)library, code, "module"));
}

cudaError_t cudaLibraryLoadFromFile(cudaLibrary_t *library, const char *path, enum cudaJitOption *jit_options,
                                    void **jit_values, unsigned jit_count, enum cudaLibraryOption *options,
                                    void **values, unsigned count) {
    return WG_CALL(wg_binary_load_file((WgBinary **)library, path));
}

cudaError_t cudaLibraryUnload(cudaLibrary_t library) {
    return WG_CALL(wg_binary_unload((WgBinary *)library));
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t *kernel, cudaLibrary_t library, const char *name) {
    return WG_CALL(wg_binary_entry((WgBinary *)library, name, (WgEntry **)kernel));
}

cudaError_t cudaLibraryGetGlobal(void **address, size_t *size, cudaLibrary_t library, const char *name) {
    return WG_CALL(wg_binary_variable((WgBinary *)library, name, address, size));
}

cudaError_t cudaLibraryGetManaged(void **address, size_t *size, cudaLibrary_t library, const char *name) {
    return WG_CALL(cudaLibraryGetGlobal(address, size, library, name));
}
