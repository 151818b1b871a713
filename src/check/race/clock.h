// Vector clocks. Threads that have met know the same, so they share one clock, which is copied on writing.
#pragma once

#include "base/vec.h"
#include "check/race/views.h"

typedef struct WgClock {
    uint32_t references;
    uint64_t version; // new with each change, and never 0
    struct WgClock *next_free;
    const WgViews *views; // only where races in global memory are judged
    WgTime times[];
} WgClock;

// When memory runs out, `failed` is set and clocks stop changing.
typedef struct WgClocks {
    uint32_t width; // a multiple of 32
    WgClock *zero, *spare, *free;
    WG_VEC(WgClock *) all;
    uint64_t versions;
    WgViewPool *view_pool; // NULL unless clocks have views
    bool failed;
} WgClocks; // starts as {0}

// Takes back every clock.
bool wg_clocks_reset(WgClocks *clocks, uint32_t width);
void wg_clocks_free(WgClocks *clocks);

// A holder is a pointer that counts as a reference. It starts at `clocks->zero`, which is not counted.
static inline void wg_clock_assign(WgClocks *clocks, WgClock **holder, WgClock *clock) {
    WgClock *old = *holder;
    *holder = clock;
    clock->references++;
    if (old != clocks->zero && --old->references == 0) {
        old->next_free = clocks->free;
        clocks->free = old;
    }
}

// Makes the holder's clock its own, and gives the times to change.
WgTime *wg_clock_edit(WgClocks *clocks, WgClock **holder);
// Raises each of the holder's times, and its views, to the other's.
void wg_clock_join(WgClocks *clocks, WgClock **holder, WgClock *other);
// Adds to the holder's views.
void wg_clock_learn(WgClocks *clocks, WgClock **holder, const WgViews *views);
// Lowers each of `times` to the clock's.
void wg_clock_meet(const WgClocks *clocks, WgTime *times, const WgClock *clock);
