// A libcuda.so.1 for machines with no GPU. It depends on Warpgrind's stand-in driver, which answers every
// call that is not defined here and runs kernels with its checks off. As a real driver does, it assembles the
// PTX that it is given.
//
// MOCK_DRIVER makes it misbehave: "no-device", or "no-instrumented kernels" to refuse their launches.
#include "host/gpu/driver.h"
#include "base/map.h"
#include "base/tools.h"
#include "host/device/settings.h"
#include "host/gpu/count/code.h"
#include "mock.h"

#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static WgMap modules; // by function

static bool misbehaves(const char *how) {
    const char *asked = getenv("MOCK_DRIVER");
    return asked && !strcmp(asked, how);
}

// The stand-in reads its settings from the environment as it starts, and must keep out of the run's record.
EXPORT CUresult cuInit(unsigned flags) {
    if (misbehaves("no-device"))
        return CUDA_ERROR_NO_DEVICE;
    WgSettings run, own = {.threads = 1, .disabled_checks = UINT32_MAX, .folder = getenv("MOCK_FOLDER")};
    WgError error;
    bool in_run = wg_settings_import(&run, &error);
    if (!wg_settings_export(&own, &error))
        return CUDA_ERROR_OUT_OF_MEMORY;
    CUresult result = STAND_IN(cuInit)(flags);
    return !in_run || wg_settings_export(&run, &error) ? result : CUDA_ERROR_OUT_OF_MEMORY;
}

EXPORT CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags,
                                 CUdriverProcAddressQueryResult *status) {
    (void)version, (void)flags;
    *function = dlsym(dlopen(WG_REAL_DRIVER, RTLD_LAZY | RTLD_NOLOAD), name);
    if (status)
        *status = *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    return (CUresult)cudaThreadExchangeStreamCaptureMode((enum cudaStreamCaptureMode *)mode);
}

// ---- Code ----

static bool assembles(const char *ptx) {
    WgPath ptxas;
    WgToolResult result;
    WgError error;
    if (!wg_tool_find("ptxas", &ptxas))
        return false;
    const char *const words[] = {ptxas.text,      "-arch=sm_90a", "-O0", "-o",
                                 WG_TOOL_PRODUCT, WG_TOOL_INPUT,  NULL};
    if (!wg_tool_run(words, ptx, strlen(ptx), &result, &error))
        return false;
    bool accepted = result.succeeded;
    if (!accepted)
        fputs(wg_text_string(&result.output), stderr);
    wg_tool_result_free(&result);
    return accepted;
}

EXPORT CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count, CUjit_option *options,
                                   void **values) {
    return assembles(image) ? STAND_IN(cuModuleLoadDataEx)(module, image, count, options, values)
                            : CUDA_ERROR_INVALID_PTX;
}

// In the stand-in a library is its own module, and a kernel its own function.
EXPORT CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    CUresult result = STAND_IN(cuModuleGetFunction)(function, module, name);
    return result || wg_map_put(&modules, (const void *)function, sizeof(CUfunction), module)
               ? result
               : CUDA_ERROR_OUT_OF_MEMORY;
}

EXPORT CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name) {
    return cuModuleGetFunction((CUfunction *)kernel, (CUmodule)library, name);
}

EXPORT CUresult cuFuncGetModule(CUmodule *module, CUfunction function) {
    *module = wg_map_get(&modules, (const void *)&function, sizeof(CUfunction));
    return *module ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

EXPORT CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **parameters,
                                 void **extra) {
    CUmodule module;
    CUdeviceptr counters;
    if (misbehaves("no-instrumented") && !cuFuncGetModule(&module, function) &&
        !cuModuleGetGlobal(&counters, NULL, module, WG_COUNTERS_SYMBOL))
        return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    return STAND_IN(cuLaunchKernelEx)(config, function, parameters, extra);
}
