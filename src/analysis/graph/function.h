// The control flow of a PTX function, as a graph.
#pragma once

#include "analysis/graph/graph.h"
#include "isa/ptx/module.h"

// Whether the next instruction can follow this one.
static inline bool wg_falls_through(const WgInstruction *instruction) {
    return instruction->guard || !wg_instruction_does(instruction, WG_JUMPS | WG_LEAVES);
}

// With its loops, but no dominators. False when memory runs out.
bool wg_function_graph(const WgFunction *function, WgArena *arena, WgGraph *graph);

// How many warps have passed one instruction. From these follows how often each block ran.
typedef struct WgBranchCount {
    uint64_t fallen, taken; // of a guarded `bra`
    uint64_t split;         // those that count in both
    uint64_t entered;       // by a call, or by a jump through a table
} WgBranchCount;
