#include "sim/jit/plan/planner.h"
#include "sim/machine/arithmetic.h"

#include <stdlib.h>

bool wg_planner_open(WgPlanner *planner, uint32_t lanes) {
    const WgRoutine *routine = planner->routine;
    planner->graph = &planner->plan->graph;
    planner->registers =
        calloc(routine->flow.slot_count + routine->binding_count, sizeof *planner->registers);
    planner->failed = !planner->registers || !wg_dataflow_open(planner->graph, lanes);
    return !planner->failed;
}

bool wg_planner_close(WgPlanner *planner) {
    free(planner->registers);
    return !planner->failed && !planner->graph->failed &&
           wg_order_nodes(planner->graph, &planner->plan->schedule);
}

WgCell wg_new_cells(WgPlanner *planner, uint32_t count) {
    planner->failed |= planner->cell_count + count > WG_MOST_CELLS;
    uint32_t first = planner->failed ? 0 : planner->cell_count;
    planner->cell_count += count;
    return (WgCell){WG_AREA_SCRATCH, (uint32_t)(offsetof(WgScratch, cells) + first * sizeof(uint64_t))};
}

WgCell wg_constant_cell(WgPlanner *planner, uint64_t bits) {
    WgNodeId constant = wg_constant_64(planner->graph, bits);
    return wg_node(planner->graph, constant)->operation.cell;
}

static size_t number_of(WgCell cell) {
    return (cell.offset - offsetof(WgScratch, cells)) / sizeof(uint64_t);
}

bool wg_follows_loads(const WgPlanner *planner, WgCell cell) {
    return cell.area == WG_AREA_SCRATCH && number_of(cell) < WG_MOST_CELLS &&
           planner->follows_loads[number_of(cell)];
}

WgCell wg_add_step(WgPlanner *planner, WgScalarStep step) {
    uint32_t count = step.kind == WG_S_SYMBOLIC ? 2 : 1;
    step.out = wg_new_cells(planner, count);
    step.follows_loads = step.kind == WG_S_READ;
    for (size_t i = 0; !step.follows_loads && i < WG_SYMBOLIC_INPUTS; i++)
        step.follows_loads =
            wg_follows_loads(planner, step.in[i]) || wg_follows_loads(planner, step.lane_offsets[i]);
    memset(&planner->follows_loads[number_of(step.out)], step.follows_loads, count);
    planner->failed |= !WG_PUSH(&planner->plan->steps, step);
    return step.out;
}

WgCell wg_table_of(WgPlanner *planner, WgCell lane_offsets) {
    WgScalarStep step = {.kind = WG_S_TABLE, .in = {lane_offsets}};
    if (lane_offsets.area != WG_AREA_SCRATCH)
        return wg_add_step(planner, step);
    uint16_t *table = &planner->tables[number_of(lane_offsets)];
    if (!*table)
        *table = (uint16_t)wg_add_step(planner, step).offset;
    return (WgCell){WG_AREA_SCRATCH, *table};
}

WgPlanned wg_known_uniform(WgPlanner *planner, WgCell base) {
    return (WgPlanned){.holding = WG_HELD_UNIFORM,
                       .base = base,
                       .lane_offsets = wg_constant_cell(planner, (uintptr_t)&wg_uniform)};
}

WgPlanned wg_known_constant(WgPlanner *planner, uint64_t bits) {
    WgPlanned constant = wg_known_uniform(planner, wg_constant_cell(planner, bits));
    constant.holding = WG_HELD_CONSTANT;
    constant.bits = bits;
    return constant;
}

bool wg_find_literal(const WgRoutine *routine, uint32_t slot, uint64_t *bits, WgProvenance *provenance) {
    const WgFlow *flow = &routine->flow;
    if (slot >= flow->slot_count) {
        const WgBinding *binding = &routine->bindings[slot - flow->slot_count];
        *bits = binding->value;
        *provenance = binding->provenance;
        return binding->kind == WG_BIND_LITERAL;
    }
    for (uint32_t i = 0; slot >= flow->slot_count - flow->fixed_count && i < flow->fixed_count; i++) {
        const WgOp *op = &routine->fixed_ops[i];
        const WgArithmetic *arithmetic = op->detail;
        if (op->kind != WG_KIND_ARITHMETIC || op->out != slot)
            continue;
        uint64_t in[WG_ALU_MAX_OPERANDS] = {0};
        if (!arithmetic->copies || !arithmetic->registers_fit || op->instruction->guard ||
            !wg_find_literal(routine, op->in[0], &in[0], provenance) || *provenance)
            return false;
        arithmetic->alu.lane(&arithmetic->alu, bits, in);
        return true;
    }
    return false;
}

static uint64_t cut_to_class(uint64_t bits, WgSlotClass slot_class) {
    return bits & wg_low_bits(slot_class == WG_SLOT_WIDE ? 64 : slot_class == WG_SLOT_NARROW ? 32 : 1);
}

static WgCell lanes_cell(uint32_t slot) {
    return (WgCell){WG_AREA_REGISTERS, (uint32_t)(slot * sizeof(WgValue) + offsetof(WgValue, lanes))};
}

static WgPlanned take_input(WgPlanner *planner, uint32_t slot, WgSlotClass slot_class, WgSeenInput seen) {
    WgPlanned known = {.holding = seen.holding};
    if (seen.holding == WG_HELD_UNIFORM) {
        known = wg_known_uniform(planner, wg_new_cells(planner, 1));
    } else if (seen.holding == WG_HELD_AS_OFFSETS) {
        known.base = wg_new_cells(planner, 1);
        known.lane_offsets = wg_new_cells(planner, 1);
    } else {
        for (uint32_t part = 0; part < planner->plan->parts; part++)
            known.parts[part] = wg_array_part(planner, lanes_cell(slot), false, slot_class, part);
    }
    planner->failed |=
        !WG_PUSH(&planner->plan->inputs, (WgRegisterPlan){slot, seen.holding, slot_class, seen.provenance,
                                                          false, known.base, known.lane_offsets});
    return known;
}

WgPlanned *wg_read_register(WgPlanner *planner, uint32_t slot, WgSeenInput seen) {
    WgPlanned *known = &planner->registers[slot];
    if (known->is_known)
        return known;
    WgSlotClass slot_class = wg_slot_class(planner->routine, slot);
    WgProvenance provenance;
    uint64_t bits;
    bool is_literal = wg_find_literal(planner->routine, slot, &bits, &provenance);
    *known = is_literal ? wg_known_constant(planner, cut_to_class(bits, slot_class))
                        : take_input(planner, slot, slot_class, seen);
    known->is_known = true;
    known->slot_class = slot_class;
    known->provenance = slot_class == WG_SLOT_PREDICATE ? WG_NO_PROVENANCE
                        : is_literal                    ? provenance
                                                        : seen.provenance;
    return known;
}

void wg_write_register(WgPlanner *planner, uint32_t slot, WgPlanned value, WgProvenance provenance) {
    WgSlotClass slot_class = wg_slot_class(planner->routine, slot);
    if (value.holding == WG_HELD_CONSTANT)
        value = wg_known_constant(planner, cut_to_class(value.bits, slot_class));
    value.is_known = value.is_written = true;
    value.slot_class = slot_class;
    value.provenance = provenance;
    planner->registers[slot] = value;
}

WgVector wg_array_part(WgPlanner *planner, WgCell cell, bool is_direct, WgSlotClass slot_class,
                       uint32_t part) {
    WgDataflow *graph = planner->graph;
    WgVectorOperation source = {.op = slot_class == WG_SLOT_PREDICATE ? WG_V_BITS : WG_V_LANES,
                                .lane = (uint8_t)(part * graph->lanes),
                                .lane_bytes = slot_class == WG_SLOT_WIDE ? 8 : 4,
                                .is_direct = is_direct,
                                .cell = cell};
    WgNodeId low = wg_make_node(graph, source);
    source.lane += (uint8_t)(graph->lanes / 2);
    return (WgVector){low, slot_class == WG_SLOT_WIDE ? wg_make_node(graph, source) : 0};
}

WgNodeId wg_active_lanes(WgPlanner *planner, uint32_t part) {
    WgCell mask = {WG_AREA_BLOCK, planner->plan->mask_offset + (uint32_t)offsetof(WgMask, lanes)};
    return wg_array_part(planner, mask, true, WG_SLOT_PREDICATE, part).low;
}

static WgNodeId splat_base(WgDataflow *graph, const WgPlanned *value) {
    bool is_wide = value->slot_class == WG_SLOT_WIDE, is_predicate = value->slot_class == WG_SLOT_PREDICATE;
    if (value->holding == WG_HELD_CONSTANT)
        return is_wide ? wg_constant_64(graph, value->bits)
                       : wg_constant_32(graph, (uint32_t)(is_predicate ? -value->bits : value->bits));
    WgNodeId base = wg_make_node(
        graph, (WgVectorOperation){.op = is_wide ? WG_V_SPLAT_64 : WG_V_SPLAT_32, .cell = value->base});
    return is_predicate ? wg_binary(graph, WG_V_SUB_32, wg_constant_32(graph, 0), base) : base;
}

WgVector wg_spread_out(WgPlanner *planner, const WgPlanned *value, WgCell table, uint32_t part) {
    WgDataflow *graph = planner->graph;
    bool is_wide = value->slot_class == WG_SLOT_WIDE;
    WgNodeId base = splat_base(graph, value);
    if (value->holding != WG_HELD_AS_OFFSETS)
        return (WgVector){base, is_wide ? base : 0};
    WgNodeId offsets =
        wg_array_part(planner, table, false, is_wide ? WG_SLOT_NARROW : value->slot_class, part).low;
    if (!is_wide)
        return (WgVector){
            wg_binary(graph, value->slot_class == WG_SLOT_PREDICATE ? WG_V_XOR : WG_V_ADD_32, base, offsets),
            0};
    WgVector halves = wg_widen(graph, WG_V_S64_FROM_S32, offsets);
    WgNodeId low = wg_binary(graph, WG_V_ADD_64, base, halves.low);
    return (WgVector){low, wg_binary(graph, WG_V_ADD_64, base, halves.high)};
}

WgVector wg_vector_part(WgPlanner *planner, WgPlanned *value, uint32_t part) {
    if (value->parts[part].low)
        return value->parts[part];
    WgCell table =
        value->holding == WG_HELD_AS_OFFSETS ? wg_table_of(planner, value->lane_offsets) : (WgCell){0};
    return value->parts[part] = wg_spread_out(planner, value, table, part);
}

void wg_write_part(WgPlanner *planner, WgPlanned *value, WgVector old, uint32_t part, bool blends) {
    WgVectorOp store = value->slot_class == WG_SLOT_PREDICATE ? WG_V_STORE_BITS : WG_V_STORE_LANES;
    WgVector new = wg_vector_part(planner, value, part);
    if (blends)
        new = wg_select(planner->graph, wg_active_lanes(planner, part), new, old);
    wg_binary(planner->graph, store, new.low, old.low);
    if (old.high)
        wg_binary(planner->graph, store, new.high, old.high);
}

static bool has_bit(const uint64_t *bits, uint32_t slot) {
    return bits[slot / 64] >> slot % 64 & 1;
}

void wg_plan_exit(WgPlanner *planner, const uint64_t *live_in_others) {
    const WgFlow *flow = &planner->routine->flow;
    WgPlan *plan = planner->plan;
    plan->graph.first_of_exit = (WgNodeId)plan->graph.nodes.count;
    for (uint32_t slot = 0; slot < flow->slot_count; slot++) {
        WgPlanned *value = &planner->registers[slot];
        if (!value->is_written || !has_bit(flow->steps[plan->first + plan->count].live, slot))
            continue;
        bool is_live_in_others = has_bit(live_in_others, slot);
        planner->failed |= !WG_PUSH(&plan->outputs, (WgRegisterPlan){slot, value->holding, value->slot_class,
                                                                     value->provenance, is_live_in_others,
                                                                     value->base, value->lane_offsets});
        if (value->holding != WG_HELD_AS_LANES)
            continue;
        plan->needs_whole_warps |= is_live_in_others && planner->has_whole_warps;
        for (uint32_t part = 0; part < plan->parts; part++)
            wg_write_part(planner, value,
                          wg_array_part(planner, lanes_cell(slot), false, value->slot_class, part), part,
                          is_live_in_others && !planner->has_whole_warps);
    }
}
