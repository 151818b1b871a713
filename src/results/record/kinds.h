// What a finding can be: its kind, its severity and the memory that it is about. kinds.def is the table.
#pragma once

#include "base/bits.h"

#include <stdbool.h>

typedef enum WgFindingKind {
#define WG_KIND(constant, ...) WG_FINDING_##constant,
#include "results/record/kinds.def"
#undef WG_KIND
    WG_FINDING_KIND_COUNT,
} WgFindingKind;

// In a set of checks, bit N stands for WgFindingKind N.
enum {
    WG_ALL_KINDS = (1 << WG_FINDING_KIND_COUNT) - 1,
    // The part of the race and unwritten-byte checks that looks at global memory and streams.
    WG_GLOBAL_CHECKS = 1 << WG_FINDING_KIND_COUNT,
};

enum { WG_COST_CHECKS = 1 << WG_FINDING_BANK_CONFLICT | 1 << WG_FINDING_UNCOALESCED };

static inline bool wg_counts_costs(unsigned disabled_checks) {
    return ~disabled_checks & WG_COST_CHECKS;
}

// A note changes no exit status unless the user asks.
typedef enum WgSeverity {
    WG_SEVERITY_NOTE,
    WG_SEVERITY_WARNING,
    WG_SEVERITY_ERROR,
    WG_SEVERITY_COUNT
} WgSeverity;

// Barriers belong to their block, and count as shared.
typedef enum WgFindingSpace {
    WG_IN_SHARED,
    WG_IN_GLOBAL,
    WG_IN_LOCAL,
    WG_FINDING_SPACE_COUNT
} WgFindingSpace;

// The sort of edit that cures a race. Each barrier does for those before it.
typedef enum WgCure {
    WG_CURE_OTHER,
    WG_CURE_ATOMIC,
    WG_CURE_WARP_BARRIER,
    WG_CURE_BLOCK_BARRIER,
    WG_CURE_CLUSTER_BARRIER,
    WG_CURE_COUNT
} WgCure;

typedef struct WgKindInfo {
    const char *name;    // in reports, options and suppressions, and of its `explain` topic
    WgSeverity severity; // the usual one
    bool is_cost;        // it is about speed, and stands for one line of one kernel
    unsigned most_count; // where a finding's count stops; 0 if it does not
    const char *subject; // in the report's "checked" line; NULL where another kind's covers it
    const char *rule, *title, *description, *cure; // for SARIF
} WgKindInfo;

const WgKindInfo *wg_kind_info(WgFindingKind kind);

// A count that is past its kind's limit already, as in an old report, stays as it is.
static inline uint64_t wg_add_occurrences(WgFindingKind kind, uint64_t count, uint64_t more) {
    uint64_t most = wg_kind_info(kind)->most_count;
    return most && count + more > most ? WG_MAX(most, WG_MAX(count, more)) : count + more;
}

// The names that reports use: "bank-conflict", "warning", "global".
const char *wg_finding_kind_name(WgFindingKind kind);
const char *wg_check_name(unsigned bit); // of a set of checks
const char *wg_severity_name(WgSeverity severity);
const char *wg_finding_space_name(WgFindingSpace space);
const char *wg_cure_name(WgCure cure);
// As help words it: "`__syncthreads()`".
const char *wg_barrier_name(WgCure cure);
