// Registers that hold the same in every block of a launch are computed once by each worker. See flow/hoist.c.
#pragma once

#include "sim/machine/block.h"

// Whether a kernel's instruction gives the same for the same registers throughout a launch, and does nothing
// else.
bool wg_is_launch_invariant(const WgInstruction *instruction);
