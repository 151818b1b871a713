#include "check/findings.h"

#include "base/hash.h"
#include "results/record/store.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(WgCause) == 2 * sizeof(WgCallSite) + 16, "a cause is a key, so it may have no padding");

enum { RACES_IN_FULL = 64 };

void wg_findings_start(WgFindings *findings, const WgClusterStart *cluster) {
    if (findings->serial != findings->context->serial) // parts may move
        wg_map_free(&findings->paddings);
    findings->serial = findings->context->serial;
    findings->cluster = *cluster;
    findings->step = 0;
    findings->is_clean = true;
    memset(findings->races, 0, sizeof findings->races);
    if (findings->racy_lines.count)
        wg_map_free(&findings->racy_lines);
    wg_cascades_clear(&findings->cascades);
}

void wg_findings_defer(WgFindings *findings, void (*report)(void *context), void *context) {
    findings->failed |= !WG_PUSH(&findings->deferred, (WgDeferred){report, context});
}

void wg_findings_finish(WgFindings *findings) {
    for (size_t i = 0; i < findings->deferred.count; i++)
        findings->deferred.items[i].report(findings->deferred.items[i].context);
    findings->deferred.count = 0;
}

bool wg_findings_gather(WgFindings *findings, WgRecord *record, WgError *error) {
    bool merged =
        findings->failed ? wg_out_of_memory(error) : wg_record_merge(record, &findings->record, error);
    wg_findings_free(findings);
    return merged;
}

void wg_findings_free(WgFindings *findings) {
    wg_record_free(&findings->record);
    wg_map_free(&findings->paddings);
    wg_map_free(&findings->racy_lines);
    wg_map_free(&findings->candidates);
    free(findings->deferred.items);
    wg_cascades_clear(&findings->cascades);
    wg_map_free(&findings->causes);
    wg_arena_free(&findings->wording);
    *findings = (WgFindings){.context = findings->context};
}

static WgKernelRecord *kernel_entry(WgFindings *findings) {
    WgKernelRecord *kernel = wg_kernel_entry(&findings->record, findings->context->kernel.function);
    findings->failed |= !kernel;
    return kernel;
}

static WgSharedVariable *variable_entry(WgFindings *findings, uint32_t index) {
    WgKernelRecord *kernel = index == WG_NO_VARIABLE ? NULL : kernel_entry(findings);
    if (!kernel)
        return NULL;
    WgSharedVariable *variable = wg_variable_entry(findings->context, index, &findings->record, kernel);
    findings->failed |= !variable;
    return variable;
}

bool wg_findings_repeat(WgFindings *findings, const WgCause *cause, uint64_t count) {
    findings->is_clean = false;
    // Whether a count that has a limit is still kept depends on which blocks this worker has run.
    findings->step += !wg_kind_info(cause->kind)->most_count;
    WgFinding *known = wg_map_get(&findings->causes, cause, sizeof *cause);
    if (known)
        known->count = wg_add_occurrences(cause->kind, known->count, count);
    return known || findings->failed;
}

// Checks word a finding by its variable.
static void rename_in(WgFindings *findings, const char **text, const char *variable, const char *part) {
    const char *quoted = wg_say(findings, "`%s`", variable), *at = *text ? strstr(*text, quoted) : NULL;
    if (at)
        *text = wg_say(findings, "%.*s`%s`%s", (int)(at - *text), *text, part, at + strlen(quoted));
}

// Alignment and size are the whole variable's, so their cures still name it.
static void name_part(WgFindings *findings, WgFinding *finding) {
    const char *part = finding->location_count ? finding->locations->touch.part : NULL;
    if (!part || !finding->variable || finding->kind == WG_FINDING_FRAGILE_ALIGNMENT)
        return;
    rename_in(findings, &finding->message, finding->variable->name, part);
    if (finding->kind == WG_FINDING_UNINITIALIZED)
        rename_in(findings, &finding->help, finding->variable->name, part);
}

// N racy lines make N * N / 2 races, which will be one finding. So past the first few, a race between lines
// that other races of its sort have named is kept without its words.
static void abridge(WgFindings *findings, WgFinding *race) {
    bool is_known = findings->races[race->space]++ >= RACES_IN_FULL && race->location_count == 2;
    for (size_t i = 0; i < race->location_count; i++) {
        WgSourcePlace place = race->locations[i].place;
        uint64_t key[] = {wg_hash_string(place.line, place.file ?: ""),
                          (uintptr_t)race->variable,
                          race->space,
                          race->severity,
                          race->cure,
                          wg_hash_string(0, race->cause ?: ""),
                          race->cure || !race->help ? 0 : wg_hash_string(0, race->help)};
        is_known = is_known && wg_map_get(&findings->racy_lines, key, sizeof key);
        findings->failed |= !wg_map_put(&findings->racy_lines, key, sizeof key, findings);
    }
    if (!is_known || wg_is_same_line(race->locations[0].place, race->locations[1].place))
        return;
    for (size_t i = 0; i < race->location_count; i++)
        race->locations[i] =
            (WgFindingLocation){.place = {race->locations[i].place.file, race->locations[i].place.line, 0}};
    memset((void *)race->notes, 0, sizeof race->notes);
    race->message = "race";
    race->help = race->cure ? NULL : race->help;
    race->ptx = NULL;
    race->is_brief = true;
}

void wg_findings_add(WgFindings *findings, const WgCause *cause, WgFinding *finding) {
    findings->is_clean = false;
    finding->kind = cause->kind;
    finding->kernel = kernel_entry(findings);
    finding->variable = variable_entry(findings, cause->variable);
    name_part(findings, finding);
    if (finding->kind == WG_FINDING_RACE)
        abridge(findings, finding);
    finding->order.launch = findings->context->serial;
    finding->order.block = findings->cluster.index;
    finding->order.step = findings->step;
    finding->order.rank = cause->rank;
    WgFinding *entry = findings->failed ? NULL : wg_record_finding(&findings->record, finding);
    findings->failed |= !entry || !wg_map_put(&findings->causes, cause, sizeof *cause, entry);
    wg_arena_free(&findings->wording);
}

void wg_findings_remark(WgFindings *findings, const WgRemark *remark) {
    findings->failed |= !wg_record_remark(&findings->record, remark);
    wg_arena_free(&findings->wording);
}

void wg_findings_explain(WgFindings *findings, WgExplanation explanation, const WgInstruction *instruction,
                         uint32_t address, uint32_t bytes) {
    findings->failed |=
        !wg_cascades_add(&findings->cascades, findings->context, explanation, instruction, address, bytes);
}

WgCallSite wg_findings_call_site(const WgFindings *findings, const WgInstruction *instruction, uint32_t block,
                                 uint32_t thread) {
    const WgClusterStart *cluster = &findings->cluster;
    WgCallSite call_site = {instruction, NULL};
    if (!findings->context->in_library[instruction->id])
        return call_site;
    for (uint32_t depth = 0;; depth++) {
        call_site.call = cluster->caller(cluster->context, block, thread, depth);
        if (!call_site.call || !findings->context->in_library[call_site.call->id])
            break;
    }
    if (call_site.call && call_site.call->function->is_kernel && !wg_own_place(call_site.call))
        call_site.call = NULL;
    return call_site;
}

const char *wg_say(WgFindings *findings, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0)
        text = NULL;
    va_end(arguments);
    const char *kept = text ? wg_arena_strdup(&findings->wording, text) : NULL;
    free(text);
    findings->failed |= !kept;
    return kept ? kept : "";
}

const char *wg_say_symbol(WgFindings *findings, const char *symbol) {
    const char *name = wg_variable_name(symbol, &findings->wording);
    findings->failed |= !name;
    return wg_say(findings, "`%s`", name ? name : symbol);
}

const char *wg_say_variable(WgFindings *findings, uint32_t variable) {
    if (variable == WG_NO_VARIABLE)
        return "shared memory";
    return wg_say_symbol(findings, findings->context->kernel.placement->variables[variable].variable->name);
}

const char *wg_say_thread(WgFindings *findings, uint32_t block, uint32_t thread) {
    const WgCheckContext *context = findings->context;
    WgName name = wg_thread_name(context, thread);
    WgDim3 index = findings->cluster.blocks[block];
    if (context->cluster_blocks == 1 && !(index.x | index.y | index.z))
        return wg_say(findings, "%s", name.text);
    WgName block_name = wg_block_name(context, index);
    return wg_say(findings, "%s of %s", name.text, block_name.text);
}

const char *wg_access_verb(WgAccessKind kind) {
    return kind == WG_READ ? "reads" : kind == WG_WRITE ? "writes" : "updates";
}

const char *wg_access_gerund(WgAccessKind kind) {
    return kind == WG_READ ? "reading" : kind == WG_WRITE ? "writing" : "updating";
}

WgFindingLocation wg_findings_locate(WgFindings *findings, WgCallSite call_site, const char *label) {
    WgFindingLocation location = {.label = label};
    findings->failed |= !wg_call_site_place(findings->context, call_site, &findings->wording, &location.place,
                                            &location.inlined);
    return location;
}

void wg_finding_note(WgFinding *finding, const char *note) {
    size_t count = 0;
    while (count < WG_MAX_NOTES && finding->notes[count])
        count++;
    if (count < WG_MAX_NOTES)
        finding->notes[count] = note;
}

void wg_lines_add(WgLines *lines, WgCallSite call_site) {
    for (size_t i = 0; i < lines->count; i++)
        if (wg_identity(lines->call_sites[i].instruction) == wg_identity(call_site.instruction) &&
            wg_identity(lines->call_sites[i].call) == wg_identity(call_site.call))
            return;
    if (lines->count < WG_MAX_LINES)
        lines->call_sites[lines->count++] = call_site;
}

static bool names_line(const WgFinding *finding, WgSourcePlace place) {
    for (size_t i = 0; i < finding->location_count; i++)
        if (finding->locations[i].place.line == place.line &&
            strcmp(finding->locations[i].place.file, place.file) == 0)
            return true;
    return false;
}

void wg_findings_locate_lines(WgFindings *findings, const WgLines *lines, WgFinding *finding) {
    for (size_t i = 0; i < lines->count; i++) {
        WgFindingLocation location = wg_findings_locate(findings, lines->call_sites[i], "and so here");
        location.incidental = true;
        if (!findings->failed && !names_line(finding, location.place))
            finding->locations[finding->location_count++] = location;
    }
}

WgFindingLocation wg_findings_locate_access(WgFindings *findings, const WgThreadAccess *access,
                                            const char *label) {
    return wg_findings_locate_part(findings, access, NULL, label);
}

WgFindingLocation wg_findings_locate_part(WgFindings *findings, const WgThreadAccess *access,
                                          const WgVariablePart *part, const char *label) {
    WgFindingLocation location = wg_findings_locate(findings, access->call_site, label);
    WgSharedVariable *variable = variable_entry(findings, access->variable);
    WgDim3 thread = wg_thread_index(findings->context, access->thread);
    WgDim3 block = findings->cluster.blocks[access->block];
    WgNamedAccess name = {0};
    if (part || findings->races[WG_IN_SHARED] < RACES_IN_FULL)
        findings->failed |=
            !wg_name_access(findings->context, access, block, part, &findings->wording, &name);
    location.touch = (WgTouch){
        .part = name.part,
        .element = name.element,
        .bytes = access->bytes,
        .variable = variable,
        .offset = (int32_t)(access->address - (variable ? variable->offset : 0)),
        .thread = {thread.x, thread.y, thread.z},
        .block = {block.x, block.y, block.z},
        .writes = access->kind != WG_READ,
    };
    return location;
}

WgCandidates wg_findings_candidates(WgFindings *findings, WgCallSite call_site, bool writes,
                                    uint32_t variable) {
    uintptr_t key[] = {wg_identity(call_site.instruction), wg_identity(call_site.call), writes, variable};
    WgCandidates *known = wg_map_get(&findings->candidates, key, sizeof key);
    if (known)
        return *known;
    WgCandidates candidates =
        wg_candidates(findings->context, findings->context->facts, call_site, writes, variable);
    known = wg_arena_copy(&findings->record.arena, &candidates, 1, sizeof candidates);
    findings->failed |= !known || !wg_map_put(&findings->candidates, key, sizeof key, known);
    return candidates;
}

bool wg_findings_is_padding(WgFindings *findings, const WgInstruction *load, uint32_t address) {
    if (!findings->context->facts)
        return false;
    uintptr_t key[] = {(uintptr_t)load, address};
    uintptr_t known = (uintptr_t)wg_map_get(&findings->paddings, key, sizeof key);
    if (known)
        return known - 1 != WG_IS_DATA;
    WgPadding padding = wg_padding_at(findings->context, load, address);
    findings->failed |= !wg_map_put(&findings->paddings, key, sizeof key, (void *)((uintptr_t)padding + 1));
    if (padding == WG_MAY_BE_PADDING)
        wg_findings_remark(
            findings,
            &(WgRemark){
                .kind = WG_REMARK_UNCHECKED,
                .place = wg_findings_locate(findings, (WgCallSite){load, NULL}, NULL).place,
                .message = wg_say(findings,
                                  "whether the unwritten bytes that this line copies are only padding, as %s",
                                  findings->context->facts->doubt)});
    return padding != WG_IS_DATA;
}

WgThreadAccess wg_findings_faulting_access(const WgFindings *findings, const WgFault *fault) {
    return (WgThreadAccess){
        .call_site = wg_findings_call_site(findings, fault->instruction, fault->block, fault->thread),
        .block = fault->block,
        .thread = fault->thread,
        .kind = fault->access,
        .variable = wg_space_is_shared(fault->space) ? fault->variable : WG_NO_VARIABLE,
        .address = (uint32_t)fault->address,
        .bytes = fault->bytes,
    };
}
