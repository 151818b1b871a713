// The life of a cluster. A worker keeps each one that it makes, and uses it for one index after another.
#pragma once

#include "sim/machine/block.h"

// NULL when memory runs out.
WgCluster *wg_cluster_create(WgWorker *worker);
// Puts every thread at the kernel's first instruction. `observer` may be NULL.
void wg_cluster_start(WgCluster *cluster, uint64_t index, WgObserver *observer);
// Hands its outcome and its output to the grid.
void wg_cluster_finish(WgCluster *cluster);
void wg_cluster_destroy(WgCluster *cluster);
