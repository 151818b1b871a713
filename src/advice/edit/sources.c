// Keeps source files, and finds tokens and lines in them.
#include "advice/edit/sources.h"

#include "base/text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static uint32_t mark_length(const char *text) {
    return strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

const WgSource *wg_sources_find(const WgSources *sources, const char *path) {
    char real[PATH_MAX];
    bool exists = realpath(path, real);
    for (size_t i = 0; exists && i < sources->files.count; i++)
        if (strcmp(sources->files.items[i]->path, real) == 0)
            return sources->files.items[i];
    return NULL;
}

static const WgSource *add_file(WgSources *sources, const char *path, const char *text, size_t size) {
    char real[PATH_MAX];
    WgSource *source = wg_arena_alloc(&sources->arena, 1, sizeof *source);
    char *copy = wg_arena_alloc(&sources->arena, size + 1, 1);
    if (!source || !copy || !realpath(path, real) || !WG_PUSH(&sources->files, source))
        return NULL;
    memcpy(copy, text, size);
    *source = (WgSource){.path = wg_arena_strdup(&sources->arena, real), .text = copy, .size = size};
    return source->path && wg_source_tokenize(copy + mark_length(copy), &source->tokens) ? source : NULL;
}

const WgSource *wg_sources_add(WgSources *sources, const char *path, const char *text, size_t size) {
    char folder[PATH_MAX] = "";
    if (*path != '/' && !getcwd(folder, sizeof folder))
        return NULL;
    WgSourceName name = {wg_arena_printf(&sources->arena, "%s%s%s", folder, *folder ? "/" : "", path),
                         wg_sources_find(sources, path)};
    if (!name.source)
        name.source = add_file(sources, path, text, size);
    return name.path && name.source && WG_PUSH(&sources->names, name) ? name.source : NULL;
}

bool wg_sources_use_name(const WgSources *sources, const char *name) {
    for (size_t i = 0; i < sources->files.count; i++)
        for (const WgSourceToken *token = sources->files.items[i]->tokens.items; token->kind != WG_SOURCE_END;
             token++)
            if (wg_source_is(token, name))
                return true;
    return false;
}

void wg_sources_free(WgSources *sources) {
    for (size_t i = 0; i < sources->files.count; i++)
        free(sources->files.items[i]->tokens.items);
    free((void *)sources->files.items);
    free(sources->names.items);
    wg_arena_free(&sources->arena);
    *sources = (WgSources){0};
}

// ---- Tokens ----

const WgSourceToken *wg_source_end(const WgSource *source) {
    return &source->tokens.items[source->tokens.count - 1];
}

const WgSourceToken *wg_spot_token(WgSourceSpot spot) {
    const WgSourceToken *low = spot.source->tokens.items, *high = wg_source_end(spot.source);
    while (low < high) {
        const WgSourceToken *middle = low + (high - low) / 2;
        if (middle->text < spot.source->text + spot.offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

WgSourceSpot wg_token_start(const WgSource *source, const WgSourceToken *token) {
    return (WgSourceSpot){source, token->text - source->text};
}

WgSourceSpot wg_token_end(const WgSource *source, const WgSourceToken *token) {
    return (WgSourceSpot){source, token->text + token->length - source->text};
}

// ---- Lines ----

uint32_t wg_spot_line(WgSourceSpot spot) {
    uint32_t line = 1;
    for (uint32_t i = 0; i < spot.offset; i++)
        line += spot.source->text[i] == '\n';
    return line;
}

WgSourceSpot wg_line_start(WgSourceSpot spot) {
    while (spot.offset > mark_length(spot.source->text) && spot.source->text[spot.offset - 1] != '\n')
        spot.offset--;
    return spot;
}

WgSourceSpot wg_line_end(WgSourceSpot spot) {
    spot.offset += strcspn(spot.source->text + spot.offset, "\r\n");
    return spot;
}

const char *wg_line_ending(WgSourceSpot spot) {
    return spot.source->text[wg_line_end(spot).offset] == '\r' ? "\r\n" : "\n";
}

uint32_t wg_line_indent(WgSourceSpot spot) {
    return strspn(spot.source->text + wg_line_start(spot).offset, " \t");
}

const char *wg_source_relative_path(const WgSource *source, WgArena *arena) {
    char folder[PATH_MAX];
    if (!getcwd(folder, sizeof folder))
        return source->path;
    WgText path = {0};
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    while (length && (strncmp(source->path, folder, length) != 0 || source->path[length] != '/')) {
        wg_text_add(&path, "../");
        while (folder[--length] != '/') {
        }
    }
    wg_text_add(&path, source->path + length + 1);
    const char *result = path.failed ? NULL : wg_arena_strdup(arena, path.items);
    wg_text_free(&path);
    return result;
}
