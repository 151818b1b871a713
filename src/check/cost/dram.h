// Counts the distinct sectors that a launch reads and those that it writes, which is what must at least pass
// between the GPU and its memory if the caches hold nothing at the start.
//
// All the instances of the check mark one bitmap for each allocation, and each counts the bits that it set.
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "sim/events.h"

#include <pthread.h>

typedef struct WgSectorMap WgSectorMap;

// What the instances share.
typedef struct WgSectorMaps {
    pthread_mutex_t lock;
    WgMap index;
    WG_VEC(WgSectorMap *) all;
} WgSectorMaps; // starts as {0}, with `lock` set

// What one instruction remembers of the allocation that it touched last.
typedef struct WgSectorCursor {
    WgSectorMap *map;
    uint64_t launch, start, size;
    uint64_t solid_first, solid_end; // sectors that are all marked
    uint64_t gap;                    // one whose word was last seen to have a clear bit there or later
} WgSectorCursor;                    // starts as {0}

typedef struct WgDramCounter {
    WgSectorMaps *maps;
    bool memoise;
    bool marks;                  // otherwise it counts only the allocations; see WgClaimedSectors
    uint64_t launch;             // counts them
    uint64_t sectors, allocated; // that this instance was the first to touch; the latter whole allocations'
    WG_VEC(_Atomic uint64_t *) touched; // the words of which that holds
    struct WgSectorRuns *runs;          // of patterns, by hash; NULL until there is one
    WgArena arena;
} WgDramCounter; // starts as {0}, with `maps`, `memoise` and `marks` set

// False when memory runs out.
bool wg_dram_mark(WgDramCounter *counter, WgSectorCursor *cursor, const WgAccess *access);
// When a launch has ended: the first for each instance that watched it, and then the second.
void wg_dram_end_launch(WgDramCounter *counter);
void wg_sector_maps_trim(WgSectorMaps *maps);
void wg_dram_counter_free(WgDramCounter *counter);
void wg_sector_maps_free(WgSectorMaps *maps);
