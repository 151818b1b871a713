// Neighbouring blocks from one tape mostly lie a constant step apart. Once two of them have gone on with the
// claims' sweeps and with the archive's run, those that keep the step can only do the same. They need no
// trace: they are counted, and leave the digests of what they store.
#pragma once

#include "check/global/archive.h"
#include "check/global/claims.h"

typedef struct WgStreak {
    uint64_t tape, cluster;         // the latest
    WG_VEC(uint64_t) shifts, steps; // likewise, and from the one before
    bool is_steady;
    uint32_t untraced; // the latest blocks, of which the claims are yet to hear

    // Of the latest trace, if it is steady.
    size_t trace_bytes;
    bool is_large, is_archived;
    WG_VEC(uint32_t) digest_places; // for each store: which of the trace's digests takes it
    uint32_t digest_count;
} WgStreak; // starts as {0}

void wg_streak_free(WgStreak *streak);

// Whether a block needs no trace. If so, it has been counted.
bool wg_streak_take(WgStreak *streak, const WgTape *tape, uint64_t cluster);
// Before the claims get any other trace, or the launch ends.
void wg_streak_end(WgStreak *streak, WgClaims *claims);
// After the trace of a block from a tape. `went_on` says that it did so with all sweeps and runs.
void wg_streak_follow(WgStreak *streak, const WgTape *tape, uint64_t cluster, bool went_on);
// Turns `digest_places` from indices of the trace's series to what they are above. False if the way in which
// that trace was made depends on the values that are stored.
bool wg_place_digests(WgStreak *streak, const WgTrace *trace);
