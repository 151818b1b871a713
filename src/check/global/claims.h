// The prefilter: finds the cells on which a race is possible, from sets of cells alone.
//
// A worker claims the cells of each cluster that ends. A cell that is claimed twice in ways that can race is
// a *suspect*. Most kernels have none, and then nothing more is done. Where a cluster both reads and writes
// an area, a table of the cells' owners first sets aside what is one thread's own or is kept apart by
// barriers. Neighbouring clusters mostly have the same series, each a step further on. Such a *sweep* is
// claimed when it ends, since its rows then join up into long runs.
#pragma once

#include "check/global/marking.h"

typedef enum WgCellRole {
    WG_CLAIMED,
    WG_COVERED, // another set stands for these in the search for suspects
    WG_FOLDED,  // claimed, and no longer in any trace: all that is known is that some thread touched them
    WG_CELL_ROLES,
} WgCellRole;

typedef struct WgSiteCells {
    const WgTracedSite *site;
    WgCellSet sets[2][WG_CELL_ROLES]; // by `before_wait`
} WgSiteCells;

typedef struct WgArea WgArea;
typedef struct WgClusterSweep WgClusterSweep;
typedef struct WgOwnerGroup WgOwnerGroup;

// One worker's.
typedef struct WgClaims {
    const WgCheckContext *context;
    const WgKernelSurvey *survey;
    WG_VEC(WgSiteCells) sites; // by index
    WgCellSet unsited[WG_CLAIMS];
    WgBitSet suspects;
    WG_VEC(WgClusterSweep) sweeps; // by the place of their series in a trace
    bool prefers_owners;
    bool failed;

    // For one cluster at a time.
    WG_VEC(WgArea) areas;
    WG_VEC(uint32_t) table;
    WG_VEC(uint8_t) ways; // by series
    WG_VEC(WgOwnerGroup) groups;
    WgTraceSteps steps;
} WgClaims; // starts as {context, survey}

void wg_claims_free(WgClaims *claims);

// With `folds`, it takes out of the trace the reads and atomics that only other clusters can race with.
// Gives whether all its series went on with sweeps from the cluster before, and the next would be claimed
// alike.
bool wg_claims_add(WgClaims *claims, WgTrace *trace, bool folds);
// After such a cluster: so many more, each a step further on.
void wg_claims_go_on(WgClaims *claims, uint64_t cluster, uint32_t count);
// After the worker's last cluster.
void wg_claims_end_sweeps(WgClaims *claims);
