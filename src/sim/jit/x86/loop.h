// The loop over a region's threads.
#pragma once

#include "sim/jit/plan/plan.h"
#include "sim/jit/x86/assembler.h"

// Adds to the plan's constants what the code needs. Gives the cell of the one that wg_emit_loop takes.
WgCell wg_add_lane_bits(WgPlan *plan);
// Changes all vector registers, rbp, r15, and those that a call may change.
void wg_emit_loop(WgAssembler *assembler, const WgPlan *plan, WgCell lane_bits);
