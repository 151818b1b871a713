// The short way for global memory. An instruction that comes again with the same pattern, at the same place
// in a line of the same allocation, costs what it did before. So it is only counted, with one look into one
// table, and the counts go to the sites when the launch ends.
#pragma once

#include "base/hash.h"
#include "check/cost/sectors.h"

enum { WG_TALLY_BITS = 10, WG_TALLIES = 1 << WG_TALLY_BITS };

typedef struct WgEventTally {
    uint64_t pattern; // 0 in a free place
    uint64_t region;  // its start
    uint32_t instruction;
    uint8_t start;
    uint16_t count;
    struct WgCounter *counter; // NULL unless it must hear of each event
} WgEventTally;

// What each event of a tally adds, `weight` times.
typedef struct WgTallyPrice {
    WgCostSite *site;
    WgSectorCost cost;
    uint32_t requests, weight;
} WgTallyPrice;

typedef struct WgEventTallies {
    WgEventTally *tallies; // by hash; NULL until there is one
    WgTallyPrice *prices;  // likewise
    WG_VEC(uint16_t) used;
} WgEventTallies; // starts as {0}

// Where an event's tally is, or would be. `start` is the place in a line from which its offsets count.
static inline size_t wg_tally_place(const WgAccess *access, uint32_t start) {
    uint64_t key = access->pattern << 36 ^ (uint64_t)start << 28 ^ access->instruction->id;
    return wg_hash_mix(0, key) >> (64 - WG_TALLY_BITS);
}

// For an event with a pattern; NULL if it has none.
static inline WgEventTally *wg_find_tally(const WgEventTallies *all, const WgAccess *access) {
    uint32_t start = (access->base + (uint32_t)(access->region->start + access->window)) % WG_LINE_BYTES;
    WgEventTally *tally = all->tallies ? &all->tallies[wg_tally_place(access, start)] : NULL;
    if (!tally || tally->pattern != access->pattern || tally->instruction != access->instruction->id ||
        tally->start != start || tally->region != access->region->start)
        return NULL;
    return tally;
}

// Gives NULL, with nothing counted, unless it has a tally with room.
static inline const WgEventTally *wg_tally_event(const WgEventTallies *all, const WgAccess *access) {
    WgEventTally *tally = wg_find_tally(all, access);
    if (!tally || tally->count == UINT16_MAX)
        return NULL;
    tally->count++;
    return tally;
}

// For an event that has been counted at this price, and whose `base` is an address. False when memory runs
// out.
bool wg_open_tally(WgEventTallies *all, const WgAccess *access, WgTallyPrice price,
                   struct WgCounter *counter);
// Adds the tallies to their sites, and forgets them.
void wg_settle_tallies(WgEventTallies *all);
void wg_event_tallies_free(WgEventTallies *all);
