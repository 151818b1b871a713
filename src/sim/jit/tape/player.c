#include "sim/jit/tape/player.h"

#include "sim/fast/defined_spans.h"
#include "sim/fast/state.h"
#include "sim/machine/definedness/definedness.h"
#include "sim/machine/registers/access.h"
#include "sim/ops/control/collective.h"
#include "sim/ops/memory/load_store.h"

#include <stdlib.h>

bool wg_player_open(WgPlayer *player, const WgBlock *block) {
    const WgRoutine *kernel = block->kernel_frame->routine;
    uint32_t homes = kernel->flow.slot_count - kernel->flow.fixed_count;
    uint32_t count = player->staging_slots = kernel->flow.slot_count + kernel->binding_count;
    size_t splats = wg_array_offset(block->warp_count, WG_PASS_STAGINGS + count),
           splat_bytes = WG_WARP_SIZE * sizeof(uint64_t);
    player->workspace = aligned_alloc(WG_LINE_BYTES, splats + count * splat_bytes);
    WgValue *values = player->values = calloc(count + 2 * WG_PASS_STAGINGS, sizeof *values);
    if (!player->workspace || !values)
        return false;
    for (uint32_t slot = 0; slot < count; slot++) {
        values[slot] = block->kernel_frame->values[slot];
        values[slot].provenance = WG_NO_PROVENANCE;
        values[slot].splat = player->workspace + splats + slot * splat_bytes;
        if (slot < homes || slot >= kernel->flow.slot_count)
            values[slot].lanes =
                player->workspace + wg_array_offset(block->warp_count, WG_PASS_STAGINGS + slot);
    }
    for (uint32_t i = 0; i < WG_PASS_STAGINGS; i++) {
        uint8_t *lanes = player->stagings[i] = player->workspace + wg_array_offset(block->warp_count, i);
        values[count + i] = (WgValue){.lanes = lanes, .slot_class = WG_SLOT_NARROW};
        values[count + WG_PASS_STAGINGS + i] = (WgValue){.lanes = lanes, .slot_class = WG_SLOT_WIDE};
    }
    return true;
}

void wg_player_free(WgPlayer *player) {
    free(player->workspace);
    free(player->values);
}

// One block.
typedef struct Playing {
    const WgPlayer *player;
    WgBlockTape *tape;
    WgBlock *block;
    const WgMoveLoops *moves;
    WgClusterStart *start; // NULL once the observer has heard of it
} Playing;

static inline WgSpan shifted_span(const WgBlockTape *tape, const WgTapeAccess *access) {
    WgSpan span = access->span;
    span.memory = (uint8_t *)((uintptr_t)span.memory + tape->term_values[access->term]);
    return span;
}

static bool reads_only_written(const WgBlockTape *tape, WgBlock *block) {
    bool all_are_written = true;
    for (size_t i = 0; i < tape->read_regions.count; i++)
        all_are_written &= wg_is_wholly_written(tape->read_regions.items[i]->written);
    for (size_t i = 0; !all_are_written && i < tape->global_loads.count; i++) {
        WgSpan span = shifted_span(tape, tape->global_loads.items[i]);
        if (!wg_span_is_defined(block, tape->global_loads.items[i]->op, &span))
            return false;
    }
    return true;
}

// From here on the block cannot start anew.
static void commit(Playing *playing) {
    WgBlockTape *tape = playing->tape;
    WgObserver *observer = playing->block->observer;
    if (observer) {
        for (uint32_t i = 1; i < tape->told.shift_count; i++)
            tape->shifts[i] = tape->term_values[tape->shift_terms.items[i]];
        playing->start->tape = &tape->told;
        observer->start(observer, playing->start);
    }
    playing->start = NULL;
}

// ---- Passes ----

static inline void *staging(const Playing *playing, const WgTapeMove *move, uint32_t element) {
    return playing->player->stagings[move->stagings[element]];
}

static inline void load(const Playing *playing, const WgTapeMove *load, const WgSpan *span) {
    if (load->words == 1) {
        playing->moves->load_words(staging(playing, load, 0), span);
    } else if (load->words) {
        uint32_t *arrays[4];
        for (uint32_t i = 0; i < load->words; i++)
            arrays[i] = staging(playing, load, i);
        playing->moves->load_vectors(arrays, span);
    } else {
        for (uint32_t i = 0; i < load->move->count; i++)
            playing->moves->load(staging(playing, load, i), span, load->move->elements[i], false);
    }
}

static inline void store(const Playing *playing, const WgTapeMove *store, const WgSpan *span) {
    const size_t warp_bytes = WG_WARP_SIZE * sizeof(uint32_t);
    if (store->words == 1) {
        playing->moves->store_words(staging(playing, store, 0), span);
    } else if (store->words) {
        WgWarpsInput in[4];
        for (uint32_t i = 0; i < store->words; i++)
            in[i] = (WgWarpsInput){staging(playing, store, i), warp_bytes};
        playing->moves->store_vectors(in, span);
    } else {
        const WgElement *elements = store->move->elements;
        for (uint32_t i = 0; i < store->move->count; i++)
            playing->moves->store(staging(playing, store, i), warp_bytes << elements[i].wide, span,
                                  elements[i]);
    }
}

static void store_to_global(Playing *playing, const WgTapeMove *move) {
    WgBlock *block = playing->block;
    WgBlockTape *tape = playing->tape;
    if (playing->start)
        commit(playing);
    if (move->is_access && wg_is_heard(block, WG_WEAK_GLOBAL)) {
        WgAccess event = wg_taped_access(&tape->told.events[move->access.event], tape->shifts);
        WgStoring storing = {block, move->move};
        event.stored_context = &storing;
        block->observer->access(block->observer, &event);
    }
    WgSpan span = shifted_span(tape, &move->access);
    if (move->moves)
        store(playing, move, &span);
    if (move->defines)
        wg_define_span(block, move->access.op, &span);
}

static bool passes_tests(const Playing *playing, const WgTapePass *pass) {
    uint32_t failing = 0;
    for (const WgTapeTest *test = pass->tests; test < pass->tests + pass->test_count; test++) {
        const uint32_t *truth = (const uint32_t *)playing->player->stagings[test->staging];
        WG_EACH_BIT (warp, pass->mask->warps)
            failing |= (truth[warp] ^ test->flip) & pass->mask->lanes[warp];
    }
    return !failing;
}

static inline bool run_pass(Playing *playing, const WgTapePass *pass) {
    const WgTapeMove *move = pass->moves, *stores = move + pass->load_count,
                     *end = stores + pass->store_count;
    for (; move < stores; move++) {
        if (move->access.term) {
            WgSpan span = shifted_span(playing->tape, &move->access);
            load(playing, move, &span);
        } else {
            load(playing, move, &move->access.span);
        }
    }
    pass->code(pass->mask, pass->cells, playing->player->workspace);
    if (pass->test_count && !passes_tests(playing, pass))
        return false;
    for (; move < end; move++) {
        if (move->access.span.region)
            store_to_global(playing, move);
        else
            store(playing, move, &move->access.span);
    }
    return true;
}

static void interpret(const Playing *playing, const WgTapePass *pass) {
    WgBlock *block = playing->block;
    WgSlots outputs = wg_outputs_of(pass->op);
    for (uint32_t i = 0; i < outputs.count; i++)
        if (outputs.slots[i] != WG_NO_SLOT)
            block->values[outputs.slots[i]].lane_offsets = NULL;
    for (const WgTapeOperand *operand = pass->operands; operand < pass->operands + pass->operand_count;
         operand++) {
        if (operand->slot == WG_NO_SLOT)
            continue;
        WgValue *value = &block->values[operand->slot];
        uint64_t base = operand->model.base + playing->tape->term_values[operand->term];
        value->lane_offsets = operand->model.lane_offsets;
        value->base = value->slot_class == WG_SLOT_WIDE ? base : (uint32_t)base;
        value->filled = value->splat_size = 0;
    }
    block->running = *pass->mask;
    block->live_in_others = block->worker->all_slots;
    pass->op->handler(block, pass->op);
    for (uint32_t i = 0; i < outputs.count; i++)
        if (outputs.slots[i] != WG_NO_SLOT)
            wg_fill(block, &block->values[outputs.slots[i]], pass->mask->warps);
    block->live_in_others = block->live_in_suspended;
    block->running.warps = 0;
}

static bool run_passes(Playing *playing) {
    const WgBlockTape *tape = playing->tape;
    for (size_t i = 0; i < tape->patches.count; i++) {
        const WgTapePatch *patch = &tape->patches.items[i];
        *patch->cell = patch->model + tape->term_values[patch->term];
    }
    for (size_t i = 0; i < tape->passes.count; i++) {
        const WgTapePass *pass = &tape->passes.items[i];
        if (!pass->code)
            interpret(playing, pass);
        else if (!run_pass(playing, pass))
            return false;
    }
    if (playing->start)
        commit(playing);
    return true;
}

bool wg_play(const WgPlayer *player, WgBlockTape *tape, WgBlock *block, WgClusterStart *start) {
    if (tape->block != block)
        return false;
    block->values = player->values;
    block->follows_definedness = block->observer && block->worker->launch->track_undefined;
    if (!wg_evaluate_terms(&tape->terms, block, tape->term_values) || !reads_only_written(tape, block))
        return false;
    if (tape->reads_unwritten || !block->worker->launch->track_undefined)
        memset(block->shared.bytes, 0, block->shared.capacity);
    // The next block that is interpreted must still learn that the last one left taints.
    bool was_tainted = block->tainted;
    block->tainted = false;
    block->live = block->worker->all_threads;
    block->groups.count = 0;
    bool has_run = run_passes(&(Playing){player, tape, block, wg_fast_worker(block)->moves, start});
    block->tainted = was_tainted;
    return has_run;
}
