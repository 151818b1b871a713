// A kernel, decoded: for each instruction a handler and the registers that it works on.
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "isa/alu/alu.h"
#include "sim/launch.h"
#include "sim/machine/primitives.h"

typedef struct WgBlock WgBlock;
typedef struct WgOp WgOp;

// Executes one instruction for the threads of block->mask, which is never empty.
typedef void WgHandler(WgBlock *block, const WgOp *op);

// The registers and literals of one operand, as slots of the frame, in the order written. An address gives
// its base and then any coordinates; a .b128 register gives two. Labels give none.
typedef struct WgSlots {
    const uint32_t *slots;
    uint32_t count;
} WgSlots;

// What an op is, and so the type of its `detail`, for those that more than their own handler looks into.
typedef enum WgOpKind {
    WG_KIND_OTHER,
    WG_KIND_ARITHMETIC,    // WgArithmetic
    WG_KIND_MOVE,          // WgMove: ld and st
    WG_KIND_ATOMIC,        // WgAtomic
    WG_KIND_WARP,          // WgWarpOp: shuffles, votes and the like
    WG_KIND_PRODUCT,       // WgProduct
    WG_KIND_TILE,          // WgFragmentOp: wmma.load and wmma.store
    WG_KIND_MATRIX_LOAD,   // WgFragmentOp: ldmatrix
    WG_KIND_BRANCH,        // to the step `out`
    WG_KIND_BLOCK_BARRIER, // one at which the whole block waits, with no count
    WG_KIND_EXIT,
} WgOpKind;

struct WgOp {
    WgHandler *run; // what the scheduler calls: `run_one`, unless a specialiser runs many ops from here
    void *detail;
    uint32_t in[WG_ALU_MAX_OPERANDS], out; // for the most frequent handlers, copied from `operands`
    uint32_t index;                        // over the whole program
    WgHandler *run_one;                    // `handler`, or a wrapper that applies the guard
    WgHandler *handler;
    const WgInstruction *instruction; // NULL for an added jump
    const WgStep *step;
    const WgSlots *operands; // one for each of the instruction's
    uint32_t guard;          // a slot
    bool guard_negated;
    uint8_t
        collective_warps; // 1 or 4: the handler gets all live threads of each warp, or of each four, together
    bool steers;          // the handler may move or suspend the threads
    bool ends_outer_iteration; // a backward branch whose loop holds another loop
    bool polls;        // as wg_polls says; or it closes a waiting loop that has weak loads of global memory
    uint8_t kind;      // a WgOpKind
    bool keeps_taints; // the handler sets its results' taints; otherwise they are cleared before it runs
};

// A slot that no instruction writes.
typedef enum WgBindingKind {
    WG_BIND_LITERAL,        // `value`
    WG_BIND_SHARED_ADDRESS, // `value`, with `provenance`
    WG_BIND_FRAME_ADDRESS,  // `value` from the start of the frame, in local memory
    WG_BIND_PARAMETER,      // `value` from the start of the kernel's parameters
    WG_BIND_SPECIAL,        // the special register `value`
    WG_BIND_SINK,           // written and never read
} WgBindingKind;

typedef struct WgBinding {
    uint64_t value;
    WgBindingKind kind;
    WgProvenance provenance;
    uint16_t slot_class;
} WgBinding;

// A variable in local memory, as bytes from the start of its frame.
typedef struct WgLocalArray {
    uint32_t start, end;
} WgLocalArray;

// A decoded function. Its frame has the flow's slots, and then one for each binding.
typedef struct WgRoutine {
    const WgFunction *function;
    WgFlow flow;
    WgOp *ops;       // one for each step
    WgOp *fixed_ops; // and for each hoisted one, which a worker runs once for all its blocks
    const WgBinding *bindings;
    const uint32_t *varying; // the bindings whose values differ from call to call
    uint32_t binding_count, varying_count;
    const WgLocalArray *local_variables; // as PTX declares them, in rising order
    uint32_t local_variable_count;
    const WgLocalArray *local_arrays; // inside those; their provenances count up from `first_local_array`
    uint32_t local_array_count, first_local_array, depot_offset;
} WgRoutine;

// The specialisers, in the order in which they go over a program; see specialiser.h.
typedef enum WgTier { WG_TIER_FAST, WG_TIER_JIT, WG_TIERS } WgTier;

struct WgProgram {
    const WgModule *module;
    const WgPlacement *placement;
    const WgHost *host;
    const WgRoutine *kernel;
    WgRoutine **routine_of; // by the function's index; NULL for those that cannot be reached
    uint32_t op_count, local_array_count;
    uint32_t most_slots;                  // of any routine, bindings included
    const WgInstruction **instruction_of; // by the op's index
    bool polls;                           // some op may poll global memory
    bool frees; // it may call free, so what was an allocation a moment ago need not be one now
    WgArena arena;

    // Specialisers set these.
    WgPrimitives primitives;
    bool warps_run_together; // all that stand at an instruction, rather than a warp at a time
    const struct WgSpecialiser *specialisers[WG_TIERS];
    void *tiers[WG_TIERS];
};

static inline WgSlotClass wg_slot_class(const WgRoutine *routine, uint32_t slot) {
    const WgFlow *flow = &routine->flow;
    return slot < flow->slot_count ? flow->slot_classes[slot]
                                   : routine->bindings[slot - flow->slot_count].slot_class;
}
