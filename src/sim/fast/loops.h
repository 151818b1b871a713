// The executor's loops over registers and masks, compiled once for each instruction set.
#pragma once

#include "sim/machine/memory/address.h"
#include "sim/ops/control/collective.h"

// Addresses as distances from the first thread's.
typedef struct WgDistances {
    int32_t lowest, highest;
    uint32_t bits; // set in some distance
    bool fit;      // false: some distance needs more than 31 bits
} WgDistances;

typedef struct WgLaneLoops {
    // lanes = base + offsets, in the given warps.
    void (*fill)(void *lanes, bool wide, const uint32_t *offsets, uint64_t base, uint32_t warps);
    // The same for the threads of a mask alone.
    void (*blend_offsets)(void *lanes, bool wide, const uint32_t *offsets, uint64_t base, const WgMask *mask);
    // lanes = base + source, where both have the same width.
    void (*blend)(void *lanes, bool wide, const void *source, uint64_t base, const WgMask *mask);
    void (*splat)(void *warp, bool wide, uint64_t value);
    // A shuffle among the threads of `mask`, into all lanes of its warps. `in` is the values, which may be
    // `lanes`, and the distances. `truth` gets the predicate, a word for each warp.
    void (*shuffle)(uint32_t *lanes, uint32_t *truth, WgCollective kind, const WgWarpsInput in[2],
                    uint32_t bounds, const WgMask *mask);
    // Each thread of `mask` takes its warp's value.
    void (*spread)(uint32_t *lanes, const uint32_t *by_warp, const WgMask *mask);
    // offsets = from + thread * stride, in the given warps.
    void (*stagger)(uint32_t *offsets, const uint32_t *from, uint32_t stride, uint32_t warps);

    // Parts `mask` by `truth ^ flip`. `no` may be `mask` itself.
    void (*split)(const WgMask *mask, const uint32_t *truth, uint32_t flip, WgMask *yes, WgMask *no);
    uint32_t (*partial_warps)(const WgMask *mask);
    uint64_t (*hash_words)(const uint32_t *words, uint32_t warps); // of 32 words a warp

    WgDistances (*distances)(const void *lanes, bool wide, uint64_t first, const WgMask *mask, uint32_t *out);
    // The same of lane offsets, but `lowest` and `highest` are offsets themselves, and `bits` is of all
    // threads.
    WgDistances (*extent)(const WgLaneOffsets *lane_offsets, const WgMask *mask);
} WgLaneLoops;

WG_SIMD_DECLARE(const WgLaneLoops, wg_lane_loops);
