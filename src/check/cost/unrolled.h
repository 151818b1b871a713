// Accesses in loops that the assembler has changed, so that an execution is no longer one request.
#pragma once

#include "check/cost/counters.h"

// Spreads each form's requests evenly over the executions that they serve, beginning with the first.
void wg_count_fractions(WgCostCheck *cost, WgCounter *counter, const WgAccess *access);
// A load that was moved out of its loop is made in the first iteration only.
void wg_count_hoisted(WgCostCheck *cost, WgCounter *counter, const WgAccess *access);
// For a loop with several versions; what is held back is counted by wg_end_loops, when the cluster finishes.
void wg_follow_versions(WgCostCheck *cost, WgCounter *counter, const WgAccess *access);
void wg_end_loops(WgCostCheck *cost, WgCarried *carried);
