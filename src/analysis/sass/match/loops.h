// Accesses in loops, which the assembler unrolls, splits into versions and moves loads out of.
#pragma once

#include "analysis/sass/match/matcher.h"

// Sets the regions for the block at hand.
void wg_find_regions(WgMatcher *matcher);
// For an access of that block that has a copy.
WgMatchVerdict wg_match_in_loop(const WgMatcher *matcher, const WgInstruction *access);
