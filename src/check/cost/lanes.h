// The cost check's loops over lanes, compiled once for each instruction set.
#pragma once

#include "base/simd.h"
#include "check/cost/sites.h"

// Whether the whole warp is one phase over 32 banks of 4 bytes, which takes a wavefront for each way.
static inline bool wg_is_word_request(const WgBankRule *rule, const WgWarpAccess *request) {
    return request->bytes <= 4 && request->op != WG_BANK_COMPARE_SWAP && rule->row_bytes == 128 &&
           rule->phase_lanes[0] == WG_WARP_LANES && !rule->extra_ways[0];
}

typedef struct WgCostLoops {
    // As wg_cost_request, for a form that moves no lanes; `op` and `bytes` are set. Gives the pattern's hash.
    uint64_t (*place_lanes)(WgWarpAccess *request, const WgWarpLanes *lanes);
    // Whether each of 32 lanes is at least a word above the last, so that no two are on one word.
    bool (*words_rise)(const uint32_t *offsets);
    // As wg_bank_cost's ways, for a word request; 0 if its addresses are too far apart. `none_share` says
    // that lanes on one word take turns, or that there are none.
    uint32_t (*word_ways)(const WgWarpAccess *request, bool none_share);
} WgCostLoops;

WG_SIMD_DECLARE(const WgCostLoops, wg_cost_loops);
