// Each warp's latest synchronisation of each sort. It decides no race: it lets a cure name the one that was
// meant to order two accesses.
#pragma once

#include "check/race/order.h"
#include "check/race/race.h"

typedef enum WgLinkSort {
    WG_SORT_SYNCWARP,
    WG_SORT_NAMED_BARRIER,
    WG_SORT_ARRIVAL, // at an mbarrier
    WG_SORT_RELAXED_ARRIVAL,
    WG_SORT_WAIT, // at an mbarrier
    WG_SORT_CLUSTER_WAIT,
    WG_SORT_GROUP_WAIT, // one for each part that has groups
    WG_SORTS = WG_SORT_GROUP_WAIT + WG_PART_MMA
} WgLinkSort;

typedef struct WgLink {
    WgCallSite call_site;
    WgTime time;
    uint32_t lanes;
    uint32_t barrier; // an mbarrier's agent, a named barrier's number, or 0 for the cluster's
    uint16_t count;   // of a named barrier's threads, or of the groups that a wait leaves
    bool acquires;
} WgLink;

typedef struct WgWarpLinks {
    WgLink latest[WG_SORTS];
} WgWarpLinks;

typedef struct WgLinks {
    WG_VEC(WgWarpLinks) warps; // through the cluster
    bool has_any;
} WgLinks; // starts as {0}

// False when memory runs out.
bool wg_links_reset(WgLinks *links, const WgOrdering *ordering);
// Before the ordering hears of it.
void wg_links_note(WgLinks *links, WgOrdering *ordering, const WgSync *sync, WgCallSite call_site);
// `agent` and `time` are those of the race's earlier access.
WgWeakLink wg_weak_link(const WgLinks *links, const WgOrdering *ordering, const WgRace *race, uint32_t agent,
                        WgTime time);
