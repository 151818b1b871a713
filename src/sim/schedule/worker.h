// Workers take clusters in the order of their indices, and run each to its end. When no cluster of any worker
// ends within its time slice, they may be waiting for others, so more are started, as far as a GPU has room.
// When that does not help either, the grid is suspended, so that other kernels and the host can go on.
#pragma once

#include "sim/machine/grid.h"

// Runs until no cluster is left, or the grid stops or is suspended. The caller has set its status `running`.
bool wg_work(WgGrid *grid, unsigned number, WgError *error);
