// What compiled code calls, and the memory in which it works.
#pragma once

#include "sim/fast/repeats.h"

// How a load's bytes reach the vectors. As bits, they are the ways that an access allows.
typedef enum WgLoadWay {
    WG_LOAD_STAGED = 1,    // by the interpreter's loops, into arrays of the scratch memory
    WG_LOAD_BROADCAST = 2, // each half of a warp has one address
    WG_LOAD_ADJACENT = 4,  // each half of a warp reads one run of bytes
    WG_LOAD_UNIFORM = 8,   // all threads have one address
} WgLoadWay;

static inline unsigned wg_ways_of(const WgFootprint *footprint) {
    return WG_LOAD_STAGED | (footprint->lowest == footprint->highest ? WG_LOAD_UNIFORM : 0) |
           (footprint->spread == WG_ADJACENT ? WG_LOAD_ADJACENT : 0) |
           (footprint->spread == WG_BROADCAST ? WG_LOAD_BROADCAST : 0);
}

// A load of a region. Those through one register that differ only in their constant offsets are a bundle,
// which is tested as one.
typedef struct WgLoadSite {
    const WgOp *op;
    uint32_t number;        // in its region
    uint32_t first_staging; // its registers take one array each from here on, or two if they are wide
    uint32_t next;          // the number of the next in its bundle, or 0
    int32_t distance;       // from the first in its bundle
    uint32_t leader;        // the number of that one
    uint32_t bundle;        // its number in the region
    int32_t least_distance, greatest_distance; // in the bundle that it leads
    bool starts_line;                          // no earlier one of the bundle is within a line of the cache
    bool is_shared, is_word;                   // the latter: it fills one narrow register with 4 bytes
    WgLoadWay way;
    WgProvenance provenance; // of its address
} WgLoadSite;

typedef struct WgRegionLoads {
    const WgLoadSite *sites;
    uint32_t count, bundle_count;
    bool has_eight_bytes; // in one register
} WgRegionLoads;

// One that has passed its tests, and that the observer is yet to hear of. In global memory, the first of a
// bundle has the span for all.
typedef struct WgPendingLoad {
    WgRepeat *repeat; // in shared memory; or NULL, and then see `span`
    WgSpan span;
} WgPendingLoad;

enum {
    WG_MOST_CELLS = 2048,
    WG_MOST_LOADS = 160,
    WG_MOST_SPILLS = 256,
    WG_SPILL_BYTES = WG_MOST_SPILLS * 64,
    WG_MOST_STAGINGS = 16,
    WG_STAGING_BYTES =
        4 * WG_MAX_THREADS + 1088, // so that their starts fall into different sets of the cache
};

// Each worker has one, which holds nothing between regions but its tapes.
typedef struct WgScratch {
    _Alignas(64) uint8_t spills[WG_SPILL_BYTES]; // the workspace of a tape begins with these too
    struct WgTapeDeck *deck;
    WgSymbolic arguments[WG_SYMBOLIC_INPUTS];
    uint64_t cells[WG_MOST_CELLS];
    // By bundle: the address register; the memory from which its lane offsets count for the first load, or
    // for a uniform load its bytes.
    WgSymbolic addresses[WG_MOST_LOADS];
    const uint8_t *memories[WG_MOST_LOADS];
    struct WgKnownLoads *known; // or NULL, and then see `loads`
    WgPendingLoad loads[WG_MOST_LOADS];
    _Alignas(64) uint8_t stagings[WG_MOST_STAGINGS][WG_STAGING_BYTES];
} WgScratch;

static inline WgScratch *wg_scratch(const WgBlock *block) {
    return block->tiers[WG_TIER_JIT];
}

// The ways in which the running threads could load from this address; 0 if they must leave it to the
// interpreter.
unsigned wg_ways_to_load(WgBlock *block, const WgOp *op, const WgValue *address);

// The reference version of load_groups.h. It tests each load for all that the interpreter would find wrong or
// unusual, and changes nothing that a kernel or an observer can see. If all pass, it has staged them and set
// `memories`.
bool wg_test_each_load(WgBlock *block, const WgRegionLoads *loads);
void wg_announce_each_load(WgBlock *block, const WgRegionLoads *loads);

// Parts of the former. The last two take the first load of a bundle in global memory.
void wg_stage_load(WgBlock *block, const WgLoadSite *site, const WgSpan *span);
void wg_stage_bundle(WgBlock *block, const WgLoadSite *first, const WgSpan *span);
void wg_fetch_for_bundle(WgBlock *block, const WgLoadSite *first, uintptr_t memory,
                         const WgFootprint *footprint);

// The event of a load in global memory, from the span of the first in its bundle.
WgAccess wg_bundled_event(const WgBlock *block, const WgLoadSite *site, const WgSpan *span);

// For registers in which waiting threads have values of their own.
void wg_open_blended(WgBlock *block, WgValue *value, WgProvenance provenance);
void wg_write_blended(WgBlock *block, WgValue *value, WgProvenance provenance,
                      const WgLaneOffsets *lane_offsets, uint64_t base);
