// The record of one cluster's accesses to global memory, and of the synchronisation between them.
//
// A *layout* says which threads touch which bytes, from the lowest address on. A *series* is one instruction
// that runs again and again with one layout, moving on by a constant stride, so a loop over an array is one
// entry. Synchronisations, and strong or asynchronous accesses, have a *tick* of their own. Within one tick
// the order does not matter.
#pragma once

#include "check/global/sites.h"

// Followed by arrays of 32-bit words: the lanes of each of `warps`; for each thread in rising order its
// offset; for each thread `value_words` of what it stored; for each run its start and its length; and the
// patches.
typedef struct WgLaneLayout {
    uint32_t warps;
    uint16_t warp_count, threads;
    uint32_t bytes, extent; // of one thread; from the lowest address to the end of the highest access
    uint16_t value_words;
    uint16_t run_count;   // of a pattern, which many series share; 0 in a scattered layout, which has one
    uint16_t patch_count; // of a pattern that has several runs
    bool collides;        // in a pattern, some threads touch the same bytes
    bool is_packed;       // see packing.h
    uint32_t words[];
} WgLaneLayout;

static inline const uint32_t *wg_layout_offsets(const WgLaneLayout *layout) {
    return layout->words + layout->warp_count;
}

static inline const uint32_t *wg_layout_values(const WgLaneLayout *layout) {
    return wg_layout_offsets(layout) + layout->threads;
}

static inline const uint32_t *wg_layout_runs(const WgLaneLayout *layout) {
    return wg_layout_values(layout) + (size_t)layout->threads * layout->value_words;
}

// A pattern's runs again, as a bit for each of 32 cells from the cell `first` on.
typedef struct WgCellPatch {
    uint32_t first, cells;
} WgCellPatch;

static inline const WgCellPatch *wg_layout_patches(const WgLaneLayout *layout) {
    return (const WgCellPatch *)(wg_layout_runs(layout) + 2 * (size_t)layout->run_count);
}

// As it is when it is not packed.
static inline size_t wg_layout_size(const WgLaneLayout *layout) {
    size_t words = layout->warp_count + (size_t)layout->threads * (1 + layout->value_words) +
                   2 * (size_t)layout->run_count;
    return sizeof *layout + words * sizeof *layout->words + layout->patch_count * sizeof(WgCellPatch);
}

// Whether the same threads have the same offsets.
bool wg_layouts_match(const WgLaneLayout *a, const WgLaneLayout *b);
WgMask wg_layout_mask(const WgLaneLayout *layout);
// Gives their indices in the block, in rising order.
void wg_layout_threads(const WgLaneLayout *layout, uint16_t threads[WG_MAX_THREADS]);

// The values of an access that may take or give back a lock: the word that it stored or left, and the one
// that it found.
enum { WG_WORD_LEFT, WG_WORD_FOUND, WG_LOCK_WORDS };

typedef struct WgSeries {
    const WgTracedSite *site; // NULL for a synchronisation
    union {
        const WgLaneLayout *layout;
        const WgSync *sync;
        size_t layout_at; // while a scattered one is being recorded
    };
    uint64_t address; // the lowest of the first time; in shared memory, from wg_shared_flag
    int64_t stride;
    // Of a strong access: twice the number of strong writes that had changed global memory, its own included,
    // and one more unless it changed memory itself. Otherwise 0.
    uint64_t turn;
    uint32_t count, tick, tick_stride;
    uint32_t digest;   // of all that it stored, if its layout has no values
    uint32_t mbarrier; // that an asynchronous access signals
    uint8_t block, mbarrier_block;
    bool before_wait;
    bool is_scattered : 1;
    uint8_t stayed : 2; // the replay's: whether memory still holds what the digest is of
} WgSeries;

static inline bool wg_series_is_global(const WgSeries *series) {
    return series->site && !series->site->is_shared;
}

static inline bool wg_series_has_digest(const WgSeries *series) {
    return series->site && series->site->race.has_values;
}

static inline uint64_t wg_series_address(const WgSeries *series, uint32_t index) {
    return series->address + (uint64_t)series->stride * index;
}

static inline WgByteRun wg_series_hull(const WgSeries *series) {
    uint64_t last = wg_series_address(series, series->count - 1);
    return (WgByteRun){WG_MIN(series->address, last), WG_MAX(series->address, last) + series->layout->extent};
}

static inline bool wg_runs_overlap(WgByteRun a, WgByteRun b) {
    return a.start < b.end && b.start < a.end;
}

typedef struct WgTrace {
    uint64_t cluster;
    WgSeries *series;
    size_t count;
} WgTrace;

// One time of a series.
typedef struct WgTraceStep {
    uint32_t tick, series, index;
} WgTraceStep;

typedef WG_VEC(WgTraceStep) WgTraceSteps;

// Adds the times at which an access touches `window`, or all those of a synchronisation. False when memory
// runs out.
bool wg_steps_add(WgTraceSteps *steps, const WgTrace *trace, size_t series, WgByteRun window);
void wg_steps_sort(WgTraceSteps *steps);

#define WG_ALL_ADDRESSES ((WgByteRun){0, UINT64_MAX})
