// Plain loops of fixed length, which the compiler turns into vector instructions.
#include "check/cost/lanes.h"

#include "base/lanes.h"

#define INLINE static inline __attribute__((always_inline))

enum { LANES = WG_WARP_LANES, REQUESTS = WG_BATCH_REQUESTS, QUARTER = LANES / WG_QUARTERS };
// A value's number is its row, and then its queue: its phase and its group of banks. An idle lane is in its
// phase's last queue, on a row that no address has.
enum { QUEUE_BITS = 5, ROW_BITS = 16 - QUEUE_BITS, NO_ROW = (1 << ROW_BITS) - 1 };

// `wideness` is 0 for up to 4 bytes, 1 for 8 and 2 for 16.
INLINE uint64_t number_sized(WgWarpAccess *restrict request, uint32_t base, const uint32_t *restrict offsets,
                             uint32_t active, uint16_t *restrict values, unsigned wideness) {
    uint32_t alignment = ~(request->bytes - 1), phase_lanes = LANES >> wideness;
#pragma omp simd
    for (uint32_t i = 0; i < LANES; i++) {
        uint32_t selector = (uint32_t)wg_lane_selector(active, i), address = (base + offsets[i]) & alignment;
        uint32_t word = address / 4 | ~selector;
        request->address[i] = address & selector;
        values[i] =
            (uint16_t)(wideness ? (word & -LANES) | (i & -phase_lanes) | word % LANES >> wideness : word);
    }
    return wg_pattern_hash(request);
}

static uint64_t number_values(WgWarpAccess *request, uint32_t base, const uint32_t *offsets,
                              uint16_t *values) {
    uint32_t active = request->active;
    if (request->bytes <= 4 && active == UINT32_MAX)
        return number_sized(request, base, offsets, UINT32_MAX, values, 0);
    return request->bytes <= 4   ? number_sized(request, base, offsets, active, values, 0)
           : request->bytes == 8 ? number_sized(request, base, offsets, active, values, 1)
                                 : number_sized(request, base, offsets, active, values, 2);
}

// ---- A batch, in which each place of a vector is one request ----

// Compilers keep these in registers, which they would not do with small arrays.
enum { PLACES = WG_MIN(WG_VECTOR_BYTES, 32) / sizeof(uint16_t) }; // NOLINT(bugprone-branch-clone): on AVX2
typedef uint16_t Values __attribute__((vector_size(PLACES * sizeof(uint16_t)), aligned(2), may_alias));

#ifdef __AVX2__
INLINE Values load_quarters(const uint16_t *first) {
    return (Values)_mm256_loadu2_m128i((const __m128i *)(first + QUARTER * LANES), (const __m128i *)first);
}

INLINE Values interleave(Values a, Values b, bool upper) {
    return (Values)(upper ? _mm256_unpackhi_epi16((__m256i)a, (__m256i)b)
                          : _mm256_unpacklo_epi16((__m256i)a, (__m256i)b));
}

INLINE Values greater(Values a, Values b) {
    return (Values)_mm256_max_epu16((__m256i)a, (__m256i)b);
}

INLINE Values lesser(Values a, Values b) {
    return (Values)_mm256_min_epu16((__m256i)a, (__m256i)b);
}
#else
INLINE Values load_quarters(const uint16_t *first) {
    return *(const Values *)first;
}

INLINE Values interleave(Values a, Values b, bool upper) {
    return upper ? (Values){a[4], b[4], a[5], b[5], a[6], b[6], a[7], b[7]}
                 : (Values){a[0], b[0], a[1], b[1], a[2], b[2], a[3], b[3]};
}

INLINE Values greater(Values a, Values b) {
    return a ^ ((a ^ b) & (Values)(a < b));
}

INLINE Values lesser(Values a, Values b) {
    return a ^ b ^ greater(a, b);
}
#endif

// Gives a quarter of the lanes of PLACES requests, a vector for each lane, with the queue above the row.
// Interleaving the upper half of the vectors with the lower, three times over, transposes them.
INLINE void load_keys(Values keys[QUARTER], const void *values, size_t lane) {
    const uint16_t *first = (const uint16_t *)values + lane;
    Values rounds[4][QUARTER];
#pragma GCC unroll 8
    for (size_t i = 0; i < QUARTER; i++)
        rounds[0][i] = load_quarters(first + i * LANES);
#pragma GCC unroll 24
    for (size_t step = 0; step < 3 * QUARTER; step++) {
        size_t round = step / QUARTER, i = step % QUARTER;
        rounds[round + 1][i] = interleave(rounds[round][i / 2], rounds[round][(QUARTER + i) / 2], i % 2);
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < QUARTER; i++)
        keys[i] = rounds[3][i] << ROW_BITS | rounds[3][i] >> QUEUE_BITS;
}

#include "check/cost/sorting.h"

// Once sorted, each phase still has the places of its own lanes, and each queue is in one piece.
static void count_ways(WgRequestBatch *batch) {
    for (size_t request = 0; request < REQUESTS; request += PLACES) {
        Values keys[LANES], shares = *(Values *)&batch->shares[request], turns = {0}, most = {0};
        sort_keys(keys, batch->values[request]);
        Values before = ~keys[0];
#pragma GCC unroll 32
        for (size_t i = 0; i < LANES; i++) {
            Values change = keys[i] ^ before;
            before = keys[i];
            Values idle = (Values)((keys[i] & NO_ROW) == NO_ROW), again = (Values)(change == 0) & shares;
            turns = (turns & (Values)(change >> ROW_BITS == 0)) - ~(idle | again);
            most = i % QUARTER ? greater(most, turns) : turns;
            if (i % QUARTER == QUARTER - 1)
                *(Values *)&batch->ways[i / QUARTER][request] = most;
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
