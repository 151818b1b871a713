#include "advice/edit/contexts.h"

#include "advice/edit/instances.h"
#include "advice/edit/values.h"
#include "base/bits.h"

#include <stdlib.h>

enum { MAX_DEPTH = 16 };

typedef struct Listing {
    WgUsage *usage;
    const WgRecordedArray *recorded;
    WgPitches *pitches;
    WgRunContexts *contexts;
    WgRefusal refusal;
} Listing;

static void add_launch(Listing *listing, const WgInstantiation *instantiation, const WgNode *kernel) {
    WgLaunchSite site = wg_read_launch(instantiation->name);
    WgRunContext context = {instantiation->scope, instantiation->name, 0};
    WgRangeScope first = wg_instance_scope(listing->usage, listing->recorded, 0);
    context.scope.element = first.element;
    context.scope.element_bytes = first.element_bytes;
    wg_bind_block(&context.scope, site);
    for (size_t i = 0; i < listing->recorded->array.instance_count; i++) {
        WgRangeScope run = {.syntax = first.syntax};
        wg_bind_template_arguments(&run, kernel, listing->recorded->origins[i].kernel);
        context.instance = wg_same_instance(kernel, &run, &context.scope) ? i : context.instance;
    }
    WgLaunchRows rows = {.name = instantiation->name, .scope = context.scope};
    if (site.size)
        rows.size = wg_range_of(&context.scope, site.size);
    if (site.kind != WG_KERNEL_QUERY && site.kind != WG_KERNEL_OPT_IN)
        listing->usage->failed |= !WG_PUSH(listing->contexts, context);
    if (site.kind != WG_KERNEL_QUERY && listing->usage->kernel)
        listing->usage->failed |= !WG_PUSH(&listing->pitches->launches, rows);
    if (site.kind == WG_KERNEL_ESCAPE && listing->usage->kernel)
        listing->refusal =
            (WgRefusal){"its kernel's address escapes, so not every launch can be given the new size",
                        instantiation->name};
}

WgRefusal wg_list_contexts(WgUsage *usage, const WgRecordedArray *recorded, WgPitches *pitches,
                           WgRunContexts *contexts) {
    Listing listing = {usage, recorded, pitches, .contexts = contexts};
    const WgNode *holder = usage->kernel ? usage->kernel : wg_node_function(usage->root);
    WgInstantiations list = {0};
    bool is_whole = holder && holder->is_kernel && wg_list_instantiations(usage->syntax, holder, &list);
    for (size_t i = 0; is_whole && i < list.count; i++)
        add_launch(&listing, &list.items[i], holder);
    free(list.items);
    is_whole &= contexts->count > 0; // it ran, so some launch is out of sight
    for (size_t i = 0; !is_whole && i < recorded->array.instance_count; i++)
        usage->failed |= !WG_PUSH(contexts, (WgRunContext){wg_instance_scope(usage, recorded, i), NULL, i});
    bool is_template = false;
    for (const WgNode *child = holder ? holder->first_child : NULL; child; child = child->next)
        is_template |= child->kind == WG_NODE_TEMPLATE_PARAMETER;
    if (!is_whole && (usage->kernel || (is_template && wg_has_unseen_instances(usage, recorded))))
        return (WgRefusal){"its kernel may have launches or instances that this build does not show", holder};
    return wg_has_unseen_sizes(usage, recorded) ? (WgRefusal){WG_OTHER_SIZE, usage->root} : listing.refusal;
}

static const WgNode *find_input(WgRangeScope *scope, const WgNode *node, uint32_t depth) {
    node = wg_value_of(node);
    if (depth == MAX_DEPTH || wg_is_exact(wg_range_of(scope, node)))
        return NULL;
    const WgNode *definition = wg_definition_of(scope->syntax, node), *found = NULL;
    if (definition)
        return find_input(scope, definition, depth + 1);
    if (node->kind == WG_NODE_NAME || wg_builtin_axis(node, "blockDim") >= 0)
        return node;
    for (const WgNode *child = node->first_child; child && !found; child = child->next)
        found = find_input(scope, child, depth + 1);
    return found;
}

const WgNode *wg_find_input(WgRangeScope *scope, const WgNode *node) {
    return find_input(scope, node, 0);
}

// What the host passes for a parameter, or gives as a side of the block; or NULL.
static const WgNode *given_for(const WgSyntax *syntax, const WgNode *launch, const WgNode *input) {
    int axis = wg_builtin_axis(input, "blockDim");
    const WgNode *parameter = wg_node_declaration(syntax, input), *call = wg_node_wrapped(launch)->parent,
                 *side;
    if (axis >= 0)
        return wg_dim3_axis(syntax, wg_read_launch(launch).block, axis, &side) ? side : NULL;
    return parameter && parameter->kind == WG_NODE_PARAMETER && wg_node_configuration(call)
               ? wg_node_argument(call, wg_parameter_position(parameter))
               : NULL;
}

void wg_bind_input(const WgRunContext *context, WgRangeScope *scope, const WgNode *input, double value) {
    int axis = wg_builtin_axis(input, "blockDim");
    const WgNode *given = context->launch ? given_for(scope->syntax, context->launch, input) : NULL;
    const WgNode *passed = given ? wg_node_declaration(scope->syntax, wg_value_of(given)) : NULL;
    if (axis < 0)
        wg_range_bind(scope, input->identity, value);
    if (passed && wg_is_unchanging(scope->syntax, passed)) {
        wg_range_bind(scope, passed->identity, value);
        wg_bind_block(scope, wg_read_launch(context->launch));
    }
    if (axis >= 0) {
        scope->block[axis] = value;
        scope->is_block_exact[axis] = true;
    }
}

bool wg_next_pitch(const WgRunContext *context, const WgNode *pitch, double *value, WgRangeScope *scope) {
    enum { ALL_UP_TO = 34, LARGEST = 1 << 16 };
    *scope = context->scope;
    const WgNode *input = find_input(scope, pitch, 0);
    if (!input)
        return (*value)++ == 0;
    WgInterval allowed = wg_range_of(scope, input);
    double last = WG_MIN(allowed.high, LARGEST);
    if (*value >= last)
        return false;
    *value = WG_MIN(WG_MAX(*value < ALL_UP_TO ? *value + 1 : 2 * *value - 1, allowed.low), last);
    wg_bind_input(context, scope, input, *value);
    return true;
}

bool wg_size_as_run(const WgUsage *usage, const WgRecordedArray *recorded, const WgPitches *pitches,
                    const WgRunContext *context, WgRangeScope *scope) {
    WgRangeScope run = wg_run_scope(usage, recorded, context->instance);
    *scope = context->scope;
    scope->natural_remainders = true;
    bool has_input = false;
    for (size_t i = 0; i < pitches->carvings.count + pitches->count; i++) {
        const WgNode *size =
            i < pitches->count ? pitches->parts[i].pitch : pitches->carvings.items[i - pitches->count].node;
        const WgNode *input;
        for (uint32_t tries = 0; size && (input = find_input(scope, size, 0)); tries++) {
            WgInterval value = wg_range_of(&run, input);
            if (!wg_is_exact(value) || tries == MAX_DEPTH)
                return false;
            wg_bind_input(context, scope, input, value.low);
            has_input = true;
        }
    }
    for (uint32_t axis = 0; has_input && axis < 3; axis++)
        scope->block[axis] = run.block[axis];
    return true;
}
