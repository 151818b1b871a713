// Questions about an array's usage, and what it tells the search about the array.
#include "advice/edit/usage.h"

#include "advice/edit/templates.h"
#include "base/bits.h"

#include <stdlib.h>

void wg_usage_escape(WgUsage *usage, const WgNode *node, const char *reason) {
    if (!usage->escape.reason)
        usage->escape = (WgRefusal){reason, node};
}

bool wg_usage_names(const WgUsage *usage, const WgNode *node, const WgNode *declaration) {
    if (declaration->kind == WG_NODE_FIELD) // which in a template is known only by its name
        return wg_node_is(node, WG_NODE_MEMBER, declaration->name) &&
               (!node->identity || node->identity == declaration->identity) &&
               wg_object_struct(usage->syntax, node) == declaration->parent;
    if (node->kind != WG_NODE_NAME || node->identity != declaration->identity)
        return false;
    // One `extern __shared__` at file scope serves many kernels, each with memory of its own.
    const WgNode *function = wg_node_function(node);
    return !usage->kernel || declaration != usage->declaration || !function || !function->is_kernel ||
           function->identity == usage->kernel->identity;
}

const WgView *wg_usage_view(const WgUsage *usage, uint64_t identity) {
    for (size_t i = 0; i < usage->views.count; i++)
        if (usage->views.items[i].declaration->identity == identity)
            return &usage->views.items[i];
    return NULL;
}

void wg_usage_free(WgUsage *usage) {
    free(usage->views.items);
    free(usage->elements.items);
    free((void *)usage->handed.items);
    free(usage->strides.items);
    free((void *)usage->steps.items);
    free((void *)usage->unknown_widths.items);
    wg_arena_free(&usage->arena);
    *usage = (WgUsage){0};
}

// ---- The shape ----

static bool correct_instance(const WgUsage *usage, const WgKernelRecord *kernel, WgArrayInstance *instance) {
    const WgNodeType *type = usage->root->type;
    for (uint32_t i = 1; i < type->rank; i++)
        if (!type->dimensions[i] && instance->rank != type->rank)
            return false;
    if (type->element_bytes)
        instance->element_bytes = type->element_bytes;
    else if (usage->root != usage->declaration)
        instance->element_bytes =
            wg_element_bytes_in(usage->root, kernel->name) ?: wg_instance_narrowest_use(instance);
    uint32_t rows = instance->bytes / instance->element_bytes;
    for (uint32_t i = 1; i < type->rank; i++) {
        instance->dimensions[i] = type->dimensions[i] ? type->dimensions[i] : instance->dimensions[i];
        rows /= instance->dimensions[i];
    }
    instance->dimensions[0] = WG_MAX(rows, 1);
    instance->rank = type->rank;
    return true;
}

bool wg_usage_correct_shape(const WgUsage *usage, WgRecordedArray *recorded) {
    WgArray *array = &recorded->array;
    if (!usage->root || usage->root->kind == WG_NODE_FIELD)
        return true;
    const WgNodeType *type = usage->root->type;
    array->is_raw &= !type->element_bytes && usage->root == usage->declaration;
    if (type->element_bytes) {
        array->type = type->element;
        array->is_struct = type->record != 0;
    } else if (usage->root != usage->declaration) {
        array->type = NULL;
    }
    for (size_t i = 0; i < array->instance_count; i++)
        if (!correct_instance(usage, recorded->origins[i].kernel, &array->instances[i]))
            return false;
    wg_array_number_variants(array);
    return true;
}

void wg_usage_correct_widths(const WgUsage *usage, WgArray *array) {
    if (usage->escape.reason || usage->is_reinterpreted || usage->strides.count)
        return;
    for (WgArrayInstance *instance = array->instances; instance < array->instances + array->instance_count;
         instance++)
        for (WgArrayUse *use = instance->uses; use < instance->uses + instance->use_count; use++)
            if (use->access.op == WG_BANK_LOAD || use->access.op == WG_BANK_STORE)
                use->written_bytes = WG_MIN(use->written_bytes, wg_lowest_bit(instance->element_bytes));
}
