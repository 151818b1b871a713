// The events of the current barrier interval, kept so that the detector can catch up when it is needed.
#pragma once

#include "base/vec.h"
#include "check/race/step.h"

typedef struct WgLogEntry {
    const WgRaceStep *step;
    // What a store stored is in one of these; both are NULL while it is still in shared memory.
    const uint8_t *by_thread, *by_address;
} WgLogEntry;

typedef struct WgLog {
    WG_VEC(WgLogEntry) entries;
    WgStore store, old_store;
    const uint8_t *memory[WG_MAX_CLUSTER]; // by block
    size_t saved;                          // stores before this entry have their values
    WgHull unsaved;                        // of the later ones

    // A cp.async outlives barriers, so the next interval starts with those that no wait has covered.
    WG_VEC(const WgRaceStep *) pending; // copies, the commits among them, and the last wait that left them
    WG_VEC(const WgRaceStep *) carried;
    WgMask copiers;
    bool uneven; // the copiers did not all commit and wait together, so `pending` is not to be trusted
} WgLog;

void wg_log_init(WgLog *log);
void wg_log_free(WgLog *log);

// Empties the log. What was pending is then in `carried`, and stays valid for this interval.
void wg_log_start(WgLog *log);

// These give false or NULL when the log is full.
const WgRaceStep *wg_log_keep(WgLog *log, const WgRaceStep *step, const WgAccess *like);
bool wg_log_save_values(WgLog *log);
bool wg_log_save_operands(WgLog *log, const WgAccess *store);
bool wg_log_track_copies(WgLog *log, const WgRaceStep *step);

// The step must last for the interval. `access` is the event that it stands for, before that moves its bytes.
static inline bool wg_log_add_access(WgLog *log, const WgRaceStep *step, const WgAccess *access) {
    enum { MAX_ENTRIES = 1 << 16 };
    if (log->entries.count == log->entries.capacity &&
        (log->entries.count >= MAX_ENTRIES || !WG_RESERVE(&log->entries, log->entries.count + 1)))
        return false;
    if (access && access->kind != WG_READ) {
        if (wg_hulls_overlap(wg_hull_of(access), log->unsaved) && !wg_log_save_values(log))
            return false;
        if (access->stored)
            log->unsaved = wg_hull_join(log->unsaved, wg_hull_of(access));
    }
    if ((!access || access->async) && !wg_log_track_copies(log, step))
        return false;
    log->entries.items[log->entries.count++] = (WgLogEntry){step, NULL, NULL};
    // Strong stores may share a cell without a race, and then memory keeps only one of their values.
    return !access || access->order == WG_WEAK || !access->stored || wg_log_save_operands(log, access);
}

static inline bool wg_log_add(WgLog *log, const WgRaceStep *step, const WgRaceStep *event) {
    if (step->type == WG_STEP_RANGE_ACCESS && step->access->kind != WG_READ && !wg_log_save_values(log))
        return false;
    return wg_log_add_access(log, step, step->type == WG_STEP_ACCESS ? event->access : NULL);
}
