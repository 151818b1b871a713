// The prefilter: finds the cells on which a race is possible, from sets of cells alone.
//
// A worker claims the cells of each cluster that ends. A cell that is claimed twice in ways that can race is
// a *suspect*. Most kernels have none, and then nothing more is done. Where a cluster both reads and writes
// an area, a table of the cells' owners first sets aside what is one thread's own or is kept apart by
// barriers.
#pragma once

#include "base/bit_set.h"
#include "check/global/footprint.h"
#include "check/global/trace.h"

typedef enum WgCellRole {
    WG_CLAIMED,
    WG_COVERED, // another set stands for these in the search for suspects
    WG_FOLDED,  // claimed, and no longer in any trace: all that is known is that some thread touched them
    WG_CELL_ROLES,
} WgCellRole;

typedef struct WgSiteCells {
    const WgTracedSite *site;
    WgBitSet sets[2][WG_CELL_ROLES]; // by `before_wait`
} WgSiteCells;

typedef struct WgArea WgArea;
typedef struct WgOwnerGroup WgOwnerGroup;

// One worker's.
typedef struct WgClaims {
    const WgCheckContext *context;
    const WgKernelSurvey *survey;
    WG_VEC(WgSiteCells) sites; // by index
    WgBitSet unsited[WG_CLAIMS];
    WgBitSet suspects;
    struct WgMarked *marked; // patterns that need not be marked again, by hash; NULL until there is one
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
void wg_claims_add(WgClaims *claims, WgTrace *trace, bool folds);

// These look at all the workers' claims. False when memory runs out.
bool wg_claims_find_suspects(WgClaims *const *workers, size_t count, WgBitSet *suspects);
bool wg_claims_footprint(WgClaims *const *workers, size_t count, WgLaunchFootprint *footprint);
