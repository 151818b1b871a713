#include "check/race/links.h"

#include <string.h>

bool wg_links_reset(WgLinks *links, const WgOrdering *ordering) {
    size_t count = ordering->threads.count / WG_WARP_SIZE;
    if (!WG_RESERVE(&links->warps, count))
        return false;
    memset(links->warps.items, 0, count * sizeof *links->warps.items);
    links->has_any = false;
    return true;
}

static WgLinkSort group_wait_sort(WgAsync async) {
    return WG_SORT_GROUP_WAIT + wg_part_of(async) - WG_PART_COPY;
}

// WG_SORTS for none.
static WgLinkSort sort_of(const WgSync *sync) {
    switch (sync->kind) {
    case WG_SYNC_WARP: return WG_SORT_SYNCWARP;
    case WG_SYNC_BARRIER_ARRIVE: return WG_SORT_NAMED_BARRIER;
    case WG_SYNC_MBARRIER_ARRIVE: return wg_releases(sync->order) ? WG_SORT_ARRIVAL : WG_SORT_RELAXED_ARRIVAL;
    case WG_SYNC_CLUSTER_ARRIVE: return wg_releases(sync->order) ? WG_SORTS : WG_SORT_RELAXED_ARRIVAL;
    case WG_SYNC_MBARRIER_WAIT: return WG_SORT_WAIT;
    case WG_SYNC_CLUSTER_WAIT: return WG_SORT_CLUSTER_WAIT;
    case WG_SYNC_WAIT_GROUP: return group_wait_sort(sync->async);
    default: return WG_SORTS;
    }
}

void wg_links_note(WgLinks *links, WgOrdering *ordering, const WgSync *sync, WgCallSite call_site) {
    WgLinkSort sort = sort_of(sync);
    if (sort == WG_SORTS)
        return;
    links->has_any = true;
    WgLink link = {.call_site = call_site, .time = ordering->now, .acquires = wg_acquires(sync->order)};
    if (wg_sync_names_mbarrier(sync)) {
        const WgMbarrierOrder *mbarrier = wg_ordering_mbarrier(ordering, sync->target, sync->number);
        link.barrier = mbarrier ? mbarrier->agent : 0;
    } else if (sort == WG_SORT_NAMED_BARRIER) {
        link.barrier = sync->number;
        link.count = (uint16_t)sync->thread_count;
        link.acquires = sync->waits;
    } else {
        link.count = (uint16_t)sync->number;
    }
    WG_EACH_BIT (warp, sync->mask->warps) {
        link.lanes = sync->mask->lanes[warp];
        links->warps.items[sync->block * ordering->stride / WG_WARP_SIZE + warp].latest[sort] = link;
    }
}

// The thread's latest of that sort, if it came at that time or later. Otherwise NULL.
static const WgLink *since(const WgLinks *links, uint32_t thread, WgLinkSort sort, WgTime time) {
    const WgLink *link = &links->warps.items[thread / WG_WARP_SIZE].latest[sort];
    return link->lanes >> thread % WG_WARP_SIZE & 1 && link->time >= time ? link : NULL;
}

static WgWeakLink blame(const WgLink *link, WgWeakness weakness) {
    return (WgWeakLink){.call_site = link->call_site, .weakness = weakness, .count = link->count};
}

// Commits too old to be remembered make `needed` lower, which is on the safe side.
static WgWeakLink weak_group_wait(const WgLinks *links, const WgOrdering *ordering, WgAsync async,
                                  uint32_t issuer, WgTime time) {
    const WgLink *wait = since(links, issuer, group_wait_sort(async), time);
    if (!wait)
        return (WgWeakLink){0};
    WgPart part = wg_part_of(async);
    if (ordering->threads.items[issuer].own[part] >= time)
        return blame(wait, WG_LINK_UNSHARED);
    const WgTime *commits = wg_commits(ordering, part, issuer);
    uint32_t groups = 0, depth = ordering->traits.groups;
    for (uint32_t age = 0; age < depth; age++)
        groups += commits[age] >= time && commits[age] < wait->time;
    if (!groups && (!wait->count || commits[depth - 1] < time))
        return blame(wait, WG_LINK_UNCOMMITTED);
    WgWeakLink link = blame(wait, WG_LINK_LEAVES_GROUP);
    link.needed = (uint16_t)(groups ? groups - 1 : 0);
    return link;
}

// It may be another thread's, which a barrier has told of the access.
static const WgLink *find_relaxed_arrival(const WgLinks *links, const WgOrdering *ordering, uint32_t earlier,
                                          uint32_t later, WgTime time) {
    uint32_t first = earlier - earlier % ordering->stride;
    for (uint32_t warp = first; warp < first + ordering->stride; warp += WG_WARP_SIZE) {
        const WgLink *arrival = &links->warps.items[warp / WG_WARP_SIZE].latest[WG_SORT_RELAXED_ARRIVAL];
        if (arrival->time < time)
            continue;
        const WgLink *wait =
            since(links, later, arrival->barrier ? WG_SORT_WAIT : WG_SORT_CLUSTER_WAIT, arrival->time);
        WG_EACH_BIT (lane, wait && wait->barrier == arrival->barrier ? arrival->lanes : 0)
            if (wg_known_time(ordering, warp + lane, WG_PART_THREAD, earlier) >= time)
                return arrival;
    }
    return NULL;
}

static WgWeakLink weak_barrier(const WgLinks *links, const WgRace *race, uint32_t earlier, uint32_t later,
                               WgTime time) {
    const WgLink *a = since(links, earlier, WG_SORT_ARRIVAL, time),
                 *b = since(links, later, WG_SORT_WAIT, time);
    if (a && b && a->barrier == b->barrier)
        return blame(b, WG_LINK_EARLY_PHASE);
    if (race->earlier.block != race->later.block || wg_race_in_one_warp(race))
        return (WgWeakLink){0};
    a = since(links, earlier, WG_SORT_NAMED_BARRIER, time);
    b = since(links, later, WG_SORT_NAMED_BARRIER, time);
    if (a && b && a->barrier == b->barrier)
        return blame(b, b->acquires ? WG_LINK_BARRIER_COUNT : WG_LINK_ARRIVES_ONLY);
    b = since(links, later, WG_SORT_SYNCWARP, time);
    return b && since(links, earlier, WG_SORT_SYNCWARP, time) ? blame(b, WG_LINK_WARP_ONLY) : (WgWeakLink){0};
}

WgWeakLink wg_weak_link(const WgLinks *links, const WgOrdering *ordering, const WgRace *race, uint32_t agent,
                        WgTime time) {
    if (!links->has_any)
        return (WgWeakLink){0};
    uint32_t earlier = race->earlier.block * ordering->stride + race->earlier.thread;
    uint32_t later = race->later.block * ordering->stride + race->later.thread;
    WgAsync async = race->earlier.site->async;
    const WgLink *wait = since(links, later, WG_SORT_WAIT, 0);
    if (wait && !wait->acquires && wg_observed_time(ordering, later, agent) >= time)
        return blame(wait, WG_LINK_RELAXED_WAIT);
    if (async == WG_ASYNC_MBARRIER)
        return wait && wait->barrier == agent ? blame(wait, WG_LINK_EARLY_PHASE) : (WgWeakLink){0};
    if (async)
        return weak_group_wait(links, ordering, async, earlier, time);
    const WgLink *arrival = find_relaxed_arrival(links, ordering, earlier, later, time);
    if (arrival)
        return blame(arrival, WG_LINK_RELAXED_ARRIVAL);
    // An mbarrier cannot guard its own bytes.
    return race->form == WG_RACE_MBARRIER ? (WgWeakLink){0} : weak_barrier(links, race, earlier, later, time);
}
