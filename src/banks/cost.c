// The cost of an access, fast; phases.c is its reference version.
//
// An aligned value covers a fixed group of banks, so banks can be counted in groups as wide as the value.
// On every generation but 1.x, phases times groups is at most 32. Each lane thus gets a 14-bit key,
//
//      13          5 4               0
//     |     row     | phase  | group  |      the low five bits are its "queue"
//
// and a phase's ways are the distinct keys in its longest queue.
#include "banks/phases.h"
#include "base/bits.h"

#include <string.h>

enum {
    QUEUE_BITS = 5,
    QUEUES = 1 << QUEUE_BITS,
    ROW_BITS = 9,
    KEYS = QUEUES << ROW_BITS,
    CHUNK = 8, // queues; a phase has one, two or four chunks
    LONGEST_STRIDE = 1 << 20,
};

typedef uint8_t LengthVector __attribute__((vector_size(2 * CHUNK)));
typedef uint64_t ChunkVector __attribute__((vector_size(2 * CHUNK)));

typedef union Lengths {
    uint8_t queue[QUEUES];
    LengthVector vector[2];
} Lengths;

typedef struct Keys {
    uint32_t lane[WG_WARP_LANES];
} Keys;

typedef struct Geometry {
    unsigned group_shift; // address to group of banks
    unsigned group_bits;
    unsigned row_shift;
    unsigned phase_shift; // lane to phase
} Geometry;

static bool pairs_with(const WgWarpAccess *access, unsigned distance) {
    uint32_t lower_lanes = distance == 1 ? 0x55555555 : 0x33333333;
    WG_EACH_BIT (lane, access->active & access->active >> distance & lower_lanes)
        if ((access->address[lane] ^ access->address[lane + distance]) >= access->bytes)
            return false;
    return true;
}

static Geometry geometry_of(const WgBankRule *rule, const WgWarpAccess *access) {
    bool paired = access->bytes > 4 && access->op == WG_BANK_LOAD && rule->pairs_loads &&
                  (pairs_with(access, 1) || pairs_with(access, 2));
    unsigned group_shift = __builtin_ctz(WG_MAX(access->bytes, rule->bank_bytes));
    return (Geometry){.group_shift = group_shift,
                      .group_bits = __builtin_ctz(rule->banks * rule->bank_bytes) - group_shift,
                      .row_shift = __builtin_ctz(rule->row_bytes),
                      .phase_shift =
                          __builtin_ctz(rule->phase_lanes[wg_bank_size_class(access->bytes)]) + paired};
}

// Inactive lanes repeat an active lane's key. False when the rows are too far apart for a key.
static bool make_keys(const WgWarpAccess *access, Geometry geometry, Keys *keys) {
    unsigned first = __builtin_ctz(access->active);
    uint32_t group_mask = (1u << geometry.group_bits) - 1, beyond = 0;
    uint32_t lowest_row = (access->address[first] >> geometry.row_shift) - (1u << ROW_BITS) / 2;
    // A phase has at least CHUNK lanes.
#pragma GCC unroll 4
    for (unsigned start = 0; start < WG_WARP_LANES; start += CHUNK) {
        uint32_t phase = start >> geometry.phase_shift << geometry.group_bits;
        for (unsigned lane = start; lane < start + CHUNK; lane++) {
            uint32_t address = access->address[lane], row = (address >> geometry.row_shift) - lowest_row;
            keys->lane[lane] = row << QUEUE_BITS | phase | (address >> geometry.group_shift & group_mask);
            beyond |= row;
        }
    }
    if (access->active != UINT32_MAX) {
        WG_EACH_BIT (lane, ~access->active)
            keys->lane[lane] = keys->lane[first];
        beyond = 0;
        WG_EACH_BIT (lane, access->active)
            beyond |= (access->address[lane] >> geometry.row_shift) - lowest_row;
    }
    return beyond >> ROW_BITS == 0;
}

// Into registers, ahead of the stores that use them: on a machine hardened against speculation, a load waits
// for the addresses of all earlier stores.
static inline void read_chunk(const volatile uint32_t *keys, uint32_t *chunk) {
#pragma GCC unroll 8
    for (unsigned i = 0; i < CHUNK; i++)
        chunk[i] = keys[i];
}

// Each lane signs for its key, and of those that share one only the last counts. Entries of the table that
// nobody signed are never read, so it is not cleared.
static void count_keys(const Keys *keys, Lengths *lengths) {
    uint8_t signed_by[KEYS];
    uint32_t chunk[CHUNK];
#pragma GCC unroll 4
    for (unsigned start = 0; start < WG_WARP_LANES; start += CHUNK) {
        read_chunk(keys->lane + start, chunk);
#pragma GCC unroll 8
        for (unsigned i = 0; i < CHUNK; i++)
            signed_by[chunk[i]] = (uint8_t)(start + i);
    }
#pragma GCC unroll 4
    for (unsigned start = 0; start < WG_WARP_LANES; start += CHUNK) {
        read_chunk(keys->lane + start, chunk);
#pragma GCC unroll 8
        for (unsigned i = 0; i < CHUNK; i++)
            lengths->queue[chunk[i] % QUEUES] += signed_by[chunk[i]] == start + i;
    }
}

// Leaves the longest of each chunk in its first queue, on a little-endian processor as CUDA needs.
static void fold_chunks(Lengths *lengths) {
    for (unsigned i = 0; i < 2; i++) {
#pragma GCC unroll 3
        for (unsigned bits = 32; bits >= 8; bits /= 2) {
            ChunkVector chunks = (ChunkVector)lengths->vector[i];
            LengthVector own = (LengthVector)chunks, other = (LengthVector)(chunks >> bits);
            lengths->vector[i] = own ^ ((own ^ other) & (LengthVector)(other > own));
        }
    }
}

static uint32_t longest_queue(const Lengths *folded, unsigned first, unsigned count) {
    uint8_t longest = 0;
    for (unsigned queue = first; queue < first + count; queue += CHUNK)
        longest = WG_MAX(longest, folded->queue[queue]);
    return longest;
}

// The ways of every phase, if all lanes rise by one stride of whole groups; otherwise 0. Such lanes go round
// the groups that the stride's power of two leaves.
static uint32_t strided_ways(const WgWarpAccess *access, Geometry geometry) {
    const uint32_t *address = access->address;
    uint32_t stride = address[1] - address[0], uneven = 0;
    if (access->active != UINT32_MAX || stride - 1 >= LONGEST_STRIDE || address[2] - address[1] != stride ||
        (unsigned)__builtin_ctz(stride) < geometry.group_shift ||
        geometry.group_shift + geometry.group_bits != geometry.row_shift)
        return 0;
    for (unsigned lane = 0; lane < WG_WARP_LANES / 2; lane++)
        uneven |=
            (address[lane + 1] - address[lane] - stride) | (address[lane + 16] - address[lane + 15] - stride);
    unsigned skipped_bits = WG_MIN(__builtin_ctz(stride) - geometry.group_shift, geometry.group_bits);
    return uneven ? 0 : WG_MAX(1u << geometry.phase_shift >> (geometry.group_bits - skipped_bits), 1);
}

// False when the rows are too far apart.
static bool measure_queues(const WgBankRule *rule, const WgWarpAccess *access, Geometry geometry,
                           Lengths *lengths) {
    Keys keys;
    if (!make_keys(access, geometry, &keys))
        return false;
    if (wg_bank_lanes_queue(rule, access->op))
        WG_EACH_BIT (lane, access->active)
            lengths->queue[keys.lane[lane] % QUEUES]++;
    else
        count_keys(&keys, lengths);
    fold_chunks(lengths);
    return true;
}

WgBankCost wg_bank_cost(const WgArch *arch, const WgWarpAccess *access) {
    const WgBankRule *rule = arch->rule;
    if (!access->active || !wg_bank_size_is_valid(access->bytes))
        return (WgBankCost){0};
    if (rule->broadcast == WG_BROADCAST_ONE_WORD)
        return wg_bank_cost_plain(arch, access);
    Geometry geometry = geometry_of(rule, access);
    uint32_t strided = strided_ways(access, geometry);
    Lengths lengths = {0};
    if (!strided && !measure_queues(rule, access, geometry, &lengths))
        return wg_bank_cost_plain(arch, access);

    WgBankCost cost = {0};
    unsigned phase_lanes = 1u << geometry.phase_shift, groups = 1u << geometry.group_bits;
    for (unsigned lane = 0, queue = 0; lane < WG_WARP_LANES; lane += phase_lanes, queue += groups) {
        if (!(access->active & wg_lane_range(lane, phase_lanes)))
            continue;
        uint32_t ways = strided ? strided : longest_queue(&lengths, queue, groups);
        ways += rule->extra_ways[wg_bank_size_class(access->bytes)];
        cost.wavefronts += ways;
        cost.conflicts += ways - 1;
        cost.ways = WG_MAX(cost.ways, ways);
    }
    if (access->op == WG_BANK_COMPARE_SWAP)
        cost.wavefronts *= 2;
    cost.best_ways = cost.ways;
    return cost;
}
