#include "advice/edit/terms.h"

#include "advice/edit/spelling.h"
#include "advice/edit/values.h"

#include <stdlib.h>

enum { WIDEST_ACCESS = 16, MAX_SHIFT = 20 };

bool wg_has_own_text(const WgNode *node) {
    WgSpelling spelling;
    const WgNode *top = wg_node_function(node) ? wg_node_function(node) : node->parent;
    if (!wg_spell_node(node, &spelling))
        return false;
    for (const WgNode *other = top; other; other = wg_node_following(other, top))
        if (other->start.source == node->start.source && other->start.offset >= node->start.offset &&
            other->start.offset < node->end.offset && !wg_node_contains(node, other) &&
            !wg_node_contains(other, node))
            return false;
    return true;
}

static bool has_only_rows(const WgIndexTerms *terms, size_t first) {
    for (size_t i = first; i < terms->count; i++)
        if (terms->items[i].kind == WG_TERM_COLUMN)
            return false;
    return true;
}

bool wg_is_whole_rows(const WgIndexTerms *terms) {
    return has_only_rows(terms, 0);
}

static bool has_rows(const WgIndexTerms *terms, size_t first) {
    for (size_t i = first; i < terms->count; i++)
        if (terms->items[i].kind != WG_TERM_COLUMN)
            return true;
    return false;
}

// Whether a constant, in such units, is whole rows that can each be made longer in the same units.
static bool is_constant_multiple(const WgSplitter *splitter, int64_t value, double bytes) {
    int64_t unit = llabs((int64_t)bytes), row = splitter->pitch->value * splitter->unit_bytes;
    return wg_is_fixed(splitter->scope->syntax, splitter->pitch) && row > 0 && value > 0 &&
           value <= INT32_MAX && unit <= WIDEST_ACCESS && unit == wg_lowest_bit((uint32_t)unit) &&
           row % unit == 0 && value * unit % row == 0;
}

static bool is_pitch(const WgSplitter *splitter, const WgNode *node, double bytes) {
    bool has_value = wg_is_fixed(splitter->scope->syntax, node)
                         ? is_constant_multiple(splitter, node->value, bytes)
                         : (int64_t)bytes % splitter->unit_bytes == 0 &&
                               wg_same_value(splitter->scope->syntax, node, splitter->pitch);
    return has_value && wg_has_own_text(node);
}

static bool is_closed(const WgSplitter *splitter, const WgNode *name, const WgNode *definition) {
    for (size_t i = 0; i < splitter->closed->count; i++)
        if (splitter->closed->items[i] == name->identity)
            return true;
    return wg_node_function(definition) != wg_node_function(name);
}

static void split(WgSplitter *splitter, WgIndexTerm term);

static WgIndexTerm part_of(WgIndexTerm term, const WgNode *node, double factor) {
    term.node = node;
    term.bytes *= factor;
    return term;
}

static void add(WgSplitter *splitter, WgIndexTerm term, int kind) {
    term.kind = kind;
    splitter->failed |= !WG_PUSH(&splitter->terms, term);
}

// Each of these may leave terms of no use behind, when it gives false.
static bool split_product(WgSplitter *splitter, WgIndexTerm term, const WgNode *product) {
    const WgNode *sides[] = {wg_value_of(product->last_child), wg_value_of(product->first_child)};
    size_t first = splitter->terms.count;
    for (unsigned i = 0; i < 2; i++) {
        if (is_pitch(splitter, sides[i], term.bytes)) {
            add(splitter, part_of(term, sides[i], 1), WG_TERM_PITCH);
            return true;
        }
    }
    for (unsigned i = 0; i < 2; i++) {
        splitter->terms.count = first;
        split(splitter, part_of(term, sides[i], 1));
        if (has_only_rows(&splitter->terms, first))
            return true;
        splitter->terms.count = first;
        WgInterval factor = sides[i]->is_constant || sides[i]->kind == WG_NODE_SIZEOF
                                ? wg_range_of(splitter->scope, sides[i])
                                : (WgInterval){0, 0};
        if (wg_is_exact(factor) && factor.low > 0 && factor.low <= INT16_MAX)
            split(splitter, part_of(term, sides[!i], factor.low));
        if (has_rows(&splitter->terms, first))
            return true;
    }
    return false;
}

static bool split_local(WgSplitter *splitter, WgIndexTerm term, const WgNode *name,
                        const WgNode *definition) {
    size_t first = splitter->terms.count;
    WgIndexTerm inner = part_of(term, definition, 1);
    if (term.local_count == WG_MAX_TERM_LOCALS)
        return false;
    inner.locals[inner.local_count++] = name;
    split(splitter, inner);
    if (!is_closed(splitter, name, definition))
        return has_rows(&splitter->terms, first);
    bool is_multiple = splitter->terms.count > first && has_only_rows(&splitter->terms, first) &&
                       llabs((int64_t)term.bytes) == splitter->unit_bytes && wg_has_own_text(name);
    splitter->terms.count = first;
    if (is_multiple)
        add(splitter, part_of(term, name, 1), WG_TERM_MULTIPLE);
    return is_multiple;
}

static bool split_rows(WgSplitter *splitter, WgIndexTerm term) {
    const WgNode *node = wg_value_of(term.node),
                 *definition = wg_definition_of(splitter->scope->syntax, node);
    size_t first = splitter->terms.count;
    if (node->is_constant && node->value == 0)
        return true;
    bool is_product = wg_node_is(node, WG_NODE_BINARY, "*");
    if (is_product && node->is_constant && split_product(splitter, term, node) &&
        has_only_rows(&splitter->terms, first))
        return true;
    splitter->terms.count = first;
    if (is_pitch(splitter, node, term.bytes) &&
        (!node->is_constant || !definition || is_closed(splitter, node, definition) ||
         node->value == splitter->pitch->value)) {
        add(splitter, part_of(term, node, 1), WG_TERM_PITCH);
        return true;
    }
    if (wg_node_is(node, WG_NODE_BINARY, "+") || wg_node_is(node, WG_NODE_BINARY, "-")) {
        split(splitter, part_of(term, node->first_child, 1));
        split(splitter, part_of(term, node->last_child, *node->name == '-' ? -1 : 1));
        return has_rows(&splitter->terms, first) || splitter->terms.count == first;
    }
    if (wg_node_is(node, WG_NODE_BINARY, "<<") && wg_is_fixed(splitter->scope->syntax, node->last_child) &&
        (uint64_t)node->last_child->value <= MAX_SHIFT &&
        is_constant_multiple(splitter, (int64_t)1 << node->last_child->value, term.bytes) &&
        wg_has_own_text(node)) {
        add(splitter, part_of(term, node, 1), WG_TERM_MULTIPLE);
        return true;
    }
    return is_product ? split_product(splitter, term, node)
                      : definition && split_local(splitter, term, node, definition);
}

// What has no rows stays whole, since conditions may bound it as a whole.
static void split(WgSplitter *splitter, WgIndexTerm term) {
    size_t first = splitter->terms.count;
    if (split_rows(splitter, term))
        return;
    splitter->terms.count = first;
    add(splitter, term, WG_TERM_COLUMN);
}

void wg_split_index(WgSplitter *splitter, const WgNode *index, double bytes) {
    splitter->terms.count = 0;
    split(splitter, (WgIndexTerm){.node = index, .bytes = bytes});
}
