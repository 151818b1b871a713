// A kernel, instrumented to count and, loaded in one context. Nothing here waits for the device: after each
// launch the counters are copied to the host in the launch's own stream, and can be read even once the
// context is gone.
#pragma once

#include "host/gpu/kernel.h"

typedef struct WgInstrumented WgInstrumented;

// NULL, with the reason, when the kernel cannot be counted. The kernel must outlive the instrumented kernel.
WgInstrumented *wg_instrumented_load(const WgGpuKernel *gpu_kernel, const WgPendingLaunch *launch,
                                     WgError *error);

// Runs the instrumented kernel in the kernel's place. False, with the reason, when it did not start.
bool wg_instrumented_launch(WgInstrumented *instrumented, const WgPendingLaunch *launch, WgError *error);

// Whether the counts of some launch have not arrived: it is still running, or it has faulted.
bool wg_instrumented_is_behind(const WgInstrumented *instrumented);

// Adds what has been counted since the last call. It does not call the driver. False when memory runs out.
bool wg_instrumented_harvest(WgInstrumented *instrumented, WgRecord *record);
