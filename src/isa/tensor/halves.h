// For the files that are compiled once for each instruction set.
#pragma once

#include "isa/tensor/mma.h"

// For the forms of wg_sums_halves_in_floats.
WgFastMma WG_SIMD_NAME(wg_multiply_halves);
