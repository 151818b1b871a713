#include "sim/jit/tape/deck.h"

#include "sim/jit/tape/fetches.h"
#include "sim/jit/tape/passes.h"
#include "sim/jit/tape/player.h"
#include "sim/jit/tape/tracer.h"
#include "sim/machine/grid.h"

#include <stdlib.h>

enum {
    FEWEST_BLOCKS = 24, // of a worker; tracing one takes about as long as playing the tape saves in ten
    FEWEST_WARPS = 256, // likewise, to repay the compiling
    MANY_BLOCKS = 64,   // a long tape also takes fresh memory, which so many repay
    SHORT_TAPE = 1 << 9,
    LONGEST_TAPE = 1 << 15, // in ops
    MOST_TAPES = 24,
    MOST_BYTES = 8 << 20,
};

struct WgTapeDeck {
    WgTracer tracer;
    WgTapeLibrary *library;
    WgPlayer player;
    WgBlockTape *tapes[MOST_TAPES], *latest;
    uint32_t count, attempts, failures;
    const WgOp *obstacle; // that ended the latest of those
    bool has_given_up;    // tracing
    uint64_t plays, misses;
    size_t bytes;
};

static void free_tape(WgBlockTape *tape) {
    wg_terms_free(&tape->terms);
    free(tape->shift_terms.items);
    free((void *)tape->read_regions.items);
    free((void *)tape->global_loads.items);
    free(tape->events.items);
    free(tape->branch_counts.items);
    free(tape->passes.items);
    free(tape->patches.items);
    wg_arena_free(&tape->arena);
    free(tape);
}

static bool complete(WgTapeDeck *deck, WgBlockTape *tape) {
    if (!deck->player.staging_slots && !wg_player_open(&deck->player, tape->block))
        deck->has_given_up = true;
    tape->term_values = wg_arena_alloc(&tape->arena, tape->terms.list.count + 1, sizeof *tape->term_values);
    tape->shifts = wg_arena_alloc(&tape->arena, tape->shift_terms.count, sizeof *tape->shifts);
    tape->told = (WgTape){.events = tape->events.items,
                          .branch_counts = tape->branch_counts.items,
                          .event_count = (uint32_t)tape->events.count,
                          .branch_count = (uint32_t)tape->branch_counts.count,
                          .shift_count = (uint32_t)tape->shift_terms.count,
                          .shifts = tape->shifts,
                          .number = wg_next_number(),
                          .slot = tape->slot};
    tape->next = tape;
    return !deck->has_given_up && tape->term_values && tape->shifts &&
           wg_plan_fetches(&deck->tracer.draft, tape) &&
           wg_compile_tape(deck->library, &deck->tracer.draft, tape, deck->player.staging_slots);
}

static void follow_latest(WgTapeDeck *deck, WgBlockTape *tape) {
    if (deck->latest)
        deck->latest->next = tape;
    deck->latest = tape;
}

static void take_tape(WgTracer *tracer, WgBlockTape *tape, bool is_complete) {
    WgTapeDeck *deck = (WgTapeDeck *)tracer;
    if (!is_complete || !complete(deck, tape)) {
        deck->failures++;
        deck->has_given_up |= !deck->count && !deck->library->store->is_eager && tracer->obstacle &&
                              tracer->obstacle == deck->obstacle;
        deck->obstacle = tracer->obstacle;
        free_tape(tape);
        return;
    }
    deck->tapes[deck->count++] = tape;
    deck->bytes += tape->arena.size + tape->events.count * sizeof *tape->events.items +
                   tape->passes.count * sizeof *tape->passes.items +
                   tape->patches.count * sizeof *tape->patches.items;
    wg_running_totals()->tapes++;
    follow_latest(deck, tape);
}

static uint64_t blocks_of(const WgWorker *worker) {
    return worker->grid->cluster_count / worker->grid->worker_count;
}

// After launches in which tapes did not pay, ever more are left alone.
static bool may_pay(WgTapeLibrary *library, const WgWorker *worker) {
    enum { MOST_DOUBLINGS = 10 };
    uint64_t blocks = blocks_of(worker);
    WgDim3 size = worker->launch->block;
    if (blocks < FEWEST_BLOCKS || blocks * size.x * size.y * size.z < FEWEST_WARPS * WG_WARP_SIZE)
        return false;
    unsigned doublings =
        WG_MIN(atomic_load(&library->fruitless_launches) / worker->grid->worker_count, MOST_DOUBLINGS);
    if (atomic_fetch_add(&library->skipped_launches, 1) + 1 < 1u << doublings)
        return false;
    atomic_store(&library->skipped_launches, 0);
    return true;
}

WgTapeDeck *wg_deck_open(WgTapeLibrary *library, const WgWorker *worker) {
    const WgProgram *program = worker->program;
    if (program->polls || program->frees || (!library->store->is_eager && !may_pay(library, worker)) ||
        !wg_open_tape_library(library, program->kernel))
        return NULL;
    WgTapeDeck *deck = calloc(1, sizeof *deck);
    if (deck)
        *deck = (WgTapeDeck){.tracer = {.library = library, .ended = take_tape}, .library = library};
    return deck;
}

void wg_deck_close(WgTapeDeck *deck) {
    if (deck->plays > deck->misses)
        atomic_store(&deck->library->fruitless_launches, 0);
    else
        atomic_fetch_add(&deck->library->fruitless_launches, 1);
    wg_running_totals()->taped_blocks += deck->plays;
    for (uint32_t i = 0; i < deck->count; i++) {
        deck->tapes[i]->observer->retire(deck->tapes[i]->observer, &deck->tapes[i]->told);
        free_tape(deck->tapes[i]);
    }
    wg_tracer_free(&deck->tracer);
    wg_player_free(&deck->player);
    free(deck);
}

static bool play_any(WgTapeDeck *deck, WgBlock *block, WgClusterStart *start) {
    WgBlockTape *expected = deck->latest ? deck->latest->next : NULL, *tape = expected;
    for (uint32_t i = deck->count; tape && !wg_play(&deck->player, tape, block, start);) {
        i -= i && deck->tapes[i - 1] == expected;
        tape = i ? deck->tapes[--i] : NULL;
    }
    if (tape)
        follow_latest(deck, tape);
    return tape;
}

bool wg_deck_is_promising(const WgTapeDeck *deck) {
    enum { PATIENCE = 4 };
    return deck->plays ? deck->misses < deck->plays + PATIENCE : !deck->failures && deck->misses < PATIENCE;
}

// Few others are like a block in a corner of the grid, or are left after one near its end.
static bool may_be_model(const WgBlock *block) {
    const WgGrid *grid = block->worker->grid;
    WgDim3 at = block->index, size = grid->clusters;
    bool is_in_corner =
        size.x > 2 && size.y > 2 && (!at.x || at.x == size.x - 1) && (!at.y || at.y == size.y - 1);
    return !is_in_corner && grid->cluster_count - block->cluster->index >= FEWEST_BLOCKS;
}

// Blocks at the edges of a grid have tapes of their own, which the others pay for. Where no model has served,
// each attempt waits twice as long.
static bool should_trace(const WgTapeDeck *deck, const WgBlock *block) {
    enum { FREE_ATTEMPTS = 3, PLAYS_AN_ATTEMPT = 16, MOST_DOUBLINGS = 30 };
    if (deck->count == MOST_TAPES || deck->bytes > MOST_BYTES || deck->has_given_up)
        return false;
    uint64_t earned = FREE_ATTEMPTS + deck->plays / PLAYS_AN_ATTEMPT;
    bool is_due =
        deck->attempts < earned || deck->misses >> WG_MIN(deck->attempts - earned + 3, MOST_DOUBLINGS);
    return deck->library->store->is_eager || (is_due && may_be_model(block));
}

bool wg_deck_run(WgTapeDeck *deck, WgBlock *block, WgClusterStart *start) {
    enum { PATIENCE = 256 };
    if (deck->misses > PATIENCE + 2 * deck->plays)
        return false;
    if (play_any(deck, block, start)) {
        deck->plays++;
        return true;
    }
    deck->misses++;
    if (deck->tracer.tape || !block->observer || !block->observer->accepts_model ||
        !should_trace(deck, block))
        return false;
    deck->attempts++;
    WgBlockTape *tape = calloc(1, sizeof *tape);
    bool may_be_long = blocks_of(block->worker) >= MANY_BLOCKS || deck->library->store->is_eager;
    if (tape && !wg_start_tracing(&deck->tracer, block, tape, may_be_long ? LONGEST_TAPE : SHORT_TAPE))
        free_tape(tape);
    return false;
}
