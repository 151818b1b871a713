#include "results/render/sarif.h"

#include "base/bits.h"
#include "results/finish/finish.h"
#include "results/record/coverage.h"
#include "results/record/json_write.h"
#include "results/render/text/terminal.h"
#include "results/render/wording.h"
#include "results/source/files.h"

#include <inttypes.h>
#include <string.h>

// GitHub keeps 5,000 results of a run and 100 locations of a result, and refuses five and ten times as many.
enum {
    MAX_RESULTS = 5000,
    MAX_RELATED = 99,
    MAX_LABELS = 16,
    MAX_NOTIFICATIONS = 200,
    MAX_MESSAGE_BYTES = 4000,
    MAX_FINGERPRINTS = 1000
};

static json_t *rule_json(WgFindingKind kind) {
    const WgKindInfo *info = wg_kind_info(kind);
    return json_pack("{s:s, s:s, s:{s:s}, s:{s:s}, s:{s:s+++}, s:{s:s}, s:{s:[s], s:s}}", "id", info->name,
                     "name", info->rule, "shortDescription", "text", info->title, "fullDescription", "text",
                     info->description, "help", "text", info->cure, " `warpgrind explain ", info->name,
                     "` has an example.", "defaultConfiguration", "level", wg_severity_name(info->severity),
                     "properties", "tags", info->is_cost ? "performance" : "correctness", "precision",
                     "very-high");
}

// Frees the text. In SARIF a single brace starts a placeholder.
static json_t *message_json(WgText *words) {
    WgText text = {.failed = words->failed};
    for (const char *at = wg_text_string(words);
         *at && (text.count < MAX_MESSAGE_BYTES || (*at & 0xc0) == 0x80); at++)
        for (int times = *at == '{' || *at == '}' ? 2 : 1; times > 0; times--)
            wg_text_append(&text, at, 1);
    json_t *message = text.failed ? NULL : json_pack("{s:s}", "text", wg_text_string(&text));
    wg_text_free(&text);
    wg_text_free(words);
    return message;
}

static json_t *plain_message_json(const char *words) {
    WgText text = {0};
    wg_text_add(&text, words);
    return message_json(&text);
}

static json_t *artifact_json(const char *file) {
    static const char unreserved[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~/";
    WgText uri = {0};
    wg_text_add(&uri, *file == '/' ? "file://" : "");
    for (const char *at = file; *at; at++)
        wg_text_printf(&uri, strchr(unreserved, *at) ? "%c" : "%%%02X", (unsigned char)*at);
    json_t *artifact = uri.failed ? NULL : json_pack("{s:s}", "uri", wg_text_string(&uri));
    wg_text_free(&uri);
    return *file == '/' ? artifact : wg_json_set(artifact, "uriBaseId", json_string("%SRCROOT%"));
}

// The whole statement's line: a compiler's columns point at an operator as often as at a name.
static json_t *region_json(const WgRecord *record, WgSourcePlace place) {
    size_t length;
    const char *line = wg_record_line(record, place, &length);
    json_int_t number = WG_MAX(place.line, 1);
    if (!line)
        return json_pack("{s:I}", "startLine", number);
    return json_pack("{s:I, s:I, s:I, s:I}", "startLine", number, "startColumn",
                     (json_int_t)strspn(line, " \t") + 1, "endLine", number, "endColumn",
                     (json_int_t)wg_display_width(line, length) + 1);
}

static json_t *location_json(const WgRecord *record, WgSourcePlace place, const char *label) {
    json_t *location = json_pack("{s:{s:o, s:o}}", "physicalLocation", "artifactLocation",
                                 artifact_json(place.file), "region", region_json(record, place));
    return label ? wg_json_set(location, "message", plain_message_json(label)) : location;
}

static json_t *add_related(json_t *related, const WgRecord *record, WgSourcePlace place, const char *label) {
    json_int_t count = (json_int_t)json_array_size(related);
    if (!place.file || count == MAX_RELATED)
        return related;
    return wg_json_append(related,
                          wg_json_set(location_json(record, place, label), "id", json_integer(count + 1)));
}

static json_t *related_json(const WgRecord *record, const WgFinding *finding) {
    json_t *related = json_array();
    for (size_t i = 0; i < finding->location_count; i++) {
        const WgFindingLocation *location = &finding->locations[i];
        if (i)
            related = add_related(related, record, location->place, location->label);
        for (size_t j = 0; j < location->inlined.count; j++)
            related = add_related(related, record, location->inlined.places[j], "inlined from here");
        for (size_t j = 0; j < location->inlined.caller_count; j++)
            related = add_related(related, record, location->inlined.callers[j], "called from here");
    }
    return related;
}

static json_t *finding_message_json(const WgFinding *finding) {
    WgText text = {0};
    wg_add_headline(&text, finding);
    wg_text_add(&text, ".");
    for (size_t i = 0; i < WG_MIN(finding->location_count, MAX_LABELS); i++)
        if (finding->locations[i].label)
            wg_text_printf(&text, "\nline %u: %s", finding->locations[i].place.line,
                           finding->locations[i].label);
    if (finding->location_count > MAX_LABELS) {
        wg_text_add(&text, "\nand on ");
        wg_add_lines(&text, finding->locations + MAX_LABELS, finding->location_count - MAX_LABELS);
    }
    if (finding->other_count) {
        wg_text_add(&text, "\n");
        wg_add_instances(&text, finding, MAX_LABELS);
    }
    for (size_t i = 0; i < WG_MAX_NOTES && finding->notes[i]; i++)
        wg_text_printf(&text, "\n%s", finding->notes[i]);
    if (finding->help)
        wg_text_printf(&text, "\nhelp: %s", finding->help);
    return message_json(&text);
}

// Code scanning refuses a result with no location, so one that has none is put at its kernel.
static json_t *main_location_json(const WgRecord *record, const WgFinding *finding) {
    WgSourcePlace place = wg_finding_place(finding).file || !finding->kernel ? wg_finding_place(finding)
                                                                             : finding->kernel->place;
    place.file = place.file && *place.file ? place.file : "unknown";
    json_t *location =
        location_json(record, place, finding->location_count ? finding->locations->label : NULL);
    if (!finding->kernel)
        return location;
    json_t *kernels = json_array();
    for (size_t i = 0; i <= WG_MIN(finding->other_count, MAX_RELATED); i++) {
        const WgKernelRecord *kernel = i ? finding->others[i - 1] : finding->kernel;
        kernels = wg_json_append(kernels, json_pack("{s:s, s:s, s:s}", "fullyQualifiedName", kernel->name,
                                                    "decoratedName", kernel->symbol, "kind", "function"));
    }
    return wg_json_set(location, "logicalLocations", kernels);
}

static json_t *properties_json(const WgFinding *finding) {
    json_t *fingerprints = json_array();
    for (size_t i = 0; i < WG_MIN(finding->fingerprint_count, MAX_FINGERPRINTS); i++)
        fingerprints = wg_json_append(fingerprints, json_sprintf("%016" PRIx64, finding->fingerprints[i]));
    return json_pack("{s:s, s:o}", "space", wg_finding_space_name(finding->space), "fingerprints",
                     fingerprints);
}

static json_t *result_json(const WgRecord *record, const WgFinding *finding) {
    return json_pack(
        "{s:s, s:i, s:s, s:o, s:[o], s:o, s:I, s:{s:o, s:o}, s:o}", "ruleId",
        wg_finding_kind_name(finding->kind), "ruleIndex", (int)finding->kind, "level",
        wg_severity_name(finding->severity), "message", finding_message_json(finding), "locations",
        main_location_json(record, finding), "relatedLocations", related_json(record, finding),
        "occurrenceCount", (json_int_t)WG_MIN(WG_MAX(finding->count, 1), INT32_MAX), "partialFingerprints",
        "primaryLocationLineHash", json_sprintf("%016" PRIx64 ":1", finding->fingerprint), "warpgrind/v1",
        json_sprintf("%016" PRIx64, finding->fingerprint), "properties", properties_json(finding));
}

static json_t *notification_json(const WgRecord *record, const char *level, WgText *words,
                                 WgSourcePlace place) {
    json_t *notification = json_pack("{s:s, s:o}", "level", level, "message", message_json(words));
    if (!place.file || !*place.file)
        return notification;
    return wg_json_set(notification, "locations", json_pack("[o]", location_json(record, place, NULL)));
}

static json_t *notifications_json(const WgRecord *record, size_t left_out) {
    WgGaps gaps = {0};
    WgText text = {0};
    json_t *array = wg_record_gaps(record, &gaps) ? json_array() : NULL;
    if (left_out) {
        wg_add_quantity(&text, left_out, "lesser finding is left out", "lesser findings are left out");
        array = wg_json_append(array, notification_json(record, "warning", &text, (WgSourcePlace){0}));
    }
    for (size_t i = 0; i < gaps.list.count && i < MAX_NOTIFICATIONS; i++) {
        const WgGap *gap = &gaps.list.items[i];
        bool ended_run = gap->remark && gap->remark->kind != WG_REMARK_UNCHECKED;
        wg_text_add(&text, "not checked: ");
        wg_add_gap(&text, gap);
        array = wg_json_append(array,
                               notification_json(record, ended_run ? "error" : "warning", &text, gap->place));
    }
    wg_gaps_free(&gaps);
    return array;
}

// Suppressed findings are only counted: code scanning would raise an alert for a result marked as suppressed.
void wg_report_sarif(WgText *document, const WgRecord *record) {
    json_t *rule_list = json_array(), *results = json_array();
    for (WgFindingKind kind = 0; kind < WG_FINDING_KIND_COUNT; kind++)
        rule_list = wg_json_append(rule_list, rule_json(kind));
    size_t shown = 0;
    for (size_t i = 0; i < record->findings.count; i++)
        if (!record->findings.items[i]->suppression && shown++ < MAX_RESULTS)
            results = wg_json_append(results, result_json(record, record->findings.items[i]));
    json_t *run =
        json_pack("{s:{s:{s:s, s:s, s:o}}, s:[{s:b, s:o}], s:s, s:o, s:{s:s, s:I}}", "tool", "driver", "name",
                  "Warpgrind", "semanticVersion", WG_VERSION, "rules", rule_list, "invocations",
                  "executionSuccessful", wg_record_is_complete(record), "toolExecutionNotifications",
                  notifications_json(record, shown - WG_MIN(shown, MAX_RESULTS)), "columnKind",
                  "unicodeCodePoints", "results", results, "properties", "arch", record->arch, "suppressed",
                  (json_int_t)(record->findings.count - shown));
    wg_json_dump(document,
                 json_pack("{s:s, s:s, s:[o]}", "$schema", "https://json.schemastore.org/sarif-2.1.0.json",
                           "version", "2.1.0", "runs", run),
                 JSON_INDENT(1));
    wg_text_add(document, "\n");
}
