#include "advice/edit/values.h"

#include "advice/edit/ranges.h"
#include "advice/edit/spelling.h"

#include <string.h>

// `int x = x;` would be followed for ever.
enum { MAX_DEPTH = 16 };

const WgNode *wg_value_of(const WgNode *expression) {
    while ((expression->kind == WG_NODE_WRAPPER || expression->kind == WG_NODE_CAST) &&
           expression->last_child && !expression->is_narrow &&
           (expression->kind == WG_NODE_WRAPPER || expression->is_integer) &&
           (expression->last_child->is_integer || expression->last_child->is_dependent))
        expression = expression->last_child;
    return expression;
}

const WgNode *wg_definition_of(const WgSyntax *syntax, const WgNode *name) {
    const WgNode *variable = wg_node_declaration(syntax, name);
    return variable && variable->kind == WG_NODE_VARIABLE && !name->is_narrow &&
                   (name->is_integer || name->is_dependent) && wg_is_unchanging(syntax, variable)
               ? wg_node_initialiser(variable)
               : NULL;
}

static bool is_invariant(const WgSyntax *syntax, const WgNode *node, uint32_t depth) {
    node = wg_value_of(node);
    if (node->is_constant || node->kind == WG_NODE_SIZEOF || wg_builtin_axis(node, "blockDim") >= 0)
        return true;
    if (depth == MAX_DEPTH)
        return false;
    if (node->kind == WG_NODE_NAME) {
        const WgNode *variable = wg_node_declaration(syntax, node),
                     *definition = wg_definition_of(syntax, node);
        if (definition)
            return is_invariant(syntax, definition, depth + 1);
        return variable ? variable->kind == WG_NODE_PARAMETER && variable->parent->is_kernel &&
                              wg_is_unchanging(syntax, variable)
                        : node->identity != 0;
    }
    bool holds = node->kind == WG_NODE_BINARY || node->kind == WG_NODE_CHOICE;
    for (const WgNode *child = node->first_child; holds && child; child = child->next)
        holds = is_invariant(syntax, child, depth + 1);
    return holds;
}

bool wg_is_same_for_launch(const WgSyntax *syntax, const WgNode *expression) {
    return is_invariant(syntax, expression, 0);
}

static bool is_same(const WgSyntax *syntax, const WgNode *a, const WgNode *b, uint32_t depth) {
    a = wg_value_of(a);
    b = wg_value_of(b);
    if ((a->is_constant || b->is_constant) && (a->is_constant != b->is_constant || a->value != b->value))
        return false;
    if (wg_is_fixed(syntax, a) && wg_is_fixed(syntax, b))
        return true;
    if (a->kind == WG_NODE_NUMBER && b->kind == WG_NODE_NUMBER) // of which one is a macro's
        return wg_same_spot(a->spelt, b->spelt) && (a->spelt.source || wg_spelt_alike(a, b));
    if (wg_builtin_axis(a, "blockDim") >= 0 &&
        wg_builtin_axis(a, "blockDim") == wg_builtin_axis(b, "blockDim"))
        return true;
    if (a->kind == WG_NODE_NAME && b->kind == WG_NODE_NAME && a->identity == b->identity)
        return is_invariant(syntax, a, 0);
    if (depth++ == MAX_DEPTH)
        return false;
    const WgNode *own = wg_definition_of(syntax, a), *other = own ? NULL : wg_definition_of(syntax, b);
    if (own || other)
        return is_same(syntax, own ? own : a, other ? other : b, depth);
    if (a->kind != WG_NODE_BINARY || !wg_node_is(b, WG_NODE_BINARY, a->name))
        return false;
    bool commutes = strcmp(a->name, "+") == 0 || strcmp(a->name, "*") == 0;
    return (is_same(syntax, a->first_child, b->first_child, depth) &&
            is_same(syntax, a->last_child, b->last_child, depth)) ||
           (commutes && is_same(syntax, a->first_child, b->last_child, depth) &&
            is_same(syntax, a->last_child, b->first_child, depth));
}

bool wg_same_value(const WgSyntax *syntax, const WgNode *a, const WgNode *b) {
    return a == b || is_same(syntax, a, b, 0);
}

bool wg_is_pure(const WgNode *expression) {
    for (const WgNode *node = expression; node; node = wg_node_following(node, expression)) {
        bool assigns = node->kind == WG_NODE_BINARY && strchr(node->name, '=');
        // threadIdx.x is a call of a getter, beneath nodes of no known kind.
        bool calls = node->kind == WG_NODE_CALL && !strstr(node->name, "__fetch_builtin");
        if (assigns || calls || node->kind == WG_NODE_SUBSCRIPT || node->kind == WG_NODE_DEREFERENCE ||
            node->kind == WG_NODE_UNARY)
            return false;
    }
    return true;
}

bool wg_is_visible(const WgSyntax *syntax, const WgNode *expression, const WgNode *site) {
    const WgNode *function = wg_node_function(site);
    if (!function || function != wg_node_function(expression))
        return expression->is_constant && expression->kind == WG_NODE_NUMBER;
    for (const WgNode *name = expression; name; name = wg_node_following(name, expression)) {
        if (name->kind != WG_NODE_NAME)
            continue;
        for (const WgNode *other = function; other; other = wg_node_following(other, function))
            if ((wg_node_is(other, WG_NODE_VARIABLE, name->name) ||
                 wg_node_is(other, WG_NODE_PARAMETER, name->name)) &&
                other->identity != name->identity)
                return false;
        const WgNode *local = wg_node_declaration(syntax, name);
        if (local && local->kind == WG_NODE_VARIABLE && wg_node_function(local) &&
            (!wg_node_contains(local->parent->parent, site) || local->end.offset > site->start.offset))
            return false;
    }
    return true;
}
