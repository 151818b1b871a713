// The race check has two halves. The finder turns events into pairs of unordered accesses; its sink, normally
// tally.c, makes findings of them.
#pragma once

#include "check/findings.h"

// All that the race check knows of an instruction. Copies that unrolling made are one site.
typedef struct WgRaceSite {
    WgOrigin origin;
    uint32_t line; // the same for sites on one line of the user's
    WgAccessKind kind;
    WgMemoryOrder order;
    WgScope scope;
    WgAsync async;
    uint32_t bytes;   // of one thread; 0 for a range
    bool has_values;  // it is known what it stores
    bool async_proxy; // a bulk copy or a wgmma
    bool observes;    // a strong read that can be part of an acquire; `red` is none
} WgRaceSite;

typedef enum WgRaceForm {
    WG_RACE_UPDATE, // two threads read, change and write one cell
    WG_RACE_PLAIN,
    WG_RACE_PROXY,      // ordered, but with no proxy fence
    WG_RACE_MBARRIER,   // a use of an mbarrier, and its initialisation
    WG_RACE_DEPARTED,   // an access to another block, and that block's end; both sides name the access
    WG_RACE_VOLATILE,   // of two strong accesses, one is volatile; this and what follows are warnings
    WG_RACE_SAME_VALUE, // two stores
} WgRaceForm;

typedef struct WgRaceSide {
    const WgRaceSite *site;
    uint32_t block, thread;
} WgRaceSide;

typedef struct WgRace {
    WgRaceForm form;
    WgRaceSide earlier, later; // as they happened to run
    uint32_t target;           // the block whose memory it is
    uint32_t address, bytes;   // where they overlap
} WgRace;

static inline bool wg_race_is_error(WgRaceForm form) {
    return form < WG_RACE_VOLATILE;
}

// For each access and each site that it races with, the sink gets one pair: an error if there is one, and of
// two warps if there is one. Sites last as long as the finder.
typedef struct WgRaceSink WgRaceSink;
struct WgRaceSink {
    void (*race)(WgRaceSink *self, const WgRace *race);
    void (*finish)(WgRaceSink *self); // of a cluster
    void (*close)(WgRaceSink *self);
};

// Owns the sink, even when it fails.
WgCheck *wg_race_finder_open(const WgCheckContext *context, WgFindings *findings, WgRaceSink *sink);
