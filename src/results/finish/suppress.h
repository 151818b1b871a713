// Findings that their author has seen and accepted. docs/ci.md describes the comments and the patterns.
#pragma once

#include "results/record/record.h"

// A field that is NULL or 0 matches anything.
typedef struct WgSuppression {
    uint32_t kinds;                       // bit N: WgFindingKind N
    uint32_t spaces;                      // bit N: WgFindingSpace N
    const char *file, *kernel, *variable; // globs
    uint32_t line;
    uint64_t fingerprint;
    const char *text; // as written
    WgSourcePlace origin;
} WgSuppression;

typedef struct WgSuppressions {
    WG_VEC(WgSuppression) list;
    WgArena arena;
} WgSuppressions; // starts as {0}

// Both add the patterns of one file. `path` only names it in errors and reports.
bool wg_suppressions_parse(WgSuppressions *suppressions, const char *path, const char *bytes, size_t size,
                           WgError *error);
bool wg_suppressions_read(WgSuppressions *suppressions, const char *path, WgError *error);
void wg_suppressions_free(WgSuppressions *suppressions);

// Marks the findings of a finished record that these patterns or the comments in its sources match, and lists
// the patterns and comments that match none.
bool wg_record_suppress(WgRecord *record, const WgSuppressions *patterns, WgError *error);

// For both forms. Gives the bit of the kind that the word names, all bits for "*", and otherwise 0.
uint32_t wg_suppression_kinds(const char *word, size_t length);
