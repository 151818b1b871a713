// The element-wise reductions of cp.reduce.async.bulk and red.async.
#pragma once

#include "isa/tensor/map.h"

typedef enum WgReduction {
    WG_REDUCE_NONE, // a plain copy
    WG_REDUCE_ADD,
    WG_REDUCE_MIN,
    WG_REDUCE_MAX,
    WG_REDUCE_INC,
    WG_REDUCE_DEC,
    WG_REDUCE_AND,
    WG_REDUCE_OR,
    WG_REDUCE_XOR,
} WgReduction;

bool wg_reduction_exists(WgReduction reduction, WgTensorElement element);

// Folds `size` bytes of `source` into `target`, whose elements are aligned. Each element changes atomically.
void wg_reduce(WgReduction reduction, WgTensorElement element, uint8_t *target, const uint8_t *source,
               uint32_t size);
