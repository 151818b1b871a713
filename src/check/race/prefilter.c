#include "check/race/prefilter.h"

#include <stdlib.h>
#include <string.h>

// A cell:  | stamp | owner: 11 bits | written |.  An owner is a thread, or one of these.
enum { MANY_READERS = WG_MAX_THREADS, COPY, ATOMICS };
enum { WRITTEN = 1, OWNER = 2, STAMP = 1 << 12, WIDEST_SHIFT = 5 };

static void clear_cells(WgPrefilter *prefilter) {
    prefilter->stamp += STAMP;
    if (prefilter->stamp)
        return;
    prefilter->cells.count = 0;
    prefilter->stamp = STAMP;
}

void wg_prefilter_start(WgPrefilter *prefilter) {
    clear_cells(prefilter);
    prefilter->shift = WIDEST_SHIFT;
    prefilter->marked.count = prefilter->waiting.count = 0;
    prefilter->read = prefilter->written = prefilter->updated = prefilter->waited = WG_EMPTY_HULL;
}

void wg_prefilter_free(WgPrefilter *prefilter) {
    free(prefilter->cells.items);
    free(prefilter->marked.items);
    free(prefilter->waiting.items);
}

// ---- Cells: each of these gives a value other than 0 for a conflict ----

static inline uint32_t read_cell(uint32_t *cell, uint32_t stamp, uint32_t mine) {
    uint32_t old = *cell;
    uint32_t current = old >= stamp ? old : mine;
    uint32_t foreign = (current ^ mine) > WRITTEN;
    *cell = foreign ? stamp + MANY_READERS * OWNER : current;
    return current & foreign;
}

static inline uint32_t write_cell(uint32_t *cell, uint32_t stamp, uint32_t mine) {
    uint32_t old = *cell;
    *cell = mine | WRITTEN;
    return (old >= stamp) & ((old ^ mine) > WRITTEN);
}

// Not even its own thread may touch what a copy writes.
static inline uint32_t copy_to_cell(uint32_t *cell, uint32_t stamp, uint32_t mine) {
    uint32_t old = *cell;
    *cell = mine | WRITTEN;
    return old >= stamp;
}

typedef uint32_t Marker(uint32_t *cell, uint32_t stamp, uint32_t mine);

// Each thread marks `width` cells as `first_owner + thread * owner_step`.
static inline __attribute__((always_inline)) uint32_t mark_cells(const WgPrefilter *prefilter,
                                                                 const WgAccess *access, Marker *marker,
                                                                 uint32_t first_owner, uint32_t owner_step,
                                                                 uint32_t width) {
    uint32_t *cells = prefilter->cells.items, stamp = prefilter->stamp, shift = prefilter->shift,
             base = access->base;
    uint32_t conflict = 0;
    WG_EACH_BIT (warp, access->mask->warps) {
        const uint32_t *offsets = access->offsets + warp * WG_WARP_SIZE;
        uint32_t first = stamp + (first_owner + warp * WG_WARP_SIZE * owner_step) * OWNER;
        WG_EACH_BIT (lane, access->mask->lanes[warp]) {
            uint32_t *cell = &cells[(base + offsets[lane]) >> shift];
            for (uint32_t i = 0; i < width; i++)
                conflict |= marker(cell + i, stamp, first + lane * owner_step * OWNER);
        }
    }
    return conflict;
}

static bool mark(const WgPrefilter *prefilter, const WgAccess *access) {
    uint32_t width = access->bytes >> prefilter->shift;
    if (access->async)
        return !mark_cells(prefilter, access, copy_to_cell, COPY, 0, width);
    if (access->kind == WG_ATOMIC)
        return !mark_cells(prefilter, access, write_cell, ATOMICS, 0, width);
    if (access->kind == WG_READ)
        return !(width == 1 ? mark_cells(prefilter, access, read_cell, 0, 1, 1)
                            : mark_cells(prefilter, access, read_cell, 0, 1, width));
    return !(width == 1 ? mark_cells(prefilter, access, write_cell, 0, 1, 1)
                        : mark_cells(prefilter, access, write_cell, 0, 1, width));
}

// ---- Accesses ----

// Narrower cells mean marking everything again, which happens at most a few times.
static bool examine(WgPrefilter *prefilter, const WgAccess *access) {
    uint32_t shift = (uint32_t)__builtin_ctz(access->bytes | access->lowest | access->highest);
    size_t first = prefilter->marked.count;
    if (shift < prefilter->shift) {
        prefilter->shift = shift;
        if (first)
            clear_cells(prefilter);
        first = 0;
    }
    if (!WG_PUSH(&prefilter->marked, access))
        return false;
    for (size_t i = first; i < prefilter->marked.count; i++)
        if (!wg_cells_cover(&prefilter->cells, prefilter->shift,
                            wg_hull_of(prefilter->marked.items[i]).end) ||
            !mark(prefilter, prefilter->marked.items[i]))
            return false;
    return true;
}

static bool examine_waiting(WgPrefilter *prefilter) {
    for (size_t i = 0; i < prefilter->waiting.count; i++)
        if (!examine(prefilter, prefilter->waiting.items[i]))
            return false;
    prefilter->waiting.count = 0;
    prefilter->waited = WG_EMPTY_HULL;
    return true;
}

// Notes the access's range, and tells whether it is apart from all that it could conflict with.
static bool note_range(WgPrefilter *prefilter, const WgAccess *access, WgHull hull) {
    bool apart = !wg_hulls_overlap(hull, prefilter->written);
    switch (access->kind) {
    case WG_READ:
        prefilter->read = wg_hull_join(prefilter->read, hull);
        return apart && !wg_hulls_overlap(hull, prefilter->updated);
    case WG_ATOMIC:
        prefilter->updated = wg_hull_join(prefilter->updated, hull);
        return apart && !wg_hulls_overlap(hull, prefilter->read);
    default: prefilter->written = wg_hull_join(prefilter->written, hull); return false;
    }
}

bool wg_prefilter_pass(WgPrefilter *prefilter, const WgAccess *access) {
    WgHull hull = wg_hull_of(access);
    if (note_range(prefilter, access, hull)) {
        prefilter->waited = wg_hull_join(prefilter->waited, hull);
        return WG_PUSH(&prefilter->waiting, access);
    }
    return (!wg_hulls_overlap(hull, prefilter->waited) || examine_waiting(prefilter)) &&
           examine(prefilter, access);
}
