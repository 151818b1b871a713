// What the accesses of a query cost on one generation, why, and what would remove their conflicts.
#pragma once

#include "advice/layout/search.h"
#include "advice/query/query.h"

#include <jansson.h>

typedef struct WgAnswer {
    const WgArch *arch;
    const WgQueryAccesses *accesses;
    WgBankCost cost; // wavefronts and conflicts summed over the block, and its worst ways
    size_t worst;    // the first request with those ways
    uint32_t warps, conflicting_warps;
} WgAnswer;

WgAnswer wg_answer(const WgArch *arch, const WgQueryAccesses *accesses);

// The best layout, and then the best that works the other way, if it is as good: a pad and a swizzle.
typedef struct WgRemedies {
    WgArrayInstance instance;
    WgCandidate items[2];
    size_t count;
    WgObstacle obstacle;
} WgRemedies;

bool wg_answer_remedies(const WgAnswer *answer, WgRemedies *remedies, WgError *error);

// The parts that the text and the JSON share. Each appends a lowercase phrase.
void wg_answer_cause_text(WgText *text, const WgAnswer *answer);
void wg_answer_remedy_text(WgText *text, const WgAnswer *answer, const WgRemedies *remedies, size_t index);

// ---- answer_text.c ----

// "16-way bank conflict", or "no bank conflict".
void wg_answer_verdict_text(WgText *text, const WgAnswer *answer);
void wg_answer_text(WgText *text, const WgAnswer *answer, const WgRemedies *remedies, bool colour);

// Answers for each value of a swept name (one, if `name` is NULL) on each of some generations.
typedef struct WgSweep {
    const char *name;
    int32_t first_value;
    size_t value_count, arch_count;
    const WgAnswer
        *answers; // those of one value are adjacent; only their costs and `accesses`' sizes are used
} WgSweep;

void wg_sweep_text(WgText *text, const WgSweep *sweep);

// ---- answer_json.c: NULL when memory runs out ----

// Without `remedies`, only the totals.
json_t *wg_answer_json(const WgAnswer *answer, const WgRemedies *remedies);
json_t *wg_sweep_json(const WgSweep *sweep);
