// Writes the edits that pitches.h lists: `tile[y * n + x]` becomes `tile[y * (n + 1) + x]`.
#include "advice/edit/rewriter.h"
#include "advice/edit/values.h"

#include <inttypes.h>
#include <string.h>

typedef struct Widening {
    WgRewriter *rewriter;
    const WgPitchedPart *part;
    uint32_t pad; // in the part's units
    WgText text;
} Widening;

static bool has_operator(const WgNode *node, const char *operators) {
    return node->kind == WG_NODE_BINARY && !node->name[1] && strchr(operators, *node->name);
}

// In parentheses, unless it is a single operand or its operator is one of these.
static void add_operand(WgText *text, const WgNode *node, const char *operators) {
    WgSpelling spelling;
    bool binds =
        (node->kind != WG_NODE_BINARY && node->kind != WG_NODE_CHOICE) || has_operator(node, operators);
    text->failed |= !wg_spell_node(node, &spelling);
    if (!text->failed)
        wg_text_printf(text, binds ? "%.*s" : "(%.*s)", WG_SPELT(spelling));
}

// Whether a sum can stand where the node does.
static bool takes_sum(const WgNode *node) {
    while (node->parent->kind == WG_NODE_WRAPPER && wg_same_spot(node->parent->start, node->start))
        node = node->parent;
    WgNodeKind kind = node->parent->kind;
    return kind == WG_NODE_WRAPPER || kind == WG_NODE_CALL || kind == WG_NODE_VARIABLE ||
           kind == WG_NODE_FIELD || kind == WG_NODE_SUBSCRIPT || has_operator(node->parent, "+");
}

static void add_longer(WgText *text, const WgNode *pitch, uint32_t pad, bool is_bare) {
    wg_text_add(text, is_bare ? "" : "(");
    add_operand(text, pitch, "+-*/%");
    wg_text_printf(text, " + %u%s", pad, is_bare ? "" : ")");
}

// By the pitch or, where that is NULL, by `row`.
static void add_divided(WgText *text, const WgNode *index, const WgNode *pitch, int64_t row, uint32_t pad) {
    wg_text_add(text, takes_sum(index) ? "" : "(");
    add_operand(text, index, "+-*/%");
    wg_text_add(text, " + ");
    add_operand(text, index, "*/%");
    wg_text_add(text, " / ");
    if (pitch)
        add_operand(text, pitch, "");
    else
        wg_text_printf(text, "%" PRId64, row);
    if (pad > 1)
        wg_text_printf(text, " * %u", pad);
    wg_text_add(text, takes_sum(index) ? "" : ")");
}

static bool is_literal(const WgNode *node) {
    WgSpelling spelling;
    uint32_t number;
    return wg_spell_node(node, &spelling) && wg_spelling_number(spelling, &number);
}

// `tile_size`, which other code needs as it is, becomes its own definition with a longer pitch.
static bool add_definition(Widening *widening, const WgNode *name) {
    const WgSyntax *syntax = widening->rewriter->usage->syntax;
    const WgNode *definition = wg_definition_of(syntax, name);
    const WgNode *product = definition ? wg_value_of(definition) : name;
    if (!has_operator(product, "*") || !wg_is_same_for_launch(syntax, product) ||
        !wg_is_visible(syntax, product, name))
        return false;
    const WgNode *rows = wg_value_of(product->first_child), *pitch = wg_value_of(product->last_child);
    if (!wg_same_value(syntax, pitch, widening->part->pitch) || !wg_has_own_text(rows) ||
        !wg_has_own_text(pitch))
        return false;
    add_operand(&widening->text, rows, "*");
    wg_text_add(&widening->text, " * ");
    add_longer(&widening->text, pitch, widening->pad, false);
    return true;
}

// A constant pitch may be counted in other units than the part's.
static void add_for_constant(Widening *widening, const WgPitchEdit *edit) {
    WgText *text = &widening->text;
    const WgNode *node = edit->node;
    int64_t row = widening->part->pitch->value * widening->part->unit_bytes / edit->unit_bytes;
    uint32_t pad = widening->pad * widening->part->unit_bytes / edit->unit_bytes;
    if (edit->kind == WG_EDIT_INDEX) {
        add_divided(text, node, NULL, row, pad);
    } else if (is_literal(node)) {
        wg_text_printf(text, "%" PRId64, node->value / row * (row + pad));
    } else if (wg_is_fixed(widening->rewriter->usage->syntax, node) && node->value == row) {
        add_longer(text, node, pad, takes_sum(node));
    } else if (edit->unit_bytes != widening->part->unit_bytes || !add_definition(widening, node)) {
        add_operand(text, node, "*");
        wg_text_printf(text, " / %" PRId64 " * %" PRId64, row, row + pad);
    }
}

static void add_for_variable(Widening *widening, const WgPitchEdit *edit) {
    WgText *text = &widening->text;
    const WgNode *node = edit->node, *pitch = widening->part->pitch;
    if (edit->kind == WG_EDIT_PITCH) {
        add_longer(text, node, widening->pad, takes_sum(node));
    } else if (edit->kind == WG_EDIT_INDEX) {
        add_divided(text, node, pitch, 0, widening->pad);
    } else if (!add_definition(widening, node)) {
        add_operand(text, node, "*");
        wg_text_add(text, " / ");
        add_operand(text, pitch, "");
        wg_text_add(text, " * ");
        add_longer(text, pitch, widening->pad, false);
    }
}

// Adds around the index, which may hold edits of its own.
static void call_helper(Widening *widening, const WgPitchEdit *edit) {
    WgRewriter *rewriter = widening->rewriter;
    const WgPitchedPart *part = widening->part;
    WgText *text = &widening->text;
    uint32_t pad = widening->pad * part->unit_bytes / edit->unit_bytes;
    if (wg_is_fixed(rewriter->usage->syntax, part->pitch))
        wg_text_printf(text, "%" PRId64, part->pitch->value * part->unit_bytes / edit->unit_bytes);
    else
        add_operand(text, part->pitch, "+-*/%");
    if (pad > 1)
        wg_text_printf(text, ", %u", pad);
    wg_patch_replace(rewriter->patch, edit->node->start, edit->node->start, "%s(", rewriter->names.index);
    wg_patch_replace(rewriter->patch, edit->node->end, edit->node->end, ", %s)", wg_text_string(text));
}

static void rewrite_node(Widening *widening, const WgPitchEdit *edit) {
    WgRewriter *rewriter = widening->rewriter;
    if (wg_is_fixed(rewriter->usage->syntax, widening->part->pitch))
        add_for_constant(widening, edit);
    else
        add_for_variable(widening, edit);
    wg_patch_replace(rewriter->patch, edit->node->start, edit->node->end, "%s",
                     wg_text_string(&widening->text));
}

bool wg_widen_rows(WgRewriter *rewriter) {
    const WgPitches *pitches = rewriter->pitches;
    bool has_calls = false;
    for (const WgPitchEdit *edit = pitches->edits.items; edit < pitches->edits.items + pitches->edits.count;
         edit++) {
        Widening widening = {
            rewriter, &pitches->parts[edit->part], wg_layout_pad(rewriter->layout, edit->part), {0}};
        if (!widening.pad)
            continue;
        has_calls |= edit->kind == WG_EDIT_CALL;
        (edit->kind == WG_EDIT_CALL ? call_helper : rewrite_node)(&widening, edit);
        rewriter->patch->failed |= widening.text.failed;
        wg_text_free(&widening.text);
    }
    return !has_calls || wg_define_pitch_helper(rewriter);
}
