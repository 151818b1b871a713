// Streams and events. They hold their place in the order of operations, and the state of a capture; the work
// itself waits in queue.h. All of this needs the lock.
#pragma once

#include "host/cuda/graph/graph.h"

typedef struct WgCapture WgCapture;

struct CUstream_st {
    unsigned flags;
    int priority;
    WgStreamOrder order;
    cudaLaunchAttributeValue attributes[cudaLaunchAttributeMemSyncDomain + 1]; // only kept
    WgCapture *capture;                                                        // or NULL
    WgNodes frontier; // what its next captured node depends on
};

struct CUevent_st {
    unsigned flags;
    uint64_t recording;  // the sequence number of the operation that last recorded it; 0 for none
    WgStamps stamps;     // that operation and all before it
    double seconds;      // when that ran
    uint64_t capture_id; // of the capture in which it was last recorded, or 0
    WgNodes frontier;
};

// The stream that a handle means on this thread; NULL for a bad one.
cudaStream_t wg_stream(cudaStream_t handle);
cudaError_t wg_check_stream(cudaStream_t handle);
bool wg_stream_is_legacy(cudaStream_t stream);
bool wg_stream_is_capturing(cudaStream_t handle);
// As wg_wait_for.
cudaError_t wg_stream_wait(cudaStream_t stream);

cudaError_t wg_check_event(cudaEvent_t event);
// For the queue, which may hold an event that the program has destroyed.
void wg_event_enqueued(cudaEvent_t event, const WgStreamOrder *stream, uint64_t sequence);
void wg_event_reached(cudaEvent_t event, uint64_t sequence);
void wg_event_order_after(cudaEvent_t event, WgStreamOrder *stream);
