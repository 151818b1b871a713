// The rule of banks/copy.h, as the continuation of a probe that has priced the shared side of a cp.async.
#pragma once

#include "base/text.h"
#include "host/gpu/count/probes.h"

// Corrects wg_wavefronts and wg_conflicts, and declares and sets wg_global and the predicate wg_inexact.
void wg_write_copy_cost(WgText *ptx, const WgCountingProbe *probe);
