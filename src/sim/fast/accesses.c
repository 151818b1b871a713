#include "sim/fast/accesses.h"

#include "sim/fast/defined_spans.h"
#include "sim/fast/spans.h"
#include "sim/machine/grid.h"
#include "sim/ops/memory/load_store.h"

#define INLINE static inline __attribute__((always_inline))

typedef struct FastMove {
    WgMove plain;
    bool is_word_vector;       // two or four narrow registers
    uint32_t parameter_offset; // of a kernel's parameter that it loads by name
} FastMove;

// ---- Any access ----

// Other processor threads may watch a strong access, which must then move each thread's bytes at once.
static bool moves_vectors(const WgBlock *block, const WgMove *move, const WgSpan *span) {
    return wg_fast_worker(block)->paths.vectors && span->memory &&
           (span->space != WG_GLOBAL || move->transfer.order == WG_WEAK);
}

static void load_lanes(WgBlock *block, const FastMove *fast, const WgSpan *span) {
    const WgMove *move = &fast->plain;
    const WgMoveLoops *moves = wg_fast_worker(block)->moves;
    uint32_t *lanes[WG_MOST_ELEMENTS];
    for (uint32_t i = 0; i < move->count; i++)
        lanes[i] = wg_open_lanes(block, &block->values[move->slots[i]]);
    if (fast->is_word_vector)
        moves->load_vectors(lanes, span);
    else
        for (uint32_t i = 0; i < move->count; i++)
            moves->load(lanes[i], span, move->elements[i],
                        span->pads_offsets && !wg_is_live_in_others(block, &block->values[move->slots[i]]));
}

static void load_uniform(WgBlock *block, const WgMove *move, const uint8_t *bytes) {
    for (uint32_t i = 0; i < move->count; i++)
        wg_write_offsets(block, &block->values[move->slots[i]], &wg_uniform,
                         wg_read_element(bytes, move->elements[i]));
}

static void load_span(WgBlock *block, const WgOp *op, const WgSpan *span, void *context) {
    (void)context;
    const WgMove *move = op->detail;
    if (span->mask == block->mask && span->lowest == span->highest &&
        wg_fast_worker(block)->paths.lane_offsets &&
        (span->space == WG_SHARED || move->transfer.order == WG_WEAK))
        load_uniform(block, move, span->memory + span->lowest);
    else if (moves_vectors(block, move, span))
        load_lanes(block, op->detail, span);
    else
        wg_load_by_thread(block, move, span);
    wg_finish_load(block, op, span);
}

static void store_lanes(WgBlock *block, const FastMove *fast, const WgSpan *span) {
    const WgMove *move = &fast->plain;
    const WgMoveLoops *moves = wg_fast_worker(block)->moves;
    WgWarpRun run = {0, wg_warps_end(span->mask->warps)};
    WgWarpsInput sources[WG_MOST_ELEMENTS];
    for (uint32_t i = 0; i < move->count; i++) {
        WgElement element = move->elements[i];
        sources[i] = wg_read_warps(block, &block->values[move->slots[i]], run, element.wide ? 8 : 4);
        if (!fast->is_word_vector)
            moves->store(sources[i].lanes, sources[i].stride, span, element);
    }
    if (fast->is_word_vector)
        moves->store_vectors(sources, span);
}

static void store_span(WgBlock *block, const WgOp *op, const WgSpan *span, void *context) {
    (void)context;
    if (!span->memory)
        return;
    if (moves_vectors(block, op->detail, span))
        store_lanes(block, op->detail, span);
    else
        wg_store_by_thread(block, op->detail, span);
    wg_finish_store(block, op, span);
}

static bool is_store(const WgMove *move) {
    return move->transfer.kind == WG_WRITE;
}

static void run_anywhere(WgBlock *block, const WgOp *op) {
    wg_run_move(block, op, is_store(op->detail) ? store_span : load_span);
}

static void run_load_parameter(WgBlock *block, const WgOp *op) {
    const FastMove *fast = op->detail;
    for (uint32_t i = 0; i < fast->plain.count; i++)
        wg_set_provenance(block, &block->values[fast->plain.slots[i]], WG_NO_PROVENANCE);
    load_uniform(block, &fast->plain, block->worker->grid->parameters.bytes + fast->parameter_offset);
}

// ---- One word a thread ----

INLINE bool needs_no_record(const WgSpan *span) {
    return span->storage ? wg_is_known_defined(span) : wg_is_wholly_written(span->region->written);
}

INLINE void load_words(WgBlock *block, const WgOp *op, const WgSpan *span) {
    const WgMove *move = op->detail;
    WgValue *result = &block->values[move->slots[0]];
    if (!needs_no_record(span) && !wg_footprint_is_defined(block, op, span)) {
        load_span(block, op, span, NULL);
        return;
    }
    wg_set_provenance(block, result, WG_NO_PROVENANCE);
    if (span->lowest == span->highest)
        wg_write_offsets(block, result, &wg_uniform, *(const uint32_t *)(span->memory + span->lowest));
    else
        wg_fast_worker(block)->moves->load_words(wg_open_lanes(block, result), span);
}

INLINE void store_words(WgBlock *block, const WgOp *op, const WgSpan *span) {
    const WgMove *move = op->detail;
    const WgValue *source = &block->values[move->slots[0]];
    if (source->lane_offsets || block->tainted) {
        store_span(block, op, span, NULL);
        return;
    }
    wg_fast_worker(block)->moves->store_words(source->lanes, span);
    if (!needs_no_record(span))
        wg_define_footprint(block, op, span);
}

// `stores` and `words` are constants, here and below.
INLINE void move_span(WgBlock *block, const WgOp *op, const WgSpan *span, bool stores, bool words) {
    if (words)
        (stores ? store_words : load_words)(block, op, span);
    else
        (stores ? store_span : load_span)(block, op, span, NULL);
}

// ---- Shared memory, at an address with lane offsets ----

// Gives the repeat for the caller to run, or runs the access itself.
static WgRepeat *find_unexpected(WgBlock *block, const WgOp *op) {
    WgMoving moving;
    const WgTransfer *transfer = wg_start_move(block, op, &moving);
    WgSpan span;
    if (!wg_shared_span(block, op, transfer, transfer->address, &span)) {
        wg_memo(block, op)->memory.expected = NULL;
        run_anywhere(block, op);
        return NULL;
    }
    WgRepeat *repeat = wg_find_repeat(block, op, transfer, transfer->address, &span);
    if (repeat)
        return repeat;
    if (wg_is_heard(block, WG_SHARED_LANES))
        wg_announce(block, op, transfer, &span, wg_provenance_variable(transfer->address->provenance), NULL);
    block->cluster->changes += is_store(op->detail) && transfer->order != WG_WEAK;
    move_span(block, op, &span, is_store(op->detail), false);
    return NULL;
}

INLINE void run_shared(WgBlock *block, const WgOp *op, bool stores, bool words) {
    const WgMove *move = op->detail;
    WgRepeat *repeat = wg_expected_repeat(block, op, &block->values[move->address]);
    if (!repeat && !(repeat = find_unexpected(block, op)))
        return;
    WgStoring storing = {block, move};
    repeat->span.mask = block->mask;
    if (stores) {
        repeat->event.stored_context = &storing;
        block->cluster->changes += move->transfer.order != WG_WEAK;
    }
    wg_announce_repeat(block, repeat);
    move_span(block, op, &repeat->span, stores, words);
}

static void run_load_shared(WgBlock *block, const WgOp *op) {
    run_shared(block, op, false, false);
}

static void run_store_shared(WgBlock *block, const WgOp *op) {
    run_shared(block, op, true, false);
}

static void run_load_shared_word(WgBlock *block, const WgOp *op) {
    run_shared(block, op, false, true);
}

static void run_store_shared_word(WgBlock *block, const WgOp *op) {
    run_shared(block, op, true, true);
}

// ---- Global memory, likewise ----

INLINE void run_global(WgBlock *block, const WgOp *op, bool stores, bool words) {
    const WgMove *move = op->detail;
    WgSpan span;
    if (!wg_global_span(block, op, &move->transfer, &block->values[move->address], &span)) {
        run_anywhere(block, op);
        return;
    }
    WgMoving moving;
    wg_announce_global(block, op, stores ? wg_start_move(block, op, &moving) : &move->transfer, &span);
    move_span(block, op, &span, stores, words);
}

static void run_load_global(WgBlock *block, const WgOp *op) {
    run_global(block, op, false, false);
}

static void run_store_global(WgBlock *block, const WgOp *op) {
    run_global(block, op, true, false);
}

static void run_load_global_word(WgBlock *block, const WgOp *op) {
    run_global(block, op, false, true);
}

static void run_store_global_word(WgBlock *block, const WgOp *op) {
    run_global(block, op, true, true);
}

// ---- Choosing ----

// Whether it loads a parameter of the kernel by name, and within bounds.
static bool find_parameter(const WgRoutine *routine, FastMove *fast) {
    const WgTransfer *transfer = &fast->plain.transfer;
    if (is_store(&fast->plain) || fast->plain.address < routine->flow.slot_count)
        return false;
    const WgBinding *binding = &routine->bindings[fast->plain.address - routine->flow.slot_count];
    uint64_t offset = binding->value + transfer->offset, size = routine->function->parameter_bytes;
    fast->parameter_offset = (uint32_t)offset;
    return binding->kind == WG_BIND_PARAMETER && offset % transfer->bytes == 0 && offset < size &&
           transfer->bytes <= size - offset;
}

static WgHandler *choose_handler(const WgSpecialising *specialising, FastMove *fast) {
    static WgHandler *const shared[2][2] = {{run_load_shared, run_load_shared_word},
                                            {run_store_shared, run_store_shared_word}};
    static WgHandler *const global[2][2] = {{run_load_global, run_load_global_word},
                                            {run_store_global, run_store_global_word}};
    const WgMove *move = &fast->plain;
    const WgTransfer *transfer = &move->transfer;
    bool words =
        specialising->paths.vectors && move->count == 1 && transfer->bytes == 4 && !move->elements[0].wide;
    if (!specialising->paths.lane_offsets)
        return run_anywhere;
    if (find_parameter(specialising->routine, fast))
        return run_load_parameter;
    if (transfer->space == WG_SHARED)
        return shared[is_store(move)][words];
    bool is_global = transfer->space == WG_GLOBAL || transfer->space == WG_CONST;
    return is_global && transfer->order == WG_WEAK ? global[is_store(move)][words] : run_anywhere;
}

bool wg_specialise_move(const WgSpecialising *specialising, WgOp *op) {
    FastMove *fast = wg_extend_detail(specialising, op, sizeof fast->plain, sizeof *fast);
    if (!fast)
        return false;
    const WgMove *move = &fast->plain;
    fast->is_word_vector = (move->count == 2 || move->count == 4) && wg_moves_words(move);
    wg_set_handler(op, choose_handler(specialising, fast));
    return true;
}
