#include "base/text.h"

#include "base/vec.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool make_room(WgText *text, size_t size) {
    text->failed = text->failed || !WG_RESERVE(text, text->count + size + 1);
    return !text->failed;
}

void wg_text_append(WgText *text, const char *bytes, size_t size) {
    if (!make_room(text, size))
        return;
    if (size)
        memcpy(text->items + text->count, bytes, size);
    text->count += size;
    text->items[text->count] = '\0';
}

void wg_text_add(WgText *text, const char *string) {
    wg_text_append(text, string, strlen(string));
}

void wg_text_printf(WgText *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *formatted;
    int length = vasprintf(&formatted, format, arguments);
    va_end(arguments);
    if (length < 0) {
        text->failed = true;
        return;
    }
    wg_text_append(text, formatted, (size_t)length);
    free(formatted);
}

void wg_text_count(WgText *text, uint64_t count) {
    if (count >= 1000)
        wg_text_count(text, count / 1000);
    wg_text_printf(text, count >= 1000 ? ",%03u" : "%u", (unsigned)(count % 1000));
}

const char *wg_text_string(const WgText *text) {
    return text->items ? text->items : "";
}

void wg_text_free(WgText *text) {
    free(text->items);
    *text = (WgText){0};
}
