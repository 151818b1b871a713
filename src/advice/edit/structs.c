// Pads a struct itself where only shared memory and locals have that type. Otherwise that would also change
// the layout of global memory, so the array gets a padded struct of its own.
#include "advice/edit/rewriter.h"

static bool is_private_use(const WgUsage *usage, const WgNode *type_name) {
    const WgNode *user = type_name->parent, *function = wg_node_function(user);
    if (user->kind == WG_NODE_TYPEDEF)
        return true;
    // Nothing is known of how another shared array is used.
    if (user->kind == WG_NODE_VARIABLE && user->is_shared)
        return wg_usage_view(usage, user->identity);
    return user->kind == WG_NODE_VARIABLE && !user->type->is_pointer && function &&
           (function->is_kernel || function->is_device);
}

// The struct's definition, unless something else depends on its size.
static const WgNode *find_private_struct(const WgUsage *usage) {
    uint64_t record = usage->root->type->record;
    const WgNode *definition = NULL;
    for (size_t i = 0; record && i < usage->syntax->nodes.count; i++) {
        const WgNode *node = usage->syntax->nodes.items[i];
        if (node->kind == WG_NODE_STRUCT && node->identity == record && node->last_child)
            definition = node;
        if (node->kind == WG_NODE_TYPE_NAME && node->type->record == record && !is_private_use(usage, node))
            return NULL;
    }
    return definition && !wg_is_in_header(usage->syntax, definition) &&
                   !wg_is_left_out_anywhere(usage->syntax, definition->name)
               ? definition
               : NULL;
}

static bool add_member(WgRewriter *rewriter, const WgNode *definition) {
    WgSpelling whole;
    if (!wg_spell_node(definition, &whole) || !wg_source_is(whole.tokens.end - 1, "}") ||
        whole.tokens.first->directive)
        return false;
    const WgSourceToken *brace = whole.tokens.end - 1;
    WgSourceSpot member = wg_token_end(whole.source, brace - 1),
                 closing = wg_line_start(wg_token_start(whole.source, brace));
    if (brace[-1].line == brace->line)
        wg_patch_replace(rewriter->patch, member, member, " char padding[%u]; /* avoids bank conflicts */",
                         rewriter->layout->pad);
    else
        wg_patch_replace(rewriter->patch, closing, closing,
                         "%.*schar padding[%u]; // avoids bank conflicts%s", (int)wg_line_indent(member),
                         whole.source->text + wg_line_start(member).offset, rewriter->layout->pad,
                         wg_line_ending(member));
    return true;
}

static bool wrap_type(WgRewriter *rewriter) {
    const WgUsage *usage = rewriter->usage;
    const WgNode *declaration = usage->declaration;
    for (const WgView *view = usage->views.items + 1; view < usage->views.items + usage->views.count; view++)
        if (view->kind != WG_VIEW_POINTER)
            return wg_refuse(
                rewriter, view->declaration,
                "its struct is used elsewhere too, and a pointer steps through it by the old size");
    const WgSource *source = declaration->spelt.source;
    const WgSourceToken *name = wg_spot_token(declaration->spelt);
    if (name - source->tokens.items < 2 || name[-1].kind != WG_SOURCE_NAME ||
        wg_source_is_any(name - 2, ":: struct") ||
        !wg_source_is(wg_source_find((WgSourceSpan){name, wg_source_end(source)}, ", ;"), ";"))
        return wg_refuse(rewriter, declaration,
                         "its struct is used elsewhere too, and its declaration is not a plain one");
    wg_patch_replace(rewriter->patch, wg_token_start(source, name - 1), wg_token_end(source, name - 1),
                     "%s<%.*s>", rewriter->names.padded, (int)name[-1].length, name[-1].text);
    return wg_define_padded_struct(rewriter);
}

bool wg_pad_struct(WgRewriter *rewriter) {
    const WgUsage *usage = rewriter->usage;
    if (usage->root != usage->declaration)
        return wg_refuse(rewriter, usage->root,
                         "it is cast from raw bytes, where a struct cannot be padded alone");
    const WgNode *definition = find_private_struct(usage);
    return (definition && add_member(rewriter, definition)) || wrap_type(rewriter);
}
