// One test and one event for all the loads of a region.
//
// A region's loads mostly come as they have before: the same threads with the same lane offsets, at the same
// addresses in shared memory, and in global memory some whole lines further on. Each such way is tested load
// by load once, and kept with the interval in which each address register may lie. From then on the test is a
// comparison for each register, and the observer hears of one WgLoadGroup.
#pragma once

#include "sim/jit/runtime.h"

// NULL when memory runs out.
const WgRegionLoads *wg_keep_loads(const WgLoadSite *sites, uint32_t count, WgArena *arena);

// For compiled code. They do what wg_test_each_load and wg_announce_each_load do, from the scratch memory's
// `addresses`.
bool wg_prepare_loads(WgBlock *block, const WgRegionLoads *loads);
void wg_announce_loads(WgBlock *block, const WgRegionLoads *loads);
