#include "sim/jit/tape/library.h"

#include "sim/jit/plan/plan.h"
#include "sim/ops/control/collective.h"

#include <stdlib.h>

// For each step, a bit for each slot whose value before it may reach an address or a guard.
typedef struct Slice {
    const WgRoutine *routine;
    uint64_t *sets;
    uint32_t words;
} Slice;

static void add_slot(const Slice *slice, uint64_t *set, uint32_t slot) {
    if (slot < slice->routine->flow.slot_count)
        set[slot / 64] |= UINT64_C(1) << slot % 64;
}

// Takes a set from after the op to before it, and gives whether the op steers.
static bool pass_backwards(const Slice *slice, const WgOp *op, uint64_t *set) {
    bool is_move = op->kind == WG_KIND_MOVE, steers = false;
    bool computes = op->kind == WG_KIND_ARITHMETIC || op->kind == WG_KIND_WARP;
    bool is_guarded = op->instruction && op->instruction->guard;
    bool loads = is_move && ((const WgMove *)op->detail)->transfer.kind == WG_READ;
    WgSlots outputs = computes || loads ? wg_outputs_of(op) : (WgSlots){0};
    for (const uint32_t *slot = outputs.slots; outputs.count--; slot++) {
        if (*slot >= slice->routine->flow.slot_count)
            continue;
        steers |= set[*slot / 64] >> *slot % 64 & 1;
        set[*slot / 64] &= ~((uint64_t)!is_guarded << *slot % 64);
    }
    WgSlots inputs = is_move || steers ? wg_inputs_of(op) : (WgSlots){0};
    for (uint32_t i = 0; i < inputs.count; i++)
        add_slot(slice, set, inputs.slots[i]);
    if (is_guarded)
        add_slot(slice, set, op->guard);
    return steers;
}

// Gives whether any set grew.
static bool sweep(const Slice *slice, bool *steers) {
    const WgFlow *flow = &slice->routine->flow;
    size_t words = slice->words;
    uint64_t *set = slice->sets + (flow->step_count + 1) * words;
    bool grew = false;
    for (size_t pc = flow->step_count; pc--;) {
        const WgStep *step = &flow->steps[pc];
        uint64_t *before = slice->sets + pc * words;
        bool falls = !step->target_count || (step->instruction && step->instruction->guard);
        for (size_t word = 0; word < words; word++) {
            set[word] = falls ? before[words + word] : 0;
            for (uint32_t i = 0; i < step->target_count; i++)
                set[word] |= slice->sets[step->targets[i] * words + word];
        }
        steers[pc] = pass_backwards(slice, &slice->routine->ops[pc], set);
        grew |= memcmp(before, set, words * sizeof *set) != 0;
        memcpy(before, set, words * sizeof *set);
    }
    return grew;
}

// It only guides a choice, so it need not go on to the end.
static const bool *find_steering(const WgRoutine *routine, WgArena *arena) {
    enum { MOST_SWEEPS = 8, MOST_WORDS = 1 << 20 };
    const WgFlow *flow = &routine->flow;
    Slice slice = {routine, NULL, flow->slot_count / 64 + 1};
    size_t words = ((size_t)flow->step_count + 2) * slice.words;
    slice.sets = words < MOST_WORDS ? calloc(words, sizeof *slice.sets) : NULL;
    bool *steers = slice.sets ? wg_arena_alloc(arena, flow->step_count, sizeof *steers) : NULL;
    for (unsigned sweeps = 0; steers && sweeps < MOST_SWEEPS && sweep(&slice, steers);)
        sweeps++;
    free(slice.sets);
    return steers;
}

static const bool *find_literals(const WgRoutine *routine, WgArena *arena) {
    uint32_t count = routine->flow.slot_count + routine->binding_count;
    bool *is_literal = wg_arena_alloc(arena, count, sizeof *is_literal);
    uint64_t bits;
    WgProvenance provenance;
    for (uint32_t slot = 0; is_literal && slot < count; slot++)
        is_literal[slot] = wg_find_literal(routine, slot, &bits, &provenance);
    return is_literal;
}

bool wg_open_tape_library(WgTapeLibrary *library, const WgRoutine *kernel) {
    WgArena *arena = &library->store->arena;
    pthread_mutex_lock(&library->store->lock);
    if (!library->is_interpreted && (library->steers = find_steering(kernel, arena)) &&
        (library->is_literal = find_literals(kernel, arena)))
        library->is_interpreted = wg_arena_alloc(arena, kernel->flow.step_count, sizeof(bool));
    bool is_open = library->is_interpreted;
    pthread_mutex_unlock(&library->store->lock);
    return is_open;
}
