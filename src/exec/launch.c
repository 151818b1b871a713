// Sets up a grid, spreads it over processor threads, and gathers what came of it.
#include "base/clock.h"
#include "exec/worker.h"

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
    bool worked;
    WgError error;
} Helper;

typedef struct Launching {
    WgGrid grid;
    Helper *helpers;
    unsigned helper_count;
    double started, progress_shown;
    WgArena arena;
} Launching;

static void *run_helper(void *argument) {
    Helper *helper = argument;
    helper->worked = wg_work(helper->grid, helper->number, &helper->error);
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

// Threads that cannot be started leave their share to the others.
static void start_helpers(Launching *launching) {
    WgGrid *grid = &launching->grid;
    grid->workers_started = grid->worker_count;
    while (launching->helper_count + 1 < grid->worker_count &&
           atomic_load(&grid->next_cluster) < grid->cluster_count) {
        Helper *helper = &launching->helpers[launching->helper_count];
        helper->grid = grid;
        helper->number = launching->helper_count + 1;
        if (pthread_create(&helper->thread, NULL, run_helper, helper))
            return;
        send_elsewhere(helper->thread);
        launching->helper_count++;
    }
}

static void tick(WgGrid *grid, double now) {
    Launching *launching = (Launching *)grid;
    const WgLaunch *launch = grid->launch;
    if (grid->workers_started < grid->worker_count &&
        (grid->cluster_count >= MANY_CLUSTERS || now - launching->started > solo_seconds))
        start_helpers(launching);
    if (launch->progress && now - launching->progress_shown > progress_seconds) {
        launching->progress_shown = now;
        uint64_t started = atomic_load(&grid->next_cluster);
        launch->progress(launch->context, WG_MIN(started - (started > 0), grid->cluster_count),
                         grid->cluster_count);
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
    grid->worker_count = (unsigned)WG_MAX(WG_MIN(launch->threads, grid->cluster_count), 1);
    grid->workers_started = 1;
    grid->tick = tick;
    uint32_t threads =
        (uint32_t)wg_align_up(launch->block.x * launch->block.y * launch->block.z, WG_WARP_SIZE);
    uint64_t resident = (uint64_t)WG_MAX(launch->multiprocessors, 1) *
                        WG_MIN(THREADS_A_MULTIPROCESSOR / threads, BLOCKS_A_MULTIPROCESSOR);
    grid->most_in_flight = launch->cooperative ? UINT64_MAX : resident / (size.x * size.y * size.z);

    uint32_t parameter_bytes = launch->program->kernel->function->parameter_bytes;
    WgArena *arena = &launching->arena;
    grid->statuses = wg_arena_alloc(arena, grid->worker_count + 1, sizeof *grid->statuses);
    launching->helpers = wg_arena_alloc(arena, grid->worker_count - 1, sizeof *launching->helpers);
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

bool wg_launch(const WgLaunch *launch, WgLaunchResult *result, WgError *error) {
    Launching launching = {.grid = {.launch = launch, .lock = PTHREAD_MUTEX_INITIALIZER}};
    WgGrid *grid = &launching.grid;
    launching.started = launching.progress_shown = wg_seconds();
    bool worked = set_up(&launching) ? wg_work(grid, 0, error) : wg_out_of_memory(error);
    for (unsigned i = 0; i < launching.helper_count; i++) {
        Helper *helper = &launching.helpers[i];
        pthread_join(helper->thread, NULL);
        if (worked && !helper->worked)
            *error = helper->error;
        worked &= helper->worked;
    }
    print_in_order(grid);
    // Running out of time outranks a fault, since it says that blocks were left out.
    WgOutcome stop = (WgOutcome)atomic_load(&grid->stop);
    *result = grid->result;
    result->waited_on_global_memory = stop == WG_DEADLOCK;
    if (stop == WG_TIMED_OUT || stop == WG_INTERRUPTED)
        result->outcome = stop;
    wg_arena_free(&launching.arena);
    return worked;
}
