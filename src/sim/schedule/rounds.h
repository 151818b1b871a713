// Runs the blocks of a cluster in turn, and tells waiting from deadlock. In a round each thread runs until it
// ends, blocks or yields; a round that leaves all as it found it is idle.
#pragma once

#include "sim/machine/block.h"

typedef enum WgClusterState {
    WG_CLUSTER_ENDED,
    WG_CLUSTER_BUSY,  // it got somewhere, or used up its time slice
    WG_CLUSTER_IDLE,  // it polls global memory and gets nowhere, but some loop may yet end by itself
    WG_CLUSTER_STUCK, // every thread is blocked, or provably spins, and some watch global memory
} WgClusterState;

// Time is counted in backward branches and calls, so that it is the same in every run. A poll counts as many:
// code that waits gives way soon, and code that computes seldom.
static inline uint64_t wg_cluster_time(const WgCluster *cluster) {
    enum { BRANCHES_A_POLL = 64 };
    return cluster->branches + BRANCHES_A_POLL * cluster->global_polls;
}

// Runs whole rounds until the cluster ends, seems to wait for another, or has had `slice` of time.
WgClusterState wg_cluster_run(WgCluster *cluster, uint64_t slice);
// Ends a cluster that cannot, or may not, go on.
void wg_cluster_abandon(WgCluster *cluster, WgOutcome outcome);

// The branch that closes the innermost loop around `pc`, in that frame or in a caller; NULL outside loops.
const WgInstruction *wg_loop_around(const WgFrame *frame, uint32_t pc);
// The loop that holds the most threads that are not blocked, or NULL.
const WgInstruction *wg_cluster_loop(const WgCluster *cluster);
