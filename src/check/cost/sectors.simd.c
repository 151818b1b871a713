// Counts distinct sectors, lines and addresses at once. Two addresses are in one aligned unit just when their
// exclusive or is less than the unit. So a lane's least exclusive or with any earlier lane says in which
// units it is the first.
#include "check/cost/sectors.h"
#include "base/lanes.h"

#include <string.h>

#define INLINE static inline __attribute__((always_inline))

enum { LANES = WG_WARP_LANES, PLACES = 8, BANKS = 32 };

typedef uint32_t Words __attribute__((vector_size(PLACES * sizeof(uint32_t)), aligned(4), may_alias));
typedef uint8_t Bytes __attribute__((vector_size(LANES), aligned(1), may_alias));

// Copies of the first lane's stand before the lanes, so that a vector may start there.
typedef struct Addresses {
    uint32_t padded[PLACES + LANES];
} Addresses;

INLINE void lower_to(Words *least, const Words *other) {
#ifdef __AVX2__
    *least = (Words)_mm256_min_epu32((__m256i)*least, (__m256i)*other);
#else
    *least ^= (*least ^ *other) & (Words)(*other < *least);
#endif
}

// Looks back by `reach` lanes at most.
INLINE void find_distances(const Addresses *addresses, uint32_t *distances, int reach) {
#pragma GCC unroll 4
    for (int first = 0; first < LANES; first += PLACES) {
        const uint32_t *own = addresses->padded + PLACES + first;
        Words least = *(const Words *)own ^ *(const Words *)(own - 1);
        int end = WG_MIN(first + PLACES, reach + 1);
#pragma GCC unroll 32
        for (int back = 2; back < end; back++) {
            Words distance = *(const Words *)own ^ *(const Words *)(own - back);
            lower_to(&least, &distance);
        }
        if (!first)
            least[0] = UINT32_MAX;
        *(Words *)(distances + first) = least;
    }
}

// Each lane has a queue: its phase and its group of banks. Those that are not the first of their word stay
// out.
INLINE uint32_t count_wavefronts(const Addresses *addresses, const uint32_t *distances, uint32_t active,
                                 unsigned wideness) {
    uint8_t padded[2 * LANES], turns[LANES];
    uint32_t phase_lanes = LANES >> wideness, least = wideness ? 1 : 4;
    memset(padded, UINT8_MAX, LANES);
#pragma omp simd
    for (uint32_t i = 0; i < LANES; i++) {
        uint32_t queue = (i & -phase_lanes) | addresses->padded[PLACES + i] / 4 % BANKS >> wideness;
        bool takes_turn = distances[i] >= least && (!wideness || wg_lane_selector(active, i));
        padded[LANES + i] = (uint8_t)(takes_turn ? queue : LANES + i);
    }
    Bytes own = *(const Bytes *)(padded + LANES), count = -(Bytes)(own < LANES);
#pragma GCC unroll 32
    for (uint32_t back = 1; back < phase_lanes; back++)
        count -= (Bytes)(own == *(const Bytes *)(padded + LANES - back));
    *(Bytes *)turns = count;
    uint32_t wavefronts = 0;
    for (uint32_t first = 0; first < LANES; first += phase_lanes) {
        uint8_t most = 0;
#pragma omp simd reduction(max : most)
        for (uint32_t i = 0; i < phase_lanes; i++)
            most = WG_MAX(most, turns[first + i]);
        wavefronts += most;
    }
    return wavefronts;
}

// Wide lanes share a word only within their phase, and an idle lane shares none. The low bits, which are
// free, set them apart.
INLINE uint32_t count_wide_wavefronts(Addresses *addresses, uint32_t active, unsigned wideness) {
    uint32_t distances[LANES];
#pragma omp simd
    for (uint32_t i = 0; i < LANES; i++)
        addresses->padded[PLACES + i] |= wg_lane_selector(active, i) ? i / (LANES >> wideness) : 4;
    for (uint32_t i = 0; i < PLACES; i++)
        addresses->padded[i] = addresses->padded[PLACES];
    find_distances(addresses, distances, (LANES >> wideness) - 1);
    return count_wavefronts(addresses, distances, active, wideness);
}

// An idle lane repeats the first active one, or the last if it lies beyond that.
static void fill_idle_lanes(uint32_t *address, uint32_t active) {
    uint32_t first = (uint32_t)__builtin_ctz(active), low = address[first];
    uint32_t last = LANES - 1 - (uint32_t)__builtin_clz(active), high = address[last];
#pragma omp simd
    for (uint32_t i = 0; i < LANES; i++)
        address[i] = wg_lane_selector(active, i) ? address[i] : i > last ? high : low;
}

static WgSectorCost price(const WgWarpLanes *lanes, uint32_t bytes) {
    Addresses addresses;
    uint32_t *address = addresses.padded + PLACES, distances[LANES], base = lanes->base, falls = 0,
             counts = 0;
    const uint32_t *offsets = lanes->offsets;
#pragma omp simd
    for (uint32_t i = 0; i < LANES; i++)
        address[i] = (base + offsets[i]) & -bytes;
    if (lanes->active != UINT32_MAX)
        fill_idle_lanes(address, lanes->active);
    for (uint32_t i = 0; i < PLACES; i++)
        addresses.padded[i] = address[0];
#pragma omp simd reduction(| : falls)
    for (uint32_t i = 0; i < LANES; i++)
        falls |= addresses.padded[PLACES + i] - addresses.padded[PLACES + i - 1];
    bool rises = (int32_t)falls >= 0;
    if (rises) // the nearest earlier lane is the one before
        find_distances(&addresses, distances, 1);
    else
        find_distances(&addresses, distances, LANES - 1);
#pragma omp simd reduction(+ : counts)
    for (uint32_t i = 0; i < LANES; i++)
        counts += (distances[i] != 0) + ((distances[i] / WG_SECTOR_BYTES != 0) << 8) +
                  ((distances[i] / WG_LINE_BYTES != 0) << 16);
    WgSectorCost cost = {.sectors = counts >> 8 & 0xff,
                         .ideal_sectors = ((counts & 0xff) * bytes + WG_SECTOR_BYTES - 1) / WG_SECTOR_BYTES,
                         .lookups = ((counts >> 16) + WG_LINES_A_LOOKUP - 1) / WG_LINES_A_LOOKUP};
    if (bytes > 4)
        cost.wavefronts = bytes == 8 ? count_wide_wavefronts(&addresses, lanes->active, 1)
                                     : count_wide_wavefronts(&addresses, lanes->active, 2);
    else if (counts >> 16 == 1 || (rises && address[LANES - 1] - (address[0] & -4u) < WG_LINE_BYTES))
        cost.wavefronts = 1;
    else
        cost.wavefronts = count_wavefronts(&addresses, distances, lanes->active, 0);
    return cost;
}

const WgSectorLoops WG_SIMD_NAME(wg_sector_loops) = {.price = price};
