// The driver's modules, libraries and linker. Options only steer the compiler and its log, and are ignored.
#include "base/file.h"
#include "host/cuda/binaries.h"
#include "host/cuda/driver/driver.h"
#include "host/cuda/refusal.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

// What cuLinkComplete gives in place of a cubin is this object itself.
struct CUlinkState_st {
    WgImage image;
};

// ---- Modules ----

static cudaError_t load(WgBinary **binary, const void *code) {
    if (!wg_handle_is(WG_HANDLE_LINK, code))
        return wg_binary_load(binary, code, "module");
    return WG_GIVE(binary, wg_binary_from_image(&((const struct CUlinkState_st *)code)->image));
}

CUresult cuModuleLoadData(CUmodule *module, const void *code) {
    return WG_DRIVER_CALL(load((WgBinary **)module, code));
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *code, unsigned count, CUjit_option *options,
                            void **values) {
    return cuModuleLoadData(module, code);
}

CUresult cuModuleLoadFatBinary(CUmodule *module, const void *code) {
    return cuModuleLoadData(module, code);
}

CUresult cuModuleLoad(CUmodule *module, const char *path) {
    return WG_DRIVER_CALL(wg_binary_load_file((WgBinary **)module, path));
}

CUresult cuModuleUnload(CUmodule module) {
    return WG_DRIVER_CALL(wg_binary_unload((WgBinary *)module));
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    return WG_DRIVER_CALL(wg_binary_entry((WgBinary *)module, name, (WgEntry **)function));
}

CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *size, CUmodule module, const char *name) {
    return WG_DRIVER_CALL(wg_binary_variable((WgBinary *)module, name, (void **)address, size));
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode *mode) {
    return WG_DRIVER_QUERY(WG_GIVE(mode, CU_MODULE_LAZY_LOADING));
}

// ---- Libraries ----

CUresult cuLibraryLoadData(CUlibrary *library, const void *code, CUjit_option *jit_options, void **jit_values,
                           unsigned jit_count, CUlibraryOption *options, void **values, unsigned count) {
    return WG_DRIVER_QUERY(load((WgBinary **)library, code));
}

CUresult cuLibraryLoadFromFile(CUlibrary *library, const char *path, CUjit_option *jit_options,
                               void **jit_values, unsigned jit_count, CUlibraryOption *options, void **values,
                               unsigned count) {
    return WG_DRIVER_QUERY(wg_binary_load_file((WgBinary **)library, path));
}

CUresult cuLibraryUnload(CUlibrary library) {
    return WG_DRIVER_QUERY(cudaLibraryUnload(library));
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name) {
    return WG_DRIVER_QUERY(cudaLibraryGetKernel(kernel, library, name));
}

CUresult cuLibraryGetGlobal(CUdeviceptr *address, size_t *size, CUlibrary library, const char *name) {
    return WG_DRIVER_QUERY(cudaLibraryGetGlobal((void **)address, size, library, name));
}

CUresult cuLibraryGetModule(CUmodule *module, CUlibrary library) {
    return WG_DRIVER_QUERY(WG_GIVE(module, (CUmodule)library));
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel) {
    return WG_DRIVER_QUERY(WG_GIVE(function, (CUfunction)kernel));
}

// ---- The linker ----

static CUlinkState create_link(void) {
    CUlinkState link = wg_handle_create(WG_HANDLE_LINK, sizeof *link);
    link->image = wg_binary_image("module");
    return link;
}

static cudaError_t check_link(CUlinkState link) {
    return wg_handle_is(WG_HANDLE_LINK, link) ? cudaSuccess : cudaErrorInvalidResourceHandle;
}

static cudaError_t add_data(CUlinkState link, CUjitInputType type, const void *bytes, size_t size) {
    WgError error;
    if (!bytes)
        return cudaErrorInvalidValue;
    if (type != CU_JIT_INPUT_PTX && type != CU_JIT_INPUT_FATBINARY && type != CU_JIT_INPUT_CUBIN)
        wg_refuse_call("cuLinkAddData or cuLinkAddFile, for an object or a library");
    if (!wg_image_add_bytes(&link->image, bytes, size, &error))
        wg_refuse(NULL, "%s", error.message);
    return cudaSuccess;
}

static cudaError_t add_file(CUlinkState link, CUjitInputType type, const char *path) {
    WgText content = {0};
    WgError error;
    cudaError_t code = path && wg_file_read(path, WG_IMAGE_LIMIT, &content, &error)
                           ? add_data(link, type, content.items, content.count)
                           : cudaErrorFileNotFound;
    wg_text_free(&content);
    return code;
}

static cudaError_t destroy_link(CUlinkState link) {
    wg_image_free(&link->image);
    wg_handle_destroy(WG_HANDLE_LINK, link);
    return cudaSuccess;
}

CUresult cuLinkCreate(unsigned count, CUjit_option *options, void **values, CUlinkState *link) {
    return WG_DRIVER_CALL(WG_GIVE(link, create_link()));
}

CUresult cuLinkAddData(CUlinkState link, CUjitInputType type, void *bytes, size_t size, const char *name,
                       unsigned count, CUjit_option *options, void **values) {
    return WG_DRIVER_CALL(check_link(link) ?: add_data(link, type, bytes, size));
}

CUresult cuLinkAddFile(CUlinkState link, CUjitInputType type, const char *path, unsigned count,
                       CUjit_option *options, void **values) {
    return WG_DRIVER_CALL(check_link(link) ?: add_file(link, type, path));
}

CUresult cuLinkComplete(CUlinkState link, void **code, size_t *size) {
    if (size)
        *size = sizeof *link;
    return WG_DRIVER_CALL(check_link(link) ?: WG_GIVE(code, link));
}

CUresult cuLinkDestroy(CUlinkState link) {
    return WG_DRIVER_CALL(check_link(link) ?: destroy_link(link));
}
