// Source places: .file, .loc with its inline chains, and the strings that name inlined functions.
#include "base/bits.h"
#include "isa/ptx/parser/parser.h"

#include <stdlib.h>

typedef struct Position {
    uint32_t file, line, column;
} Position;

// It has no padding, since it is a key.
typedef struct DraftKey {
    const struct WgDraftPlace *caller;
    const char *file_name;      // from one of Triton's comments, in place of the file's number
    const char *function_label; // in .debug_str
    uint32_t function_offset;
    Position position;
} DraftKey;

// Until their text ends, instructions point at drafts instead of places.
typedef struct WgDraftPlace {
    DraftKey key;
    uint32_t depth;
    const WgPlace *final;
} Draft;

static uint32_t parse_number(WgParser *p, const char *what) {
    return (uint32_t)wg_ptx_integer(p, what, UINT32_MAX);
}

static const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

// .file 1 ["folder"] "name" [, time, size]
void wg_ptx_file(WgParser *p) {
    WgPlaces *places = &p->places;
    uint32_t number = parse_number(p, "a file's number");
    const char *path = wg_ptx_string(p);
    if (p->token.kind == WG_TOKEN_STRING) {
        const char *name = wg_ptx_string(p);
        path = name[0] == '/' ? name : wg_arena_printf(&p->scratch, "%s/%s", path, name);
        if (!path)
            wg_ptx_out_of_memory(p);
    }
    while (wg_ptx_accept(p, ','))
        wg_ptx_integer(p, "a file's time or size", UINT64_MAX);
    path = wg_ptx_intern(p, wg_slice_of(path));
    wg_ptx_put(p, &places->files, &number, sizeof number, path);
    const char *base = base_name(path);
    if (!wg_map_get(&places->file_by_basename, base, strlen(base)))
        wg_ptx_put(p, &places->file_by_basename, base, strlen(base), path);
}

static const Draft *draft_for(WgParser *p, DraftKey key) {
    WgPlaces *places = &p->places;
    // Recursive inlining is ambiguous in PTX and could make a chain grow with each line.
    if (key.caller && key.caller->depth == WG_PTX_MAX_NESTING)
        key.caller = key.caller->key.caller;
    Draft *draft = wg_map_get(&places->draft_by_key, &key, sizeof key);
    if (!draft) {
        draft = wg_ptx_alloc(p, &p->scratch, 1, sizeof *draft);
        *draft = (Draft){.key = key, .depth = key.caller ? key.caller->depth + 1 : 1};
        wg_ptx_put(p, &places->draft_by_key, &key, sizeof key, draft);
        WG_PTX_PUSH(p, &places->drafts, draft);
    }
    return draft;
}

static Position parse_position(WgParser *p) {
    Position position = {.file = parse_number(p, "a file's number")};
    position.line = parse_number(p, "a line number");
    position.column = parse_number(p, "a column");
    return position;
}

// `inlined_at` gives only a position. The rest of the chain is that of the latest .loc at that position.
static const Draft *parse_caller(WgParser *p) {
    Position position = parse_position(p);
    const Draft *latest = wg_map_get(&p->places.latest_at, &position, sizeof position);
    return latest ? latest : draft_for(p, (DraftKey){.position = position});
}

static void parse_inlining(WgParser *p, DraftKey *key) {
    if (wg_ptx_accept_text(p, "inlined_at")) {
        key->caller = parse_caller(p);
    } else if (wg_ptx_accept_text(p, "function_name")) {
        key->function_label = wg_ptx_intern(p, p->token.text);
        if (!wg_ptx_accept(p, WG_TOKEN_DIRECTIVE))
            wg_ptx_word(p, "a label");
        key->function_offset = (uint32_t)wg_ptx_offset(p);
    } else {
        wg_ptx_expected(p, "`function_name` or `inlined_at`");
    }
}

// Removes `:123` from the end of `text`.
static bool strip_number(WgSlice *text, uint32_t *number) {
    const char *colon = memrchr(text->start, ':', text->length);
    if (!colon || colon[1] < '0' || colon[1] > '9')
        return false;
    *number = (uint32_t)strtoul(colon + 1, NULL, 10);
    text->length = (size_t)(colon - text->start);
    return true;
}

// Triton gives callers only in a comment, outermost last: // inner.py:1:2 @[ middle.py:3:4 @[ outer.py:5:6 ]
// ]
static const Draft *callers_in_comment(WgParser *p, WgSlice comment) {
    const Draft *caller = NULL;
    for (size_t at = comment.length; at >= 3; at--) {
        if (memcmp(comment.start + at - 3, "@[ ", 3) != 0)
            continue;
        WgSlice entry = {comment.start + at, comment.length - at};
        DraftKey key = {.caller = caller};
        // A column of 0 is left out.
        if (!strip_number(&entry, &key.position.column))
            return caller;
        if (!strip_number(&entry, &key.position.line))
            key.position = (Position){.line = key.position.column};
        key.file_name = wg_ptx_intern(p, entry);
        caller = draft_for(p, key);
        comment.length = at - 3;
    }
    return caller;
}

static WgSlice rest_of_line(const WgParser *p) {
    WgSlice gap = {p->previous_end, (size_t)(p->token.text.start - p->previous_end)};
    const char *end = memchr(gap.start, '\n', gap.length);
    return (WgSlice){gap.start, end ? (size_t)(end - gap.start) : gap.length};
}

// Where the code of an inlined call first starts, nvcc gives the call a .loc with no instruction of its own.
// Text that was rebuilt from a line table does so at every .loc, and has no columns.
static bool opens_call(const WgPlaces *places, const DraftKey *key) {
    return key->caller && key->caller == places->unused && key->caller->key.position.column &&
           key->position.line;
}

uint8_t wg_ptx_take_opened_calls(WgParser *p) {
    uint8_t count = p->places.unused ? p->places.opened_calls : 0;
    p->places.unused = NULL;
    return count;
}

void wg_ptx_loc(WgParser *p) {
    wg_ptx_next(p);
    DraftKey key = {.position = parse_position(p)};
    while (wg_ptx_accept(p, ','))
        parse_inlining(p, &key);
    p->places.opened_calls = opens_call(&p->places, &key) ? p->places.opened_calls + 1 : 0;
    if (!key.caller)
        key.caller = callers_in_comment(p, rest_of_line(p));
    // When nvcc comes back from line 0 to the place before it, it leaves out where that was inlined.
    const Draft *current = (const Draft *)p->places.current;
    if (p->places.at_line_zero && !key.caller && current &&
        memcmp(&current->key.position, &key.position, sizeof key.position) == 0)
        key = current->key;
    p->places.at_line_zero = !key.position.line;
    const Draft *draft = p->places.unused = draft_for(p, key);
    wg_ptx_put(p, &p->places.latest_at, &key.position, sizeof key.position, draft);
    // Line 0 marks code that the compiler made or merged. It stays with the line before it.
    if (key.position.line)
        p->places.current = (const WgPlace *)draft;
}

static void parse_strings(WgParser *p) {
    WgPlaces *places = &p->places;
    wg_ptx_expect(p, '{');
    for (; !wg_ptx_accept(p, '}'); wg_ptx_next(p)) {
        WgToken token = p->token;
        if (token.kind == WG_TOKEN_END)
            wg_ptx_expected(p, "`}`");
        if (token.kind == WG_TOKEN_INTEGER)
            WG_PTX_PUSH(p, &places->strings, (char)token.value);
        else if (token.kind == WG_TOKEN_WORD)
            wg_ptx_put(p, &places->string_labels, token.text.start, token.text.length,
                       (void *)(uintptr_t)places->strings.count);
    }
}

void wg_ptx_section(WgParser *p) {
    if (wg_ptx_accept_text(p, ".debug_str")) {
        parse_strings(p);
        return;
    }
    if (!wg_ptx_accept(p, WG_TOKEN_DIRECTIVE))
        wg_ptx_expected(p, "a section's name");
    while (wg_ptx_accept(p, WG_TOKEN_DIRECTIVE))
        continue;
    wg_ptx_skip_braces(p);
}

static const char *function_of(WgParser *p, const DraftKey *key) {
    enum { LONGEST_NAME = 1 << 16 };
    const WgPlaces *places = &p->places;
    if (!key->function_label)
        return NULL;
    // The label may also be the section's own name, which is its start.
    size_t start =
        (uintptr_t)wg_map_get(&places->string_labels, key->function_label, strlen(key->function_label));
    start += key->function_offset;
    if (start >= places->strings.count)
        return NULL;
    const char *name = places->strings.items + start;
    return wg_ptx_intern(p,
                         (WgSlice){name, strnlen(name, WG_MIN(places->strings.count - start, LONGEST_NAME))});
}

static const char *file_of(const WgPlaces *places, const DraftKey *key) {
    if (!key->file_name)
        return wg_map_get(&places->files, &key->position.file, sizeof key->position.file);
    const char *base = base_name(key->file_name);
    const char *path = wg_map_get(&places->file_by_basename, base, strlen(base));
    return path && key->file_name[0] != '/' ? path : key->file_name;
}

// NULL when no .file gives the file's name.
static const WgPlace *final_place(WgParser *p, const DraftKey *key) {
    WgPlace place = {.file = file_of(&p->places, key),
                     .line = key->position.line,
                     .column = key->position.column,
                     .function = function_of(p, key),
                     .inlined_at = key->caller ? key->caller->final : NULL};
    if (!place.file || !place.line)
        return place.inlined_at;
    const WgPlace *final = wg_map_get(&p->places.final_by_key, &place, sizeof place);
    if (!final) {
        final = wg_ptx_keep(p, &place, 1, sizeof place);
        wg_ptx_put(p, &p->places.final_by_key, &place, sizeof place, final);
    }
    return final;
}

static void forget_text(WgPlaces *places) {
    wg_map_free(&places->draft_by_key);
    wg_map_free(&places->latest_at);
    wg_map_free(&places->files);
    wg_map_free(&places->file_by_basename);
    wg_map_free(&places->string_labels);
    places->drafts.count = places->strings.count = 0;
}

void wg_ptx_finish_places(WgParser *p) {
    for (size_t i = 0; i < p->places.drafts.count; i++)
        p->places.drafts.items[i]->final = final_place(p, &p->places.drafts.items[i]->key);
    for (size_t i = 0; i < p->functions.count; i++) {
        const WgFunction *function = &p->functions.items[i]->function;
        for (uint32_t j = 0; function->source == p->source && j < function->instruction_count; j++) {
            WgInstruction *instruction = (WgInstruction *)&function->instructions[j];
            if (instruction->place)
                instruction->place = ((const Draft *)instruction->place)->final;
        }
    }
    forget_text(&p->places);
}

void wg_ptx_free_places(WgPlaces *places) {
    forget_text(places);
    wg_map_free(&places->final_by_key);
    free((void *)places->drafts.items);
    free(places->strings.items);
}
