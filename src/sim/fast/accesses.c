// ld and st at addresses that have lane offsets. The commonest move one word a thread, and have handlers of
// their own.
#include "sim/fast/repeats.h"
#include "sim/fast/spans.h"
#include "sim/machine/op.h"
#include "sim/ops/memory/load_store.h"

#define INLINE static inline __attribute__((always_inline))

// ---- One word a thread ----

INLINE void load_words(WgBlock *block, const WgOp *op, const WgSpan *span) {
    const WgMove *move = op->detail;
    WgValue *result = &block->values[move->slots[0]];
    if (span->storage && !wg_is_known_defined(span)) {
        wg_load_span(block, op, span, NULL);
        return;
    }
    wg_set_provenance(block, result, WG_NO_PROVENANCE);
    if (span->lowest == span->highest)
        wg_write_offsets(block, result, &wg_uniform, *(const uint32_t *)(span->memory + span->lowest));
    else
        block->worker->moves->load_words(wg_open_lanes(block, result), span,
                                         wg_is_live_in_others(block, result));
}

INLINE void store_words(WgBlock *block, const WgOp *op, const WgSpan *span) {
    const WgMove *move = op->detail;
    const WgValue *source = &block->values[move->slots[0]];
    if (source->lane_offsets || block->tainted) {
        wg_store_span(block, op, span, NULL);
        return;
    }
    block->worker->moves->store_words(source->lanes, span);
    if (span->storage && !wg_is_known_defined(span))
        wg_define_span(block, op, span);
}

// `stores` and `words` are constants, here and below.
INLINE void move_span(WgBlock *block, const WgOp *op, const WgSpan *span, bool stores, bool words) {
    if (words)
        (stores ? store_words : load_words)(block, op, span);
    else
        (stores ? wg_store_span : wg_load_span)(block, op, span, NULL);
}

// ---- Shared memory ----

// Gives the repeat for the caller to run, or runs the access itself.
static WgRepeat *find_unexpected(WgBlock *block, const WgOp *op) {
    const WgMove *move = op->detail;
    const WgValue *address = &block->values[move->address];
    bool stores = move->transfer.kind == WG_WRITE;
    WgSpan span;
    if (!wg_shared_span(block, op, &move->transfer, address, &span)) {
        block->memos[op->index].memory.expected = NULL;
        (stores ? wg_run_store : wg_run_load)(block, op);
        return NULL;
    }
    WgTransfer transfer = move->transfer;
    transfer.stored_context = &(WgStoring){block, move};
    WgRepeat *repeat = wg_find_repeat(block, op, &transfer, address, &span);
    if (repeat)
        return repeat;
    if (wg_is_heard(block, WG_SHARED_LANES))
        wg_announce(block, op, &transfer, &span, wg_provenance_variable(address->provenance), NULL);
    block->cluster->changes += stores && transfer.order != WG_WEAK;
    move_span(block, op, &span, stores, false);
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

// ---- Global memory ----

INLINE void run_global(WgBlock *block, const WgOp *op, bool stores, bool words) {
    const WgMove *move = op->detail;
    WgSpan span;
    if (!wg_global_span(block, op, &move->transfer, &block->values[move->address], &span)) {
        (stores ? wg_run_store : wg_run_load)(block, op);
        return;
    }
    if (stores) {
        WgTransfer transfer = move->transfer;
        transfer.stored_context = &(WgStoring){block, move};
        wg_announce_global(block, op, &transfer, &span);
    } else {
        wg_announce_global(block, op, &move->transfer, &span);
    }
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

WgHandler *wg_choose_fast_access(const WgMove *move) {
    static WgHandler *const shared[2][2] = {{run_load_shared, run_load_shared_word},
                                            {run_store_shared, run_store_shared_word}};
    static WgHandler *const global[2][2] = {{run_load_global, run_load_global_word},
                                            {run_store_global, run_store_global_word}};
    const WgTransfer *transfer = &move->transfer;
    bool stores = transfer->kind == WG_WRITE;
    bool words = move->vectors && move->count == 1 && transfer->bytes == 4 && !move->elements[0].wide;
    if (transfer->space == WG_SHARED)
        return shared[stores][words];
    bool is_global = transfer->space == WG_GLOBAL || transfer->space == WG_CONST;
    return is_global && transfer->order == WG_WEAK ? global[stores][words] : NULL;
}
