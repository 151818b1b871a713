// Executable graphs: a copy of a graph that can be launched and updated. This needs the lock.
#pragma once

#include "host/cuda/graph/graph.h"

// The executable's own copy of a node, or NULL.
cudaGraphNode_t wg_executable_node(cudaGraphExec_t executable, cudaGraphNode_t node);
