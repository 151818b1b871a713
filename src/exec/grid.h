// What the workers of one launch share.
#pragma once

#include "exec/block.h"

#include <pthread.h>

// What one cluster printed, kept until the launch ends so that it comes out in the order of the blocks.
typedef struct WgPrinted {
    uint64_t cluster;
    WgText printed, asserted;
} WgPrinted;

// How a worker is getting on, for the others to see whether all are stuck.
typedef struct WgWorkerStatus {
    _Alignas(64) atomic_uint_fast64_t advances; // passes over its clusters in which something moved
    atomic_uint_fast64_t futile_passes;
    atomic_bool certain; // in its last futile pass, every thread was provably waiting
    atomic_bool running;
} WgWorkerStatus;

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): what all workers write has cache lines of its own
typedef struct WgGrid {
    const WgLaunch *launch;
    WgDim3 cluster_size, clusters;
    uint64_t cluster_count;
    uint32_t shared_bytes; // of a block, the system's included
    WgRegion parameters;
    WgRegion workspace; // of a cooperative launch

    WgWorkerStatus *statuses;
    unsigned worker_count, workers_started;
    void (*tick)(struct WgGrid *grid, double now); // called now and then by the first worker
    uint64_t most_in_flight;
    _Alignas(64) atomic_uint_fast64_t next_cluster;
    atomic_uint_fast64_t waiting_extras; // clusters in flight beyond one a worker
    atomic_uint fences;           // changing it is a fence of the processor, and one that TSan understands
    _Alignas(64) atomic_int stop; // 0, or the WgOutcome that ends the launch early

    pthread_mutex_t lock; // for the rest
    WgLaunchResult result;
    uint64_t result_cluster;
    WG_VEC(WgPrinted) printed;
} WgGrid;

// The first reason given is the one that holds.
void wg_grid_stop(WgGrid *grid, WgOutcome outcome);
// Checks the deadline and the interrupt, and shows progress. True once the launch is to end.
bool wg_grid_must_stop(WgWorker *worker);
