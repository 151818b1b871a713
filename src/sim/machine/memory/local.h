// The threads' stacks. They lie side by side, `local_stride` apart, and grow together.
#pragma once

#include "sim/machine/block.h"

enum { WG_MOST_LOCAL_BYTES = 512 << 10 }; // a thread's, as on the GPU

// Makes room for `bytes` in each thread. False when memory runs out, which ends the launch.
bool wg_local_reserve(WgBlock *block, uint32_t bytes);
// Makes `provenances` valid. False likewise.
bool wg_local_start_provenances(WgBlock *block);
// Copies within one thread's stack, with provenances and taints.
void wg_local_copy(WgBlock *block, uint32_t thread, uint32_t to, uint32_t from, uint32_t bytes);
// Up to 8 bytes between a thread's stack and its lane of a register.
void wg_local_store(WgBlock *block, uint32_t thread, uint32_t to, const WgValue *value, uint32_t bytes);
uint64_t wg_local_load(const WgBlock *block, uint32_t thread, uint32_t from, uint32_t bytes);
WgProvenance wg_local_provenance_at(const WgBlock *block, uint32_t thread, uint32_t at);
