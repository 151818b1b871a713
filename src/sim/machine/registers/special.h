// The special registers: %tid.x, %ctaid.y, %clock64 and the rest.
#pragma once

#include "sim/machine/block.h"

// False for a name that is not supported.
bool wg_special_bind(const char *name, WgBinding *binding);
// Whether each reading gives a new value.
bool wg_special_ticks(const WgBinding *binding);
// Whether a thread reads the same in every block of a launch.
bool wg_special_is_launch_invariant(const WgBinding *binding);
// Sets `value` to what the register holds in this block now.
void wg_special_read(WgBlock *block, const WgBinding *binding, WgValue *value);
