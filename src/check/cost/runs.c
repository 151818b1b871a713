#include "check/cost/runs.h"

#include "base/lanes.h"

static void leave(WgRun *run, uint32_t lanes) {
    WG_EACH_BIT (lane, lanes)
        run->left_over[lane] = (uint8_t)run->held;
    run->staying &= ~lanes;
}

static void tell_iteration(const WgCodeVersion *version, uint32_t iteration, uint32_t lanes,
                           const uint32_t *addresses, const WgRunListener *listener) {
    for (const WgRequestForm *form = version->forms; form < version->forms + version->form_count; form++) {
        uint32_t count = wg_requests_in(version, form, iteration);
        if (count)
            listener->tell(listener, form, lanes, addresses, count);
    }
}

static void hold(uint32_t *restrict row, uint32_t lanes, uint32_t base, const uint32_t *restrict offsets) {
    for (uint32_t lane = 0; lane < WG_WARP_SIZE; lane++)
        row[lane] ^= (row[lane] ^ (base + offsets[lane])) & (uint32_t)wg_lane_selector(lanes, lane);
}

void wg_run_add(WgRun *run, const WgSharedAccess *access, uint32_t warp, uint16_t variable,
                const WgRunListener *listener) {
    uint32_t lanes = access->mask->lanes[warp];
    if (!wg_run_continues(run, access, warp)) {
        wg_run_close(run, listener);
        run->entered = run->staying = lanes;
        run->lap = access->laps[warp];
    }
    if (!run->held)
        run->variable = variable;
    leave(run, run->staying & ~lanes);
    hold(run->addresses[run->held], lanes, access->base, access->offsets + (size_t)warp * WG_WARP_SIZE);
    const WgCodeVersion *longest = listener->access->versions;
    if (++run->held < longest->iterations)
        return;
    for (uint32_t iteration = 0; iteration < run->held; iteration++)
        tell_iteration(longest, iteration, lanes, run->addresses[iteration], listener);
    run->held = 0;
}

// Each version has half the iterations of the one before, so the bits of a lane's count say which it runs.
static void tell_remainder(const WgRun *run, const WgCodeVersion *version, const WgRunListener *listener) {
    uint32_t size = version->iterations, earlier = ~(2 * size - 1);
    if (run->staying == run->entered) {
        for (uint32_t iteration = 0; run->held & size && iteration < size; iteration++)
            tell_iteration(version, iteration, run->staying,
                           run->addresses[(run->held & earlier) + iteration], listener);
        return;
    }
    uint32_t lanes = 0;
    uint8_t first[WG_WARP_SIZE];
    WG_EACH_BIT (lane, run->entered) {
        uint32_t count = run->staying >> lane & 1 ? run->held : run->left_over[lane];
        lanes |= (uint32_t)((count & size) != 0) << lane;
        first[lane] = (uint8_t)(count & earlier);
    }
    for (uint32_t iteration = 0; lanes && iteration < size; iteration++) {
        uint32_t addresses[WG_WARP_SIZE] = {0};
        WG_EACH_BIT (lane, lanes)
            addresses[lane] = run->addresses[first[lane] + iteration][lane];
        tell_iteration(version, iteration, lanes, addresses, listener);
    }
}

void wg_run_close(WgRun *run, const WgRunListener *listener) {
    for (uint32_t v = 1; run->entered && v < listener->access->version_count; v++)
        tell_remainder(run, &listener->access->versions[v], listener);
    run->entered = run->staying = run->held = 0;
}
