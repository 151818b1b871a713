// Code that the tree does not show: what the preprocessor or the parser left out, and the other programs that
// include a header.
#include "advice/edit/syntax.h"

#include <string.h>

bool wg_is_header(const WgSyntax *syntax, const WgSource *source) {
    for (const WgNode *unit = syntax->root.first_child; unit; unit = unit->next)
        if (unit->start.source == source)
            return false;
    return true;
}

bool wg_is_in_header(const WgSyntax *syntax, const WgNode *declaration) {
    for (size_t i = 0; declaration->kind == WG_NODE_FUNCTION && i < syntax->nodes.count; i++) {
        const WgNode *node = syntax->nodes.items[i];
        if (wg_node_is(node, WG_NODE_FUNCTION, declaration->name) && wg_is_header(syntax, node->start.source))
            return true;
    }
    return wg_is_header(syntax, declaration->start.source);
}

static bool was_parsed(const WgSyntax *syntax, const WgSource *source, const WgSourceToken *token) {
    WgSourceSpot start = wg_token_start(source, token), end = wg_token_end(source, token);
    for (size_t i = 0; i < syntax->nodes.count; i++) {
        const WgNode *node = syntax->nodes.items[i];
        if (wg_same_spot(node->spelt, start) || wg_same_spot(node->start, start) ||
            (node->kind == WG_NODE_MEMBER && wg_same_spot(node->end, end)))
            return true;
    }
    return false;
}

// The name of the macro in whose body a token stands, unless as a parameter; or NULL.
static const WgSourceToken *macro_around(const WgSource *source, const WgSourceToken *token) {
    const WgSourceToken *hash = token;
    while (token->directive && hash > source->tokens.items && hash[-1].directive == token->directive)
        hash--;
    if (token - hash < 3 || !wg_source_is(hash + 1, "define"))
        return NULL;
    const WgSourceToken *name = hash + 2;
    for (const WgSourceToken *at = name + 1;
         name->text[name->length] == '(' && at <= token && !wg_source_is(at, ")"); at++)
        if (wg_source_same(at, token))
            return NULL;
    return name;
}

// With `at_all`, whether the span has the name, parsed or not.
static bool hides(const WgSyntax *syntax, const WgSource *source, WgSourceSpan span,
                  const WgSourceToken *name, bool at_all, uint32_t depth) {
    enum { MAX_MACRO_DEPTH = 4 };
    for (const WgSourceToken *token = span.first; token < span.end; token++)
        if (!token->directive && wg_source_same(token, name) &&
            (at_all || !was_parsed(syntax, source, token)))
            return true;
    for (size_t i = 0; depth < MAX_MACRO_DEPTH && i < syntax->sources.files.count; i++) {
        const WgSource *file = syntax->sources.files.items[i];
        for (const WgSourceToken *token = file->tokens.items; token->kind != WG_SOURCE_END; token++) {
            const WgSourceToken *macro =
                token->directive && wg_source_same(token, name) ? macro_around(file, token) : NULL;
            if (macro && hides(syntax, source, span, macro,
                               at_all || (!depth && !was_parsed(syntax, file, token)), depth + 1))
                return true;
        }
    }
    return false;
}

bool wg_is_left_out(const WgSyntax *syntax, const WgSource *source, WgSourceSpan span, const char *name) {
    return hides(syntax, source, span, &(WgSourceToken){.text = name, .length = strlen(name)}, false, 0);
}

bool wg_is_left_out_anywhere(const WgSyntax *syntax, const char *name) {
    for (size_t i = 0; i < syntax->sources.files.count; i++) {
        const WgSource *source = syntax->sources.files.items[i];
        if (wg_is_left_out(syntax, source, (WgSourceSpan){source->tokens.items, wg_source_end(source)}, name))
            return true;
    }
    return false;
}
