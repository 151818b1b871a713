// For the files that are compiled once for each instruction set.
#pragma once

#include "isa/tensor/mma.h"

// For a dense WG_SUM_FUSED of f16 or bf16, with C and D of f32, and at least 16 rows.
WgFastMma WG_SIMD_NAME(wg_multiply_halves);
