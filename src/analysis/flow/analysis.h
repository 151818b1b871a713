// What the passes of this folder share. They run in the order in which they are declared, and each gives
// false when memory runs out.
#pragma once

#include "analysis/flow/flow.h"

typedef struct WgIndices {
    uint32_t *items;
    uint32_t count;
} WgIndices;

// The steps of a loop, both ends included.
typedef struct WgLoopSpan {
    uint32_t first, last;
} WgLoopSpan;

// The registers that a step reads, then those that it writes.
typedef struct WgStepRegisters {
    WgIndices read, written;
} WgStepRegisters;

typedef struct WgAnalysis {
    const WgFunction *function;
    WgFlowOptions options;
    WgArena *result;
    WgArena scratch;
    WgFlow *flow;

    WgStep *steps;
    WgLoopSpan *loops; // inner before outer
    uint32_t loop_count;

    WgStepRegisters *registers; // by step
    uint32_t *fixed_number;     // by register: which hoisted step writes it, or WG_NOWHERE
} WgAnalysis;

static inline bool wg_has_items(const WgOperand *operand) {
    return operand->kind == WG_OPERAND_ADDRESS || operand->kind == WG_OPERAND_VECTOR ||
           operand->kind == WG_OPERAND_PAIR || operand->kind == WG_OPERAND_LIST;
}

bool wg_flow_order_steps(WgAnalysis *analysis);
bool wg_flow_list_registers(WgAnalysis *analysis);
bool wg_flow_fuse(WgAnalysis *analysis);
bool wg_flow_promote_parameters(WgAnalysis *analysis);
bool wg_flow_hoist(WgAnalysis *analysis);
bool wg_flow_assign_slots(WgAnalysis *analysis);
bool wg_flow_classify_loops(WgAnalysis *analysis);

// The basic blocks of the present steps, with no loops or dominators.
bool wg_flow_graph(WgAnalysis *analysis, WgArena *arena, WgGraph *graph);

// Updates targets and loops. `moved_to` is by old step; one that was taken out is replaced by the next.
void wg_flow_renumber(WgAnalysis *analysis, const uint32_t *moved_to);

// An array of indices in scratch memory, each set to `value`.
uint32_t *wg_flow_indices(WgAnalysis *analysis, size_t count, uint32_t value);
