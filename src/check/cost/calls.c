// The PTX marks only where the code of each call first starts. That settles all but the further copies that
// nvcc makes of a loop's body. Those have the calls' accesses in the order of the first copy, so where the
// counts allow it they are dealt out in turn.
#include "check/cost/calls.h"

#include "check/naming.h"

// The accesses of one kind at one place, over all the calls that share it.
typedef struct Series {
    uint32_t count, seen;
    uint32_t each;      // of the first call
    uint32_t first_run; // the accesses up to and with the last call's first
    uint32_t calls, last_call;
} Series;

typedef struct Numbering {
    WgMap opened; // how many calls so far, by the call's place and the callee
    WgMap series;
    WgArena arena;
    Series **of_instruction;
} Numbering;

static uintptr_t count_calls(const Numbering *numbering, const WgPlace *in_callee) {
    const void *key[] = {in_callee->inlined_at, in_callee->function};
    return (uintptr_t)wg_map_get(&numbering->opened, (const void *)key, sizeof key);
}

static bool open_calls(Numbering *numbering, const WgInstruction *instruction) {
    const WgPlace *place = instruction->place;
    for (uint32_t i = 0; place && i < instruction->opened_calls; i++, place = place->inlined_at) {
        const void *key[] = {place->inlined_at, place->function};
        if (!wg_map_put(&numbering->opened, (const void *)key, sizeof key,
                        (void *)(count_calls(numbering, place) + 1)))
            return false;
    }
    return true;
}

static Series *find_series(Numbering *numbering, const WgInstruction *access) {
    const void *key[] = {access->place, access->opcode};
    Series *series = wg_map_get(&numbering->series, (const void *)key, sizeof key);
    if (series)
        return series;
    series = wg_arena_alloc(&numbering->arena, 1, sizeof *series);
    return series && wg_map_put(&numbering->series, (const void *)key, sizeof key, series) ? series : NULL;
}

static void add_access(Series *series, uint32_t call) {
    series->count++;
    if (!series->calls || call != series->last_call) {
        series->calls++;
        series->last_call = call;
        series->first_run = series->count;
    }
    series->each += series->calls == 1;
}

// Whether each call has as many accesses, and the whole round is repeated some number of times.
static bool goes_in_turn(const Series *series) {
    return series->last_call == series->calls &&
           series->first_run == (series->calls - 1) * series->each + 1 &&
           series->count % (series->calls * series->each) == 0;
}

// Gives each access the call that was opened last.
static bool number_by_marks(Numbering *numbering, const WgFunction *function, uint32_t *numbers) {
    for (uint32_t i = 0; i < function->instruction_count; i++) {
        const WgInstruction *instruction = &function->instructions[i];
        if (!open_calls(numbering, instruction))
            return false;
        const WgPlace *own = instruction->opcode->access ? wg_own_place(instruction) : NULL;
        if (!own || !own->inlined_at)
            continue;
        if (!(numbering->of_instruction[i] = find_series(numbering, instruction)))
            return false;
        numbers[i] = (uint32_t)count_calls(numbering, own);
        add_access(numbering->of_instruction[i], numbers[i]);
    }
    return true;
}

static bool number_calls(const WgFunction *function, uint32_t *numbers) {
    Numbering numbering = {0};
    numbering.of_instruction =
        wg_arena_alloc(&numbering.arena, function->instruction_count, sizeof(Series *));
    bool done = numbering.of_instruction && number_by_marks(&numbering, function, numbers);
    for (uint32_t i = 0; done && i < function->instruction_count; i++) {
        Series *series = numbering.of_instruction[i];
        if (series && series->calls == 1)
            numbers[i] = 0;
        else if (series && goes_in_turn(series))
            numbers[i] = series->seen++ / series->each % series->calls + 1;
    }
    wg_map_free(&numbering.opened);
    wg_map_free(&numbering.series);
    wg_arena_free(&numbering.arena);
    return done;
}

bool wg_call_number(WgCallNumbers *numbers, const WgInstruction *access, uint32_t *number) {
    const WgFunction *function = access->function;
    *number = 0;
    if (!access->place || !access->place->inlined_at)
        return true;
    uint32_t *all = wg_map_get(&numbers->by_function, (const void *)&function, sizeof function);
    if (!all) {
        all = wg_arena_alloc(&numbers->arena, function->instruction_count, sizeof *all);
        if (!all || !number_calls(function, all) ||
            !wg_map_put(&numbers->by_function, (const void *)&function, sizeof function, all))
            return false;
    }
    *number = all[access - function->instructions];
    return true;
}

void wg_call_numbers_free(WgCallNumbers *numbers) {
    wg_map_free(&numbers->by_function);
    wg_arena_free(&numbers->arena);
}
