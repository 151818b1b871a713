#include "results/record/store.h"

#include "results/record/unicode.h"

#include <stdlib.h>
#include <string.h>

const char *wg_store_text(WgRecord *record, WgText *text) {
    const char *copy = text->failed ? NULL : wg_arena_strdup(&record->arena, wg_text_string(text));
    wg_text_free(text);
    return copy;
}

bool wg_store_string(WgRecord *record, const char **string) {
    if (!*string)
        return true;
    WgText text = {0};
    wg_unicode_add_bytes(&text, *string, strlen(*string));
    const char *copy = wg_store_text(record, &text);
    *string = copy ? copy : "";
    return copy;
}

WgKey wg_key_start(char kind) {
    WgKey key = {0};
    wg_text_append(&key, &kind, 1);
    return key;
}

void wg_key_number(WgKey *key, uint64_t number) {
    wg_text_append(key, (const char *)&number, sizeof number);
}

void wg_key_pointer(WgKey *key, const void *pointer) {
    wg_key_number(key, (uintptr_t)pointer);
}

void wg_key_string(WgKey *key, const char *string) {
    if (string)
        wg_unicode_add_bytes(key, string, strlen(string));
    wg_text_append(key, "", 1);
}

void wg_key_call(WgKey *key, WgSourcePlace place, WgInlineChain chain) {
    wg_key_string(key, place.file);
    wg_key_number(key, place.line);
    wg_key_number(key, chain.caller_count);
    wg_key_number(key, chain.call_number);
    for (size_t i = 0; i < chain.caller_count; i++) {
        wg_key_string(key, chain.callers[i].file);
        wg_key_number(key, chain.callers[i].line);
        wg_key_number(key, chain.callers[i].column);
    }
}

void *wg_store_entry(WgRecord *record, WgKey *key, size_t size, bool *is_new) {
    void *entry = key->failed ? NULL : wg_map_get(&record->index, key->items, key->count);
    *is_new = !entry && !key->failed;
    if (*is_new) {
        entry = wg_arena_alloc(&record->arena, 1, size);
        if (entry && !wg_map_put(&record->index, key->items, key->count, entry))
            entry = NULL;
    }
    wg_text_free(key);
    return entry;
}

// Compilers name a header by the way they came to it: "/src/tests/../tile.cuh".
static void add_canonical_path(WgText *text, const char *path) {
    const char *name = strrchr(path, '/');
    char *folder = *path == '/' ? strndup(path, (size_t)(name - path)) : NULL;
    char *resolved = folder ? realpath(folder, NULL) : NULL;
    if (resolved && resolved[1]) {
        wg_unicode_add_bytes(text, resolved, strlen(resolved));
        path = name;
    }
    wg_unicode_add_bytes(text, path, strlen(path));
    text->failed |= *path == '/' && !folder;
    free(resolved);
    free(folder);
}

static const char *relative_name(WgRecord *record, const char *path) {
    WgText prefix = {0}, on_disk = {0}, full = {0};
    wg_unicode_add_bytes(&prefix, record->folder, strlen(record->folder));
    if (prefix.count > 1)
        wg_text_add(&prefix, "/");
    wg_unicode_add_disk_path(&on_disk, path);
    add_canonical_path(&full, wg_text_string(&on_disk));
    const char *name = wg_text_string(&full);
    if (!strncmp(name, wg_text_string(&prefix), prefix.count))
        name += prefix.count;
    while (!strncmp(name, "./", 2))
        name += 2;
    name = prefix.failed || on_disk.failed || full.failed ? NULL : wg_arena_strdup(&record->arena, name);
    wg_text_free(&prefix);
    wg_text_free(&on_disk);
    wg_text_free(&full);
    return name;
}

bool wg_store_place(WgRecord *record, WgSourcePlace *place) {
    if (!place->file)
        return true;
    WgKey key = wg_key_start('P');
    wg_text_add(&key, place->file);
    bool is_new;
    const char **name = wg_store_entry(record, &key, sizeof *name, &is_new);
    if (name && !*name) {
        const char *copy = record->folder ? relative_name(record, place->file) : place->file;
        if (record->folder || wg_store_string(record, &copy))
            *name = copy;
    }
    place->file = name ? *name : NULL;
    return place->file;
}

static bool store_places(WgRecord *record, const WgSourcePlace **list, size_t *count) {
    if (!*count)
        return true;
    WgSourcePlace *places = wg_arena_copy(&record->arena, *list, *count, sizeof *places);
    *list = places;
    *count = places ? *count : 0;
    for (size_t i = 0; i < *count; i++)
        if (!wg_store_place(record, &places[i]))
            return false;
    return places;
}

bool wg_store_chain(WgRecord *record, WgInlineChain *chain) {
    bool inner = store_places(record, &chain->places, &chain->count);
    return store_places(record, &chain->callers, &chain->caller_count) && inner;
}

static bool store_member(WgRecord *record, WgMember *member) {
    if (!member->declaration)
        return wg_store_string(record, &member->name);
    WgDeclaration *copy = wg_arena_copy(&record->arena, member->declaration, 1, sizeof *copy);
    member->declaration = copy;
    return wg_store_string(record, &member->name) && copy && wg_store_declaration(record, copy);
}

bool wg_store_declaration(WgRecord *record, WgDeclaration *declaration) {
    size_t count = declaration->member_count;
    WgMember *members =
        count ? wg_arena_copy(&record->arena, declaration->members, count, sizeof *members) : NULL;
    declaration->members = members;
    declaration->member_count = members ? count : 0;
    bool done = members || !count;
    for (size_t i = 0; done && i < count; i++)
        done = store_member(record, &members[i]);
    return done && wg_store_place(record, &declaration->place) && wg_store_string(record, &declaration->type);
}

const WgSharedVariable *wg_store_part(WgRecord *record, const WgSharedVariable *part) {
    WgSharedVariable *copy = wg_arena_copy(&record->arena, part, 1, sizeof *copy);
    if (!copy || !wg_store_string(record, &copy->name) || !wg_store_declaration(record, &copy->declaration))
        return NULL;
    copy->symbol = copy->name;
    return copy;
}

int wg_compare_strings(const char *a, const char *b) {
    return strcmp(a ? a : "", b ? b : "");
}

int wg_compare_places(WgSourcePlace a, WgSourcePlace b) {
    int order = wg_compare_strings(a.file, b.file);
    order = order ? order : wg_compare_numbers(a.line, b.line);
    return order ? order : wg_compare_numbers(a.column, b.column);
}

static int compare_lists(const WgSourcePlace *a, size_t a_count, const WgSourcePlace *b, size_t b_count) {
    int order = wg_compare_numbers(a_count, b_count);
    for (size_t i = 0; !order && i < a_count; i++)
        order = wg_compare_places(a[i], b[i]);
    return order;
}

int wg_compare_callers(WgInlineChain a, WgInlineChain b) {
    int order = compare_lists(a.callers, a.caller_count, b.callers, b.caller_count);
    return order ? order : wg_compare_numbers(a.call_number, b.call_number);
}

bool wg_is_same_line(WgSourcePlace a, WgSourcePlace b) {
    return a.line == b.line && !wg_compare_strings(a.file, b.file);
}

bool wg_have_same_calling_lines(WgInlineChain a, WgInlineChain b) {
    for (size_t i = 0; a.caller_count == b.caller_count && i < a.caller_count; i++)
        if (!wg_is_same_line(a.callers[i], b.callers[i]))
            return false;
    return a.caller_count == b.caller_count;
}

bool wg_is_same_call(WgSourcePlace a, WgInlineChain a_chain, WgSourcePlace b, WgInlineChain b_chain) {
    return wg_is_same_line(a, b) && !wg_compare_callers(a_chain, b_chain);
}

bool wg_comes_first_in_line(WgSourcePlace a, WgInlineChain a_chain, WgSourcePlace b, WgInlineChain b_chain) {
    if (a.column != b.column)
        return a.column < b.column;
    return compare_lists(a_chain.places, a_chain.count, b_chain.places, b_chain.count) < 0;
}
