// Undefined bits that pass through branches, and not through operands.
//
// Library code such as sinf, powf or a 64-bit division branches on its argument and indexes tables with it.
// That is part of computing a value, as a `selp` is, and the value may yet be dropped. So where a branch only
// chooses between ways to compute, an undefined condition is no finding. The thread is *undecided* until the
// ways join, and there all that any of them might have written becomes undefined.
#pragma once

#include "sim/machine/block.h"

// Follows or reports undefined bits in an address of the op.
void wg_follow_address(WgBlock *block, const WgOp *op, const WgValue *address);
// The taint of what a thread stores: all of it is undefined while the thread is undecided.
WgTaint wg_stored_taint(const WgBlock *block, const WgValue *value, uint32_t thread);
// Whether some thread of block->mask is undecided.
bool wg_any_undecided(const WgBlock *block);
