// A tape, as the tracer drafts it, passes.c compiles it and the player runs it.
#pragma once

#include "sim/jit/plan/pass.h"
#include "sim/jit/tape/drift.h"

typedef struct WgTapeAccess {
    WgSpan span; // the model's
    const WgOp *op;
    uint32_t term;  // its shift
    uint32_t event; // its index
    int64_t ahead;  // unless it is 0: lines at this distance are asked for along with it
} WgTapeAccess;

// ---- The draft: what the model did to data ----

typedef struct WgTapeOperand {
    WgSymbolic model; // without lane offsets it is data, and lies in the slot's home
    uint32_t slot, term;
} WgTapeOperand;

typedef struct WgTapeStep {
    const WgOp *op; // NULL unless it is a WG_PASS_OP
    const WgMask *mask;
    WgTapeAccess *access;
    uint32_t first_operand;
    uint8_t kind; // a WgPassStepKind
    uint8_t operand_count;
    uint8_t blends, escapes; // as in a WgPassStep
    bool starts_iteration;
    bool expected; // by a WG_PASS_TEST
} WgTapeStep;

typedef struct WgTapeDraft {
    WG_VEC(WgTapeStep) steps;
    WG_VEC(WgTapeOperand) operands;
} WgTapeDraft;

// ---- Passes ----

// Between memory and stagings.
typedef struct WgTapeMove {
    WgTapeAccess access;
    const WgMove *move; // for a store to global memory, its slots are those of its stagings
    uint8_t stagings[WG_MOST_ELEMENTS];
    uint8_t words; // 1, 2 or 4 if it moves so many words to as many stagings; otherwise 0
    // Where neighbouring words of several accesses move as one vector, that is no access, and they neither
    // move nor define their bytes. A store that the loop makes does not move them.
    bool is_access, moves, defines;
} WgTapeMove;

typedef struct WgTapeTest {
    uint32_t staging, flip; // with this, the predicate has no bit set
} WgTapeTest;

// The threads of a mask stage their loads, go through the code, test what was assumed, and store.
typedef struct WgTapePass {
    WgPassCode *code; // or NULL, and the interpreter runs `op`
    const WgMask *mask;
    uint64_t *cells;
    const WgTapeMove *moves; // the loads, then the stores
    const WgTapeTest *tests;
    uint16_t load_count, store_count, test_count;
    uint16_t operand_count;
    const WgOp *op;
    const WgTapeOperand *operands;
} WgTapePass;

// A cell that drifts.
typedef struct WgTapePatch {
    uint64_t *cell, model;
    uint32_t term;
} WgTapePatch;

typedef struct WgBlockTape {
    WgTape told;
    _Alignas(8) uint8_t slot[WG_ACCESS_SLOT_BYTES];
    WgBlock *block;
    WgObserver *observer;
    bool reads_unwritten; // shared memory, as the observer allows

    WgTerms terms;
    uint64_t *term_values, *shifts;
    WG_VEC(uint32_t) shift_terms;
    WG_VEC(const WgRegion *) read_regions;
    WG_VEC(const WgTapeAccess *) global_loads;
    WG_VEC(struct WgTapedEvent) events;
    WG_VEC(struct WgTapedCount) branch_counts;

    WG_VEC(WgTapePass) passes;
    WG_VEC(WgTapePatch) patches;
    struct WgBlockTape *next; // the one that served after it, last time
    WgArena arena;
} WgBlockTape;
