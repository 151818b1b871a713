#include "check/race/widen.h"

enum { MAX_DISTANCE = 8, FREE_FAILURES = 64 };

// An earlier access of the interval with all the lanes of step `index` and more, at the same addresses.
static const WgAccess *find_cover(const WgWidening *widening, size_t index) {
    const WgAccess *access = widening->steps.items[index].access;
    for (size_t i = index > MAX_DISTANCE ? index - MAX_DISTANCE : 0; i < index; i++) {
        const WgRaceStep *earlier = &widening->steps.items[i];
        if (earlier->type == WG_STEP_ACCESS && earlier->access->pattern &&
            earlier->access->pattern != access->pattern && earlier->access->bytes == access->bytes &&
            wg_access_covers(earlier->access, access))
            return earlier->access;
    }
    return NULL;
}

static bool widen_step(WgWidening *widening, size_t index, WgStore *store) {
    WgRaceStep *step = &widening->steps.items[index];
    const WgAccess *cover =
        step->type == WG_STEP_ACCESS && !step->access->async ? find_cover(widening, index) : NULL;
    WgAccess *wide = cover ? wg_store_take(store, sizeof *wide) : NULL;
    if (!wide)
        return wg_race_memo_can_hold(step);
    *wide = *cover;
    wide->instruction = step->access->instruction;
    wide->kind = step->access->kind;
    wide->async = WG_SYNCHRONOUS;
    step->access = wide;
    step->widened = true;
    return true;
}

static bool pass_prefilter(WgPrefilter *prefilter, const WgRaceStep *steps, size_t count) {
    wg_prefilter_start(prefilter);
    for (size_t i = 0; i < count; i++)
        if (steps[i].type == WG_STEP_ACCESS && !wg_prefilter_pass(prefilter, steps[i].access))
            return false;
    return true;
}

static bool pass_warp_prefilter(WgWarpPrefilter *prefilter, const WgRaceStep *steps, size_t count) {
    wg_warp_prefilter_start(prefilter, prefilter->shift);
    for (size_t i = 0; i < count; i++)
        if (!wg_warp_prefilter_pass(prefilter, &steps[i]))
            return false;
    return true;
}

bool wg_widen_interval(WgWidening *widening, const WgRaceMemoNode *at, WgLog *log, size_t recalled,
                       WgPrefilter *prefilter, WgWarpPrefilter *warp_prefilter) {
    size_t count = log->entries.count;
    if (widening->failures > FREE_FAILURES + widening->successes || !WG_RESERVE(&widening->steps, count))
        return false;
    WgRaceStep *steps = widening->steps.items;
    for (size_t i = recalled; i-- > 0; at = at->parent)
        steps[i] = at->step;
    for (size_t i = recalled; i < count; i++) {
        steps[i] = *log->entries.items[i].step;
        if (!widen_step(widening, i, &log->store))
            return false;
    }
    bool passes = warp_prefilter ? pass_warp_prefilter(warp_prefilter, steps, count)
                                 : pass_prefilter(prefilter, steps, count);
    widening->successes += passes;
    widening->failures += !passes;
    return passes;
}
