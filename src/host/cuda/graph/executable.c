#include "host/cuda/graph/executable.h"

#include "host/cuda/capture.h"
#include "host/cuda/queue/queue.h"

#include <stdlib.h>

struct CUgraphExec_st {
    cudaGraph_t graph;
    unsigned long long flags;
    WgStamps last_launch; // its launches never overlap
};

static bool is_ready(cudaGraphNode_t node, const bool *done) {
    for (size_t i = 0; i < node->dependencies.count; i++)
        if (!done[node->dependencies.items[i]->index])
            return false;
    return !done[node->index];
}

// Visits each node after its dependencies; false if a cycle keeps some from it. Nodes are nearly always made
// in such an order, and then one pass does.
static bool visit_in_order(cudaGraph_t graph, void (*visit)(cudaGraphNode_t node, void *context),
                           void *context) {
    size_t left = graph->nodes.count, before;
    bool *done = calloc(left + 1, sizeof *done);
    wg_need_memory(done);
    do {
        before = left;
        for (size_t i = 0; i < graph->nodes.count; i++) {
            cudaGraphNode_t node = graph->nodes.items[i];
            if (!is_ready(node, done))
                continue;
            if (visit)
                visit(node, context);
            done[i] = true;
            left--;
        }
    } while (left && left < before);
    free(done);
    return !left;
}

typedef struct GraphLaunch {
    WgStreamOrder *places; // one for each node, which starts where the graph does
    WgStreamKind kind;     // of the stream that it was launched into
} GraphLaunch;

static void enqueue_graph(cudaGraph_t graph, WgStreamOrder *stream, WgStreamKind kind);

static void enqueue_node(cudaGraphNode_t node, void *context) {
    const GraphLaunch *launch = context;
    WgStreamOrder *places = launch->places, *place = &places[node->index];
    const WgNodes *before = &node->dependencies;
    // Of several edges, which came from the order of a stream is not known.
    for (size_t i = 0; i < before->count; i++)
        wg_need_memory(wg_order_edge(&places[before->items[i]->index], place, before->count == 1));
    if (node->disabled)
        return;
    if (node->work.type == cudaGraphNodeTypeGraph) {
        enqueue_graph(node->work.child, place, launch->kind);
    } else {
        WgWork work = wg_work_clone(&node->work);
        WgOperationTag *tag = &wg_queue_add(place, &work)->tag;
        tag->in_graph = true;
        tag->stream_kind = launch->kind;
    }
}

static void enqueue_graph(cudaGraph_t graph, WgStreamOrder *stream, WgStreamKind kind) {
    size_t count = graph->nodes.count;
    WgStreamOrder *places = calloc(count + 1, sizeof *places);
    wg_need_memory(places);
    for (size_t i = 0; i < count; i++) {
        // The nodes are not ordered against each other by way of the legacy stream.
        places[i] = (WgStreamOrder){.id = stream->id, .kind = WG_STREAM_NON_BLOCKING};
        wg_need_memory(wg_order_edge(stream, &places[i], false));
    }
    visit_in_order(graph, enqueue_node, &(GraphLaunch){places, kind});
    for (size_t i = 0; i < count; i++) {
        wg_need_memory(wg_order_edge(&places[i], stream, false));
        wg_stream_order_free(&places[i]);
    }
    free(places);
}

static cudaError_t check_executable(cudaGraphExec_t executable) {
    return wg_handle_is(WG_HANDLE_EXECUTABLE, executable)
               ? cudaSuccess
               : wg_because(cudaErrorInvalidValue, "the executable graph does not exist");
}

cudaGraphNode_t wg_executable_node(cudaGraphExec_t executable, cudaGraphNode_t node) {
    cudaGraphNode_t copy;
    return check_executable(executable) || cudaGraphNodeFindInClone(&copy, node, executable->graph) ? NULL
                                                                                                    : copy;
}

// ---- Making and launching ----

static cudaError_t instantiate(cudaGraphExec_t *result, cudaGraph_t graph, unsigned long long flags) {
    if (!result)
        return cudaErrorInvalidValue;
    if (!visit_in_order(graph, NULL, NULL))
        return wg_because(cudaErrorInvalidValue, "the graph has a cycle");
    *result = wg_handle_create(WG_HANDLE_EXECUTABLE, sizeof **result);
    **result = (struct CUgraphExec_st){.graph = wg_graph_clone(graph), .flags = flags};
    return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *executable, cudaGraph_t graph, unsigned long long flags) {
    return WG_CALL(wg_check_graph(graph) ?: instantiate(executable, graph, flags));
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *executable, cudaGraph_t graph,
                                          unsigned long long flags) {
    return WG_CALL(cudaGraphInstantiate(executable, graph, flags));
}

cudaError_t cudaGraphInstantiateWithParams(cudaGraphExec_t *executable, cudaGraph_t graph,
                                           cudaGraphInstantiateParams *parameters) {
    cudaError_t code = WG_CALL(parameters ? cudaGraphInstantiate(executable, graph, parameters->flags)
                                          : cudaErrorInvalidValue);
    if (parameters) {
        parameters->errNode_out = NULL;
        parameters->result_out = code ? cudaGraphInstantiateError : cudaGraphInstantiateSuccess;
    }
    return code;
}

cudaError_t cudaGraphExecGetFlags(cudaGraphExec_t executable, unsigned long long *flags) {
    return WG_CALL(check_executable(executable) ?: WG_GIVE(flags, executable->flags));
}

cudaError_t cudaGraphUpload(cudaGraphExec_t executable, cudaStream_t stream) {
    return WG_CALL(check_executable(executable) ?: wg_check_stream(stream));
}

// The stream sees an empty operation at each end of the graph.
static cudaError_t launch(cudaGraphExec_t executable, cudaStream_t stream) {
    static const WgWork boundary = {.type = cudaGraphNodeTypeEmpty};
    if (stream->capture)
        return wg_capture_spoil(stream->capture, cudaErrorStreamCaptureUnsupported);
    cudaError_t code = wg_stream_is_legacy(stream) ? wg_captures_forbid_legacy_stream() : cudaSuccess;
    if (code)
        return code;
    wg_need_memory(wg_order_wait(&stream->order, &executable->last_launch));
    wg_queue_add(&stream->order, &boundary);
    enqueue_graph(executable->graph, &stream->order, stream->order.kind);
    wg_queue_add(&stream->order, &boundary);
    wg_need_memory(wg_stamps_join(&executable->last_launch, &stream->order.all));
    wg_queue_run();
    return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
    return WG_CALL(check_executable(executable) ?: wg_check_stream(stream) ?: launch(executable, wg_stream(stream)));
}

static cudaError_t destroy(cudaGraphExec_t executable) {
    wg_graph_destroy(executable->graph);
    wg_stamps_free(&executable->last_launch);
    wg_handle_destroy(WG_HANDLE_EXECUTABLE, executable);
    return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
    return WG_CALL(check_executable(executable) ?: destroy(executable));
}

// ---- Changing ----

static enum cudaGraphExecUpdateResult compare_nodes(cudaGraphNode_t old, cudaGraphNode_t new) {
    if (old->dependencies.count != new->dependencies.count)
        return cudaGraphExecUpdateErrorTopologyChanged;
    for (size_t i = 0; i < old->dependencies.count; i++)
        if (old->dependencies.items[i]->index != new->dependencies.items[i]->index)
            return cudaGraphExecUpdateErrorTopologyChanged;
    return old->work.type == new->work.type ? cudaGraphExecUpdateSuccess
                                            : cudaGraphExecUpdateErrorNodeTypeChanged;
}

static cudaError_t update(cudaGraph_t own, cudaGraph_t graph, cudaGraphExecUpdateResultInfo *outcome) {
    if (!outcome)
        return cudaErrorInvalidValue;
    *outcome = (cudaGraphExecUpdateResultInfo){0};
    if (own->nodes.count != graph->nodes.count)
        outcome->result = cudaGraphExecUpdateErrorTopologyChanged;
    for (size_t i = 0; !outcome->result && i < own->nodes.count; i++) {
        outcome->result = compare_nodes(own->nodes.items[i], graph->nodes.items[i]);
        outcome->errorNode = outcome->result ? graph->nodes.items[i] : NULL;
    }
    if (outcome->result)
        return cudaErrorGraphExecUpdateFailure;
    for (size_t i = 0; i < own->nodes.count; i++)
        wg_node_take_work(own->nodes.items[i], graph->nodes.items[i]);
    return cudaSuccess;
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t executable, cudaGraph_t graph,
                                cudaGraphExecUpdateResultInfo *outcome) {
    return WG_CALL(check_executable(executable) ?: wg_check_graph(graph) ?: update(executable->graph, graph, outcome));
}

static cudaError_t enable(cudaGraphNode_t node, bool enabled) {
    if (!node)
        return cudaErrorInvalidValue;
    node->disabled = !enabled;
    return cudaSuccess;
}

cudaError_t cudaGraphNodeSetEnabled(cudaGraphExec_t executable, cudaGraphNode_t node, unsigned enabled) {
    return WG_CALL(enable(wg_executable_node(executable, node), enabled));
}

static cudaError_t give_enabled(cudaGraphNode_t node, unsigned *enabled) {
    return node ? WG_GIVE(enabled, !node->disabled) : cudaErrorInvalidValue;
}

cudaError_t cudaGraphNodeGetEnabled(cudaGraphExec_t executable, cudaGraphNode_t node, unsigned *enabled) {
    return WG_CALL(give_enabled(wg_executable_node(executable, node), enabled));
}
