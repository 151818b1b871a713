// Runs the blocks of a cluster in turn, and tells waiting from deadlock. In a round each thread runs until it
// ends, blocks or yields; a round that leaves all as it found it is idle.
#pragma once

#include "exec/block.h"

typedef enum WgClusterState {
    WG_CLUSTER_ENDED,
    WG_CLUSTER_WAITS,    // every thread is blocked, or provably spins, and some watch global memory
    WG_CLUSTER_MAY_WAIT, // the same, but some loop may yet end by itself
} WgClusterState;

// Runs the cluster until it ends or seems to wait for another. Sets `moved` if it got anywhere.
WgClusterState wg_cluster_run(WgCluster *cluster, bool *moved);
// Ends a cluster that cannot, or may not, go on.
void wg_cluster_abandon(WgCluster *cluster, WgOutcome outcome);
