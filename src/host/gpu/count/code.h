// The PTX that counts on the device. Each piece is a block of its own, with no branch and no call, so that
// the code around it is optimised, and so rounds, as it was.
#pragma once

#include "base/text.h"
#include "host/gpu/count/probes.h"

#define WG_COUNTERS_SYMBOL "__warpgrind_counters"

void wg_write_counters(WgText *ptx, const WgProbes *probes);
// For the start of the kernel.
void wg_write_block_count(WgText *ptx, const WgProbes *probes);
// For a probe with `armed_at`: the first for the start of its function, the second for that instruction.
void wg_write_flag(WgText *ptx, size_t index);
void wg_write_arming(WgText *ptx, size_t index);
void wg_write_probe(WgText *ptx, const WgProbes *probes, size_t index, const WgBankRule *rule);
