#include "results/record/unicode.h"

#include <dirent.h>
#include <stdlib.h>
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

// nvcc writes `?` for each byte of a name that is no UTF-8, and a record has its Latin-1 character.
static bool is_spelling_of(const char *spelling, const char *end, const char *name) {
    const char *name_end = name + strlen(name);
    while (spelling < end && name < name_end) {
        const char *start = name;
        uint32_t real = wg_unicode_next(&name, name_end), spelt = wg_unicode_next(&spelling, end);
        if (spelt != real && !(spelt == '?' && real >= 0x80 && name == start + 1))
            return false;
    }
    return spelling == end && name == name_end;
}

// `text` ends with a name, from `start` on, that its folder lacks. Puts there the one entry that it can mean.
static void respell(WgText *text, size_t start) {
    char *folder = start ? strndup(text->items, start) : strdup(".");
    text->failed |= !folder;
    DIR *list = folder ? opendir(folder) : NULL;
    free(folder);
    if (!list)
        return;
    struct dirent found;
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(list));)
        if (is_spelling_of(text->items + start, text->items + text->count, entry->d_name) && !count++)
            memcpy(found.d_name, entry->d_name, strlen(entry->d_name) + 1);
    closedir(list);
    if (count == 1) {
        text->count = start;
        wg_text_add(text, found.d_name);
    }
}

void wg_unicode_add_disk_path(WgText *text, const char *path) {
    while (*path) {
        size_t slashes = strspn(path, "/"), length = slashes + strcspn(path + slashes, "/");
        size_t start = text->count + slashes;
        bool is_plain = true;
        for (size_t i = 0; i < length; i++)
            is_plain &= path[i] != '?' && (signed char)path[i] > 0;
        wg_text_append(text, path, length);
        if (!is_plain && !text->failed && access(text->items, F_OK))
            respell(text, start);
        path += length;
    }
}
