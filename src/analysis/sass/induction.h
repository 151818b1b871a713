// What can be known of a PTX function's loops without running it: how often they go round, and whether the
// lanes of a warp can disagree.
#pragma once

#include "analysis/graph/graph.h"
#include "isa/ptx/module.h"

typedef struct WgInduction WgInduction;

// NULL when memory runs out.
WgInduction *wg_induction_create(const WgFunction *function, const WgGraph *graph, WgArena *arena);

// How many times the header runs each time that the loop is entered; 0 unless that is a constant.
uint32_t wg_loop_trips(WgInduction *induction, const WgCodeLoop *loop);
// Whether all the lanes that enter the loop together leave it together.
bool wg_loop_is_uniform(const WgInduction *induction, const WgCodeLoop *loop);
