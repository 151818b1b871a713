// Stream capture: work that streams record in a graph instead of doing. Streams here are objects, not
// handles. All of this needs the lock.
#pragma once

#include "host/cuda/streams.h"

// Takes the work.
cudaError_t wg_capture_add(cudaStream_t stream, WgWork *work);
// The event stands for what the stream has captured so far.
cudaError_t wg_capture_mark(cudaStream_t stream, cudaEvent_t event);
// The capture in which the event was last recorded, if it still goes on; or NULL.
WgCapture *wg_capture_of(cudaEvent_t event);
// The graph of a capture that this thread began, or else of any, since helper threads join in; or NULL.
cudaGraph_t wg_capture_of_this_thread(void);
// For a stream or an event that belongs to a capture. The stream's further work does too, and depends on the
// event.
cudaError_t wg_capture_join(cudaStream_t stream, cudaEvent_t event);
// Makes the capture fail, and gives `code`.
cudaError_t wg_capture_spoil(WgCapture *capture, cudaError_t code);

// What a graph cannot hold spoils the captures that it would affect, and is an error.
cudaError_t wg_captures_forbid_waiting(void);
cudaError_t wg_captures_forbid_legacy_stream(void);
cudaError_t wg_captures_forbid_unsafe_call(void);
