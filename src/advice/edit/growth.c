#include "advice/edit/growth.h"

#include "advice/edit/values.h"
#include "base/bits.h"

#include <math.h>
#include <string.h>

// 0 for a part that stays as it is.
static uint32_t pad_of(const WgRewriter *rewriter, uint32_t part) {
    return rewriter->pitches->parts[part].pitch ? wg_layout_pad(rewriter->layout, part) : 0;
}

// ---- By rows ----

static WgPolynomial extent_of(const WgPitches *pitches, WgExpander *expander, uint32_t part) {
    WgPolynomial bytes = {0};
    for (const WgPathStep *step = pitches->parts[part].exit; step; step = step->previous)
        for (const WgCarving *term = pitches->carvings.items;
             term < pitches->carvings.items + pitches->carvings.count; term++)
            if (term->step == step && term->part == part)
                bytes = wg_polynomial_add(bytes, wg_expand(expander, term->node),
                                          (int64_t)wg_step_bytes(step, &expander->scope));
    return bytes;
}

static WgPolynomial indivisible_terms(WgPolynomial bytes, WgPolynomial row) {
    WgPolynomial rest = {0};
    for (uint32_t i = 0; i < bytes.count; i++) {
        WgPolynomial term = {.terms = {bytes.terms[i]}, .count = 1};
        if (wg_polynomial_divide(term, row).is_unknown)
            rest = wg_polynomial_add(rest, term, 1);
    }
    return rest;
}

// The last part has all that the others leave of the launch's size. Indices that are divided may reach all of
// it, in whole rows or not.
static void count_by_rows(const WgRewriter *rewriter, WgGrowth *growth) {
    const WgPitches *pitches = rewriter->pitches;
    WgExpander *expander = &growth->expander;
    WgPolynomial added = {0}, rest = growth->size;
    growth->spare = (WgPolynomial){0};
    for (uint32_t i = 0; i < pitches->count; i++) {
        const WgPitchedPart *part = &pitches->parts[i];
        WgPolynomial bytes = part->exit ? extent_of(pitches, expander, i) : rest;
        rest = wg_polynomial_add(rest, bytes, -1);
        added.is_unknown |= !wg_polynomial_is_natural(bytes);
        if (!pad_of(rewriter, i))
            continue;
        WgPolynomial row =
            wg_polynomial_add((WgPolynomial){0}, wg_expand(expander, part->pitch), part->unit_bytes);
        if (!part->exit && pitches->divides && !part->pitch->is_constant) {
            growth->spare = indivisible_terms(bytes, row);
            bytes = wg_polynomial_add(bytes, growth->spare, -1);
        }
        added = wg_polynomial_add(added, wg_polynomial_divide(bytes, row),
                                  (int64_t)pad_of(rewriter, i) * part->unit_bytes);
    }
    growth->added = added;
}

// Pads a factor that is a pitch, unless the size would then have more of anything than `wanted` has.
static bool try_lengthening(const WgRewriter *rewriter, WgExpander *expander, const WgNode *size,
                            WgPolynomial wanted, const WgNode *factor) {
    for (uint32_t i = 0; i < rewriter->pitches->count && expander->lengthened_count < WG_MAX_LENGTHENED;
         i++) {
        if (!pad_of(rewriter, i) || !wg_has_own_text(factor) ||
            !wg_polynomial_equals(wg_expand(expander, factor),
                                  wg_expand(expander, rewriter->pitches->parts[i].pitch)))
            continue;
        expander->lengthened[expander->lengthened_count].node = factor;
        expander->lengthened[expander->lengthened_count++].pad = pad_of(rewriter, i);
        if (wg_polynomial_is_natural(wg_polynomial_add(wanted, wg_expand(expander, size), -1)))
            return true;
        expander->lengthened_count--;
    }
    return false;
}

// The initialiser of a local that nothing but this name reads; or NULL.
static const WgNode *own_definition(const WgSyntax *syntax, const WgNode *name) {
    const WgNode *definition = wg_definition_of(syntax, name), *function = wg_node_function(name);
    if (!definition || !function || wg_node_function(definition) != function ||
        wg_node_contains(definition, name) || !function->start.source ||
        function->start.source != function->end.source)
        return NULL;
    for (const WgNode *node = function; node; node = wg_node_following(node, function))
        if (node != name && node->kind == WG_NODE_NAME && node->identity == name->identity)
            return NULL;
    WgSourceSpan text = {wg_spot_token(function->start), wg_spot_token(function->end)};
    return wg_is_left_out(syntax, function->start.source, text, name->name) ? NULL : definition;
}

// At most one in each product, from the right, where a pitch is usually written. Gives whether it found any.
static bool lengthen_factors(const WgRewriter *rewriter, WgExpander *expander, const WgNode *size,
                             WgPolynomial wanted, const WgNode *node) {
    if (wg_is_macro_constant(node))
        return false;
    node = wg_value_of(node);
    const WgNode *definition = own_definition(expander->scope.syntax, node);
    if (definition)
        return lengthen_factors(rewriter, expander, size, wanted, definition);
    bool is_product = wg_node_is(node, WG_NODE_BINARY, "*"), is_sum = wg_node_is(node, WG_NODE_BINARY, "+");
    bool found = false;
    const WgNode *sides[] = {node->last_child, node->first_child};
    for (unsigned i = 0; i < 2 && (is_sum || (is_product && !found)); i++)
        found |= (is_product && wg_value_of(sides[i])->kind != WG_NODE_SIZEOF &&
                  try_lengthening(rewriter, expander, size, wanted, sides[i])) ||
                 lengthen_factors(rewriter, expander, size, wanted, sides[i]);
    return found;
}

static void write_longer(WgPatch *patch, const WgNode *factor, uint32_t pad) {
    WgSpelling spelling;
    uint32_t number;
    if (!wg_spell_node(factor, &spelling))
        return;
    WgSourceSpan tokens = spelling.tokens;
    WgSourceSpot start = wg_spelling_start(spelling), end = wg_spelling_end(spelling);
    if (wg_spelling_number(spelling, &number))
        wg_patch_replace(patch, start, end, "%u", number + pad);
    else if (wg_source_is(tokens.first, "(") && wg_source_skip(tokens.first, tokens.end + 1) == tokens.end)
        wg_spelling_add(patch, (WgSpelling){spelling.source, {tokens.first + 1, tokens.end - 1}}, pad);
    else
        wg_patch_replace(patch, start, end, "(%.*s + %u)", WG_SPELT(spelling), pad);
}

// `rows * D` becomes `rows * (D + 1)`.
static bool write_in_place(WgRewriter *rewriter, WgGrowth growth, const WgNode *size) {
    WgExpander *expander = &growth.expander;
    WgPolynomial wanted = wg_polynomial_add(growth.size, growth.added, 1);
    if (!expander->folds_constants) // where any constant of the same value would pass for the pitch
        lengthen_factors(rewriter, expander, size, wanted, size);
    if (!wg_polynomial_equals(wg_expand(expander, size), wanted))
        return false;
    for (uint32_t i = 0; i < expander->lengthened_count; i++)
        write_longer(rewriter->patch, expander->lengthened[i].node, expander->lengthened[i].pad);
    return true;
}

// ` + 32 / (w > 0 ? long(w) : 1)`, which divides with a sign whatever the type of `w`.
static bool add_spare_share(WgText *text, const WgRewriter *rewriter, WgGrowth *growth, const WgNode *size) {
    uint32_t last = rewriter->pitches->count - 1;
    WgPolynomial pitch = wg_expand(&growth->expander, rewriter->pitches->parts[last].pitch),
                 padded = wg_polynomial_add((WgPolynomial){0}, growth->spare, pad_of(rewriter, last));
    WgText row = {0};
    wg_text_add(text, " + ");
    bool done = wg_polynomial_is_natural(pitch) && wg_polynomial_text(&row, &growth->expander, pitch, size) &&
                wg_polynomial_text(text, &growth->expander, padded, size);
    wg_text_printf(text, " / (%s > 0 ? long(%s) : 1)", wg_text_string(&row), wg_text_string(&row));
    text->failed |= row.failed;
    wg_text_free(&row);
    return done;
}

// In the unit that the size has, if it has just one.
static bool write_term(WgRewriter *rewriter, WgGrowth growth, const WgNode *size) {
    WgExpander *expander = &growth.expander;
    const WgNode *unit = expander->size_of;
    WgSpelling whole, spelt_unit;
    WgPolynomial count = {.is_unknown = true};
    if (unit && !expander->sizes_differ && wg_node_function(unit) == wg_node_function(size) &&
        wg_has_own_text(unit) && wg_spell_node(unit, &spelt_unit))
        count = wg_polynomial_divide(growth.added, wg_expand(expander, unit));
    WgText term = {0};
    bool done = wg_spell_node(size, &whole) &&
                wg_polynomial_text(&term, expander, count.is_unknown ? growth.added : count, size);
    if (done && !count.is_unknown)
        wg_text_printf(&term, " * %.*s", WG_SPELT(spelt_unit));
    done = done && (!growth.spare.count || add_spare_share(&term, rewriter, &growth, size));
    if (done)
        wg_spelling_add_term(rewriter->patch, whole, wg_text_string(&term));
    rewriter->patch->failed |= term.failed;
    wg_text_free(&term);
    return done;
}

// ---- By share ----

// The first that is padded, if all that are have one pitch and one pad; otherwise NULL.
static const WgPitchedPart *common_part(const WgRewriter *rewriter, WgExpander *expander) {
    const WgPitchedPart *parts = rewriter->pitches->parts, *first = NULL;
    for (uint32_t i = 0; i < rewriter->pitches->count; i++) {
        if (!pad_of(rewriter, i))
            continue;
        first = first ? first : &parts[i];
        if (pad_of(rewriter, i) != pad_of(rewriter, first - parts) ||
            !wg_polynomial_equals(wg_expand(expander, parts[i].pitch), wg_expand(expander, first->pitch)))
            return NULL;
    }
    return first;
}

static bool write_share(WgRewriter *rewriter, WgGrowth growth, const WgNode *size) {
    const WgPitchedPart *part = common_part(rewriter, &growth.expander);
    WgPolynomial pitch = part ? wg_expand(&growth.expander, part->pitch) : (WgPolynomial){0};
    WgSpelling whole;
    if (!part || !wg_spell_node(size, &whole) || !wg_polynomial_is_natural(pitch))
        return false;
    uint32_t pad = pad_of(rewriter, part - rewriter->pitches->parts);
    if (part->pitch->is_constant && wg_polynomial_equals(pitch, wg_polynomial_constant(part->pitch->value))) {
        wg_spelling_scale(rewriter->patch, whole, part->pitch->value + pad, part->pitch->value);
        return true;
    }
    WgText text = {0};
    bool done = wg_polynomial_text(&text, &growth.expander, pitch, size), binds = wg_binds_as_product(whole);
    const char *row = wg_text_string(&text);
    WgText share = {0};
    if (!part->pitch->is_constant) // an input may be 0 or less, or so large that an int overflows
        wg_text_printf(&share, "(%s > 0 ? %s + %uL : 1) / (%s > 0 ? %s : 1)", row, row, pad, row, row);
    else
        wg_text_printf(&share, pitch.count == 1 && strchr(row, '*') ? "(%s + %u) / (%s)" : "(%s + %u) / %s",
                       row, pad, row);
    if (done)
        wg_patch_replace(rewriter->patch, wg_spelling_start(whole), wg_spelling_end(whole), "%s%.*s%s * %s",
                         binds ? "" : "(", WG_SPELT(whole), binds ? "" : ")", wg_text_string(&share));
    rewriter->patch->failed |= text.failed || share.failed;
    wg_text_free(&share);
    wg_text_free(&text);
    return done;
}

// ---- By bytes ----

static bool is_same_in_every_build(const WgRewriter *rewriter, const WgLaunchRows *launch) {
    const WgUsage *usage = rewriter->usage;
    const WgPitches *pitches = rewriter->pitches;
    WgLaunchSite site = wg_read_launch(launch->name);
    bool varies = site.size && wg_depends_on_macro(usage->syntax, site.size);
    for (size_t i = 0; !varies && i < pitches->count; i++)
        varies = pitches->parts[i].pitch && wg_depends_on_macro(usage->syntax, pitches->parts[i].pitch);
    for (size_t i = 0; !varies && i < pitches->carvings.count; i++)
        varies = wg_depends_on_macro(usage->syntax, pitches->carvings.items[i].node);
    for (size_t i = 0; !varies && launch->ends_with_accesses && i < usage->steps.count; i++)
        varies = wg_depends_on_macro(usage->syntax, wg_node_function(usage->steps.items[i]->node));
    return !varies && !(site.block && (launch->ends_with_accesses || !isfinite(launch->size.high)) &&
                        wg_depends_on_macro(usage->syntax, site.block));
}

static double most_bytes(const WgRewriter *rewriter, const WgLaunchRows *launch) {
    double bytes = 0;
    for (uint32_t i = 0; i < rewriter->pitches->count; i++)
        if (pad_of(rewriter, i))
            bytes += launch->rows[i] * pad_of(rewriter, i) * rewriter->pitches->parts[i].unit_bytes;
    return bytes;
}

// ---- Choosing ----

bool wg_is_same_size(const WgGrowth *growth, const WgNode *size) {
    WgExpander expander = growth->expander;
    const WgNode *own = wg_read_launch(expander.name).size;
    if (size == own || wg_polynomial_equals(wg_expand(&expander, size), growth->size))
        return true;
    return size->is_constant && own->is_constant && size->value == own->value && wg_spelt_alike(size, own);
}

bool wg_write_growth(WgRewriter *rewriter, const WgGrowth *growth, const WgNode *size) {
    if (!wg_has_own_text(size) || !wg_is_same_size(growth, size))
        return false;
    if (growth->kind == WG_GROW_BY_SHARE)
        return write_share(rewriter, *growth, size);
    return growth->kind == WG_GROW_BY_ROWS &&
           ((!growth->spare.count && write_in_place(rewriter, *growth, size)) ||
            write_term(rewriter, *growth, size));
}

static bool can_write(const WgRewriter *rewriter, const WgGrowth *growth, const WgNode *size) {
    WgPatch draft = {0};
    WgRewriter drafter = *rewriter;
    drafter.patch = &draft;
    bool can = wg_write_growth(&drafter, growth, size);
    wg_patch_free(&draft);
    return can;
}

// No part grows by a larger share than the one with the shortest rows can.
static double most_by_share(const WgRewriter *rewriter, WgRangeScope scope, double size) {
    double most = 0;
    for (uint32_t i = 0; i < rewriter->pitches->count; i++) {
        if (!pad_of(rewriter, i))
            continue;
        double pitch = WG_MAX(wg_range_of(&scope, rewriter->pitches->parts[i].pitch).low, 1);
        most = WG_MAX(most, size * pad_of(rewriter, i) / pitch);
    }
    return (double)(uint64_t)most;
}

// Over a number of bytes that is enough for any input.
static bool prefers_share(const WgRewriter *rewriter, const WgLaunchRows *launch, bool is_fixed) {
    const WgPitches *pitches = rewriter->pitches;
    bool is_constant = true, moves_others = pitches->grouping == WG_GROUP_ALL;
    for (uint32_t i = 0; i < pitches->count; i++) {
        is_constant &= !pad_of(rewriter, i) || pitches->parts[i].pitch->is_constant;
        moves_others |= i && pad_of(rewriter, i - 1) && !pad_of(rewriter, i);
    }
    for (size_t i = 0; pitches->used_without_rows && i < pitches->carvings.count; i++)
        moves_others |= pad_of(rewriter, pitches->carvings.items[i].part) != 0;
    if (is_constant)
        return !is_fixed || !isfinite(launch->size.high);
    // With a pitch of 0 a share adds nothing, and yet the arrays after the empty rows move.
    if (moves_others)
        return false;
    // An index that is divided may reach the end of the memory in rows of 1, so the number would double it.
    return !is_fixed || pitches->divides || !isfinite(most_bytes(rewriter, launch));
}

WgGrowth wg_plan_growth(const WgRewriter *rewriter, const WgLaunchRows *launch, double limit) {
    const WgNode *size = wg_read_launch(launch->name).size;
    WgGrowth growth = {.kind = WG_GROW_BY_ROWS};
    double most = most_by_share(rewriter, launch->scope, WG_MAX(WG_MIN(launch->size.high, limit), 0));
    for (unsigned folds = 0; size && folds < 2; folds++) {
        growth.expander =
            (WgExpander){launch->scope, rewriter->usage->kernel, launch->name, .folds_constants = folds};
        growth.size = wg_expand(&growth.expander, size);
        count_by_rows(rewriter, &growth);
        if (wg_polynomial_is_natural(growth.added) && can_write(rewriter, &growth, size)) {
            uint32_t pad = pad_of(rewriter, rewriter->pitches->count - 1);
            growth.most =
                wg_polynomial_most(&growth.expander, wg_polynomial_add(growth.added, growth.spare, pad));
            growth.most = WG_MIN(growth.most, most);
            return growth;
        }
    }
    bool is_fixed = is_same_in_every_build(rewriter, launch);
    growth.kind = WG_GROW_BY_SHARE;
    growth.most = most;
    if (size && prefers_share(rewriter, launch, is_fixed) && can_write(rewriter, &growth, size))
        return growth;
    growth.kind = is_fixed ? WG_GROW_BY_BYTES : WG_GROW_UNKNOWN;
    growth.most = most_bytes(rewriter, launch);
    return growth;
}
