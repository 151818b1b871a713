// What ld and st share with their fast paths.
#pragma once

#include "sim/fast/moves.h"

enum { WG_MOST_ELEMENTS = 8 };

typedef struct WgMove {
    WgTransfer transfer; // but for its mask and address
    uint32_t address;    // a slot
    uint32_t count;
    uint32_t slots[WG_MOST_ELEMENTS];
    WgElement elements[WG_MOST_ELEMENTS];
    bool is_word_vector;        // two or four narrow registers
    bool vectors, lane_offsets; // fast paths
} WgMove;

// The context of a store's `stored`.
typedef struct WgStoring {
    WgBlock *block;
    const WgMove *move;
} WgStoring;

// The handlers that serve every case, and what they do with each span.
WgHandler wg_run_load, wg_run_store;
WgSpanVisitor wg_load_span, wg_store_span;

// A handler of fast/accesses.c, or NULL.
WgHandler *wg_choose_fast_access(const WgMove *move);
