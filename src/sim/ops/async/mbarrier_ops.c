// The mbarrier instructions. Threads that name the same mbarrier are served together.
#include "sim/ops/async/async.h"
#include "sim/ops/async/mbarrier.h"

// The token that an arrival gives holds the parity of its phase and the count that was pending before it.
enum { TOKEN_PARITY_SHIFT = 63 };

typedef struct Step Step;
typedef void StepFunction(WgMbarrier *mbarrier, Step *step);

typedef struct Form {
    StepFunction *function;
    unsigned address_operand; // 1 when there is a result
    bool initialises, drops, expects, completes, must_not_complete, by_parity, is_async;
} Form;

struct Step {
    const Form *form;
    WgMask threads;
    const WgValue *argument; // what follows the address, or NULL
    uint64_t results[WG_MAX_THREADS];
};

static void tell(const WgMbarrier *mbarrier, WgSyncKind kind, const WgMask *threads) {
    if (threads->warps)
        wg_mbarrier_tell(mbarrier, (WgSync){.kind = kind,
                                            .mask = threads,
                                            .order = mbarrier->op->instruction->order,
                                            .scope = mbarrier->op->instruction->scope});
}

static void initialise(WgMbarrier *mbarrier, Step *step) {
    uint32_t count = wg_lane(step->argument, mbarrier->thread);
    if (count == 0 || count > WG_MAX_MBARRIER_COUNT) {
        wg_mbarrier_fault(mbarrier, "an mbarrier must expect 1 to 1,048,575 arrivals");
        return;
    }
    mbarrier->state = (WgMbarrierState){.expected = count, .pending = count, .health = WG_MBARRIER_VALID};
    wg_mbarrier_tell(mbarrier,
                     (WgSync){.kind = WG_SYNC_MBARRIER_INIT, .mask = &step->threads, .thread_count = count});
    wg_mbarrier_save(mbarrier);
    wg_define(mbarrier->location, sizeof mbarrier->state);
}

static void invalidate(WgMbarrier *mbarrier, Step *step) {
    tell(mbarrier, WG_SYNC_MBARRIER_INVAL, &step->threads);
    mbarrier->state.health = WG_MBARRIER_INVALID;
    wg_mbarrier_save(mbarrier);
}

static int64_t sum_over_warp(const Step *step, uint32_t warp) {
    int64_t sum = 0;
    WG_EACH_BIT (lane, step->threads.lanes[warp])
        sum += (uint32_t)wg_lane(step->argument, warp * WG_WARP_SIZE + lane);
    return sum;
}

static void count_bytes(WgMbarrier *mbarrier, Step *step) {
    tell(mbarrier, WG_SYNC_MBARRIER_BYTES, &step->threads);
    WG_EACH_BIT (warp, step->threads.warps) {
        int64_t bytes = sum_over_warp(step, warp);
        if (!wg_mbarrier_expect(mbarrier, step->form->completes ? -bytes : bytes))
            return;
        wg_mbarrier_settle(mbarrier);
    }
}

// The lanes of a warp arrive as one, as on the GPU: they cannot spread over two phases.
static bool arrive_in_warp(WgMbarrier *mbarrier, Step *step, uint32_t warp) {
    const Form *form = step->form;
    uint32_t lanes = step->threads.lanes[warp];
    mbarrier->thread = warp * WG_WARP_SIZE + __builtin_ctz(lanes);
    if (form->expects && !wg_mbarrier_expect(mbarrier, sum_over_warp(step, warp)))
        return false;
    int64_t count = step->argument && !form->expects ? sum_over_warp(step, warp) : __builtin_popcount(lanes);
    WgMbarrierState *state = &mbarrier->state;
    WG_EACH_BIT (lane, lanes)
        step->results[warp * WG_WARP_SIZE + lane] =
            (uint64_t)state->parity << TOKEN_PARITY_SHIFT | state->pending;
    if (count > state->pending) {
        wg_mbarrier_fault(mbarrier, "more arrivals than the mbarrier still expects in this phase");
        return false;
    }
    state->pending -= count;
    if (form->drops)
        state->expected -= WG_MIN(count, (int64_t)state->expected);
    if (form->must_not_complete && wg_mbarrier_is_due(mbarrier)) {
        wg_mbarrier_fault(mbarrier, "an arrival marked .noComplete completes the mbarrier's phase");
        return false;
    }
    return true;
}

static void arrive(WgMbarrier *mbarrier, Step *step) {
    WgSyncKind kind = step->form->is_async ? WG_SYNC_MBARRIER_ASYNC_ARRIVE : WG_SYNC_MBARRIER_ARRIVE;
    WgMask arrived = {0};
    WG_EACH_BIT (warp, step->threads.warps) {
        if (!arrive_in_warp(mbarrier, step, warp))
            break;
        wg_mask_set_warp(&arrived, warp, step->threads.lanes[warp]);
        if (wg_mbarrier_is_due(mbarrier)) {
            tell(mbarrier, kind, &arrived);
            wg_mbarrier_settle(mbarrier);
            arrived = (WgMask){0};
        }
    }
    tell(mbarrier, kind, &arrived);
    wg_mbarrier_save(mbarrier);
}

// Without .noinc the count goes up and, the copies being done already, down again.
static void attach_copies(WgMbarrier *mbarrier, Step *step) {
    tell(mbarrier, WG_SYNC_MBARRIER_ASYNC_ARRIVE, &step->threads);
}

static bool has_passed(const WgMbarrier *mbarrier, const Step *step, uint32_t thread) {
    unsigned shift = step->form->by_parity ? 0 : TOKEN_PARITY_SHIFT;
    return (wg_lane(step->argument, thread) >> shift & 1) != mbarrier->state.parity;
}

static void test(WgMbarrier *mbarrier, Step *step) {
    bool all_pass = true;
    if (wg_mbarrier_is_due(mbarrier))
        WG_EACH_THREAD (thread, &step->threads)
            all_pass &= has_passed(mbarrier, step, thread);
    if (!all_pass)
        wg_mbarrier_settle(mbarrier);
    WgMask passed = {0};
    WG_EACH_THREAD (thread, &step->threads) {
        step->results[thread] = has_passed(mbarrier, step, thread);
        if (step->results[thread])
            wg_mask_add(&passed, thread);
    }
    tell(mbarrier, WG_SYNC_MBARRIER_WAIT, &passed);
}

static void write_results(WgBlock *block, WgValue *value, const uint64_t *results) {
    uint64_t first = results[wg_mask_first(block->mask)], differing = 0;
    WG_EACH_THREAD (thread, block->mask)
        differing |= results[thread] ^ first;
    if (!differing) {
        wg_write_uniform(block, value, first);
        return;
    }
    wg_open(block, value);
    WG_EACH_THREAD (thread, block->mask)
        wg_set_lane(value, thread, results[thread]);
}

static void run_mbarrier(WgBlock *block, const WgOp *op) {
    const Form *form = op->detail;
    unsigned operand = form->address_operand;
    Step step;
    step.form = form;
    step.argument =
        op->instruction->operand_count > operand + 1 ? wg_operand(block, op, operand + 1, 0) : NULL;
    if (block->tainted && step.argument)
        wg_check_use(block, op, WG_USE_BRANCH, step.argument, UINT64_MAX, block->mask);
    for (WgMask left = *block->mask; left.warps;) {
        uint32_t first = wg_take_alike(&left, wg_operand(block, op, operand, 0), &step.threads);
        WgExtent extent = wg_operand_extent(block, op, operand, first, op->instruction->space, WG_ATOMIC);
        WgMbarrier mbarrier;
        if ((form->initialises        ? wg_mbarrier_locate
             : form->function == test ? wg_mbarrier_peek
                                      : wg_mbarrier_find)(&mbarrier, block, op, first, extent))
            form->function(&mbarrier, &step);
        if (mbarrier.state.health != WG_MBARRIER_VALID)
            WG_EACH_THREAD (thread, &step.threads)
                step.results[thread] = 1;
    }
    if (operand)
        write_results(block, wg_operand(block, op, 0, 0), step.results);
}

static void run_pending_count(WgBlock *block, const WgOp *op) {
    uint64_t results[WG_MAX_THREADS];
    WG_EACH_THREAD (thread, block->mask)
        results[thread] = wg_lane(wg_operand(block, op, 1, 0), thread) & WG_MAX_MBARRIER_COUNT;
    write_results(block, wg_operand(block, op, 0, 0), results);
}

static Form form_of(const WgInstruction *instruction) {
    if (wg_instruction_is(instruction, WG_OP_MBARRIER_INIT))
        return (Form){initialise, .initialises = true};
    if (wg_instruction_is(instruction, WG_OP_MBARRIER_INVAL))
        return (Form){.function = invalidate};
    if (wg_instruction_is(instruction, WG_OP_MBARRIER_EXPECT_TX) ||
        wg_instruction_is(instruction, WG_OP_MBARRIER_COMPLETE_TX))
        return (Form){count_bytes, .completes = wg_instruction_is(instruction, WG_OP_MBARRIER_COMPLETE_TX)};
    if (wg_instruction_is(instruction, WG_OP_CP_ASYNC_MBARRIER_ARRIVE))
        return (Form){wg_instruction_has(instruction, WG_MOD_NOINC) ? arrive : attach_copies,
                      .is_async = true};
    if (wg_instruction_is(instruction, WG_OP_MBARRIER_TEST_WAIT) ||
        wg_instruction_is(instruction, WG_OP_MBARRIER_TRY_WAIT))
        return (Form){test, .address_operand = 1,
                      .by_parity = wg_instruction_has(instruction, WG_MOD_PARITY)};
    return (Form){arrive, .address_operand = 1,
                  .drops = wg_instruction_is(instruction, WG_OP_MBARRIER_ARRIVE_DROP),
                  .expects = wg_instruction_has(instruction, WG_MOD_EXPECT_TX),
                  .must_not_complete = wg_instruction_has(instruction, WG_MOD_NO_COMPLETE)};
}

bool wg_decode_mbarrier(WgDecoder *decoder, WgOp *op) {
    const WgInstruction *instruction = op->instruction;
    if (wg_instruction_is(instruction, WG_OP_MBARRIER_PENDING_COUNT)) {
        op->handler = run_pending_count;
        return true;
    }
    Form *form = wg_decode_detail(decoder, op, sizeof *form);
    if (!form)
        return false;
    *form = form_of(instruction);
    op->handler = run_mbarrier;
    return !form->expects || instruction->operand_count == 3 ||
           wg_instruction_fail(instruction, decoder->error, "needs the count of bytes to expect");
}
