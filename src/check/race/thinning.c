#include "check/race/thinning.h"

#include "check/naming.h"

#include <string.h>

enum { MAX_TABLES = 32, MAX_CELLS = 1 << 16, NO_CELL = MAX_CELLS };
enum {
    VISITED = 1,
    TWO_THREADS = 2,
    TWO_WARPS = 4,
    FIRST_VALUE_SHARED = 8, // by two threads
    TWO_VALUES = 16,        // each from a thread of its own
    THREE_VALUES = 32,
    SATURATED = 63
};

// The first visit to a cell, and the first that differs from it in both thread and value.
typedef struct Visits {
    uint64_t values[2];
    uint16_t threads[2];
    uint64_t stale_pattern; // of a read that starts at this cell, and has been no news
} Visits;

// What one instruction has done to each cell of its own width.
typedef struct Table {
    uint32_t interval, cells;
    uint8_t *states;
    Visits *visits;
    WgHull saturated; // addresses of cells that are all so
} Table;

void wg_thinning_free(WgThinning *thinning) {
    wg_map_free(&thinning->tables);
    wg_arena_free(&thinning->arena);
}

static Table *create_table(WgThinning *thinning, uint32_t cells) {
    Table *table = wg_arena_alloc(&thinning->arena, 1, sizeof *table);
    if (!table)
        return NULL;
    *table = (Table){.cells = cells,
                     .states = wg_arena_alloc(&thinning->arena, cells, sizeof *table->states),
                     .visits = wg_arena_alloc(&thinning->arena, cells, sizeof *table->visits)};
    return table->states && table->visits ? table : NULL;
}

// NULL where there is no room for one; the detector then gets every lane.
static Table *table_of(WgThinning *thinning, const WgAccess *access, const WgInstruction *call,
                       uint32_t end) {
    uint32_t cells = WG_MIN(end / access->bytes, MAX_CELLS);
    uintptr_t key[] = {wg_identity(access->instruction), wg_identity(call),
                       (uintptr_t)access->instruction->opcode,
                       access->kind | access->order << 4 | access->scope << 8 | access->bytes << 16, cells};
    Table *table = wg_map_get(&thinning->tables, key, sizeof key);
    if (!table) {
        table = thinning->tables.count < MAX_TABLES ? create_table(thinning, cells) : NULL;
        if (!table || !wg_map_put(&thinning->tables, key, sizeof key, table))
            return NULL;
    }
    if (table->interval != thinning->interval) {
        memset(table->states, 0, table->cells);
        table->saturated = WG_EMPTY_HULL;
        table->interval = thinning->interval;
    }
    return table;
}

// Gives whether some other store might differ from this one, and from none that the detector has.
static bool note_value(Visits *visits, uint8_t *state, uint32_t thread, uint64_t value) {
    bool first_thread = thread == visits->threads[0];
    if (value == visits->values[0]) {
        *state |= first_thread ? 0 : FIRST_VALUE_SHARED;
        return false;
    }
    if (!first_thread && !(*state & TWO_VALUES)) {
        visits->threads[1] = (uint16_t)thread;
        visits->values[1] = value;
        *state |= TWO_VALUES;
    } else if (!first_thread && thread != visits->threads[1] && value != visits->values[1]) {
        *state |= THREE_VALUES | FIRST_VALUE_SHARED;
    }
    return true;
}

// Gives whether the visit is news.
static bool visit(Table *table, uint32_t cell, const WgAccess *access, uint32_t thread) {
    uint8_t old = table->states[cell], state = old | VISITED;
    Visits *visits = &table->visits[cell];
    bool has_value = access->stored && !(old & THREE_VALUES);
    uint64_t value = 0;
    if (has_value)
        access->stored(access, thread, (uint8_t *)&value);
    else
        state |= FIRST_VALUE_SHARED | TWO_VALUES | THREE_VALUES;
    if (!old)
        *visits = (Visits){.values = {value}, .threads = {(uint16_t)thread}};
    bool differs = has_value && note_value(visits, &state, thread, value);
    state |= visits->threads[0] != thread ? TWO_THREADS : 0;
    state |= visits->threads[0] / WG_WARP_SIZE != thread / WG_WARP_SIZE ? TWO_WARPS : 0;
    table->states[cell] = state;
    return differs || state != old;
}

static void note_saturation(Table *table, WgHull hull, uint32_t shift) {
    uint32_t cell = hull.start >> shift, end = hull.end >> shift;
    while (cell < WG_MIN(end, table->cells) && table->states[cell] == SATURATED)
        cell++;
    if (cell < end)
        return;
    table->saturated = wg_hulls_overlap(hull, table->saturated) ? wg_hull_join(hull, table->saturated) : hull;
}

// The cell of a read's first thread, which with the pattern says all that it touches. NO_CELL if there is
// none, or it has not been visited.
static uint32_t first_cell(const Table *table, const WgAccess *access, uint32_t shift) {
    if (access->kind != WG_READ || !access->pattern)
        return NO_CELL;
    uint32_t address = access->base + access->offsets[wg_mask_first(access->mask)], cell = address >> shift;
    return cell < table->cells && cell << shift == address && table->states[cell] ? cell : NO_CELL;
}

void wg_thin(WgThinning *thinning, const WgAccess *access, const WgInstruction *call, uint32_t end,
             WgMask *news) {
    Table *table = access->bytes <= sizeof(uint64_t) ? table_of(thinning, access, call, end) : NULL;
    WgHull hull = wg_hull_of(access);
    *news = table ? (WgMask){0} : *access->mask;
    if (!table || (hull.start >= table->saturated.start && hull.end <= table->saturated.end))
        return;
    uint32_t shift = (uint32_t)__builtin_ctz(access->bytes);
    // Cells that only one thread or one warp reads never saturate.
    uint32_t first = first_cell(table, access, shift);
    if (first != NO_CELL && table->visits[first].stale_pattern == access->pattern)
        return;
    WG_EACH_THREAD (thread, access->mask) {
        uint32_t address = access->base + access->offsets[thread], cell = address >> shift;
        if (cell >= table->cells || cell << shift != address ||
            (table->states[cell] != SATURATED && visit(table, cell, access, thread)))
            wg_mask_add(news, thread);
    }
    if (news->warps)
        return;
    note_saturation(table, hull, shift);
    if (first != NO_CELL)
        table->visits[first].stale_pattern = access->pattern;
}
