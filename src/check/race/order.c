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

uint32_t wg_ordering_width(const WgTraits *traits, uint32_t block_count, uint32_t thread_count) {
    return lay_out_agents(&(WgOrdering){
        .traits = *traits, .block_count = block_count, .stride = wg_ordering_stride(traits, thread_count)});
}

static void number_levels(WgOrdering *ordering) {
    bool scopes_matter = ordering->traits.flags;
    uint32_t *levels = ordering->levels;
    levels[WG_SCOPE_BLOCK] = 0;
    levels[WG_SCOPE_CLUSTER] = scopes_matter && ordering->block_count > 1;
    levels[WG_SCOPE_DEVICE] = levels[WG_SCOPE_CLUSTER] + (scopes_matter && ordering->clocks.view_pool);
    ordering->level_count = levels[WG_SCOPE_DEVICE] + 1;
}

static WgFenceClocks no_fence_clocks(const WgOrdering *ordering) {
    WgClock *zero = ordering->clocks.zero;
    return (WgFenceClocks){{zero, zero, zero}, {zero, zero, zero}};
}

static void clear_state(WgOrdering *ordering) {
    WgClock *zero = ordering->clocks.zero;
    for (size_t i = 0; i < ordering->threads.count; i++)
        ordering->threads.items[i] = (WgKnowledge){.clock = zero};
    for (size_t i = 0; i < ordering->fences.count; i++)
        ordering->fences.items[i] = (WgFenceState){.fenced.clock = zero, .observed = zero};
    ordering->has_fence_state = false;
    for (uint32_t block = 0; block < ordering->block_count; block++) {
        WgBlockOrder *order = &ordering->blocks.items[block];
        order->exited = (WgMask){0};
        order->outlasted = zero;
        order->floor = 0;
        for (int i = 0; i < WG_BARRIERS; i++)
            order->barriers[i] = (WgNamedBarrier){.arrived = zero, .fences = no_fence_clocks(ordering)};
    }
    if (ordering->commits.count)
        memset(ordering->commits.items, 0, ordering->commits.count * sizeof(WgTime));
    ordering->cluster = ordering->relaxed_cluster = (WgPhaseClocks){zero, zero};
    for (size_t level = 0; level < WG_SCOPES; level++)
        ordering->last_joins[level] = (WgJoin){zero, zero, zero};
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
    ordering->stride = wg_ordering_stride(traits, thread_count);
    uint32_t width = lay_out_agents(ordering);
    number_levels(ordering);
    size_t threads = (size_t)block_count * ordering->stride;
    size_t queues = traits->mma      ? WG_PART_MMA
                    : traits->bulk   ? WG_PART_BULK
                    : traits->copies ? WG_PART_COPY
                                     : 0;
    size_t commits = queues * threads * traits->groups;
    if (!wg_clocks_reset(&ordering->clocks, width) || !WG_RESERVE(&ordering->threads, threads) ||
        !WG_RESERVE(&ordering->blocks, block_count) || !WG_RESERVE(&ordering->commits, commits) ||
        !WG_RESERVE(&ordering->common, width) ||
        !WG_RESERVE(&ordering->fences, ordering->level_count * threads))
        return false;
    ordering->threads.count = threads;
    ordering->fences.count = ordering->level_count * threads;
    ordering->commits.count = commits;
    clear_state(ordering);
    return true;
}

void wg_ordering_free(WgOrdering *ordering) {
    wg_clocks_free(&ordering->clocks);
    free(ordering->threads.items);
    free(ordering->fences.items);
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

static WgKnowledge *threads_of(WgOrdering *ordering, uint32_t block) {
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
static const WgKnowledge *released_by(WgOrdering *ordering, uint32_t thread, WgMemoryOrder order,
                                      uint32_t level) {
    if (!wg_releases(order))
        return wg_has_fenced(ordering, thread, level) ? &wg_fence_state(ordering, thread, level)->fenced
                                                      : NULL;
    WgKnowledge *known = &ordering->threads.items[thread];
    known->own[WG_PART_THREAD] = ordering->now;
    return known;
}

static bool has_own_news(const WgOrdering *ordering, const WgTime *times, uint32_t thread,
                         const WgKnowledge *knowledge) {
    for (WgPart part = 0; part < WG_PARTS; part++)
        if (knowledge->own[part] && knowledge->own[part] > times[wg_agent(ordering, part, thread)])
            return true;
    return false;
}

void wg_ordering_release(WgOrdering *ordering, WgClock **holder, uint32_t thread, WgMemoryOrder order,
                         uint32_t level) {
    const WgKnowledge *knowledge = released_by(ordering, thread, order, level);
    if (!knowledge)
        return;
    wg_clock_join(&ordering->clocks, holder, knowledge->clock);
    if (has_own_news(ordering, (*holder)->times, thread, knowledge))
        publish_own(ordering, wg_clock_edit(&ordering->clocks, holder), thread, knowledge);
}

static void release(WgOrdering *ordering, WgClock **holder, uint32_t block, const WgMask *mask,
                    WgMemoryOrder order, uint32_t level) {
    const WgClock *joined = NULL;
    WgTime *times = NULL;
    WG_EACH_THREAD (index, mask) {
        uint32_t thread = block * ordering->stride + index;
        const WgKnowledge *knowledge = released_by(ordering, thread, order, level);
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
static void join_like_neighbour(WgOrdering *ordering, WgJoin *last, WgClock **holder, WgClock *with) {
    WgClocks *clocks = &ordering->clocks;
    if (*holder != last->before || with != last->with) {
        wg_clock_assign(clocks, &last->before, *holder);
        wg_clock_assign(clocks, &last->with, with);
        wg_clock_assign(clocks, &last->after, *holder);
        wg_clock_join(clocks, &last->after, with);
    }
    wg_clock_assign(clocks, holder, last->after);
}

static WgClock **holder_of_reads(WgOrdering *ordering, uint32_t thread, WgMemoryOrder order, uint32_t level) {
    if (wg_acquires(order))
        return &ordering->threads.items[thread].clock;
    ordering->has_fence_state = true;
    return &wg_fence_state(ordering, thread, level)->observed;
}

void wg_ordering_observe(WgOrdering *ordering, WgClock *released, uint32_t thread, WgMemoryOrder order,
                         uint32_t level) {
    if (released != ordering->clocks.zero)
        join_like_neighbour(ordering, &ordering->last_joins[level],
                            holder_of_reads(ordering, thread, order, level), released);
}

static void acquire(WgOrdering *ordering, WgClock *clock, uint32_t block, const WgMask *mask,
                    WgMemoryOrder order, uint32_t level) {
    WgClock *before = NULL, *after = NULL;
    WG_EACH_THREAD (index, mask) {
        WgClock **holder = holder_of_reads(ordering, block * ordering->stride + index, order, level);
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

static void acquire_observed(WgOrdering *ordering, uint32_t block, const WgMask *mask, uint32_t level) {
    WG_EACH_THREAD (index, mask) {
        uint32_t thread = block * ordering->stride + index;
        WgClock **observed = &wg_fence_state(ordering, thread, level)->observed;
        wg_ordering_observe(ordering, *observed, thread, WG_ACQUIRE, level);
        forget(ordering, observed);
    }
}

static void note_hand_offs(WgOrdering *ordering, uint32_t block, const WgMask *mask) {
    for (size_t i = 0; i < ordering->flag_list.count; i++) {
        WgFlag *flag = ordering->flag_list.items[i];
        const WgMask *readers = &flag->blocks[block].readers;
        WG_EACH_BIT (warp, readers->warps & mask->warps)
            flag->handed_off |= (readers->lanes[warp] & mask->lanes[warp]) != 0;
    }
}

static void fence(WgOrdering *ordering, const WgSync *sync) {
    uint32_t levels = ordering->levels[sync->scope] + 1;
    if (sync->order != WG_RELEASE) {
        for (uint32_t level = 0; level < levels; level++)
            acquire_observed(ordering, sync->block, sync->mask, level);
        note_hand_offs(ordering, sync->block, sync->mask);
    }
    if (sync->order == WG_ACQUIRE)
        return;
    ordering->has_fence_state = true;
    WG_EACH_THREAD (index, sync->mask) {
        uint32_t thread = sync->block * ordering->stride + index;
        WgKnowledge *known = &ordering->threads.items[thread];
        known->own[WG_PART_THREAD] = ordering->now;
        for (uint32_t level = 0; level < levels; level++) {
            WgKnowledge *fenced = &wg_fence_state(ordering, thread, level)->fenced;
            wg_clock_assign(&ordering->clocks, &fenced->clock, known->clock);
            memcpy(fenced->own, known->own, sizeof fenced->own);
        }
    }
}

static void release_init(WgOrdering *ordering, WgClock **fenced, const WgMbarrierOrder *mbarrier) {
    if ((*fenced)->times[mbarrier->agent] < mbarrier->init_time)
        wg_clock_edit(&ordering->clocks, fenced)[mbarrier->agent] = mbarrier->init_time;
}

// It releases the initialisations that the thread knows of, as times of their mbarriers' agents.
static void init_fence(WgOrdering *ordering, const WgSync *sync, uint32_t level) {
    WgClock *known = NULL, *before = NULL, *after = NULL;
    ordering->has_fence_state = true;
    WG_EACH_THREAD (index, sync->mask) {
        uint32_t thread = sync->block * ordering->stride + index;
        WgClock **fenced = &wg_fence_state(ordering, thread, level)->fenced.clock;
        if (after && ordering->threads.items[thread].clock == known && *fenced == before) {
            wg_clock_assign(&ordering->clocks, fenced, after);
            continue;
        }
        known = ordering->threads.items[thread].clock;
        before = *fenced;
        for (size_t i = 0; i < ordering->mbarrier_list.count; i++) {
            const WgMbarrierOrder *mbarrier = ordering->mbarrier_list.items[i];
            if (WG_MAX(known->times[mbarrier->init_thread], known->times[mbarrier->agent]) >=
                mbarrier->init_time)
                release_init(ordering, fenced, mbarrier);
        }
        after = *fenced;
    }
    for (size_t i = 0; i < ordering->mbarrier_list.count; i++) {
        const WgMbarrierOrder *mbarrier = ordering->mbarrier_list.items[i];
        uint32_t thread = mbarrier->init_thread;
        if (thread / ordering->stride == sync->block && wg_mask_has(sync->mask, thread % ordering->stride))
            release_init(ordering, &wg_fence_state(ordering, thread, level)->fenced.clock, mbarrier);
    }
}

static void gather_fences(WgOrdering *ordering, WgFenceClocks *met, uint32_t block, const WgMask *mask) {
    for (uint32_t level = 0; ordering->has_fence_state && level < ordering->level_count; level++) {
        release(ordering, &met->fenced[level], block, mask, WG_RELAXED, level);
        const WgClock *joined = NULL;
        WG_EACH_THREAD (index, mask) {
            WgClock *observed = wg_fence_state(ordering, block * ordering->stride + index, level)->observed;
            if (observed != joined)
                wg_clock_join(&ordering->clocks, &met->observed[level], observed);
            joined = observed;
        }
    }
}

// The threads were among those gathered. It empties `met`.
static void share_fences(WgOrdering *ordering, WgFenceClocks *met, uint32_t block, const WgMask *mask) {
    for (uint32_t level = 0; ordering->has_fence_state && level < ordering->level_count; level++) {
        WG_EACH_THREAD (index, mask) {
            WgFenceState *state = wg_fence_state(ordering, block * ordering->stride + index, level);
            wg_clock_assign(&ordering->clocks, &state->fenced.clock, met->fenced[level]);
            memset(state->fenced.own, 0, sizeof state->fenced.own);
            wg_clock_assign(&ordering->clocks, &state->observed, met->observed[level]);
        }
        forget(ordering, &met->fenced[level]);
        forget(ordering, &met->observed[level]);
    }
}

// No flag can tell any thread more than a barrier of all of them does.
static void forget_flags(WgOrdering *ordering) {
    if (!ordering->traits.flags)
        return;
    for (size_t i = 0; i < ordering->flag_list.count; i++)
        forget(ordering, &ordering->flag_list.items[i]->blocks[0].released);
    for (size_t i = 0; i < ordering->fences.count; i++) {
        WgKnowledge *fenced = &ordering->fences.items[i].fenced;
        forget(ordering, &fenced->clock);
        memset(fenced->own, 0, sizeof fenced->own);
    }
    ordering->flag_list.count = 0;
    wg_map_free(&ordering->flags);
    wg_arena_free(&ordering->flag_arena);
}

// Every access that the thread knows of is now fit for the async proxy.
static void proxy_fence(WgOrdering *ordering, const WgSync *sync) {
    if (!has_part(&ordering->traits, WG_PART_PROXY))
        return;
    WgClock *before = NULL, *after = NULL;
    WG_EACH_THREAD (thread, sync->mask) {
        WgKnowledge *known = &threads_of(ordering, sync->block)[thread];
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
    WgKnowledge *threads = threads_of(ordering, block);
    WgClock *met = ordering->clocks.zero;
    const WgClock *joined = NULL;
    WG_EACH_THREAD (thread, mask) {
        if (threads[thread].clock != joined)
            wg_clock_join(&ordering->clocks, &met, threads[thread].clock);
        joined = threads[thread].clock;
    }
    // Threads that have exited count as arriving, and learn nothing.
    WgMask live = *mask;
    wg_mask_remove(&live, &ordering->blocks.items[block].exited);
    WG_EACH_THREAD (thread, &live)
        forget(ordering, &threads[thread].clock);
    WgTime *times = wg_clock_edit(&ordering->clocks, &met);
    WG_EACH_THREAD (thread, mask) {
        threads[thread].own[WG_PART_THREAD] = ordering->now;
        publish_own(ordering, times, block * ordering->stride + thread, &threads[thread]);
    }
    WG_EACH_THREAD (thread, &live)
        wg_clock_assign(&ordering->clocks, &threads[thread].clock, met);
    forget(ordering, &met);
    WgFenceClocks fences = no_fence_clocks(ordering);
    gather_fences(ordering, &fences, block, mask);
    share_fences(ordering, &fences, block, &live);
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
    if (ordering->block_count == 1 && !ordering->clocks.view_pool) {
        acquire_observed(ordering, 0, &all, 0);
        forget_flags(ordering);
    }
    meet(ordering, sync->block, &all);
    block->floor = ordering->now;
}

static void arrive_at_barrier(WgOrdering *ordering, const WgSync *sync) {
    WgNamedBarrier *barrier = &ordering->blocks.items[sync->block].barriers[sync->number % WG_BARRIERS];
    release(ordering, &barrier->arrived, sync->block, sync->mask, WG_RELEASE, 0);
    gather_fences(ordering, &barrier->fences, sync->block, sync->mask);
    barrier->arrivals += wg_mask_count(sync->mask);
}

static void pass_barrier(WgOrdering *ordering, const WgSync *sync) {
    WgBlockOrder *block = &ordering->blocks.items[sync->block];
    WgNamedBarrier *barrier = &block->barriers[sync->number % WG_BARRIERS];
    if (barrier->arrivals < sync->thread_count)
        release(ordering, &barrier->arrived, sync->block, &block->exited, WG_RELEASE, 0);
    acquire(ordering, barrier->arrived, sync->block, sync->mask, WG_ACQUIRE, 0);
    share_fences(ordering, &barrier->fences, sync->block, sync->mask);
    forget(ordering, &barrier->arrived);
    barrier->arrivals = 0;
}

// Even a relaxed barrier shows that every block has started, and keeps those that wait from ending.
static void arrive_in_cluster(WgOrdering *ordering, const WgSync *sync) {
    release(ordering, &ordering->cluster.arrived, sync->block, sync->mask, sync->order,
            ordering->levels[WG_SCOPE_CLUSTER]);
    if (!wg_releases(sync->order))
        release(ordering, &ordering->relaxed_cluster.arrived, sync->block, sync->mask, WG_RELEASE, 0);
}

static void end_cluster_phase(WgOrdering *ordering) {
    WgPhaseClocks *phases = &ordering->cluster, *relaxed = &ordering->relaxed_cluster;
    for (uint32_t block = 0; block < ordering->block_count; block++) {
        release(ordering, &phases->arrived, block, &ordering->blocks.items[block].exited, WG_RELEASE, 0);
        WgTime *first = &wg_clock_edit(&ordering->clocks, &phases->arrived)[block * ordering->stride];
        *first = WG_MAX(*first, WG_START_TIME);
    }
    wg_clock_assign(&ordering->clocks, &phases->completed, phases->arrived);
    wg_clock_assign(&ordering->clocks, &relaxed->completed, relaxed->arrived);
}

static void wait_in_cluster(WgOrdering *ordering, const WgSync *sync) {
    acquire(ordering, ordering->cluster.completed, sync->block, sync->mask, WG_ACQUIRE, 0);
    wg_clock_assign(&ordering->clocks, &ordering->blocks.items[sync->block].outlasted,
                    ordering->relaxed_cluster.completed);
}

void wg_ordering_end_block(WgOrdering *ordering, WgClock **holder, uint32_t block) {
    const WgKnowledge *threads = threads_of(ordering, block);
    wg_clock_join(&ordering->clocks, holder, ordering->blocks.items[block].outlasted);
    for (uint32_t i = 0; i < ordering->stride; i++) {
        if (!i || threads[i].clock != threads[i - 1].clock)
            wg_clock_join(&ordering->clocks, holder, threads[i].clock);
        for (uint32_t level = 0; level < ordering->level_count; level++) {
            const WgFenceState *state = wg_fence_state(ordering, block * ordering->stride + i, level);
            if (!i || state->observed != state[-1].observed)
                wg_clock_join(&ordering->clocks, holder, state->observed);
        }
        publish_own(ordering, wg_clock_edit(&ordering->clocks, holder), block * ordering->stride + i,
                    &threads[i]);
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
        release(ordering, &phases->arrived, sync->block, sync->mask, sync->order,
                ordering->levels[sync->target == sync->block ? WG_SCOPE_BLOCK : WG_SCOPE_CLUSTER]);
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
        acquire(ordering, phases->completed, sync->block, sync->mask, sync->order, 0);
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
        WgTime *complete = &ordering->threads.items[thread].own[part];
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
    case WG_SYNC_INIT_FENCE:
        for (uint32_t level = 0; level <= ordering->levels[WG_SCOPE_CLUSTER]; level++)
            init_fence(ordering, sync, level);
        break;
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
    const WgKnowledge *threads = threads_of(ordering, block);
    const WgClock *last = threads[wg_mask_first(mask)].clock;
    const WgTime *common = last->times;
    WG_EACH_THREAD (thread, mask) {
        if (threads[thread].clock == last)
            continue;
        if (common != ordering->common.items)
            common = memcpy(ordering->common.items, common, ordering->clocks.width * sizeof *common);
        last = threads[thread].clock;
        wg_clock_meet(&ordering->clocks, ordering->common.items, last);
    }
    return common;
}
