// Symbols and fingerprints change with a file's path and text, so kernels are matched by name, and findings
// by the line of the original on which they fall.
#include "advice/fix/proof.h"

#include "base/hash.h"
#include "results/finish/finish.h"
#include "results/record/store.h"

#include <string.h>

const char *wg_proof_fault_text(WgProofFault fault) {
    static const char *const texts[] = {
        [WG_PROOF_SOUND] = "the patched copy is sound",
        [WG_PROOF_NO_BUILD] = "the patched copy does not compile",
        [WG_PROOF_NO_RUN] = "the patched copy fails when it runs",
        [WG_PROOF_OTHER_RESULTS] =
            ("the patched copy leaves other bytes in global memory, or a kernel prints "
             "other text, so something depends on the present layout"),
        [WG_PROOF_OTHER_ELEMENTS] = ("a thread of the patched copy touches other elements than before, so an "
                                     "index relies on the present layout"),
        [WG_PROOF_NEW_FINDING] = "the patched copy has a finding that the original has not",
        [WG_PROOF_MORE_WAVEFRONTS] = "a kernel of the patched copy takes more wavefronts",
        [WG_PROOF_NO_GAIN] = "the patched copy gains nothing",
    };
    return texts[fault];
}

static const char *file_name(WgSourcePlace place) {
    return place.file ? basename(place.file) : "";
}

bool wg_same_kernel(const WgKernelRecord *a, const WgKernelRecord *b) {
    return strcmp(a->name, b->name) == 0 && strcmp(file_name(a->place), file_name(b->place)) == 0;
}

const WgKernelRecord *wg_matching_kernel(const WgRecord *record, const WgKernelRecord *kernel) {
    for (size_t i = 0; i < record->kernels.count; i++)
        if (wg_same_kernel(record->kernels.items[i], kernel))
            return record->kernels.items[i];
    return NULL;
}

// Static kernels of several files can look alike; they are taken together.
static uint64_t digest_of(const WgRecord *record, const WgKernelRecord *kernel) {
    uint64_t digest = 0;
    for (size_t i = 0; i < record->kernels.count; i++)
        if (wg_same_kernel(record->kernels.items[i], kernel))
            digest += record->kernels.items[i]->digest + record->kernels.items[i]->totals.launches;
    return digest;
}

bool wg_same_results(const WgRecord *a, const WgRecord *b) {
    for (size_t i = 0; i < a->kernels.count; i++)
        if (digest_of(a, a->kernels.items[i]) != digest_of(b, a->kernels.items[i]))
            return false;
    return a->kernels.count == b->kernels.count;
}

WgCostTotals wg_variable_costs(const WgKernelRecord *kernel, const char *variable) {
    WgCostTotals costs = {0};
    for (size_t i = 0; kernel && i < kernel->sites.count; i++) {
        const WgSite *site = kernel->sites.items[i];
        if (!site->variable || strcmp(site->variable->name, variable) != 0)
            continue;
        costs.requests += site->requests;
        costs.wavefronts += site->wavefronts;
        costs.conflicts += site->conflicts;
    }
    return costs;
}

// ---- Touches ----

void wg_forget_touches(WgRecord *record) {
    for (size_t i = 0; i < record->kernels.count; i++)
        for (size_t j = 0; j < record->kernels.items[i]->variables.count; j++)
            record->kernels.items[i]->variables.items[j]->touch_count = 0;
}

static bool is_moved(const WgElementMove *move, const WgKernelRecord *kernel,
                     const WgSharedVariable *variable) {
    return strcmp(move->variable->name, variable->name) == 0 && wg_same_kernel(move->kernel, kernel);
}

// Weighs each byte's touches by where the byte is, or is to go. A struct's new padding stands for no old
// byte, though a copy of the struct may touch it.
static uint64_t weigh_touches(const WgComparison *comparison, const WgKernelRecord *kernel,
                              const WgSharedVariable *variable, bool is_patched) {
    WgRemap remap = {0};
    for (size_t i = 0; i < comparison->moves->count; i++) {
        const WgElementMove *move = &comparison->moves->items[i];
        if (is_moved(move, kernel, variable) &&
            (is_patched || strcmp(move->variable->symbol, variable->symbol) == 0))
            remap = move->remap;
    }
    uint64_t sum = 0;
    for (uint32_t byte = 0; byte < variable->touch_count; byte++) {
        if (is_patched && remap.element_bytes && byte % remap.new_element_bytes >= remap.element_bytes)
            continue;
        uint64_t place = is_patched ? byte : wg_remap(&remap, byte);
        sum += (uint64_t)variable->touches[byte] * (wg_random(&place) | 1);
    }
    return sum;
}

// Of all that share the kernel's and the variable's names. The sums of hashes wrap at 32 bits.
static uint32_t touches_of(const WgComparison *comparison, const WgRecord *record,
                           const WgElementMove *move) {
    uint64_t sum = 0;
    for (size_t i = 0; i < record->kernels.count; i++) {
        const WgKernelRecord *kernel = record->kernels.items[i];
        for (size_t j = 0; j < kernel->variables.count; j++)
            if (is_moved(move, kernel, kernel->variables.items[j]))
                sum += weigh_touches(comparison, kernel, kernel->variables.items[j],
                                     record == comparison->after);
    }
    return sum;
}

// ---- Findings and costs ----

static uint32_t original_line(const WgComparison *comparison, WgSourcePlace place) {
    const char *copied = place.file ? strstr(place.file, basename(comparison->folder)) : NULL;
    const WgSource *source =
        copied ? wg_sources_find(comparison->sources, copied + strlen(basename(comparison->folder))) : NULL;
    return source ? wg_patch_old_line(comparison->patch, source, place.line) : place.line;
}

static bool is_known(const WgComparison *comparison, const WgFinding *finding) {
    WgSourcePlace place = wg_finding_place(finding);
    uint32_t line = original_line(comparison, place);
    for (size_t i = 0; i < comparison->before->findings.count; i++) {
        const WgFinding *old = comparison->before->findings.items[i];
        WgSourcePlace old_place = wg_finding_place(old);
        if (old->kind == finding->kind && old->severity >= finding->severity &&
            (old->kernel && finding->kernel ? wg_same_kernel(old->kernel, finding->kernel)
                                            : old->kernel == finding->kernel) &&
            old_place.line == line && strcmp(file_name(old_place), file_name(place)) == 0 &&
            wg_compare_strings(old->variable ? old->variable->name : NULL,
                               finding->variable ? finding->variable->name : NULL) == 0)
            return true;
    }
    return false;
}

static uint64_t wavefronts_of(const WgRecord *record, const WgKernelRecord *kernel) {
    uint64_t wavefronts = 0;
    for (size_t i = 0; i < record->kernels.count; i++)
        if (wg_same_kernel(record->kernels.items[i], kernel))
            wavefronts += wg_kernel_costs(record->kernels.items[i]).wavefronts;
    return wavefronts;
}

WgVerdict wg_proof_check(const WgComparison *comparison) {
    const WgRecord *before = comparison->before, *after = comparison->after;
    if (!wg_record_is_complete(after) || after->program_exit != before->program_exit)
        return (WgVerdict){.fault = WG_PROOF_NO_RUN};
    for (size_t i = 0; i < comparison->moves->count; i++) {
        const WgElementMove *move = &comparison->moves->items[i];
        if (touches_of(comparison, before, move) != touches_of(comparison, after, move))
            return (WgVerdict){WG_PROOF_OTHER_ELEMENTS, move->kernel, move->variable->name};
    }
    if (!wg_same_results(before, after))
        return (WgVerdict){.fault = WG_PROOF_OTHER_RESULTS};
    for (size_t i = 0; i < after->findings.count; i++) {
        const WgFinding *finding = after->findings.items[i];
        if (!is_known(comparison, finding))
            return (WgVerdict){WG_PROOF_NEW_FINDING, finding->kernel,
                               finding->variable ? finding->variable->name : NULL};
    }
    for (size_t i = 0; i < after->kernels.count; i++) {
        const WgKernelRecord *kernel = after->kernels.items[i];
        if (wavefronts_of(after, kernel) > wavefronts_of(before, kernel))
            return (WgVerdict){WG_PROOF_MORE_WAVEFRONTS, kernel, NULL};
    }
    return (WgVerdict){.fault = WG_PROOF_SOUND};
}
