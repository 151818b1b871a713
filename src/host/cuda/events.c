// Events. Their times are this processor's.
#include "host/cuda/capture.h"
#include "host/cuda/queue/event.h"
#include "host/cuda/queue/queue.h"
#include "host/cuda/submit.h"
#include "host/cuda/waits.h"

#include <stdlib.h>

static cudaEvent_t add_event(unsigned flags) {
    cudaEvent_t event = wg_handle_create(WG_HANDLE_EVENT, sizeof *event);
    event->flags = flags;
    return event;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    unsigned known = cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess;
    return WG_CALL(flags & ~known ? cudaErrorInvalidValue : WG_GIVE(event, add_event(flags)));
}

cudaError_t cudaEventCreate(cudaEvent_t *event) {
    return WG_CALL(cudaEventCreateWithFlags(event, cudaEventDefault));
}

static cudaError_t destroy_event(cudaEvent_t event) {
    free((void *)event->frontier.items);
    wg_stamps_free(&event->stamps);
    wg_handle_destroy(WG_HANDLE_EVENT, event);
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    return WG_CALL(wg_check_event(event) ?: destroy_event(event));
}

static cudaError_t record(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
    if (wg_stream_is_capturing(stream) && !(flags & cudaEventRecordExternal))
        return wg_capture_mark(wg_stream(stream), event);
    return wg_submit(stream, &(WgWork){.type = cudaGraphNodeTypeEventRecord, .event = event});
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
    return WG_CALL(wg_check_event(event) ?: wg_check_stream(stream) ?: record(event, stream, flags));
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    return WG_CALL(cudaEventRecordWithFlags(event, stream, cudaEventRecordDefault));
}

static cudaError_t wait(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
    WgCapture *capture = wg_capture_of(event);
    if (!(flags & cudaEventWaitExternal) && (capture || wg_stream_is_capturing(stream)))
        return wg_capture_join(wg_stream(stream), event);
    return wg_submit(stream, &(WgWork){.type = cudaGraphNodeTypeWaitEvent, .event = event});
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
    return WG_CALL(wg_check_event(event) ?: wg_check_stream(stream) ?: wait(stream, event, flags));
}

static cudaError_t check_waitable(cudaEvent_t event) {
    WgCapture *capture = wg_capture_of(event);
    return capture ? wg_capture_spoil(capture, cudaErrorCapturedEvent) : wg_captures_forbid_unsafe_call();
}

static cudaError_t query(cudaEvent_t event) {
    return wg_queue_has_done(&event->stamps) ? wg_wait_for(&event->stamps) : cudaErrorNotReady;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    return WG_CALL(wg_check_event(event) ?: check_waitable(event) ?: wg_wait_for(&event->stamps));
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
    return WG_CALL(wg_check_event(event) ?: check_waitable(event) ?: query(event));
}

static cudaError_t check_timed(cudaEvent_t event) {
    bool timed = !wg_check_event(event) && event->recording && !(event->flags & cudaEventDisableTiming);
    return timed ? cudaSuccess
                 : wg_because(cudaErrorInvalidResourceHandle, "an event was not recorded with a time");
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
    return WG_CALL(check_timed(start) ?: check_timed(end) ?: query(start) ?: query(end) ?: WG_GIVE(milliseconds, (float)((end->seconds - start->seconds) * 1e3)));
}
