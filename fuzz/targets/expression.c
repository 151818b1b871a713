// The questions of `warpgrind banks`: an index expression, or after `=` a list of words.
#include "advice/query/answer.h"
#include "fuzz.h"

static bool answer(const WgQueryAccesses *accesses, const WgArch *arch, WgText *result) {
    WgAnswer found = wg_answer(arch, accesses);
    WgRemedies remedies;
    WgError error;
    if (!wg_answer_remedies(&found, &remedies, &error))
        return false;
    wg_answer_text(result, &found, &remedies, false);
    json_decref(wg_answer_json(&found, &remedies));
    return true;
}

bool fuzz_target(char *input, size_t size, WgText *result) {
    WgQuery query = {.expression = *input == '=' ? NULL : input,
                     .words = *input == '=' ? input + 1 : NULL,
                     .op = wg_query_op_at(0),
                     .block = {16, 3, 1},
                     .constants = &(WgQueryConstant){"stride", 6},
                     .constant_count = 1};
    WgQueryAccesses accesses;
    WgQueryError error;
    bool evaluated = wg_query_evaluate(&query, &accesses, &error);
    if (!evaluated)
        wg_query_error_text(result, &error);
    bool accepted = evaluated && answer(&accesses, wg_arch_find(size % 4 ? "sm_90" : "sm_13"), result);
    wg_arena_free(&accesses.arena);
    return accepted;
}
