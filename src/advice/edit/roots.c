// Finds an array's declaration and, for dynamic memory, the pointer that gives it a type and a shape.
#include "advice/edit/usage.h"

#include <stdio.h>
#include <string.h>

// A mangled symbol holds the function's name after its length.
static bool is_in_symbol(const WgNode *function, const char *symbol) {
    char mangled[256];
    snprintf(mangled, sizeof mangled, "%zu%s", strlen(function->name), function->name);
    return strstr(symbol, mangled);
}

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
        if (!source && !variable->dynamic && wg_node_function(node) &&
            !is_in_symbol(wg_node_function(node), variable->symbol))
            continue;
        is_unique &= !found || found->identity == node->identity;
        found = found ? found : node;
    }
    return is_unique ? found : NULL;
}

bool wg_is_kernel_of(const WgNode *function, const WgKernelRecord *kernel) {
    return function->is_kernel &&
           (strcmp(kernel->symbol, function->name) == 0 || is_in_symbol(function, kernel->symbol));
}

// Among overloads, the one in which the kernel's code starts.
static const WgNode *find_kernel(const WgSyntax *syntax, const WgKernelRecord *kernel) {
    const WgNode *found = NULL;
    for (size_t i = 0; i < syntax->nodes.count; i++) {
        const WgNode *node = syntax->nodes.items[i];
        if (!wg_is_kernel_of(node, kernel) || node->last_child->kind != WG_NODE_BLOCK ||
            !node->start.source || !node->end.source)
            continue;
        if (wg_spot_line(node->start) <= kernel->place.line && kernel->place.line <= wg_spot_line(node->end))
            return node;
        found = found ? found : node;
    }
    return found;
}

// The one place where the kernel names the declaration, or NULL.
static const WgNode *only_use(const WgUsage *usage) {
    const WgNode *only = NULL;
    for (size_t i = 0; i < usage->syntax->nodes.count; i++) {
        const WgNode *node = usage->syntax->nodes.items[i];
        if (!wg_usage_names(usage, node, usage->declaration))
            continue;
        if (only && !wg_same_spot(only->start, node->start))
            return NULL;
        only = only ? only : node;
    }
    return only;
}

static const WgNode *above_casts(const WgNode *node) {
    do
        node = wg_node_wrapped(node)->parent;
    while (node->kind == WG_NODE_CAST);
    return node;
}

// ---- `T *data = SharedMemory<T>();` ----

static bool mentions(const WgSyntax *syntax, const WgNode *node, const char *provider) {
    if (strcmp(node->name, provider) == 0 ||
        (node->kind == WG_NODE_TYPE_NAME && strcmp(node->type->element, provider) == 0))
        return true;
    const WgNode *object = wg_node_declaration(syntax, node);
    if (object && object->kind == WG_NODE_VARIABLE && !object->type->rank && !wg_node_contains(object, node))
        for (const WgNode *child = object->first_child; child; child = child->next)
            if (!child->first_child && child->kind != WG_NODE_NAME && mentions(syntax, child, provider))
                return true;
    for (const WgNode *child = node->first_child; child; child = child->next)
        if (mentions(syntax, child, provider))
            return true;
    return false;
}

// Whether code other than the root's declaration can get at the memory through the provider.
static bool is_provided_elsewhere(const WgUsage *usage, const WgNode *root, const char *provider) {
    for (size_t i = 0; i < usage->syntax->nodes.count; i++) {
        const WgNode *node = usage->syntax->nodes.items[i], *function = wg_node_function(node);
        if (node->first_child || !function || wg_node_contains(root, node) ||
            strcmp(function->parent->name, provider) == 0 ||
            (function->is_kernel && function != usage->kernel))
            continue;
        bool declares_object =
            node->kind != WG_NODE_NAME && node->parent->kind == WG_NODE_VARIABLE && !node->parent->type->rank;
        if (!declares_object && mentions(usage->syntax, node, provider))
            return true;
    }
    return false;
}

// A function that only returns the memory lets templates declare it with any type. The root is then the
// kernel's one pointer that comes from that function, or from its struct.
static const WgNode *find_provided_root(const WgUsage *usage) {
    const WgNode *function = wg_node_function(usage->declaration), *use = only_use(usage);
    if (!use || above_casts(use)->kind != WG_NODE_RETURN)
        return NULL;
    const char *provider = function->kind == WG_NODE_METHOD ? function->parent->name : function->name;
    for (size_t i = 0; *provider && i < usage->syntax->nodes.count; i++) {
        const WgNode *node = usage->syntax->nodes.items[i];
        if (node->kind == WG_NODE_VARIABLE && node->type->is_pointer &&
            wg_node_contains(usage->kernel, node) && mentions(usage->syntax, node, provider))
            return wg_node_unwrapped(node->last_child)->kind == WG_NODE_BINARY ||
                           is_provided_elsewhere(usage, node, provider)
                       ? NULL
                       : node;
    }
    return NULL;
}

// ---- Dynamic memory ----

// `extern __shared__ char raw[]; T *tile = (T *)raw;` and no other use of `raw`: the array is `tile`.
static const WgNode *find_cast_root(const WgUsage *usage) {
    const WgNode *use = only_use(usage), *variable = use ? above_casts(use) : NULL;
    const WgNode *cast =
        variable && variable->kind == WG_NODE_VARIABLE ? wg_node_unwrapped(variable->last_child) : NULL;
    return cast && cast->kind == WG_NODE_CAST && cast->type->is_pointer &&
                   (variable->type->rank == cast->type->rank)
               ? variable
               : usage->declaration;
}

static void check_owner(WgUsage *usage, WgInstanceOrigin origin) {
    for (size_t i = 0; i < origin.kernel->variables.count; i++) {
        const WgSharedVariable *other = origin.kernel->variables.items[i];
        if (other != origin.variable && other->dynamic)
            wg_usage_escape(usage, usage->declaration, "the kernel's dynamic memory has another name too");
    }
    for (size_t i = 0; i < usage->syntax->nodes.count; i++) {
        const WgNode *node = usage->syntax->nodes.items[i];
        if (wg_usage_names(usage, node, usage->root) &&
            (!wg_node_function(node) || !wg_node_function(node)->is_kernel))
            wg_usage_escape(usage, node, "it is dynamic memory that a function of several kernels may use");
    }
}

static void find_dynamic_root(WgUsage *usage, WgInstanceOrigin origin) {
    const WgNode *function = wg_node_function(usage->declaration);
    usage->kernel = find_kernel(usage->syntax, origin.kernel);
    if (usage->kernel)
        usage->root = function && !function->is_kernel ? find_provided_root(usage) : find_cast_root(usage);
    if (usage->root)
        check_owner(usage, origin);
    else
        wg_usage_escape(usage, usage->declaration,
                        "it is dynamic memory that the kernel reaches only through another function");
}

// ---- Members ----

// The FIELD of a struct, along a path such as "tiles.a"; or NULL.
static const WgNode *find_field(const WgSyntax *syntax, const WgNode *definition, const char *path) {
    size_t length = strcspn(path, ".");
    const WgNode *field = wg_struct_field(definition, path, length);
    if (!field || !path[length])
        return field;
    return field->type->rank ? NULL
                             : find_field(syntax, wg_declared_struct(syntax, field), path + length + 1);
}

// The reference or pointer to a struct by which alone a kernel uses its dynamic memory; or NULL.
static const WgNode *find_overlay(WgUsage *usage, WgInstanceOrigin origin) {
    usage->kernel = find_kernel(usage->syntax, origin.kernel);
    const WgNode *use = usage->kernel ? only_use(usage) : NULL, *variable = use ? above_casts(use) : NULL;
    if (!use || wg_node_function(use) != usage->kernel || wg_node_wrapped(use)->parent->kind != WG_NODE_CAST)
        return NULL;
    if (variable->kind == WG_NODE_DEREFERENCE)
        variable = wg_node_wrapped(variable)->parent;
    bool is_alias = wg_node_is(variable, WG_NODE_VARIABLE, origin.variable->overlay->name) &&
                    variable->type->rank == variable->type->is_pointer &&
                    variable->type->is_pointer != variable->type->is_reference;
    return is_alias ? variable : NULL;
}

static const WgNode *find_overlaid_field(WgUsage *usage, WgInstanceOrigin origin) {
    usage->overlay = find_overlay(usage, origin);
    usage->kernel = NULL; // its launches are not edited
    for (size_t i = 0; i < origin.kernel->variables.count; i++)
        if (origin.kernel->variables.items[i] != origin.variable &&
            origin.kernel->variables.items[i]->dynamic)
            wg_usage_escape(usage, usage->declaration, "the kernel's dynamic memory has another name too");
    if (wg_is_left_out_anywhere(usage->syntax, usage->declaration->name))
        wg_usage_escape(usage, usage->declaration,
                        "it is also named in code that the preprocessor or the parser left out");
    const WgNode *definition = usage->overlay ? wg_declared_struct(usage->syntax, usage->overlay) : NULL;
    return find_field(usage->syntax, definition, origin.member->name);
}

static void find_member_root(WgUsage *usage, WgInstanceOrigin origin) {
    const WgNode *field =
        origin.variable->overlay
            ? find_overlaid_field(usage, origin)
            : find_field(usage->syntax, wg_declared_struct(usage->syntax, usage->declaration),
                         origin.member->name);
    if (field && field->type->rank == origin.member->declaration->rank && !field->type->is_pointer)
        usage->root = usage->declaration = field;
    else
        wg_usage_escape(usage, usage->declaration,
                        "it is no array in a plain struct of the program's own, where one could grow alone");
}

void wg_usage_find_root(WgUsage *usage, WgInstanceOrigin origin) {
    usage->declaration = wg_find_declaration(usage->syntax, origin.variable);
    if (!usage->declaration)
        wg_usage_escape(usage, NULL, "its declaration is not in the program's own sources");
    else if (origin.member)
        find_member_root(usage, origin);
    else if (usage->declaration->type->rank == 0 || usage->declaration->type->is_pointer)
        wg_usage_escape(usage, usage->declaration, "it is a struct whose members could not be made out");
    else if (origin.variable->dynamic)
        find_dynamic_root(usage, origin);
    else
        usage->root = usage->declaration;
}
