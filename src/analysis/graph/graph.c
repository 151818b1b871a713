#include "analysis/graph/graph.h"

typedef struct Builder {
    const WgCode *code;
    WgArena *arena;
    WgGraph *graph;
} Builder;

static WgCodeBlock **block_list(WgArena *arena, size_t count) {
    return (WgCodeBlock **)wg_arena_alloc(arena, count + 1, sizeof(WgCodeBlock *));
}

static bool cut_blocks(Builder *builder) {
    const WgCode *code = builder->code;
    WgGraph *graph = builder->graph;
    bool *starts = wg_arena_alloc(builder->arena, code->count + 1, sizeof *starts);
    if (!starts)
        return false;
    for (size_t j = 0; j < code->jump_count; j++) {
        starts[code->jumps[j].to] = true;
        if (code->jumps[j].from != WG_NOWHERE)
            starts[code->jumps[j].from + 1] = true;
    }
    graph->block_count = 1;
    for (uint32_t i = 0; i < code->count; i++) {
        starts[i] |= i == 0 || code->stops[i - 1];
        graph->block_count += starts[i];
    }
    graph->blocks = wg_arena_alloc(builder->arena, graph->block_count, sizeof *graph->blocks);
    graph->block_of = block_list(builder->arena, code->count);
    if (!graph->blocks || !graph->block_of)
        return false;
    WgCodeBlock *block = graph->blocks;
    for (uint32_t i = 0; i < code->count; i++) {
        if (starts[i])
            *++block = (WgCodeBlock){.first = i, .order = WG_NOWHERE};
        block->end = i + 1;
        graph->block_of[i] = block;
    }
    return true;
}

// Only counts, until the lists exist.
static void connect(WgCodeBlock *from, WgCodeBlock *to) {
    if (from->next) {
        from->next[from->next_count] = to;
        to->previous[to->previous_count] = from;
    }
    from->next_count++;
    to->previous_count++;
}

static void connect_all(const WgCode *code, WgGraph *graph) {
    for (size_t j = 0; j < code->jump_count; j++) {
        WgJump jump = code->jumps[j];
        connect(jump.from == WG_NOWHERE ? graph->blocks : graph->block_of[jump.from],
                graph->block_of[jump.to]);
    }
    for (uint32_t b = 0; b < graph->block_count; b++)
        graph->blocks[b].jump_count = graph->blocks[b].next_count;
    for (uint32_t b = 1; b + 1 < graph->block_count; b++)
        if (!code->stops[graph->blocks[b].end - 1])
            connect(&graph->blocks[b], &graph->blocks[b + 1]);
}

static bool link_blocks(Builder *builder) {
    connect_all(builder->code, builder->graph);
    for (uint32_t b = 0; b < builder->graph->block_count; b++) {
        WgCodeBlock *block = &builder->graph->blocks[b];
        block->next = block_list(builder->arena, block->next_count);
        block->previous = block_list(builder->arena, block->previous_count);
        block->next_count = block->previous_count = 0;
        if (!block->next || !block->previous)
            return false;
    }
    connect_all(builder->code, builder->graph);
    return true;
}

bool wg_graph_find_blocks(const WgCode *code, WgArena *arena, WgGraph *graph) {
    *graph = (WgGraph){0};
    Builder builder = {.code = code, .arena = arena, .graph = graph};
    return cut_blocks(&builder) && link_blocks(&builder);
}

static const WgCodeBlock *common_dominator(const WgCodeBlock *a, const WgCodeBlock *b) {
    while (a != b) {
        if (a->order > b->order)
            a = a->dominator;
        else
            b = b->dominator;
    }
    return a;
}

void wg_graph_find_dominators(WgGraph *graph) {
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t i = 1; i < graph->reached_count; i++) {
            WgCodeBlock *block = graph->ordered[i];
            const WgCodeBlock *dominator = NULL;
            for (uint32_t p = 0; p < block->previous_count; p++) {
                const WgCodeBlock *previous = block->previous[p];
                if (previous->dominator || previous->order == 0)
                    dominator = dominator ? common_dominator(dominator, previous) : previous;
            }
            changed |= dominator != block->dominator;
            block->dominator = dominator;
        }
    }
    for (uint32_t i = 1; i < graph->reached_count; i++) {
        WgCodeLoop *loop = graph->ordered[i]->loop;
        if (wg_block_is_header(graph->ordered[i]) && loop->latch &&
            !wg_block_dominates(loop->header, loop->latch))
            loop->latch = NULL;
    }
}

bool wg_block_dominates(const WgCodeBlock *dominator, const WgCodeBlock *block) {
    while (block && block->order > dominator->order)
        block = block->dominator;
    return block == dominator;
}

bool wg_loop_holds(const WgCodeLoop *loop, const WgCodeBlock *block) {
    const WgCodeLoop *around = block->loop;
    while (around && around != loop)
        around = around->parent;
    return around;
}

bool wg_loop_ends_at(const WgCodeLoop *loop, const WgCodeBlock *block) {
    if (!wg_loop_holds(loop, block))
        return false;
    for (uint32_t n = 0; n < block->next_count; n++)
        if (!wg_loop_holds(loop, block->next[n]))
            return true;
    return false;
}

bool wg_loop_runs_once(const WgCodeLoop *loop, const WgCodeBlock *block) {
    return block->loop == loop && loop->latch && wg_block_dominates(block, loop->latch);
}

const WgCodeBlock *wg_loop_only_exit(const WgGraph *graph, const WgCodeLoop *loop) {
    const WgCodeBlock *exit = NULL;
    for (uint32_t b = 1; b < graph->block_count; b++) {
        if (!wg_loop_ends_at(loop, &graph->blocks[b]))
            continue;
        if (exit)
            return NULL;
        exit = &graph->blocks[b];
    }
    return exit;
}
