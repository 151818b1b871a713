// Loops between registers and memory, compiled once for each instruction set.
#pragma once

#include "sim/fast/lane_offsets.h"
#include "sim/machine/move.h"

typedef struct WgMoveLoops {
    uint32_t window_lanes; // as in the pool
    // With `spoils`, a load may be made for inactive lanes too.
    void (*load)(void *lanes, const WgSpan *span, WgElement element, bool spoils);
    void (*store)(const void *lanes, size_t warp_stride, const WgSpan *span, WgElement element);
    // The same for one word a thread, at a span with a footprint.
    void (*load_words)(uint32_t *lanes, const WgSpan *span);
    void (*store_words)(const uint32_t *lanes, const WgSpan *span);
    // Two or four neighbouring words of each thread, as the span's size says, and as many narrow registers.
    void (*load_vectors)(uint32_t *const lanes[], const WgSpan *span);
    void (*store_vectors)(const WgWarpsInput in[], const WgSpan *span);
    // Asks for the line of each thread, at `memory` plus its offset.
    void (*fetch)(uintptr_t memory, const uint32_t *offsets, const WgMask *mask);

    // Whether the bits of a footprint's map, moved to `address`, are all set in `bitmap`; and setting them.
    bool (*covers)(const uint64_t *bitmap, uint32_t address, const WgFootprint *footprint);
    void (*cover)(uint64_t *bitmap, uint32_t address, const WgFootprint *footprint);
} WgMoveLoops;

WG_SIMD_DECLARE(const WgMoveLoops, wg_move_loops);
