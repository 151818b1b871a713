#include "sim/jit/plan/pass.h"

#include "sim/jit/plan/planner.h"
#include "sim/ops/control/collective.h"

#include <stdlib.h>

_Static_assert(sizeof(WgPassStep) == 28 + sizeof(WgPassOperand[WG_MOST_ELEMENTS]), "a step has no padding");

// What is to be stored, which comes last in the graph.
typedef struct Outflow {
    WgPlanned value, target; // the latter as it would be read
    bool blends;
} Outflow;

typedef struct PassPlanner {
    WgPlanner planner;
    const WgPassKey *key;
    WG_VEC(Outflow) outflows;
} PassPlanner;

static WgCell own_cell(uint16_t number) {
    return (WgCell){WG_AREA_REGISTERS, number * (uint32_t)sizeof(uint64_t)};
}

static WgCell array_cell(const PassPlanner *pass, uint32_t array) {
    return (WgCell){WG_AREA_SCRATCH, (uint32_t)wg_array_offset(pass->key->warp_count, array)};
}

static WgPlanned read_array(PassPlanner *pass, uint32_t array, WgSlotClass slot_class) {
    WgPlanned value = {.is_known = true, .slot_class = slot_class};
    for (uint32_t part = 0; part < pass->planner.plan->parts; part++)
        value.parts[part] = wg_array_part(&pass->planner, array_cell(pass, array), true, slot_class, part);
    return value;
}

static void set_constant(WgPlanner *planner, uint32_t slot, uint64_t bits) {
    wg_write_register(planner, slot, wg_known_constant(planner, bits), WG_NO_PROVENANCE);
}

// Puts it into its register, where the planning of an op finds it.
static WgPlanned *take_operand(PassPlanner *pass, WgPassOperand operand) {
    WgPlanner *planner = &pass->planner;
    WgPlanned *value = &planner->registers[operand.slot];
    WgSlotClass slot_class = wg_slot_class(planner->routine, operand.slot);
    uint64_t bits;
    WgProvenance provenance;
    if (operand.base == WG_PASS_LITERAL &&
        wg_find_literal(planner->routine, operand.slot, &bits, &provenance)) {
        set_constant(planner, operand.slot, bits);
    } else if (operand.base) {
        WgPlanned known = {.holding = operand.table ? WG_HELD_AS_OFFSETS : WG_HELD_UNIFORM,
                           .slot_class = slot_class,
                           .base = own_cell(operand.base)};
        *value = (WgPlanned){.is_known = true, .slot_class = slot_class};
        for (uint32_t part = 0; part < planner->plan->parts; part++)
            value->parts[part] = wg_spread_out(planner, &known, own_cell(operand.table), part);
    } else if (!value->is_known) {
        *value = read_array(pass, WG_PASS_STAGINGS + operand.slot, slot_class);
    }
    return value;
}

static void add_outflow(PassPlanner *pass, WgPlanned value, uint32_t array, bool blends) {
    pass->planner.failed |=
        !WG_PUSH(&pass->outflows, (Outflow){value, read_array(pass, array, value.slot_class), blends});
}

static void read_in_place(PassPlanner *pass, const WgPassStep *step, const WgMove *move, WgPlanned *results) {
    WgLoadPlace place = {own_cell(step->memory), own_cell(step->table), step->distance, !step->table};
    wg_read_in_place(&pass->planner, move, step->way, place, results);
}

static void plan_load(PassPlanner *pass, const WgPassStep *step, const WgMove *move) {
    WgPlanned results[WG_MOST_ELEMENTS] = {0};
    if (step->way != WG_LOAD_STAGED)
        read_in_place(pass, step, move, results);
    for (uint32_t i = 0; i < move->count; i++) {
        if (step->way == WG_LOAD_STAGED)
            results[i] =
                read_array(pass, step->staging + i, move->elements[i].wide ? WG_SLOT_WIDE : WG_SLOT_NARROW);
        wg_write_register(&pass->planner, move->slots[i], results[i], WG_NO_PROVENANCE);
    }
}

// A literal may be wider than what is stored of it.
static void plan_store(PassPlanner *pass, const WgPassStep *step, const WgMove *move) {
    WgPlanner *planner = &pass->planner;
    for (uint32_t i = 0; i < move->count; i++) {
        WgPlanned value = *take_operand(pass, step->operands[i]);
        if (value.slot_class == WG_SLOT_WIDE && !move->elements[i].wide) {
            for (uint32_t part = 0; part < planner->plan->parts; part++)
                value.parts[part] = (WgVector){
                    wg_alternate_words(planner->graph, wg_vector_part(planner, &value, part), false), 0};
            value.slot_class = WG_SLOT_NARROW;
        }
        if (step->is_staged)
            add_outflow(pass, value, step->staging + i, false);
        if (step->way == WG_LOAD_STAGED)
            continue;
        Outflow outflow = {.value = value};
        read_in_place(pass, step, move, &outflow.target);
        planner->failed |= !WG_PUSH(&pass->outflows, outflow);
    }
}

static bool plan_shuffle(PassPlanner *pass, const WgPassStep *step, const WgOp *op) {
    static const WgSeenOp unseen;
    const WgWarpOp *shuffle = op->detail;
    const uint32_t *slots = shuffle->inputs;
    // The value must not take the place of a constant.
    for (unsigned i = WG_DISTANCE; i < WG_WARP_INPUTS; i++)
        if (slots[i] == slots[WG_VALUE])
            return false;
    take_operand(pass, step->operands[WG_VALUE]);
    set_constant(&pass->planner, slots[WG_DISTANCE], step->shuffle_distance);
    set_constant(&pass->planner, slots[WG_BOUNDS], step->shuffle_bounds);
    set_constant(&pass->planner, slots[WG_MEMBERS], UINT32_MAX);
    return wg_plan_shuffle(&pass->planner, op, &unseen);
}

static void plan_fetch(const WgPlanner *planner, const WgPassStep *step) {
    for (uint32_t lane = 0; lane < planner->plan->parts * planner->graph->lanes; lane += step->fetch_lanes)
        wg_make_node(planner->graph, (WgVectorOperation){.op = WG_V_FETCH,
                                                         .lane = (uint8_t)lane,
                                                         .cell = own_cell(step->fetch),
                                                         .table = own_cell(step->fetch_table)});
}

static bool plan_op(PassPlanner *pass, const WgPassStep *step, const WgOp *op) {
    static const WgSeenOp unseen;
    if (op->kind == WG_KIND_WARP)
        return plan_shuffle(pass, step, op);
    if (op->kind == WG_KIND_MOVE) {
        const WgMove *move = op->detail;
        if (step->fetch)
            plan_fetch(&pass->planner, step);
        (move->transfer.kind == WG_READ ? plan_load : plan_store)(pass, step, move);
        return true;
    }
    for (unsigned i = 0; i < step->operand_count; i++)
        take_operand(pass, step->operands[i]);
    return wg_plan_arithmetic(&pass->planner, op, &unseen);
}

static bool plan_step(PassPlanner *pass, const WgPassStep *step) {
    WgPlanner *planner = &pass->planner;
    WgSlots outputs = {&step->operands[0].slot, 1};
    if (step->kind == WG_PASS_OP) {
        const WgOp *op = &planner->routine->ops[step->pc];
        if (!plan_op(pass, step, op))
            return false;
        outputs = wg_outputs_of(op);
    } else if (step->kind == WG_PASS_FILL) {
        take_operand(pass, step->operands[0]);
    } else {
        add_outflow(pass, *take_operand(pass, step->operands[0]), step->staging, false);
    }
    WG_EACH_BIT (i, step->escapes)
        add_outflow(pass, planner->registers[outputs.slots[i]], WG_PASS_STAGINGS + outputs.slots[i],
                    step->blends >> i & 1 && !planner->has_whole_warps);
    return true;
}

static bool try_plan(const WgRoutine *routine, const bool *bit_uses, const WgPassKey *key, uint32_t lanes,
                     uint32_t parts, WgPlan *plan) {
    wg_plan_free(plan);
    *plan = (WgPlan){.parts = parts};
    PassPlanner pass = {.planner = {.routine = routine,
                                    .bit_uses = bit_uses,
                                    .has_whole_warps = key->has_whole_warps,
                                    .plan = plan},
                        .key = key};
    if (wg_planner_open(&pass.planner, lanes)) {
        while (plan->count < key->count && plan_step(&pass, &key->steps[plan->count]))
            plan->graph.op_number = (uint16_t)++plan->count;
        plan->graph.first_of_exit = (WgNodeId)plan->graph.nodes.count;
        for (size_t i = 0; i < pass.outflows.count; i++) {
            Outflow *outflow = &pass.outflows.items[i];
            for (uint32_t part = 0; part < parts; part++)
                wg_write_part(&pass.planner, &outflow->value, outflow->target.parts[part], part,
                              outflow->blends);
        }
    }
    free(pass.outflows.items);
    return wg_planner_close(&pass.planner);
}

bool wg_plan_pass(const WgRoutine *routine, const bool *bit_uses, const WgPassKey *key, WgSimdLevel level,
                  WgPlan *plan) {
    uint32_t lanes = wg_vector_lanes(level);
    bool has_shuffle = false;
    for (uint32_t i = 0; i < key->count; i++)
        has_shuffle |=
            key->steps[i].kind == WG_PASS_OP && routine->ops[key->steps[i].pc].kind == WG_KIND_WARP;
    *plan = (WgPlan){0};
    if (!try_plan(routine, bit_uses, key, lanes, has_shuffle ? WG_WARP_SIZE / lanes : 1, plan))
        return false;
    if (has_shuffle || plan->count < key->count || !plan->schedule.count)
        return true;
    uint32_t parts = wg_choose_parts(plan, key->has_whole_warps);
    return parts == 1 || try_plan(routine, bit_uses, key, lanes, parts, plan);
}
