// Taints in registers, their sources, and the reports of their uses.
#pragma once

#include "sim/machine/memory/span.h"

// The source of an unwritten byte that `thread` reads at `op`. 0 when memory runs out, which ends the launch.
uint64_t wg_make_source(WgBlock *block, const WgOp *op, uint32_t thread, WgLocation at);
// Whether a taint was loaded from global memory, other than from the 8 aligned bytes around `at`.
bool wg_is_from_elsewhere(const WgBlock *block, WgTaint taint, WgLocation at);
void wg_clear_taints(WgValue *value, const WgMask *mask);
// Tells the observer that undefined bits matter to `count` threads, of which `thread` is the first.
void wg_report_use(WgBlock *block, const WgOp *op, WgUseKind kind, uint32_t thread, uint32_t count,
                   WgTaint taint);
