// What the parts of src/sim/ops/control tell one another.
#pragma once

#include "sim/machine/op.h"

// Ends the running threads.
void wg_count_outer_iteration(WgBlock *block); // for the running warps
void wg_run_exit(WgBlock *block, const WgOp *op);
void wg_run_return(WgBlock *block, const WgOp *op);
bool wg_decode_call(WgDecoder *decoder, WgOp *op);
// A call of a function that the system provides: vprintf, __assertfail, malloc, free.
bool wg_decode_system_call(WgDecoder *decoder, WgOp *op, const WgFunction *callee);

// Whether the op is a barrier at which the whole block waits, with no count.
bool wg_is_block_barrier(const WgOp *op);
// The running threads are the first to wait at such a barrier: notes those that stand past it.
void wg_note_skips(WgBlock *block, const WgOp *barrier);
// Tells of those that have since ended, if they went on into the others' code.
void wg_report_skips(WgBlock *block);
// Tells of a matrix instruction that the running threads are about to run without all the lanes that it
// needs.
void wg_check_whole_warps(WgBlock *block, const WgOp *op);

// Threads have ended, so whoever waited for them looks again.
void wg_barriers_after_exit(WgBlock *block);
// Lets go the lanes of these warps that have met all whom they wait for.
void wg_complete_warp_syncs(WgBlock *block, uint32_t warps);
// Ends the phase of the cluster's barrier if every live thread has arrived.
void wg_cluster_barrier_advance(WgCluster *cluster);
// For when nothing else can move: opens a barrier with a count that lacks only warps that have ended.
bool wg_release_abandoned_barriers(WgBlock *block);

// An argument of a call, or its result: a .param variable in the frame, or else a register or a literal.
uint64_t wg_call_argument(WgBlock *block, const WgOp *op, unsigned position, uint32_t thread);
void wg_set_call_result(WgBlock *block, const WgOp *op, const uint64_t *results); // by thread
