// Goes backwards from a view to all that it is given: its initialiser, assignments to it, and arguments.
#include "advice/edit/usage.h"

// `assigned` is the name at the bottom of a value, or the value itself when it has none. `is_whole` says that
// the value is that name alone.
typedef void Visit(WgUsage *usage, WgView view, const WgNode *assigned, bool is_whole);

static void visit_value(WgUsage *usage, WgView view, const WgNode *value, bool is_whole, Visit *visit) {
    value = wg_node_unwrapped(value);
    switch (value->kind) {
    case WG_NODE_CHOICE:
        for (const WgNode *branch = value->first_child->next; branch; branch = branch->next)
            visit_value(usage, view, branch, is_whole, visit);
        break;
    case WG_NODE_CAST: visit_value(usage, view, value->last_child, false, visit); break;
    case WG_NODE_ADDRESS_OF:
    case WG_NODE_SUBSCRIPT:
    case WG_NODE_BINARY: visit_value(usage, view, value->first_child, false, visit); break;
    default: visit(usage, view, value, is_whole); break;
    }
}

static void visit_arguments(WgUsage *usage, WgView view, Visit *visit) {
    const WgNode *function = view.declaration->parent;
    uint32_t position = wg_parameter_position(view.declaration);
    for (size_t i = 0; i < usage->syntax->nodes.count; i++) {
        const WgNode *node = usage->syntax->nodes.items[i];
        if (!wg_node_is(node, WG_NODE_NAME, function->name))
            continue;
        const WgNode *call = wg_node_wrapped(node)->parent;
        const WgNode *argument = call->kind == WG_NODE_CALL ? wg_node_argument(call, position) : NULL;
        visit_value(usage, view, argument ? argument : node, true, visit);
    }
}

static void visit_assignments(WgUsage *usage, WgView view, Visit *visit) {
    const WgNode *declaration = view.declaration;
    if (view.kind == WG_VIEW_POINTER || declaration->is_shared)
        return;
    if (declaration->kind == WG_NODE_PARAMETER)
        visit_arguments(usage, view, visit);
    else if (declaration != usage->root && wg_node_initialiser(declaration))
        visit_value(usage, view, wg_node_initialiser(declaration), true, visit);
    for (size_t i = 0; i < usage->syntax->nodes.count; i++) {
        const WgNode *node = usage->syntax->nodes.items[i];
        if (wg_node_is(node, WG_NODE_BINARY, "=") &&
            wg_usage_names(usage, wg_node_unwrapped(node->first_child), declaration))
            visit_value(usage, view, node->last_child, true, visit);
    }
}

static bool is_partner(const WgUsage *usage, const WgNode *array) {
    const WgNodeType *own = usage->root->type, *other = array->type;
    return !usage->kernel && usage->reading != WG_READ_AS_OFFSETS && usage->reading != WG_READ_BY_PITCH &&
           usage->root->kind != WG_NODE_FIELD && array->start.source &&
           !wg_source_is(wg_spot_token(array->start), "extern") && !other->is_pointer &&
           other->rank == own->rank && (other->record != 0) == (own->record != 0);
}

static bool is_device_pointer(const WgNode *declaration) {
    const WgNode *function = wg_node_function(declaration);
    return function && (declaration->type->is_pointer || declaration->type->is_reference) &&
           (function->is_device || (function->is_kernel && declaration->kind == WG_NODE_VARIABLE));
}

static void adopt(WgUsage *usage, WgView view, const WgNode *assigned, bool is_whole) {
    view.declaration = wg_node_declaration(usage->syntax, assigned);
    if (!view.declaration || wg_usage_view(usage, assigned->identity))
        return;
    if (view.declaration->is_shared && is_partner(usage, view.declaration))
        usage->failed |= !WG_PUSH(&usage->views, (WgView){.declaration = view.declaration, .ratio = 1});
    else if (is_whole && view.kind == WG_VIEW_ARRAY && is_device_pointer(view.declaration))
        usage->failed |= !WG_PUSH(&usage->views, view);
}

static void check(WgUsage *usage, WgView view, const WgNode *assigned, bool is_whole) {
    (void)is_whole;
    for (size_t i = 0; i < usage->handed.count; i++)
        if (usage->handed.items[i] == assigned)
            return;
    wg_usage_escape(usage, assigned,
                    view.declaration->kind == WG_NODE_PARAMETER
                        ? "it escapes to a function that is also given other memory"
                        : "it escapes to a pointer that is also given other memory");
}

void wg_usage_adopt_assignments(WgUsage *usage, WgView view) {
    visit_assignments(usage, view, adopt);
}

void wg_usage_check_assignments(WgUsage *usage, WgView view) {
    visit_assignments(usage, view, check);
}
