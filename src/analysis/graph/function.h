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
