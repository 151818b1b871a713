// Finds an array's declaration, follows every view of it, and then makes sure that nothing was missed.
#include "edit/usage.h"

#include "base/bits.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void wg_usage_escape(WgUsage *usage, const WgNode *node, const char *reason) {
    if (!usage->escape.reason)
        usage->escape = (WgRefusal){reason, node};
}

bool wg_usage_names(const WgUsage *usage, const WgNode *node, const WgNode *declaration) {
    if (node->kind != WG_NODE_NAME || node->identity != declaration->identity)
        return false;
    // One `extern __shared__` at file scope serves many kernels, each with memory of its own.
    const WgNode *function = wg_node_function(node);
    return !usage->kernel || declaration != usage->declaration || !function || !function->is_kernel ||
           function->identity == usage->kernel->identity;
}

// ---- The declaration ----

const WgNode *wg_find_declaration(const WgSyntax *syntax, const WgSharedVariable *variable) {
    WgSourcePlace place = variable->declaration.place;
    const WgSource *source = place.file ? wg_sources_find(&syntax->sources, place.file) : NULL;
    const WgNode *found = NULL;
    bool is_unique = true;
    for (size_t i = 0; i < syntax->nodes.count; i++) {
        const WgNode *node = syntax->nodes.items[i];
        if (!node->is_shared || !wg_node_is(node, WG_NODE_VARIABLE, variable->name) || !node->spelt.source ||
            !node->start.source)
            continue;
        if (node->start.source == source && wg_spot_line(node->start) <= place.line &&
            place.line <= wg_spot_line(node->end))
            return node;
        is_unique &= !found || found->identity == node->identity;
        found = found ? found : node;
    }
    return is_unique ? found : NULL;
}

// A mangled symbol holds the kernel's name after its length.
static bool is_kernel_of(const WgNode *function, const WgKernelRecord *kernel) {
    char mangled[256];
    snprintf(mangled, sizeof mangled, "%zu%s", strlen(function->name), function->name);
    return function->is_kernel &&
           (strcmp(kernel->symbol, function->name) == 0 || strstr(kernel->symbol, mangled));
}

static const WgNode *find_kernel(const WgUsage *usage, const WgKernelRecord *kernel) {
    for (size_t i = 0; i < usage->syntax->nodes.count; i++) {
        const WgNode *node = usage->syntax->nodes.items[i];
        const WgNode *function =
            wg_usage_names(usage, node, usage->declaration) ? wg_node_function(node) : NULL;
        if (function && is_kernel_of(function, kernel))
            return function;
    }
    return NULL;
}

static void claim_dynamic_memory(WgUsage *usage, WgInstanceOrigin origin) {
    usage->kernel = find_kernel(usage, origin.kernel);
    if (!usage->kernel)
        wg_usage_escape(usage, usage->declaration,
                        "it is dynamic memory that the kernel reaches only through another function");
    for (size_t i = 0; i < origin.kernel->variables.count; i++) {
        const WgSharedVariable *other = origin.kernel->variables.items[i];
        if (other != origin.variable && other->dynamic)
            wg_usage_escape(usage, usage->declaration, "the kernel's dynamic memory has another name too");
    }
    for (size_t i = 0; usage->kernel && i < usage->syntax->nodes.count; i++) {
        const WgNode *node = usage->syntax->nodes.items[i];
        if (wg_usage_names(usage, node, usage->declaration) &&
            (!wg_node_function(node) || !wg_node_function(node)->is_kernel))
            wg_usage_escape(usage, node, "it is dynamic memory that a function of several kernels may use");
    }
}

// `extern __shared__ char raw[]; T *tile = (T *)raw;` and no other use of `raw`: the array is `tile`.
static const WgNode *find_root(const WgUsage *usage) {
    const WgNode *only = NULL;
    for (size_t i = 0; i < usage->syntax->nodes.count; i++) {
        const WgNode *node = usage->syntax->nodes.items[i];
        if (!wg_usage_names(usage, node, usage->declaration))
            continue;
        if (only && !wg_same_spot(only->start, node->start))
            return usage->declaration;
        only = node;
    }
    const WgNode *cast = only && usage->kernel ? wg_node_wrapped(only)->parent : NULL;
    if (!cast || cast->kind != WG_NODE_CAST || cast->type->rank != 1)
        return usage->declaration;
    const WgNode *variable = wg_node_wrapped(cast)->parent;
    return variable->kind == WG_NODE_VARIABLE && variable->type->rank == 1 ? variable : usage->declaration;
}

// ---- What following cannot see ----

static bool is_argument(const WgUsage *usage, const WgNode *node) {
    for (size_t i = 0; i < usage->arguments.count; i++)
        if (usage->arguments.items[i] == node)
            return true;
    return false;
}

// An edited function indexes whatever it is given in the new way, so it must be given nothing else.
static void check_callers(WgUsage *usage, const WgNode *parameter) {
    uint32_t position = 0;
    for (const WgNode *child = parameter->parent->first_child; child != parameter; child = child->next)
        position += child->kind == WG_NODE_PARAMETER;
    for (size_t i = 0; i < usage->syntax->nodes.count; i++) {
        const WgNode *node = usage->syntax->nodes.items[i];
        if (!wg_node_is(node, WG_NODE_NAME, parameter->parent->name))
            continue;
        const WgNode *call = wg_node_wrapped(node)->parent;
        if (call->kind != WG_NODE_CALL || !is_argument(usage, wg_node_argument(call, position)))
            wg_usage_escape(usage, node, "it escapes to a function that is also given other memory");
    }
}

static bool is_view(const WgUsage *usage, uint64_t identity) {
    for (size_t i = 0; i < usage->views.count; i++)
        if (usage->views.items[i].declaration->identity == identity)
            return true;
    return false;
}

// The text of a macro is edited for all of its uses.
static void check_macro(WgUsage *usage, const WgNode *name) {
    for (size_t i = 0; !wg_same_spot(name->spelt, name->start) && i < usage->syntax->nodes.count; i++) {
        const WgNode *other = usage->syntax->nodes.items[i];
        if (other->kind == WG_NODE_NAME && wg_same_spot(other->spelt, name->spelt) &&
            !(is_view(usage, other->identity) &&
              wg_usage_names(usage, other, usage->root) == wg_usage_names(usage, name, usage->root)))
            wg_usage_escape(usage, other, "a macro that indexes it also indexes another array");
    }
}

static bool was_parsed(const WgUsage *usage, WgSpot spot) {
    for (size_t i = 0; i < usage->syntax->nodes.count; i++) {
        const WgNode *node = usage->syntax->nodes.items[i];
        if (wg_same_spot(node->spelt, spot) ||
            (node->kind == WG_NODE_MEMBER &&
             wg_same_spot(node->end, wg_token_end(spot.source, wg_spot_token(spot)))))
            return true;
    }
    return false;
}

// Code under a false #if, or code that libclang rejected, is not in the tree, and would keep the old layout.
static void check_text(WgUsage *usage, const WgNode *declaration) {
    const WgNode *function = wg_node_function(declaration);
    const WgSource *source = declaration->start.source;
    if (!source)
        return;
    const WgSourceToken *end =
        function && function->end.source == source ? wg_spot_token(function->end) : wg_source_end(source);
    for (const WgSourceToken *token = wg_spot_token(declaration->start); token < end; token++)
        if (!token->directive && wg_source_is(token, declaration->name) &&
            !was_parsed(usage, wg_token_start(source, token)))
            wg_usage_escape(usage, declaration,
                            "it is also named in code that the preprocessor or the parser left out");
}

static void check_completeness(WgUsage *usage) {
    check_text(usage, usage->declaration);
    for (const WgView *view = usage->views.items; view < usage->views.items + usage->views.count; view++) {
        check_text(usage, view->declaration);
        if (view->kind == WG_VIEW_ARRAY && view->declaration->kind == WG_NODE_PARAMETER)
            check_callers(usage, view->declaration);
    }
    for (size_t i = 0; i < usage->elements.count; i++)
        check_macro(usage, usage->elements.items[i].name);
}

bool wg_usage_find(WgUsage *usage, const WgSyntax *syntax, const WgRecordedArray *array) {
    *usage =
        (WgUsage){.syntax = syntax, .declaration = wg_find_declaration(syntax, array->origins->variable)};
    if (!usage->declaration)
        wg_usage_escape(usage, NULL, "its declaration is not in the program's own sources");
    else if (usage->declaration->type->rank == 0 || usage->declaration->type->is_pointer)
        wg_usage_escape(usage, usage->declaration,
                        "it is a struct, and the arrays inside one are not edited");
    else if (array->origins->variable->dynamic)
        claim_dynamic_memory(usage, *array->origins);
    if (usage->escape.reason)
        return true;

    usage->root = find_root(usage);
    usage->failed = !WG_PUSH(&usage->views, (WgView){.declaration = usage->root, .ratio = 1});
    for (size_t next = 0; next < usage->views.count && !usage->escape.reason; next++)
        for (size_t i = 0; i < syntax->nodes.count; i++)
            if (wg_usage_names(usage, syntax->nodes.items[i], usage->views.items[next].declaration))
                wg_usage_follow(usage, syntax->nodes.items[i], usage->views.items[next]);
    if (!usage->failed)
        check_completeness(usage);
    return !usage->failed;
}

void wg_usage_free(WgUsage *usage) {
    free(usage->views.items);
    free(usage->elements.items);
    free((void *)usage->arguments.items);
    free((void *)usage->strides.items);
    *usage = (WgUsage){0};
}

// ---- The shape ----

static bool correct_instance(const WgUsage *usage, WgArrayInstance *instance) {
    const WgNodeType *type = usage->root->type;
    for (uint32_t i = 1; i < type->rank; i++)
        if (!type->dimensions[i] && instance->rank != type->rank)
            return false;
    if (type->element_bytes)
        instance->element_bytes = type->element_bytes;
    else if (usage->root != usage->declaration)
        instance->element_bytes = wg_instance_narrowest_use(instance);
    uint32_t rows = instance->bytes / instance->element_bytes;
    for (uint32_t i = 1; i < type->rank; i++) {
        instance->dimensions[i] = type->dimensions[i] ? type->dimensions[i] : instance->dimensions[i];
        rows /= instance->dimensions[i];
    }
    instance->dimensions[0] = WG_MAX(rows, 1);
    instance->rank = type->rank;
    return true;
}

void wg_usage_correct_shape(WgUsage *usage, WgArray *array) {
    if (usage->escape.reason)
        return;
    const WgNodeType *type = usage->root->type;
    for (size_t i = 0; i < array->instance_count; i++)
        if (!correct_instance(usage, &array->instances[i]))
            wg_usage_escape(usage, usage->declaration,
                            "its dimensions could not be worked out for each instance of the template");
    if (type->element_bytes) {
        array->type = type->element;
        array->is_struct = type->record != 0;
    }
}
