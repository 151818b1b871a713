// Whether a span is defined, and defining it, by its footprint and by what is remembered of it.
// machine/definedness/memory.c has the reference versions.
#pragma once

#include "sim/fast/repeats.h"

// For shared memory; false says nothing.
static inline bool wg_is_known_defined(const WgSpan *span) {
    WgRepeat *repeat = span->repeat;
    if (!repeat || span->storage->has_taints ||
        (repeat->defined.version != span->storage->version && repeat->defined.epoch != span->owner->epoch))
        return false;
    repeat->defined.epoch = span->owner->epoch;
    return true;
}

// The primitives.
bool wg_footprint_is_defined(WgBlock *block, const WgOp *op, const WgSpan *span);
void wg_define_footprint(WgBlock *block, const WgOp *op, const WgSpan *span);
