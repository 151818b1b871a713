// NVIDIA's driver, loaded at run time: Warpgrind builds and runs without it.
#pragma once

#include "base/error.h"
#include "warpgrind.h"

#include <cuda.h>

#define WG_DRIVER_LIBRARY "libcuda.so.1"
// The interposer takes that name, so `warpgrind run --gpu` links the real driver beside it under this one.
#define WG_REAL_DRIVER "libwarpgrind-driver.so.1"
// What to do when the driver or the device is missing.
#define WG_GPU_HELP "`warpgrind run` without --gpu checks a program on the CPU, and needs no GPU"

// cuda.h turns some of these names into those of their present versions, here as at each use.
// clang-format off
#define WG_DRIVER_FUNCTIONS(F) \
    F(cuInit) F(cuGetErrorString) \
    F(cuDeviceGet) F(cuDeviceGetName) F(cuDeviceGetAttribute) F(cuDevicePrimaryCtxRetain) \
    F(cuCtxSetCurrent) F(cuCtxGetCurrent) F(cuCtxGetDevice) F(cuCtxGetId) \
    F(cuModuleLoadDataEx) F(cuModuleGetFunction) F(cuModuleGetGlobal) F(cuKernelGetFunction) \
    F(cuFuncGetModule) F(cuFuncGetAttribute) F(cuFuncSetAttribute) F(cuLaunchKernelEx) \
    F(cuStreamIsCapturing) F(cuThreadExchangeStreamCaptureMode) F(cuStreamQuery) F(cuStreamSynchronize) \
    F(cuMemAlloc) F(cuMemHostRegister) F(cuPointerGetAttribute) \
    F(cuMemcpyHtoDAsync) F(cuMemcpyDtoHAsync) F(cuMemcpyDtoDAsync)
// clang-format on

typedef struct WgDriver {
    void *library;
#define WG_DRIVER_FIELD(name) __typeof__(name) *(name);
    WG_DRIVER_FUNCTIONS(WG_DRIVER_FIELD)
#undef WG_DRIVER_FIELD
} WgDriver;

// Loads the library for good, and does not start it. Its errors say that the driver is missing.
bool wg_driver_open(const char *library, WgDriver *driver, WgError *error);
// Where it lies on disk.
const char *wg_driver_path(const WgDriver *driver);

// Starts the driver. Its errors say that the device is missing.
bool wg_driver_start(const WgDriver *driver, WgError *error);
// The generation of the present context's device, or else of the first.
const WgArch *wg_driver_arch(const WgDriver *driver, WgError *error);

// Of the present context's device; 0 if the driver does not know it.
int wg_driver_attribute(const WgDriver *driver, CUdevice_attribute attribute);
// `asked` is the name that the user gave with --arch, or NULL.
bool wg_card_suits(const WgArch *card, const char *asked, WgError *error);

// Turns a failure into "`what`: the driver's words".
bool wg_driver_check(const WgDriver *driver, CUresult result, const char *what, WgError *error);

// Compiles PTX in the present context. `most_registers` is 0 for no limit.
bool wg_driver_compile(const WgDriver *driver, const char *ptx, unsigned most_registers, CUmodule *module,
                       WgError *error);
