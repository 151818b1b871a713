// From a call of the API to a stream. All of this needs the lock.
#pragma once

#include "host/cuda/queue/work.h"

// Queues the work, or captures it; either way it is no longer the caller's.
cudaError_t wg_submit(cudaStream_t stream, WgWork *work);
// For the copies and fills that have no "Async" in their names, which use the default stream.
cudaError_t wg_submit_synchronous(WgWork *work);
