// What a kernel's code can do to order its accesses. The race check pays only for what is there.
#pragma once

#include "check/check.h"

typedef struct WgTraits {
    bool copies; // cp.async
    bool bulk;   // bulk copies and stores
    bool mma;    // wgmma
    bool mbarriers;
    bool flags;      // fences, or accesses that acquire or release
    bool meetings;   // barriers of a warp, or with a count
    bool pipelines;  // a cuda::pipeline with shared state
    uint32_t groups; // one more than the most that any wait leaves pending
} WgTraits;

WgTraits wg_race_traits(const WgCheckContext *context);
