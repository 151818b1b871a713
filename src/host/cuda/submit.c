#include "host/cuda/submit.h"

#include "host/cuda/capture.h"
#include "host/cuda/queue/queue.h"
#include "host/cuda/queue/transfer.h"

// Even a copy that need not have arrived has run when the host has waited for what came before it.
static cudaError_t run_and_wait(WgOperation *operation, WgHostWait wait) {
    WgOperationOrder order = {.stamp = operation->order.stamp};
    WgStamps own = {0};
    wg_need_memory(wg_stamps_join(&order.after, &operation->order.after) && wg_stamps_add(&own, order.stamp));
    operation->is_watched = wait == WG_WAITS_FOR_ALL;
    wg_queue_run();
    wg_queue_wait(&own);
    wg_need_memory(wg_order_call_returned(wg_queue_order(), &order, wait));
    wg_queue_retire();
    wg_stamps_free(&own);
    wg_operation_order_free(&order);
    return wg_hear_device();
}

static cudaError_t enqueue(cudaStream_t stream, const WgWork *work, bool is_async) {
    WgHostWait wait = wg_work_waits(work, is_async);
    WgOperation *operation = wg_queue_add(&stream->order, work);
    if (wait != WG_WAITS_FOR_NOTHING)
        return run_and_wait(operation, wait);
    if (!wg_queue_has_done(&operation->order.after)) {
        wg_copy_stage(&operation->work);
        wg_queue_watch_early(operation);
    }
    wg_queue_run();
    return cudaSuccess;
}

static cudaError_t submit(cudaStream_t handle, WgWork *work, bool is_async) {
    wg_work_note_call(work, NULL);
    cudaError_t code = wg_check_stream(handle);
    if (!code && wg_stream_is_capturing(handle))
        return wg_capture_add(wg_stream(handle), work);
    if (!code && wg_stream_is_legacy(wg_stream(handle)))
        code = wg_captures_forbid_legacy_stream();
    if (!code)
        return enqueue(wg_stream(handle), work, is_async);
    wg_work_free(work);
    return code;
}

cudaError_t wg_submit(cudaStream_t stream, WgWork *work) {
    return submit(stream, work, true);
}

cudaError_t wg_submit_synchronous(WgWork *work) {
    bool is_copy = work->type == cudaGraphNodeTypeMemcpy;
    return submit(NULL, work, false) ?: is_copy ? wg_hear_device() : cudaSuccess;
}

// ---- Host functions ----

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *data) {
    WgWork work = {.type = cudaGraphNodeTypeHost, .host = {function, data}};
    return WG_CALL(function ? wg_submit(stream, &work) : cudaErrorInvalidValue);
}

static cudaError_t call_back(cudaStream_t stream, cudaStreamCallback_t callback, void *data) {
    if (wg_stream_is_capturing(stream))
        return wg_capture_spoil(wg_stream(stream)->capture, cudaErrorStreamCaptureUnsupported);
    return wg_submit(stream, &(WgWork){.type = cudaGraphNodeTypeHost,
                                       .host.userData = data,
                                       .callback = callback,
                                       .callback_stream = stream});
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void *data,
                                  unsigned flags) {
    return WG_CALL(!callback || flags ? cudaErrorInvalidValue : wg_check_stream(stream) ?: call_back(stream, callback, data));
}
