// From a draft to passes, with their machine code.
#pragma once

#include "sim/jit/tape/library.h"
#include "sim/jit/tape/tape.h"

// Changes the draft. The slots of the stagings count from `staging_slots`: first as narrow registers, then as
// wide.
bool wg_compile_tape(WgTapeLibrary *library, WgTapeDraft *draft, WgBlockTape *tape, uint32_t staging_slots);
