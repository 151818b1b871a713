// Answers for a terminal: one with its picture, or many as a table.
#include "advice/layout/describe.h"
#include "advice/query/answer.h"
#include "banks/picture.h"
#include "base/wrap.h"

#include <stdio.h>

static const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

// Appends a paragraph under its lead, and empties it.
static void add_paragraph(WgText *text, const char *lead, WgText *paragraph) {
    wg_text_wrap(text, lead, wg_text_string(paragraph));
    text->failed |= paragraph->failed;
    wg_text_free(paragraph);
}

void wg_answer_verdict_text(WgText *text, const WgAnswer *answer) {
    WgBankCost cost = answer->cost;
    if (!cost.conflicts)
        wg_text_add(text, "no bank conflict");
    else
        wg_text_printf(text, "%u-way bank conflict", cost.ways);
    if (cost.best_ways < cost.ways)
        wg_text_printf(text, " at worst (%u to %u ways, as the hardware chooses)", cost.best_ways, cost.ways);
}

static void add_access(WgText *text, const WgAnswer *answer) {
    const WgQueryAccesses *accesses = answer->accesses;
    WgText words = {0};
    wg_text_printf(&words, "%u-byte %s by %u warp%s", accesses->value_bytes, accesses->op->name,
                   answer->warps, plural(answer->warps));
    if (accesses->request_bytes < accesses->value_bytes)
        wg_text_printf(&words, ", as %u requests of %u bytes, which is the type's alignment",
                       accesses->value_bytes / accesses->request_bytes, accesses->request_bytes);
    add_paragraph(text, "access: ", &words);
}

static void add_gpu(WgText *text, const WgAnswer *answer) {
    const WgArch *arch = answer->arch;
    WgText words = {0};
    wg_text_printf(&words, "%s (%s): %u banks of %u bytes, %u KiB a block; rule %s", arch->name, arch->family,
                   arch->rule->banks, arch->rule->bank_bytes, arch->block_kib,
                   arch->measured ? "measured" : "from documents");
    if (answer->accesses->array.bytes > arch->block_kib * 1024)
        wg_text_add(&words, "; this array would not fit");
    add_paragraph(text, "gpu:    ", &words);
}

static void add_cost(WgText *text, const WgAnswer *answer) {
    WgBankCost cost = answer->cost;
    WgText words = {0};
    wg_answer_verdict_text(&words, answer);
    if (answer->conflicting_warps && answer->warps > 1)
        wg_text_printf(&words, " (%u of %u warps conflict)", answer->conflicting_warps, answer->warps);
    wg_text_add(&words, ": ");
    wg_text_count(&words, cost.wavefronts);
    wg_text_printf(&words, " wavefront%s", plural(cost.wavefronts));
    if (cost.conflicts) {
        wg_text_add(&words, ", ");
        wg_text_count(&words, cost.conflicts);
        wg_text_printf(&words, " conflict%s", plural(cost.conflicts));
    }
    add_paragraph(text, "cost:   ", &words);
}

static void add_remedies(WgText *text, const WgAnswer *answer, const WgRemedies *remedies) {
    WgText words = {0};
    for (size_t i = 0; i < remedies->count; i++) {
        wg_answer_remedy_text(&words, answer, remedies, i);
        double conflicts = remedies->items[i].prediction.conflicts;
        if (conflicts > 0)
            wg_text_printf(&words, ", which leaves %.0f conflict%s", conflicts, plural((uint64_t)conflicts));
        add_paragraph(text, i ? "or:     " : "fix:    ", &words);
    }
    if (remedies->obstacle) {
        wg_text_printf(&words, "%s: %s", remedies->count ? "some conflicts stay" : "no pad or swizzle helps",
                       wg_obstacle_text(remedies->obstacle));
        add_paragraph(text, remedies->count ? "note:   " : "fix:    ", &words);
    }
}

void wg_answer_text(WgText *text, const WgAnswer *answer, const WgRemedies *remedies, bool colour) {
    const WgQueryAccesses *accesses = answer->accesses;
    add_access(text, answer);
    add_gpu(text, answer);
    if (answer->warps) {
        wg_text_add(text, "\n");
        if (answer->warps > 1)
            wg_text_printf(text, "  warp %u%s:\n", accesses->warps[answer->worst],
                           answer->cost.conflicts ? ", the worst" : "");
        wg_picture_text(text, answer->arch, &accesses->array.uses[answer->worst].access,
                        &(WgPictureStyle){.indent = "  ", .colour = colour});
        wg_text_add(text, "\n");
    }
    add_cost(text, answer);
    if (!answer->cost.conflicts)
        return;
    WgText cause = {0};
    wg_answer_cause_text(&cause, answer);
    add_paragraph(text, "cause:  ", &cause);
    add_remedies(text, answer, remedies);
}

// ---- Tables ----

static void add_ways(WgText *text, int width, WgBankCost cost) {
    char ways[24];
    if (cost.best_ways < cost.ways)
        snprintf(ways, sizeof ways, "%u-%u", cost.best_ways, cost.ways);
    else
        snprintf(ways, sizeof ways, "%u", cost.ways);
    wg_text_printf(text, "%*s", width, ways);
}

static void add_totals(WgText *text, WgBankCost cost) {
    add_ways(text, 6, cost);
    wg_text_printf(text, "%12u%11u", cost.wavefronts, cost.conflicts);
}

static void add_generations(WgText *text, const WgSweep *sweep) {
    wg_text_add(text, "\n  generation       like    banks    ways  wavefronts  conflicts  rule\n");
    for (const WgAnswer *answer = sweep->answers; answer < sweep->answers + sweep->arch_count; answer++) {
        const WgArch *arch = answer->arch;
        wg_text_printf(text, "  %2u.x %-11s %-7s %2u x %u ", arch->sm / 10, arch->family, arch->name,
                       arch->rule->banks, arch->rule->bank_bytes);
        add_totals(text, answer->cost);
        wg_text_printf(text, "  %s\n", arch->measured ? "measured" : "from documents");
    }
}

static void add_values(WgText *text, const WgSweep *sweep) {
    WgText free_values = {0};
    add_gpu(text, sweep->answers);
    wg_text_printf(text, "\n%12s  ways  wavefronts  conflicts\n", sweep->name);
    for (size_t i = 0; i < sweep->value_count; i++) {
        long value = (long)sweep->first_value + (long)i;
        WgBankCost cost = sweep->answers[i].cost;
        wg_text_printf(text, "%12ld", value);
        add_totals(text, cost);
        wg_text_add(text, cost.conflicts ? "\n" : "  free\n");
        if (!cost.conflicts && free_values.count)
            wg_text_printf(&free_values, ", %ld", value);
        else if (!cost.conflicts)
            wg_text_printf(&free_values, "%s = %ld", sweep->name, value);
    }
    if (!free_values.count)
        wg_text_printf(&free_values, "none of these values of %s", sweep->name);
    wg_text_add(text, "\n");
    add_paragraph(text, "free:   ", &free_values);
}

static void add_grid(WgText *text, const WgSweep *sweep) {
    wg_text_printf(text, "\n%7s", sweep->name);
    for (const WgAnswer *answer = sweep->answers; answer < sweep->answers + sweep->arch_count; answer++)
        wg_text_printf(text, answer->arch->rule->bank_bytes == 8 ? "%2u.x/8" : "%4u.x",
                       answer->arch->sm / 10);
    for (size_t i = 0; i < sweep->value_count; i++) {
        wg_text_printf(text, "\n%7ld", (long)sweep->first_value + (long)i);
        for (size_t j = 0; j < sweep->arch_count; j++)
            add_ways(text, 6, sweep->answers[i * sweep->arch_count + j].cost);
    }
    wg_text_add(text, "\n\n");
    wg_text_wrap(text, "",
                 "Figures are ways, and 1 is free; 3.x/8 is Kepler's 8-byte mode. The rule for 9.x is "
                 "measured, and the others are from documents.");
}

void wg_sweep_text(WgText *text, const WgSweep *sweep) {
    add_access(text, sweep->answers);
    if (!sweep->name)
        add_generations(text, sweep);
    else if (sweep->arch_count == 1)
        add_values(text, sweep);
    else
        add_grid(text, sweep);
}
