#include "sim/schedule/worker.h"

#include "sim/machine/definedness/definedness.h"
#include "sim/machine/specialiser.h"
#include "sim/schedule/cluster.h"
#include "sim/schedule/rounds.h"

#include <fenv.h>
#include <sched.h>
#include <stdlib.h>

// In the units of wg_cluster_time. Each cluster in flight takes memory, so the oldest gets long to end before
// more are started. A grid's first turn is long too: a launch that only computes should be over when its call
// returns.
enum { SHORT_SLICE = 1 << 14, LONG_SLICE = 1 << 20, FIRST_TURN = 1 << 25, LATER_TURN = 1 << 18 };
enum { IDLE_WEIGHT = 16 }; // time in which a cluster gets nowhere, or polls, uses up a turn that much faster

typedef struct Seat {
    WgCluster *cluster;
    WgObserver *observer;
} Seat;

// What the workers had done when this one last saw an event of some kind.
typedef struct Watch {
    uint64_t events;
    uint64_t *passes_without; // by worker
} Watch;

typedef struct WgSchedule {
    WgWorker worker;
    WG_VEC(Seat) seats; // the first `in_flight` are taken
    size_t in_flight;
    uint64_t next_claimed, claimed_end; // clusters that it has taken from the grid, and not yet started
    Watch watches[WG_PASS_EVENTS];
    uint64_t time_spent; // in this turn, since it saw a cluster end or start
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
    worker->primitives = program->primitives;
    worker->slot_words = program->most_slots / 64 + 1;
    uint64_t *all_slots = wg_arena_alloc(&worker->arena, worker->slot_words, sizeof *all_slots);
    worker->regions = wg_arena_alloc(&worker->arena, program->op_count, sizeof *worker->regions);
    size_t workers = worker->grid->worker_count;
    uint64_t *passes = wg_arena_alloc(&worker->arena, WG_PASS_EVENTS * workers, sizeof *passes);
    if (!all_slots || !worker->regions || !passes)
        return out_of_memory(worker);
    for (size_t event = 0; event < WG_PASS_EVENTS; event++)
        schedule->watches[event].passes_without = passes + event * workers;
    worker->all_slots = memset(all_slots, 0xff, worker->slot_words * sizeof *all_slots);
    for (WgTier tier = 0; tier < WG_TIERS; tier++) {
        const WgSpecialiser *specialiser = program->specialisers[tier];
        if (specialiser && specialiser->open_worker && !specialiser->open_worker(worker))
            return out_of_memory(worker);
    }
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
    schedule->in_flight++;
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
    while (!wg_grid_must_stop(&schedule->worker, NULL)) {
        if (schedule->next_claimed == schedule->claimed_end && !claim_clusters(schedule))
            break;
        uint64_t index = schedule->next_claimed++;
        WgClusterChoice choice = launch->choose ? launch->choose(launch->context, index) : WG_CHECK_CLUSTER;
        if (choice != WG_SKIP_CLUSTER)
            return take_seat(schedule, index, choice == WG_CHECK_CLUSTER && launch->open_observer);
    }
    return false;
}

// ---- More clusters in flight ----

// Each worker has a place on the GPU for one cluster, and takes others as they are free. One that it has
// claimed always gets a place, since no other worker could start it.
static bool may_start_extra(const Schedule *schedule, uint64_t extras) {
    const WgGrid *grid = schedule->worker.grid;
    return schedule->next_claimed < schedule->claimed_end ||
           (extras + grid->worker_count < grid->most_in_flight &&
            atomic_load(&grid->next_cluster) < grid->cluster_count);
}

static bool can_start_extra(const Schedule *schedule) {
    return may_start_extra(schedule, atomic_load(&schedule->worker.grid->waiting_extras));
}

static bool start_extra(Schedule *schedule) {
    WgGrid *grid = schedule->worker.grid;
    uint_fast64_t extras = atomic_load(&grid->waiting_extras);
    do {
        if (!may_start_extra(schedule, extras))
            return false;
    } while (!atomic_compare_exchange_weak(&grid->waiting_extras, &extras, extras + 1));
    if (start_next(schedule))
        return true;
    atomic_fetch_sub(&grid->waiting_extras, 1);
    return false;
}

// A quarter more each time: few for a kernel that is only slow, and soon all for one that needs them.
static bool start_extras(Schedule *schedule) {
    size_t started = 0, wanted = schedule->in_flight / 4 + 1;
    while (started < wanted && start_extra(schedule))
        started++;
    return started;
}

// ---- Passes ----

static WgWorkerStatus *status_of(const Schedule *schedule) {
    return &schedule->worker.grid->statuses[schedule->worker.number];
}

static void count_pass(Schedule *schedule, WgPassEvent event, bool happened) {
    WgWorkerStatus *status = status_of(schedule);
    atomic_uint_fast64_t *passes = happened ? &status->passes_with[event] : &status->passes_without[event];
    atomic_store_explicit(passes, atomic_load_explicit(passes, memory_order_relaxed) + 1,
                          memory_order_release);
}

static WgTurn run_seat(Schedule *schedule, size_t index) {
    WgCluster *cluster = schedule->seats.items[index].cluster;
    uint64_t before = wg_cluster_time(cluster), polls = cluster->global_polls;
    // Time passes only once it loops; until then it is not worth asking the grid.
    bool is_long = !index && (!before || can_start_extra(schedule));
    WgClusterState state = wg_cluster_run(cluster, is_long ? LONG_SLICE : SHORT_SLICE);
    bool may_wait = state == WG_CLUSTER_IDLE || cluster->global_polls != polls;
    schedule->time_spent += (wg_cluster_time(cluster) - before) * (may_wait ? IDLE_WEIGHT : 1);
    switch (state) {
    case WG_CLUSTER_ENDED: return WG_TURN_ENDED;
    case WG_CLUSTER_BUSY: return WG_TURN_BUSY;
    case WG_CLUSTER_IDLE: return WG_TURN_IDLE;
    default: return WG_TURN_STUCK;
    }
}

// Gives each cluster in flight a time slice, and tells the most that any made of it.
static WgTurn run_pass(Schedule *schedule) {
    WgTurn pass = WG_TURN_STUCK;
    for (size_t i = 0; i < schedule->in_flight && !schedule->worker.halted;) {
        WgTurn slice = run_seat(schedule, i);
        pass = WG_MAX(pass, slice);
        if (slice == WG_TURN_ENDED)
            leave_seat(schedule, i);
        else
            i++;
    }
    WgWorkerStatus *status = status_of(schedule);
    status->turn = WG_MAX(status->turn, WG_MIN(pass, WG_TURN_BUSY));
    count_pass(schedule, WG_PASS_ENDING, pass == WG_TURN_ENDED);
    count_pass(schedule, WG_PASS_MOVEMENT, pass != WG_TURN_STUCK || can_start_extra(schedule));
    return pass;
}

// Whether every worker has made a whole pass without such an event since any had one.
static bool all_went_without(Schedule *schedule, WgPassEvent event) {
    const WgGrid *grid = schedule->worker.grid;
    Watch *watch = &schedule->watches[event];
    uint64_t events = 1;
    bool all = true;
    for (unsigned i = 0; i < grid->worker_count; i++) {
        WgWorkerStatus *status = &grid->statuses[i];
        if (atomic_load(&status->running))
            all &= atomic_load(&status->passes_without[event]) >= watch->passes_without[i] + 2;
        events += atomic_load(&status->passes_with[event]);
    }
    if (events == watch->events)
        return all;
    watch->events = events;
    for (unsigned i = 0; i < grid->worker_count; i++)
        watch->passes_without[i] = atomic_load(&grid->statuses[i].passes_without[event]);
    if (event == WG_PASS_ENDING)
        schedule->time_spent = 0;
    return false;
}

// After a pass in which no cluster ended.
static void give_way(Schedule *schedule, WgTurn pass) {
    WgGrid *grid = schedule->worker.grid;
    bool stalled = all_went_without(schedule, WG_PASS_ENDING);
    if ((stalled || grid->launch->cooperative) && start_extras(schedule)) {
        count_pass(schedule, WG_PASS_ENDING, true);
        return;
    }
    if (all_went_without(schedule, WG_PASS_MOVEMENT) ||
        (stalled && schedule->time_spent > (grid->turns ? LATER_TURN : FIRST_TURN)))
        atomic_store(&grid->suspending, true);
    if (!wg_grid_must_stop(&schedule->worker, NULL) && grid->worker_count > 1 && pass < WG_TURN_BUSY)
        sched_yield();
}

// ---- A worker's turn ----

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

// False if it was suspended.
static bool run_passes(Schedule *schedule) {
    WgWorker *worker = &schedule->worker;
    while (!worker->halted && (schedule->in_flight || start_next(schedule))) {
        WgTurn pass = run_pass(schedule);
        if (pass != WG_TURN_ENDED)
            give_way(schedule, pass);
        if (!worker->halted && atomic_load_explicit(&worker->grid->suspending, memory_order_relaxed))
            return false;
    }
    return true;
}

static void suspend(Schedule *schedule) {
    WgWorkerStatus *status = status_of(schedule);
    status->schedule = schedule;
    status->loop = schedule->in_flight ? wg_cluster_loop(schedule->seats.items[0].cluster) : NULL;
    for (size_t i = 0; !status->fault && i < schedule->in_flight; i++)
        status->fault = schedule->seats.items[i].cluster->result.outcome;
}

// What it saw in earlier turns says nothing of memory that others have changed since.
static void resume(Schedule *schedule) {
    status_of(schedule)->schedule = NULL;
    for (size_t event = 0; event < WG_PASS_EVENTS; event++)
        schedule->watches[event].events = 0;
    wg_grid_must_stop(&schedule->worker, NULL);
}

static bool finish(Schedule *schedule, WgError *error) {
    WgWorker *worker = &schedule->worker;
    abandon_the_rest(schedule);
    for (size_t i = 0; i < schedule->seats.count; i++)
        wg_cluster_destroy(schedule->seats.items[i].cluster);
    free(schedule->seats.items);
    for (WgTier tier = WG_TIERS; tier--;) {
        const WgSpecialiser *specialiser = worker->program->specialisers[tier];
        if (specialiser && specialiser->close_worker)
            specialiser->close_worker(worker);
    }
    wg_end_definedness(worker);
    wg_arena_free(&worker->arena);
    bool failed = worker->failed;
    if (failed)
        *error = worker->error;
    free(schedule);
    return !failed;
}

static bool take_turn(WgGrid *grid, unsigned number, WgError *error) {
    Schedule *schedule = grid->statuses[number].schedule;
    if (schedule) {
        resume(schedule);
    } else if ((schedule = aligned_alloc(_Alignof(Schedule), sizeof *schedule))) {
        *schedule = (Schedule){
            .worker = {
                .launch = grid->launch, .program = grid->launch->program, .grid = grid, .number = number}};
        prepare(schedule);
    } else {
        wg_grid_stop(grid, WG_INTERRUPTED);
        return wg_out_of_memory(error);
    }
    if (run_passes(schedule))
        return finish(schedule, error);
    suspend(schedule);
    return true;
}

bool wg_work(WgGrid *grid, unsigned number, WgError *error) {
    // The host program may have chosen another rounding, or to flush denormals.
    fenv_t environment;
    fegetenv(&environment);
    fesetenv(FE_DFL_ENV);
    bool worked = take_turn(grid, number, error);
    atomic_store(&grid->statuses[number].running, false);
    fesetenv(&environment);
    return worked;
}
