// What the executor tells its observers. One event covers one instruction in all the warps of a block that
// stand at it. A cluster runs on one processor thread, so its events come in the order in which things
// happened.
//
// A thread is its linear index in its block; a block is its rank in its cluster (0 when there are no
// clusters).
#pragma once

#include "base/bits.h"
#include "isa/ptx/module.h"

enum { WG_WARP_SIZE = 32, WG_MAX_WARPS = 32, WG_MAX_THREADS = 1024, WG_MAX_CLUSTER = 16, WG_BARRIERS = 16 };

// An address in another block of the cluster has that block's rank + 1 from this bit up.
enum { WG_RANK_SHIFT = 24 };

// A set of a block's threads. Words of `lanes` whose bit in `warps` is clear may hold anything.
typedef struct WgMask {
    uint32_t warps; // those with at least one lane
    uint32_t lanes[WG_MAX_WARPS];
} WgMask;

// Runs the body with `thread` at each member, lowest first. `break` leaves only the warp.
#define WG_EACH_THREAD(thread, mask)                                                                \
    WG_EACH_BIT (thread##_warp, (mask)->warps)                                                      \
        WG_EACH_BIT (thread##_lane, (mask)->lanes[thread##_warp])                                   \
            for (uint32_t thread = thread##_warp * WG_WARP_SIZE + thread##_lane, thread##_once = 1; \
                 thread##_once; thread##_once = 0)

typedef struct WgDim3 {
    uint32_t x, y, z;
} WgDim3;

typedef struct WgClusterStart {
    uint64_t index; // an observer's clusters start in this order
    uint32_t block_count;
    WgDim3 blocks[WG_MAX_CLUSTER]; // blockIdx, by rank
    // During any later event: the call that is `depth` frames above where `thread` stands, or NULL past the
    // kernel.
    const WgInstruction *(*caller)(const void *context, uint32_t block, uint32_t thread, uint32_t depth);
    const void *context;
} WgClusterStart;

typedef enum WgAccessKind { WG_READ, WG_WRITE, WG_ATOMIC } WgAccessKind;

// The variable from which an address derives: its index in the placement.
enum { WG_NO_VARIABLE = 0xffff };

// The global side of a cp.async.
typedef struct WgCopySource {
    // Gives the 32 global addresses of a warp. Those of lanes outside `whole` may be anything.
    void (*sources)(const struct WgCopySource *self, uint32_t warp, uint64_t *addresses);
    const WgMask *whole; // the threads that read all that they write
    bool bypasses_l1;
} WgCopySource;

// The observer's own memory of an access that comes again. It starts as zeros, and lasts for the launch.
typedef struct WgAccessNote {
    uint32_t settled; // a bit for each check that need not hear of it again
    uint32_t weight;  // the rest is the cost check's
    uint64_t *tally, age;
} WgAccessNote;

// Each thread of `mask` touches `bytes` at `base + offsets[thread]` (modulo 2^32) of block `target`'s shared
// memory. The event comes before the bytes move. Lanes that fault are left out and have a WgFault instead.
// ldmatrix and stmatrix are 16 bytes in each lane that gives a row; wmma is the accesses that the GPU makes
// of it.
typedef struct WgSharedAccess {
    const WgInstruction *instruction;
    uint32_t block, target;
    WgAccessKind kind;
    WgMemoryOrder order;
    WgScope scope;
    WgAsync async;
    uint32_t mbarrier; // for WG_ASYNC_MBARRIER: its address in block `target`
    uint32_t bytes;
    const WgMask *mask;
    uint32_t base;
    const uint32_t *offsets;
    // Not 0: every access with this number has the same mask, offsets and bytes. Numbers are never used
    // twice.
    uint64_t pattern;
    // Not 0: likewise the same offsets in every thread of the block, whatever the mask. They stay where they
    // are until the cluster has finished.
    uint64_t shape;
    // Not NULL: every access with this note is the same in all but its laps and the values that it moves.
    WgAccessNote *note;
    // By warp: a count that stays the same through all iterations of an innermost loop, and is another when
    // the warp next comes to that loop.
    const uint32_t *laps;
    uint32_t lowest, highest;  // of the threads' addresses
    uint16_t variable;         // for all threads, unless ...
    const uint16_t *variables; // ... this is not NULL: one for each thread
    const uint8_t *memory;     // the target's shared memory, by address
    // For a synchronous WG_WRITE: copies the `bytes` that `thread` is about to store. Otherwise NULL.
    void (*stored)(const struct WgSharedAccess *access, uint32_t thread, uint8_t *bytes);
    const void *stored_context;
    const WgCopySource *copy; // NULL unless it is a cp.async
} WgSharedAccess;

// A run of shared memory that the async proxy reads or writes for the threads of `mask`: bulk copies and
// wgmma.
typedef struct WgRangeAccess {
    const WgInstruction *instruction;
    uint32_t block, target;
    const WgMask *mask;
    WgAccessKind kind;
    WgAsync async;
    uint32_t mbarrier; // for WG_ASYNC_MBARRIER: its address in block `mbarrier_block`
    uint32_t mbarrier_block;
    uint32_t address, bytes;
    uint32_t bytes_before; // where one operand of a wgmma is several runs: those of the earlier ones
    uint16_t variable;
} WgRangeAccess;

// An access to global memory that is not weak, and so may order accesses to shared memory.
typedef struct WgGlobalAccess {
    const WgInstruction *instruction;
    uint32_t block;
    WgAccessKind kind;
    WgMemoryOrder order;
    WgScope scope;
    uint32_t bytes;
    const WgMask *mask;
    const uint64_t *addresses; // by thread
} WgGlobalAccess;

typedef enum WgSyncKind {
    // All live threads of the block meet at one instruction and pass: an ARRIVE and a PASS in one.
    WG_SYNC_BLOCK,
    WG_SYNC_BARRIER_ARRIVE, // at barrier `number`; `waits` is false for bar.arrive
    WG_SYNC_BARRIER_PASS,   // barrier `number` is complete, and `mask` (who waited) goes on. No instruction.
    WG_SYNC_WARP,           // bar.warp.sync: in each warp, the lanes of `mask` have met
    WG_SYNC_EXIT,
    WG_SYNC_ABORT,          // the cluster will not run to its end. No instruction, no mask.
    WG_SYNC_INIT_FENCE,     // fence.mbarrier_init
    WG_SYNC_FENCE,          // with `order` and `scope`
    WG_SYNC_PROXY_FENCE,    // fence.proxy.async
    WG_SYNC_CLUSTER_ARRIVE, // with `order`
    WG_SYNC_CLUSTER_PHASE,  // all have arrived. No instruction, no mask.
    WG_SYNC_CLUSTER_WAIT,   // `mask` has seen the last phase end
    // These name the mbarrier at address `number` of block `target`.
    WG_SYNC_MBARRIER_INIT, // for `thread_count` arrivals
    WG_SYNC_MBARRIER_INVAL,
    WG_SYNC_MBARRIER_BYTES,        // expect_tx or complete_tx
    WG_SYNC_MBARRIER_ARRIVE,       // with `order`
    WG_SYNC_MBARRIER_ASYNC_ARRIVE, // cp.async.mbarrier.arrive: the threads' earlier copies end with this
                                   // phase
    WG_SYNC_MBARRIER_PHASE,        // the current phase ends. No mask.
    WG_SYNC_MBARRIER_WAIT,         // a test that succeeded: `mask` has seen the last phase end; with `order`
    // These are about the threads' groups of `async` accesses.
    WG_SYNC_COMMIT,
    WG_SYNC_WAIT_GROUP, // all but the latest `number` groups are complete
} WgSyncKind;

typedef struct WgSync {
    WgSyncKind kind;
    const WgInstruction *instruction;
    uint32_t block, target;
    const WgMask *mask;
    uint32_t number;
    uint32_t thread_count; // that a barrier names; 0 for the whole block
    bool waits;
    WgMemoryOrder order;
    WgScope scope;
    WgAsync async;
} WgSync;

static inline bool wg_sync_names_mbarrier(const WgSync *sync) {
    return sync->kind >= WG_SYNC_MBARRIER_INIT && sync->kind <= WG_SYNC_MBARRIER_WAIT;
}

// An allocation, as the host knows it.
typedef struct WgRegion {
    uint64_t start, size;
    uint8_t *bytes; // where `start` lies in this process
    bool freed, read_only;
    const char *name;          // of a __device__ or __constant__ variable; otherwise NULL
    struct WgWritten *written; // see written.h
} WgRegion;

typedef enum WgFaultKind {
    WG_FAULT_MISALIGNED,     // `address` is no multiple of `needed`
    WG_FAULT_OUT_OF_RANGE,   // outside the block's shared memory, the thread's stack or every live allocation
    WG_FAULT_BARRIER_COUNT,  // `needed` is no multiple of 32, more than the block, or not what others gave
    WG_FAULT_BARRIER_NUMBER, // `needed` is no barrier's number
    WG_FAULT_NOT_IN_MASK,    // the caller is missing from its own member mask, `needed`
    WG_FAULT_MBARRIER,       // see `detail`
    WG_FAULT_REMOTE_MBARRIER, // in another block, for an instruction that takes only the block's own
    WG_FAULT_COPY,            // an asynchronous copy that cannot be made; see `detail`
    // The hardware lets these pass.
    WG_FAULT_MASKS_DIFFER,    // the caller's mask, `needed`, names `other_thread`, which passes `address`
    WG_FAULT_PARTIAL_WARP,    // `other_thread` takes no part in a matrix instruction
    WG_FAULT_BARRIER_SKIPPED, // the caller waits; `other_thread` has gone on towards `other_instruction`
    WG_FAULT_SWIZZLE_PERIOD,  // the `address` of a swizzled tile is no multiple of `needed`
    WG_FAULT_LOCAL_OVERRUN,   // `address` is from the start of a local array of at most `needed` bytes
} WgFaultKind;

// What the hardware would refuse, or PTX leaves undefined. The event describes the first of `count` threads.
typedef struct WgFault {
    WgFaultKind kind;
    const WgInstruction *instruction;
    uint32_t block, thread, count;
    WgSpace space;
    WgAccessKind access;
    uint64_t address, highest; // the first thread's, and the highest of all
    uint32_t bytes, needed;
    uint16_t variable; // in shared memory
    const WgRegion
        *region; // in global memory: the allocation that holds the address or is next to it, or NULL
    const char *detail;
    uint32_t other_thread;
    const WgInstruction *other_instruction;
} WgFault;

typedef enum WgUseKind {
    WG_USE_BRANCH,
    WG_USE_ADDRESS,
    WG_USE_GLOBAL_STORE,
    WG_USE_PRINT,
    WG_USE_NONE, // a shuffle has only just made the value; now its callers can still be asked for
} WgUseKind;

// An undefined value matters. The event describes the first of `count` threads.
typedef struct WgUndefinedUse {
    WgUseKind kind;
    const WgInstruction *instruction;
    uint32_t block, thread, count;
    const WgInstruction *load;     // or atomic, that first read the unwritten byte; or a shuffle
    uint32_t load_thread, address; // for a shuffle, `address` is the lane that it read
} WgUndefinedUse;

typedef struct WgWaiter {
    const WgInstruction *instruction;
    uint32_t block;
    const WgMask *mask;
    bool spins; // in a loop, rather than at a barrier
} WgWaiter;

// Where every live thread of a cluster stands when it can go no further, or when time is up.
typedef struct WgStall {
    bool timed_out;
    const WgWaiter *waiters;
    size_t count;
} WgStall;

// An observer watches one cluster at a time. It embeds this struct, and has every function.
typedef struct WgObserver WgObserver;
struct WgObserver {
    void (*start)(WgObserver *self, const WgClusterStart *start);
    void (*access)(WgObserver *self, const WgSharedAccess *access);
    void (*range_access)(WgObserver *self, const WgRangeAccess *access);
    void (*global_access)(WgObserver *self, const WgGlobalAccess *access);
    void (*sync)(WgObserver *self, const WgSync *sync);
    void (*fault)(WgObserver *self, const WgFault *fault);
    void (*undefined_use)(WgObserver *self, const WgUndefinedUse *use);
    void (*stall)(WgObserver *self, const WgStall *stall);
    void (*finish)(WgObserver *self);
    // The lanes of some warp go different ways at this branch.
    void (*divergence)(WgObserver *self, const WgInstruction *branch);
};
