// What the host says where it launches a kernel: the size of a block, and that of its dynamic shared memory,
// which an edit may have to change and must never push past a limit.
#include "advice/edit/ranges.h"
#include "advice/edit/rewrite.h"
#include "base/bits.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT_BLOCK_BYTES = 48 * 1024, MAX_BLOCK_THREADS = 1024, MAX_CALL_DEPTH = 16 };

static bool is_attribute(const WgNode *call, const char *attribute) {
    const WgNode *argument = wg_node_argument(call, 1);
    return argument && wg_node_is(wg_node_unwrapped(argument), WG_NODE_NAME, attribute);
}

// What one naming of a kernel does with it.
typedef struct Launch {
    enum { LAUNCH, OPT_IN, QUERY, ESCAPE } kind;
    const WgNode *block, *size; // either may be NULL
    bool is_cooperative;
} Launch;

static Launch read_launch(const WgNode *name) {
    const WgNode *node = wg_node_wrapped(name);
    while (node->parent->kind == WG_NODE_CAST || node->parent->kind == WG_NODE_ADDRESS_OF)
        node = wg_node_wrapped(node->parent);
    const WgNode *call = node->parent, *configuration = wg_node_configuration(call);
    if (configuration && call->first_child == node) {
        const WgNode *size = wg_node_argument(configuration, 2);
        return (Launch){LAUNCH, wg_node_argument(configuration, 1), size && size->start.source ? size : NULL,
                        false};
    }
    const char *function = call->kind == WG_NODE_CALL ? wg_node_callee(call) : "";
    bool is_cooperative = strcmp(function, "cudaLaunchCooperativeKernel") == 0;
    if (is_cooperative || strcmp(function, "cudaLaunchKernel") == 0) {
        const WgNode *size = wg_node_argument(call, 4);
        return (Launch){LAUNCH, wg_node_argument(call, 2), size && size->start.source ? size : NULL,
                        is_cooperative};
    }
    if (strcmp(function, "cudaFuncSetAttribute") == 0 &&
        is_attribute(call, "cudaFuncAttributeMaxDynamicSharedMemorySize"))
        return (Launch){.kind = OPT_IN, .size = wg_node_argument(call, 2)};
    bool is_query = strncmp(function, "cudaFunc", strlen("cudaFunc")) == 0 ||
                    strncmp(function, "cudaOccupancy", strlen("cudaOccupancy")) == 0;
    return (Launch){.kind = is_query ? QUERY : ESCAPE};
}

// ---- The edit ----

// A flat array that is swizzled must end with a whole run of this many bytes; otherwise 1.
static uint32_t size_multiple(const WgUsage *usage, const WgArray *array, const WgLayout *layout) {
    uint32_t widest = 0;
    for (size_t i = 0; i < array->instance_count; i++)
        widest = WG_MAX(widest, array->instances[i].element_bytes);
    return usage->kernel && usage->root->type->rank == 1 && layout->kind == WG_LAYOUT_SWIZZLE
               ? widest << wg_bits_to_count(wg_layout_changed_bits(layout) + 1)
               : 1;
}

static bool resize(WgRewriter *rewriter, const WgNode *size) {
    const WgLayout *layout = rewriter->layout;
    WgSpelling spelling;
    if (!wg_spell_node(size, &spelling))
        return wg_refuse(rewriter, size->parent,
                         "the size of its dynamic memory is not spelt out at a launch");
    WgRemap remap = wg_layout_remap(layout, rewriter->array->instances);
    for (size_t i = 0; i < rewriter->array->instance_count; i++) {
        WgRemap other = wg_layout_remap(layout, &rewriter->array->instances[i]);
        if ((uint64_t)other.new_columns * other.new_element_bytes * remap.columns * remap.element_bytes >
            (uint64_t)remap.new_columns * remap.new_element_bytes * other.columns * other.element_bytes)
            remap = other; // the instance that grows by the largest share
    }
    if (remap.new_columns != remap.columns)
        wg_spelling_scale(rewriter->patch, spelling, remap.new_columns, remap.columns);
    else if (remap.new_element_bytes != remap.element_bytes)
        wg_spelling_scale(rewriter->patch, spelling, remap.new_element_bytes, remap.element_bytes);
    else if (rewriter->usage->root->type->rank == 1)
        wg_spelling_round_up(rewriter->patch, spelling,
                             size_multiple(rewriter->usage, rewriter->array, layout));
    return true;
}

static bool resize_where_named(WgRewriter *rewriter, const WgNode *name) {
    Launch launch = read_launch(name);
    if (launch.kind == ESCAPE)
        return wg_refuse(rewriter, name,
                         "its kernel's address escapes, so not every launch can be given the new size");
    return !launch.size || resize(rewriter, launch.size);
}

bool wg_resize_launches(WgRewriter *rewriter) {
    const WgSyntax *syntax = rewriter->usage->syntax;
    for (size_t i = 0; i < syntax->nodes.count; i++)
        if (wg_node_is(syntax->nodes.items[i], WG_NODE_NAME, rewriter->usage->kernel->name) &&
            !resize_where_named(rewriter, syntax->nodes.items[i]))
            return false;
    return true;
}

// ---- Launches that did not run ----

static const WgNode *kernel_of(const WgSyntax *syntax, const WgKernelRecord *kernel) {
    for (size_t i = 0; i < syntax->nodes.count; i++)
        if (wg_is_kernel_of(syntax->nodes.items[i], kernel))
            return syntax->nodes.items[i];
    return NULL;
}

static bool has_unseen_launches(const WgSyntax *syntax, const WgNode *kernel) {
    return !kernel || wg_is_in_header(syntax, kernel) || wg_is_left_out_anywhere(syntax, kernel->name);
}

uint32_t wg_largest_block(const WgUsage *usage, const WgKernelRecord *kernel, uint32_t axis) {
    const WgSyntax *syntax = usage->syntax;
    const WgNode *function = kernel_of(syntax, kernel);
    if (has_unseen_launches(syntax, function))
        return MAX_BLOCK_THREADS;
    double largest = kernel->totals.block[axis];
    for (size_t i = 0; i < syntax->nodes.count; i++) {
        if (!wg_node_is(syntax->nodes.items[i], WG_NODE_NAME, function->name))
            continue;
        Launch launch = read_launch(syntax->nodes.items[i]);
        WgRangeScope scope = {.syntax = syntax};
        double size = launch.block ? wg_range_of_dim3(&scope, launch.block, axis).high : 0;
        // What only a template's parameters leave open is as it was in this instance.
        if (launch.kind == ESCAPE || (size > MAX_BLOCK_THREADS && scope.met_input))
            return MAX_BLOCK_THREADS;
        if (size <= MAX_BLOCK_THREADS)
            largest = WG_MAX(largest, size);
    }
    return (uint32_t)largest;
}

bool wg_has_unseen_instances(const WgUsage *usage, const WgRecordedArray *recorded) {
    const WgSyntax *syntax = usage->syntax;
    const WgNode *function = usage->kernel ? usage->kernel : wg_node_function(usage->root);
    if (has_unseen_launches(syntax, function))
        return true;
    WG_VEC(const WgNode *) spellings = {0};
    bool failed = false;
    for (size_t i = 0; i < syntax->nodes.count; i++) {
        const WgNode *name = syntax->nodes.items[i];
        bool is_new = wg_node_is(name, WG_NODE_NAME, function->name);
        for (size_t j = 0; is_new && j < spellings.count; j++)
            is_new = !wg_spelt_alike(name, spellings.items[j]);
        failed |= is_new && !WG_PUSH(&spellings, name);
    }
    free((void *)spellings.items);
    size_t instances = 0;
    for (size_t i = 0; i < recorded->array.instance_count; i++)
        instances += strcmp(recorded->origins[i].variable->name, usage->declaration->name) == 0;
    return failed || spellings.count > instances;
}

// One kernel's shared memory, under a layout.
typedef struct Budget {
    double static_bytes, added_bytes; // before the edit, and what it adds to them
    double scale;                     // of the dynamic size
    uint32_t multiple;                // to which that is rounded up
    double most;                      // that a block can opt in to
    bool has_dynamic, has_run;
} Budget;

static bool still_fits(const WgSyntax *syntax, const Budget *budget, const WgNode *size, double limit) {
    WgRangeScope scope = {.syntax = syntax};
    double bytes = size ? wg_range_of(&scope, size).high : 0;
    if (bytes == 0 && !budget->has_run) // the compiler checks the static bytes
        return true;
    // Rounding up cannot cross a limit that is itself a multiple.
    if (budget->scale == 1 && budget->added_bytes == 0 &&
        (uint64_t)(limit - budget->static_bytes) % budget->multiple == 0 &&
        (uint64_t)budget->most % budget->multiple == 0)
        return true;
    return budget->has_run &&
           budget->static_bytes + budget->added_bytes + bytes * budget->scale + budget->multiple - 1 <= limit;
}

static bool is_unconditional(const WgNode *node) {
    for (; node->parent; node = node->parent)
        if (node->parent->kind == WG_NODE_IF && node != node->parent->first_child)
            return false;
    return true;
}

static WgRefusal check_kernel(const WgSyntax *syntax, const WgNode *kernel, const Budget *budget) {
    if (budget->has_dynamic && has_unseen_launches(syntax, kernel))
        return (WgRefusal){
            "its kernel has dynamic shared memory, and may be launched by code that this build does not have",
            kernel};
    double opted_in = 0;
    for (size_t i = 0; i < syntax->nodes.count; i++) {
        const WgNode *name = syntax->nodes.items[i];
        Launch launch =
            wg_node_is(name, WG_NODE_NAME, kernel->name) ? read_launch(name) : (Launch){.kind = QUERY};
        if (launch.kind == OPT_IN && launch.size && launch.size->is_constant && is_unconditional(name))
            opted_in = WG_MAX(opted_in, (double)launch.size->value);
        if (launch.is_cooperative)
            return (WgRefusal){"its kernel is launched cooperatively, and fewer blocks might fit on the GPU",
                               name};
        if (launch.kind == QUERY || (launch.kind == ESCAPE && !budget->has_dynamic))
            continue;
        if (launch.kind == ESCAPE)
            return (WgRefusal){"its kernel's address escapes, so the size of its dynamic memory is not known",
                               name};
        // Past what was opted in to, a launch failed before.
        bool is_capped = launch.kind == LAUNCH && opted_in + budget->static_bytes > DEFAULT_BLOCK_BYTES;
        bool must_have_opted = launch.size && launch.size->is_constant &&
                               (double)launch.size->value + budget->static_bytes > DEFAULT_BLOCK_BYTES;
        double limit = launch.kind == OPT_IN || must_have_opted ? budget->most : DEFAULT_BLOCK_BYTES;
        if (!is_capped && !still_fits(syntax, budget, launch.size, limit))
            return (WgRefusal){"the layout takes more shared memory, and with the size that is given here a "
                               "launch that fitted might fail",
                               name};
    }
    return (WgRefusal){0};
}

static Budget budget_of(const WgUsage *usage, const WgRecordedArray *recorded, const WgLayout *layout,
                        const WgKernelRecord *kernel) {
    Budget budget = {.scale = 1,
                     .multiple = size_multiple(usage, &recorded->array, layout),
                     .most = recorded->array.arch->block_kib * 1024.0,
                     .has_run = true};
    for (size_t i = 0; i < kernel->variables.count; i++)
        budget.has_dynamic |= kernel->variables.items[i]->dynamic;
    for (size_t i = 0; i < recorded->array.instance_count; i++) {
        const WgArrayInstance *instance = &recorded->array.instances[i];
        WgRemap remap = wg_layout_remap(layout, instance);
        if (usage->kernel)
            budget.scale = WG_MAX(budget.scale, (double)remap.new_columns * remap.new_element_bytes /
                                                    remap.columns / remap.element_bytes);
        if (recorded->origins[i].kernel != kernel)
            continue;
        // With what other arrays have reserved. Dynamic memory starts at a multiple of 16.
        budget.static_bytes = (double)wg_align_up(instance->block_bytes - kernel->totals.dynamic_bytes, 16);
        budget.added_bytes +=
            usage->kernel ? 0 : (double)wg_align_up(wg_layout_extra_bytes(layout, instance), 16);
    }
    return budget;
}

// The kernels that did not run, and that reach `node`.
static WgRefusal check_callers(const WgSyntax *syntax, const WgRecordedArray *recorded, const WgNode *node,
                               uint32_t depth) {
    const WgNode *function = wg_node_function(node);
    if (function && function->is_kernel) {
        for (size_t i = 0; i < recorded->array.instance_count; i++)
            if (wg_is_kernel_of(function, recorded->origins[i].kernel))
                return (WgRefusal){0};
        return check_kernel(syntax, function, &(Budget){.added_bytes = 1, .scale = 1, .multiple = 1});
    }
    const char *name = function ? function->name : node->name;
    WgRefusal refusal = {0};
    for (size_t i = 0; !refusal.reason && i < syntax->nodes.count; i++) {
        const WgNode *user = syntax->nodes.items[i];
        if ((wg_node_is(user, WG_NODE_NAME, name) || wg_node_is(user, WG_NODE_MEMBER, name)) &&
            wg_node_function(user) && wg_node_function(user) != function)
            refusal = depth < MAX_CALL_DEPTH
                          ? check_callers(syntax, recorded, user, depth + 1)
                          : (WgRefusal){"the kernels that use it could not be found", node};
    }
    return refusal;
}

WgRefusal wg_check_launches(const WgUsage *usage, const WgRecordedArray *recorded, const WgLayout *layout) {
    WgRefusal refusal = {0};
    bool grows = false;
    for (size_t i = 0; !refusal.reason && i < recorded->array.instance_count; i++) {
        const WgKernelRecord *kernel = recorded->origins[i].kernel;
        Budget budget = budget_of(usage, recorded, layout, kernel);
        if (budget.added_bytes == 0 && budget.scale == 1 && budget.multiple == 1)
            continue;
        grows = true;
        const WgNode *function = kernel_of(usage->syntax, kernel);
        if (function)
            refusal = check_kernel(usage->syntax, function, &budget);
        else if (budget.has_dynamic)
            refusal.reason = "its kernel has dynamic shared memory, and is not in the program's own sources";
    }
    for (size_t i = 0; grows && !refusal.reason && i < usage->views.count; i++)
        if (!usage->kernel && usage->views.items[i].declaration->is_shared)
            refusal = check_callers(usage->syntax, recorded, usage->views.items[i].declaration, 0);
    return refusal;
}
