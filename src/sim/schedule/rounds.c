#include "sim/schedule/rounds.h"

#include "base/hash.h"
#include "sim/ops/control/control.h"
#include "sim/schedule/scheduler.h"

#include <stdlib.h>

// Idle rounds before lanes stop waiting for the looping lanes of their warp: when those provably spin, and
// when they may just be busy.
enum { PATIENCE_WITH_SPINS = 2, PATIENCE_WITH_LOOPS = 16 };
// The same in rounds of any kind, since a loop that waits need not look idle: at first, and once it has
// proved to be a lock.
enum { LONGEST_HOLD = 32, LONGEST_HOLD_AT_LOCKS = 2 };

static bool can_run(const WgGroup *group) {
    return group->state == WG_READY || group->state == WG_YIELDED;
}

// Past any jumps that the ordering added.
static const WgInstruction *instruction_at(const WgRoutine *routine, uint32_t pc) {
    const WgStep *step = &routine->flow.steps[pc];
    for (uint32_t hops = 0; !step->instruction && hops < routine->flow.step_count; hops++)
        step = &routine->flow.steps[step->targets[0]];
    return step->instruction ? step->instruction : routine->function->instructions;
}

const WgInstruction *wg_loop_around(const WgFrame *frame, uint32_t pc) {
    for (; frame; pc = frame->call_pc, frame = frame->caller) {
        const WgFlow *flow = &frame->routine->flow;
        for (uint32_t last = pc; last < flow->step_count; last++)
            if (flow->steps[last].loop != WG_NO_LOOP && flow->steps[last].targets[0] <= pc)
                return instruction_at(frame->routine, last);
    }
    return NULL;
}

const WgInstruction *wg_cluster_loop(const WgCluster *cluster) {
    const WgInstruction *busiest = NULL;
    uint32_t most = 0;
    for (uint32_t rank = 0; rank < cluster->block_count; rank++) {
        const WgBlock *block = &cluster->blocks[rank];
        for (size_t i = 0; i < block->groups.count; i++) {
            const WgGroup *group = &block->groups.items[i];
            // Lanes that are held for others of their warp are not the ones that loop.
            uint32_t weight = wg_mask_count(&group->mask) + (group->rounds_held ? 0 : WG_MAX_THREADS);
            const WgInstruction *loop =
                can_run(group) && weight > most ? wg_loop_around(group->frame, group->pc) : NULL;
            if (loop) {
                busiest = loop;
                most = weight;
            }
        }
    }
    return busiest;
}

void wg_cluster_abandon(WgCluster *cluster, WgOutcome outcome) {
    WG_VEC(WgWaiter) waiters = {0};
    for (uint32_t rank = 0; rank < cluster->block_count; rank++) {
        WgBlock *block = &cluster->blocks[rank];
        for (size_t i = 0; i < block->groups.count; i++) {
            const WgGroup *group = &block->groups.items[i];
            const WgInstruction *next = instruction_at(group->frame->routine, group->pc);
            if (!WG_PUSH(&waiters, (WgWaiter){next, rank, &group->mask, can_run(group)}))
                wg_block_fail(block, NULL, "out of memory");
        }
    }
    const WgLaunch *launch = cluster->blocks[0].worker->launch;
    WgStall stall = {outcome == WG_TIMED_OUT, waiters.items, waiters.count};
    bool excused = launch->excuse_stall && launch->excuse_stall(launch->context, cluster->index, &stall);
    // Threads that wait for one that has faulted are no second fault.
    if (!cluster->result.outcome && waiters.count) {
        const WgInstruction *loop = outcome == WG_DEADLOCK ? NULL : wg_cluster_loop(cluster);
        cluster->result = (WgLaunchResult){outcome, loop ? loop : waiters.items[0].instruction};
        if (cluster->observer && !excused && (outcome == WG_DEADLOCK || outcome == WG_TIMED_OUT))
            cluster->observer->stall(cluster->observer, &stall);
    }
    free(waiters.items);
}

typedef struct Standing {
    uint64_t signature; // of where all threads are
    bool any_live, any_can_run;
} Standing;

static Standing take_standing(const WgCluster *cluster) {
    Standing standing = {.signature = cluster->changes};
    for (uint32_t rank = 0; rank < cluster->block_count; rank++) {
        const WgBlock *block = &cluster->blocks[rank];
        for (size_t i = 0; i < block->groups.count; i++) {
            const WgGroup *group = &block->groups.items[i];
            uint64_t place =
                wg_hash_mix(wg_hash_mix(group->frame->depth, group->pc), rank << 8 | group->state);
            standing.signature +=
                wg_hash_bytes(place, group->mask.lanes, block->warp_count * sizeof(uint32_t));
            standing.any_live = true;
            standing.any_can_run |= can_run(group);
        }
    }
    return standing;
}

static bool release_abandoned_barriers(WgCluster *cluster) {
    bool released = false;
    for (uint32_t rank = 0; rank < cluster->block_count; rank++)
        released |= wg_release_abandoned_barriers(&cluster->blocks[rank]);
    return released;
}

// Groups that are still ready at the end of a round were held.
static void count_holds(WgCluster *cluster) {
    cluster->longest_held = 0;
    for (uint32_t rank = 0; rank < cluster->block_count; rank++) {
        WgBlock *block = &cluster->blocks[rank];
        for (size_t i = 0; i < block->groups.count; i++) {
            WgGroup *group = &block->groups.items[i];
            group->rounds_held += group->state == WG_READY;
            cluster->longest_held = WG_MAX(cluster->longest_held, group->rounds_held);
        }
    }
}

static void run_round(WgCluster *cluster) {
    uint32_t patience = cluster->looped && !cluster->contended ? PATIENCE_WITH_LOOPS : PATIENCE_WITH_SPINS;
    bool starved = cluster->longest_held >= (cluster->contended ? LONGEST_HOLD_AT_LOCKS : LONGEST_HOLD);
    uint64_t changes = cluster->changes;
    cluster->looped = false;
    for (uint32_t rank = 0; rank < cluster->block_count; rank++)
        wg_run_block(&cluster->blocks[rank], cluster->idle_rounds < patience && !starved);
    cluster->contended |=
        (starved || cluster->idle_rounds >= PATIENCE_WITH_LOOPS) && cluster->changes != changes;
    if (!cluster->blocks->worker->halted)
        count_holds(cluster);
}

// Takes stock after an idle round. WG_CLUSTER_BUSY says that more rounds may tell more.
static WgClusterState judge_idle(WgCluster *cluster, bool any_can_run) {
    cluster->idle_rounds += cluster->idle_rounds < UINT32_MAX;
    cluster->spinning_rounds =
        cluster->looped ? 0 : WG_MIN(cluster->spinning_rounds + 1, PATIENCE_WITH_LOOPS);
    bool certain = !any_can_run || cluster->spinning_rounds > PATIENCE_WITH_SPINS + 1;
    if ((!certain && cluster->idle_rounds <= PATIENCE_WITH_LOOPS + 1) || release_abandoned_barriers(cluster))
        return WG_CLUSTER_BUSY;
    if (cluster->global_polls != cluster->polls_when_moved && any_can_run)
        return certain ? WG_CLUSTER_STUCK : WG_CLUSTER_IDLE;
    if (!certain)
        return WG_CLUSTER_BUSY;
    wg_cluster_abandon(cluster, WG_DEADLOCK);
    return WG_CLUSTER_ENDED;
}

WgClusterState wg_cluster_run(WgCluster *cluster, uint64_t slice) {
    if (cluster->has_ended)
        return WG_CLUSTER_ENDED;
    uint64_t end = wg_cluster_time(cluster) + slice;
    // Only a first round can find it waiting: any other follows one in which it may have done something.
    for (bool first = true; wg_cluster_time(cluster) < end; first = false) {
        run_round(cluster);
        Standing standing = take_standing(cluster);
        if (!standing.any_live)
            return WG_CLUSTER_ENDED;
        if (cluster->blocks->worker->halted)
            break;
        if (standing.signature != cluster->signature) {
            cluster->signature = standing.signature;
            cluster->idle_rounds = cluster->spinning_rounds = 0;
            cluster->polls_when_moved = cluster->global_polls;
            continue;
        }
        WgClusterState state = judge_idle(cluster, standing.any_can_run);
        if (state != WG_CLUSTER_BUSY)
            return first || state == WG_CLUSTER_ENDED ? state : WG_CLUSTER_BUSY;
    }
    return WG_CLUSTER_BUSY;
}
