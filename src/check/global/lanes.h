// The loops over lanes and over words of cells, compiled once for each instruction set.
#pragma once

#include "base/simd.h"
#include "sim/events.h"

typedef struct WgTraceLoops {
    // Adds to a series' digest one word of what one time stored. `values` is by thread, and has all the lanes
    // of the mask's warps.
    uint32_t (*digest)(uint32_t digest, uint64_t address, const WgMask *mask, const uint32_t *values,
                       uint32_t bytes);
    // Gives `(by_thread[thread] + addend) & bits` for the mask's threads, with no gaps, and returns their
    // number. `packed` must have room for all the lanes of the mask's warps.
    uint32_t (*pack)(uint32_t *packed, const WgMask *mask, const uint32_t *by_thread, uint32_t addend,
                     uint32_t bits);
    // The groups of `1 << shift` neighbouring bits that have any set, for a shift from 3 to 5.
    uint64_t (*count_groups)(const uint64_t *words, size_t count, uint32_t shift);
    // The runs of set bits in the union of two arrays, which are not empty.
    uint64_t (*count_runs)(const uint64_t *words, const uint64_t *others, size_t count);
} WgTraceLoops;

WG_SIMD_DECLARE(const WgTraceLoops, wg_trace_loops);
