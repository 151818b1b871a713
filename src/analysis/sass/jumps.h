// The control flow of a PTX function, as a graph.
#pragma once

#include "analysis/sass/graph.h"
#include "isa/ptx/module.h"

bool wg_is_jump(const WgInstruction *instruction);
// False when memory runs out.
bool wg_function_graph(const WgFunction *function, WgArena *arena, WgGraph *graph);
