// Where one observer's checks count and describe what they find.
//
// A check names each cause by a key of its own. Wording is dear and repeats are many, so it asks
// wg_findings_repeat first, and describes only a cause's first occurrence. An observer sees clusters in
// order, so the earliest of all observers' descriptions, which the record keeps, is the same for any number
// of threads.
//
// Nothing here fails: when memory runs out it sets `failed`, and gives something harmless.
#pragma once

#include "check/cascades.h"
#include "check/declared.h"
#include "sim/mask.h"

typedef struct WgDeferred {
    void (*report)(void *context);
    void *context;
} WgDeferred;

struct WgFindings {
    const WgCheckContext *context;
    WgClusterStart cluster; // the current one
    uint64_t step;          // occurrences in that cluster so far
    bool is_clean;          // no check has had anything to say of it
    WgCascades cascades;    // of that cluster
    WG_VEC(WgDeferred) deferred;
    uint64_t serial;                        // of the launch for which this holds:
    WgMap paddings;                         // by load and address: 1 + a WgPadding
    uint32_t races[WG_FINDING_SPACE_COUNT]; // described in that cluster
    WgMap racy_lines;                       // and their lines
    WgMap candidates;                       // by place, call, direction and variable
    WgRecord record;
    WgMap causes;    // to the record's findings
    WgArena wording; // of the finding being described
    bool failed;
};

void wg_findings_start(WgFindings *findings, const WgClusterStart *cluster);
// After all checks have finished the cluster.
void wg_findings_finish(WgFindings *findings);
// Moves everything into `record`.
bool wg_findings_gather(WgFindings *findings, WgRecord *record, WgError *error);
void wg_findings_free(WgFindings *findings);

// What tells one cause from another, as far as a check knows; the record then joins those on one line.
typedef struct WgCause {
    WgCallSite call_sites[2];
    WgFindingKind kind;
    uint32_t variable;
    uint32_t form; // the check's own
    uint32_t rank; // the record shows the occurrence of the lowest rank
} WgCause;

// If the cause is known, adds `count` to it and gives true.
bool wg_findings_repeat(WgFindings *findings, const WgCause *cause, uint64_t count);
// Sets the finding's kind, kernel, variable and order, and records it. Ends the life of its wording.
void wg_findings_add(WgFindings *findings, const WgCause *cause, WgFinding *finding);
void wg_findings_remark(WgFindings *findings, const WgRemark *remark);

// For a check whose findings others may explain: calls `report` once they all have had their say on this
// cluster.
void wg_findings_defer(WgFindings *findings, void (*report)(void *context), void *context);
void wg_findings_explain(WgFindings *findings, WgExplanation explanation, const WgInstruction *instruction,
                         uint32_t address, uint32_t bytes);

// Valid only during an event of `thread` at `instruction`.
WgCallSite wg_findings_call_site(const WgFindings *findings, const WgInstruction *instruction, uint32_t block,
                                 uint32_t thread);

// ---- Parts of a finding; they last until it is added ----

const char *wg_say(WgFindings *findings, const char *format, ...) __attribute__((format(printf, 2, 3)));
// "`tile`", or "shared memory" for WG_NO_VARIABLE.
const char *wg_say_variable(WgFindings *findings, uint32_t variable);
const char *wg_say_symbol(WgFindings *findings, const char *symbol);
// "thread 3", with its block unless that is the first and there are no clusters.
const char *wg_say_thread(WgFindings *findings, uint32_t block, uint32_t thread);
// "reads", "writes" or "updates".
const char *wg_access_verb(WgAccessKind kind);
const char *wg_access_gerund(WgAccessKind kind);

WgFindingLocation wg_findings_locate(WgFindings *findings, WgCallSite call_site, const char *label);

// Appends a note, unless it is NULL or there is no room.
void wg_finding_note(WgFinding *finding, const char *note);

// The lines on which one cause shows, where a single change cures them all.
enum { WG_MAX_LINES = 32 };
typedef struct WgLines {
    WgCallSite call_sites[WG_MAX_LINES];
    size_t count;
} WgLines;

void wg_lines_add(WgLines *lines, WgCallSite call_site);
// Appends those that the finding does not name yet. Its locations must have room for WG_MAX_LINES more.
void wg_findings_locate_lines(WgFindings *findings, const WgLines *lines, WgFinding *finding);

WgFindingLocation wg_findings_locate_access(WgFindings *findings, const WgThreadAccess *access,
                                            const char *label);
// The same, where the check knows the part of the variable.
WgFindingLocation wg_findings_locate_part(WgFindings *findings, const WgThreadAccess *access,
                                          const WgVariablePart *part, const char *label);
// As wg_candidates, but worked out once for all the instructions that unrolling made of one.
WgCandidates wg_findings_candidates(WgFindings *findings, WgCallSite call_site, bool writes,
                                    uint32_t variable);
// Whether the unwritten byte that a load read is, or may be, only padding. Says so if that cannot be told.
bool wg_findings_is_padding(WgFindings *findings, const WgInstruction *load, uint32_t address);
WgThreadAccess wg_findings_faulting_access(const WgFindings *findings, const WgFault *fault);

static inline bool wg_space_is_shared(WgSpace space) {
    return space == WG_SHARED || space == WG_SHARED_CLUSTER;
}

static inline WgFindingSpace wg_finding_space(WgSpace space) {
    return wg_space_is_shared(space)                ? WG_IN_SHARED
           : space == WG_LOCAL || space == WG_PARAM ? WG_IN_LOCAL
                                                    : WG_IN_GLOBAL;
}
