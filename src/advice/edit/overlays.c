// A struct that is laid over dynamic memory: `Storage &st = *(Storage *)bytes`, launched with
// `sizeof(Storage)`. Its arrays can grow like those of a shared struct, since the launches follow by
// themselves. The record tells where there is one; this file checks the launches.
#include "advice/edit/overlays.h"

#include "advice/edit/instances.h"
#include "advice/edit/values.h"

enum { MAX_ARGUMENTS = 16 };

// ---- Instances of a template ----

// libclang shows nothing of an argument that is a built-in type, so these are compared as they were typed.
typedef struct Arguments {
    WgSourceSpan items[MAX_ARGUMENTS];
    size_t count;
    const WgSourceToken *end; // after the closing `>`
} Arguments;

// Those that follow a name, which may be none. False where a macro or a nested template hides them.
static bool list_arguments(const WgNode *name, Arguments *arguments) {
    if (!name->spelt.source || !wg_same_spot(name->spelt, name->start))
        return false;
    const WgSourceToken *token = wg_spot_token(name->spelt) + 1, *end = wg_source_end(name->spelt.source);
    *arguments = (Arguments){.end = token};
    if (!wg_source_is(token, "<"))
        return true;
    do {
        const WgSourceToken *first = token + 1;
        token = wg_source_find((WgSourceSpan){first, end}, ", < > << >>");
        arguments->items[arguments->count++] = (WgSourceSpan){first, token};
    } while (wg_source_is(token, ",") && arguments->count < MAX_ARGUMENTS);
    arguments->end = token + 1;
    return wg_source_is(token, ">");
}

static bool is_declared_in(const WgNode *function, const WgSourceToken *name) {
    for (const WgNode *node = function; node; node = wg_node_following(node, function))
        if ((node->kind == WG_NODE_VARIABLE || node->kind == WG_NODE_PARAMETER ||
             node->kind == WG_NODE_TYPEDEF || node->kind == WG_NODE_TEMPLATE_PARAMETER) &&
            wg_source_is(name, node->name))
            return true;
    return false;
}

// The host's tokens for one of the kernel's: the argument of a template's parameter, or else the token
// itself, if it means the same on both sides. Empty for none.
static WgSourceSpan as_launched(const WgNode *kernel, const WgNode *launch, const Arguments *given,
                                const WgSourceToken *token) {
    size_t position = 0;
    for (const WgNode *parameter = kernel->first_child; parameter; parameter = parameter->next) {
        if (parameter->kind != WG_NODE_TEMPLATE_PARAMETER)
            continue;
        if (wg_source_is(token, parameter->name) && position < given->count)
            return given->items[position];
        position++;
    }
    bool is_local = is_declared_in(kernel, token) || is_declared_in(wg_node_function(launch), token);
    return (WgSourceSpan){token, token + !is_local};
}

// Whether `Storage<float, 32>` at the launch of `kernel<float>` is the kernel's `Storage<T, 32>`.
static bool is_kernels_instance(const WgUsage *usage, const WgNode *launch, const WgNode *template_name) {
    const WgNode *kernel = wg_node_function(usage->overlay), *own = usage->overlay;
    while (own && own->kind != WG_NODE_TEMPLATE_NAME)
        own = wg_node_following(own, usage->overlay);
    Arguments laid, given, sized;
    if (!own || !list_arguments(own, &laid) || !list_arguments(launch, &given) ||
        !list_arguments(template_name, &sized) || !laid.count || !sized.count ||
        !wg_source_is(sized.end, ")") || wg_node_function(template_name) != wg_node_function(launch))
        return false;
    const WgSourceToken *next = sized.items->first;
    for (const WgSourceToken *token = laid.items->first; token < laid.end; token++) {
        WgSourceSpan wanted = as_launched(kernel, launch, &given, token);
        if (wanted.first == wanted.end)
            return false;
        for (; wanted.first < wanted.end; wanted.first++)
            if (next == sized.end || !wg_source_same(wanted.first, next++))
                return false;
    }
    return next == sized.end;
}

// ---- Launches ----

// The struct's name in a size that is its `sizeof`, or that of any instance of it; otherwise NULL.
static const WgNode *sized_struct(const WgUsage *usage, const WgNode *size) {
    const WgNode *definition = size ? wg_definition_of(usage->syntax, wg_value_of(size)) : NULL;
    size = size ? wg_value_of(definition ? definition : size) : NULL;
    const WgNode *type = size && size->kind == WG_NODE_SIZEOF ? size->first_child : NULL;
    if (type && type->kind == WG_NODE_TEMPLATE_NAME)
        return type->identity == wg_declared_struct(usage->syntax, usage->overlay)->identity ? type : NULL;
    bool is_plain = type && type->kind == WG_NODE_TYPE_NAME &&
                    type->type->record == usage->overlay->type->record && size->is_constant &&
                    size->value == usage->overlay->type->element_bytes;
    return is_plain ? type : NULL;
}

// `launch` is the kernel's name there.
static bool gives_size_of_struct(const WgUsage *usage, const WgNode *launch) {
    const WgNode *type = sized_struct(usage, wg_read_launch(launch).size);
    return type && (type->kind == WG_NODE_TYPE_NAME || is_kernels_instance(usage, launch, type));
}

static bool is_launch_size(const WgUsage *usage, const WgNode *value) {
    for (size_t i = 0; i < usage->syntax->nodes.count; i++) {
        const WgNode *name = usage->syntax->nodes.items[i];
        const WgNode *size = wg_node_is(name, WG_NODE_NAME, wg_node_function(usage->overlay)->name)
                                 ? wg_read_launch(name).size
                                 : NULL;
        if (size && wg_value_of(size) == value)
            return true;
    }
    return false;
}

bool wg_serves_overlay(const WgUsage *usage, const WgNode *type_name) {
    const WgNode *size = type_name->parent, *variable = wg_node_wrapped(size)->parent;
    if (wg_node_contains(usage->overlay, type_name))
        return true;
    if (!sized_struct(usage, size))
        return false;
    if (variable->kind != WG_NODE_VARIABLE)
        return is_launch_size(usage, size);
    for (size_t i = 0; i < usage->syntax->nodes.count; i++) {
        const WgNode *name = usage->syntax->nodes.items[i];
        if (name->kind == WG_NODE_NAME && name->identity == variable->identity &&
            !is_launch_size(usage, name))
            return false;
    }
    return wg_node_function(variable) && !wg_is_left_out_anywhere(usage->syntax, variable->name);
}

WgRefusal wg_check_overlay_launches(const WgUsage *usage, const WgRecordedArray *recorded,
                                    const WgLayout *layout) {
    const WgNode *kernel = wg_node_function(usage->overlay);
    if (wg_has_unseen_instances(usage, recorded))
        return (WgRefusal){"its kernel may have launches or instances that did not run", kernel};
    int64_t most = 0;
    for (size_t i = 0; i < recorded->array.instance_count; i++) {
        const WgArrayInstance *instance = &recorded->array.instances[i];
        const WgLaunchTotals *totals = &recorded->origins[i].kernel->totals;
        int64_t bytes = (int64_t)instance->block_bytes + wg_layout_extra_bytes(layout, instance);
        if (totals->static_bytes + totals->dynamic_bytes <= WG_DEFAULT_BLOCK_BYTES &&
            bytes > WG_DEFAULT_BLOCK_BYTES)
            return (WgRefusal){"with a pad, a launch that fitted might fail", kernel};
        most = bytes > most ? bytes : most;
    }
    for (size_t i = 0; i < usage->syntax->nodes.count; i++) {
        const WgNode *name = usage->syntax->nodes.items[i];
        if (!wg_node_is(name, WG_NODE_NAME, kernel->name))
            continue;
        WgLaunchSite launch = wg_read_launch(name);
        bool is_ample = launch.kind == WG_KERNEL_OPT_IN && launch.size && launch.size->is_constant &&
                        launch.size->value >= most;
        if (launch.is_cooperative)
            return (WgRefusal){"its kernel is launched cooperatively, and fewer blocks might fit on the GPU",
                               name};
        if (launch.kind != WG_KERNEL_QUERY && !is_ample && !gives_size_of_struct(usage, name))
            return (WgRefusal){
                "the size that is given here is not the `sizeof` of its struct, and would not grow with it",
                name};
    }
    return (WgRefusal){0};
}
