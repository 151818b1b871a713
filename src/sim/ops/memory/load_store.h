// ld, ldu and st, in every space. A specialiser that moves the bytes in its own way does the rest with these
// parts.
#pragma once

#include "sim/machine/move.h"
#include "sim/machine/op.h"

// The context of a store's `stored`.
typedef struct WgStoring {
    WgBlock *block;
    const WgMove *move;
} WgStoring;

// One execution.
typedef struct WgMoving {
    WgTransfer transfer;
    WgStoring storing;
} WgMoving;

// Gives the transfer of the threads of block->mask.
static inline const WgTransfer *wg_start_move(WgBlock *block, const WgOp *op, WgMoving *moving) {
    const WgMove *move = op->detail;
    *moving = (WgMoving){move->transfer, {block, move}};
    moving->transfer.mask = block->mask;
    moving->transfer.address = &block->values[move->address];
    moving->transfer.stored_context = &moving->storing;
    return &moving->transfer;
}

// The handler. For each span, the visitor moves the bytes and then finishes.
void wg_run_move(WgBlock *block, const WgOp *op, WgSpanVisitor *visitor);
void wg_load_by_thread(WgBlock *block, const WgMove *move, const WgSpan *span);
void wg_finish_load(WgBlock *block, const WgOp *op, const WgSpan *span);
// These two are not for a span without memory.
void wg_store_by_thread(WgBlock *block, const WgMove *move, const WgSpan *span);
void wg_finish_store(WgBlock *block, const WgOp *op, const WgSpan *span);

static inline uint64_t wg_read_element(const uint8_t *bytes, WgElement element) {
    const uint8_t *from = bytes + element.offset;
    uint64_t bits = element.bytes == 4   ? *(const uint32_t *)from
                    : element.bytes == 8 ? *(const uint64_t *)from
                    : element.bytes == 2 ? *(const uint16_t *)from
                                         : *from;
    bits = wg_extend_element(bits, element);
    return element.wide ? bits : (uint32_t)bits;
}
