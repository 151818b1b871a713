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

// Walks the tree of loops. The function's first block is the first of the outermost level.
static bool arrange(Layout *layout) {
    WgAnalysis *analysis = layout->analysis;
    const WgBasicBlock *blocks = analysis->blocks;
    uint32_t outermost = analysis->block_count;
    uint32_t *first_member = wg_flow_indices(analysis, outermost + 1, WG_NO_INDEX);
    uint32_t *next_member = wg_flow_indices(analysis, outermost, WG_NO_INDEX);
    if (!first_member || !next_member)
        return false;
    for (uint32_t i = analysis->order.count; i-- > 0;) {
        uint32_t block = analysis->order.items[i];
        uint32_t *first = &first_member[blocks[block].loop == WG_NO_INDEX ? outermost : blocks[block].loop];
        next_member[block] = *first;
        *first = block;
    }
    for (uint32_t block = 0, loop = WG_NO_INDEX; block != WG_NO_INDEX || loop != WG_NO_INDEX;) {
        if (block == WG_NO_INDEX) {
            add_piece(layout, loop, true);
            block = next_member[loop];
            loop = blocks[loop].loop;
            continue;
        }
        add_piece(layout, block, false);
        if (blocks[block].is_header)
            loop = block;
        block = blocks[block].is_header ? first_member[block] : next_member[block];
    }
    return true;
}

static bool goes_back(const Layout *layout, uint32_t from, uint32_t to) {
    return to != WG_NO_INDEX && layout->position[to] <= layout->position[from];
}

static bool count_back_edges(Layout *layout, uint32_t **counts) {
    WgAnalysis *analysis = layout->analysis;
    *counts = wg_flow_indices(analysis, analysis->block_count, 0);
    for (uint32_t i = 0; *counts && i < analysis->order.count; i++) {
        uint32_t from = analysis->order.items[i];
        const WgBasicBlock *block = &analysis->blocks[from];
        for (uint32_t j = 0; j < block->targets.count; j++)
            (*counts)[block->targets.items[j]] += goes_back(layout, from, block->targets.items[j]);
        if (goes_back(layout, from, block->fallthrough))
            (*counts)[block->fallthrough]++;
    }
    return *counts;
}

// Whether the piece before the loop's end closes it with a `bra` to its header.
static bool ends_with_branch_back(const Layout *layout, const Piece *end) {
    const WgBasicBlock *last = &layout->analysis->blocks[end[-1].block];
    return !end[-1].ends_loop && last->targets.count == 1 && last->targets.items[0] == end->block &&
           wg_instruction_is(&layout->analysis->function->instructions[last->end - 1], WG_OP_BRA);
}

static bool reaches_fallthrough(const Layout *layout, const Piece *piece) {
    uint32_t fallthrough = layout->analysis->blocks[piece->block].fallthrough;
    const Piece *next = piece + 1, *end = layout->pieces + layout->piece_count;
    while (next < end && next->ends_loop && !next->adds_jump)
        next++;
    return fallthrough == WG_NO_INDEX || (next < end && next->block == fallthrough &&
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
        const WgBasicBlock *block = &analysis->blocks[piece->block];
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

static bool set_targets(Layout *layout, uint32_t step, const uint32_t *blocks, uint32_t count) {
    uint32_t *targets = wg_arena_alloc(layout->analysis->result, count, sizeof *targets);
    if (!targets)
        return false;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t first = layout->first_step[blocks[i]], latch = layout->latch_of[blocks[i]];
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
        const WgBasicBlock *block = &analysis->blocks[piece->block];
        if (!piece->ends_loop) {
            for (uint32_t i = block->first; i < block->end; i++)
                analysis->steps[step++].instruction = &analysis->function->instructions[i];
            if (block->targets.count &&
                !set_targets(layout, step - 1, block->targets.items, block->targets.count))
                return false;
        }
        if (piece->adds_jump &&
            !set_targets(layout, step++, piece->ends_loop ? &piece->block : &block->fallthrough, 1))
            return false;
    }
    return true;
}

bool wg_flow_order_steps(WgAnalysis *analysis) {
    uint32_t count = analysis->block_count;
    Layout layout = {.analysis = analysis,
                     .pieces = wg_arena_alloc(&analysis->scratch, count, 2 * sizeof(Piece)),
                     .position = wg_flow_indices(analysis, count, 0),
                     .first_step = wg_flow_indices(analysis, count, 0),
                     .latch_of = wg_flow_indices(analysis, count, WG_NO_INDEX)};
    analysis->loops = wg_arena_alloc(&analysis->scratch, count, sizeof(WgLoopSpan));
    if (!layout.pieces || !layout.position || !layout.first_step || !layout.latch_of || !analysis->loops ||
        !arrange(&layout) || !decide_jumps(&layout))
        return false;
    analysis->flow->step_count = number_steps(&layout);
    analysis->flow->steps = analysis->steps =
        wg_arena_alloc(analysis->result, analysis->flow->step_count, sizeof(WgStep));
    return analysis->steps && emit_steps(&layout);
}
