#include "results/finish/costs.h"

#include "base/bits.h"
#include "results/finish/conflicts.h"
#include "results/finish/sectors.h"
#include "results/record/coverage.h"
#include "results/record/limit.h"
#include "results/record/store.h"

// Of a kernel's bound. A cure that takes off less does not matter.
#define LEAST_SHARE 0.01

typedef struct Kernel {
    WgRecord *record;
    WgKernelRecord *entry;
    WgDemand demand;
    WgLimit limit;
    size_t first_finding;
    double joint_share; // of all its findings together
} Kernel;

static bool add_finding(const Kernel *kernel, WgFinding finding, WgFindingLocation location) {
    WgRecord *record = kernel->record;
    finding.severity = wg_kind_info(finding.kind)->severity;
    finding.kernel = kernel->entry;
    finding.locations = wg_arena_copy(&record->arena, &location, 1, sizeof location);
    finding.location_count = 1;
    WgFinding *kept = wg_arena_copy(&record->arena, &finding, 1, sizeof finding);
    const WgFinding *saved =
        kept && kept->locations && kept->cause ? wg_store_same_cause(record, kept) : NULL;
    if (!saved)
        return false;
    kept->suppression = saved->suppression;
    return WG_PUSH(&record->findings, kept);
}

static const char *name_cause(WgRecord *record, WgSiteOp op, uint32_t bytes) {
    return wg_arena_printf(&record->arena, "%s-%u", wg_site_op_name(op), bytes);
}

static bool add_findings(const Kernel *kernel) {
    bool done = true;
    for (size_t i = 0; done && i < kernel->entry->sites.count; i++) {
        WgSite *site = kernel->entry->sites.items[i];
        done = !site->conflicts ||
               add_finding(kernel,
                           (WgFinding){.kind = WG_FINDING_BANK_CONFLICT,
                                       .variable = site->variable,
                                       .cause = name_cause(kernel->record, site->op, site->bytes),
                                       .count = site->requests,
                                       .site = site},
                           (WgFindingLocation){.place = site->place, .inlined = site->inlined});
    }
    bool wants_notes = !(kernel->record->disabled_checks >> WG_FINDING_UNCOALESCED & 1);
    for (size_t i = 0; done && wants_notes && i < kernel->entry->global_sites.count; i++) {
        WgGlobalSite *site = kernel->entry->global_sites.items[i];
        done = !wg_is_uncoalesced(site) ||
               add_finding(kernel,
                           (WgFinding){.kind = WG_FINDING_UNCOALESCED,
                                       .space = WG_IN_GLOBAL,
                                       .cause = name_cause(kernel->record, site->op, site->bytes),
                                       .count = site->totals.requests,
                                       .global_site = site},
                           (WgFindingLocation){.place = site->place, .inlined = site->inlined});
    }
    return done;
}

// ---- What a cure is worth ----

static void cure(WgDemand *demand, const WgFinding *finding) {
    if (finding->site)
        wg_cure_conflict(demand, finding->site);
    else
        wg_cure_sectors(demand, finding->kernel, finding->global_site);
}

static WgLimit limit_without(const Kernel *kernel, const WgFinding *finding) {
    WgDemand demand = kernel->demand;
    cure(&demand, finding);
    return wg_demand_limit(kernel->record, &demand);
}

// Where the findings matter only together, the one that wastes most stands for all.
static void weigh_findings(Kernel *kernel) {
    WgDemand all_cured = kernel->demand;
    WgFinding *largest = NULL;
    double least_left = 0;
    bool any_matters = false;
    for (size_t i = kernel->first_finding; i < kernel->record->findings.count; i++) {
        WgFinding *finding = kernel->record->findings.items[i];
        WgLimit after = limit_without(kernel, finding);
        double cycles = kernel->limit.bound - after.bound, share = cycles / kernel->limit.bound;
        double left = after.cycles[WG_UNIT_L1] + after.cycles[WG_UNIT_DRAM];
        finding->gain = (WgGain){true, .is_minor = share < LEAST_SHARE, .cycles = cycles, .share = share};
        any_matters |= !finding->gain.is_minor;
        if (!largest || left < least_left) {
            largest = finding;
            least_left = left;
        }
        cure(&all_cured, finding);
    }
    kernel->joint_share = 1 - wg_demand_limit(kernel->record, &all_cured).bound / kernel->limit.bound;
    if (largest && !any_matters && kernel->joint_share >= LEAST_SHARE)
        largest->gain.is_minor = false;
}

static void add_percent(WgText *text, double share) {
    wg_text_printf(text, "%.0f%%", WG_MIN(100 * share, 99));
}

static void add_gain(WgText *text, const Kernel *kernel, const WgFinding *finding) {
    WgLimit after = limit_without(kernel, finding);
    const char *limiter = wg_unit_name(kernel->limit.by);
    if (finding->gain.share >= LEAST_SHARE) {
        wg_text_add(text, "curing this alone takes ");
        add_percent(text, finding->gain.share);
        wg_text_add(text, " off the kernel's bound, from ");
        wg_add_duration(text, &after, kernel->limit.bound);
        wg_text_add(text, " to ");
        wg_add_duration(text, &after, after.bound);
        if (after.by != kernel->limit.by)
            wg_text_printf(text, "; %s then limits it", wg_unit_name(after.by));
        return;
    }
    if (finding->gain.cycles > 0)
        wg_text_add(text, "curing this alone takes under 1% off the kernel's bound");
    else
        wg_text_printf(text, "the kernel is limited by %s, so curing this alone takes nothing off its bound",
                       limiter);
    if (kernel->joint_share >= LEAST_SHARE) {
        wg_text_add(text, "; curing all its conflicts and uncoalesced accesses takes ");
        add_percent(text, kernel->joint_share);
    }
}

// ---- Words ----

static void add_sampling(WgText *text, const WgKernelRecord *kernel) {
    wg_text_printf(text, "%ssampled: counted in ", text->count ? "; " : "");
    wg_text_count(text, kernel->totals.counted_blocks);
    wg_text_add(text, " of ");
    wg_text_count(text, kernel->totals.blocks);
    wg_text_add(text, " blocks");
}

// Frees the text, and leaves `kept` alone if it is empty.
static bool keep_text(WgRecord *record, WgText *text, const char **kept) {
    if (text->count || text->failed)
        return (*kept = wg_store_text(record, text));
    wg_text_free(text);
    return true;
}

static bool word_finding(const Kernel *kernel, WgFinding *finding) {
    WgRecord *record = kernel->record;
    WgCostText text = {0};
    if (finding->site)
        wg_word_conflict(&text, record, finding);
    else
        wg_word_sectors(&text, record, finding);
    if (finding->gain.is_known)
        add_gain(&text.gain, kernel, finding);
    if (wg_kernel_is_sampled(kernel->entry))
        add_sampling(&text.caveats, kernel->entry);
    bool done = keep_text(record, &text.headline, &finding->message);
    WgText *notes[WG_MAX_NOTES] = {&text.cost, &text.gain, &text.example, &text.cause, &text.caveats};
    for (size_t i = 0, count = 0; i < WG_MAX_NOTES; i++) {
        done &= keep_text(record, notes[i], &finding->notes[count]);
        count += finding->notes[count] != NULL;
    }
    return keep_text(record, &text.help, &finding->help) && done;
}

static bool derive_kernel(WgRecord *record, WgKernelRecord *entry) {
    Kernel kernel = {record, entry, wg_kernel_demand(entry), .first_finding = record->findings.count};
    kernel.limit = wg_demand_limit(record, &kernel.demand);
    bool done = add_findings(&kernel);
    if (done && kernel.limit.card)
        weigh_findings(&kernel);
    for (size_t i = kernel.first_finding; done && i < record->findings.count; i++)
        done = word_finding(&kernel, record->findings.items[i]);
    if (!done)
        record->findings.count = kernel.first_finding;
    return done;
}

bool wg_record_derive_costs(WgRecord *record) {
    size_t kept = 0;
    for (size_t i = 0; i < record->findings.count; i++)
        if (!wg_kind_info(record->findings.items[i]->kind)->is_cost)
            record->findings.items[kept++] = record->findings.items[i];
    record->findings.count = kept;
    for (size_t i = 0; i < record->kernels.count; i++)
        if (!derive_kernel(record, record->kernels.items[i]))
            return false;
    return true;
}

bool wg_differ_by_call(const WgFinding *a, const WgFinding *b) {
    return wg_kind_info(a->kind)->is_cost && a->kind == b->kind && a->kernel == b->kernel &&
           a->variable == b->variable && !wg_compare_strings(a->cause, b->cause) &&
           wg_is_same_line(a->locations->place, b->locations->place);
}
