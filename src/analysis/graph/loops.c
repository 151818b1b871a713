// Finds the nest of loops, irreducible ones included, in almost linear time.
//
// A block heads a loop when a depth-first search finds an edge back to it, and the loop is what lies below it
// in the search and can reach such an edge. So when the search leaves a block, it walks backwards from those
// edges, and merges what it meets into the block. The walk must stay below the header. Therefore an edge
// becomes visible only when the search leaves the lowest block above both its ends.
#include "analysis/graph/graph.h"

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
    WgGraph *graph;
    WgArena *result, scratch;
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
static const WgCodeBlock *next_successor(const WgCodeBlock *block, Node *node) {
    uint32_t seen = node->successors_seen++;
    if (seen >= block->next_count)
        return NULL;
    return block->next[seen < block->jump_count ? block->jump_count - 1 - seen : seen];
}

static bool gather_loop(Search *search, uint32_t header) {
    WgCodeBlock *blocks = search->graph->blocks;
    Edge **edges = &search->nodes[header].back_edges;
    WgCodeLoop *loop = blocks[header].loop = wg_arena_alloc(search->result, 1, sizeof *loop);
    if (!loop)
        return false;
    *loop = (WgCodeLoop){.header = &blocks[header], .latch = (*edges)->next ? NULL : &blocks[(*edges)->from]};
    for (Edge *edge; (edge = pop(edges));) {
        uint32_t member = find(search->merged_into, edge->from);
        if (member == header)
            continue;
        search->merged_into[member] = header;
        *(blocks[member].loop ? &blocks[member].loop->parent : &blocks[member].loop) = loop;
        for (Edge *entry; (entry = pop(&search->nodes[member].entries));)
            push(edges, entry);
    }
    return true;
}

static bool finish(Search *search, uint32_t block) {
    Node *nodes = search->nodes, *node = &nodes[block];
    for (Edge *edge; (edge = pop(&node->hidden_edges));)
        push(&nodes[find(search->merged_into, edge->to)].entries, edge);
    node->state = FINISHED;
    if (node->parent != WG_NOWHERE)
        search->open_above[block] = node->parent;
    WgGraph *graph = search->graph;
    *--graph->ordered = &graph->blocks[block];
    graph->reached_count++;
    return !node->back_edges || gather_loop(search, block);
}

static bool add_edge(Search *search, uint32_t from, uint32_t to) {
    Edge *edge = wg_arena_copy(&search->scratch, &(Edge){.from = from, .to = to}, 1, sizeof *edge);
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
    nodes[0] = (Node){.state = OPEN, .parent = WG_NOWHERE};
    for (uint32_t block = 0; block != WG_NOWHERE;) {
        const WgCodeBlock *next = next_successor(&search->graph->blocks[block], &nodes[block]);
        if (!next) {
            if (!finish(search, block))
                return false;
            block = nodes[block].parent;
            continue;
        }
        uint32_t successor = wg_block_index(search->graph, next);
        if (!add_edge(search, block, successor))
            return false;
        if (nodes[successor].state == UNSEEN) {
            nodes[successor] = (Node){.state = OPEN, .parent = block};
            block = successor;
        }
    }
    return true;
}

bool wg_graph_find_loops(WgGraph *graph, WgArena *arena) {
    uint32_t count = graph->block_count;
    WgCodeBlock **ordered = (WgCodeBlock **)wg_arena_alloc(arena, count, sizeof *ordered);
    Search search = {.graph = graph, .result = arena};
    search.nodes = wg_arena_alloc(&search.scratch, count, sizeof(Node));
    search.open_above = wg_arena_alloc(&search.scratch, count, sizeof(uint32_t));
    search.merged_into = wg_arena_alloc(&search.scratch, count, sizeof(uint32_t));
    bool done = ordered && search.nodes && search.open_above && search.merged_into;
    if (done) {
        for (uint32_t i = 0; i < count; i++)
            search.open_above[i] = search.merged_into[i] = i;
        graph->ordered = ordered + count; // filled from the back
        done = run_search(&search);
    }
    for (uint32_t i = 0; done && i < graph->reached_count; i++)
        graph->ordered[i]->order = i;
    wg_arena_free(&search.scratch);
    return done;
}
