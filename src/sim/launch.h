// The executor's front door: decode a kernel once, then run grids of it.
#pragma once

#include "analysis/placement/placement.h"
#include "sim/events.h"

#include <stdatomic.h>

// What a kernel needs from the world around it. Any of these may be called from several threads at once.
typedef struct WgHost {
    void *context;
    // Of a .global or .const variable. Constant memory has the same addresses as global memory.
    uint64_t (*address_of)(void *context, const WgVariable *variable);
    // The allocation, live or freed, that holds `address`, or else one that ends or starts near it.
    bool (*find_region)(void *context, uint64_t address, WgRegion *region);
    uint64_t (*allocate)(void *context, uint64_t size, uint64_t alignment); // the kernel's malloc
    void (*release)(void *context, uint64_t address);
    // Output of printf and assert; called on the launching thread, in the order of the blocks.
    void (*print)(void *context, bool to_stderr, const char *text, size_t size);
} WgHost;

// The value of a function pointer in device code.
static inline uint64_t wg_function_address(const WgFunction *function) {
    return 16 * ((uint64_t)function->index + 1);
}

// Fast paths, each of which can be turned off in favour of its reference version.
typedef enum WgFastPath {
    WG_FAST_VECTORS = 1,      // many lanes an instruction, rather than lane by lane
    WG_FAST_LANE_OFFSETS = 2, // registers known as a base plus lane offsets; accesses known by pattern
    WG_FAST_GROUPS = 4,       // one instruction for all the warps that stand at it
    WG_FAST_MEMO = 8,         // observers skip what they have already checked
    WG_FAST_CUBIN = 16,       // machine code is read without nvdisasm
    WG_FAST_HOIST = 32,       // what is the same in every block is computed once
    WG_FAST_JIT = 64,         // hot regions are compiled to machine code
    WG_FAST_REPEATS = 128,    // the device does not run a launch that repeats an earlier one
    WG_FAST_TAPES = 256,      // blocks that do what an earlier one did are compiled whole
    WG_FAST_ALL = 511,
} WgFastPath;

// Those that WARPGRIND_PLAIN does not name; it holds "all" or a list such as "shapes,memo".
unsigned wg_fast_paths(void);

typedef struct WgProgram WgProgram;

// The module, the placement and the host must outlive the program. An instruction or a call that is not
// supported, anywhere in the kernel or in what it may call, is an error.
WgProgram *wg_program_decode(const WgModule *module, const WgFunction *kernel, const WgPlacement *placement,
                             const WgHost *host, unsigned fast_paths, WgError *error);
void wg_program_free(WgProgram *program);
// Whether it has a way to wait for what other blocks do.
bool wg_program_polls(const WgProgram *program);

typedef enum WgClusterChoice { WG_CHECK_CLUSTER, WG_RUN_UNCHECKED, WG_SKIP_CLUSTER } WgClusterChoice;

typedef struct WgLaunch {
    WgProgram *program; // one launch at a time
    WgDim3 grid, block; // valid for the device; the grid counts blocks
    WgDim3 cluster;     // divides the grid; all 0 without clusters
    uint32_t dynamic_shared_bytes;
    const void *parameters; // the kernel's `parameter_bytes`
    uint32_t multiprocessors;
    bool cooperative;
    uint64_t serial;              // %gridid
    unsigned threads;             // of the processor
    double deadline;              // by wg_seconds(); 0 for none
    const atomic_bool *interrupt; // or NULL

    void *context;
    // Gives an observer for one more cluster in flight; it is used for cluster after cluster, and stays the
    // caller's. Calls do not overlap. Without this function nothing is observed; a NULL result is out of
    // memory.
    WgObserver *(*open_observer)(void *context);
    bool track_undefined;
    bool (*is_library_file)(const char *path); // tells a library's branches from the user's; may be NULL
    WgClusterChoice (*choose)(void *context, uint64_t cluster_index); // NULL: check all
    // Asked when a cluster is given up; may be NULL. True says that this is no fault of the kernel's, and
    // keeps it from the observer.
    bool (*excuse_stall)(void *context, uint64_t cluster_index, const WgStall *stall);
    // Called now and then on the thread that gives the turn, with the loop that it is in, or NULL. May be
    // NULL.
    void (*progress)(void *context, uint64_t clusters_done, const WgInstruction *loop);
} WgLaunch;

// After a fault the other blocks still run, so that findings do not depend on timing. The outcome is that of
// the first cluster, by index, that has one.
typedef enum WgOutcome {
    WG_FINISHED,
    WG_ILLEGAL_ADDRESS,
    WG_MISALIGNED_ADDRESS,
    WG_ILLEGAL_INSTRUCTION, // a bad barrier operand or function pointer
    WG_TRAPPED,
    WG_ASSERT_FAILED,
    WG_STACK_OVERFLOW,
    WG_DEADLOCK,
    WG_TIMED_OUT,
    WG_INTERRUPTED,
} WgOutcome;

typedef struct WgLaunchResult {
    WgOutcome outcome;
    const WgInstruction *instruction; // where it came about, or NULL
} WgLaunchResult;

// Runs a launch that has the memory to itself, to its end. False when it could not be: out of memory, or an
// operand value that is not supported.
bool wg_launch(const WgLaunch *launch, WgLaunchResult *result, WgError *error);

// ---- A launch beside other work, which takes turns ----

typedef struct WgGrid WgGrid;

// How a turn went, from the least that can happen to the most. After any but the last the grid is suspended.
typedef enum WgTurn {
    WG_TURN_STUCK, // nothing happened, and nothing will until something else changes global memory
    WG_TURN_IDLE,  // it polled global memory and got nowhere, but in a loop that may end by itself
    WG_TURN_BUSY,
    WG_TURN_ENDED,
} WgTurn;

// The launch must outlive the grid. NULL when memory runs out.
WgGrid *wg_grid_open(const WgLaunch *launch);
// Runs the grid for as long as blocks keep ending. It is suspended only when all that fit on the GPU have
// started, and they wait or have had a long time. Any thread may give the next turn.
WgTurn wg_grid_run(WgGrid *grid);
// Makes the next turn the last. The first reason given is the one that holds.
void wg_grid_stop(WgGrid *grid, WgOutcome outcome);
// For a suspended grid: the clusters that have ended, and a loop that others are in, or NULL.
uint64_t wg_grid_clusters_done(const WgGrid *grid);
const WgInstruction *wg_grid_loop(const WgGrid *grid);
// After the last turn; gives what wg_launch does.
bool wg_grid_close(WgGrid *grid, WgLaunchResult *result, WgError *error);
