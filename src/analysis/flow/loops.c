// Finds the nest of loops, irreducible ones included, in almost linear time.
//
// A block heads a loop when a depth-first search finds an edge back to it, and the loop is what lies below it
// in the search and can reach such an edge. So when the search leaves a block, it walks backwards from those
// edges, and merges what it meets into the block. The walk must stay below the header. Therefore an edge
// becomes visible only when the search leaves the lowest block above both its ends.
#include "analysis/flow/analysis.h"

typedef struct Edge {
    uint32_t from, to;
    struct Edge *next;
} Edge;

typedef struct Node {
    enum { UNSEEN, OPEN, FINISHED } state;
    uint32_t parent, successors_seen;
    Edge *back_edges, *hidden_edges;
    Edge *entries; // visible edges into this block, or into the loop that it heads
} Node;

typedef struct Search {
    WgAnalysis *analysis;
    Node *nodes;
    // Two union-find forests. One leads from a block to the lowest open block above it, the other to the
    // header of the largest loop found around it so far.
    uint32_t *open_above, *merged_into;
} Search;

static uint32_t find(uint32_t *forest, uint32_t block) {
    while (forest[block] != block)
        block = forest[block] = forest[forest[block]];
    return block;
}

static void push(Edge **list, Edge *edge) {
    edge->next = *list;
    *list = edge;
}

static Edge *pop(Edge **list) {
    Edge *edge = *list;
    if (edge)
        *list = edge->next;
    return edge;
}

// What is visited last comes first in reverse postorder, so this keeps the order of the text where it can.
static uint32_t next_successor(const WgBasicBlock *block, Node *node) {
    uint32_t seen = node->successors_seen++;
    if (seen < block->targets.count)
        return block->targets.items[block->targets.count - 1 - seen];
    return seen == block->targets.count ? block->fallthrough : WG_NO_INDEX;
}

static void finish(Search *search, uint32_t block) {
    Node *nodes = search->nodes, *node = &nodes[block];
    WgBasicBlock *blocks = search->analysis->blocks;
    for (Edge *edge; (edge = pop(&node->hidden_edges));)
        push(&nodes[find(search->merged_into, edge->to)].entries, edge);
    blocks[block].is_header = node->back_edges;
    for (Edge *edge; (edge = pop(&node->back_edges));) {
        uint32_t member = find(search->merged_into, edge->from);
        if (member == block)
            continue;
        blocks[member].loop = search->merged_into[member] = block;
        for (Edge *entry; (entry = pop(&nodes[member].entries));)
            push(&node->back_edges, entry);
    }
    node->state = FINISHED;
    if (node->parent != WG_NO_INDEX)
        search->open_above[block] = node->parent;
    WgIndices *order = &search->analysis->order;
    order->items--;
    order->items[0] = block;
    order->count++;
}

static bool add_edge(Search *search, uint32_t from, uint32_t to) {
    Edge *edge = wg_arena_copy(&search->analysis->scratch, &(Edge){.from = from, .to = to}, 1, sizeof *edge);
    if (!edge)
        return false;
    Node *nodes = search->nodes;
    if (nodes[to].state == OPEN)
        push(&nodes[to].back_edges, edge);
    else
        push(&nodes[nodes[to].state == UNSEEN ? from : find(search->open_above, to)].hidden_edges, edge);
    return true;
}

static bool run_search(Search *search) {
    Node *nodes = search->nodes;
    nodes[0] = (Node){.state = OPEN, .parent = WG_NO_INDEX};
    for (uint32_t block = 0; block != WG_NO_INDEX;) {
        uint32_t successor = next_successor(&search->analysis->blocks[block], &nodes[block]);
        if (successor == WG_NO_INDEX) {
            finish(search, block);
            block = nodes[block].parent;
            continue;
        }
        if (!add_edge(search, block, successor))
            return false;
        if (nodes[successor].state == UNSEEN) {
            nodes[successor] = (Node){.state = OPEN, .parent = block};
            block = successor;
        }
    }
    return true;
}

bool wg_flow_find_loops(WgAnalysis *analysis) {
    uint32_t count = analysis->block_count, *order = wg_flow_indices(analysis, count, 0);
    Search search = {.analysis = analysis,
                     .nodes = wg_arena_alloc(&analysis->scratch, count, sizeof(Node)),
                     .open_above = wg_flow_indices(analysis, count, 0),
                     .merged_into = wg_flow_indices(analysis, count, 0)};
    if (!order || !search.nodes || !search.open_above || !search.merged_into)
        return false;
    for (uint32_t i = 0; i < count; i++)
        search.open_above[i] = search.merged_into[i] = i;
    analysis->order.items = order + count; // filled from the back
    return run_search(&search);
}
