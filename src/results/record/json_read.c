// Reads a saved record. Nothing in the file is trusted: each field is checked for its type and range. A field
// that is absent reads as zero or empty, unless the format has promised it from the start.
#include "banks/phases.h"
#include "banks/sectors.h"
#include "base/bits.h"
#include "base/file.h"
#include "results/record/declaration.h"
#include "results/record/json.h"
#include "results/record/json_write.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define MAX_REPORT_BYTES ((size_t)1 << 31)
enum { MAX_ADDRESS = 1 << 30 };

// The first fault stays, and reading goes on with harmless values until someone looks at `failed`.
typedef struct Reader {
    WgRecord *record;
    const char *path;
    WgError *error;
    bool failed;
    WG_VEC(WgKernelRecord *) kernels;
    WgArena scratch;
} Reader;

static void refuse(Reader *reader, const char *field) {
    if (!reader->failed)
        wg_error_set(reader->error, "%s: damaged report: `%s` is missing or wrong", reader->path, field);
    reader->failed = true;
}

static void check_memory(Reader *reader, bool done) {
    if (!done && !reader->failed)
        reader->failed = !wg_out_of_memory(reader->error);
}

static void *scratch(Reader *reader, size_t count, size_t size) {
    void *items = wg_arena_alloc(&reader->scratch, count + 1, size);
    check_memory(reader, items);
    return items;
}

// ---- Fields ----

static void require(Reader *reader, const json_t *object, const char *const *keys) {
    for (; *keys; keys++)
        if (!json_object_get(object, *keys) || json_is_null(json_object_get(object, *keys)))
            refuse(reader, *keys);
}

static json_t *typed(Reader *reader, json_t *value, json_type type, const char *field) {
    if (!value || json_is_null(value))
        return NULL;
    if (json_typeof(value) == type)
        return value;
    refuse(reader, field);
    return NULL;
}

static json_t *get(Reader *reader, const json_t *object, const char *key, json_type type) {
    return typed(reader, json_object_get(object, key), type, key);
}

static const char *get_string(Reader *reader, const json_t *object, const char *key) {
    return json_string_value(get(reader, object, key, JSON_STRING));
}

static bool get_flag(Reader *reader, const json_t *object, const char *key, bool otherwise) {
    json_t *value = json_object_get(object, key);
    if (value && !json_is_boolean(value))
        refuse(reader, key);
    return value ? json_is_true(value) : otherwise;
}

static uint64_t bounded(Reader *reader, json_t *value, uint64_t limit, const char *field) {
    json_int_t number = json_integer_value(typed(reader, value, JSON_INTEGER, field));
    if (number >= 0 && (uint64_t)number <= limit)
        return (uint64_t)number;
    refuse(reader, field);
    return 0;
}

static uint64_t get_count(Reader *reader, const json_t *object, const char *key) {
    return bounded(reader, json_object_get(object, key), INT64_MAX, key);
}

static uint32_t get_number(Reader *reader, const json_t *object, const char *key) {
    return (uint32_t)bounded(reader, json_object_get(object, key), UINT32_MAX, key);
}

static uint64_t get_hash(Reader *reader, const json_t *object, const char *key) {
    const char *digits = get_string(reader, object, key);
    return digits ? strtoull(digits, NULL, 16) : 0;
}

// Gives how many there were.
static uint32_t get_numbers(Reader *reader, const json_t *object, const char *key, uint32_t *numbers,
                            size_t room) {
    json_t *array = get(reader, object, key, JSON_ARRAY);
    if (json_array_size(array) > room) {
        refuse(reader, key);
        return 0;
    }
    for (size_t i = 0; i < json_array_size(array); i++)
        numbers[i] = (uint32_t)bounded(reader, json_array_get(array, i), UINT32_MAX, key);
    return (uint32_t)json_array_size(array);
}

// Every enum of the record is an unsigned int whose names are given by a function.
static unsigned get_choice(Reader *reader, const json_t *object, const char *key,
                           const char *(*name_of)(unsigned), unsigned count) {
    const char *name = get_string(reader, object, key);
    for (unsigned choice = 0; name && choice < count; choice++)
        if (!strcmp(name, name_of(choice)))
            return choice;
    refuse(reader, key);
    return 0;
}

static WgSourcePlace get_place(Reader *reader, const json_t *object) {
    const char *file = get_string(reader, object, "file");
    return (WgSourcePlace){file && *file ? file : NULL, get_number(reader, object, "line"),
                           get_number(reader, object, "column")};
}

static WgSourcePlace *get_places(Reader *reader, const json_t *object, const char *key, size_t *count) {
    json_t *array = get(reader, object, key, JSON_ARRAY);
    WgSourcePlace *places =
        json_array_size(array) ? scratch(reader, json_array_size(array), sizeof *places) : NULL;
    *count = places ? json_array_size(array) : 0;
    for (size_t i = 0; i < *count; i++)
        places[i] = get_place(reader, json_array_get(array, i));
    return places;
}

static WgInlineChain get_chain(Reader *reader, const json_t *object) {
    WgInlineChain chain;
    chain.places = get_places(reader, object, "inlined", &chain.count);
    chain.callers = get_places(reader, object, "callers", &chain.caller_count);
    chain.call_number = get_number(reader, object, "call");
    return chain;
}

// A report that lists no variables still names them.
static WgSharedVariable *get_variable(Reader *reader, const json_t *object, WgKernelRecord *kernel) {
    if (!kernel)
        return NULL;
    if (json_object_get(object, "variable_index")) {
        uint32_t index = get_number(reader, object, "variable_index");
        if (index < kernel->variables.count)
            return kernel->variables.items[index];
        refuse(reader, "variable_index");
    }
    const char *name = get_string(reader, object, "variable");
    if (!name || reader->failed)
        return NULL;
    WgSharedVariable *variable =
        wg_record_variable(reader->record, kernel, &(WgSharedVariable){.name = name, .symbol = name});
    check_memory(reader, variable);
    return variable;
}

// ---- Kernels ----

static WgWarpAccess read_access(Reader *reader, const json_t *object) {
    WgWarpAccess access = {.op = get_choice(reader, object, "op", wg_bank_op_name, WG_BANK_ASYNC_COPY + 1),
                           .bytes = get_number(reader, object, "bytes")};
    json_t *lanes = get(reader, object, "lanes", JSON_ARRAY);
    if (json_array_size(lanes) != WG_WARP_LANES)
        refuse(reader, "lanes");
    for (unsigned lane = 0; lane < WG_WARP_LANES; lane++) {
        json_t *address = json_array_get(lanes, lane);
        access.active |= (uint32_t)json_is_integer(address) << lane;
        access.address[lane] = (uint32_t)bounded(reader, address, UINT32_MAX, "lanes");
    }
    return access;
}

static void read_shape(Reader *reader, const json_t *object, WgPatterns *patterns) {
    WgWarpAccess shape = read_access(reader, object);
    json_t *use;
    size_t index;
    json_array_foreach (get(reader, object, "uses", JSON_ARRAY), index, use) {
        WgWarpAccess access = shape;
        uint32_t base = (uint32_t)bounded(reader, json_array_get(use, 0), UINT32_MAX, "uses");
        uint32_t warp = (uint32_t)bounded(reader, json_array_get(use, 1), UINT32_MAX, "uses");
        uint64_t count = bounded(reader, json_array_get(use, 2), INT64_MAX, "uses");
        WG_EACH_BIT (lane, access.active)
            access.address[lane] += base;
        check_memory(reader, wg_patterns_add(patterns, &access, 0, warp, count));
    }
}

static WgDeclaration read_declaration(Reader *reader, const json_t *object) {
    WgDeclaration declaration;
    const char *fault = wg_declaration_read(object, &reader->scratch, &declaration);
    if (fault && *fault)
        refuse(reader, fault);
    check_memory(reader, !fault);
    return declaration;
}

static const WgSharedVariable *read_part(Reader *reader, const json_t *object) {
    WgSharedVariable *part = object ? scratch(reader, 1, sizeof *part) : NULL;
    if (!part)
        return NULL;
    require(reader, object, (const char *[]){"name", NULL});
    *part = (WgSharedVariable){.name = get_string(reader, object, "name"),
                               .offset = get_number(reader, object, "offset"),
                               .bytes = get_number(reader, object, "bytes"),
                               .declaration =
                                   read_declaration(reader, get(reader, object, "declaration", JSON_OBJECT))};
    return part;
}

static void read_site(Reader *reader, const json_t *object, WgKernelRecord *kernel) {
    require(reader, object,
            (const char *[]){"file", "line", "bytes", "requests", "wavefronts", "conflicts", NULL});
    WgSite site = {
        .place = get_place(reader, object),
        .inlined = get_chain(reader, object),
        .variable = get_variable(reader, object, kernel),
        .op = get_choice(reader, object, "op", wg_site_op_name, WG_SITE_OP_COUNT),
        .bytes = get_number(reader, object, "bytes"),
        .part = read_part(reader, get(reader, object, "part", JSON_OBJECT)),
        .written_bytes = get_number(reader, object, "written_bytes"),
        .requests = get_count(reader, object, "requests"),
        .wavefronts = get_count(reader, object, "wavefronts"),
        .conflicts = get_count(reader, object, "conflicts"),
        .global_wavefronts = get_count(reader, object, "global_wavefronts"),
        .inexact = !get_flag(reader, object, "exact", true),
        .is_wmma = get_flag(reader, object, "wmma", false),
    };
    json_t *shape, *worst = get(reader, object, "worst", JSON_OBJECT);
    size_t index;
    json_array_foreach (get(reader, object, "patterns", JSON_ARRAY), index, shape)
        read_shape(reader, shape, &site.patterns);
    if (worst) {
        WgPattern example = {.access = read_access(reader, worst), .warp = get_number(reader, worst, "warp")};
        wg_patterns_offer_worst(&site.patterns, &example, get_number(reader, object, "ways"));
    }
    check_memory(reader, reader->failed || wg_record_site(reader->record, kernel, &site));
    wg_patterns_free(&site.patterns);
}

static WgGlobalRequest read_request(Reader *reader, const json_t *object) {
    WgGlobalRequest request = {
        .access = read_access(reader, object),
        .warp = get_number(reader, object, "warp"),
        .row_step = get(reader, object, "row_step", JSON_INTEGER) ? get_number(reader, object, "row_step")
                                                                  : WG_UNKNOWN_STEP,
        .has_rows = get_flag(reader, object, "has_rows", false),
    };
    if (!wg_bank_size_is_valid(request.access.bytes) && request.access.bytes != WG_SECTOR_BYTES) {
        refuse(reader, "worst");
        return request;
    }
    request.access = wg_access_in_first_line(&request.access);
    WgSectorCost cost = wg_sector_cost(&request.access);
    request.sectors = cost.sectors;
    request.ideal_sectors = cost.ideal_sectors;
    return request;
}

static void read_global_site(Reader *reader, const json_t *object, WgKernelRecord *kernel) {
    require(reader, object,
            (const char *[]){"file", "line", "bytes", "requests", "sectors", "ideal_sectors", NULL});
    json_t *worst = get(reader, object, "worst", JSON_OBJECT);
    WgGlobalSite site = {
        .place = get_place(reader, object),
        .inlined = get_chain(reader, object),
        .op = get_choice(reader, object, "op", wg_site_op_name, WG_SITE_OP_COUNT),
        .bytes = get_number(reader, object, "bytes"),
        .totals = {get_count(reader, object, "requests"), get_count(reader, object, "sectors"),
                   get_count(reader, object, "ideal_sectors"), get_count(reader, object, "lookups"),
                   get_count(reader, object, "wavefronts")},
        .inexact = !get_flag(reader, object, "exact", true),
    };
    if (worst)
        site.worst = read_request(reader, worst);
    check_memory(reader, reader->failed || wg_record_global_site(reader->record, kernel, &site));
}

// The limit is not read, but worked out again.
static WgUnitCounts read_work(Reader *reader, const json_t *kernel) {
    json_t *work = get(reader, kernel, "work", JSON_OBJECT);
    return (WgUnitCounts){
        .instructions = get_count(reader, kernel, "instructions"),
        .fp64_instructions = get_count(reader, work, "fp64_instructions"),
        .sfu_instructions = get_count(reader, work, "sfu_instructions"),
        .tensor_fmas = get_count(reader, work, "tensor_fmas"),
        .dram_sectors = get_count(reader, work, "dram_sectors"),
        .allocated_sectors = get_count(reader, work, "allocated_sectors"),
        .as_written = get_flag(reader, work, "as_written", false),
    };
}

// Advice is not read: it holds for one set of accesses, and is sought again after merging.
static void read_touches(Reader *reader, const json_t *runs, WgSharedVariable *variable) {
    enum { MOST_BYTES = 1 << 18 }; // more than any block has
    WG_VEC(uint32_t) touches = {0};
    for (size_t i = 0; i < json_array_size(runs) && !reader->failed; i += 2) {
        uint64_t length = bounded(reader, json_array_get(runs, i), MOST_BYTES - touches.count, "touches");
        uint32_t hash = bounded(reader, json_array_get(runs, i + 1), UINT32_MAX, "touches");
        while (length-- && !reader->failed)
            check_memory(reader, WG_PUSH(&touches, hash));
    }
    check_memory(reader, wg_record_touches(reader->record, variable, touches.items, touches.count));
    free(touches.items);
}

static void read_variable(Reader *reader, const json_t *object, WgKernelRecord *kernel) {
    require(reader, object, (const char *[]){"name", "symbol", NULL});
    WgSharedVariable variable = {
        .name = get_string(reader, object, "name"),
        .symbol = get_string(reader, object, "symbol"),
        .offset = (uint32_t)bounded(reader, json_object_get(object, "offset"), MAX_ADDRESS, "offset"),
        .bytes = (uint32_t)bounded(reader, json_object_get(object, "bytes"), MAX_ADDRESS, "bytes"),
        .alignment = get_number(reader, object, "alignment"),
        .dynamic = get_flag(reader, object, "dynamic", false),
        .declaration = read_declaration(reader, get(reader, object, "declaration", JSON_OBJECT)),
        .overlay = read_part(reader, get(reader, object, "overlay", JSON_OBJECT)),
    };
    if (reader->failed)
        return;
    WgSharedVariable *kept = wg_record_variable(reader->record, kernel, &variable);
    check_memory(reader, kept);
    if (kept)
        read_touches(reader, get(reader, object, "touches", JSON_ARRAY), kept);
}

static void read_reach(Reader *reader, const json_t *object, WgKernelRecord *kernel) {
    WgReach reach = {get_place(reader, object),
                     get_choice(reader, object, "op", wg_site_op_name, WG_SITE_OP_COUNT),
                     get_flag(reader, object, "ran", false)};
    check_memory(reader, reader->failed || wg_record_reach(reader->record, kernel, &reach));
}

static WgLaunchTotals read_totals(Reader *reader, const json_t *object) {
    WgLaunchTotals totals = {
        .launches = get_count(reader, object, "launches"),
        .unchecked_launches = get_count(reader, object, "unchecked_launches"),
        .seconds = json_number_value(json_object_get(object, "seconds")),
        .blocks = get_count(reader, object, "blocks"),
        .counted_blocks = get_count(reader, object, "counted_blocks"),
        .checked_blocks = get_count(reader, object, "checked_blocks"),
        .skipped_blocks = get_count(reader, object, "skipped_blocks"),
        .static_bytes = get_number(reader, object, "static_bytes"),
        .dynamic_bytes = get_number(reader, object, "dynamic_bytes"),
        .dynamic_limit = get_number(reader, object, "dynamic_limit"),
        .resident_blocks = get_number(reader, object, "resident_blocks"),
        .arguments.varying = get_number(reader, object, "varying_arguments"),
        .bank_bytes = get_number(reader, object, "bank_bytes"),
    };
    if (totals.seconds < 0 || totals.seconds > 1e12)
        refuse(reader, "seconds");
    get_numbers(reader, object, "block", totals.block, 3);
    totals.arguments.count =
        get_numbers(reader, object, "arguments", totals.arguments.values, WG_MAX_KEPT_ARGUMENTS);
    return totals;
}

static void read_each(Reader *reader, const json_t *object, const char *key, WgKernelRecord *kernel,
                      void (*read)(Reader *, const json_t *, WgKernelRecord *)) {
    json_t *array = get(reader, object, key, JSON_ARRAY);
    for (size_t i = 0; !reader->failed && i < json_array_size(array); i++)
        read(reader, json_array_get(array, i), kernel);
}

static void read_kernel(Reader *reader, const json_t *object) {
    require(reader, object, (const char *[]){"name", "symbol", "launches", "sites", NULL});
    const char *name = get_string(reader, object, "name"), *symbol = get_string(reader, object, "symbol");
    WgSourcePlace place = get_place(reader, object);
    if (reader->failed)
        return;
    WgKernelRecord *kernel = wg_record_kernel(reader->record, symbol, name, place);
    check_memory(reader, kernel && WG_PUSH(&reader->kernels, kernel));
    if (!kernel)
        return;
    WgLaunchTotals totals = read_totals(reader, object);
    wg_kernel_add_launches(kernel, &totals);
    WgUnitCounts work = read_work(reader, object);
    wg_add_work(&kernel->work, &work);
    kernel->target = get_number(reader, object, "target");
    kernel->digest += get_hash(reader, object, "digest");
    read_each(reader, object, "variables", kernel, read_variable);
    read_each(reader, object, "sites", kernel, read_site);
    read_each(reader, object, "global_sites", kernel, read_global_site);
    read_each(reader, object, "accesses", kernel, read_reach);
}

// ---- Findings ----

static WgKernelRecord *get_kernel(Reader *reader, const json_t *object) {
    const char *symbol = get_string(reader, object, "kernel");
    if (json_is_null(json_object_get(object, "kernel")))
        return NULL;
    uint32_t hint = get_number(reader, object, "kernel_index");
    for (size_t i = 0; symbol && i < reader->kernels.count; i++) {
        WgKernelRecord *kernel = reader->kernels.items[(hint + i) % reader->kernels.count];
        if (!strcmp(kernel->symbol, symbol))
            return kernel;
    }
    refuse(reader, "kernel");
    return NULL;
}

static WgFindingLocation read_location(Reader *reader, const json_t *object, WgKernelRecord *kernel) {
    require(reader, object, (const char *[]){"file", "line", NULL});
    json_t *access = get(reader, object, "access", JSON_OBJECT);
    WgFindingLocation location = {
        .place = get_place(reader, object),
        .inlined = get_chain(reader, object),
        .label = get_string(reader, object, "label"),
        .incidental = get_flag(reader, object, "incidental", false),
        .touch.bytes = get_number(reader, access, "bytes"),
        .touch.variable = get_variable(reader, access, kernel),
        .touch.offset = json_integer_value(get(reader, access, "offset", JSON_INTEGER)),
        .touch.part = get_string(reader, access, "part"),
        .touch.element = get_string(reader, access, "element"),
        .touch.writes = get_flag(reader, access, "writes", false),
    };
    get_numbers(reader, access, "thread", location.touch.thread, 3);
    get_numbers(reader, access, "block", location.touch.block, 3);
    return location;
}

// The first release wrote no space, but its causes and messages tell.
static WgFindingSpace read_space(Reader *reader, const json_t *object, const WgFinding *finding) {
    if (json_object_get(object, "space"))
        return get_choice(reader, object, "space", wg_finding_space_name, WG_FINDING_SPACE_COUNT);
    if (!finding->cause || (strcmp(finding->cause, "global") != 0 && strcmp(finding->cause, "freed") != 0))
        return WG_IN_SHARED;
    return strstr(finding->message, "the thread's") || strstr(finding->message, "local") ? WG_IN_LOCAL
                                                                                         : WG_IN_GLOBAL;
}

static void read_fingerprints(Reader *reader, const json_t *object, WgFinding *finding) {
    json_t *array = get(reader, object, "fingerprints", JSON_ARRAY);
    uint64_t *fingerprints = scratch(reader, json_array_size(array), sizeof *fingerprints);
    for (size_t i = 0; fingerprints && i < json_array_size(array); i++) {
        const char *digits =
            json_string_value(typed(reader, json_array_get(array, i), JSON_STRING, "fingerprints"));
        if (digits)
            fingerprints[finding->fingerprint_count++] = strtoull(digits, NULL, 16);
    }
    finding->fingerprints = fingerprints;
}

static void read_instances(Reader *reader, const json_t *object, WgFinding *finding) {
    json_t *array = get(reader, object, "instances", JSON_ARRAY);
    WgKernelRecord **kernels = (WgKernelRecord **)scratch(reader, json_array_size(array), sizeof *kernels);
    for (size_t i = 0; kernels && finding->kernel && i < json_array_size(array); i++)
        kernels[finding->other_count++] = get_kernel(reader, json_array_get(array, i));
    finding->others = kernels;
}

static void read_pairs(Reader *reader, const json_t *pairs, WgFinding *race) {
    race->is_brief = true;
    if (race->location_count != 2 || race->kind != WG_FINDING_RACE)
        refuse(reader, "pairs");
    for (size_t i = 0; !reader->failed && i < json_array_size(pairs); i += 3) {
        race->locations[0].place.line =
            (uint32_t)bounded(reader, json_array_get(pairs, i), UINT32_MAX, "pairs");
        race->locations[1].place.line =
            (uint32_t)bounded(reader, json_array_get(pairs, i + 1), UINT32_MAX, "pairs");
        race->count = bounded(reader, json_array_get(pairs, i + 2), INT64_MAX, "pairs");
        check_memory(reader, wg_record_finding(reader->record, race));
    }
}

static void read_finding(Reader *reader, const json_t *object) {
    require(reader, object, (const char *[]){"message", "count", "locations", NULL});
    json_t *locations = get(reader, object, "locations", JSON_ARRAY),
           *order = get(reader, object, "order", JSON_ARRAY);
    json_t *notes = get(reader, object, "notes", JSON_ARRAY);
    WgFinding finding = {
        .kind = get_choice(reader, object, "kind", wg_finding_kind_name, WG_FINDING_KIND_COUNT),
        .severity = get_choice(reader, object, "severity", wg_severity_name, WG_SEVERITY_COUNT),
        .kernel = get_kernel(reader, object),
        .cause = get_string(reader, object, "cause"),
        .message = get_string(reader, object, "message"),
        .count = get_count(reader, object, "count"),
        .order.launch = (uint64_t)json_integer_value(json_array_get(order, 0)),
        .order.block = (uint64_t)json_integer_value(json_array_get(order, 1)),
        .order.step = (uint64_t)json_integer_value(json_array_get(order, 2)),
        .locations = scratch(reader, json_array_size(locations), sizeof *finding.locations),
        .location_count = json_array_size(locations),
        .help = get_string(reader, object, "help"),
        .ptx = get_string(reader, object, "ptx"),
        .fingerprint = get_hash(reader, object, "fingerprint"),
        .suppression = get_string(reader, object, "suppression"),
    };
    if (reader->failed)
        return;
    finding.space = read_space(reader, object, &finding);
    read_fingerprints(reader, object, &finding);
    read_instances(reader, object, &finding);
    if (json_object_get(object, "cure"))
        finding.cure = get_choice(reader, object, "cure", wg_cure_name, WG_CURE_COUNT);
    finding.variable = get_variable(reader, object, finding.kernel);
    for (size_t i = 0; i < WG_MAX_NOTES; i++)
        finding.notes[i] = json_string_value(typed(reader, json_array_get(notes, i), JSON_STRING, "notes"));
    for (size_t i = 0; i < finding.location_count; i++)
        finding.locations[i] = read_location(reader, json_array_get(locations, i), finding.kernel);
    if (get(reader, object, "pairs", JSON_ARRAY))
        read_pairs(reader, json_object_get(object, "pairs"), &finding);
    else
        check_memory(reader, reader->failed || wg_record_finding(reader->record, &finding));
}

// ---- The whole ----

static void read_remark(Reader *reader, const json_t *object) {
    require(reader, object, (const char *[]){"message", NULL});
    WgRemark remark = {
        .kind = get_choice(reader, object, "kind", wg_remark_kind_name, WG_REMARK_KIND_COUNT),
        .message = get_string(reader, object, "message"),
        .help = get_string(reader, object, "help"),
        .place = get_place(reader, object),
        .count = get_count(reader, object, "count"),
    };
    check_memory(reader, reader->failed || wg_record_remark(reader->record, &remark));
}

static void read_list(Reader *reader, const json_t *root, const char *key,
                      void (*read)(Reader *, const json_t *)) {
    json_t *array = get(reader, root, key, JSON_ARRAY);
    for (size_t i = 0; !reader->failed && i < json_array_size(array); i++)
        read(reader, json_array_get(array, i));
}

static void read_sources(Reader *reader, const json_t *root) {
    const char *file;
    json_t *text;
    json_object_foreach (get(reader, root, "sources", JSON_OBJECT), file, text)
        if (typed(reader, text, JSON_STRING, "sources"))
            check_memory(reader, wg_record_source(reader->record, file, json_string_value(text),
                                                  json_string_length(text)));
}

static void read_root(Reader *reader, const json_t *root) {
    WgRecord *record = reader->record;
    require(reader, root, (const char *[]){"arch", "complete", "kernels", "findings", NULL});
    const char *arch = get_string(reader, root, "arch");
    if (arch && strlen(arch) < sizeof record->arch && (!*arch || wg_arch_find(arch)))
        memcpy(record->arch, arch, strlen(arch));
    else
        refuse(reader, "arch");
    record->bank_bytes = get_number(reader, root, "bank_bytes") == 8 ? 8 : 0;
    record->on_gpu = get_flag(reader, root, "gpu", false);
    record->has_sources = get_flag(reader, root, "finished", true);
    record->program_exit = (int)json_integer_value(get(reader, root, "program_exit", JSON_INTEGER));
    record->operations = get_number(reader, root, "operations");
    json_t *checks = get(reader, root, "checks", JSON_OBJECT);
    // Every release has had the kinds up to `barrier`.
    for (unsigned bit = 0; checks && bit <= WG_FINDING_KIND_COUNT; bit++) {
        bool is_absent = bit > WG_FINDING_BARRIER && !json_object_get(checks, wg_check_name(bit));
        record->absent_checks |= (uint32_t)is_absent << bit;
        record->disabled_checks |= (uint32_t)!get_flag(reader, checks, wg_check_name(bit), true) << bit;
    }
    read_list(reader, root, "kernels", read_kernel);
    read_list(reader, root, "findings", read_finding);
    read_list(reader, root, "suppressed", read_finding);
    read_list(reader, root, "brief_races", read_finding);
    read_list(reader, root, "remarks", read_remark);
    read_sources(reader, root);
    if (!get_flag(reader, root, "complete", true) && wg_record_is_complete(record))
        check_memory(reader, wg_record_remark(record, &(WgRemark){.kind = WG_REMARK_STOPPED,
                                                                  .message = "the run did not complete"}));
}

static json_t *parse(const char *path, WgError *error) {
    WgText text = {0};
    json_t *root = NULL;
    if (wg_file_read(path, MAX_REPORT_BYTES, &text, error)) {
        size_t mark = strncmp(wg_text_string(&text), "\xef\xbb\xbf", 3) ? 0 : 3;
        json_error_t fault = {0};
        root = json_loadb(wg_text_string(&text) + mark, text.count - mark, 0, &fault);
        if (!root)
            wg_error_set(error, "%s:%d: damaged report, or none at all: %s", path, fault.line, fault.text);
    }
    wg_text_free(&text);
    return root;
}

static bool check_format(const json_t *root, const char *path, WgError *error) {
    json_int_t format = json_integer_value(json_object_get(root, "format"));
    if (format < 1)
        return WG_FAIL(error, "%s: not a Warpgrind report: it has no `format` number", path);
    if (format > WG_JSON_FORMAT)
        return WG_FAIL(error,
                       "%s: format %lld is newer than this Warpgrind, which reads format %d; upgrade it",
                       path, format, WG_JSON_FORMAT);
    return true;
}

bool wg_record_load(WgRecord *record, const char *path, WgError *error) {
    json_t *root = parse(path, error);
    WgRecord loaded = {0};
    Reader reader = {.record = &loaded, .path = path, .error = error};
    reader.failed = !root || !check_format(root, path, error);
    if (!reader.failed)
        read_root(&reader, root);
    json_decref(root);
    WgError cause;
    if (!reader.failed && !wg_record_merge(record, &loaded, &cause))
        reader.failed = !WG_FAIL(error, "%s: %s", path, cause.message);
    free(reader.kernels.items);
    wg_arena_free(&reader.scratch);
    wg_record_free(&loaded);
    return !reader.failed;
}

static int is_record(const struct dirent *entry) {
    const char *suffix = strrchr(entry->d_name, '.');
    return suffix && !strcmp(suffix, ".json");
}

bool wg_record_load_folder(WgRecord *record, const char *folder, WgError *error) {
    struct dirent **entries;
    int count = scandir(folder, &entries, is_record, versionsort);
    if (count < 0)
        return WG_FAIL(error, "%s: %s", folder, strerror(errno));
    bool done = true;
    for (int i = 0; i < count; i++) {
        WgText path = {0};
        wg_text_printf(&path, "%s/%s", folder, entries[i]->d_name);
        done = done && (path.failed ? wg_out_of_memory(error) : wg_record_load(record, path.items, error));
        wg_text_free(&path);
        free(entries[i]);
    }
    free(entries);
    return done;
}
