// Seeded programs for the rig, for blocks of at most 256 threads.
#pragma once

#include "base/text.h"

extern const char program_functions[];

// A tame program neither races nor faults. A wild one may do both, and has long straight runs with many
// loads.
WgText write_program(unsigned seed, bool is_wild);
// What WARPGRIND_SEEDS asks for.
unsigned seed_count(unsigned by_default);
