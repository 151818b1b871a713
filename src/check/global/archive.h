// Keeps one worker's traces until the launch ends, in case they must be replayed.
//
// Neighbouring clusters mostly have the same series, each a step further on. Of such a run only the first
// trace is kept, with the steps and the digests of the others.
#pragma once

#include "check/global/trace.h"

typedef struct WgTraceRun {
    WgTrace first;
    size_t length;
    int64_t *steps;      // by series, once there is a second
    size_t first_digest; // the place of the second's
} WgTraceRun;

typedef struct WgArchive {
    WG_VEC(WgTraceRun) runs;
    WG_VEC(uint32_t) digests;
    size_t unfolded_bytes; // that its traces would take for a replay
    WgArena arena;
    uint8_t *slab; // what is left of the arena's last piece
    size_t slab_bytes;
    WG_VEC(uint32_t) packed; // room for one layout
} WgArchive;                 // starts as {0}

typedef WG_VEC(WgTrace) WgTraces;

// With `packs`, scattered layouts are packed. False when memory runs out, here and below.
bool wg_archive_add(WgArchive *archive, const WgKernelSurvey *survey, WgTrace trace, bool packs);
// Whether the last trace joined a run.
bool wg_archive_went_on(const WgArchive *archive);
// Adds one more to that run, and gives its digests as zeros, or NULL.
uint32_t *wg_archive_go_on(WgArchive *archive, uint32_t digest_count);
// Appends all its traces, which last as long as it does.
bool wg_archive_unfold(WgArchive *archive, WgTraces *traces);
void wg_archive_free(WgArchive *archive);
