// Follows an array's name outwards through the expression around it.
#include "advice/edit/ranges.h"
#include "advice/edit/usage.h"
#include "base/bits.h"

#include <stdio.h>
#include <string.h>

// A pointer that is stepped in a loop would be followed for ever.
enum { MAX_STEPS = 8, MAX_VIEWS = 512 };

static void follow_pointer(WgUsage *usage, const WgNode *node, WgElementPointer pointer);
static void follow_element(WgUsage *usage, const WgNode *element, WgElementPointer pointer);

static bool is_subscripted(const WgNode *node) {
    return node->parent->kind == WG_NODE_SUBSCRIPT && node->parent->first_child == node;
}

static bool is_stepped(const WgNode *node) {
    return node->parent->first_child == node &&
           (wg_node_is(node->parent, WG_NODE_BINARY, "+") || wg_node_is(node->parent, WG_NODE_BINARY, "-"));
}

// Upwards past wrappers, and past any ?: of which the node is a branch.
static const WgNode *whole_value(const WgNode *node) {
    for (node = wg_node_wrapped(node);
         node->parent->kind == WG_NODE_CHOICE && node->parent->first_child != node;)
        node = wg_node_wrapped(node->parent);
    return node;
}

// The local variable that is given this value, by its initialiser or an assignment; or NULL.
static const WgNode *receiver_of(const WgUsage *usage, const WgNode *value) {
    value = whole_value(value);
    const WgNode *receiver = value->parent;
    if (receiver->last_child != value)
        return NULL;
    if (wg_node_is(receiver, WG_NODE_BINARY, "=")) {
        receiver = wg_node_is_statement(receiver)
                       ? wg_node_declaration(usage->syntax, wg_node_unwrapped(receiver->first_child))
                       : NULL;
    } else if (receiver->kind != WG_NODE_VARIABLE) {
        return NULL;
    }
    return receiver && !receiver->is_shared && wg_node_function(receiver) ? receiver : NULL;
}

// Assigning to a pointer, or asking whether it is another, reaches no element.
static bool is_idle(const WgNode *pointer) {
    const WgNode *parent = pointer->parent;
    return (wg_node_is(parent, WG_NODE_BINARY, "=") && parent->first_child == pointer) ||
           wg_node_is(parent, WG_NODE_BINARY, "==") || wg_node_is(parent, WG_NODE_BINARY, "!=");
}

static bool is_flat_array(const WgUsage *usage, WgView view) {
    uint32_t rank = usage->root->type->rank;
    return rank == 1 || view.kind == WG_VIEW_LINEAR || view.kind == WG_VIEW_OFFSET ||
           (usage->reading == WG_READ_AS_ROWS && view.depth == rank - 1);
}

static bool has_rows(const WgUsage *usage) {
    return usage->root->type->rank > 1 || usage->reading == WG_READ_BY_PITCH;
}

static bool is_same_pointer(WgElementPointer a, WgElementPointer b) {
    return a.steps == b.steps && a.stride == b.stride && a.is_flat == b.is_flat &&
           a.is_to_rows == b.is_to_rows && a.is_reference == b.is_reference &&
           a.may_be_other == b.may_be_other;
}

// A pointer is followed once for each way by which it comes.
static void add_view(WgUsage *usage, const WgNode *declaration, WgView view) {
    view.declaration = declaration;
    for (const WgView *known = usage->views.items; known < usage->views.items + usage->views.count; known++) {
        if (known->declaration->identity != declaration->identity)
            continue;
        if (known->kind != view.kind || known->depth != view.depth || known->ratio != view.ratio ||
            known->base != view.base)
            wg_usage_escape(usage, declaration,
                            "it escapes to a pointer that is given different parts of it");
        if (is_same_pointer(known->pointer, view.pointer))
            return;
    }
    if (usage->views.count == MAX_VIEWS)
        wg_usage_escape(usage, declaration, "pointers into it go more ways than can be followed");
    usage->failed |= !WG_PUSH(&usage->views, view);
}

static void hand_over(WgUsage *usage, const WgNode *name, const WgNode *receiver, WgView view) {
    usage->failed |= !WG_PUSH(&usage->handed, name);
    add_view(usage, receiver, view);
}

static void add_pointer(WgUsage *usage, const WgNode *receiver, WgElementPointer pointer) {
    pointer.may_be_other |= receiver->kind == WG_NODE_PARAMETER ||
                            wg_is_written(usage->syntax, receiver, wg_node_function(receiver));
    add_view(usage, receiver, (WgView){.kind = WG_VIEW_POINTER, .pointer = pointer});
}

// ---- Calls ----

static uint32_t position_of(const WgNode *argument) {
    uint32_t position = 0;
    while (wg_node_argument(argument->parent, position) &&
           wg_node_argument(argument->parent, position) != argument)
        position++;
    return position;
}

// Only where one function of that name is defined, since calls in templates are not yet resolved.
static const WgNode *parameter_for(const WgUsage *usage, const WgNode *argument) {
    const WgNode *function = NULL;
    if (argument->parent->kind != WG_NODE_CALL)
        return NULL;
    for (size_t i = 0; i < usage->syntax->nodes.count; i++) {
        const WgNode *node = usage->syntax->nodes.items[i];
        if (!wg_node_is(node, WG_NODE_FUNCTION, wg_node_callee(argument->parent)) || !node->last_child ||
            node->last_child->kind != WG_NODE_BLOCK)
            continue;
        if (function && function->identity != node->identity)
            return NULL;
        function = node;
    }
    uint32_t position = position_of(argument);
    for (const WgNode *child = function ? function->first_child : NULL; child; child = child->next)
        if (child->kind == WG_NODE_PARAMETER && position-- == 0)
            return child;
    return NULL;
}

// CUDA's functions that touch only what their argument points at, in one access.
static bool touches_once(const WgUsage *usage, const char *function) {
    for (size_t i = 0; i < usage->syntax->nodes.count; i++)
        if (wg_node_is(usage->syntax->nodes.items[i], WG_NODE_FUNCTION, function))
            return false;
    return strncmp(function, "atomic", strlen("atomic")) == 0 ||
           strncmp(function, "__nv_atomic", strlen("__nv_atomic")) == 0 || strstr(function, "sincos");
}

static void note_unknown_width(WgUsage *usage, const WgNode *access) {
    usage->failed |= !WG_PUSH(&usage->unknown_widths, access);
}

static void follow_argument(WgUsage *usage, const WgNode *argument, WgElementPointer pointer) {
    const WgNode *call = argument->parent, *parameter = parameter_for(usage, argument);
    const char *function = wg_node_callee(call);
    bool takes_stride =
        strcmp(function, "load_matrix_sync") == 0 || strcmp(function, "store_matrix_sync") == 0;
    if (parameter) {
        add_pointer(usage, parameter, pointer);
    } else if (strcmp(function, "__cvta_generic_to_shared") == 0) {
        pointer.stride = 1;
        pointer.is_to_rows = false;
        follow_pointer(usage, call, pointer);
    } else if (takes_stride && wg_node_argument(call, 2) && has_rows(usage)) {
        if (pointer.may_be_other || (pointer.stride && usage->root->type->rank > 1))
            wg_usage_escape(usage, argument,
                            "the stride that wmma is given may also serve other memory, or another type");
        usage->row_pointer = argument;
        usage->failed |=
            !WG_PUSH(&usage->strides, (WgStride){wg_node_argument(call, 2), pointer.steps, pointer.stride});
    } else if (strcmp(function, "__pipeline_memcpy_async") == 0) {
        note_unknown_width(usage, call);
    } else if (!touches_once(usage, function)) {
        wg_usage_escape(usage, argument,
                        "a pointer into it escapes to a function whose use of it cannot be seen");
    }
}

// Whether the statement's text has the operand only as a plain address, `[%2]`, of at most 16 bytes.
static bool is_plain_address(const WgNode *operand) {
    static const char *const ranges[] = {"bulk", "mma", "tcgen05", "tensormap", "cluster"};
    const WgNode *statement = operand->parent;
    if (!statement->spelt.source)
        return false;
    uint32_t number = 0;
    for (const WgNode *child = statement->first_child; child != operand; child = child->next)
        number++;
    char name[16];
    size_t length = snprintf(name, sizeof name, "%%%u", number);
    const WgSourceToken *end = wg_source_end(statement->spelt.source),
                        *token = wg_spot_token(statement->spelt);
    token = wg_source_find((WgSourceSpan){token, end}, "(");
    bool is_named = false;
    for (token += token < end; token->kind == WG_SOURCE_STRING; token++) {
        const char *last = token->text + token->length;
        for (size_t i = 0; i < WG_COUNT(ranges); i++)
            if (memmem(token->text, token->length, ranges[i], strlen(ranges[i])))
                return false;
        for (const char *at = token->text; (at = memmem(at, last - at, name, length)); at += length) {
            if (at[length] >= '0' && at[length] <= '9')
                continue;
            if (at[-1] != '[' || at[length] != ']')
                return false;
            is_named = true;
        }
    }
    return is_named && wg_source_is_any(token, ": ::");
}

// ---- Pointers to one element, or one row ----

static void note_cast(WgUsage *usage, const WgNode *cast) {
    if (strcmp(cast->type->element, usage->root->type->element) == 0)
        return;
    usage->is_reinterpreted = true;
    if (cast->type->rank + cast->type->is_reference == 1)
        usage->widest_cast = WG_MAX(usage->widest_cast, cast->type->element_bytes);
}

static const WgPathStep *add_step(WgUsage *usage, const WgNode *node, const WgNode *index,
                                  WgElementPointer pointer) {
    WgPathStep step = {node,
                       index,
                       pointer.stride,
                       wg_node_is(node, WG_NODE_BINARY, "-"),
                       pointer.may_be_other,
                       pointer.steps ? pointer.steps->count + 1 : 1,
                       pointer.steps};
    const WgPathStep *kept = wg_arena_copy(&usage->arena, &step, 1, sizeof step);
    usage->failed |= !kept;
    return kept;
}

// A longer row allows a step that stays in it, which rows.c must show.
static void step_along_row(WgUsage *usage, const WgNode *node, const WgNode *index,
                           WgElementPointer *pointer) {
    pointer->steps = add_step(usage, node, index, *pointer);
    if (pointer->is_flat || pointer->is_to_rows || !has_rows(usage) || !pointer->steps ||
        pointer->steps->count > MAX_STEPS)
        wg_usage_escape(usage, node,
                        "a pointer into it escapes to arithmetic that relies on the present layout");
    else
        usage->failed |= !WG_PUSH(&usage->steps, pointer->steps);
    usage->row_pointer = node;
}

static WgElementPointer cast_pointer(WgUsage *usage, const WgNode *cast, WgElementPointer pointer) {
    const WgNodeType *to = cast->type, *own = usage->root->type;
    uint32_t levels = to->rank + to->is_reference;
    bool is_same = strcmp(to->element, own->element) == 0;
    note_cast(usage, cast);
    pointer.is_to_rows = levels > 1;
    pointer.stride = !levels ? 1 : is_same ? 0 : to->element_bytes;
    // `void *`, a type that a template chooses, or a number that may turn out to be a pointer.
    if (!levels ? !cast->is_integer : !is_same && !to->element_bytes) {
        pointer.is_flat = true;
        if (strcmp(to->element, "void") != 0)
            note_unknown_width(usage, cast);
    }
    pointer.is_flat |= pointer.is_to_rows;
    // A type that is aligned to its size lies in one piece of any layout that keeps that alignment.
    if (levels == 1 && pointer.stride > to->element_alignment &&
        (pointer.is_flat || pointer.stride > own->element_bytes))
        step_along_row(usage, cast, NULL, &pointer);
    return pointer;
}

// To each reference that the call could bind, since overloads in templates are not yet resolved.
static void follow_reference_argument(WgUsage *usage, const WgNode *argument, WgElementPointer pointer) {
    const WgNode *call = argument->parent;
    for (size_t i = 0; i < usage->syntax->nodes.count; i++) {
        const WgNode *node = usage->syntax->nodes.items[i];
        if (node->kind != WG_NODE_PARAMETER || !node->type->is_reference || node->type->rank ||
            !wg_node_calls(call, wg_code_name(node->parent)))
            continue;
        bool is_in_order = node->parent->kind == WG_NODE_FUNCTION &&
                           strncmp(node->parent->name, "operator", strlen("operator")) != 0;
        if (!is_in_order || wg_parameter_position(node) == position_of(argument))
            add_pointer(usage, node, pointer);
    }
}

// By what is written outside its parameters, captures and body.
static bool may_return_reference(const WgNode *code) {
    const WgSource *source = code->start.source;
    if (!source || code->end.source != source ||
        !wg_same_spot(code->last_child->start, code->last_child->spelt))
        return true;
    WgSourceSpan heading = {wg_spot_token(code->start), wg_spot_token(code->last_child->start)};
    return wg_source_find(heading, "& decltype") < heading.end;
}

static void follow_returned(WgUsage *usage, const WgNode *code, WgElementPointer pointer) {
    while (code->kind != WG_NODE_FUNCTION && code->kind != WG_NODE_METHOD && code->kind != WG_NODE_LAMBDA)
        code = code->parent;
    if (!may_return_reference(code))
        return;
    pointer.may_be_other = true;
    for (size_t i = 0; i < usage->syntax->nodes.count && !usage->escape.reason; i++) {
        const WgNode *call = usage->syntax->nodes.items[i];
        if (!wg_node_calls(call, wg_code_name(code)))
            continue;
        if (usage->returns++ < MAX_VIEWS)
            follow_element(usage, call, pointer);
        else
            wg_usage_escape(usage, call, "pointers into it go more ways than can be followed");
    }
}

// An element, or a part of one, matters only where its address is taken.
static void follow_element(WgUsage *usage, const WgNode *element, WgElementPointer pointer) {
    const WgNode *node = whole_value(element), *parent = node->parent, *receiver = receiver_of(usage, node);
    bool may_be_array = element->kind == WG_NODE_MEMBER && element->is_dependent &&
                        ((receiver && receiver->type->is_pointer) ||
                         (parent->kind == WG_NODE_CAST && parent->type->is_pointer));
    pointer.is_reference = false;
    if (parent->kind == WG_NODE_MEMBER || (element->is_array && is_subscripted(node))) {
        pointer.is_flat = true;
        follow_element(usage, parent, pointer);
    } else if (element->is_array || may_be_array) {
        follow_pointer(usage, element, pointer);
    } else if (parent->kind == WG_NODE_ADDRESS_OF) {
        follow_pointer(usage, parent, pointer);
    } else if (parent->kind == WG_NODE_CAST && parent->type->is_reference) {
        if (parent->type->rank)
            wg_usage_escape(usage, parent, "one of its elements is cast to an array");
        follow_element(usage, parent, cast_pointer(usage, parent, pointer));
    } else if (parent->kind == WG_NODE_SIZEOF) {
        usage->uses_element_size = true;
    } else if (parent->kind == WG_NODE_RETURN) {
        follow_returned(usage, parent, pointer);
    } else {
        pointer.is_reference = true;
        if (parent->kind == WG_NODE_VARIABLE && parent->type->is_reference && receiver)
            add_pointer(usage, receiver, pointer);
        else if (parent->kind == WG_NODE_CALL)
            follow_reference_argument(usage, node, pointer);
    }
}

static void follow_pointer(WgUsage *usage, const WgNode *node, WgElementPointer pointer) {
    pointer.may_be_other |= whole_value(node) != wg_node_wrapped(node);
    node = whole_value(node);
    const WgNode *parent = node->parent, *receiver = receiver_of(usage, node);
    if (parent->kind == WG_NODE_CAST) {
        follow_pointer(usage, parent, cast_pointer(usage, parent, pointer));
    } else if (is_subscripted(node) || parent->kind == WG_NODE_DEREFERENCE ||
               parent->kind == WG_NODE_MEMBER) {
        if (pointer.is_to_rows)
            wg_usage_escape(usage, parent,
                            "a pointer into it escapes to arithmetic that relies on the present layout");
        if (is_subscripted(node) && !wg_node_is_zero(parent->last_child))
            step_along_row(usage, parent, parent->last_child, &pointer);
        pointer.is_flat |= parent->kind == WG_NODE_MEMBER;
        follow_element(usage, parent, pointer);
    } else if (is_stepped(node)) {
        step_along_row(usage, parent, parent->last_child, &pointer);
        follow_pointer(usage, parent, pointer);
    } else if (receiver) {
        add_pointer(usage, receiver, pointer);
    } else if (parent->kind == WG_NODE_CALL) {
        follow_argument(usage, node, pointer);
    } else if (parent->kind == WG_NODE_SIZEOF) {
        wg_usage_escape(usage, parent, "the program uses its size, which an edit would change");
    } else if (parent->kind == WG_NODE_ASSEMBLY) {
        if (!is_plain_address(node))
            wg_usage_escape(usage, node,
                            "its address goes to assembly that does more than one access at that address");
        usage->is_reinterpreted = true;
        note_unknown_width(usage, parent);
    } else if (!is_idle(node)) {
        wg_usage_escape(usage, node, "a pointer into it escapes: it is stored, returned or changed");
    }
}

// ---- The array itself ----

// Whether a cast leaves a view of the same array: with the same elements, or a flat one with wider ones.
static bool keeps_shape(WgUsage *usage, const WgNode *cast, WgView *view) {
    const WgNodeType *from = usage->root->type, *to = cast->type;
    if (to->rank != 1 || from->rank - view->depth != 1)
        return false;
    if (strcmp(to->element, from->element) == 0) {
        view->ratio = 1;
        return true;
    }
    if (view->kind == WG_VIEW_OFFSET || !from->element_bytes || !to->element_bytes ||
        to->element_bytes % from->element_bytes)
        return false;
    view->ratio = to->element_bytes / from->element_bytes;
    usage->uses_element_size = true;
    note_cast(usage, cast);
    return true;
}

static bool is_indexed(const WgUsage *usage, const WgNode *variable) {
    for (size_t i = 0; i < usage->syntax->nodes.count; i++) {
        const WgNode *node = usage->syntax->nodes.items[i];
        if (wg_usage_names(usage, node, variable) && is_subscripted(wg_node_wrapped(node)))
            return true;
    }
    return false;
}

// Whether each element of the cast's type is a whole number of the array's.
static bool holds_whole_elements(const WgUsage *usage, const WgNode *cast) {
    const WgNodeType *from = usage->root->type, *to = cast->type;
    return to->rank == 1 && (strcmp(to->element, from->element) == 0 ||
                             (to->element_bytes == to->element_alignment &&
                              (from->element_bytes == 1 || (from->element_bytes && to->element_bytes &&
                                                            to->element_bytes % from->element_bytes == 0))));
}

// `float *second = all + n;` carves an array out of a flat one. Its elements are moved where they are used.
static bool carves(WgUsage *usage, const WgNode *name, const WgNode *pointer, WgView view) {
    pointer = wg_node_wrapped(pointer);
    while ((pointer->parent->kind == WG_NODE_CAST && holds_whole_elements(usage, pointer->parent)) ||
           is_stepped(pointer)) {
        if (pointer->parent->kind == WG_NODE_CAST) {
            note_cast(usage, pointer->parent);
            usage->uses_element_size = true;
        }
        pointer = wg_node_wrapped(pointer->parent);
    }
    const WgNode *variable = receiver_of(usage, pointer),
                 *base = view.kind == WG_VIEW_OFFSET ? view.base : view.declaration;
    if (usage->root->type->rank != 1 || usage->root->kind == WG_NODE_FIELD || !variable ||
        variable->kind != WG_NODE_VARIABLE ||
        (usage->reading != WG_READ_AS_OFFSETS && view.kind != WG_VIEW_OFFSET && !is_indexed(usage, variable)))
        return false;
    if (base->kind == WG_NODE_VARIABLE && base != usage->root && !base->is_shared)
        base = wg_node_function(base) == wg_node_function(usage->root) ? usage->root : base;
    if (wg_usage_view(usage, base->identity)->ratio != 1)
        return false;
    hand_over(usage, name, variable, (WgView){.kind = WG_VIEW_OFFSET, .ratio = 1, .base = base});
    return true;
}

// Whether the array, or a part with its shape, goes to a variable or to a function of the user's.
static bool is_handed_on(WgUsage *usage, const WgNode *name, const WgNode *node, WgView view) {
    const WgNode *receiver = receiver_of(usage, node);
    // The others are indexed with the help of the array's own name, which a function does not have.
    if (!receiver && view.kind == WG_VIEW_ARRAY)
        receiver = parameter_for(usage, whole_value(node));
    if (receiver)
        hand_over(usage, name, receiver, view);
    return receiver;
}

static void follow_subscripted(WgUsage *usage, WgElementUse use, bool is_flat) {
    const WgNode *parent = wg_node_wrapped(use.last)->parent;
    if (parent->kind == WG_NODE_ADDRESS_OF) {
        WgView start = use.view;
        start.depth--;
        if (carves(usage, use.name, parent, start) ||
            (is_flat_array(usage, start) && wg_node_is_zero(use.last->last_child) &&
             is_handed_on(usage, use.name, parent, start)))
            return;
    }
    usage->failed |= !WG_PUSH(&usage->elements, use);
    WgElementPointer pointer = {.is_flat = is_flat && usage->reading != WG_READ_BY_PITCH};
    pointer.steps = pointer.is_flat ? NULL : add_step(usage, use.last, use.last->last_child, pointer);
    follow_element(usage, use.last, pointer);
}

static void follow_sum(WgUsage *usage, WgElementUse use) {
    while (is_stepped(use.last))
        use.last = use.last->parent;
    if (carves(usage, use.name, use.last, use.view))
        return;
    usage->failed |= !WG_PUSH(&usage->elements, use);
    follow_pointer(usage, use.last, (WgElementPointer){.is_flat = true});
}

static bool is_advanced(const WgNode *node) {
    const WgNode *parent = node->parent;
    return parent->first_child == node &&
           (wg_node_is(parent, WG_NODE_BINARY, "+=") || wg_node_is(parent, WG_NODE_BINARY, "-=")) &&
           wg_node_is_statement(parent);
}

// What is left is neither subscripted nor cast again.
static void follow_rest(WgUsage *usage, const WgNode *name, const WgNode *node, WgView view, bool is_flat) {
    bool is_row = view.depth == usage->root->type->rank - 1 && !is_flat_array(usage, view);
    if (is_flat_array(usage, view) && is_stepped(node)) {
        follow_sum(usage, (WgElementUse){name, node, view});
    } else if (is_row && usage->reading == WG_READ_LINEARLY && view.declaration == usage->root &&
               receiver_of(usage, node)) {
        hand_over(usage, name, receiver_of(usage, node),
                  (WgView){.kind = WG_VIEW_OFFSET, .depth = 1, .ratio = 1, .base = usage->root});
    } else if (is_idle(node) || (!is_row && is_handed_on(usage, name, node, view))) {
        return;
    } else if (view.kind != WG_VIEW_OFFSET) {
        // Element 0 stays where it is in every layout; the start of another row or plane only under a pad.
        if (view.depth)
            usage->row_pointer = node;
        follow_pointer(
            usage, node,
            (WgElementPointer){.is_flat = (is_flat || !is_row) && usage->reading != WG_READ_BY_PITCH,
                               .is_to_rows = view.depth + 1 < usage->root->type->rank});
    } else if (!is_advanced(node)) {
        wg_usage_escape(usage, node, "a pointer into the middle of it escapes");
    }
}

// `&tile[0][0]`, or a `tile` or `tile[0]` that is cast to a plain pointer; otherwise NULL.
static const WgNode *start_of_matrix(const WgNode *name) {
    const WgNode *node = wg_node_wrapped(name);
    uint32_t zeros = 0;
    for (; zeros < 2 && is_subscripted(node) && wg_node_is_zero(node->parent->last_child); zeros++)
        node = wg_node_wrapped(node->parent);
    const WgNode *user = node->parent;
    if (zeros == 2)
        return user->kind == WG_NODE_ADDRESS_OF ? wg_node_wrapped(user) : NULL;
    return user->kind == WG_NODE_CAST && user->type->is_pointer && user->type->rank == 1 ? node : NULL;
}

void wg_usage_follow(WgUsage *usage, const WgNode *name, WgView view) {
    if (view.kind == WG_VIEW_POINTER) {
        (view.pointer.is_reference ? follow_element : follow_pointer)(usage, name, view.pointer);
        return;
    }
    if (usage->reading == WG_READ_BY_PITCH && usage->root->type->rank == 1) {
        follow_pointer(usage, name, (WgElementPointer){0});
        return;
    }
    bool is_raw =
        usage->root->type->element_bytes == 1 && wg_node_wrapped(name)->parent->kind == WG_NODE_CAST;
    if ((usage->reading == WG_READ_AS_OFFSETS || view.kind == WG_VIEW_OFFSET || (is_raw && usage->kernel)) &&
        carves(usage, name, name, view))
        return;
    uint32_t rank = usage->root->type->rank;
    bool is_flat = true; // so far it points into row 0, by a constant
    const WgNode *node = wg_node_wrapped(name);
    if (usage->reading == WG_READ_LINEARLY && view.declaration == usage->root && start_of_matrix(name)) {
        node = start_of_matrix(name);
        view = (WgView){usage->root, WG_VIEW_LINEAR, .depth = 1, .ratio = 1};
    }
    for (;; node = wg_node_wrapped(node->parent)) {
        if (is_subscripted(node)) {
            if (++view.depth == rank) {
                follow_subscripted(usage, (WgElementUse){name, node->parent, view}, is_flat);
                return;
            }
            is_flat = wg_node_is_zero(node->parent->last_child);
        } else if (node->parent->kind != WG_NODE_CAST || (view.depth && !is_flat_array(usage, view)) ||
                   !keeps_shape(usage, node->parent, &view)) {
            follow_rest(usage, name, node, view, is_flat);
            return;
        }
    }
}
