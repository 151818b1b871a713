#include "results/finish/groups.h"

#include "base/bits.h"
#include "results/record/store.h"

#include <stdlib.h>
#include <string.h>

// The findings are numbered in the record's order, and joined by union and find.
typedef struct Grouper {
    WgRecord *record;
    WgFinding **findings;
    size_t count;
    size_t *parents;
    WgMap firsts; // by any key: 1 + the first finding that had it
    bool failed;
} Grouper;

static size_t root_of(const Grouper *grouper, size_t index) {
    size_t *parents = grouper->parents;
    while (parents[index] != index)
        index = parents[index] = parents[parents[index]];
    return index;
}

static void join(Grouper *grouper, size_t a, size_t b) {
    a = root_of(grouper, a);
    b = root_of(grouper, b);
    grouper->parents[WG_MAX(a, b)] = WG_MIN(a, b);
}

// Frees the key. Gives the first finding that had it, which is `index` if it is new.
static size_t first_with(Grouper *grouper, WgKey *key, size_t index) {
    uintptr_t first = key->failed ? 0 : (uintptr_t)wg_map_get(&grouper->firsts, key->items, key->count);
    if (!first)
        grouper->failed |=
            key->failed || !wg_map_put(&grouper->firsts, key->items, key->count, (void *)(index + 1));
    wg_text_free(key);
    return first ? first - 1 : index;
}

static void join_by(Grouper *grouper, WgKey *key, size_t index) {
    join(grouper, index, first_with(grouper, key, index));
}

// ---- What findings have in common ----

// What the findings of any group agree in.
static WgKey start_key(char rule, const WgFinding *finding) {
    WgKey key = wg_key_start(rule);
    wg_key_number(&key, finding->kind);
    wg_key_number(&key, finding->space);
    wg_key_string(&key, finding->cause);
    wg_key_number(&key, finding->is_singled_out);
    return key;
}

static void key_line(WgKey *key, WgSourcePlace place) {
    wg_key_string(key, place.file);
    wg_key_number(key, place.line);
}

// The instances of a template are defined at one place.
static void key_template(WgKey *key, const WgKernelRecord *kernel) {
    if (kernel && kernel->place.line)
        key_line(key, kernel->place);
    else
        wg_key_pointer(key, kernel);
}

static void key_variable(WgKey *key, const WgFinding *finding) {
    wg_key_string(key, finding->variable ? finding->variable->name : NULL);
}

// A race between two lines of one call is the helper's fault, whoever calls it.
static bool is_within_helper(const WgFinding *finding) {
    const WgFindingLocation *at = finding->locations;
    return finding->kind == WG_FINDING_RACE && finding->location_count > 1 && at->inlined.caller_count &&
           !wg_is_same_line(at[0].place, at[1].place) &&
           wg_have_same_calling_lines(at[0].inlined, at[1].inlined);
}

static void join_instances(Grouper *grouper, size_t index) {
    const WgFinding *finding = grouper->findings[index];
    WgKey key = start_key('I', finding);
    if (!is_within_helper(finding))
        key_template(&key, finding->kernel);
    key_variable(&key, finding);
    wg_key_number(&key, wg_finding_lines_hash(finding));
    join_by(grouper, &key, index);
}

static void join_at_element(Grouper *grouper, size_t index) {
    const WgFinding *finding = grouper->findings[index];
    if (!finding->location_count || !finding->locations->touch.variable)
        return;
    WgKey key = start_key('E', finding);
    wg_key_pointer(&key, finding->locations->touch.variable);
    wg_key_string(&key, finding->locations->touch.part);
    wg_key_number(&key, (uint64_t)finding->locations->touch.offset);
    join_by(grouper, &key, index);
}

static WgKey race_key(char rule, const WgFinding *race) {
    WgKey key = start_key(rule, race);
    key_template(&key, race->kernel);
    wg_key_number(&key, race->severity);
    return key;
}

// Where the cure has no name, its wording tells.
static void join_at_lines(Grouper *grouper, size_t index) {
    const WgFinding *race = grouper->findings[index];
    for (size_t i = 0; i < race->location_count; i++) {
        if (!race->locations[i].place.line)
            continue;
        WgKey key = race_key('L', race), any = race_key('A', race);
        wg_key_number(&key, WG_MIN(race->cure, WG_CURE_WARP_BARRIER));
        wg_key_string(&key, race->cure == WG_CURE_OTHER ? race->help : NULL);
        if (race->cure == WG_CURE_ATOMIC)
            key_variable(&key, race);
        key_line(&key, race->locations[i].place);
        join_by(grouper, &key, index);
        key_line(&any, race->locations[i].place);
        if (race->cure != WG_CURE_ATOMIC)
            first_with(grouper, &any, index);
        wg_text_free(&any);
    }
}

// Updates that are lost on several lines are one mistake if those lines race with each other too.
static void join_lost_updates(Grouper *grouper, size_t index) {
    const WgFinding *race = grouper->findings[index];
    WgKey any = race_key('A', race), key = race_key('U', race);
    key_line(&any, race->locations->place);
    key_variable(&key, race);
    wg_key_number(&key, root_of(grouper, first_with(grouper, &any, index)));
    join_by(grouper, &key, index);
}

// ---- Where a barrier goes ----

// The two lines of a race, in the innermost function that has them both or calls to them.
typedef struct Gap {
    WgSourcePlace earlier, later;
    WgInlineChain callers; // of that function
} Gap;

static WgSourcePlace line_at(const WgFindingLocation *location, size_t from_kernel) {
    size_t count = location->inlined.caller_count;
    return from_kernel < count ? location->inlined.callers[count - 1 - from_kernel] : location->place;
}

static bool find_gap(const WgFinding *race, Gap *gap) {
    if (race->cure < WG_CURE_WARP_BARRIER || race->location_count < 2 || race->is_brief)
        return false;
    const WgFindingLocation *later = race->locations, *earlier = later + 1;
    size_t depth = 0, deepest = WG_MIN(later->inlined.caller_count, earlier->inlined.caller_count);
    while (depth < deepest && wg_is_same_line(line_at(earlier, depth), line_at(later, depth)))
        depth++;
    *gap = (Gap){line_at(earlier, depth), line_at(later, depth), {.caller_count = depth}};
    gap->callers.callers = depth ? later->inlined.callers + later->inlined.caller_count - depth : NULL;
    return gap->earlier.line != gap->later.line && !wg_compare_strings(gap->earlier.file, gap->later.file);
}

static bool goes_back(const Gap *gap) {
    return gap->later.line < gap->earlier.line;
}

// Narrows `a` to where a barrier serves both, if there is such a place. From one turn of a loop to the next,
// that is after the last earlier line.
static bool narrow_gap(Gap *a, const Gap *b) {
    if (goes_back(a) != goes_back(b) || wg_compare_strings(a->later.file, b->later.file) ||
        !wg_have_same_calling_lines(a->callers, b->callers))
        return false;
    bool meet = goes_back(a) ? a->later.line <= b->earlier.line && b->later.line <= a->earlier.line
                             : a->earlier.line < b->later.line && b->earlier.line < a->later.line;
    if (meet) {
        a->earlier.line = WG_MAX(a->earlier.line, b->earlier.line);
        a->later.line = WG_MIN(a->later.line, b->later.line);
    }
    return meet;
}

static void join_at_gaps(Grouper *grouper) {
    WG_VEC(size_t) with_gaps = {0};
    for (size_t i = 0; i < grouper->count; i++) {
        const WgFinding *race = grouper->findings[i];
        Gap own, other;
        if (!find_gap(race, &own))
            continue;
        for (size_t j = 0; j < with_gaps.count; j++) {
            const WgFinding *earlier = grouper->findings[with_gaps.items[j]];
            if (earlier->kernel == race->kernel && earlier->space == race->space &&
                earlier->severity == race->severity && earlier->is_singled_out == race->is_singled_out &&
                !wg_compare_strings(earlier->cause, race->cause) && find_gap(earlier, &other) &&
                narrow_gap(&other, &own))
                join(grouper, i, with_gaps.items[j]);
        }
        grouper->failed |= !WG_PUSH(&with_gaps, i);
    }
    free(with_gaps.items);
}

// ---- Making one finding of a group ----

typedef struct Group {
    WgRecord *record;
    WgFinding *const *members; // the main one first
    size_t count;
} Group;

static bool is_new(WgMap *seen, const void *key, size_t size, bool *failed) {
    if (wg_map_get(seen, key, size))
        return false;
    *failed |= !wg_map_put(seen, key, size, seen);
    return true;
}

static int by_place(const void *left, const void *right) {
    return wg_compare_places(((const WgFindingLocation *)left)->place,
                             ((const WgFindingLocation *)right)->place);
}

// Where the lines are few, each keeps its own example.
static bool gather_lines(Group group, WgFinding *whole) {
    enum { MOST_WITH_EXAMPLES = 8 };
    WG_VEC(WgFindingLocation) locations = {0};
    WgMap seen = {0};
    bool failed = false;
    for (size_t i = 0; i < group.count; i++) {
        const WgFinding *member = group.members[i];
        for (size_t j = 0; j < member->location_count; j++) {
            WgFindingLocation location = member->locations[j];
            uintptr_t key[] = {(uintptr_t)location.place.file, location.place.line};
            if (!is_new(&seen, key, sizeof key, &failed) && i)
                continue;
            location.incidental |= i > 0;
            location.touch = member->kernel == whole->kernel ? location.touch : (WgTouch){0};
            location.label = location.label || !i ? location.label : "and so here";
            failed |= !WG_PUSH(&locations, location);
        }
    }
    size_t own = whole->location_count, count = locations.count;
    for (size_t i = own; count > MOST_WITH_EXAMPLES && i < count; i++)
        locations.items[i] =
            (WgFindingLocation){.place = {locations.items[i].place.file, locations.items[i].place.line, 0},
                                .label = "and so here",
                                .incidental = true};
    if (!failed && count > own) {
        qsort(locations.items + own, count - own, sizeof *locations.items, by_place);
        whole->locations =
            wg_arena_copy(&group.record->arena, locations.items, count, sizeof *locations.items);
        whole->location_count = whole->locations ? count : 0;
        failed = !whole->locations;
    }
    free(locations.items);
    wg_map_free(&seen);
    return !failed;
}

static bool gather_identities(Group group, WgFinding *whole) {
    WG_VEC(uint64_t) fingerprints = {0};
    bool done = true;
    for (size_t i = 1; done && i < group.count; i++) {
        const WgFinding *member = group.members[i];
        whole->count += member->count;
        whole->suppression = whole->suppression ?: member->suppression;
        for (size_t j = 0; done && j < member->fingerprint_count; j++)
            done = WG_PUSH(&fingerprints, member->fingerprints[j]);
        done = done && wg_store_instances(group.record, whole, &member->kernel, 1) &&
               wg_store_instances(group.record, whole, member->others, member->other_count);
    }
    done = done && wg_store_fingerprints(group.record, whole, fingerprints.items, fingerprints.count);
    free(fingerprints.items);
    return done;
}

// The main race's own cure may leave the others. NULL when memory runs out.
static const char *common_help(Group group, const WgFinding *main) {
    Gap own, common;
    bool has_gap = find_gap(main, &own), has_other_lines = false;
    common = has_gap ? own : (Gap){0};
    for (size_t i = 1; i < group.count; i++) {
        Gap gap;
        if (wg_finding_lines_hash(group.members[i]) == wg_finding_lines_hash(main))
            continue;
        has_other_lines = true;
        has_gap = has_gap && find_gap(group.members[i], &gap) && narrow_gap(&common, &gap);
    }
    WgArena *arena = &group.record->arena;
    const char *barrier = wg_barrier_name(main->cure);
    if (!has_other_lines ||
        (has_gap && common.earlier.line == own.earlier.line && common.later.line == own.later.line))
        return main->help;
    if (!has_gap)
        return wg_arena_printf(arena,
                               "these lines need more than one barrier: put %s after each step's writes, and "
                               "between its reads and the writes that replace what it read",
                               barrier);
    if (goes_back(&common))
        return wg_arena_printf(arena,
                               "put %s after line %u and before line %u runs again, where all threads reach "
                               "it; in a loop, that is the end of its body",
                               barrier, common.earlier.line, common.later.line);
    return wg_arena_printf(arena, "put %s between line %u and line %u, where all threads reach it", barrier,
                           common.earlier.line, common.later.line);
}

static bool merge_group(Group group) {
    WgFinding whole = *group.members[0];
    if (whole.cure >= WG_CURE_WARP_BARRIER && whole.help && !(whole.help = common_help(group, &whole)))
        return false;
    if (!gather_lines(group, &whole) || !gather_identities(group, &whole))
        return false;
    *group.members[0] = whole;
    return true;
}

typedef struct Member {
    size_t root, index;
    WgFinding *finding;
} Member;

static int by_group(const void *left, const void *right) {
    const Member *a = left, *b = right;
    int order = wg_compare_numbers(a->root, b->root);
    order = order ? order : wg_compare_examples(a->finding, b->finding);
    return order ? order : wg_compare_numbers(a->index, b->index);
}

// A group takes the place of its first member.
static bool merge_groups(Grouper *grouper) {
    Member *members = calloc(grouper->count + 1, sizeof *members);
    if (!members)
        return false;
    for (size_t i = 0; i < grouper->count; i++)
        members[i] = (Member){root_of(grouper, i), i, grouper->findings[i]};
    qsort(members, grouper->count, sizeof *members, by_group);
    for (size_t i = 0; i < grouper->count; i++)
        grouper->findings[i] = members[i].finding;
    size_t kept = 0;
    bool done = true;
    for (size_t first = 0, end = 0; first < grouper->count; first = end) {
        while (end < grouper->count && members[end].root == members[first].root)
            end++;
        done = done && (end - first == 1 ||
                        merge_group((Group){grouper->record, grouper->findings + first, end - first}));
        grouper->findings[kept++] = members[first].finding;
    }
    grouper->record->findings.count = kept;
    free(members);
    return done;
}

// ---- Cascades across blocks ----

static bool reads_in_race(const WgFinding *race, const WgFinding *unwritten) {
    if (race->kind != WG_FINDING_RACE || race->space != WG_IN_GLOBAL || race->severity != WG_SEVERITY_ERROR ||
        race->suppression || race->kernel != unwritten->kernel)
        return false;
    for (size_t i = 0; i < race->location_count; i++)
        if (race->locations[i].label && strstr(race->locations[i].label, " reads ") &&
            wg_is_same_line(race->locations[i].place, unwritten->locations->place))
            return true;
    return false;
}

// A read that races with another block's write finds the bytes unwritten whenever its block runs first. The
// checks cannot drop that as they do in shared memory, since such a race is known only when the launch has
// ended.
static void drop_early_reads(WgRecord *record) {
    size_t kept = 0;
    WgFinding **findings = record->findings.items;
    for (size_t i = 0; i < record->findings.count; i++) {
        WgFinding *finding = findings[i];
        bool may_follow = finding->kind == WG_FINDING_UNINITIALIZED && finding->space == WG_IN_GLOBAL &&
                          finding->location_count,
             follows = false;
        for (size_t j = 0; may_follow && !follows && j < record->findings.count; j++)
            follows = reads_in_race(findings[j], finding);
        if (!follows)
            findings[kept++] = finding;
    }
    record->findings.count = kept;
}

// A report of the first release opens as it was saved.
bool wg_record_group(WgRecord *record) {
    if (record->absent_checks)
        return true;
    drop_early_reads(record);
    Grouper grouper = {record, record->findings.items, record->findings.count,
                       .parents = calloc(record->findings.count + 1, sizeof(size_t))};
    if (!grouper.parents)
        return false;
    for (size_t i = 0; i < grouper.count; i++)
        grouper.parents[i] = i;
    for (size_t i = 0; i < grouper.count; i++) {
        WgFindingKind kind = grouper.findings[i]->kind;
        if (!wg_kind_info(kind)->is_cost && grouper.findings[i]->location_count)
            join_instances(&grouper, i);
        if (kind == WG_FINDING_RACE)
            join_at_lines(&grouper, i);
        if (kind == WG_FINDING_OUT_OF_BOUNDS || kind == WG_FINDING_UNINITIALIZED)
            join_at_element(&grouper, i);
    }
    join_at_gaps(&grouper);
    for (size_t i = 0; i < grouper.count; i++)
        if (grouper.findings[i]->cure == WG_CURE_ATOMIC && grouper.findings[i]->location_count)
            join_lost_updates(&grouper, i);
    bool done = !grouper.failed && merge_groups(&grouper);
    wg_map_free(&grouper.firsts);
    free(grouper.parents);
    return done;
}
