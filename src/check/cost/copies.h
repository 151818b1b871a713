// The cost of cp.async. The assembler never joins copies, so each warp makes one request. That is first
// counted like any store, by its shared addresses, and then by the difference that its global addresses make.
#pragma once

#include "check/cost/counters.h"

void wg_count_copies(WgCostCheck *cost, WgCounter *counter, const WgAccess *access);
