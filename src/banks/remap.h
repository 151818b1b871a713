// A new layout for an array, as a map from each byte's old offset to its new one.
#pragma once

#include <stdint.h>

enum { WG_MAX_SWIZZLE_TERMS = 6 };

// position ^= (position >> shift) & mask. With B bits in the mask above M clear ones, and a shift of S, this
// is CuTe's Swizzle<B,M,S>.
typedef struct WgSwizzleTerm {
    uint32_t shift, mask;
} WgSwizzleTerm;

// The array is taken as rows of elements. All zero leaves it as it is.
typedef struct WgRemap {
    uint32_t element_bytes, new_element_bytes; // they differ for a padded struct
    uint32_t columns, new_columns;             // they differ for a padded row, and for a skew
    uint32_t swapped_rows; // unless 0: each matrix of so many rows is transposed, and nothing else is done
    uint32_t column_bits;  // an element's position is row << column_bits | column
    WgSwizzleTerm terms[WG_MAX_SWIZZLE_TERMS]; // up to the first empty mask; each reads the old position
    uint32_t first_byte, end_byte; // unless both are 0: only this part is the array, and the rest stays
} WgRemap;

static inline uint32_t wg_remap_element(const WgRemap *remap, uint32_t element) {
    uint32_t row = element / remap->columns, column = element % remap->columns;
    if (remap->swapped_rows) {
        uint32_t inner = row % remap->swapped_rows;
        return (row - inner) * remap->columns + column * remap->swapped_rows + inner;
    }
    uint32_t position = row << remap->column_bits | column, flips = 0;
    for (unsigned i = 0; i < WG_MAX_SWIZZLE_TERMS && remap->terms[i].mask; i++)
        flips ^= position >> remap->terms[i].shift & remap->terms[i].mask;
    position ^= flips;
    return (position >> remap->column_bits) * remap->new_columns +
           (position & ((1u << remap->column_bits) - 1));
}

static inline uint32_t wg_remap(const WgRemap *remap, uint32_t offset) {
    if (!remap->element_bytes ||
        (remap->end_byte && (offset < remap->first_byte || offset >= remap->end_byte)))
        return offset;
    offset -= remap->first_byte;
    return remap->first_byte +
           wg_remap_element(remap, offset / remap->element_bytes) * remap->new_element_bytes +
           offset % remap->element_bytes;
}
