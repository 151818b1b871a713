// Which clusters of a large grid get checked. Without clusters, each block is one.
#pragma once

#include "base/map.h"
#include "sim/events.h"

typedef struct WgSample {
    WgMap chosen;
} WgSample; // starts as {0}

// Chooses `count` clusters, fewer than `grid` has: the first, the last, the other corners, the middles of the
// edges and faces, then others by `seed`. False when memory runs out.
bool wg_sample_choose(WgSample *sample, WgDim3 grid, uint64_t count, uint64_t seed);
bool wg_sample_has(const WgSample *sample, uint64_t index);
void wg_sample_free(WgSample *sample);

static inline uint64_t wg_volume(WgDim3 size) {
    return (uint64_t)size.x * size.y * size.z;
}
