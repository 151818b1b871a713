// What the passes of this folder share. They run in the order in which they are declared, and each gives
// false when memory runs out.
#pragma once

#include "analysis/flow/flow.h"

#define WG_NO_INDEX UINT32_MAX

typedef struct WgIndices {
    uint32_t *items;
    uint32_t count;
} WgIndices;

// A straight run of instructions. Blocks are numbered as they stand in the text.
typedef struct WgBasicBlock {
    uint32_t first, end;
    WgIndices targets;    // of the branch that ends it
    uint32_t fallthrough; // or WG_NO_INDEX
    // The rest is known only for blocks that can be reached.
    bool is_header;
    uint32_t loop; // the header of the innermost loop around it, not counting one that it heads
} WgBasicBlock;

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

    WgBasicBlock *blocks;
    uint32_t block_count;
    WgIndices order; // the reachable blocks in reverse postorder

    WgStep *steps;
    WgLoopSpan *loops; // inner before outer
    uint32_t loop_count;

    WgStepRegisters *registers; // by step
    uint32_t *fixed_number;     // by register: which hoisted step writes it, or WG_NO_INDEX
} WgAnalysis;

bool wg_flow_find_blocks(WgAnalysis *analysis);
bool wg_flow_find_loops(WgAnalysis *analysis);
bool wg_flow_order_steps(WgAnalysis *analysis);
bool wg_flow_list_registers(WgAnalysis *analysis);
bool wg_flow_fuse(WgAnalysis *analysis);
bool wg_flow_hoist(WgAnalysis *analysis);
bool wg_flow_assign_slots(WgAnalysis *analysis);
bool wg_flow_classify_loops(WgAnalysis *analysis);

// Whether the step after this one can follow it.
bool wg_flow_falls_through(const WgInstruction *instruction);

// Updates targets and loops. `moved_to` is by old step; one that was taken out is replaced by the next.
void wg_flow_renumber(WgAnalysis *analysis, const uint32_t *moved_to);

// An array of indices in scratch memory, each set to `value`.
uint32_t *wg_flow_indices(WgAnalysis *analysis, size_t count, uint32_t value);
