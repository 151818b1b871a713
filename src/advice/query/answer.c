// Sums the requests of a block, and asks the layout search for a cure.
#include "advice/query/answer.h"

#include "advice/layout/describe.h"
#include "banks/cause.h"
#include "base/bits.h"

enum { STATIC_LIMIT_BYTES = 48 * 1024 };

WgAnswer wg_answer(const WgArch *arch, const WgQueryAccesses *accesses) {
    WgAnswer answer = {.arch = arch, .accesses = accesses};
    uint32_t warps = 0, conflicting_warps = 0;
    for (size_t i = 0; i < accesses->array.use_count; i++) {
        WgBankCost cost = wg_bank_cost(arch, &accesses->array.uses[i].access);
        answer.cost.wavefronts += cost.wavefronts;
        answer.cost.conflicts += cost.conflicts;
        answer.cost.best_ways = WG_MAX(answer.cost.best_ways, cost.best_ways);
        if (cost.ways > answer.cost.ways) {
            answer.cost.ways = cost.ways;
            answer.worst = i;
        }
        warps |= 1u << accesses->warps[i];
        conflicting_warps |= (uint32_t)(cost.conflicts > 0) << accesses->warps[i];
    }
    answer.warps = __builtin_popcount(warps);
    answer.conflicting_warps = __builtin_popcount(conflicting_warps);
    return answer;
}

static WgArray array_of(const WgAnswer *answer, WgArrayInstance *instance) {
    return (WgArray){.arch = answer->arch,
                     .type = answer->accesses->element_type,
                     .is_struct = answer->accesses->is_struct,
                     .instances = instance,
                     .instance_count = 1};
}

// An array that was not declared, or is already too large, has no limit that matters here.
static uint32_t room_of(const WgAnswer *answer) {
    uint32_t bytes = answer->accesses->array.bytes, limit = answer->arch->block_kib * 1024;
    if (bytes <= STATIC_LIMIT_BYTES)
        limit = WG_MIN(limit, STATIC_LIMIT_BYTES);
    return answer->accesses->is_declared && bytes <= limit ? limit - bytes : WG_QUERY_MAX_BYTES;
}

bool wg_answer_remedies(const WgAnswer *answer, WgRemedies *remedies, WgError *error) {
    *remedies = (WgRemedies){.instance = answer->accesses->array};
    remedies->instance.room = room_of(answer);
    WgArray array = array_of(answer, &remedies->instance);
    WgSearchResult result;
    if (!wg_layout_search(&array, &result, error))
        return false;
    remedies->obstacle = result.obstacle;
    const WgCandidate *best = result.candidates;
    for (const WgCandidate *next = best;
         next < best + result.count && remedies->count < WG_COUNT(remedies->items); next++) {
        bool works_otherwise =
            (next->layout.kind == WG_LAYOUT_SWIZZLE) != (best->layout.kind == WG_LAYOUT_SWIZZLE);
        if (next == best ||
            (works_otherwise && !(next->layout.kind == WG_LAYOUT_SWIZZLE && next->layout.pad) &&
             next->prediction.wavefronts == best->prediction.wavefronts))
            remedies->items[remedies->count++] = *next;
    }
    return true;
}

void wg_answer_cause_text(WgText *text, const WgAnswer *answer) {
    const WgArrayInstance *array = &answer->accesses->array;
    WgArrayShape shape = {.element_bytes = array->element_bytes,
                          .row_bytes =
                              array->rank > 1 ? wg_instance_columns(array) * array->element_bytes : 0,
                          .is_struct = answer->accesses->is_struct};
    wg_cause_text(text, answer->arch, &array->uses[answer->worst].access, shape);
}

void wg_answer_remedy_text(WgText *text, const WgAnswer *answer, const WgRemedies *remedies, size_t index) {
    WgArrayInstance instance = remedies->instance;
    WgArray array = array_of(answer, &instance);
    wg_layout_text(text, &array, &instance, &remedies->items[index].layout);
}
