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

// For lanes of at most a word. Where there are fewer than FEW_LANES, the first is taken again.
enum { FEW_LANES = 4 };
static WgSectorCost price_few(const WgWarpLanes *lanes, uint32_t bytes) {
    uint32_t address[FEW_LANES], takes_turn[FEW_LANES], distinct = 0, lines = 0, left = lanes->active;
    WgSectorCost cost = {0};
#pragma GCC unroll 4
    for (int i = 0; i < FEW_LANES; i++, left &= left - 1) {
        address[i] =
            (lanes->base + lanes->offsets[__builtin_ctz(left | (lanes->active & -(uint32_t)!left))]) & -bytes;
        uint32_t distance = UINT32_MAX, turn = 1;
#pragma GCC unroll 4
        for (int earlier = 0; earlier < i; earlier++) {
            uint32_t differing = address[i] ^ address[earlier];
            distance = WG_MIN(distance, differing);
            turn += takes_turn[earlier] & (differing / 4 % BANKS == 0);
        }
        takes_turn[i] = distance >= 4;
        distinct += distance != 0;
        lines += distance >= WG_LINE_BYTES;
        cost.sectors += distance >= WG_SECTOR_BYTES;
        cost.wavefronts = WG_MAX(cost.wavefronts, turn * takes_turn[i]);
    }
    cost.ideal_sectors = (distinct * bytes + WG_SECTOR_BYTES - 1) / WG_SECTOR_BYTES;
    cost.lookups = (lines + WG_LINES_A_LOOKUP - 1) / WG_LINES_A_LOOKUP;
    return cost;
}

#ifdef __AVX512F__
// With two vectors a warp, lanes of at most a word can stay in registers.

enum { HALF = LANES / 2 };

typedef struct Halves {
    __m512i low, high;
} Halves;

// For the lanes from `first` on: the lane that is `back` before each, or lane 0.
INLINE __m512i lanes_before(int first, int back) {
    static const uint32_t lanes[HALF + LANES] = {[HALF] = 0, 1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                                 11,         12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                                 22,         23, 24, 25, 26, 27, 28, 29, 30, 31};
    return _mm512_loadu_si512(lanes + HALF + first - back);
}

INLINE __m512i splat(uint32_t word) {
    return _mm512_set1_epi32((int)word);
}

// The active lanes come first, and the others repeat the last of them.
INLINE __m512i pack_half(Halves packed, uint32_t active, int first) {
    uint32_t in_low = (uint32_t)__builtin_popcount(active & UINT16_MAX);
    __m512i from = _mm512_min_epu32(lanes_before(first, 0), splat((uint32_t)__builtin_popcount(active) - 1));
    from =
        _mm512_mask_add_epi32(from, _mm512_cmpge_epu32_mask(from, splat(in_low)), from, splat(HALF - in_low));
    return _mm512_permutex2var_epi32(packed.low, from, packed.high);
}

INLINE Halves load_active(const WgWarpLanes *lanes, uint32_t bytes) {
    __m512i base = splat(lanes->base), alignment = splat(-bytes);
    Halves all = {_mm512_add_epi32(_mm512_loadu_si512(lanes->offsets), base) & alignment,
                  _mm512_add_epi32(_mm512_loadu_si512(lanes->offsets + HALF), base) & alignment};
    uint32_t active = lanes->active;
    Halves packed = {_mm512_mask_compress_epi32(all.low, (__mmask16)active, all.low),
                     _mm512_mask_compress_epi32(all.high, (__mmask16)(active >> HALF), all.high)};
    return (Halves){pack_half(packed, active, 0), pack_half(packed, active, HALF)};
}

INLINE Halves look_back(Halves addresses, int back) {
    return (Halves){_mm512_permutexvar_epi32(lanes_before(0, back), addresses.low),
                    _mm512_permutex2var_epi32(addresses.low, lanes_before(HALF, back), addresses.high)};
}

// As find_distances, but that of the first lane is 0.
INLINE Halves least_distances(Halves addresses) {
    Halves before = look_back(addresses, 1),
           least = {addresses.low ^ before.low, addresses.high ^ before.high};
    if (!_mm512_movepi32_mask(_mm512_sub_epi32(addresses.low, before.low) |
                              _mm512_sub_epi32(addresses.high, before.high)))
        return least;
    __m512i across = _mm512_min_epu32(addresses.high ^ addresses.low, addresses.high ^ before.low);
#pragma GCC unroll 16
    for (int back = 2; back < HALF; back++) {
        before = look_back(addresses, back);
        least.low = _mm512_min_epu32(least.low, addresses.low ^ before.low);
        least.high = _mm512_min_epu32(least.high, addresses.high ^ before.high);
        across = _mm512_min_epu32(across, addresses.high ^ before.low);
    }
    return (Halves){least.low, _mm512_min_epu32(least.high, across)};
}

// The lanes that are the first in their unit.
INLINE uint32_t first_lanes(Halves distances, uint32_t unit) {
    return 1 | _mm512_cmpge_epu32_mask(distances.low, splat(unit)) |
           (uint32_t)_mm512_cmpge_epu32_mask(distances.high, splat(unit)) << HALF;
}

INLINE __m512i count_bits(__m512i words) {
    __m512i table = _mm512_broadcast_i32x4(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    __m512i nibbles = _mm512_set1_epi8(15), ones = _mm512_set1_epi8(1);
    __m512i by_byte = _mm512_add_epi8(_mm512_shuffle_epi8(table, words & nibbles),
                                      _mm512_shuffle_epi8(table, _mm512_srli_epi32(words, 4) & nibbles));
    return _mm512_madd_epi16(_mm512_maddubs_epi16(by_byte, ones), _mm512_set1_epi16(1));
}

// In every place: the lanes in whose bank's number that bit is set.
INLINE __m512i lanes_with_bank_bit(__m256i low_bytes, int bit) {
    return splat((uint32_t)_mm256_movemask_epi8(_mm256_slli_epi16(low_bytes, 5 - bit)));
}

// Here each place of a vector is a bank, and holds a mask of the lanes that queue there.
INLINE uint32_t longest_queue(Halves addresses, uint32_t queueing) {
    __m256i low_bytes =
        _mm256_set_m128i(_mm512_cvtepi32_epi8(addresses.high), _mm512_cvtepi32_epi8(addresses.low));
    __m512i queues = splat(queueing), upper = lanes_with_bank_bit(low_bytes, 4);
#pragma GCC unroll 4
    for (int bit = 0; bit < 4; bit++) {
        __m512i is_clear = _mm512_movm_epi32((__mmask16[]){0x5555, 0x3333, 0x0f0f, 0x00ff}[bit]);
        queues &= lanes_with_bank_bit(low_bytes, bit) ^ is_clear;
    }
    return _mm512_reduce_max_epu32(_mm512_max_epu32(count_bits(queues & ~upper), count_bits(queues & upper)));
}

static WgSectorCost price_narrow(const WgWarpLanes *lanes, uint32_t bytes) {
    Halves addresses = load_active(lanes, bytes), distances = least_distances(addresses);
    uint32_t distinct = (uint32_t)__builtin_popcount(first_lanes(distances, 1)),
             lines = (uint32_t)__builtin_popcount(first_lanes(distances, WG_LINE_BYTES));
    return (WgSectorCost){.sectors = (uint32_t)__builtin_popcount(first_lanes(distances, WG_SECTOR_BYTES)),
                          .ideal_sectors = (distinct * bytes + WG_SECTOR_BYTES - 1) / WG_SECTOR_BYTES,
                          .lookups = (lines + WG_LINES_A_LOOKUP - 1) / WG_LINES_A_LOOKUP,
                          .wavefronts = lines == 1 ? 1 : longest_queue(addresses, first_lanes(distances, 4))};
}
#endif

static __attribute__((noinline)) WgSectorCost price_any(const WgWarpLanes *lanes, uint32_t bytes) {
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

static WgSectorCost price(const WgWarpLanes *lanes, uint32_t bytes) {
    if (bytes <= 4 && __builtin_popcount(lanes->active) <= FEW_LANES)
        return price_few(lanes, bytes);
#ifdef __AVX512F__
    if (bytes <= 4)
        return price_narrow(lanes, bytes);
#endif
    return price_any(lanes, bytes);
}

const WgSectorLoops WG_SIMD_NAME(wg_sector_loops) = {.price = price};
