// One finding per cause: occurrences are counted, and the same one stands for them in every run.
#include "base/hash.h"
#include "results/record/store.h"

#include <stdlib.h>

static bool repeats_a_line(const WgFinding *finding, size_t index) {
    for (size_t i = 0; i < index; i++)
        if (!finding->locations[i].incidental &&
            wg_is_same_line(finding->locations[i].place, finding->locations[index].place))
            return true;
    return false;
}

static uint64_t hash_line(const WgFinding *finding, size_t index, WgSourcePlace place) {
    bool counts = place.file && !finding->locations[index].incidental && !repeats_a_line(finding, index);
    return counts ? wg_hash_mix(wg_hash_string(0, place.file), place.line) : 0;
}

uint64_t wg_finding_lines_hash(const WgFinding *finding) {
    uint64_t lines = 0;
    for (size_t i = 0; i < finding->location_count; i++)
        lines += hash_line(finding, i, finding->locations[i].place);
    return lines;
}

// The finding's files are not yet the record's.
static WgKey cause_key(WgRecord *record, const WgFinding *finding) {
    WgKey key = wg_key_start('F');
    uint64_t lines = 0;
    for (size_t i = 0; i < finding->location_count; i++) {
        WgSourcePlace place = finding->locations[i].place;
        key.failed |= !wg_store_place(record, &place);
        lines += hash_line(finding, i, place);
    }
    wg_key_number(&key, finding->kind);
    wg_key_number(&key, finding->space);
    wg_key_pointer(&key, finding->kernel);
    wg_key_pointer(&key, finding->variable);
    wg_key_string(&key, finding->cause);
    wg_key_number(&key, lines);
    if (wg_kind_info(finding->kind)->is_cost && finding->location_count) {
        WgInlineChain chain = finding->locations->inlined;
        key.failed |= !wg_store_chain(record, &chain);
        wg_key_call(&key, (WgSourcePlace){0}, key.failed ? (WgInlineChain){0} : chain);
    }
    return key;
}

int wg_compare_examples(const WgFinding *a, const WgFinding *b) {
    int order = wg_compare_numbers(b->severity, a->severity);
    order = order ? order : wg_compare_numbers(a->is_brief, b->is_brief);
    order = order ? order : wg_compare_numbers(a->order.rank, b->order.rank);
    order = order ? order : wg_compare_numbers(a->order.launch, b->order.launch);
    order = order ? order : wg_compare_numbers(a->order.block, b->order.block);
    return order ? order : wg_compare_numbers(a->order.step, b->order.step);
}

// Processes number their launches alike, so the wording breaks a tie.
static bool is_better_example(const WgFinding *a, const WgFinding *b) {
    int order = wg_compare_examples(a, b);
    order = order ? order : wg_compare_strings(a->message, b->message);
    for (size_t i = 0; !order && i < a->location_count && i < b->location_count; i++)
        order = wg_compare_strings(a->locations[i].label, b->locations[i].label);
    return order < 0;
}

static bool keep_locations(WgRecord *record, WgFinding *finding) {
    if (!finding->location_count)
        return true;
    WgFindingLocation *locations =
        wg_arena_copy(&record->arena, finding->locations, finding->location_count, sizeof *locations);
    finding->locations = locations;
    for (size_t i = 0; locations && i < finding->location_count; i++)
        if (!wg_store_place(record, &locations[i].place) || !wg_store_chain(record, &locations[i].inlined) ||
            !wg_store_string(record, &locations[i].label) ||
            !wg_store_string(record, &locations[i].touch.part) ||
            !wg_store_string(record, &locations[i].touch.element))
            return false;
    return locations;
}

static bool keep_example(WgRecord *record, WgFinding *finding) {
    for (size_t i = 0; i < WG_MAX_NOTES; i++)
        if (!wg_store_string(record, &finding->notes[i]))
            return false;
    return keep_locations(record, finding) && wg_store_string(record, &finding->cause) &&
           wg_store_string(record, &finding->message) && wg_store_string(record, &finding->help) &&
           wg_store_string(record, &finding->ptx) && wg_store_string(record, &finding->suppression);
}

static int by_value(const void *left, const void *right) {
    return wg_compare_numbers(*(const uint64_t *)left, *(const uint64_t *)right);
}

bool wg_finding_has_fingerprint(const WgFinding *finding, uint64_t fingerprint) {
    return finding->fingerprint_count && bsearch(&fingerprint, finding->fingerprints,
                                                 finding->fingerprint_count, sizeof fingerprint, by_value);
}

bool wg_store_fingerprints(WgRecord *record, WgFinding *finding, const uint64_t *fingerprints, size_t count) {
    if (!count)
        return true;
    size_t old = finding->fingerprint_count, distinct = 0;
    uint64_t *all = wg_arena_alloc(&record->arena, old + count, sizeof *all);
    if (!all)
        return false;
    for (size_t i = 0; i < old + count; i++)
        all[i] = i < old ? finding->fingerprints[i] : fingerprints[i - old];
    qsort(all, old + count, sizeof *all, by_value);
    for (size_t i = 0; i < old + count; i++)
        if (!distinct || all[i] != all[distinct - 1])
            all[distinct++] = all[i];
    finding->fingerprints = all;
    finding->fingerprint_count = distinct;
    return true;
}

bool wg_finding_is_in(const WgFinding *finding, const WgKernelRecord *kernel) {
    for (size_t i = 0; i < finding->other_count; i++)
        if (finding->others[i] == kernel)
            return true;
    return finding->kernel == kernel;
}

bool wg_store_instances(WgRecord *record, WgFinding *finding, WgKernelRecord *const *kernels, size_t count) {
    WgKernelRecord **all = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!kernels[i] || wg_finding_is_in(finding, kernels[i]))
            continue;
        if (!all && !(all = (WgKernelRecord **)wg_arena_alloc(&record->arena, finding->other_count + count,
                                                              sizeof *all)))
            return false;
        for (size_t j = 0; finding->others != all && j < finding->other_count; j++)
            all[j] = finding->others[j];
        finding->others = all;
        all[finding->other_count++] = kernels[i];
    }
    return true;
}

// Saved findings may stand for groups, whose lines another run need not have.
static bool add_lines(WgRecord *record, WgFinding *finding, const WgFinding *other) {
    size_t count = finding->location_count;
    if (!other->fingerprint_count || other->location_count <= 1)
        return true;
    WgFindingLocation *all = wg_arena_alloc(&record->arena, count + other->location_count, sizeof *all);
    for (size_t i = 0; all && i < count; i++)
        all[i] = finding->locations[i];
    for (size_t i = 0; all && i < other->location_count; i++) {
        WgSourcePlace place = other->locations[i].place;
        if (!wg_store_place(record, &place))
            return false;
        size_t known = 0;
        while (known < count && !wg_is_same_line(all[known].place, place))
            known++;
        if (known == count && (other->kind == WG_FINDING_RACE || other->fingerprint_count > 1))
            all[count++] = (WgFindingLocation){.place = place, .label = "and so here", .incidental = true};
    }
    finding->locations = all ?: finding->locations;
    finding->location_count = count;
    return all;
}

WgFinding *wg_store_same_cause(WgRecord *record, const WgFinding *finding) {
    WgKey key = cause_key(record, finding);
    bool is_new;
    return wg_store_entry(record, &key, sizeof(WgFinding), &is_new);
}

WgFinding *wg_record_finding(WgRecord *record, const WgFinding *finding) {
    WgFinding *kept = wg_store_same_cause(record, finding);
    if (!kept)
        return NULL;
    bool is_listed = kept->message;
    uint64_t count = wg_add_occurrences(finding->kind, kept->count, finding->count);
    bool is_shown = is_listed && (!kept->suppression || !finding->suppression);
    WgFinding lesser = *finding;
    if (!is_listed || is_better_example(finding, kept)) {
        WgFinding example = *finding;
        if (!keep_example(record, &example) || (!is_listed && !WG_PUSH(&record->findings, kept)))
            return NULL;
        example.fingerprints = kept->fingerprints;
        example.fingerprint_count = kept->fingerprint_count;
        example.others = kept->others;
        example.other_count = kept->other_count;
        lesser = *kept;
        *kept = example;
    }
    kept->count = count;
    if (is_shown)
        kept->suppression = NULL;
    bool done = wg_store_fingerprints(record, kept, finding->fingerprints, finding->fingerprint_count) &&
                wg_store_instances(record, kept, finding->others, finding->other_count) &&
                add_lines(record, kept, &lesser);
    return done ? kept : NULL;
}
