// The control-flow graph: basic blocks, their nest of loops, and dominators. It serves PTX as written
// (function.h), the executor's ordered steps and machine code alike, since it knows of code only its jumps.
// Each of the three stages that build it needs those before. False means that memory ran out.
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
    const struct WgCodeBlock
        *latch; // the block that goes back to the header; NULL if several do, or see below
    struct WgCodeLoop *parent;
} WgCodeLoop;

typedef struct WgCodeBlock {
    uint32_t first, end; // instructions
    uint32_t order;      // in reverse postorder; WG_NOWHERE if it cannot be reached
    const struct WgCodeBlock *dominator;
    WgCodeLoop *loop; // the innermost, or NULL
    struct WgCodeBlock **next, **previous;
    uint32_t next_count, previous_count;
    uint32_t jump_count; // the first of `next`, in the order of its jumps; one more is the fallthrough
} WgCodeBlock;

typedef struct WgGraph {
    WgCodeBlock *blocks; // an empty root that leads to every entry, then the code's own, by position
    uint32_t block_count;
    WgCodeBlock **block_of; // by instruction
    WgCodeBlock **ordered;  // those that can be reached, in reverse postorder
    uint32_t reached_count;
} WgGraph;

bool wg_graph_find_blocks(const WgCode *code, WgArena *arena, WgGraph *graph);
// Sets the order and the loops.
bool wg_graph_find_loops(WgGraph *graph, WgArena *arena);
// A loop that can be entered past its header then loses its latch.
void wg_graph_find_dominators(WgGraph *graph);

static inline uint32_t wg_block_index(const WgGraph *graph, const WgCodeBlock *block) {
    return (uint32_t)(block - graph->blocks);
}

static inline bool wg_block_is_header(const WgCodeBlock *block) {
    return block->loop && block->loop->header == block;
}

// NULL if control never goes on into the next block.
static inline const WgCodeBlock *wg_block_fallthrough(const WgCodeBlock *block) {
    return block->jump_count < block->next_count ? block->next[block->jump_count] : NULL;
}

// Whether every path to `block` passes through `dominator`.
bool wg_block_dominates(const WgCodeBlock *dominator, const WgCodeBlock *block);
bool wg_loop_holds(const WgCodeLoop *loop, const WgCodeBlock *block);
// Whether `block` is in the loop, and control can leave the loop from there.
bool wg_loop_ends_at(const WgCodeLoop *loop, const WgCodeBlock *block);
// Whether every iteration passes through `block`, and just once.
bool wg_loop_runs_once(const WgCodeLoop *loop, const WgCodeBlock *block);
// The block from which control leaves the loop; NULL unless there is just one.
const WgCodeBlock *wg_loop_only_exit(const WgGraph *graph, const WgCodeLoop *loop);
