#include "sim/machine/definedness/stacks.h"

#include "sim/machine/definedness/bitmap.h"
#include "sim/machine/definedness/definedness.h"

typedef struct WgStackRecord {
    uint32_t size;
    uint64_t *written_by_all; // a bit for each offset
    uint32_t *warps, *lanes;  // by offset: the warps that have unwritten lanes, and those lanes in each warp
} WgStackRecord;

static uint32_t *lanes_at(const WgBlock *block, uint32_t offset) {
    return block->stacks->lanes + (size_t)offset * block->warp_count;
}

bool wg_stacks_are_written(const WgBlock *block, uint32_t start, uint32_t end) {
    const WgStackRecord *record = block->stacks;
    return !block->follows_definedness || !record || start >= WG_MIN(end, record->size) ||
           wg_bitmap_covers(record->written_by_all, start, WG_MIN(end, record->size));
}

uint32_t wg_unwritten_lanes(const WgBlock *block, uint32_t warp, uint32_t start, uint32_t end) {
    uint32_t lanes = 0;
    if (!wg_stacks_are_written(block, start, end))
        for (uint32_t offset = start; offset < WG_MIN(end, block->stacks->size); offset++)
            lanes |= lanes_at(block, offset)[warp];
    return lanes;
}

static inline void write_lanes(WgBlock *block, uint32_t offset, uint32_t warp, uint32_t lanes) {
    WgStackRecord *record = block->stacks;
    if (!(lanes_at(block, offset)[warp] &= ~lanes) && !(record->warps[offset] &= ~(1u << warp)))
        record->written_by_all[offset / 64] |= UINT64_C(1) << offset % 64;
}

void wg_write_stack(WgBlock *block, uint32_t thread, uint32_t start, uint32_t end) {
    if (!wg_stacks_are_written(block, start, end))
        for (uint32_t offset = start; offset < WG_MIN(end, block->stacks->size); offset++)
            write_lanes(block, offset, thread / WG_WARP_SIZE, 1u << thread % WG_WARP_SIZE);
}

void wg_write_stacks(WgBlock *block, const WgMask *threads, uint32_t start, uint32_t end) {
    if (!wg_stacks_are_written(block, start, end))
        for (uint32_t offset = start; offset < WG_MIN(end, block->stacks->size); offset++)
            WG_EACH_BIT (warp, block->stacks->warps[offset] & threads->warps)
                write_lanes(block, offset, warp, threads->lanes[warp]);
}

// False when memory runs out.
static bool reach(WgBlock *block, uint32_t end) {
    const WgStackRecord *old = block->stacks;
    if (old && end <= old->size)
        return true;
    uint32_t size = (uint32_t)wg_align_up(block->local_stride, 64);
    WgStackRecord grown = {size, wg_block_allocate(block, size / 64, sizeof *grown.written_by_all),
                           wg_block_allocate(block, size, sizeof *grown.warps),
                           wg_block_allocate(block, (size_t)size * block->warp_count, sizeof *grown.lanes)};
    WgStackRecord *record = wg_block_allocate(block, 1, sizeof *record);
    if (block->worker->failed)
        return false;
    wg_bitmap_cover(grown.written_by_all, 0, size);
    if (old) {
        memcpy(grown.written_by_all, old->written_by_all, old->size / 8);
        memcpy(grown.warps, old->warps, old->size * sizeof *old->warps);
        memcpy(grown.lanes, old->lanes, (size_t)old->size * block->warp_count * sizeof *old->lanes);
    }
    *record = grown;
    block->stacks = record;
    return true;
}

static void unwrite(WgBlock *block, const WgMask *threads, uint32_t start, uint32_t end) {
    if (!block->follows_definedness || start == end || !reach(block, end))
        return;
    WgStackRecord *record = block->stacks;
    for (uint32_t offset = start; offset < end; offset++) {
        uint32_t *lanes = lanes_at(block, offset);
        for (uint32_t warp = 0; warp < block->warp_count; warp++)
            lanes[warp] |= threads->lanes[warp];
        record->warps[offset] |= threads->warps;
        record->written_by_all[offset / 64] &= ~(UINT64_C(1) << offset % 64);
    }
}

// What an earlier call left there is no longer anyone's.
static void forget_taints(WgBlock *block, const WgMask *threads, uint32_t start, uint32_t end) {
    if (block->local.has_taints)
        WG_EACH_THREAD (thread, threads)
            memset(block->local.taints + thread * block->local_stride + start, 0,
                   (end - start) * sizeof *block->local.taints);
}

// Parameters count as written: they get the taints of their arguments.
void wg_start_stack(WgBlock *block, const WgFrame *frame, const WgMask *threads) {
    const WgRoutine *routine = frame->routine;
    uint32_t next = frame->local_start;
    forget_taints(block, threads, frame->local_start, frame->local_end);
    for (uint32_t i = 0; i < routine->local_variable_count; i++) {
        WgLocalArray variable = routine->local_variables[i];
        wg_write_stacks(block, threads, next, frame->local_start + variable.start);
        next = frame->local_start + variable.end;
        unwrite(block, threads, frame->local_start + variable.start, next);
    }
    wg_write_stacks(block, threads, next, frame->local_end);
}

void wg_extend_stack(WgBlock *block, uint32_t start, uint32_t end) {
    forget_taints(block, block->mask, start, end);
    unwrite(block, block->mask, start, end);
}
