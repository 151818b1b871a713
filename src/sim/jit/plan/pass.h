// The plan of one pass of a tape: a loop over the threads of a mask, with nothing before it. All that is no
// data comes ready in the pass's cells, so passes that differ only in those share their code.
#pragma once

#include "sim/jit/plan/plan.h"

typedef void WgPassCode(const WgMask *mask, const uint64_t *cells, void *workspace);

// A workspace has the spills, the stagings, and a home for each slot. These are arrays by thread.
enum { WG_PASS_STAGINGS = 16, WG_LONGEST_PASS = 256 };

// With a line to spare, so that neighbours fall into different sets of the cache.
static inline size_t wg_array_offset(uint32_t warp_count, uint32_t array) {
    return WG_SPILL_BYTES + array * ((size_t)warp_count * WG_WARP_SIZE * sizeof(uint64_t) + WG_LINE_BYTES);
}

typedef enum WgPassStepKind {
    WG_PASS_OP,   // arithmetic, a shuffle, a load, or a store to stagings
    WG_PASS_FILL, // the operand becomes its slot's data
    WG_PASS_TEST, // the operand, a predicate, goes to a staging
} WgPassStepKind;

// Cells count from 1.
typedef struct WgPassOperand {
    uint32_t slot;
    uint16_t base;  // a cell; 0 for data, or WG_PASS_LITERAL
    uint16_t table; // the cell that points to its lane offsets, or 0
} WgPassOperand;

enum { WG_PASS_LITERAL = UINT16_MAX };

// It is part of a key, so it has no padding.
typedef struct WgPassStep {
    uint32_t pc;  // of an op
    uint8_t kind; // a WgPassStepKind
    uint8_t way;  // an access's WgLoadWay; a store is WG_LOAD_ADJACENT or WG_LOAD_STAGED
    // A bit for each output that a later pass needs, and for each in which other threads have values.
    uint8_t escapes, blends;
    uint16_t staging;
    uint16_t memory, table;      // of an access that is not staged: cells, the latter 0 if it is direct
    uint16_t fetch, fetch_table; // of an access: the cells of lines to ask for, or 0
    uint8_t fetch_lanes;         // that share one of them
    uint8_t shuffle_distance;
    uint8_t operand_count;
    bool is_staged; // a store goes to stagings, perhaps as well as to memory
    uint16_t unused;
    union {
        int32_t distance; // from `memory`
        uint32_t shuffle_bounds;
    };
    WgPassOperand operands[WG_MOST_ELEMENTS];
} WgPassStep;

// All on which the code depends. It ends after the last step.
typedef struct WgPassKey {
    uint16_t warp_count, has_whole_warps;
    uint32_t count;
    WgPassStep steps[WG_LONGEST_PASS];
} WgPassKey;

// Gives how many steps the plan has: fewer than the key if the next has no code, and the plan is then of no
// use. False when memory runs out. The plan is to be freed either way.
bool wg_plan_pass(const WgRoutine *routine, const bool *bit_uses, const WgPassKey *key, WgSimdLevel level,
                  WgPlan *plan);
