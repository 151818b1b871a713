// Which bytes of the threads' stacks are unwritten. Threads mostly touch the same offset of their stacks
// together, so the record goes by offset: the lanes in which that byte is unwritten, and a bit that says
// there are none.
#pragma once

#include "sim/machine/block.h"

// Offsets lie in a frame that has been started. All count as written in a block that does not follow
// definedness.
bool wg_stacks_are_written(const WgBlock *block, uint32_t start, uint32_t end); // in every thread
// The lanes of a warp in which any of these bytes is unwritten.
uint32_t wg_unwritten_lanes(const WgBlock *block, uint32_t warp, uint32_t start, uint32_t end);
void wg_write_stack(WgBlock *block, uint32_t thread, uint32_t start, uint32_t end);
void wg_write_stacks(WgBlock *block, const WgMask *threads, uint32_t start, uint32_t end);
