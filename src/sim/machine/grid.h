// What the workers of one launch share.
#pragma once

#include "sim/machine/block.h"

#include <pthread.h>

// What one cluster printed, kept until the launch ends so that it comes out in the order of the blocks.
typedef struct WgPrinted {
    uint64_t cluster;
    WgText printed, asserted;
} WgPrinted;

// What a worker's pass over its clusters may bring. An ending, or a start, is a movement too.
typedef enum WgPassEvent { WG_PASS_ENDING, WG_PASS_MOVEMENT, WG_PASS_EVENTS } WgPassEvent;

// How a worker is getting on, for the others to see whether all are stalled.
// Each has cache lines of its own.
typedef struct WgWorkerStatus {
    _Alignas(64) atomic_uint_fast64_t passes_with[WG_PASS_EVENTS];
    atomic_uint_fast64_t passes_without[WG_PASS_EVENTS];
    atomic_bool running;

    // The worker's own, and the launching thread's between turns:
    struct WgSchedule *schedule; // kept while it is suspended
    WgTurn turn;                 // the liveliest of its passes in this turn
    const WgInstruction *loop;   // of the oldest cluster that it suspended
    WgOutcome fault;             // of any such cluster
} WgWorkerStatus;

// What all workers write has cache lines of its own.
struct WgGrid {
    const WgLaunch *launch;
    WgDim3 cluster_size, clusters;
    uint64_t cluster_count;
    uint32_t shared_bytes; // of a block, the system's included
    WgRegion parameters;
    WgRegion workspace; // of a cooperative launch

    WgWorkerStatus *statuses;
    unsigned worker_count, workers_started;
    // Called now and then by the first worker, with the block that it is running, if any.
    void (*tick)(WgGrid *grid, double now, const WgBlock *block);
    uint64_t turns; // that are over
    uint64_t most_in_flight;
    _Alignas(64) atomic_uint_fast64_t next_cluster;
    atomic_uint_fast64_t waiting_extras; // clusters in flight beyond one a worker
    atomic_uint fences;           // changing it is a fence of the processor, and one that TSan understands
    _Alignas(64) atomic_int stop; // 0, or the WgOutcome that ends the launch early
    atomic_bool suspending;

    pthread_mutex_t lock; // for the rest
    WgLaunchResult result;
    uint64_t result_cluster;
    WG_VEC(WgPrinted) printed;
};

// Checks the deadline and the interrupt, and shows progress. True once the launch is to end. `running` may be
// NULL.
bool wg_grid_must_stop(WgWorker *worker, const WgBlock *running);

// Instrumented code is a hundred times slower, and a fuzzer makes many endless loops.
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
enum { WG_BRANCHES_A_REFUEL = 4 };
#else
enum { WG_BRANCHES_A_REFUEL = 1024 };
#endif

// Call at each backward branch and each call. True when the running threads have had their turn.
bool wg_refuel(WgBlock *block);
static inline bool wg_burn_fuel(WgBlock *block) {
    return --block->fuel % WG_BRANCHES_A_REFUEL == 0 && wg_refuel(block);
}
