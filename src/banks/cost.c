// The cost of an access, fast; phases.c is its plain twin.
//
// An aligned value covers a fixed group of banks, so banks can be counted in groups as wide as the value.
// On every generation but 1.x, phases times groups is at most 32. Each lane thus gets a 16-bit key,
//
//      15          5 4               0
//     |     row     | phase  | group  |      the low five bits are its "queue"
//
// and a phase's ways are the distinct keys in its longest queue. Keys are compared eight at a time.
#include "banks/phases.h"
#include "base/bits.h"

#include <string.h>

enum {
    QUEUE_BITS = 5,
    QUEUES = 1 << QUEUE_BITS,
    ROW_BITS = 11,
    VECTOR_LANES = 8,
    VECTORS = WG_WARP_LANES / VECTOR_LANES
};

typedef int16_t KeyVector __attribute__((vector_size(2 * VECTOR_LANES)));

typedef union Keys {
    uint16_t lane[WG_WARP_LANES];
    KeyVector vector[VECTORS];
} Keys;

typedef struct Geometry {
    unsigned group_shift; // address to group of banks
    unsigned group_bits;
    unsigned row_shift;
    unsigned phase_shift; // lane to phase
} Geometry;

static const Keys lane_numbers = {{0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                                   16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31}};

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
    uint32_t group_mask = (1u << geometry.group_bits) - 1, spread = 0;
    for (unsigned lane = 0; lane < WG_WARP_LANES; lane++) {
        uint32_t address = access->address[lane];
        keys->lane[lane] =
            address >> geometry.row_shift << QUEUE_BITS | (address >> geometry.group_shift & group_mask);
        spread |= address ^ access->address[first];
    }
    for (unsigned i = 0; i < VECTORS; i++)
        keys->vector[i] |= lane_numbers.vector[i] >> geometry.phase_shift << geometry.group_bits;
    if (access->active != UINT32_MAX) {
        WG_EACH_BIT (lane, ~access->active)
            keys->lane[lane] = keys->lane[first];
        spread = 0;
        WG_EACH_BIT (lane, access->active)
            spread |= access->address[lane] ^ access->address[first];
    }
    return spread >> geometry.row_shift >> ROW_BITS == 0;
}

// Most accesses end here: every active lane has a queue to itself.
static bool queues_differ(const Keys *keys, uint32_t active) {
    uint32_t taken = 0;
#pragma GCC unroll 32
    for (unsigned lane = 0; lane < WG_WARP_LANES; lane++)
        taken |= 1u << keys->lane[lane] % QUEUES;
    return taken == UINT32_MAX ||
           (active != UINT32_MAX && __builtin_popcount(taken) == __builtin_popcount(active));
}

// -1 for each lane whose key an earlier lane has too, else 0.
static void mark_repeats(const Keys *keys, Keys *repeats) {
    KeyVector marks[VECTORS] = {0};
#pragma GCC unroll 32
    for (int16_t lane = 0; lane < WG_WARP_LANES - 1; lane++) {
        int16_t key = (int16_t)keys->lane[lane];
        unsigned own = lane / VECTOR_LANES;
        marks[own] |= (keys->vector[own] == key) & (lane_numbers.vector[own] > lane);
#pragma GCC unroll 4
        for (unsigned later = own + 1; later < VECTORS; later++)
            marks[later] |= keys->vector[later] == key;
    }
    memcpy(repeats, marks, sizeof marks);
}

static void count_queues(const Keys *keys, uint32_t active, bool lanes_queue, uint8_t lengths[QUEUES]) {
    if (lanes_queue) {
        WG_EACH_BIT (lane, active)
            lengths[keys->lane[lane] % QUEUES]++;
        return;
    }
    Keys repeats;
    mark_repeats(keys, &repeats);
#pragma GCC unroll 32
    for (unsigned lane = 0; lane < WG_WARP_LANES; lane++)
        lengths[keys->lane[lane] % QUEUES] += 1 + repeats.lane[lane];
}

static uint32_t longest_queue(const uint8_t *lengths, unsigned count) {
    uint8_t longest = 0;
    for (unsigned first = 0; first < count; first += VECTOR_LANES)
#pragma GCC unroll 8
        for (unsigned i = 0; i < VECTOR_LANES; i++)
            longest = WG_MAX(longest, lengths[first + i]);
    return longest;
}

WgBankCost wg_bank_cost(const WgArch *arch, const WgWarpAccess *access) {
    const WgBankRule *rule = arch->rule;
    if (!access->active || !wg_bank_size_is_valid(access->bytes))
        return (WgBankCost){0};
    if (rule->broadcast == WG_BROADCAST_ONE_WORD)
        return wg_bank_cost_plain(arch, access);
    Geometry geometry = geometry_of(rule, access);
    Keys keys;
    if (!make_keys(access, geometry, &keys))
        return wg_bank_cost_plain(arch, access);

    uint8_t lengths[QUEUES] = {0};
    bool conflict_free = queues_differ(&keys, access->active);
    if (!conflict_free)
        count_queues(&keys, access->active, wg_bank_lanes_queue(rule, access->op), lengths);

    WgBankCost cost = {0};
    unsigned phase_lanes = 1u << geometry.phase_shift, groups = 1u << geometry.group_bits;
    for (unsigned lane = 0, queue = 0; lane < WG_WARP_LANES; lane += phase_lanes, queue += groups) {
        if (!(access->active & wg_lane_range(lane, phase_lanes)))
            continue;
        uint32_t ways = conflict_free ? 1 : longest_queue(&lengths[queue], groups);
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
