// Streams and events. Work never waits in a stream, so these hold little but the state of a capture. All of
// this needs the lock.
#pragma once

#include "runtime/graph/graph.h"

typedef struct WgCapture WgCapture;

struct CUstream_st {
    unsigned flags;
    int priority;
    uint64_t id;
    cudaLaunchAttributeValue attributes[cudaLaunchAttributeMemSyncDomain + 1]; // only kept
    WgCapture *capture;                                                        // or NULL
    WgNodes frontier; // what its next captured node depends on
};

struct CUevent_st {
    unsigned flags;
    double seconds;      // when it was last recorded; 0 if never
    uint64_t capture_id; // of the capture in which it was, or 0
    WgNodes frontier;
};

// The stream that a handle means on this thread; NULL for a bad one.
cudaStream_t wg_stream(cudaStream_t handle);
cudaError_t wg_check_stream(cudaStream_t handle);
bool wg_stream_is_legacy(cudaStream_t stream);
bool wg_stream_is_capturing(cudaStream_t handle);

cudaError_t wg_check_event(cudaEvent_t event);
void wg_event_stamp(cudaEvent_t event);
