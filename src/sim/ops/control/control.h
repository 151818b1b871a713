// What the parts of src/sim/ops/control tell one another.
#pragma once

#include "sim/machine/op.h"

WgHandler wg_run_exit; // ends the running threads
WgHandler wg_run_return;
bool wg_decode_call(WgDecoder *decoder, WgOp *op);
// A call of a function that the system provides: vprintf, __assertfail, malloc, free.
bool wg_decode_system_call(WgDecoder *decoder, WgOp *op, const WgFunction *callee);

static inline void wg_count_outer_iteration(WgBlock *block) {
    WG_EACH_BIT (warp, block->running.warps)
        block->outer_iterations[warp]++;
}

// The running threads are the first to wait at a barrier of the whole block: notes those that stand past it.
void wg_note_skips(WgBlock *block, const WgOp *barrier);
// Tells of those that have since ended, if they went on into the others' code.
void wg_report_skips(WgBlock *block);

// Threads have ended, so whoever waited for them looks again.
void wg_barriers_after_exit(WgBlock *block);
// Ends the phase of the cluster's barrier if every live thread has arrived.
void wg_cluster_barrier_advance(WgCluster *cluster);
// For when nothing else can move: opens a barrier with a count that lacks only warps that have ended.
bool wg_release_abandoned_barriers(WgBlock *block);
