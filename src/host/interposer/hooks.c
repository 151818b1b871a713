// Stands between a program and NVIDIA's driver. This library is preloaded with the driver's own soname and
// depends on the real one, so linking and dlsym find the functions below here, and all others there. The CUDA
// runtime asks cuGetProcAddress for the rest, which gives these too.
#include "host/interposer/session.h"
#include "host/preload/compilers.h"
#include "host/preload/guard.h"
#include "host/preload/notice.h"
#include "host/preload/object.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))
#define REAL(name) ((__typeof__(name) *)dlsym(wg_session_driver()->library, #name))
#define CALLER __builtin_return_address(0)

// ---- Starting and ending ----

// Its presence tells the Python package to leave PyTorch alone.
EXPORT const bool warpgrind_on_gpu = true;

EXPORT CUresult cuInit(unsigned flags) {
    WgError error;
    if (flags)
        return wg_session_driver()->cuInit(flags);
    if (!wg_driver_start(wg_session_driver(), &error))
        wg_guard_refuse(error.message, WG_GPU_HELP, (WgSourcePlace){0});
    return CUDA_SUCCESS;
}

// Every object calls this before its constructors; see preload/redirect.h.
EXPORT WG_BEFORE_SANITIZERS void __gmon_start__(void) {
    wg_start_sanitizers();
    wg_wrap_compilers(__builtin_return_address(0));
}

__attribute__((destructor)) static void finish(void) {
    wg_guard_finish();
}

// ---- Loading code ----

static CUresult loaded(CUresult result, const void *handle_address, const void *image, const void *caller) {
    if (result == CUDA_SUCCESS)
        wg_session_add_image(*(const void *const *)handle_address, image, caller);
    return result;
}

EXPORT CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    return loaded(REAL(cuModuleLoadData)(module, image), (const void *)module, image, CALLER);
}

EXPORT CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count, CUjit_option *options,
                                   void **values) {
    return loaded(REAL(cuModuleLoadDataEx)(module, image, count, options, values), (const void *)module,
                  image, CALLER);
}

EXPORT CUresult cuModuleLoadFatBinary(CUmodule *module, const void *image) {
    return loaded(REAL(cuModuleLoadFatBinary)(module, image), (const void *)module, image, CALLER);
}

EXPORT CUresult cuLibraryLoadData(CUlibrary *library, const void *image, CUjit_option *jit_options,
                                  void **jit_values, unsigned jit_count, CUlibraryOption *options,
                                  void **values, unsigned count) {
    return loaded(
        REAL(cuLibraryLoadData)(library, image, jit_options, jit_values, jit_count, options, values, count),
        (const void *)library, image, CALLER);
}

EXPORT CUresult cuModuleLoad(CUmodule *module, const char *path) {
    CUresult result = REAL(cuModuleLoad)(module, path);
    if (result == CUDA_SUCCESS)
        wg_session_add_file(*module, path);
    return result;
}

EXPORT CUresult cuLibraryLoadFromFile(CUlibrary *library, const char *path, CUjit_option *jit_options,
                                      void **jit_values, unsigned jit_count, CUlibraryOption *options,
                                      void **values, unsigned count) {
    CUresult result = REAL(cuLibraryLoadFromFile)(library, path, jit_options, jit_values, jit_count, options,
                                                  values, count);
    if (result == CUDA_SUCCESS)
        wg_session_add_file(*library, path);
    return result;
}

// ---- Finding kernels ----

EXPORT CUresult cuLibraryGetModule(CUmodule *module, CUlibrary library) {
    CUresult result = REAL(cuLibraryGetModule)(module, library);
    if (result == CUDA_SUCCESS)
        wg_session_add_module(*module, library);
    return result;
}

EXPORT CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name) {
    CUresult result = REAL(cuLibraryGetKernel)(kernel, library, name);
    if (result == CUDA_SUCCESS)
        wg_session_add_kernel(*kernel, library, name, true);
    return result;
}

EXPORT CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    CUresult result = REAL(cuModuleGetFunction)(function, module, name);
    if (result == CUDA_SUCCESS)
        wg_session_add_kernel(*function, module, name, false);
    return result;
}

EXPORT CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel) {
    CUresult result = REAL(cuKernelGetFunction)(function, kernel);
    if (result == CUDA_SUCCESS)
        wg_session_add_function(*function, kernel);
    return result;
}

// ---- Tensor maps ----

EXPORT CUresult cuTensorMapEncodeTiled(CUtensorMap *map, CUtensorMapDataType element, cuuint32_t rank,
                                       void *address, const cuuint64_t *sizes, const cuuint64_t *strides,
                                       const cuuint32_t *box, const cuuint32_t *steps,
                                       CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                       CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
    CUresult result = REAL(cuTensorMapEncodeTiled)(map, element, rank, address, sizes, strides, box, steps,
                                                   interleave, swizzle, promotion, fill);
    if (result == CUDA_SUCCESS)
        wg_session_add_map(map, &(WgTiledRequest){element, rank, (uintptr_t)address, sizes, strides, box,
                                                  steps, interleave, swizzle, promotion, fill});
    return result;
}

EXPORT CUresult cuTensorMapReplaceAddress(CUtensorMap *map, void *address) {
    CUtensorMap before = map ? *map : (CUtensorMap){0};
    CUresult result = REAL(cuTensorMapReplaceAddress)(map, address);
    if (result == CUDA_SUCCESS)
        wg_session_move_map(&before, map, address);
    return result;
}

// ---- Launches ----

EXPORT CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction kernel, void **parameters,
                                 void **extra) {
    if (config && kernel && wg_session_launch(config, kernel, parameters, extra))
        return CUDA_SUCCESS;
    CUresult result = wg_session_driver()->cuLaunchKernelEx(config, kernel, parameters, extra);
    if (result)
        wg_notice_failed_launch("a launch", (int)result, "");
    return result;
}

EXPORT CUresult cuLaunchKernel(CUfunction kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                               unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                               CUstream stream, void **parameters, void **extra) {
    CUlaunchConfig config = {grid_x,  grid_y,       grid_z, block_x, block_y,
                             block_z, shared_bytes, stream, NULL,    0};
    return cuLaunchKernelEx(&config, kernel, parameters, extra);
}

EXPORT CUresult cuLaunchCooperativeKernel(CUfunction kernel, unsigned grid_x, unsigned grid_y,
                                          unsigned grid_z, unsigned block_x, unsigned block_y,
                                          unsigned block_z, unsigned shared_bytes, CUstream stream,
                                          void **parameters) {
    CUlaunchAttribute cooperative = {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    CUlaunchConfig config = {grid_x,  grid_y,       grid_z, block_x,      block_y,
                             block_z, shared_bytes, stream, &cooperative, 1};
    return cuLaunchKernelEx(&config, kernel, parameters, NULL);
}

EXPORT CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream) {
    wg_session_note_graph();
    return REAL(cuGraphLaunch)(graph, stream);
}

// ---- The same for programs whose default stream is the thread's own ----

static CUstream per_thread(CUstream stream) {
    return stream ? stream : CU_STREAM_PER_THREAD;
}

EXPORT CUresult cuLaunchKernelEx_ptsz(const CUlaunchConfig *config, CUfunction kernel, void **parameters,
                                      void **extra) {
    CUlaunchConfig own = config ? *config : (CUlaunchConfig){0};
    own.hStream = per_thread(own.hStream);
    return cuLaunchKernelEx(&own, kernel, parameters, extra);
}

EXPORT CUresult cuLaunchKernel_ptsz(CUfunction kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                    unsigned block_x, unsigned block_y, unsigned block_z,
                                    unsigned shared_bytes, CUstream stream, void **parameters, void **extra) {
    return cuLaunchKernel(kernel, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes,
                          per_thread(stream), parameters, extra);
}

EXPORT CUresult cuLaunchCooperativeKernel_ptsz(CUfunction kernel, unsigned grid_x, unsigned grid_y,
                                               unsigned grid_z, unsigned block_x, unsigned block_y,
                                               unsigned block_z, unsigned shared_bytes, CUstream stream,
                                               void **parameters) {
    return cuLaunchCooperativeKernel(kernel, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes,
                                     per_thread(stream), parameters);
}

EXPORT CUresult cuGraphLaunch_ptsz(CUgraphExec graph, CUstream stream) {
    return cuGraphLaunch(graph, per_thread(stream));
}

// ---- Looking functions up ----

#undef cuGetProcAddress
EXPORT CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags);

#define HOOK(name) \
    { #name, (void *)(name), (void *)(name) }
#define STREAM_HOOK(name) \
    { #name, (void *)(name), (void *)name##_ptsz }

static const struct {
    const char *name;
    void *function, *per_thread;
} hooks[] = {
    HOOK(cuInit),
    HOOK(cuModuleLoadData),
    HOOK(cuModuleLoadDataEx),
    HOOK(cuModuleLoadFatBinary),
    HOOK(cuLibraryLoadData),
    HOOK(cuModuleLoad),
    HOOK(cuLibraryLoadFromFile),
    HOOK(cuLibraryGetModule),
    HOOK(cuLibraryGetKernel),
    HOOK(cuModuleGetFunction),
    HOOK(cuKernelGetFunction),
    HOOK(cuTensorMapEncodeTiled),
    HOOK(cuTensorMapReplaceAddress),
    STREAM_HOOK(cuLaunchKernelEx),
    STREAM_HOOK(cuLaunchKernel),
    STREAM_HOOK(cuLaunchCooperativeKernel),
    STREAM_HOOK(cuGraphLaunch),
};

EXPORT CUresult cuGetProcAddress_v2(const char *name, void **function, int version, cuuint64_t flags,
                                    CUdriverProcAddressQueryResult *status) {
    CUresult result = REAL(cuGetProcAddress_v2)(name, function, version, flags, status);
    if (result != CUDA_SUCCESS || !*function)
        return result;
    if (!strcmp(name, "cuGetProcAddress"))
        *function = version >= 12000 ? (void *)cuGetProcAddress_v2 : (void *)cuGetProcAddress;
    for (size_t i = 0; i < WG_COUNT(hooks); i++)
        if (!strcmp(name, hooks[i].name))
            *function = flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM ? hooks[i].per_thread
                                                                              : hooks[i].function;
    return result;
}

// The first version of it says "not found" by its result.
CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags) {
    CUresult result = cuGetProcAddress_v2(name, function, version, flags, NULL);
    return result == CUDA_SUCCESS && !*function ? CUDA_ERROR_NOT_FOUND : result;
}
