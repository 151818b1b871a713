// What the executor needs to know of a function's control and data flow: an order of instructions in which
// "lowest first" rejoins lanes where the hardware does, the loops that wait, and a small set of register
// slots.
#pragma once

#include "analysis/graph/function.h"

// What taking a backward branch means to the scheduler.
typedef enum WgLoopKind {
    WG_NO_LOOP,
    WG_LOOP_PLAIN, // cannot see other threads: ends, or not, by itself
    // Holds a poll, or what goes with waiting: a fence, a sleep, or a call, which may hide any of them.
    WG_LOOP_POLLS,
    // Can end only when a poll gives something new: every exit depends on polls and on values that the loop
    // does not change, so on no counter, clock or call, and the loop stores nothing but by those polls. A
    // poll's own operands do not change either. So `while (!flag)` with a backoff is one, and a
    // compare-and-swap loop is not.
    WG_LOOP_WAITS,
} WgLoopKind;

// Steps are in topological order, each loop in one piece, with a single backward branch as its last step.
// Code that only leads out of a loop comes after the loop. Unreachable code is left out.
typedef struct WgStep {
    // NULL for a jump that the ordering added. One that fusing made has the id and place of its original.
    const WgInstruction *instruction;
    const uint32_t *targets; // steps: one for bra and added jumps, the whole list for brx.idx
    uint32_t target_count;
    WgLoopKind loop;
    // A bit for each slot that is live before this step. Where these sets would take too much memory, all
    // steps share one that has every slot.
    const uint64_t *live;
} WgStep;

// A predicate; up to 32 bits; 64 bits. A .b128 register takes two neighbouring wide slots, low half first.
typedef enum WgSlotClass { WG_SLOT_PREDICATE, WG_SLOT_NARROW, WG_SLOT_WIDE } WgSlotClass;

// Registers share a slot when they are never live together. A guarded write keeps the old value alive, if
// there can be one. What an instruction writes shares no slot with another register that it reads or writes.
// Slots freed last are used first, so that they stay in the processor's cache. Operands of wgmma are read as
// well as written.
typedef struct WgFlow {
    const WgStep *steps;
    uint32_t step_count;
    WgGraph graph;               // the basic blocks of the steps
    const WgRegister *registers; // the function's, then those that fusing and promoting added
    const uint32_t *slot_of;     // by register
    // NULL, or for each parameter of a function its register; UINT32_MAX for one that lies in the frame.
    const uint32_t *parameter_registers;
    const WgSlotClass *slot_classes;
    uint32_t slot_count;
    uint32_t live_words; // the length of each `live`
    // Steps that were hoisted, to run once and in this order. They write the last slots, which no `live` has.
    const WgStep *fixed_steps;
    uint32_t fixed_count;
} WgFlow;

// Whether an instruction's result depends on its registers alone, and it does nothing else.
typedef bool WgLaunchInvariance(const WgInstruction *instruction);

typedef struct WgFlowOptions {
    bool fuses;                              // multiplications into additions, where ptxas does
    bool promotes_parameters;                // of calls, to registers
    WgLaunchInvariance *is_launch_invariant; // nothing is hoisted if it is NULL
} WgFlowOptions;

bool wg_flow_analyse(const WgFunction *function, WgFlowOptions options, WgArena *arena, WgFlow *flow,
                     WgError *error);
