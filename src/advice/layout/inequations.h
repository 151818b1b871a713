// The inequations that swizzle.h describes, drawn from an array's uses.
#pragma once

#include "advice/layout/predict.h"

enum { WG_POSITION_BITS = 32, WG_INEQUATION_SLOTS = 1 << 15 };

typedef struct WgInequation {
    uint32_t difference; // of two positions; 0 in an empty slot
    uint32_t bank_bits;  // those that a swizzle can change, in the instance that the pair is in
    double weight;
} WgInequation;

typedef struct WgInequations {
    WgInequation items[WG_INEQUATION_SLOTS]; // a hash table while it is filled; then sorted by difference
    size_t count;
    uint32_t bank_bits; // of all of them
} WgInequations;

// `inequations` starts zeroed. Only random indices fill it, and then the rest are left out.
void wg_inequations_collect(WgInequations *inequations, const WgLayout *layout, uint32_t least_granule,
                            const WgUses *uses);
