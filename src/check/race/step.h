// An event, as the log and the memo keep it.
#pragma once

#include "sim/mask.h"

typedef enum WgStepType {
    WG_STEP_ACCESS,
    WG_STEP_RANGE_ACCESS,
    WG_STEP_GLOBAL_ACCESS,
    WG_STEP_SYNC
} WgStepType;

typedef struct WgRaceStep {
    WgStepType type;
    bool widened;              // it stands for any access with some of its lanes; see widen.h
    const WgInstruction *call; // of its call site
    union {
        const WgAccess *access;
        const WgSync *sync;
    };
} WgRaceStep;

// Memory for copies of events. It never moves, and pages that are not used cost nothing.
typedef struct WgStore {
    uint8_t *bytes;
    size_t used, capacity;
} WgStore; // starts as {.capacity = ...}

// NULL when the store is full. The race check then does without, so it is no error if memory runs out.
void *wg_store_take(WgStore *store, size_t size);
void wg_store_free(WgStore *store);

// Makes the step point to a copy of its event. A copy of an access reads what it `stored` from its
// `stored_context`, which has the bytes of each thread of its span, or if that is NULL from its `memory`. It
// shares the offsets of `like`, an access that covers it, unless that is NULL.
bool wg_step_keep(WgRaceStep *step, WgStore *store, const WgAccess *like);

// Whether each thread of `access` is in `cover` too, with the same address.
bool wg_access_covers(const WgAccess *cover, const WgAccess *access);

// Copies bytes `skipped` to `skipped + size`, and gives a pointer through which they have the same indices.
const uint8_t *wg_store_slice(WgStore *store, const void *bytes, size_t skipped, size_t size);

// The threads from a mask's first warp to the end of its last.
typedef struct WgThreadSpan {
    uint32_t first, count;
} WgThreadSpan;

static inline WgThreadSpan wg_thread_span(const WgMask *mask) {
    uint32_t first = (uint32_t)__builtin_ctz(mask->warps), end = wg_warps_end(mask->warps);
    return (WgThreadSpan){first * WG_WARP_SIZE, (end - first) * WG_WARP_SIZE};
}

// Addresses from `start` up to `end`.
typedef struct WgHull {
    uint32_t start, end;
} WgHull;

#define WG_EMPTY_HULL ((WgHull){UINT32_MAX, 0})

static inline WgHull wg_hull_of(const WgAccess *access) {
    return (WgHull){access->lowest, access->highest + access->bytes};
}

static inline WgHull wg_hull_join(WgHull a, WgHull b) {
    return (WgHull){WG_MIN(a.start, b.start), WG_MAX(a.end, b.end)};
}

static inline bool wg_hulls_overlap(WgHull a, WgHull b) {
    return a.start < b.end && b.start < a.end;
}
