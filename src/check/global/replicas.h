// Loads whose value some threads only throw away.
//
// Where a tensor is smaller than its block, Triton has every thread load and compute a copy of an element,
// and lets only the first of each set of copies store: `@p st.global`, with `p` from `(%tid.x & 120) == 0`. A
// kernel that works in place thus overwrites what the others may not have read yet, and nothing can come of
// it.
#pragma once

#include "isa/ptx/module.h"

// Bits of %tid.x: in a thread that has any of them set, the loaded value can reach no memory and decide no
// more than a value. 0 unless that is certain.
uint32_t wg_discarding_threads(const WgInstruction *load);
