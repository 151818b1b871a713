// Each construct of the memory model, as releases into a clock and acquires from it.
#include "check/race/order.h"

#include "sim/mask.h"

#include <stdlib.h>
#include <string.h>

static bool has_part(const WgTraits *traits, WgPart part) {
    switch (part) {
    case WG_PART_COPY: return traits->copies;
    case WG_PART_BULK: return traits->bulk;
    case WG_PART_MMA: return traits->mma;
    case WG_PART_PROXY: return traits->bulk || traits->mma;
    default: return true;
    }
}

// Gives the width of a clock. A part that the kernel lacks has no room: its own times stay 0, and are never
// written to a clock.
static uint32_t lay_out_agents(WgOrdering *ordering) {
    uint32_t threads = ordering->block_count * ordering->stride, width = 0;
    for (WgPart part = 0; part < WG_PARTS; part++) {
        ordering->first_agent[part] = width;
        if (has_part(&ordering->traits, part))
            width = (uint32_t)wg_align_up(wg_agent(ordering, part, threads - 1) + 1, WG_WARP_SIZE);
    }
    ordering->first_mbarrier = width;
    ordering->first_flag = width + (ordering->traits.mbarriers ? WG_MBARRIER_AGENTS : 0);
    return ordering->first_flag + (ordering->traits.flags ? WG_FLAG_AGENTS : 0);
}

static void clear_state(WgOrdering *ordering) {
    WgClock *zero = ordering->clocks.zero;
    for (size_t i = 0; i < ordering->threads.count; i++)
        ordering->threads.items[i] =
            (WgThreadOrder){.known.clock = zero, .fenced.clock = zero, .observed = zero};
    for (uint32_t block = 0; block < ordering->block_count; block++) {
        ordering->blocks.items[block] = (WgBlockOrder){.outlasted = zero};
        for (int i = 0; i < WG_BARRIERS; i++)
            ordering->blocks.items[block].barriers[i].arrived = zero;
    }
    if (ordering->commits.count)
        memset(ordering->commits.items, 0, ordering->commits.count * sizeof(WgTime));
    ordering->cluster = ordering->relaxed_cluster = (WgPhaseClocks){zero, zero};
    ordering->last_join = (WgJoin){zero, zero, zero};
    ordering->now = WG_START_TIME + 1;
    ordering->mbarrier_list.count = ordering->flag_list.count = 0;
    wg_map_free(&ordering->mbarriers);
    wg_map_free(&ordering->flags);
    wg_arena_free(&ordering->mbarrier_arena);
    wg_arena_free(&ordering->flag_arena);
}

bool wg_ordering_reset(WgOrdering *ordering, uint32_t block_count, uint32_t thread_count) {
    const WgTraits *traits = &ordering->traits;
    ordering->block_count = block_count;
    // Whole warpgroups, so that none spans two blocks.
    ordering->stride = (uint32_t)wg_align_up(thread_count, traits->mma ? 4 * WG_WARP_SIZE : WG_WARP_SIZE);
    uint32_t width = lay_out_agents(ordering);
    size_t threads = (size_t)block_count * ordering->stride;
    size_t queues = traits->mma      ? WG_PART_MMA
                    : traits->bulk   ? WG_PART_BULK
                    : traits->copies ? WG_PART_COPY
                                     : 0;
    size_t commits = queues * threads * traits->groups;
    if (!wg_clocks_reset(&ordering->clocks, width) || !WG_RESERVE(&ordering->threads, threads) ||
        !WG_RESERVE(&ordering->blocks, block_count) || !WG_RESERVE(&ordering->commits, commits) ||
        !WG_RESERVE(&ordering->common, width))
        return false;
    ordering->threads.count = threads;
    ordering->commits.count = commits;
    clear_state(ordering);
    return true;
}

void wg_ordering_free(WgOrdering *ordering) {
    wg_clocks_free(&ordering->clocks);
    free(ordering->threads.items);
    free(ordering->blocks.items);
    free(ordering->commits.items);
    free(ordering->mbarrier_list.items);
    free(ordering->flag_list.items);
    free(ordering->common.items);
    wg_map_free(&ordering->mbarriers);
    wg_map_free(&ordering->flags);
    wg_arena_free(&ordering->mbarrier_arena);
    wg_arena_free(&ordering->flag_arena);
}

// ---- Releasing and acquiring ----

static WgThreadOrder *threads_of(WgOrdering *ordering, uint32_t block) {
    return &ordering->threads.items[block * ordering->stride];
}

static void publish_own(const WgOrdering *ordering, WgTime *times, uint32_t thread,
                        const WgKnowledge *knowledge) {
    for (WgPart part = 0; part < WG_PARTS; part++) {
        if (!knowledge->own[part])
            continue;
        WgTime *time = &times[wg_agent(ordering, part, thread)];
        *time = WG_MAX(*time, knowledge->own[part]);
    }
}

// A relaxed operation releases what the thread knew at its last fence. NULL if that is nothing.
static const WgKnowledge *released_by(WgOrdering *ordering, uint32_t thread, WgMemoryOrder order) {
    WgThreadOrder *state = &ordering->threads.items[thread];
    if (!wg_releases(order))
        return wg_has_fenced(ordering, thread) ? &state->fenced : NULL;
    state->known.own[WG_PART_THREAD] = ordering->now;
    return &state->known;
}

void wg_ordering_release(WgOrdering *ordering, WgClock **holder, uint32_t thread, WgMemoryOrder order) {
    const WgKnowledge *knowledge = released_by(ordering, thread, order);
    if (!knowledge)
        return;
    wg_clock_join(&ordering->clocks, holder, knowledge->clock);
    publish_own(ordering, wg_clock_edit(&ordering->clocks, holder), thread, knowledge);
}

static void release(WgOrdering *ordering, WgClock **holder, uint32_t block, const WgMask *mask,
                    WgMemoryOrder order) {
    const WgClock *joined = NULL;
    WgTime *times = NULL;
    WG_EACH_THREAD (index, mask) {
        uint32_t thread = block * ordering->stride + index;
        const WgKnowledge *knowledge = released_by(ordering, thread, order);
        if (!knowledge)
            continue;
        if (!times || knowledge->clock != joined) {
            joined = knowledge->clock;
            wg_clock_join(&ordering->clocks, holder, knowledge->clock);
            times = wg_clock_edit(&ordering->clocks, holder);
        }
        publish_own(ordering, times, thread, knowledge);
    }
}

// Neighbours that shared a clock share the result.
static void acquire(WgOrdering *ordering, WgClock *clock, uint32_t block, const WgMask *mask,
                    WgMemoryOrder order) {
    WgThreadOrder *threads = threads_of(ordering, block);
    WgClock *before = NULL, *after = NULL;
    WG_EACH_THREAD (thread, mask) {
        WgClock **holder = wg_acquires(order) ? &threads[thread].known.clock : &threads[thread].observed;
        if (after && *holder == before) {
            wg_clock_assign(&ordering->clocks, holder, after);
            continue;
        }
        before = *holder;
        wg_clock_join(&ordering->clocks, holder, clock);
        after = *holder;
    }
}

static void forget(WgOrdering *ordering, WgClock **holder) {
    wg_clock_assign(&ordering->clocks, holder, ordering->clocks.zero);
}

// ---- Fences ----

static void acquire_observed(WgOrdering *ordering, uint32_t block, const WgMask *mask) {
    WgThreadOrder *threads = threads_of(ordering, block);
    WgClock *before = NULL, *observed = NULL, *after = NULL;
    WG_EACH_THREAD (thread, mask) {
        WgThreadOrder *state = &threads[thread];
        if (after && state->known.clock == before && state->observed == observed) {
            wg_clock_assign(&ordering->clocks, &state->known.clock, after);
            continue;
        }
        before = state->known.clock;
        observed = state->observed;
        wg_clock_join(&ordering->clocks, &state->known.clock, observed);
        after = state->known.clock;
    }
    WG_EACH_THREAD (thread, mask)
        forget(ordering, &threads[thread].observed);
}

static void fence(WgOrdering *ordering, const WgSync *sync) {
    if (sync->order != WG_RELEASE) {
        acquire_observed(ordering, sync->block, sync->mask);
        wg_flags_fence(ordering, sync->block, sync->mask);
    }
    if (sync->order == WG_ACQUIRE)
        return;
    WG_EACH_THREAD (thread, sync->mask) {
        WgThreadOrder *state = &threads_of(ordering, sync->block)[thread];
        state->known.own[WG_PART_THREAD] = ordering->now;
        wg_clock_assign(&ordering->clocks, &state->fenced.clock, state->known.clock);
        memcpy(state->fenced.own, state->known.own, sizeof state->fenced.own);
    }
}

static void release_init(WgOrdering *ordering, WgThreadOrder *state, const WgMbarrierOrder *mbarrier) {
    if (state->fenced.clock->times[mbarrier->agent] < mbarrier->init_time)
        wg_clock_edit(&ordering->clocks, &state->fenced.clock)[mbarrier->agent] = mbarrier->init_time;
}

// It releases the initialisations that the thread knows of, as times of their mbarriers' agents.
static void init_fence(WgOrdering *ordering, const WgSync *sync) {
    WgClock *known = NULL, *before = NULL, *after = NULL;
    WG_EACH_THREAD (thread, sync->mask) {
        WgThreadOrder *state = &threads_of(ordering, sync->block)[thread];
        if (after && state->known.clock == known && state->fenced.clock == before) {
            wg_clock_assign(&ordering->clocks, &state->fenced.clock, after);
            continue;
        }
        known = state->known.clock;
        before = state->fenced.clock;
        for (size_t i = 0; i < ordering->mbarrier_list.count; i++) {
            const WgMbarrierOrder *mbarrier = ordering->mbarrier_list.items[i];
            if (WG_MAX(known->times[mbarrier->init_thread], known->times[mbarrier->agent]) >=
                mbarrier->init_time)
                release_init(ordering, state, mbarrier);
        }
        after = state->fenced.clock;
    }
    for (size_t i = 0; i < ordering->mbarrier_list.count; i++) {
        const WgMbarrierOrder *mbarrier = ordering->mbarrier_list.items[i];
        uint32_t thread = mbarrier->init_thread;
        if (thread / ordering->stride == sync->block && wg_mask_has(sync->mask, thread % ordering->stride))
            release_init(ordering, &ordering->threads.items[thread], mbarrier);
    }
}

// Every access that the thread knows of is now fit for the async proxy.
static void proxy_fence(WgOrdering *ordering, const WgSync *sync) {
    if (!has_part(&ordering->traits, WG_PART_PROXY))
        return;
    WgClock *before = NULL, *after = NULL;
    WG_EACH_THREAD (thread, sync->mask) {
        WgKnowledge *known = &threads_of(ordering, sync->block)[thread].known;
        known->own[WG_PART_PROXY] = ordering->now;
        if (after && known->clock == before) {
            wg_clock_assign(&ordering->clocks, &known->clock, after);
            continue;
        }
        before = known->clock;
        WgTime *times = wg_clock_edit(&ordering->clocks, &known->clock);
        memcpy(times + ordering->first_agent[WG_PART_PROXY], times, ordering->threads.count * sizeof *times);
        after = known->clock;
    }
}

// ---- Barriers ----

// All of the mask release and acquire. They let go of their clocks first, so that one which only they hold is
// changed in place.
static void meet(WgOrdering *ordering, uint32_t block, const WgMask *mask) {
    WgThreadOrder *threads = threads_of(ordering, block);
    WgClock *met = ordering->clocks.zero;
    const WgClock *joined = NULL;
    WG_EACH_THREAD (thread, mask) {
        if (threads[thread].known.clock != joined)
            wg_clock_join(&ordering->clocks, &met, threads[thread].known.clock);
        joined = threads[thread].known.clock;
    }
    // Threads that have exited count as arriving, and learn nothing.
    WgMask live = *mask;
    wg_mask_remove(&live, &ordering->blocks.items[block].exited);
    WG_EACH_THREAD (thread, &live)
        forget(ordering, &threads[thread].known.clock);
    WgTime *times = wg_clock_edit(&ordering->clocks, &met);
    WG_EACH_THREAD (thread, mask) {
        threads[thread].known.own[WG_PART_THREAD] = ordering->now;
        publish_own(ordering, times, block * ordering->stride + thread, &threads[thread].known);
    }
    WG_EACH_THREAD (thread, &live)
        wg_clock_assign(&ordering->clocks, &threads[thread].known.clock, met);
    forget(ordering, &met);
}

static void meet_warps(WgOrdering *ordering, const WgSync *sync) {
    WgMask one = {0};
    WG_EACH_BIT (warp, sync->mask->warps) {
        one.warps = 1u << warp;
        one.lanes[warp] = sync->mask->lanes[warp];
        meet(ordering, sync->block, &one);
    }
}

static void meet_block(WgOrdering *ordering, const WgSync *sync) {
    WgBlockOrder *block = &ordering->blocks.items[sync->block];
    WgMask all = block->exited;
    WG_EACH_BIT (warp, sync->mask->warps)
        wg_mask_set_warp(&all, warp, all.lanes[warp] | sync->mask->lanes[warp]);
    if (ordering->block_count == 1) {
        // No flag can tell any thread more than this barrier does.
        acquire_observed(ordering, 0, &all);
        wg_flags_forget(ordering);
    }
    meet(ordering, sync->block, &all);
    block->floor = ordering->now;
}

static void arrive_at_barrier(WgOrdering *ordering, const WgSync *sync) {
    WgNamedBarrier *barrier = &ordering->blocks.items[sync->block].barriers[sync->number % WG_BARRIERS];
    release(ordering, &barrier->arrived, sync->block, sync->mask, WG_RELEASE);
    barrier->arrivals += wg_mask_count(sync->mask);
}

static void pass_barrier(WgOrdering *ordering, const WgSync *sync) {
    WgBlockOrder *block = &ordering->blocks.items[sync->block];
    WgNamedBarrier *barrier = &block->barriers[sync->number % WG_BARRIERS];
    if (barrier->arrivals < sync->thread_count)
        release(ordering, &barrier->arrived, sync->block, &block->exited, WG_RELEASE);
    acquire(ordering, barrier->arrived, sync->block, sync->mask, WG_ACQUIRE);
    forget(ordering, &barrier->arrived);
    barrier->arrivals = 0;
}

// Even a relaxed barrier shows that every block has started, and keeps those that wait from ending.
static void arrive_in_cluster(WgOrdering *ordering, const WgSync *sync) {
    release(ordering, &ordering->cluster.arrived, sync->block, sync->mask, sync->order);
    if (!wg_releases(sync->order))
        release(ordering, &ordering->relaxed_cluster.arrived, sync->block, sync->mask, WG_RELEASE);
}

static void end_cluster_phase(WgOrdering *ordering) {
    WgPhaseClocks *phases = &ordering->cluster, *relaxed = &ordering->relaxed_cluster;
    for (uint32_t block = 0; block < ordering->block_count; block++) {
        release(ordering, &phases->arrived, block, &ordering->blocks.items[block].exited, WG_RELEASE);
        WgTime *first = &wg_clock_edit(&ordering->clocks, &phases->arrived)[block * ordering->stride];
        *first = WG_MAX(*first, WG_START_TIME);
    }
    wg_clock_assign(&ordering->clocks, &phases->completed, phases->arrived);
    wg_clock_assign(&ordering->clocks, &relaxed->completed, relaxed->arrived);
}

static void wait_in_cluster(WgOrdering *ordering, const WgSync *sync) {
    acquire(ordering, ordering->cluster.completed, sync->block, sync->mask, WG_ACQUIRE);
    wg_clock_assign(&ordering->clocks, &ordering->blocks.items[sync->block].outlasted,
                    ordering->relaxed_cluster.completed);
}

void wg_ordering_end_block(WgOrdering *ordering, WgClock **holder, uint32_t block) {
    const WgThreadOrder *threads = threads_of(ordering, block);
    wg_clock_join(&ordering->clocks, holder, ordering->blocks.items[block].outlasted);
    for (uint32_t i = 0; i < ordering->stride; i++) {
        if (!i || threads[i].known.clock != threads[i - 1].known.clock)
            wg_clock_join(&ordering->clocks, holder, threads[i].known.clock);
        if (!i || threads[i].observed != threads[i - 1].observed)
            wg_clock_join(&ordering->clocks, holder, threads[i].observed);
        publish_own(ordering, wg_clock_edit(&ordering->clocks, holder), block * ordering->stride + i,
                    &threads[i].known);
    }
}

// ---- Mbarriers ----

WgMbarrierOrder *wg_ordering_mbarrier(WgOrdering *ordering, uint32_t block, uint32_t address) {
    uint32_t key[] = {block, address};
    WgMbarrierOrder *mbarrier = wg_map_get(&ordering->mbarriers, key, sizeof key);
    if (mbarrier)
        return mbarrier;
    uint32_t agent = ordering->first_mbarrier + ordering->mbarriers.count % WG_MBARRIER_AGENTS;
    mbarrier = wg_arena_alloc(&ordering->mbarrier_arena, 1, sizeof *mbarrier);
    if (!mbarrier || !WG_PUSH(&ordering->mbarrier_list, mbarrier) ||
        !wg_map_put(&ordering->mbarriers, key, sizeof key, mbarrier)) {
        ordering->failed = true;
        return NULL;
    }
    *mbarrier = (WgMbarrierOrder){.phases = {ordering->clocks.zero, ordering->clocks.zero}, .agent = agent};
    return mbarrier;
}

static void sync_mbarrier(WgOrdering *ordering, const WgSync *sync) {
    WgMbarrierOrder *mbarrier = wg_ordering_mbarrier(ordering, sync->target, sync->number);
    if (!mbarrier)
        return;
    WgPhaseClocks *phases = &mbarrier->phases;
    switch (sync->kind) {
    case WG_SYNC_MBARRIER_INIT:
        forget(ordering, &phases->arrived);
        forget(ordering, &phases->completed);
        mbarrier->init_thread = sync->block * ordering->stride + wg_mask_first(sync->mask);
        mbarrier->init_time = ordering->now;
        break;
    case WG_SYNC_MBARRIER_ARRIVE:
        release(ordering, &phases->arrived, sync->block, sync->mask, sync->order);
        break;
    case WG_SYNC_MBARRIER_ASYNC_ARRIVE: {
        WgTime *times = wg_clock_edit(&ordering->clocks, &phases->arrived);
        WG_EACH_THREAD (thread, sync->mask)
            times[wg_agent(ordering, WG_PART_COPY, sync->block * ordering->stride + thread)] = ordering->now;
        break;
    }
    case WG_SYNC_MBARRIER_PHASE:
        wg_clock_edit(&ordering->clocks, &phases->arrived)[mbarrier->agent] = ordering->now;
        wg_clock_assign(&ordering->clocks, &phases->completed, phases->arrived);
        break;
    case WG_SYNC_MBARRIER_WAIT:
        acquire(ordering, phases->completed, sync->block, sync->mask, sync->order);
        break;
    default: break;
    }
}

// ---- Groups of asynchronous accesses ----

static void sync_group(WgOrdering *ordering, const WgSync *sync) {
    WgPart part = wg_part_of(sync->async);
    size_t depth = ordering->traits.groups;
    WG_EACH_THREAD (index, sync->mask) {
        uint32_t thread = sync->block * ordering->stride + index;
        WgTime *commits = wg_commits(ordering, part, thread);
        WgTime *complete = &ordering->threads.items[thread].known.own[part];
        if (sync->kind == WG_SYNC_COMMIT) {
            for (size_t age = depth - 1; age > 0; age--)
                commits[age] = commits[age - 1];
            commits[0] = ordering->now;
        } else {
            *complete = WG_MAX(*complete, commits[WG_MIN(sync->number, depth - 1)]);
        }
    }
}

void wg_ordering_sync(WgOrdering *ordering, const WgSync *sync) {
    switch (sync->kind) {
    case WG_SYNC_BLOCK: meet_block(ordering, sync); break;
    case WG_SYNC_BARRIER_ARRIVE: arrive_at_barrier(ordering, sync); break;
    case WG_SYNC_BARRIER_PASS: pass_barrier(ordering, sync); break;
    case WG_SYNC_WARP: meet_warps(ordering, sync); break;
    case WG_SYNC_EXIT: wg_mask_join(&ordering->blocks.items[sync->block].exited, sync->mask); break;
    case WG_SYNC_FENCE: fence(ordering, sync); break;
    case WG_SYNC_PROXY_FENCE: proxy_fence(ordering, sync); break;
    case WG_SYNC_INIT_FENCE: init_fence(ordering, sync); break;
    case WG_SYNC_CLUSTER_ARRIVE: arrive_in_cluster(ordering, sync); break;
    case WG_SYNC_CLUSTER_PHASE: end_cluster_phase(ordering); break;
    case WG_SYNC_CLUSTER_WAIT: wait_in_cluster(ordering, sync); break;
    case WG_SYNC_COMMIT:
    case WG_SYNC_WAIT_GROUP: sync_group(ordering, sync); break;
    default:
        if (wg_sync_names_mbarrier(sync))
            sync_mbarrier(ordering, sync);
    }
    ordering->now++;
}

const WgTime *wg_ordering_common(WgOrdering *ordering, uint32_t block, const WgMask *mask) {
    const WgThreadOrder *threads = threads_of(ordering, block);
    const WgClock *last = threads[wg_mask_first(mask)].known.clock;
    const WgTime *common = last->times;
    WG_EACH_THREAD (thread, mask) {
        if (threads[thread].known.clock == last)
            continue;
        if (common != ordering->common.items)
            common = memcpy(ordering->common.items, common, ordering->clocks.width * sizeof *common);
        last = threads[thread].known.clock;
        wg_clock_meet(&ordering->clocks, ordering->common.items, last);
    }
    return common;
}
