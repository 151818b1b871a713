// What a thread knows of other clusters: for each, a copy of a clock that was released there.
//
// A look-back scan or a lock makes every block know of all the earlier ones, so views never change and share
// their parts: a tree by cluster, whose leaves are clocks as runs of equal times. NULL knows nothing.
#pragma once

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>

typedef int32_t WgTime; // signed, because every processor compares those in vectors

typedef struct WgViews WgViews;

enum { WG_REMEMBERED_JOINS = 4096 };

// When memory runs out, `failed` is set and results know too little.
typedef struct WgViewPool {
    WgArena arena;
    uint32_t depth, width;
    struct {
        const WgViews *a, *b, *joined;
    } joins[WG_REMEMBERED_JOINS];
    struct WgTimeRun *runs; // room for one leaf
    bool failed;
} WgViewPool;

// For clusters numbered from 0, whose clocks have `width` agents.
bool wg_view_pool_init(WgViewPool *pool, uint32_t cluster_count, uint32_t width);
void wg_view_pool_free(WgViewPool *pool);

const WgViews *wg_view_of_clock(WgViewPool *pool, uint32_t cluster, const WgTime *times);
// Gives one of the two where it knows all that the other does.
const WgViews *wg_views_join(WgViewPool *pool, const WgViews *a, const WgViews *b);
// The first of the agents from `first` up to `end` that is not known at that time, or `end`.
uint32_t wg_views_first_unknown(const WgViewPool *pool, const WgViews *views, uint32_t cluster,
                                uint32_t first, uint32_t end, WgTime time);
