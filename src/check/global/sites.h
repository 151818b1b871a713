// What the check of global memory knows of a kernel's code, and of each access in it.
#pragma once

#include "check/global/lanes.h"
#include "check/race/sites.h"
#include "check/race/traits.h"

#include <pthread.h>

// Two accesses to one cell by threads of different clusters can race unless both only read, or both are
// atomic. Volatile accesses count as plain, and so do atomics whose scope is not the device.
typedef enum WgClaim { WG_PLAIN_READ, WG_PLAIN_WRITE, WG_ATOMIC_READ, WG_ATOMIC_WRITE, WG_CLAIMS } WgClaim;

// The claims that can race with this one, a bit each.
static inline unsigned wg_rivals(WgClaim claim) {
    static const uint8_t rivals[] = {
        [WG_PLAIN_READ] = 1 << WG_PLAIN_WRITE | 1 << WG_ATOMIC_WRITE,
        [WG_PLAIN_WRITE] = (1 << WG_CLAIMS) - 1,
        [WG_ATOMIC_READ] = 1 << WG_PLAIN_WRITE,
        [WG_ATOMIC_WRITE] = 1 << WG_PLAIN_READ | 1 << WG_PLAIN_WRITE,
    };
    return rivals[claim];
}

typedef struct WgTracedSite {
    WgRaceSite race;
    uint32_t index; // from 0, within the kernel
    WgClaim claim;
    WgClaim claim_in_cluster; // against the cluster's own threads
    bool is_shared;      // a strong access to shared memory, which matters only for the order that it gives
    bool takes_turns;    // a strong access whose order among those of other clusters matters
    bool may_lock;       // a compare-and-swap, an exchange or a strong store
    bool is_tested;      // its value decides a branch
    const bool *decided; // if it observes: see wg_decided_instructions
    // Whose sets take its cells: the first of the weak loads that have its place in the source, as
    // those of an unrolled loop do. Otherwise itself.
    const struct WgTracedSite *claims_with;
    bool knows_discarding;
    uint32_t discarding; // see wg_site_discarding
} WgTracedSite;

typedef struct WgKernelSurvey {
    WgTraits traits;
    const WgTraceLoops *loops;
    uint32_t cell_shift;  // a cell is as wide as the narrowest access that may be global, and at most 4 bytes
    bool observes;        // as in the context
    bool observes_shared; // likewise of shared memory, in a kernel that has flags
    bool counts_arrivals; // it has barriers to which it matters which threads have exited
    bool frees;           // so memory that it wrote may be gone when it ends
    const WgInstruction *narrow_fence, *device_fence; // the first of each, or NULL
} WgKernelSurvey;

// Whether what one cluster does can come before what another does.
static inline bool wg_orders_clusters(const WgKernelSurvey *survey) {
    return survey->traits.flags && survey->observes;
}

// All workers share these.
typedef struct WgTracedSites {
    WgKernelSurvey survey;
    pthread_mutex_t lock;
    WgRaceSites race_sites;
    WgMap by_race_site, loads_by_place;
    WG_VEC(const WgTracedSite *) all;
} WgTracedSites;

void wg_traced_sites_init(WgTracedSites *sites, const WgCheckContext *context);
void wg_traced_sites_free(WgTracedSites *sites);
// As wg_discarding_threads gives it, worked out when a replay first asks.
uint32_t wg_site_discarding(const WgTracedSite *site);
// NULL when memory runs out.
const WgTracedSite *wg_traced_site(WgTracedSites *sites, const WgAccess *access, const WgInstruction *call);
