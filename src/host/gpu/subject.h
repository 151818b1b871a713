// A kernel of the user's program, as both the replay and the counting see it, and one launch of it.
#pragma once

#include "analysis/sass/lowering.h"
#include "base/vec.h"
#include "check/checker.h"
#include "host/device/device.h"
#include "host/gpu/driver.h"

typedef struct WgSubject {
    WgKernel *kernel;
    WgCheckedKernel facts;
    WgPlacement placement;
    WgLowering *lowering;
    bool *reached;                        // by function
    WG_VEC(const WgVariable *) variables; // the .global and .const ones that it names
    WgArena arena;
} WgSubject;

bool wg_subject_describe(WgSubject *subject, WgKernel *kernel, const WgModule *module, const WgTarget *target,
                         const WgSettings *settings, WgError *error);
void wg_subject_free(WgSubject *subject);

// Whether the kernel, or a function that it may call, holds such an instruction.
bool wg_subject_holds(const WgSubject *subject, bool (*test)(const WgInstruction *instruction));

// A launch that the program has asked for, and that has not started.
typedef struct WgPendingLaunch {
    const WgDriver *driver;
    CUlaunchConfig config;
    void **parameters, **extra; // as cuLaunchKernelEx takes them
    CUfunction function;        // these two are the program's own, in the present context
    CUmodule module;
    WgLaunchRequest request; // with the parameters packed
} WgPendingLaunch;
