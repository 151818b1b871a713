#include "sim/fast/repeats.h"

#include "base/hash.h"

// More would not stay in the processor's cache.
enum { MOST_REPEATS = 4096, MOST_FOR_AN_INSTRUCTION = 256 };

static bool same_access(const void *item, const void *key) {
    const WgRepeat *a = item, *b = key;
    return a->op == b->op && a->base == b->base && a->provenance == b->provenance &&
           a->span.footprint == b->span.footprint && a->span.owner == b->span.owner;
}

static WgRepeat *make_repeat(WgBlock *block, const WgTransfer *transfer, const WgRepeat *key, uint64_t hash) {
    WgOffsetPool *pool = &wg_fast_worker(block)->pool;
    WgRepeat *repeat = wg_pool_keep(pool, key, sizeof *key);
    if (!repeat || !wg_pool_table_add(&pool->repeats, hash, repeat))
        return NULL;
    repeat->next = repeat;
    repeat->span.mask = &repeat->span.footprint->mask;
    repeat->span.repeat = repeat;
    repeat->event = wg_access_event(block, key->op, transfer, &repeat->span,
                                    wg_provenance_variable(key->provenance), NULL);
    repeat->event.slot = repeat->slot;
    return repeat;
}

WgRepeat *wg_find_repeat(WgBlock *block, const WgOp *op, const WgTransfer *transfer, const WgValue *address,
                         const WgSpan *span) {
    WgOffsetPool *pool = &wg_fast_worker(block)->pool;
    WgOpMemo *memo = wg_memo(block, op);
    if (memo->memory.new_repeats > MOST_FOR_AN_INSTRUCTION)
        return NULL;
    WgRepeat key = {.op = op,
                    .base = address->base,
                    .lane_offsets = address->lane_offsets,
                    .provenance = address->provenance,
                    .span = *span};
    uint64_t hash =
        wg_hash_mix(span->footprint->number << 32 ^ (uintptr_t)block, (uintptr_t)op << 16 ^ key.base);
    WgRepeat *repeat = (WgRepeat *)wg_pool_table_find(&pool->repeats, hash, same_access, &key);
    if (!repeat) {
        memo->memory.new_repeats++;
        repeat = pool->repeats.count < MOST_REPEATS ? make_repeat(block, transfer, &key, hash) : NULL;
    }
    if (repeat && memo->memory.repeat)
        memo->memory.repeat->next = repeat;
    memo->memory.expected = repeat ? repeat->next : NULL;
    return memo->memory.repeat = repeat;
}
