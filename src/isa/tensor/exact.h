// Products of 16-bit floats in which no bit is cut off.
#pragma once

#include "isa/tensor/mma.h"

// NULL for a form or an instruction set that has no such path.
typedef WgMmaInPlace *WgExactMmaChoice(const WgMma *mma);
WG_SIMD_DECLARE(WgExactMmaChoice, wg_exact_mma);
