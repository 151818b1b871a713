// The user's source files, byte for byte, and their tokens. Edits are placed by token, in the text as it was
// written and not as the preprocessor leaves it.
#pragma once

#include "base/arena.h"
#include "results/source/tokens.h"

typedef struct WgSource {
    const char *path; // with no symbolic link in it
    const char *text; // ends with a NUL
    size_t size;
    WgSourceTokens tokens;
} WgSource;

// A name by which the compiler reached a file.
typedef struct WgSourceName {
    const char *path; // absolute, and otherwise as spelt
    const WgSource *source;
} WgSourceName;

typedef struct WgSources {
    WG_VEC(WgSource *) files;
    WG_VEC(WgSourceName) names;
    WgArena arena;
} WgSources; // starts as {0}

typedef struct WgSourceSpot {
    const WgSource *source; // NULL outside the user's files
    uint32_t offset;
} WgSourceSpot;

// Finds the file, or adds it with this text. NULL when memory runs out, or the file has gone.
const WgSource *wg_sources_add(WgSources *sources, const char *path, const char *text, size_t size);
// By any of its names; NULL when it is not among them.
const WgSource *wg_sources_find(const WgSources *sources, const char *path);
bool wg_sources_use_name(const WgSources *sources, const char *name);
void wg_sources_free(WgSources *sources);

// The first token that starts at or after the spot, which must have a source; perhaps the WG_SOURCE_END.
const WgSourceToken *wg_spot_token(WgSourceSpot spot);
const WgSourceToken *wg_source_end(const WgSource *source);
WgSourceSpot wg_token_start(const WgSource *source, const WgSourceToken *token);
WgSourceSpot wg_token_end(const WgSource *source, const WgSourceToken *token);

static inline bool wg_same_spot(WgSourceSpot a, WgSourceSpot b) {
    return a.source == b.source && a.offset == b.offset;
}

// From 1.
uint32_t wg_spot_line(WgSourceSpot spot);
// Past any byte order mark.
WgSourceSpot wg_line_start(WgSourceSpot spot);
// Before the \r\n or \n.
WgSourceSpot wg_line_end(WgSourceSpot spot);
// "\r\n" or "\n", as the spot's line has it.
const char *wg_line_ending(WgSourceSpot spot);
// How many blanks start the spot's line.
uint32_t wg_line_indent(WgSourceSpot spot);

// Relative to the current folder, as a patch names it. NULL when memory runs out.
const char *wg_source_relative_path(const WgSource *source, WgArena *arena);
