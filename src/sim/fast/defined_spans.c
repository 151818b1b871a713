#include "sim/fast/defined_spans.h"

#include "sim/machine/definedness/bitmap.h"
#include "sim/machine/definedness/definedness.h"

// Until something undefined is stored, bytes that were defined stay so.
static inline bool is_remembered(const WgOpMemo *memo, const WgSpan *span) {
    return memo->memory.defined == span->footprint && memo->memory.defined_base == span->base &&
           memo->memory.defined_epoch == span->owner->epoch && !span->storage->has_taints;
}

static inline void remember(WgOpMemo *memo, const WgSpan *span) {
    memo->memory.defined = span->footprint;
    memo->memory.defined_base = span->base;
    memo->memory.defined_epoch = span->owner->epoch;
}

static bool bitmap_covers(WgBlock *block, const WgOp *op, const WgSpan *span) {
    const uint64_t *bitmap = span->storage->defined;
    if (bitmap && span->footprint->dense)
        return wg_bitmap_covers(bitmap, wg_span_start(span), wg_span_start(span) + wg_span_length(span));
    if (bitmap && span->footprint->map)
        return wg_fast_worker(block)->moves->covers(bitmap, wg_span_start(span), span->footprint);
    return wg_span_is_defined_by_thread(block, op, span);
}

bool wg_footprint_is_defined(WgBlock *block, const WgOp *op, const WgSpan *span) {
    if (span->space != WG_SHARED || !span->footprint)
        return wg_span_is_defined_by_thread(block, op, span);
    if (wg_is_known_defined(span))
        return true;
    WgOpMemo *memo = wg_memo(block, op);
    if (!is_remembered(memo, span) && !bitmap_covers(block, op, span))
        return false;
    remember(memo, span);
    if (span->repeat) {
        span->repeat->defined.version = span->storage->has_taints ? 0 : span->storage->version;
        span->repeat->defined.epoch = span->owner->epoch;
    }
    return true;
}

static void cover(WgBlock *block, const WgOp *op, const WgSpan *span) {
    const WgFootprint *footprint = span->footprint;
    if (footprint->dense) {
        wg_define(wg_location_in(span, span->memory + span->lowest), wg_span_length(span));
    } else if (footprint->map && span->storage) {
        wg_change_version(span->storage);
        wg_fast_worker(block)->moves->cover(span->storage->defined, wg_span_start(span), footprint);
    } else {
        wg_define_span_by_thread(block, op, span);
    }
}

static void define_repeat(WgBlock *block, const WgOp *op, const WgSpan *span) {
    WgStorage *storage = span->storage;
    WgRepeat *repeat = span->repeat;
    uint64_t before = storage->version;
    if (repeat->defined.before != before && wg_footprint_is_defined(block, op, span))
        return;
    cover(block, op, span);
    if (repeat->defined.before == before)
        storage->version = repeat->defined.after;
    repeat->defined.before = before;
    repeat->defined.after = storage->version;
    repeat->defined.epoch = span->owner->epoch;
}

void wg_define_footprint(WgBlock *block, const WgOp *op, const WgSpan *span) {
    const WgStorage *storage = span->storage;
    if (!span->footprint || (storage && (storage->has_taints || !storage->defined))) {
        wg_define_span_by_thread(block, op, span);
    } else if (!storage) {
        cover(block, op, span);
    } else if (span->repeat) {
        define_repeat(block, op, span);
    } else if (!is_remembered(wg_memo(block, op), span)) {
        remember(wg_memo(block, op), span);
        cover(block, op, span);
    }
}
