#include "check/cost/lockstep.h"

#include "sim/mask.h"

static void tell_pass(const WgCodeVersion *version, const WgAccess *events,
                      const WgLockstepListener *listener) {
    for (uint32_t iteration = 0; iteration < version->iterations; iteration++) {
        for (const WgRequestForm *form = version->forms; form < version->forms + version->form_count;
             form++) {
            uint32_t count = wg_requests_in(version, form, iteration);
            if (count)
                listener->tell(listener, form, &events[iteration], count);
        }
    }
}

void wg_lockstep_close(WgLockstep *lockstep, const WgLockstepListener *listener) {
    const WgAccess *next = lockstep->events;
    for (uint32_t v = 1; v < listener->access->version_count; v++) {
        const WgCodeVersion *version = &listener->access->versions[v];
        if (lockstep->pending & version->iterations) {
            tell_pass(version, next, listener);
            next += version->iterations;
        }
    }
    lockstep->pending = 0;
}

void wg_lockstep_prepare(WgLockstep *lockstep, const WgAccess *event, const WgLockstepListener *listener) {
    if (!lockstep->pending)
        return;
    uint32_t in_same_outer_iteration = 0;
    WG_EACH_BIT (warp, lockstep->mask.warps)
        in_same_outer_iteration |=
            (uint32_t)(event->outer_iterations[warp] == lockstep->outer_iterations[warp]) << warp;
    if (!in_same_outer_iteration) {
        wg_lockstep_close(lockstep, listener);
        return;
    }
    if (in_same_outer_iteration == lockstep->mask.warps && wg_lockstep_can_hold(event) &&
        event->variable == lockstep->events->variable && wg_mask_equal(event->mask, &lockstep->mask))
        return;
    for (uint32_t i = 0; i < lockstep->pending; i++)
        listener->give_back(listener, &lockstep->events[i]);
    lockstep->pending = 0;
}

void wg_lockstep_add(WgLockstep *lockstep, const WgAccess *event, const WgLockstepListener *listener) {
    if (!lockstep->pending) {
        lockstep->mask = *event->mask;
        memcpy(lockstep->outer_iterations, event->outer_iterations, sizeof lockstep->outer_iterations);
    }
    WgAccess *kept = &lockstep->events[lockstep->pending++];
    *kept = *event;
    kept->mask = &lockstep->mask;
    kept->outer_iterations = lockstep->outer_iterations;
    if (lockstep->pending < listener->access->versions->iterations)
        return;
    tell_pass(listener->access->versions, lockstep->events, listener);
    lockstep->pending = 0;
}
