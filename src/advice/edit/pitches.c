// Shows that longer rows keep each access on its element, and lists the edits.
//
// A column must be less than its pitch on any input. Where the pitch comes from the input, that is tried for
// many of its values, with all else unknown. An access must stay in its part on any input that leaves the
// parts as large as they were in the run, with no remainder taken to be negative.
#include "advice/edit/pitches.h"

#include "advice/edit/contexts.h"
#include "advice/edit/instances.h"
#include "advice/edit/spelling.h"
#include "advice/edit/values.h"
#include "base/bits.h"

#include <math.h>
#include <stdlib.h>

enum { WIDEST_ACCESS = 16, MAX_MAPPED_TOKENS = 9 };

// A local that an edit was found in.
typedef struct Visit {
    const WgNode *name;
    uint32_t part;
} Visit;

typedef struct Proof {
    WgPitches *pitches;
    WgUsage *usage;
    const WgRecordedArray *recorded;
    WgRunContexts contexts;
    WgIdentities closed;
    WG_VEC(Visit) visits;
    WgSplitter splitter;
    uint32_t widest;   // access, in bytes
    uint32_t unedited; // a bit for each part that is to stay as it is
    WgRefusal refusal;
} Proof;

static bool refuse(Proof *proof, const WgNode *node, const char *reason) {
    proof->refusal = (WgRefusal){reason, node};
    return false;
}

// ---- Where a chain of steps ends ----

static WgInterval add_scaled(WgInterval sum, WgInterval range, double bytes) {
    return (WgInterval){sum.low + (bytes < 0 ? range.high : range.low) * bytes,
                        sum.high + (bytes < 0 ? range.low : range.high) * bytes};
}

// In bytes from the start of a part.
static WgInterval offset_in(const WgPitches *pitches, uint32_t part, const WgPathStep *last,
                            WgRangeScope *scope) {
    WgInterval sum = {0, 0};
    for (const WgPathStep *step = last; step; step = step->previous) {
        if (step->index && !wg_is_carving(pitches, step))
            sum = add_scaled(sum, wg_range_of(scope, step->index), wg_step_bytes(step, scope));
        for (size_t i = 0; i < pitches->carvings.count; i++)
            if (pitches->carvings.items[i].step == step && pitches->carvings.items[i].part == part)
                sum = add_scaled(sum, wg_range_of(scope, pitches->carvings.items[i].node),
                                 wg_step_bytes(step, scope));
    }
    return sum;
}

static const WgIndexTerms *split(Proof *proof, uint32_t part, const WgPathStep *step, const WgNode *index) {
    WgSplitter *splitter = &proof->splitter;
    splitter->pitch = proof->pitches->parts[part].pitch;
    splitter->unit_bytes = proof->pitches->parts[part].unit_bytes;
    wg_split_index(splitter, index, wg_step_bytes(step, splitter->scope));
    return &splitter->terms;
}

typedef struct Column {
    const WgNode *node, *site;
    double bytes;
} Column;

typedef WG_VEC(Column) Columns;

static void list_columns(Proof *proof, uint32_t part, const WgPathStep *last, Columns *columns) {
    for (const WgPathStep *step = last; step && !wg_is_carving(proof->pitches, step); step = step->previous) {
        const WgIndexTerms *terms = step->index ? split(proof, part, step, step->index) : NULL;
        for (size_t i = 0; terms && i < terms->count; i++)
            if (terms->items[i].kind == WG_TERM_COLUMN)
                proof->usage->failed |=
                    !WG_PUSH(columns, (Column){terms->items[i].node, step->index, terms->items[i].bytes});
    }
}

static bool fits_row(const Proof *proof, const WgPitchedPart *part, const Columns *columns,
                     const WgNode *site, double width) {
    for (const WgRunContext *context = proof->contexts.items;
         context < proof->contexts.items + proof->contexts.count; context++) {
        WgRangeScope scope;
        for (double value = 0; wg_next_pitch(context, part->pitch, &value, &scope);) {
            WgInterval sum = {0, width};
            for (const Column *column = columns->items; column < columns->items + columns->count; column++)
                sum = add_scaled(sum, wg_range_at(&scope, column->node, column->site), column->bytes);
            if ((sum.low < 0 || sum.high > wg_range_of(&scope, part->pitch).low * part->unit_bytes) &&
                !wg_is_never_reached(&scope, site))
                return false;
        }
    }
    return true;
}

// ---- A pitch of 0 ----
// Its rows all lie in one place, and those of `pitch + 1` do not. Only the call of the helper is right then.

// False unless the input can make the part's pitch 0 in a launch that still has threads and memory.
static bool empty_rows(const WgRunContext *context, const WgPitchedPart *part, WgRangeScope *scope) {
    *scope = context->scope;
    const WgNode *input = wg_find_input(scope, part->pitch);
    if (!input || wg_range_of(scope, input).low > 0)
        return false;
    wg_bind_input(context, scope, input, 0);
    const WgNode *size = context->launch ? wg_read_launch(context->launch).size : NULL;
    return wg_range_of(scope, part->pitch).low <= 0 && scope->block[0] && scope->block[1] &&
           scope->block[2] && (!size || wg_range_of(scope, size).high > 0);
}

static bool is_reached_without_rows(const Proof *proof, uint32_t part, const WgPathStep *step) {
    WgRangeScope scope;
    for (size_t i = 0; i < proof->contexts.count; i++) {
        const WgRunContext *context = &proof->contexts.items[i];
        WgRangeScope any = context->scope;
        if (empty_rows(context, &proof->pitches->parts[part], &scope) &&
            !wg_is_never_reached(&scope, step->node) &&
            wg_range_at(&any, proof->pitches->parts[part].pitch, step->node).low <= 0)
            return true;
    }
    return false;
}

static bool is_stepped_from(const WgUsage *usage, const WgPathStep *step) {
    for (size_t i = 0; i < usage->steps.count; i++)
        if (usage->steps.items[i]->previous == step)
            return true;
    return false;
}

// A bit for each. A pointer that is only stepped further does no harm by itself.
static uint32_t parts_used_without_rows(const Proof *proof) {
    uint32_t parts = 0;
    for (size_t i = 0; i < proof->usage->steps.count; i++) {
        const WgPathStep *step = proof->usage->steps.items[i];
        uint32_t part = wg_part_of(proof->pitches, step);
        if (proof->pitches->parts[part].pitch && !wg_is_carving(proof->pitches, step) &&
            !is_stepped_from(proof->usage, step) && is_reached_without_rows(proof, part, step))
            parts |= 1u << part;
    }
    return parts;
}

// ---- The edits ----

static void add_edit(Proof *proof, int kind, const WgNode *node, uint32_t part, double bytes) {
    WgPitchEdit edit = {kind, node, part, (uint32_t)llabs((int64_t)bytes)};
    proof->usage->failed |= !WG_PUSH(&proof->pitches->edits, edit);
}

static bool can_name_pitch(const Proof *proof, uint32_t part, const WgNode *site) {
    const WgNode *pitch = proof->pitches->parts[part].pitch;
    return wg_is_fixed(proof->usage->syntax, pitch) ||
           (wg_has_own_text(pitch) && wg_is_visible(proof->usage->syntax, pitch, site));
}

static bool edit_rows(Proof *proof, uint32_t part, const WgPathStep *step, const WgIndexTerms *terms) {
    for (const WgIndexTerm *term = terms->items; term < terms->items + terms->count; term++) {
        if (term->kind == WG_TERM_COLUMN)
            continue;
        if (step->may_be_other)
            return refuse(proof, step->node,
                          "a pointer that is stepped by its rows may point into other memory too");
        if (term->kind == WG_TERM_MULTIPLE && !can_name_pitch(proof, part, term->node))
            return refuse(proof, term->node, "the length of its rows cannot be named here");
        add_edit(proof, term->kind == WG_TERM_PITCH ? WG_EDIT_PITCH : WG_EDIT_MULTIPLE, term->node, part,
                 term->bytes);
        for (uint32_t i = 0; i < term->local_count; i++)
            proof->usage->failed |= !WG_PUSH(&proof->visits, (Visit){term->locals[i], part});
    }
    return true;
}

static bool has_later_step(const WgUsage *usage, const WgPathStep *step) {
    if (is_stepped_from(usage, step))
        return true;
    for (size_t i = 0; i < usage->strides.count; i++)
        if (usage->strides.items[i].steps == step)
            return true;
    return false;
}

static bool may_be_negative(const Proof *proof, const WgNode *index) {
    for (size_t i = 0; i < proof->contexts.count; i++)
        if (wg_range_of(&proof->contexts.items[i].scope, index).low < 0)
            return true;
    return false;
}

// An index that runs through many rows, as when a tile is filled, can be divided instead.
static bool can_divide(Proof *proof, uint32_t part, const WgPathStep *step) {
    const WgPitchedPart *own = &proof->pitches->parts[part];
    const WgNode *index = step->index ? wg_value_of(step->index) : NULL;
    uint32_t bytes = (uint32_t)llabs((int64_t)wg_step_bytes(step, proof->splitter.scope));
    bool is_whole = wg_is_fixed(proof->usage->syntax, own->pitch)
                        ? bytes <= WIDEST_ACCESS && bytes == wg_lowest_bit(bytes) &&
                              own->pitch->value * own->unit_bytes % bytes == 0
                        : bytes == own->unit_bytes;
    return index && is_whole && !step->is_backward && !step->may_be_other &&
           !has_later_step(proof->usage, step) && wg_has_own_text(index) &&
           can_name_pitch(proof, part, index);
}

// The index is then written twice, and C's division is right only from 0 on.
static bool can_divide_in_place(Proof *proof, uint32_t part, const WgPathStep *step) {
    if (!can_divide(proof, part, step))
        return false;
    const WgNode *index = wg_value_of(step->index);
    WgSpelling spelling;
    return (!step->previous ||
            (wg_is_carving(proof->pitches, step->previous) && !may_be_negative(proof, index))) &&
           wg_is_pure(index) && wg_spell_node(index, &spelling) &&
           spelling.tokens.end - spelling.tokens.first <= MAX_MAPPED_TOKENS;
}

static bool can_divide_in_call(Proof *proof, uint32_t part, const WgPathStep *step) {
    if (!proof->pitches->divides || !can_divide(proof, part, step) ||
        wg_node_is(wg_value_of(step->index), WG_NODE_BINARY, ","))
        return false;
    Columns columns = {0}; // the pointer that it steps must be at the start of a row
    list_columns(proof, part, step->previous, &columns);
    free(columns.items);
    return !columns.count;
}

// Whether the step starts at the start of the last part, and no other has a pitch. Nothing before that moves,
// so a negative index can stay as it is.
static bool follows_unpadded(const Proof *proof, const WgPathStep *step) {
    const WgPitches *pitches = proof->pitches;
    uint32_t last = pitches->count - 1;
    bool follows = pitches->divides && last && wg_part_of(pitches, step) == last &&
                   wg_is_carving(pitches, step->previous);
    for (uint32_t i = 0; i < last; i++)
        follows &= !pitches->parts[i].pitch;
    for (const WgPathStep *before = step->previous; before; before = before->previous)
        for (size_t i = 0; i < pitches->carvings.count; i++)
            follows &= pitches->carvings.items[i].step != before || pitches->carvings.items[i].part != last;
    return follows;
}

static bool may_precede_part(const Proof *proof, uint32_t part, const WgPathStep *step) {
    for (size_t i = 0; i < proof->contexts.count; i++) {
        WgRangeScope as_run;
        if (!wg_size_as_run(proof->usage, proof->recorded, proof->pitches, &proof->contexts.items[i],
                            &as_run) ||
            offset_in(proof->pitches, part, step, &as_run).low < 0)
            return true;
    }
    return false;
}

// One helper serves all calls, so they must agree on what lies before their arrays.
static bool add_call(Proof *proof, uint32_t part, const WgPathStep *step, double bytes) {
    WgPitches *pitches = proof->pitches;
    const WgNode *index = wg_value_of(step->index);
    add_edit(proof, WG_EDIT_CALL, index, part, bytes);
    if (!step->previous || !may_be_negative(proof, index))
        return true;
    WgBeforeStart before = follows_unpadded(proof, step) ? WG_BEFORE_UNPADDED : WG_BEFORE_PADDED_ROWS;
    if (pitches->before_start && pitches->before_start != before)
        return refuse(proof, step->node,
                      "this index could not be shown to stay in the array that it starts in");
    pitches->before_start = before;
    return true;
}

static bool edit_step(Proof *proof, const WgPathStep *step) {
    uint32_t part = wg_part_of(proof->pitches, step);
    if (!proof->pitches->parts[part].pitch)
        return true;
    Columns columns = {0};
    list_columns(proof, part, step, &columns);
    double bytes = wg_step_bytes(step, proof->splitter.scope);
    bool fits =
        fits_row(proof, &proof->pitches->parts[part], &columns, step->node, bytes < 0 ? -bytes : bytes) &&
        !(follows_unpadded(proof, step) && may_precede_part(proof, part, step));
    free(columns.items);
    bool needs_call =
        proof->pitches->used_without_rows >> part & 1 && is_reached_without_rows(proof, part, step);
    fits &= !needs_call;
    bool is_short = !fits && !needs_call && can_divide_in_place(proof, part, step);
    // A plain name, as of the loop that fills a part, follows that part's size; see follows_size.
    bool stays_short =
        is_short && proof->pitches->count > 1 && wg_value_of(step->index)->kind == WG_NODE_NAME;
    if (!fits && !stays_short && can_divide_in_call(proof, part, step))
        return add_call(proof, part, step, bytes);
    if (!fits && !is_short)
        return refuse(proof, step->node,
                      "this index could not be shown to be whole rows and a column within one");
    if (!fits)
        add_edit(proof, WG_EDIT_INDEX, wg_value_of(step->index), part, bytes);
    // The first step of a matrix is its last subscript, which is no step of a pointer.
    const WgPathStep *first = step->count == 2 && proof->usage->root->type->rank > 1 ? step->previous : NULL;
    if (first && first->index && !edit_rows(proof, part, first, split(proof, part, first, first->index)))
        return false;
    return !fits || !step->index || edit_rows(proof, part, step, split(proof, part, step, step->index));
}

static bool edit_carving(Proof *proof, const WgCarving *carving) {
    if (!proof->pitches->parts[carving->part].pitch)
        return true;
    const WgIndexTerms *terms = split(proof, carving->part, carving->step, carving->node);
    return wg_is_whole_rows(terms) ? edit_rows(proof, carving->part, carving->step, terms)
                                   : refuse(proof, carving->node, "this could not be shown to be whole rows");
}

static bool edit_stride(Proof *proof, const WgStride *stride) {
    uint32_t part = wg_part_of(proof->pitches, stride->steps);
    const WgPitchedPart *own = &proof->pitches->parts[part];
    const WgNode *node = wg_value_of(stride->node);
    if (!own->pitch || proof->usage->root->type->rank > 1)
        return true;
    add_edit(proof, WG_EDIT_PITCH, node, part, own->unit_bytes);
    return (wg_same_value(proof->usage->syntax, node, own->pitch) && wg_has_own_text(node) &&
            (stride->bytes ? stride->bytes : proof->splitter.scope->element_bytes) == own->unit_bytes) ||
           refuse(proof, node, "the stride that wmma is given could not be shown to be one row");
}

// A local's definition can change only if all that use it want the same change. Gives whether one was closed.
static bool close_shared_local(Proof *proof) {
    for (const Visit *visit = proof->visits.items; visit < proof->visits.items + proof->visits.count;
         visit++) {
        const WgNode *function = wg_node_function(visit->name);
        bool is_own = !wg_is_left_out(
            proof->usage->syntax, function->start.source,
            (WgSourceSpan){wg_spot_token(function->start), wg_spot_token(function->end)}, visit->name->name);
        for (const WgNode *node = function; node && is_own; node = wg_node_following(node, function)) {
            if (node->kind != WG_NODE_NAME || node->identity != visit->name->identity)
                continue;
            bool is_visited = false;
            for (const Visit *other = proof->visits.items; other < proof->visits.items + proof->visits.count;
                 other++) {
                is_visited |= other->name == node;
                is_own &= other->name != node || other->part == visit->part;
            }
            is_own &= is_visited;
        }
        if (!is_own) {
            proof->usage->failed |= !WG_PUSH(&proof->closed, visit->name->identity);
            return !proof->usage->failed;
        }
    }
    return false;
}

// Gives false, for this proof. Another may do without the part.
static bool leave_unedited(Proof *proof, uint32_t part) {
    proof->unedited |= 1u << part;
    return false;
}

static bool list_edits(Proof *proof) {
    WgPitches *pitches = proof->pitches;
    const WgUsage *usage = proof->usage;
    do {
        pitches->edits.count = proof->visits.count = 0;
        pitches->before_start = WG_BEFORE_NOTHING;
        for (size_t i = 0; i < pitches->carvings.count; i++)
            if (!edit_carving(proof, &pitches->carvings.items[i]))
                return leave_unedited(proof, pitches->carvings.items[i].part);
        for (size_t i = 0; i < usage->steps.count; i++)
            if (!wg_is_carving(pitches, usage->steps.items[i]) && !edit_step(proof, usage->steps.items[i]))
                return leave_unedited(proof, wg_part_of(pitches, usage->steps.items[i]));
        for (size_t i = 0; i < usage->strides.count; i++)
            if (!edit_stride(proof, &usage->strides.items[i]))
                return leave_unedited(proof, wg_part_of(pitches, usage->strides.items[i].steps));
    } while (close_shared_local(proof));
    return true;
}

// Each piece of text must be edited for one part. Divisions take the place of most edits only when asked to.
static bool check_edits(Proof *proof) {
    const WgPitchEdit *first = proof->pitches->edits.items, *end = first + proof->pitches->edits.count;
    WgArray *padded = &proof->pitches->padded.array;
    ptrdiff_t divisions = 0;
    for (const WgPitchEdit *edit = first; edit < end; edit++) {
        divisions += edit->kind == WG_EDIT_INDEX;
        if (proof->pitches->parts[edit->part].pitch->is_constant)
            padded->granule = WG_MAX(padded->granule, WG_MIN(wg_lowest_bit(edit->unit_bytes), WIDEST_ACCESS));
        for (const WgPitchEdit *other = first; other < edit; other++)
            if (other->part != edit->part && other->node == edit->node)
                return refuse(proof, edit->node, "this indexes two arrays that need different pads");
    }
    return proof->pitches->divides || 2 * divisions <= end - first ||
           refuse(proof, first->node, "few of its indices name the length of a row");
}

// ---- The parts ----

// Whether a chain steps over a part by the same terms as the part's own exit does.
static bool cross_alike(const Proof *proof, uint32_t part, const WgPathStep *step) {
    const WgPitches *pitches = proof->pitches;
    const WgCarving *first = pitches->carvings.items, *end = first + pitches->carvings.count;
    for (; step; step = step->previous) {
        for (const WgCarving *term = first; term < end; term++) {
            bool is_matched = term->step != step || term->part != part || term->start == term->end;
            for (const WgPathStep *exit = pitches->parts[part].exit; exit && !is_matched;
                 exit = exit->previous)
                for (const WgCarving *other = first; other < end; other++)
                    is_matched |= other->step == exit && other->start == term->start &&
                                  other->end == term->end &&
                                  wg_same_value(proof->usage->syntax, other->node, term->node);
            if (!is_matched)
                return false;
        }
    }
    return true;
}

// All must agree on where a part ends, on any input.
static bool check_ends(Proof *proof) {
    const WgPitches *pitches = proof->pitches;
    for (const WgCarving *term = pitches->carvings.items;
         term < pitches->carvings.items + pitches->carvings.count; term++) {
        for (uint32_t part = 0; part < wg_part_of(pitches, term->step); part++) {
            bool is_fixed = true;
            for (size_t i = 0; is_fixed && i < proof->contexts.count; i++) {
                WgRangeScope *scope = &proof->contexts.items[i].scope;
                WgInterval own = offset_in(pitches, part, term->step, scope),
                           exit = offset_in(pitches, part, pitches->parts[part].exit, scope);
                is_fixed = wg_is_exact(own) && own.low == exit.low && own.high == exit.high;
            }
            if (!is_fixed && !cross_alike(proof, part, term->step))
                return refuse(proof, term->node,
                              "the arrays that are carved from it could not be shown to lie apart");
        }
    }
    return true;
}

// A wide access is aligned to its width, so it lies in one row if the rows are aligned too.
static bool keeps_wide_accesses(const Proof *proof, const WgRunContext *context, WgRangeScope *sized) {
    const WgPitches *pitches = proof->pitches;
    WgRangeScope any = context->scope;
    double start = 0;
    for (uint32_t i = 0; i < pitches->count; i++) {
        const WgPitchedPart *part = &pitches->parts[i];
        WgInterval pitch = part->pitch ? wg_range_of(&any, part->pitch) : (WgInterval){0, 0};
        if (part->pitch && proof->widest > part->unit_bytes &&
            (!wg_is_exact(pitch) ||
             ((uint64_t)pitch.low * part->unit_bytes | (uint64_t)start) % proof->widest))
            return false;
        start += offset_in(pitches, i, part->exit, sized).low;
    }
    return true;
}

static bool is_called(const WgPitches *pitches, const WgPathStep *step) {
    for (size_t i = 0; step->index && i < pitches->edits.count; i++)
        if (pitches->edits.items[i].kind == WG_EDIT_CALL &&
            pitches->edits.items[i].node == wg_value_of(step->index))
            return true;
    return false;
}

// The run speaks for other sizes only where an index follows its part's size. None does in a part that is
// left as it is, nor one that goes to the helper and names no row.
static bool follows_size(Proof *proof, uint32_t part, const WgPathStep *step) {
    if (proof->unedited >> part & 1)
        return false;
    if (!is_called(proof->pitches, step))
        return true;
    const WgIndexTerms *terms = split(proof, part, step, step->index);
    for (size_t i = 0; i < terms->count; i++)
        if (terms->items[i].kind != WG_TERM_COLUMN)
            return true;
    return false;
}

static bool check_bounds(Proof *proof, const WgRunContext *context) {
    const WgPitches *pitches = proof->pitches;
    WgRangeScope as_run, any_size = context->scope;
    any_size.natural_remainders = true;
    if (!wg_size_as_run(proof->usage, proof->recorded, proof->pitches, context, &as_run))
        return refuse(proof, proof->usage->declaration, "the sizes of its arrays could not be worked out");
    if (!keeps_wide_accesses(proof, context, &as_run))
        return refuse(proof, proof->usage->declaration, "a wide access could not be shown to lie in one row");
    for (size_t i = 0; pitches->count > 1 && i < proof->usage->steps.count; i++) {
        const WgPathStep *step = proof->usage->steps.items[i];
        uint32_t part = wg_part_of(pitches, step);
        const WgPathStep *exit = pitches->parts[part].exit;
        WgRangeScope *scope = follows_size(proof, part, step) ? &as_run : &any_size;
        WgInterval offset = offset_in(pitches, part, step, scope);
        double width = (double)llabs((int64_t)wg_step_bytes(step, scope));
        bool may_precede = !part || (is_called(pitches, step) && follows_unpadded(proof, step));
        if (!wg_is_carving(pitches, step) &&
            ((!may_precede && offset.low < 0) ||
             (exit && offset.high + width > offset_in(pitches, part, exit, scope).low)))
            return refuse(proof, step->node,
                          "this index could not be shown to stay in the array that it starts in");
    }
    return true;
}

// The last part ends with the launch's size, and also after its furthest access, unless that is a fragment.
static double most_rows(const Proof *proof, const WgRunContext *context, uint32_t index,
                        WgLaunchRows *launch) {
    const WgPitches *pitches = proof->pitches;
    const WgPitchedPart *part = &pitches->parts[index];
    double most = 0;
    WgRangeScope scope;
    for (double value = 0; wg_next_pitch(context, part->pitch, &value, &scope);) {
        double bytes = part->exit ? offset_in(pitches, index, part->exit, &scope).high : launch->size.high,
               reach = 1;
        for (uint32_t before = 0; !part->exit && before < index; before++)
            bytes -= WG_MAX(offset_in(pitches, before, pitches->parts[before].exit, &scope).low, 0);
        for (size_t i = 0; i < proof->usage->steps.count; i++)
            if (wg_part_of(pitches, proof->usage->steps.items[i]) == index)
                reach =
                    WG_MAX(reach, offset_in(pitches, index, proof->usage->steps.items[i], &scope).high + 1);
        double row = WG_MAX(wg_range_of(&scope, part->pitch).low, 1) * part->unit_bytes;
        if (!part->exit && !proof->usage->strides.count && reach + row <= bytes) {
            bytes = reach;
            launch->ends_with_accesses = true;
        }
        double rows = bytes / row;
        most = WG_MAX(most, rows < INT32_MAX ? (uint32_t)rows + (rows > (uint32_t)rows) : INFINITY);
    }
    return most;
}

static void count_rows(Proof *proof) {
    WgPitches *pitches = proof->pitches;
    size_t next = 0; // each launch but an opt-in has a context
    for (WgLaunchRows *launch = pitches->launches.items;
         launch < pitches->launches.items + pitches->launches.count; launch++) {
        if (wg_read_launch(launch->name).kind == WG_KERNEL_OPT_IN || next == proof->contexts.count)
            continue;
        const WgRunContext *context = &proof->contexts.items[next++];
        for (uint32_t part = 0; part < pitches->count; part++)
            launch->rows[part] = pitches->parts[part].pitch ? most_rows(proof, context, part, launch) : 0;
    }
}

static WgInterval including(WgInterval range, double value) {
    return (WgInterval){WG_MIN(range.low, value), WG_MAX(range.high, value)};
}

static WgInterval static_bytes(const WgUsage *usage, const WgRecordedArray *recorded) {
    const WgIdleKernels *idle = &usage->syntax->idle;
    WgInterval range = {INFINITY, 0};
    for (size_t i = 0; i < recorded->array.instance_count; i++)
        range = including(range, recorded->origins[i].kernel->totals.static_bytes);
    for (size_t i = 0; usage->kernel && i < idle->list.count; i++)
        if (wg_is_idle_instance(&idle->list.items[i], usage->kernel))
            range = including(range, idle->list.items[i].static_bytes);
    return range;
}

// Gives whether any part still has a pitch.
static bool drop_unedited(const Proof *proof) {
    bool has_pitch = false;
    for (uint32_t i = 0; i < proof->pitches->count; i++) {
        WgPitchedPart *part = &proof->pitches->parts[i];
        part->pitch = proof->unedited >> i & 1 ? NULL : part->pitch;
        has_pitch |= part->pitch != NULL;
    }
    return has_pitch;
}

static bool prove(Proof *proof) {
    WgPitches *pitches = proof->pitches;
    if (!wg_parts_find(pitches, proof->usage, proof->recorded) || !drop_unedited(proof) ||
        !wg_parts_describe(pitches, proof->usage, proof->recorded))
        return refuse(proof, NULL, "its indices name no length of a row");
    proof->refusal = wg_list_contexts(proof->usage, proof->recorded, proof->pitches, &proof->contexts);
    if (proof->refusal.reason)
        return false;
    pitches->used_without_rows = parts_used_without_rows(proof);
    if (!list_edits(proof) || !check_edits(proof) || !check_ends(proof))
        return false;
    for (size_t i = 0; i < proof->contexts.count; i++)
        if (!check_bounds(proof, &proof->contexts.items[i]))
            return false;
    count_rows(proof);
    pitches->static_bytes = static_bytes(proof->usage, proof->recorded);
    pitches->padded.array.granule = WG_MAX(pitches->padded.array.granule, proof->widest);
    return true;
}

bool wg_pitches_find(WgPitches *pitches, WgUsage *usage, const WgRecordedArray *recorded, bool divides) {
    WgRangeScope scope = wg_instance_scope(usage, recorded, 0);
    uint32_t widest = WG_MAX(usage->widest_cast, scope.element_bytes);
    for (size_t i = 0;
         (usage->unknown_widths.count || usage->strides.count) && i < recorded->array.instance_count; i++)
        widest = WG_MAX(widest, wg_instance_widest_use(&recorded->array.instances[i]));
    WgRefusal first = {0};
    bool is_proved = false;
    // Each grouping is tried whole, and then again for as long as it loses a part that cannot be edited.
    uint32_t unedited[WG_GROUPING_COUNT] = {0}, pending = (1u << WG_GROUPING_COUNT) - 1;
    for (WgGrouping grouping = 0; pending && !is_proved && !usage->failed;
         grouping = (grouping + 1) % WG_GROUPING_COUNT) {
        if (!(pending >> grouping & 1))
            continue;
        wg_pitches_free(pitches);
        *pitches = (WgPitches){.grouping = grouping, .divides = divides, .leaves_parts = unedited[grouping]};
        Proof proof = {pitches, usage, recorded, .widest = WG_MIN(wg_lowest_bit(widest), WIDEST_ACCESS),
                       .unedited = unedited[grouping]};
        proof.splitter = (WgSplitter){.scope = &scope, .closed = &proof.closed};
        is_proved = prove(&proof);
        first = first.reason ? first : proof.refusal;
        if (proof.unedited == unedited[grouping])
            pending &= ~(1u << grouping);
        unedited[grouping] = proof.unedited;
        usage->failed |= proof.splitter.failed;
        free(proof.contexts.items);
        free(proof.closed.items);
        free(proof.visits.items);
        free(proof.splitter.terms.items);
    }
    if (!is_proved)
        pitches->refusal = first;
    return !usage->failed;
}

void wg_pitches_free(WgPitches *pitches) {
    free(pitches->carvings.items);
    free(pitches->edits.items);
    free(pitches->launches.items);
    *pitches = (WgPitches){0};
}
