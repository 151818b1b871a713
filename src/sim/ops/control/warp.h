// The instructions at which lanes of a warp meet. A lane waits until every live lane that it names has come
// to an instruction of the same kind, which need not be the same one.
#pragma once

#include "sim/machine/op.h"
#include "sim/ops/control/collective.h"

// The handler of an op of WG_KIND_WARP. Once those who must wait have left, `exchange` computes for the
// running threads.
void wg_run_warp_op(WgBlock *block, const WgOp *op, WgHandler *exchange);
WgHandler wg_exchange_by_thread;

// Lets go the lanes of these warps that have met all whom they wait for.
void wg_complete_warp_syncs(WgBlock *block, uint32_t warps);
// Tells of a matrix instruction that the running threads are about to run without all the lanes that it
// needs.
void wg_check_whole_warps(WgBlock *block, const WgOp *op);
