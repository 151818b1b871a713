#include "sim/machine/primitives.h"

#include "sim/mask.h"

static void set_lane(void *lanes, bool wide, uint32_t thread, uint64_t bits) {
    if (wide)
        ((uint64_t *)lanes)[thread] = bits;
    else
        ((uint32_t *)lanes)[thread] = (uint32_t)bits;
}

static void fill(void *lanes, bool wide, const uint32_t *offsets, uint64_t base, uint32_t warps) {
    WG_EACH_BIT (warp, warps)
        for (uint32_t thread = warp * WG_WARP_SIZE; thread < (warp + 1) * WG_WARP_SIZE; thread++)
            set_lane(lanes, wide, thread, base + (uint64_t)(int32_t)offsets[thread]);
}

static void blend_offsets(void *lanes, bool wide, const uint32_t *offsets, uint64_t base,
                          const WgMask *mask) {
    WG_EACH_THREAD (thread, mask)
        set_lane(lanes, wide, thread, base + (uint64_t)(int32_t)offsets[thread]);
}

static void splat(void *warp, bool wide, uint64_t value) {
    for (uint32_t lane = 0; lane < WG_WARP_SIZE; lane++)
        set_lane(warp, wide, lane, value);
}

static void stagger(uint32_t *offsets, const uint32_t *from, uint32_t stride, uint32_t warps) {
    WG_EACH_BIT (warp, warps)
        for (uint32_t thread = warp * WG_WARP_SIZE; thread < (warp + 1) * WG_WARP_SIZE; thread++)
            offsets[thread] = from[thread] + thread * stride;
}

static void split(const WgMask *mask, const uint32_t *truth, uint32_t flip, WgMask *yes, WgMask *no) {
    *no = *mask;
    *yes = (WgMask){0};
    WG_EACH_BIT (warp, no->warps)
        wg_mask_set_warp(yes, warp, no->lanes[warp] & (truth[warp] ^ flip));
    wg_mask_remove(no, yes);
}

const WgLaneLoops wg_plain_loops = {fill, blend_offsets, splat, stagger, split};
