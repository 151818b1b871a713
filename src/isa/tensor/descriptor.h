// wgmma's matrix descriptors. Whatever its swizzle, a matrix in shared memory is made of the same 8x8 pieces
// that ldmatrix loads, so wgmma is a load of pieces and then an mma.
#pragma once

#include "isa/tensor/swizzle.h"

#include <stdbool.h>

typedef struct WgDescriptor {
    uint32_t start, leading, stride; // bytes
    uint32_t first_line;             // the base offset
    WgSwizzle swizzle;
} WgDescriptor;

static inline WgDescriptor wg_descriptor(uint64_t bits) {
    const WgSwizzle swizzles[] = {WG_SWIZZLE_NONE, WG_SWIZZLE_128B, WG_SWIZZLE_64B, WG_SWIZZLE_32B};
    return (WgDescriptor){.start = (bits & 0x3fff) * WG_CHUNK_BYTES,
                          .leading = (bits >> 16 & 0x3fff) * WG_CHUNK_BYTES,
                          .stride = (bits >> 32 & 0x3fff) * WG_CHUNK_BYTES,
                          .first_line = bits >> 49 & 7,
                          .swizzle = swizzles[bits >> 62]};
}

// The address of a row of the piece that holds lines `8 * down` onwards (of m or n) and the `across`th 16
// bytes of k. A transposed piece has one k in each row.
static inline uint32_t wg_piece_row_address(const WgDescriptor *matrix, bool transposed, uint32_t down,
                                            uint32_t across, uint32_t row) {
    uint32_t span = wg_swizzle_span(matrix->swizzle), offset;
    if (transposed && matrix->swizzle)
        offset = down * WG_CHUNK_BYTES % span + (down >> matrix->swizzle) * matrix->leading +
                 across * matrix->stride;
    else
        offset = across * WG_CHUNK_BYTES % span + (across >> matrix->swizzle) * matrix->leading +
                 down * matrix->stride;
    return wg_swizzle(matrix->swizzle, matrix->start + offset + row * span, matrix->first_line);
}
