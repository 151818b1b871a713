// Follows undefined bits through arithmetic, as Valgrind's Memcheck does: exactly where bits are moved or
// masked, and with a margin elsewhere.
#pragma once

#include "sim/machine/block.h"

// Sets the taints of the results, before they are computed.
void wg_pass_taints(WgBlock *block, const WgOp *op);
// Whether each byte is all 0 or all 1.
bool wg_are_whole_bytes(uint64_t bits);
