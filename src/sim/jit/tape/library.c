#include "sim/jit/tape/library.h"

#include "sim/jit/plan/plan.h"
#include "sim/jit/plan/slices.h"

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
    if (!library->is_interpreted && (library->steers = wg_find_steering(kernel, arena)) &&
        (library->is_literal = find_literals(kernel, arena)))
        library->is_interpreted = wg_arena_alloc(arena, kernel->flow.step_count, sizeof(bool));
    bool is_open = library->is_interpreted;
    pthread_mutex_unlock(&library->store->lock);
    return is_open;
}
