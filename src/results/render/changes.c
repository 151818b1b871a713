#include "results/render/changes.h"

#include "results/render/text/finding.h"

#include <string.h>

static const char *const kind_names[WG_CHANGE_KIND_COUNT] = {
    [WG_CHANGE_NEW] = "new",   [WG_CHANGE_WORSE] = "worse",    [WG_CHANGE_BETTER] = "better",
    [WG_CHANGE_GONE] = "gone", [WG_CHANGE_NONE] = "unchanged",
};

// Why a finding may be gone without being cured, or "".
static const char *doubt(const WgRecord *after, const WgFinding *gone) {
    if (after->disabled_checks >> gone->kind & 1 ||
        (after->disabled_checks & WG_GLOBAL_CHECKS && gone->space == WG_IN_GLOBAL &&
         (gone->kind == WG_FINDING_RACE || gone->kind == WG_FINDING_UNINITIALIZED)))
        return " (its check was off)";
    if (!gone->kernel)
        return "";
    for (size_t i = 0; i < after->kernels.count; i++) {
        const WgKernelRecord *kernel = after->kernels.items[i];
        if (strcmp(kernel->name, gone->kernel->name) != 0)
            continue;
        uint64_t seen = gone->site ? kernel->totals.counted_blocks : kernel->totals.checked_blocks;
        return seen < kernel->totals.blocks ? " (its kernel was not checked in full)" : "";
    }
    return " (its kernel no longer ran)";
}

static void add_difference(WgText *text, const WgRecord *after, const WgChange *change) {
    if (!change->after)
        wg_text_add(text, doubt(after, change->before));
    else if (change->before && change->before->site && change->after->site)
        wg_text_printf(text, " (from %.4g to %.4g conflicts per request)",
                       wg_conflicts_per_request(change->before->site),
                       wg_conflicts_per_request(change->after->site));
    else if (change->before && change->before->severity == change->after->severity)
        wg_text_add(text, " (it has more lines)");
    else if (change->before)
        wg_text_printf(text, " (it was %s %s)", change->before->severity == WG_SEVERITY_ERROR ? "an" : "a",
                       wg_severity_name(change->before->severity));
}

static void show_change(WgTerminal *terminal, const WgRecord *after, const WgChange *change) {
    bool is_regression = change->kind == WG_CHANGE_NEW || change->kind == WG_CHANGE_WORSE;
    WgText label = {0};
    wg_text_add(&label, kind_names[change->kind]);
    add_difference(&label, after, change);
    wg_text_add(&label, ": ");
    wg_terminal_take(terminal, is_regression ? WG_INK_ERROR : WG_INK_HELP, &label);
    if (is_regression)
        wg_show_finding(terminal, after, change->after, false, false);
    else
        wg_show_finding_briefly(terminal, change->after ? change->after : change->before);
}

void wg_report_changes(WgTerminal *terminal, const WgRecord *after, const WgChanges *changes) {
    WgText summary = {0};
    for (WgChangeKind kind = 0; kind < WG_CHANGE_KIND_COUNT; kind++) {
        size_t count = 0;
        for (size_t i = 0; i < changes->count; i++) {
            count += changes->items[i].kind == kind;
            if (changes->items[i].kind == kind && kind != WG_CHANGE_NONE)
                show_change(terminal, after, &changes->items[i]);
        }
        wg_text_add(&summary, kind ? ", " : "");
        wg_text_count(&summary, count);
        wg_text_printf(&summary, " %s", kind_names[kind]);
    }
    wg_terminal_labelled(terminal, "findings: ", &summary);
}
