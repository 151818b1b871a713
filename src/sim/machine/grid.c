#include "sim/machine/grid.h"

#include "base/clock.h"
#include "sim/machine/groups.h"

enum {
    BRANCHES_A_TURN = 1 << 16,
    // Zeros from faulting loads can make a loop endless, where the GPU would have stopped at the fault.
    REFUELS_AFTER_A_FAULT = 1 << 10,
};

void wg_grid_stop(WgGrid *grid, WgOutcome outcome) {
    int running = 0;
    atomic_compare_exchange_strong(&grid->stop, &running, (int)outcome);
}

bool wg_grid_must_stop(WgWorker *worker, const WgBlock *running) {
    enum { CALLS_A_LOOK_AT_THE_CLOCK = 8 };
    WgGrid *grid = worker->grid;
    const WgLaunch *launch = grid->launch;
    if (launch->interrupt && atomic_load_explicit(launch->interrupt, memory_order_relaxed))
        wg_grid_stop(grid, WG_INTERRUPTED);
    bool helpers_pending = !worker->number && grid->workers_started < grid->worker_count;
    if (++worker->stop_checks % CALLS_A_LOOK_AT_THE_CLOCK == 0 || helpers_pending) {
        double now = wg_seconds();
        if (launch->deadline && now > launch->deadline)
            wg_grid_stop(grid, WG_TIMED_OUT);
        if (!worker->number)
            grid->tick(grid, now, running);
    }
    worker->halted |= atomic_load_explicit(&grid->stop, memory_order_relaxed) != 0;
    return worker->halted;
}

bool wg_refuel(WgBlock *block) {
    WgCluster *cluster = block->cluster;
    cluster->branches += WG_BRANCHES_A_REFUEL;
    if (cluster->result.outcome && ++cluster->refuels_after_fault > REFUELS_AFTER_A_FAULT)
        wg_grid_stop(block->worker->grid, cluster->result.outcome);
    if (wg_grid_must_stop(block->worker, block))
        wg_reschedule(block);
    return block->fuel % BRANCHES_A_TURN == 0;
}
