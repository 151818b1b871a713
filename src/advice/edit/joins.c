// The assembler joins `a[first + 0]` ... `a[first + 3]` into one wide access only while it can see that they
// are neighbours, and nvcc 13 loses sight of that once the sum goes through a skew or a swizzle. So where
// accesses were joined, the helper is given the sum in two parts, and adds the low bits of the second after
// it has moved the rest.
#include "advice/edit/rewriter.h"
#include "advice/edit/values.h"
#include "base/bits.h"

#include <stdlib.h>

// By the assembler or, where the array's alignment is declared, already by the compiler.
static bool is_joined(const WgArrayUse *use, const WgArrayInstance *instance) {
    return use->access.bytes > instance->element_bytes;
}

uint32_t wg_joined_run(const WgRewriter *rewriter) {
    uint32_t run = 1;
    for (size_t i = 0; i < rewriter->array->instance_count; i++) {
        const WgArrayInstance *instance = &rewriter->array->instances[i];
        for (const WgArrayUse *use = instance->uses; use < instance->uses + instance->use_count; use++)
            if (is_joined(use, instance))
                run = WG_MAX(run, use->access.bytes / instance->element_bytes);
    }
    // What the layout keeps together, in elements, whatever their size.
    const WgLayout *layout = rewriter->layout;
    uint32_t most = wg_lowest_bit(layout->kind == WG_LAYOUT_SKEW ? layout->period | layout->pad
                                                                 : wg_layout_changed_bits(layout));
    return WG_MIN(wg_lowest_bit(run), most);
}

// A joined access is counted at its first member's line, so a line without any may hold the others.
static bool may_be_joined(const WgArray *array, const WgNode *name) {
    uint32_t line = name->start.source ? wg_spot_line(name->start) : 0;
    bool has_access = false;
    for (const WgArrayInstance *instance = array->instances;
         instance < array->instances + array->instance_count; instance++) {
        for (const WgArrayUse *use = instance->uses; use < instance->uses + instance->use_count; use++) {
            if (((const WgSite *)use->site)->place.line != line)
                continue;
            if (is_joined(use, instance))
                return true;
            has_access = true;
        }
    }
    return !has_access;
}

// How likely a term is to run over the neighbours: most of all the counter of the innermost loop, then a
// number.
static uint32_t likelihood(const WgSyntax *syntax, const WgNode *term) {
    const WgNode *variable = wg_node_declaration(syntax, term);
    if (variable && variable->kind == WG_NODE_VARIABLE && variable->parent->parent->kind == WG_NODE_FOR)
        return 2 + variable->start.offset;
    enum { MOST_NEIGHBOURS = 16 };
    return term->kind == WG_NODE_NUMBER && term->spelt.source &&
           strtoul(wg_spot_token(term->spelt)->text, NULL, 0) < MOST_NEIGHBOURS;
}

static void find_step(const WgSyntax *syntax, const WgNode *sum, WgSpelling index, const WgSourceToken **step,
                      uint32_t *best) {
    sum = wg_node_unwrapped(sum);
    if (wg_node_is(sum, WG_NODE_BINARY, "+")) {
        find_step(syntax, sum->first_child, index, step, best);
        find_step(syntax, sum->last_child, index, step, best);
        return;
    }
    uint32_t own = likelihood(syntax, sum);
    for (const WgSourceToken *token = index.tokens.first; own > *best && token < index.tokens.end;
         token = wg_source_skip(token, index.tokens.end)) {
        if (wg_same_spot(wg_token_start(index.source, token), sum->spelt) &&
            (token == index.tokens.first || wg_source_is(token - 1, "+")) &&
            (token + 1 == index.tokens.end || wg_source_is(token + 1, "+"))) {
            *step = token;
            *best = own;
        }
    }
}

// The `2 * span` of `first + 2 * span`.
static const WgSourceToken *find_multiple(const WgSyntax *syntax, const WgNode *sum, WgSpelling index) {
    sum = wg_node_unwrapped(sum);
    const WgNode *product = wg_node_is(sum, WG_NODE_BINARY, "+") ? wg_node_unwrapped(sum->last_child) : sum;
    const WgSourceToken *end = index.tokens.end;
    return product != sum && wg_node_is(product, WG_NODE_BINARY, "*") &&
                   likelihood(syntax, wg_node_unwrapped(product->first_child)) &&
                   likelihood(syntax, wg_node_unwrapped(product->last_child)) &&
                   end - index.tokens.first > 4 && wg_source_is(end - 4, "+") && wg_source_is(end - 2, "*")
               ? end - 3
               : NULL;
}

// The innermost loop's counter among the terms that a local, or one that it is made of, adds up.
static const WgNode *find_in_local(const WgSyntax *syntax, const WgNode *sum, const WgNode *best,
                                   uint32_t depth) {
    enum { MAX_DEPTH = 4, LEAST_FOR_A_COUNTER = 2 };
    sum = wg_node_unwrapped(sum);
    if (wg_node_is(sum, WG_NODE_BINARY, "+"))
        return find_in_local(syntax, sum->last_child, find_in_local(syntax, sum->first_child, best, depth),
                             depth);
    const WgNode *definition = wg_definition_of(syntax, sum);
    if (definition && depth < MAX_DEPTH)
        return find_in_local(syntax, definition, best, depth + 1);
    uint32_t own = likelihood(syntax, sum);
    return depth && own >= LEAST_FOR_A_COUNTER && (!best || own > likelihood(syntax, best)) ? sum : best;
}

static void split_at_step(WgRewriter *rewriter, WgSpelling index, const WgSourceToken *step) {
    const WgSource *source = index.source;
    WgSourceSpot start = wg_token_start(source, step), end = wg_spelling_end(index);
    rewriter->has_steps = true;
    if (index.tokens.first + 1 == index.tokens.end) {
        wg_patch_replace(rewriter->patch, start, end, "0, %.*s", (int)step->length, step->text);
    } else if (!wg_source_is(step + 1, "+")) {
        wg_patch_replace(rewriter->patch, wg_token_end(source, step - 2), start, ", ");
    } else {
        wg_patch_replace(rewriter->patch, start, wg_token_start(source, step + 2), "%s", "");
        wg_patch_replace(rewriter->patch, end, end, ", %.*s", (int)step->length, step->text);
    }
}

void wg_keep_joined(WgRewriter *rewriter, const WgElementUse *use, WgSpelling index, bool may_be_all) {
    if (rewriter->joined_run <= 1 || use->last->kind != WG_NODE_SUBSCRIPT || use->view.ratio != 1 ||
        wg_node_wrapped(use->last)->parent->kind == WG_NODE_ADDRESS_OF ||
        !may_be_joined(rewriter->array, use->name))
        return;
    const WgSyntax *syntax = rewriter->usage->syntax;
    const WgNode *sum = use->last->last_child, *counter = find_in_local(syntax, sum, NULL, 0);
    const WgSourceToken *step = NULL;
    uint32_t best = 0;
    find_step(syntax, sum, index, &step, &best);
    // The compiler cancels the counter against the one in the local.
    if (counter && likelihood(syntax, counter) > best && wg_binds_as_sum(index) &&
        wg_same_spot(use->name->spelt, use->name->start) &&
        wg_node_contains(wg_node_declaration(syntax, counter)->parent->parent, sum)) {
        WgSourceSpot end = wg_spelling_end(index);
        wg_patch_replace(rewriter->patch, end, end, " - %s, %s", counter->name, counter->name);
        rewriter->has_steps = true;
        return;
    }
    step = step ? step : find_multiple(syntax, sum, index);
    if (step && (may_be_all || index.tokens.first + 1 < index.tokens.end))
        split_at_step(rewriter, index, step);
}
