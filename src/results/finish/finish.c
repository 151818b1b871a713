#include "results/finish/finish.h"

#include "base/hash.h"
#include "results/finish/cascades.h"
#include "results/finish/costs.h"
#include "results/finish/element.h"
#include "results/python/python.h"
#include "results/record/limit.h"
#include "results/record/store.h"
#include "results/source/declarations.h"
#include "results/source/files.h"
#include "results/source/tokens.h"

#include <stdlib.h>
#include <string.h>

#define SORT(vec, compare) \
    ((vec)->count ? qsort((vec)->items, (vec)->count, sizeof *(vec)->items, compare) : (void)0)

// ---- Elements ----

static bool name_elements_in(WgRecord *record, const WgFinding *finding, const char **string) {
    if (!*string || !strchr(*string, '{'))
        return true;
    WgText text = {0};
    for (const char *at = *string; *at; at++) {
        size_t index = at[0] == '{' ? (size_t)(at[1] - '0') : SIZE_MAX;
        if (index < 10 && index < finding->location_count && at[2] == '}') {
            const WgTouch *touch = &finding->locations[index].touch;
            if (touch->element)
                wg_text_add(&text, touch->element);
            else
                wg_element_text(&text, touch->variable, touch->offset, touch->bytes);
            at += 2;
        } else {
            wg_text_append(&text, at, 1);
        }
    }
    const char *named = wg_store_text(record, &text);
    *string = named ? named : *string;
    return named;
}

static bool name_elements(WgRecord *record, WgFinding *finding) {
    bool done = name_elements_in(record, finding, &finding->message) &&
                name_elements_in(record, finding, &finding->help);
    for (size_t i = 0; i < WG_MAX_NOTES; i++)
        done = done && name_elements_in(record, finding, &finding->notes[i]);
    for (size_t i = 0; i < finding->location_count; i++)
        done = done && name_elements_in(record, finding, &finding->locations[i].label);
    return done;
}

// ---- Order ----

static int compare_variables(const WgSharedVariable *a, const WgSharedVariable *b) {
    if (!a || !b)
        return (a != NULL) - (b != NULL);
    int order = wg_compare_numbers(a->offset, b->offset);
    return order ? order : strcmp(a->symbol, b->symbol);
}

static int by_address(const void *left, const void *right) {
    return compare_variables(*(WgSharedVariable *const *)left, *(WgSharedVariable *const *)right);
}

static int by_site_place(const void *left, const void *right) {
    const WgSite *a = *(WgSite *const *)left, *b = *(WgSite *const *)right;
    int order = wg_compare_places(a->place, b->place);
    order = order ? order : wg_compare_numbers(a->op, b->op);
    order = order ? order : compare_variables(a->variable, b->variable);
    order = order ? order : wg_compare_numbers(a->bytes, b->bytes);
    return order ? order : wg_compare_callers(a->inlined, b->inlined);
}

static int by_global_site_place(const void *left, const void *right) {
    const WgGlobalSite *a = *(WgGlobalSite *const *)left, *b = *(WgGlobalSite *const *)right;
    int order = wg_compare_places(a->place, b->place);
    order = order ? order : wg_compare_numbers(a->op, b->op);
    order = order ? order : wg_compare_numbers(a->bytes, b->bytes);
    return order ? order : wg_compare_callers(a->inlined, b->inlined);
}

static int by_reach_place(const void *left, const void *right) {
    const WgReach *a = *(WgReach *const *)left, *b = *(WgReach *const *)right;
    int order = wg_compare_places(a->place, b->place);
    return order ? order : wg_compare_numbers(a->op, b->op);
}

static int compare_kernels(const WgKernelRecord *a, const WgKernelRecord *b) {
    if (!a || !b)
        return (a != NULL) - (b != NULL);
    int order = wg_compare_places(a->place, b->place);
    order = order ? order : strcmp(a->symbol, b->symbol);
    return order ? order : strcmp(a->name, b->name);
}

static int compare_amounts(double a, double b) {
    return (a > b) - (a < b);
}

static int by_bound(const void *left, const void *right, void *record) {
    const WgKernelRecord *a = *(WgKernelRecord *const *)left, *b = *(WgKernelRecord *const *)right;
    int order = compare_amounts(wg_kernel_limit(record, b).bound, wg_kernel_limit(record, a).bound);
    order = order ? order : wg_compare_numbers(wg_kernel_costs(b).conflicts, wg_kernel_costs(a).conflicts);
    return order ? order : compare_kernels(a, b);
}

static int compare_positions(const WgFinding *a, const WgFinding *b) {
    int order = wg_compare_numbers(a->kind, b->kind);
    order = order ? order : wg_compare_numbers(a->space, b->space);
    for (size_t i = 0; !order && i < a->location_count && i < b->location_count; i++)
        order = wg_compare_places(a->locations[i].place, b->locations[i].place);
    order = order ? order : wg_compare_numbers(a->location_count, b->location_count);
    order = order ? order : compare_kernels(a->kernel, b->kernel);
    order = order ? order : compare_variables(a->variable, b->variable);
    order = order ? order : wg_compare_strings(a->cause, b->cause);
    return order || !a->location_count ? order
                                       : wg_compare_callers(a->locations->inlined, b->locations->inlined);
}

static uint64_t waste_of(const WgFinding *finding) {
    const WgGlobalSite *global = finding->global_site;
    return finding->site ? finding->site->conflicts
           : global      ? global->totals.sectors - global->totals.ideal_sectors
                         : 0;
}

// What is wrong comes before what is slow. Faults are in the order they happened, as the first often causes
// the rest; costs are by what their cure is worth.
static int by_importance(const void *left, const void *right) {
    const WgFinding *a = *(WgFinding *const *)left, *b = *(WgFinding *const *)right;
    int order = wg_compare_numbers(wg_kind_info(a->kind)->is_cost, wg_kind_info(b->kind)->is_cost);
    order = order ? order : wg_compare_numbers(a->gain.is_minor, b->gain.is_minor);
    order = order ? order : compare_amounts(b->gain.cycles, a->gain.cycles);
    order = order ? order : wg_compare_numbers(b->severity, a->severity);
    order = order ? order : wg_compare_numbers(waste_of(b), waste_of(a));
    order = order ? order : wg_compare_numbers(a->order.launch, b->order.launch);
    order = order ? order : wg_compare_numbers(a->order.block, b->order.block);
    order = order ? order : wg_compare_numbers(a->order.step, b->order.step);
    return order ? order : compare_positions(a, b);
}

static int by_gravity(const void *left, const void *right) {
    const WgRemark *a = *(WgRemark *const *)left, *b = *(WgRemark *const *)right;
    int order = wg_compare_numbers(b->kind, a->kind);
    order = order ? order : wg_compare_places(a->place, b->place);
    return order ? order : strcmp(a->message, b->message);
}

static int by_file(const void *left, const void *right) {
    return strcmp((*(WgSourceFile *const *)left)->file, (*(WgSourceFile *const *)right)->file);
}

static void sort_entries(WgRecord *record) {
    for (size_t i = 0; i < record->kernels.count; i++) {
        SORT(&record->kernels.items[i]->variables, by_address);
        SORT(&record->kernels.items[i]->sites, by_site_place);
        SORT(&record->kernels.items[i]->global_sites, by_global_site_place);
        SORT(&record->kernels.items[i]->reaches, by_reach_place);
    }
    if (record->kernels.count)
        qsort_r(record->kernels.items, record->kernels.count, sizeof *record->kernels.items, by_bound,
                record);
}

// ---- Fingerprints ----

// Of the code alone: spacing and comments may change.
static uint64_t hash_line(const WgRecord *record, WgSourcePlace place) {
    size_t length;
    WgSourceLexer lexer = {.cursor = wg_record_line(record, place, &length), .line = 1};
    uint64_t hash = 0;
    for (WgSourceToken token; lexer.cursor && (token = wg_source_next(&lexer)).line == 1 && token.length;)
        if (token.kind != WG_SOURCE_COMMENT)
            hash = wg_hash_bytes(hash, token.text, token.length);
    return hash;
}

// No line number, folder or symbol enters: symbols of internal linkage change with their file.
static uint64_t hash_finding(const WgRecord *record, const WgFinding *finding) {
    uint64_t hash = wg_hash_string(0, wg_finding_kind_name(finding->kind)), lines = 0;
    hash = wg_hash_string(hash, finding->kernel ? finding->kernel->name : "");
    hash = wg_hash_string(hash, finding->variable ? finding->variable->name : "");
    hash = wg_hash_string(hash, finding->cause ? finding->cause : "");
    for (size_t i = 0; i < finding->location_count; i++) {
        WgSourcePlace place = finding->locations[i].place;
        if (place.file && !finding->locations[i].incidental)
            lines += wg_hash_string(hash_line(record, place), basename(place.file));
    }
    return wg_hash_mix(hash, lines);
}

static int by_fingerprint(const void *left, const void *right) {
    const WgFinding *a = *(WgFinding *const *)left, *b = *(WgFinding *const *)right;
    int order = wg_compare_numbers(a->fingerprint, b->fingerprint);
    return order ? order : compare_positions(a, b);
}

static uint64_t hash_callers(const WgRecord *record, const WgFinding *finding) {
    uint64_t hash = 0;
    for (size_t i = 0; i < finding->locations->inlined.caller_count; i++)
        hash = wg_hash_mix(hash, hash_line(record, finding->locations->inlined.callers[i]));
    return hash;
}

// How many of the first `end` calls come from the same lines as this one.
static size_t count_alike(WgFinding *const *calls, size_t end, const WgFinding *call) {
    size_t rank = 0;
    for (size_t i = 0; i < end; i++)
        rank += wg_have_same_calling_lines(calls[i]->locations->inlined, call->locations->inlined);
    return rank;
}

// Gives each call the fingerprint of its calling lines, which is the helper's own if there are no others.
static void fingerprint_lines(const WgRecord *record, WgFinding **calls, size_t count, uint64_t shared) {
    bool has_several = count_alike(calls, count, *calls) < count;
    for (size_t i = 0; i < count; i++) {
        uint64_t own = has_several ? wg_hash_mix(shared, hash_callers(record, calls[i])) : shared;
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (wg_have_same_calling_lines(calls[earlier]->locations->inlined,
                                           calls[i]->locations->inlined)) {
                own = calls[earlier]->fingerprint;
                break;
            }
            own = calls[earlier]->fingerprint == own ? wg_hash_mix(own, 1) : own;
        }
        calls[i]->fingerprint = own;
    }
}

// The calls of a helper share its line's fingerprint, and those from one line share another. Several on one
// line are numbered, since their columns change with the spacing.
static bool share_fingerprint(WgRecord *record, WgFinding **calls, size_t count, uint64_t shared) {
    fingerprint_lines(record, calls, count, shared);
    for (size_t i = 0; i < count; i++) {
        uint64_t of_line = calls[i]->fingerprint;
        if (count_alike(calls, count, calls[i]) > 1)
            calls[i]->fingerprint =
                wg_hash_mix(wg_hash_string(of_line, "call"), count_alike(calls, i, calls[i]));
        if (!wg_store_fingerprints(record, calls[i], (uint64_t[]){calls[i]->fingerprint, of_line, shared}, 3))
            return false;
    }
    return true;
}

// Findings on lines of equal text are told apart by their rank in the file. A saved finding keeps its
// fingerprint, since some of those that it was ranked with may have been joined to others.
static bool set_fingerprints(WgRecord *record) {
    WG_VEC(WgFinding *) fresh = {0};
    bool done = true;
    for (size_t i = 0; done && i < record->findings.count; i++) {
        WgFinding *finding = record->findings.items[i];
        if (finding->fingerprint && finding->fingerprint_count)
            continue;
        finding->fingerprint = hash_finding(record, finding);
        done = WG_PUSH(&fresh, finding);
    }
    SORT(&fresh, by_fingerprint);
    uint64_t previous = 0, rank = 0;
    for (size_t first = 0, end; done && first < fresh.count; first = end) {
        end = first + 1;
        while (end < fresh.count && wg_differ_by_call(fresh.items[first], fresh.items[end]))
            end++;
        rank = fresh.items[first]->fingerprint == previous ? rank + 1 : 0;
        previous = fresh.items[first]->fingerprint;
        done = share_fingerprint(record, fresh.items + first, end - first, wg_hash_mix(previous, rank));
    }
    free((void *)fresh.items);
    return done;
}

bool wg_record_finish(WgRecord *record, WgError *error) {
    wg_drop_cascades(record);
    sort_entries(record);
    bool done = record->has_sources || (wg_record_read_sources(record) && wg_record_declare(record) &&
                                        wg_record_place_in_scripts(record));
    record->has_sources = true;
    SORT(&record->remarks, by_gravity);
    SORT(&record->sources, by_file);
    for (size_t i = 0; done && i < record->findings.count; i++)
        done = name_elements(record, record->findings.items[i]);
    if (!done || !wg_record_derive_costs(record) || !set_fingerprints(record))
        return wg_out_of_memory(error);
    SORT(&record->findings, by_importance);
    return true;
}
