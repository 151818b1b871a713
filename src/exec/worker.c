#include "exec/worker.h"

#include "base/clock.h"
#include "exec/cluster.h"
#include "exec/control/rounds.h"
#include "exec/fast/loops.h"
#include "exec/fast/moves.h"

#include <fenv.h>
#include <sched.h>
#include <stdlib.h>

// How long all must provably wait before it is a deadlock; a thread of the host might still set the flag.
static const double deadlock_seconds = 1;

typedef struct Seat {
    WgCluster *cluster;
    WgObserver *observer;
} Seat;

typedef struct Schedule {
    WgWorker worker;
    WG_VEC(Seat) seats; // the first `in_flight` are taken
    size_t in_flight;
    uint64_t next_claimed, claimed_end; // clusters that it has taken from the grid, and not yet started
    // What the workers had done when this one last found that nothing moved.
    uint64_t advances_seen, *futile_seen;
    double idle_since;
} Schedule;

static bool out_of_memory(WgWorker *worker) {
    if (!worker->failed)
        wg_out_of_memory(&worker->error);
    worker->failed = worker->halted = true;
    return false;
}

static bool prepare(Schedule *schedule) {
    WgWorker *worker = &schedule->worker;
    const WgProgram *program = worker->program;
    WgDim3 size = worker->launch->block;
    uint32_t threads = size.x * size.y * size.z;
    for (uint32_t warp = 0; warp * WG_WARP_SIZE < threads; warp++) {
        wg_mask_set_warp(&worker->all_lanes, warp, UINT32_MAX);
        wg_mask_set_warp(&worker->all_threads, warp, (uint32_t)wg_low_bits(threads - warp * WG_WARP_SIZE));
    }
    worker->loops = WG_SIMD_AT(wg_lane_loops, program->simd_level);
    worker->moves = WG_SIMD_AT(wg_move_loops, program->simd_level);
    worker->shapes =
        (WgShapes){.lane_count = (uint32_t)wg_align_up(threads, WG_WARP_SIZE), .loops = worker->loops};
    worker->slot_words = program->most_slots / 64 + 1;
    uint64_t *all_slots = wg_arena_alloc(&worker->arena, worker->slot_words, sizeof *all_slots);
    worker->memos = wg_arena_alloc(&worker->arena, program->op_count, sizeof *worker->memos);
    schedule->futile_seen =
        wg_arena_alloc(&worker->arena, worker->grid->worker_count, sizeof *schedule->futile_seen);
    if (!all_slots || !worker->memos || !schedule->futile_seen)
        return out_of_memory(worker);
    worker->all_slots = memset(all_slots, 0xff, worker->slot_words * sizeof *all_slots);
    return true;
}

static bool take_seat(Schedule *schedule, uint64_t index, bool checked) {
    WgWorker *worker = &schedule->worker;
    const WgLaunch *launch = worker->launch;
    if (schedule->in_flight == schedule->seats.count) {
        Seat fresh = {.cluster = wg_cluster_create(worker)};
        if (!fresh.cluster || !WG_PUSH(&schedule->seats, fresh))
            return out_of_memory(worker);
    }
    Seat *seat = &schedule->seats.items[schedule->in_flight];
    if (checked && !seat->observer) {
        pthread_mutex_lock(&worker->grid->lock);
        seat->observer = launch->open_observer(launch->context);
        pthread_mutex_unlock(&worker->grid->lock);
        if (!seat->observer)
            return out_of_memory(worker);
    }
    if (schedule->in_flight++)
        atomic_fetch_add(&worker->grid->waiting_extras, 1);
    wg_cluster_start(seat->cluster, index, checked ? seat->observer : NULL);
    return true;
}

static void leave_seat(Schedule *schedule, size_t index) {
    Seat *seats = schedule->seats.items, freed = seats[index];
    wg_cluster_finish(freed.cluster);
    if (--schedule->in_flight)
        atomic_fetch_sub(&schedule->worker.grid->waiting_extras, 1);
    memmove(seats + index, seats + index + 1, (schedule->in_flight - index) * sizeof *seats);
    seats[schedule->in_flight] = freed;
}

// Neighbouring clusters use neighbouring memory, so a worker takes a stretch of them, shorter towards the
// end. Where a block may wait for an earlier one, that would make the workers wait for each other.
static bool claim_clusters(Schedule *schedule) {
    enum { LONGEST_STRETCH = 256, STRETCHES_A_WORKER = 4 };
    WgGrid *grid = schedule->worker.grid;
    uint64_t first = atomic_load_explicit(&grid->next_cluster, memory_order_relaxed), count;
    do {
        if (first == grid->cluster_count)
            return false;
        uint64_t share = (grid->cluster_count - first) / STRETCHES_A_WORKER / grid->worker_count;
        count = grid->launch->program->polls ? 1 : WG_MAX(WG_MIN(WG_MIN(share, first), LONGEST_STRETCH), 1);
    } while (!atomic_compare_exchange_weak(&grid->next_cluster, &first, first + count));
    schedule->next_claimed = first;
    schedule->claimed_end = first + count;
    return true;
}

static bool start_next(Schedule *schedule) {
    WgGrid *grid = schedule->worker.grid;
    const WgLaunch *launch = grid->launch;
    while (!wg_grid_must_stop(&schedule->worker)) {
        if (schedule->next_claimed == schedule->claimed_end && !claim_clusters(schedule))
            break;
        uint64_t index = schedule->next_claimed++;
        WgClusterChoice choice = launch->choose ? launch->choose(launch->context, index) : WG_CHECK_CLUSTER;
        if (choice != WG_SKIP_CLUSTER)
            return take_seat(schedule, index, choice == WG_CHECK_CLUSTER && launch->open_observer);
    }
    return false;
}

// Gives each cluster in flight a turn. True if any moved.
static bool run_pass(Schedule *schedule) {
    WgWorkerStatus *status = &schedule->worker.grid->statuses[schedule->worker.number];
    bool moved = false, certain = true;
    for (size_t i = 0; i < schedule->in_flight && !schedule->worker.halted;) {
        WgClusterState state = wg_cluster_run(schedule->seats.items[i].cluster, &moved);
        certain &= state != WG_CLUSTER_MAY_WAIT;
        if (state == WG_CLUSTER_ENDED)
            leave_seat(schedule, i);
        else
            i++;
    }
    atomic_store_explicit(&status->certain, certain, memory_order_relaxed);
    atomic_uint_fast64_t *passes = moved ? &status->advances : &status->futile_passes;
    atomic_store_explicit(passes, atomic_load_explicit(passes, memory_order_relaxed) + 1,
                          memory_order_release);
    return moved;
}

// Whether every worker has made whole passes in vain since anything last moved.
static bool all_are_stuck(Schedule *schedule, bool *certain) {
    const WgGrid *grid = schedule->worker.grid;
    uint64_t advances = 1;
    bool stuck = true;
    *certain = true;
    for (unsigned i = 0; i < grid->worker_count; i++) {
        WgWorkerStatus *status = &grid->statuses[i];
        if (atomic_load(&status->running)) {
            stuck &= atomic_load(&status->futile_passes) >= schedule->futile_seen[i] + 2;
            *certain &= atomic_load(&status->certain);
        }
        advances += atomic_load(&status->advances);
    }
    if (advances == schedule->advances_seen)
        return stuck;
    schedule->advances_seen = advances;
    schedule->idle_since = wg_seconds();
    for (unsigned i = 0; i < grid->worker_count; i++)
        schedule->futile_seen[i] = atomic_load(&grid->statuses[i].futile_passes);
    return false;
}

static void wait_for_others(Schedule *schedule) {
    WgGrid *grid = schedule->worker.grid;
    bool certain, stuck = all_are_stuck(schedule, &certain);
    bool has_room = atomic_load(&grid->waiting_extras) + 1 < grid->most_in_flight;
    if (has_room && (stuck || grid->launch->cooperative) && start_next(schedule))
        return;
    if (stuck && certain && grid->launch->awaits_host && grid->launch->awaits_host(grid->launch->context))
        schedule->idle_since = wg_seconds();
    if (stuck && certain && wg_seconds() - schedule->idle_since > deadlock_seconds)
        wg_grid_stop(grid, WG_DEADLOCK);
    if (!wg_grid_must_stop(&schedule->worker) && grid->worker_count > 1)
        sched_yield();
}

static void abandon_the_rest(Schedule *schedule) {
    WgGrid *grid = schedule->worker.grid;
    if (schedule->worker.failed)
        wg_grid_stop(grid, WG_INTERRUPTED);
    WgOutcome outcome = (WgOutcome)atomic_load(&grid->stop);
    pthread_mutex_lock(&grid->lock);
    if (outcome == WG_DEADLOCK && grid->result.outcome && grid->result.outcome != WG_DEADLOCK)
        outcome = grid->result.outcome; // they wait for a block that faulted
    pthread_mutex_unlock(&grid->lock);
    while (schedule->in_flight) {
        wg_cluster_abandon(schedule->seats.items[0].cluster, outcome);
        leave_seat(schedule, 0);
    }
}

bool wg_work(WgGrid *grid, unsigned number, WgError *error) {
    Schedule schedule = {
        .worker = {.launch = grid->launch, .program = grid->launch->program, .grid = grid, .number = number}};
    WgWorker *worker = &schedule.worker;
    // The host program may have chosen another rounding, or to flush denormals.
    fenv_t environment;
    fegetenv(&environment);
    fesetenv(FE_DFL_ENV);
    atomic_store(&grid->statuses[number].running, true);
    if (prepare(&schedule)) {
        while (!worker->halted && (schedule.in_flight || start_next(&schedule)))
            if (!run_pass(&schedule))
                wait_for_others(&schedule);
    }
    abandon_the_rest(&schedule);
    atomic_store(&grid->statuses[number].running, false);
    fesetenv(&environment);

    for (size_t i = 0; i < schedule.seats.count; i++)
        wg_cluster_destroy(schedule.seats.items[i].cluster);
    free(schedule.seats.items);
    wg_shapes_free(&worker->shapes);
    wg_arena_free(&worker->arena);
    if (worker->failed)
        *error = worker->error;
    return !worker->failed;
}
