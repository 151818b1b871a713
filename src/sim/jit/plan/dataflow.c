#include "sim/jit/plan/dataflow.h"

#include "base/bits.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(WgVectorOperation) == 3 * sizeof(uint64_t), "operations are compared as bytes");

bool wg_dataflow_open(WgDataflow *graph, uint32_t lanes) {
    *graph = (WgDataflow){.lanes = lanes};
    return WG_PUSH(&graph->nodes, (WgVectorNode){0});
}

void wg_dataflow_free(WgDataflow *graph) {
    free(graph->nodes.items);
    free(graph->constants.items);
}

static size_t bucket_of(const WgVectorOperation *operation) {
    uint64_t words[3];
    memcpy(words, operation, sizeof words);
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    return (((words[0] * odd + words[1]) * odd + words[2]) * odd >> 48) % WG_NODE_BUCKETS;
}

WgNodeId wg_make_node(WgDataflow *graph, WgVectorOperation operation) {
    WgNodeId *bucket = &graph->buckets[bucket_of(&operation)];
    for (WgNodeId id = *bucket; id; id = wg_node(graph, id)->next_in_bucket)
        if (!memcmp(&wg_node(graph, id)->operation, &operation, sizeof operation))
            return id;
    WgVectorNode node = {.operation = operation, .next_in_bucket = *bucket, .op_number = graph->op_number};
    for (unsigned i = 0; i < 3; i++) {
        const WgVectorNode *input = wg_node(graph, operation.in[i]);
        if (!wg_is_source(input) && input->op_number == node.op_number)
            node.level = WG_MAX(node.level, input->level + 1);
    }
    if (graph->nodes.count == WG_MOST_NODES || !WG_PUSH(&graph->nodes, node)) {
        graph->failed = true;
        return 0;
    }
    return *bucket = (WgNodeId)(graph->nodes.count - 1);
}

WgNodeId wg_unary(WgDataflow *graph, WgVectorOp op, WgNodeId a) {
    return wg_ternary(graph, op, a, 0, 0);
}

WgNodeId wg_binary(WgDataflow *graph, WgVectorOp op, WgNodeId a, WgNodeId b) {
    return wg_ternary(graph, op, a, b, 0);
}

WgNodeId wg_ternary(WgDataflow *graph, WgVectorOp op, WgNodeId a, WgNodeId b, WgNodeId c) {
    return wg_make_node(graph, (WgVectorOperation){.op = (uint8_t)op, .in = {a, b, c}});
}

WgNodeId wg_with_immediate(WgDataflow *graph, WgVectorOp op, WgNodeId a, WgNodeId b, unsigned immediate) {
    return wg_make_node(graph, (WgVectorOperation){.op = (uint8_t)op,
                                                   .in = {a, b},
                                                   .has_immediate = true,
                                                   .immediate = (uint8_t)WG_MIN(immediate, UINT8_MAX)});
}

WgNodeId wg_constant_words(WgDataflow *graph, const uint32_t *words) {
    size_t at = 0, bytes = graph->lanes * sizeof *words;
    while (at < graph->constants.count &&
           (graph->constants.items[at] != words[0] || memcmp(graph->constants.items + at, words, bytes) != 0))
        at += graph->lanes;
    if (at == graph->constants.count) {
        if (!WG_RESERVE(&graph->constants, at + graph->lanes)) {
            graph->failed = true;
            return 0;
        }
        memcpy(graph->constants.items + at, words, bytes);
        graph->constants.count += graph->lanes;
    }
    WgCell cell = {WG_AREA_CONSTANTS, (uint32_t)(at * sizeof *words)};
    WgNodeId id = wg_make_node(graph, (WgVectorOperation){.op = WG_V_CONSTANT, .cell = cell});
    wg_node(graph, id)->is_splat = !memcmp(words, words + 2, bytes - sizeof(uint64_t));
    memcpy(&wg_node(graph, id)->bits, words, sizeof(uint64_t));
    return id;
}

WgNodeId wg_constant_64(WgDataflow *graph, uint64_t bits) {
    uint32_t words[WG_MOST_VECTOR_LANES];
    for (uint32_t i = 0; i < WG_MOST_VECTOR_LANES; i++)
        words[i] = (uint32_t)(bits >> i % 2 * 32);
    return wg_constant_words(graph, words);
}

WgNodeId wg_constant_32(WgDataflow *graph, uint32_t bits) {
    return wg_constant_64(graph, (uint64_t)bits << 32 | bits);
}

bool wg_is_constant_32(const WgDataflow *graph, WgNodeId id, uint32_t *bits) {
    const WgVectorNode *node = wg_node(graph, id);
    *bits = (uint32_t)node->bits;
    return node->is_splat && node->bits >> 32 == *bits;
}

WgNodeId wg_not(WgDataflow *graph, WgNodeId a) {
    WgNodeId ones = wg_constant_32(graph, UINT32_MAX);
    const WgVectorOperation *operation = &wg_node(graph, a)->operation;
    return operation->op == WG_V_XOR && operation->in[1] == ones ? operation->in[0]
                                                                 : wg_binary(graph, WG_V_XOR, a, ones);
}

WgNodeId wg_and_constant(WgDataflow *graph, WgNodeId a, uint32_t bits) {
    return wg_binary(graph, WG_V_AND, a, wg_constant_32(graph, bits));
}

WgVector wg_widen(WgDataflow *graph, WgVectorOp op, WgNodeId a) {
    uint32_t bits;
    if (wg_is_constant_32(graph, a, &bits) && (op == WG_V_U64_FROM_U32 || op == WG_V_S64_FROM_S32)) {
        WgNodeId wide = wg_constant_64(graph, op == WG_V_U64_FROM_U32 ? bits : (uint64_t)(int32_t)bits);
        return (WgVector){wide, wide};
    }
    WgVectorOperation made = wg_node(graph, a)->operation;
    WgVector halves = made.op == WG_V_JOIN ? (WgVector){made.in[0], made.in[1]}
                      : made.op == WG_V_SPLAT_32
                          ? (WgVector){a, a}
                          : (WgVector){a, wg_with_immediate(graph, WG_V_UPPER_HALF, a, 0, 1)};
    WgNodeId low = wg_unary(graph, op, halves.low);
    return (WgVector){low, wg_unary(graph, op, halves.high)};
}

WgNodeId wg_join_halves(WgDataflow *graph, WgNodeId lower, WgNodeId upper) {
    return wg_with_immediate(graph, WG_V_JOIN, lower, upper, 1);
}

// Each 16 bytes first get two words of each vector, and then the pairs are put in order.
WgNodeId wg_alternate_words(WgDataflow *graph, WgVector pair, bool odd) {
    enum { EVEN_WORDS = 0x88, ODD_WORDS = 0xdd };
    uint32_t places[WG_MOST_VECTOR_LANES] = {0}, half = graph->lanes / 2;
    for (uint32_t i = 0; i < graph->lanes; i++)
        places[i] = i % half / 2 * 4 + i / half * 2 + i % 2;
    WgNodeId mixed =
        wg_with_immediate(graph, WG_V_PICK_WORDS, pair.low, pair.high, odd ? ODD_WORDS : EVEN_WORDS);
    return wg_binary(graph, WG_V_PERMUTE, wg_constant_words(graph, places), mixed);
}

WgVector wg_select(WgDataflow *graph, WgNodeId mask, WgVector yes, WgVector no) {
    if (!yes.high)
        return (WgVector){wg_ternary(graph, WG_V_SELECT, mask, yes.low, no.low), 0};
    WgVector masks = wg_widen(graph, WG_V_S64_FROM_S32, mask);
    WgNodeId low = wg_ternary(graph, WG_V_SELECT, masks.low, yes.low, no.low);
    return (WgVector){low, wg_ternary(graph, WG_V_SELECT, masks.high, yes.high, no.high)};
}

// ---- Scheduling ----

typedef struct Placing {
    uint16_t place; // from 1; a node of the exit has that of the last other one that it needs
    WgNodeId last_user;
    uint32_t ready; // in cycles
    bool is_needed;
} Placing;

static void mark_needed(const WgDataflow *graph, Placing *placings) {
    for (size_t id = graph->nodes.count - 1; id; id--) {
        const WgVectorNode *node = wg_node(graph, (WgNodeId)id);
        placings[id].is_needed |= wg_is_store(node);
        for (unsigned i = 0; placings[id].is_needed && i < 3; i++)
            placings[node->operation.in[i]].is_needed = true;
    }
}

static int compare_keys(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

// A key ends with its node. Gives how many there are.
static uint32_t sort_nodes(const WgDataflow *graph, Placing *placings, uint64_t *keys) {
    uint32_t count = 0;
    for (WgNodeId id = 1; id < graph->first_of_exit; id++) {
        const WgVectorNode *node = wg_node(graph, id);
        if (placings[id].is_needed && !wg_is_source(node))
            keys[count++] = (uint64_t)node->op_number << 32 | (uint64_t)node->level << 16 | id;
    }
    qsort(keys, count, sizeof *keys, compare_keys);
    for (uint32_t i = 0; i < count; i++) {
        placings[(WgNodeId)keys[i]].place = (uint16_t)(i + 1);
        keys[i] = (uint64_t)(i + 1) << 16 | (WgNodeId)keys[i];
    }
    for (size_t id = graph->first_of_exit; id < graph->nodes.count; id++) {
        const WgVectorNode *node = wg_node(graph, (WgNodeId)id);
        if (!placings[id].is_needed || wg_is_source(node))
            continue;
        for (unsigned i = 0; i < 3; i++)
            placings[id].place = WG_MAX(placings[id].place, placings[node->operation.in[i]].place);
        keys[count++] = (uint64_t)placings[id].place << 16 | id;
    }
    qsort(keys, count, sizeof *keys, compare_keys);
    return count;
}

// All from the floating-point operations on take several cycles.
static uint32_t find_latency(const WgDataflow *graph, const WgVectorSchedule *schedule, Placing *placings) {
    uint32_t longest = 0;
    for (uint32_t at = 0; at < schedule->count; at++) {
        const WgVectorOperation *operation = &wg_node(graph, schedule->order[at])->operation;
        uint32_t start = 0;
        for (unsigned i = 0; i < 3; i++)
            start = WG_MAX(start, placings[operation->in[i]].ready);
        uint32_t ready = start + (operation->op >= WG_V_ADD_F32 || operation->op == WG_V_MUL_32 ? 4 : 1);
        placings[schedule->order[at]].ready = ready;
        longest = WG_MAX(longest, ready);
    }
    return longest;
}

static uint32_t count_most_live(const WgDataflow *graph, const WgVectorSchedule *schedule,
                                Placing *placings) {
    for (uint32_t at = 0; at < schedule->count; at++)
        for (unsigned i = 0; i < 3; i++)
            placings[wg_node(graph, schedule->order[at])->operation.in[i]].last_user = schedule->order[at];
    uint32_t live = 0, most = 0;
    for (uint32_t at = 0; at < schedule->count; at++) {
        const WgVectorNode *node = wg_node(graph, schedule->order[at]);
        for (unsigned i = 0; i < 3; i++) {
            WgNodeId input = node->operation.in[i];
            if (!wg_is_source(wg_node(graph, input)) && placings[input].last_user == schedule->order[at]) {
                placings[input].last_user = 0;
                live--;
            }
        }
        live += !wg_is_store(node);
        most = WG_MAX(most, live);
    }
    return most;
}

bool wg_order_nodes(const WgDataflow *graph, WgVectorSchedule *schedule) {
    Placing *placings = calloc(graph->nodes.count, sizeof *placings);
    *schedule = (WgVectorSchedule){.order = calloc(graph->nodes.count, sizeof *schedule->order)};
    uint64_t *keys = calloc(graph->nodes.count, sizeof *keys);
    bool has_room = placings && schedule->order && keys;
    if (has_room) {
        mark_needed(graph, placings);
        schedule->count = sort_nodes(graph, placings, keys);
        for (uint32_t at = 0; at < schedule->count; at++)
            schedule->order[at] = (WgNodeId)keys[at];
        schedule->most_live = count_most_live(graph, schedule, placings);
        schedule->latency = find_latency(graph, schedule, placings);
    }
    free(keys);
    free(placings);
    return has_room;
}
