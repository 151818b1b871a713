#include "exec/control/rounds.h"

#include "base/hash.h"
#include "exec/control/control.h"
#include "exec/control/scheduler.h"

#include <stdlib.h>

// Idle rounds before lanes stop waiting for the looping lanes of their warp: when those provably spin, and
// when they may just be busy.
enum { PATIENCE_WITH_SPINS = 2, PATIENCE_WITH_LOOPS = 16 };

static bool can_run(const WgGroup *group) {
    return group->state == WG_READY || group->state == WG_YIELDED;
}

// Past any jumps that the ordering added.
static const WgInstruction *next_instruction(const WgGroup *group) {
    const WgRoutine *routine = group->frame->routine;
    const WgStep *step = &routine->flow.steps[group->pc];
    for (uint32_t hops = 0; !step->instruction && hops < routine->flow.step_count; hops++)
        step = &routine->flow.steps[step->targets[0]];
    return step->instruction ? step->instruction : routine->function->instructions;
}

void wg_cluster_abandon(WgCluster *cluster, WgOutcome outcome) {
    WG_VEC(WgWaiter) waiters = {0};
    for (uint32_t rank = 0; rank < cluster->block_count; rank++) {
        WgBlock *block = &cluster->blocks[rank];
        for (size_t i = 0; i < block->groups.count; i++) {
            const WgGroup *group = &block->groups.items[i];
            if (!WG_PUSH(&waiters, (WgWaiter){next_instruction(group), rank, &group->mask, can_run(group)}))
                wg_block_fail(block, NULL, "out of memory");
        }
    }
    const WgLaunch *launch = cluster->blocks[0].worker->launch;
    WgStall stall = {outcome == WG_TIMED_OUT, waiters.items, waiters.count};
    bool excused = launch->excuse_stall && launch->excuse_stall(launch->context, cluster->index, &stall);
    // Threads that wait for one that has faulted are no second fault.
    if (!cluster->result.outcome && waiters.count) {
        cluster->result = (WgLaunchResult){.outcome = outcome, .instruction = waiters.items[0].instruction};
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

WgClusterState wg_cluster_run(WgCluster *cluster, bool *moved) {
    for (;;) {
        uint32_t patience =
            cluster->looped && !cluster->contended ? PATIENCE_WITH_LOOPS : PATIENCE_WITH_SPINS;
        uint64_t changes = cluster->changes;
        cluster->looped = false;
        for (uint32_t rank = 0; rank < cluster->block_count; rank++)
            wg_run_block(&cluster->blocks[rank], cluster->idle_rounds < patience);
        cluster->contended |= cluster->idle_rounds >= PATIENCE_WITH_LOOPS && cluster->changes != changes;
        Standing standing = take_standing(cluster);
        if (!standing.any_live) {
            *moved = true;
            return WG_CLUSTER_ENDED;
        }
        if (cluster->blocks->worker->halted)
            return WG_CLUSTER_MAY_WAIT;
        if (standing.signature != cluster->signature) {
            cluster->signature = standing.signature;
            cluster->idle_rounds = cluster->spinning_rounds = 0;
            cluster->polled_global = false;
            *moved = true;
            continue;
        }
        cluster->idle_rounds += cluster->idle_rounds < UINT32_MAX;
        cluster->spinning_rounds =
            cluster->looped ? 0 : WG_MIN(cluster->spinning_rounds + 1, PATIENCE_WITH_LOOPS);
        bool certain = !standing.any_can_run || cluster->spinning_rounds > PATIENCE_WITH_SPINS + 1;
        if ((!certain && cluster->idle_rounds <= PATIENCE_WITH_LOOPS + 1) ||
            release_abandoned_barriers(cluster))
            continue;
        if (cluster->polled_global && standing.any_can_run)
            return certain ? WG_CLUSTER_WAITS : WG_CLUSTER_MAY_WAIT;
        if (certain) {
            wg_cluster_abandon(cluster, WG_DEADLOCK);
            *moved = true;
            return WG_CLUSTER_ENDED;
        }
    }
}
