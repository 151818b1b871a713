// The page's data is the JSON report, with each site's patterns replaced by requests that are already costed:
// the script draws, and knows no bank rule but which bank an address is in.
#include "results/render/html.h"

#include "banks/marks.h"
#include "base/bits.h"
#include "results/finish/conflicts.h"
#include "results/record/json_write.h"
#include "results/record/limit.h"
#include "results/record/store.h"
#include "results/render/wording.h"

#include <stdlib.h>
#include <string.h>

extern const char wg_page_html[], wg_page_css[], wg_page_js[];

// So that a page with thousands of sites still opens at once.
enum { REQUESTS_IN_PAGE = 40000, FEWEST_IN_SITE = 4, MOST_IN_SITE = 512, NAME_COLUMNS = 48 };

// Values that many requests share, each stored once.
typedef struct Table {
    json_t *values;
    WgMap indices;
} Table;

typedef struct Page {
    Table shapes, outcomes;
    size_t requests_in_site;
} Page;

// Takes over the value, and gives its index.
static json_t *intern(Table *table, json_t *value) {
    WgText key = {0};
    wg_json_dump(&key, json_incref(value), JSON_COMPACT);
    uintptr_t number = key.failed ? 0 : (uintptr_t)wg_map_get(&table->indices, key.items, key.count);
    if (!number && !key.failed && !json_array_append(table->values, value) &&
        wg_map_put(&table->indices, key.items, key.count, (void *)json_array_size(table->values)))
        number = json_array_size(table->values);
    wg_text_free(&key);
    json_decref(value);
    return number ? json_integer((json_int_t)number - 1) : NULL;
}

static json_t *take_text(WgText *text) {
    json_t *string = text->failed ? NULL : json_string(wg_text_string(text));
    wg_text_free(text);
    return string;
}

static json_t *phase_json(const WgArch *arch, const WgWarpAccess *access, const WgPhase *phase) {
    uint32_t conflicting = 0;
    for (uint32_t i = 0; i < phase->word_count; i++)
        if (phase->bank_ways[phase->words[i].index % arch->rule->banks] > 1)
            conflicting |= phase->words[i].lanes;
    WgText name = {0};
    wg_phase_text(&name, arch->rule, access, phase);
    return json_pack("{s:o, s:I, s:I, s:i, s:i}", "name", take_text(&name), "lanes",
                     (json_int_t)phase->active, "conflicting", (json_int_t)conflicting, "ways",
                     (int)phase->ways, "first_byte", (int)phase->first_byte);
}

static json_t *outcome_json(const WgArch *arch, const WgWarpAccess *access) {
    WgPhases phases;
    wg_bank_phases(arch, access, &phases);
    json_t *list = json_array();
    for (uint32_t i = 0; i < phases.count; i++)
        list = wg_json_append(list, phase_json(arch, access, &phases.items[i]));
    bool is_split = arch->rule->splits_wide && access->bytes > 4;
    return json_pack("{s:i, s:i, s:i, s:b, s:o}", "wavefronts", (int)phases.cost.wavefronts, "conflicts",
                     (int)phases.cost.conflicts, "phase_bytes", is_split ? 4 : (int)access->bytes, "queues",
                     wg_bank_lanes_queue(arch->rule, access->op), "phases", list);
}

// [shape, base address, warp, count, outcome, outcome in the advised layout or null]
static json_t *request_json(Page *page, const WgArch *arch, const WgSite *site, const WgPattern *pattern) {
    const WgWarpAccess *access = &pattern->access;
    uint32_t base;
    WgWarpAccess shape = wg_access_shape(access, &base);
    json_t *advised = json_null();
    if (site->variable && site->variable->advice.layout) {
        WgWarpAccess moved = wg_advised_access(site->variable, access);
        advised = intern(&page->outcomes, outcome_json(arch, &moved));
    }
    return json_pack("[o, I, I, I, o, o]", intern(&page->shapes, wg_access_json(&shape)), (json_int_t)base,
                     (json_int_t)pattern->warp, (json_int_t)WG_MIN(pattern->count, INT64_MAX),
                     intern(&page->outcomes, outcome_json(arch, access)), advised);
}

static int by_warp_and_address(const void *left, const void *right) {
    const WgPattern *a = *(const WgPattern *const *)left, *b = *(const WgPattern *const *)right;
    int order = wg_compare_numbers(a->warp, b->warp);
    for (unsigned lane = 0; !order && lane < WG_WARP_LANES; lane++)
        order = wg_compare_numbers(a->access.address[lane], b->access.address[lane]);
    return order ? order : wg_compare_numbers(a->hash, b->hash);
}

// The worst comes first; the others are taken evenly from all warps.
static json_t *requests_json(Page *page, const WgArch *arch, const WgSite *site) {
    const WgPattern *others[WG_PATTERN_LIMIT],
        *worst = site->patterns.worst_ways ? &site->patterns.worst : NULL;
    size_t count = 0;
    for (size_t i = 0; i < site->patterns.sample.count; i++) {
        const WgPattern *pattern = &site->patterns.sample.items[i];
        if (worst && !memcmp(&pattern->access, &worst->access, sizeof worst->access))
            worst = pattern;
        else
            others[count++] = pattern;
    }
    qsort(others, count, sizeof *others, by_warp_and_address);
    json_t *requests = json_array();
    if (arch && worst)
        requests = wg_json_append(requests, request_json(page, arch, site, worst));
    size_t shown = arch ? WG_MIN(count, page->requests_in_site) : 0;
    for (size_t i = 0; i < shown; i++)
        requests = wg_json_append(requests, request_json(page, arch, site, others[i * count / shown]));
    return requests;
}

static bool adapt_kernel(Page *page, const WgArch *arch, const WgKernelRecord *kernel, json_t *object) {
    for (size_t i = 0; i < kernel->sites.count; i++) {
        json_t *site = json_array_get(json_object_get(object, "sites"), i);
        if (json_object_set_new(site, "examples", requests_json(page, arch, kernel->sites.items[i])))
            return false;
    }
    WgText name = {0};
    wg_add_kernel_name(&name, kernel, NAME_COLUMNS);
    return !json_object_set_new(object, "short_name", take_text(&name)) &&
           (!arch || !json_object_set_new(object, "rule",
                                          json_pack("{s:i, s:i, s:i}", "banks", (int)arch->rule->banks,
                                                    "bank_bytes", (int)arch->rule->bank_bytes, "row_bytes",
                                                    (int)arch->rule->row_bytes)));
}

static bool add_bound(const WgRecord *record, const WgKernelRecord *kernel, json_t *object) {
    WgLimit limit = wg_kernel_limit(record, kernel);
    WgText text = {0};
    if (limit.card)
        wg_add_duration(&text, &limit, limit.bound);
    return !json_object_set_new(object, "bound", take_text(&text));
}

static json_t *phrase_json(void (*add)(WgText *, const WgRecord *), const WgRecord *record) {
    WgText text = {0};
    add(&text, record);
    return take_text(&text);
}

static json_t *page_json(const WgRecord *record) {
    size_t sites = 1;
    for (size_t i = 0; i < record->kernels.count; i++)
        sites += record->kernels.items[i]->sites.count;
    Page page = {.shapes.values = json_array(),
                 .outcomes.values = json_array(),
                 .requests_in_site = WG_MAX(FEWEST_IN_SITE, WG_MIN(MOST_IN_SITE, REQUESTS_IN_PAGE / sites))};
    json_t *data = wg_record_json(record, false);
    for (size_t i = 0; data && i < record->kernels.count; i++) {
        const WgKernelRecord *kernel = record->kernels.items[i];
        json_t *object = json_array_get(json_object_get(data, "kernels"), i);
        if (!adapt_kernel(&page, wg_record_arch(record, kernel), kernel, object) ||
            !add_bound(record, kernel, object)) {
            json_decref(data);
            data = NULL;
        }
    }
    wg_map_free(&page.shapes.indices);
    wg_map_free(&page.outcomes.indices);
    data = wg_json_set(data, "shapes", page.shapes.values);
    data = wg_json_set(data, "outcomes", page.outcomes.values);
    data = wg_json_set(data, "tally", phrase_json(wg_add_tally, record));
    data = wg_json_set(data, "checked", phrase_json(wg_add_checked, record));
    data = wg_json_set(data, "never_checked", json_string(wg_never_checked(record)));
    data = wg_json_set(data, "bound_basis", phrase_json(wg_add_bound_basis, record));
    return wg_json_set(data, "cost_basis", phrase_json(wg_add_cost_basis, record));
}

// In JSON a "<" is always inside a string, so it can be escaped: then no text can close the script element.
static void add_data(WgText *document, const WgRecord *record) {
    WgText json = {0};
    wg_json_dump(&json, page_json(record), JSON_COMPACT | JSON_REAL_PRECISION(6));
    const char *rest = wg_text_string(&json);
    for (const char *bracket; (bracket = strchr(rest, '<')); rest = bracket + 1) {
        wg_text_append(document, rest, (size_t)(bracket - rest));
        wg_text_add(document, "\\u003c");
    }
    wg_text_add(document, rest);
    document->failed |= json.failed;
    wg_text_free(&json);
}

// Copies the template up to the marker, and gives what follows it.
static const char *add_up_to(WgText *document, const char *template, const char *marker) {
    const char *found = strstr(template, marker);
    wg_text_append(document, template, (size_t)(found - template));
    return found + strlen(marker);
}

void wg_report_html(WgText *document, const WgRecord *record) {
    const char *rest = add_up_to(document, wg_page_html, "/* style */");
    wg_text_add(document, wg_page_css);
    rest = add_up_to(document, rest, "/* data */");
    add_data(document, record);
    rest = add_up_to(document, rest, "/* script */");
    wg_text_add(document, wg_page_js);
    wg_text_add(document, rest);
}
