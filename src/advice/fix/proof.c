// Symbols and fingerprints change with a file's path and text, so kernels are matched by name, and findings
// by the line of the original on which they fall.
#include "advice/fix/proof.h"

#include "base/hash.h"
#include "results/finish/finish.h"
#include "results/record/store.h"

#include <math.h>
#include <string.h>

const char *wg_proof_fault_text(WgProofFault fault) {
    static const char *const texts[] = {
        [WG_PROOF_SOUND] = "the patched copy is sound",
        [WG_PROOF_NO_BUILD] = "the patched copy does not compile",
        [WG_PROOF_NO_ROOM] =
            "a kernel or an instance that did not run would have too much static shared memory",
        [WG_PROOF_NO_RUN] = "the patched copy fails when it runs",
        [WG_PROOF_OTHER_RESULTS] =
            ("the patched copy leaves other bytes in global memory, or a kernel prints "
             "other text, so something depends on the present layout"),
        [WG_PROOF_OTHER_ELEMENTS] = ("a thread of the patched copy touches other elements than before, so an "
                                     "index relies on the present layout"),
        [WG_PROOF_NEW_FINDING] = "the patched copy has a finding that the original has not",
        [WG_PROOF_MORE_WAVEFRONTS] = "a kernel of the patched copy takes more wavefronts",
        [WG_PROOF_NO_GAIN] = "the patched copy gains nothing",
        [WG_PROOF_HIGHER_BOUND] = "the instructions that the edit adds outweigh the wavefronts that it saves",
        [WG_PROOF_TOO_CLOSE] = "the edit adds so many instructions that the kernel could be slower",
        [WG_PROOF_FEWER_BLOCKS] = ("with the registers or the memory that the edit takes, so many fewer "
                                   "blocks fit on a multiprocessor that the kernel could be slower"),
        [WG_PROOF_TOO_DEAR] = "the instructions that it adds take longer than the wavefronts that it saves",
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

// The part of a site's costs that falls on a member, by its patterns.
static WgCostTotals member_costs(const WgArch *arch, const WgSite *site, const WgMember *member) {
    double sampled = 0, requests = 0, wavefronts = 0, conflicts = 0;
    for (size_t i = 0; i < site->patterns.sample.count; i++) {
        const WgPattern *pattern = &site->patterns.sample.items[i];
        uint32_t address =
            pattern->access.active ? pattern->access.address[__builtin_ctz(pattern->access.active)] : 0;
        WgBankCost cost = wg_bank_cost(arch, &pattern->access);
        bool is_own = address - site->variable->offset - member->offset < member->bytes * member->length;
        double count = is_own ? (double)pattern->count : 0;
        sampled += (double)pattern->count;
        requests += count;
        wavefronts += count * cost.wavefronts;
        conflicts += count * cost.conflicts;
    }
    if (requests == 0)
        return (WgCostTotals){0};
    if (requests == sampled)
        return (WgCostTotals){site->requests, site->wavefronts, site->conflicts};
    double scale = (double)site->requests / sampled;
    return (WgCostTotals){llround(requests * scale), llround(wavefronts * scale), llround(conflicts * scale)};
}

WgCostTotals wg_variable_costs(const WgRecord *record, const WgKernelRecord *kernel, const char *variable,
                               const WgMember *member) {
    WgCostTotals costs = {0};
    for (size_t i = 0; kernel && i < kernel->sites.count; i++) {
        const WgSite *site = kernel->sites.items[i];
        if (!site->variable || strcmp(site->variable->name, variable) != 0)
            continue;
        WgCostTotals own = member ? member_costs(wg_record_arch(record, kernel), site, member)
                                  : (WgCostTotals){site->requests, site->wavefronts, site->conflicts};
        costs.requests += own.requests;
        costs.wavefronts += own.wavefronts;
        costs.conflicts += own.conflicts;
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

// Where a byte of the original goes: within its own part, and past the growth of the parts before it.
static uint32_t new_place(const WgElementMove *const *moves, size_t count, uint32_t byte) {
    uint32_t place = byte;
    for (size_t i = 0; i < count; i++) {
        const WgRemap *remap = &moves[i]->remap;
        place +=
            remap->end_byte && byte >= remap->end_byte ? moves[i]->extra_bytes : wg_remap(remap, byte) - byte;
    }
    return place;
}

// Weighs each byte's touches by where the byte is, or is to go. A struct's new padding stands for no old
// byte, though a copy of the struct may touch it.
static uint64_t weigh_touches(const WgComparison *comparison, const WgKernelRecord *kernel,
                              const WgSharedVariable *variable, bool is_patched) {
    enum { MAX_PARTS = 64 };
    const WgElementMove *moves[MAX_PARTS];
    size_t count = 0;
    for (size_t i = 0; i < comparison->moves->count && count < MAX_PARTS; i++) {
        const WgElementMove *move = &comparison->moves->items[i];
        if (is_patched ? is_moved(move, kernel, variable)
                       : strcmp(move->kernel->symbol, kernel->symbol) == 0 &&
                             strcmp(move->variable->symbol, variable->symbol) == 0)
            moves[count++] = move;
    }
    WgRemap remap = count ? moves[0]->remap : (WgRemap){0};
    uint64_t sum = 0;
    for (uint32_t byte = 0; byte < variable->touch_count; byte++) {
        if (is_patched && remap.element_bytes && byte % remap.new_element_bytes >= remap.element_bytes)
            continue;
        uint64_t place = is_patched ? byte : new_place(moves, count, byte);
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

// No edit changes a global access. But on another line of an edited statement, away from the accesses that
// it was counted with, it may get a note.
static bool is_known(const WgComparison *comparison, const WgFinding *finding) {
    if (finding->kind == WG_FINDING_UNCOALESCED)
        return true;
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

// A layout may give conflicts to one access, to take more from the others.
static bool is_traded(const WgComparison *comparison, const WgFinding *finding) {
    for (size_t i = 0; finding->site && finding->variable && i < comparison->moves->count; i++)
        if (is_moved(&comparison->moves->items[i], finding->kernel, finding->variable))
            return true;
    return false;
}

bool wg_proof_check(const WgComparison *comparison, WgVerdicts *verdicts) {
    const WgRecord *before = comparison->before, *after = comparison->after;
    if (!wg_record_is_complete(after) || after->program_exit != before->program_exit)
        return WG_PUSH(verdicts, (WgVerdict){.fault = WG_PROOF_NO_RUN});
    bool done = true;
    for (size_t i = 0; i < comparison->moves->count; i++) {
        const WgElementMove *move = &comparison->moves->items[i];
        if (touches_of(comparison, before, move) != touches_of(comparison, after, move))
            done &=
                WG_PUSH(verdicts, (WgVerdict){WG_PROOF_OTHER_ELEMENTS, move->kernel, move->variable->name});
    }
    if (verdicts->count || !done)
        return done;
    if (!wg_same_results(before, after))
        return WG_PUSH(verdicts, (WgVerdict){.fault = WG_PROOF_OTHER_RESULTS});
    for (size_t i = 0; i < after->findings.count; i++) {
        const WgFinding *finding = after->findings.items[i];
        if (!is_known(comparison, finding) && !is_traded(comparison, finding))
            done &= WG_PUSH(verdicts, (WgVerdict){WG_PROOF_NEW_FINDING, finding->kernel,
                                                  finding->variable ? finding->variable->name : NULL});
    }
    for (size_t i = 0; i < after->kernels.count; i++) {
        const WgKernelRecord *kernel = after->kernels.items[i];
        if (wavefronts_of(after, kernel) > wavefronts_of(before, kernel))
            done &= WG_PUSH(verdicts, (WgVerdict){WG_PROOF_MORE_WAVEFRONTS, kernel, NULL});
    }
    return done;
}
