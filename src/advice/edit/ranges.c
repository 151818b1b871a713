// `site` is where a value is used. The conditions around it hold for all that goes into the value, since only
// variables that cannot change on the way are narrowed by them.
#include "advice/edit/ranges.h"

#include "base/bits.h"

#include <math.h>
#include <string.h>

enum { MAX_DEPTH = 48, MAX_WORK = 4096 };

static const WgInterval ANY = {-INFINITY, INFINITY};

static WgInterval range_at(WgRangeScope *scope, const WgNode *node, const WgNode *site);

// ---- Arithmetic ----

static WgInterval exactly(double value) {
    return (WgInterval){value, value};
}

static WgInterval join(WgInterval a, WgInterval b) {
    return (WgInterval){WG_MIN(a.low, b.low), WG_MAX(a.high, b.high)};
}

static double truncated(double value) {
    return value > -0x1p62 && value < 0x1p62 ? (double)(int64_t)value : value;
}

static double times(double a, double b) {
    return a == 0 || b == 0 ? 0 : a * b;
}

static WgInterval product(WgInterval a, WgInterval b) {
    return join(join(exactly(times(a.low, b.low)), exactly(times(a.low, b.high))),
                join(exactly(times(a.high, b.low)), exactly(times(a.high, b.high))));
}

static WgInterval quotient(WgInterval a, WgInterval b) {
    if (a.low < 0 || b.low < 0)
        return ANY;
    return (WgInterval){truncated(a.low / WG_MAX(b.high, 1)), truncated(a.high / WG_MAX(b.low, 1))};
}

static WgInterval powers_of_two(WgInterval exponent) {
    if (exponent.low < 0 || exponent.high > 31)
        return (WgInterval){1, INFINITY};
    return (WgInterval){1u << (unsigned)exponent.low, 1u << (unsigned)exponent.high};
}

static WgInterval masked(WgInterval a, WgInterval b) {
    if (a.low < 0 && b.low < 0)
        return ANY;
    return (WgInterval){0, WG_MIN(a.low < 0 ? INFINITY : a.high, b.low < 0 ? INFINITY : b.high)};
}

static WgInterval mixed_bits(WgInterval a, WgInterval b) {
    WgInterval both = join(a, b);
    if (both.low < 0 || both.high >= INT32_MAX)
        return ANY;
    return (WgInterval){0, (1u << wg_bits_to_count((uint32_t)both.high + 1)) - 1};
}

static bool is_operator(const WgNode *node, const char *operators) {
    WgSourceToken token = {.text = node->name, .length = strlen(node->name)};
    return (node->kind == WG_NODE_BINARY || node->kind == WG_NODE_UNARY) &&
           wg_source_is_any(&token, operators);
}

static bool is_natural(WgInterval range) {
    return wg_is_exact(range) && range.low >= 0 && range.low <= INT32_MAX;
}

static WgInterval truth(const WgNode *node, WgInterval a, WgInterval b) {
    if (!is_natural(a) || !is_natural(b) || is_operator(node, "&& ||"))
        return (WgInterval){0, 1};
    return exactly(is_operator(node, a.low < b.low ? "< <= !=" : a.low > b.low ? "> >= !=" : "<= >= =="));
}

static WgInterval combine(const WgRangeScope *scope, const WgNode *node, WgInterval a, WgInterval b) {
    if (is_operator(node, "%") && is_natural(a) && is_natural(b) && b.low > 0)
        return exactly((uint32_t)a.low % (uint32_t)b.low);
    if (is_operator(node, "+"))
        return (WgInterval){a.low + b.low, a.high + b.high};
    if (is_operator(node, "-"))
        return (WgInterval){a.low - b.high, a.high - b.low};
    if (is_operator(node, "* <<"))
        return product(a, is_operator(node, "*") ? b : powers_of_two(b));
    if (is_operator(node, "&"))
        return masked(a, b);
    if (is_operator(node, "| ^"))
        return mixed_bits(a, b);
    if (node->is_unsigned && a.low < 0)
        a = (WgInterval){0, INFINITY};
    if (is_operator(node, "/ >>"))
        return quotient(a, is_operator(node, "/") ? b : powers_of_two(b));
    if (is_operator(node, "%") && b.low >= 0)
        return (WgInterval){a.low < 0 && !scope->natural_remainders ? 1 - b.high : 0,
                            WG_MIN(WG_MAX(a.high, 0), b.high - 1)};
    return is_operator(node, "< <= > >= == != && ||") ? truth(node, a, b) : ANY;
}

// ---- Variables ----

int wg_builtin_axis(const WgNode *node, const char *builtin) {
    const WgNode *base =
        node->kind == WG_NODE_MEMBER && node->first_child ? wg_node_unwrapped(node->first_child) : node;
    if (base == node || !wg_node_is(base, WG_NODE_NAME, builtin) || base->identity || !base->spelt.source)
        return -1;
    const WgSourceToken *token = wg_spot_token(base->spelt);
    return wg_source_is(token + 1, ".") && wg_source_is_any(token + 2, "x y z") ? token[2].text[0] - 'x' : -1;
}

static bool is_same_variable(const WgNode *a, const WgNode *b) {
    if (a->kind == WG_NODE_NAME)
        return b->kind == WG_NODE_NAME && a->identity == b->identity;
    return wg_builtin_axis(a, "threadIdx") == wg_builtin_axis(b, "threadIdx");
}

// In a template, an argument is not yet converted, so only the function can tell that it takes a copy.
static bool takes_copies(const WgSyntax *syntax, const WgNode *call) {
    const char *callee = wg_node_callee(call);
    static const char *const cuda_prefixes[] = {"__cvta_",
                                                "__shfl",
                                                "__pipeline_",
                                                "__ld",
                                                "__st",
                                                "atomic",
                                                "load_matrix_sync",
                                                "store_matrix_sync",
                                                "cudaFuncSetAttribute"};
    bool is_known = strcmp(callee, "min") == 0 || strcmp(callee, "max") == 0;
    for (size_t i = 0; i < WG_COUNT(cuda_prefixes); i++)
        is_known |= strncmp(callee, cuda_prefixes[i], strlen(cuda_prefixes[i])) == 0;
    for (size_t i = 0; *callee && i < syntax->nodes.count; i++) {
        const WgNode *node = syntax->nodes.items[i];
        if (node->kind != WG_NODE_PARAMETER || strcmp(node->parent->name, callee) != 0)
            continue;
        if (node->type->is_reference && !node->type->rank && !node->type->is_const)
            return false;
        is_known = true;
    }
    return is_known;
}

static bool may_write(const WgSyntax *syntax, const WgNode *name) {
    const WgNode *node = wg_node_wrapped(name), *user = node->parent;
    switch (user->kind) {
    case WG_NODE_BINARY:
        return is_operator(user, ",")
                   ? may_write(syntax, user)
                   : user->first_child == node && is_operator(user, "= += -= *= /= %= <<= >>= &= |= ^=");
    case WG_NODE_UNARY: return is_operator(user, "++ --");
    case WG_NODE_MEMBER:
    case WG_NODE_CHOICE: return may_write(syntax, user);
    case WG_NODE_VARIABLE:
    case WG_NODE_CAST: return user->type->is_reference;
    case WG_NODE_SUBSCRIPT:
    case WG_NODE_BLOCK:
    case WG_NODE_IF:
    case WG_NODE_FOR:
    case WG_NODE_LOOP:
    case WG_NODE_SIZEOF: return false;
    default: break;
    }
    // A conversion, as opposed to parentheses, makes a copy or a constant of it.
    for (const WgNode *inner = name; inner != node; inner = inner->parent)
        if (wg_same_spot(inner->parent->spelt, inner->spelt))
            return false;
    return user->kind != WG_NODE_CALL || !takes_copies(syntax, user);
}

bool wg_is_written(const WgSyntax *syntax, const WgNode *variable, const WgNode *within) {
    for (const WgNode *node = within; node && !variable->type->is_const;
         node = wg_node_following(node, within))
        if (node->kind == WG_NODE_NAME && node->identity == variable->identity && may_write(syntax, node))
            return true;
    return false;
}

// ---- Conditions ----

// What `left OPERATOR right` being so says about a variable on the left, or on the right if `is_mirrored`.
static WgInterval compared(const WgNode *comparison, bool holds, bool is_mirrored, WgInterval other) {
    if (is_operator(comparison, "== !="))
        return is_operator(comparison, "==") == holds ? other : ANY;
    bool is_below = (is_operator(comparison, "< <=") == holds) != is_mirrored,
         is_strict = is_operator(comparison, "< >") == holds;
    return is_below ? (WgInterval){-INFINITY, other.high - is_strict}
                    : (WgInterval){other.low + is_strict, INFINITY};
}

static void assume(WgRangeScope *scope, const WgNode *condition, bool holds, const WgNode *variable,
                   WgInterval *range) {
    condition = wg_node_unwrapped(condition);
    if (is_operator(condition, "!"))
        assume(scope, condition->first_child, !holds, variable, range);
    bool is_conjunction = is_operator(condition, holds ? "&&" : "||");
    if (!is_conjunction && !is_operator(condition, "< <= > >= == !="))
        return;
    for (const WgNode *side = condition->first_child; side; side = side->next) {
        const WgNode *term = wg_node_unwrapped(side),
                     *other = side->next ? side->next : condition->first_child;
        double shift = 0; // of `i + 1 < n`
        if (term->kind == WG_NODE_BINARY && is_operator(term, "+") && term->last_child->is_constant) {
            shift = (double)term->last_child->value;
            term = wg_node_unwrapped(term->first_child);
        }
        if (is_conjunction) {
            assume(scope, side, holds, variable, range);
        } else if (is_same_variable(variable, term)) {
            WgInterval allowed = compared(condition, holds, !side->next, range_at(scope, other, other));
            // Compared as unsigned, a negative number is a large one.
            if (side->is_unsigned && range->low + shift < 0)
                allowed.low = -INFINITY;
            if (side->is_unsigned && range_at(scope, other, other).low < 0)
                allowed.high = INFINITY;
            *range = (WgInterval){WG_MAX(range->low, allowed.low - shift),
                                  WG_MIN(range->high, allowed.high - shift)};
        }
    }
}

// `if (...) return;`, or with `continue` or `break`.
static bool is_early_exit(const WgNode *statement) {
    const WgNode *branch = statement->kind == WG_NODE_IF ? statement->first_child->next : NULL;
    if (branch && branch->kind == WG_NODE_BLOCK)
        branch = branch->last_child;
    return branch && (branch->kind == WG_NODE_RETURN || branch->kind == WG_NODE_JUMP);
}

// By the conditions around `site`, up to those of `outermost`.
static WgInterval narrow(WgRangeScope *scope, const WgNode *variable, WgInterval range, const WgNode *site,
                         const WgNode *outermost) {
    for (const WgNode *node = site; node != outermost && node->parent; node = node->parent) {
        const WgNode *parent = node->parent, *first = parent->first_child;
        if (node != first && (parent->kind == WG_NODE_IF || parent->kind == WG_NODE_CHOICE))
            assume(scope, first, node == first->next, variable, &range);
        else if (node != first && is_operator(parent, "&& ||"))
            assume(scope, first, is_operator(parent, "&&"), variable, &range);
        for (const WgNode *before = first; before != node && parent->kind != WG_NODE_UNIT;
             before = before->next)
            if (parent->kind == WG_NODE_FOR && node == parent->last_child)
                assume(scope, before, true, variable, &range);
            else if (parent->kind == WG_NODE_BLOCK && parent->parent->kind != WG_NODE_SWITCH &&
                     is_early_exit(before))
                assume(scope, before->first_child, false, variable, &range);
    }
    return range;
}

// ---- Loops ----

// What the loop's first clause gives the variable, or NULL.
static const WgNode *start_of(const WgNode *loop, const WgNode *variable) {
    const WgNode *clause = loop->first_child;
    if (variable->parent == clause)
        return wg_node_initialiser(variable);
    return is_operator(clause, "=") && wg_node_unwrapped(clause->first_child)->identity == variable->identity
               ? clause->last_child
               : NULL;
}

static WgInterval counter_range(WgRangeScope *scope, const WgNode *name, const WgNode *start,
                                const WgNode *loop, const WgNode *site) {
    WgInterval first = range_at(scope, start, start), range = first;
    double stride = 0;
    uint32_t changes = 0;
    for (const WgNode *node = loop->first_child->next; node != loop->last_child;
         node = wg_node_following(node, loop)) {
        if (!is_same_variable(name, node) || !may_write(scope->syntax, node))
            continue;
        const WgNode *change = wg_node_wrapped(node)->parent;
        WgInterval by =
            change->kind == WG_NODE_BINARY ? range_at(scope, change->last_child, change) : exactly(1);
        stride = !changes++ && is_operator(change, "+=") && by.low == by.high ? by.low : 0;
        if (by.low >= 0 && is_operator(change, "++ +="))
            range.high = INFINITY;
        else if (by.low >= 0 && is_operator(change, "-- -="))
            range.low = -INFINITY;
        else if (by.low >= 0 && first.low >= 0 && changes == 1 && is_operator(change, "*= <<= /= >>="))
            range = (WgInterval){0, is_operator(change, "*= <<=") ? INFINITY : first.high};
        else
            range = ANY;
    }
    range = narrow(scope, name, narrow(scope, name, range, name, loop), site, loop);
    if (stride > 0 && first.low == first.high && range.high >= first.low)
        range.high = first.low + truncated((range.high - first.low) / stride) * stride;
    return range;
}

static bool cannot_start(WgRangeScope *scope, const WgNode *loop) {
    const WgNode *second = loop->first_child->next;
    const WgNode *condition = second && second != loop->last_child ? wg_node_unwrapped(second) : NULL;
    if (!condition || !is_operator(condition, "< <= > >="))
        return false;
    const WgNode *name = wg_node_unwrapped(condition->first_child);
    const WgNode *variable = name->is_narrow ? NULL : wg_node_declaration(scope->syntax, name);
    const WgNode *start = variable && variable->parent == loop->first_child ? start_of(loop, variable) : NULL;
    if (!start || wg_is_written(scope->syntax, variable, loop->first_child))
        return false;
    WgInterval range = wg_range_of(scope, start);
    if (range.low < 0) // which an unsigned counter would not be
        return false;
    assume(scope, condition, true, name, &range);
    return range.low > range.high;
}

bool wg_is_never_reached(WgRangeScope *scope, const WgNode *site) {
    for (const WgNode *node = site; node->parent; node = node->parent)
        if (node->parent->kind == WG_NODE_FOR && node == node->parent->last_child &&
            cannot_start(scope, node->parent))
            return true;
    return false;
}

// ---- Names ----

static WgInterval from_input(WgRangeScope *scope, const WgNode *node) {
    scope->met_input = true;
    return node->is_unsigned ? (WgInterval){0, INFINITY} : ANY;
}

static WgInterval parameter_range(WgRangeScope *scope, const WgNode *name, const WgNode *parameter) {
    const WgNode *function = parameter->parent;
    if (function->kind != WG_NODE_FUNCTION || wg_is_left_out_anywhere(scope->syntax, function->name) ||
        wg_is_in_header(scope->syntax, function))
        return from_input(scope, name);
    WgInterval range = {INFINITY, -INFINITY};
    for (size_t i = 0; i < scope->syntax->nodes.count; i++) {
        const WgNode *node = scope->syntax->nodes.items[i];
        if (!wg_node_is(node, WG_NODE_NAME, function->name))
            continue;
        const WgNode *callee = wg_node_wrapped(node), *call = callee->parent;
        const WgNode *argument = call->kind == WG_NODE_CALL && call->first_child == callee
                                     ? wg_node_argument(call, wg_parameter_position(parameter))
                                     : NULL;
        range = join(range, argument ? range_at(scope, argument, argument) : from_input(scope, name));
    }
    return range.low <= range.high ? range : from_input(scope, name);
}

bool wg_is_unchanging(const WgSyntax *syntax, const WgNode *variable) {
    const WgNode *function = wg_node_function(variable);
    return !variable->type->is_reference && !variable->is_shared &&
           (variable->type->is_const || (function && !wg_is_written(syntax, variable, function)));
}

static WgInterval name_range(WgRangeScope *scope, const WgNode *name, const WgNode *site) {
    for (uint32_t i = 0; i < scope->binding_count; i++)
        if (scope->bindings[i].identity == name->identity)
            return exactly(scope->bindings[i].value);
    const WgNode *variable = wg_node_declaration(scope->syntax, name);
    if (!variable) // a template's parameter, or else a variable of the system's
        return name->identity ? ANY : from_input(scope, name);
    if (wg_is_unchanging(scope->syntax, variable)) {
        const WgNode *value = wg_node_initialiser(variable);
        WgInterval range = variable->kind == WG_NODE_PARAMETER ? parameter_range(scope, name, variable)
                           : value                             ? range_at(scope, value, site)
                                                               : from_input(scope, name);
        if (name->is_unsigned && range.low < 0)
            range = (WgInterval){0, INFINITY};
        return narrow(scope, name, range, site, NULL);
    }
    for (const WgNode *node = name; node->parent && !variable->type->is_reference; node = node->parent) {
        const WgNode *loop = node->parent;
        const WgNode *start =
            loop->kind == WG_NODE_FOR && node == loop->last_child && node != loop->first_child
                ? start_of(loop, variable)
                : NULL;
        if (start && wg_node_function(variable) && !variable->is_shared &&
            !wg_is_written(scope->syntax, variable, node))
            return counter_range(scope, name, start, loop, site);
    }
    return from_input(scope, name);
}

// ---- Expressions ----

static WgInterval call_range(WgRangeScope *scope, const WgNode *call, const WgNode *site) {
    const char *callee = wg_node_callee(call);
    bool is_least = strcmp(callee, "min") == 0;
    if ((!is_least && strcmp(callee, "max") != 0) || !wg_node_argument(call, 1) || wg_node_argument(call, 2))
        return from_input(scope, call);
    WgInterval a = range_at(scope, wg_node_argument(call, 0), site),
               b = range_at(scope, wg_node_argument(call, 1), site);
    if (is_least)
        return (WgInterval){WG_MIN(a.low, b.low), call->is_unsigned && WG_MIN(a.low, b.low) < 0
                                                      ? WG_MAX(a.high, b.high)
                                                      : WG_MIN(a.high, b.high)};
    return call->is_unsigned && WG_MIN(a.low, b.low) < 0
               ? ANY
               : (WgInterval){WG_MAX(a.low, b.low), WG_MAX(a.high, b.high)};
}

static WgInterval member_range(WgRangeScope *scope, const WgNode *node, const WgNode *site) {
    int thread = wg_builtin_axis(node, "threadIdx"), size = wg_builtin_axis(node, "blockDim");
    if (thread >= 0)
        return narrow(scope, node, (WgInterval){0, scope->block[thread] - 1}, site, NULL);
    if (size >= 0)
        return (WgInterval){scope->is_block_exact[size] ? scope->block[size] : 1, scope->block[size]};
    const WgNode *base = node->first_child ? wg_node_unwrapped(node->first_child) : node;
    const WgNode *variable = wg_node_declaration(scope->syntax, base);
    if (variable && strcmp(variable->type->element, "dim3") == 0 && !variable->type->rank &&
        *node->name >= 'x' && !node->name[1])
        return wg_range_of_dim3(scope, base, *node->name - 'x');
    return from_input(scope, node);
}

// Only a bool makes 1 of 5, but any narrow type may.
static WgInterval converted(const WgNode *conversion, WgInterval range) {
    bool may_be_bool = conversion->is_narrow && conversion->is_unsigned && range.high > 1;
    return may_be_bool ? (WgInterval){WG_MIN(range.low, 1), range.high} : range;
}

static WgInterval choice_range(WgRangeScope *scope, const WgNode *choice) {
    const WgNode *condition = choice->first_child, *yes = condition->next, *no = choice->last_child;
    WgInterval holds = range_at(scope, condition, condition);
    if (wg_is_exact(holds))
        return range_at(scope, holds.low != 0 ? yes : no, holds.low != 0 ? yes : no);
    scope->met_input = true;
    return join(range_at(scope, yes, yes), range_at(scope, no, no));
}

static WgInterval evaluate(WgRangeScope *scope, const WgNode *node, const WgNode *site) {
    const WgNode *first = node->first_child, *last = node->last_child;
    switch (node->kind) {
    case WG_NODE_WRAPPER:
    case WG_NODE_CAST: return last ? converted(node, range_at(scope, last, site)) : ANY;
    case WG_NODE_NAME: return name_range(scope, node, site);
    case WG_NODE_MEMBER: return member_range(scope, node, site);
    case WG_NODE_CALL: return call_range(scope, node, site);
    case WG_NODE_SIZEOF:
        return scope->element && first && first->kind == WG_NODE_TYPE_NAME && !first->next &&
                       strcmp(first->type->element, scope->element) == 0 && node->end.source &&
                       wg_spot_token(node->end) == wg_spot_token(first->end) + 1
                   ? exactly(scope->element_bytes)
                   : (WgInterval){1, INFINITY};
    case WG_NODE_BINARY:
        return combine(scope, node, range_at(scope, first, site), range_at(scope, last, site));
    case WG_NODE_UNARY:
        return is_operator(node, "-")   ? product(range_at(scope, first, site), exactly(-1))
               : is_operator(node, "!") ? (WgInterval){0, 1}
                                        : from_input(scope, node);
    case WG_NODE_CHOICE: return choice_range(scope, node);
    default: return from_input(scope, node);
    }
}

static WgInterval range_at(WgRangeScope *scope, const WgNode *node, const WgNode *site) {
    if (node->is_constant)
        return exactly((double)node->value);
    if ((!node->is_integer && !node->is_dependent) || scope->depth == MAX_DEPTH || ++scope->work > MAX_WORK)
        return from_input(scope, node);
    scope->depth++;
    WgInterval range = evaluate(scope, node, site);
    scope->depth--;
    // A char or a short may have wrapped, and the conditions of dead code contradict each other.
    bool is_sound = range.low <= range.high && range.low < INFINITY && range.high > -INFINITY &&
                    (!node->is_narrow || (range.low >= 0 && range.high <= INT8_MAX));
    return is_sound ? range : node->is_unsigned ? (WgInterval){0, INFINITY} : ANY;
}

void wg_range_bind(WgRangeScope *scope, uint64_t identity, double value) {
    uint32_t slot = 0;
    while (slot < scope->binding_count && scope->bindings[slot].identity != identity)
        slot++;
    if (!identity || slot == WG_MAX_BINDINGS)
        return;
    scope->bindings[slot].identity = identity;
    scope->bindings[slot].value = value;
    scope->binding_count += slot == scope->binding_count;
}

WgInterval wg_range_at(WgRangeScope *scope, const WgNode *expression, const WgNode *site) {
    scope->work = 0;
    return range_at(scope, expression, site);
}

WgInterval wg_range_of(WgRangeScope *scope, const WgNode *expression) {
    return wg_range_at(scope, expression, expression);
}

// What a dim3 is copied or converted from; NULL where that is not known.
static const WgNode *source_of_dim3(const WgSyntax *syntax, const WgNode *expression) {
    const WgNode *variable = wg_node_declaration(syntax, expression);
    if (variable && variable->kind == WG_NODE_VARIABLE && wg_is_unchanging(syntax, variable))
        return wg_node_initialiser(variable);
    return expression->kind == WG_NODE_WRAPPER || expression->kind == WG_NODE_CAST ? expression->last_child
                                                                                   : NULL;
}

bool wg_dim3_axis(const WgSyntax *syntax, const WgNode *expression, uint32_t axis, const WgNode **length) {
    for (uint32_t depth = 0; expression && depth < MAX_DEPTH; depth++) {
        if (expression->is_integer) {
            *length = axis ? NULL : expression;
            return true;
        }
        if (!wg_node_is(expression, WG_NODE_CALL, "dim3")) {
            expression = source_of_dim3(syntax, expression);
            continue;
        }
        expression = expression->first_child;
        if (expression && expression->kind == WG_NODE_TYPE_NAME)
            expression = expression->next;
        if (!expression || expression->is_integer) {
            for (*length = expression; *length && axis; axis--)
                *length = (*length)->next;
            return true;
        }
    }
    return false;
}

WgInterval wg_range_of_dim3(WgRangeScope *scope, const WgNode *expression, uint32_t axis) {
    const WgNode *length;
    if (!wg_dim3_axis(scope->syntax, expression, axis, &length))
        return from_input(scope, expression);
    return length ? range_at(scope, length, length) : exactly(1);
}
