#include "advice/edit/instances.h"

#include "base/bits.h"

#include <stdlib.h>
#include <string.h>

static bool is_templated(const WgNode *node) {
    for (; node && node->kind != WG_NODE_UNIT; node = node->parent)
        for (const WgNode *child = node->first_child; child; child = child->next)
            if (child->kind == WG_NODE_TEMPLATE_PARAMETER)
                return true;
    return false;
}

// An overload counts as a kernel of its own, so each must be the one in which a record's code starts.
static bool has_run(const WgSyntax *syntax, const WgNode *kernel, const WgRecord *run) {
    for (size_t i = 0; i < run->kernels.count; i++)
        if (run->kernels.items[i]->totals.counted_blocks && wg_is_kernel_of(kernel, run->kernels.items[i]) &&
            wg_kernel_of(syntax, run->kernels.items[i])->identity == kernel->identity)
            return true;
    return false;
}

bool wg_may_have_idle_kernels(const WgSyntax *syntax, const WgRecord *run) {
    for (size_t i = 0; i < syntax->nodes.count; i++) {
        const WgNode *node = syntax->nodes.items[i];
        if (node->is_kernel && (is_templated(node) || !has_run(syntax, node, run)))
            return true;
    }
    return false;
}

bool wg_is_idle_instance(const WgIdleKernel *idle, const WgNode *kernel) {
    return wg_is_kernel_of(kernel, &(WgKernelRecord){.symbol = idle->symbol});
}

// NULL for an array outside any.
static const WgNode *function_of(const WgUsage *usage) {
    return usage->kernel ? usage->kernel : wg_node_function(usage->overlay ? usage->overlay : usage->root);
}

// The function that declares the array or, where none does, the first kernel that has it.
static const WgNode *holder_of(const WgUsage *usage, const WgRecordedArray *recorded) {
    const WgNode *function = function_of(usage);
    return function ? function : wg_kernel_of(usage->syntax, recorded->origins->kernel);
}

bool wg_is_in_template(const WgUsage *usage, const WgRecordedArray *recorded) {
    for (size_t i = 0; i < usage->views.count; i++)
        if (is_templated(usage->views.items[i].declaration))
            return true;
    return is_templated(holder_of(usage, recorded));
}

static bool has_array(const WgUsage *usage, const WgRecordedArray *recorded, const WgIdleKernel *idle) {
    const WgNode *function = function_of(usage);
    if (function && function->is_kernel)
        return wg_is_idle_instance(idle, function);
    return usage->root->kind == WG_NODE_FIELD
               ? *idle->variables
               : strstr(idle->variables, recorded->origins->variable->name) != NULL;
}

static bool may_have_more(const WgUsage *usage, const WgRecordedArray *recorded) {
    return usage->syntax->idle.is_unknown ||
           wg_has_unseen_launches(usage->syntax, holder_of(usage, recorded));
}

bool wg_has_unseen_instances(const WgUsage *usage, const WgRecordedArray *recorded) {
    for (size_t i = 0; i < usage->syntax->idle.list.count; i++)
        if (has_array(usage, recorded, &usage->syntax->idle.list.items[i]))
            return true;
    return may_have_more(usage, recorded);
}

static bool has_size(const WgArray *array, uint32_t element_bytes) {
    for (size_t i = 0; i < array->instance_count; i++)
        if (array->instances[i].element_bytes == element_bytes)
            return true;
    return false;
}

bool wg_has_unseen_sizes(const WgUsage *usage, const WgRecordedArray *recorded) {
    if (usage->root->type->element_bytes)
        return false;
    for (size_t i = 0; i < usage->syntax->idle.list.count; i++) {
        const WgIdleKernel *idle = &usage->syntax->idle.list.items[i];
        if (has_array(usage, recorded, idle) &&
            !has_size(&recorded->array, wg_element_bytes_in(usage->root, idle->name)))
            return true;
    }
    return may_have_more(usage, recorded);
}

// The most that blockDim can be at the launches of one instance.
static void bind_launches(WgRangeScope *scope, const WgNode *kernel) {
    WgInstantiations list = {0};
    double block[3] = {0};
    bool is_whole = wg_list_instantiations(scope->syntax, kernel, &list);
    for (WgInstantiation *own = list.items; is_whole && own < list.items + list.count; own++) {
        WgLaunchSite launch = wg_read_launch(own->name);
        if (launch.kind == WG_KERNEL_QUERY || launch.kind == WG_KERNEL_OPT_IN ||
            !wg_same_instance(kernel, scope, &own->scope))
            continue;
        wg_bind_block(&own->scope, launch);
        for (uint32_t axis = 0; axis < 3; axis++)
            block[axis] = WG_MAX(block[axis], own->scope.block[axis]);
    }
    free(list.items);
    if (block[0] > 0)
        memcpy(scope->block, block, sizeof block);
}

bool wg_next_unseen_instance(const WgUsage *usage, const WgRecordedArray *recorded, size_t *position,
                             WgRangeScope *scope) {
    const WgIdleKernels *all = &usage->syntax->idle;
    *scope = (WgRangeScope){.syntax = usage->syntax};
    wg_bind_block(scope, (WgLaunchSite){0});
    while (*position < all->list.count && !has_array(usage, recorded, &all->list.items[*position]))
        ++*position;
    if (*position >= all->list.count)
        return (*position)++ == all->list.count && may_have_more(usage, recorded);
    const WgIdleKernel *idle = &all->list.items[(*position)++];
    WgKernelRecord as_record = {.name = idle->name, .symbol = idle->symbol};
    const WgNode *kernel = function_of(usage);
    if (!kernel || !kernel->is_kernel)
        kernel = wg_kernel_of(usage->syntax, &as_record);
    if (kernel) {
        wg_bind_template_arguments(scope, kernel, &as_record);
        bind_launches(scope, kernel);
    }
    scope->element_bytes = wg_element_bytes_in(usage->root, idle->name);
    scope->element = scope->element_bytes ? usage->root->type->element : NULL;
    return true;
}
