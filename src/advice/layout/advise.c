// Arrays are searched worst first, and each one's growth is taken from the room of those after it, so that
// all the advice for a kernel can be followed at once.
#include "advice/layout/advise.h"

#include "advice/layout/arrays.h"
#include "advice/layout/describe.h"
#include "results/record/store.h"

#include <math.h>

// The uses of one instance, or of one site in it, which are adjacent.
static WgUses uses_of(const WgUses *all, const WgArrayInstance *instance, const WgSite *site) {
    WgUses part = {.array = all->array};
    for (WgWeighedUse *item = all->items; item < all->items + all->count; item++)
        if (item->instance == instance && (!site || item->use->site == site) && part.count++ == 0)
            part.items = item;
    return part;
}

static void predict_findings(const WgRecord *record, const WgSharedVariable *variable,
                             const WgArrayInstance *instance, const WgLayout *layout, const WgUses *uses) {
    for (size_t i = 0; i < record->findings.count; i++) {
        WgFinding *finding = record->findings.items[i];
        if (!finding->site || finding->variable != variable)
            continue;
        WgUses site_uses = uses_of(uses, instance, finding->site);
        WgPrediction prediction = wg_layout_predict(layout, &site_uses);
        finding->advised = (WgCostTotals){.requests = finding->site->requests,
                                          .wavefronts = llround(prediction.wavefronts),
                                          .conflicts = llround(prediction.conflicts)};
    }
}

static bool advise_layout(WgRecord *record, const WgRecordedArray *recorded, size_t index,
                          const WgSearchResult *result, const WgUses *uses) {
    const WgArrayInstance *instance = &recorded->array.instances[index];
    const WgLayout *layout = &result->candidates[0].layout;
    WgUses own_uses = uses_of(uses, instance, NULL);
    WgPrediction prediction = wg_layout_predict(layout, &own_uses);
    predict_findings(record, recorded->origins[index].variable, instance, layout, &own_uses);

    WgText text = {0}, cute = {0};
    wg_layout_text(&text, &recorded->array, instance, layout);
    if (prediction.spoils)
        wg_text_add(&text, "; it gives conflicts to an access that has none");
    if (prediction.conflicts > 0)
        wg_text_printf(&text, "; some conflicts stay: %s", wg_obstacle_text(result->obstacle));
    bool is_cute = wg_layout_cute_text(&cute, instance, layout);
    const WgDeclaration *declaration = &recorded->origins[index].variable->declaration;
    WgAdvice *advice = &recorded->origins[index].variable->advice;
    *advice = (WgAdvice){.text = wg_store_text(record, &text),
                         .layout = wg_layout_kind_name(layout->kind),
                         .cute = is_cute ? wg_store_text(record, &cute) : NULL,
                         .may_be_edited = declaration->type && declaration->rank &&
                                          !result->candidates[0].prediction.spoils,
                         .remap = wg_layout_remap(layout, instance),
                         .extra_bytes = wg_layout_extra_bytes(layout, instance),
                         .wavefronts = llround(prediction.wavefronts),
                         .conflicts = llround(prediction.conflicts)};
    return advice->text && (advice->cute || !is_cute);
}

static bool advise_none(WgRecord *record, WgSharedVariable *variable, WgObstacle obstacle) {
    WgText text = {0};
    wg_text_printf(&text, "no layout helps: %s", wg_obstacle_text(obstacle));
    variable->advice = (WgAdvice){.text = wg_store_text(record, &text)};
    return variable->advice.text;
}

static bool advise_array(WgRecord *record, WgRecordedArrays *arrays, const WgRecordedArray *recorded,
                         WgError *error) {
    WgSearchResult result;
    WgUses uses;
    if (!wg_layout_search(&recorded->array, &result, error) || !wg_uses_list(&uses, &recorded->array, error))
        return false;
    bool done = true;
    for (size_t i = 0; done && i < recorded->array.instance_count; i++)
        done = result.count ? advise_layout(record, recorded, i, &result, &uses)
                            : advise_none(record, recorded->origins[i].variable, result.obstacle);
    if (result.count)
        wg_arrays_reserve(arrays, recorded, &result.candidates[0].layout);
    wg_uses_free(&uses);
    return done || wg_out_of_memory(error);
}

bool wg_layout_advise(WgRecord *record, WgError *error) {
    WgRecordedArrays arrays = {0};
    bool done = wg_arrays_collect(&arrays, record, error);
    for (size_t i = 0; done && i < arrays.list.count && arrays.list.items[i].conflicts; i++)
        done = advise_array(record, &arrays, &arrays.list.items[i], error);
    wg_arrays_free(&arrays);
    return done;
}
