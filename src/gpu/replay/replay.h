// Runs some blocks of a launch on the CPU, with every check, before the GPU runs all of them.
#pragma once

#include "gpu/replay/maps.h"
#include "gpu/subject.h"

typedef struct WgReplay {
    const WgSubject *subject;
    const WgPendingLaunch *launch;
    const WgTensorMaps *maps;
    uint64_t blocks; // at least so many, if the grid has them
    double seconds;  // that it may take
    uint64_t serial;
} WgReplay;

typedef enum WgReplayEnd {
    WG_REPLAYED,
    WG_REPLAY_STALLED,    // the blocks wait for others, or time ran out
    WG_REPLAY_IMPOSSIBLE, // the executor cannot run this kernel, or memory ran out
} WgReplayEnd;

// When replayed, fills the empty `found` with what the checks found, a note of the blocks that they saw, and
// the number of those. Otherwise leaves it empty, and says why.
WgReplayEnd wg_replay(const WgReplay *replay, WgRecord *found, uint64_t *checked_blocks, WgError *why);
