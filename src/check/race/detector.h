// The exact race check: every access is held against the history of its words, by happens-before. It needs
// nothing else; the memo and the prefilter only spare it intervals in which it would find nothing.
#pragma once

#include "check/race/flags.h"
#include "check/race/history.h"
#include "check/race/links.h"
#include "check/race/sites.h"

// Races, with one example for each pair of sites and cell.
typedef struct WgRaceList {
    WG_VEC(WgRace) races;
    WgMap index;
} WgRaceList;

typedef struct WgDetector {
    const WgCheckContext *context;
    WgRaceSink *sink;
    WgOrdering ordering;
    WgHistory history;
    WgRaceSites sites;
    WgLinks links;
    uint32_t block_words;
    WgRaceList doubtful;  // volatile races, until it is known whether their location is a flag
    WgRaceList listed;    // since the last restart, while `listing`
    bool listing;         // the finder sets it; a race that the same events might not repeat clears it
    WgMap volatile_lines; // to a bit for each kind of volatile access that a line has made to a variable
    bool outlasting;      // some access may go on after its block has ended
    bool forgetful;       // the clocks were reset in the middle of the cluster
    bool found;           // a race, since the last restart
    bool equal_stores;    // among those races, or the doubtful ones
    bool failed;          // memory ran out; it must be given no more events
} WgDetector;

void wg_detector_init(WgDetector *detector, const WgCheckContext *context, WgTraits traits, WgRaceSink *sink);
void wg_detector_free(WgDetector *detector);

// Starts a cluster, or an interval after a barrier that ordered all before it.
void wg_detector_restart(WgDetector *detector);

// `call` is that of the instruction's call site, and `threads` are some or all of the access's.
void wg_detector_access(WgDetector *detector, const WgAccess *access, const WgMask *threads,
                        const WgInstruction *call);
void wg_detector_range_access(WgDetector *detector, const WgAccess *access, const WgInstruction *call);
void wg_detector_global_access(WgDetector *detector, const WgAccess *access);
void wg_detector_sync(WgDetector *detector, const WgSync *sync, const WgInstruction *call);

// All threads have run to their end.
void wg_detector_finish(WgDetector *detector);

// ---- What becomes of a race (verdicts.c) ----

void wg_detector_report(WgDetector *detector, const WgRace *race);
void wg_detector_note_volatile(WgDetector *detector, const WgRaceSite *site, uint32_t address);
// Decides the doubtful races. Due at the end of an interval.
void wg_detector_settle(WgDetector *detector);
void wg_race_list_clear(WgRaceList *list);

// ---- One word (conflict.c) ----

// What one agent does to the words of one access.
typedef struct WgProbe {
    WgTrail trail;
    WgVisit visit;
    uint32_t target;
    uint32_t thread;      // through the cluster
    const WgMask *others; // all who issue it together, or NULL
    const WgTime *common; // times that all of them have reached
    uint64_t version;     // of the clock that those are, where they share one
} WgProbe;

// Finds the races of the probe at the word that holds `address`, and adds it to the history.
void wg_detector_probe(WgDetector *detector, const WgProbe *probe, uint32_t address);
// Up to which time a trail on a flag or an mbarrier is known, through that location, to whoever has `times`.
WgTime wg_seen_at_location(WgOrdering *ordering, const WgTrail *trail, uint32_t target, uint32_t word_address,
                           const WgTime *times);

// ---- A block's memory lasts only while it runs (lifetime.c) ----

// For a thread's access to another block.
void wg_detector_check_start(WgDetector *detector, const WgProbe *probe, uint32_t address);
void wg_detector_check_end(WgDetector *detector, uint32_t block);
