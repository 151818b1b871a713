// Which bytes of the threads' stacks are unwritten. Threads mostly touch the same offset of their stacks
// together, so the record goes by offset: the lanes of each warp in which that byte is unwritten, and a bit
// that says there are none. All bytes count as written in a block that does not follow definedness.
#pragma once

#include "sim/machine/memory/span.h"

bool wg_stack_is_written(const WgBlock *block, uint32_t thread, uint32_t start, uint32_t end);
void wg_write_stack(WgBlock *block, uint32_t thread, uint32_t start, uint32_t end);
// The same for a span in local memory.
bool wg_stacks_are_written(const WgBlock *block, const WgSpan *span);
void wg_write_stacks(WgBlock *block, const WgSpan *span);
