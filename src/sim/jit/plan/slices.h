// Where the result of each op may go. Both functions give an array by step, or NULL if the routine is too
// large or memory runs out.
#pragma once

#include "sim/machine/program.h"

// Whether it may reach an address or a guard.
const bool *wg_find_steering(const WgRoutine *routine, WgArena *arena);
// Whether anything may look at its bits. Otherwise it only goes into arithmetic on floats, where all NaNs are
// alike.
const bool *wg_find_bit_uses(const WgRoutine *routine, WgArena *arena);
