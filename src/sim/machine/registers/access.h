// Reading and writing registers. A write must leave alone what waiting threads still need, but nothing else:
// a slot that is dead for all of them is written whole, which keeps its lane offsets.
#pragma once

#include "sim/machine/block.h"

static inline bool wg_is_live_in_others(const WgBlock *block, const WgValue *value) {
    return block->live_in_others[value->slot / 64] >> value->slot % 64 & 1;
}

// Makes `lanes` hold the value in these warps.
void wg_fill_warps(const WgBlock *block, WgValue *value, uint32_t warps);
static inline void wg_fill(const WgBlock *block, WgValue *value, uint32_t warps) {
    if (value->lane_offsets && (warps & ~value->filled))
        wg_fill_warps(block, value, warps & ~value->filled);
}

// The value from warp `run.first` on, in lanes of `size` bytes: 4 or 8 as the register has, or 0 for a
// predicate.
WgWarpsInput wg_read_warps(const WgBlock *block, WgValue *value, WgWarpRun run, unsigned size);

// The 32 lanes of a narrow register or of a literal. They may change at the next write to it.
static inline const uint32_t *wg_read_warp(const WgBlock *block, WgValue *value, uint32_t warp) {
    return wg_read_warps(block, value, (WgWarpRun){warp, 1}, 4).lanes;
}

// Sets the provenance of the threads of block->mask.
void wg_mix_provenance(WgBlock *block, WgValue *value, WgProvenance provenance);
static inline void wg_set_provenance(WgBlock *block, WgValue *value, WgProvenance provenance) {
    if (value->provenance == provenance)
        return;
    if (wg_is_live_in_others(block, value))
        wg_mix_provenance(block, value, provenance);
    else
        value->provenance = provenance;
}
// The same with one provenance for each thread.
void wg_set_provenances(WgBlock *block, WgValue *value, const WgProvenance *provenances);

// As wg_open, but leaves the provenance to the caller.
static inline void *wg_open_lanes(const WgBlock *block, WgValue *value) {
    if (value->lane_offsets && wg_is_live_in_others(block, value))
        wg_fill(block, value, block->live.warps);
    value->lane_offsets = NULL;
    return value->lanes;
}

// Prepares a register to be written and gives its `lanes`. The caller then writes every thread of block->mask
// and no other. The old value is lost to those threads, so read the inputs first, or wg_fill one that is also
// the result.
static inline void *wg_open(WgBlock *block, WgValue *value) {
    wg_set_provenance(block, value, WG_NO_PROVENANCE);
    return wg_open_lanes(block, value);
}

// Writes `base + lane_offsets` for the threads of block->mask, and leaves the provenance to the caller.
void wg_blend_offsets(const WgBlock *block, WgValue *value, const WgLaneOffsets *lane_offsets, uint64_t base);
static inline void wg_write_offsets(const WgBlock *block, WgValue *value, const WgLaneOffsets *lane_offsets,
                                    uint64_t base) {
    if (value->lane_offsets == lane_offsets && value->base == base)
        return;
    if (wg_is_live_in_others(block, value)) {
        wg_blend_offsets(block, value, lane_offsets, base);
        return;
    }
    value->lane_offsets = lane_offsets;
    value->base = base;
    value->filled = 0;
    value->splat_size = 0;
}

static inline void wg_write_uniform(WgBlock *block, WgValue *value, uint64_t bits) {
    wg_set_provenance(block, value, WG_NO_PROVENANCE);
    wg_write_offsets(block, value, &wg_uniform, bits);
}
