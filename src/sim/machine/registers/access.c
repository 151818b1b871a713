#include "sim/machine/registers/access.h"

#include "sim/fast/loops.h"

void wg_fill_warps(const WgBlock *block, WgValue *value, uint32_t warps) {
    if (value->slot_class == WG_SLOT_PREDICATE) {
        WG_EACH_BIT (warp, warps)
            ((uint32_t *)value->lanes)[warp] = wg_truth(value, warp);
    } else {
        block->worker->loops->fill(value->lanes, value->slot_class == WG_SLOT_WIDE, value->shape->offsets,
                                   value->base, warps);
    }
    value->filled |= warps;
}

static WgWarpsInput read_predicate(const WgValue *value, WgWarpRun run) {
    static const uint32_t constant_truth[2] = {0, UINT32_MAX};
    if (wg_is_uniform(value))
        return (WgWarpsInput){&constant_truth[value->base & 1], 0};
    const uint32_t *words = value->shape ? value->shape->offsets : value->lanes;
    return (WgWarpsInput){words + run.first, sizeof *words};
}

WgWarpsInput wg_read_warps(const WgBlock *block, WgValue *value, WgWarpRun run, unsigned size) {
    if (!size)
        return read_predicate(value, run);
    size_t stride = (size_t)size * WG_WARP_SIZE;
    if (wg_is_uniform(value)) {
        if (value->splat_size != size)
            block->worker->loops->splat(value->splat, size == 8, value->base);
        value->splat_size = (uint8_t)size;
        return (WgWarpsInput){value->splat, 0};
    }
    if (value->shape && size == 4 && !value->base)
        return (WgWarpsInput){value->shape->offsets + run.first * WG_WARP_SIZE, stride};
    wg_fill(block, value, (uint32_t)wg_low_bits(run.count) << run.first);
    return (WgWarpsInput){(const uint8_t *)value->lanes + run.first * stride, stride};
}

void wg_blend_shape(const WgBlock *block, WgValue *value, const WgShape *shape, uint64_t base) {
    void *lanes = wg_open_lanes(block, value);
    const WgMask *mask = block->mask;
    if (value->slot_class != WG_SLOT_PREDICATE) {
        block->worker->loops->blend_offsets(lanes, value->slot_class == WG_SLOT_WIDE, shape->offsets, base,
                                            mask);
        return;
    }
    uint32_t *words = lanes;
    WG_EACH_BIT (warp, mask->warps)
        words[warp] ^= (words[warp] ^ shape->offsets[warp] ^ -(uint32_t)(base & 1)) & mask->lanes[warp];
}

// Gives each thread its own origin. False when memory runs out.
static bool spread_origin(WgBlock *block, WgValue *value) {
    if (value->origin == WG_MIXED_ORIGIN)
        return true;
    uint32_t lane_count = block->warp_count * WG_WARP_SIZE;
    if (!value->origins)
        value->origins = wg_block_allocate(block, lane_count, sizeof *value->origins);
    if (!value->origins)
        return false;
    for (uint32_t thread = 0; thread < lane_count; thread++)
        value->origins[thread] = value->origin;
    value->origin = WG_MIXED_ORIGIN;
    return true;
}

void wg_mix_origin(WgBlock *block, WgValue *value, WgOrigin origin) {
    if (!spread_origin(block, value))
        return;
    WG_EACH_BIT (warp, block->mask->warps) {
        WgOrigin *origins = value->origins + warp * WG_WARP_SIZE;
        if (block->mask->lanes[warp] == UINT32_MAX)
            for (uint32_t lane = 0; lane < WG_WARP_SIZE; lane++)
                origins[lane] = origin;
        else
            WG_EACH_BIT (lane, block->mask->lanes[warp])
                origins[lane] = origin;
    }
}

void wg_set_origins(WgBlock *block, WgValue *value, const WgOrigin *origins) {
    WgOrigin first = origins[wg_mask_first(block->mask)];
    bool same = true;
    WG_EACH_THREAD (thread, block->mask)
        same &= origins[thread] == first;
    if (same)
        wg_set_origin(block, value, first);
    else if (spread_origin(block, value))
        WG_EACH_THREAD (thread, block->mask)
            value->origins[thread] = origins[thread];
}
