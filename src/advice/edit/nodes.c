// Finding one's way in the syntax tree.
#include "advice/edit/syntax.h"

#include <string.h>

const WgNode *wg_node_wrapped(const WgNode *node) {
    while (node->parent->kind == WG_NODE_WRAPPER)
        node = node->parent;
    return node;
}

const WgNode *wg_node_unwrapped(const WgNode *node) {
    while (node->kind == WG_NODE_WRAPPER)
        node = node->first_child;
    return node;
}

const WgNode *wg_node_function(const WgNode *node) {
    do
        node = node->parent;
    while (node && node->kind != WG_NODE_FUNCTION && node->kind != WG_NODE_METHOD);
    return node;
}

const WgNode *wg_node_following(const WgNode *node, const WgNode *top) {
    if (node->first_child)
        return node->first_child;
    while (node != top && !node->next)
        node = node->parent;
    return node == top ? NULL : node->next;
}

bool wg_node_contains(const WgNode *outer, const WgNode *inner) {
    while (inner && inner != outer)
        inner = inner->parent;
    return inner;
}

bool wg_node_is(const WgNode *node, WgNodeKind kind, const char *name) {
    return node->kind == kind && strcmp(node->name, name) == 0;
}

bool wg_node_is_zero(const WgNode *node) {
    node = wg_node_unwrapped(node);
    return node->kind == WG_NODE_NUMBER && node->spelt.source &&
           wg_source_is_any(wg_spot_token(node->spelt), "0 0u 0U");
}

static const WgNode *declaration_within(const WgNode *top, uint64_t identity) {
    const WgNode *node = top;
    while (node && (node->identity != identity ||
                    (node->kind != WG_NODE_VARIABLE && node->kind != WG_NODE_PARAMETER)))
        node = wg_node_following(node, top);
    return node;
}

const WgNode *wg_node_declaration(const WgSyntax *syntax, const WgNode *name) {
    if (name->kind != WG_NODE_NAME || !name->identity)
        return NULL;
    const WgNode *local = declaration_within(wg_node_function(name), name->identity);
    return local ? local : declaration_within(&syntax->root, name->identity);
}

// The other children are parts of the type: names, and dimensions.
const WgNode *wg_node_initialiser(const WgNode *variable) {
    const WgNode *last = variable->last_child;
    if (!last || last->kind == WG_NODE_TYPE_NAME || last->kind == WG_NODE_TEMPLATE_NAME)
        return NULL;
    bool is_dimension = last->start.source && wg_source_is(wg_spot_token(last->start) - 1, "[");
    return is_dimension ? NULL : last;
}

const WgNode *wg_declared_struct(const WgSyntax *syntax, const WgNode *declaration) {
    uint64_t identity = declaration->type->record;
    for (const WgNode *child = declaration->first_child; child && !identity; child = child->next)
        identity = child->kind == WG_NODE_TEMPLATE_NAME ? child->identity : 0;
    for (size_t i = 0; identity && i < syntax->nodes.count; i++) {
        const WgNode *node = syntax->nodes.items[i];
        if (node->kind == WG_NODE_STRUCT && node->identity == identity && node->last_child)
            return node;
    }
    return NULL;
}

const WgNode *wg_struct_field(const WgNode *definition, const char *name, size_t length) {
    const WgNode *field = definition ? definition->first_child : NULL;
    while (field &&
           (field->kind != WG_NODE_FIELD || strncmp(field->name, name, length) != 0 || field->name[length]))
        field = field->next;
    return field;
}

const WgNode *wg_object_struct(const WgSyntax *syntax, const WgNode *member) {
    const WgNode *object = member->first_child ? wg_node_unwrapped(member->first_child) : member;
    if (object->kind == WG_NODE_DEREFERENCE)
        object = wg_node_unwrapped(object->first_child);
    const WgNode *declaration =
        object != member && object->kind == WG_NODE_MEMBER
            ? wg_struct_field(wg_object_struct(syntax, object), object->name, strlen(object->name))
            : wg_node_declaration(syntax, object);
    return declaration ? wg_declared_struct(syntax, declaration) : NULL;
}

bool wg_node_is_statement(const WgNode *expression) {
    const WgNode *user = wg_node_wrapped(expression)->parent;
    if (wg_node_is(user, WG_NODE_BINARY, ","))
        return wg_node_is_statement(user);
    return user->kind == WG_NODE_BLOCK || user->kind == WG_NODE_FOR || user->kind == WG_NODE_IF;
}

const char *wg_node_callee(const WgNode *call) {
    const WgNode *callee = call->first_child ? wg_node_unwrapped(call->first_child) : NULL;
    return callee && callee->kind == WG_NODE_NAME ? callee->name : "";
}

const WgNode *wg_node_configuration(const WgNode *call) {
    const WgNode *second = call->kind == WG_NODE_CALL && call->first_child ? call->first_child->next : NULL;
    if (second)
        second = wg_node_unwrapped(second);
    return second && second->kind == WG_NODE_CALL &&
                   strcmp(wg_node_callee(second), "__cudaPushCallConfiguration") == 0
               ? second
               : NULL;
}

const WgNode *wg_node_argument(const WgNode *call, uint32_t index) {
    const WgNode *argument = call->first_child;
    for (uint32_t skipped = index + 1 + (wg_node_configuration(call) != NULL); argument && skipped; skipped--)
        argument = argument->next;
    return argument;
}

bool wg_node_calls(const WgNode *call, const char *name) {
    return call->kind == WG_NODE_CALL && *name &&
           (strcmp(call->name, name) == 0 || strcmp(wg_node_callee(call), name) == 0);
}

const char *wg_code_name(const WgNode *code) {
    if (code->kind != WG_NODE_LAMBDA)
        return code->name;
    // Before C++17 a constructor stands between the two.
    do
        code = wg_node_wrapped(code)->parent;
    while (code->kind == WG_NODE_CALL && code->first_child == code->last_child);
    return code->kind == WG_NODE_VARIABLE ? code->name : "operator()";
}

uint32_t wg_parameter_position(const WgNode *parameter) {
    uint32_t position = 0;
    for (const WgNode *child = parameter->parent->first_child; child != parameter; child = child->next)
        position += child->kind == WG_NODE_PARAMETER;
    return position;
}
