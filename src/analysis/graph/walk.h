// A search for the instructions that can run after some others. Its user decides where it goes on:
//
//     wg_walk_pass(&walk, start);
//     for (uint32_t at; wg_walk_next(&walk, &at);)
//         if (!is_obstacle(at))
//             wg_walk_pass(&walk, at);
#pragma once

#include "analysis/graph/graph.h"

typedef struct WgWalk {
    const WgGraph *graph;
    bool *reached; // by instruction
    uint32_t *pending, pending_count;
} WgWalk;

// False when memory runs out.
bool wg_walk_open(WgWalk *walk, const WgGraph *graph, WgArena *arena);
// Forgets what was reached.
void wg_walk_clear(WgWalk *walk);
void wg_walk_reach(WgWalk *walk, uint32_t instruction);
// Reaches all that can directly follow the instruction.
void wg_walk_pass(WgWalk *walk, uint32_t instruction);
// Gives each instruction that has been reached, once. False when none is left.
bool wg_walk_next(WgWalk *walk, uint32_t *instruction);
