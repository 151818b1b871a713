// A struct that is laid over dynamic memory: `Storage &st = *(Storage *)bytes`, launched with
// `sizeof(Storage)`. Its arrays can grow like those of a shared struct, since the launches follow by
// themselves.
#include "advice/edit/overlays.h"

#include "advice/edit/instances.h"
#include "advice/edit/values.h"

// ---- Its members ----

static bool describe_field(WgArena *arena, const WgNode *field, WgMember *member) {
    const WgNodeType *type = field->type;
    WgDeclaration shape = {.type = type->element, .element_bytes = type->element_bytes};
    *member = (WgMember){.name = field->name, .offset = (uint32_t)field->value, .bytes = type->element_bytes};
    if (!type->is_pointer && type->rank <= WG_MAX_DIMENSIONS)
        shape.rank = type->rank;
    member->length = shape.rank > 0;
    for (uint32_t i = 0; i < shape.rank; i++)
        member->length *= shape.dimensions[i] = type->dimensions[i];
    member->declaration = wg_arena_copy(arena, &shape, 1, sizeof shape);
    return member->declaration;
}

// 0 unless each has a known place, as in no template.
static size_t count_fields(const WgNode *definition) {
    size_t count = 0;
    for (const WgNode *field = definition->first_child; field; field = field->next) {
        if (field->kind == WG_NODE_FIELD && field->value < 0)
            return 0;
        count += field->kind == WG_NODE_FIELD;
    }
    return count;
}

bool wg_split_overlay(WgRecordedArrays *arrays, size_t index, const WgSyntax *syntax) {
    WgUsage usage = {.syntax = syntax};
    const WgNode *overlay = wg_find_overlay(&usage, *arrays->list.items[index].origins);
    const WgNode *definition = overlay ? wg_declared_struct(syntax, overlay) : NULL;
    WgDeclaration declaration = {.member_count = definition ? count_fields(definition) : 0};
    if (!declaration.member_count)
        return true;
    WgMember *member = declaration.members =
        wg_arena_alloc(&arrays->arena, declaration.member_count, sizeof *member);
    for (const WgNode *field = definition->first_child; member && field; field = field->next)
        if (field->kind == WG_NODE_FIELD && !describe_field(&arrays->arena, field, member++))
            return false;
    return member && wg_arrays_split(arrays, index, overlay->name, &declaration);
}

// ---- Its launches ----

static bool is_size_of_struct(const WgUsage *usage, const WgNode *size) {
    const WgNode *definition = size ? wg_definition_of(usage->syntax, wg_value_of(size)) : NULL;
    size = size ? wg_value_of(definition ? definition : size) : NULL;
    const WgNode *type = size && size->kind == WG_NODE_SIZEOF ? size->first_child : NULL;
    return type && type->kind == WG_NODE_TYPE_NAME && type->type->record == usage->overlay->type->record &&
           size->is_constant && size->value == usage->overlay->type->element_bytes;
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
    if (!is_size_of_struct(usage, size))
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
        if (launch.kind != WG_KERNEL_QUERY && !is_ample && !is_size_of_struct(usage, launch.size))
            return (WgRefusal){
                "the size that is given here is not the `sizeof` of its struct, and would not grow with it",
                name};
    }
    return (WgRefusal){0};
}
