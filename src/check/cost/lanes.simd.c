// Plain loops of fixed length, which the compiler turns into vector instructions.
#include "check/cost/lanes.h"

#include "base/lanes.h"

#define INLINE static inline __attribute__((always_inline))

enum { LANES = WG_WARP_LANES, REQUESTS = WG_BATCH_REQUESTS, QUARTER = LANES / WG_QUARTERS, AT_ONCE = 4 };
enum { NO_VALUE = UINT16_MAX, NO_QUEUE = UINT8_MAX };

INLINE uint64_t place_lanes(WgWarpAccess *restrict request, const WgWarpLanes *lanes) {
    uint32_t active = lanes->active, base = lanes->base, alignment = ~(request->bytes - 1);
    const uint32_t *restrict offsets = lanes->offsets;
    request->active = active;
#pragma omp simd
    for (size_t i = 0; i < LANES; i++)
        request->address[i] = (base + offsets[i]) & alignment & wg_lane_selector(active, i);
    return wg_pattern_hash(request);
}

// A value's number is its row, its phase, and its group of banks. `wideness` is 0 for up to 4 bytes, 1 for 8
// and 2 for 16.
INLINE uint64_t number_sized(WgWarpAccess *request, const WgWarpLanes *lanes, uint16_t *restrict values,
                             unsigned wideness) {
    uint64_t hash = place_lanes(request, lanes);
    uint32_t active = lanes->active, phase_lanes = LANES >> wideness;
#pragma omp simd
    for (uint32_t i = 0; i < LANES; i++) {
        uint32_t word = request->address[i] / 4, phase = i & -phase_lanes;
        uint32_t number = wideness ? (word & -LANES) | phase | word % LANES >> wideness : word;
        values[i] = (uint16_t)(number | ~wg_lane_selector(active, i));
    }
    return hash;
}

static uint64_t number_values(WgWarpAccess *request, const WgWarpLanes *lanes, uint16_t *values) {
    return request->bytes <= 4   ? number_sized(request, lanes, values, 0)
           : request->bytes == 8 ? number_sized(request, lanes, values, 1)
                                 : number_sized(request, lanes, values, 2);
}

// ---- A batch, in which each place of a vector is one request ----

// Compilers keep these in registers, which they would not do with small arrays.
typedef uint16_t Values __attribute__((vector_size(WG_VECTOR_BYTES), aligned(2), may_alias));
typedef uint8_t Queues __attribute__((vector_size(WG_MIN(WG_VECTOR_BYTES, REQUESTS)), aligned(1), may_alias));

// Interleaves the rows of the upper half with those of the lower. Five times over, that transposes.
static __attribute__((noinline)) void riffle(uint16_t *restrict to, const uint16_t *restrict from) {
    enum { HALF = REQUESTS * LANES / 2 };
#pragma omp simd
    for (size_t i = 0; i < HALF; i++) {
        to[2 * i] = from[i];
        to[2 * i + 1] = from[HALF + i];
    }
}

// From here on, rows are lanes. Each is compared with all later ones, AT_ONCE of them at a time.

// Of the lanes on one value, only the last keeps it.
static void drop_shared(uint16_t (*values)[REQUESTS], const uint16_t *shares, size_t request) {
    for (size_t first = 0; first < LANES; first += AT_ONCE) {
        Values own[AT_ONCE], shared[AT_ONCE] = {0};
#pragma GCC unroll 4
        for (size_t i = 0; i < AT_ONCE; i++) {
            own[i] = *(Values *)&values[first + i][request];
#pragma GCC unroll 4
            for (size_t earlier = 0; earlier < i; earlier++)
                shared[earlier] |= (Values)(own[earlier] == own[i]);
        }
#pragma GCC unroll 4
        for (size_t later = first + AT_ONCE; later < LANES; later++)
#pragma GCC unroll 4
            for (size_t i = 0; i < AT_ONCE; i++)
                shared[i] |= (Values)(own[i] == *(Values *)&values[later][request]);
#pragma GCC unroll 4
        for (size_t i = 0; i < AT_ONCE; i++)
            *(Values *)&values[first + i][request] |= shared[i] & *(const Values *)&shares[request];
    }
}

// Turns each lane's queue into the turns that it and the later ones there take.
static void count_turns(uint8_t (*queues)[REQUESTS], size_t request) {
    for (size_t first = 0; first < LANES; first += AT_ONCE) {
        Queues own[AT_ONCE], behind[AT_ONCE] = {0};
#pragma GCC unroll 4
        for (size_t i = 0; i < AT_ONCE; i++) {
            own[i] = *(Queues *)&queues[first + i][request];
#pragma GCC unroll 4
            for (size_t earlier = 0; earlier < i; earlier++)
                behind[earlier] -= (Queues)(own[earlier] == own[i]);
        }
#pragma GCC unroll 4
        for (size_t later = first + AT_ONCE; later < LANES; later++)
#pragma GCC unroll 4
            for (size_t i = 0; i < AT_ONCE; i++)
                behind[i] -= (Queues)(own[i] == *(Queues *)&queues[later][request]);
#pragma GCC unroll 4
        for (size_t i = 0; i < AT_ONCE; i++)
            *(Queues *)&queues[first + i][request] = (behind[i] + 1) & (Queues)(own[i] != NO_QUEUE);
    }
}

static void count_ways(WgRequestBatch *batch) {
    _Alignas(64) uint16_t values[LANES][REQUESTS];
    _Alignas(64) uint8_t queues[LANES][REQUESTS];
    for (unsigned round = 0; round < 5; round++)
        riffle((uint16_t *)(round % 2 ? batch->values : values),
               (uint16_t *)(round % 2 ? values : batch->values));
    uint16_t any_shares = 0;
    for (size_t i = 0; i < REQUESTS; i++)
        any_shares |= batch->shares[i];
    for (size_t request = 0; any_shares && request < REQUESTS; request += sizeof(Values) / sizeof **values)
        drop_shared(values, batch->shares, request);
#pragma omp simd
    for (size_t i = 0; i < LANES * REQUESTS; i++) {
        uint16_t value = ((uint16_t *)values)[i];
        ((uint8_t *)queues)[i] = (uint8_t)(value % LANES | -(value == NO_VALUE));
    }
    for (size_t request = 0; request < REQUESTS; request += sizeof(Queues))
        count_turns(queues, request);
    for (size_t quarter = 0; quarter < WG_QUARTERS; quarter++) {
#pragma omp simd
        for (size_t i = 0; i < REQUESTS; i++) {
            uint8_t most = 0;
#pragma GCC unroll 8
            for (size_t lane = 0; lane < QUARTER; lane++)
                most = WG_MAX(most, queues[quarter * QUARTER + lane][i]);
            batch->ways[quarter][i] = most;
        }
    }
}

static void blend(uint32_t *restrict row, uint32_t lanes, uint32_t base, const uint32_t *restrict offsets) {
#pragma omp simd
    for (size_t i = 0; i < LANES; i++)
        row[i] ^= (row[i] ^ (base + offsets[i])) & (uint32_t)wg_lane_selector(lanes, i);
}

const WgCostLoops WG_SIMD_NAME(wg_cost_loops) = {
    .number_values = number_values, .count_ways = count_ways, .blend = blend};
