// The block's sixteen barriers: bar and barrier.
#include "sim/machine/groups.h"
#include "sim/ops/control/control.h"

typedef enum Reduction { NO_REDUCTION, COUNT_TRUE, ALL_TRUE, ANY_TRUE } Reduction;

typedef struct BarrierOp {
    uint32_t number, count, predicate, result; // slots
    bool has_count, waits, negated;
    Reduction reduction;
} BarrierOp;

static uint32_t threads_in(uint32_t warps) {
    return WG_WARP_SIZE * (uint32_t)__builtin_popcount(warps);
}

static void count_votes(WgBlock *block, const WgOp *op, const WgMask *voters, WgBarrier *barrier) {
    const BarrierOp *decoded = op->detail;
    const WgValue *predicate = &block->values[decoded->predicate];
    WgMask yes, no;
    wg_split_by(block, predicate, decoded->negated, voters, &yes, &no);
    barrier->votes += wg_mask_count(voters);
    barrier->true_votes += wg_mask_count(&yes);
    if (predicate->tainted)
        WG_EACH_THREAD (thread, voters)
            if (!barrier->taint.bits && wg_taint(predicate, thread).bits & 1)
                barrier->taint = wg_computed(UINT32_MAX, wg_taint(predicate, thread));
}

// For the threads of block->mask.
static void write_votes(WgBlock *block, const BarrierOp *decoded, WgValue *values, const WgBarrier *barrier) {
    uint32_t result = decoded->reduction == COUNT_TRUE ? barrier->true_votes
                      : decoded->reduction == ALL_TRUE ? barrier->true_votes == barrier->votes
                                                       : barrier->true_votes != 0;
    wg_write_uniform(block, &values[decoded->result], result);
    if (block->tainted)
        WG_EACH_THREAD (thread, block->mask)
            wg_set_taint(block, &values[decoded->result], thread, barrier->taint);
}

// Lanes of a warp that has not yet all arrived belong to the barrier's next use.
static void open_barrier(WgBlock *block, uint32_t number) {
    WgBarrier *barrier = &block->barriers[number];
    WgMask passed = {0};
    for (size_t i = block->groups.count; i--;) {
        if (block->groups.items[i].state != WG_AT_BARRIER || block->groups.items[i].barrier != number)
            continue;
        WgGroup group = block->groups.items[i];
        wg_mask_remove(&group.mask, &barrier->pending);
        wg_mask_remove(&block->groups.items[i].mask, &group.mask);
        if (!block->groups.items[i].mask.warps)
            wg_remove_group(block, i);
        const BarrierOp *decoded = group.frame->routine->ops[group.pc].detail;
        if (decoded->reduction) {
            block->mask = &group.mask;
            block->live_in_others = block->worker->all_slots;
            write_votes(block, decoded, group.frame->values, barrier);
            block->mask = &block->running;
            block->live_in_others = block->live_in_suspended;
        }
        wg_mask_join(&passed, &group.mask);
        wg_suspend(block, &group.mask, group.frame, group.pc + 1, WG_READY, 0);
    }
    wg_block_sync(block, (WgSync){.kind = WG_SYNC_BARRIER_PASS,
                                  .mask = &passed,
                                  .number = number,
                                  .thread_count = barrier->expected});
    if (!barrier->expected)
        block->skip_count = 0;
    *barrier = (WgBarrier){.pending = barrier->pending, .expected = barrier->expected};
    if (!barrier->pending.warps)
        block->barriers_in_use &= ~(1u << number);
    wg_reschedule(block);
}

// A warp counts as 32 threads once all its live lanes have arrived.
static void count_warp(const WgBlock *block, WgBarrier *barrier, uint32_t warp) {
    if (block->live.lanes[warp] & ~barrier->pending.lanes[warp])
        return;
    wg_mask_set_warp(&barrier->pending, warp, 0);
    barrier->arrived += WG_WARP_SIZE;
    barrier->arrived_warps |= 1u << warp;
}

static bool is_complete(const WgBlock *block, const WgBarrier *barrier) {
    return barrier->expected ? barrier->arrived >= barrier->expected
                             : !(block->live.warps & ~barrier->arrived_warps);
}

void wg_barriers_after_exit(WgBlock *block) {
    if (block->barriers_in_use)
        wg_report_skips(block);
    WG_EACH_BIT (number, block->barriers_in_use) {
        WgBarrier *barrier = &block->barriers[number];
        WG_EACH_BIT (warp, barrier->pending.warps)
            count_warp(block, barrier, warp);
        if (is_complete(block, barrier))
            open_barrier(block, number);
    }
}

bool wg_release_abandoned_barriers(WgBlock *block) {
    uint32_t ended = block->worker->all_lanes.warps & ~block->live.warps;
    for (size_t i = 0; i < block->groups.count; i++) {
        const WgGroup *group = &block->groups.items[i];
        const WgBarrier *barrier = &block->barriers[group->barrier];
        if (group->state == WG_AT_BARRIER && barrier->expected && barrier->arrived &&
            barrier->arrived + threads_in(ended & ~barrier->arrived_warps) >= barrier->expected) {
            open_barrier(block, group->barrier);
            return true;
        }
    }
    return false;
}

static void barrier_fault(WgBlock *block, const WgOp *op, WgFaultKind kind, uint32_t given) {
    wg_block_fault(block, op,
                   (WgFault){.kind = kind,
                             .thread = wg_mask_first(&block->running),
                             .count = wg_mask_count(&block->running),
                             .needed = given});
}

// A bad count is told, and then taken as the nearest that makes sense, so that one fault does not bring
// others.
static uint32_t checked_count(WgBlock *block, const WgOp *op, uint32_t number, uint32_t given) {
    uint32_t whole = block->warp_count * WG_WARP_SIZE;
    uint32_t count = (uint32_t)WG_MIN(wg_align_up(given, WG_WARP_SIZE), whole);
    uint32_t agreed = block->barriers_in_use >> number & 1 ? block->barriers[number].expected : count;
    if (count != given || (count ? count : whole) != (agreed ? agreed : whole))
        barrier_fault(block, op, WG_FAULT_BARRIER_COUNT, given);
    return agreed;
}

// Warps beyond the count stay at the instruction, for the barrier's next use.
static void arrive(WgBlock *block, const WgOp *op, uint32_t number, uint32_t count) {
    const BarrierOp *decoded = op->detail;
    WgBarrier *barrier = &block->barriers[number];
    if (!block->barriers_in_use)
        block->skip_count = 0;
    if (!(block->barriers_in_use >> number & 1)) {
        *barrier = (WgBarrier){.expected = count};
        if (block->observer && op->kind == WG_KIND_BLOCK_BARRIER)
            wg_note_skips(block, op);
    }
    block->barriers_in_use |= 1u << number;
    WgMask arriving = {0};
    for (uint32_t left = block->running.warps; left && !(arriving.warps && is_complete(block, barrier));
         left &= left - 1) {
        uint32_t warp = (uint32_t)__builtin_ctz(left);
        wg_mask_set_warp(&arriving, warp, block->running.lanes[warp]);
        wg_mask_set_warp(&barrier->pending, warp, barrier->pending.lanes[warp] | arriving.lanes[warp]);
        count_warp(block, barrier, warp);
    }
    wg_block_sync(block, (WgSync){.kind = WG_SYNC_BARRIER_ARRIVE,
                                  .instruction = op->instruction,
                                  .mask = &arriving,
                                  .number = number,
                                  .thread_count = count,
                                  .waits = decoded->waits});
    if (decoded->reduction)
        count_votes(block, op, &arriving, barrier);
    wg_mask_remove(&block->running, &arriving);
    wg_suspend_here(block, &block->running, block->pc - 1, WG_READY);
    if (decoded->waits)
        wg_suspend(block, &arriving, block->frame, block->pc - 1, WG_AT_BARRIER, number);
    else
        wg_suspend_here(block, &arriving, block->pc, WG_READY);
    wg_stop_running(block);
    if (is_complete(block, barrier))
        open_barrier(block, number);
}

static void run_barrier(WgBlock *block, const WgOp *op) {
    const BarrierOp *decoded = op->detail;
    const WgValue *named = &block->values[decoded->number];
    uint32_t number = (uint32_t)(wg_is_uniform(named) ? named->base : wg_peel(block, named));
    uint32_t count = decoded->has_count ? (uint32_t)wg_peel(block, &block->values[decoded->count]) : 0;
    if (number >= WG_BARRIERS)
        barrier_fault(block, op, WG_FAULT_BARRIER_NUMBER, number);
    number %= WG_BARRIERS;
    if (count || block->barriers_in_use)
        count = checked_count(block, op, number, count);
    if (block->groups.count || !decoded->waits || block->barriers_in_use >> number & 1 ||
        (count && count != threads_in(block->live.warps))) {
        arrive(block, op, number, count);
        return;
    }
    wg_block_sync(block, (WgSync){.kind = WG_SYNC_BLOCK,
                                  .instruction = op->instruction,
                                  .mask = &block->running,
                                  .number = number,
                                  .thread_count = count,
                                  .waits = true});
    if (decoded->reduction) {
        WgBarrier barrier = {0};
        count_votes(block, op, &block->running, &barrier);
        write_votes(block, decoded, block->values, &barrier);
    }
}

bool wg_decode_block_barrier(WgDecoder *decoder, WgOp *op) {
    const WgInstruction *instruction = op->instruction;
    BarrierOp *decoded = wg_decode_detail(decoder, op, sizeof *decoded);
    if (!decoded)
        return false;
    unsigned reduces = wg_instruction_has(instruction, WG_MOD_RED), last = instruction->operand_count - 1u;
    decoded->waits = !wg_instruction_has(instruction, WG_MOD_ARRIVE);
    decoded->number = op->operands[reduces].slots[0];
    decoded->has_count = instruction->operand_count > 1 + 2 * reduces;
    decoded->count = op->operands[reduces + decoded->has_count].slots[0];
    if (reduces) {
        decoded->reduction = wg_instruction_has(instruction, WG_MOD_POPC)  ? COUNT_TRUE
                             : wg_instruction_has(instruction, WG_MOD_AND) ? ALL_TRUE
                                                                           : ANY_TRUE;
        decoded->result = op->operands[0].slots[0];
        decoded->predicate = op->operands[last].slots[0];
        decoded->negated = instruction->operands[last].negated;
    }
    op->kind = decoded->waits && !decoded->has_count ? WG_KIND_BLOCK_BARRIER : WG_KIND_OTHER;
    op->handler = run_barrier;
    op->steers = op->keeps_taints = true;
    return true;
}
