// Which lane's value stays where several lanes of one store hit one address. A GPU stores a warp's data in
// phases of 128 bytes, one after the other, and within a phase the lowest lane wins: so lane 0 of 32 for up
// to 4 bytes, lane 16 for 8 bytes and lane 24 for 16. tests/sim/colliding_stores.txt has the measurements.
//
// Stores here get the same result with no search for collisions: they take each phase's lanes downwards.
#pragma once

#include "sim/events.h"

// Turn number `i` belongs to lane `i ^ flip`. `bytes` is what each lane stores.
static inline uint32_t wg_store_flip(uint32_t bytes) {
    return bytes <= 4 ? 31 : bytes == 8 ? 15 : bytes == 16 ? 7 : 3;
}

// The turns of these lanes, as a set of bits.
static inline uint32_t wg_store_turns(uint32_t lanes, uint32_t flip) {
    static const uint32_t lower[] = {0x55555555, 0x33333333, 0x0f0f0f0f, 0x00ff00ff, 0x0000ffff};
#pragma GCC unroll 5
    for (uint32_t level = 0; level < WG_COUNT(lower); level++) {
        uint32_t distance = flip & 1u << level;
        lanes = distance ? (lanes & lower[level]) << distance | (lanes >> distance & lower[level]) : lanes;
    }
    return lanes;
}

// As WG_EACH_THREAD, in the order in which threads store `bytes` each.
#define WG_EACH_STORING_THREAD(thread, mask, bytes)                                                       \
    WG_EACH_BIT (thread##_warp, (mask)->warps)                                                            \
        WG_EACH_BIT (thread##_turn, wg_store_turns((mask)->lanes[thread##_warp], wg_store_flip(bytes)))   \
            for (uint32_t thread = thread##_warp * WG_WARP_SIZE + (thread##_turn ^ wg_store_flip(bytes)), \
                          thread##_once = 1;                                                              \
                 thread##_once; thread##_once = 0)
