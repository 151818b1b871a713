#include "sim/machine/grid.h"

#include "base/clock.h"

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
