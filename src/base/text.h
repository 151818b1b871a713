// A growing string. Running out of memory sets `failed` and stops the appending, so check once, at the end.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct WgText {
    char *items; // ends with a NUL once anything was appended
    size_t count, capacity;
    bool failed;
} WgText; // starts as {0}

void wg_text_append(WgText *text, const char *bytes, size_t size);
void wg_text_add(WgText *text, const char *string);
void wg_text_printf(WgText *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
// With thousands separators: 1,024.
void wg_text_count(WgText *text, uint64_t count);
// Never NULL.
const char *wg_text_string(const WgText *text);
void wg_text_free(WgText *text);
