// The loop over a region's threads.
#pragma once

#include "sim/jit/plan/plan.h"
#include "sim/jit/x86/assembler.h"

// Gives a copy of the plan's constants, or NULL, and the cell of one more that wg_emit_loop takes.
const void *wg_keep_constants(WgPlan *plan, WgArena *arena, WgCell *lane_bits);
// Changes all vector registers, rbp, r15, and those that a call may change.
void wg_emit_loop(WgAssembler *assembler, const WgPlan *plan, WgCell lane_bits);
// The loop alone, as a WgPassCode. Gives where that starts.
size_t wg_emit_pass(WgAssembler *assembler, WgPlan *plan, WgArena *arena);
