// A kernel of the user's program, as both the replay and the counting see it, and one launch of it.
#pragma once

#include "analysis/sass/sass.h"
#include "base/vec.h"
#include "check/checker.h"
#include "host/device/device.h"
#include "host/gpu/driver.h"

typedef struct WgGpuKernel {
    WgKernel *kernel;
    WgCheckedKernel facts;
    WgPlacement placement;
    WgSass *sass;
    bool *reached;                        // by function
    WG_VEC(const WgVariable *) variables; // the .global and .const ones that it names
    WgArena arena;
} WgGpuKernel;

bool wg_gpu_kernel_describe(WgGpuKernel *gpu_kernel, WgKernel *kernel, const WgModule *module,
                            const WgTarget *target, const WgSettings *settings, WgError *error);
void wg_gpu_kernel_free(WgGpuKernel *gpu_kernel);

// Whether the kernel, or a function that it may call, holds such an instruction.
bool wg_gpu_kernel_holds(const WgGpuKernel *gpu_kernel, bool (*test)(const WgInstruction *instruction));

// A launch that the program has asked for, and that has not started.
typedef struct WgPendingLaunch {
    const WgDriver *driver;
    CUlaunchConfig config;
    void **parameters, **extra; // as cuLaunchKernelEx takes them
    CUfunction function;        // these two are the program's own, in the present context
    CUmodule module;
    WgLaunchRequest request; // with the parameters packed
} WgPendingLaunch;
