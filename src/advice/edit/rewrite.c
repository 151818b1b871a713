// The edits to declarations and subscripts. Each replaces single tokens or adds beside them, so that what is
// between the brackets stays as it was written, other edits included.
#include "advice/edit/rewrite.h"

#include "base/bits.h"

#include <string.h>

static void swap_spellings(WgPatch *patch, WgSpelling a, WgSpelling b) {
    WgSpelling pair[] = {a, b};
    for (unsigned i = 0; i < 2; i++) {
        WgSourceSpot start = wg_spelling_start(pair[!i]);
        wg_patch_replace(patch, wg_spelling_start(pair[i]), wg_spelling_end(pair[i]), "%.*s",
                         (int)(wg_spelling_end(pair[!i]).offset - start.offset),
                         start.source->text + start.offset);
    }
}

// ---- Declarations ----

// Says why, where the line has room for a comment.
static void add_remark(WgRewriter *rewriter, const WgNode *declaration, const char *what) {
    WgSourceSpot end = wg_line_end(declaration->spelt);
    const WgSourceToken *last = wg_spot_token(end) - 1;
    if (wg_source_is(last, ";") && !last->directive && wg_same_spot(wg_token_end(end.source, last), end))
        wg_patch_replace(rewriter->patch, end, end, " // %s to avoid bank conflicts", what);
}

// Whether a view's type states that dimension. One that a template deduces follows by itself.
static bool states_dimension(const WgUsage *usage, const WgView *view, uint32_t from_end) {
    const WgNode *declaration = view->declaration;
    WgSpelling brackets[WG_LAYOUT_MAX_RANK];
    if (declaration->is_shared || declaration == usage->root)
        return declaration->is_shared || wg_spell_brackets(declaration, brackets);
    uint32_t rank = declaration->type->rank;
    return view->kind == WG_VIEW_ARRAY && wg_spell_brackets(declaration, brackets) > from_end &&
           rank > from_end && declaration->type->dimensions[rank - 1 - from_end];
}

// What tells the instances of one variant from the others: `sizeof(T) == 2`, `Side == 16`, or both.
static bool add_condition(WgText *text, const WgRewriter *rewriter, const WgArrayInstance *own) {
    const WgNode *root = rewriter->usage->root, *type = root->first_child;
    bool sizes_differ = false, columns_differ = false;
    for (size_t i = 0; i < rewriter->array->instance_count; i++) {
        const WgArrayInstance *other = &rewriter->array->instances[i];
        sizes_differ |= other->element_bytes != own->element_bytes;
        columns_differ |= other->element_bytes == own->element_bytes && other->variant != own->variant;
    }
    while (type && type->kind != WG_NODE_TYPE_NAME)
        type = type->next;
    WgSpelling columns;
    if ((sizes_differ && (!type || strcmp(type->type->element, root->type->element) != 0)) ||
        !wg_spell_dimension(root, 0, &columns))
        return false;
    if (sizes_differ)
        wg_text_printf(text, "sizeof(%s) == %u%s", type->name, own->element_bytes,
                       columns_differ ? " && " : "");
    if (columns_differ)
        wg_text_printf(text, wg_binds_as_sum(columns) ? "%.*s == %u" : "(%.*s) == %u", WG_SPELT(columns),
                       wg_instance_columns(own));
    return true;
}

// Instances that did not run get the last variant's pad.
static bool add_pad(WgRewriter *rewriter, WgSpelling length) {
    const WgLayout *layout = rewriter->layout;
    const WgArrayInstance *first = rewriter->array->instances, *end = first + rewriter->array->instance_count;
    if (!layout->pads_vary) {
        wg_spelling_add(rewriter->patch, length, layout->pad);
        return true;
    }
    WgText text = {0};
    uint32_t usual = layout->pads[end[-1].variant], written = 0;
    bool done = true;
    wg_text_add(&text, "(");
    for (const WgArrayInstance *instance = first; done && instance < end; instance++) {
        if (layout->pads[instance->variant] == usual || written >> instance->variant & 1)
            continue;
        written |= 1u << instance->variant;
        done = add_condition(&text, rewriter, instance);
        wg_text_printf(&text, " ? %u : ", layout->pads[instance->variant]);
    }
    wg_text_printf(&text, "%u)", usual);
    wg_spelling_add_term(rewriter->patch, length, wg_text_string(&text));
    rewriter->patch->failed |= text.failed;
    wg_text_free(&text);
    return done ||
           wg_refuse(rewriter, rewriter->usage->root,
                     "its instances need different pads, and its declaration does not tell them apart");
}

// In the `(float (*)[32])raw` that gives dynamic memory its shape.
static bool pad_cast(WgRewriter *rewriter, uint32_t from_end) {
    const WgNode *cast = wg_node_unwrapped(rewriter->usage->root->last_child);
    WgSpelling whole, dimension;
    uint32_t skipped = rewriter->usage->root->type->rank - 2 - from_end;
    if (!wg_spell_node(cast, &whole))
        return wg_refuse(rewriter, cast, WG_NOT_SPELT);
    for (const WgSourceToken *token = whole.tokens.first; token < whole.tokens.end; token++) {
        if (wg_spell_bracket(whole.source, token, &dimension) && skipped-- == 0) {
            return add_pad(rewriter, dimension);
        }
    }
    return wg_refuse(rewriter, cast, WG_NOT_SPELT);
}

// A function that deduces the array's type or dimensions, and uses them, would see the pad.
static bool uses_deduced_shape(const WgView *view) {
    const WgNode *parameter = view->declaration, *body = parameter->parent->last_child;
    if (parameter->kind != WG_NODE_PARAMETER ||
        (view->kind == WG_VIEW_POINTER && !parameter->type->is_reference) || view->pointer.is_reference)
        return false;
    for (const WgNode *part = parameter; part; part = wg_node_following(part, parameter)) {
        bool is_deduced = part->kind == WG_NODE_NAME
                              ? !part->is_constant
                              : part->kind == WG_NODE_TYPE_NAME && !parameter->type->rank;
        for (const WgNode *node = body; is_deduced && node; node = wg_node_following(node, body))
            if (wg_node_is(node, part->kind, part->name))
                return true;
    }
    return false;
}

static bool pad_dimension(WgRewriter *rewriter, uint32_t from_end) {
    const WgUsage *usage = rewriter->usage;
    WgSpelling dimension;
    for (const WgView *view = usage->views.items; view < usage->views.items + usage->views.count; view++) {
        if (uses_deduced_shape(view))
            return wg_refuse(rewriter, view->declaration,
                             "a template deduces its shape and uses it, which a pad would change");
        if (!states_dimension(usage, view, from_end))
            continue;
        if (rewriter->layout->pads_vary && view->declaration != usage->root)
            return wg_refuse(rewriter, view->declaration, "another declaration states its shape");
        if (!wg_find_dimension(rewriter, view->declaration, from_end, &dimension) ||
            !add_pad(rewriter, dimension))
            return false;
        if (view->declaration->is_shared || view->declaration->kind == WG_NODE_FIELD)
            add_remark(rewriter, view->declaration, "padded");
    }
    for (size_t i = 0; i < usage->strides.count; i++) {
        const WgNode *stride = usage->strides.items[i].node;
        if (!wg_has_own_text(stride) || !wg_spell_node(stride, &dimension) ||
            (rewriter->layout->pads_vary && wg_node_function(stride) != wg_node_function(usage->root)))
            return wg_refuse(rewriter, stride, WG_NOT_SPELT);
        if (!add_pad(rewriter, dimension))
            return false;
    }
    return usage->root == usage->declaration || pad_cast(rewriter, from_end);
}

static bool pad_by_pitch(WgRewriter *rewriter) {
    const WgUsage *usage = rewriter->usage;
    if (!wg_widen_rows(rewriter))
        return false;
    if (usage->root->type->rank > 1)
        return pad_dimension(rewriter, 0);
    add_remark(rewriter, usage->declaration, usage->kernel ? "rows padded" : "padded");
    return true;
}

// ---- Swapped dimensions ----

// The subscripts that follow the name directly, which must be the element's last `count`.
static bool find_subscripts(WgRewriter *rewriter, const WgElementUse *use, uint32_t count,
                            WgSpelling *subscripts) {
    WgSpelling brackets[WG_LAYOUT_MAX_RANK];
    uint32_t applied = 0;
    for (const WgNode *node = use->last; node->kind == WG_NODE_SUBSCRIPT;
         node = wg_node_unwrapped(node->first_child))
        applied++;
    if (applied < count || wg_spell_brackets(use->name, brackets) < applied)
        return wg_refuse(rewriter, use->name, WG_NOT_SPELT);
    memcpy(subscripts, &brackets[applied - count], count * sizeof *subscripts);
    return true;
}

static bool swap_dimensions(WgRewriter *rewriter) {
    const WgUsage *usage = rewriter->usage;
    WgSpelling pair[2];
    for (const WgView *view = usage->views.items + 1; view < usage->views.items + usage->views.count; view++)
        if (view->kind != WG_VIEW_POINTER)
            return wg_refuse(rewriter, view->declaration, "another declaration states its shape");
    if (!wg_find_dimension(rewriter, usage->root, 1, &pair[0]) ||
        !wg_find_dimension(rewriter, usage->root, 0, &pair[1]))
        return false;
    swap_spellings(rewriter->patch, pair[0], pair[1]);
    add_remark(rewriter, usage->declaration, "transposed");
    for (size_t i = 0; i < usage->elements.count; i++) {
        if (!find_subscripts(rewriter, &usage->elements.items[i], 2, pair))
            return false;
        swap_spellings(rewriter->patch, pair[0], pair[1]);
    }
    return true;
}

// ---- Swizzled rows: tile[r][c] becomes tile_at(tile, r, c) ----

static bool call_element_helper(WgRewriter *rewriter, const WgElementUse *use) {
    WgSpelling subscripts[WG_LAYOUT_MAX_RANK] = {0};
    uint32_t count = wg_helper_subscripts(rewriter);
    if (!find_subscripts(rewriter, use, count, subscripts))
        return false;
    const WgSource *source = use->name->spelt.source;
    const WgSourceToken *name = wg_spot_token(use->name->spelt);
    if (!wg_source_is(name + 1, "["))
        return wg_refuse(rewriter, use->name, WG_NOT_SPELT);
    if (use->name->kind == WG_NODE_NAME)
        wg_replace_token(rewriter->patch, source, name, rewriter->names.element, "(", use->name->name);
    else if (wg_has_own_text(use->name) && wg_same_spot(use->name->end, wg_token_end(source, name)))
        wg_patch_replace(rewriter->patch, use->name->start, use->name->start, "%s(", rewriter->names.element);
    else
        return wg_refuse(rewriter, use->name, WG_NOT_SPELT);
    wg_keep_joined(rewriter, use, subscripts[count - 1], true);
    for (uint32_t i = 0; i < count; i++) {
        wg_replace_token(rewriter->patch, source, subscripts[i].tokens.first - 1, ", ", "", "");
        wg_replace_token(rewriter->patch, source, subscripts[i].tokens.end, i + 1 == count ? ")" : "", "",
                         "");
    }
    return true;
}

static bool swizzle_rows(WgRewriter *rewriter) {
    const WgUsage *usage = rewriter->usage;
    if (rewriter->layout->pad && !pad_dimension(rewriter, 0))
        return false;
    for (size_t i = 0; i < usage->elements.count; i++)
        if (usage->elements.items[i].view.kind == WG_VIEW_ARRAY &&
            !call_element_helper(rewriter, &usage->elements.items[i]))
            return false;
    return wg_define_element_helper(rewriter);
}

// ---- A matrix that is also taken as flat: ((float *)tile)[i] becomes ((float *)tile)[tile_index(tile, i)]
// ----

// A pointer to a row goes on pointing where the row was, so there the rows must keep their length.
static bool move_linear(WgRewriter *rewriter) {
    const WgUsage *usage = rewriter->usage;
    bool is_swizzle = rewriter->layout->kind == WG_LAYOUT_SWIZZLE, has_linear = false;
    if (!is_swizzle && rewriter->layout->kind != WG_LAYOUT_PAD_ROWS)
        return wg_refuse(rewriter, usage->declaration, "it is also indexed as a flat array");
    if (rewriter->layout->pads_vary)
        return wg_refuse(rewriter, usage->declaration,
                         "it is also indexed as a flat array, which needs one pad for all instances");
    if (!(is_swizzle ? swizzle_rows(rewriter) : pad_dimension(rewriter, 0)))
        return false;
    rewriter->joined_run = 1;
    for (const WgElementUse *use = usage->elements.items; use < usage->elements.items + usage->elements.count;
         use++) {
        if (use->view.kind == WG_VIEW_OFFSET && rewriter->layout->pad)
            return wg_refuse(rewriter, use->name, "a pointer to one of its rows escapes");
        if (use->view.kind != WG_VIEW_ARRAY && !wg_call_index_helper(rewriter, use))
            return false;
        has_linear |= use->view.kind == WG_VIEW_LINEAR;
    }
    return (!has_linear || wg_define_linear_helper(rewriter)) &&
           (!rewriter->has_parts || wg_define_row_helper(rewriter));
}

// ---- Choosing ----

// The run checked the accesses that it saw. These are the source's, whether they ran or not.
static bool suits_pointers(WgRewriter *rewriter) {
    const WgUsage *usage = rewriter->usage;
    const WgLayout *layout = rewriter->layout;
    bool keeps_rows =
        layout->kind == WG_LAYOUT_PAD_ROWS || (layout->kind == WG_LAYOUT_PAD_PLANES && !usage->strides.count);
    if (usage->reading == WG_READ_BY_PITCH) // which has been shown for wide accesses too
        return true;
    if (usage->row_pointer && !keeps_rows)
        return wg_refuse(rewriter, usage->row_pointer,
                         "a pointer to one of its rows escapes, which only a pad would leave valid");
    if (usage->uses_element_size && layout->kind == WG_LAYOUT_PAD_STRUCT)
        return wg_refuse(rewriter, usage->declaration, "the program relies on the size of its elements");
    uint32_t width = usage->widest_cast, alignment = WG_MIN(wg_lowest_bit(width), 16);
    for (size_t i = 0; width && i < rewriter->array->instance_count; i++) {
        const WgArrayInstance *instance = &rewriter->array->instances[i];
        uint32_t granule = wg_layout_granule(layout, instance), element = instance->element_bytes;
        bool stays_whole = width <= element ? element % alignment == 0
                           : keeps_rows     ? wg_instance_columns(instance) * element % alignment == 0
                                            : granule % width == 0 && layout->kind != WG_LAYOUT_PAD_STRUCT;
        if (granule < alignment || !stays_whole)
            return wg_refuse(rewriter, usage->declaration,
                             "it is cast to a wider type, which the layout would tear or misalign");
    }
    return true;
}

static bool is_edited(const WgPatch *patch, const WgNode *node) {
    for (const WgSourceChange *change = patch->changes.items;
         change < patch->changes.items + patch->changes.count; change++)
        if (change->source == node->start.source && change->start > node->start.offset &&
            change->start < node->end.offset)
            return true;
    return false;
}

// Other programs include a header too. They may give its functions other memory, use its macros on other
// arrays, and index its arrays. Only an array that is local to a function there is all in sight.
static bool spares_headers(WgRewriter *rewriter) {
    const WgUsage *usage = rewriter->usage;
    for (const WgView *view = usage->views.items; view < usage->views.items + usage->views.count; view++) {
        const WgNode *declaration = view->declaration;
        if (declaration->kind == WG_NODE_PARAMETER && view->kind != WG_VIEW_POINTER &&
            is_edited(rewriter->patch, declaration->parent) &&
            wg_is_in_header(usage->syntax, declaration->parent))
            return wg_refuse(rewriter, declaration,
                             "the edit would change a function of a header, which other programs may call "
                             "with other memory");
        if (!usage->kernel && !wg_node_function(declaration) && wg_is_in_header(usage->syntax, declaration))
            return wg_refuse(rewriter, declaration,
                             "a header declares it outside any function, so other programs may index it");
    }
    for (size_t i = 0; i < rewriter->patch->changes.count; i++) {
        const WgSourceChange *change = &rewriter->patch->changes.items[i];
        const WgSourceToken *token = wg_spot_token((WgSourceSpot){change->source, change->start});
        if (token->directive && !wg_source_is(token, "#") && wg_is_header(usage->syntax, change->source))
            return wg_refuse(
                rewriter, usage->declaration,
                "the edit would change a macro of a header, which other programs may use on other memory");
    }
    return true;
}

static bool change_layout(WgRewriter *rewriter) {
    if (rewriter->usage->reading == WG_READ_BY_PITCH)
        return pad_by_pitch(rewriter);
    rewriter->joined_run = wg_joined_run(rewriter);
    if (rewriter->usage->reading == WG_READ_AS_ROWS)
        return wg_swizzle_each_row(rewriter);
    if (rewriter->usage->reading == WG_READ_LINEARLY)
        return move_linear(rewriter);
    switch (rewriter->layout->kind) {
    case WG_LAYOUT_UNCHANGED: break;
    case WG_LAYOUT_PAD_ROWS: return pad_dimension(rewriter, 0);
    case WG_LAYOUT_PAD_PLANES: return pad_dimension(rewriter, 1);
    case WG_LAYOUT_PAD_STRUCT: return wg_pad_struct(rewriter);
    case WG_LAYOUT_SWAP: return swap_dimensions(rewriter);
    case WG_LAYOUT_SKEW: return wg_move_flat(rewriter);
    case WG_LAYOUT_SWIZZLE:
        return rewriter->usage->root->type->rank == 1 ? wg_move_flat(rewriter) : swizzle_rows(rewriter);
    }
    return true;
}

static bool resize_launches(WgRewriter *rewriter) {
    const WgUsage *usage = rewriter->usage;
    bool has_parts = usage->reading == WG_READ_BY_PITCH && usage->root->type->rank == 1;
    return !usage->kernel || (has_parts ? wg_grow_launches(rewriter) : wg_resize_launches(rewriter));
}

WgRefusal wg_rewrite_layout(WgPatch *patch, const WgUsage *usage, const WgPitches *pitches,
                            const WgArray *array, const WgLayout *layout, WgHelperNames names) {
    WgPatch own = {0};
    WgRewriter rewriter = {&own, usage, pitches, array, layout, names, .refusal = usage->escape};
    if (array->hardware_layout)
        wg_refuse(&rewriter, NULL,
                  "a tensor map or a descriptor would have to change too, and those are not edited");
    if (!rewriter.refusal.reason && suits_pointers(&rewriter) && change_layout(&rewriter) &&
        resize_launches(&rewriter) && spares_headers(&rewriter)) {
        wg_patch_add(patch, &own);
        if (patch->overlaps)
            wg_refuse(&rewriter, usage->declaration, "its edit would overlap another");
    }
    patch->failed |= own.failed;
    wg_patch_free(&own);
    return rewriter.refusal;
}

WgRefusal wg_rewrite_alignment(WgPatch *patch, const WgNode *declaration, uint32_t bytes) {
    const WgSource *source = declaration->spelt.source;
    const WgSourceToken *name = wg_spot_token(declaration->spelt), *first = name;
    while (first > source->tokens.items && !wg_source_is_any(first - 1, "; { }") &&
           first[-1].directive == name->directive)
        first--;
    const WgSourceToken *old = wg_source_find((WgSourceSpan){first, name}, "__align__ alignas");
    const WgSourceToken *shared = wg_source_find((WgSourceSpan){first, name}, "__shared__");
    if (old + 3 < name && wg_source_is(old + 3, ")"))
        wg_patch_replace(patch, wg_token_start(source, old + 2), wg_token_end(source, old + 2), "%u", bytes);
    else if (shared < name)
        wg_patch_replace(patch, wg_token_end(source, shared), wg_token_end(source, shared), " __align__(%u)",
                         bytes);
    else
        wg_patch_replace(patch, wg_token_end(source, name), wg_token_end(source, name), " alignas(%u)",
                         bytes);
    return (WgRefusal){patch->overlaps ? "its edit would overlap another" : NULL, declaration};
}
