// atom and red. The threads of one instruction take their turns in rising order.
#pragma once

#include "sim/machine/op.h"

// How an operand's bits meet the cell's, which decides what becomes of undefined ones.
typedef enum WgMixing { WG_SPREADS, WG_REPLACES, WG_ANDS, WG_ORS } WgMixing;

// A .b128 element is two words; all others are one.
typedef struct WgAtomic {
    WgTransfer transfer; // but for its mask and address
    uint32_t address;    // a slot
    WgAluOp in_shared, in_global;
    uint32_t element_bytes, words;
    WgSlots results; // none for red, or where nothing reads them
    WgSlots operands[2];
    WgMixing mixing;
    bool assigns_bits; // an `and` or an `or` in code that has both, and so counts on no earlier value
} WgAtomic;

// The handler. The visitor's context is copies of the operands; for each span it starts the update, and then
// makes it.
void wg_run_atomic(WgBlock *block, const WgOp *op, WgSpanVisitor *visitor);
// Sees to definedness, and opens the results.
void wg_start_update(WgBlock *block, const WgOp *op, const WgSpan *span, const WgValue *operands);
void wg_update_by_thread(WgBlock *block, const WgAtomic *atomic, const WgSpan *span, const WgValue *operands);
