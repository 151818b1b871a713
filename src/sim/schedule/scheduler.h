// Decides which threads of a block run. Within a function the group at the lowest instruction goes first, and
// a group that catches up with another joins it; with the order of src/analysis/flow, that is where the
// hardware rejoins lanes.
#pragma once

#include "sim/machine/block.h"

// The handlers that wrap an op with a guard, and one that has `collective_warps`.
void wg_run_guarded(WgBlock *block, const WgOp *op);
void wg_run_collective(WgBlock *block, const WgOp *op);

// Runs each thread until it ends, blocks or yields. While lanes of a warp loop, a patient scheduler has its
// other lanes wait for them, as the hardware does.
void wg_run_block(WgBlock *block, bool patient);
