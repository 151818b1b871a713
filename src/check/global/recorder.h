// Turns the events of clusters into traces, and hands each trace to its worker's claims when its cluster
// ends.
#pragma once

#include "check/findings.h"
#include "check/global/streak.h"

// Past this, a launch's traces are not kept, and the report says what went unchecked.
#define WG_MAX_TRACE_BYTES ((size_t)1 << 30)

// All that one worker has recorded in this launch.
typedef struct WgRecording {
    WgClaims claims;
    WgArchive archive;
    WgStreak streak;
    WgMap regions; // by start: the WgRegions that it touched
    WgArena arena;

    WgMap layouts, syncs; // by pattern; by content
    size_t counted_bytes; // of the arena and the archive, in the launch's total
    uint64_t clusters;    // started so far, over all launches
    uint64_t changes; // see WgSeries.turn. Where accesses take turns, wg_needs_one_thread leaves one worker.
    struct WgRecent *recents; // by instruction
} WgRecording;

// What the workers of one kernel share.
typedef struct WgRecordings {
    const WgCheckContext *context;
    WgTracedSites sites;
    uint64_t launches; // that have ended
    pthread_mutex_t lock;
    WG_VEC(WgRecording *) workers;
    atomic_size_t bytes;
    atomic_bool lost_traces, lost_accesses;
} WgRecordings;

void wg_recordings_init(WgRecordings *recordings, const WgCheckContext *context);
// Between launches.
void wg_recordings_clear(WgRecordings *recordings);
void wg_recordings_free(WgRecordings *recordings);

// Watches one cluster at a time.
typedef struct WgRecorder {
    WgRecordings *recordings;
    WgRecording *worker;
    unsigned worker_number;
    const WgFindings *findings;
    uint64_t cluster, serial;
    WG_VEC(WgSeries) series;
    WG_VEC(uint32_t) words; // its scattered layouts
    uint32_t tick;
    uint32_t just_met; // the block whose barrier is the trace's last step, if that is one
    // Threads that have passed a `griddepcontrol.wait`, or may have heard from one that has.
    WgMask waited[WG_MAX_CLUSTER];
    bool some_waited, all_waited;
    struct {
        WgSeries series;
        struct WgRecent *recent; // NULL unless a strong access is under way
        const uint8_t *memory;
        uint64_t found;
    } turn;
    const WgTape *tape; // of the cluster, or NULL
    uint32_t taped;     // its events that have been recorded; in a streak, its stores
    uint32_t *digests;  // NULL unless it is in a streak
    bool is_full, failed;
} WgRecorder; // starts as {0}

void wg_recorder_start(WgRecorder *recorder, WgRecordings *recordings, const WgFindings *findings,
                       const WgClusterStart *start);
void wg_recorder_access(WgRecorder *recorder, const WgAccess *access);
// False, with nothing done, if it must hear of each.
bool wg_recorder_loads(WgRecorder *recorder, const WgLoadGroup *group);
// The only event of a block from a tape.
void wg_recorder_taped_store(WgRecorder *recorder, const WgAccess *store);
void wg_recorder_landed(WgRecorder *recorder);
void wg_recorder_sync(WgRecorder *recorder, const WgSync *sync);
void wg_recorder_finish(WgRecorder *recorder);
// After the worker's last cluster.
void wg_recording_end(WgRecording *worker);
void wg_recorder_free(WgRecorder *recorder);
