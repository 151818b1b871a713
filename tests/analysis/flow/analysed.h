// A kernel's body, parsed and analysed. It may use %p0-7, %r0-15, %rd0-7 and %q0-3 without declaring them.
#pragma once

#include "analysis/flow/flow.h"

typedef struct Analysed {
    WgModule *module;
    const WgFunction *function;
    WgArena arena;
    WgFlow flow;
} Analysed;

Analysed analyse(const char *body);
Analysed analyse_hoisting(const char *body, WgLaunchInvariance *is_launch_invariant);
void release(Analysed *analysed);

bool slot_is_live(const WgFlow *flow, uint32_t step, uint32_t slot);
