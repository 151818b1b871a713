// Finds where memory is carved into parts, and each part's pitch. Both go by the first instance that ran, and
// are only proposals: pitches.c checks them.
#include "advice/edit/parts.h"

#include "advice/edit/spelling.h"
#include "advice/edit/values.h"
#include "base/bits.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SHORTEST_ROW_BYTES = 16, MAX_DEPTH = 8 };

WgRangeScope wg_run_scope(const WgUsage *usage, const WgRecordedArray *recorded, size_t index) {
    WgRangeScope scope = wg_instance_scope(usage, recorded, index);
    const WgKernelRecord *run = recorded->origins[index].kernel;
    const WgKeptArguments *arguments = &run->totals.arguments;
    const WgNode *kernel = wg_kernel_of(usage->syntax, run);
    uint32_t position = 0;
    for (const WgNode *node = kernel ? kernel->first_child : NULL; node && position < arguments->count;
         node = node->next) {
        if (node->kind != WG_NODE_PARAMETER)
            continue;
        if (!node->type->rank && !(arguments->varying >> position & 1) &&
            wg_is_unchanging(usage->syntax, node))
            wg_range_bind(&scope, node->identity, (int32_t)arguments->values[position]);
        position++;
    }
    for (uint32_t axis = 0; axis < 3; axis++) {
        scope.block[axis] = run->totals.block[axis];
        scope.is_block_exact[axis] = true;
    }
    return scope;
}

double wg_step_bytes(const WgPathStep *step, const WgRangeScope *scope) {
    double bytes = step->bytes ? step->bytes : scope->element_bytes;
    return step->is_backward ? -bytes : bytes;
}

// ---- Carving ----

static const WgCarving *last_carving(const WgPitches *pitches, const WgPathStep *step) {
    for (size_t i = pitches->carvings.count; i--;)
        if (pitches->carvings.items[i].step == step)
            return &pitches->carvings.items[i];
    return NULL;
}

bool wg_is_carving(const WgPitches *pitches, const WgPathStep *step) {
    return last_carving(pitches, step);
}

// Where the carving steps of a chain end.
static double carved_offset(const WgPitches *pitches, const WgPathStep *step) {
    while (step && !wg_is_carving(pitches, step))
        step = step->previous;
    return step ? last_carving(pitches, step)->end : 0;
}

static uint32_t part_at(const WgPitches *pitches, double offset) {
    uint32_t part = 0;
    while (part + 1 < pitches->count && pitches->parts[part + 1].start <= offset)
        part++;
    return part;
}

uint32_t wg_part_of(const WgPitches *pitches, const WgPathStep *last) {
    return part_at(pitches, carved_offset(pitches, last));
}

static bool could_carve(const WgSyntax *syntax, const WgPathStep *step) {
    for (; step; step = step->previous)
        if (!step->index || step->is_backward || step->may_be_other ||
            !wg_is_same_for_launch(syntax, step->index))
            return false;
    return true;
}

bool wg_is_carved(const WgUsage *usage) {
    for (const WgView *view = usage->views.items; view < usage->views.items + usage->views.count; view++)
        if (view->pointer.steps && could_carve(usage->syntax, view->pointer.steps))
            return true;
    return false;
}

static bool add_terms(WgPitches *pitches, WgRangeScope *scope, const WgPathStep *step, const WgNode *sum,
                      double *offset) {
    const WgNode *value = wg_value_of(sum);
    if (wg_node_is(value, WG_NODE_BINARY, "+"))
        return add_terms(pitches, scope, step, value->first_child, offset) &&
               add_terms(pitches, scope, step, value->last_child, offset);
    WgInterval range = wg_range_of(scope, sum);
    WgCarving carving = {step, sum, *offset, *offset + range.low * wg_step_bytes(step, scope), 0};
    *offset = carving.end;
    return wg_is_exact(range) && range.low >= 0 && WG_PUSH(&pitches->carvings, carving);
}

static bool add_chain(WgPitches *pitches, WgRangeScope *scope, const WgPathStep *step) {
    if (!step || wg_is_carving(pitches, step))
        return true;
    if (!add_chain(pitches, scope, step->previous))
        return false;
    double offset = carved_offset(pitches, step->previous);
    return add_terms(pitches, scope, step, step->index, &offset);
}

// The size of a static array is one more step, over all of it.
static bool add_size(WgPitches *pitches, WgUsage *usage, WgRangeScope *scope) {
    WgPathStep size = {.node = usage->root, .index = wg_dimension_node(usage->root, 0), .count = 1};
    const WgPathStep *kept = wg_arena_copy(&usage->arena, &size, 1, sizeof size);
    return kept && size.index && add_chain(pitches, scope, kept);
}

static bool is_stepped_over(const WgPitches *pitches, double offset) {
    for (size_t i = 0; i < pitches->carvings.count; i++)
        if (pitches->carvings.items[i].start < offset && offset < pitches->carvings.items[i].end)
            return true;
    return false;
}

// A part starts at each carved pointer, unless one term steps over that.
static bool add_parts(WgPitches *pitches, const WgUsage *usage) {
    for (;;) {
        WgPitchedPart *last = &pitches->parts[pitches->count - 1];
        double next = INFINITY;
        for (const WgView *view = usage->views.items; view < usage->views.items + usage->views.count;
             view++) {
            double offset = carved_offset(pitches, view->pointer.steps);
            if (offset > last->start && offset < next && !is_stepped_over(pitches, offset) &&
                wg_is_carving(pitches, view->pointer.steps)) {
                next = offset;
                last->exit = view->pointer.steps;
            }
        }
        if (next == INFINITY)
            return true;
        if (pitches->count == WG_MAX_VARIANTS)
            return false;
        pitches->parts[pitches->count++] = (WgPitchedPart){.start = next};
    }
}

// ---- Pitches ----

typedef struct Guess {
    WgRangeScope *scope;
    uint32_t lane_stride;
    WgPitchedPart *part;
    double row_bytes;
    const WgPitches *as_one; // where all the carved arrays are to have this pitch; or NULL
} Guess;

static bool carves_whole_rows(const Guess *guess, const WgNode *pitch, uint32_t unit_bytes) {
    WgSplitter splitter = {guess->scope, pitch, unit_bytes, .closed = &(WgIdentities){0}};
    bool is_whole = true;
    for (size_t i = 0; is_whole && i < guess->as_one->carvings.count; i++) {
        const WgCarving *term = &guess->as_one->carvings.items[i];
        wg_split_index(&splitter, term->node, wg_step_bytes(term->step, guess->scope));
        is_whole = wg_is_whole_rows(&splitter.terms);
    }
    free(splitter.terms.items);
    return is_whole;
}

// The longest row wins, of those that the lanes step over whole. One for all arrays need not suit the lanes
// of each, but must divide their offsets.
static void consider(Guess *guess, const WgNode *factor, double bytes) {
    WgInterval range = wg_range_of(guess->scope, factor);
    double row = range.low * bytes;
    if (!wg_is_exact(range) || row < SHORTEST_ROW_BYTES || row <= guess->row_bytes ||
        row > guess->lane_stride)
        return;
    if (guess->as_one ? !carves_whole_rows(guess, wg_value_of(factor), (uint32_t)bytes)
                      : guess->lane_stride % (uint32_t)row != 0)
        return;
    guess->row_bytes = row;
    guess->part->pitch = wg_value_of(factor);
    guess->part->unit_bytes = (uint32_t)bytes;
}

static void consider_factors(Guess *guess, const WgNode *node, double bytes, uint32_t depth) {
    const WgSyntax *syntax = guess->scope->syntax;
    node = wg_value_of(node);
    const WgNode *definition = wg_definition_of(syntax, node);
    if (definition && depth < MAX_DEPTH)
        consider_factors(guess, definition, bytes, depth + 1);
    bool is_product = wg_node_is(node, WG_NODE_BINARY, "*");
    if (!is_product && !wg_node_is(node, WG_NODE_BINARY, "+") && !wg_node_is(node, WG_NODE_BINARY, "-"))
        return;
    for (const WgNode *side = node->first_child; side; side = side->next) {
        const WgNode *other = side->next ? side->next : node->first_child;
        double size = is_product && wg_value_of(other)->kind == WG_NODE_SIZEOF
                          ? wg_range_of(guess->scope, other).low
                          : 1;
        if (is_product && wg_is_same_for_launch(syntax, other) && !wg_is_same_for_launch(syntax, side) &&
            size == 1)
            consider(guess, other, bytes);
        consider_factors(guess, side, bytes * size, depth);
    }
}

static void guess_pitch(WgPitches *pitches, const WgUsage *usage, const WgRecordedArray *recorded,
                        WgRangeScope *scope, uint32_t part) {
    const WgArrayInstance *instance = recorded->array.instances;
    WgPitchedPart *own = &pitches->parts[part];
    uint32_t end = own->exit ? (uint32_t)own[1].start : instance->bytes;
    Guess guess = {scope,
                   wg_instance_lane_stride(recorded->array.arch, instance,
                                           instance->address + (uint32_t)own->start, instance->address + end),
                   own, 0, pitches->divides && pitches->count == 1 ? pitches : NULL};
    for (const WgStride *stride = usage->strides.items; stride < usage->strides.items + usage->strides.count;
         stride++)
        if (wg_part_of(pitches, stride->steps) == part)
            consider(&guess, stride->node, stride->bytes ? stride->bytes : instance->element_bytes);
    for (size_t i = 0; i < usage->steps.count; i++) {
        const WgPathStep *step = usage->steps.items[i];
        if (step->index && !step->is_backward && !wg_is_carving(pitches, step) &&
            wg_part_of(pitches, step) == part)
            consider_factors(&guess, step->index, wg_step_bytes(step, scope), 0);
    }
}

static void join_alike(WgPitches *pitches, const WgSyntax *syntax) {
    uint32_t kept = 1;
    for (const WgPitchedPart *part = pitches->parts + 1; part < pitches->parts + pitches->count; part++) {
        WgPitchedPart *last = &pitches->parts[kept - 1];
        if (part->pitch && last->pitch && part->unit_bytes == last->unit_bytes &&
            wg_same_value(syntax, part->pitch, last->pitch))
            last->exit = part->exit;
        else
            pitches->parts[kept++] = *part;
    }
    pitches->count = kept;
}

bool wg_parts_find(WgPitches *pitches, WgUsage *usage, const WgRecordedArray *recorded) {
    WgRangeScope scope = wg_run_scope(usage, recorded, 0);
    pitches->count = 1;
    if (usage->root->type->rank > 1) {
        pitches->parts[0] =
            (WgPitchedPart){.pitch = wg_dimension_node(usage->root, 0), .unit_bytes = scope.element_bytes};
        return pitches->parts[0].pitch;
    }
    for (const WgView *view = usage->views.items; view < usage->views.items + usage->views.count; view++)
        if (could_carve(usage->syntax, view->pointer.steps) &&
            !add_chain(pitches, &scope, view->pointer.steps))
            return false;
    if ((!usage->kernel && !add_size(pitches, usage, &scope)) ||
        (pitches->grouping != WG_GROUP_ALL && !add_parts(pitches, usage)))
        return false;
    bool has_pitch = false;
    for (uint32_t part = 0; part < pitches->count; part++) {
        guess_pitch(pitches, usage, recorded, &scope, part);
        has_pitch |= pitches->parts[part].pitch != NULL;
    }
    if (pitches->grouping == WG_GROUP_ALIKE)
        join_alike(pitches, usage->syntax);
    for (size_t i = 0; i < pitches->carvings.count; i++)
        pitches->carvings.items[i].part = part_at(pitches, pitches->carvings.items[i].start);
    return has_pitch;
}

// ---- For the search ----

// "`Q`, `K` and `V`": the first pointer to each place in the part. NULL where there is only the array itself.
static const char *name_part(const WgPitches *pitches, WgUsage *usage, uint32_t part) {
    const WgView *named[WG_MAX_VARIANTS];
    size_t count = 0;
    for (const WgView *view = usage->views.items + 1; view < usage->views.items + usage->views.count;
         view++) {
        const WgPathStep *steps = view->pointer.steps;
        bool is_new = view->declaration->kind == WG_NODE_VARIABLE && view->declaration->type->is_pointer &&
                      (!steps || wg_is_carving(pitches, steps)) && wg_part_of(pitches, steps) == part;
        for (size_t i = 0; i < count; i++)
            is_new &= carved_offset(pitches, named[i]->pointer.steps) != carved_offset(pitches, steps);
        if (is_new && count < WG_COUNT(named))
            named[count++] = view;
    }
    const char *names =
        count || pitches->count == 1 ? "" : wg_arena_printf(&usage->arena, "`%s`", usage->root->name);
    for (size_t i = 0; names && i < count; i++)
        names = wg_arena_printf(&usage->arena, "%s%s`%s`", names,
                                !i              ? ""
                                : i + 1 < count ? ", "
                                                : " and ",
                                named[i]->declaration->name);
    usage->failed |= !names;
    return names && *names ? names : NULL;
}

// NAN where it is not one number.
static double extent_of(const WgPitches *pitches, uint32_t part, WgRangeScope *scope) {
    double bytes = 0;
    for (const WgPathStep *step = pitches->parts[part].exit; step; step = step->previous) {
        for (const WgCarving *term = pitches->carvings.items;
             term < pitches->carvings.items + pitches->carvings.count; term++) {
            WgInterval range = term->step == step && term->part == part ? wg_range_of(scope, term->node)
                                                                        : (WgInterval){0, 0};
            bytes += wg_is_exact(range) ? range.low * wg_step_bytes(step, scope) : NAN;
        }
    }
    return bytes;
}

static bool describe_instance(WgPitches *pitches, WgUsage *usage, const WgRecordedArray *recorded,
                              size_t index) {
    const WgArrayInstance *whole = &recorded->array.instances[index];
    WgRangeScope scope = wg_run_scope(usage, recorded, index);
    uint32_t most = recorded->array.arch->block_kib * 1024;
    double start = 0;
    for (uint32_t i = 0; i < pitches->count; i++) {
        const WgPitchedPart *part = &pitches->parts[i];
        double bytes = part->exit ? extent_of(pitches, i, &scope) : whole->bytes - start;
        WgInterval pitch = part->pitch ? wg_range_of(&scope, part->pitch) : (WgInterval){1, 1};
        if (!(bytes >= 0 && start + bytes <= whole->bytes) || !wg_is_exact(pitch) || pitch.low < 1 ||
            pitch.low > most)
            return false;
        WgArrayInstance shape = {.address = whole->address + (uint32_t)start,
                                 .bytes = (uint32_t)bytes,
                                 .element_bytes = part->unit_bytes,
                                 .rank = 2,
                                 .dimensions = {1, (uint32_t)pitch.low},
                                 .room = usage->kernel ? most - WG_MIN(whole->block_bytes, most) : 0,
                                 .variant = i,
                                 .part = whole->part ? whole->part : name_part(pitches, usage, i)};
        if (part->pitch) {
            shape.dimensions[0] = WG_MAX(shape.bytes / part->unit_bytes / shape.dimensions[1], 1);
            usage->failed |= !wg_array_add_part(&usage->arena, &pitches->padded, recorded, index, shape);
        }
        start += bytes;
    }
    return !usage->failed;
}

bool wg_parts_describe(WgPitches *pitches, WgUsage *usage, const WgRecordedArray *recorded) {
    WgArray *padded = &pitches->padded.array;
    for (size_t i = 0; i < recorded->array.instance_count; i++)
        if (recorded->array.instances[i].element_bytes != recorded->array.instances->element_bytes ||
            !describe_instance(pitches, usage, recorded, i))
            return false;
    padded->only_pads = true;
    padded->growth_multiple = recorded->array.growth_multiple;
    padded->type = padded->instances->element_bytes == recorded->array.instances->element_bytes
                       ? recorded->array.type
                       : NULL;
    return true;
}
