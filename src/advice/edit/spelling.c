#include "advice/edit/spelling.h"

#include <stdlib.h>

bool wg_spell_bracket(const WgSource *source, const WgSourceToken *open, WgSpelling *inside) {
    if (!wg_source_is(open, "["))
        return false;
    const WgSourceToken *close = wg_source_skip(open, wg_source_end(source)) - 1;
    *inside = (WgSpelling){source, {open + 1, close}};
    return wg_source_is(close, "]") && wg_source_find(inside->tokens, ",") == close;
}

uint32_t wg_spell_brackets(const WgNode *name, WgSpelling brackets[WG_LAYOUT_MAX_RANK]) {
    const WgSourceToken *token = name->spelt.source ? wg_spot_token(name->spelt) : NULL;
    if (!token || !wg_source_is(token, name->name))
        return 0;
    // The parenthesis of `float (*tile)[32]`, or of `(tile)[row]` in a macro.
    if (wg_source_is(token + 1, ")") && token > name->spelt.source->tokens.items &&
        wg_source_is_any(token - 1, "* & __restrict__"))
        token++;
    uint32_t count = 0;
    while (count < WG_LAYOUT_MAX_RANK && wg_spell_bracket(name->spelt.source, token + 1, &brackets[count]))
        token = brackets[count++].tokens.end;
    return count;
}

bool wg_spell_dimension(const WgNode *declaration, uint32_t from_end, WgSpelling *dimension) {
    WgSpelling brackets[WG_LAYOUT_MAX_RANK];
    uint32_t count = wg_spell_brackets(declaration, brackets);
    if (count <= from_end)
        return false;
    *dimension = brackets[count - 1 - from_end];
    return dimension->tokens.first < dimension->tokens.end;
}

const WgNode *wg_dimension_node(const WgNode *declaration, uint32_t from_end) {
    WgSpelling dimension;
    if (!wg_spell_dimension(declaration, from_end, &dimension))
        return NULL;
    const WgNode *child = declaration->first_child;
    while (child && !wg_same_spot(child->start, wg_spelling_start(dimension)))
        child = child->next;
    return child ? wg_node_unwrapped(child) : NULL;
}

bool wg_spell_node(const WgNode *node, WgSpelling *spelling) {
    if (!node->start.source || node->start.source != node->end.source)
        return false;
    *spelling = (WgSpelling){node->start.source, {wg_spot_token(node->start), wg_spot_token(node->end)}};
    int depth = 0;
    for (const WgSourceToken *token = spelling->tokens.first; token < spelling->tokens.end && depth >= 0;
         token++)
        depth += wg_source_is_any(token, "( [") - wg_source_is_any(token, ") ]");
    return depth == 0 && spelling->tokens.first < spelling->tokens.end;
}

bool wg_spelt_alike(const WgNode *a, const WgNode *b) {
    WgSpelling x, y;
    if (!wg_spell_node(a, &x) || !wg_spell_node(b, &y) ||
        x.tokens.end - x.tokens.first != y.tokens.end - y.tokens.first)
        return false;
    while (x.tokens.first < x.tokens.end)
        if (!wg_source_same(x.tokens.first++, y.tokens.first++))
            return false;
    return true;
}

WgSourceSpot wg_spelling_start(WgSpelling spelling) {
    return wg_token_start(spelling.source, spelling.tokens.first);
}

WgSourceSpot wg_spelling_end(WgSpelling spelling) {
    return wg_token_end(spelling.source, spelling.tokens.end - 1);
}

bool wg_spelling_number(WgSpelling spelling, uint32_t *number) {
    const WgSourceToken *token = spelling.tokens.first;
    if (token + 1 != spelling.tokens.end || token->kind != WG_SOURCE_NUMBER)
        return false;
    char *end;
    *number = strtoul(token->text, &end, 10);
    return end == token->text + token->length && (token->text[0] != '0' || token->length == 1);
}

bool wg_binds_as_sum(WgSpelling spelling) {
    return wg_source_find(spelling.tokens, "<< >> < > = & ^ | ?") == spelling.tokens.end;
}

bool wg_binds_as_product(WgSpelling spelling) {
    return wg_binds_as_sum(spelling) && wg_source_find(spelling.tokens, "+ -") == spelling.tokens.end;
}

void wg_replace_token(WgPatch *patch, const WgSource *source, const WgSourceToken *token, const char *before,
                      const char *name, const char *after) {
    wg_patch_replace(patch, wg_token_start(source, token), wg_token_end(source, token), "%s%s%s", before,
                     name, after);
}

static void open_parentheses(WgPatch *patch, WgSpelling spelling, const char *parentheses) {
    if (*parentheses)
        wg_patch_replace(patch, wg_spelling_start(spelling), wg_spelling_start(spelling), "%s", parentheses);
}

void wg_spelling_add(WgPatch *patch, WgSpelling spelling, uint32_t amount) {
    WgSourceSpot end = wg_spelling_end(spelling);
    WgSpelling last = {spelling.source, {spelling.tokens.end - 1, spelling.tokens.end}};
    bool binds = wg_binds_as_sum(spelling);
    uint32_t old_pad;
    if (binds && last.tokens.first > spelling.tokens.first && wg_source_is(last.tokens.first - 1, "+") &&
        wg_spelling_number(last, &old_pad)) {
        wg_patch_replace(patch, wg_spelling_start(last), end, "%u", old_pad + amount);
        return;
    }
    open_parentheses(patch, spelling, binds ? "" : "(");
    wg_patch_replace(patch, end, end, "%s + %u", binds ? "" : ")", amount);
}

void wg_spelling_add_term(WgPatch *patch, WgSpelling spelling, const char *term) {
    WgSourceSpot end = wg_spelling_end(spelling);
    bool binds = wg_binds_as_sum(spelling);
    open_parentheses(patch, spelling, binds ? "" : "(");
    wg_patch_replace(patch, end, end, "%s + %s", binds ? "" : ")", term);
}

void wg_spelling_scale(WgPatch *patch, WgSpelling spelling, uint32_t numerator, uint32_t denominator) {
    uint32_t common = wg_lowest_bit(numerator | denominator);
    numerator /= common;
    denominator /= common;
    WgSourceSpot end = wg_spelling_end(spelling);
    bool binds = wg_binds_as_product(spelling);
    open_parentheses(patch, spelling, binds ? "" : "(");
    wg_patch_replace(patch, end, end, "%s * %u / %u", binds ? "" : ")", numerator, denominator);
}

void wg_spelling_round_up(WgPatch *patch, WgSpelling spelling, uint32_t multiple) {
    WgSourceSpot end = wg_spelling_end(spelling);
    uint32_t number;
    if (wg_spelling_number(spelling, &number)) {
        if (number % multiple)
            wg_spelling_add(patch, spelling, multiple - number % multiple);
        return;
    }
    bool binds = wg_binds_as_sum(spelling);
    open_parentheses(patch, spelling, binds ? "(" : "((");
    wg_patch_replace(patch, end, end, "%s + %u) / %u * %u", binds ? "" : ")", multiple - 1, multiple,
                     multiple);
}
