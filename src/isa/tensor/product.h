// Computes a matrix product that mma.h describes.
#pragma once

#include "isa/tensor/mma.h"

// Sets `fast` and `exact`, if this form has such paths.
void wg_mma_vectorise(WgMma *mma, WgSimdLevel level);
void wg_mma_run(const WgMma *mma, const WgMmaOperands *operands);
// The reference version of the SIMD paths, and all that rarer forms have.
void wg_mma_run_plain(const WgMma *mma, const WgMmaOperands *operands);
