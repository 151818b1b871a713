// Follows the interpreter through one block, op by op, and drafts its tape.
#pragma once

#include "sim/jit/tape/library.h"
#include "sim/jit/tape/tape.h"

typedef struct WgTracer WgTracer;

struct WgTracer {
    WgObserver tap; // which stands in for the block's observer
    const WgTapeLibrary *library;
    // Called when the block has finished, or has done something that no tape can hold.
    void (*ended)(WgTracer *tracer, WgBlockTape *tape, bool is_complete);
    WgBlockTape *tape; // NULL between blocks
    WgTapeDraft draft;

    struct WgTracedSlot *slots;
    struct WgTracedOp *by_pc;
    uint32_t ops_left;
    const WgMask *mask;               // of the latest step
    const uint32_t *outer_iterations; // of the latest access
    WG_VEC(const WgRegion *) regions;
    const WgOp *obstacle; // at which the latest block was given up, or NULL
    bool has_looped, has_stored, failed;
}; // starts as {.library, .ended}

// For a block that has an observer and has not started. The tape is zeros. False when memory runs out.
bool wg_start_tracing(WgTracer *tracer, WgBlock *block, WgBlockTape *tape, uint32_t most_ops);
void wg_tracer_free(WgTracer *tracer);
