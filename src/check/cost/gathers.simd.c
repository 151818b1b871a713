#include "check/cost/gathers.h"

#include "base/lanes.h"

#include <string.h>

#define INLINE static inline __attribute__((always_inline))

enum { LANES = WG_WARP_LANES, QUARTER = LANES / 4, BANKS = 32, COUNT_BITS = 6 };
enum { PLACES = WG_VECTOR_BYTES / sizeof(uint32_t) };

typedef uint32_t Values __attribute__((vector_size(WG_VECTOR_BYTES), aligned(4), may_alias));

static void add(WgGatherBatch *batch, size_t request, const WgWarpLanes *lanes, uint32_t bytes) {
    const uint32_t *offsets = lanes->offsets;
    uint32_t addresses[LANES], active = lanes->active, base = lanes->base,
                               first = offsets[__builtin_ctz(active)];
#pragma omp simd
    for (size_t i = 0; i < LANES; i++)
        addresses[i] =
            (base + (first ^ ((first ^ offsets[i]) & (uint32_t)wg_lane_selector(active, i)))) & -bytes;
#pragma GCC unroll 8
    for (size_t quad = 0; quad < LANES / WG_QUAD; quad++)
        memcpy(wg_gathered_quad(batch, request, quad), addresses + WG_QUAD * quad,
               WG_QUAD * sizeof *addresses);
}

// `interleave` works within each four places.
#ifdef __AVX512F__
INLINE Values interleave(Values a, Values b, bool upper) {
    return (Values)(upper ? _mm512_unpackhi_epi32((__m512i)a, (__m512i)b)
                          : _mm512_unpacklo_epi32((__m512i)a, (__m512i)b));
}

INLINE Values greater(Values a, Values b) {
    return (Values)_mm512_max_epu32((__m512i)a, (__m512i)b);
}

INLINE Values lesser(Values a, Values b) {
    return (Values)_mm512_min_epu32((__m512i)a, (__m512i)b);
}
#elif defined __AVX2__
INLINE Values interleave(Values a, Values b, bool upper) {
    return (Values)(upper ? _mm256_unpackhi_epi32((__m256i)a, (__m256i)b)
                          : _mm256_unpacklo_epi32((__m256i)a, (__m256i)b));
}

INLINE Values greater(Values a, Values b) {
    return (Values)_mm256_max_epu32((__m256i)a, (__m256i)b);
}

INLINE Values lesser(Values a, Values b) {
    return (Values)_mm256_min_epu32((__m256i)a, (__m256i)b);
}
#else
INLINE Values interleave(Values a, Values b, bool upper) {
    return upper ? (Values){a[2], b[2], a[3], b[3]} : (Values){a[0], b[0], a[1], b[1]};
}

INLINE Values greater(Values a, Values b) {
    return a ^ ((a ^ b) & (Values)(a < b));
}

INLINE Values lesser(Values a, Values b) {
    return a ^ b ^ greater(a, b);
}
#endif

// `addresses` is the batch's, from the first of PLACES requests. Interleaving twice transposes four vectors.
INLINE void load_keys(Values keys[QUARTER], const void *addresses, size_t lane) {
#pragma GCC unroll 2
    for (size_t first = 0; first < QUARTER; first += WG_QUAD) {
        const uint32_t *rows = (const uint32_t *)addresses + (lane + first) * WG_GATHERS;
        Values mixed[WG_QUAD];
#pragma GCC unroll 4
        for (size_t i = 0; i < WG_QUAD; i++)
            mixed[i] = interleave(*(const Values *)(rows + i / 2 * WG_GATHERS),
                                  *(const Values *)(rows + (2 + i / 2) * WG_GATHERS), i % 2);
#pragma GCC unroll 4
        for (size_t i = 0; i < WG_QUAD; i++)
            keys[first + i] = interleave(mixed[i / 2], mixed[2 + i / 2], i % 2);
    }
}

#include "check/cost/sorting.h"

// Each bank has a counter, whose bit n is the bank's bit of `counts[n]`. It has been added to `before` times
// at most.
INLINE void count_in_banks(Values counts[COUNT_BITS], Values banks, size_t before) {
#pragma GCC unroll 6
    for (size_t bit = 0; bit < COUNT_BITS; bit++) {
        if (!((before + 1) >> bit))
            continue;
        Values carries = counts[bit] & banks;
        counts[bit] ^= banks;
        banks = carries;
    }
}

INLINE Values highest_count(const Values counts[COUNT_BITS]) {
    Values leading = ~(Values){0}, highest = {0};
#pragma GCC unroll 6
    for (size_t bit = COUNT_BITS; bit > 0; bit--) {
        Values none = (Values)((leading & counts[bit - 1]) == 0);
        leading &= counts[bit - 1] | none;
        highest += highest + 1 + none;
    }
    return highest;
}

// Once they are sorted, a lane is the first in a unit if it differs from the one before by that much.
INLINE void count_sorted(WgGatherBatch *batch, size_t request, const Values *keys, size_t lanes) {
    const Values one = (Values){0} + 1;
    Values before = ~keys[0], elements = {0}, sectors = {0}, lines = {0}, counts[COUNT_BITS] = {0};
#pragma GCC unroll 32
    for (size_t i = 0; i < lanes; i++) {
        Values change = keys[i] ^ before;
        before = keys[i];
        elements += lesser(change, one);
        sectors += lesser(change / WG_SECTOR_BYTES, one);
        lines += lesser(change / WG_LINE_BYTES, one);
        count_in_banks(counts, lesser(change / 4, one) << keys[i] / 4 % BANKS, i);
    }
    *(Values *)&batch->elements[request] = elements;
    *(Values *)&batch->sectors[request] = sectors;
    *(Values *)&batch->lines[request] = lines;
    *(Values *)&batch->wavefronts[request] = highest_count(counts);
}

static void price(WgGatherBatch *batch) {
    for (size_t request = 0; request < WG_GATHERS; request += PLACES) {
        Values keys[LANES];
        sort_keys(keys, (const uint32_t *)batch->addresses + request);
        count_sorted(batch, request, keys, LANES);
    }
}

static void price_few(WgGatherBatch *batch) {
    for (size_t request = 0; request < WG_GATHERS; request += PLACES) {
        Values keys[QUARTER];
        load_keys(keys, (const uint32_t *)batch->addresses + request, 0);
        merge_runs(keys, 1, 0);
        merge_runs(keys + 2, 1, 0);
        merge_runs(keys, 1, 1);
        count_sorted(batch, request, keys, WG_QUAD);
    }
}

const WgGatherLoops WG_SIMD_NAME(wg_gather_loops) = {.add = add, .price = price, .price_few = price_few};
