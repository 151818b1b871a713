// The swizzles that tensor copies and wgmma share: the 16-byte chunks of a span are permuted by the number of
// the 128-byte line of shared memory in which they lie.
#pragma once

#include <stdint.h>

enum { WG_CHUNK_BYTES = 16 };

// Numbered as in cuda.h.
typedef enum WgSwizzle { WG_SWIZZLE_NONE, WG_SWIZZLE_32B, WG_SWIZZLE_64B, WG_SWIZZLE_128B } WgSwizzle;

static inline uint32_t wg_swizzle_span(WgSwizzle swizzle) {
    return (uint32_t)WG_CHUNK_BYTES << swizzle;
}

// The pattern starts at line `first_line`, modulo 8.
static inline uint32_t wg_swizzle(WgSwizzle swizzle, uint32_t address, uint32_t first_line) {
    return address ^ ((address / 128 - first_line) * WG_CHUNK_BYTES & (wg_swizzle_span(swizzle) - 1));
}
