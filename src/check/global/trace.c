#include "check/global/trace.h"

#include <string.h>

bool wg_layouts_match(const WgLaneLayout *a, const WgLaneLayout *b) {
    return a == b ||
           (a->warps == b->warps && a->threads == b->threads && a->bytes == b->bytes &&
            a->extent == b->extent &&
            !memcmp(a->words, b->words, (size_t)(wg_layout_values(a) - a->words) * sizeof *a->words));
}

WgMask wg_layout_mask(const WgLaneLayout *layout) {
    WgMask mask = {.warps = layout->warps};
    const uint32_t *lanes = layout->words;
    WG_EACH_BIT (warp, layout->warps)
        mask.lanes[warp] = *lanes++;
    return mask;
}

void wg_layout_threads(const WgLaneLayout *layout, uint16_t threads[WG_MAX_THREADS]) {
    const uint32_t *lanes = layout->words;
    WG_EACH_BIT (warp, layout->warps)
        WG_EACH_BIT (lane, *lanes++)
            *threads++ = (uint16_t)(warp * WG_WARP_SIZE + lane);
}

bool wg_steps_add(WgTraceSteps *steps, const WgTrace *trace, size_t index, WgByteRun window) {
    const WgSeries *series = &trace->series[index];
    for (uint32_t i = 0; i < series->count; i++) {
        uint64_t address = wg_series_address(series, i);
        if (series->site && !wg_runs_overlap(window, (WgByteRun){address, address + series->layout->extent}))
            continue;
        if (!WG_PUSH(steps, (WgTraceStep){series->tick + i * series->tick_stride, (uint32_t)index, i}))
            return false;
    }
    return true;
}

static int compare_steps(const void *left, const void *right) {
    const WgTraceStep *a = left, *b = right;
    if (a->tick != b->tick)
        return a->tick < b->tick ? -1 : 1;
    if (a->series != b->series)
        return a->series < b->series ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

void wg_steps_sort(WgTraceSteps *steps) {
    for (size_t i = 1; i < steps->count; i++)
        if (compare_steps(&steps->items[i - 1], &steps->items[i]) > 0) {
            qsort(steps->items, steps->count, sizeof *steps->items, compare_steps);
            return;
        }
}
