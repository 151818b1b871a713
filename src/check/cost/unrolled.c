#include "check/cost/unrolled.h"

void wg_count_fractions(WgCostCheck *cost, WgCounter *counter, const WgAccess *access) {
    const WgCodeVersion *version = counter->assembled.versions;
    WgCarried *carried = wg_carried_by(cost, counter, access->block);
    for (uint32_t f = 0; carried && f < version->form_count; f++) {
        const WgRequestForm *form = &version->forms[f];
        uint32_t whole = form->count / version->iterations, part = form->count % version->iterations, due = 0;
        WG_EACH_BIT (warp, access->mask->warps) {
            uint32_t *owed = &carried->owed[f][warp];
            due |= (uint32_t)(*owed < part) << warp;
            *owed += (*owed < part ? version->iterations : 0) - part;
        }
        if (whole)
            wg_count_warps(cost, counter, access, form, access->mask->warps, whole);
        if (due)
            wg_count_warps(cost, counter, access, form, due, 1);
    }
}

void wg_count_hoisted(WgCostCheck *cost, WgCounter *counter, const WgAccess *access) {
    const WgCodeVersion *version = counter->assembled.versions;
    WgCarried *carried = wg_carried_by(cost, counter, access->block);
    uint32_t due = 0;
    WG_EACH_BIT (warp, carried ? access->mask->warps : 0) {
        if (carried->loaded_in[warp] == access->outer_iterations[warp] &&
            !(access->mask->lanes[warp] & ~carried->loaded[warp]))
            continue;
        carried->loaded[warp] = access->mask->lanes[warp];
        carried->loaded_in[warp] = access->outer_iterations[warp];
        due |= 1u << warp;
    }
    for (uint32_t f = 0; due && f < version->form_count; f++)
        wg_count_warps(cost, counter, access, &version->forms[f], due, version->forms[f].count);
}

// ---- Loops with several versions ----

typedef struct Replay {
    WgRunListener listener;
    WgCostCheck *cost;
    const WgCarried *carried;
    uint32_t warp;
} Replay;

static void count_replayed(const WgRunListener *listener, const WgRequestForm *form, uint32_t lanes,
                           const uint32_t *addresses, uint32_t count) {
    const Replay *replay = (const Replay *)listener;
    replay->cost->sectors.row_step = replay->carried->counter->row_step;
    uint16_t variable = replay->carried->runs[replay->warp].variable;
    wg_count_warp(replay->cost,
                  wg_find_account(replay->cost, replay->carried->counter, form, variable, false),
                  &(WgWarpLanes){replay->warp, lanes, 0, addresses}, count);
}

static Replay replay_of(WgCostCheck *cost, const WgCarried *carried, uint32_t warp) {
    return (Replay){{count_replayed, &carried->counter->assembled, cost->memo.loops}, cost, carried, warp};
}

static void follow_warps(WgCostCheck *cost, WgCarried *carried, const WgAccess *access) {
    if (!carried->runs && !(carried->runs = wg_cost_allocate(cost, WG_MAX_WARPS, sizeof *carried->runs)))
        return;
    uint32_t rows = carried->counter->assembled.versions->iterations;
    WG_EACH_BIT (warp, access->mask->warps) {
        WgLoopRun *run = &carried->runs[warp];
        if (!run->addresses && !((run->left_with = wg_cost_allocate(cost, rows, sizeof *run->left_with)) &&
                                 (run->addresses = wg_cost_allocate(cost, rows, sizeof *run->addresses))))
            return;
        Replay replay = replay_of(cost, carried, warp);
        wg_run_add(run, access, warp, wg_request_variable(access, warp), &replay.listener);
        carried->open_runs |= 1u << warp;
    }
}

static void close_runs(WgCostCheck *cost, WgCarried *carried, uint32_t warps) {
    WG_EACH_BIT (warp, carried->open_runs & warps) {
        Replay replay = replay_of(cost, carried, warp);
        wg_run_close(&carried->runs[warp], &replay.listener);
    }
    carried->open_runs &= ~warps;
}

typedef struct Together {
    WgLockstepListener listener;
    WgCostCheck *cost;
    WgCarried *carried;
} Together;

static void count_together(const WgLockstepListener *listener, const WgRequestForm *form,
                           const WgAccess *event, uint32_t count) {
    const Together *together = (const Together *)listener;
    wg_count_warps(together->cost, together->carried->counter, event, form, event->mask->warps, count);
}

static void follow_apart(const WgLockstepListener *listener, const WgAccess *event) {
    const Together *together = (const Together *)listener;
    follow_warps(together->cost, together->carried, event);
}

static Together together_of(WgCostCheck *cost, WgCarried *carried) {
    return (Together){{count_together, follow_apart, &carried->counter->assembled}, cost, carried};
}

void wg_follow_versions(WgCostCheck *cost, WgCounter *counter, const WgAccess *access) {
    WgCarried *carried = wg_carried_by(cost, counter, access->block);
    if (!carried)
        return;
    WgLockstep *lockstep = &carried->lockstep;
    Together together = together_of(cost, carried);
    wg_lockstep_prepare(lockstep, access, &together.listener);
    bool apart = !cost->memoise || !wg_lockstep_can_hold(access);
    WG_EACH_BIT (warp, carried->open_runs & access->mask->warps)
        apart |= wg_run_continues(&carried->runs[warp], access, warp);
    if (apart) {
        follow_warps(cost, carried, access);
        return;
    }
    close_runs(cost, carried, access->mask->warps);
    if (!lockstep->events)
        lockstep->events =
            wg_cost_allocate(cost, counter->assembled.versions->iterations, sizeof *lockstep->events);
    if (lockstep->events)
        wg_lockstep_add(lockstep, access, &together.listener);
}

void wg_end_loops(WgCostCheck *cost, WgCarried *carried) {
    Together together = together_of(cost, carried);
    if (carried->lockstep.pending)
        wg_lockstep_close(&carried->lockstep, &together.listener);
    close_runs(cost, carried, UINT32_MAX);
}
