#include "host/cuda/streams.h"

#include "host/cuda/capture.h"
#include "host/cuda/per_thread.h"
#include "host/cuda/queue.h"

#include <stdlib.h>

enum { LOWEST_PRIORITY = 0, HIGHEST_PRIORITY = -5 };

static struct CUstream_st legacy = {.order = {.id = 1, .kind = WG_STREAM_LEGACY}};
static _Thread_local cudaStream_t per_thread;
static uint64_t last_id = 1;

_Thread_local const void *wg_per_thread_caller;

static cudaStream_t add_stream(unsigned flags, int priority) {
    cudaStream_t stream = wg_handle_create(WG_HANDLE_STREAM, sizeof *stream);
    stream->flags = flags;
    stream->priority = WG_MAX(WG_MIN(priority, LOWEST_PRIORITY), HIGHEST_PRIORITY);
    stream->order.id = ++last_id;
    stream->order.kind = flags & cudaStreamNonBlocking ? WG_STREAM_NON_BLOCKING : WG_STREAM_BLOCKING;
    return stream;
}

cudaStream_t wg_stream(cudaStream_t handle) {
    if (!handle)
        handle = wg_per_thread_caller ? cudaStreamPerThread : cudaStreamLegacy;
    if (handle == cudaStreamLegacy)
        return &legacy;
    if (handle == cudaStreamPerThread)
        return per_thread ? per_thread : (per_thread = add_stream(cudaStreamDefault, LOWEST_PRIORITY));
    return wg_handle_is(WG_HANDLE_STREAM, handle) ? handle : NULL;
}

cudaError_t wg_check_stream(cudaStream_t handle) {
    return wg_stream(handle) ? cudaSuccess
                             : wg_because(cudaErrorInvalidResourceHandle, "the stream does not exist");
}

bool wg_stream_is_legacy(cudaStream_t stream) {
    return stream == &legacy;
}

bool wg_stream_is_capturing(cudaStream_t handle) {
    return wg_stream(handle)->capture;
}

// ---- Submitting ----

// Even a copy that need not have arrived has run when the host has waited for what came before it.
static cudaError_t run_and_wait(WgOperation *operation, WgHostWait wait) {
    WgOperationOrder order = {.stamp = operation->order.stamp};
    WgStamps own = {0};
    wg_need_memory(wg_stamps_join(&order.after, &operation->order.after) && wg_stamps_add(&own, order.stamp));
    wg_queue_run();
    wg_queue_wait(&own);
    wg_need_memory(wg_order_call_returned(wg_queue_order(), &order, wait));
    wg_stamps_free(&own);
    wg_operation_order_free(&order);
    return wg_hear_device();
}

static cudaError_t enqueue(cudaStream_t stream, const WgWork *work, bool is_async) {
    WgHostWait wait = wg_work_waits(work, is_async);
    WgOperation *operation = wg_queue_add(&stream->order, work);
    if (wait != WG_WAITS_FOR_NOTHING)
        return run_and_wait(operation, wait);
    if (!wg_queue_has_done(&operation->order.after))
        wg_copy_stage(&operation->work);
    wg_queue_run();
    return cudaSuccess;
}

static cudaError_t submit(cudaStream_t handle, WgWork *work, bool is_async) {
    cudaError_t code = wg_check_stream(handle);
    if (!code && wg_stream_is_capturing(handle))
        return wg_capture_add(wg_stream(handle), work);
    if (!code && wg_stream(handle) == &legacy)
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

// ---- Making and asking ----

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority) {
    return WG_CALL(flags > cudaStreamNonBlocking ? cudaErrorInvalidValue
                                                 : WG_GIVE(stream, add_stream(flags, priority)));
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
    return WG_CALL(cudaStreamCreateWithPriority(stream, flags, LOWEST_PRIORITY));
}

cudaError_t cudaStreamCreate(cudaStream_t *stream) {
    return WG_CALL(cudaStreamCreateWithFlags(stream, cudaStreamDefault));
}

static cudaError_t destroy_stream(cudaStream_t stream) {
    if (!wg_handle_is(WG_HANDLE_STREAM, stream))
        return cudaErrorInvalidResourceHandle;
    wg_capture_forget_stream(stream);
    free((void *)stream->frontier.items);
    wg_stream_order_free(&stream->order);
    wg_handle_destroy(WG_HANDLE_STREAM, stream);
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    return WG_CALL(destroy_stream(stream));
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *lowest, int *highest) {
    if (lowest)
        *lowest = LOWEST_PRIORITY;
    if (highest)
        *highest = HIGHEST_PRIORITY;
    return WG_CALL(cudaSuccess);
}

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int *priority) {
    return WG_CALL(wg_check_stream(stream) ?: WG_GIVE(priority, wg_stream(stream)->priority));
}

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned *flags) {
    return WG_CALL(wg_check_stream(stream) ?: WG_GIVE(flags, wg_stream(stream)->flags));
}

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long *id) {
    return WG_CALL(wg_check_stream(stream) ?: WG_GIVE(id, wg_stream(stream)->order.id));
}

cudaError_t cudaStreamGetDevice(cudaStream_t stream, int *device) {
    return WG_CALL(wg_check_stream(stream) ?: WG_GIVE(device, 0));
}

static cudaError_t check_attribute(cudaStream_t stream, cudaLaunchAttributeID id, const void *value) {
    return value && id < WG_COUNT(legacy.attributes) ? wg_check_stream(stream) : cudaErrorInvalidValue;
}

cudaError_t cudaStreamGetAttribute(cudaStream_t stream, cudaLaunchAttributeID id,
                                   cudaLaunchAttributeValue *value) {
    return WG_CALL(check_attribute(stream, id, value) ?: WG_GIVE(value, wg_stream(stream)->attributes[id]));
}

static cudaError_t set_attribute(cudaStream_t stream, cudaLaunchAttributeID id,
                                 const cudaLaunchAttributeValue *value) {
    stream->attributes[id] = *value;
    return cudaSuccess;
}

cudaError_t cudaStreamSetAttribute(cudaStream_t stream, cudaLaunchAttributeID id,
                                   const cudaLaunchAttributeValue *value) {
    return WG_CALL(check_attribute(stream, id, value) ?: set_attribute(wg_stream(stream), id, value));
}

// ---- Waiting, and host functions ----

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
    return (stream == &legacy ? wg_captures_forbid_legacy_stream() : cudaSuccess)
               ?: wg_captures_forbid_unsafe_call();
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return WG_CALL(wg_check_stream(stream) ?: check_waitable(wg_stream(stream)) ?: await(wg_stream(stream), true));
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
    return WG_CALL(wg_check_stream(stream) ?: check_waitable(wg_stream(stream)) ?: await(wg_stream(stream), false));
}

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
