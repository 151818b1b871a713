#include "base/hash.h"
#include "sim/jit/plan/planner.h"
#include "sim/machine/arithmetic.h"
#include "sim/machine/move.h"
#include "sim/ops/control/collective.h"

#include <stdlib.h>

// More would not stay in the processor's cache of decoded instructions.
enum { NODES_IN_A_TURN = 1200 };

static bool is_plain_load(const WgProgram *program, const WgOp *op) {
    const WgTransfer *transfer = &((const WgMove *)op->detail)->transfer;
    bool is_global = transfer->space == WG_GLOBAL || transfer->space == WG_CONST;
    return transfer->kind == WG_READ && transfer->order == WG_WEAK && !op->polls &&
           op->instruction->space != WG_PARAM &&
           (transfer->space == WG_SHARED || (is_global && !program->frees));
}

bool wg_may_compile(const WgProgram *program, const WgOp *op) {
    if (!op->instruction || op->instruction->guard)
        return false;
    const WgWarpOp *warp_op = op->detail;
    switch (op->kind) {
    case WG_KIND_ARITHMETIC: return !((const WgArithmetic *)op->detail)->reads_clock;
    case WG_KIND_MOVE: return is_plain_load(program, op);
    case WG_KIND_WARP: return wg_is_shuffle(warp_op->kind) && warp_op->inputs[WG_MEMBERS] != WG_NO_SLOT;
    default: return false;
    }
}

WgSlots wg_inputs_of(const WgOp *op) {
    switch (op->kind) {
    case WG_KIND_MOVE: return (WgSlots){&((const WgMove *)op->detail)->address, 1};
    case WG_KIND_WARP: return (WgSlots){((const WgWarpOp *)op->detail)->inputs, WG_WARP_INPUTS};
    default: return (WgSlots){op->in, WG_ALU_MAX_OPERANDS};
    }
}

WgSlots wg_outputs_of(const WgOp *op) {
    _Static_assert(offsetof(WgWarpOp, truth) == offsetof(WgWarpOp, result) + sizeof(uint32_t),
                   "they are a pair");
    const WgMove *move = op->detail;
    const WgArithmetic *arithmetic = op->detail;
    switch (op->kind) {
    case WG_KIND_MOVE: return (WgSlots){move->slots, move->count};
    case WG_KIND_WARP:
        return (WgSlots){(const uint32_t *)((const char *)op->detail + offsetof(WgWarpOp, result)), 2};
    default: return (WgSlots){arithmetic->outputs, arithmetic->alu.output_count};
    }
}

void wg_plan_free(WgPlan *plan) {
    free(plan->inputs.items);
    free(plan->outputs.items);
    free(plan->steps.items);
    free(plan->loads.items);
    free(plan->bundles.items);
    free(plan->schedule.order);
    wg_dataflow_free(&plan->graph);
}

static bool has_room(const WgPlanner *planner) {
    enum { CELLS_OF_AN_OP = 32 };
    return planner->graph->nodes.count < NODES_IN_A_TURN * planner->plan->parts &&
           planner->cell_count + CELLS_OF_AN_OP < WG_MOST_CELLS;
}

// Plans at most `count` ops. Gives how many are worth planning: a last load that is staged gains nothing. If
// those are fewer, the plan is of no use.
static uint32_t plan_ops(WgPlanner *planner, const WgSeenRun *trace, uint32_t count) {
    WgPlan *plan = planner->plan;
    uint32_t useful = 0;
    for (; plan->count < count && has_room(planner); plan->count++) {
        const WgOp *op = plan->first_op + plan->count;
        WgPlanOp *plan_op = op->kind == WG_KIND_MOVE   ? wg_plan_load
                            : op->kind == WG_KIND_WARP ? wg_plan_shuffle
                                                       : wg_plan_arithmetic;
        plan->graph.op_number = (uint16_t)plan->count;
        uint32_t stagings = planner->staging_count;
        if (!plan_op(planner, op, &trace->ops[plan->count]))
            break;
        useful = planner->staging_count == stagings ? plan->count + 1 : useful;
    }
    return useful;
}

static bool try_plan(const WgSeenRun *trace, uint32_t lanes, uint32_t parts, uint32_t *count, WgPlan *plan) {
    const WgRoutine *routine = trace->routine;
    wg_plan_free(plan);
    *plan = (WgPlan){.first_op = &routine->ops[trace->first],
                     .first = trace->first,
                     .mask_offset = offsetof(WgBlock, running),
                     .parts = parts};
    WgPlanner planner = {.routine = routine,
                         .bit_uses = trace->bit_uses,
                         .has_whole_warps = trace->has_whole_warps,
                         .plan = plan};
    if (wg_planner_open(&planner, lanes)) {
        *count = plan_ops(&planner, trace, *count);
        wg_plan_exit(&planner, trace->live_in_others);
    }
    return wg_planner_close(&planner);
}

static bool has_shuffle(const WgSeenRun *trace, uint32_t count) {
    for (uint32_t i = 0; trace->has_whole_warps && i < count; i++)
        if (trace->routine->ops[trace->first + i].kind == WG_KIND_WARP)
            return true;
    return false;
}

// Several vectors at a time hide each other's latency, as long as there are registers for them. With partial
// warps, fewer threads in a turn mean more turns that can be skipped.
uint32_t wg_choose_parts(const WgPlan *plan, bool has_whole_warps) {
    enum { SPARE_REGISTERS = 2, SHORT_TURN = 32, NODES_A_CYCLE = 3 };
    uint32_t live = (plan->schedule.most_live + plan->parts - 1) / plan->parts,
             nodes = plan->schedule.count / plan->parts;
    if (!has_whole_warps && nodes < SHORT_TURN)
        return 1;
    uint32_t parts = WG_WARP_SIZE / plan->graph.lanes, registers = 2 * plan->graph.lanes;
    // Spills cost less than waiting, and a processor overlaps only turns that are short.
    uint32_t to_keep_busy = nodes < SHORT_TURN ? 1 : NODES_A_CYCLE * plan->schedule.latency / nodes + 1;
    while (parts > 1 && (((live * parts + SPARE_REGISTERS > registers || nodes * parts > NODES_IN_A_TURN) &&
                          parts > to_keep_busy) ||
                         plan->graph.nodes.count / plan->parts * parts > WG_MOST_NODES / 2))
        parts /= 2;
    return parts;
}

bool wg_plan(const WgSeenRun *trace, WgSimdLevel level, WgPlan *plan) {
    uint32_t lanes = wg_vector_lanes(level), most = WG_WARP_SIZE / lanes;
    uint32_t count = trace->count, parts = has_shuffle(trace, count) ? most : 1;
    *plan = (WgPlan){0};
    for (bool is_first = true;; is_first = false) {
        uint32_t asked = count;
        if (!try_plan(trace, lanes, parts, &count, plan))
            return false;
        if (is_first && count)
            parts = has_shuffle(trace, plan->count) ? most : wg_choose_parts(plan, trace->has_whole_warps);
        if (count == asked && parts == plan->parts)
            return true;
    }
}

static uint64_t hash_registers(uint64_t hash, const WgRegisterPlan *registers, size_t count) {
    for (const WgRegisterPlan *plan = registers; plan < registers + count; plan++)
        hash = wg_hash_mix(hash, (uint64_t)plan->slot << 32 | (uint64_t)plan->provenance << 8 |
                                     plan->holding << 1 | plan->is_live_in_others);
    return hash;
}

uint64_t wg_plan_fingerprint(const WgPlan *plan) {
    uint64_t hash = wg_hash_mix(plan->steps.count, plan->count << 1 | plan->needs_whole_warps);
    hash = hash_registers(hash, plan->inputs.items, plan->inputs.count);
    hash = hash_registers(hash, plan->outputs.items, plan->outputs.count);
    for (size_t i = 0; i < plan->loads.count; i++)
        hash = wg_hash_mix(hash, plan->loads.items[i].way);
    return hash;
}
