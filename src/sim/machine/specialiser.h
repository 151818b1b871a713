// Plain first, then specialise. translate.c gives each instruction a plain handler, which works a thread at a
// time and is the reference version. A specialiser then puts quicker code in the place of whatever it likes,
// and must leave the same registers, memory and events as the plain code would. Specialisers go in the order
// of their tiers, so each finds what the one before has left. The plain executor knows none of them:
// specialisers/specialisers.c has the list.
//
// It may replace the program's `primitives`. And there are two things to replace in an op, whose `kind` says
// what type its `detail` has:
//
// - Its handler, with wg_set_handler. The guard and definedness are still seen to before that is called. To
// keep more
//   than the detail holds, point `detail` to a larger struct that begins with a copy of it.
// - Its `run`, with wg_set_run, for code that goes on through many ops. That is called for block->running,
// with
//   block->pc at the op after, and never in a tainted block. It leaves block->pc at the first op that it has
//   not run. It stops there once block->limit is reached or block->tainted is set, and may stop sooner. For
//   an op that it does not handle, it sets block->pc past the op and calls its `run_one`, with the registers
//   up to date.
#pragma once

#include "sim/machine/block.h"

// Only `specialise` is needed. What a specialiser keeps goes in `tiers[its tier]`: of the program, and of
// each worker, whose blocks have copies.
typedef struct WgSpecialiser {
    // `fast_paths` is of WgFastPath. False, with the error set, fails the kernel; so to decline, do nothing.
    bool (*specialise)(WgProgram *program, unsigned fast_paths, WgError *error);
    void (*release)(WgProgram *program);
    // For each launch and processor thread. False is out of memory. A worker is closed even if it failed to
    // open.
    bool (*open_worker)(WgWorker *worker);
    void (*close_worker)(WgWorker *worker);
    // For a block that is its own cluster, and has its index and its observer but no threads yet. True says
    // that it has run all of it, and has told the observer all but the `finish`.
    bool (*run_block)(WgBlock *block, WgClusterStart *start);
} WgSpecialiser;

static inline void wg_set_handler(WgOp *op, WgHandler *handler) {
    if (op->run_one == op->handler)
        op->run = op->run_one = handler;
    op->handler = handler;
}

// Any worker may call it during a launch, as code gets hot; `run_one` undoes it.
static inline void wg_set_run(WgOp *op, WgHandler *run) {
    __atomic_store_n(&op->run, run, __ATOMIC_RELEASE);
}
