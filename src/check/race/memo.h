// The intervals that have been judged, as a trie of their events. An interval that follows a path to its end
// needs no checking: the same threads touch the same bytes in the same order, so it has the same races.
#pragma once

#include "base/map.h"
#include "check/race/race.h"
#include "check/race/step.h"

typedef struct WgRecalledRaces {
    uint64_t told; // the serial number of the last cluster that has reported them
    size_t count;
    WgRace items[];
} WgRecalledRaces;

// The way from a node through all the reads of a group of loads.
typedef struct WgRaceLeap {
    uint64_t group; // its number
    struct WgRaceMemoNode *to;
    uint32_t count, capacity;
    const WgRaceStep *steps[];
} WgRaceLeap;

typedef struct WgRaceMemoNode {
    // The child that was last taken. An interval's end has none, and guesses the next interval's first event.
    struct WgRaceMemoNode *guess;
    WgRaceLeap *leap; // the last that was taken, or NULL
    // Not 0: it is a synchronous read, and so is any access whose note has this number. Numbers are never
    // used twice.
    uint64_t read_number;
    const WgInstruction *instruction; // with the next two, of an access that is not widened
    uint64_t pattern;
    uint64_t position;
    bool after_widening; // of this step or one before it
    WgRaceStep step;
    struct WgRaceMemoNode *parent, *end, *next_in_bucket;
    WgRecalledRaces *races; // of an end; NULL for none
} WgRaceMemoNode;

typedef struct WgRaceMemo {
    WgRaceMemoNode root;
    WgRaceMemoNode **buckets;
    WgStore store;
    WgMap patterns;    // to an access that has each
    uint64_t refused;  // intervals, since it became full
    uint64_t patience; // so many refusals make it start again
} WgRaceMemo;

void wg_race_memo_init(WgRaceMemo *memo);
void wg_race_memo_free(WgRaceMemo *memo);
// Between clusters. Empties a memo that is `outdated`, or is full and keeps missing; then it waits four times
// as long before the next time. Gives whether it did.
bool wg_race_memo_review(WgRaceMemo *memo, bool outdated);

static inline bool wg_race_memo_can_hold(const WgRaceStep *step) {
    return step->type == WG_STEP_ACCESS ? step->access->pattern != 0 : step->type != WG_STEP_GLOBAL_ACCESS;
}

// What tells apart accesses of one instruction and pattern.
static inline uint64_t wg_race_memo_position(const WgAccess *access) {
    return access->base | (uint64_t)(access->mbarrier << 8 | access->target << 4 | access->block) << 32;
}

static inline bool wg_race_memo_is_access(const WgRaceMemoNode *node, const WgAccess *access,
                                          const WgInstruction *call) {
    return node->instruction == access->instruction && node->pattern == access->pattern &&
           node->position == wg_race_memo_position(access) && node->step.call == call;
}

// The node after `at`, which is the root, the end of the last interval or a node of this one; NULL for none.
WgRaceMemoNode *wg_race_memo_follow(WgRaceMemo *memo, WgRaceMemoNode *at, const WgRaceStep *step);
// Makes that node, and gives NULL when the memo is full.
WgRaceMemoNode *wg_race_memo_extend(WgRaceMemo *memo, WgRaceMemoNode *at, const WgRaceStep *step);
// Makes the leap of `at`, if its guesses lead through the group's reads of shared memory. Otherwise NULL.
const WgRaceLeap *wg_race_memo_leap(WgRaceMemo *memo, WgRaceMemoNode *at, const WgLoadGroup *group);
// Marks that an interval with these races may end at `at`, and gives that end; NULL when the memo is full.
WgRaceMemoNode *wg_race_memo_close(WgRaceMemo *memo, WgRaceMemoNode *at, const WgRace *races,
                                   size_t race_count);
