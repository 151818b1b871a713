#include "results/finish/conflicts.h"

#include "banks/cause.h"
#include "banks/marks.h"
#include "base/bits.h"
#include "results/finish/element.h"
#include "results/record/store.h"

#include <string.h>

static const struct {
    const char *doing; // "32-way conflict reading `tile`"
    const char *verb;  // "lanes 0, 16 read"
} wording[WG_SITE_OP_COUNT] = {
    [WG_SITE_LOAD] = {"reading", "read"},
    [WG_SITE_STORE] = {"writing", "write"},
    [WG_SITE_LDMATRIX] = {"in ldmatrix from", "read"},
    [WG_SITE_STMATRIX] = {"in stmatrix to", "write"},
    [WG_SITE_ATOMIC] = {"in atomics on", "update"},
    [WG_SITE_ASYNC_COPY] = {"in cp.async to", "write"},
    [WG_SITE_BULK_COPY] = {"in a bulk copy of", "touch"},
    [WG_SITE_MMA] = {"in a matrix multiply from", "read"},
    [WG_SITE_REMOTE] = {"in another block's", "touch"},
};

// What its addresses are shown in.
static const WgSharedVariable *array_of(const WgSite *site) {
    return wg_variable_has_elements(site->part) ? site->part : site->variable;
}

static void add_headline(WgText *text, const WgSite *site) {
    if (site->patterns.worst_ways > 1)
        wg_text_printf(text, "%u-way ", site->patterns.worst_ways);
    wg_text_printf(text, "conflict %s ", wording[site->op].doing);
    if (site->variable)
        wg_text_printf(text, "`%s`", (site->part ? site->part : site->variable)->name);
    else
        wg_text_add(text, "shared memory");
}

static void add_cost(WgText *text, const WgSite *site, uint64_t kernel_wavefronts) {
    double share = 100.0 * (double)site->conflicts / (double)WG_MAX(kernel_wavefronts, site->conflicts);
    wg_text_count(text, site->wavefronts);
    wg_text_add(text, " wavefronts where ");
    wg_text_count(text, site->wavefronts - WG_MIN(site->conflicts, site->wavefronts));
    wg_text_add(text, " would do: ");
    wg_text_count(text, site->conflicts);
    wg_text_add(text, site->conflicts == 1 ? " conflict, " : " conflicts, ");
    if (share < 1)
        wg_text_add(text, "under 1%");
    else
        wg_text_printf(text, "%.0f%%", WG_MIN(share, 99));
    wg_text_add(text, " of this kernel's shared-memory time");
}

// The lanes that meet in the busiest bank of the worst phase, and their distinct addresses.
typedef struct Collision {
    uint32_t bank, lanes;
    uint32_t addresses[WG_WARP_LANES], count;
} Collision;

static Collision find_collision(const WgArch *arch, const WgWarpAccess *access) {
    WgPhases phases;
    wg_bank_phases(arch, access, &phases);
    Collision collision = {0};
    if (!phases.cost.conflicts)
        return collision;
    const WgPhase *phase = wg_worst_phase(&phases);
    for (uint32_t bank = 1; bank < arch->rule->banks; bank++)
        collision.bank = phase->bank_ways[bank] > phase->bank_ways[collision.bank] ? bank : collision.bank;
    for (uint32_t i = 0; i < phase->word_count; i++)
        if (phase->words[i].index % arch->rule->banks == collision.bank)
            collision.lanes |= phase->words[i].lanes;
    WG_EACH_BIT (lane, collision.lanes) {
        uint32_t known = 0;
        while (known < collision.count && collision.addresses[known] != access->address[lane])
            known++;
        collision.addresses[known] = access->address[lane];
        collision.count += known == collision.count;
    }
    return collision;
}

static void add_elements(WgText *text, const WgSite *site, const Collision *collision) {
    enum { MOST_IN_FULL = 4 };
    const WgSharedVariable *variable = array_of(site);
    bool by_name = wg_variable_has_elements(variable);
    if (!by_name)
        wg_text_add(text, collision->count == 1 ? "byte " : "bytes ");
    for (uint32_t i = 0; i < collision->count; i++) {
        bool elided = collision->count > MOST_IN_FULL && i > 1;
        if (elided && i + 1 < collision->count)
            continue;
        wg_text_add(text, elided ? " ... " : i ? ", " : "");
        int64_t offset = (int64_t)collision->addresses[i] - (variable ? variable->offset : 0);
        if (by_name)
            wg_element_text(text, variable, offset, site->bytes);
        else
            wg_text_printf(text, "%lld", (long long)offset);
    }
    if (!by_name)
        wg_text_printf(text, " of %s", variable ? variable->name : "shared memory");
}

// 0 when the addresses are not evenly spaced.
static uint32_t spacing(const Collision *collision) {
    const uint32_t *at = collision->addresses;
    for (uint32_t i = 2; i < collision->count; i++)
        if (at[i] - at[i - 1] != at[1] - at[0])
            return 0;
    return WG_MAX(at[0], at[1]) - WG_MIN(at[0], at[1]);
}

static void add_example(WgText *text, const WgArch *arch, const WgSite *site) {
    const WgPattern *worst = &site->patterns.worst;
    Collision collision = find_collision(arch, &worst->access);
    if (__builtin_popcount(collision.lanes) < 2)
        return;
    const char *verb = wording[site->op].verb;
    if (collision.lanes == UINT32_MAX) {
        wg_text_printf(text, "warp %u %s%s ", worst->warp, verb, strcmp(verb, "touch") ? "s" : "es");
    } else {
        wg_text_add(text, "lanes ");
        wg_lanes_text(text, collision.lanes);
        wg_text_printf(text, " of warp %u %s ", worst->warp, verb);
    }
    add_elements(text, site, &collision);
    if (collision.count == 1) {
        wg_text_add(text, ", one lane after another");
        return;
    }
    wg_text_add(text, ": ");
    if (spacing(&collision)) {
        wg_text_count(text, spacing(&collision));
        wg_text_add(text, spacing(&collision) == 1 ? " byte apart, " : " bytes apart, ");
    }
    wg_text_printf(text, "%s in bank %u", collision.count == 2 ? "both" : "all", collision.bank);
}

static void add_cause(WgText *text, const WgArch *arch, const WgSite *site) {
    WgArrayShape shape = {0};
    if (wg_variable_has_elements(array_of(site))) {
        const WgDeclaration *declaration = &array_of(site)->declaration;
        shape.element_bytes = declaration->element_bytes;
        shape.is_struct = declaration->is_struct;
        if (declaration->rank > 1)
            shape.row_bytes = declaration->element_bytes * declaration->dimensions[declaration->rank - 1];
    }
    wg_cause_text(text, arch, &site->patterns.worst.access, shape);
}

static void add_caveats(WgText *text, const WgArch *arch, const WgSite *site) {
    WgBankCost cost = arch ? wg_bank_cost(arch, &site->patterns.worst.access) : (WgBankCost){0};
    if (site->written_bytes && site->written_bytes < site->bytes)
        wg_text_printf(text, "the assembler joins %u-byte accesses into one of %u bytes here",
                       site->written_bytes, site->bytes);
    if (cost.best_ways < cost.ways)
        wg_text_printf(text, "%sthis is the worst case: the hardware may take from %u to %u steps",
                       text->count ? "; " : "", cost.best_ways, cost.ways);
    if (site->inexact)
        wg_text_printf(text, "%snot exact: %s", text->count ? "; " : "", wg_inexact_reason(site->op));
}

void wg_word_conflict(WgCostText *text, const WgRecord *record, const WgFinding *finding) {
    const WgSite *site = finding->site;
    const WgArch *arch = wg_record_arch(record, finding->kernel);
    add_headline(&text->headline, site);
    add_cost(&text->cost, site, wg_kernel_costs(finding->kernel).wavefronts);
    if (record->on_gpu && site->patterns.worst_ways < 2) {
        wg_text_add(&text->example,
                    "no replayed block has this conflict; --sample-blocks N replays more, to show its lanes");
    } else if (arch) {
        add_example(&text->example, arch, site);
        add_cause(&text->cause, arch, site);
    }
    add_caveats(&text->caveats, arch, site);
}

// ---- Advice ----

WgWarpAccess wg_advised_access(const WgSharedVariable *variable, const WgWarpAccess *access) {
    WgWarpAccess moved = *access;
    WG_EACH_BIT (lane, access->active)
        moved.address[lane] =
            variable->offset + wg_remap(&variable->advice.remap, access->address[lane] - variable->offset);
    return moved;
}

static void add_help(WgText *text, const WgFinding *finding) {
    const WgAdvice *advice = &finding->variable->advice;
    wg_text_add(text, advice->text);
    if (!advice->layout)
        return;
    if (advice->cute && !strstr(advice->text, advice->cute))
        wg_text_printf(text, " (CuTe's %s)", advice->cute);
    if (finding->advised.conflicts >= finding->site->conflicts) {
        wg_text_add(text, "\nthat helps the array's other accesses, but not this one");
        return;
    }
    // The search knows only the shared addresses of a copy.
    bool is_copy = finding->site->op == WG_SITE_ASYNC_COPY;
    wg_text_add(text, is_copy ? "\nthe shared side of this copy then takes " : "\nthis access then takes ");
    wg_text_count(text, finding->advised.wavefronts);
    wg_text_add(text, finding->advised.wavefronts == 1 ? " wavefront, with " : " wavefronts, with ");
    wg_text_count(text, finding->advised.conflicts);
    wg_text_add(text, finding->advised.conflicts == 1 ? " conflict" : " conflicts");
    if (is_copy)
        wg_text_add(text, ", and its global addresses may take back the gain");
    if (advice->may_be_edited)
        wg_text_add(text, "; `warpgrind fix` writes and checks the edit");
}

bool wg_record_apply_advice(WgRecord *record) {
    for (size_t i = 0; i < record->findings.count; i++) {
        WgFinding *finding = record->findings.items[i];
        if (!finding->site || !finding->variable || !finding->variable->advice.text)
            continue;
        if (record->on_gpu && finding->site->patterns.worst_ways < 2) // the search has not seen its conflict
            continue;
        WgText help = {0};
        add_help(&help, finding);
        if (!(finding->help = wg_store_text(record, &help)))
            return false;
    }
    return true;
}
