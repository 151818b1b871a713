// Finds expressions in the text, and does arithmetic on them without disturbing how they were written.
#pragma once

#include "advice/edit/patch.h"
#include "advice/edit/syntax.h"

// An expression as it was typed.
typedef struct WgSpelling {
    const WgSource *source;
    WgSourceSpan tokens; // between brackets, `first[-1]` and `end[0]` are those
} WgSpelling;

// The [...] that follow a name in the text, at most WG_LAYOUT_MAX_RANK of them. Gives how many.
uint32_t wg_spell_brackets(const WgNode *name, WgSpelling brackets[WG_LAYOUT_MAX_RANK]);
// One of a declaration's dimensions, if it is stated. `from_end` is 0 for the last.
bool wg_spell_dimension(const WgNode *declaration, uint32_t from_end, WgSpelling *dimension);
// The expression of such a dimension, or NULL.
const WgNode *wg_dimension_node(const WgNode *declaration, uint32_t from_end);
// The [...] that starts at a token.
bool wg_spell_bracket(const WgSource *source, const WgSourceToken *open, WgSpelling *inside);
// False when it is not all in one file, with its brackets balanced.
bool wg_spell_node(const WgNode *node, WgSpelling *spelling);

// Whether two expressions were typed with the same tokens.
bool wg_spelt_alike(const WgNode *a, const WgNode *b);

// For printf's "%.*s".
#define WG_SPELT(spelling)                                                        \
    (int)(wg_spelling_end(spelling).offset - wg_spelling_start(spelling).offset), \
        (spelling).tokens.first->text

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
// E becomes E + term, which must need no parentheses.
void wg_spelling_add_term(WgPatch *patch, WgSpelling spelling, const char *term);
// E becomes E * numerator / denominator.
void wg_spelling_scale(WgPatch *patch, WgSpelling spelling, uint32_t numerator, uint32_t denominator);
// E is rounded up to a multiple.
void wg_spelling_round_up(WgPatch *patch, WgSpelling spelling, uint32_t multiple);
