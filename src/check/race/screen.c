#include "check/race/screen.h"

#include <stdlib.h>
#include <string.h>

// A cell:  | stamp | owner: 11 bits | written |.  An owner is a thread, or one of these.
enum { MANY_READERS = WG_MAX_THREADS, COPY, ATOMICS };
enum { WRITTEN = 1, OWNER = 2, STAMP = 1 << 12, WIDEST_SHIFT = 5 };

static void clear_cells(WgScreen *screen) {
    screen->stamp += STAMP;
    if (screen->stamp)
        return;
    screen->cells.count = 0;
    screen->stamp = STAMP;
}

void wg_screen_start(WgScreen *screen) {
    clear_cells(screen);
    screen->shift = WIDEST_SHIFT;
    screen->marked.count = screen->waiting.count = 0;
    screen->read = screen->written = screen->updated = screen->waited = WG_EMPTY_HULL;
}

void wg_screen_free(WgScreen *screen) {
    free(screen->cells.items);
    free(screen->marked.items);
    free(screen->waiting.items);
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
static inline __attribute__((always_inline)) uint32_t mark_cells(const WgScreen *screen,
                                                                 const WgSharedAccess *access, Marker *marker,
                                                                 uint32_t first_owner, uint32_t owner_step,
                                                                 uint32_t width) {
    uint32_t *cells = screen->cells.items, stamp = screen->stamp, shift = screen->shift, base = access->base;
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

static bool mark(const WgScreen *screen, const WgSharedAccess *access) {
    uint32_t width = access->bytes >> screen->shift;
    if (access->async)
        return !mark_cells(screen, access, copy_to_cell, COPY, 0, width);
    if (access->kind == WG_ATOMIC)
        return !mark_cells(screen, access, write_cell, ATOMICS, 0, width);
    if (access->kind == WG_READ)
        return !(width == 1 ? mark_cells(screen, access, read_cell, 0, 1, 1)
                            : mark_cells(screen, access, read_cell, 0, 1, width));
    return !(width == 1 ? mark_cells(screen, access, write_cell, 0, 1, 1)
                        : mark_cells(screen, access, write_cell, 0, 1, width));
}

// ---- Accesses ----

// Narrower cells mean marking everything again, which happens at most a few times.
static bool examine(WgScreen *screen, const WgSharedAccess *access) {
    uint32_t shift = (uint32_t)__builtin_ctz(access->bytes | access->lowest | access->highest);
    size_t first = screen->marked.count;
    if (shift < screen->shift) {
        screen->shift = shift;
        if (first)
            clear_cells(screen);
        first = 0;
    }
    if (!WG_PUSH(&screen->marked, access))
        return false;
    for (size_t i = first; i < screen->marked.count; i++)
        if (!wg_cells_cover(&screen->cells, screen->shift, wg_hull_of(screen->marked.items[i]).end) ||
            !mark(screen, screen->marked.items[i]))
            return false;
    return true;
}

static bool examine_waiting(WgScreen *screen) {
    for (size_t i = 0; i < screen->waiting.count; i++)
        if (!examine(screen, screen->waiting.items[i]))
            return false;
    screen->waiting.count = 0;
    screen->waited = WG_EMPTY_HULL;
    return true;
}

// Notes the access's range, and tells whether it is apart from all that it could conflict with.
static bool note_range(WgScreen *screen, const WgSharedAccess *access, WgHull hull) {
    bool apart = !wg_hulls_overlap(hull, screen->written);
    switch (access->kind) {
    case WG_READ:
        screen->read = wg_hull_join(screen->read, hull);
        return apart && !wg_hulls_overlap(hull, screen->updated);
    case WG_ATOMIC:
        screen->updated = wg_hull_join(screen->updated, hull);
        return apart && !wg_hulls_overlap(hull, screen->read);
    default: screen->written = wg_hull_join(screen->written, hull); return false;
    }
}

bool wg_screen_pass(WgScreen *screen, const WgSharedAccess *access) {
    WgHull hull = wg_hull_of(access);
    if (note_range(screen, access, hull)) {
        screen->waited = wg_hull_join(screen->waited, hull);
        return WG_PUSH(&screen->waiting, access);
    }
    return (!wg_hulls_overlap(hull, screen->waited) || examine_waiting(screen)) && examine(screen, access);
}
