// The work of each kind of node: adding it, reading it, and changing it in a graph or in an executable.
#include "host/cuda/allocation.h"
#include "host/cuda/copies.h"
#include "host/cuda/graph/executable.h"
#include "host/cuda/launches.h"
#include "host/cuda/queue/event.h"
#include "host/cuda/queue/transfer.h"
#include "host/cuda/refusal.h"

static cudaError_t check_type(cudaGraphNode_t node, enum cudaGraphNodeType type) {
    return wg_check_node(node) ?: node->work.type == type ? cudaSuccess : cudaErrorInvalidValue;
}

// Takes the work. A kernel keeps the attributes that were set on its node.
static cudaError_t replace(cudaGraphNode_t node, WgWork *work) {
    cudaError_t code = check_type(node, work->type);
    if (!code && work->type == cudaGraphNodeTypeKernel) {
        work->launch.request.cluster = node->work.launch.request.cluster;
        work->launch.request.cooperative = node->work.launch.request.cooperative;
        work->launch.request.is_dependent = node->work.launch.request.is_dependent;
    }
    wg_work_note_call(work, NULL);
    wg_work_free(code ? work : &node->work);
    if (!code)
        node->work = *work;
    return code;
}

// ---- Kernels ----

static cudaError_t kernel_work(WgWork *work, const struct cudaKernelNodeParams *given) {
    if (!given)
        return cudaErrorInvalidValue;
    WgLaunchRequest request = {
        .grid = wg_from_dim3(given->gridDim),
        .block = wg_from_dim3(given->blockDim),
        .dynamic_shared_bytes = given->sharedMemBytes,
        .is_graph_node = true,
    };
    return wg_work_launch(work, given->func, request, given->kernelParams, given->extra);
}

static struct cudaKernelNodeParams kernel_parameters(const WgKernelWork *launch) {
    WgDim3 grid = launch->request.grid, block = launch->request.block;
    return (struct cudaKernelNodeParams){
        .func = (void *)launch->function,
        .gridDim = {grid.x, grid.y, grid.z},
        .blockDim = {block.x, block.y, block.z},
        .sharedMemBytes = launch->request.dynamic_shared_bytes,
        .kernelParams = launch->arguments,
    };
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                                   size_t count, const struct cudaKernelNodeParams *parameters) {
    WgWork work;
    return WG_CALL(kernel_work(&work, parameters) ?: wg_graph_add(node, graph, after, count, &work));
}

cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t node, struct cudaKernelNodeParams *parameters) {
    return WG_CALL(check_type(node, cudaGraphNodeTypeKernel)
                       ?: WG_GIVE(parameters, kernel_parameters(&node->work.launch)));
}

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node,
                                         const struct cudaKernelNodeParams *parameters) {
    WgWork work;
    return WG_CALL(kernel_work(&work, parameters) ?: replace(node, &work));
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const struct cudaKernelNodeParams *parameters) {
    return WG_CALL(cudaGraphKernelNodeSetParams(wg_executable_node(executable, node), parameters));
}

static cudaError_t set_attribute(WgKernelWork *launch, cudaLaunchAttributeID id,
                                 const cudaLaunchAttributeValue *value) {
    WgKernelWork changed = *launch;
    if (!value)
        return cudaErrorInvalidValue;
    wg_request_set_attribute(&changed.request, id, value);
    return wg_launch_validate(&changed) ?: WG_GIVE(launch, changed);
}

cudaError_t cudaGraphKernelNodeSetAttribute(cudaGraphNode_t node, cudaLaunchAttributeID id,
                                            const cudaLaunchAttributeValue *value) {
    return WG_CALL(check_type(node, cudaGraphNodeTypeKernel) ?: set_attribute(&node->work.launch, id, value));
}

// ---- Copies ----

cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                                   size_t count, const struct cudaMemcpy3DParms *copy) {
    WgWork work;
    return WG_CALL(wg_work_copy(&work, copy) ?: wg_graph_add(node, graph, after, count, &work));
}

cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                                     size_t count, void *to, const void *from, size_t size,
                                     enum cudaMemcpyKind kind) {
    WgWork work;
    return WG_CALL(wg_work_copy_bytes(&work, to, from, size, kind)
                       ?: wg_graph_add(node, graph, after, count, &work));
}

cudaError_t cudaGraphAddMemcpyNodeToSymbol(cudaGraphNode_t *node, cudaGraph_t graph,
                                           const cudaGraphNode_t *after, size_t count, const void *symbol,
                                           const void *from, size_t size, size_t offset,
                                           enum cudaMemcpyKind kind) {
    WgWork work;
    return WG_CALL(wg_work_copy_to_symbol(&work, symbol, from, size, offset, kind)
                       ?: wg_graph_add(node, graph, after, count, &work));
}

cudaError_t cudaGraphAddMemcpyNodeFromSymbol(cudaGraphNode_t *node, cudaGraph_t graph,
                                             const cudaGraphNode_t *after, size_t count, void *to,
                                             const void *symbol, size_t size, size_t offset,
                                             enum cudaMemcpyKind kind) {
    WgWork work;
    return WG_CALL(wg_work_copy_from_symbol(&work, to, symbol, size, offset, kind)
                       ?: wg_graph_add(node, graph, after, count, &work));
}

cudaError_t cudaGraphMemcpyNodeGetParams(cudaGraphNode_t node, struct cudaMemcpy3DParms *copy) {
    return WG_CALL(check_type(node, cudaGraphNodeTypeMemcpy) ?: WG_GIVE(copy, node->work.copy));
}

cudaError_t cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node, const struct cudaMemcpy3DParms *copy) {
    WgWork work;
    return WG_CALL(wg_work_copy(&work, copy) ?: replace(node, &work));
}

cudaError_t cudaGraphMemcpyNodeSetParams1D(cudaGraphNode_t node, void *to, const void *from, size_t size,
                                           enum cudaMemcpyKind kind) {
    WgWork work;
    return WG_CALL(wg_work_copy_bytes(&work, to, from, size, kind) ?: replace(node, &work));
}

cudaError_t cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const struct cudaMemcpy3DParms *copy) {
    return WG_CALL(cudaGraphMemcpyNodeSetParams(wg_executable_node(executable, node), copy));
}

cudaError_t cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t executable, cudaGraphNode_t node, void *to,
                                               const void *from, size_t size, enum cudaMemcpyKind kind) {
    return WG_CALL(
        cudaGraphMemcpyNodeSetParams1D(wg_executable_node(executable, node), to, from, size, kind));
}

// ---- Fills ----

cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                                   size_t count, const struct cudaMemsetParams *fill) {
    WgWork work;
    return WG_CALL(wg_work_fill(&work, fill) ?: wg_graph_add(node, graph, after, count, &work));
}

cudaError_t cudaGraphMemsetNodeGetParams(cudaGraphNode_t node, struct cudaMemsetParams *fill) {
    return WG_CALL(check_type(node, cudaGraphNodeTypeMemset) ?: WG_GIVE(fill, node->work.fill));
}

cudaError_t cudaGraphMemsetNodeSetParams(cudaGraphNode_t node, const struct cudaMemsetParams *fill) {
    WgWork work;
    return WG_CALL(wg_work_fill(&work, fill) ?: replace(node, &work));
}

cudaError_t cudaGraphExecMemsetNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const struct cudaMemsetParams *fill) {
    return WG_CALL(cudaGraphMemsetNodeSetParams(wg_executable_node(executable, node), fill));
}

// ---- Host functions ----

static cudaError_t host_work(WgWork *work, const struct cudaHostNodeParams *call) {
    return call && call->fn ? WG_GIVE(work, (WgWork){.type = cudaGraphNodeTypeHost, .host = *call})
                            : cudaErrorInvalidValue;
}

cudaError_t cudaGraphAddHostNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                                 size_t count, const struct cudaHostNodeParams *call) {
    WgWork work;
    return WG_CALL(host_work(&work, call) ?: wg_graph_add(node, graph, after, count, &work));
}

cudaError_t cudaGraphHostNodeGetParams(cudaGraphNode_t node, struct cudaHostNodeParams *call) {
    return WG_CALL(check_type(node, cudaGraphNodeTypeHost) ?: WG_GIVE(call, node->work.host));
}

cudaError_t cudaGraphHostNodeSetParams(cudaGraphNode_t node, const struct cudaHostNodeParams *call) {
    WgWork work;
    return WG_CALL(host_work(&work, call) ?: replace(node, &work));
}

cudaError_t cudaGraphExecHostNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                           const struct cudaHostNodeParams *call) {
    return WG_CALL(cudaGraphHostNodeSetParams(wg_executable_node(executable, node), call));
}

// ---- Children, events and memory ----

cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                                  size_t count) {
    return WG_CALL(wg_graph_add(node, graph, after, count, &(WgWork){.type = cudaGraphNodeTypeEmpty}));
}

cudaError_t cudaGraphAddChildGraphNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                                       size_t count, cudaGraph_t child) {
    return WG_CALL(
        wg_check_graph(child)
            ?: wg_graph_add(node, graph, after, count,
                            &(WgWork){.type = cudaGraphNodeTypeGraph, .child = wg_graph_clone(child)}));
}

cudaError_t cudaGraphChildGraphNodeGetGraph(cudaGraphNode_t node, cudaGraph_t *child) {
    return WG_CALL(check_type(node, cudaGraphNodeTypeGraph) ?: WG_GIVE(child, node->work.child));
}

cudaError_t cudaGraphAddEventRecordNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                        const cudaGraphNode_t *after, size_t count, cudaEvent_t event) {
    WgWork work = {.type = cudaGraphNodeTypeEventRecord, .event = event};
    return WG_CALL(wg_check_event(event) ?: wg_graph_add(node, graph, after, count, &work));
}

cudaError_t cudaGraphAddEventWaitNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                                      size_t count, cudaEvent_t event) {
    WgWork work = {.type = cudaGraphNodeTypeWaitEvent, .event = event};
    return WG_CALL(wg_check_event(event) ?: wg_graph_add(node, graph, after, count, &work));
}

static cudaError_t allocation_work(WgWork *work, struct cudaMemAllocNodeParams *wanted) {
    if (!wanted)
        return cudaErrorInvalidValue;
    return wg_graph_memory_create(&wanted->dptr, wanted->bytesize)
               ?: WG_GIVE(work, (WgWork){.type = cudaGraphNodeTypeMemAlloc, .memory = wanted->dptr});
}

cudaError_t cudaGraphAddMemAllocNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                                     size_t count, struct cudaMemAllocNodeParams *wanted) {
    WgWork work;
    return WG_CALL(allocation_work(&work, wanted) ?: wg_graph_add(node, graph, after, count, &work));
}

cudaError_t cudaGraphAddMemFreeNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                                    size_t count, void *memory) {
    WgWork work = {.type = cudaGraphNodeTypeMemFree, .memory = memory};
    return WG_CALL(wg_is_graph_memory(memory) ? wg_graph_add(node, graph, after, count, &work)
                                              : cudaErrorInvalidValue);
}

// ---- Any kind. The structs of this newer call are laid out as the older ones are. ----

static cudaError_t add_any(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                           size_t count, struct cudaGraphNodeParams *given) {
    switch (given->type) {
    case cudaGraphNodeTypeKernel:
        return cudaGraphAddKernelNode(node, graph, after, count, (void *)&given->kernel);
    case cudaGraphNodeTypeMemcpy:
        return cudaGraphAddMemcpyNode(node, graph, after, count, &given->memcpy.copyParams);
    case cudaGraphNodeTypeMemset:
        return cudaGraphAddMemsetNode(node, graph, after, count, (void *)&given->memset);
    case cudaGraphNodeTypeHost: return cudaGraphAddHostNode(node, graph, after, count, (void *)&given->host);
    case cudaGraphNodeTypeGraph:
        return cudaGraphAddChildGraphNode(node, graph, after, count, given->graph.graph);
    case cudaGraphNodeTypeEmpty: return cudaGraphAddEmptyNode(node, graph, after, count);
    case cudaGraphNodeTypeWaitEvent:
        return cudaGraphAddEventWaitNode(node, graph, after, count, given->eventWait.event);
    case cudaGraphNodeTypeEventRecord:
        return cudaGraphAddEventRecordNode(node, graph, after, count, given->eventRecord.event);
    case cudaGraphNodeTypeMemAlloc:
        return cudaGraphAddMemAllocNode(node, graph, after, count, (void *)&given->alloc);
    case cudaGraphNodeTypeMemFree:
        return cudaGraphAddMemFreeNode(node, graph, after, count, given->free.dptr);
    default: wg_refuse_call("cudaGraphAddNode, for a conditional or a semaphore");
    }
}

cudaError_t cudaGraphAddNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                             const cudaGraphEdgeData *data, size_t count, struct cudaGraphNodeParams *given) {
    (void)data;
    return WG_CALL(given ? add_any(node, graph, after, count, given) : cudaErrorInvalidValue);
}
