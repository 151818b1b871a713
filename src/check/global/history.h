// Who has touched each suspect cell, and when; and which of those accesses a new one races with.
//
//     cell -> a trail for each site -> visits, newest first: some neighbouring agents of one cluster, at one
//     time
//
// The history covers one slice of the suspects at a time, so that it stays small.
#pragma once

#include "base/bit_set.h"
#include "check/global/sites.h"
#include "check/race/order.h"

enum { WG_SOME_CLUSTER = UINT32_MAX }; // of a folded access

// What is missing between two clusters, as far as the run shows.
typedef enum WgMissing {
    WG_MISSING_ORDER,
    WG_MISSING_ACQUIRE,
    WG_MISSING_BARRIER_BEFORE, // the first thread of the earlier block has released only its own accesses
    WG_MISSING_BARRIER_AFTER,  // that of the later block has acquired for itself alone
} WgMissing;

typedef struct WgGlobalRace {
    // Its sites are those within WgTracedSites. A side's block is `cluster * blocks in a cluster + rank`, by
    // the replay's numbers of clusters, or WG_SOME_CLUSTER.
    WgRace race;
    uint64_t address;
    bool across_clusters;
    WgMissing missing;
    const WgRaceSite *read; // of a lost update
} WgGlobalRace;

typedef void WgGlobalRaceSink(void *context, const WgGlobalRace *race);

// One thread's access to one cell.
typedef struct WgCellProbe {
    const WgTracedSite *site;
    const WgOrdering *ordering; // of its cluster; NULL for WG_SOME_CLUSTER
    uint32_t cluster, thread;   // through the cluster
    uint32_t agent;
    uint32_t value;    // if the site has values
    uint32_t sequence; // the number of writes so far, its own included
} WgCellProbe;

typedef struct WgSlicePage {
    uint64_t number;
    const uint64_t *words;
    uint32_t before[WG_BIT_PAGE_WORDS]; // the slice's cells before each word
} WgSlicePage;

typedef struct WgCellHistory {
    const WgCheckContext *context;
    const WgKernelSurvey *survey;
    const WgViewPool *views;
    bool one_at_a_time;    // each cluster is replayed to its end before the next
    bool ignores_clusters; // what orders them was not all seen, so races between them are not judged
    // NULL, or nothing orders clusters, so what one has observed is of no use once it has ended. By cluster.
    bool *has_ended;
    WgGlobalRaceSink *sink;
    void *sink_context;

    WG_VEC(WgSlicePage) pages; // ascending
    size_t latest_page;
    WG_VEC(struct WgCell) cells;
    WG_VEC(struct WgCellTrail) trails;
    WG_VEC(struct WgCellVisit) visits;
    uint32_t free_visits;
    WG_VEC(WgGlobalRace) doubtful;
    WgMap doubtful_index;
    bool failed;
} WgCellHistory;

// Pages come in rising order, and must outlive the slice.
void wg_cell_history_add_page(WgCellHistory *history, const WgBitPage *page);
// Decides the races of volatile accesses, and forgets the slice.
void wg_cell_history_end_slice(WgCellHistory *history);
void wg_cell_history_free(WgCellHistory *history);

// NULL if the cell is not in the slice.
struct WgCell *wg_cell_history_find(WgCellHistory *history, uint64_t cell);
void wg_cell_history_probe(WgCellHistory *history, struct WgCell *entry, uint64_t cell,
                           const WgCellProbe *probe);
