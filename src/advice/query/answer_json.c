// Answers as data. jansson takes NULL for a value that could not be made, and fails in turn.
#include "advice/layout/describe.h"
#include "advice/query/answer.h"
#include "results/record/json_write.h"

// Frees the text. JSON's null when it is empty.
static json_t *text_json(WgText *text) {
    json_t *string = text->failed ? NULL : text->count ? json_string(text->items) : json_null();
    wg_text_free(text);
    return string;
}

// Takes over both, and gives NULL if either is.
static json_t *joined(json_t *object, json_t *more) {
    if (json_object_update_new(object, more) == 0)
        return object;
    json_decref(object);
    return NULL;
}

static json_t *cost_json(WgBankCost cost) {
    return json_pack("{s:i, s:i, s:i, s:i}", "ways", (int)cost.ways, "best_ways", (int)cost.best_ways,
                     "wavefronts", (int)cost.wavefronts, "conflicts", (int)cost.conflicts);
}

static json_t *request_json(const WgAnswer *answer, size_t index) {
    const WgWarpAccess *access = &answer->accesses->array.uses[index].access;
    const WgBankRule *rule = answer->arch->rule;
    json_t *offsets = json_array(), *banks = json_array();
    for (unsigned lane = 0; lane < WG_WARP_LANES; lane++) {
        bool active = access->active >> lane & 1;
        offsets = wg_json_append(offsets, active ? json_integer(access->address[lane]) : json_null());
        banks = wg_json_append(banks,
                               active ? json_integer(access->address[lane] / rule->bank_bytes % rule->banks)
                                      : json_null());
    }
    json_t *request = joined(json_pack("{s:i}", "warp", (int)answer->accesses->warps[index]),
                             cost_json(wg_bank_cost(answer->arch, access)));
    return joined(request, json_pack("{s:o, s:o}", "offsets", offsets, "banks", banks));
}

static json_t *remedy_json(const WgAnswer *answer, const WgRemedies *remedies, size_t index) {
    const WgCandidate *remedy = &remedies->items[index];
    WgText text = {0}, cute = {0};
    wg_answer_remedy_text(&text, answer, remedies, index);
    wg_layout_cute_text(&cute, &remedies->instance, &remedy->layout);
    return json_pack("{s:s, s:o, s:i, s:o, s:i, s:i, s:i}", "layout",
                     wg_layout_kind_name(remedy->layout.kind), "text", text_json(&text), "pad",
                     (int)remedy->layout.pad, "cute", text_json(&cute), "extra_bytes",
                     (int)remedy->extra_bytes, "wavefronts", (int)remedy->prediction.wavefronts, "conflicts",
                     (int)remedy->prediction.conflicts);
}

static json_t *details_json(const WgAnswer *answer, const WgRemedies *remedies) {
    WgText cause = {0};
    if (answer->cost.conflicts)
        wg_answer_cause_text(&cause, answer);
    json_t *advice = json_array(), *requests = json_array();
    for (size_t i = 0; i < remedies->count; i++)
        advice = wg_json_append(advice, remedy_json(answer, remedies, i));
    for (size_t i = 0; i < answer->accesses->array.use_count; i++)
        requests = wg_json_append(requests, request_json(answer, i));
    return json_pack("{s:o, s:o, s:s?, s:o}", "cause", text_json(&cause), "advice", advice, "obstacle",
                     remedies->obstacle ? wg_obstacle_text(remedies->obstacle) : NULL, "warps", requests);
}

json_t *wg_answer_json(const WgAnswer *answer, const WgRemedies *remedies) {
    const WgArch *arch = answer->arch;
    const WgQueryAccesses *accesses = answer->accesses;
    json_t *object =
        json_pack("{s:s, s:s, s:i, s:i, s:b, s:s, s:i, s:[i,i,i], s:i}", "arch", arch->name, "family",
                  arch->family, "banks", (int)arch->rule->banks, "bank_bytes", (int)arch->rule->bank_bytes,
                  "measured", arch->measured, "op", accesses->op->name, "bytes", (int)accesses->request_bytes,
                  "block", (int)accesses->block[0], (int)accesses->block[1], (int)accesses->block[2],
                  "requests", (int)accesses->array.use_count);
    object = joined(object, cost_json(answer->cost));
    return remedies ? joined(object, details_json(answer, remedies)) : object;
}

json_t *wg_sweep_json(const WgSweep *sweep) {
    json_t *answers = json_array();
    for (size_t i = 0; i < sweep->value_count * sweep->arch_count; i++) {
        json_t *answer = wg_answer_json(&sweep->answers[i], NULL);
        json_int_t value = (json_int_t)sweep->first_value + (json_int_t)(i / sweep->arch_count);
        answers = wg_json_append(
            answers,
            sweep->name ? joined(json_pack("{s:{s:I}}", "let", sweep->name, value), answer) : answer);
    }
    return json_pack("{s:o}", "answers", answers);
}
