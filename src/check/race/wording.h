// Puts a race into words: the two accesses, why nothing orders them, and the cure.
#pragma once

#include "check/race/direction.h"

// All the races of one cause in one cluster.
typedef struct WgRaceTally {
    WgRace example;
    uint32_t variable;
    uint64_t count;
    WgLines *lines; // of all its accesses; NULL past the first few causes, unless they are volatile
} WgRaceTally;

// Of several examples, that of the lowest rank is shown.
uint32_t wg_race_rank(const WgRace *race);
// The tag that keeps a finding apart from others on the same lines, or NULL.
const char *wg_race_cause_tag(WgRaceForm form);

// "reads", "atomically updates", "starts writing" ...
const char *wg_race_verb(const WgRaceSite *site);
// "the wait at line 9", where `what` is "wait".
const char *wg_race_say_instruction(WgFindings *findings, WgCallSite call_site, const char *what,
                                    const WgFinding *finding);
// Gives a finding that has its locations a message, notes and help. `name` is that of the memory.
void wg_race_word(WgFindings *findings, const WgRace *race, WgDirection direction, const char *name,
                  WgFinding *finding);

void wg_race_report(WgFindings *findings, const WgRaceTally *tally);
