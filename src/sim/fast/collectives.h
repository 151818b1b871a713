// Shuffles and votes, a warp at a time. control/collective.c is their reference version.
#pragma once

#include "sim/machine/op.h"
#include "sim/ops/control/collective.h"

// For the running threads, none of which has to wait. False, with nothing done, if it takes the plain way.
bool wg_exchange_warps(WgBlock *block, const WgWarpOp *op);
