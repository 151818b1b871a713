#include "results/unicode.h"

#include <string.h>
#include <unistd.h>

enum { REPLACEMENT = 0xfffd, LAST_CHARACTER = 0x10ffff };

// By the number of continuation bytes.
static const uint32_t lowest_character[] = {0, 0x80, 0x800, 0x10000};
static const unsigned char lead_bits[] = {0, 0xc0, 0xe0, 0xf0};

uint32_t wg_unicode_next(const char **cursor, const char *end) {
    const unsigned char *bytes = (const unsigned char *)(*cursor)++;
    int tail = (*bytes >= 0xc0) + (*bytes >= 0xe0) + (*bytes >= 0xf0);
    if (!tail || end - *cursor < tail)
        return *bytes;
    uint32_t character = *bytes ^ lead_bits[tail];
    for (int i = 1; i <= tail; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return *bytes;
        character = character << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = character >= 0xd800 && character <= 0xdfff;
    if (character < lowest_character[tail] || character > LAST_CHARACTER || surrogate)
        return *bytes;
    *cursor += tail;
    return character;
}

void wg_unicode_add(WgText *text, uint32_t character) {
    int tail = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    char bytes[4] = {(char)(lead_bits[tail] | character >> 6 * tail)};
    for (int i = 1; i <= tail; i++)
        bytes[i] = (char)(0x80 | (character >> 6 * (tail - i) & 0x3f));
    wg_text_append(text, bytes, (size_t)tail + 1);
}

void wg_unicode_add_bytes(WgText *text, const char *bytes, size_t size) {
    for (const char *end = bytes + size; bytes < end;) {
        const char *ascii = bytes;
        while (bytes < end && (signed char)*bytes > 0)
            bytes++;
        wg_text_append(text, ascii, (size_t)(bytes - ascii));
        if (bytes < end) {
            uint32_t character = wg_unicode_next(&bytes, end);
            wg_unicode_add(text, character ? character : REPLACEMENT);
        }
    }
}

void wg_unicode_add_disk_path(WgText *text, const char *path) {
    while (*path && !text->failed) {
        const char *end = strchrnul(path + 1, '/');
        size_t start = text->count;
        wg_text_append(text, path, (size_t)(end - path));
        if (!text->failed && access(text->items, F_OK)) {
            text->count = start;
            while (path < end) {
                uint32_t character = wg_unicode_next(&path, end);
                if (character > UINT8_MAX)
                    wg_unicode_add(text, character);
                else
                    wg_text_append(text, &(char){(char)character}, 1);
            }
        }
        path = end;
    }
}
