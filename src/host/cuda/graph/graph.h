// Graphs of work. A launch queues each node after those that it depends on. The data that programs may put
// on edges is ignored, which makes them full dependencies. All of this needs the lock.
#pragma once

#include "host/cuda/queue/work.h"

struct CUgraphNode_st {
    cudaGraph_t graph;
    size_t index; // in its graph
    WgWork work;
    WgNodes dependencies;
    cudaGraphNode_t original; // in a clone; only compared, since it may be gone
    bool disabled;
};

struct CUgraph_st {
    WgNodes nodes;
    WG_VEC(void *) memory; // that it holds, though no node allocates it
};

bool wg_nodes_have(const WgNodes *nodes, cudaGraphNode_t node);
void wg_nodes_add(WgNodes *nodes, const cudaGraphNode_t *added, size_t count);
bool wg_node_is_leaf(cudaGraphNode_t node);

cudaError_t wg_check_graph(cudaGraph_t graph);
cudaError_t wg_check_node(cudaGraphNode_t node);
cudaError_t wg_check_nodes(cudaGraph_t graph, const cudaGraphNode_t *nodes, size_t count);

cudaGraph_t wg_graph_create(void);
cudaGraph_t wg_graph_clone(cudaGraph_t graph);
void wg_graph_destroy(cudaGraph_t graph);
// Takes the work, even when it fails.
cudaError_t wg_graph_add(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *dependencies,
                         size_t count, WgWork *work);
// Gives the node a clone of the other one's work.
void wg_node_take_work(cudaGraphNode_t node, cudaGraphNode_t from);
