// Takes an index apart into whole rows and the rest: `(stage * Rows + y) * Pitch + x + 1` is one term of rows
// and two of columns. It looks through locals, and through factors such as `sizeof(half)`.
#pragma once

#include "advice/edit/ranges.h"

enum { WG_MAX_TERM_LOCALS = 4 };

typedef struct WgIndexTerm {
    enum {
        WG_TERM_COLUMN,
        WG_TERM_PITCH,    // `node` is the pitch, or a constant multiple of it; alone or as a factor
        WG_TERM_MULTIPLE, // `node` is some multiple of the pitch
    } kind;
    const WgNode *node;
    double bytes;                             // for each unit of it; negative where it is subtracted
    const WgNode *locals[WG_MAX_TERM_LOCALS]; // the NAMEs in whose definitions it was found
    uint32_t local_count;
} WgIndexTerm;

typedef WG_VEC(WgIndexTerm) WgIndexTerms;
typedef WG_VEC(uint64_t) WgIdentities;

typedef struct WgSplitter {
    WgRangeScope *scope; // for the size of a type that a template chooses
    const WgNode *pitch;
    uint32_t unit_bytes;        // in which the pitch counts
    const WgIdentities *closed; // locals whose definitions must stay as they are
    WgIndexTerms terms;
    bool failed; // memory ran out
} WgSplitter;

// Replaces the terms with those of `index`, which counts in units of so many bytes.
void wg_split_index(WgSplitter *splitter, const WgNode *index, double bytes);
// Whether all are of rows; so are those of `0`.
bool wg_is_whole_rows(const WgIndexTerms *terms);
// Whether the node has text of its own: it is in no macro's definition, and no macro repeats it.
bool wg_has_own_text(const WgNode *node);
