#include "host/cuda/streams.h"

#include "host/cuda/per_thread.h"

#include <stdlib.h>

enum { LOWEST_PRIORITY = 0, HIGHEST_PRIORITY = -5 };

static struct CUstream_st legacy = {.order = {.id = 1, .kind = WG_STREAM_LEGACY}};
static _Thread_local cudaStream_t per_thread;
static uint64_t last_id = 1;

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

void wg_stream_destroy(cudaStream_t stream) {
    free((void *)stream->frontier.items);
    wg_stream_order_free(&stream->order);
    wg_handle_destroy(WG_HANDLE_STREAM, stream);
}

bool wg_stream_is_legacy(cudaStream_t stream) {
    return stream == &legacy;
}

bool wg_stream_is_capturing(cudaStream_t handle) {
    return wg_stream(handle)->capture;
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
