// Follows every view of an array, and then makes sure that nothing was missed.
#include "advice/edit/usage.h"

// ---- What following cannot see ----

static bool is_edited_alike(const WgView *a, const WgView *b) {
    return a && b && a->kind == b->kind && a->depth == b->depth && a->ratio == b->ratio && a->base == b->base;
}

// The text of a macro is edited for all of its uses.
static void check_macro(WgUsage *usage, const WgNode *name) {
    for (size_t i = 0; !wg_same_spot(name->spelt, name->start) && i < usage->syntax->nodes.count; i++) {
        const WgNode *other = usage->syntax->nodes.items[i];
        if (other->kind == WG_NODE_NAME && wg_same_spot(other->spelt, name->spelt) &&
            !(is_edited_alike(wg_usage_view(usage, other->identity), wg_usage_view(usage, name->identity)) &&
              wg_usage_names(usage, other, usage->root) == wg_usage_names(usage, name, usage->root)))
            wg_usage_escape(usage, other, "a macro that indexes it also indexes another array");
    }
}

// Code under a false #if, or code that libclang rejected, is not in the tree, and would keep the old layout.
static void check_text(WgUsage *usage, const WgNode *declaration) {
    const WgNode *function = wg_node_function(declaration);
    const WgSource *source = declaration->start.source;
    if (!source || !*declaration->name)
        return;
    const WgSourceToken *end =
        function && function->end.source == source ? wg_spot_token(function->end) : wg_source_end(source);
    if (function ? wg_is_left_out(usage->syntax, source,
                                  (WgSourceSpan){wg_spot_token(declaration->start), end}, declaration->name)
                 : wg_is_left_out_anywhere(usage->syntax, declaration->name))
        wg_usage_escape(usage, declaration,
                        "it is also named in code that the preprocessor or the parser left out");
}

static void check_view(WgUsage *usage, const WgView *view) {
    const WgNode *declaration = view->declaration;
    check_text(usage, declaration);
    wg_usage_check_assignments(usage, *view);
    if (view->kind != WG_VIEW_POINTER && declaration->kind == WG_NODE_PARAMETER &&
        wg_is_left_out_anywhere(usage->syntax, declaration->parent->name))
        wg_usage_escape(
            usage, declaration,
            "a function that indexes it is also called by code that the preprocessor or the parser left out");
    for (size_t i = 1; view->kind == WG_VIEW_OFFSET && i < usage->views.count; i++)
        if (usage->views.items[i].declaration->is_shared)
            wg_usage_escape(usage, declaration,
                            "a pointer into the middle of it may point into another array too");
}

static void check_completeness(WgUsage *usage) {
    check_text(usage, usage->declaration);
    if (usage->root->kind == WG_NODE_FIELD)
        wg_usage_check_struct(usage);
    if (usage->kernel && wg_is_left_out_anywhere(usage->syntax, usage->kernel->name))
        wg_usage_escape(usage, usage->declaration,
                        "its kernel may be launched by code that the preprocessor or the parser left out");
    for (const WgView *view = usage->views.items; view < usage->views.items + usage->views.count; view++)
        if (view == wg_usage_view(usage, view->declaration->identity))
            check_view(usage, view);
    for (size_t i = 0; i < usage->elements.count; i++)
        if (usage->elements.items[i].name->kind == WG_NODE_NAME)
            check_macro(usage, usage->elements.items[i].name);
}

static bool suits(const WgUsage *usage) {
    uint32_t rank = usage->root->type->rank;
    switch (usage->reading) {
    case WG_READ_AS_OFFSETS: return rank == 1;
    case WG_READ_AS_ROWS: return rank > 1;
    case WG_READ_LINEARLY: return rank == 2 && !usage->kernel && usage->root->kind != WG_NODE_FIELD;
    default: return true;
    }
}

static void follow_views(WgUsage *usage) {
    const WgSyntax *syntax = usage->syntax;
    usage->failed = !WG_PUSH(&usage->views, (WgView){.declaration = usage->root, .ratio = 1});
    for (size_t next = 0; next < usage->views.count && !usage->escape.reason; next++) {
        for (size_t i = 0; i < syntax->nodes.count; i++)
            if (wg_usage_names(usage, syntax->nodes.items[i], usage->views.items[next].declaration))
                wg_usage_follow(usage, syntax->nodes.items[i], usage->views.items[next]);
        wg_usage_adopt_assignments(usage, usage->views.items[next]);
    }
}

bool wg_usage_find(WgUsage *usage, const WgSyntax *syntax, WgInstanceOrigin origin, WgReading reading) {
    *usage = (WgUsage){.syntax = syntax, .reading = reading};
    wg_usage_find_root(usage, origin);
    if (usage->root && !suits(usage))
        wg_usage_escape(usage, usage->declaration, "it has another shape");
    if (!usage->escape.reason)
        follow_views(usage);
    if (!usage->escape.reason && !usage->failed)
        check_completeness(usage);
    return !usage->failed;
}
