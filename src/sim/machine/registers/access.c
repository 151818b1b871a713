#include "sim/machine/registers/access.h"

static _Alignas(64) const uint32_t no_offsets[WG_MAX_THREADS];
const WgLaneOffsets wg_uniform = {.by_thread = no_offsets};

void wg_fill_warps(const WgBlock *block, WgValue *value, uint32_t warps) {
    if (value->slot_class == WG_SLOT_PREDICATE) {
        WG_EACH_BIT (warp, warps)
            ((uint32_t *)value->lanes)[warp] = wg_truth(value, warp);
    } else {
        block->worker->primitives.loops.fill(value->lanes, value->slot_class == WG_SLOT_WIDE,
                                             value->lane_offsets->by_thread, value->base, warps);
    }
    value->filled |= warps;
}

static WgWarpsInput read_predicate(const WgValue *value, WgWarpRun run) {
    static const uint32_t constant_truth[2] = {0, UINT32_MAX};
    if (wg_is_uniform(value))
        return (WgWarpsInput){&constant_truth[value->base & 1], 0};
    const uint32_t *words = value->lane_offsets ? value->lane_offsets->by_thread : value->lanes;
    return (WgWarpsInput){words + run.first, sizeof *words};
}

WgWarpsInput wg_read_warps(const WgBlock *block, WgValue *value, WgWarpRun run, unsigned size) {
    if (!size)
        return read_predicate(value, run);
    size_t stride = (size_t)size * WG_WARP_SIZE;
    if (wg_is_uniform(value)) {
        if (value->splat_size != size)
            block->worker->primitives.loops.splat(value->splat, size == 8, value->base);
        value->splat_size = (uint8_t)size;
        return (WgWarpsInput){value->splat, 0};
    }
    if (value->lane_offsets && size == 4 && !value->base)
        return (WgWarpsInput){value->lane_offsets->by_thread + run.first * WG_WARP_SIZE, stride};
    wg_fill(block, value, (uint32_t)wg_low_bits(run.count) << run.first);
    return (WgWarpsInput){(const uint8_t *)value->lanes + run.first * stride, stride};
}

void wg_blend_offsets(const WgBlock *block, WgValue *value, const WgLaneOffsets *lane_offsets,
                      uint64_t base) {
    void *lanes = wg_open_lanes(block, value);
    const WgMask *mask = block->mask;
    if (value->slot_class != WG_SLOT_PREDICATE) {
        block->worker->primitives.loops.blend_offsets(lanes, value->slot_class == WG_SLOT_WIDE,
                                                      lane_offsets->by_thread, base, mask);
        return;
    }
    uint32_t *words = lanes;
    WG_EACH_BIT (warp, mask->warps)
        words[warp] ^=
            (words[warp] ^ lane_offsets->by_thread[warp] ^ -(uint32_t)(base & 1)) & mask->lanes[warp];
}

// Gives each thread its own provenance. False when memory runs out.
static bool spread_provenance(WgBlock *block, WgValue *value) {
    if (value->provenance == WG_MIXED_PROVENANCE)
        return true;
    uint32_t lane_count = block->warp_count * WG_WARP_SIZE;
    if (!value->provenances)
        value->provenances = wg_block_allocate(block, lane_count, sizeof *value->provenances);
    if (!value->provenances)
        return false;
    for (uint32_t thread = 0; thread < lane_count; thread++)
        value->provenances[thread] = value->provenance;
    value->provenance = WG_MIXED_PROVENANCE;
    return true;
}

void wg_mix_provenance(WgBlock *block, WgValue *value, WgProvenance provenance) {
    if (!spread_provenance(block, value))
        return;
    WG_EACH_BIT (warp, block->mask->warps) {
        WgProvenance *provenances = value->provenances + warp * WG_WARP_SIZE;
        if (block->mask->lanes[warp] == UINT32_MAX)
            for (uint32_t lane = 0; lane < WG_WARP_SIZE; lane++)
                provenances[lane] = provenance;
        else
            WG_EACH_BIT (lane, block->mask->lanes[warp])
                provenances[lane] = provenance;
    }
}

void wg_set_provenances(WgBlock *block, WgValue *value, const WgProvenance *provenances) {
    WgProvenance first = provenances[wg_mask_first(block->mask)];
    bool same = true;
    WG_EACH_THREAD (thread, block->mask)
        same &= provenances[thread] == first;
    if (same)
        wg_set_provenance(block, value, first);
    else if (spread_provenance(block, value))
        WG_EACH_THREAD (thread, block->mask)
            value->provenances[thread] = provenances[thread];
}
