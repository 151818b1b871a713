// A file of suppressions, one a line:
//
//     race,barrier  kernel="reduce<float, *"  file=legacy/*.cu  # why
#include "banks/nearest.h"
#include "base/file.h"
#include "results/finish/suppress.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FILE_BYTES = 16 << 20, MAX_SHOWN = 60 };

uint32_t wg_suppression_kinds(const char *word, size_t length) {
    for (WgFindingKind kind = 0; kind < WG_FINDING_KIND_COUNT; kind++)
        if (strlen(wg_finding_kind_name(kind)) == length && !memcmp(wg_finding_kind_name(kind), word, length))
            return 1u << kind;
    return length == 1 && *word == '*' ? UINT32_MAX : 0;
}

static const char *nearest_kind(const char *word, size_t length) {
    WgNearest nearest = {.wrong = word, .length = length < MAX_SHOWN ? length : MAX_SHOWN};
    for (WgFindingKind kind = 0; kind < WG_FINDING_KIND_COUNT; kind++)
        wg_nearest_offer(&nearest, wg_finding_kind_name(kind));
    return nearest.best;
}

static bool parse_number(const char *text, int base, uint64_t limit, uint64_t *number) {
    char *end;
    errno = 0;
    *number = strtoull(text, &end, base);
    return !errno && !*end && *text != '-' && *number && *number <= limit;
}

static bool set_field(WgSuppression *suppression, const char *name, const char *value, WgError *error) {
    uint64_t number;
    if (!*value)
        return WG_FAIL(error, "`%.60s=` has no value", name);
    if (!strcmp(name, "file")) {
        suppression->file = value;
    } else if (!strcmp(name, "kernel")) {
        suppression->kernel = value;
    } else if (!strcmp(name, "variable")) {
        suppression->variable = value;
    } else if (!strcmp(name, "space")) {
        suppression->spaces = 0;
        for (WgFindingSpace space = 0; space < WG_FINDING_SPACE_COUNT; space++)
            suppression->spaces |= (uint32_t)!strcmp(value, wg_finding_space_name(space)) << space;
        if (!suppression->spaces)
            return WG_FAIL(error, "`%.60s` is no space; there are shared, global and local", value);
    } else if (!strcmp(name, "line")) {
        if (!parse_number(value, 10, UINT32_MAX, &number))
            return WG_FAIL(error, "`%.60s` is no line number", value);
        suppression->line = (uint32_t)number;
    } else if (!strcmp(name, "fingerprint")) {
        if (!parse_number(value, 16, UINT64_MAX, &suppression->fingerprint))
            return WG_FAIL(error, "`%.60s` is no fingerprint: that is 16 hexadecimal digits", value);
    } else {
        return WG_FAIL(error,
                       "unknown field `%.60s`; there are file, line, kernel, variable, space and fingerprint",
                       name);
    }
    return true;
}

// Cuts the field at `*cursor` out of the line, in place.
static bool parse_field(WgSuppression *suppression, char **cursor, char *equals, WgError *error) {
    bool quoted = equals[1] == '"';
    char *name = *cursor, *value = equals + 1 + quoted, *end = value + strcspn(value, quoted ? "\"" : " \t");
    if (quoted && !*end)
        return WG_FAIL(error, "a quotation mark is not closed");
    *cursor = end + (*end != '\0');
    *equals = *end = '\0';
    return set_field(suppression, name, value, error);
}

static bool parse_words(WgSuppression *suppression, char *cursor, WgError *error) {
    while (cursor += strspn(cursor, " \t,"), *cursor && *cursor != '#') {
        size_t length = strcspn(cursor, " \t,=");
        if (cursor[length] == '=') {
            if (!suppression->kinds)
                return WG_FAIL(error, "a pattern starts with a kind of finding, or with *");
            if (!parse_field(suppression, &cursor, cursor + length, error))
                return false;
        } else if (wg_suppression_kinds(cursor, length)) {
            suppression->kinds |= wg_suppression_kinds(cursor, length);
            cursor += length;
        } else if (suppression->kinds) {
            return WG_FAIL(error, "`%.*s` is neither a kind nor a field such as file=GLOB or kernel=\"GLOB\"",
                           (int)(length < MAX_SHOWN ? length : MAX_SHOWN), cursor);
        } else {
            return WG_FAIL(error, "unknown kind `%.*s`; did you mean `%s`?",
                           (int)(length < MAX_SHOWN ? length : MAX_SHOWN), cursor,
                           nearest_kind(cursor, length));
        }
    }
    return true;
}

static bool parse_line(WgSuppressions *suppressions, WgSourcePlace origin, const char *line, WgError *error) {
    line += strspn(line, " \t");
    size_t length = strcspn(line, "\n");
    WgSuppression suppression = {.text = wg_arena_strndup(&suppressions->arena, line, length),
                                 .origin = origin};
    char *words = wg_arena_strndup(&suppressions->arena, line, length);
    if (!words || !suppression.text)
        return wg_out_of_memory(error);
    WgError cause;
    if (!parse_words(&suppression, words, &cause))
        return WG_FAIL(error, "%s:%u: %s", origin.file, origin.line, cause.message);
    return !suppression.kinds || WG_PUSH(&suppressions->list, suppression) || wg_out_of_memory(error);
}

// A record splits and decodes the text, so that patterns are read exactly as the sources are.
bool wg_suppressions_parse(WgSuppressions *suppressions, const char *path, const char *bytes, size_t size,
                           WgError *error) {
    WgRecord holder = {0};
    const char *file = wg_arena_strdup(&suppressions->arena, path);
    bool done = (file && wg_record_source(&holder, path, bytes, size)) || wg_out_of_memory(error);
    for (size_t i = 0; done && i < holder.sources.items[0]->line_count; i++)
        done = parse_line(suppressions, (WgSourcePlace){file, (uint32_t)i + 1, 0},
                          holder.sources.items[0]->lines[i], error);
    wg_record_free(&holder);
    return done;
}

bool wg_suppressions_read(WgSuppressions *suppressions, const char *path, WgError *error) {
    WgText text = {0};
    bool done = wg_file_read(path, MAX_FILE_BYTES, &text, error) &&
                wg_suppressions_parse(suppressions, path, wg_text_string(&text), text.count, error);
    wg_text_free(&text);
    return done;
}

void wg_suppressions_free(WgSuppressions *suppressions) {
    free(suppressions->list.items);
    wg_arena_free(&suppressions->arena);
    *suppressions = (WgSuppressions){0};
}
