// Runs of bits in an array of words. A run is from `start` up to `end`, and is not empty.
#pragma once

#include "base/bits.h"

#include <stdbool.h>
#include <string.h>

static inline uint64_t wg_bits_within(uint32_t word, uint32_t start, uint32_t end) {
    uint32_t first = word * 64;
    return wg_low_bits(end - first) & ~wg_low_bits(start > first ? start - first : 0);
}

static inline bool wg_bitmap_covers(const uint64_t *bitmap, uint32_t start, uint32_t end) {
    uint32_t first = start / 64, last = (end - 1) / 64;
    uint64_t missing = (wg_bits_within(first, start, end) & ~bitmap[first]) |
                       (wg_bits_within(last, start, end) & ~bitmap[last]);
    for (uint32_t word = first + 1; word < last && !missing; word++)
        missing = ~bitmap[word];
    return !missing;
}

static inline void wg_bitmap_cover(uint64_t *bitmap, uint32_t start, uint32_t end) {
    uint32_t first = start / 64, last = (end - 1) / 64;
    bitmap[first] |= wg_bits_within(first, start, end);
    bitmap[last] |= wg_bits_within(last, start, end);
    if (last > first + 1)
        memset(bitmap + first + 1, 0xff, (last - first - 1) * sizeof *bitmap);
}
