// The edits to a flat array: node[i] becomes node[node_index(i)].
#include "advice/edit/rewriter.h"
#include "base/bits.h"

#include <string.h>

// The index of `p[i]`, or of `p + i`; there, `tokens.first[-1]` is the `+`.
static bool find_index(const WgElementUse *use, WgSpelling *index) {
    WgSpelling brackets[WG_LAYOUT_MAX_RANK], base;
    const WgNode *first = use->last->first_child;
    if (use->last->kind == WG_NODE_SUBSCRIPT && wg_node_unwrapped(first) == use->name &&
        wg_spell_brackets(use->name, brackets)) {
        *index = brackets[0];
        return true;
    }
    while (first->kind == WG_NODE_BINARY)
        first = first->first_child;
    if (!wg_spell_node(first, &base) || !wg_spell_node(use->last, index) ||
        base.tokens.end >= index->tokens.end)
        return false;
    if (use->last->kind == WG_NODE_SUBSCRIPT)
        return wg_spell_bracket(base.source, base.tokens.end, index);
    index->tokens.first = base.tokens.end + 1;
    return wg_source_is(base.tokens.end, "+");
}

// part[i] becomes all_at(all, &part[i]).
static bool index_from_base(WgRewriter *rewriter, const WgElementUse *use, WgSpelling index) {
    const WgSourceToken *name = index.tokens.first - 2;
    const WgNode *base = use->view.base;
    if (use->last->kind != WG_NODE_SUBSCRIPT || !wg_source_is(name, use->name->name))
        return wg_refuse(rewriter, use->name, "a pointer into the middle of it escapes to arithmetic");
    WgSourceSpot start = wg_token_start(index.source, name), end = wg_token_end(index.source, name);
    wg_patch_replace(rewriter->patch, start, end, "%s(%s, &%s", rewriter->names.element, base->name,
                     use->name->name);
    wg_replace_token(rewriter->patch, index.source, index.tokens.end, "])", "", "");
    rewriter->has_parts = true;
    return true;
}

bool wg_call_index_helper(WgRewriter *rewriter, const WgElementUse *use) {
    WgSpelling index;
    if (!find_index(use, &index))
        return wg_refuse(rewriter, use->name, WG_NOT_SPELT);
    if (use->view.kind == WG_VIEW_OFFSET)
        return index_from_base(rewriter, use, index);
    bool is_subscript = use->last->kind == WG_NODE_SUBSCRIPT;
    if (is_subscript && wg_node_is_zero(use->last->last_child))
        return true;
    // The opening replaces the token before the index, so that it stays outside an edit of the index's first
    // name.
    const WgSourceToken *lead = index.tokens.first - 1;
    WgSourceSpot start = wg_token_start(index.source, lead), first = wg_spelling_start(index),
                 end = wg_spelling_end(index);
    int lead_length = (int)(first.offset - start.offset);
    bool is_wide = use->view.ratio > 1, binds = !is_wide || wg_binds_as_product(index);
    const char *matrix = use->view.kind == WG_VIEW_LINEAR ? rewriter->usage->root->name : "";
    wg_patch_replace(rewriter->patch, start, first, "%.*s%s(%s%s%s", lead_length, lead->text,
                     rewriter->names.index, matrix, *matrix ? ", " : "", binds ? "" : "(");
    wg_keep_joined(rewriter, use, index, false);
    if (is_wide)
        wg_patch_replace(rewriter->patch, end, end, "%s * %u) / %u", binds ? "" : ")", use->view.ratio,
                         use->view.ratio);
    else
        wg_patch_replace(rewriter->patch, end, end, ")");
    return true;
}

static bool resize_flat(WgRewriter *rewriter, const WgNode *declaration) {
    const WgLayout *layout = rewriter->layout;
    WgSpelling size;
    if (!wg_find_dimension(rewriter, declaration, 0, &size))
        return false;
    if (layout->kind == WG_LAYOUT_SWIZZLE) {
        wg_spelling_round_up(rewriter->patch, size,
                             1u << wg_bits_to_count(wg_layout_changed_bits(layout) + 1));
    } else {
        wg_replace_token(rewriter->patch, size.source, size.tokens.first - 1, "[", rewriter->names.index,
                         "(");
        wg_replace_token(rewriter->patch, size.source, size.tokens.end, ")]", "", "");
    }
    return true;
}

bool wg_move_flat(WgRewriter *rewriter) {
    const WgUsage *usage = rewriter->usage;
    for (size_t i = 0; i < usage->elements.count; i++)
        if (!wg_call_index_helper(rewriter, &usage->elements.items[i]))
            return false;
    for (const WgView *view = usage->views.items; view < usage->views.items + usage->views.count; view++)
        if (!usage->kernel && (view->declaration->is_shared || view->declaration->kind == WG_NODE_FIELD) &&
            !resize_flat(rewriter, view->declaration))
            return false;
    return wg_define_index_helper(rewriter);
}

// A swizzle that reads only the column is that of a flat array, so it also suits pointers to rows.
bool wg_swizzle_each_row(WgRewriter *rewriter) {
    WgLayout flat = *rewriter->layout;
    uint32_t span = 1u << wg_bits_to_count(wg_layout_read_bits(&flat) + 1);
    bool suits = flat.kind == WG_LAYOUT_SWIZZLE && !flat.pad;
    for (size_t i = 0; i < rewriter->array->instance_count; i++)
        suits &= wg_instance_columns(&rewriter->array->instances[i]) % span == 0;
    if (!suits)
        return wg_refuse(rewriter, rewriter->usage->declaration, "its rows would have different layouts");
    flat.column_bits = 0;
    WgRewriter of_row = *rewriter;
    of_row.layout = &flat;
    return wg_move_flat(&of_row) || wg_refuse(rewriter, of_row.refusal.node, of_row.refusal.reason);
}
