// Workers take clusters in the order of their indices, and run each to its end. When one waits for another
// block through global memory, and no worker can get on, it is set aside and the next is started, as far as a
// GPU has room.
#pragma once

#include "exec/grid.h"

// Runs until no cluster is left or the grid stops.
bool wg_work(WgGrid *grid, unsigned number, WgError *error);
