// The first specialiser: an interpreter's fast paths. It works on vectors of lanes, keeps registers as a base
// plus lane offsets for as long as it can, and remembers what each instruction did. docs/performance.md lists
// them.
#pragma once

#include "sim/machine/specialiser.h"

extern const WgSpecialiser wg_fast_specialiser;
