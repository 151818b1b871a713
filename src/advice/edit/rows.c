// A layout moves rows apart, so an index that runs from one row into the next reaches another element after
// the edit. The proof finds that in the run. For other inputs:
//
// - A step of a pointer must be shown to stay in its row, whatever the input.
// - So must a subscript that never ran, and one after a constant row, the idiom for a flat index.
// - Any other subscript stayed within its dimension in the run, and is trusted to, as C++ requires.
#include "advice/edit/instances.h"
#include "advice/edit/spelling.h"
#include "advice/edit/values.h"
#include "base/bits.h"

#include <string.h>

enum { WIDEST_ACCESS = 16 };

// ---- What ran ----

static const WgNode *enclosing_code(const WgNode *node) {
    while (node && node->kind != WG_NODE_FUNCTION && node->kind != WG_NODE_METHOD &&
           node->kind != WG_NODE_LAMBDA)
        node = node->parent;
    return node;
}

// The largest piece of code around a node that cannot be entered without coming to it, early exits aside.
static const WgNode *branch_of(const WgNode *node) {
    for (;; node = node->parent) {
        const WgNode *parent = node->parent;
        bool is_guarded = parent->kind == WG_NODE_IF || parent->kind == WG_NODE_CHOICE ||
                          parent->kind == WG_NODE_FOR || wg_node_is(parent, WG_NODE_BINARY, "&&") ||
                          wg_node_is(parent, WG_NODE_BINARY, "||");
        if ((is_guarded && node != parent->first_child) || parent->kind == WG_NODE_LOOP ||
            parent == enclosing_code(parent) || parent->kind == WG_NODE_UNIT ||
            parent->parent->kind == WG_NODE_SWITCH)
            return node;
    }
}

static uint32_t line_of(WgSourceSpot spot) {
    return wg_spot_token(spot)->line;
}

// Whether an access on that line could be one outside the branch.
static bool shares_line(const WgUsage *usage, const WgNode *branch, uint32_t line) {
    const WgNode *function = wg_node_function(branch);
    for (const WgNode *node = function; node; node = wg_node_following(node, function)) {
        if (node->kind != WG_NODE_NAME || !node->start.source || line_of(node->start) != line ||
            wg_node_contains(branch, node))
            continue;
        const WgNode *declaration = wg_node_declaration(usage->syntax, node);
        if (declaration && (declaration->is_shared || wg_usage_view(usage, node->identity)))
            return true;
    }
    return false;
}

// Whether a place lies in the node's branch, and not before the node's statement.
static bool is_witness(const WgUsage *usage, const WgNode *node, WgSourcePlace place) {
    const WgNode *branch = branch_of(node), *statement = node;
    while (statement != branch && statement->parent->kind != WG_NODE_BLOCK)
        statement = statement->parent;
    const WgSource *source = statement->start.source;
    if (!place.file || !source || branch->end.source != source || place.line < line_of(statement->start) ||
        place.line > wg_spot_line(branch->end) ||
        wg_sources_find(&usage->syntax->sources, place.file) != source)
        return false;
    const WgSourceToken *token = wg_spot_token(statement->start);
    while (token->kind != WG_SOURCE_END && token->line < place.line)
        token++;
    uint32_t offset = wg_line_start(wg_token_start(source, token)).offset + place.column - 1;
    return (place.column && offset >= statement->start.offset && offset < branch->end.offset) ||
           !shares_line(usage,
                        statement == branch || place.line == line_of(statement->start) ? statement : branch,
                        place.line);
}

static bool has_witness(const WgUsage *usage, const WgKernelRecord *kernel, const WgNode *node) {
    for (size_t i = 0; i < kernel->reaches.count; i++)
        if (kernel->reaches.items[i]->ran && is_witness(usage, node, kernel->reaches.items[i]->place))
            return true;
    for (size_t i = 0; i < kernel->sites.count; i++) {
        const WgInlineChain *chain = &kernel->sites.items[i]->inlined;
        if (is_witness(usage, node, kernel->sites.items[i]->place)) // by a generic address, it is no reach
            return true;
        for (size_t j = 0; j < chain->caller_count; j++)
            if (is_witness(usage, node, chain->callers[j]))
                return true;
    }
    return false;
}

// In a function, it must have run for each call, or the call lie on no branch.
static bool has_run(const WgUsage *usage, const WgRecordedArray *recorded, const WgNode *node,
                    uint32_t depth) {
    enum { MAX_CALL_DEPTH = 8 };
    const WgNode *code = enclosing_code(node);
    if (!code || depth > MAX_CALL_DEPTH)
        return false;
    bool ran = depth && branch_of(node)->parent == code && !code->is_kernel;
    for (size_t i = 0; !ran && i < recorded->array.instance_count; i++) {
        const WgKernelRecord *kernel = recorded->origins[i].kernel;
        ran = has_witness(usage, kernel, node) ||
              (depth && branch_of(node)->parent == code && wg_is_kernel_of(code, kernel));
    }
    const char *name = wg_code_name(code);
    size_t calls = 0;
    bool all_ran = true;
    for (size_t i = 0; ran && !code->is_kernel && i < usage->syntax->nodes.count; i++) {
        const WgNode *call = usage->syntax->nodes.items[i];
        if (wg_node_calls(call, name) &&
            (code->kind != WG_NODE_LAMBDA || wg_node_function(call) == wg_node_function(code))) {
            calls++;
            all_ran = all_ran && has_run(usage, recorded, call, depth + 1);
        }
    }
    return ran && (all_ran || (calls == 1 && !depth));
}

// ---- One instance ----

typedef struct Instance {
    WgUsage *usage;
    const WgRecordedArray *recorded;
    const WgArrayInstance *shape;
    WgRangeScope any_launch, as_run;
} Instance;

static bool is_within(WgRangeScope *scope, const WgNode *index, uint32_t dimension) {
    WgInterval range = wg_range_of(scope, index);
    return range.low >= 0 && range.high < dimension;
}

// Another access with the same last subscript ran, and relies on the size of the block as much.
static bool has_duplicate(const Instance *instance, const WgNode *index) {
    const WgUsage *usage = instance->usage;
    for (size_t i = 0; i < usage->elements.count; i++) {
        const WgNode *other = usage->elements.items[i].last;
        if (wg_spelt_alike(index, other->last_child) && has_run(usage, instance->recorded, other, 0))
            return true;
    }
    return false;
}

static void check_subscripts(Instance *instance, const WgElementUse *use) {
    const WgNode *node = use->last;
    for (uint32_t i = instance->shape->rank - 1; i && node->kind == WG_NODE_SUBSCRIPT; i--) {
        const WgNode *index = node->last_child, *outer = wg_node_unwrapped(node->first_child);
        uint32_t dimension = instance->shape->dimensions[i];
        bool has_fixed_row = outer->kind == WG_NODE_SUBSCRIPT && outer->last_child->is_constant && i == 1;
        bool is_shown = is_within(&instance->any_launch, index, dimension) ||
                        (is_within(&instance->as_run, index, dimension) && has_duplicate(instance, index));
        if (!is_shown && has_fixed_row)
            wg_usage_escape(
                instance->usage, node,
                "the row is a constant, and the subscript after it could not be shown to stay in that row");
        else if (!is_shown && !has_run(instance->usage, instance->recorded, use->last, 0))
            wg_usage_escape(instance->usage, node,
                            "this access was not seen to run, and could not be shown to stay in its row");
        node = outer;
    }
}

static void check_step(Instance *instance, const WgPathStep *last) {
    uint32_t element = instance->shape->element_bytes;
    WgInterval bytes = {0, last->bytes ? last->bytes : element};
    for (const WgPathStep *step = last; step; step = step->previous) {
        WgInterval range = step->index ? wg_range_of(&instance->any_launch, step->index) : (WgInterval){0, 0};
        double size = step->bytes ? step->bytes : element;
        bytes.low += step->is_backward ? -range.high * size : range.low * size;
        bytes.high += step->is_backward ? -range.low * size : range.high * size;
    }
    if (bytes.low < 0 || bytes.high > (double)wg_instance_columns(instance->shape) * element)
        wg_usage_escape(
            instance->usage, last->node,
            "a pointer into one of its rows is stepped, and could not be shown to stay in that row");
}

// The edit adds the pad to it, which is right only for a stride of one row.
static void check_stride(Instance *instance, const WgNode *stride) {
    WgUsage *usage = instance->usage;
    const WgNode *dimension = wg_dimension_node(usage->root, 0);
    instance->any_launch.met_input = false;
    WgInterval range = wg_range_of(&instance->any_launch, stride);
    if (dimension && wg_same_value(usage->syntax, stride, dimension))
        return;
    // The run has shown what only a template's parameters leave open.
    bool is_row = wg_is_exact(range) ? range.low == wg_instance_columns(instance->shape)
                                     : !instance->any_launch.met_input;
    bool is_constant = stride->is_constant && usage->root->type->dimensions[usage->root->type->rank - 1];
    if (!is_row || (!is_constant && wg_has_unseen_instances(usage, instance->recorded)))
        wg_usage_escape(usage, stride, "the stride that wmma is given could not be shown to be one row");
}

static void check_instance(Instance *instance) {
    const WgUsage *usage = instance->usage;
    // A swizzle of each row repeats from row to row, and the other views are mapped as flat.
    for (size_t i = 0; usage->reading != WG_READ_AS_ROWS && i < usage->elements.count; i++)
        if (usage->elements.items[i].view.kind == WG_VIEW_ARRAY)
            check_subscripts(instance, &usage->elements.items[i]);
    for (size_t i = 0; usage->reading != WG_READ_BY_PITCH && i < usage->steps.count; i++)
        check_step(instance, usage->steps.items[i]);
}

static void check_as_run(WgUsage *usage, const WgRecordedArray *recorded, size_t index) {
    Instance instance = {.usage = usage,
                         .recorded = recorded,
                         .shape = &recorded->array.instances[index],
                         .any_launch = wg_instance_scope(usage, recorded, index)};
    instance.as_run = instance.any_launch;
    for (uint32_t axis = 0; axis < 3; axis++)
        instance.as_run.block[axis] = recorded->origins[index].kernel->totals.block[axis];
    check_instance(&instance);
    for (size_t i = 0; i < usage->strides.count; i++)
        check_stride(&instance, usage->strides.items[i].node);
}

// ---- Instances that did not run ----

// A dimension that cannot be worked out is 0, so that nothing is shown to stay in it.
static WgArrayInstance shape_in(const WgUsage *usage, const WgRecordedArray *recorded, WgRangeScope *scope) {
    WgArrayInstance shape = *recorded->array.instances;
    shape.element_bytes = scope->element_bytes ? scope->element_bytes : shape.element_bytes;
    for (uint32_t i = 1; i < shape.rank; i++) {
        const WgNode *dimension = wg_dimension_node(usage->root, shape.rank - 1 - i);
        WgInterval range = dimension ? wg_range_of(scope, dimension) : (WgInterval){0, 0};
        shape.dimensions[i] = usage->root->type->dimensions[i];
        if (!shape.dimensions[i] && wg_is_exact(range) && range.low > 0)
            shape.dimensions[i] = (uint32_t)range.low;
    }
    return shape;
}

static void check_unseen(WgUsage *usage, const WgRecordedArray *recorded) {
    Instance instance = {.usage = usage, .recorded = recorded};
    for (size_t position = 0; !usage->escape.reason &&
                              wg_next_unseen_instance(usage, recorded, &position, &instance.any_launch);) {
        WgArrayInstance shape = shape_in(usage, recorded, &instance.any_launch);
        uint32_t row_bytes = wg_instance_columns(&shape) * shape.element_bytes;
        if (usage->widest_cast && row_bytes % WG_MIN(wg_lowest_bit(usage->widest_cast), WIDEST_ACCESS))
            wg_usage_escape(
                usage, usage->declaration,
                "in an instance of the template that did not run, a wide access may lie across two rows");
        instance.shape = &shape;
        instance.as_run = instance.any_launch;
        check_instance(&instance);
    }
}

static bool has_dependent_cast(const WgUsage *usage) {
    for (size_t i = 0; i < usage->unknown_widths.count; i++)
        if (usage->unknown_widths.items[i]->kind == WG_NODE_CAST)
            return true;
    return false;
}

// Whether a layout that suits the instances that ran could tear or misalign an access of another.
static bool rests_on_instance(const WgUsage *usage, const WgRecordedArray *recorded) {
    const WgNodeType *type = usage->root->type;
    bool is_wide = usage->widest_cast || usage->unknown_widths.count || usage->strides.count;
    bool has_open_rows = type->rank > 1 && !type->dimensions[type->rank - 1];
    return has_dependent_cast(usage) || (is_wide && wg_has_unseen_sizes(usage, recorded)) ||
           (has_open_rows && usage->reading == WG_READ_AS_ROWS);
}

void wg_usage_check_rows(WgUsage *usage, const WgRecordedArray *recorded) {
    if (usage->escape.reason)
        return;
    bool has_unseen = wg_is_in_template(usage, recorded) && wg_has_unseen_instances(usage, recorded);
    for (size_t i = 0; i < usage->unknown_widths.count; i++)
        if (has_unseen || !has_run(usage, recorded, usage->unknown_widths.items[i], 0))
            usage->widest_cast = WG_MAX(usage->widest_cast, WIDEST_ACCESS);
    for (size_t i = 0; i < usage->strides.count; i++)
        if (!has_run(usage, recorded, usage->strides.items[i].node->parent, 0))
            wg_usage_escape(usage, usage->strides.items[i].node,
                            "this fragment was not seen to move, so it may reach past the end of its rows");
    if (has_unseen && rests_on_instance(usage, recorded))
        wg_usage_escape(
            usage, usage->declaration,
            "its pointers were checked for the template's instances that ran, and there may be others");
    if (usage->root->type->rank == 1)
        return;
    for (size_t i = 0; i < recorded->array.instance_count && !usage->escape.reason; i++)
        check_as_run(usage, recorded, i);
    if (has_unseen)
        check_unseen(usage, recorded);
}
