#include "results/render/text.h"
#include "results/python/python.h"

#include "base/bits.h"
#include "results/record/coverage.h"
#include "results/record/store.h"
#include "results/render/text/finding.h"
#include "results/render/text/kernels.h"
#include "results/render/wording.h"

#include <string.h>

enum { MAX_PICTURES = 2, MAX_FAULTS = 20, MAX_CONFLICTS = 8, MAX_NOTES = 3, MAX_BRIEF = 40, MAX_GAPS = 12 };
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
        if ((finding->suppression && !(in_full && wg_is_suppressed_by_default(finding))) ||
            (finding->gain.is_minor && !in_full) || !has_room(&shown, finding, in_full))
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
        if (!finding->suppression && !finding->gain.is_minor && !has_room(&shown, finding, false) &&
            others++ < MAX_BRIEF)
            wg_show_finding_briefly(terminal, finding);
    }
    if (others > MAX_BRIEF)
        wg_show_rest(terminal, others - MAX_BRIEF, "more finding", "more findings");
    if (others)
        wg_terminal_end_line(terminal);
}

static void add_lines_of_minor_findings(WgText *text, const WgRecord *record) {
    enum { MOST_NAMED = 3 };
    WgSourcePlace named[MOST_NAMED];
    size_t count = 0;
    for (size_t i = 0; i < record->findings.count; i++) {
        const WgFinding *finding = record->findings.items[i];
        bool is_new = finding->gain.is_minor && !finding->suppression;
        for (size_t j = 0; is_new && j < count; j++)
            is_new = !wg_is_same_line(named[j], finding->locations->place);
        if (!is_new)
            continue;
        if (count == MOST_NAMED) {
            wg_text_add(text, " and others");
            return;
        }
        wg_text_add(text, count ? ", " : "");
        named[count] = (WgSourcePlace){finding->locations->place.file, finding->locations->place.line, 0};
        wg_add_place(text, named[count++]);
    }
}

static void show_minor_findings(WgTerminal *terminal, const WgRecord *record) {
    size_t conflicts = 0, notes = 0;
    for (size_t i = 0; i < record->findings.count; i++) {
        const WgFinding *finding = record->findings.items[i];
        if (finding->gain.is_minor && !finding->suppression)
            ++*(finding->site ? &conflicts : &notes);
    }
    if (!conflicts && !notes)
        return;
    WgText text = {0};
    if (conflicts)
        wg_add_quantity(&text, conflicts, "bank conflict", "bank conflicts");
    wg_text_add(&text, conflicts && notes ? " and " : "");
    if (notes)
        wg_add_quantity(&text, notes, "uncoalesced access", "uncoalesced accesses");
    wg_text_add(&text, " whose cure would take under 1% off the kernel's bound, at ");
    add_lines_of_minor_findings(&text, record);
    wg_text_add(&text, " (--all lists everything)");
    wg_terminal_labelled(terminal, "minor:       ", &text);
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

// The first few lines of those that are not exact for one reason.
typedef struct Lines {
    WgText text;
    WgSourcePlace last;
    size_t count;
} Lines;

enum { MOST_INEXACT_LINES = 3 };

static void add_line(Lines *lines, WgSourcePlace place) {
    if ((lines->count && wg_is_same_line(place, lines->last)) || lines->count++ >= MOST_INEXACT_LINES)
        return;
    lines->last = (WgSourcePlace){place.file, place.line, 0};
    wg_text_add(&lines->text, lines->text.count ? ", " : "");
    wg_add_place(&lines->text, lines->last);
}

static void show_inexact_for(WgTerminal *terminal, const WgRecord *record, const char *reason) {
    Lines lines = {0};
    for (size_t i = 0; i < record->kernels.count; i++) {
        const WgKernelRecord *kernel = record->kernels.items[i];
        for (size_t j = 0; j < kernel->sites.count; j++)
            if (kernel->sites.items[j]->inexact && wg_inexact_reason(kernel->sites.items[j]->op) == reason)
                add_line(&lines, kernel->sites.items[j]->place);
        for (size_t j = 0; reason == wg_inexact_sectors_reason() && j < kernel->global_sites.count; j++)
            if (kernel->global_sites.items[j]->inexact)
                add_line(&lines, kernel->global_sites.items[j]->place);
    }
    if (!lines.count)
        return;
    wg_text_printf(&lines.text, "%s: %s", lines.count > MOST_INEXACT_LINES ? " and others" : "", reason);
    wg_terminal_labelled(terminal, "not exact:   ", &lines.text);
}

static void show_inexact(WgTerminal *terminal, const WgRecord *record) {
    for (WgSiteOp op = 0; op < WG_SITE_OP_COUNT; op++) {
        WgSiteOp first = 0;
        while (wg_inexact_reason(first) != wg_inexact_reason(op))
            first++;
        if (first == op)
            show_inexact_for(terminal, record, wg_inexact_reason(op));
    }
    show_inexact_for(terminal, record, wg_inexact_sectors_reason());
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
        wg_show_rest(terminal, count - MAX_GAPS, "more", "more");
    }
    if (record->kernels.count) {
        wg_terminal_add(terminal, WG_INK_BOLD, count ? "             " : "not checked: ");
        wg_terminal_paragraph(terminal, wg_never_checked(record));
    }
    wg_gaps_free(&gaps);
}

void wg_report_text(WgTerminal *terminal, const WgRecord *record, bool in_full) {
    wg_show_kernels(terminal, record, in_full);
    show_main_findings(terminal, record, in_full);
    if (!in_full)
        show_other_findings(terminal, record);
    show_remarks(terminal, record);
    if (!in_full)
        show_minor_findings(terminal, record);
    show_summary(terminal, record);
    WgText text = {0};
    if (record->kernels.count && wg_counts_costs(record->disabled_checks)) {
        wg_add_cost_basis(&text, record);
        wg_terminal_labelled(terminal, "costs for:   ", &text);
        wg_add_bound_basis(&text, record);
        if (text.count || text.failed)
            wg_terminal_labelled(terminal, "bound:       ", &text);
        show_global_wavefronts(terminal, record);
        show_inexact(terminal, record);
    }
    wg_add_checked(&text, record);
    wg_terminal_labelled(terminal, "checked:     ", &text);
    show_gaps(terminal, record, in_full);
}
