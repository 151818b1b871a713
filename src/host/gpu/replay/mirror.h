// The device's memory as a replay sees it: as it is before the launch, copied piece by piece when first
// touched. What the replay writes stays here.
#pragma once

#include "host/gpu/kernel.h"
#include "host/gpu/replay/maps.h"

typedef struct WgMirror WgMirror;

// Call it, and the host's functions, on the thread that asked for the launch: the driver needs its context.
WgMirror *wg_mirror_open(const WgGpuKernel *gpu_kernel, const WgPendingLaunch *launch,
                         const WgTensorMaps *maps, WgError *error);
const WgHost *wg_mirror_host(const WgMirror *mirror);
// False if some memory could not be copied, so that what the replay found cannot be trusted.
bool wg_mirror_is_true(const WgMirror *mirror, WgError *error);
void wg_mirror_close(WgMirror *mirror);
