// Turns a merged record into one that can be shown.
#pragma once

#include "results/record/record.h"

// Reads the sources and the declarations in them, names the elements in findings, derives the bank conflicts,
// puts the worst first, and sets the fingerprints. Advice and suppressions come afterwards.
bool wg_record_finish(WgRecord *record, WgError *error);

// Where a finding is shown first; empty if it has no location.
static inline WgSourcePlace wg_finding_place(const WgFinding *finding) {
    return finding->location_count ? finding->locations[0].place : (WgSourcePlace){0};
}
