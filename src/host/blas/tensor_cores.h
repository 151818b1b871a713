// Products of 16-bit floats, summed as tensor cores sum them: 16 terms at a time, in order, and cut off. A
// kernel's own test often demands cuBLAS's very bits, which it gets on a GPU because both sum in this way.
#pragma once

#include "host/blas/matrix.h"

// Sets `product`, of floats, to a b. The factors are opened and whole, and both half or both bf16.
void wg_tensor_cores_multiply(const WgMatrix *a, const WgMatrix *b, const WgMatrix *product);
