// What became of each finding between two runs.
#pragma once

#include "results/record/record.h"

typedef enum WgChangeKind {
    WG_CHANGE_NEW,
    WG_CHANGE_WORSE,  // a warning became an error, a race has more lines, or conflicts per request rose
    WG_CHANGE_BETTER, // the opposite
    WG_CHANGE_GONE,   // fixed, suppressed, or no longer run
    WG_CHANGE_NONE,   // though its lines may have moved
    WG_CHANGE_KIND_COUNT,
} WgChangeKind;

typedef struct WgChange {
    WgChangeKind kind;
    const WgFinding *before, *after; // one is NULL for a finding that is new or gone
} WgChange;

typedef WG_VEC(WgChange) WgChanges;

// Appends a change for each unsuppressed finding of two finished records. Conflicts per request may differ by
// the fraction `tolerance`. False when memory runs out.
bool wg_records_compare(const WgRecord *before, const WgRecord *after, double tolerance, bool with_notes,
                        WgChanges *changes);

double wg_conflicts_per_request(const WgSite *site);
