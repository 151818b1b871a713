#include "sim/schedule/scheduler.h"

#include "sim/machine/groups.h"
#include "sim/ops/control/warp.h"

static inline void execute(WgBlock *block, const WgOp *op) {
    if (block->tainted)
        wg_follow_operands(block, op);
    op->handler(block, op);
}

void wg_run_guarded(WgBlock *block, const WgOp *op) {
    WgMask passing, failing;
    wg_split_by(block, &block->values[op->guard], op->guard_negated, &block->running, &passing, &failing);
    if (!passing.warps)
        return;
    if (failing.warps && op->steers) {
        wg_suspend_here(block, &failing, block->pc, WG_READY);
        block->running = passing;
    } else if (failing.warps) {
        block->mask = &passing;
        block->live_in_others = block->worker->all_slots;
    }
    execute(block, op);
    block->mask = &block->running;
    block->live_in_others = block->live_in_suspended;
    block->diverged_by_data &= block->groups.count != 0;
}

void wg_run_collective(WgBlock *block, const WgOp *op) {
    uint32_t pc = block->pc - 1;
    for (size_t i = block->groups.count; i--;) {
        const WgGroup *group = &block->groups.items[i];
        if (group->state == WG_AT_COLLECTIVE && group->pc == pc && group->frame == block->frame) {
            wg_mask_join(&block->running, &group->mask);
            wg_remove_group(block, i);
        }
    }
    WgMask early = {0};
    WG_EACH_BIT (warp, block->groups.count ? block->running.warps : 0) {
        uint32_t first = warp - warp % op->collective_warps;
        for (uint32_t other = first; other < first + op->collective_warps; other++)
            if (block->running.lanes[other] != block->live.lanes[other])
                wg_mask_set_warp(&early, warp, block->running.lanes[warp]);
    }
    wg_mask_remove(&block->running, &early);
    wg_suspend_here(block, &early, pc, WG_AT_COLLECTIVE);
    wg_check_whole_warps(block, op);
    if (!block->running.warps)
        wg_stop_running(block);
    else if (op->instruction->guard)
        wg_run_guarded(block, op);
    else
        execute(block, op);
}

static __attribute__((noinline)) void run_tainted(WgBlock *block, const WgOp *op) {
    wg_follow_guard(block, op);
    if (op->run_one == op->handler)
        execute(block, op);
    else
        op->run_one(block, op);
}

// Callees go before their callers, so that all have returned when the caller goes on.
static bool goes_before(const WgGroup *a, const WgGroup *b) {
    return a->frame->depth != b->frame->depth ? a->frame->depth > b->frame->depth : a->pc < b->pc;
}

// Notes what the waiting groups need of the running frame's registers, and where the next of them will be
// met.
static void survey_others(WgBlock *block, uint32_t held_warps) {
    const WgFlow *flow = &block->frame->routine->flow;
    for (uint32_t word = 0; word < block->worker->slot_words; word++)
        block->live_in_suspended[word] = 0;
    block->limit = UINT32_MAX;
    block->diverged_by_data &= block->groups.count != 0;
    for (size_t i = 0; i < block->groups.count; i++) {
        const WgGroup *group = &block->groups.items[i];
        const WgFrame *frame = group->frame;
        uint32_t pc = group->pc;
        if (frame == block->frame && group->state == WG_READY && group->mask.warps & ~held_warps &&
            pc > block->pc)
            block->limit = WG_MIN(block->limit, pc);
        for (; frame->depth > block->frame->depth; frame = frame->caller)
            pc = frame->call_pc;
        for (uint32_t word = 0; frame == block->frame && word < flow->live_words; word++)
            block->live_in_suspended[word] |= flow->steps[pc].live[word];
    }
}

// Moves to `running` those of the given warps that are ready where `leader` is.
static void take_group(WgBlock *block, const WgGroup *leader, uint32_t warps) {
    wg_stand_at(block, leader->frame, leader->pc);
    block->running = (WgMask){0};
    for (size_t i = block->groups.count; i--;) {
        WgGroup *group = &block->groups.items[i];
        if (group->state != WG_READY || group->pc != block->pc || group->frame != block->frame)
            continue;
        if (!(group->mask.warps & ~warps)) {
            wg_mask_join(&block->running, &group->mask);
            wg_remove_group(block, i);
            continue;
        }
        WG_EACH_BIT (warp, group->mask.warps & warps) {
            wg_mask_set_warp(&block->running, warp, block->running.lanes[warp] | group->mask.lanes[warp]);
            wg_mask_set_warp(&group->mask, warp, 0);
        }
    }
}

// A warp that runs by itself stops short of the next barrier until the others have come as far. As when warps
// run together, those who skip that barrier then stand past it when the first arrive (ops/control/skips.c).
static void stop_before_barrier(WgBlock *block) {
    uint32_t end = WG_MIN(block->limit, block->frame->routine->flow.step_count);
    for (uint32_t pc = block->pc + 1; pc < end; pc++) {
        if (block->ops[pc].kind == WG_KIND_BLOCK_BARRIER) {
            block->limit = pc;
            return;
        }
    }
}

static bool choose_group(WgBlock *block, bool patient) {
    uint32_t held = 0;
    for (size_t i = 0; patient && i < block->groups.count; i++)
        held |= block->groups.items[i].state == WG_YIELDED ? block->groups.items[i].mask.warps : 0;
    const WgGroup *best = NULL;
    for (size_t i = 0; i < block->groups.count; i++) {
        const WgGroup *group = &block->groups.items[i];
        if (group->state == WG_READY && group->mask.warps & ~held && (!best || goes_before(group, best)))
            best = group;
    }
    if (!best)
        return false;
    uint32_t warps = ~held;
    if (!block->worker->program->warps_run_together)
        warps = 1u << __builtin_ctz(best->mask.warps & ~held);
    take_group(block, best, warps);
    survey_others(block, held);
    if (!block->worker->program->warps_run_together)
        stop_before_barrier(block);
    return true;
}

// The usual end of an `if`: the running threads have caught up with the only others.
static inline bool rejoin_last(WgBlock *block) {
    const WgGroup *other = block->groups.items;
    if (block->groups.count != 1 || other->state != WG_READY || other->pc != block->pc ||
        other->frame != block->frame || !block->worker->program->warps_run_together)
        return false;
    wg_mask_join(&block->running, &other->mask);
    block->groups.count = 0;
    survey_others(block, 0);
    return true;
}

void wg_run_block(WgBlock *block, bool patient) {
    wg_wake(block, WG_YIELDED);
    while (!block->worker->halted && choose_group(block, patient)) {
        do {
            while (block->pc < block->limit) {
                const WgOp *op = &block->ops[block->pc++];
                if (block->tainted)
                    run_tainted(block, op);
                else if (block->tracer)
                    block->tracer(block, op);
                else
                    __atomic_load_n(&op->run, __ATOMIC_ACQUIRE)(block, op);
            }
        } while (block->running.warps && !block->worker->halted && rejoin_last(block));
        wg_suspend_here(block, &block->running, block->pc, WG_READY);
        block->running.warps = 0;
    }
}
