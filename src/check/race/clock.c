#include "check/race/clock.h"

#include "base/bits.h"

#include <stdlib.h>
#include <string.h>

// Loops over a fixed number of times become vector code.
enum { CHUNK = 32 };

static WgClock *allocate(const WgClocks *clocks) {
    return calloc(1, sizeof(WgClock) + clocks->width * sizeof(WgTime));
}

void wg_clocks_free(WgClocks *clocks) {
    for (size_t i = 0; i < clocks->all.count; i++)
        free(clocks->all.items[i]);
    free(clocks->all.items);
    free(clocks->zero);
    free(clocks->spare);
    clocks->all.items = NULL;
    clocks->all.count = clocks->all.capacity = 0;
    clocks->zero = clocks->spare = clocks->free = NULL;
    clocks->width = 0;
}

bool wg_clocks_reset(WgClocks *clocks, uint32_t width) {
    if (width != clocks->width) {
        wg_clocks_free(clocks);
        clocks->width = width;
        clocks->zero = allocate(clocks);
        clocks->spare = allocate(clocks);
        clocks->failed |= !clocks->zero || !clocks->spare;
        if (clocks->zero)
            clocks->zero->version = ++clocks->versions;
    }
    clocks->free = NULL;
    for (size_t i = 0; i < clocks->all.count; i++) {
        clocks->all.items[i]->next_free = clocks->free;
        clocks->free = clocks->all.items[i];
    }
    return !clocks->failed;
}

static WgClock *take(WgClocks *clocks) {
    WgClock *clock = clocks->free;
    if (clock) {
        clocks->free = clock->next_free;
        return clock;
    }
    clock = allocate(clocks);
    if (clock && WG_PUSH(&clocks->all, clock))
        return clock;
    free(clock);
    clocks->failed = true;
    return NULL;
}

WgTime *wg_clock_edit(WgClocks *clocks, WgClock **holder) {
    if (*holder != clocks->zero && (*holder)->references == 1) {
        (*holder)->version = ++clocks->versions;
        return (*holder)->times;
    }
    WgClock *copy = take(clocks);
    if (!copy)
        return clocks->spare->times;
    copy->references = 0;
    copy->views = (*holder)->views;
    copy->version = ++clocks->versions;
    memcpy(copy->times, (*holder)->times, clocks->width * sizeof(WgTime));
    wg_clock_assign(clocks, holder, copy);
    return copy->times;
}

static bool covers(uint32_t width, const WgTime *times, const WgTime *other) {
    for (const WgTime *end = times + width; times < end; times += CHUNK, other += CHUNK) {
        int behind = 0;
        for (int i = 0; i < CHUNK; i++)
            behind |= -(times[i] < other[i]);
        if (behind)
            return false;
    }
    return true;
}

static void raise_times(uint32_t width, WgTime *restrict times, const WgTime *restrict other) {
    for (const WgTime *end = times + width; times < end; times += CHUNK, other += CHUNK)
        for (int i = 0; i < CHUNK; i++)
            times[i] = WG_MAX(times[i], other[i]);
}

static void set_views(WgClocks *clocks, WgClock **holder, const WgViews *views) {
    if (views != (*holder)->views && wg_clock_edit(clocks, holder) != clocks->spare->times)
        (*holder)->views = views;
}

void wg_clock_join(WgClocks *clocks, WgClock **holder, WgClock *other) {
    if (*holder == other || other == clocks->zero)
        return;
    const WgViews *views = wg_views_join(clocks->view_pool, (*holder)->views, other->views);
    if (*holder == clocks->zero ||
        (views == other->views && covers(clocks->width, other->times, (*holder)->times)))
        wg_clock_assign(clocks, holder, other);
    else if (!covers(clocks->width, (*holder)->times, other->times))
        raise_times(clocks->width, wg_clock_edit(clocks, holder), other->times);
    set_views(clocks, holder, views);
}

void wg_clock_learn(WgClocks *clocks, WgClock **holder, const WgViews *views) {
    set_views(clocks, holder, wg_views_join(clocks->view_pool, (*holder)->views, views));
}

void wg_clock_meet(const WgClocks *clocks, WgTime *times, const WgClock *clock) {
    for (uint32_t i = 0; i < clocks->width; i++)
        times[i] = WG_MIN(times[i], clock->times[i]);
}
