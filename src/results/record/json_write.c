#include "results/record/json_write.h"

#include "banks/sectors.h"
#include "base/bits.h"
#include "base/file.h"
#include "results/record/coverage.h"
#include "results/record/declaration.h"
#include "results/record/json.h"
#include "results/record/limit.h"
#include "results/record/store.h"

#include <inttypes.h>

json_t *wg_json_append(json_t *array, json_t *item) {
    if (!json_array_append_new(array, item))
        return array;
    json_decref(array);
    return NULL;
}

json_t *wg_json_set(json_t *object, const char *key, json_t *value) {
    if (!json_object_set_new(object, key, value))
        return object;
    json_decref(object);
    return NULL;
}

static int add_to_text(const char *bytes, size_t size, void *text) {
    wg_text_append(text, bytes, size);
    return 0;
}

void wg_json_dump(WgText *text, json_t *document, size_t flags) {
    if (!document || json_dump_callback(document, add_to_text, text, flags))
        text->failed = true;
    json_decref(document);
}

// jansson's own "s?" would take a failed allocation for a null.
static json_t *string_json(const char *string) {
    return string ? json_string(string) : json_null();
}

static json_t *count_json(uint64_t count) {
    return json_integer((json_int_t)WG_MIN(count, INT64_MAX));
}

static json_t *hash_json(uint64_t hash) {
    return json_sprintf("%016" PRIx64, hash);
}

static json_t *numbers_json(const uint32_t *numbers, size_t count) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        array = wg_json_append(array, json_integer(numbers[i]));
    return array;
}

// Places are written into the object that they locate.
static json_t *with_place(WgSourcePlace place, json_t *fields) {
    json_t *object = json_pack("{s:s, s:I, s:I}", "file", place.file ? place.file : "", "line",
                               (json_int_t)place.line, "column", (json_int_t)place.column);
    if (json_object_update_new(object, fields)) {
        json_decref(object);
        return NULL;
    }
    return object;
}

static json_t *places_json(const WgSourcePlace *places, size_t count) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        array = wg_json_append(array, with_place(places[i], json_object()));
    return array;
}

static json_t *with_chain(json_t *object, WgInlineChain chain) {
    object = wg_json_set(object, "inlined", places_json(chain.places, chain.count));
    object = wg_json_set(object, "callers", places_json(chain.callers, chain.caller_count));
    return chain.call_number ? wg_json_set(object, "call", json_integer(chain.call_number)) : object;
}

static json_t *part_json(const WgSharedVariable *part) {
    return json_pack("{s:s, s:I, s:I, s:o}", "name", part->name, "offset", (json_int_t)part->offset, "bytes",
                     (json_int_t)part->bytes, "declaration", wg_declaration_json(&part->declaration));
}

// Names need not be unique, so a reference has the index as well.
static json_t *with_variable(json_t *object, const WgKernelRecord *kernel, const WgSharedVariable *variable) {
    object = wg_json_set(object, "variable", string_json(variable ? variable->name : NULL));
    for (size_t i = 0; variable && i < kernel->variables.count; i++)
        if (kernel->variables.items[i] == variable)
            return wg_json_set(object, "variable_index", count_json(i));
    return object;
}

// ---- Patterns ----

json_t *wg_access_json(const WgWarpAccess *access) {
    json_t *lanes = json_array();
    for (unsigned lane = 0; lane < WG_WARP_LANES; lane++)
        lanes = wg_json_append(lanes, access->active >> lane & 1 ? json_integer(access->address[lane])
                                                                 : json_null());
    return json_pack("{s:s, s:I, s:o}", "op", wg_bank_op_name(access->op), "bytes", (json_int_t)access->bytes,
                     "lanes", lanes);
}

// Most patterns of a site are one shape at different addresses, and are written so.
static json_t *patterns_json(const WgPatterns *patterns) {
    json_t *shapes = json_array();
    WgMap uses_by_shape = {0};
    for (size_t i = 0; shapes && i < patterns->sample.count; i++) {
        const WgPattern *pattern = &patterns->sample.items[i];
        uint32_t base;
        WgWarpAccess shape = wg_access_shape(&pattern->access, &base);
        json_t *uses = wg_map_get(&uses_by_shape, &shape, sizeof shape);
        if (!uses) {
            uses = json_array();
            shapes = wg_json_append(shapes, wg_json_set(wg_access_json(&shape), "uses", uses));
        }
        if (shapes &&
            (!wg_map_put(&uses_by_shape, &shape, sizeof shape, uses) ||
             json_array_append_new(uses, json_pack("[I,I,o]", (json_int_t)base, (json_int_t)pattern->warp,
                                                   count_json(pattern->count))))) {
            json_decref(shapes);
            shapes = NULL;
        }
    }
    wg_map_free(&uses_by_shape);
    return shapes;
}

static json_t *worst_json(const WgPatterns *patterns) {
    if (!patterns->worst_ways)
        return json_null();
    return wg_json_set(wg_access_json(&patterns->worst.access), "warp", json_integer(patterns->worst.warp));
}

// ---- Kernels ----

static json_t *site_json(const WgKernelRecord *kernel, const WgSite *site, bool with_patterns) {
    json_t *costs = json_pack("{s:s, s:I, s:o, s:o, s:o, s:b, s:I}", "op", wg_site_op_name(site->op), "bytes",
                              (json_int_t)site->bytes, "requests", count_json(site->requests), "wavefronts",
                              count_json(site->wavefronts), "conflicts", count_json(site->conflicts), "exact",
                              !site->inexact, "ways", (json_int_t)site->patterns.worst_ways);
    json_t *object = with_variable(with_place(site->place, costs), kernel, site->variable);
    if (site->part)
        object = wg_json_set(object, "part", part_json(site->part));
    object = wg_json_set(object, "written_bytes", json_integer(site->written_bytes));
    if (site->is_wmma)
        object = wg_json_set(object, "wmma", json_true());
    if (site->op == WG_SITE_ASYNC_COPY)
        object = wg_json_set(object, "global_wavefronts", count_json(site->global_wavefronts));
    object = with_chain(object, site->inlined);
    if (!with_patterns)
        return object;
    object = wg_json_set(object, "worst", worst_json(&site->patterns));
    return wg_json_set(object, "patterns", patterns_json(&site->patterns));
}

static json_t *request_json(const WgGlobalRequest *request) {
    if (!request->sectors)
        return json_null();
    json_t *object = wg_json_set(wg_access_json(&request->access), "warp", json_integer(request->warp));
    object = wg_json_set(object, "has_rows", json_boolean(request->has_rows));
    return wg_json_set(object, "row_step",
                       request->row_step == WG_UNKNOWN_STEP ? json_null() : json_integer(request->row_step));
}

static json_t *global_site_json(const WgGlobalSite *site) {
    const WgSectorTotals *totals = &site->totals;
    json_t *costs =
        json_pack("{s:s, s:I, s:o, s:o, s:o, s:b, s:o, s:o, s:o}", "op", wg_site_op_name(site->op), "bytes",
                  (json_int_t)site->bytes, "requests", count_json(totals->requests), "sectors",
                  count_json(totals->sectors), "ideal_sectors", count_json(totals->ideal_sectors), "exact",
                  !site->inexact, "lookups", count_json(totals->lookups), "wavefronts",
                  count_json(totals->wavefronts), "worst", request_json(&site->worst));
    return with_chain(with_place(site->place, costs), site->inlined);
}

static json_t *limit_json(const WgLimit *limit) {
    if (!limit->card)
        return json_null();
    json_t *cycles = json_object();
    for (WgUnit unit = 0; unit < WG_UNIT_COUNT; unit++)
        cycles = wg_json_set(cycles, wg_unit_name(unit), json_real(limit->cycles[unit]));
    return json_pack("{s:s, s:o, s:s, s:f}", "by", wg_unit_name(limit->by), "cycles", cycles, "card",
                     limit->card->rated_as, "microseconds", limit->bound / limit->card->clock_mhz);
}

static json_t *with_work(json_t *object, const WgRecord *record, const WgKernelRecord *kernel) {
    const WgUnitCounts *work = &kernel->work;
    WgLimit limit = wg_kernel_limit(record, kernel);
    json_t *sites = json_array();
    for (size_t i = 0; i < kernel->global_sites.count; i++)
        sites = wg_json_append(sites, global_site_json(kernel->global_sites.items[i]));
    object = wg_json_set(object, "instructions", count_json(work->instructions));
    object = wg_json_set(
        object, "work",
        json_pack("{s:o, s:o, s:o, s:o, s:o, s:b}", "fp64_instructions", count_json(work->fp64_instructions),
                  "sfu_instructions", count_json(work->sfu_instructions), "tensor_fmas",
                  count_json(work->tensor_fmas), "dram_sectors", count_json(work->dram_sectors),
                  "allocated_sectors", count_json(work->allocated_sectors), "as_written", work->as_written));
    return wg_json_set(wg_json_set(object, "limit", limit_json(&limit)), "global_sites", sites);
}

static json_t *remap_json(const WgRemap *remap) {
    json_t *terms = json_array();
    for (size_t i = 0; i < WG_MAX_SWIZZLE_TERMS && remap->terms[i].mask; i++)
        terms =
            wg_json_append(terms, numbers_json((uint32_t[]){remap->terms[i].shift, remap->terms[i].mask}, 2));
    json_t *object = json_pack(
        "{s:I, s:I, s:I, s:I, s:I, s:I, s:o}", "element_bytes", (json_int_t)remap->element_bytes,
        "new_element_bytes", (json_int_t)remap->new_element_bytes, "columns", (json_int_t)remap->columns,
        "new_columns", (json_int_t)remap->new_columns, "swapped_rows", (json_int_t)remap->swapped_rows,
        "column_bits", (json_int_t)remap->column_bits, "terms", terms);
    return remap->end_byte ? wg_json_set(object, "part",
                                         numbers_json((uint32_t[]){remap->first_byte, remap->end_byte}, 2))
                           : object;
}

static json_t *advice_json(const WgAdvice *advice, uint64_t wavefronts, uint64_t conflicts) {
    if (!advice->text)
        return json_null();
    if (!advice->layout)
        return json_pack("{s:s, s:n}", "text", advice->text, "layout");
    return json_pack("{s:s, s:s, s:o, s:I, s:o, s:o, s:o}", "text", advice->text, "layout", advice->layout,
                     "cute", string_json(advice->cute), "extra_bytes", (json_int_t)advice->extra_bytes,
                     "wavefronts", count_json(wavefronts), "conflicts", count_json(conflicts), "remap",
                     remap_json(&advice->remap));
}

static json_t *variable_json(const WgSharedVariable *variable) {
    const WgAdvice *advice = &variable->advice;
    json_t *object =
        json_pack("{s:s, s:s, s:I, s:I, s:I, s:b, s:o, s:o}", "name", variable->name, "symbol",
                  variable->symbol, "offset", (json_int_t)variable->offset, "bytes",
                  (json_int_t)variable->bytes, "alignment", (json_int_t)variable->alignment, "dynamic",
                  variable->dynamic, "declaration", wg_declaration_json(&variable->declaration), "advice",
                  advice_json(advice, advice->wavefronts, advice->conflicts));
    return variable->overlay ? wg_json_set(object, "overlay", part_json(variable->overlay)) : object;
}

// Runs of equal hashes: a length, then the hash.
static json_t *with_touches(const WgSharedVariable *variable, json_t *object) {
    if (!variable->touch_count)
        return object;
    json_t *runs = json_array();
    for (uint32_t first = 0, end = 0; first < variable->touch_count; first = end) {
        while (end < variable->touch_count && variable->touches[end] == variable->touches[first])
            end++;
        runs = wg_json_append(runs, json_integer(end - first));
        runs = wg_json_append(runs, json_integer(variable->touches[first]));
    }
    return wg_json_set(object, "touches", runs);
}

static json_t *reach_json(const WgReach *reach) {
    return with_place(reach->place,
                      json_pack("{s:s, s:b}", "op", wg_site_op_name(reach->op), "ran", reach->ran));
}

static json_t *kernel_json(const WgRecord *record, const WgKernelRecord *kernel, bool with_patterns) {
    json_t *variables = json_array(), *sites = json_array(), *reaches = json_array();
    for (size_t i = 0; i < kernel->variables.count; i++)
        variables = wg_json_append(
            variables, with_touches(kernel->variables.items[i], variable_json(kernel->variables.items[i])));
    for (size_t i = 0; i < kernel->sites.count; i++)
        sites = wg_json_append(sites, site_json(kernel, kernel->sites.items[i], with_patterns));
    for (size_t i = 0; i < kernel->reaches.count; i++)
        reaches = wg_json_append(reaches, reach_json(kernel->reaches.items[i]));
    const WgLaunchTotals *totals = &kernel->totals;
    json_t *object = json_pack("{s:s, s:s, s:f, s:b}", "name", kernel->name, "symbol", kernel->symbol,
                               "seconds", totals->seconds, "sampled", wg_kernel_is_sampled(kernel));
    object = wg_json_set(object, "launches", count_json(totals->launches));
    object = wg_json_set(object, "unchecked_launches", count_json(totals->unchecked_launches));
    object = wg_json_set(object, "blocks", count_json(totals->blocks));
    object = wg_json_set(object, "counted_blocks", count_json(totals->counted_blocks));
    object = wg_json_set(object, "checked_blocks", count_json(totals->checked_blocks));
    object = wg_json_set(object, "skipped_blocks", count_json(totals->skipped_blocks));
    object = wg_json_set(object, "block", numbers_json(totals->block, 3));
    object = wg_json_set(object, "static_bytes", count_json(totals->static_bytes));
    object = wg_json_set(object, "dynamic_bytes", count_json(totals->dynamic_bytes));
    if (totals->dynamic_limit)
        object = wg_json_set(object, "dynamic_limit", count_json(totals->dynamic_limit));
    if (totals->resident_blocks)
        object = wg_json_set(object, "resident_blocks", count_json(totals->resident_blocks));
    if (totals->arguments.count) {
        object =
            wg_json_set(object, "arguments", numbers_json(totals->arguments.values, totals->arguments.count));
        object = wg_json_set(object, "varying_arguments", count_json(totals->arguments.varying));
    }
    if (totals->bank_bytes)
        object = wg_json_set(object, "bank_bytes", count_json(totals->bank_bytes));
    if (kernel->target)
        object = wg_json_set(object, "target", count_json(kernel->target));
    if (kernel->digest)
        object = wg_json_set(object, "digest", hash_json(kernel->digest));
    object = wg_json_set(object, "variables", variables);
    object = with_work(wg_json_set(object, "sites", sites), record, kernel);
    return with_place(kernel->place, wg_json_set(object, "accesses", reaches));
}

// ---- Findings ----

static json_t *with_kernel(json_t *object, const WgRecord *record, const WgKernelRecord *kernel) {
    object = wg_json_set(object, "kernel", string_json(kernel ? kernel->symbol : NULL));
    for (size_t i = 0; i < record->kernels.count; i++)
        if (record->kernels.items[i] == kernel)
            return wg_json_set(object, "kernel_index", count_json(i));
    return object;
}

static json_t *touch_json(const WgKernelRecord *kernel, const WgTouch *touch) {
    if (!touch->bytes)
        return json_null();
    return with_variable(json_pack("{s:o, s:o, s:I, s:I, s:b, s:o, s:o}", "part", string_json(touch->part),
                                   "element", string_json(touch->element), "offset",
                                   (json_int_t)touch->offset, "bytes", (json_int_t)touch->bytes, "writes",
                                   touch->writes, "thread", numbers_json(touch->thread, 3), "block",
                                   numbers_json(touch->block, 3)),
                         kernel, touch->variable);
}

static json_t *location_json(const WgKernelRecord *kernel, const WgFindingLocation *location) {
    json_t *object = json_pack("{s:o, s:o, s:b}", "label", string_json(location->label), "access",
                               touch_json(kernel, &location->touch), "incidental", location->incidental);
    return with_chain(with_place(location->place, object), location->inlined);
}

static json_t *instances_json(const WgRecord *record, const WgFinding *finding) {
    json_t *instances = json_array();
    for (size_t i = 0; finding->kernel && i <= finding->other_count; i++) {
        const WgKernelRecord *kernel = i ? finding->others[i - 1] : finding->kernel;
        instances =
            wg_json_append(instances, with_kernel(json_pack("{s:s}", "name", kernel->name), record, kernel));
    }
    return instances;
}

static json_t *finding_json(const WgRecord *record, const WgFinding *finding) {
    json_t *locations = json_array(), *notes = json_array();
    for (size_t i = 0; i < finding->location_count; i++)
        locations = wg_json_append(locations, location_json(finding->kernel, &finding->locations[i]));
    for (size_t i = 0; i < WG_MAX_NOTES && finding->notes[i]; i++)
        notes = wg_json_append(notes, json_string(finding->notes[i]));
    json_t *fingerprints = json_array();
    for (size_t i = 0; i < finding->fingerprint_count; i++)
        fingerprints = wg_json_append(fingerprints, hash_json(finding->fingerprints[i]));
    const WgMoment *order = &finding->order;
    json_t *object = json_pack("{s:s, s:s}", "kind", wg_finding_kind_name(finding->kind), "severity",
                               wg_severity_name(finding->severity));
    object = with_kernel(object, record, finding->kernel);
    object = wg_json_set(object, "message", json_string(finding->message));
    object = wg_json_set(object, "count", count_json(finding->count));
    object = wg_json_set(object, "fingerprint", hash_json(finding->fingerprint));
    object = wg_json_set(object, "locations", locations);
    object = wg_json_set(object, "space", json_string(wg_finding_space_name(finding->space)));
    object = wg_json_set(object, "fingerprints", fingerprints);
    object = wg_json_set(object, "instances", instances_json(record, finding));
    if (finding->cure)
        object = wg_json_set(object, "cure", json_string(wg_cure_name(finding->cure)));
    json_t *details =
        json_pack("{s:o, s:o, s:o, s:o, s:o, s:[I,I,I]}", "cause", string_json(finding->cause), "notes",
                  notes, "help", string_json(finding->help), "ptx", string_json(finding->ptx), "suppression",
                  string_json(finding->suppression), "order", (json_int_t)order->launch,
                  (json_int_t)order->block, (json_int_t)order->step);
    if (json_object_update_new(object, details)) {
        json_decref(object);
        return NULL;
    }
    if (finding->gain.is_known)
        object = wg_json_set(object, "gain",
                             json_pack("{s:f, s:f, s:b}", "cycles", finding->gain.cycles, "share",
                                       finding->gain.share, "matters", !finding->gain.is_minor));
    if (finding->site && finding->variable)
        object = wg_json_set(
            object, "advice",
            advice_json(&finding->variable->advice, finding->advised.wavefronts, finding->advised.conflicts));
    return with_variable(object, finding->kernel, finding->variable);
}

static json_t *findings_json(const WgRecord *record, bool suppressed) {
    json_t *array = json_array();
    for (size_t i = 0; i < record->findings.count; i++)
        if (suppressed == (record->findings.items[i]->suppression != NULL) &&
            !record->findings.items[i]->is_brief)
            array = wg_json_append(array, finding_json(record, record->findings.items[i]));
    return array;
}

static bool are_of_one_sort(const WgFinding *a, const WgFinding *b) {
    return a->kernel == b->kernel && a->variable == b->variable && a->space == b->space &&
           a->severity == b->severity && a->cure == b->cure && !wg_compare_strings(a->cause, b->cause) &&
           !wg_compare_strings(a->help, b->help) &&
           a->locations[0].place.file == b->locations[0].place.file &&
           a->locations[1].place.file == b->locations[1].place.file;
}

// Only checkpoints have these. Each is a finding with `pairs`: the two lines and the count of each that is
// like it.
static json_t *brief_races_json(const WgRecord *record) {
    json_t *array = json_array(), *pairs = NULL;
    const WgFinding *model = NULL;
    for (size_t i = 0; array && i < record->findings.count; i++) {
        const WgFinding *race = record->findings.items[i];
        if (!race->is_brief)
            continue;
        if (!model || !are_of_one_sort(model, race)) {
            model = race;
            pairs = json_array();
            array = wg_json_append(array, wg_json_set(finding_json(record, race), "pairs", pairs));
        }
        uint64_t numbers[] = {race->locations[0].place.line, race->locations[1].place.line, race->count};
        for (size_t j = 0; array && j < WG_COUNT(numbers); j++)
            if (json_array_append_new(pairs, count_json(numbers[j])))
                array = wg_json_append(array, NULL);
    }
    return array;
}

// ---- The whole ----

static json_t *gaps_json(const WgRecord *record) {
    WgGaps gaps = {0};
    json_t *array = wg_record_gaps(record, &gaps) ? json_array() : NULL;
    for (size_t i = 0; i < gaps.list.count; i++) {
        const WgGap *gap = &gaps.list.items[i];
        json_t *fields = json_pack("{s:s, s:s, s:o}", "reason", gap->reason, "message", gap->message,
                                   "kernel", string_json(gap->kernel ? gap->kernel->symbol : NULL));
        array = wg_json_append(array, with_place(gap->place, fields));
    }
    wg_gaps_free(&gaps);
    return array;
}

static json_t *remark_json(const WgRemark *remark) {
    return with_place(remark->place,
                      json_pack("{s:s, s:s, s:o, s:o}", "kind", wg_remark_kind_name(remark->kind), "message",
                                remark->message, "help", string_json(remark->help), "count",
                                count_json(remark->count)));
}

static json_t *checks_json(const WgRecord *record) {
    json_t *checks = json_object();
    for (unsigned bit = 0; bit <= WG_FINDING_KIND_COUNT; bit++)
        if (!(record->absent_checks >> bit & 1))
            checks =
                wg_json_set(checks, wg_check_name(bit), json_boolean(!(record->disabled_checks >> bit & 1)));
    return checks;
}

json_t *wg_record_json(const WgRecord *record, bool with_patterns) {
    json_t *kernels = json_array(), *remarks = json_array(), *sources = json_object();
    json_t *unused = json_array();
    for (size_t i = 0; i < record->unused_suppressions.count; i++)
        unused = wg_json_append(unused, remark_json(&record->unused_suppressions.items[i]));
    for (size_t i = 0; i < record->kernels.count; i++)
        kernels = wg_json_append(kernels, kernel_json(record, record->kernels.items[i], with_patterns));
    for (size_t i = 0; i < record->remarks.count; i++)
        remarks = wg_json_append(remarks, remark_json(record->remarks.items[i]));
    for (size_t i = 0; i < record->sources.count; i++)
        sources =
            wg_json_set(sources, record->sources.items[i]->file, json_string(record->sources.items[i]->text));
    json_t *object = json_pack(
        "{s:i, s:s, s:s, s:i, s:b, s:b, s:b, s:i}", "format", WG_JSON_FORMAT, "version", WG_VERSION, "arch",
        record->arch, "bank_bytes", record->bank_bytes == 8 ? 8 : 4, "gpu", record->on_gpu, "finished",
        record->has_sources, "complete", wg_record_is_complete(record), "program_exit", record->program_exit);
    if (record->operations)
        object = wg_json_set(object, "operations", json_integer((json_int_t)record->operations));
    object = wg_json_set(object, "checks", checks_json(record));
    object = wg_json_set(object, "unchecked", gaps_json(record));
    object = wg_json_set(object, "remarks", remarks);
    object = wg_json_set(object, "findings", findings_json(record, false));
    object = wg_json_set(object, "suppressed", findings_json(record, true));
    if (!record->has_sources)
        object = wg_json_set(object, "brief_races", brief_races_json(record));
    object = wg_json_set(object, "unused_suppressions", unused);
    object = wg_json_set(object, "kernels", kernels);
    return wg_json_set(object, "sources", sources);
}

bool wg_record_save(const WgRecord *record, const char *path, WgError *error) {
    WgText text = {0};
    wg_json_dump(&text, wg_record_json(record, true), JSON_COMPACT | JSON_REAL_PRECISION(9));
    wg_text_add(&text, "\n");
    bool saved = text.failed ? wg_out_of_memory(error) : wg_file_replace(path, text.items, text.count, error);
    wg_text_free(&text);
    return saved;
}
