#include "analysis/graph/walk.h"

#include <string.h>

static uint32_t count_instructions(const WgGraph *graph) {
    return graph->blocks[graph->block_count - 1].end;
}

bool wg_walk_open(WgWalk *walk, const WgGraph *graph, WgArena *arena) {
    *walk = (WgWalk){.graph = graph,
                     .reached = wg_arena_alloc(arena, count_instructions(graph) + 1, sizeof *walk->reached),
                     .pending = wg_arena_alloc(arena, count_instructions(graph) + 1, sizeof *walk->pending)};
    return walk->reached && walk->pending;
}

void wg_walk_clear(WgWalk *walk) {
    memset(walk->reached, 0, count_instructions(walk->graph));
    walk->pending_count = 0;
}

void wg_walk_reach(WgWalk *walk, uint32_t instruction) {
    if (instruction >= count_instructions(walk->graph) || walk->reached[instruction])
        return;
    walk->reached[instruction] = true;
    walk->pending[walk->pending_count++] = instruction;
}

void wg_walk_pass(WgWalk *walk, uint32_t instruction) {
    const WgCodeBlock *block = walk->graph->block_of[instruction];
    if (instruction + 1 < block->end)
        wg_walk_reach(walk, instruction + 1);
    else
        for (uint32_t i = 0; i < block->next_count; i++)
            wg_walk_reach(walk, block->next[i]->first);
}

bool wg_walk_next(WgWalk *walk, uint32_t *instruction) {
    if (!walk->pending_count)
        return false;
    *instruction = walk->pending[--walk->pending_count];
    return true;
}
