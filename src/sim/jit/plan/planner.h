// What is known of the registers while a plan is made, op by op.
#pragma once

#include "sim/jit/plan/plan.h"

enum { WG_MOST_PARTS = 4 };

typedef struct WgPlanned {
    bool is_known, is_written;
    WgHolding holding;
    WgSlotClass slot_class;
    WgProvenance provenance;
    uint64_t bits;                 // of a constant
    WgCell base, lane_offsets;     // unless it is held as lanes
    WgVector parts[WG_MOST_PARTS]; // if it is held otherwise, these are made when first needed
} WgPlanned;

typedef struct WgPlanner {
    const WgSeenRun *trace;
    WgPlan *plan;
    WgDataflow *graph;
    WgPlanned *registers; // by slot
    uint32_t cell_count, staging_count;
    uint16_t
        tables[WG_MOST_CELLS]; // for a cell of lane offsets: the offset of the one that has their array, or 0
    bool follows_loads[WG_MOST_CELLS];
    bool failed;
} WgPlanner;

// ---- registers.c ----

WgCell wg_new_cells(WgPlanner *planner, uint32_t count);
WgCell wg_constant_cell(WgPlanner *planner, uint64_t bits);
bool wg_follows_loads(const WgPlanner *planner, WgCell cell);
// Gives the step a new cell for its result, and gives that.
WgCell wg_add_step(WgPlanner *planner, WgScalarStep step);
WgCell wg_table_of(WgPlanner *planner, WgCell lane_offsets);

WgPlanned wg_known_constant(WgPlanner *planner, uint64_t bits);
WgPlanned wg_known_uniform(WgPlanner *planner, WgCell base);

// The first reading of a register that the region has not written makes it an input.
WgPlanned *wg_read_register(WgPlanner *planner, uint32_t slot, WgSeenInput seen);
void wg_write_register(WgPlanner *planner, uint32_t slot, WgPlanned value, WgProvenance provenance);
WgVector wg_vector_part(WgPlanner *planner, WgPlanned *value, uint32_t part);
// A part of an array by thread, which lies at `cell` or where that points.
WgVector wg_array_part(WgPlanner *planner, WgCell cell, bool is_direct, WgSlotClass slot_class,
                       uint32_t part);
WgNodeId wg_active_lanes(WgPlanner *planner, uint32_t part);
// Makes outputs of the registers that were written and are still needed.
void wg_plan_exit(WgPlanner *planner);

// ---- One file for each kind of op. False if the region cannot hold this one. ----

typedef bool WgPlanOp(WgPlanner *planner, const WgOp *op, const WgSeenOp *seen);
WgPlanOp wg_plan_arithmetic, wg_plan_load, wg_plan_shuffle;
