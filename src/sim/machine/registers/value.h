// One register of a whole block. It is either an array of lanes, or `base + lane_offsets->by_thread[thread]`,
// where the offsets are shared by all registers and blocks that vary from thread to thread in the same way.
// The plain executor reads any such value, but makes only uniform ones.
#pragma once

#include "analysis/flow/flow.h"
#include "sim/events.h"

// A predicate's are its lane bits, a word for each warp.
typedef struct WgLaneOffsets {
    const uint32_t *by_thread; // signed; thread 0 has 0
    int32_t lowest, highest;
    uint32_t bits; // set in some offset
    uint32_t words;
    uint64_t hash;
    uint64_t number; // WgAccess.lane offsets
    bool rises;      // no thread's offset is below that of the one before
    // The fast paths work this out at the first access. It may stay NULL.
    bool has_planned_windows;
    const struct WgWindows *windows;
} WgLaneOffsets;

// The lane offsets of a value that is the same in all threads.
extern const WgLaneOffsets wg_uniform;

// The variable from which a value derives: for a shared one, 1 + its index in the placement.
typedef uint16_t WgProvenance;
enum {
    WG_NO_PROVENANCE = 0,
    WG_FIRST_LOCAL_PROVENANCE = 0x8000, // from here on, local arrays: see provenance/provenance.h
    WG_AMBIGUOUS_PROVENANCE = 0xfffe,   // from the distance between two variables: it may point into any
    WG_MIXED_PROVENANCE = 0xffff,       // see `provenances`
};

// Which bits of one thread's value are undefined, and the load that first read them
// (definedness/definedness.h).
typedef struct WgTaint {
    uint64_t bits, source;
} WgTaint;

enum { WG_CARRIED = 1 }; // in a source: the bytes are from global or local memory, and have only been moved

// The taint of a result in which `bits` are computed from undefined ones.
static inline WgTaint wg_computed(uint64_t bits, WgTaint cause) {
    return (WgTaint){bits, cause.source & ~(uint64_t)WG_CARRIED};
}

// The first keeps the blame, unless it is carried and the second is not.
static inline WgTaint wg_join_taints(WgTaint first, WgTaint second) {
    bool blames_second = !first.bits || (second.bits && first.source & ~second.source & WG_CARRIED);
    return (WgTaint){first.bits | second.bits, blames_second ? second.source : first.source};
}

typedef struct WgValue {
    const WgLaneOffsets *lane_offsets; // NULL: see `lanes`
    uint64_t base;
    void *lanes; // by thread: uint32_t or uint64_t. For a predicate, a uint32_t of lane bits for each warp.
    uint32_t filled; // with lane offsets: the warps of `lanes` that hold the value as well
    uint32_t slot;
    WgProvenance provenance;
    uint8_t slot_class; // a WgSlotClass
    uint8_t splat_size; // when not 0, `splat` holds a warp of the uniform value in lanes of this size
    uint32_t tainted;   // the warps that have undefined lanes
    void *splat;
    WgProvenance *provenances; // by thread; allocated when first needed
    WgTaint *taints;           // likewise; valid in tainted warps
} WgValue;

static inline bool wg_is_uniform(const WgValue *value) {
    return value->lane_offsets == &wg_uniform;
}

// The lanes of `warp` in which a predicate is true.
static inline uint32_t wg_truth(const WgValue *value, uint32_t warp) {
    if (!value->lane_offsets)
        return ((const uint32_t *)value->lanes)[warp];
    return value->lane_offsets->by_thread[warp] ^ -(uint32_t)(value->base & 1);
}

// A register of 8 or 16 bits may hold anything above them, and a literal is 64 bits wide.
static inline uint64_t wg_lane(const WgValue *value, uint32_t thread) {
    if (value->slot_class == WG_SLOT_PREDICATE)
        return wg_truth(value, thread / WG_WARP_SIZE) >> thread % WG_WARP_SIZE & 1;
    bool wide = value->slot_class == WG_SLOT_WIDE;
    if (!value->lane_offsets)
        return wide ? ((const uint64_t *)value->lanes)[thread] : ((const uint32_t *)value->lanes)[thread];
    uint64_t sum = value->base + (uint64_t)(int32_t)value->lane_offsets->by_thread[thread];
    return wide ? sum : (uint32_t)sum;
}

// Only after wg_open.
static inline void wg_set_lane(WgValue *value, uint32_t thread, uint64_t bits) {
    if (value->slot_class == WG_SLOT_WIDE) {
        ((uint64_t *)value->lanes)[thread] = bits;
    } else if (value->slot_class == WG_SLOT_NARROW) {
        ((uint32_t *)value->lanes)[thread] = (uint32_t)bits;
    } else {
        uint32_t *word = (uint32_t *)value->lanes + thread / WG_WARP_SIZE, lane = thread % WG_WARP_SIZE;
        *word = (*word & ~(1u << lane)) | (uint32_t)(bits & 1) << lane;
    }
}

static inline WgProvenance wg_provenance(const WgValue *value, uint32_t thread) {
    return value->provenance == WG_MIXED_PROVENANCE ? value->provenances[thread] : value->provenance;
}

// A provenance as events give it.
static inline uint16_t wg_provenance_variable(WgProvenance provenance) {
    return provenance == WG_NO_PROVENANCE || provenance >= WG_FIRST_LOCAL_PROVENANCE ? WG_NO_VARIABLE
                                                                                     : provenance - 1;
}

static inline WgTaint wg_taint(const WgValue *value, uint32_t thread) {
    return value->tainted >> thread / WG_WARP_SIZE & 1 ? value->taints[thread] : (WgTaint){0};
}
