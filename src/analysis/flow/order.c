// Lays the blocks out as steps. Within each loop, and outside all loops, blocks and inner loops stand in
// reverse postorder. Every edge back to a header goes through one last step, the latch.
#include "analysis/flow/analysis.h"

// A block, or the end of the loop that the block heads.
typedef struct Piece {
    uint32_t block;
    bool ends_loop;
    bool adds_jump; // to the block's fallthrough, or as the loop's latch
} Piece;

typedef struct Layout {
    WgAnalysis *analysis;
    WgGraph graph;
    Piece *pieces;
    uint32_t piece_count;
    uint32_t *position;              // by block: among the pieces
    uint32_t *first_step, *latch_of; // by block
} Layout;

static void add_piece(Layout *layout, uint32_t block, bool ends_loop) {
    if (!ends_loop)
        layout->position[block] = layout->piece_count;
    layout->pieces[layout->piece_count++] = (Piece){.block = block, .ends_loop = ends_loop};
}

static uint32_t index_of(const Layout *layout, const WgCodeBlock *block) {
    return block ? wg_block_index(&layout->graph, block) : WG_NOWHERE;
}

// The header of the innermost loop around a block, not counting one that it heads; 0 if there is none.
static uint32_t enclosing_header(const Layout *layout, const WgCodeBlock *block) {
    const WgCodeLoop *loop = wg_block_is_header(block) ? block->loop->parent : block->loop;
    return loop ? index_of(layout, loop->header) : 0;
}

// Walks the tree of loops, at whose top stands the graph's root.
static bool arrange(Layout *layout) {
    const WgGraph *graph = &layout->graph;
    uint32_t *first_member = wg_flow_indices(layout->analysis, graph->block_count, WG_NOWHERE);
    uint32_t *next_member = wg_flow_indices(layout->analysis, graph->block_count, WG_NOWHERE);
    if (!first_member || !next_member)
        return false;
    for (uint32_t i = graph->reached_count; i-- > 1;) {
        uint32_t block = index_of(layout, graph->ordered[i]);
        uint32_t *first = &first_member[enclosing_header(layout, graph->ordered[i])];
        next_member[block] = *first;
        *first = block;
    }
    for (uint32_t block = first_member[0], loop = 0; block != WG_NOWHERE || loop;) {
        if (block == WG_NOWHERE) {
            add_piece(layout, loop, true);
            block = next_member[loop];
            loop = enclosing_header(layout, &graph->blocks[loop]);
            continue;
        }
        add_piece(layout, block, false);
        bool is_header = wg_block_is_header(&graph->blocks[block]);
        loop = is_header ? block : loop;
        block = is_header ? first_member[block] : next_member[block];
    }
    return true;
}

static bool goes_back(const Layout *layout, uint32_t from, uint32_t to) {
    return layout->position[to] <= layout->position[from];
}

static bool count_back_edges(Layout *layout, uint32_t **counts) {
    const WgGraph *graph = &layout->graph;
    *counts = wg_flow_indices(layout->analysis, graph->block_count, 0);
    for (uint32_t i = 1; *counts && i < graph->reached_count; i++) {
        const WgCodeBlock *block = graph->ordered[i];
        for (uint32_t j = 0; j < block->next_count; j++) {
            uint32_t to = index_of(layout, block->next[j]);
            (*counts)[to] += goes_back(layout, index_of(layout, block), to);
        }
    }
    return *counts;
}

// Whether the piece before the loop's end closes it with a `bra` to its header.
static bool ends_with_branch_back(const Layout *layout, const Piece *end) {
    const WgCodeBlock *last = &layout->graph.blocks[end[-1].block];
    return !end[-1].ends_loop && last->jump_count == 1 && index_of(layout, last->next[0]) == end->block &&
           wg_instruction_is(&layout->analysis->function->instructions[last->end - 1], WG_OP_BRA);
}

static bool reaches_fallthrough(const Layout *layout, const Piece *piece) {
    uint32_t fallthrough = index_of(layout, wg_block_fallthrough(&layout->graph.blocks[piece->block]));
    const Piece *next = piece + 1, *end = layout->pieces + layout->piece_count;
    while (next < end && next->ends_loop && !next->adds_jump)
        next++;
    return fallthrough == WG_NOWHERE || (next < end && next->block == fallthrough &&
                                         next->ends_loop == goes_back(layout, piece->block, fallthrough));
}

static bool decide_jumps(Layout *layout) {
    uint32_t *back_edges;
    if (!count_back_edges(layout, &back_edges))
        return false;
    Piece *end = layout->pieces + layout->piece_count;
    for (Piece *piece = layout->pieces; piece < end; piece++)
        if (piece->ends_loop)
            piece->adds_jump = back_edges[piece->block] > 1 || !ends_with_branch_back(layout, piece);
    for (Piece *piece = layout->pieces; piece < end; piece++)
        if (!piece->ends_loop)
            piece->adds_jump = !reaches_fallthrough(layout, piece);
    return true;
}

static uint32_t number_steps(Layout *layout) {
    WgAnalysis *analysis = layout->analysis;
    uint32_t count = 0, last_instruction = 0;
    for (const Piece *piece = layout->pieces; piece < layout->pieces + layout->piece_count; piece++) {
        WgCodeBlock *block = &layout->graph.blocks[piece->block];
        if (piece->ends_loop) {
            layout->latch_of[piece->block] = piece->adds_jump ? count : last_instruction;
            analysis->loops[analysis->loop_count++] =
                (WgLoopSpan){layout->first_step[piece->block], layout->latch_of[piece->block]};
        } else {
            layout->first_step[piece->block] = count;
            count += block->end - block->first;
            last_instruction = count - 1;
        }
        count += piece->adds_jump;
    }
    return count;
}

static bool set_targets(Layout *layout, uint32_t step, WgCodeBlock *const *blocks, uint32_t count) {
    uint32_t *targets = wg_arena_alloc(layout->analysis->result, count, sizeof *targets);
    if (!targets)
        return false;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t block = index_of(layout, blocks[i]), first = layout->first_step[block],
                 latch = layout->latch_of[block];
        targets[i] = first > step || latch == step ? first : latch;
    }
    layout->analysis->steps[step].targets = targets;
    layout->analysis->steps[step].target_count = count;
    return true;
}

static bool emit_steps(Layout *layout) {
    WgAnalysis *analysis = layout->analysis;
    uint32_t step = 0;
    for (const Piece *piece = layout->pieces; piece < layout->pieces + layout->piece_count; piece++) {
        WgCodeBlock *block = &layout->graph.blocks[piece->block];
        if (!piece->ends_loop) {
            for (uint32_t i = block->first; i < block->end; i++)
                analysis->steps[step++].instruction = &analysis->function->instructions[i];
            if (block->jump_count && !set_targets(layout, step - 1, block->next, block->jump_count))
                return false;
        }
        if (piece->adds_jump &&
            !set_targets(layout, step++, piece->ends_loop ? &block : block->next + block->jump_count, 1))
            return false;
    }
    return true;
}

bool wg_flow_order_steps(WgAnalysis *analysis) {
    WgGraph graph;
    if (!wg_function_graph(analysis->function, &analysis->scratch, &graph))
        return false;
    uint32_t count = graph.block_count;
    Layout layout = {.analysis = analysis,
                     .graph = graph,
                     .pieces = wg_arena_alloc(&analysis->scratch, count, 2 * sizeof(Piece)),
                     .position = wg_flow_indices(analysis, count, 0),
                     .first_step = wg_flow_indices(analysis, count, 0),
                     .latch_of = wg_flow_indices(analysis, count, WG_NOWHERE)};
    analysis->loops = wg_arena_alloc(&analysis->scratch, count, sizeof(WgLoopSpan));
    if (!layout.pieces || !layout.position || !layout.first_step || !layout.latch_of || !analysis->loops ||
        !arrange(&layout) || !decide_jumps(&layout))
        return false;
    analysis->flow->step_count = number_steps(&layout);
    analysis->flow->steps = analysis->steps =
        wg_arena_alloc(analysis->result, analysis->flow->step_count, sizeof(WgStep));
    return analysis->steps && emit_steps(&layout);
}
