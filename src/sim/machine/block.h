// The state of running blocks. A worker is a processor thread; it has clusters in flight, of one block or
// more.
#pragma once

#include "base/text.h"
#include "sim/machine/program.h"
#include "sim/mask.h"

// One call of a routine, by the threads that made it together.
typedef struct WgFrame {
    WgValue *values;
    const WgRoutine *routine;
    struct WgFrame *caller; // in the block's list of spare frames: the next
    uint32_t call_pc;       // in the caller
    uint32_t depth;
    uint32_t local_start, local_end; // of each thread's local memory
    uint32_t thread_count;           // still inside
} WgFrame;

typedef enum WgGroupState {
    WG_READY,
    WG_YIELDED, // in a loop; ready again in the next round
    WG_AT_BARRIER,
    WG_AT_CLUSTER_BARRIER,
    WG_AT_WARP_SYNC,
    WG_AT_COLLECTIVE, // see WgOp.collective_warps
} WgGroupState;

// Threads that stand at one instruction while others run.
typedef struct WgGroup {
    WgMask mask;
    WgGroupState state;
    uint32_t pc;
    uint32_t barrier;
    uint32_t rounds_held; // in which it was ready, and waited for looping lanes of its warps
    WgFrame *frame;
} WgGroup;

typedef struct WgBarrier {
    WgMask pending;    // arrived, in warps whose other lanes have not
    uint32_t arrived;  // 32 for each whole warp
    uint32_t expected; // 0: the whole block
    uint32_t arrived_warps;
    uint32_t votes, true_votes;
    WgTaint taint; // of the votes
} WgBarrier;

// Threads that stood past a barrier of the whole block when the first others came to it (control/skips.c).
enum { WG_MAX_SKIPS = 4 };
typedef struct WgSkip {
    WgMask threads;
    const WgOp *barrier;
    const WgFrame *frame;    // the innermost that they share with the others
    uint32_t barrier_pc, pc; // in that frame: the barrier or the call that leads to it, and where they stood
    uint32_t waiter;         // one of the others
} WgSkip;

// The hardware hands out shared memory in granules, and faults only past the last.
enum { WG_SHARED_GRANULE = 128 };
// Vector code may read, and write back, this far past the end of shared memory and of its bitmap.
enum { WG_SHARED_SLACK = 128 };

// A block's shared memory, or the local memory of all its threads, and what is known of each byte.
typedef struct WgStorage {
    uint8_t *bytes;
    uint32_t size, capacity;
    uint64_t *defined; // shared memory: a bit for each byte
    // Each change to `defined` gives it a version. Every block that runs here passes through the same ones,
    // for as long as it makes the same stores.
    uint64_t version, versions_given;
    uint32_t solid_start, solid_end; // a stretch that is known to be defined
    uint64_t *taints; // by byte (definedness/memory.c); allocated when first needed, valid if `has_taints`
    WgProvenance *provenances; // local memory: by word; likewise
    bool has_taints, has_provenances;
} WgStorage;

// The first two versions stand for a block's start, with a bitmap and without.
static inline void wg_change_version(WgStorage *storage) {
    storage->version = 2 + ++storage->versions_given;
}

// The pointers with provenance that a block has stored in shared or global memory.
typedef struct WgStoredPointers {
    WgMap cells;               // by their address in this process
    uintptr_t lowest, highest; // of those addresses; 0 while there are none
} WgStoredPointers;

struct WgBlock {
    // The threads that are running.
    uint32_t pc;    // of the next instruction
    uint32_t limit; // they go back to the scheduler at this pc or beyond
    const WgOp *ops;
    WgValue *values;
    WgRegion *regions;              // the worker's
    void *tiers[WG_TIERS];          // likewise
    const WgMask *mask;             // `running`, or those of it that pass the guard
    const uint64_t *live_in_others; // a bit for each slot in which other threads have a live value
    bool tainted;                   // some register or byte may hold an undefined value that was loaded
    bool diverged_by_data;          // the mask follows the data, and will hardly be seen again
    WgHandler *tracer; // unless it is NULL or the block is tainted, it stands for each op's `run`
    WgFrame *frame;
    WgMask running;
    uint32_t fuel;      // backward branches until they yield, whatever the loop
    uint32_t poll_fuel; // the same for loops that poll
    uint64_t *live_in_suspended;

    struct WgWorker *worker;
    struct WgCluster *cluster;
    WgObserver *observer; // NULL when unchecked
    bool follows_definedness;
    uint32_t rank;
    WgDim3 index;
    uint32_t thread_count, warp_count;
    uint64_t epoch; // differs for each block that the worker starts
    uint64_t clock;
    uint32_t outer_iterations[WG_MAX_WARPS]; // calls, and iterations of loops that hold other loops
    WgMask live;
    WG_VEC(WgGroup) groups;
    WgFrame *kernel_frame, *spare_frames;

    WgBarrier barriers[WG_BARRIERS];
    uint32_t barriers_in_use;
    WgMask cluster_arrived;  // in the current phase of the cluster's barrier
    WgMask cluster_released; // arrived in a phase that has ended, and not yet waited
    WgStorage shared, local;
    WgStoredPointers pointers;
    uint64_t *defined_bitmap;     // what `shared.defined` is when the block is checked
    struct WgStackRecord *stacks; // definedness/stacks.c; allocated when first needed
    uint32_t local_stride;        // bytes from one thread's local memory to the next one's
    uint32_t skip_count;          // valid while a barrier is in use
    WgSkip skips[WG_MAX_SKIPS];
    struct WgImplicitFlow *implicit_flow; // definedness/implicit_flow.c; allocated when first needed
};

typedef struct WgCluster {
    WgBlock *blocks;
    uint32_t block_count;
    uint64_t index;
    WgDim3 id;
    WgObserver *observer;
    WgLaunchResult result;
    WgText printed, asserted;
    bool has_ended; // a specialiser has run all of it

    // What the scheduler needs to tell waiting from deadlock. Whatever may end another thread's spinning adds
    // to `changes`: an mbarrier's phase, a store that is not weak, an atomic that changes its cell.
    uint64_t changes;
    uint64_t branches, global_polls;       // its work so far, by which time slices are measured
    uint64_t polls_when_moved;             // `global_polls` after the last round that made progress
    bool looped;                           // in this round, took a backward branch that is not a wait
    bool contended;                        // lanes have looped for long behind one of their own warp: a lock
    uint32_t idle_rounds, spinning_rounds; // the latter: idle, and nothing looped
    uint32_t longest_held;                 // the most `rounds_held` of any group
    uint32_t refuels_after_fault;
    uint64_t signature;
} WgCluster;

typedef struct WgWorker {
    const WgLaunch *launch;
    const WgProgram *program;
    struct WgGrid *grid;
    void *tiers[WG_TIERS];                   // what each specialiser keeps here
    WgPrimitives primitives;                 // the program's
    WgRegion *regions;                       // by the op's index: the allocation that it last touched
    struct WgTaintSites *taint_sites;        // definedness/taints.c; allocated when first needed
    const WgLaneOffsets *thread_offsets[10]; // registers/special.c
    const WgValue *fixed_values;             // those of the kernel's `fixed_ops`
    const uint64_t *all_slots;               // every bit set
    uint32_t slot_words;                     // the length of `all_slots` and of each block's `live_in_others`
    WgMask all_threads;
    WgMask all_lanes; // whole warps, even past the last thread
    uint64_t epoch;
    WgArena arena;
    unsigned number, stop_checks;
    bool halted; // the grid has stopped, or this worker has failed
    bool failed;
    WgError error;
} WgWorker;

// The `position`th register or literal of an operand.
static inline WgValue *wg_operand(const WgBlock *block, const WgOp *op, unsigned operand, unsigned position) {
    return &block->values[op->operands[operand].slots[position]];
}

// Notes the error that a GPU would give for this launch. The block goes on.
void wg_block_outcome(WgBlock *block, const WgOp *op, WgOutcome outcome);
// Tells the observer, and notes the outcome that goes with the fault. Fills in `instruction` and `block`.
void wg_block_fault(WgBlock *block, const WgOp *op, WgFault fault);
// Ends the launch as one that could not be checked.
void wg_block_fail(WgBlock *block, const WgOp *op, const char *reason);
// Zeroed memory that lasts as long as the worker. On failure the launch ends and the result is NULL.
void *wg_block_allocate(WgBlock *block, size_t count, size_t item_size);

// Tells the observer. Fills in `block`.
static inline void wg_block_sync(WgBlock *block, WgSync sync) {
    sync.block = block->rank;
    if (block->observer)
        block->observer->sync(block->observer, &sync);
}
