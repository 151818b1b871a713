// Sets of a block's shared addresses.
#pragma once

#include "base/arena.h"
#include "check/check.h"

typedef struct WgCells {
    uint32_t end; // addresses from here on are in no set
    uint8_t bits[];
} WgCells;

// An empty set, with room for strays just past the block's memory. NULL when memory runs out.
static inline WgCells *wg_cells_create(const WgCheckContext *context, WgArena *arena) {
    enum { SLACK = 256 };
    uint32_t end = context->shared_end + SLACK;
    WgCells *cells = wg_arena_alloc(arena, 1, sizeof *cells + end / 8 + 1);
    if (cells)
        cells->end = end;
    return cells;
}

static inline bool wg_cells_have(const WgCells *cells, uint32_t address) {
    return cells && address < cells->end && cells->bits[address / 8] >> address % 8 & 1;
}

// Gives whether the address is new.
static inline bool wg_cells_add(WgCells *cells, uint32_t address) {
    if (address >= cells->end || wg_cells_have(cells, address))
        return false;
    cells->bits[address / 8] |= (uint8_t)(1 << address % 8);
    return true;
}
