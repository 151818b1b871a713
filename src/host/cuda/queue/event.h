// Events, as the queue records them and waits for them. It may hold one that the program has destroyed. All
// of this needs the lock.
#pragma once

#include "host/cuda/queue/work.h"

struct CUevent_st {
    unsigned flags;
    uint64_t recording;  // the sequence number of the operation that last recorded it; 0 for none
    WgStamps stamps;     // that operation and all before it
    double seconds;      // when that ran
    uint64_t capture_id; // of the capture in which it was last recorded, or 0
    WgNodes frontier;
};

cudaError_t wg_check_event(cudaEvent_t event);
void wg_event_enqueued(cudaEvent_t event, const WgStreamOrder *stream, uint64_t sequence);
void wg_event_reached(cudaEvent_t event, uint64_t sequence);
void wg_event_order_after(cudaEvent_t event, WgStreamOrder *stream);
