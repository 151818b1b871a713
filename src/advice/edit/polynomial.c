#include "advice/edit/polynomial.h"

#include "advice/edit/spelling.h"
#include "advice/edit/terms.h"
#include "advice/edit/values.h"
#include "base/bits.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DEPTH = 32, MAX_POWER = 8 };

static const WgPolynomial UNKNOWN = {.is_unknown = true};

// ---- Arithmetic ----

static void add_monomial(WgPolynomial *sum, WgMonomial term) {
    uint32_t at = 0;
    while (at < sum->count && memcmp(sum->terms[at].powers, term.powers, sizeof term.powers) > 0)
        at++;
    WgMonomial *place = &sum->terms[at];
    if (at < sum->count && memcmp(place->powers, term.powers, sizeof term.powers) == 0) {
        term.coefficient += place->coefficient;
        memmove(place, place + 1, (--sum->count - at) * sizeof term);
    }
    sum->is_unknown |= sum->count == WG_MAX_MONOMIALS || llabs(term.coefficient) > INT32_MAX;
    if (term.coefficient && !sum->is_unknown) {
        memmove(place + 1, place, (sum->count++ - at) * sizeof term);
        *place = term;
    }
}

// sum + a * b
static WgPolynomial add_product(WgPolynomial sum, WgPolynomial a, WgPolynomial b) {
    sum.is_unknown |= a.is_unknown || b.is_unknown;
    for (uint32_t i = 0; i < a.count * b.count; i++) {
        WgMonomial term = a.terms[i / b.count];
        const WgMonomial *other = &b.terms[i % b.count];
        term.coefficient *= other->coefficient;
        for (uint32_t j = 0; j < WG_MAX_UNKNOWNS; j++) {
            term.powers[j] += other->powers[j];
            sum.is_unknown |= term.powers[j] > MAX_POWER;
        }
        add_monomial(&sum, term);
    }
    return sum;
}

WgPolynomial wg_polynomial_constant(int64_t value) {
    WgPolynomial constant = {0};
    if (value < -INT32_MAX)
        return UNKNOWN;
    add_monomial(&constant, (WgMonomial){.coefficient = value});
    return constant;
}

WgPolynomial wg_polynomial_add(WgPolynomial a, WgPolynomial b, int64_t factor) {
    return add_product(a, b, wg_polynomial_constant(factor));
}

WgPolynomial wg_polynomial_divide(WgPolynomial a, WgPolynomial b) {
    WgPolynomial quotient = {.is_unknown = b.is_unknown || !b.count};
    while (a.count && !a.is_unknown && !quotient.is_unknown) {
        WgMonomial term = a.terms[0];
        if (term.coefficient % b.terms->coefficient)
            return UNKNOWN;
        term.coefficient /= b.terms->coefficient;
        for (uint32_t i = 0; i < WG_MAX_UNKNOWNS; i++) {
            if (term.powers[i] < b.terms->powers[i])
                return UNKNOWN;
            term.powers[i] -= b.terms->powers[i];
        }
        add_monomial(&quotient, term);
        term.coefficient = -term.coefficient;
        a = add_product(a, b, (WgPolynomial){.terms = {term}, .count = 1});
    }
    return a.is_unknown ? UNKNOWN : quotient;
}

bool wg_polynomial_equals(WgPolynomial a, WgPolynomial b) {
    WgPolynomial difference = wg_polynomial_add(a, b, -1);
    return !difference.is_unknown && !difference.count;
}

bool wg_polynomial_is_natural(WgPolynomial a) {
    for (uint32_t i = 0; i < a.count; i++)
        if (a.terms[i].coefficient < 0)
            return false;
    return !a.is_unknown;
}

// ---- Expanding ----

bool wg_is_macro_constant(const WgNode *node) {
    WgSpelling spelling;
    if (!node->is_constant || !wg_spell_node(node, &spelling) ||
        spelling.tokens.first + 1 != spelling.tokens.end || spelling.tokens.first->kind != WG_SOURCE_NAME)
        return false;
    return !wg_same_spot(node->spelt, node->start) && wg_has_own_text(node);
}

static const WgNode *launch_call(const WgExpander *expander) {
    const WgNode *call = expander->name;
    while (call->parent && call->kind != WG_NODE_CALL)
        call = call->parent;
    return call;
}

// Whether a variable has the same value at the launch as where this name reads it.
static bool lasts_until_launch(const WgExpander *expander, const WgNode *name, const WgNode *variable) {
    const WgSyntax *syntax = expander->scope.syntax;
    const WgNode *call = launch_call(expander), *statement = name;
    if (wg_is_unchanging(syntax, variable))
        return true;
    if (wg_node_contains(call, name))
        return !wg_is_written(syntax, variable, call);
    if (variable->type->is_reference || !wg_node_function(variable) ||
        !wg_node_contains(wg_node_function(variable), call))
        return false;
    while (!wg_node_contains(statement->parent, call))
        statement = statement->parent;
    for (; statement && !wg_is_written(syntax, variable, statement); statement = statement->next)
        if (wg_node_contains(statement, call))
            return true;
    return false;
}

static bool is_same_unknown(const WgNode *a, const WgNode *b) {
    if (wg_is_macro_constant(a) || wg_is_macro_constant(b))
        return a->is_constant && b->is_constant && a->value == b->value && wg_spelt_alike(a, b);
    return a == b || (a->kind == WG_NODE_NAME && b->kind == WG_NODE_NAME && a->identity &&
                      a->identity == b->identity && wg_spelt_alike(a, b));
}

static WgPolynomial unknown_for(WgExpander *expander, const WgNode *node) {
    uint32_t index = 0;
    while (index < expander->unknown_count && !is_same_unknown(expander->unknowns[index], node))
        index++;
    if (index == WG_MAX_UNKNOWNS)
        return UNKNOWN;
    if (index == expander->unknown_count)
        expander->unknowns[expander->unknown_count++] = node;
    WgPolynomial result = wg_polynomial_constant(1);
    result.terms->powers[index] = 1;
    return result;
}

static bool is_arithmetic(const WgNode *node) {
    return node->kind == WG_NODE_BINARY && !node->name[1] && strchr("+-*", *node->name);
}

// A name for a number, or for what a call gives, says more than its definition does.
static bool is_worth_expanding(const WgNode *node, bool is_whole) {
    if (wg_is_macro_constant(node))
        return true;
    node = wg_value_of(node);
    if (is_arithmetic(node))
        return is_worth_expanding(node->first_child, false) && is_worth_expanding(node->last_child, false);
    return node->kind == WG_NODE_NAME || node->kind == WG_NODE_SIZEOF || node->kind == WG_NODE_MEMBER ||
           (node->is_constant && !is_whole);
}

static WgPolynomial expand(WgExpander *expander, const WgNode *node, uint32_t depth);

static WgPolynomial expand_axis(WgExpander *expander, const WgNode *dim3, uint32_t axis, uint32_t depth) {
    const WgNode *length;
    if (!dim3 || !wg_dim3_axis(expander->scope.syntax, dim3, axis, &length))
        return UNKNOWN;
    return length ? expand(expander, length, depth) : wg_polynomial_constant(1);
}

static WgPolynomial expand_name(WgExpander *expander, const WgNode *name, uint32_t depth) {
    const WgSyntax *syntax = expander->scope.syntax;
    const WgNode *variable = wg_node_declaration(syntax, name), *definition = wg_definition_of(syntax, name);
    const WgNode *argument = wg_template_argument(expander->kernel, expander->name, name->identity);
    bool is_in_kernel = variable && wg_node_function(variable) && wg_node_function(variable)->is_kernel;
    if (is_in_kernel && variable->kind == WG_NODE_PARAMETER && wg_is_unchanging(syntax, variable) &&
        wg_node_configuration(launch_call(expander)))
        argument = wg_node_argument(launch_call(expander), wg_parameter_position(variable));
    if (argument)
        return name->is_narrow ? UNKNOWN : expand(expander, argument, depth);
    if (definition && (is_in_kernel || is_worth_expanding(definition, true)))
        return expand(expander, definition, depth);
    if (is_in_kernel || (variable && !lasts_until_launch(expander, name, variable)))
        return UNKNOWN;
    if (expander->folds_constants && wg_is_fixed(syntax, name))
        return wg_polynomial_constant(name->value);
    return unknown_for(expander, name);
}

static WgPolynomial expand_sizeof(WgExpander *expander, const WgNode *node) {
    WgInterval bytes = wg_range_of(&expander->scope, node);
    expander->size_of = expander->size_of ? expander->size_of : node;
    expander->sizes_differ |= !wg_spelt_alike(node, expander->size_of);
    return wg_is_exact(bytes) ? wg_polynomial_constant((int64_t)bytes.low) : UNKNOWN;
}

static WgPolynomial expand_member(WgExpander *expander, const WgNode *member, uint32_t depth) {
    int axis = wg_builtin_axis(member, "blockDim");
    if (axis >= 0)
        return expand_axis(expander, wg_read_launch(expander->name).block, axis, depth);
    bool is_axis = member->first_child && *member->name >= 'x' && *member->name <= 'z' && !member->name[1];
    return is_axis ? expand_axis(expander, member->first_child, *member->name - 'x', depth) : UNKNOWN;
}

static WgPolynomial expand_as_written(WgExpander *expander, const WgNode *node, uint32_t depth) {
    if (expander->folds_constants && wg_is_macro_constant(node) && wg_is_fixed(expander->scope.syntax, node))
        return wg_polynomial_constant(node->value);
    if (wg_is_macro_constant(node))
        return unknown_for(expander, node);
    if (wg_value_of(node) != node)
        return expand(expander, node->last_child, depth);
    if (is_arithmetic(node)) {
        WgPolynomial a = expand(expander, node->first_child, depth),
                     b = expand(expander, node->last_child, depth);
        return *node->name == '*' ? add_product((WgPolynomial){0}, a, b)
                                  : wg_polynomial_add(a, b, *node->name == '-' ? -1 : 1);
    }
    if (node->kind == WG_NODE_NAME)
        return expand_name(expander, node, depth);
    if (node->kind == WG_NODE_SIZEOF)
        return expand_sizeof(expander, node);
    if (wg_is_fixed(expander->scope.syntax, node))
        return wg_polynomial_constant(node->value);
    return node->kind == WG_NODE_MEMBER ? expand_member(expander, node, depth) : UNKNOWN;
}

static WgPolynomial expand(WgExpander *expander, const WgNode *node, uint32_t depth) {
    WgPolynomial result = depth < MAX_DEPTH ? expand_as_written(expander, node, depth + 1) : UNKNOWN;
    for (uint32_t i = 0; i < expander->lengthened_count; i++)
        if (expander->lengthened[i].node == node)
            result = wg_polynomial_add(result, wg_polynomial_constant(expander->lengthened[i].pad), 1);
    return result;
}

WgPolynomial wg_expand(WgExpander *expander, const WgNode *expression) {
    return expand(expander, expression, 0);
}

// ---- Results ----

// A side of the block is small, or else the launch fails.
static double most_of(WgExpander *expander, const WgNode *unknown) {
    double most = WG_MAX(wg_range_of(&expander->scope, unknown).high, 1);
    for (uint32_t axis = 0; axis < 3; axis++)
        if (wg_polynomial_equals(expand_axis(expander, wg_read_launch(expander->name).block, axis, 0),
                                 unknown_for(expander, unknown)))
            most = WG_MIN(most, WG_MAX_BLOCK_THREADS);
    return most;
}

double wg_polynomial_most(WgExpander *expander, WgPolynomial a) {
    double sum = 0;
    for (const WgMonomial *term = a.terms; term < a.terms + a.count; term++) {
        double product = (double)term->coefficient;
        for (uint32_t i = 0; i < WG_MAX_UNKNOWNS; i++)
            for (uint32_t power = 0; power < term->powers[i]; power++)
                product *= most_of(expander, expander->unknowns[i]);
        sum += product;
    }
    return sum;
}

static bool add_unknown(WgText *text, const WgSyntax *syntax, const WgNode *unknown, const WgNode *site) {
    WgSpelling spelling;
    bool is_same = wg_is_macro_constant(unknown)
                       ? wg_node_contains(site, unknown) || !wg_sources_use_name(&syntax->sources, "undef")
                       : wg_has_own_text(unknown) && wg_is_visible(syntax, unknown, site);
    if (!is_same || !wg_spell_node(unknown, &spelling))
        return false;
    wg_text_printf(text, "%.*s", WG_SPELT(spelling));
    return true;
}

static bool add_term(WgText *text, const WgExpander *expander, const WgMonomial *term, const WgNode *site) {
    static const uint8_t no_powers[WG_MAX_UNKNOWNS];
    bool has_factor = term->coefficient != 1 || memcmp(term->powers, no_powers, sizeof no_powers) == 0;
    if (has_factor)
        wg_text_printf(text, "%" PRId64, term->coefficient);
    for (uint32_t i = 0; i < WG_MAX_UNKNOWNS; i++) {
        for (uint32_t power = 0; power < term->powers[i]; power++, has_factor = true) {
            wg_text_add(text, has_factor ? " * " : "");
            if (!add_unknown(text, expander->scope.syntax, expander->unknowns[i], site))
                return false;
        }
    }
    return true;
}

bool wg_polynomial_text(WgText *text, const WgExpander *expander, WgPolynomial a, const WgNode *site) {
    bool done = a.count > 0;
    for (uint32_t i = 0; done && i < a.count; i++) {
        wg_text_add(text, i ? " + " : a.count > 1 ? "(" : "");
        done = add_term(text, expander, &a.terms[i], site);
    }
    wg_text_add(text, a.count > 1 ? ")" : "");
    return done;
}
