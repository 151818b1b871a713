// Writes a patch as a unified diff. The changes say which old line each new one comes from, so nothing is
// searched.
#include "advice/edit/patch.h"
#include "base/bits.h"

#include <stdlib.h>
#include <string.h>

enum { CONTEXT_LINES = 3 };

typedef struct Line {
    char sign; // ' ', '-' or '+'
    const char *text;
    size_t length; // with its line end, if it has one
} Line;

typedef WG_VEC(Line) Lines;

typedef struct Span {
    const char *start, *end;
} Span;

static size_t first_line_length(Span span) {
    const char *newline = memchr(span.start, '\n', span.end - span.start);
    return (newline ? newline + 1 : span.end) - span.start;
}

static bool add_lines(Lines *lines, char sign, Span span) {
    for (size_t length; span.start < span.end; span.start += length) {
        length = first_line_length(span);
        if (!WG_PUSH(lines, (Line){sign, span.start, length}))
            return false;
    }
    return true;
}

// Some whole lines and what they become. When lines were only put before them, they are unchanged.
static bool add_difference(Lines *lines, Span old, Span new) {
    size_t old_size = old.end - old.start, new_size = new.end - new.start;
    const char *kept = new.end - WG_MIN(old_size, new_size);
    if (new_size > old_size && kept[-1] == '\n' && memcmp(kept, old.start, old_size) == 0)
        return add_lines(lines, '+', (Span){new.start, kept}) && add_lines(lines, ' ', old);
    return add_lines(lines, '-', old) && add_lines(lines, '+', new);
}

static const char *start_of_line(const char *text, const char *at) {
    while (at > text && at[-1] != '\n')
        at--;
    return at;
}

static const char *after_line(const WgSource *source, uint32_t offset) {
    Span rest = {source->text + offset, source->text + source->size};
    return rest.start + first_line_length(rest);
}

static bool compare_file(const WgPatch *patch, const WgSource *source, const char *new_text, Lines *lines) {
    const WgSourceChange *change = patch->changes.items, *end = change + patch->changes.count;
    while (change->source != source)
        change++;
    const char *copied = source->text;
    ptrdiff_t growth = 0;
    while (change < end && change->source == source) {
        Span old = {start_of_line(source->text, source->text + change->start), NULL};
        Span new = {new_text + (old.start - source->text) + growth, NULL};
        do {
            growth += (ptrdiff_t)strlen(change->text) - (ptrdiff_t)(change->end - change->start);
            old.end = after_line(source, change++->end);
        } while (change < end && change->source == source && source->text + change->start < old.end);
        new.end = new_text + (old.end - source->text) + growth;
        if (!add_lines(lines, ' ', (Span){copied, old.start}) || !add_difference(lines, old, new))
            return false;
        copied = old.end;
    }
    return add_lines(lines, ' ', (Span){copied, source->text + source->size});
}

static size_t count_except(const Line *first, const Line *end, char sign) {
    size_t count = 0;
    for (; first < end; first++)
        count += first->sign != sign;
    return count;
}

static void add_line(WgText *diff, const Line *line) {
    wg_text_append(diff, &line->sign, 1);
    wg_text_append(diff, line->text, line->length);
    if (line->text[line->length - 1] != '\n')
        wg_text_add(diff, "\n\\ No newline at end of file\n");
}

// Adjacent changed lines, the old ones first. Gives the line after them.
static const Line *add_changed(WgText *diff, const Line *first, const Line *end) {
    const Line *line = first;
    for (const char *sign = "-+"; *sign; sign++)
        for (line = first; line < end && line->sign != ' '; line++)
            if (line->sign == *sign)
                add_line(diff, line);
    return line;
}

static void add_hunk(WgText *diff, const Line *all, const Line *first, const Line *end) {
    wg_text_printf(diff, "@@ -%zu,%zu +%zu,%zu @@\n", count_except(all, first, '+') + 1,
                   count_except(first, end, '+'), count_except(all, first, '-') + 1,
                   count_except(first, end, '-'));
    while (first < end)
        if (first->sign == ' ')
            add_line(diff, first++);
        else
            first = add_changed(diff, first, end);
}

static void add_hunks(WgText *diff, const Lines *lines) {
    for (size_t first = 0; first < lines->count; first++) {
        if (lines->items[first].sign == ' ')
            continue;
        size_t last = first;
        for (size_t next = first; next < lines->count && next <= last + 2 * CONTEXT_LINES + 1; next++)
            last = lines->items[next].sign == ' ' ? last : next;
        add_hunk(diff, lines->items, &lines->items[first - WG_MIN(first, CONTEXT_LINES)],
                 &lines->items[WG_MIN(last + CONTEXT_LINES + 1, lines->count)]);
        first = last;
    }
}

// As git writes names: quoted when they hold odd characters, and closed by a tab when they hold a space.
static void add_name(WgText *diff, const char *lead, const char *prefix, const char *path) {
    WgText escaped = {0};
    for (const char *at = path; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '"' || *at == '\\' || *at == '\x7f')
            wg_text_printf(&escaped, "\\%03o", *at);
        else
            wg_text_append(&escaped, at, 1);
    const char *quote = escaped.count > strlen(path) ? "\"" : "";
    wg_text_printf(diff, "%s %s%s%s%s%s\n", lead, quote, prefix, wg_text_string(&escaped), quote,
                   strchr(path, ' ') ? "\t" : "");
    diff->failed |= escaped.failed;
    wg_text_free(&escaped);
}

static void add_file(const WgPatch *patch, const WgSource *source, WgText *diff) {
    WgArena arena = {0};
    WgText new_text = {0};
    Lines lines = {0};
    const char *path = wg_source_relative_path(source, &arena);
    wg_patch_apply(patch, source, &new_text);
    if (path && !new_text.failed && compare_file(patch, source, new_text.items, &lines)) {
        add_name(diff, "---", "a/", path);
        add_name(diff, "+++", "b/", path);
        add_hunks(diff, &lines);
    } else {
        diff->failed = true;
    }
    free(lines.items);
    wg_text_free(&new_text);
    wg_arena_free(&arena);
}

void wg_patch_diff(const WgPatch *patch, const WgSources *sources, WgText *diff) {
    for (size_t i = 0; i < sources->files.count; i++)
        if (wg_patch_touches(patch, sources->files.items[i]))
            add_file(patch, sources->files.items[i], diff);
}
