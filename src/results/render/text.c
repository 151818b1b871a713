#include "results/render/text.h"

#include "base/bits.h"
#include "results/record/coverage.h"
#include "results/record/store.h"
#include "results/render/text/finding.h"
#include "results/render/wording.h"

#include <string.h>

enum {
    MAX_KERNELS = 20,
    MAX_PICTURES = 2,
    MAX_FAULTS = 20,
    MAX_CONFLICTS = 8,
    MAX_NOTES = 3,
    MAX_BRIEF = 40,
    MAX_GAPS = 12
};
// A name gets what the figures leave of the terminal's width, within these bounds.
enum { FIGURES = 5, FIGURE_COLUMNS = 54, FEWEST_NAME_COLUMNS = 26, MOST_NAME_COLUMNS = 56 };

static void show_rest(WgTerminal *terminal, size_t count, const char *one, const char *many) {
    WgText text = {0};
    wg_text_add(&text, "and ");
    wg_add_quantity(&text, count, one, many);
    wg_text_add(&text, " (--all lists everything)");
    wg_terminal_labelled(terminal, "", &text);
}

// ---- The table of kernels ----

typedef struct Row {
    WgText cells[1 + FIGURES];
    const char *caveat;
} Row;

static const char *caveat_of(const WgKernelRecord *kernel) {
    bool inexact = false;
    for (size_t i = 0; i < kernel->sites.count; i++)
        inexact |= kernel->sites.items[i]->inexact;
    if (!wg_kernel_is_sampled(kernel))
        return inexact ? "not exact" : NULL;
    return !kernel->totals.counted_blocks ? "not counted" : inexact ? "sampled, not exact" : "sampled";
}

static size_t name_columns(const WgTerminal *terminal) {
    if (!terminal->columns)
        return MOST_NAME_COLUMNS;
    return WG_MIN(WG_MAX(terminal->columns, FIGURE_COLUMNS + FEWEST_NAME_COLUMNS) - FIGURE_COLUMNS,
                  MOST_NAME_COLUMNS);
}

static Row make_row(const WgTerminal *terminal, const WgKernelRecord *kernel) {
    static const char *const titles[] = {"kernel",     "launches",  "requests",
                                         "wavefronts", "conflicts", "wasted"};
    Row row = {0};
    if (!kernel) {
        for (size_t i = 0; i <= FIGURES; i++)
            wg_text_add(&row.cells[i], titles[i]);
        return row;
    }
    WgText name = {0};
    wg_add_kernel_name(&name, kernel, name_columns(terminal));
    wg_add_harmless(&row.cells[0], wg_text_string(&name), name.count);
    row.cells[0].failed |= name.failed;
    wg_text_free(&name);
    WgCostTotals costs = wg_kernel_costs(kernel);
    wg_text_count(&row.cells[1], kernel->totals.launches);
    wg_text_count(&row.cells[2], costs.requests);
    wg_text_count(&row.cells[3], costs.wavefronts);
    wg_text_count(&row.cells[4], costs.conflicts);
    double share = 100.0 * (double)costs.conflicts / (double)WG_MAX(costs.wavefronts, 1);
    if (costs.conflicts)
        wg_text_printf(&row.cells[5], share < 1 ? "<1%%" : "%.0f%%", WG_MIN(share, 99));
    else
        wg_text_add(&row.cells[5], "-");
    row.caveat = caveat_of(kernel);
    return row;
}

static size_t cell_width(const WgText *cell) {
    return wg_display_width(wg_text_string(cell), cell->count);
}

static void measure_row(WgTerminal *terminal, const WgKernelRecord *kernel, size_t *widths) {
    Row row = make_row(terminal, kernel);
    for (size_t i = 0; i <= FIGURES; i++) {
        if (i || cell_width(&row.cells[i]) <= 2 * name_columns(terminal))
            widths[i] = WG_MAX(widths[i], cell_width(&row.cells[i]));
        terminal->text.failed |= row.cells[i].failed;
        wg_text_free(&row.cells[i]);
    }
}

static void show_errors(WgTerminal *terminal, const WgRecord *record, const WgKernelRecord *kernel) {
    size_t errors = 0;
    for (size_t i = 0; i < record->findings.count; i++) {
        const WgFinding *finding = record->findings.items[i];
        errors +=
            finding->kernel == kernel && finding->severity == WG_SEVERITY_ERROR && !finding->suppression;
    }
    if (!errors)
        return;
    WgText text = {0};
    wg_add_quantity(&text, errors, "error", "errors");
    wg_terminal_spaces(terminal, 2);
    wg_terminal_take(terminal, WG_INK_ERROR, &text);
}

static void show_row(WgTerminal *terminal, const WgRecord *record, const WgKernelRecord *kernel,
                     const size_t *widths) {
    Row row = make_row(terminal, kernel);
    for (size_t i = 0; i <= FIGURES; i++) {
        size_t padding = widths[i] - WG_MIN(widths[i], cell_width(&row.cells[i]));
        wg_terminal_spaces(terminal, i ? padding + 2 : 0);
        wg_terminal_take(terminal, kernel ? WG_INK_PLAIN : WG_INK_BOLD, &row.cells[i]);
        wg_terminal_spaces(terminal, i ? 0 : padding);
    }
    show_errors(terminal, record, kernel);
    if (row.caveat) {
        wg_terminal_spaces(terminal, 2);
        wg_terminal_add(terminal, WG_INK_WARNING, row.caveat);
    }
    wg_terminal_end_line(terminal);
}

static void show_kernels(WgTerminal *terminal, const WgRecord *record, bool in_full) {
    size_t count = in_full ? record->kernels.count : WG_MIN(record->kernels.count, MAX_KERNELS);
    size_t widths[1 + FIGURES] = {0};
    if (!count)
        return;
    measure_row(terminal, NULL, widths);
    for (size_t i = 0; i < count; i++)
        measure_row(terminal, record->kernels.items[i], widths);
    show_row(terminal, record, NULL, widths);
    for (size_t i = 0; i < count; i++)
        show_row(terminal, record, record->kernels.items[i], widths);
    if (count < record->kernels.count)
        show_rest(terminal, record->kernels.count - count, "more kernel", "more kernels");
    wg_terminal_end_line(terminal);
}

// ---- Findings ----

typedef struct Shown {
    size_t faults, conflicts, notes;
} Shown;

static bool has_room(Shown *shown, const WgFinding *finding, bool in_full) {
    if (finding->severity == WG_SEVERITY_NOTE)
        return shown->notes++ < MAX_NOTES || in_full;
    bool is_conflict = wg_kind_info(finding->kind)->is_cost;
    return (is_conflict ? shown->conflicts++ < MAX_CONFLICTS : shown->faults++ < MAX_FAULTS) || in_full;
}

// Two lines that conflict alike, such as one line of two template instances, need one picture.
static bool is_new_picture(const WgSite *const *drawn, size_t count, const WgSite *site) {
    for (size_t i = 0; i < count; i++) {
        const WgWarpAccess *a = &drawn[i]->patterns.worst.access, *b = &site->patterns.worst.access;
        bool same = a->active == b->active && a->bytes == b->bytes;
        uint32_t first = a->active ? (uint32_t)__builtin_ctz(a->active) : 0;
        WG_EACH_BIT (lane, a->active)
            same = same && a->address[lane] - a->address[first] == b->address[lane] - b->address[first];
        if (same)
            return false;
    }
    return true;
}

static void show_main_findings(WgTerminal *terminal, const WgRecord *record, bool in_full) {
    const WgSite *drawn[MAX_PICTURES];
    size_t pictures = 0;
    Shown shown = {0};
    for (size_t i = 0; i < record->findings.count; i++) {
        const WgFinding *finding = record->findings.items[i];
        if (finding->suppression || !has_room(&shown, finding, in_full))
            continue;
        bool is_drawn =
            finding->site && pictures < MAX_PICTURES && is_new_picture(drawn, pictures, finding->site);
        if (is_drawn)
            drawn[pictures++] = finding->site;
        wg_show_finding(terminal, record, finding, is_drawn || in_full, in_full);
    }
}

static void show_other_findings(WgTerminal *terminal, const WgRecord *record) {
    Shown shown = {0};
    size_t others = 0;
    for (size_t i = 0; i < record->findings.count; i++) {
        const WgFinding *finding = record->findings.items[i];
        if (!finding->suppression && !has_room(&shown, finding, false) && others++ < MAX_BRIEF)
            wg_show_finding_briefly(terminal, finding);
    }
    if (others > MAX_BRIEF)
        show_rest(terminal, others - MAX_BRIEF, "more finding", "more findings");
    if (others)
        wg_terminal_end_line(terminal);
}

// ---- The ending ----

static void show_remarks(WgTerminal *terminal, const WgRecord *record) {
    for (size_t i = record->remarks.count; i-- > 0;)
        if (record->remarks.items[i]->kind != WG_REMARK_UNCHECKED)
            wg_show_remark(terminal, record, record->remarks.items[i]);
    for (size_t i = 0; i < record->unused_suppressions.count; i++) {
        const WgRemark *unused = &record->unused_suppressions.items[i];
        WgText text = {0};
        wg_add_place(&text, unused->place);
        wg_text_printf(&text, ": `%s`%s%s", unused->message, unused->help ? "; " : "",
                       unused->help ? unused->help : "");
        wg_terminal_labelled(terminal, "unused suppression: ", &text);
    }
    if (record->unused_suppressions.count)
        wg_terminal_end_line(terminal);
}

// Then it does not matter how far the run got, which may be to its end.
static bool checked_no_launch(const WgRecord *record) {
    for (size_t i = 0; i < record->kernels.count; i++)
        if (record->kernels.items[i]->totals.launches > record->kernels.items[i]->totals.unchecked_launches)
            return false;
    return true;
}

static void show_summary(WgTerminal *terminal, const WgRecord *record) {
    WgText text = {0};
    bool is_complete = wg_record_is_complete(record);
    if (!is_complete && checked_no_launch(record) && !record->findings.count) {
        wg_text_add(&text, "incomplete; no kernel was checked");
    } else if (record->kernels.count || record->findings.count) {
        wg_text_add(&text, is_complete ? "" : "incomplete; so far ");
        wg_add_tally(&text, record);
    } else {
        wg_text_add(&text, record->on_gpu ? "no kernel was checked" : "no kernel was launched");
    }
    if (record->program_exit && !wg_record_was_refused(record))
        wg_text_printf(&text, "; the program failed with exit status %d", record->program_exit);
    for (size_t i = 0; i < record->findings.count; i++) {
        if (!record->findings.items[i]->suppression) {
            wg_text_printf(&text, "; see `warpgrind explain %s`",
                           wg_finding_kind_name(record->findings.items[i]->kind));
            break;
        }
    }
    wg_terminal_labelled(terminal, "summary:     ", &text);
}

static void show_inexact_for(WgTerminal *terminal, const WgRecord *record, const char *reason) {
    enum { MOST_NAMED = 3 };
    WgText text = {0};
    WgSourcePlace last = {0};
    size_t count = 0;
    for (size_t i = 0; i < record->kernels.count; i++) {
        for (size_t j = 0; j < record->kernels.items[i]->sites.count; j++) {
            const WgSite *site = record->kernels.items[i]->sites.items[j];
            WgSourcePlace line = {site->place.file, site->place.line, 0};
            if (!site->inexact || wg_inexact_reason(site->op) != reason ||
                (count && !wg_compare_places(line, last)) || count++ >= MOST_NAMED)
                continue;
            wg_text_add(&text, text.count ? ", " : "");
            wg_add_place(&text, last = line);
        }
    }
    if (!count)
        return;
    wg_text_printf(&text, "%s: %s", count > MOST_NAMED ? " and others" : "", reason);
    wg_terminal_labelled(terminal, "not exact:   ", &text);
}

static void show_inexact(WgTerminal *terminal, const WgRecord *record) {
    for (WgSiteOp op = 0; op < WG_SITE_OP_COUNT; op++) {
        WgSiteOp first = 0;
        while (wg_inexact_reason(first) != wg_inexact_reason(op))
            first++;
        if (first == op)
            show_inexact_for(terminal, record, wg_inexact_reason(op));
    }
}

static void show_global_wavefronts(WgTerminal *terminal, const WgRecord *record) {
    const WgSite *worst = NULL;
    uint64_t total = 0;
    for (size_t i = 0; i < record->kernels.count; i++) {
        for (size_t j = 0; j < record->kernels.items[i]->sites.count; j++) {
            const WgSite *site = record->kernels.items[i]->sites.items[j];
            total += site->global_wavefronts;
            worst = !worst || site->global_wavefronts > worst->global_wavefronts ? site : worst;
        }
    }
    if (!total)
        return;
    WgText text = {0};
    wg_add_quantity(&text, total, "wavefront is", "wavefronts are");
    wg_text_add(&text, " due to how global addresses line up with shared ones, and not to a conflict; ");
    wg_text_add(&text, worst->global_wavefronts == total ? "all at " : "the worst line is ");
    wg_add_place(&text, (WgSourcePlace){worst->place.file, worst->place.line, 0});
    wg_terminal_labelled(terminal, "cp.async:    ", &text);
}

static bool is_said_elsewhere(const WgGap *gap) {
    return gap->remark ? gap->remark->kind != WG_REMARK_UNCHECKED : !strcmp(gap->reason, "no-kernel");
}

static void show_gaps(WgTerminal *terminal, const WgRecord *record, bool in_full) {
    WgGaps gaps = {0};
    terminal->text.failed |= !wg_record_gaps(record, &gaps);
    size_t count = 0;
    if (!wg_record_is_complete(record)) {
        wg_terminal_add(terminal, WG_INK_BOLD, "not checked: ");
        wg_terminal_paragraph(terminal, checked_no_launch(record)
                                            ? "any launch"
                                            : "whatever would have come after the run was cut short");
        count++;
    }
    for (size_t i = 0; i < gaps.list.count; i++) {
        const WgGap *gap = &gaps.list.items[i];
        if (is_said_elsewhere(gap) || (count++ >= MAX_GAPS && !in_full))
            continue;
        WgText text = {0};
        wg_add_gap(&text, gap);
        wg_terminal_labelled(terminal, count == 1 ? "not checked: " : "             ", &text);
    }
    if (count > MAX_GAPS && !in_full) {
        wg_terminal_spaces(terminal, strlen("not checked: "));
        show_rest(terminal, count - MAX_GAPS, "more", "more");
    }
    if (record->kernels.count) {
        wg_terminal_add(terminal, WG_INK_BOLD, count ? "             " : "not checked: ");
        wg_terminal_paragraph(terminal, WG_NEVER_CHECKED);
    }
    wg_gaps_free(&gaps);
}

void wg_report_text(WgTerminal *terminal, const WgRecord *record, bool in_full) {
    show_kernels(terminal, record, in_full);
    show_main_findings(terminal, record, in_full);
    if (!in_full)
        show_other_findings(terminal, record);
    show_remarks(terminal, record);
    show_summary(terminal, record);
    WgText text = {0};
    if (record->kernels.count && !(record->disabled_checks >> WG_FINDING_BANK_CONFLICT & 1)) {
        wg_add_cost_basis(&text, record);
        wg_terminal_labelled(terminal, "costs for:   ", &text);
        show_global_wavefronts(terminal, record);
        show_inexact(terminal, record);
    }
    wg_add_checked(&text, record);
    wg_terminal_labelled(terminal, "checked:     ", &text);
    show_gaps(terminal, record, in_full);
}
