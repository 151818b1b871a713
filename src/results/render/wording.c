#include "results/render/wording.h"

#include "base/bits.h"
#include "results/record/limit.h"

#include <string.h>

enum { HEADLINE_NAME_COLUMNS = 56, INSTANCE_NAME_COLUMNS = 120 };

void wg_add_quantity(WgText *text, uint64_t count, const char *one, const char *many) {
    wg_text_count(text, count);
    wg_text_printf(text, " %s", count == 1 ? one : many);
}

void wg_add_place(WgText *text, WgSourcePlace place) {
    wg_text_add(text, place.file ? place.file : "(no place)");
    if (place.line)
        wg_text_printf(text, ":%u", place.line);
    if (place.line && place.column)
        wg_text_printf(text, ":%u", place.column);
}

// Leaves "..." for what is inside more than `depth` angle brackets, and for the parameters unless asked.
static void add_abridged(WgText *text, const char *name, int depth, bool parameters) {
    const char *last = strrchr(name, ')');
    int angles = 0, parentheses = 0;
    for (const char *at = name; *at; at++) {
        angles -= *at == '>';
        parentheses -= *at == ')';
        if (angles <= depth)
            wg_text_append(text, at, 1);
        if (*at == '(' && !angles && !parentheses && !parameters && at + 1 < last &&
            strncmp(at, "(anonymous", strlen("(anonymous")) != 0) {
            wg_text_add(text, "...)");
            return;
        }
        if (*at == '<' && angles == depth)
            wg_text_add(text, "...");
        angles += *at == '<';
        parentheses += *at == '(';
    }
}

void wg_add_kernel_name(WgText *text, const WgKernelRecord *kernel, size_t columns) {
    static const struct {
        int depth;
        bool parameters;
    } steps[] = {{INT32_MAX, true}, {INT32_MAX, false}, {1, false}, {0, false}};
    const char *name = kernel->name + (strncmp(kernel->name, "void ", 5) ? 0 : 5);
    size_t start = text->count;
    if (strstr(name, "num_warps=")) // a tuner's configuration is all that tells it from the others
        columns = SIZE_MAX;
    for (size_t i = 0; i < WG_COUNT(steps) && (i == 0 || text->count - start > columns); i++) {
        text->count = start;
        add_abridged(text, name, steps[i].depth, steps[i].parameters);
    }
}

void wg_add_headline(WgText *text, const WgFinding *finding) {
    wg_text_add(text, finding->message);
    if (!finding->kernel)
        return;
    wg_text_add(text, " in ");
    wg_add_kernel_name(text, finding->kernel, HEADLINE_NAME_COLUMNS);
    if (finding->other_count) {
        wg_text_add(text, " and ");
        wg_add_quantity(text, finding->other_count, "other", "others");
    }
}

void wg_add_instances(WgText *text, const WgFinding *finding, size_t most) {
    size_t count = 1 + finding->other_count;
    wg_text_add(text, "in ");
    wg_add_quantity(text, count, "kernel:", "kernels:");
    for (size_t i = 0; i < WG_MIN(count, most); i++) {
        wg_text_add(text, i ? ", " : " ");
        wg_add_kernel_name(text, i ? finding->others[i - 1] : finding->kernel, INSTANCE_NAME_COLUMNS);
    }
    if (count > most) {
        wg_text_add(text, " and ");
        wg_add_quantity(text, count - most, "more", "more");
    }
}

void wg_add_lines(WgText *text, const WgFindingLocation *locations, size_t count) {
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        WgSourcePlace place = locations[first].place;
        while (last + 1 < count && locations[last + 1].place.file == place.file &&
               locations[last + 1].place.line == locations[last].place.line + 1)
            last++;
        wg_text_add(text, first ? ", " : "");
        if (!first || locations[first - 1].place.file != place.file)
            wg_text_printf(text, "%s:", place.file ? place.file : "");
        wg_text_printf(text, "%u", place.line);
        if (last > first)
            wg_text_printf(text, "-%u", locations[last].place.line);
    }
}

void wg_add_tally(WgText *text, const WgRecord *record) {
    size_t errors = wg_record_count_findings(record, WG_SEVERITY_ERROR);
    size_t warnings = wg_record_count_findings(record, WG_SEVERITY_WARNING);
    size_t notes = wg_record_count_findings(record, WG_SEVERITY_NOTE);
    size_t suppressed = record->findings.count - errors - warnings - notes;
    wg_add_quantity(text, errors, "error", "errors");
    wg_text_add(text, ", ");
    wg_add_quantity(text, warnings, "warning", "warnings");
    if (notes) {
        wg_text_add(text, ", ");
        wg_add_quantity(text, notes, "note", "notes");
    }
    if (suppressed) {
        wg_text_add(text, ", ");
        wg_add_quantity(text, suppressed, "suppressed", "suppressed");
    }
}

static void add_checks(WgText *text, uint32_t missing) {
    uint32_t left = 0;
    WG_EACH_BIT (kind, WG_ALL_KINDS & ~missing)
        left |= (uint32_t)(wg_kind_info(kind)->subject != NULL) << kind;
    wg_text_add(text, left ? ", for " : ", for nothing");
    WG_EACH_BIT (kind, left) {
        int following = __builtin_popcount(left >> kind >> 1);
        wg_text_printf(text, "%s%s", wg_kind_info(kind)->subject,
                       following > 1 ? ", "
                       : following   ? " and "
                                     : "");
    }
}

void wg_add_checked(WgText *text, const WgRecord *record) {
    uint64_t kernels = 0, launches = 0, blocks = 0, checked_blocks = 0;
    for (size_t i = 0; i < record->kernels.count; i++) {
        const WgLaunchTotals *totals = &record->kernels.items[i]->totals;
        uint64_t checked = totals->launches - WG_MIN(totals->unchecked_launches, totals->launches);
        kernels += checked > 0;
        launches += checked;
        blocks += totals->blocks;
        checked_blocks += totals->checked_blocks;
    }
    if (!launches && record->operations && !record->kernels.count) {
        wg_add_quantity(text, record->operations, "copy, memset or library call",
                        "copies, memsets or library calls");
        wg_text_add(text, ", and no kernel");
        return;
    }
    if (!launches) {
        wg_text_add(text,
                    record->findings.count && !record->kernels.count ? "the host, and no kernel" : "nothing");
        return;
    }
    wg_add_quantity(text, launches, "launch of ", "launches of ");
    wg_add_quantity(text, kernels, "kernel (", "kernels (");
    if (checked_blocks < blocks) {
        wg_text_count(text, checked_blocks);
        wg_text_add(text, " of ");
    }
    wg_add_quantity(text, blocks, "block)", "blocks)");
    uint32_t missing = record->disabled_checks | record->absent_checks;
    add_checks(text, missing);
    if (missing & WG_GLOBAL_CHECKS || missing >> WG_FINDING_RACE & 1)
        return;
    wg_text_add(text, record->on_gpu ? "; races in shared and global memory"
                                     : "; in shared, global and local memory, and between streams");
}

const char *wg_never_checked(const WgRecord *record) {
    if (record->absent_checks & WG_GLOBAL_CHECKS)
        return "other inputs and launch shapes, and races and unwritten bytes in global memory, which the "
               "release that made this report did not check";
    return "other inputs and launch shapes, and paths that another timing of the threads would take";
}

void wg_add_cost_basis(WgText *text, const WgRecord *record) {
    const WgArch *arch = wg_arch_find(record->arch);
    if (!arch) {
        wg_text_add(text, "an unknown generation");
        return;
    }
    wg_text_printf(text, "%s (%s%s), by rules %s%s", record->arch, arch->family,
                   record->bank_bytes == 8 ? ", 8-byte banks" : "",
                   arch->measured ? "measured on the hardware" : "taken from documents, not measured",
                   record->on_gpu ? "; run on a GPU" : "");
}

void wg_add_bound_basis(WgText *text, const WgRecord *record) {
    const WgCard *card = NULL;
    bool as_written = false, is_scaled = false;
    for (size_t i = 0; i < record->kernels.count; i++) {
        const WgKernelRecord *kernel = record->kernels.items[i];
        const WgCard *own = wg_kernel_limit(record, kernel).card;
        card = own ? own : card;
        as_written |= own && kernel->work.as_written;
        is_scaled |= own && (record->on_gpu || wg_kernel_is_sampled(kernel));
    }
    if (!card)
        return;
    wg_text_printf(text, "a lower bound on the time, as if each grid filled one %s, by %s", card->rated_as,
                   card->measured ? "measured rates" : "its data sheet");
    wg_text_add(text, is_scaled ? "; scaled up from a sample of blocks" : "");
    wg_text_add(text, as_written ? "; with the instructions of the PTX, for want of an assembler" : "");
}

void wg_add_gap(WgText *text, const WgGap *gap) {
    if (gap->place.file) {
        wg_add_place(text, (WgSourcePlace){gap->place.file, gap->place.line, 0});
        wg_text_add(text, ": ");
    }
    wg_text_add(text, gap->message);
    if (gap->kernel) {
        wg_text_add(text, " in ");
        wg_add_kernel_name(text, gap->kernel, HEADLINE_NAME_COLUMNS);
    }
    if (gap->remark && gap->remark->help)
        wg_text_printf(text, "; %s", gap->remark->help);
}
