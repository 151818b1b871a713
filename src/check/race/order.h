// Happens-before within one cluster.
//
// There is one time, which advances at each release. An access is made by an agent at a time, and comes
// before whatever a thread does once that thread's clock has reached that time for that agent. Besides the
// threads, agents are whatever completes asynchronous accesses in order:
//
//     | threads | their cp.async | their bulk reads | threads, past a proxy fence | warpgroups | mbarriers |
//     flags |
//
// so that waiting for a group of copies just advances a clock, to the time at which the group was committed.
// Here a thread is numbered through the cluster, as block * stride + its index in the block.
//
// A fence and a relaxed access order things only together, and only within the scopes of both. So what fences
// have released, and what relaxed reads have observed, is kept for each *level*: each scope that means a
// different set of threads here. A barrier shares both among the threads that meet.
#pragma once

#include "base/map.h"
#include "check/naming.h"
#include "check/race/clock.h"
#include "check/race/traits.h"

// The agents of which each thread has its own.
typedef enum WgPart {
    WG_PART_THREAD,
    WG_PART_COPY,
    WG_PART_BULK,
    WG_PART_MMA,
    WG_PART_PROXY,
    WG_PARTS
} WgPart;

// A block's start counts as an event of its first thread, at this time.
enum { WG_START_TIME = 1 };

// Past these, several share an agent, which can only hide a race.
enum { WG_MBARRIER_AGENTS = 128, WG_FLAG_AGENTS = 32 };

// A thread's times for its own agents are kept apart, so that its clock can stay shared.
typedef struct WgKnowledge {
    WgClock *clock;
    WgTime own[WG_PARTS];
} WgKnowledge;

enum { WG_SCOPES = WG_SCOPE_DEVICE + 1 };

// Of one thread, at one level.
typedef struct WgFenceState {
    WgKnowledge fenced; // what its release fences have released
    WgClock *observed;  // by relaxed reads: known after the next acquire fence
} WgFenceState;

// Those of the threads that come to a barrier, by level.
typedef struct WgFenceClocks {
    WgClock *fenced[WG_SCOPES], *observed[WG_SCOPES];
} WgFenceClocks;

typedef struct WgPhaseClocks {
    WgClock *arrived, *completed;
} WgPhaseClocks;

typedef struct WgMbarrierOrder {
    WgPhaseClocks phases;
    uint32_t agent; // of its initialisations, its arrivals and the copies that signal it
    uint32_t init_thread;
    WgTime init_time; // 0 before the first
} WgMbarrierOrder;

typedef struct WgNamedBarrier {
    WgClock *arrived;
    WgFenceClocks fences;
    uint32_t arrivals;
} WgNamedBarrier;

typedef struct WgBlockOrder {
    WgNamedBarrier barriers[WG_BARRIERS];
    WgMask exited;
    WgClock *outlasted; // by its waits for relaxed arrivals at the cluster's barrier
    WgTime floor;       // all its threads know of their synchronous accesses up to this time
} WgBlockOrder;

typedef struct WgFlagInBlock {
    WgClock *released; // by the block's threads, to one another
    WgMask readers;    // that saw another's release
} WgFlagInBlock;

// A location that has carried a release. flags.h has what reads and writes do to it.
typedef struct WgFlag {
    WgClock *released; // to the other blocks of the cluster
    uint32_t agent;    // of the strong writes to it: who acquires one has seen those before it
    uint32_t writer;
    uint32_t stamp;  // for a caller that knows of writes by other clusters
    bool handed_off; // one of the readers has acquired it
    WgFlagInBlock blocks[];
} WgFlag;

typedef struct WgJoin {
    WgClock *before, *with, *after;
} WgJoin;

typedef struct WgOrdering {
    WgTraits traits;
    WgClocks clocks;
    WgTime now;
    uint32_t block_count, stride;
    uint32_t first_agent[WG_PARTS], first_mbarrier, first_flag;
    WG_VEC(WgKnowledge) threads;
    uint32_t levels[WG_SCOPES], level_count;
    WG_VEC(WgFenceState) fences; // by level and thread
    bool has_fence_state;        // some of them is not empty
    WG_VEC(WgBlockOrder) blocks;
    WG_VEC(WgTime) commits; // by part, thread and age
    WgPhaseClocks cluster;
    WgPhaseClocks relaxed_cluster; // what relaxed arrivals would have released
    WgMap mbarriers, flags;
    WG_VEC(WgMbarrierOrder *) mbarrier_list;
    WG_VEC(WgFlag *) flag_list;
    WgJoin last_joins[WG_SCOPES]; // by level
    WgArena mbarrier_arena, flag_arena;
    WG_VEC(WgTime) common; // for wg_ordering_common
    bool failed;
} WgOrdering; // starts as {.traits = ...}, with `clocks.view_pool` if it is to know of other clusters

// From one block's threads to the next's: whole warpgroups, so that none spans two blocks.
static inline uint32_t wg_ordering_stride(const WgTraits *traits, uint32_t thread_count) {
    return (uint32_t)wg_align_up(thread_count, traits->mma ? 4 * WG_WARP_SIZE : WG_WARP_SIZE);
}

// The agents of a clock.
uint32_t wg_ordering_width(const WgTraits *traits, uint32_t block_count, uint32_t thread_count);

// Starts afresh, with nothing known to anyone.
bool wg_ordering_reset(WgOrdering *ordering, uint32_t block_count, uint32_t thread_count);
void wg_ordering_free(WgOrdering *ordering);

void wg_ordering_sync(WgOrdering *ordering, const WgSync *sync);
// NULL when memory runs out.
WgMbarrierOrder *wg_ordering_mbarrier(WgOrdering *ordering, uint32_t block, uint32_t address);
// Gives times that all threads of the mask have reached. They last until the next call.
const WgTime *wg_ordering_common(WgOrdering *ordering, uint32_t block, const WgMask *mask);

static inline uint32_t wg_agent(const WgOrdering *ordering, WgPart part, uint32_t thread) {
    enum { WARPGROUP = 128 };
    return ordering->first_agent[part] + (part == WG_PART_MMA ? thread / WARPGROUP : thread);
}

// How far `thread` knows an agent of `part`.
static inline WgTime wg_known_time(const WgOrdering *ordering, uint32_t thread, WgPart part, uint32_t agent) {
    const WgKnowledge *known = &ordering->threads.items[thread];
    WgTime time = known->clock->times[agent];
    if (agent != wg_agent(ordering, part, thread))
        return time;
    return part == WG_PART_THREAD ? ordering->now : WG_MAX(time, known->own[part]);
}

static inline WgFenceState *wg_fence_state(const WgOrdering *ordering, uint32_t thread, uint32_t level) {
    return &ordering->fences.items[level * ordering->threads.count + thread];
}

static inline bool wg_has_fenced(const WgOrdering *ordering, uint32_t thread, uint32_t level) {
    const WgKnowledge *fenced = &wg_fence_state(ordering, thread, level)->fenced;
    return fenced->own[WG_PART_THREAD] || fenced->clock != ordering->clocks.zero;
}

// How far the thread's relaxed reads and waits have seen an agent.
static inline WgTime wg_observed_time(const WgOrdering *ordering, uint32_t thread, uint32_t agent) {
    WgTime time = 0;
    for (uint32_t level = 0; level < ordering->level_count; level++)
        time = WG_MAX(time, wg_fence_state(ordering, thread, level)->observed->times[agent]);
    return time;
}

// When the thread last committed groups of that part, latest first: `traits.groups` times.
static inline WgTime *wg_commits(const WgOrdering *ordering, WgPart part, uint32_t thread) {
    return &ordering->commits
                .items[((part - WG_PART_COPY) * ordering->threads.count + thread) * ordering->traits.groups];
}

// The part whose agents make such accesses, unless an mbarrier completes them.
static inline WgPart wg_part_of(WgAsync async) {
    switch (async) {
    case WG_ASYNC_COPY: return WG_PART_COPY;
    case WG_ASYNC_BULK: return WG_PART_BULK;
    case WG_ASYNC_MMA: return WG_PART_MMA;
    default: return WG_PART_THREAD;
    }
}

// Adds to a clock all that comes before a block's end.
void wg_ordering_end_block(WgOrdering *ordering, WgClock **holder, uint32_t block);

// Adds to a clock what `thread` releases, at that level, by an operation of that order.
void wg_ordering_release(WgOrdering *ordering, WgClock **holder, uint32_t thread, WgMemoryOrder order,
                         uint32_t level);
// The thread has read, by an operation of that order, what was released at that level.
void wg_ordering_observe(WgOrdering *ordering, WgClock *released, uint32_t thread, WgMemoryOrder order,
                         uint32_t level);
