// The instructions of src/isa/alu, on a block's registers.
#pragma once

#include "sim/machine/arithmetic.h"
#include "sim/machine/op.h"

// Computes the results for block->mask, as arrays of lanes. Provenances and taints are the caller's.
void wg_compute_by_thread(WgBlock *block, const WgOp *op);

// A copy of a register plus a constant, for cvta.
bool wg_decode_copy(WgDecoder *decoder, WgOp *op, uint64_t addend);
