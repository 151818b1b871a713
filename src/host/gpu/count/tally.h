// From the device's counters to the sites of a record.
#pragma once

#include "check/check.h"
#include "host/gpu/count/probes.h"

// `now` is a copy of all the counters, which only grow. `taken` has the length of one row and starts as
// zeros: it holds the sums that earlier calls have entered. False when memory runs out.
bool wg_tally(const WgProbes *probes, const volatile uint64_t *now, uint64_t *taken,
              const WgCheckContext *context, WgRecord *record);
