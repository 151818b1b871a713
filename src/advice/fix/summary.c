// The wording of `fix`.
#include "advice/fix/summary.h"

#include "advice/layout/describe.h"
#include "results/render/wording.h"

#include <stdio.h>
#include <string.h>

enum { KERNEL_NAME_COLUMNS = 60 };

static void add_node_place(WgText *text, const WgNode *node) {
    WgArena arena = {0};
    const char *path = wg_source_relative_path(node->start.source, &arena);
    wg_text_printf(text, "%s:%u", path ? path : "", wg_spot_line(node->start));
    text->failed |= !path;
    wg_arena_free(&arena);
}

// "`ping` and `pong`". Gives the number of instances of the first.
static size_t add_names(WgText *text, const WgRepair *repair) {
    const char *first = repair->origin.variable->name, *previous = first;
    size_t instances = 1;
    if (repair->origin.member) {
        wg_text_add(text, repair->array->array.instances->part);
        return repair->array->array.instance_count;
    }
    wg_text_printf(text, "`%s`", first);
    for (size_t i = 1; repair->array && i < repair->array->array.instance_count; i++) {
        const char *name = repair->array->origins[i].variable->name;
        if (strcmp(name, first) == 0)
            instances++;
        else if (strcmp(name, previous) != 0)
            wg_text_printf(text, " and `%s`", name);
        previous = name;
    }
    return instances;
}

static void add_heading(WgTerminal *terminal, const WgRepair *repair) {
    wg_terminal_add(terminal, repair->is_chosen ? WG_INK_HELP : WG_INK_WARNING,
                    repair->is_chosen ? "fixed: " : "no patch: ");
    WgText text = {0};
    size_t instances = add_names(&text, repair);
    wg_text_add(&text, " in ");
    wg_add_kernel_name(&text, repair->origin.kernel, KERNEL_NAME_COLUMNS);
    if (instances > 1) {
        wg_text_add(&text, " and ");
        wg_add_quantity(&text, instances - 1, "other instance", "other instances");
    }
    if (repair->declaration) {
        wg_text_add(&text, ", declared at ");
        add_node_place(&text, repair->declaration);
    }
    wg_terminal_take(terminal, WG_INK_BOLD, &text);
    wg_terminal_end_line(terminal);
}

static void add_costs(WgTerminal *terminal, const char *label, WgCostTotals costs) {
    WgText text = {0};
    wg_add_quantity(&text, costs.wavefronts, "wavefront", "wavefronts");
    wg_text_add(&text, ", ");
    wg_add_quantity(&text, costs.conflicts, "conflict", "conflicts");
    wg_terminal_labelled(terminal, label, &text);
}

static void add_limit(WgText *text, const WgLimit *limit) {
    wg_add_duration(text, limit, limit->bound);
    wg_text_printf(text, " (%s)", wg_unit_name(limit->by));
}

static void add_bounds(WgText *text, const WgLimit *before, const WgLimit *after) {
    add_limit(text, before);
    wg_text_add(text, " before, ");
    add_limit(text, after);
    wg_text_add(text, " after");
}

static uint32_t partner_bytes(const WgRecordedArray *recorded, size_t index, const WgLayout *layout) {
    uint32_t bytes = 0;
    for (size_t i = 0; i < recorded->array.instance_count; i++)
        if (i != index && recorded->origins[i].kernel == recorded->origins[index].kernel)
            bytes += wg_layout_extra_bytes(layout, &recorded->array.instances[i]);
    return bytes;
}

// Once for each part, or for each instance that gets a pad of its own.
static void add_layout(WgText *text, const WgRepair *repair, const WgRecordedArray *recorded,
                       const WgLayout *layout) {
    const WgArray *array = &recorded->array;
    uint32_t described = 0;
    for (size_t i = 0; i < array->instance_count; i++) {
        WgArrayInstance instance = array->instances[i];
        bool is_part = recorded != repair->array && instance.part && !repair->origin.member;
        if ((described && !is_part && !layout->pads_vary) || described >> instance.variant & 1)
            continue;
        wg_text_add(text, described ? "; " : "");
        described |= 1u << instance.variant;
        char shape[64];
        snprintf(shape, sizeof shape, "instances with %u x %u bytes in a row", wg_instance_columns(&instance),
                 instance.element_bytes);
        if (!is_part) {
            instance.part = layout->pads_vary ? shape : NULL;
            instance.partner_bytes = partner_bytes(recorded, i, layout);
        }
        WgArray typed = *array; // whose type is that of the first instance
        typed.type = instance.element_bytes == array->instances->element_bytes ? array->type : NULL;
        wg_layout_text(text, &typed, &instance, layout);
    }
}

// `candidate` is NULL for none.
static void add_edit(WgTerminal *terminal, const char *label, const WgRepair *repair,
                     const WgRecordedArray *array, const WgCandidate *candidate) {
    WgText text = {0};
    if (!repair->array)
        wg_text_printf(&text, "declare it with __align__(%u), so that its fragile-alignment warning goes",
                       repair->alignment);
    else if (candidate)
        add_layout(&text, repair, array, &candidate->layout);
    else
        wg_text_printf(&text, "no layout helps: %s", wg_obstacle_text(repair->search.obstacle));
    wg_terminal_labelled(terminal, label, &text);
}

static void add_refusal(WgText *text, WgRefusal refusal) {
    if (refusal.node && refusal.node->start.source) {
        add_node_place(text, refusal.node);
        wg_text_add(text, ": ");
    }
    wg_text_add(text, refusal.reason);
}

// The option that a trial dropped, and why.
static void add_dropped(WgTerminal *terminal, const char *label, const char *why, const WgRepair *repair) {
    const WgRepairOption *option = &repair->options[repair->dropped];
    add_edit(terminal, label, repair, option->array, option->candidate);
    WgText text = {0};
    wg_text_add(&text, wg_proof_fault_text(repair->fault));
    if (repair->fault == WG_PROOF_HIGHER_BOUND || repair->fault == WG_PROOF_TOO_CLOSE) {
        wg_text_add(&text, "; its bound would be ");
        add_limit(&text, &repair->dropped_limit);
        double rise = 100 * (repair->dropped_limit.bound / repair->limit_before.bound - 1);
        if (rise > 0)
            wg_text_printf(&text, ", %.*f%% more", rise < 1 ? 2 : 0, rise);
    }
    wg_terminal_labelled(terminal, why, &text);
}

// The best candidate, and why it cannot be written.
static void add_refused(WgTerminal *terminal, const char *label, const char *why, const WgRepair *repair,
                        const WgSyntax *syntax) {
    WgText text = {0};
    const WgAdvice *advice = &repair->origin.variable->advice;
    if (repair->array && !repair->search.count && advice->layout && !repair->origin.member) {
        wg_text_add(&text, advice->text); // for wmma on flat memory, which only `run` searches
        wg_terminal_labelled(terminal, label, &text);
    } else {
        add_edit(terminal, label, repair, repair->array,
                 repair->search.count ? repair->search.candidates : NULL);
    }
    WgRefusal refusal = repair->refusal;
    if (!refusal.reason && !repair->search.count && advice->layout)
        refusal =
            repair->pitch_refusal.reason ? repair->pitch_refusal : repair->usages[WG_READ_BY_PITCH].escape;
    if (!refusal.reason)
        return;
    text = (WgText){0};
    add_refusal(&text, refusal);
    if (syntax->first_error && (!refusal.node || refusal.node == repair->declaration))
        wg_text_printf(&text, " (libclang said: %s)", syntax->first_error);
    if (repair->pitch_refusal.reason && repair->pitch_refusal.node != refusal.node) {
        wg_text_add(&text, "; and against a longer pitch, ");
        add_refusal(&text, repair->pitch_refusal);
    }
    wg_terminal_labelled(terminal, why, &text);
}

// Why conflicts remain under the layout that was chosen.
static const char *why_left(const WgRepair *repair, const WgRepairOption *chosen) {
    const WgPrediction *prediction = &chosen->candidate->prediction;
    WgObstacle obstacle = chosen->plan ? chosen->plan->search.obstacle : repair->search.obstacle;
    if (prediction->spoils)
        return "an access that had no conflict now has some, and the others gain more";
    if (obstacle)
        return wg_obstacle_text(obstacle);
    if (prediction->conflicts > 0)
        return "no layout that the code can follow removes them";
    if (chosen->plan && chosen->plan->search.before.conflicts + 1 < repair->search.before.conflicts)
        return "another array that is carved from it has no rows that could be made longer";
    return "the assembler or a copy's global addresses add conflicts that no layout decides";
}

// Where the source does not tell how many rows there are, a launch gets more than this input needs.
static void add_launch_growth(WgTerminal *terminal, const WgRepair *repair, const WgRepairOption *chosen) {
    int64_t needed = 0;
    for (size_t i = 0; i < chosen->array->array.instance_count; i++)
        if (chosen->array->origins[i].kernel == repair->origin.kernel)
            needed += wg_layout_extra_bytes(&chosen->candidate->layout, &chosen->array->array.instances[i]);
    if (!repair->origin.variable->dynamic || repair->origin.member || repair->launch_growth <= needed)
        return;
    WgText text = {0};
    wg_text_add(&text, "its dynamic memory grows by ");
    wg_add_quantity(&text, repair->launch_growth, "byte", "bytes");
    wg_text_add(&text, " in all, so that it is enough for other inputs too");
    wg_terminal_labelled(terminal, "  launch: ", &text);
}

static void add_chosen(WgTerminal *terminal, const WgRepair *repair, const WgSyntax *syntax) {
    const WgRepairOption *chosen = &repair->options[repair->choice];
    add_edit(terminal, "  edit:   ", repair, chosen->array, chosen->candidate);
    if (!repair->array)
        return;
    add_launch_growth(terminal, repair, chosen);
    add_costs(terminal, "  before: ", repair->before);
    add_costs(terminal, "  after:  ", repair->after);
    WgText text = {0};
    if (repair->limit_before.card && repair->limit_after.card) {
        add_bounds(&text, &repair->limit_before, &repair->limit_after);
        wg_terminal_labelled(terminal, "  bound:  ", &text);
    }
    if (!repair->after.conflicts)
        return;
    double wavefronts = (double)repair->after.wavefronts;
    const WgRepairOption *dropped = &repair->options[repair->dropped];
    if (repair->fault && dropped->wavefronts < wavefronts &&
        (repair->fault != WG_PROOF_NO_GAIN ||
         dropped->candidate->layout.kind != chosen->candidate->layout.kind)) {
        add_dropped(terminal, "  tried:  ", "  but:    ", repair);
    } else if (repair->refusal.reason && repair->search.count &&
               repair->search.candidates->prediction.trusted_wavefronts < chosen->wavefronts) {
        add_refused(terminal, "  better: ", "  but:    ", repair, syntax);
    } else {
        text = (WgText){0};
        wg_text_add(&text, why_left(repair, chosen));
        wg_terminal_labelled(terminal, "  left:   ", &text);
    }
}

static void add_unchosen(WgTerminal *terminal, const WgRepair *repair, const WgSyntax *syntax) {
    WgText text = {0};
    if (repair->array)
        add_costs(terminal, "  now:    ", repair->before);
    bool has_better = repair->refusal.reason && repair->search.count &&
                      repair->search.candidates->prediction.trusted_wavefronts + 1 <
                          repair->options[repair->dropped].wavefronts;
    if (repair->fault && !(has_better && repair->fault == WG_PROOF_NO_GAIN))
        add_dropped(terminal, "  advice: ", "  reason: ", repair);
    else
        add_refused(terminal, "  advice: ", "  reason: ", repair, syntax);
    if (repair->fault == WG_PROOF_HIGHER_BOUND || repair->fault == WG_PROOF_TOO_CLOSE) {
        add_limit(&text, &repair->limit_before);
        wg_text_add(&text, " as it is");
        wg_terminal_labelled(terminal, "  bound:  ", &text);
    }
}

static const char *conclusion(const WgRepairs *repairs, const WgRecord *record) {
    for (size_t i = 0; i < repairs->list.count; i++)
        if (repairs->list.items[i].is_chosen)
            return "Proof: a patched copy was built and run. Each thread touched the same elements, in their "
                   "new places. Each kernel left the same bytes in global memory and printed the same text. "
                   "No finding is new, but for conflicts in a patched array, and no kernel takes more "
                   "wavefronts. This holds for the inputs that were run. For others, the patch relies on "
                   "each "
                   "subscript that ran staying within its dimension, as C++ requires, and on arrays that are "
                   "carved from dynamic memory staying apart.";
    if (repairs->list.count)
        return "No patch: there is nothing to fix by an edit that can be proved.";
    if (!record->kernels.count)
        return "Nothing to fix: the program launched no kernel, so nothing was checked.";
    for (size_t i = 0; i < record->findings.count; i++)
        if (!record->findings.items[i]->suppression)
            return "Nothing to fix by an edit, but `warpgrind run` has findings for this program.";
    return record->findings.count
               ? "Nothing to fix: every finding is suppressed."
               : "Nothing to fix: no bank conflict and no fragile alignment, for the inputs that were run.";
}

void wg_fix_summary(WgTerminal *terminal, const WgRepairs *repairs, const WgSyntax *syntax,
                    const WgRecord *record) {
    for (size_t i = 0; i < repairs->list.count; i++) {
        const WgRepair *repair = &repairs->list.items[i];
        add_heading(terminal, repair);
        if (repair->is_chosen)
            add_chosen(terminal, repair, syntax);
        else
            add_unchosen(terminal, repair, syntax);
        wg_terminal_end_line(terminal);
    }
    wg_terminal_paragraph(terminal, conclusion(repairs, record));
    for (size_t i = 0; i < repairs->list.count; i++) {
        if (repairs->list.items[i].is_chosen && repairs->list.items[i].limit_after.card) {
            wg_terminal_paragraph(
                terminal,
                "No bound rises. A bound is the least time that the whole kernel could take if its grid "
                "filled the card, and no prediction.");
            break;
        }
    }
}
