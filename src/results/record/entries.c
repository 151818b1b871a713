// Adding to a record: each entry is found by its identity, and what it says is summed.
#include "results/record/record.h"

#include "base/bits.h"
#include "results/record/store.h"
#include "results/record/unicode.h"

#include <stdlib.h>
#include <string.h>

WgKernelRecord *wg_record_kernel(WgRecord *record, const char *symbol, const char *name,
                                 WgSourcePlace place) {
    if (!wg_store_place(record, &place) || !WG_RESERVE(&record->kernels, record->kernels.count + 1))
        return NULL;
    WgKey key = wg_key_start('K');
    wg_key_string(&key, symbol);
    wg_key_string(&key, name); // which tells the configurations of a tuned kernel apart
    wg_key_string(&key, place.file);
    bool is_new;
    WgKernelRecord *kernel = wg_store_entry(record, &key, sizeof *kernel, &is_new);
    if (!kernel || !is_new)
        return kernel;
    *kernel = (WgKernelRecord){.name = name, .symbol = symbol, .place = place};
    // It is in the index, where a later call finds it, so it must be freed even if this one fails.
    record->kernels.items[record->kernels.count++] = kernel;
    if (wg_store_string(record, &kernel->name) && wg_store_string(record, &kernel->symbol))
        return kernel;
    kernel->name = kernel->symbol = "";
    return NULL;
}

static int compare_blocks(const uint32_t a[3], const uint32_t b[3]) {
    int order = wg_compare_numbers((uint64_t)a[0] * a[1] * a[2], (uint64_t)b[0] * b[1] * b[2]);
    order = order ? order : wg_compare_numbers(a[0], b[0]);
    return order ? order : wg_compare_numbers(a[1], b[1]);
}

static void add_arguments(WgKeptArguments *kept, const WgKeptArguments *more) {
    if (!kept->count)
        *kept = *more;
    for (uint32_t i = 0; i < more->count; i++) {
        if (kept->values[i] == more->values[i] && !(more->varying >> i & 1))
            continue;
        kept->varying |= 1u << i;
        kept->values[i] = 0;
    }
}

void wg_kernel_add_launches(WgKernelRecord *kernel, const WgLaunchTotals *launches) {
    WgLaunchTotals *totals = &kernel->totals;
    totals->launches += launches->launches;
    totals->unchecked_launches += launches->unchecked_launches;
    totals->seconds += launches->seconds;
    totals->blocks += launches->blocks;
    totals->counted_blocks += launches->counted_blocks;
    totals->checked_blocks += launches->checked_blocks;
    totals->skipped_blocks += launches->skipped_blocks;
    if (compare_blocks(launches->block, totals->block) > 0)
        memcpy(totals->block, launches->block, sizeof totals->block);
    totals->static_bytes = WG_MAX(totals->static_bytes, launches->static_bytes);
    totals->dynamic_bytes = WG_MAX(totals->dynamic_bytes, launches->dynamic_bytes);
    totals->dynamic_limit = WG_MAX(totals->dynamic_limit, launches->dynamic_limit);
    totals->resident_blocks = WG_MAX(totals->resident_blocks, launches->resident_blocks);
    add_arguments(&totals->arguments, &launches->arguments);
    totals->bank_bytes = WG_MAX(totals->bank_bytes, launches->bank_bytes);
}

static bool keep_variable(WgRecord *record, WgSharedVariable *variable) {
    return wg_store_string(record, &variable->name) && wg_store_string(record, &variable->symbol) &&
           wg_store_declaration(record, &variable->declaration) &&
           (!variable->overlay || (variable->overlay = wg_store_part(record, variable->overlay))) &&
           wg_store_string(record, &variable->advice.text) &&
           wg_store_string(record, &variable->advice.layout) &&
           wg_store_string(record, &variable->advice.cute);
}

WgSharedVariable *wg_record_variable(WgRecord *record, WgKernelRecord *kernel,
                                     const WgSharedVariable *variable) {
    WgKey key = wg_key_start('V');
    wg_key_pointer(&key, kernel);
    wg_key_string(&key, variable->symbol);
    wg_key_number(&key, variable->offset);
    bool is_new;
    WgSharedVariable *kept = wg_store_entry(record, &key, sizeof *kept, &is_new);
    if (!kept)
        return NULL;
    if (!is_new && variable->bytes <= kept->bytes)
        return kept;
    WgSharedVariable old = *kept;
    *kept = *variable;
    kept->touches = old.touches;
    kept->touch_count = old.touch_count;
    return keep_variable(record, kept) && (!is_new || WG_PUSH(&kernel->variables, kept)) ? kept : NULL;
}

WgSite *wg_record_site(WgRecord *record, WgKernelRecord *kernel, const WgSite *site) {
    WgSourcePlace place = site->place;
    WgInlineChain chain = site->inlined;
    if (!wg_store_place(record, &place) || !wg_store_chain(record, &chain))
        return NULL;
    WgKey key = wg_key_start('S');
    wg_key_pointer(&key, kernel);
    wg_key_call(&key, place, chain);
    wg_key_pointer(&key, site->variable);
    wg_key_number(&key, site->op);
    wg_key_number(&key, site->bytes);
    bool is_new;
    WgSite *kept = wg_store_entry(record, &key, sizeof *kept, &is_new);
    if (!kept || (is_new && !WG_PUSH(&kernel->sites, kept)))
        return NULL;
    if (is_new || wg_comes_first_in_line(place, chain, kept->place, kept->inlined)) {
        kept->place = place;
        kept->inlined = chain;
    }
    kept->variable = site->variable;
    kept->op = site->op;
    kept->bytes = site->bytes;
    kept->written_bytes = WG_MAX(kept->written_bytes, site->written_bytes);
    kept->requests += site->requests;
    kept->wavefronts += site->wavefronts;
    kept->conflicts += site->conflicts;
    kept->global_wavefronts += site->global_wavefronts;
    kept->inexact |= site->inexact;
    kept->is_wmma |= site->is_wmma;
    if (!wg_patterns_merge(&kept->patterns, &site->patterns))
        return NULL;
    if (site->part &&
        !memcmp(&kept->patterns.worst.access, &site->patterns.worst.access, sizeof(WgWarpAccess)))
        return (kept->part = wg_store_part(record, site->part)) ? kept : NULL;
    return kept;
}

bool wg_record_touches(WgRecord *record, WgSharedVariable *variable, const uint32_t *touches,
                       uint32_t count) {
    if (count > variable->touch_count) {
        uint32_t *longer = wg_arena_alloc(&record->arena, count, sizeof *longer);
        if (!longer)
            return false;
        for (uint32_t i = 0; i < variable->touch_count; i++)
            longer[i] = variable->touches[i];
        variable->touches = longer;
        variable->touch_count = count;
    }
    for (uint32_t i = 0; i < count; i++)
        variable->touches[i] += touches[i];
    return true;
}

bool wg_record_reach(WgRecord *record, WgKernelRecord *kernel, const WgReach *reach) {
    WgSourcePlace place = reach->place;
    if (!wg_store_place(record, &place))
        return false;
    WgKey key = wg_key_start('A');
    wg_key_pointer(&key, kernel);
    wg_key_string(&key, place.file);
    wg_key_number(&key, place.line);
    wg_key_number(&key, place.column);
    wg_key_number(&key, reach->op);
    bool is_new;
    WgReach *kept = wg_store_entry(record, &key, sizeof *kept, &is_new);
    if (!kept)
        return false;
    *kept = (WgReach){.place = place, .op = reach->op, .ran = kept->ran || reach->ran};
    return !is_new || WG_PUSH(&kernel->reaches, kept);
}

bool wg_record_remark(WgRecord *record, const WgRemark *remark) {
    WgSourcePlace place = remark->place;
    if (!wg_store_place(record, &place))
        return false;
    WgKey key = wg_key_start('R');
    wg_key_number(&key, remark->kind);
    wg_key_string(&key, remark->message);
    wg_key_string(&key, place.file);
    wg_key_number(&key, place.line);
    bool is_new;
    WgRemark *kept = wg_store_entry(record, &key, sizeof *kept, &is_new);
    if (!kept)
        return false;
    kept->count += WG_MAX(remark->count, 1);
    if (!is_new)
        return true;
    *kept = (WgRemark){remark->kind, remark->message, remark->help, place, kept->count};
    return wg_store_string(record, &kept->message) && wg_store_string(record, &kept->help) &&
           WG_PUSH(&record->remarks, kept);
}

// Lines end where compilers end them: at \n, \r\n or a lone \r.
static void add_source_text(WgText *text, const char *bytes, size_t size) {
    const char *end = bytes + size;
    if (size >= 3 && !memcmp(bytes, "\xef\xbb\xbf", 3))
        bytes += 3;
    for (const char *line_end; (line_end = memchr(bytes, '\r', (size_t)(end - bytes)));
         bytes = line_end + 1) {
        wg_unicode_add_bytes(text, bytes, (size_t)(line_end - bytes));
        if (line_end + 1 == end || line_end[1] != '\n')
            wg_text_add(text, "\n");
    }
    wg_unicode_add_bytes(text, bytes, (size_t)(end - bytes));
}

static bool index_lines(WgRecord *record, WgSourceFile *source) {
    size_t most = 1;
    for (const char *at = source->text; (at = strchr(at, '\n')); at++)
        most++;
    source->lines = wg_arena_alloc(&record->arena, most, sizeof *source->lines);
    for (const char *at = source->text; source->lines && *at; at += *at == '\n') {
        source->lines[source->line_count++] = at;
        at += strcspn(at, "\n");
    }
    return source->lines;
}

bool wg_record_source(WgRecord *record, const char *file, const char *bytes, size_t size) {
    WgSourcePlace place = {.file = file};
    if (!wg_store_place(record, &place))
        return false;
    if (wg_record_find_source(record, place.file))
        return true;
    WgText text = {0};
    add_source_text(&text, bytes, size);
    WgSourceFile source = {.file = place.file, .text = wg_store_text(record, &text)};
    WgSourceFile *kept = source.text ? wg_arena_copy(&record->arena, &source, 1, sizeof source) : NULL;
    return kept && index_lines(record, kept) && WG_PUSH(&record->sources, kept);
}

const WgSourceFile *wg_record_find_source(const WgRecord *record, const char *file) {
    for (size_t i = 0; file && i < record->sources.count; i++)
        if (!strcmp(record->sources.items[i]->file, file))
            return record->sources.items[i];
    return NULL;
}

static bool has_remark(const WgRecord *record, WgRemarkKind kind) {
    for (size_t i = 0; i < record->remarks.count; i++)
        if (record->remarks.items[i]->kind == kind)
            return true;
    return false;
}

bool wg_record_is_complete(const WgRecord *record) {
    return !has_remark(record, WG_REMARK_STOPPED) && !wg_record_was_refused(record);
}

bool wg_record_was_refused(const WgRecord *record) {
    return has_remark(record, WG_REMARK_REFUSED);
}

size_t wg_record_count_findings(const WgRecord *record, WgSeverity severity) {
    size_t count = 0;
    for (size_t i = 0; i < record->findings.count; i++)
        count += !record->findings.items[i]->suppression && record->findings.items[i]->severity == severity;
    return count;
}

const WgArch *wg_record_arch(const WgRecord *record, const WgKernelRecord *kernel) {
    const WgArch *arch = wg_arch_find(record->arch);
    bool is_wide = record->bank_bytes == 8 || kernel->totals.bank_bytes == 8;
    const WgArch *wide = arch && is_wide ? wg_arch_with_bank_bytes(arch, 8) : NULL;
    return wide ? wide : arch;
}

WgCostTotals wg_kernel_costs(const WgKernelRecord *kernel) {
    WgCostTotals totals = {0};
    for (size_t i = 0; i < kernel->sites.count; i++) {
        totals.requests += kernel->sites.items[i]->requests;
        totals.wavefronts += kernel->sites.items[i]->wavefronts;
        totals.conflicts += kernel->sites.items[i]->conflicts;
    }
    return totals;
}

void wg_record_free(WgRecord *record) {
    for (size_t i = 0; i < record->kernels.count; i++) {
        WgKernelRecord *kernel = record->kernels.items[i];
        for (size_t j = 0; j < kernel->sites.count; j++)
            wg_patterns_free(&kernel->sites.items[j]->patterns);
        free(kernel->variables.items);
        free(kernel->sites.items);
        free(kernel->global_sites.items);
        free(kernel->reaches.items);
    }
    free(record->kernels.items);
    free(record->findings.items);
    free(record->remarks.items);
    free(record->sources.items);
    free(record->unused_suppressions.items);
    wg_map_free(&record->index);
    wg_arena_free(&record->arena);
    *record = (WgRecord){0};
}

const char *wg_inexact_reason(WgSiteOp op) {
    switch (op) {
    case WG_SITE_ATOMIC:
        return "the atomic may be a compare-and-swap loop, which a GPU repeats when threads collide";
    case WG_SITE_ASYNC_COPY:
        return "the `cp.async` fills with zeros or repeats an address, or which lanes meet at it is not "
               "known";
    case WG_SITE_BULK_COPY:
    case WG_SITE_MMA: return "bulk copies and `wgmma` are counted as 128 bytes a wavefront, with no conflict";
    case WG_SITE_REMOTE: return "another block's memory is counted as if it were the block's own";
    default: return "counted as the PTX is written, and the assembler may join or move accesses";
    }
}

const char *wg_site_op_name(WgSiteOp op) {
    static const char *const names[WG_SITE_OP_COUNT] = {
        [WG_SITE_LOAD] = "load",           [WG_SITE_STORE] = "store",   [WG_SITE_LDMATRIX] = "ldmatrix",
        [WG_SITE_STMATRIX] = "stmatrix",   [WG_SITE_ATOMIC] = "atomic", [WG_SITE_ASYNC_COPY] = "async-copy",
        [WG_SITE_BULK_COPY] = "bulk-copy", [WG_SITE_MMA] = "mma",       [WG_SITE_REMOTE] = "remote",
    };
    return names[op];
}

const char *wg_remark_kind_name(WgRemarkKind kind) {
    static const char *const names[WG_REMARK_KIND_COUNT] = {
        [WG_REMARK_NOTE] = "note",
        [WG_REMARK_UNCHECKED] = "unchecked",
        [WG_REMARK_STOPPED] = "stopped",
        [WG_REMARK_REFUSED] = "refused",
    };
    return names[kind];
}

const char *wg_bank_op_name(WgBankOp op) {
    static const char *const names[] = {
        [WG_BANK_LOAD] = "load",
        [WG_BANK_STORE] = "store",
        [WG_BANK_MATRIX] = "matrix",
        [WG_BANK_ATOMIC] = "atomic",
        [WG_BANK_COMPARE_SWAP] = "compare-swap",
        [WG_BANK_INCREMENT] = "increment",
        [WG_BANK_ASYNC_COPY] = "async-copy",
    };
    return names[op];
}
