// A bounded sample of the distinct warp accesses of one site, each with its exact count.
//
// The set keeps the patterns with the lowest hashes. One that is among the lowest of the whole run is so in
// every part of it too, so neither the choice nor the counts depend on how the work was split and merged.
#pragma once

#include "base/vec.h"
#include "warpgrind.h"

#include <stdint.h>

enum { WG_PATTERN_LIMIT = 1024 };

typedef struct WgPattern {
    WgWarpAccess access; // addresses in the block's shared memory, after widening; 0 for inactive lanes
    uint64_t count;      // requests
    uint32_t warp;       // the lowest warp of a block that made it
    uint64_t hash;       // set when it is added
} WgPattern;

typedef struct WgPatterns {
    WG_VEC(WgPattern) sample; // by rising hash
    WgPattern worst;          // the example that reports show, sampled or not; its count is not kept
    uint32_t worst_ways;      // 0 while the set is empty
} WgPatterns;                 // starts as {0}

// `ways` is what the access costs in its worst phase. Both give false when memory runs out.
bool wg_patterns_add(WgPatterns *patterns, const WgWarpAccess *access, uint32_t ways, uint32_t warp,
                     uint64_t count);
bool wg_patterns_merge(WgPatterns *into, const WgPatterns *from);
// Takes the pattern as the example if it is worse than the present one, without counting it.
void wg_patterns_offer_worst(WgPatterns *patterns, const WgPattern *pattern, uint32_t ways);
void wg_patterns_free(WgPatterns *patterns);

// The access moved down so that its lowest address is 0, and that address.
WgWarpAccess wg_access_shape(const WgWarpAccess *access, uint32_t *base);
