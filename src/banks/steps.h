// Reads on 1.x. Each step serves every lane on one chosen word, and one lane in each other bank. The choice
// is unspecified, so a half-warp has a best and a worst number of steps.
#pragma once

#include "banks/phases.h"

// Sets the phase's ways and best_ways from its words.
void wg_count_read_steps(WgPhase *phase, uint32_t bank_count);
