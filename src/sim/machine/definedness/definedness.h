// Definedness: which bits come from memory that nothing has written, or from a shuffle of an absent lane.
// Reading them is no fault. They are followed, thread by thread, until they matter, and then the observer
// hears of the use.
//
// Memory knows which of its bytes are written: shared memory by a bitmap, the stacks by stacks.c and global
// memory by sim/written.h. A load of any other byte gives its register a *taint*: the undefined bits, and
// their source. From then on the block is `tainted`. One that has read nothing undefined pays only for
// keeping those records.
//
// A taint from global or local memory is *carried* for as long as its bytes are only moved. Stored to global
// memory, it makes the target unwritten, and is no use. Whoever computes from a taint passes it through
// wg_computed.
//
// Before a handler runs, its guard and its operands in brackets have been checked, the taints of arithmetic
// have been passed on, and those of any other results have been cleared, unless the op says `keeps_taints`.
// So most handlers need nothing from here.
#pragma once

#include "sim/machine/memory/span.h"

// ---- For the scheduler ----

void wg_start_definedness(WgBlock *block); // for each block, before it gets its kernel's frame
void wg_end_definedness(WgWorker *worker);
// These threads have just got the frame, whose local variables are unwritten.
void wg_start_stack(WgBlock *block, const WgFrame *frame, const WgMask *threads);
// The same for bytes that alloca has given to the threads of block->mask.
void wg_extend_stack(WgBlock *block, uint32_t start, uint32_t end);
// In a tainted block: before each op for all running threads, and then before its handler for those of
// block->mask.
void wg_follow_guard(WgBlock *block, const WgOp *op);
void wg_follow_operands(WgBlock *block, const WgOp *op);

// ---- Registers; wg_taint reads them ----

void wg_set_taint(WgBlock *block, WgValue *value, uint32_t thread, WgTaint taint);
// The taint of what `thread` shuffles from a lane that takes no part.
WgTaint wg_shuffle_taint(WgBlock *block, const WgOp *op, uint32_t thread, uint32_t lane);
// Tells the observer of the threads of `mask` in which any of `bits` of the value are undefined, if there are
// any.
void wg_check_use(WgBlock *block, const WgOp *op, WgUseKind kind, const WgValue *value, uint64_t bits,
                  const WgMask *mask);
// The same for one thread's taint. Gives whether that was a use.
bool wg_check_taint(WgBlock *block, const WgOp *op, WgUseKind kind, uint32_t thread, WgTaint taint);

// ---- Memory ----

// A write defines its bytes, and then stores whatever taints it has. A read asks, and only then loads taints.
bool wg_is_defined(const WgBlock *block, WgLocation at, uint64_t bytes);
void wg_define(WgLocation at, uint64_t bytes);
// Up to 8 bytes. Those that were never written get `op` and `thread` as their source.
WgTaint wg_load_taint(WgBlock *block, const WgOp *op, uint32_t thread, WgLocation at, uint32_t bytes);
// It tells the observer nothing: for global memory, check the use first.
void wg_store_taint(WgBlock *block, WgLocation at, uint32_t bytes, WgTaint taint);
// Passes on the taints of a copy whose target has been defined; `computes` if it is a reduction. Gives
// whether that was a use.
bool wg_copy_taints(WgBlock *block, const WgOp *op, uint32_t thread, WgLocation to, WgLocation from,
                    uint32_t bytes, bool computes);

// The same for all the threads of a span, which may be one without memory.
static inline bool wg_span_needs_record(const WgSpan *span) {
    return span->storage || (span->memory && !wg_is_wholly_written(span->region->written));
}

static inline bool wg_span_is_defined(WgBlock *block, const WgOp *op, const WgSpan *span) {
    return !wg_span_needs_record(span) || block->worker->primitives.span_is_defined(block, op, span);
}

static inline void wg_define_span(WgBlock *block, const WgOp *op, const WgSpan *span) {
    if (wg_span_needs_record(span))
        block->worker->primitives.define_span(block, op, span);
}

// The plain primitives behind those two.
bool wg_span_is_defined_by_thread(WgBlock *block, const WgOp *op, const WgSpan *span);
void wg_define_span_by_thread(WgBlock *block, const WgOp *op, const WgSpan *span);

// For an op of WG_KIND_MOVE, once it has moved a span that is not defined, or has stored in a tainted block.
void wg_load_taints(WgBlock *block, const WgOp *op, const WgSpan *span);
void wg_store_taints(WgBlock *block, const WgOp *op, const WgSpan *span);
