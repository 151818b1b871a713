// The cost check's loops over lanes, compiled once for each instruction set.
#pragma once

#include "base/simd.h"
#include "check/cost/sites.h"

// Whether the whole warp is one phase over 32 banks of 4 bytes, which takes a wavefront for each way.
static inline bool wg_is_word_request(const WgBankRule *rule, const WgWarpAccess *request) {
    return request->bytes <= 4 && request->op != WG_BANK_COMPARE_SWAP && rule->row_bytes == 128 &&
           rule->phase_lanes[0] == WG_WARP_LANES && !rule->extra_ways[0];
}

typedef struct WgWordPrice {
    uint64_t hash;
    uint32_t ways; // as wg_bank_cost's; 0 if an address is higher than any GPU has
} WgWordPrice;

typedef struct WgCostLoops {
    // As wg_cost_request, for a form that moves no lanes; `op` and `bytes` are set. Gives the pattern's hash.
    uint64_t (*place_lanes)(WgWarpAccess *request, const WgWarpLanes *lanes);
    // The same for a word request, with its price. `lanes_queue` is as wg_bank_lanes_queue says.
    WgWordPrice (*price_words)(WgWarpAccess *request, const WgWarpLanes *lanes, bool lanes_queue);
    // row = base + offsets, in the given lanes.
    void (*blend)(uint32_t *row, uint32_t lanes, uint32_t base, const uint32_t *offsets);
} WgCostLoops;

WG_SIMD_DECLARE(const WgCostLoops, wg_cost_loops);
