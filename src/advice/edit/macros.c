// Constants that another build may change with -D. An edit must not rest on their present values: that ROWS
// is as large as a row today does not make it the pitch.
#include "advice/edit/syntax.h"

#include <stdlib.h>

static const WgSourceToken *directive_start(const WgSource *source, const WgSourceToken *token) {
    while (token > source->tokens.items && token[-1].directive == token->directive)
        token--;
    return token;
}

// Whether an #if asks about the macro, or it has several definitions.
static bool is_open(const WgSyntax *syntax, const WgSourceToken *name) {
    size_t definitions = 0;
    for (size_t i = 0; i < syntax->sources.files.count; i++) {
        const WgSource *source = syntax->sources.files.items[i];
        for (const WgSourceToken *token = source->tokens.items; token->kind != WG_SOURCE_END; token++) {
            if (!token->directive || !wg_source_same(token, name))
                continue;
            const WgSourceToken *hash = directive_start(source, token);
            definitions += token == hash + 2 && wg_source_is(hash + 1, "define");
            if (wg_source_is_any(hash + 1, "if ifdef ifndef elif"))
                return true;
        }
    }
    return definitions > 1;
}

// A macro of the command line has no text here. Of nested ones, the innermost and the outermost are known.
static bool is_from_open_macro(const WgSyntax *syntax, const WgNode *leaf) {
    if (!leaf->start.source || wg_same_spot(leaf->spelt, leaf->start))
        return false;
    if (!leaf->spelt.source)
        return leaf->kind == WG_NODE_NUMBER;
    const WgSourceToken *token = wg_spot_token(leaf->spelt);
    return token->directive && (is_open(syntax, directive_start(leaf->spelt.source, token) + 2) ||
                                is_open(syntax, wg_spot_token(leaf->start)));
}

typedef WG_VEC(const WgNode *) Pieces;

static bool add_piece(Pieces *pieces, const WgNode *node) {
    for (size_t i = 0; i < pieces->count; i++)
        if (pieces->items[i] == node)
            return true;
    return WG_PUSH(pieces, node);
}

// What gives a parameter its value: the template's arguments, or one of the function's.
static bool add_arguments(const WgSyntax *syntax, Pieces *pieces, const WgNode *parameter) {
    bool done = true;
    for (size_t i = 0; done && i < syntax->nodes.count; i++) {
        const WgNode *name = syntax->nodes.items[i];
        if (!wg_node_is(name, WG_NODE_NAME, parameter->parent->name))
            continue;
        const WgNode *given =
            parameter->kind == WG_NODE_PARAMETER
                ? wg_node_argument(wg_node_wrapped(name)->parent, wg_parameter_position(parameter))
                : name;
        done = !given || add_piece(pieces, given);
    }
    return done;
}

// Adds the code from which a name has its value.
static bool add_sources(const WgSyntax *syntax, Pieces *pieces, const WgNode *name) {
    for (size_t i = 0; name->kind == WG_NODE_NAME && name->identity && i < syntax->nodes.count; i++) {
        const WgNode *node = syntax->nodes.items[i];
        bool is_parameter = node->kind == WG_NODE_PARAMETER || node->kind == WG_NODE_TEMPLATE_PARAMETER;
        if (node->identity == name->identity && (is_parameter || node->kind == WG_NODE_VARIABLE))
            return add_piece(pieces, node) && (!is_parameter || add_arguments(syntax, pieces, node));
    }
    return true;
}

bool wg_depends_on_macro(const WgSyntax *syntax, const WgNode *code) {
    Pieces pieces = {0};
    bool depends = !add_piece(&pieces, code);
    for (size_t i = 0; !depends && i < pieces.count; i++)
        for (const WgNode *top = pieces.items[i], *node = top; node && !depends;
             node = wg_node_following(node, top))
            depends = (node->is_constant && !node->first_child && is_from_open_macro(syntax, node)) ||
                      !add_sources(syntax, &pieces, node);
    free((void *)pieces.items);
    return depends;
}

bool wg_is_fixed(const WgSyntax *syntax, const WgNode *expression) {
    return expression->is_constant && !wg_depends_on_macro(syntax, expression);
}
