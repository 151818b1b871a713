// What the files behind rewrite.h share.
#pragma once

#include "advice/edit/parts.h"
#include "advice/edit/spelling.h"

// A helper that is in the patch.
typedef struct WgHelper {
    const WgUsage *owner;
    const char *index;  // the first of the owner's names
    const WgNode *user; // the declaration before which it stands
    char *code;         // to be freed
} WgHelper;

typedef WG_VEC(WgHelper) WgHelpers;

// The names that an array's edit may add, which nothing in the program has. If another array's edit has them
// too, this one is refused unless that one's helpers serve it.
typedef struct WgHelperNames {
    const char *index;   // node_index(i), for a flat array; padded(i, width), for one that is read by pitch
    const char *element; // tile_at(tile, row, column)
    const char *padded;  // a struct derived from the element's
    WgHelpers *written;  // NULL for a draft
} WgHelperNames;

typedef struct WgRewriter {
    WgPatch *patch;
    const WgUsage *usage;
    const WgPitches *pitches; // where that is read by pitch
    const WgArray *array;
    const WgLayout *layout;
    WgHelperNames names;
    bool has_parts;      // some element is found by where a pointer into the array has it
    uint32_t joined_run; // elements that the assembler joins and the layout keeps together
    bool has_steps;      // some index was split in two
    WgRefusal refusal;
} WgRewriter;

#define WG_NOT_SPELT "a macro or a typedef hides the brackets that would have to change"

// Gives false, for `return wg_refuse(...)`.
static inline bool wg_refuse(WgRewriter *rewriter, const WgNode *node, const char *reason) {
    rewriter->refusal = (WgRefusal){reason, node};
    return false;
}

static inline bool wg_find_dimension(WgRewriter *rewriter, const WgNode *declaration, uint32_t from_end,
                                     WgSpelling *dimension) {
    return wg_spell_dimension(declaration, from_end, dimension) ||
           wg_refuse(rewriter, declaration, WG_NOT_SPELT);
}

// ---- flat.c ----

bool wg_call_index_helper(WgRewriter *rewriter, const WgElementUse *use);
bool wg_move_flat(WgRewriter *rewriter);
bool wg_swizzle_each_row(WgRewriter *rewriter);

// ---- helpers.c ----

// How many of an element's last subscripts its helper takes.
uint32_t wg_helper_subscripts(const WgRewriter *rewriter);
// Each defines one of `names`, before the first code that uses it.
bool wg_define_index_helper(WgRewriter *rewriter);
bool wg_define_pitch_helper(WgRewriter *rewriter);
bool wg_define_element_helper(WgRewriter *rewriter);
bool wg_define_linear_helper(WgRewriter *rewriter);
bool wg_define_row_helper(WgRewriter *rewriter);
bool wg_define_padded_struct(WgRewriter *rewriter);

// ---- joins.c ----

// For a skew or a swizzle.
uint32_t wg_joined_run(const WgRewriter *rewriter);
// Where the element is one of a joined access, `a + step + b` becomes `a + b, step`. `may_be_all` allows
// `0, step`.
void wg_keep_joined(WgRewriter *rewriter, const WgElementUse *use, WgSpelling index, bool may_be_all);

// ---- structs.c ----

bool wg_pad_struct(WgRewriter *rewriter);

// ---- widen.c ----

bool wg_widen_rows(WgRewriter *rewriter);

// ---- sizes.c ----

// Each gives dynamic memory its new size, wherever the kernel is launched: the second for longer rows in
// parts.
bool wg_resize_launches(WgRewriter *rewriter);
bool wg_grow_launches(WgRewriter *rewriter);
// Against a layout that could make a launch fail which fitted, on any input.
WgRefusal wg_check_launches(const WgUsage *usage, const WgRecordedArray *recorded, const WgLayout *layout);
