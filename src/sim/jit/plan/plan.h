// From what a run of ops was seen to do, to a plan of the code for them. Nothing here encodes an
// instruction, but it knows the lanes of a vector, and which operations only AVX-512 has.
#pragma once

#include "sim/jit/plan/dataflow.h"
#include "sim/jit/runtime.h"

// How a register is held.
typedef enum WgHolding {
    WG_HELD_AS_LANES,
    WG_HELD_AS_OFFSETS, // a base and lane offsets, which may turn out to be uniform
    WG_HELD_UNIFORM,
    WG_HELD_CONSTANT, // only in a plan
} WgHolding;

typedef struct WgSeenInput {
    uint8_t holding; // a WgHolding
    WgProvenance provenance;
} WgSeenInput;

// What the interpreter met at one op. The inputs are in the order of wg_inputs_of.
typedef struct WgSeenOp {
    WgSeenInput inputs[WG_ALU_MAX_OPERANDS];
    uint8_t ways;      // of a load, as wg_ways_to_load gives them
    bool lost_offsets; // its inputs had lane offsets, and its result has none
} WgSeenOp;

enum { WG_LONGEST_TRACE = 512 };

// A run of ops that the same threads went through. It only guides the plan: compiled code tests all that it
// relies on.
typedef struct WgSeenRun {
    const WgRoutine *routine;
    const bool *bit_uses; // as in slices.h
    uint32_t first, count;
    bool has_whole_warps;
    const uint64_t *live_in_others;
    WgSeenOp ops[WG_LONGEST_TRACE];
} WgSeenRun;

// Whether a region may hold the op, if its inputs are held well.
bool wg_may_compile(const WgProgram *program, const WgOp *op);
// For arithmetic, a load or a warp's op. A slot may be WG_NO_SLOT.
WgSlots wg_inputs_of(const WgOp *op);
WgSlots wg_outputs_of(const WgOp *op);
// Whether the slot is a literal, or a hoisted register that holds one.
bool wg_find_literal(const WgRoutine *routine, uint32_t slot, uint64_t *bits, WgProvenance *provenance);
// `ways` are those that its address allows.
WgLoadWay wg_choose_way(const WgMove *move, unsigned ways, bool has_whole_warps);

// A register as the region finds it, or leaves it.
typedef struct WgRegisterPlan {
    uint32_t slot;
    WgHolding holding;
    WgSlotClass slot_class;
    WgProvenance provenance;
    bool is_live_in_others;
    WgCell base, lane_offsets; // unless it is held as lanes
} WgRegisterPlan;

// What is done once for all threads. `out` is a cell.
typedef enum WgScalarOp {
    WG_S_ADD,
    WG_S_SUB,
    WG_S_MUL,
    WG_S_AND,
    WG_S_OR,
    WG_S_XOR,
    WG_S_SHL, // by `number`, like the next two
    WG_S_SHR,
    WG_S_SAR,
    WG_S_EXTEND,  // from 32 bits
    WG_S_COMPARE, // `number` has a bit each for less, equal and greater
    WG_S_ADD_F32,
    WG_S_SUB_F32,
    WG_S_MUL_F32,
    WG_S_FMA_F32,
    WG_S_TABLE,    // the array of the lane offsets in[0]
    WG_S_SYMBOLIC, // what the interpreter makes of `op`: the base, and in the next cell the lane offsets. It
                   // may fail.
    WG_S_READ,     // the element `number` of `op`, at `distance` from the pointer in[0]
} WgScalarOp;

typedef struct WgScalarStep {
    WgScalarOp kind;
    bool is_wide, is_signed;
    bool follows_loads; // it needs a value that the region loads
    uint32_t number;
    int32_t distance;
    const WgOp *op;
    WgCell in[WG_SYMBOLIC_INPUTS], lane_offsets[WG_SYMBOLIC_INPUTS], out;
} WgScalarStep;

// Loads through one register; see WgLoadSite.
typedef struct WgBundlePlan {
    WgCell base, lane_offsets;
    uint32_t leader; // the number of its first load
} WgBundlePlan;

typedef struct WgPlan {
    const WgOp *first_op;
    uint32_t first, count;
    bool needs_whole_warps;
    uint32_t mask_offset; // in WG_AREA_BLOCK
    uint32_t parts;       // the vectors of each register in one turn of the loop
    WG_VEC(WgRegisterPlan) inputs, outputs;
    WG_VEC(WgScalarStep) steps;
    WG_VEC(WgLoadSite) loads;
    WG_VEC(WgBundlePlan) bundles;
    WgDataflow graph;
    WgVectorSchedule schedule;
} WgPlan;

// Plans as many ops from the trace's start as can go together, which may be none. False when memory runs out.
// The plan is to be freed either way.
bool wg_plan(const WgSeenRun *trace, WgSimdLevel level, WgPlan *plan);
void wg_plan_free(WgPlan *plan);
// The same for plans that give the same code.
uint64_t wg_plan_fingerprint(const WgPlan *plan);
