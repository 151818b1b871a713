// Plain loops of fixed length, which the compiler turns into vector instructions.
#include "check/cost/lanes.h"

#include "base/lanes.h"

enum { LANES = WG_WARP_LANES, HALF = LANES / 2, LONGEST_STEP = 1 << 20, BANK_PLANES = 5, PLANES = 16 };

static uint64_t place_lanes(WgWarpAccess *restrict request, const WgWarpLanes *lanes) {
    uint32_t active = lanes->active, base = lanes->base, alignment = ~(request->bytes - 1);
    const uint32_t *restrict offsets = lanes->offsets;
    request->active = active;
#pragma omp simd
    for (size_t i = 0; i < LANES; i++)
        request->address[i] = (base + offsets[i]) & alignment & wg_lane_selector(active, i);
    return wg_pattern_hash(request);
}

static bool words_rise(const uint32_t *offsets) {
    uint32_t falls = 0;
    // Two overlapping halves cover the 31 steps.
#pragma omp simd reduction(| : falls)
    for (size_t i = 0; i < HALF; i++)
        falls |= (offsets[i + 1] - offsets[i] - 4) | (offsets[i + HALF] - offsets[i + HALF - 1] - 4);
    return falls < LONGEST_STEP;
}

// Ways are found from the addresses' bit planes: plane n has a bit for each lane, set where its word's index
// has bit n. A lane's peers agree with it in every plane so far: in its bank after five, on its word after
// all.
static inline void narrow_peers(uint32_t *restrict peers, const uint32_t *restrict addresses,
                                const uint8_t *restrict byte, unsigned plane) {
    uint32_t set = wg_bit_plane(byte, plane % 8);
#pragma omp simd
    for (size_t i = 0; i < LANES; i++)
        peers[i] &= ~set ^ (uint32_t)((int32_t)(addresses[i] << (29 - plane)) >> 31);
}

static inline uint32_t most_peers(const uint32_t *peers, uint32_t among) {
    uint32_t most = 0;
#pragma omp simd reduction(max : most)
    for (size_t i = 0; i < LANES; i++) {
        uint32_t pairs = peers[i] & among;
        pairs -= pairs >> 1 & 0x55555555;
        uint32_t nibbles = (pairs & 0x33333333) + (pairs >> 2 & 0x33333333);
        uint32_t bytes = (nibbles + (nibbles >> 4)) & 0x0f0f0f0f;
        bytes += bytes >> 16;
        most = WG_MAX(most, (bytes + (bytes >> 8)) & 0xff);
    }
    return most;
}

static uint32_t word_ways(const WgWarpAccess *request, bool none_share) {
    const uint32_t *addresses = request->address;
    uint32_t active = request->active, first = addresses[__builtin_ctz(active)], varying = 0;
    _Alignas(64) uint32_t in_bank[LANES], on_word[LANES];
    _Alignas(64) uint8_t bytes[2][LANES];
#pragma omp simd reduction(| : varying)
    for (size_t i = 0; i < LANES; i++) {
        varying |= (addresses[i] ^ first) & wg_lane_selector(active, i);
        in_bank[i] = active;
    }
#pragma omp simd
    for (size_t i = 0; i < LANES; i++) {
        bytes[0][i] = (uint8_t)(addresses[i] >> 2);
        bytes[1][i] = (uint8_t)(addresses[i] >> 10);
    }
#pragma GCC unroll 5
    for (unsigned plane = 0; plane < BANK_PLANES; plane++)
        narrow_peers(in_bank, addresses, bytes[0], plane);
    if (none_share)
        return most_peers(in_bank, active);
    if (varying >> 2 >> PLANES)
        return 0;

#pragma omp simd
    for (size_t i = 0; i < LANES; i++)
        on_word[i] = in_bank[i];
    WG_EACH_BIT (plane, varying >> 2 & -(1u << BANK_PLANES))
        narrow_peers(on_word, addresses, bytes[plane / 8], plane);
    uint32_t leaders = 0; // the first lane on each word
#pragma omp simd reduction(| : leaders)
    for (size_t i = 0; i < LANES; i++)
        leaders |= on_word[i] & -on_word[i];
    return most_peers(in_bank, leaders);
}

const WgCostLoops WG_SIMD_NAME(wg_cost_loops) = {
    .place_lanes = place_lanes, .words_rise = words_rise, .word_ways = word_ways};
