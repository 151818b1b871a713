// The shape of graphs: nodes and edges, whatever their work.
#include "host/cuda/graph/graph.h"

#include "host/cuda/allocation.h"

#include <stdlib.h>
#include <string.h>

bool wg_nodes_have(const WgNodes *nodes, cudaGraphNode_t node) {
    for (size_t i = 0; i < nodes->count; i++)
        if (nodes->items[i] == node)
            return true;
    return false;
}

void wg_nodes_add(WgNodes *nodes, const cudaGraphNode_t *added, size_t count) {
    for (size_t i = 0; i < count; i++) {
        cudaGraphNode_t node = added[i];
        wg_need_memory(wg_nodes_have(nodes, node) || WG_PUSH(nodes, node));
    }
}

static void remove_node(WgNodes *nodes, cudaGraphNode_t node) {
    size_t kept = 0;
    for (size_t i = 0; i < nodes->count; i++)
        if (nodes->items[i] != node)
            nodes->items[kept++] = nodes->items[i];
    nodes->count = kept;
}

bool wg_node_is_leaf(cudaGraphNode_t node) {
    for (size_t i = 0; i < node->graph->nodes.count; i++)
        if (wg_nodes_have(&node->graph->nodes.items[i]->dependencies, node))
            return false;
    return true;
}

cudaError_t wg_check_graph(cudaGraph_t graph) {
    return wg_handle_is(WG_HANDLE_GRAPH, graph)
               ? cudaSuccess
               : wg_because(cudaErrorInvalidValue, "the graph does not exist");
}

cudaError_t wg_check_node(cudaGraphNode_t node) {
    return wg_handle_is(WG_HANDLE_NODE, node) ? cudaSuccess
                                              : wg_because(cudaErrorInvalidValue, "the node does not exist");
}

cudaError_t wg_check_nodes(cudaGraph_t graph, const cudaGraphNode_t *nodes, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!nodes || wg_check_node(nodes[i]) || nodes[i]->graph != graph)
            return wg_because(cudaErrorInvalidValue, "a node is not of this graph");
    return wg_check_graph(graph);
}

// ---- Making and destroying ----

cudaGraph_t wg_graph_create(void) {
    return wg_handle_create(WG_HANDLE_GRAPH, sizeof(struct CUgraph_st));
}

static WgWork clone_work(const WgWork *work) {
    WgWork clone = wg_work_clone(work);
    if (work->type == cudaGraphNodeTypeGraph)
        clone.child = wg_graph_clone(work->child);
    return clone;
}

static void free_work(WgWork *work) {
    if (work->type == cudaGraphNodeTypeGraph)
        wg_graph_destroy(work->child);
    wg_work_free(work);
}

void wg_node_take_work(cudaGraphNode_t node, cudaGraphNode_t from) {
    WgWork work = clone_work(&from->work);
    free_work(&node->work);
    node->work = work;
}

static cudaGraphNode_t append(cudaGraph_t graph, WgWork work) {
    cudaGraphNode_t node = wg_handle_create(WG_HANDLE_NODE, sizeof *node);
    *node = (struct CUgraphNode_st){.graph = graph, .index = graph->nodes.count, .work = work};
    wg_need_memory(WG_PUSH(&graph->nodes, node));
    return node;
}

cudaError_t wg_graph_add(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *dependencies,
                         size_t count, WgWork *work) {
    cudaError_t code = node ? wg_check_nodes(graph, dependencies, count) : cudaErrorInvalidValue;
    if (code) {
        free_work(work);
        return code;
    }
    wg_work_note_call(work, NULL);
    // `node` may point into the dependencies.
    cudaGraphNode_t added = append(graph, *work);
    wg_nodes_add(&added->dependencies, dependencies, count);
    *node = added;
    return cudaSuccess;
}

cudaGraph_t wg_graph_clone(cudaGraph_t graph) {
    cudaGraph_t clone = wg_graph_create();
    for (size_t i = 0; i < graph->nodes.count; i++) {
        cudaGraphNode_t node = graph->nodes.items[i], copy = append(clone, clone_work(&node->work));
        copy->original = node;
        copy->disabled = node->disabled;
    }
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const WgNodes *dependencies = &graph->nodes.items[i]->dependencies;
        for (size_t j = 0; j < dependencies->count; j++)
            wg_need_memory(WG_PUSH(&clone->nodes.items[i]->dependencies,
                                   clone->nodes.items[dependencies->items[j]->index]));
    }
    for (size_t i = 0; i < graph->memory.count; i++) {
        wg_need_memory(WG_PUSH(&clone->memory, graph->memory.items[i]));
        wg_graph_memory_hold(graph->memory.items[i]);
    }
    return clone;
}

static void free_node(cudaGraphNode_t node) {
    free_work(&node->work);
    free((void *)node->dependencies.items);
    wg_handle_destroy(WG_HANDLE_NODE, node);
}

void wg_graph_destroy(cudaGraph_t graph) {
    if (!wg_handle_is(WG_HANDLE_GRAPH, graph))
        return;
    for (size_t i = 0; i < graph->nodes.count; i++)
        free_node(graph->nodes.items[i]);
    for (size_t i = 0; i < graph->memory.count; i++)
        wg_graph_memory_drop(graph->memory.items[i]);
    free((void *)graph->memory.items);
    free((void *)graph->nodes.items);
    wg_handle_destroy(WG_HANDLE_GRAPH, graph);
}

cudaError_t cudaGraphCreate(cudaGraph_t *graph, unsigned flags) {
    return WG_CALL(flags ? cudaErrorInvalidValue : WG_GIVE(graph, wg_graph_create()));
}

cudaError_t cudaGraphClone(cudaGraph_t *clone, cudaGraph_t graph) {
    return WG_CALL(wg_check_graph(graph) ?: WG_GIVE(clone, wg_graph_clone(graph)));
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    return WG_CALL(wg_check_graph(graph) ?: (wg_graph_destroy(graph), cudaSuccess));
}

static cudaError_t destroy_node(cudaGraphNode_t node) {
    WgNodes *nodes = &node->graph->nodes;
    remove_node(nodes, node);
    for (size_t i = 0; i < nodes->count; i++) {
        nodes->items[i]->index = i;
        remove_node(&nodes->items[i]->dependencies, node);
    }
    free_node(node);
    return cudaSuccess;
}

cudaError_t cudaGraphDestroyNode(cudaGraphNode_t node) {
    return WG_CALL(wg_check_node(node) ?: destroy_node(node));
}

// ---- Edges ----

static cudaError_t change_edges(cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to,
                                size_t count, bool add) {
    cudaError_t code = wg_check_nodes(graph, from, count) ?: wg_check_nodes(graph, to, count);
    for (size_t i = 0; !code && i < count; i++) {
        WgNodes *dependencies = &to[i]->dependencies;
        if (from[i] == to[i] || wg_nodes_have(dependencies, from[i]) == add)
            code = cudaErrorInvalidValue;
        else if (add)
            wg_nodes_add(dependencies, &from[i], 1);
        else
            remove_node(dependencies, from[i]);
    }
    return code;
}

cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
                                     const cudaGraphNode_t *to, const cudaGraphEdgeData *data, size_t count) {
    (void)data;
    return WG_CALL(change_edges(graph, from, to, count, true));
}

cudaError_t cudaGraphRemoveDependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
                                        const cudaGraphNode_t *to, const cudaGraphEdgeData *data,
                                        size_t count) {
    (void)data;
    return WG_CALL(change_edges(graph, from, to, count, false));
}

// ---- Asking ----

// CUDA's way to give a list: without an array only its length; otherwise as much as fits, then NULLs.
static cudaError_t give_list(const WgNodes *list, cudaGraphNode_t *array, cudaGraphEdgeData *data,
                             size_t *count) {
    if (!count)
        return cudaErrorInvalidValue;
    for (size_t i = 0; array && i < *count; i++)
        array[i] = i < list->count ? list->items[i] : NULL;
    if (array && data)
        memset(data, 0, *count * sizeof *data);
    *count = array ? WG_MIN(*count, list->count) : list->count;
    return cudaSuccess;
}

// The nodes that depend on `dependency` or, if that is NULL, on nothing.
static cudaError_t give_dependents(cudaGraph_t graph, cudaGraphNode_t dependency, cudaGraphNode_t *array,
                                   cudaGraphEdgeData *data, size_t *count) {
    WgNodes list = {0};
    for (size_t i = 0; i < graph->nodes.count; i++) {
        cudaGraphNode_t node = graph->nodes.items[i];
        if (dependency ? wg_nodes_have(&node->dependencies, dependency) : !node->dependencies.count)
            wg_need_memory(WG_PUSH(&list, node));
    }
    cudaError_t code = give_list(&list, array, data, count);
    free((void *)list.items);
    return code;
}

static cudaError_t give_edges(cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to,
                              cudaGraphEdgeData *data, size_t *count) {
    if (!count)
        return cudaErrorInvalidValue;
    WgNodes starts = {0}, ends = {0};
    for (size_t i = 0; i < graph->nodes.count; i++) {
        cudaGraphNode_t node = graph->nodes.items[i];
        for (size_t j = 0; j < node->dependencies.count; j++)
            wg_need_memory(WG_PUSH(&starts, node->dependencies.items[j]) && WG_PUSH(&ends, node));
    }
    size_t room = *count;
    cudaError_t code = give_list(&starts, from, data, &room) ?: give_list(&ends, to, NULL, count);
    free((void *)starts.items);
    free((void *)ends.items);
    return code;
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count) {
    return WG_CALL(wg_check_graph(graph) ?: give_list(&graph->nodes, nodes, NULL, count));
}

cudaError_t cudaGraphGetRootNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count) {
    return WG_CALL(wg_check_graph(graph) ?: give_dependents(graph, NULL, nodes, NULL, count));
}

cudaError_t cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to,
                              cudaGraphEdgeData *data, size_t *count) {
    return WG_CALL(wg_check_graph(graph) ?: give_edges(graph, from, to, data, count));
}

cudaError_t cudaGraphNodeGetDependencies(cudaGraphNode_t node, cudaGraphNode_t *nodes,
                                         cudaGraphEdgeData *data, size_t *count) {
    return WG_CALL(wg_check_node(node) ?: give_list(&node->dependencies, nodes, data, count));
}

cudaError_t cudaGraphNodeGetDependentNodes(cudaGraphNode_t node, cudaGraphNode_t *nodes,
                                           cudaGraphEdgeData *data, size_t *count) {
    return WG_CALL(wg_check_node(node) ?: give_dependents(node->graph, node, nodes, data, count));
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, enum cudaGraphNodeType *type) {
    return WG_CALL(wg_check_node(node) ?: WG_GIVE(type, node->work.type));
}

static cudaError_t find_copy(cudaGraphNode_t *copy, cudaGraphNode_t original, cudaGraph_t clone) {
    for (size_t i = 0; original && i < clone->nodes.count; i++)
        if (clone->nodes.items[i]->original == original)
            return WG_GIVE(copy, clone->nodes.items[i]);
    return cudaErrorInvalidValue;
}

cudaError_t cudaGraphNodeFindInClone(cudaGraphNode_t *copy, cudaGraphNode_t original, cudaGraph_t clone) {
    return WG_CALL(wg_check_graph(clone) ?: find_copy(copy, original, clone));
}
