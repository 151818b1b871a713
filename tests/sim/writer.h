// Seeded programs for the rig, for blocks of at most 256 threads.
#pragma once

#include "base/text.h"

extern const char program_functions[];

// A tame program neither races nor faults. A wild one may do both, and has long straight runs with many
// loads.
WgText write_program(unsigned seed, bool is_wild);
// One whose paths and addresses mostly follow no data. It may race in global memory, and seldom faults. It
// finds its block's place in a grid 8 wide in %r1 and %r20, and the middles of three arrays in %d0, %d1 and
// %d3: one to read, one to write, and one for both.
WgText write_regular_program(unsigned seed);
enum { REGULAR_ARRAY_BYTES = 1 << 20 };
// What WARPGRIND_SEEDS asks for.
unsigned seed_count(unsigned by_default);
