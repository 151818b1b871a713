// Arrays are searched worst first, and each one's growth is taken from the room of those after it, so that
// all the advice for a kernel can be followed at once. A variable that holds several arrays gets the advice
// of each, and the picture of its worst.
#include "advice/layout/advise.h"

#include "advice/layout/arrays.h"
#include "advice/layout/describe.h"
#include "base/bits.h"
#include "results/record/store.h"

#include <math.h>

// A whole array costs what is predicted. A part of a variable changes what was counted by its own gain.
static void apply_layout(uint64_t *wavefronts, uint64_t *conflicts, const WgLayout *layout,
                         const WgUses *uses, bool is_part) {
    WgPrediction after = wg_layout_predict(layout, uses), before = {0};
    if (is_part)
        before = wg_layout_predict(&(WgLayout){0}, uses);
    *wavefronts = llround(WG_MAX(is_part * (double)*wavefronts - before.wavefronts, 0) + after.wavefronts);
    *conflicts = llround(WG_MAX(is_part * (double)*conflicts - before.conflicts, 0) + after.conflicts);
}

static void start_as_counted(const WgRecord *record, WgInstanceOrigin origin) {
    WgAdvice *advice = &origin.variable->advice;
    advice->wavefronts = advice->conflicts = 0;
    for (size_t i = 0; i < origin.kernel->sites.count; i++) {
        const WgSite *site = origin.kernel->sites.items[i];
        advice->wavefronts += site->variable == origin.variable ? site->wavefronts : 0;
        advice->conflicts += site->variable == origin.variable ? site->conflicts : 0;
    }
    for (size_t i = 0; i < record->findings.count; i++) {
        WgFinding *finding = record->findings.items[i];
        if (finding->site && finding->variable == origin.variable)
            finding->advised =
                (WgCostTotals){finding->site->requests, finding->site->wavefronts, finding->site->conflicts};
    }
}

static bool advise_layout(WgRecord *record, const WgRecordedArray *recorded, size_t index,
                          const WgLayout *layout, const WgUses *uses) {
    const WgArrayInstance *instance = &recorded->array.instances[index];
    WgInstanceOrigin origin = recorded->origins[index];
    WgAdvice *advice = &origin.variable->advice;
    WgRemap remap = wg_variable_remap(recorded, index, layout);
    if (!advice->layout) {
        start_as_counted(record, origin);
        WgText cute = {0};
        const WgDeclaration *declaration = &origin.variable->declaration;
        advice->layout = wg_layout_kind_name(layout->kind);
        advice->remap = remap;
        advice->may_be_edited =
            declaration->type && (declaration->rank || origin.member) && !recorded->array.hardware_layout;
        if (wg_layout_cute_text(&cute, instance, layout) && !(advice->cute = wg_store_text(record, &cute)))
            return false;
    }
    WgUses own_uses = wg_uses_of(uses, instance, NULL);
    advice->extra_bytes += wg_layout_extra_bytes(layout, instance);
    apply_layout(&advice->wavefronts, &advice->conflicts, layout, &own_uses, remap.end_byte);
    for (size_t i = 0; i < record->findings.count; i++) {
        WgFinding *finding = record->findings.items[i];
        if (!finding->site || finding->variable != origin.variable)
            continue;
        WgUses site_uses = wg_uses_of(&own_uses, instance, finding->site);
        apply_layout(&finding->advised.wavefronts, &finding->advised.conflicts, layout, &site_uses,
                     remap.end_byte);
    }
    return true;
}

static bool advise_instance(WgRecord *record, const WgRecordedArray *recorded, size_t index,
                            const WgSearchResult *result, const WgUses *uses) {
    const WgArrayInstance *instance = &recorded->array.instances[index];
    WgAdvice *advice = &recorded->origins[index].variable->advice;
    WgText text = {0};
    if (advice->text)
        wg_text_printf(&text, "%s; ", advice->text);
    if (!result->count) {
        wg_text_printf(&text, "no layout helps%s%s: %s", instance->part ? " " : "",
                       instance->part ? instance->part : "", wg_obstacle_text(result->obstacle));
        return (advice->text = wg_store_text(record, &text));
    }
    const WgLayout *layout = &result->candidates[0].layout;
    WgUses own_uses = wg_uses_of(uses, instance, NULL);
    WgPrediction prediction = wg_layout_predict(layout, &own_uses);
    wg_layout_text(&text, &recorded->array, instance, layout);
    if (prediction.spoils)
        wg_text_add(&text, "; it gives conflicts to an access that has none");
    else if (prediction.conflicts > 0)
        wg_text_printf(&text, "; some conflicts stay: %s", wg_obstacle_text(result->obstacle));
    return (advice->text = wg_store_text(record, &text)) &&
           advise_layout(record, recorded, index, layout, uses);
}

static bool advise_array(WgRecord *record, WgRecordedArrays *arrays, const WgRecordedArray *recorded,
                         WgError *error) {
    WgSearchResult result;
    WgUses uses;
    if (!wg_layout_search(&recorded->array, &result, error) || !wg_uses_list(&uses, &recorded->array, error))
        return false;
    bool done = true;
    for (size_t i = 0; done && i < recorded->array.instance_count; i++)
        done = advise_instance(record, recorded, i, &result, &uses);
    if (result.count)
        wg_arrays_reserve(arrays, recorded, &result.candidates[0].layout);
    wg_uses_free(&uses);
    return done || wg_out_of_memory(error);
}

// ---- Flat memory that wmma reads: its rows are told by the fragments' strides ----

// The first fragment at or after an address whose stride is not this one, or NULL.
static const WgArrayUse *next_fragment(const WgArrayInstance *instance, uint32_t address, uint32_t stride) {
    const WgArrayUse *next = NULL;
    for (const WgArrayUse *use = instance->uses; use < instance->uses + instance->use_count; use++)
        if (use->is_wmma && wg_fragment_stride(use) && wg_fragment_stride(use) != stride &&
            use->access.address[0] >= address && (!next || use->access.address[0] < next->access.address[0]))
            next = use;
    return next;
}

static bool advise_matrices(WgRecord *record, WgRecordedArrays *arrays, const WgRecordedArray *whole,
                            size_t index, WgError *error) {
    const WgArrayInstance *instance = &whole->array.instances[index];
    uint32_t element_bytes = whole->array.is_raw ? 1 : instance->element_bytes, count = 0;
    for (const WgArrayUse *first = next_fragment(instance, 0, 0), *next; first && count < WG_MAX_VARIANTS;
         first = next) {
        uint32_t start = first->access.address[0], stride = wg_fragment_stride(first);
        next = next_fragment(instance, start + 1, stride);
        uint32_t bytes = (next ? next->access.address[0] : instance->address + instance->bytes) - start;
        WgArrayInstance shape = {
            .address = start,
            .bytes = bytes,
            .element_bytes = element_bytes,
            .rank = 2,
            .dimensions = {WG_MAX(bytes / stride, 1), WG_MAX(stride / element_bytes, 1)}};
        WgRecordedArray matrix = {.array = {.type = whole->array.is_raw ? "byte" : whole->array.type,
                                            .is_raw = whole->array.is_raw}};
        if (bytes < instance->bytes && !(shape.part = wg_arena_printf(&arrays->arena, "the matrix at byte %u",
                                                                      start - instance->address)))
            return wg_out_of_memory(error);
        if (!wg_array_add_part(&arrays->arena, &matrix, whole, index, shape))
            return wg_out_of_memory(error);
        count += matrix.conflicts > 0;
        if (matrix.conflicts && !advise_array(record, arrays, &matrix, error))
            return false;
    }
    return true;
}

static bool advise(WgRecord *record, WgRecordedArrays *arrays, const WgRecordedArray *recorded,
                   WgError *error) {
    bool has_advice = false;
    for (size_t i = 0; recorded->array.instances->rank <= 1 && i < recorded->array.instance_count; i++) {
        const char *before = recorded->origins[i].variable->advice.text;
        if (!advise_matrices(record, arrays, recorded, i, error))
            return false;
        has_advice |= recorded->origins[i].variable->advice.text != before;
    }
    return has_advice || advise_array(record, arrays, recorded, error);
}

bool wg_layout_advise(WgRecord *record, WgError *error) {
    WgRecordedArrays arrays = {0};
    bool done = wg_arrays_collect(&arrays, record, error);
    for (size_t i = 0; done && i < arrays.list.count; i++)
        for (size_t j = 0; j < arrays.list.items[i].array.instance_count; j++)
            arrays.list.items[i].origins[j].variable->advice = (WgAdvice){0};
    for (size_t i = 0; done && i < arrays.list.count && arrays.list.items[i].conflicts; i++)
        done = advise(record, &arrays, &arrays.list.items[i], error);
    wg_arrays_free(&arrays);
    return done;
}
