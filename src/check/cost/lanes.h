// The cost check's loops over lanes, compiled once for each instruction set.
#pragma once

#include "banks/phases.h"
#include "base/simd.h"
#include "check/cost/sites.h"

// Whether the request's phases and groups of banks make 32 queues, each of which takes a wavefront for each
// value in it.
static inline bool wg_has_plain_queues(const WgBankRule *rule, WgBankOp op, uint32_t bytes) {
    unsigned size_class = wg_bank_size_class(bytes);
    return wg_bank_size_is_valid(bytes) && op != WG_BANK_COMPARE_SWAP && rule->row_bytes == 128 &&
           rule->bank_bytes == 4 && rule->phase_lanes[size_class] == 32u >> size_class &&
           !rule->extra_ways[size_class];
}

enum { WG_BATCH_REQUESTS = 32, WG_BATCH_ADDRESS_LIMIT = 0x3f000, WG_QUARTERS = 4 };

// Requests with plain queues, which are priced side by side, one in each place of a vector.
typedef struct WgRequestBatch {
    // Each value has a number, whose low five bits are its queue.
    uint16_t values[WG_BATCH_REQUESTS][WG_WARP_LANES];
    uint16_t shares[WG_BATCH_REQUESTS]; // all ones where lanes on one value take one turn between them
    // The most turns that a queue takes is the highest of these, among the quarters of its phase.
    uint16_t ways[WG_QUARTERS][WG_BATCH_REQUESTS];
} WgRequestBatch;

typedef struct WgCostLoops {
    // Sets the addresses of a request that has all else, as wg_cost_request does for a form with no matrices.
    // Fills a row of a batch's `values`, and gives the pattern's hash. Addresses must be below
    // WG_BATCH_ADDRESS_LIMIT.
    uint64_t (*number_values)(WgWarpAccess *request, uint32_t base, const uint32_t *offsets,
                              uint16_t *values);
    // Sets `ways`.
    void (*count_ways)(WgRequestBatch *batch);
    // row = base + offsets, in the given lanes.
    void (*blend)(uint32_t *row, uint32_t lanes, uint32_t base, const uint32_t *offsets);
} WgCostLoops;

WG_SIMD_DECLARE(const WgCostLoops, wg_cost_loops);

// Whether a wide load may have fewer phases than a batch takes it to have. Its first lanes mostly show that
// it has not.
static inline bool wg_may_pair(const WgWarpAccess *request) {
    bool may = false;
    for (unsigned distance = 1; request->bytes > 4 && request->op == WG_BANK_LOAD && distance <= 2;
         distance++) {
        uint32_t pairs =
            request->active & request->active >> distance & (distance == 1 ? 0x55555555 : 0x33333333);
        may |= !pairs ||
               request->address[__builtin_ctz(pairs)] == request->address[__builtin_ctz(pairs) + distance];
    }
    return may;
}

// After `count_ways`, for a request that is not paired.
static inline WgBankCost wg_batch_cost(const WgRequestBatch *batch, size_t index, uint32_t bytes) {
    uint32_t ways[WG_QUARTERS] = {batch->ways[0][index], batch->ways[1][index], batch->ways[2][index],
                                  batch->ways[3][index]};
    uint32_t low = WG_MAX(ways[0], ways[1]), high = WG_MAX(ways[2], ways[3]), most = WG_MAX(low, high);
    uint32_t wavefronts = most, phases = 1;
    if (bytes == 8) {
        wavefronts = low + high;
        phases = !!low + !!high;
    } else if (bytes == 16) {
        wavefronts = ways[0] + ways[1] + ways[2] + ways[3];
        phases = !!ways[0] + !!ways[1] + !!ways[2] + !!ways[3];
    }
    return (WgBankCost){
        .wavefronts = wavefronts, .conflicts = wavefronts - phases, .ways = most, .best_ways = most};
}
