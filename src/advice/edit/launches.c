#include "advice/edit/launches.h"

#include "advice/edit/spelling.h"
#include "base/bits.h"

#include <string.h>

static bool is_attribute(const WgNode *call, const char *attribute) {
    const WgNode *argument = wg_node_argument(call, 1);
    return argument && wg_node_is(wg_node_unwrapped(argument), WG_NODE_NAME, attribute);
}

WgLaunchSite wg_read_launch(const WgNode *name) {
    const WgNode *node = wg_node_wrapped(name);
    while (node->parent->kind == WG_NODE_CAST || node->parent->kind == WG_NODE_ADDRESS_OF)
        node = wg_node_wrapped(node->parent);
    const WgNode *call = node->parent, *configuration = wg_node_configuration(call);
    if (configuration && call->first_child == node) {
        const WgNode *size = wg_node_argument(configuration, 2);
        return (WgLaunchSite){WG_KERNEL_LAUNCH, wg_node_argument(configuration, 1),
                              size && size->start.source ? size : NULL, false};
    }
    const char *function = call->kind == WG_NODE_CALL ? wg_node_callee(call) : "";
    bool is_cooperative = strcmp(function, "cudaLaunchCooperativeKernel") == 0;
    if (is_cooperative || strcmp(function, "cudaLaunchKernel") == 0) {
        const WgNode *size = wg_node_argument(call, 4);
        return (WgLaunchSite){WG_KERNEL_LAUNCH, wg_node_argument(call, 2),
                              size && size->start.source ? size : NULL, is_cooperative};
    }
    if (strcmp(function, "cudaFuncSetAttribute") == 0 &&
        is_attribute(call, "cudaFuncAttributeMaxDynamicSharedMemorySize"))
        return (WgLaunchSite){.kind = WG_KERNEL_OPT_IN, .size = wg_node_argument(call, 2)};
    bool is_query = strncmp(function, "cudaFunc", strlen("cudaFunc")) == 0 ||
                    strncmp(function, "cudaOccupancy", strlen("cudaOccupancy")) == 0;
    return (WgLaunchSite){.kind = is_query ? WG_KERNEL_QUERY : WG_KERNEL_ESCAPE};
}

const WgNode *wg_kernel_of(const WgSyntax *syntax, const WgKernelRecord *kernel) {
    const WgNode *found = NULL;
    for (size_t i = 0; i < syntax->nodes.count; i++) {
        const WgNode *node = syntax->nodes.items[i];
        if (!wg_is_kernel_of(node, kernel))
            continue;
        // Among overloads, the one in which the kernel's code starts.
        bool is_defined = node->last_child && node->last_child->kind == WG_NODE_BLOCK;
        if (is_defined && node->start.source && node->end.source &&
            wg_spot_line(node->start) <= kernel->place.line && kernel->place.line <= wg_spot_line(node->end))
            return node;
        found = found && !is_defined ? found : node;
    }
    return found;
}

bool wg_has_unseen_launches(const WgSyntax *syntax, const WgNode *kernel) {
    return !kernel || wg_is_in_header(syntax, kernel) || wg_is_left_out_anywhere(syntax, kernel->name);
}

void wg_bind_block(WgRangeScope *scope, WgLaunchSite launch) {
    double block[3];
    for (uint32_t axis = 0; axis < 3; axis++) {
        scope->work = 0;
        block[axis] = launch.block ? wg_range_of_dim3(scope, launch.block, axis).high : WG_MAX_BLOCK_THREADS;
    }
    for (uint32_t axis = 0; axis < 3; axis++)
        if (!scope->is_block_exact[axis])
            scope->block[axis] = WG_MIN(block[axis], WG_MAX_BLOCK_THREADS);
}

static uint32_t largest_block(const WgUsage *usage, const WgKernelRecord *kernel, uint32_t axis) {
    const WgSyntax *syntax = usage->syntax;
    const WgNode *function = wg_kernel_of(syntax, kernel);
    if (wg_has_unseen_launches(syntax, function))
        return WG_MAX_BLOCK_THREADS;
    double largest = kernel->totals.block[axis];
    for (size_t i = 0; i < syntax->nodes.count; i++) {
        if (!wg_node_is(syntax->nodes.items[i], WG_NODE_NAME, function->name))
            continue;
        WgLaunchSite launch = wg_read_launch(syntax->nodes.items[i]);
        WgRangeScope scope = {.syntax = syntax};
        double size = launch.block ? wg_range_of_dim3(&scope, launch.block, axis).high : 0;
        // What only a template's parameters leave open is as it was in this instance.
        if (launch.kind == WG_KERNEL_ESCAPE || (size > WG_MAX_BLOCK_THREADS && scope.met_input))
            return WG_MAX_BLOCK_THREADS;
        if (size <= WG_MAX_BLOCK_THREADS)
            largest = WG_MAX(largest, size);
    }
    return (uint32_t)largest;
}

// A dimension that is written `N` or `N + 1` tells what N is.
static void bind_dimensions(WgRangeScope *scope, const WgNode *declaration, const WgArrayInstance *shape) {
    for (uint32_t i = 0; declaration->type->rank == shape->rank && shape->rank > 1 && i < shape->rank; i++) {
        const WgNode *name = wg_dimension_node(declaration, shape->rank - 1 - i);
        double value = shape->dimensions[i];
        if (name && wg_node_is(name, WG_NODE_BINARY, "+") && name->last_child->is_constant) {
            value -= (double)name->last_child->value;
            name = wg_node_unwrapped(name->first_child);
        }
        if (name && name->kind == WG_NODE_NAME)
            wg_range_bind(scope, name->identity, value);
    }
}

WgRangeScope wg_instance_scope(const WgUsage *usage, const WgRecordedArray *recorded, size_t index) {
    WgInstanceOrigin origin = recorded->origins[index];
    const WgArrayInstance *shape = &recorded->array.instances[index];
    WgRangeScope scope = {.syntax = usage->syntax,
                          .element = usage->root->type->element,
                          .element_bytes = shape->element_bytes};
    const WgNode *kernel = wg_kernel_of(usage->syntax, origin.kernel),
                 *declaration =
                     origin.member ? usage->root : wg_find_declaration(usage->syntax, origin.variable);
    if (kernel)
        wg_bind_template_arguments(&scope, kernel, origin.kernel);
    if (declaration && !usage->kernel)
        bind_dimensions(&scope, declaration, shape);
    for (uint32_t axis = 0; axis < 3; axis++)
        scope.block[axis] = largest_block(usage, origin.kernel, axis);
    return scope;
}
