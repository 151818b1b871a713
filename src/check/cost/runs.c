#include "check/cost/runs.h"

static void leave(WgRun *run, uint32_t lanes) {
    WG_EACH_BIT (lane, lanes)
        run->trips[lane] = run->iterations;
    run->staying &= ~lanes;
}

bool wg_run_extend(WgRun *run, int32_t stride, uint32_t lanes, uint32_t base, const uint32_t *offsets) {
    if (lanes & ~run->staying)
        return false;
    uint32_t moved = (uint32_t)stride * run->iterations, lane = (uint32_t)__builtin_ctz(lanes);
    if (base + offsets[lane] != run->first[lane] + moved)
        return false;
    leave(run, run->staying & ~lanes);
    run->iterations++;
    return true;
}

void wg_run_open(WgRun *run, uint16_t variable, uint32_t lanes, uint32_t base, const uint32_t *offsets) {
    run->entered = run->staying = lanes;
    run->iterations = 1;
    run->variable = variable;
    for (uint32_t lane = 0; lane < WG_WARP_SIZE; lane++)
        run->first[lane] = base + offsets[lane];
}

// Takes `iterations` from each lane that has that many left, and gives those lanes.
static uint32_t take_pass(WgRun *run, uint32_t iterations) {
    uint32_t lanes = 0;
    WG_EACH_BIT (lane, run->entered)
        if (run->trips[lane] >= iterations) {
            run->trips[lane] -= iterations;
            lanes |= 1u << lane;
        }
    return lanes;
}

// How many of a form's requests fall to the first `done` iterations of a pass.
static uint32_t requests_after(const WgCodeVersion *version, const WgRequestForm *form, uint32_t done) {
    return (done * form->count + version->iterations - 1) / version->iterations;
}

static void replay_pass(WgRun *run, const WgCodeVersion *version, int32_t stride, uint32_t lanes,
                        WgRunRequests *tell, void *context) {
    for (uint32_t done = 0; done < version->iterations; done++) {
        for (const WgRequestForm *form = version->forms; form < version->forms + version->form_count;
             form++) {
            uint32_t count = requests_after(version, form, done + 1) - requests_after(version, form, done);
            if (count)
                tell(context, form, lanes, run->first, count);
        }
        WG_EACH_BIT (lane, lanes)
            run->first[lane] += (uint32_t)stride;
    }
}

void wg_run_close(WgRun *run, const WgLoweredAccess *access, WgRunRequests *tell, void *context) {
    leave(run, run->staying);
    for (uint32_t v = 0; run->entered && v < access->version_count; v++) {
        const WgCodeVersion *version = &access->versions[v];
        for (uint32_t lanes; (lanes = take_pass(run, version->iterations));) {
            replay_pass(run, version, access->stride, lanes, tell, context);
            if (!version->repeats)
                break;
        }
    }
    run->entered = 0;
}
