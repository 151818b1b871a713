// The JSON form of a record, for formats that embed it.
#pragma once

#include "base/text.h"
#include "results/record/record.h"

#include <jansson.h>

enum { WG_JSON_FORMAT = 1 };

// Both give NULL when memory runs out.
json_t *wg_record_json(const WgRecord *record, bool with_patterns);
json_t *wg_access_json(const WgWarpAccess *access);

// jansson's packing fails when it is given a NULL value, so these let one test at the end catch any failure.
// Each takes over what it is given.
json_t *wg_json_append(json_t *array, json_t *item);
json_t *wg_json_set(json_t *object, const char *key, json_t *value);
// Appends the document to `text`, which fails if the document is NULL.
void wg_json_dump(WgText *text, json_t *document, size_t flags);
