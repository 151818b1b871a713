// What the files behind rewrite.h share.
#pragma once

#include "advice/edit/ranges.h"
#include "advice/edit/rewrite.h"

typedef struct WgRewriter {
    WgPatch *patch;
    const WgUsage *usage;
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

// ---- spelling.c ----

// An expression as it was typed.
typedef struct WgSpelling {
    const WgSource *source;
    WgSourceSpan tokens; // between brackets, `first[-1]` and `end[0]` are those
} WgSpelling;

// The [...] that follow a name in the text, at most WG_LAYOUT_MAX_RANK of them. Gives how many.
uint32_t wg_spell_brackets(const WgNode *name, WgSpelling brackets[WG_LAYOUT_MAX_RANK]);
// The [...] that starts at a token.
bool wg_spell_bracket(const WgSource *source, const WgSourceToken *open, WgSpelling *inside);
// False when it is not all in one file, with its brackets balanced.
bool wg_spell_node(const WgNode *node, WgSpelling *spelling);

// Whether two expressions were typed with the same tokens.
bool wg_spelt_alike(const WgNode *a, const WgNode *b);

WgSourceSpot wg_spelling_start(WgSpelling spelling);
WgSourceSpot wg_spelling_end(WgSpelling spelling);
// False unless it is one decimal number.
bool wg_spelling_number(WgSpelling spelling, uint32_t *number);
// Whether it needs no parentheses as the left operand of + (or of *).
bool wg_binds_as_sum(WgSpelling spelling);
bool wg_binds_as_product(WgSpelling spelling);

void wg_replace_token(WgPatch *patch, const WgSource *source, const WgSourceToken *token, const char *before,
                      const char *name, const char *after);
// E becomes E + amount.
void wg_spelling_add(WgPatch *patch, WgSpelling spelling, uint32_t amount);
// E becomes E * numerator / denominator.
void wg_spelling_scale(WgPatch *patch, WgSpelling spelling, uint32_t numerator, uint32_t denominator);
// E is rounded up to a multiple.
void wg_spelling_round_up(WgPatch *patch, WgSpelling spelling, uint32_t multiple);

// ---- rewrite.c ----

// `from_end` is 0 for the last dimension.
bool wg_find_dimension(WgRewriter *rewriter, const WgNode *declaration, uint32_t from_end,
                       WgSpelling *dimension);

// ---- flat.c ----

bool wg_call_index_helper(WgRewriter *rewriter, const WgElementUse *use);
bool wg_move_flat(WgRewriter *rewriter);
bool wg_swizzle_each_row(WgRewriter *rewriter);

// ---- helpers.c ----

// How many of an element's last subscripts its helper takes.
uint32_t wg_helper_subscripts(const WgRewriter *rewriter);
// Each defines one of `names`, before the first code that uses it.
bool wg_define_index_helper(WgRewriter *rewriter);
bool wg_define_element_helper(WgRewriter *rewriter);
bool wg_define_linear_helper(WgRewriter *rewriter);
bool wg_define_row_helper(WgRewriter *rewriter);
bool wg_define_padded_struct(WgRewriter *rewriter);

// ---- joins.c ----

// For a skew or a swizzle.
uint32_t wg_joined_run(const WgRewriter *rewriter);
// The term of an element's last index that runs over the members of a joined access, or NULL.
const WgSourceToken *wg_find_joined_step(const WgRewriter *rewriter, const WgElementUse *use,
                                         WgSpelling index);
// `a + step + b` becomes `a + b, step`.
void wg_split_at_step(WgRewriter *rewriter, WgSpelling index, const WgSourceToken *step);

// ---- structs.c ----

bool wg_pad_struct(WgRewriter *rewriter);

// ---- launches.c ----

// Gives a dynamic array its new size, wherever the kernel is launched.
bool wg_resize_launches(WgRewriter *rewriter);
// The most that blockDim can be in a kernel that ran, on any input.
uint32_t wg_largest_block(const WgUsage *usage, const WgKernelRecord *kernel, uint32_t axis);
// Whether a template that holds the array may have instances that did not run.
bool wg_has_unseen_instances(const WgUsage *usage, const WgRecordedArray *recorded);
