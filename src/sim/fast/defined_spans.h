// Whether a span is defined, and defining it, by its footprint and by what is remembered of it.
// machine/definedness/memory.c has the reference versions.
#pragma once

#include "sim/fast/repeats.h"

// Whether bytes that were defined in that version of the bitmap, or in the block of that epoch, still are. If
// so, the epoch becomes the owner's.
static inline bool wg_stays_defined(const WgStorage *storage, const WgBlock *owner, uint64_t version,
                                    uint64_t *epoch) {
    if (storage->has_taints || (version != storage->version && *epoch != owner->epoch))
        return false;
    *epoch = owner->epoch;
    return true;
}

// For shared memory; false says nothing.
static inline bool wg_is_known_defined(const WgSpan *span) {
    WgRepeat *repeat = span->repeat;
    return repeat &&
           wg_stays_defined(span->storage, span->owner, repeat->defined.version, &repeat->defined.epoch);
}

// The primitives.
bool wg_footprint_is_defined(WgBlock *block, const WgOp *op, const WgSpan *span);
void wg_define_footprint(WgBlock *block, const WgOp *op, const WgSpan *span);
