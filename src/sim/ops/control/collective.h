// What the lanes of one warp compute together, once they have met.
#pragma once

#include "sim/machine/registers/value.h"

typedef enum WgCollective {
    WG_WARP_SYNC,
    WG_SHUFFLE_UP,
    WG_SHUFFLE_DOWN,
    WG_SHUFFLE_XOR,
    WG_SHUFFLE_INDEX,
    WG_VOTE_ALL,
    WG_VOTE_ANY,
    WG_VOTE_SAME,
    WG_BALLOT,
    WG_MATCH_ANY,
    WG_MATCH_ALL,
    WG_REDUCE_ADD,
    WG_REDUCE_AND,
    WG_REDUCE_OR,
    WG_REDUCE_XOR,
    WG_REDUCE_MIN,
    WG_REDUCE_MAX,
    WG_ELECT,
} WgCollective;

static inline bool wg_is_shuffle(WgCollective kind) {
    return kind >= WG_SHUFFLE_UP && kind <= WG_SHUFFLE_INDEX;
}

enum { WG_VALUE, WG_DISTANCE, WG_BOUNDS, WG_MEMBERS, WG_WARP_INPUTS };
#define WG_NO_SLOT UINT32_MAX

typedef struct WgWarpOp {
    WgCollective kind;
    uint32_t inputs[WG_WARP_INPUTS], result, truth; // slots, or WG_NO_SLOT
    WgType type;
    bool negated;
} WgWarpOp;

// All arrays go by lane.
typedef struct WgExchange {
    WgCollective kind;
    uint32_t lanes;                 // that take part
    uint32_t unnamed;               // of those, the ones that are missing from their own masks
    uint32_t members[WG_WARP_SIZE]; // of those, whom each has named
    int64_t values[WG_WARP_SIZE];   // extended by the type's sign
    uint32_t distances[WG_WARP_SIZE], bounds[WG_WARP_SIZE]; // a shuffle's operands b and c
    bool tainted;
    WgTaint taints[WG_WARP_SIZE]; // of the values, if `tainted`

    uint32_t results[WG_WARP_SIZE];
    uint32_t truth; // the predicate that some give as well
    WgTaint result_taints[WG_WARP_SIZE];
    uint32_t strays;               // whose shuffle read a lane that is absent, or that they did not name
    uint8_t sources[WG_WARP_SIZE]; // that lane
} WgExchange;

void wg_exchange(WgExchange *exchange);

// The lane that a shuffle reads: `lane` itself, and false, when the one asked for is out of bounds.
static inline bool wg_shuffle_source(WgCollective kind, uint32_t lane, uint32_t distance, uint32_t bounds,
                                     uint32_t *source) {
    int32_t own = (int32_t)lane, b = distance & 31, clamp = bounds & 31, segment = bounds >> 8 & 31;
    int32_t first = own & segment, limit = first | (clamp & ~segment);
    int32_t asked = kind == WG_SHUFFLE_UP     ? own - b
                    : kind == WG_SHUFFLE_DOWN ? own + b
                    : kind == WG_SHUFFLE_XOR  ? own ^ b
                                              : first | (b & ~segment);
    bool valid = kind == WG_SHUFFLE_UP ? asked >= limit : asked <= limit;
    *source = (uint32_t)(valid ? asked : own);
    return valid;
}
