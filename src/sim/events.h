// What the executor tells its observers. One event covers one instruction in all the warps of a block that
// stand at it. A cluster runs on one processor thread, so its events come in the order in which things
// happened.
//
// A thread is its linear index in its block; a block is its rank in its cluster (0 when there are no
// clusters).
#pragma once

#include "analysis/graph/function.h"
#include "base/bits.h"

enum { WG_WARP_SIZE = 32, WG_MAX_WARPS = 32, WG_MAX_THREADS = 1024, WG_MAX_CLUSTER = 16, WG_BARRIERS = 16 };

// As on a GPU, a shared address has its block's rank from this bit up. Events of accesses leave that out.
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
    uint64_t index;  // an observer's clusters start in this order
    unsigned worker; // clusters with the same number never run at the same moment
    uint32_t block_count;
    WgDim3 blocks[WG_MAX_CLUSTER]; // blockIdx, by rank
    // During any later event: the call that is `depth` frames above where `thread` stands, or NULL past the
    // kernel.
    const WgInstruction *(*caller)(const void *context, uint32_t block, uint32_t thread, uint32_t depth);
    const void *context;
    const struct WgTape *tape; // or NULL
} WgClusterStart;

typedef enum WgAccessKind { WG_READ, WG_WRITE, WG_ATOMIC } WgAccessKind;

// The variable from which an address derives: its index in the placement.
enum { WG_NO_VARIABLE = 0xffff };

// The global side of a cp.async.
typedef struct WgCopySource {
    // Gives the 32 global addresses of a warp. Those of lanes outside `whole` may be anything.
    void (*sources)(const struct WgCopySource *self, uint32_t warp, uint64_t *addresses);
    const WgMask *whole;         // the threads that read all that they write
    uint64_t lane_offsets, base; // as in an access, if the first is not 0
    bool bypasses_l1;
} WgCopySource;

// An allocation, as the host knows it.
typedef struct WgRegion {
    uint64_t start, size;
    uint8_t *bytes; // where `start` lies in this process
    bool freed, read_only;
    const char *name;          // of a __device__ or __constant__ variable; otherwise NULL
    struct WgWritten *written; // see written.h
} WgRegion;

// The one event of memory, in every space. Each thread of `mask` touches `bytes` at the address
// `base + offsets[thread]` (modulo 2^32), which counts from the start of:
//
//     WG_SHARED   the shared memory of block `target`
//     WG_GLOBAL   byte `window` of `region`, constant memory included; there is an event for each region
//     WG_LOCAL    the thread's own stack
//
// It comes before the bytes move. Lanes that fault are left out and have a WgFault instead. ldmatrix and
// stmatrix are 16 bytes in each lane that gives a row; wmma is the accesses that the GPU makes of it. A
// kernel's parameters have no events.
typedef struct WgAccess WgAccess;
struct WgAccess {
    const WgInstruction *instruction;
    WgSpace space;
    WgAccessKind kind;
    WgMemoryOrder order;
    WgScope scope;
    uint32_t block, target;
    const WgRegion *region; // valid during the event
    uint64_t window;
    const WgMask *mask;
    uint32_t bytes, base;
    const uint32_t *offsets;
    uint32_t lowest, highest; // of the threads' addresses
    // One run of bytes, at `base`, for all the threads together: bulk copies, wgmma, a cp.async's partial
    // read.
    bool is_range;
    // NULL, or the range has gaps, as an operand of a wgmma may: a bit for each WG_RANGE_CHUNK bytes that it
    // touches, from `base`. Only reads of shared memory have them.
    const uint64_t *chunks;
    WgAsync async;
    uint32_t mbarrier, mbarrier_block; // for WG_ASYNC_MBARRIER: its address, and whose it is
    // Not 0: every access with this number has the same mask, offsets and bytes. Numbers are never used
    // twice.
    uint64_t pattern;
    // Not 0: likewise the same offsets in every thread of the block, whatever the mask. They stay where they
    // are until the cluster has finished.
    uint64_t lane_offsets;
    // Not NULL: WG_ACCESS_SLOT_BYTES of the observer's own, zero at first, which last for the launch. Every
    // access with this slot is the same in all but its outer iterations and the values that it moves.
    void *slot;
    // By warp: a count that stays the same through all iterations of an innermost loop, and is another when
    // the warp next comes to that loop.
    const uint32_t *outer_iterations;
    uint16_t variable;         // in shared memory: for all threads, unless ...
    const uint16_t *variables; // ... this is not NULL: one for each thread
    const uint8_t *memory;     // by address; in local memory, thread 0's
    // For a synchronous WG_WRITE: copies the `bytes` that `thread` is about to store. Otherwise NULL.
    void (*stored)(const WgAccess *access, uint32_t thread, uint8_t *bytes);
    // NULL, or the same for many threads: gives by thread their 32 bits number `word`, perhaps in `room`.
    // Bits past the access's bytes may be anything.
    const uint32_t *(*stored_words)(const WgAccess *access, uint32_t word, uint32_t room[WG_MAX_THREADS]);
    const void *stored_context;
    const WgCopySource *copy; // NULL unless it is the write of a cp.async
};

enum { WG_ACCESS_SLOT_BYTES = 32, WG_RANGE_CHUNK = 16 };

static inline size_t wg_chunk_words(const WgAccess *range) {
    return range->chunks ? (range->bytes / WG_RANGE_CHUNK + 63) / 64 : 0;
}

// Gives in turn the parts of a range that have no gap. `run` starts as {0}.
static inline bool wg_next_run(const WgAccess *range, WgAccess *run) {
    uint32_t count = range->bytes / WG_RANGE_CHUNK, first = 0, bytes = range->bytes;
    if (run->bytes && run->base + run->bytes == range->base + range->bytes)
        return false;
    if (range->chunks) {
        first = run->bytes ? (run->base + run->bytes - range->base) / WG_RANGE_CHUNK : 0;
        first = wg_find_bit(range->chunks, first, count, true);
        bytes = (wg_find_bit(range->chunks, first, count, false) - first) * WG_RANGE_CHUNK;
    }
    *run = *range;
    run->base = run->lowest = run->highest = range->base + first * WG_RANGE_CHUNK;
    run->bytes = bytes;
    run->chunks = NULL;
    return true;
}

static inline uint64_t wg_global_address(const WgAccess *access, uint32_t thread) {
    return access->region->start + access->window + (uint32_t)(access->base + access->offsets[thread]);
}

// Weak, synchronous loads that the same threads make one after the other. It stands for their events. Each
// has a pattern, and one in shared memory has a slot.
typedef struct WgLoadGroup {
    const struct WgGroupedLoad {
        const WgAccess *first; // as it was when the group first came
        // In global memory it points, for the whole launch, to what must be added to that event's addresses
        // now. That is a multiple of WG_GROUP_STEP, and keeps them in their region. NULL in shared memory.
        const uint64_t *shift;
    } * loads;
    uint32_t count;
    uint32_t sorts;  // a bit for each WgAccessSort among them
    uint64_t number; // never used twice
    void *slot;      // as in an access
} WgLoadGroup;

enum { WG_GROUP_STEP = 128 };

// The event of one of them, perhaps in `room`.
static inline const WgAccess *wg_grouped_load(const WgLoadGroup *group, uint32_t index, WgAccess *room) {
    const struct WgGroupedLoad *load = &group->loads[index];
    if (!load->shift)
        return load->first;
    *room = *load->first;
    room->window += *load->shift;
    room->memory = room->region->bytes + room->window;
    return room;
}

// An observer names the sorts of access that it hears of.
typedef enum WgAccessSort {
    WG_SHARED_LANES,
    WG_SHARED_RANGES,
    WG_WEAK_GLOBAL,
    WG_STRONG_GLOBAL, // it may order other accesses
    WG_ANY_LOCAL,
    WG_ACCESS_SORTS,
} WgAccessSort;

enum {
    WG_HEAR_SHARED = 1 << WG_SHARED_LANES | 1 << WG_SHARED_RANGES,
    WG_HEAR_GLOBAL = 1 << WG_WEAK_GLOBAL | 1 << WG_STRONG_GLOBAL,
};

static inline WgAccessSort wg_access_sort(const WgAccess *access) {
    if (access->space == WG_SHARED)
        return access->is_range ? WG_SHARED_RANGES : WG_SHARED_LANES;
    if (access->space == WG_LOCAL)
        return WG_ANY_LOCAL;
    return access->order == WG_WEAK ? WG_WEAK_GLOBAL : WG_STRONG_GLOBAL;
}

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
    WG_SYNC_GRID_WAIT,      // griddepcontrol.wait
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
    WG_USE_NONE, // a callee has only just got the value; now its callers can still be asked for
} WgUseKind;

// An undefined value matters. The event describes the first of `count` threads.
typedef struct WgUndefinedUse {
    WgUseKind kind;
    const WgInstruction *instruction;
    uint32_t block, thread, count;
    const WgInstruction *load; // or atomic, that first read the unwritten byte; or a shuffle
    uint32_t load_thread;
    WgSpace space;          // of that byte: shared, global or local
    const WgRegion *region; // in global memory; it lasts as long as the cluster
    uint64_t
        address; // in shared memory, the region or the thread's stack; for a shuffle, the lane that it read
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

// Branches are too frequent for events, so the executor counts them in the observer's memory.
typedef struct WgBranchLog {
    WgBranchCount *counts; // by instruction id
    bool hears_all;        // the observer wants an event even where no warp diverges
} WgBranchLog;

// A guarded `bra`, or one target of a `brx.idx`.
typedef struct WgBranch {
    const WgInstruction *instruction;
    uint32_t block;
    const WgMask *ways[2]; // in either order; one may be empty
} WgBranch;

// The events of a block, the *model*, which later ones repeat but for the values that they move and for a
// shift of their addresses in global memory. Its accesses are weak and synchronous, and none faults. A block
// whose start names a tape has no other events than its stores to global memory and its `finish`.
typedef struct WgTape {
    const struct WgTapedEvent {
        const WgAccess *access; // one of these three is not NULL
        const WgSync *sync;
        const WgBranch *branch;
        uint32_t shift; // of an access: its index in `shifts`
    } * events;
    const struct WgTapedCount {
        uint32_t instruction;
        WgBranchCount count; // that the model added to the log
    } * branch_counts;
    uint32_t event_count, branch_count, shift_count;
    // What this block adds to the model's addresses, which stay aligned and in their region. The first is 0.
    const uint64_t *shifts;
    uint64_t number; // never used twice
    void *slot;      // as in an access
} WgTape;

static inline WgAccess wg_taped_access(const struct WgTapedEvent *event, const uint64_t *shifts) {
    WgAccess access = *event->access;
    access.window += shifts[event->shift];
    access.memory += (int64_t)shifts[event->shift];
    return access;
}

// An observer watches one cluster at a time. It embeds this struct, and has every function but perhaps the
// last two.
typedef struct WgObserver WgObserver;
struct WgObserver {
    uint32_t hears;        // a bit for each WgAccessSort
    WgBranchLog *branches; // or NULL, and there are no `branch` events
    void (*start)(WgObserver *self, const WgClusterStart *start);
    void (*access)(WgObserver *self, const WgAccess *access);
    // Of some sort that it hears; it must leave out any others.
    void (*loads)(WgObserver *self, const WgLoadGroup *group);
    // The bytes of the last access, of the sort WG_STRONG_GLOBAL and no range, have moved.
    void (*landed)(WgObserver *self);
    void (*sync)(WgObserver *self, const WgSync *sync);
    void (*fault)(WgObserver *self, const WgFault *fault);
    void (*undefined_use)(WgObserver *self, const WgUndefinedUse *use);
    // Asked when `load` meets unwritten bytes. True says that the observer has heard enough of them, and they
    // are taken as written. `address` matters only in shared memory.
    bool (*knows_unwritten)(WgObserver *self, const WgInstruction *load, WgSpace space, uint32_t address);
    void (*stall)(WgObserver *self, const WgStall *stall);
    void (*finish)(WgObserver *self);
    // The lanes of some warp go different ways.
    void (*branch)(WgObserver *self, const WgBranch *branch);
    // Whether the cluster that has just finished may be the model of a tape.
    bool (*accepts_model)(WgObserver *self);
    // Between clusters, and before the launch ends: this tape is about to be freed.
    void (*retire)(WgObserver *self, const WgTape *tape);
};
