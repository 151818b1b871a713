// The instructions of WG_FAMILY_MEMORY.
#pragma once

#include "sim/machine/op.h"

// The space in which an instruction's address lies here: parameters are in global or in local memory.
WgSpace wg_decode_space(const WgDecoder *decoder, const WgOp *op, unsigned address_operand);
