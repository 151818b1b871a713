// What could be repaired in a program, and the edits that each repair could use.
#pragma once

#include "advice/edit/pitches.h"
#include "advice/edit/rewrite.h"
#include "advice/fix/proof.h"
#include "advice/layout/search.h"
#include "results/record/limit.h"

// Longer rows for an array that is indexed by pitch.
typedef struct WgPitchPlan {
    WgPitches pitches;
    WgSearchResult search;
} WgPitchPlan;

// A layout that can be written.
typedef struct WgRepairOption {
    const WgCandidate *candidate;
    const WgRecordedArray *array; // the repair's, or its parts
    const WgUsage *usage;
    const WgPitchPlan *plan; // or NULL
    double wavefronts;       // predicted for all of the repair's array
    bool is_last_resort;     // for its looks
} WgRepairOption;

static inline bool wg_option_adds_arithmetic(const WgRepairOption *option) {
    return wg_layout_adds_arithmetic(&option->candidate->layout) ||
           (option->plan && option->plan->pitches.divides);
}

// A layout for an array with conflicts, or an alignment for a variable whose accesses are aligned by luck.
typedef struct WgRepair {
    WgInstanceOrigin origin; // the first instance
    WgRecordedArray *array;  // NULL for an alignment
    uint32_t alignment;
    const WgNode *declaration;

    WgUsage usages[WG_READING_COUNT];
    WgSearchResult search;
    WgPitchPlan by_pitch, by_division;             // the second where the first leaves out a carved array
    WgRepairOption options[2 * WG_MAX_CANDIDATES]; // in the order to try them
    size_t option_count;                           // an alignment has one, which is empty
    WgRefusal refusal;                             // of the best candidate
    WgRefusal pitch_refusal;                       // of longer rows, where its indices name their length

    bool is_chosen;
    size_t choice;
    WgProofFault
        fault;      // of the first option that was dropped; one that lost to the bound says more than no gain
    size_t dropped; // that option
    WgCostTotals before, after;
    WgLimit limit_before, limit_after; // of the slowest kernel that has it
    WgLimit dropped_limit;
    int64_t launch_growth; // in bytes of its first kernel's dynamic memory
} WgRepair;

typedef struct WgRepairs {
    WG_VEC(WgRepair) list;
    WgRecordedArrays arrays;
} WgRepairs; // starts as {0}

// A race or an error must be cured first: nothing can be proved about a program that has one.
const WgFinding *wg_blocking_finding(const WgRecord *record);

// None is chosen yet. Suppressed findings are not repaired.
bool wg_repairs_find(WgRepairs *repairs, const WgRecord *record, const WgSyntax *syntax, WgError *error);
void wg_repairs_free(WgRepairs *repairs);

// Adds the edits of those that are chosen.
void wg_repairs_patch(const WgRepairs *repairs, WgPatch *patch);

// Adds what their layouts do. False when memory runs out.
bool wg_repairs_moves(const WgRepairs *repairs, WgMoves *moves);

// Whether it edits that variable of the kernel; with NULL, any variable.
bool wg_repair_concerns(const WgRepair *repair, const WgKernelRecord *kernel, const char *variable);
// What the repair's variable costs in a run, of the program with the repairs that are chosen.
WgCostTotals wg_repair_costs(const WgRepairs *repairs, const WgRepair *repair, const WgRecord *record);
// Of the kernel among its own that was slowest at first.
WgLimit wg_repair_limit(const WgRepair *repair, const WgRecord *original, const WgRecord *record);
// Whether a run shows what the repair is for.
bool wg_repair_gains(const WgRepairs *repairs, const WgRepair *repair, const WgRecord *record);
