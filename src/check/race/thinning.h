// Spares the detector the lanes that can tell it nothing new, where addresses follow the data.
//
// In a kernel whose only synchronisation is the barrier of the whole block, any two threads are unordered
// within an interval. So once an instruction has touched a cell from two warps, and three threads have stored
// three values there, any other access races with one of those in the worst way, and more visits add nothing.
#pragma once

#include "base/map.h"
#include "check/race/step.h"

typedef struct WgThinning {
    WgMap tables; // by call site
    WgArena arena;
    uint32_t interval;
} WgThinning; // starts as {0}

void wg_thinning_free(WgThinning *thinning);

static inline void wg_thinning_start(WgThinning *thinning) {
    thinning->interval++;
}

// Sets `news` to the threads of the access that the detector needs. `end` is that of the block's memory.
void wg_thin(WgThinning *thinning, const WgAccess *access, const WgInstruction *call, uint32_t end,
             WgMask *news);
