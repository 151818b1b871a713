// The race check has two halves. The finder turns events into pairs of unordered accesses; its sink, normally
// tally.c, makes findings of them.
#pragma once

#include "check/findings.h"

// The instructions of an mbarrier are accesses to its eight bytes. Its uses count as reads, so that they race
// with writes and not with each other.
typedef enum WgRaceRole {
    WG_ROLE_DATA,
    WG_ROLE_INIT,
    WG_ROLE_INVAL,
    WG_ROLE_ARRIVAL, // or a count of bytes, a copy's included: over when its phase has ended
    WG_ROLE_WAIT,
} WgRaceRole;

// All that the race check knows of an instruction. Copies that unrolling made are one site.
typedef struct WgRaceSite {
    WgCallSite call_site;
    uint32_t line; // the same for sites on one line of the user's
    WgAccessKind kind;
    WgMemoryOrder order;
    WgScope scope;
    WgAsync async;
    WgRaceRole role;
    uint32_t bytes;   // of one thread; 0 for a range
    bool has_values;  // it is known what it stores
    bool async_proxy; // a bulk copy or a wgmma
    bool observes;    // a strong read that can be part of an acquire; `red` is none
    bool awaited;     // a strong read that a loop repeats until it gives another value
    bool needs_no_proxy_fence;
} WgRaceSite;

static inline bool wg_uses_mbarrier(const WgRaceSite *site) {
    return site->role >= WG_ROLE_ARRIVAL;
}

// Library code puts unrelated accesses on one line of the user's, so they must also come from one line of
// their own.
static inline bool wg_sites_share_a_line(const WgRaceSite *a, const WgRaceSite *b) {
    const WgPlace *x = a->call_site.instruction->place, *y = b->call_site.instruction->place;
    return a->line == b->line && x && y && x->line == y->line;
}

typedef enum WgRaceForm {
    WG_RACE_UPDATE, // two threads read, change and write one cell
    WG_RACE_PLAIN,
    WG_RACE_PROXY,           // ordered, but with no proxy fence
    WG_RACE_MBARRIER,        // a use of an mbarrier, and a write to its bytes
    WG_RACE_UNSTARTED,       // an access to another block, and that block's start; both sides name the access
    WG_RACE_DEPARTED,        // likewise a copy or an access to another block, and that block's end
    WG_RACE_VOLATILE_UPDATE, // these are WG_RACE_VOLATILE, where an update is lost,
    WG_RACE_VOLATILE_WARPS,  // or two warps meet on a line that both reads and writes the variable
    WG_RACE_VOLATILE,        // of two strong accesses, one is volatile; this and what follows are warnings
    WG_RACE_SAME_VALUE,      // two stores
    WG_RACE_REFILL,          // a load, and then a bulk copy over its bytes with no proxy fence
    WG_RACE_SHUFFLED,        // a load whose value passes through a shuffle of both lanes, and then a write
} WgRaceForm;

static inline bool wg_race_is_volatile(WgRaceForm form) {
    return form >= WG_RACE_VOLATILE_UPDATE && form <= WG_RACE_VOLATILE;
}

// A synchronisation that lies between two racing accesses, and is too weak to order them.
typedef enum WgWeakness {
    WG_NO_WEAK_LINK,
    WG_LINK_EARLY_PHASE,  // a wait at an mbarrier passed without the copy or the arrival
    WG_LINK_UNCOMMITTED,  // a wait for groups came before the commit
    WG_LINK_LEAVES_GROUP, // it leaves `count` groups pending, and may leave only `needed`
    WG_LINK_UNSHARED,     // it covers the access, but no barrier follows it
    WG_LINK_RELAXED_ARRIVAL,
    WG_LINK_RELAXED_WAIT,
    WG_LINK_ARRIVES_ONLY,  // the later thread ran a bar.arrive
    WG_LINK_BARRIER_COUNT, // a barrier for `count` threads let the two through apart
    WG_LINK_WARP_ONLY,     // a __syncwarp, between two warps
} WgWeakness;

typedef struct WgWeakLink {
    WgCallSite call_site;
    WgWeakness weakness;
    uint16_t count, needed;
} WgWeakLink;

typedef struct WgRaceSide {
    const WgRaceSite *site;
    uint32_t block, thread;
} WgRaceSide;

typedef struct WgRace {
    WgRaceForm form;
    WgRaceSide earlier, later; // as they happened to run
    uint32_t target;           // the block whose memory it is
    uint32_t address, bytes;   // where they overlap
    bool same_value;           // of two stores
    WgWeakLink link;
} WgRace;

static inline bool wg_race_in_one_warp(const WgRace *race) {
    return race->earlier.block == race->later.block &&
           race->earlier.thread / WG_WARP_SIZE == race->later.thread / WG_WARP_SIZE;
}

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
