// The global side of cp.async. A copy is first counted like any store, by its shared addresses; this then
// adds the difference that its global addresses make.
#pragma once

#include "check/cost/counters.h"

void wg_count_copy_sources(WgCostCheck *cost, WgCounter *counter, const WgSharedAccess *access);
