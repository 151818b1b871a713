// The wording of `fix`.
#include "advice/fix/summary.h"

#include "advice/layout/describe.h"
#include "results/render/wording.h"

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

static void add_edit(WgTerminal *terminal, const char *label, const WgRepair *repair,
                     const WgCandidate *candidate) {
    WgText text = {0};
    if (!repair->array)
        wg_text_printf(&text, "declare it with __align__(%u), so that its fragile-alignment warning goes",
                       repair->alignment);
    else if (candidate)
        wg_layout_text(&text, &repair->array->array, repair->array->array.instances, &candidate->layout);
    else
        wg_text_printf(&text, "no layout helps: %s", wg_obstacle_text(repair->search.obstacle));
    wg_terminal_labelled(terminal, label, &text);
}

static void add_reason(WgTerminal *terminal, const char *label, const WgRepair *repair,
                       const WgSyntax *syntax) {
    WgText text = {0};
    const WgNode *node = repair->refusal.node;
    if (repair->refusal.reason && node && node->start.source) {
        add_node_place(&text, node);
        wg_text_add(&text, ": ");
    }
    wg_text_add(&text, repair->refusal.reason ? repair->refusal.reason : wg_proof_fault_text(repair->fault));
    if (repair->refusal.reason && syntax->first_error && (!node || node == repair->declaration))
        wg_text_printf(&text, " (libclang said: %s)", syntax->first_error);
    wg_terminal_labelled(terminal, label, &text);
}

static void add_chosen(WgTerminal *terminal, const WgRepair *repair, const WgSyntax *syntax) {
    const WgCandidate *chosen = repair->options[repair->choice];
    add_edit(terminal, "  edit:   ", repair, chosen);
    add_costs(terminal, "  before: ", repair->before);
    add_costs(terminal, "  after:  ", repair->after);
    if (!chosen || !repair->after.conflicts)
        return;
    const WgCandidate *best = repair->search.candidates;
    if (chosen != best && best->prediction.conflicts < (double)repair->after.conflicts &&
        (repair->refusal.reason || repair->fault)) {
        add_edit(terminal, "  better: ", repair, best);
        add_reason(terminal, "  but:    ", repair, syntax);
    } else {
        WgText text = {0};
        wg_text_add(&text, repair->search.obstacle
                               ? wg_obstacle_text(repair->search.obstacle)
                               : "the assembler joins the edited accesses in other ways than it did before");
        wg_terminal_labelled(terminal, "  left:   ", &text);
    }
}

static void add_unchosen(WgTerminal *terminal, const WgRepair *repair, const WgSyntax *syntax) {
    if (repair->array)
        add_costs(terminal, "  now:    ", repair->before);
    add_edit(terminal, "  advice: ", repair, repair->search.count ? repair->search.candidates : NULL);
    if (repair->refusal.reason || repair->fault)
        add_reason(terminal, "  reason: ", repair, syntax);
}

static const char *conclusion(const WgRepairs *repairs, const WgRecord *record) {
    for (size_t i = 0; i < repairs->list.count; i++)
        if (repairs->list.items[i].is_chosen)
            return "Proof: a patched copy was built and run. Each thread touched the same elements, in their "
                   "new places; each kernel left the same bytes in global "
                   "memory and printed the same text; no finding is new; and no "
                   "kernel takes more wavefronts. This holds for the inputs that were run. For others, the "
                   "patch relies on each subscript that ran staying within its dimension, as C++ requires.";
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

static bool adds_arithmetic(const WgRepairs *repairs) {
    for (size_t i = 0; i < repairs->list.count; i++) {
        const WgRepair *repair = &repairs->list.items[i];
        if (repair->is_chosen && repair->array &&
            repair->options[repair->choice]->layout.kind >= WG_LAYOUT_SKEW)
            return true;
    }
    return false;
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
    if (adds_arithmetic(repairs))
        wg_terminal_paragraph(
            terminal, "A skew or a swizzle adds instructions, so time the kernel on a GPU before and after.");
}
