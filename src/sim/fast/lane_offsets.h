// Lane offsets, and what is remembered about them. Index arithmetic varies from thread to thread in the same
// few ways in every block and every turn of a loop, so each way is stored once and only a scalar base is
// computed again. The pool is bounded: when it is full, values are plain arrays of lanes.
#pragma once

#include "sim/machine/registers/value.h"
#include "sim/mask.h"

// Instructions with more inputs than this get no lane offsets.
enum { WG_SYMBOLIC_INPUTS = 4 };

// The value `base + lane_offsets->by_thread[thread]`.
typedef struct WgSymbolic {
    const WgLaneOffsets *lane_offsets;
    uint64_t base;
} WgSymbolic;

// The greatest integer of 4 or 8 bytes that ranges hold. Wide ones keep room for a difference.
static inline int64_t wg_range_limit(unsigned size, bool is_signed) {
    return size == 8 ? INT64_MAX / 2 : is_signed ? INT32_MAX : UINT32_MAX;
}

// The lowest and highest that a value takes as an integer. False where it wraps round, or may.
static inline bool wg_range_of(WgSymbolic value, unsigned size, bool is_signed, int64_t *lowest,
                               int64_t *highest) {
    int64_t base = size == 8 || !is_signed ? (int64_t)value.base : (int32_t)value.base;
    int64_t most = wg_range_limit(size, is_signed), least = is_signed ? -most - 1 : 0;
    if (base < least || base > most)
        return false;
    *lowest = base + value.lane_offsets->lowest;
    *highest = base + value.lane_offsets->highest;
    return *lowest >= least && *highest <= most;
}

// How each half of a whole warp lies in memory.
typedef enum WgHalfLayout { WG_SCATTERED, WG_ADJACENT, WG_BROADCAST } WgHalfLayout;

// Where the words of each vector's worth of threads lie close together, they move by permutations, under any
// mask. A window is a few vectors of memory, from the lowest of those threads' offsets.
enum { WG_NO_WRITER = 32, WG_MOST_WINDOW_VECTORS = 8 };
typedef struct WgWindows {
    uint32_t vectors;       // in each window
    const uint8_t *writers; // for each word of each window, the one lane that has it; NULL if two share one
    int32_t last_start;     // the highest
    int32_t starts[];
} WgWindows;

enum { WG_LINE_BYTES = 64 }; // of the processor's caches

// The bytes that the threads of a mask touch at addresses of the same lane offsets, apart from the base.
typedef struct WgFootprint {
    WgMask mask;
    uint32_t bytes;
    const WgLaneOffsets *lane_offsets;
    uint64_t number; // WgAccess.pattern
    int32_t lowest, highest;
    uint32_t bits; // set in some distance from the lowest
    WgHalfLayout spread;
    bool has_pairs; // of 8 bytes: each odd lane's follow those of the one before
    bool partial;   // some warp has only some of its lanes
    bool dense;     // no gap from the lowest byte to the highest
    const uint64_t
        *map; // otherwise a bit for each byte, between two words of 0; NULL if the span is too long
    uint32_t map_words;
    // For words in partial warps, in the order in which they store; or NULL.
    const uint16_t *threads;
    uint32_t thread_count;
    bool has_few_threads; // too few for windows to pay
    // An offset in each cache line, where those are few enough to ask for in advance; or NULL.
    const int32_t *lines;
    uint32_t line_counts[2]; // if the lowest byte starts a line, and if not
} WgFootprint;

// The latest of a series of addresses, and how far it lay from the one before.
typedef struct WgPace {
    uintptr_t latest, step;
    bool regular; // that step came twice
} WgPace;

// What an instruction last did, in one worker.
typedef struct WgOpMemo {
    uint32_t hits, misses;
    union {
        struct {
            struct WgOffsetAnswer *answer, *combination; // the latest to any other query, and to a linear one
        } arithmetic;
        struct {
            struct WgRepeat *repeat, *expected; // the latest, and what followed it the time before
            uint32_t new_repeats;
            uint32_t strange_lanes; // accesses whose addresses were lanes, less those that had come before
            const WgFootprint *footprint;
            // Its bytes from `defined_base` were defined in the block with that epoch.
            const WgFootprint *defined;
            uint64_t defined_epoch;
            uint32_t defined_base;
            WgPace pace, block_pace; // of its accesses to global memory, and of the first in each block
            uint64_t paced_epoch;
            // The JIT's, at the first load of a region: how its loads came last, and how many ways are known.
            struct WgKnownLoads *known_loads;
            uint32_t known_count, known_misses;
        } memory;
    };
} WgOpMemo;

// An instruction whose inputs keep changing in ways that are not linear stops paying for the look-up.
static inline bool wg_memo_gave_up(const WgOpMemo *memo) {
    return memo->misses > 512 + memo->hits / 2;
}

// A computation on lane offsets: an instruction's with these inputs, or a linear one.
typedef struct WgOffsetQuery {
    uint64_t operation;
    const WgLaneOffsets *lane_offsets[WG_SYMBOLIC_INPUTS];
    uint64_t bases[WG_SYMBOLIC_INPUTS];
} WgOffsetQuery;

typedef struct WgOffsetAnswer {
    WgOffsetQuery query;
    const WgLaneOffsets *lane_offsets; // NULL: the result has none
    uint64_t base;
    struct WgOffsetAnswer *next; // what its instruction was asked after it, last time
} WgOffsetAnswer;

// A hash set of pointers.
typedef struct WgPoolTable {
    struct WgPoolEntry {
        uint64_t hash;
        const void *item;
    } * entries;
    uint32_t count, capacity;
} WgPoolTable;

typedef bool WgMatches(const void *item, const void *key);

static inline const void *wg_pool_table_find(const WgPoolTable *table, uint64_t hash, WgMatches *matches,
                                             const void *key) {
    for (uint64_t i = hash; table->count; i++) {
        const struct WgPoolEntry *entry = &table->entries[i & (table->capacity - 1)];
        if (!entry->item || (entry->hash == hash && matches(entry->item, key)))
            return entry->item;
    }
    return NULL;
}

// Gives the item back, or NULL if it could not be added.
const void *wg_pool_table_add(WgPoolTable *table, uint64_t hash, const void *item);

typedef struct WgOffsetPool {
    uint32_t lane_count;   // the block's threads, in whole warps
    uint32_t window_lanes; // the words in a vector, or 0 if windows are not used
    const struct WgVectorLoops *loops;
    WgPoolTable interned, answers, footprints, repeats, known_loads;
    uint16_t sightings[256]; // more bits of the hashes of offsets that were met
    WgArena arena;
} WgOffsetPool;

// For patterns and the like, which events name by numbers that are never used twice.
uint64_t wg_next_number(void);

// Each of these gives NULL when the pool is full.
void *wg_pool_allocate(WgOffsetPool *pool, size_t size);
void *wg_pool_keep(WgOffsetPool *pool, const void *item, size_t size);
// `offsets` has `lane_count` entries, the first being 0.
const WgLaneOffsets *wg_intern_offsets(WgOffsetPool *pool, const uint32_t *offsets);
// The same, but NULL too unless they seem to have come before.
const WgLaneOffsets *wg_recognise_offsets(WgOffsetPool *pool, const uint32_t *offsets);
// `truth` has a word for each of WG_MAX_WARPS warps.
const WgLaneOffsets *wg_intern_predicate(WgOffsetPool *pool, const uint32_t *truth);
void wg_plan_windows(WgOffsetPool *pool, const WgLaneOffsets *lane_offsets);
const WgFootprint *wg_find_footprint(WgOffsetPool *pool, WgOpMemo *memo, const WgLaneOffsets *lane_offsets,
                                     const WgMask *mask, uint32_t bytes, bool mask_follows_data);

static inline bool wg_footprint_is(const WgFootprint *footprint, const WgLaneOffsets *lane_offsets,
                                   const WgMask *mask, uint32_t bytes) {
    return footprint->lane_offsets == lane_offsets && footprint->bytes == bytes &&
           wg_mask_equal(mask, &footprint->mask);
}

// Tries the instruction's last footprint first.
static inline const WgFootprint *wg_footprint(WgOffsetPool *pool, WgOpMemo *memo,
                                              const WgLaneOffsets *lane_offsets, const WgMask *mask,
                                              uint32_t bytes, bool mask_follows_data) {
    const WgFootprint *last = memo->memory.footprint;
    return last && wg_footprint_is(last, lane_offsets, mask, bytes)
               ? last
               : wg_find_footprint(pool, memo, lane_offsets, mask, bytes, mask_follows_data);
}

WgOffsetAnswer *wg_pool_recall(const WgOffsetPool *pool, const WgOffsetQuery *query);
// Gives the pool's copy, or NULL.
WgOffsetAnswer *wg_pool_remember(WgOffsetPool *pool, const WgOffsetAnswer *answer);
void wg_pool_free(WgOffsetPool *pool);
