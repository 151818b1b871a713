// Gathers a launch's races in global memory into causes, one for each pair of lines, and words them.
#pragma once

#include "check/global/replay.h"

typedef struct WgGlobalCauses {
    WG_VEC(struct WgGlobalCause *) all;
    WgMap by_lines, counted;
    WgArena arena;
    bool failed;
} WgGlobalCauses; // starts as {0}

// These two serve a WgTraceInput.
void wg_global_causes_add(void *causes, const WgGlobalRace *race);
bool wg_global_causes_settle(void *causes, const WgRaceSite *a, const WgRaceSite *b);

// With `counts_are_partial`, each finding says that there are more.
void wg_global_causes_report(WgGlobalCauses *causes, WgFindings *findings, const WgTraceInput *input,
                             bool counts_are_partial);
void wg_global_causes_free(WgGlobalCauses *causes);
