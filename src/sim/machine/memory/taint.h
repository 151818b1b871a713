// Definedness. Shared memory has a bit for each byte. Only when a block loads a byte whose bit is clear, or
// shuffles from an absent lane, does it become `tainted`, and from then on undefined bits are followed
// through its registers and memory, thread by thread.
//
// Before a handler runs, the executor has checked its guard and the operands in brackets, and has cleared the
// taints of its results, unless the op says `keeps_taints`.
#pragma once

#include "sim/machine/memory/address.h"

// What is remembered of an access that comes again. It holds until something undefined is stored.
typedef struct WgDefinedness {
    uint64_t version,
        epoch; // its bytes are defined in this version of the bitmap, and in this block from now on
    uint64_t before, after; // a store turns the one version into the other
} WgDefinedness;

static inline bool wg_is_known_defined(const WgSpan *span) {
    WgDefinedness *known = span->definedness;
    if (!known || span->storage->has_taints ||
        (known->version != span->storage->version && known->epoch != span->owner->epoch))
        return false;
    known->epoch = span->owner->epoch;
    return true;
}

// Whether every byte that the span touches is defined. Fast; when false, ask thread by thread.
bool wg_span_is_defined(WgBlock *block, const WgOp *op, const WgSpan *span);
// The threads for which that is not so. The span must have storage.
void wg_find_undefined_threads(const WgSpan *span, WgMask *threads);
// Marks what the span touches as defined. Fast.
void wg_define_span(WgBlock *block, const WgOp *op, const WgSpan *span);
bool wg_range_is_defined(const WgStorage *storage, uint32_t address, uint32_t bytes);
void wg_define_range(WgStorage *storage, uint32_t address, uint32_t bytes);

// The taint of up to 8 bytes that `thread` loads. Bytes that were never written get `op` as their source.
WgTaint wg_load_taint(WgBlock *block, const WgOp *op, uint32_t thread, const WgStorage *storage,
                      uint32_t address, uint32_t bytes);
// The taint of what `thread` shuffles from a lane that takes no part.
WgTaint wg_shuffle_taint(WgBlock *block, const WgOp *op, uint32_t thread, uint32_t lane);
void wg_store_taint(WgBlock *block, WgStorage *storage, uint32_t address, uint32_t bytes, WgTaint taint);

void wg_set_taint(WgBlock *block, WgValue *value, uint32_t thread, WgTaint taint);
void wg_clear_taints_of(WgValue *value, const WgMask *mask);
static inline void wg_clear_taints(const WgBlock *block, WgValue *value) {
    if (value->tainted)
        wg_clear_taints_of(value, block->mask);
}

// Tells the observer that undefined bits matter to `count` threads, of which `thread` is the first.
void wg_report_use(WgBlock *block, const WgOp *op, WgUseKind kind, uint32_t thread, uint32_t count,
                   WgTaint taint);
// The same for the threads of `mask` in which any of `bits` of the value are undefined, if there are any.
void wg_check_use(WgBlock *block, const WgOp *op, WgUseKind kind, const WgValue *value, uint64_t bits,
                  const WgMask *mask);

void wg_pass_taints(WgBlock *block, const WgOp *op);
// What the scheduler does in a tainted block before each instruction, for the threads of block->mask.
void wg_before_tainted(WgBlock *block, const WgOp *op);
