// Sets up a grid, spreads it over processor threads, and gathers what came of it.
#include "base/clock.h"
#include "sim/schedule/rounds.h"
#include "sim/schedule/worker.h"

#include <sched.h>
#include <stdlib.h>

enum { WORKSPACE_BYTES = 256, THREADS_A_MULTIPROCESSOR = 2048, BLOCKS_A_MULTIPROCESSOR = 32 };

// A launch that is over sooner than this is not worth starting threads for. One with many clusters will not
// be.
enum { MANY_CLUSTERS = 256 };
static const double solo_seconds = 100e-6, progress_seconds = 0.1;

typedef struct Helper {
    pthread_t thread;
    WgGrid *grid;
    unsigned number;
    bool has_thread, failed;
    WgError error;
} Helper;

typedef struct Launching {
    WgGrid grid;
    Helper *helpers; // by the number of the worker; the first is the launching thread
    double started, progress_shown;
    WgArena arena;
} Launching;

static void *run_helper(void *argument) {
    Helper *helper = argument;
    helper->failed |= !wg_work(helper->grid, helper->number, &helper->error);
    return NULL;
}

// Linux may queue a new thread behind its creator for milliseconds. Barring that processor for a moment moves
// it.
static void send_elsewhere(pthread_t thread) {
    cpu_set_t allowed;
    int own = sched_getcpu();
    if (own < 0 || sched_getaffinity(0, sizeof allowed, &allowed))
        return;
    cpu_set_t others = allowed;
    CPU_CLR(own, &others);
    if (!pthread_setaffinity_np(thread, sizeof others, &others))
        pthread_setaffinity_np(thread, sizeof allowed, &allowed);
}

static bool has_work(const WgGrid *grid, unsigned number) {
    return grid->statuses[number].schedule || atomic_load(&grid->next_cluster) < grid->cluster_count;
}

// Threads that cannot be started leave their share to the others, unless they have begun on it.
static void start_helpers(Launching *launching) {
    WgGrid *grid = &launching->grid;
    grid->workers_started = grid->worker_count;
    for (unsigned i = 1; i < grid->worker_count; i++) {
        Helper *helper = &launching->helpers[i];
        if (!has_work(grid, i))
            continue;
        helper->grid = grid;
        helper->number = i;
        atomic_store(&grid->statuses[i].running, true); // from now on, the others wait for its word
        helper->has_thread = !pthread_create(&helper->thread, NULL, run_helper, helper);
        if (helper->has_thread) {
            send_elsewhere(helper->thread);
        } else if (grid->statuses[i].schedule) {
            wg_grid_stop(grid, WG_INTERRUPTED);
            run_helper(helper);
            helper->failed = !WG_FAIL(&helper->error, "cannot start a thread");
        } else {
            atomic_store(&grid->statuses[i].running, false);
        }
    }
}

// Near enough for a progress line: what workers have claimed counts as started.
uint64_t wg_grid_clusters_done(const WgGrid *grid) {
    uint64_t started = atomic_load(&grid->next_cluster);
    uint64_t in_flight = atomic_load(&grid->waiting_extras) + grid->worker_count;
    return started - WG_MIN(started, in_flight);
}

static void tick(WgGrid *grid, double now, const WgBlock *block) {
    Launching *launching = (Launching *)grid;
    const WgLaunch *launch = grid->launch;
    if (grid->workers_started < grid->worker_count &&
        (grid->cluster_count >= MANY_CLUSTERS || now - launching->started > solo_seconds))
        start_helpers(launching);
    if (launch->progress && now - launching->progress_shown > progress_seconds) {
        launching->progress_shown = now;
        launch->progress(launch->context, wg_grid_clusters_done(grid),
                         block ? wg_loop_around(block->frame, block->pc) : NULL);
    }
}

static uint32_t shared_bytes(const WgLaunch *launch) {
    const WgPlacement *placement = launch->program->placement;
    uint32_t bytes = placement->first_offset + placement->static_bytes;
    if (launch->dynamic_shared_bytes)
        bytes = WG_MAX(bytes, placement->dynamic_offset + launch->dynamic_shared_bytes);
    for (uint32_t i = 0; i < placement->count; i++) {
        const WgPlacedVariable *placed = &placement->variables[i];
        bytes = WG_MAX(bytes, placed->offset + (placed->is_dynamic ? launch->dynamic_shared_bytes
                                                                   : (uint32_t)placed->variable->size));
    }
    return bytes;
}

static bool make_region(WgArena *arena, size_t size, WgRegion *region) {
    enum { ALIGNMENT = 128 };
    uint8_t *bytes = wg_arena_alloc(arena, size + ALIGNMENT, 1);
    uint64_t start = wg_align_up((uintptr_t)bytes, ALIGNMENT);
    *region = (WgRegion){.start = start, .size = size, .bytes = (uint8_t *)(uintptr_t)start};
    return bytes;
}

static bool set_up(Launching *launching) {
    WgGrid *grid = &launching->grid;
    const WgLaunch *launch = grid->launch;
    WgDim3 size = grid->cluster_size = launch->cluster.x ? launch->cluster : (WgDim3){1, 1, 1};
    grid->clusters = (WgDim3){launch->grid.x / size.x, launch->grid.y / size.y, launch->grid.z / size.z};
    grid->cluster_count = (uint64_t)grid->clusters.x * grid->clusters.y * grid->clusters.z;
    grid->shared_bytes = shared_bytes(launch);
    grid->workers_started = 1;
    grid->tick = tick;
    uint32_t threads =
        (uint32_t)wg_align_up(launch->block.x * launch->block.y * launch->block.z, WG_WARP_SIZE);
    uint64_t resident = (uint64_t)WG_MAX(launch->multiprocessors, 1) *
                        WG_MIN(THREADS_A_MULTIPROCESSOR / threads, BLOCKS_A_MULTIPROCESSOR);
    grid->most_in_flight = launch->cooperative ? UINT64_MAX : resident / (size.x * size.y * size.z);
    uint64_t most_workers = WG_MIN(grid->cluster_count, grid->most_in_flight);
    grid->worker_count = (unsigned)WG_MAX(WG_MIN(launch->threads, most_workers), 1);

    uint32_t parameter_bytes = launch->program->kernel->function->parameter_bytes;
    WgArena *arena = &launching->arena;
    grid->statuses = wg_arena_alloc(arena, grid->worker_count + 1, sizeof *grid->statuses);
    launching->helpers = wg_arena_alloc(arena, grid->worker_count, sizeof *launching->helpers);
    if (!grid->statuses || !launching->helpers || !make_region(arena, parameter_bytes, &grid->parameters) ||
        (launch->cooperative && !make_region(arena, WORKSPACE_BYTES, &grid->workspace)))
        return false;
    if (parameter_bytes)
        memcpy(grid->parameters.bytes, launch->parameters, parameter_bytes);
    grid->parameters.read_only = true;
    return true;
}

static int by_cluster(const void *a, const void *b) {
    uint64_t left = ((const WgPrinted *)a)->cluster, right = ((const WgPrinted *)b)->cluster;
    return (left > right) - (left < right);
}

static void print_in_order(WgGrid *grid) {
    const WgHost *host = grid->launch->program->host;
    if (grid->printed.count)
        qsort(grid->printed.items, grid->printed.count, sizeof *grid->printed.items, by_cluster);
    for (size_t i = 0; i < grid->printed.count; i++) {
        WgPrinted *output = &grid->printed.items[i];
        if (output->printed.count)
            host->print(host->context, false, output->printed.items, output->printed.count);
        if (output->asserted.count)
            host->print(host->context, true, output->asserted.items, output->asserted.count);
        wg_text_free(&output->printed);
        wg_text_free(&output->asserted);
    }
    free(grid->printed.items);
}

static void release(Launching *launching) {
    wg_arena_free(&launching->arena);
    free(launching);
}

WgGrid *wg_grid_open(const WgLaunch *launch) {
    Launching *launching = aligned_alloc(_Alignof(Launching), sizeof *launching);
    if (!launching)
        return NULL;
    *launching = (Launching){.grid = {.launch = launch, .lock = PTHREAD_MUTEX_INITIALIZER}};
    launching->started = launching->progress_shown = wg_seconds();
    if (set_up(launching)) {
        launching->helpers->grid = &launching->grid;
        return &launching->grid;
    }
    release(launching);
    return NULL;
}

static WgTurn take_turn(Launching *launching) {
    WgGrid *grid = &launching->grid;
    for (unsigned i = 0; i < grid->worker_count; i++)
        grid->statuses[i].turn = WG_TURN_STUCK;
    atomic_store_explicit(&grid->suspending, false, memory_order_relaxed);
    bool takes_part = has_work(grid, 0);
    atomic_store_explicit(&grid->statuses->running, takes_part, memory_order_relaxed);
    if (grid->turns)
        start_helpers(launching);
    if (takes_part)
        run_helper(launching->helpers);

    WgTurn turn = WG_TURN_STUCK;
    bool suspended = false;
    for (unsigned i = 0; i < grid->worker_count; i++) {
        Helper *helper = &launching->helpers[i];
        if (helper->has_thread)
            pthread_join(helper->thread, NULL);
        helper->has_thread = false;
        turn = WG_MAX(turn, grid->statuses[i].turn);
        suspended |= grid->statuses[i].schedule != NULL;
    }
    grid->turns++;
    return suspended ? turn : WG_TURN_ENDED;
}

static WgOutcome first_fault(const WgGrid *grid) {
    WgOutcome fault = grid->result.outcome == WG_DEADLOCK ? WG_FINISHED : grid->result.outcome;
    for (unsigned i = 0; !fault && i < grid->worker_count; i++)
        fault = grid->statuses[i].fault;
    return fault;
}

WgTurn wg_grid_run(WgGrid *grid) {
    WgTurn turn = take_turn((Launching *)grid);
    // A GPU would have stopped at the fault, and what remains may be waiting for the thread that made it.
    if (turn != WG_TURN_ENDED && first_fault(grid))
        wg_grid_stop(grid, first_fault(grid));
    while (turn != WG_TURN_ENDED && atomic_load(&grid->stop))
        turn = take_turn((Launching *)grid);
    return turn;
}

const WgInstruction *wg_grid_loop(const WgGrid *grid) {
    for (unsigned i = 0; i < grid->worker_count; i++)
        if (grid->statuses[i].schedule && grid->statuses[i].loop)
            return grid->statuses[i].loop;
    return NULL;
}

bool wg_grid_close(WgGrid *grid, WgLaunchResult *result, WgError *error) {
    Launching *launching = (Launching *)grid;
    bool worked = true;
    for (unsigned i = 0; worked && i < grid->worker_count; i++) {
        worked = !launching->helpers[i].failed;
        if (!worked)
            *error = launching->helpers[i].error;
    }
    print_in_order(grid);
    // Running out of time outranks a fault, since it says that blocks were left out.
    WgOutcome stop = (WgOutcome)atomic_load(&grid->stop);
    *result = grid->result;
    if (stop == WG_TIMED_OUT || stop == WG_INTERRUPTED)
        result->outcome = stop;
    release(launching);
    return worked;
}

bool wg_launch(const WgLaunch *launch, WgLaunchResult *result, WgError *error) {
    WgGrid *grid = wg_grid_open(launch);
    if (!grid)
        return wg_out_of_memory(error);
    for (WgTurn turn; (turn = wg_grid_run(grid)) != WG_TURN_ENDED;)
        if (turn == WG_TURN_STUCK)
            wg_grid_stop(grid, WG_DEADLOCK);
    return wg_grid_close(grid, result, error);
}
