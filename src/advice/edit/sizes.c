// The size of a launch's dynamic shared memory, which an edit may have to change and must never push past a
// limit.
#include "advice/edit/growth.h"
#include "advice/edit/instances.h"
#include "advice/edit/overlays.h"
#include "base/bits.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CALL_DEPTH = 16 };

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

// The most dynamic memory that any launch of the kernel gives.
static double largest_size(const WgSyntax *syntax, const WgNode *kernel) {
    double largest = 0;
    for (size_t i = 0; i < syntax->nodes.count; i++) {
        if (!wg_node_is(syntax->nodes.items[i], WG_NODE_NAME, kernel->name))
            continue;
        WgLaunchSite launch = wg_read_launch(syntax->nodes.items[i]);
        WgRangeScope scope = {.syntax = syntax};
        if (launch.kind == WG_KERNEL_LAUNCH && launch.size)
            largest = WG_MAX(largest, wg_range_of(&scope, launch.size).high);
    }
    return largest;
}

// Such an opt-in can stay as it is, which may be the most that the GPU has.
static bool is_ample(const WgSyntax *syntax, const WgNode *kernel, WgLaunchSite launch, double scale,
                     uint32_t multiple) {
    return launch.kind == WG_KERNEL_OPT_IN && launch.size && launch.size->is_constant &&
           largest_size(syntax, kernel) * scale + multiple - 1 <= (double)launch.size->value;
}

static bool resize(WgRewriter *rewriter, WgLaunchSite launch) {
    const WgLayout *layout = rewriter->layout;
    WgSpelling spelling;
    if (!wg_spell_node(launch.size, &spelling))
        return wg_refuse(rewriter, launch.size->parent,
                         "the size of its dynamic memory is not spelt out at a launch");
    WgRemap remap = wg_layout_remap(layout, rewriter->array->instances);
    for (size_t i = 0; i < rewriter->array->instance_count; i++) {
        WgRemap other = wg_layout_remap(layout, &rewriter->array->instances[i]);
        if ((uint64_t)other.new_columns * other.new_element_bytes * remap.columns * remap.element_bytes >
            (uint64_t)remap.new_columns * remap.new_element_bytes * other.columns * other.element_bytes)
            remap = other; // the instance that grows by the largest share
    }
    double scale = (double)remap.new_columns * remap.new_element_bytes / remap.columns / remap.element_bytes;
    if (is_ample(rewriter->usage->syntax, rewriter->usage->kernel, launch, scale,
                 size_multiple(rewriter->usage, rewriter->array, layout)))
        return true;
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
    WgLaunchSite launch = wg_read_launch(name);
    if (launch.kind == WG_KERNEL_ESCAPE)
        return wg_refuse(rewriter, name,
                         "its kernel's address escapes, so not every launch can be given the new size");
    return !launch.size || resize(rewriter, launch);
}

bool wg_resize_launches(WgRewriter *rewriter) {
    const WgSyntax *syntax = rewriter->usage->syntax;
    for (size_t i = 0; i < syntax->nodes.count; i++)
        if (wg_node_is(syntax->nodes.items[i], WG_NODE_NAME, rewriter->usage->kernel->name) &&
            !resize_where_named(rewriter, syntax->nodes.items[i]))
            return false;
    return true;
}

// ---- Longer rows in dynamic memory: each launch grows as growth.h says ----

typedef struct Launches {
    WgRewriter *rewriter;
    const WgLaunchRows *items; // with the opt-ins
    WgGrowth *growths;         // one for each; all 0 for an opt-in
    size_t count;
    double most;           // dynamic bytes that a block can opt in to
    double added, largest; // the most of any launch; the second before the edit
    double least_limit;    // that is opted in to
    bool has_limit;
} Launches;

static WgLaunchSite site_of(const Launches *all, size_t index) {
    return wg_read_launch(all->items[index].name);
}

// The most, over the launches whose size is this very text.
static double most_added(const Launches *all, const WgNode *size) {
    double most = 0;
    for (size_t i = 0; size && i < all->count; i++) {
        const WgNode *own = site_of(all, i).size;
        if (own && (wg_same_spot(own->spelt, size->spelt) || wg_same_spot(own->start, size->start)))
            most = WG_MAX(most, all->growths[i].most);
    }
    return most;
}

// The whole of an argument as it was typed, which for one in a macro's definition is there.
static bool spell_size(const WgNode *size, WgSpelling *spelling) {
    if (wg_same_spot(size->spelt, size->start) || !size->spelt.source)
        return wg_spell_node(size, spelling);
    const WgSourceToken *first = wg_spot_token(size->spelt);
    if (wg_same_spot(size->start, size->parent->start) && first->directive && wg_source_is(first - 1, ",")) {
        WgSourceSpan rest = {first, wg_source_end(size->spelt.source)};
        *spelling = (WgSpelling){size->spelt.source, {first, wg_source_find(rest, ", ) >>")}};
        return spelling->tokens.end->directive == first->directive;
    }
    return wg_spell_node(size, spelling) && wg_source_is(spelling->tokens.first - 1, ",");
}

static bool add_bytes(WgRewriter *rewriter, const WgNode *size, double bytes) {
    WgSpelling spelling;
    if (!size || !spell_size(size, &spelling))
        return wg_refuse(rewriter, rewriter->usage->kernel,
                         "the size of its dynamic memory is not spelt out at a launch");
    wg_spelling_add(rewriter->patch, spelling, (uint32_t)bytes);
    return true;
}

// Whether one node runs whenever a later one of its function does.
static bool dominates(const WgNode *earlier, const WgNode *later) {
    const WgNode *node = earlier;
    for (; !wg_node_contains(node->parent, later); node = node->parent) {
        WgNodeKind kind = node->parent->kind;
        if ((kind == WG_NODE_IF || kind == WG_NODE_CHOICE || kind == WG_NODE_FOR || kind == WG_NODE_SWITCH ||
             kind == WG_NODE_LOOP || kind == WG_NODE_LAMBDA) &&
            node != node->parent->first_child)
            return false;
    }
    while (node && node->parent->kind == WG_NODE_BLOCK && !wg_node_contains(node, later))
        node = node->next;
    return node && wg_node_contains(node, later);
}

static bool is_opt_in_for(const WgNode *other, const WgNode *launch) {
    return wg_read_launch(other).kind == WG_KERNEL_OPT_IN && dominates(other, launch) &&
           wg_spelt_alike(other, launch);
}

static bool has_opted_in(const Launches *all, const WgNode *launch) {
    for (size_t i = 0; i < all->count; i++)
        if (is_opt_in_for(all->items[i].name, launch))
            return true;
    return false;
}

// A block, or a label in one.
static bool holds_statements(const WgNode *node) {
    const WgSourceToken *first =
        node->kind == WG_NODE_OTHER && node->start.source ? wg_spot_token(node->start) : NULL;
    bool is_label = first && (wg_source_is(first, "case") || wg_source_is(first + 1, ":"));
    return node->kind == WG_NODE_BLOCK || (is_label && holds_statements(node->parent));
}

// An opt-in must spell out the arguments of a template that its launch deduces. The kernel's demangled name
// has them, if there is only one instance. Empty where none are needed; NULL where they cannot be told.
static const char *deduced_arguments(const WgRewriter *rewriter, WgSpelling kernel, int *length) {
    const WgRecordedArray *parts = &rewriter->pitches->padded;
    const char *arguments =
        wg_instance_arguments(rewriter->usage->kernel, parts->origins->kernel->name, length);
    if (!arguments || wg_source_is_any(kernel.tokens.end - 1, "> >>")) {
        *length = 0;
        return "";
    }
    for (size_t i = 0; i < parts->array.instance_count; i++)
        if (parts->origins[i].kernel != parts->origins->kernel)
            return NULL;
    return wg_has_unseen_instances(rewriter->usage, parts) ? NULL : arguments;
}

// One limit for all launches, so that it does not matter which thread of the host sets it last.
static bool opt_in(WgRewriter *rewriter, const WgNode *name, double bytes) {
    const WgNode *statement = name;
    while (!holds_statements(statement->parent) && statement->parent->kind != WG_NODE_UNIT)
        statement = statement->parent;
    WgSpelling kernel;
    WgSourceSpot start = statement->start;
    if (!start.source || statement->parent->kind == WG_NODE_UNIT || !wg_same_spot(name->spelt, name->start) ||
        !wg_spell_node(name, &kernel) || wg_node_function(name)->is_kernel)
        return wg_refuse(rewriter, name,
                         "a launch that fitted might fail here, and there is no place to opt in");
    int length;
    const char *arguments = deduced_arguments(rewriter, kernel, &length);
    if (!arguments)
        return wg_refuse(
            rewriter, name,
            "a launch that fitted might fail here, and it does not name the instance to opt in for");
    WgSourceSpot line = wg_line_start(start);
    bool starts_line = line.offset + wg_line_indent(line) == start.offset;
    wg_patch_replace(rewriter->patch, start, start,
                     "cudaFuncSetAttribute(%.*s%.*s, cudaFuncAttributeMaxDynamicSharedMemorySize, 48 * 1024 "
                     "+ %.0f);%s%.*s",
                     WG_SPELT(kernel), length, arguments, bytes, starts_line ? wg_line_ending(line) : " ",
                     starts_line ? (int)wg_line_indent(line) : 0, line.source->text + line.offset);
    return true;
}

// The growth of the one launch that relies on an opt-in; or NULL.
static const WgGrowth *only_user(const Launches *all, const WgNode *limit) {
    const WgGrowth *only = NULL;
    for (size_t i = 0; i < all->count; i++) {
        const WgNode *name = all->items[i].name;
        if (site_of(all, i).kind != WG_KERNEL_LAUNCH)
            continue;
        if (!has_opted_in(all, name) || (is_opt_in_for(limit, name) && only && only->expander.name != name))
            return NULL;
        only = is_opt_in_for(limit, name) ? &all->growths[i] : only;
    }
    return only;
}

static bool grow_opt_in(const Launches *all, size_t index) {
    const WgLaunchRows *limit = &all->items[index];
    const WgNode *size = site_of(all, index).size;
    const WgGrowth *user = size ? only_user(all, limit->name) : NULL;
    bool follows = user && user->kind <= WG_GROW_BY_SHARE && wg_is_same_size(user, size);
    if (!follows && all->largest + all->added <= all->least_limit)
        return true;
    if (limit->size.high + all->added > all->most)
        return wg_refuse(all->rewriter, limit->name,
                         "with a pad, what is opted in to here might be too much");
    return (follows && wg_write_growth(all->rewriter, user, size)) ||
           add_bytes(all->rewriter, size, all->added);
}

static bool grow_launch(const Launches *all, size_t index) {
    WgRewriter *rewriter = all->rewriter;
    const WgLaunchRows *launch = &all->items[index];
    const WgGrowth *growth = &all->growths[index];
    WgLaunchSite site = site_of(all, index);
    WgInterval fixed = rewriter->pitches->static_bytes;
    double own = most_added(all, site.size);
    bool fits = launch->size.high + own + fixed.high <= WG_DEFAULT_BLOCK_BYTES ||
                launch->size.low + fixed.low > WG_DEFAULT_BLOCK_BYTES || has_opted_in(all, launch->name);
    if (site.is_cooperative || (!fits && (all->has_limit || WG_DEFAULT_BLOCK_BYTES + all->added > all->most)))
        return wg_refuse(rewriter, launch->name, "with a pad, a launch that fitted might fail here");
    bool has_grown =
        growth->kind == WG_GROW_BY_BYTES
            ? add_bytes(rewriter, site.size, own)
            : (growth->kind != WG_GROW_UNKNOWN && wg_write_growth(rewriter, growth, site.size)) ||
                  wg_refuse(rewriter, launch->name,
                            "the bytes that a pad adds depend on a macro, and could not be written in the "
                            "terms of this launch");
    return has_grown && (fits || opt_in(rewriter, launch->name, all->added));
}

static void plan_launches(Launches *all) {
    for (size_t i = 0; i < all->count; i++) {
        if (site_of(all, i).kind == WG_KERNEL_OPT_IN) {
            all->has_limit = true;
            all->least_limit = WG_MIN(all->least_limit, all->items[i].size.low);
        }
    }
    double limit = all->has_limit ? all->rewriter->array->arch->block_kib * 1024.0 : WG_DEFAULT_BLOCK_BYTES;
    for (size_t i = 0; i < all->count; i++) {
        if (site_of(all, i).kind == WG_KERNEL_OPT_IN)
            continue;
        all->growths[i] = wg_plan_growth(all->rewriter, &all->items[i], limit);
        all->added = WG_MAX(all->added, all->growths[i].most);
        all->largest = WG_MAX(all->largest, all->items[i].size.high);
    }
}

bool wg_grow_launches(WgRewriter *rewriter) {
    const WgPitches *pitches = rewriter->pitches;
    Launches all = {rewriter,
                    pitches->launches.items,
                    calloc(pitches->launches.count + 1, sizeof(WgGrowth)),
                    pitches->launches.count,
                    .most = rewriter->array->arch->block_kib * 1024.0 - pitches->static_bytes.high,
                    .least_limit = INFINITY};
    if (!all.growths) {
        rewriter->patch->failed = true;
        return false;
    }
    plan_launches(&all);
    bool done =
        isfinite(all.added) ||
        wg_refuse(rewriter, rewriter->usage->kernel,
                  "nothing bounds the number of its rows, so with a pad a launch that fitted might fail");
    for (size_t i = 0; done && i < all.count; i++)
        done = site_of(&all, i).kind == WG_KERNEL_OPT_IN ? grow_opt_in(&all, i) : grow_launch(&all, i);
    free(all.growths);
    return done;
}

// ---- Launches that did not run ----

// One kernel's shared memory, under a layout.
typedef struct Budget {
    double static_bytes, added_bytes; // before the edit, and what it adds to them
    double scale;                     // of the dynamic size
    uint32_t multiple;                // to which that is rounded up
    double most;                      // that a block can opt in to
    bool has_dynamic, has_run;
    bool is_worst_case; // it did not run, and `added_bytes` is the most that a trial lets it grow
} Budget;

static bool still_fits(const WgSyntax *syntax, const Budget *budget, const WgNode *size, double limit) {
    WgRangeScope scope = {.syntax = syntax};
    double bytes = size ? wg_range_of(&scope, size).high : 0;
    if (bytes == 0 && !budget->has_run) // a trial checks the static bytes
        return true;
    // Rounding up cannot cross a limit that is itself a multiple.
    if (budget->scale == 1 && budget->added_bytes == 0 &&
        (uint64_t)(limit - budget->static_bytes) % budget->multiple == 0 &&
        (uint64_t)budget->most % budget->multiple == 0)
        return true;
    return (budget->has_run || budget->is_worst_case) &&
           budget->static_bytes + budget->added_bytes + bytes * budget->scale + budget->multiple - 1 <= limit;
}

static bool is_unconditional(const WgNode *node) {
    for (; node->parent; node = node->parent)
        if (node->parent->kind == WG_NODE_IF && node != node->parent->first_child)
            return false;
    return true;
}

static WgRefusal check_kernel(const WgSyntax *syntax, const WgNode *kernel, const Budget *budget) {
    if (budget->has_dynamic && wg_has_unseen_launches(syntax, kernel))
        return (WgRefusal){
            "its kernel has dynamic shared memory, and may be launched by code that this build does not have",
            kernel};
    double opted_in = 0;
    const WgNode *opted_name = NULL; // each instance of a template has its own limit
    for (size_t i = 0; i < syntax->nodes.count; i++) {
        const WgNode *name = syntax->nodes.items[i];
        WgLaunchSite launch = wg_node_is(name, WG_NODE_NAME, kernel->name)
                                  ? wg_read_launch(name)
                                  : (WgLaunchSite){.kind = WG_KERNEL_QUERY};
        WgRangeScope scope = {.syntax = syntax};
        double least = launch.size ? wg_range_of(&scope, launch.size).low : 0;
        if (launch.kind == WG_KERNEL_OPT_IN && is_unconditional(name)) {
            opted_in = least;
            opted_name = name;
        }
        if (launch.is_cooperative)
            return (WgRefusal){"its kernel is launched cooperatively, and fewer blocks might fit on the GPU",
                               name};
        if (launch.kind == WG_KERNEL_QUERY || (launch.kind == WG_KERNEL_ESCAPE && !budget->has_dynamic))
            continue;
        if (launch.kind == WG_KERNEL_ESCAPE)
            return (WgRefusal){"its kernel's address escapes, so the size of its dynamic memory is not known",
                               name};
        // Past what was opted in to, a launch failed before.
        bool is_capped = launch.kind == WG_KERNEL_LAUNCH && opted_name && wg_spelt_alike(opted_name, name) &&
                         opted_in + budget->static_bytes > WG_DEFAULT_BLOCK_BYTES &&
                         (!budget->is_worst_case || dominates(opted_name, name));
        bool must_have_opted = least + budget->static_bytes > WG_DEFAULT_BLOCK_BYTES;
        if (budget->added_bytes == 0 && is_ample(syntax, kernel, launch, budget->scale, budget->multiple))
            continue;
        double limit =
            launch.kind == WG_KERNEL_OPT_IN || must_have_opted ? budget->most : WG_DEFAULT_BLOCK_BYTES;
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

// Whether a declaration is the field, or a struct that has it at any depth.
static bool holds(const WgSyntax *syntax, const WgNode *declaration, const WgNode *field) {
    const WgNode *definition = field->kind == WG_NODE_FIELD && declaration->type &&
                                       !declaration->type->is_pointer && !declaration->type->is_reference
                                   ? wg_declared_struct(syntax, declaration)
                                   : NULL;
    for (const WgNode *child = definition ? definition->first_child : NULL; child; child = child->next)
        if (child->kind == WG_NODE_FIELD && holds(syntax, child, field))
            return true;
    return declaration == field;
}

// How much a static array grows in these is not known, but a trial fails if it takes them past 48 KiB.
static WgRefusal check_idle_instances(const WgUsage *usage, const WgNode *kernel, Budget budget) {
    const WgIdleKernels *idle = &usage->syntax->idle;
    if (idle->is_unknown)
        return (WgRefusal){
            "the layout takes more memory, and nvcc could not list the kernels that did not run", NULL};
    WgRefusal refusal = {0};
    budget.has_run = usage->kernel;
    for (size_t i = 0; !refusal.reason && i < idle->list.count; i++) {
        budget.static_bytes = (double)wg_align_up(idle->list.items[i].static_bytes, 16);
        budget.is_worst_case = !usage->kernel && budget.static_bytes < WG_DEFAULT_BLOCK_BYTES;
        if (!usage->kernel)
            budget.added_bytes = WG_MAX(WG_DEFAULT_BLOCK_BYTES - budget.static_bytes, 1);
        if (wg_is_idle_instance(&idle->list.items[i], kernel))
            refusal = check_kernel(usage->syntax, kernel, &budget);
    }
    return refusal;
}

// A skew is a share of any size, but these count in the bytes of an element.
static bool needs_element_size(const WgUsage *usage, const WgLayout *layout) {
    return layout->kind == WG_LAYOUT_PAD_STRUCT ||
           (usage->kernel && usage->root->type->rank == 1 && layout->kind == WG_LAYOUT_SWIZZLE);
}

WgRefusal wg_check_launches(const WgUsage *usage, const WgRecordedArray *recorded, const WgLayout *layout) {
    WgRefusal refusal = {0};
    bool grows = false;
    if (usage->overlay)
        return wg_check_overlay_launches(usage, recorded, layout);
    if (needs_element_size(usage, layout) && wg_has_unseen_sizes(usage, recorded))
        return (WgRefusal){WG_OTHER_SIZE, usage->root};
    if (usage->kernel && usage->reading == WG_READ_BY_PITCH && usage->root->type->rank == 1)
        return refusal; // wg_grow_launches has seen to it
    for (size_t i = 0; !refusal.reason && i < recorded->array.instance_count; i++) {
        const WgKernelRecord *kernel = recorded->origins[i].kernel;
        Budget budget = budget_of(usage, recorded, layout, kernel);
        if (budget.added_bytes == 0 && budget.scale == 1 && budget.multiple == 1)
            continue;
        grows = true;
        const WgNode *function = wg_kernel_of(usage->syntax, kernel);
        if (function)
            refusal = check_kernel(usage->syntax, function, &budget);
        else if (budget.has_dynamic)
            refusal.reason = "its kernel has dynamic shared memory, and is not in the program's own sources";
        if (function && !refusal.reason)
            refusal = check_idle_instances(usage, function, budget);
    }
    for (size_t i = 0; grows && !usage->kernel && !refusal.reason && i < usage->syntax->nodes.count; i++) {
        const WgNode *node = usage->syntax->nodes.items[i];
        if (node->is_shared &&
            (wg_usage_view(usage, node->identity) || holds(usage->syntax, node, usage->root)))
            refusal = check_callers(usage->syntax, recorded, node, 0);
    }
    return refusal;
}
