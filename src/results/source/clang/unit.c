#include "results/source/clang/unit.h"

#include "base/demangle.h"
#include "results/record/unicode.h"

#include <stdlib.h>
#include <string.h>

typedef struct Collector {
    WG_VEC(WgClangCursor) cursors;
    bool failed;
} Collector;

static int collect(WgClangCursor cursor, WgClangCursor parent, void *context) {
    (void)parent;
    Collector *collector = context;
    collector->failed |= !WG_PUSH(&collector->cursors, cursor);
    return WG_CLANG_NEXT_SIBLING;
}

WgCursors wg_tu_children(WgTranslationUnit *unit, WgClangCursor cursor) {
    Collector collector = {0};
    unit->clang.visitChildren(cursor, collect, &collector);
    size_t count = collector.cursors.count;
    const WgClangCursor *items =
        count ? wg_arena_copy(&unit->arena, collector.cursors.items, count, sizeof *items) : NULL;
    unit->failed |= collector.failed || (count && !items);
    free(collector.cursors.items);
    return (WgCursors){items, items ? count : 0};
}

bool wg_tu_has_child(WgTranslationUnit *unit, WgClangCursor cursor, int kind) {
    WgCursors children = wg_tu_children(unit, cursor);
    for (size_t i = 0; i < children.count; i++)
        if (children.items[i].kind == kind)
            return true;
    return false;
}

const char *wg_tu_string(WgTranslationUnit *unit, WgClangString string) {
    const char *copy = wg_arena_strdup(&unit->arena, unit->clang.getCString(string) ?: "");
    unit->clang.disposeString(string);
    unit->failed |= !copy;
    return copy ?: "";
}

json_t *wg_tu_keep(WgTranslationUnit *unit, json_t *value) {
    bool is_kept = !json_array_append_new(unit->kept, value);
    unit->failed |= !is_kept;
    return is_kept ? value : NULL;
}

json_t *wg_json_bytes(const char *bytes) {
    WgText text = {0};
    wg_unicode_add_bytes(&text, bytes, strlen(bytes));
    json_t *string = text.failed ? NULL : json_string(wg_text_string(&text));
    wg_text_free(&text);
    return string;
}

const char *wg_tu_name(WgTranslationUnit *unit, WgClangCursor cursor) {
    return wg_tu_string(unit, unit->clang.getCursorSpelling(cursor));
}

const char *wg_tu_full_name(WgTranslationUnit *unit, WgClangCursor declaration) {
    const char *name =
        wg_demangle(wg_tu_string(unit, unit->clang.Cursor_getMangling(declaration)), &unit->arena);
    unit->failed |= !name;
    return name ?: "";
}

WgLineRange wg_tu_line(const WgTranslationUnit *unit, WgClangLocation location) {
    void *file;
    unsigned line;
    unit->clang.getExpansionLocation(location, &file, &line, NULL, NULL);
    for (uint32_t i = 0; i < unit->files.count; i++)
        if (unit->files.items[i].file == file)
            return (WgLineRange){i, line, line};
    return (WgLineRange){UINT32_MAX, line, line};
}

WgLineRange wg_tu_lines(const WgTranslationUnit *unit, WgClangCursor cursor) {
    WgClangRange extent = unit->clang.getCursorExtent(cursor);
    WgLineRange lines = wg_tu_line(unit, unit->clang.getRangeStart(extent));
    unsigned last; // the end of a macro's arguments, not of its name
    unit->clang.getFileLocation(unit->clang.getRangeEnd(extent), NULL, &last, NULL, NULL);
    lines.last = last > lines.first ? last : lines.first;
    return lines;
}

bool wg_tu_is_own(const WgTranslationUnit *unit, WgClangCursor cursor) {
    uint32_t file = wg_tu_line(unit, unit->clang.getCursorLocation(cursor)).file;
    return file != UINT32_MAX && !unit->files.items[file].is_library;
}

static bool overlap(WgLineRange a, WgLineRange b) {
    return a.file == b.file && a.first <= b.last && b.first <= a.last;
}

const char *wg_tu_doubt_in(const WgTranslationUnit *unit, WgClangCursor function) {
    WgLineRange lines = wg_tu_lines(unit, function);
    for (size_t i = 0; i < unit->doubts.count; i++)
        if (overlap(unit->doubts.items[i].lines, lines))
            return unit->doubts.items[i].words;
    return NULL;
}

bool wg_tu_is_switched(const WgTranslationUnit *unit, WgClangCursor cursor) {
    WgLineRange lines = wg_tu_lines(unit, cursor);
    for (size_t i = 0; i < unit->switched.count; i++)
        if (overlap(unit->switched.items[i], lines))
            return true;
    return false;
}
