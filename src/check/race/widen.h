// Lets the memo hold intervals whose masks follow the data, such as a sorting network's. A thread that stores
// only sometimes, to a cell that it has just read, is taken to store always: if that passes the prefilter, so
// does any choice of lanes.
#pragma once

#include "check/race/log.h"
#include "check/race/memo.h"
#include "check/race/prefilter.h"
#include "check/race/warp_prefilter.h"

typedef struct WgWidening {
    WG_VEC(WgRaceStep) steps; // the whole interval
    uint64_t successes, failures;
} WgWidening; // starts as {0}

// Fills `steps` with the memo's path to `at`, and then the rest of the log, widened where it can be. Gives
// whether the memo can hold them, and they pass a prefilter: `warp_prefilter` if that is not NULL.
bool wg_widen_interval(WgWidening *widening, const WgRaceMemoNode *at, WgLog *log, size_t recalled,
                       WgPrefilter *prefilter, WgWarpPrefilter *warp_prefilter);
