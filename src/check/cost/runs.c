#include "check/cost/runs.h"

#include <string.h>

static void leave(WgLoopRun *run, uint32_t lanes) {
    run->left_with[run->pending] |= lanes;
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

void wg_run_add(WgLoopRun *run, const WgAccess *access, uint32_t warp, uint16_t variable,
                const WgRunListener *listener) {
    uint32_t lanes = access->mask->lanes[warp];
    if (!wg_run_continues(run, access, warp)) {
        wg_run_close(run, listener);
        run->entered = run->staying = lanes;
        run->outer_iteration = access->outer_iterations[warp];
    }
    if (!run->pending)
        run->variable = variable;
    leave(run, run->staying & ~lanes);
    listener->loops->blend(run->addresses[run->pending], lanes, access->base,
                           access->offsets + (size_t)warp * WG_WARP_SIZE);
    const WgCodeVersion *longest = listener->access->versions;
    if (++run->pending < longest->iterations)
        return;
    for (uint32_t iteration = 0; iteration < run->pending; iteration++)
        tell_iteration(longest, iteration, lanes, run->addresses[iteration], listener);
    run->pending = 0;
}

// Each version has half the iterations of the one before, so the bits of a lane's count say which it runs,
// and the higher ones how many iterations it has behind it by then.
static void tell_remainder(const WgLoopRun *run, const WgCodeVersion *version,
                           const WgRunListener *listener) {
    uint32_t size = version->iterations, longest = listener->access->versions->iterations;
    for (uint32_t iteration = 0; iteration < size; iteration++) {
        uint32_t all = 0, *addresses = NULL, gathered[WG_WARP_SIZE];
        for (uint32_t behind = 0; behind < longest; behind += 2 * size) {
            uint32_t lanes = 0, *row = run->addresses[behind + iteration];
            for (uint32_t pending = behind + size; pending < behind + 2 * size; pending++)
                lanes |= run->left_with[pending];
            if (lanes && all) {
                addresses = addresses == gathered ? gathered : memcpy(gathered, addresses, sizeof gathered);
                listener->loops->blend(gathered, lanes, 0, row);
            } else if (lanes) {
                addresses = row;
            }
            all |= lanes;
        }
        if (!all)
            return;
        tell_iteration(version, iteration, all, addresses, listener);
    }
}

void wg_run_close(WgLoopRun *run, const WgRunListener *listener) {
    if (!run->entered)
        return;
    leave(run, run->staying);
    for (uint32_t v = 1; v < listener->access->version_count; v++)
        tell_remainder(run, &listener->access->versions[v], listener);
    memset(run->left_with, 0, listener->access->versions->iterations * sizeof *run->left_with);
    run->entered = run->staying = run->pending = 0;
}
