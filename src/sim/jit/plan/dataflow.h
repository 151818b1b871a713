// What one turn of a region's loop computes: a graph of operations on the processor's vectors, in static
// single assignment form. Equal nodes are made once, and those that no store needs are left out.
#pragma once

#include "base/vec.h"
#include "isa/ptx/module.h"

// Memory that compiled code can name without a pointer. For a pass of a tape, the first two are its mask and
// its own cells.
typedef enum WgCellArea { WG_AREA_BLOCK, WG_AREA_REGISTERS, WG_AREA_SCRATCH, WG_AREA_CONSTANTS } WgCellArea;

typedef struct WgCell {
    WgCellArea area : 4;
    uint32_t offset : 28;
} WgCell;

typedef enum WgVectorOp {
    // Sources, which are read where they are needed, and again if their register was taken meanwhile.
    WG_V_CONSTANT, // at `cell`
    WG_V_SPLAT_32,
    WG_V_SPLAT_64,
    WG_V_LANES,  // of an array by thread
    WG_V_BITS,   // the same with a bit for each thread, which gives a lane of all ones or all zeros
    WG_V_MEMORY, // the kernel's: from the pointer in `cell`, at the offset that `table` has for the thread
                 // `lane`
    WG_V_MASKED_MEMORY, // the same for the lanes of its input alone; it is computed like any operation
    WG_V_STORE_LANES,   // its first input takes the place of the second, which is such a source
    WG_V_STORE_BITS,
    WG_V_FETCH, // asks for the line at which a WG_V_MEMORY would start; like a store, it has no result
#define OPERATION(NAME, ...) WG_V_##NAME,
#include "sim/jit/plan/operations.def"
#undef OPERATION
} WgVectorOp;

// How a WG_V_MEMORY fills its vector.
typedef enum WgVectorFill {
    WG_FILL_RUN,
    WG_FILL_ONE_32,
    WG_FILL_ONE_64,
    WG_FILL_U8,
    WG_FILL_S8,
    WG_FILL_U16,
    WG_FILL_S16,
} WgVectorFill;

// An index into the graph. 0 is none.
typedef uint16_t WgNodeId;

// What makes a node the one that it is. It has no padding.
typedef struct WgVectorOperation {
    uint8_t op; // a WgVectorOp
    bool has_immediate;
    uint8_t immediate; // for memory, a WgVectorFill
    uint8_t lane;      // from the first thread of the turn
    WgNodeId in[3];
    uint8_t lane_bytes; // of an array
    // The array lies at `cell`, which otherwise holds a pointer to it. In the kernel's memory: there is no
    // table, and threads are `lane_bytes` apart.
    bool is_direct;
    WgCell cell, table;
    int32_t displacement;
} WgVectorOperation;

typedef struct WgVectorNode {
    WgVectorOperation operation;
    WgNodeId next_in_bucket;
    uint16_t op_number, level; // the op for which it was made, and its depth among the nodes of that op
    bool is_splat;             // a constant with `bits` in every 64
    uint64_t bits;

    // For plan/floats.c. Taken as `float_type`, its elements are those of `floats`, but for the bits of a
    // NaN.
    uint8_t float_type;
    WgNodeId floats[2];
    bool is_flushed, is_in_unit_interval;
} WgVectorNode;

enum { WG_MOST_VECTOR_LANES = 16, WG_NODE_BUCKETS = 1024, WG_MOST_NODES = 16000 };

typedef struct WgDataflow {
    uint32_t lanes; // of 32 bits, in a vector
    WG_VEC(WgVectorNode) nodes;
    WG_VEC(uint32_t) constants; // whole vectors
    WgNodeId buckets[WG_NODE_BUCKETS];
    uint16_t op_number;     // of the nodes that are being made
    WgNodeId first_of_exit; // from here on nodes serve the stores alone
    bool failed;            // it is too large, or memory ran out; the functions below then give node 0
} WgDataflow;

// One register in a vector's worth of threads. A register of 64 bits has the later threads in `high`.
typedef struct WgVector {
    WgNodeId low, high;
} WgVector;

bool wg_dataflow_open(WgDataflow *graph, uint32_t lanes);
void wg_dataflow_free(WgDataflow *graph);

static inline bool wg_has_avx512(const WgDataflow *graph) {
    return graph->lanes == WG_MOST_VECTOR_LANES;
}

// The pointer lasts until the next node is made.
static inline WgVectorNode *wg_node(const WgDataflow *graph, WgNodeId id) {
    return &graph->nodes.items[id];
}

// The same f32s, but that a NaN may have other bits.
static inline WgNodeId wg_any_nan(const WgDataflow *graph, WgNodeId id) {
    const WgVectorNode *node = wg_node(graph, id);
    return node->floats[0] && node->float_type == WG_F32 ? node->floats[0] : id;
}

// Says that `floats` is that of a node.
static inline WgNodeId wg_with_floats(WgDataflow *graph, WgNodeId id, WgNodeId floats) {
    if (id != floats) {
        wg_node(graph, id)->float_type = WG_F32;
        wg_node(graph, id)->floats[0] = floats;
    }
    return id;
}

static inline bool wg_is_source(const WgVectorNode *node) {
    return node->operation.op <= WG_V_MEMORY;
}

static inline bool wg_is_store(const WgVectorNode *node) {
    return node->operation.op >= WG_V_STORE_LANES && node->operation.op <= WG_V_FETCH;
}

WgNodeId wg_make_node(WgDataflow *graph, WgVectorOperation operation);
WgNodeId wg_unary(WgDataflow *graph, WgVectorOp op, WgNodeId a);
WgNodeId wg_binary(WgDataflow *graph, WgVectorOp op, WgNodeId a, WgNodeId b);
WgNodeId wg_ternary(WgDataflow *graph, WgVectorOp op, WgNodeId a, WgNodeId b, WgNodeId c);
// `b` is 0 for an operation that has one input.
WgNodeId wg_with_immediate(WgDataflow *graph, WgVectorOp op, WgNodeId a, WgNodeId b, unsigned immediate);

WgNodeId wg_constant_words(WgDataflow *graph, const uint32_t *words);
WgNodeId wg_constant_64(WgDataflow *graph, uint64_t bits);
WgNodeId wg_constant_32(WgDataflow *graph, uint32_t bits);
// Whether all lanes of 32 bits are known to hold one number, which it then gives.
bool wg_is_constant_32(const WgDataflow *graph, WgNodeId id, uint32_t *bits);

WgNodeId wg_not(WgDataflow *graph, WgNodeId a);
WgNodeId wg_and_constant(WgDataflow *graph, WgNodeId a, uint32_t bits);
// Applies a widening operation to each half of a vector.
WgVector wg_widen(WgDataflow *graph, WgVectorOp op, WgNodeId a);
WgNodeId wg_join_halves(WgDataflow *graph, WgNodeId lower, WgNodeId upper);
// The even words of two vectors, or the odd ones.
WgNodeId wg_alternate_words(WgDataflow *graph, WgVector pair, bool odd);
// `mask` is narrow, even where the others are wide.
WgVector wg_select(WgDataflow *graph, WgNodeId mask, WgVector yes, WgVector no);

// The nodes to compute, sources left out, op by op, and within an op level by level, so that neighbours are
// independent; but each store comes as soon as its value is there.
typedef struct WgVectorSchedule {
    WgNodeId *order;
    uint32_t count;
    uint32_t most_live; // results that wait for a later use at one time
    uint32_t latency;   // roughly the cycles of the longest chain
} WgVectorSchedule;

// The caller frees `order`. False when memory runs out.
bool wg_order_nodes(const WgDataflow *graph, WgVectorSchedule *schedule);
