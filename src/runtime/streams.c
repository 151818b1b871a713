#include "runtime/streams.h"

#include "runtime/capture.h"
#include "runtime/parking.h"

#include <stdlib.h>

enum { LOWEST_PRIORITY = 0, HIGHEST_PRIORITY = -5 };

static struct CUstream_st legacy = {.id = 1};
static _Thread_local cudaStream_t per_thread;
static uint64_t last_id = 1;

static cudaStream_t add_stream(unsigned flags, int priority) {
    cudaStream_t stream = wg_handle_create(WG_HANDLE_STREAM, sizeof *stream);
    stream->flags = flags;
    stream->priority = WG_MAX(WG_MIN(priority, LOWEST_PRIORITY), HIGHEST_PRIORITY);
    stream->id = ++last_id;
    return stream;
}

// The two default streams differ here only in that the per-thread one can be captured. So a call needs no
// twin for programs built with --default-stream per-thread: 0 means that stream while it is being captured.
cudaStream_t wg_stream(cudaStream_t handle) {
    if (!handle)
        return per_thread && per_thread->capture ? per_thread : &legacy;
    if (handle == cudaStreamLegacy)
        return &legacy;
    if (handle == cudaStreamPerThread)
        return per_thread ? per_thread : (per_thread = add_stream(cudaStreamNonBlocking, LOWEST_PRIORITY));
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

cudaError_t wg_submit(cudaStream_t handle, WgWork *work) {
    cudaError_t code = wg_check_stream(handle);
    if (!code && wg_stream_is_capturing(handle))
        return wg_capture_add(wg_stream(handle), work);
    if (!code && wg_stream(handle) == &legacy)
        code = wg_captures_forbid_legacy_stream();
    if (code)
        wg_work_free(work);
    else
        wg_parking_submit(wg_stream(handle), work);
    return code;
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
    return WG_CALL(wg_check_stream(stream) ?: WG_GIVE(id, wg_stream(stream)->id));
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

static cudaError_t synchronize(cudaStream_t stream) {
    if (stream->capture)
        return wg_capture_spoil(stream->capture, cudaErrorStreamCaptureUnsupported);
    return wg_parking_is_beside(stream) ? cudaSuccess : wg_synchronize();
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return WG_CALL(wg_check_stream(stream) ?: synchronize(wg_stream(stream)));
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
    return WG_CALL(cudaStreamSynchronize(stream));
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *data) {
    WgWork work = {.type = cudaGraphNodeTypeHost, .host = {function, data}};
    return WG_CALL(function ? wg_submit(stream, &work) : cudaErrorInvalidValue);
}

static cudaError_t call_back(cudaStream_t stream, cudaStreamCallback_t callback, void *data) {
    if (wg_stream_is_capturing(stream))
        return synchronize(wg_stream(stream));
    callback(stream, wg_synchronize(), data);
    return cudaSuccess;
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void *data,
                                  unsigned flags) {
    return WG_CALL(!callback || flags ? cudaErrorInvalidValue : wg_check_stream(stream) ?: call_back(stream, callback, data));
}
