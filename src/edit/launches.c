// Changes the size of dynamic shared memory wherever the host gives it.
#include "base/bits.h"
#include "edit/rewriter.h"

#include <string.h>

// The argument that gives the size, where the kernel is the first argument of one of CUDA's functions.
static const struct {
    const char *function;
    uint32_t size;
} sized_calls[] = {{"cudaLaunchKernel", 4}, {"cudaLaunchCooperativeKernel", 4}, {"cudaFuncSetAttribute", 2}};

static bool is_attribute(const WgNode *call, const char *attribute) {
    const WgNode *argument = wg_node_argument(call, 1);
    return argument && wg_node_is(wg_node_unwrapped(argument), WG_NODE_NAME, attribute);
}

static bool resize(WgRewriter *rewriter, const WgNode *size) {
    const WgLayout *layout = rewriter->layout;
    WgSpelling spelling;
    if (!wg_spell_node(size, &spelling))
        return wg_refuse(rewriter, size->parent,
                         "the size of its dynamic memory is not spelt out at a launch");
    WgRemap remap = wg_layout_remap(layout, rewriter->array->instances);
    uint32_t widest = 0;
    for (size_t i = 0; i < rewriter->array->instance_count; i++) {
        WgRemap other = wg_layout_remap(layout, &rewriter->array->instances[i]);
        widest = WG_MAX(widest, other.element_bytes);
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
                             widest << wg_bits_to_count(wg_layout_changed_bits(layout) + 1));
    return true;
}

static bool resize_where_named(WgRewriter *rewriter, const WgNode *name) {
    const WgNode *node = wg_node_wrapped(name);
    while (node->parent->kind == WG_NODE_CAST || node->parent->kind == WG_NODE_ADDRESS_OF)
        node = wg_node_wrapped(node->parent);
    const WgNode *call = node->parent, *configuration = wg_node_configuration(call);
    if (configuration && call->first_child == node && wg_node_argument(configuration, 2))
        return resize(rewriter, wg_node_argument(configuration, 2));
    const char *function = call->kind == WG_NODE_CALL ? wg_node_callee(call) : "";
    if (strcmp(function, "cudaFuncSetAttribute") == 0 &&
        !is_attribute(call, "cudaFuncAttributeMaxDynamicSharedMemorySize"))
        return true;
    for (size_t i = 0; i < WG_COUNT(sized_calls); i++)
        if (strcmp(function, sized_calls[i].function) == 0 && wg_node_argument(call, sized_calls[i].size))
            return resize(rewriter, wg_node_argument(call, sized_calls[i].size));
    return strncmp(function, "cudaFunc", strlen("cudaFunc")) == 0 ||
           strncmp(function, "cudaOccupancy", strlen("cudaOccupancy")) == 0 ||
           wg_refuse(rewriter, name,
                     "its kernel's address escapes, so not every launch can be given the new size");
}

bool wg_resize_launches(WgRewriter *rewriter) {
    const WgSyntax *syntax = rewriter->usage->syntax;
    for (size_t i = 0; i < syntax->nodes.count; i++)
        if (wg_node_is(syntax->nodes.items[i], WG_NODE_NAME, rewriter->usage->kernel->name) &&
            !resize_where_named(rewriter, syntax->nodes.items[i]))
            return false;
    return true;
}
