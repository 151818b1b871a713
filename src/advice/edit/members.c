// An array that is a member of a shared struct can grow where nothing knows the struct's size or layout: the
// struct is only ever a shared variable or an overlay (overlays.c), which is only ever asked for its members,
// or passed by reference.
#include "advice/edit/overlays.h"

#include <string.h>

enum { MAX_NESTING = 4 };

static bool is_holder(const WgSyntax *syntax, const WgNode *node, const WgNode *definition) {
    return (node->kind == WG_NODE_VARIABLE || node->kind == WG_NODE_PARAMETER ||
            node->kind == WG_NODE_FIELD) &&
           wg_declared_struct(syntax, node) == definition;
}

// Whether each function that the call could mean takes the struct as such, and not as a type that it deduces.
static bool is_taken_as_struct(const WgSyntax *syntax, const WgNode *argument, const WgNode *definition) {
    bool is_taken = false;
    for (size_t i = 0; i < syntax->nodes.count; i++) {
        const WgNode *parameter = syntax->nodes.items[i];
        if (parameter->kind != WG_NODE_PARAMETER ||
            !wg_node_calls(argument->parent, parameter->parent->name) ||
            wg_node_argument(argument->parent, wg_parameter_position(parameter)) != argument)
            continue;
        if (!is_holder(syntax, parameter, definition))
            return false;
        is_taken = true;
    }
    return is_taken;
}

static bool is_plain_use(const WgSyntax *syntax, const WgNode *name, const WgNode *definition) {
    const WgNode *node = wg_node_wrapped(name);
    if (node->parent->kind == WG_NODE_ADDRESS_OF || node->parent->kind == WG_NODE_DEREFERENCE)
        node = wg_node_wrapped(node->parent);
    const WgNode *user = node->parent;
    if (user->kind == WG_NODE_MEMBER)
        return wg_struct_field(definition, user->name, strlen(user->name)) &&
               wg_object_struct(syntax, user) == definition;
    return user->kind == WG_NODE_CALL ? is_taken_as_struct(syntax, node, definition)
                                      : is_holder(syntax, user, definition);
}

static void check_struct(WgUsage *usage, const WgNode *definition, uint32_t depth);

static void check_holder(WgUsage *usage, const WgNode *holder, const WgNode *definition, uint32_t depth) {
    const WgNode *function = wg_node_function(holder);
    bool is_alias = holder->type->is_reference || holder->type->is_pointer;
    if (holder->kind == WG_NODE_FIELD && !is_alias && !holder->type->rank)
        check_struct(usage, holder->parent, depth + 1);
    else if (is_alias ? !function || !(function->is_device || holder->kind == WG_NODE_VARIABLE)
                      : !holder->is_shared || holder->type->rank || usage->overlay)
        wg_usage_escape(usage, holder,
                        "its struct is also the type of other memory, which the edit would change");
    for (size_t i = 0; i < usage->syntax->nodes.count; i++) {
        const WgNode *name = usage->syntax->nodes.items[i];
        if (wg_usage_names(usage, name, holder) && !is_plain_use(usage->syntax, name, definition))
            wg_usage_escape(usage, name, "its struct is used as a whole here, which the edit would change");
    }
    const WgNode *value = is_alias && holder != usage->overlay ? wg_node_initialiser(holder) : NULL;
    for (const WgNode *node = value; node; node = wg_node_following(node, value))
        if (node->kind == WG_NODE_CAST)
            wg_usage_escape(usage, node, "other memory is cast to its struct, which the edit would change");
}

static void check_struct(WgUsage *usage, const WgNode *definition, uint32_t depth) {
    const WgSyntax *syntax = usage->syntax;
    if (definition->kind != WG_NODE_STRUCT || depth == MAX_NESTING || wg_is_in_header(syntax, definition) ||
        (*definition->name && wg_is_left_out_anywhere(syntax, definition->name)))
        wg_usage_escape(usage, definition, "its struct may be used by code that this build does not have");
    for (size_t i = 0; i < syntax->nodes.count && !usage->escape.reason; i++) {
        const WgNode *node = syntax->nodes.items[i];
        bool names_it = node->kind == WG_NODE_TYPE_NAME
                            ? node->type->record == definition->identity
                            : node->kind == WG_NODE_TEMPLATE_NAME && node->identity == definition->identity;
        if (is_holder(syntax, node, definition))
            check_holder(usage, node, definition, depth);
        else if (node->kind == WG_NODE_METHOD && node->parent == definition)
            wg_usage_escape(usage, node, "its struct has methods, whose use of it is not followed");
        else if (names_it && !is_holder(syntax, node->parent, definition) &&
                 !(usage->overlay && wg_serves_overlay(usage, node)) &&
                 (node->parent->kind != WG_NODE_TYPEDEF || node->kind == WG_NODE_TEMPLATE_NAME))
            wg_usage_escape(usage, node,
                            "its struct is named here, for something that the edit would change");
    }
}

void wg_usage_check_struct(WgUsage *usage) {
    check_struct(usage, usage->root->parent, 0);
}
