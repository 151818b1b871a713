#include "host/cuda/waits.h"

#include "host/cuda/capture.h"
#include "host/cuda/queue/queue.h"
#include "host/preload/guard.h"

cudaError_t wg_wait_for(const WgStamps *stamps) {
    WgStamps own = {0}; // other threads may change the original meanwhile
    wg_need_memory(wg_stamps_join(&own, stamps));
    wg_queue_wait(&own);
    wg_need_memory(wg_order_host_waited(wg_queue_order(), &own));
    wg_queue_retire();
    wg_stamps_free(&own);
    return wg_hear_device();
}

cudaError_t wg_synchronize(void) {
    return wg_wait_for(&wg_queue_order()->all);
}

void wg_finish(void) {
    // The process may be ending from within a call, by a signal's handler.
    if (!wg_is_forked() && !wg_is_within_call()) {
        wg_lock();
        wg_queue_finish();
        wg_unlock();
    }
    wg_guard_finish();
}

void wg_reset(void) {
    if (wg_is_forked())
        return;
    do
        wg_synchronize();
    while (wg_queue_has_running_kernel()); // of another thread
    wg_device_reset(wg_the_device());
    wg_forget_failure();
}

// ---- Streams ----

static cudaError_t await(cudaStream_t stream, bool blocks) {
    WgStamps stamps = {0};
    wg_need_memory(wg_order_of_stream(wg_queue_order(), &stream->order, &stamps));
    cudaError_t code = blocks || wg_queue_has_done(&stamps) ? wg_wait_for(&stamps) : cudaErrorNotReady;
    wg_stamps_free(&stamps);
    return code;
}

cudaError_t wg_stream_wait(cudaStream_t stream) {
    return await(stream, true);
}

static cudaError_t check_waitable(cudaStream_t stream) {
    if (stream->capture)
        return wg_capture_spoil(stream->capture, cudaErrorStreamCaptureUnsupported);
    return (wg_stream_is_legacy(stream) ? wg_captures_forbid_legacy_stream() : cudaSuccess)
               ?: wg_captures_forbid_unsafe_call();
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return WG_CALL(wg_check_stream(stream) ?: check_waitable(wg_stream(stream)) ?: await(wg_stream(stream), true));
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
    return WG_CALL(wg_check_stream(stream) ?: check_waitable(wg_stream(stream)) ?: await(wg_stream(stream), false));
}
