// Streams. They hold their place in the order of operations, and the state of a capture; the work
// itself waits in queue/queue.h. All of this needs the lock.
#pragma once

#include "host/cuda/queue/work.h"

typedef struct WgCapture WgCapture;

struct CUstream_st {
    unsigned flags;
    int priority;
    WgStreamOrder order;
    cudaLaunchAttributeValue attributes[cudaLaunchAttributeMemSyncDomain + 1]; // only kept
    WgCapture *capture;                                                        // or NULL
    WgNodes frontier; // what its next captured node depends on
};

// The stream that a handle means on this thread; NULL for a bad one.
cudaStream_t wg_stream(cudaStream_t handle);
cudaError_t wg_check_stream(cudaStream_t handle);
bool wg_stream_is_legacy(cudaStream_t stream);
bool wg_stream_is_capturing(cudaStream_t handle);
void wg_stream_destroy(cudaStream_t stream);
