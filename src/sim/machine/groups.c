#include "sim/machine/groups.h"

void wg_suspend(WgBlock *block, const WgMask *mask, WgFrame *frame, uint32_t pc, WgGroupState state,
                uint32_t barrier) {
    if (!mask->warps)
        return;
    if (frame == block->frame) {
        const WgFlow *flow = &frame->routine->flow;
        for (uint32_t word = 0; word < flow->live_words; word++)
            block->live_in_suspended[word] |= flow->steps[pc].live[word];
        if (state == WG_READY)
            block->limit = WG_MIN(block->limit, pc);
    }
    for (size_t i = 0; i < block->groups.count; i++) {
        WgGroup *group = &block->groups.items[i];
        if (group->pc == pc && group->frame == frame && group->state == state && group->barrier == barrier) {
            wg_mask_join(&group->mask, mask);
            return;
        }
    }
    if (!WG_RESERVE(&block->groups, block->groups.count + 1)) {
        wg_block_fail(block, NULL, "out of memory");
        return;
    }
    WgGroup *group = &block->groups.items[block->groups.count++];
    group->mask = *mask;
    group->state = state;
    group->pc = pc;
    group->barrier = barrier;
    group->rounds_held = 0;
    group->frame = frame;
}

void wg_wake(WgBlock *block, WgGroupState state) {
    for (size_t i = 0; i < block->groups.count; i++) {
        if (block->groups.items[i].state == state) {
            block->groups.items[i].state = WG_READY;
            wg_reschedule(block);
        }
    }
}

uint64_t wg_peel(WgBlock *block, const WgValue *value) {
    uint64_t first = wg_lane(value, wg_mask_first(&block->running));
    if (wg_is_uniform(value))
        return first;
    WgMask others = {0};
    WG_EACH_THREAD (thread, &block->running)
        if (wg_lane(value, thread) != first)
            wg_mask_add(&others, thread);
    wg_mask_remove(&block->running, &others);
    wg_suspend_here(block, &others, block->pc - 1, WG_READY);
    return first;
}

void wg_split_by(WgBlock *block, const WgValue *predicate, bool negated, const WgMask *mask, WgMask *yes,
                 WgMask *no) {
    const uint32_t *truth = predicate->lane_offsets ? predicate->lane_offsets->by_thread : predicate->lanes;
    bool flip = negated ^ (predicate->lane_offsets && predicate->base & 1);
    block->worker->primitives.loops.split(mask, truth, -(uint32_t)flip, yes, no);
    block->diverged_by_data |= !predicate->lane_offsets && yes->warps && no->warps;
}
