// A bounded sample of the distinct warp accesses of one site, each with its exact count.
//
// The set keeps the patterns with the lowest hashes. One that is among the lowest of the whole run is so in
// every part of it too, so neither the choice nor the counts depend on how the work was split and merged.
#pragma once

#include "base/hash.h"
#include "base/vec.h"
#include "warpgrind.h"

#include <stdint.h>

enum { WG_PATTERN_LIMIT = 1024 };

typedef struct WgPattern {
    uint64_t hash;       // set when it is added; it stands for the access
    uint64_t count;      // requests
    uint32_t warp;       // the lowest warp of a block that made it
    WgWarpAccess access; // addresses in the block's shared memory, after widening; 0 for inactive lanes
} WgPattern;

typedef struct WgPatterns {
    WG_VEC(WgPattern) sample; // by rising hash
    WgPattern worst;          // the example that reports show, sampled or not; its count is not kept
    uint32_t worst_ways;      // 0 while the set is empty
} WgPatterns;                 // starts as {0}

// Inactive lanes must have the address 0. The products do not wait for each other, so the loop vectorises.
static inline uint64_t wg_pattern_hash(const WgWarpAccess *access) {
    static const uint32_t factors[2][WG_WARP_LANES] = {
        {0x52e6b439, 0xf2a74de5, 0x269e0d37, 0x6513270f, 0xa6a3a451, 0x0c5c7fd1, 0x128b2f33, 0xd23f0825,
         0x892f902b, 0x1818e811, 0x5d9dc9f9, 0x9531985d, 0x0ed90475, 0xe8e25d95, 0x81e74ef5, 0x36f675cd,
         0x099950d9, 0x1600a35b, 0x6f03675b, 0x6b0d549b, 0x11e20b8f, 0x3d9c1725, 0x1738f7d9, 0x8d116ecf,
         0x6cad4a27, 0x0f21ddb7, 0xd3ac94af, 0x90c192cf, 0x1fb17c23, 0xf28c105d, 0x39263059, 0xa170b339},
        {0xa09f76b5, 0x953f48f1, 0xf29d0da9, 0x0fd630f1, 0x93bd04cf, 0x95e60af5, 0x658cda15, 0x0cb1e29d,
         0xf9ebdacd, 0x3898d191, 0x0becd7b1, 0x8e81973f, 0xdbc496cb, 0x2217bead, 0x4a23d597, 0x6b4cb243,
         0x24ede6a5, 0x8a6a63ed, 0x1e27a1c1, 0x92276659, 0x4ef8aa39, 0x8f6d0559, 0xd0eda82f, 0xae97ba95,
         0x2e44158b, 0x1a61dbe3, 0x94e3bf91, 0x923a7369, 0xa38fd547, 0x301850c5, 0x5f557203, 0x18f135d3}};
    uint32_t low = access->op, high = access->bytes;
    for (unsigned lane = 0; lane < WG_WARP_LANES; lane++) {
        low += access->address[lane] * factors[0][lane];
        high += access->address[lane] * factors[1][lane];
    }
    return wg_hash_mix(wg_hash_mix(0, (uint64_t)high << 32 | low), access->active);
}

// A quick test, which all that wg_patterns_offer_worst would take pass.
static inline bool wg_patterns_may_be_worst(const WgPatterns *patterns, uint32_t ways, uint32_t warp,
                                            uint32_t active) {
    if (ways != patterns->worst_ways)
        return ways > patterns->worst_ways;
    return warp != patterns->worst.warp ? warp < patterns->worst.warp
                                        : active >= patterns->worst.access.active;
}

// `ways` is what the access costs in its worst phase. Both give false when memory runs out.
bool wg_patterns_add(WgPatterns *patterns, const WgWarpAccess *access, uint32_t ways, uint32_t warp,
                     uint64_t count);
bool wg_patterns_merge(WgPatterns *into, const WgPatterns *from);
// Takes the pattern as the example if it is worse than the present one, without counting it.
void wg_patterns_offer_worst(WgPatterns *patterns, const WgPattern *pattern, uint32_t ways);
void wg_patterns_free(WgPatterns *patterns);

// The access moved down so that its lowest address is 0, and that address.
WgWarpAccess wg_access_shape(const WgWarpAccess *access, uint32_t *base);
