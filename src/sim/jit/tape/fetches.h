// A tape knows where its accesses to global memory will go, so each can ask for the lines of a later one
// while its own pass computes: those of its instruction's next execution, in this block or the next.
#pragma once

#include "sim/jit/tape/tape.h"

// Sets the accesses' `ahead`. It changes the tape's term values. False when memory runs out.
bool wg_plan_fetches(const WgTapeDraft *draft, WgBlockTape *tape);
// How many neighbouring threads lie in a line's worth of bytes: a power of two up to 16.
uint8_t wg_lanes_in_line(const WgFootprint *footprint);
