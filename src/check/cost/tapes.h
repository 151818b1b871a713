// Blocks that come from a tape cost what any other does whose addresses lie alike in their lines. So they are
// only counted, and one of each such class is priced when the tape retires.
#pragma once

#include "check/cost/counters.h"

// Prices one block as so many.
typedef void WgPriceTaped(WgCostCheck *cost, const WgTape *tape, const uint64_t *shifts, uint32_t blocks);

void wg_count_taped_block(WgCostCheck *cost, const WgTape *tape, WgPriceTaped *price);
void wg_price_taped_blocks(WgCostCheck *cost, const WgTape *tape, WgPriceTaped *price);
