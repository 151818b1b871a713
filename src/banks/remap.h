// A new layout for an array, as a map from each byte's old offset to its new one.
#pragma once

#include <stdint.h>

enum { WG_MAX_SWIZZLE_TERMS = 6 };

// offset ^= (offset >> shift) & mask, on bytes. With B bits in the mask above M clear ones, and a shift of S,
// this is CuTe's Swizzle<B,M,S>.
typedef struct WgSwizzleTerm {
    uint32_t shift, mask;
} WgSwizzleTerm;

// The three steps apply in this order. A step whose fields are zero does nothing.
typedef struct WgRemap {
    uint32_t rows, columns, cell_bytes;        // transposes each matrix of rows x columns cells
    WgSwizzleTerm terms[WG_MAX_SWIZZLE_TERMS]; // each reads the offset as it was before any of them
    uint32_t pad_every, pad_bytes;             // leaves pad_bytes unused after every pad_every bytes
} WgRemap;

static inline uint32_t wg_remap(const WgRemap *remap, uint32_t offset) {
    if (remap->rows) {
        uint32_t cell = offset / remap->cell_bytes % (remap->rows * remap->columns);
        uint32_t moved = cell % remap->columns * remap->rows + cell / remap->columns;
        offset += (moved - cell) * remap->cell_bytes;
    }
    uint32_t flips = 0;
    for (unsigned i = 0; i < WG_MAX_SWIZZLE_TERMS && remap->terms[i].mask; i++)
        flips ^= offset >> remap->terms[i].shift & remap->terms[i].mask;
    offset ^= flips;
    return remap->pad_every ? offset + offset / remap->pad_every * remap->pad_bytes : offset;
}
