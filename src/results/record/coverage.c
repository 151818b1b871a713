#include "results/record/coverage.h"

#include "base/bits.h"
#include "base/text.h"
#include "results/record/store.h"

#include <stdlib.h>

static bool add_shortfall(WgGaps *gaps, const WgKernelRecord *kernel, const char *reason, uint64_t part,
                          uint64_t whole, const char *what) {
    if (!part)
        return true;
    WgText text = {0};
    wg_text_count(&text, part);
    wg_text_add(&text, " of ");
    wg_text_count(&text, whole);
    wg_text_printf(&text, " %s", what);
    const char *message = text.failed ? NULL : wg_arena_strdup(&gaps->arena, wg_text_string(&text));
    wg_text_free(&text);
    return message && WG_PUSH(&gaps->list, (WgGap){.reason = reason, .message = message, .kernel = kernel});
}

static bool add_accesses_never_run(WgGaps *gaps, const WgKernelRecord *kernel) {
    const WgReach *last = NULL;
    for (size_t i = 0; i < kernel->reaches.count; i++) {
        const WgReach *reach = kernel->reaches.items[i];
        if (reach->ran || (last && last->op == reach->op && last->place.line == reach->place.line &&
                           !wg_compare_strings(last->place.file, reach->place.file)))
            continue;
        last = reach;
        WgGap gap = {.reason = "never-ran", .kernel = kernel, .place = reach->place};
        bool saw_all = kernel->totals.checked_blocks + kernel->totals.skipped_blocks >= kernel->totals.blocks;
        gap.message = wg_arena_printf(&gaps->arena, "this shared %s never ran%s", wg_site_op_name(reach->op),
                                      saw_all ? "" : " in a checked block");
        if (!gap.message || !WG_PUSH(&gaps->list, gap))
            return false;
    }
    return true;
}

static bool add_kernel(WgGaps *gaps, const WgKernelRecord *kernel) {
    const WgLaunchTotals *totals = &kernel->totals;
    uint64_t seen = totals->checked_blocks + totals->skipped_blocks;
    bool none_checked = totals->launches && totals->unchecked_launches == totals->launches;
    return add_shortfall(gaps, kernel, "unchecked-launches", totals->unchecked_launches, totals->launches,
                         "launches were not checked") &&
           add_shortfall(gaps, kernel, "unchecked-blocks",
                         none_checked || seen > totals->blocks ? 0 : totals->blocks - seen, totals->blocks,
                         "blocks were not checked") &&
           add_shortfall(gaps, kernel, "skipped-blocks", totals->skipped_blocks, totals->blocks,
                         "blocks did not run") &&
           (none_checked || add_accesses_never_run(gaps, kernel));
}

static bool add_disabled_check(WgGaps *gaps, unsigned bit) {
    const char *message =
        1u << bit == WG_GLOBAL_CHECKS
            ? "races and unwritten bytes in global memory and streams: the global check was turned off"
            : wg_arena_printf(&gaps->arena, "the %s check was turned off", wg_check_name(bit));
    return message && WG_PUSH(&gaps->list, (WgGap){.reason = "disabled-check", .message = message});
}

static bool add_replay_gaps(WgGaps *gaps, unsigned disabled_checks) {
    static const struct {
        WgFindingKind kind;
        const char *message;
    } blind_spots[] = {
        {WG_FINDING_UNINITIALIZED, "unwritten global memory: a replay cannot see what the GPU wrote"},
        {WG_FINDING_RACE,
         "races with blocks that were not replayed, and between kernels, copies and the host"},
    };
    for (size_t i = 0; i < WG_COUNT(blind_spots); i++)
        if (!(disabled_checks & (WG_GLOBAL_CHECKS | 1u << blind_spots[i].kind)) &&
            !WG_PUSH(&gaps->list, (WgGap){.reason = "replayed", .message = blind_spots[i].message}))
            return false;
    return true;
}

bool wg_record_gaps(const WgRecord *record, WgGaps *gaps) {
    for (size_t i = 0; i < record->remarks.count; i++) {
        const WgRemark *remark = record->remarks.items[i];
        WgGap gap = {wg_remark_kind_name(remark->kind), remark->message, NULL, remark->place, remark};
        if (remark->kind != WG_REMARK_NOTE && !WG_PUSH(&gaps->list, gap))
            return false;
    }
    for (unsigned bit = 0; bit <= WG_FINDING_KIND_COUNT; bit++)
        if ((record->disabled_checks >> bit & 1) && !add_disabled_check(gaps, bit))
            return false;
    if (record->on_gpu && record->kernels.count && !add_replay_gaps(gaps, record->disabled_checks))
        return false;
    for (size_t i = 0; i < record->kernels.count; i++)
        if (!add_kernel(gaps, record->kernels.items[i]))
            return false;
    return record->kernels.count || (record->on_gpu && gaps->list.count) ||
           WG_PUSH(&gaps->list, (WgGap){.reason = "no-kernel", .message = "no kernel was launched"});
}

void wg_gaps_free(WgGaps *gaps) {
    free(gaps->list.items);
    wg_arena_free(&gaps->arena);
    *gaps = (WgGaps){0};
}
