#include "check/race/log.h"

#include "sim/mask.h"

#include <stdlib.h>
#include <string.h>

enum { CAPACITY = 8 << 20 };
// Copying a range beats picking out the values, if the range is at most so many times their size.
enum { DENSE = 4 };

void wg_log_init(WgLog *log) {
    *log = (WgLog){.store.capacity = CAPACITY, .old_store.capacity = CAPACITY};
}

void wg_log_free(WgLog *log) {
    free(log->entries.items);
    free(log->pending.items);
    free(log->carried.items);
    wg_store_free(&log->store);
    wg_store_free(&log->old_store);
}

static void carry_pending(WgLog *log) {
    WgLog old = *log;
    log->store = old.old_store;
    log->old_store = old.store;
    memcpy(&log->carried, &old.pending, sizeof log->carried);
    memcpy(&log->pending, &old.carried, sizeof log->pending);
}

void wg_log_start(WgLog *log) {
    log->carried.count = 0;
    if (log->pending.count)
        carry_pending(log);
    log->entries.count = log->store.used = log->saved = 0;
    log->unsaved = WG_EMPTY_HULL;
    log->uneven = false;
}

const WgRaceStep *wg_log_keep(WgLog *log, const WgRaceStep *step, const WgAccess *like) {
    WgRaceStep *copy = wg_store_take(&log->store, sizeof *copy);
    if (!copy)
        return NULL;
    *copy = *step;
    return wg_step_keep(copy, &log->store, like) ? copy : NULL;
}

// ---- Values ----

static const uint8_t *save_store(WgLog *log, const WgAccess *access) {
    WgThreadSpan span = wg_thread_span(access->mask);
    size_t bytes = access->bytes;
    uint8_t *values = wg_store_take(&log->store, span.count * bytes);
    if (!values)
        return NULL;
    WG_EACH_THREAD (thread, access->mask) {
        const uint8_t *value = log->memory[access->target] + (access->base + access->offsets[thread]);
        if (bytes == sizeof(uint32_t))
            memcpy(values + (thread - span.first) * bytes, value, sizeof(uint32_t));
        else
            memcpy(values + (thread - span.first) * bytes, value, bytes);
    }
    return values;
}

// For the last entry, which is taken back if there is no room.
bool wg_log_save_operands(WgLog *log, const WgAccess *store) {
    WgLogEntry *entry = &log->entries.items[log->entries.count - 1];
    WgThreadSpan span = wg_thread_span(store->mask);
    uint8_t *values = wg_store_take(&log->store, (size_t)span.count * store->bytes);
    if (!values) {
        log->entries.count--;
        return false;
    }
    WG_EACH_THREAD (thread, store->mask)
        store->stored(store, thread, values + (size_t)(thread - span.first) * store->bytes);
    entry->by_thread = values;
    return true;
}

bool wg_log_save_values(WgLog *log) {
    for (; log->saved < log->entries.count; log->saved++) {
        WgLogEntry *entry = &log->entries.items[log->saved];
        if (entry->step->type != WG_STEP_ACCESS || !entry->step->access->stored || entry->by_thread)
            continue;
        const WgAccess *access = entry->step->access;
        WgHull hull = wg_hull_of(access);
        if (hull.end - hull.start <= DENSE * wg_thread_span(access->mask).count * access->bytes)
            entry->by_address =
                wg_store_slice(&log->store, log->memory[access->target], hull.start, hull.end - hull.start);
        else
            entry->by_thread = save_store(log, access);
        if (!entry->by_address && !entry->by_thread)
            return false;
    }
    log->unsaved = WG_EMPTY_HULL;
    return true;
}

// ---- Copies ----

static bool has_all(const WgMask *mask, const WgMask *members) {
    uint32_t missing = members->warps & ~mask->warps;
    WG_EACH_BIT (warp, members->warps & mask->warps)
        missing |= members->lanes[warp] & ~mask->lanes[warp];
    return !missing;
}

static bool is_sync(const WgRaceStep *step, WgSyncKind kind) {
    return step->type == WG_STEP_SYNC && step->sync->kind == kind;
}

// Drops all groups but those that the wait leaves, and the commits that then lead the list. The wait takes
// the place of the last one, so that a cure can name it.
static bool complete_groups(WgLog *log, const WgRaceStep *wait) {
    const WgRaceStep **pending = log->pending.items;
    size_t first = log->pending.count, kept = 0;
    for (uint32_t commits = 0; first > 0; first--)
        if (is_sync(pending[first - 1], WG_SYNC_COMMIT) && commits++ == wait->sync->number)
            break;
    for (size_t i = first; i < log->pending.count; i++)
        if (pending[i]->type != WG_STEP_SYNC || (kept && is_sync(pending[i], WG_SYNC_COMMIT)))
            pending[kept++] = pending[i];
    log->pending.count = kept;
    return !kept || WG_PUSH(&log->pending, wait);
}

bool wg_log_track_copies(WgLog *log, const WgRaceStep *step) {
    if (step->type == WG_STEP_ACCESS) {
        if (!log->pending.count)
            log->copiers = (WgMask){0};
        const WgMask *mask = step->access->mask;
        WG_EACH_BIT (warp, mask->warps)
            wg_mask_set_warp(&log->copiers, warp, log->copiers.lanes[warp] | mask->lanes[warp]);
        return WG_PUSH(&log->pending, step);
    }
    if (!log->pending.count || step->type != WG_STEP_SYNC ||
        (step->sync->kind != WG_SYNC_COMMIT && step->sync->kind != WG_SYNC_WAIT_GROUP))
        return true;
    if (!has_all(step->sync->mask, &log->copiers)) {
        log->uneven = true;
        return true;
    }
    return step->sync->kind == WG_SYNC_COMMIT ? WG_PUSH(&log->pending, step) : complete_groups(log, step);
}
