// Order through strong accesses, between clusters too: flags, counters and locks.
#pragma once

#include "base/bit_set.h"
#include "check/global/trace.h"
#include "check/race/flags.h"

// What all clusters share.
typedef struct WgHandOffs {
    WgViewPool *views;        // NULL where nothing orders clusters
    const WgBitSet *observed; // the cells that some strong read looks at; writes to others hand nothing off
    uint32_t cell_shift;
    WgMap locations;
    WgArena arena;
    bool failed;
} WgHandOffs;

void wg_hand_offs_clear(WgHandOffs *hand_offs);

// One cluster's part.
typedef struct WgClusterOrder {
    WgOrdering ordering;
    uint32_t number;
    WG_VEC(struct WgHeldLock) locks;   // by thread; empty until one is taken
    WG_VEC(struct WgArrival) arrivals; // likewise, until the first atomic
    WgClock *carrier;                  // of the views that it last read
    WgClock *releasing;                // what the lanes so far have released at ...
    struct WgHandOff *location;        // ... this one, or NULL
    uint64_t viewed_version;           // of the clock that it last released, with its view
    const WgViews *view;
} WgClusterOrder; // starts as {0}

bool wg_cluster_order_reset(WgClusterOrder *order, uint32_t number, const WgCheckContext *context,
                            const WgKernelSurvey *survey, WgViewPool *views);
void wg_cluster_order_free(WgClusterOrder *order);
void wg_cluster_order_sync(WgClusterOrder *order, const WgSync *sync);

// One thread's part in a step of a series.
typedef struct WgLaneAccess {
    const WgSeries *series;
    uint32_t index; // of the step, in its series
    uint32_t lane;  // among the layout's threads
    uint32_t thread;
    uint64_t address;
} WgLaneAccess;

// A strong access reads, then touches its cells, then writes; and after the step's last lane comes the flush.
void wg_hand_off_read(WgHandOffs *hand_offs, WgClusterOrder *order, const WgLaneAccess *access);
void wg_hand_off_write(WgHandOffs *hand_offs, WgClusterOrder *order, const WgLaneAccess *access);
void wg_hand_off_flush(WgHandOffs *hand_offs, WgClusterOrder *order);
// The thread touches a cell that a lock may be meant to guard.
void wg_hand_off_touch(WgClusterOrder *order, const WgLaneAccess *access);
