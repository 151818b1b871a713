// Leaves out the rounds of a loop that repeats the same events with no barrier of the block between them.
//
// Once a few rounds have been judged, more of them can show no new race: a later round is ordered at least as
// well as an earlier one, against the other rounds and against what came before the loop, and what follows
// the loop meets the same last round. Only whole rounds are left out. The events of the round in which the
// loop ends are handed back, and its stores then have the values that memory holds.
#pragma once

#include "check/race/log.h"

typedef struct WgRaceLoop {
    size_t first, period; // the log's entries of one round; with no period there is no loop
    size_t matched;       // events of the current round so far
    size_t next_search, pause;
} WgRaceLoop;

enum { WG_FIRST_LOOP_SEARCH = 16 }; // entries of the log

static inline void wg_race_loop_reset(WgRaceLoop *loop) {
    *loop = (WgRaceLoop){.next_search = WG_FIRST_LOOP_SEARCH, .pause = WG_FIRST_LOOP_SEARCH};
}

// Looks for a loop at the end of the log that goes on with `step`, and follows it from there. With `flags`,
// strong accesses may order others, and are no part of such a loop.
bool wg_race_loop_find(WgRaceLoop *loop, const WgLog *log, const WgRaceStep *step, bool flags);

// Whether `step` is the loop's next event, which is then left out.
bool wg_race_loop_follow(WgRaceLoop *loop, const WgLog *log, const WgRaceStep *step);
