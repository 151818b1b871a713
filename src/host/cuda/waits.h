// The host's waits for the device. Each orders the work before what the host does next, writes what kernels
// have printed, and gives their failure. All but wg_finish need the lock.
#pragma once

#include "host/cuda/runtime.h"

cudaError_t wg_wait_for(const WgStamps *stamps);
// `stream` is an object, not a handle.
cudaError_t wg_stream_wait(cudaStream_t stream);
cudaError_t wg_synchronize(void);
void wg_reset(void);
// For the end of the process.
void wg_finish(void);
