// The short way for a group of loads that comes again. Once each of its loads has a tally, the group has a
// list of those, and none of its events need be looked at.
#pragma once

#include "check/cost/counters.h"

// The check's `take_loads`.
bool wg_count_load_group(WgCheck *check, const WgLoadGroup *group);
// Adds the groups' counts to their sites, and forgets them. Due at the end of a launch.
void wg_settle_load_groups(WgCostCheck *cost);
