#include "results/finish/compare.h"

#include "base/bits.h"
#include "results/finish/costs.h"
#include "results/record/store.h"
#include "results/source/files.h"

#include <stdlib.h>
#include <string.h>

double wg_conflicts_per_request(const WgSite *site) {
    return (double)site->conflicts / (double)(site->requests ? site->requests : 1);
}

typedef struct Runs {
    const WgRecord *before, *after;
} Runs;

static bool same_own_fingerprint(Runs runs, const WgFinding *a, const WgFinding *b) {
    (void)runs;
    return a->fingerprint == b->fingerprint;
}

// As when a line has gained a call of a helper, and the older finding stood for the whole line.
static bool has_older_fingerprint(Runs runs, const WgFinding *a, const WgFinding *b) {
    (void)runs;
    return wg_kind_info(a->kind)->is_cost && wg_finding_has_fingerprint(b, a->fingerprint);
}

static bool same_fingerprint(Runs runs, const WgFinding *a, const WgFinding *b) {
    (void)runs;
    for (size_t i = 0; i < a->fingerprint_count; i++)
        if (wg_finding_has_fingerprint(b, a->fingerprints[i]))
            return true;
    return false;
}

// The length of a kernel's name without its parameters.
static size_t bare_length(const char *name) {
    size_t length = strlen(name);
    for (int depth = 0; length && (depth || name[length - 1] == ')');) {
        length--;
        depth += (name[length] == ')') - (name[length] == '(');
    }
    return length;
}

// Whether an edit left at least half of a line's text alone, at its two ends. With no text, it may have.
static bool lines_are_akin(Runs runs, WgSourcePlace before, WgSourcePlace after) {
    size_t old_length, new_length, start = 0, end = 0;
    const char *old = wg_record_line(runs.before, before, &old_length),
               *new = wg_record_line(runs.after, after, &new_length);
    if (!old || !new)
        return true;
    size_t shorter = WG_MIN(old_length, new_length);
    while (start < shorter && old[start] == new[start])
        start++;
    while (start + end < shorter && old[old_length - 1 - end] == new[new_length - 1 - end])
        end++;
    size_t indent = WG_MIN(strspn(old, " \t"), start);
    return 2 * (start + end - indent) >= shorter - indent;
}

static bool places_are_akin(Runs runs, const WgFinding *a, const WgFinding *b) {
    for (size_t i = 0; i < b->location_count; i++) {
        bool found = b->locations[i].incidental;
        for (size_t j = 0; !found && j < a->location_count; j++)
            found = lines_are_akin(runs, a->locations[j].place, b->locations[i].place);
        if (!found)
            return false;
    }
    return true;
}

// Editing a line, or a kernel's parameters, changes the fingerprint. A finding that is otherwise the same as
// one that has just gone is taken for that one; an error only if its lines are still much alike.
static bool same_but_edited(Runs runs, const WgFinding *a, const WgFinding *b) {
    if (a->kind != b->kind || a->space != b->space || wg_compare_strings(a->cause, b->cause) ||
        wg_compare_strings(a->variable ? a->variable->name : NULL, b->variable ? b->variable->name : NULL))
        return false;
    if (b->severity == WG_SEVERITY_ERROR && !places_are_akin(runs, a, b))
        return false;
    if (!a->kernel || !b->kernel)
        return a->kernel == b->kernel;
    size_t length = bare_length(a->kernel->name);
    return length == bare_length(b->kernel->name) && !memcmp(a->kernel->name, b->kernel->name, length);
}

// The first release had one site for all the calls of a helper.
static bool joins_calls(const WgRecord *record) {
    return record->absent_checks >> WG_FINDING_UNCOALESCED & 1;
}

// A report whose callers have no columns has one site for the calls on a line.
static bool joins_calls_on_a_line(const WgFinding *finding) {
    const WgInlineChain *chain = &finding->locations->inlined;
    return chain->caller_count && !chain->callers->column;
}

// Over all the calls that the older finding's site would have counted.
static double comparable_rate(Runs runs, const WgFinding *before, const WgFinding *after) {
    const WgSite *own = after->site;
    if (!joins_calls(runs.before) && !joins_calls_on_a_line(before))
        return wg_conflicts_per_request(own);
    WgSite all = {0};
    for (size_t i = 0; i < after->kernel->sites.count; i++) {
        const WgSite *site = after->kernel->sites.items[i];
        if (wg_is_same_line(site->place, own->place) && site->variable == own->variable &&
            site->op == own->op && site->bytes == own->bytes &&
            (joins_calls(runs.before) || wg_have_same_calling_lines(site->inlined, own->inlined))) {
            all.requests += site->requests;
            all.conflicts += site->conflicts;
        }
    }
    return wg_conflicts_per_request(&all);
}

// So one finding of such a report may stand for several of today's.
static void pair_calls(Runs runs, WgChange *changes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; !changes[i].before && j < count; j++) {
            const WgFinding *own = changes[i].after, *other = changes[j].after, *old = changes[j].before;
            if (old && wg_differ_by_call(own, other) &&
                (joins_calls(runs.before) ||
                 (joins_calls_on_a_line(old) &&
                  wg_have_same_calling_lines(own->locations->inlined, other->locations->inlined))))
                changes[i].before = old;
        }
    }
}

static WgChangeKind judge(Runs runs, const WgFinding *before, const WgFinding *after, double tolerance) {
    if (before->severity != after->severity)
        return after->severity > before->severity ? WG_CHANGE_WORSE : WG_CHANGE_BETTER;
    if (!before->site || !after->site)
        return WG_CHANGE_NONE;
    double old_rate = wg_conflicts_per_request(before->site), new_rate = comparable_rate(runs, before, after);
    if (new_rate > old_rate * (1 + tolerance))
        return WG_CHANGE_WORSE;
    return new_rate * (1 + tolerance) < old_rate ? WG_CHANGE_BETTER : WG_CHANGE_NONE;
}

// Takes each match out of `unmatched`.
static void pair_up(Runs runs, WgChange *changes, size_t count, const WgFinding **unmatched,
                    size_t unmatched_count, bool (*same)(Runs, const WgFinding *, const WgFinding *)) {
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; !changes[i].before && j < unmatched_count; j++) {
            if (unmatched[j] && same(runs, unmatched[j], changes[i].after)) {
                changes[i].before = unmatched[j];
                unmatched[j] = NULL;
            }
        }
    }
}

static bool has_line(const WgFinding *finding, size_t count, WgSourcePlace place) {
    for (size_t i = 0; i < count; i++)
        if (wg_is_same_line(finding->locations[i].place, place))
            return true;
    return false;
}

static size_t count_lines(const WgFinding *finding) {
    size_t count = 0;
    for (size_t i = 0; i < finding->location_count; i++)
        count += !has_line(finding, i, finding->locations[i].place);
    return count;
}

// A race that takes in more lines hides a new one.
static bool has_spread(Runs runs, const WgFinding *after) {
    size_t lines = 0;
    for (size_t i = 0; after->kind == WG_FINDING_RACE && i < runs.before->findings.count; i++)
        if (same_fingerprint(runs, runs.before->findings.items[i], after))
            lines += count_lines(runs.before->findings.items[i]);
    return lines && count_lines(after) > lines;
}

// A finding may stand for several of the other run's, which are then neither new nor gone.
static void pair_groups(Runs runs, WgChanges *changes, size_t first, const WgFinding **unmatched,
                        size_t old_count) {
    size_t end = changes->count;
    for (size_t i = 0; i < old_count; i++) {
        const WgFinding *old = runs.before->findings.items[i];
        for (size_t j = first; !old->suppression && j < end; j++) {
            WgChange *change = &changes->items[j];
            if ((change->before && !unmatched[i]) || !same_fingerprint(runs, old, change->after))
                continue;
            if (change->before)
                changes->items[changes->count++] = (WgChange){WG_CHANGE_NONE, old, change->after};
            else
                change->before = old;
            unmatched[i] = NULL;
        }
    }
}

static bool counts(const WgFinding *finding, bool with_notes) {
    return !finding->suppression && (with_notes || finding->severity != WG_SEVERITY_NOTE);
}

bool wg_records_compare(const WgRecord *before, const WgRecord *after, double tolerance, bool with_notes,
                        WgChanges *changes) {
    size_t old_count = before->findings.count, first = changes->count;
    const WgFinding **unmatched = calloc(old_count + 1, sizeof *unmatched);
    if (!unmatched || !WG_RESERVE(changes, first + old_count + after->findings.count + 1)) {
        free(unmatched);
        return false;
    }
    for (size_t i = 0; i < old_count; i++)
        unmatched[i] = counts(before->findings.items[i], with_notes) ? before->findings.items[i] : NULL;
    for (size_t i = 0; i < after->findings.count; i++)
        if (counts(after->findings.items[i], with_notes))
            changes->items[changes->count++] = (WgChange){WG_CHANGE_NEW, NULL, after->findings.items[i]};
    Runs runs = {before, after};
    pair_up(runs, changes->items + first, changes->count - first, unmatched, old_count, same_own_fingerprint);
    pair_up(runs, changes->items + first, changes->count - first, unmatched, old_count,
            has_older_fingerprint);
    pair_calls(runs, changes->items + first, changes->count - first);
    pair_up(runs, changes->items + first, changes->count - first, unmatched, old_count, same_fingerprint);
    pair_calls(runs, changes->items + first, changes->count - first);
    size_t end = changes->count;
    pair_groups(runs, changes, first, unmatched, old_count);
    pair_up(runs, changes->items + first, end - first, unmatched, old_count, same_but_edited);
    for (WgChange *change = changes->items + first; change < changes->items + end; change++)
        if (change->before)
            change->kind = has_spread(runs, change->after)
                               ? WG_CHANGE_WORSE
                               : judge(runs, change->before, change->after, tolerance);
    for (size_t i = 0; i < old_count; i++)
        if (unmatched[i])
            changes->items[changes->count++] = (WgChange){WG_CHANGE_GONE, unmatched[i], NULL};
    free(unmatched);
    return true;
}
