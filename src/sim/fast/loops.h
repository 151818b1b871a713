// Loops over registers and masks, compiled once for each instruction set.
#pragma once

#include "sim/machine/block.h"
#include "sim/ops/control/collective.h"

// Addresses as distances from the first thread's.
typedef struct WgDistances {
    int32_t lowest, highest;
    uint32_t bits; // set in some distance
    bool fit;      // false: some distance needs more than 31 bits
} WgDistances;

typedef struct WgVectorLoops {
    WgLaneLoops primitives; // SIMD versions of the plain executor's

    // lanes = base + source, where both have the same width.
    void (*blend)(void *lanes, bool wide, const void *source, uint64_t base, const WgMask *mask);
    // A shuffle among the threads of `mask`, into all lanes of its warps. `in` is the values, which may be
    // `lanes`, and the distances. `truth` gets the predicate, a word for each warp.
    void (*shuffle)(uint32_t *lanes, uint32_t *truth, WgCollective kind, const WgWarpsInput in[2],
                    uint32_t bounds, const WgMask *mask);
    // Of the active lanes of one warp: a WG_REDUCE_*; and for each lane, those that hold the same.
    uint32_t (*reduce)(const uint32_t *values, uint32_t active, WgCollective kind, bool is_signed);
    void (*match)(uint32_t *lanes, const uint32_t *values, uint32_t active);
    // Each thread of `mask` takes its warp's value.
    void (*spread)(uint32_t *lanes, const uint32_t *by_warp, const WgMask *mask);

    uint32_t (*partial_warps)(const WgMask *mask);
    uint64_t (*hash_words)(const uint32_t *words, uint32_t warps); // of 32 words a warp

    WgDistances (*distances)(const void *lanes, bool wide, uint64_t first, const WgMask *mask, uint32_t *out);
    // The same of lane offsets, but `lowest` and `highest` are offsets themselves, and `bits` is of all
    // threads.
    WgDistances (*extent)(const WgLaneOffsets *lane_offsets, const WgMask *mask);
} WgVectorLoops;

WG_SIMD_DECLARE(const WgVectorLoops, wg_vector_loops);
