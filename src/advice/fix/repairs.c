// Searches each array with the shape that the compiler gives it, and keeps the layouts that can be written.
#include "advice/fix/repairs.h"

#include "base/bits.h"
#include "results/record/store.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const WgFinding *wg_blocking_finding(const WgRecord *record) {
    for (size_t i = 0; i < record->findings.count; i++) {
        const WgFinding *finding = record->findings.items[i];
        if (!finding->suppression &&
            (finding->severity == WG_SEVERITY_ERROR || finding->kind == WG_FINDING_RACE))
            return finding;
    }
    return NULL;
}

// ---- Writing ----

// If the program has the name, it gets a 2, and so on.
static const char *unused_name(WgArena *arena, const WgUsage *usage, const char *wanted, size_t skipped) {
    const char *name = wanted;
    for (unsigned number = 2; name && (wg_sources_use_name(&usage->syntax->sources, name) || skipped--);
         number++)
        name = wg_arena_printf(arena, "%s%u", wanted, number);
    return name;
}

// tile_at. Of a long name, only the initials or the start are kept.
static const char *free_name(WgArena *arena, const WgUsage *usage, const char *ending, size_t skipped) {
    enum { LONGEST_STEM = 8 };
    const char *own = usage->root ? usage->root->name : "";
    char stem[LONGEST_STEM + 1] = "";
    size_t initials = 0;
    for (const char *at = own; *at && initials < LONGEST_STEM; at++)
        if (isalpha((unsigned char)*at) &&
            (at == own || at[-1] == '_' || (isupper((unsigned char)*at) && islower((unsigned char)at[-1]))))
            stem[initials++] = (char)tolower((unsigned char)*at);
    if (strlen(own) <= LONGEST_STEM || initials < 2)
        snprintf(stem, sizeof stem, "%s", own);
    return unused_name(arena, usage, wg_arena_printf(arena, "%s_%s", stem, ending), skipped);
}

// With the first names that no other helper has, or that have just the helpers that it needs.
static WgRefusal write_option(const WgRepair *repair, const WgRepairOption *option, WgHelpers *written,
                              WgPatch *patch) {
    if (!repair->array)
        return wg_rewrite_alignment(patch, repair->declaration, repair->alignment);
    const WgUsage *usage = option->usage;
    WgRefusal refusal = {.reason = ""};
    for (size_t skipped = 0, most = written ? written->count : 0; refusal.reason && skipped <= most;
         skipped++) {
        WgHelperNames names = {option->plan ? unused_name(&patch->arena, usage, "padded", skipped)
                                            : free_name(&patch->arena, usage, "index", skipped),
                               free_name(&patch->arena, usage, "at", skipped),
                               free_name(&patch->arena, usage, "element", skipped), written};
        patch->failed |= !names.index || !names.element || !names.padded;
        if (patch->failed || patch->overlaps)
            break;
        refusal = wg_rewrite_layout(patch, usage, option->plan ? &option->plan->pitches : NULL,
                                    &option->array->array, &option->candidate->layout, names);
    }
    return refusal;
}

static int compare_places(const void *left, const void *right) {
    const WgRepair *a = *(const WgRepair *const *)left, *b = *(const WgRepair *const *)right;
    int order = wg_compare_numbers(a->declaration->start.offset, b->declaration->start.offset);
    return order ? order : (a > b) - (a < b);
}

// In the order of the text, so that a helper can serve the arrays after it.
void wg_repairs_patch(const WgRepairs *repairs, WgPatch *patch) {
    WG_VEC(const WgRepair *) chosen = {0};
    WgHelpers written = {0};
    for (size_t i = 0; i < repairs->list.count; i++)
        patch->failed |= repairs->list.items[i].is_chosen && !WG_PUSH(&chosen, &repairs->list.items[i]);
    if (chosen.count)
        qsort((void *)chosen.items, chosen.count, sizeof *chosen.items, compare_places);
    for (size_t i = 0; i < chosen.count; i++)
        write_option(chosen.items[i], &chosen.items[i]->options[chosen.items[i]->choice], &written, patch);
    for (size_t i = 0; i < written.count; i++)
        free(written.items[i].code);
    free(written.items);
    free((void *)chosen.items);
    wg_patch_wrap(patch);
}

bool wg_repairs_moves(const WgRepairs *repairs, WgMoves *moves) {
    for (size_t i = 0; i < repairs->list.count; i++) {
        const WgRepair *repair = &repairs->list.items[i];
        const WgRecordedArray *array = repair->is_chosen ? repair->options[repair->choice].array : NULL;
        for (size_t j = 0; array && j < array->array.instance_count; j++) {
            const WgLayout *layout = &repair->options[repair->choice].candidate->layout;
            WgElementMove move = {array->origins[j].kernel, array->origins[j].variable,
                                  wg_variable_remap(array, j, layout),
                                  wg_layout_extra_bytes(layout, &array->array.instances[j])};
            if (!WG_PUSH(moves, move))
                return false;
        }
    }
    return true;
}

// ---- Layouts ----

// Layouts that are free to index come first, and those that give an access new conflicts late.
static int turn_of(const WgRepairOption *option) {
    return 4 * option->is_last_resort + 2 * option->candidate->prediction.spoils +
           wg_option_adds_arithmetic(option);
}

static WgRefusal add_option(WgRepair *repair, WgRepairOption option, bool *failed) {
    WgPatch draft = {0};
    WgRefusal refusal = write_option(repair, &option, NULL, &draft);
    *failed |= draft.failed;
    wg_patch_free(&draft);
    if (!refusal.reason)
        refusal = wg_check_launches(option.usage, option.array, &option.candidate->layout);
    if (refusal.reason || repair->option_count == WG_COUNT(repair->options))
        return refusal;
    for (size_t i = 0; i < option.usage->views.count; i++)
        option.is_last_resort |= option.usage->views.items[i].kind == WG_VIEW_OFFSET && option.usage->kernel;
    size_t at = repair->option_count++;
    for (; at && turn_of(&repair->options[at - 1]) > turn_of(&option); at--)
        repair->options[at] = repair->options[at - 1];
    repair->options[at] = option;
    return refusal;
}

static WgRefusal add_pitch_option(WgRepair *repair, const WgPitchPlan *plan, size_t index, bool *failed) {
    const WgCandidate *candidate = &plan->search.candidates[index];
    double gain = plan->search.before.wavefronts - candidate->prediction.trusted_wavefronts;
    WgRepairOption option = {candidate,
                             &plan->pitches.padded,
                             &repair->usages[WG_READ_BY_PITCH],
                             plan,
                             repair->search.before.wavefronts - gain,
                             false};
    return add_option(repair, option, failed);
}

static bool list_options(WgRepair *repair) {
    bool failed = false;
    for (size_t i = 0; i < repair->by_pitch.search.count; i++) {
        WgRefusal refusal = add_pitch_option(repair, &repair->by_pitch, i, &failed);
        repair->pitch_refusal = i ? repair->pitch_refusal : refusal;
    }
    // Divisions cost the same with any pad, so one is enough to try.
    for (size_t i = 0; i < repair->by_division.search.count; i++)
        if (!add_pitch_option(repair, &repair->by_division, i, &failed).reason)
            break;
    const WgSearchResult *search = &repair->search;
    for (const WgCandidate *candidate = search->candidates; candidate < search->candidates + search->count;
         candidate++) {
        // The plain reading gives the plainest edit, and the better reason for having none.
        WgRefusal first = {0}, refusal = {.reason = ""};
        for (WgReading reading = 0; refusal.reason && reading < WG_READING_COUNT; reading++) {
            WgRepairOption option = {candidate,
                                     repair->array,
                                     &repair->usages[reading],
                                     NULL,
                                     candidate->prediction.trusted_wavefronts,
                                     false};
            if (reading != WG_READ_BY_PITCH)
                refusal = add_option(repair, option, &failed);
            first = first.reason ? first : refusal;
        }
        if (candidate == search->candidates && refusal.reason)
            repair->refusal = first;
    }
    return !failed;
}

static bool find_usages(WgRepair *repair, const WgSyntax *syntax) {
    for (WgReading reading = 0; reading < WG_READING_COUNT; reading++)
        if (!wg_usage_find(&repair->usages[reading], syntax, repair->origin, reading))
            return false;
    repair->declaration = repair->usages->declaration;
    return true;
}

static void correct_shape(WgRepair *repair, const WgUsage *usage, WgRecordedArray *array) {
    if (!wg_usage_correct_shape(usage, array))
        for (size_t i = 0; i < WG_COUNT(repair->usages); i++)
            wg_usage_escape(&repair->usages[i], usage->declaration,
                            "its dimensions could not be worked out for each instance of the template");
}

// Or else one that escapes.
static const WgUsage *first_sure_usage(const WgRepair *repair) {
    const WgUsage *usage = repair->usages;
    while ((usage->escape.reason || usage->reading == WG_READ_BY_PITCH) &&
           usage + 1 < repair->usages + WG_READING_COUNT)
        usage++;
    return usage;
}

// Takes in the arrays that the repair's edit would change too.
static bool join_partners(WgRepairs *repairs, WgRepair *repair, const WgSyntax *syntax) {
    const WgUsage *own = first_sure_usage(repair);
    WgRecordedArray *first = repairs->arrays.list.items, *end = first + repairs->arrays.list.count;
    for (WgRecordedArray *other = first; !own->escape.reason && other < end; other++) {
        if (other == repair->array || !other->array.instance_count)
            continue;
        WgUsage usage = {.syntax = syntax};
        wg_usage_find_root(&usage, *other->origins);
        if (!usage.root || usage.kernel != own->kernel || !wg_usage_view(own, usage.root->identity))
            continue;
        correct_shape(repair, &usage, other);
        if (!wg_arrays_join(&repairs->arrays, repair->array, other))
            return false;
    }
    return true;
}

static bool add_layout(WgRepairs *repairs, WgRecordedArray *array, const WgSyntax *syntax) {
    if (!WG_PUSH(&repairs->list, (WgRepair){.origin = *array->origins, .array = array}))
        return false;
    WgRepair *repair = &repairs->list.items[repairs->list.count - 1];
    if (!find_usages(repair, syntax))
        return false;
    correct_shape(repair, repair->usages, array);
    return join_partners(repairs, repair, syntax);
}

static bool make_plan(WgRepair *repair, WgPitchPlan *plan, bool divides, WgError *error) {
    if (!wg_pitches_find(&plan->pitches, &repair->usages[WG_READ_BY_PITCH], repair->array, divides))
        return wg_out_of_memory(error);
    return plan->pitches.refusal.reason ||
           wg_layout_search(&plan->pitches.padded.array, &plan->search, error);
}

// A matrix needs this only where its pointers are stepped from row to row.
static bool plan_pitches(WgRepair *repair, WgError *error) {
    WgUsage *usage = &repair->usages[WG_READ_BY_PITCH];
    if (usage->escape.reason || (usage->root->type->rank > 1 && !repair->usages->escape.reason))
        return true;
    const WgPitches *plain = &repair->by_pitch.pitches;
    if (!make_plan(repair, &repair->by_pitch, false, error))
        return false;
    // An array that is not carved has a skew or a swizzle of its own index to fall back on.
    bool divides =
        (plain->refusal.reason || plain->leaves_parts) && usage->root->type->rank == 1 && wg_is_carved(usage);
    if (divides && !make_plan(repair, &repair->by_division, true, error))
        return false;
    if (!plain->refusal.reason || repair->by_division.search.count)
        return true;
    wg_usage_escape(usage, plain->refusal.node, plain->refusal.reason);
    if (plain->refusal.node)
        repair->pitch_refusal = plain->refusal;
    return true;
}

static bool plan_layout(WgRepairs *repairs, WgRepair *repair, WgError *error) {
    wg_usage_correct_widths(first_sure_usage(repair), &repair->array->array);
    for (size_t i = 0; i < WG_COUNT(repair->usages); i++)
        wg_usage_check_rows(&repair->usages[i], repair->array);
    const WgUsage *sure = first_sure_usage(repair);
    if (!sure->escape.reason)
        repair->array->array.granule = WG_MIN(wg_lowest_bit(sure->widest_cast), 16);
    if (!wg_layout_search(&repair->array->array, &repair->search, error) || !plan_pitches(repair, error))
        return false;
    if (!list_options(repair))
        return wg_out_of_memory(error);
    if (repair->option_count)
        wg_arrays_reserve(&repairs->arrays, repair->options->array, &repair->options->candidate->layout);
    return true;
}

static bool has_open_conflict(const WgRecord *record, const WgRecordedArray *array) {
    for (size_t i = 0; i < record->findings.count; i++) {
        const WgFinding *finding = record->findings.items[i];
        for (size_t j = 0; finding->site && !finding->suppression && j < array->array.instance_count; j++)
            if (finding->variable == array->origins[j].variable &&
                (array->conflicts || !array->origins[j].member))
                return true;
    }
    return false;
}

// ---- Alignments ----

static bool add_alignment(WgRepairs *repairs, const WgFinding *finding, const WgSyntax *syntax) {
    const WgNode *declaration = wg_find_declaration(syntax, finding->variable);
    uint32_t bytes = finding->locations[0].touch.bytes;
    for (size_t i = 0; declaration && i < repairs->list.count; i++) {
        WgRepair *repair = &repairs->list.items[i];
        // The variables of one declaration share its __align__.
        if (repair->declaration && wg_same_spot(repair->declaration->start, declaration->start)) {
            repair->alignment = WG_MAX(repair->alignment, bytes);
            return true;
        }
    }
    WgRepair repair = {.origin = {finding->kernel, finding->variable, NULL},
                       .alignment = bytes,
                       .declaration = declaration,
                       .option_count = declaration != NULL};
    if (!declaration)
        repair.refusal.reason = "its declaration is not in the program's own sources";
    return WG_PUSH(&repairs->list, repair);
}

static bool is_fragile(const WgFinding *finding) {
    return finding->kind == WG_FINDING_FRAGILE_ALIGNMENT && finding->variable && finding->location_count;
}

// ---- Both ----

static void free_repair(WgRepair *repair) {
    for (size_t i = 0; i < WG_COUNT(repair->usages); i++)
        wg_usage_free(&repair->usages[i]);
    wg_pitches_free(&repair->by_pitch.pitches);
    wg_pitches_free(&repair->by_division.pitches);
}

// Those whose array a later repair took in.
static void drop_joined(WgRepairs *repairs) {
    size_t kept = 0;
    for (WgRepair *repair = repairs->list.items; repair < repairs->list.items + repairs->list.count; repair++)
        if (repair->array && !repair->array->array.instance_count)
            free_repair(repair);
        else
            repairs->list.items[kept++] = *repair;
    repairs->list.count = kept;
}

bool wg_repairs_find(WgRepairs *repairs, const WgRecord *record, const WgSyntax *syntax, WgError *error) {
    if (!wg_arrays_collect(&repairs->arrays, record, error))
        return false;
    for (size_t i = 0; i < record->findings.count; i++) {
        const WgFinding *finding = record->findings.items[i];
        if (is_fragile(finding) && !finding->suppression && !add_alignment(repairs, finding, syntax))
            return wg_out_of_memory(error);
    }
    for (size_t i = 0; i < repairs->arrays.list.count; i++) {
        WgRecordedArray *array = &repairs->arrays.list.items[i];
        if (has_open_conflict(record, array) && !add_layout(repairs, array, syntax))
            return wg_out_of_memory(error);
    }
    drop_joined(repairs);
    // Options point into their repair, so the list must be whole by now.
    for (size_t i = 0; i < repairs->list.count; i++) {
        WgRepair *repair = &repairs->list.items[i];
        repair->before = wg_repair_costs(repairs, repair, record);
        repair->limit_before = wg_repair_limit(repair, record, record);
        if (repair->array && !plan_layout(repairs, repair, error))
            return false;
    }
    return true;
}

void wg_repairs_free(WgRepairs *repairs) {
    for (size_t i = 0; i < repairs->list.count; i++)
        free_repair(&repairs->list.items[i]);
    free(repairs->list.items);
    wg_arrays_free(&repairs->arrays);
    *repairs = (WgRepairs){0};
}

static const WgInstanceOrigin *origins_of(const WgRepair *repair, size_t *count) {
    *count = repair->array ? repair->array->array.instance_count : 1;
    return repair->array ? repair->array->origins : &repair->origin;
}

static bool is_among(const WgInstanceOrigin *origins, size_t count, const WgKernelRecord *kernel,
                     const char *variable) {
    for (size_t i = 0; i < count; i++)
        if (wg_same_kernel(origins[i].kernel, kernel) &&
            (!variable || strcmp(origins[i].variable->name, variable) == 0))
            return true;
    return false;
}

bool wg_repair_concerns(const WgRepair *repair, const WgKernelRecord *kernel, const char *variable) {
    size_t count;
    const WgInstanceOrigin *origins = origins_of(repair, &count);
    return is_among(origins, count, kernel, variable);
}

// Where a member lies under the layouts that are chosen.
static WgMember moved_member(const WgRepairs *repairs, WgInstanceOrigin origin) {
    WgMember moved = *origin.member;
    for (const WgRepair *other = repairs->list.items; other < repairs->list.items + repairs->list.count;
         other++) {
        const WgRepairOption *option = &other->options[other->choice];
        for (size_t i = 0; other->is_chosen && other->array && i < option->array->array.instance_count; i++) {
            WgInstanceOrigin own = option->array->origins[i];
            if (own.variable != origin.variable || !own.member)
                continue;
            uint32_t extra =
                wg_layout_extra_bytes(&option->candidate->layout, &option->array->array.instances[i]);
            moved.offset += own.member->offset < origin.member->offset ? extra : 0;
            moved.length += own.member == origin.member ? extra / WG_MAX(moved.bytes, 1) : 0;
        }
    }
    return moved;
}

WgCostTotals wg_repair_costs(const WgRepairs *repairs, const WgRepair *repair, const WgRecord *record) {
    WgCostTotals total = {0};
    size_t count;
    const WgInstanceOrigin *origins = origins_of(repair, &count);
    for (size_t i = 0; i < count; i++) {
        if (is_among(origins, i, origins[i].kernel, origins[i].variable->name))
            continue;
        WgMember member = origins[i].member ? moved_member(repairs, origins[i]) : (WgMember){0};
        WgCostTotals costs = wg_variable_costs(record, wg_matching_kernel(record, origins[i].kernel),
                                               origins[i].variable->name, origins[i].member ? &member : NULL);
        total.requests += costs.requests;
        total.wavefronts += costs.wavefronts;
        total.conflicts += costs.conflicts;
    }
    return total;
}

WgLimit wg_repair_limit(const WgRepair *repair, const WgRecord *original, const WgRecord *record) {
    size_t count;
    const WgInstanceOrigin *origins = origins_of(repair, &count);
    const WgKernelRecord *slowest = origins->kernel;
    for (size_t i = 1; i < count; i++)
        if (wg_kernel_limit(original, origins[i].kernel).bound > wg_kernel_limit(original, slowest).bound)
            slowest = origins[i].kernel;
    slowest = wg_matching_kernel(record, slowest);
    return slowest ? wg_kernel_limit(record, slowest) : (WgLimit){0};
}

bool wg_repair_gains(const WgRepairs *repairs, const WgRepair *repair, const WgRecord *record) {
    if (repair->array)
        return wg_repair_costs(repairs, repair, record).wavefronts < repair->before.wavefronts;
    const WgKernelRecord *kernel = wg_matching_kernel(record, repair->origin.kernel);
    for (size_t i = 0; i < record->findings.count; i++) {
        const WgFinding *finding = record->findings.items[i];
        if (is_fragile(finding) && finding->kernel == kernel &&
            strcmp(finding->variable->name, repair->origin.variable->name) == 0)
            return false;
    }
    return true;
}
