// Which of two racing accesses the program means to come first. The order in which they ran is chance, and
// advice that went by it could put the barrier where there already is one.
#pragma once

#include "check/race/race.h"

typedef enum WgDirection {
    WG_UNKNOWN_DIRECTION,
    WG_ONE_WAY,   // the code leads from the earlier to the later without a barrier, but not back
    WG_BOTH_WAYS, // they are in a loop that does not synchronise at all
} WgDirection;

// Swaps the race's sides if they ran against the code's order.
WgDirection wg_race_orient(WgFindings *findings, WgRace *race);

// The first instruction that a short loop of the kernel polls, or NULL: a strong load, an atomic, or a test
// of an mbarrier.
const WgInstruction *wg_find_poll(const WgCheckContext *context);

const WgInstruction *wg_find_init_fence(const WgCheckContext *context);

// The lanes that a shuffle or a vote waits for, which the loaded value passes through on every way to the
// store. 0 if there is none.
uint32_t wg_lanes_joined_by_value(WgFindings *findings, const WgRaceSite *load, const WgRaceSite *store);

// Whether `a` stands on an earlier line than `b`, in the function that holds both.
bool wg_is_written_before(const WgRaceSite *a, const WgRaceSite *b);
