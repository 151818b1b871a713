// Changes to source files: applied, or shown as a unified diff.
#pragma once

#include "advice/edit/sources.h"
#include "base/error.h"
#include "base/text.h"

typedef struct WgSourceChange {
    const WgSource *source;
    uint32_t start, end; // the bytes that are replaced
    const char *text;
} WgSourceChange;

typedef struct WgPatch {
    WG_VEC(WgSourceChange) changes; // by file and place; those at one place in the order given
    WgArena arena;
    bool failed;   // memory ran out
    bool overlaps; // two changes claim the same bytes
} WgPatch;         // starts as {0}

// A change that is already there is not repeated: a macro's body, or a header, is reached many times.
void wg_patch_replace(WgPatch *patch, WgSourceSpot start, WgSourceSpot end, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
void wg_patch_add(WgPatch *patch, const WgPatch *other);
void wg_patch_free(WgPatch *patch);

bool wg_patch_touches(const WgPatch *patch, const WgSource *source);
// Appends the file's new text.
void wg_patch_apply(const WgPatch *patch, const WgSource *source, WgText *text);
// The line of the old text on which a line of the new one starts.
uint32_t wg_patch_old_line(const WgPatch *patch, const WgSource *source, uint32_t new_line);

// Replaces each file atomically, or else writes into it, where that alone keeps its owner and its other
// names. Refuses, before it writes any, when one is no longer what was read.
bool wg_patch_write(const WgPatch *patch, const WgSources *sources, WgError *error);

// ---- diff.c ----

// With paths relative to the current folder.
void wg_patch_diff(const WgPatch *patch, const WgSources *sources, WgText *diff);

// ---- wrap.c ----

// Breaks the lines that it makes too long. Afterwards its changes are of whole lines.
void wg_patch_wrap(WgPatch *patch);
