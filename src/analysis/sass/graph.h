// Basic blocks, dominators and natural loops. It serves PTX and machine code alike.
#pragma once

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>

#define WG_NOWHERE UINT32_MAX

// Between instructions. One from WG_NOWHERE marks an entry.
typedef struct WgJump {
    uint32_t from, to;
} WgJump;

typedef struct WgCode {
    uint32_t count;
    const bool *stops; // by instruction: control never goes on to the next one
    const WgJump *jumps;
    size_t jump_count;
} WgCode;

typedef struct WgCodeLoop {
    const struct WgCodeBlock *header;
    const struct WgCodeBlock *latch; // the block that goes back to the header; NULL if several do
    struct WgCodeLoop *parent;
} WgCodeLoop;

typedef struct WgCodeBlock {
    uint32_t first, end; // instructions
    uint32_t order;      // in reverse postorder; WG_NOWHERE if it cannot be reached
    const struct WgCodeBlock *dominator;
    WgCodeLoop *loop; // the innermost, or NULL
    struct WgCodeBlock **next, **previous;
    uint32_t next_count, previous_count;
} WgCodeBlock;

typedef struct WgGraph {
    WgCodeBlock *blocks; // an empty root that leads to every entry, then the code's own, by position
    uint32_t block_count;
    WgCodeBlock **block_of; // by instruction
} WgGraph;

// False when memory runs out.
bool wg_graph_build(const WgCode *code, WgArena *arena, WgGraph *graph);

// Whether every path to `block` passes through `dominator`.
bool wg_block_dominates(const WgCodeBlock *dominator, const WgCodeBlock *block);
bool wg_loop_holds(const WgCodeLoop *loop, const WgCodeBlock *block);
// Whether `block` is in the loop, and control can leave the loop from there.
bool wg_loop_ends_at(const WgCodeLoop *loop, const WgCodeBlock *block);
// Whether every iteration passes through `block`, and just once.
bool wg_loop_runs_once(const WgCodeLoop *loop, const WgCodeBlock *block);
// The block from which control leaves the loop; NULL unless there is just one.
const WgCodeBlock *wg_loop_only_exit(const WgGraph *graph, const WgCodeLoop *loop);
