// Judges the suspects exactly: runs the traces again through the ordering of each cluster, in the order in
// which strong accesses reached memory, and holds each access to a suspect against that cell's history.
#pragma once

#include "check/global/history.h"
#include "check/global/recorder.h"

typedef struct WgTraceInput {
    const WgRecordings *recordings;
    const WgBitSet *suspects;
    const WgTrace *traces; // of all workers, by cluster; an index here is a cluster's number in a race
    size_t trace_count;
    const WgRegion *regions; // ascending
    size_t region_count;
    bool ignores_clusters; // see WgCellHistory
    WgGlobalRaceSink *sink;
    // Whether a race of these two has been found, and is an error; more of them only raise its count.
    bool (*is_settled)(void *context, const WgRaceSite *a, const WgRaceSite *b);
    void *context;
} WgTraceInput;

typedef struct WgTraceVerdict {
    bool skipped_cells; // on which only settled races were possible
    bool gave_up; // what clusters know of one another grew past WG_MAX_TRACE_BYTES, or the launch was stopped
} WgTraceVerdict;

// False when memory runs out.
bool wg_replay_traces(const WgTraceInput *input, WgTraceVerdict *result);

// NULL if no access touched it.
const WgRegion *wg_region_at(const WgTraceInput *input, uint64_t address);
