#include "host/cuda/served.h"

#include "host/cuda/allocation.h"
#include "host/cuda/capture.h"
#include "host/cuda/graph/graph.h"
#include "host/cuda/queue/queue.h"
#include "host/cuda/queue/watch.h"
#include "host/cuda/submit.h"

#include <stdlib.h>

static const char *keep(WgArena *arena, const char *text) {
    const char *kept = text ? wg_arena_strdup(arena, text) : NULL;
    wg_need_memory(kept || !text);
    return kept;
}

static WgWork describe(const WgServedCall *call) {
    WgServedWork *served = calloc(1, sizeof *served);
    wg_need_memory(served);
    WgStridedRange *ranges = wg_arena_alloc(&served->arena, call->range_count + 1, sizeof *ranges);
    wg_need_memory(ranges);
    for (size_t i = 0; i < call->range_count; i++) {
        ranges[i] = call->ranges[i];
        ranges[i].name = keep(&served->arena, ranges[i].name);
    }
    served->holders = 1;
    served->call = *call;
    served->call.name = keep(&served->arena, call->name);
    served->call.ranges = ranges;
    return (WgWork){.type = cudaGraphNodeTypeHost, .served = served};
}

static cudaError_t check_ranks(const WgServedCall *call) {
    for (size_t i = 0; i < call->range_count; i++)
        if (call->ranges[i].rank > WG_RANGE_RANK)
            return wg_because(cudaErrorInvalidValue, "a range has more than %d dimensions", WG_RANGE_RANK);
    return cudaSuccess;
}

int warpgrind_serve(void *stream, const WgServedCall *call) {
    cudaError_t code = wg_enter(WG_THIS_CALL) ?: check_ranks(call);
    WgWork work = describe(call);
    if (code)
        wg_work_free(&work);
    return wg_leave(code ?: wg_submit(stream, &work));
}

void *warpgrind_access(const WgStridedRange *range) {
    wg_lock();
    void *bytes = wg_queue_declare(range);
    wg_unlock();
    return bytes;
}

void warpgrind_require_apart(const WgSeparateResult *result) {
    wg_lock();
    wg_queue_require_apart(result);
    wg_unlock();
}

int warpgrind_is_repeat(const void *description, size_t size) {
    wg_lock();
    bool is_repeat = wg_queue_is_repeat(description, size);
    wg_unlock();
    return is_repeat;
}

static cudaError_t await_turn(cudaStream_t stream) {
    if (stream->capture)
        return wg_capture_spoil(stream->capture, cudaErrorStreamCaptureUnsupported);
    WgStamps before = {0};
    wg_need_memory(wg_order_before_next(wg_queue_order(), &stream->order, &before));
    wg_queue_wait(&before);
    wg_stamps_free(&before);
    return cudaSuccess;
}

int warpgrind_await_turn(void *stream) {
    return WG_CALL(wg_check_stream(stream) ?: await_turn(wg_stream(stream)));
}

void *warpgrind_host_address(const void *address) {
    wg_enter(WG_THIS_CALL);
    WgAllocation allocation;
    if (wg_find_allocation(address, &allocation))
        wg_watch_open((WgByteRun){allocation.region.start, allocation.region.start + allocation.region.size});
    void *bytes = wg_memory_bytes(wg_the_memory(), (uint64_t)address);
    wg_leave(cudaSuccess);
    return bytes;
}

static cudaError_t allocate(void **pointer, size_t size) {
    cudaGraph_t graph = wg_capture_of_this_thread();
    if (!graph || !size)
        return wg_allocate(pointer, WG_MEMORY_DEVICE, size, 0);
    cudaError_t code = wg_graph_memory_create(pointer, size);
    if (!code) {
        wg_graph_memory_set_live(*pointer, true);
        wg_need_memory(WG_PUSH(&graph->memory, *pointer));
    }
    return code;
}

int warpgrind_allocate(void **pointer, size_t size) {
    return WG_CALL(allocate(pointer, size));
}

int warpgrind_free(void *pointer) {
    return WG_CALL(pointer ? wg_check_release(pointer) ?: (wg_queue_release_when_idle(pointer), cudaSuccess)
                           : cudaSuccess);
}

void warpgrind_drain(void) {
    if (!wg_the_device())
        return;
    if (!wg_enter(WG_THIS_CALL))
        wg_queue_drain();
    wg_leave(cudaSuccess);
}

void warpgrind_set_flag(void *context) {
    *(int *)context = 1;
}
