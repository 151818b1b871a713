// The fast path of runs.h. While the same threads go round a loop together at addresses with patterns, whole
// events are held back, and the memo then counts each at once.
#pragma once

#include "check/cost/runs.h"

typedef struct WgLockstep {
    uint32_t pending;
    WgMask mask;
    uint32_t outer_iterations[WG_MAX_WARPS];
    WgAccess *events; // one for each iteration of the longest version
} WgLockstep;

typedef struct WgLockstepListener {
    // Each warp of the event makes `count` requests of the form.
    void (*tell)(const struct WgLockstepListener *self, const WgRequestForm *form, const WgAccess *event,
                 uint32_t count);
    // The threads have parted, so an event that was held must be followed warp by warp after all.
    void (*give_back)(const struct WgLockstepListener *self, const WgAccess *event);
    const WgSassAccess *access;
} WgLockstepListener;

static inline bool wg_lockstep_can_hold(const WgAccess *event) {
    return event->pattern && !event->variables;
}

// Empties the lockstep, unless `event` is its next iteration.
void wg_lockstep_prepare(WgLockstep *lockstep, const WgAccess *event, const WgLockstepListener *listener);
// After that, for an event that it can hold and that continues no warp's own run.
void wg_lockstep_add(WgLockstep *lockstep, const WgAccess *event, const WgLockstepListener *listener);
// The loop has ended.
void wg_lockstep_close(WgLockstep *lockstep, const WgLockstepListener *listener);
