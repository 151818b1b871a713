#include "host/cuda/capture.h"

#include "host/cuda/graph/graph.h"
#include "host/cuda/queue/event.h"

#include <pthread.h>
#include <stdlib.h>

struct WgCapture {
    uint64_t id;
    cudaGraph_t graph;
    cudaStream_t origin;
    enum cudaStreamCaptureMode mode;
    pthread_t thread;
    bool spoilt;
};

static WG_VEC(cudaStream_t) capturing;
static uint64_t last_id;
static _Thread_local enum cudaStreamCaptureMode thread_mode = cudaStreamCaptureModeGlobal;

static void enlist(cudaStream_t stream, WgCapture *capture) {
    stream->capture = capture;
    stream->frontier.count = 0;
    wg_need_memory(WG_PUSH(&capturing, stream));
}

// Ends the capture for one stream, or with NULL for all of its streams.
static void discharge(const WgCapture *capture, cudaStream_t only) {
    size_t kept = 0;
    for (size_t i = 0; i < capturing.count; i++) {
        cudaStream_t stream = capturing.items[i];
        if (stream->capture == capture && (!only || stream == only))
            stream->capture = NULL;
        else
            capturing.items[kept++] = stream;
    }
    capturing.count = kept;
}

static void finish(WgCapture *capture, bool keep_graph) {
    discharge(capture, NULL);
    if (!keep_graph)
        wg_graph_destroy(capture->graph);
    free(capture);
}

// ---- Recording ----

cudaError_t wg_capture_add(cudaStream_t stream, WgWork *work) {
    cudaGraphNode_t node;
    if (stream->capture->spoilt) {
        wg_work_free(work);
        return cudaErrorStreamCaptureInvalidated;
    }
    cudaError_t code =
        wg_graph_add(&node, stream->capture->graph, stream->frontier.items, stream->frontier.count, work);
    if (!code) {
        stream->frontier.count = 0;
        wg_nodes_add(&stream->frontier, &node, 1);
    }
    return code;
}

cudaError_t wg_capture_mark(cudaStream_t stream, cudaEvent_t event) {
    event->capture_id = stream->capture->id;
    event->frontier.count = 0;
    wg_nodes_add(&event->frontier, stream->frontier.items, stream->frontier.count);
    return cudaSuccess;
}

WgCapture *wg_capture_of(cudaEvent_t event) {
    for (size_t i = 0; i < capturing.count; i++)
        if (capturing.items[i]->capture->id == event->capture_id)
            return capturing.items[i]->capture;
    return NULL;
}

cudaGraph_t wg_capture_of_this_thread(void) {
    cudaGraph_t graph = NULL;
    for (size_t i = 0; i < capturing.count; i++) {
        const WgCapture *capture = capturing.items[i]->capture;
        if (pthread_equal(capture->thread, pthread_self()))
            return capture->graph;
        graph = capture->graph;
    }
    return graph;
}

cudaError_t wg_capture_join(cudaStream_t stream, cudaEvent_t event) {
    WgCapture *capture = wg_capture_of(event);
    if (!capture)
        return event->recording ? wg_capture_spoil(stream->capture, cudaErrorStreamCaptureIsolation)
                                : cudaSuccess;
    if (wg_stream_is_legacy(stream))
        return wg_capture_spoil(capture, cudaErrorStreamCaptureImplicit);
    if (stream->capture && stream->capture != capture)
        return wg_capture_spoil(capture, cudaErrorStreamCaptureMerge);
    if (!stream->capture)
        enlist(stream, capture);
    wg_nodes_add(&stream->frontier, event->frontier.items, event->frontier.count);
    return cudaSuccess;
}

// ---- What spoils a capture ----

cudaError_t wg_capture_spoil(WgCapture *capture, cudaError_t code) {
    capture->spoilt = true;
    return code;
}

static cudaError_t spoil_where(bool (*affected)(cudaStream_t stream), cudaError_t code) {
    cudaError_t result = cudaSuccess;
    for (size_t i = 0; i < capturing.count; i++)
        if (!affected || affected(capturing.items[i]))
            result = wg_capture_spoil(capturing.items[i]->capture, code);
    return result;
}

static bool waits_for_legacy(cudaStream_t stream) {
    return !(stream->flags & cudaStreamNonBlocking);
}

static bool objects_to_this_thread(cudaStream_t stream) {
    const WgCapture *capture = stream->capture;
    if (thread_mode == cudaStreamCaptureModeRelaxed || capture->mode == cudaStreamCaptureModeRelaxed)
        return false;
    return pthread_equal(capture->thread, pthread_self()) ||
           (capture->mode == cudaStreamCaptureModeGlobal && thread_mode == cudaStreamCaptureModeGlobal);
}

cudaError_t wg_captures_forbid_waiting(void) {
    return spoil_where(NULL, cudaErrorStreamCaptureUnsupported);
}

cudaError_t wg_captures_forbid_legacy_stream(void) {
    return spoil_where(waits_for_legacy, cudaErrorStreamCaptureImplicit);
}

cudaError_t wg_captures_forbid_unsafe_call(void) {
    return spoil_where(objects_to_this_thread, cudaErrorStreamCaptureUnsupported);
}

// ---- The API ----

static cudaError_t begin(cudaStream_t stream, cudaGraph_t graph, enum cudaStreamCaptureMode mode) {
    if (wg_stream_is_legacy(stream))
        return cudaErrorStreamCaptureUnsupported;
    if (stream->capture)
        return cudaErrorIllegalState;
    WgCapture *capture = malloc(sizeof *capture);
    wg_need_memory(capture);
    *capture = (WgCapture){++last_id, graph ? graph : wg_graph_create(), stream, mode, pthread_self(), false};
    enlist(stream, capture);
    return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
    return WG_CALL(wg_check_stream(stream) ?: begin(wg_stream(stream), NULL, mode));
}

cudaError_t cudaStreamBeginCaptureToGraph(cudaStream_t stream, cudaGraph_t graph,
                                          const cudaGraphNode_t *dependencies, const cudaGraphEdgeData *edges,
                                          size_t count, enum cudaStreamCaptureMode mode) {
    return WG_CALL(wg_check_stream(stream) ?: wg_check_graph(graph) ?: begin(wg_stream(stream), graph, mode)
                   ?: cudaStreamUpdateCaptureDependencies(stream, (cudaGraphNode_t *)dependencies, edges, count, 0));
}

// Whether the origin has waited for all that the other streams captured.
static bool is_joined(const WgCapture *capture) {
    for (size_t i = 0; i < capturing.count; i++) {
        cudaStream_t stream = capturing.items[i];
        for (size_t j = 0; stream->capture == capture && j < stream->frontier.count; j++) {
            cudaGraphNode_t node = stream->frontier.items[j];
            if (!wg_nodes_have(&capture->origin->frontier, node) && wg_node_is_leaf(node))
                return false;
        }
    }
    return true;
}

static cudaError_t end(cudaStream_t stream, cudaGraph_t *graph) {
    WgCapture *capture = stream->capture;
    if (!capture)
        return cudaErrorIllegalState;
    if (capture->origin != stream)
        return wg_capture_spoil(capture, cudaErrorStreamCaptureUnmatched);
    cudaError_t code = capture->spoilt      ? cudaErrorStreamCaptureInvalidated
                       : is_joined(capture) ? cudaSuccess
                                            : cudaErrorStreamCaptureUnjoined;
    if (graph)
        *graph = code ? NULL : capture->graph;
    finish(capture, !code);
    return code;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
    return WG_CALL(wg_check_stream(stream) ?: end(wg_stream(stream), graph));
}

static enum cudaStreamCaptureStatus status_of(cudaStream_t stream) {
    if (!stream->capture)
        return cudaStreamCaptureStatusNone;
    return stream->capture->spoilt ? cudaStreamCaptureStatusInvalidated : cudaStreamCaptureStatusActive;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *status) {
    return WG_CALL(wg_check_stream(stream) ?: WG_GIVE(status, status_of(wg_stream(stream))));
}

static cudaError_t describe(cudaStream_t stream, unsigned long long *id, cudaGraph_t *graph,
                            const cudaGraphNode_t **dependencies, size_t *count) {
    if (!stream->capture)
        return cudaSuccess;
    if (id)
        *id = stream->capture->id;
    if (graph)
        *graph = stream->capture->graph;
    if (dependencies)
        *dependencies = stream->frontier.items;
    if (count)
        *count = stream->frontier.count;
    return cudaSuccess;
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
                                     unsigned long long *id, cudaGraph_t *graph,
                                     const cudaGraphNode_t **dependencies, const cudaGraphEdgeData **edges,
                                     size_t *count) {
    if (edges)
        *edges = NULL;
    return WG_CALL(cudaStreamIsCapturing(stream, status)
                       ?: describe(wg_stream(stream), id, graph, dependencies, count));
}

static cudaError_t set_frontier(cudaStream_t stream, const cudaGraphNode_t *nodes, size_t count,
                                unsigned flags) {
    if (!stream->capture)
        return cudaErrorIllegalState;
    cudaError_t code = wg_check_nodes(stream->capture->graph, nodes, count);
    if (code)
        return code;
    if (flags & cudaStreamSetCaptureDependencies)
        stream->frontier.count = 0;
    wg_nodes_add(&stream->frontier, nodes, count);
    return cudaSuccess;
}

cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t *dependencies,
                                                const cudaGraphEdgeData *edges, size_t count,
                                                unsigned flags) {
    (void)edges;
    return WG_CALL(wg_check_stream(stream) ?: set_frontier(wg_stream(stream), dependencies, count, flags));
}

cudaError_t cudaThreadExchangeStreamCaptureMode(enum cudaStreamCaptureMode *mode) {
    if (!mode)
        return cudaErrorInvalidValue;
    enum cudaStreamCaptureMode before = thread_mode;
    thread_mode = *mode;
    *mode = before;
    return cudaSuccess;
}

// Destroying a stream ends its part in a capture.
static cudaError_t destroy_stream(cudaStream_t stream) {
    if (!wg_handle_is(WG_HANDLE_STREAM, stream))
        return cudaErrorInvalidResourceHandle;
    if (stream->capture && stream->capture->origin == stream)
        finish(stream->capture, false);
    else if (stream->capture)
        discharge(stream->capture, stream);
    wg_stream_destroy(stream);
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    return WG_CALL(destroy_stream(stream));
}
