// Kernel launches, for the runtime, the driver and graphs. All of this needs the lock.
#pragma once

#include "host/cuda/queue/work.h"

// Checks the launch as CUDA does. On success the work must be submitted or freed.
cudaError_t wg_work_launch(WgWork *work, const void *function, WgLaunchRequest request, void **arguments,
                           void **extra);
cudaError_t wg_launch_validate(const WgKernelWork *launch);

WgLaunchRequest wg_request_from_config(const cudaLaunchConfig_t *config);
void wg_request_set_attribute(WgLaunchRequest *request, cudaLaunchAttributeID id,
                              const cudaLaunchAttributeValue *value);
// Call it after submitting the launch.
cudaError_t wg_record_launch_events(const cudaLaunchConfig_t *config);

// WG_CALL for the calls that launch: one that an earlier kernel's fault refuses is noted as lost.
#define WG_LAUNCH_CALL(function, answer) wg_leave(wg_enter_launch(WG_THIS_CALL, function) ?: (answer))
cudaError_t wg_enter_launch(WgApiCall call, const void *function);

static inline WgDim3 wg_from_dim3(dim3 size) {
    return (WgDim3){size.x, size.y, size.z};
}
