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
    const WgRoutine *routine;
    const bool *bit_uses; // by step; NULL if all results may have some
    bool has_whole_warps;
    WgPlan *plan;
    WgDataflow *graph;
    WgPlanned *registers; // by slot
    uint32_t cell_count, staging_count;
    uint16_t
        tables[WG_MOST_CELLS]; // for a cell of lane offsets: the offset of the one that has their array, or 0
    bool follows_loads[WG_MOST_CELLS];
    bool failed;
} WgPlanner;

static inline uint32_t wg_vector_lanes(WgSimdLevel level) {
    return level == WG_SIMD_AVX512 ? 16 : 8;
}

// From a plan of the same ops that has no shuffle.
uint32_t wg_choose_parts(const WgPlan *plan, bool has_whole_warps);

// ---- registers.c ----

// The planner has its first four fields. It is to be closed either way, which orders the graph and gives
// whether all went well.
bool wg_planner_open(WgPlanner *planner, uint32_t lanes);
bool wg_planner_close(WgPlanner *planner);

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
// A part of a value that is not held as lanes. If it has lane offsets, `table` points to their array.
WgVector wg_spread_out(WgPlanner *planner, const WgPlanned *value, WgCell table, uint32_t part);
// A part of an array by thread, which lies at `cell` or where that points.
WgVector wg_array_part(WgPlanner *planner, WgCell cell, bool is_direct, WgSlotClass slot_class,
                       uint32_t part);
WgNodeId wg_active_lanes(WgPlanner *planner, uint32_t part);
// In the place of `old`, which is such a part or a run in memory. With `blends`, inactive lanes keep what
// they have.
void wg_write_part(WgPlanner *planner, WgPlanned *value, WgVector old, uint32_t part, bool blends);
// Makes outputs of the registers that were written and are still needed.
void wg_plan_exit(WgPlanner *planner, const uint64_t *live_in_others);

// ---- loads.c ----

// Where the threads of a load find their bytes: at `distance` from the pointer in `memory`, plus their
// offsets.
typedef struct WgLoadPlace {
    WgCell memory, table;
    int32_t distance;
    bool is_direct; // there is no table: the threads have one address, or all follow one another
} WgLoadPlace;

// Gives the load's registers, which the loop reads in place. A WG_LOAD_UNIFORM is read as a broadcast.
void wg_read_in_place(WgPlanner *planner, const WgMove *move, WgLoadWay way, WgLoadPlace place,
                      WgPlanned *results);

// ---- One file for each kind of op. False if the region cannot hold this one. ----

typedef bool WgPlanOp(WgPlanner *planner, const WgOp *op, const WgSeenOp *seen);
WgPlanOp wg_plan_arithmetic, wg_plan_load, wg_plan_shuffle;
