// One register of a whole block. It is either an array of lanes, or `base + shape->offsets[thread]`, where
// the shape is shared by all registers and blocks that vary from thread to thread in the same way
// (fast/shapes.h).
#pragma once

#include "analysis/flow/flow.h"
#include "sim/events.h"

// The offsets of a predicate's shape are its lane bits, a word for each warp.
typedef struct WgShape {
    const uint32_t *offsets; // signed; thread 0 has 0
    int32_t lowest, highest;
    uint32_t bits; // set in some offset
    uint32_t words;
    uint64_t hash;
    uint64_t number; // WgSharedAccess.shape
    bool rises;      // no thread's offset is below that of the one before
    // For storing words, under any mask: one for each eight threads, or NULL. The most halves that one uses.
    const struct WgStoreWindow *store_windows;
    uint32_t window_halves;
} WgShape;

// Instructions with more inputs than this get no shapes.
enum { WG_SHAPED_INPUTS = 4 };

// The shape of a value that is the same in all threads.
extern const WgShape wg_uniform;

// The variable from which a value derives: for a shared one, 1 + its index in the placement.
typedef uint16_t WgOrigin;
enum {
    WG_NO_ORIGIN = 0,
    WG_FIRST_LOCAL_ORIGIN = 0x8000, // from here on, local arrays: see memory/provenance.h
    WG_AMBIGUOUS_ORIGIN = 0xfffe,   // from the distance between two variables: it may point into any
    WG_MIXED_ORIGIN = 0xffff,       // see `origins`
};

// Which bits of one thread's value are undefined, and the load that first read them (memory/taint.h).
typedef struct WgTaint {
    uint64_t bits, source;
} WgTaint;

typedef struct WgValue {
    const WgShape *shape; // NULL: see `lanes`
    uint64_t base;
    void *lanes; // by thread: uint32_t or uint64_t. For a predicate, a uint32_t of lane bits for each warp.
    uint32_t filled; // with a shape: the warps of `lanes` that hold the value as well
    uint32_t slot;
    WgOrigin origin;
    uint8_t slot_class; // a WgSlotClass
    uint8_t splat_size; // when not 0, `splat` holds a warp of the uniform value in lanes of this size
    uint32_t tainted;   // the warps that have undefined lanes
    void *splat;
    WgOrigin *origins; // by thread; allocated when first needed
    WgTaint *taints;   // likewise; valid in tainted warps
} WgValue;

static inline bool wg_is_uniform(const WgValue *value) {
    return value->shape == &wg_uniform;
}

// The lanes of `warp` in which a predicate is true.
static inline uint32_t wg_truth(const WgValue *value, uint32_t warp) {
    if (!value->shape)
        return ((const uint32_t *)value->lanes)[warp];
    return value->shape->offsets[warp] ^ -(uint32_t)(value->base & 1);
}

// A register of 8 or 16 bits may hold anything above them, and a literal is 64 bits wide.
static inline uint64_t wg_lane(const WgValue *value, uint32_t thread) {
    if (value->slot_class == WG_SLOT_PREDICATE)
        return wg_truth(value, thread / WG_WARP_SIZE) >> thread % WG_WARP_SIZE & 1;
    bool wide = value->slot_class == WG_SLOT_WIDE;
    if (!value->shape)
        return wide ? ((const uint64_t *)value->lanes)[thread] : ((const uint32_t *)value->lanes)[thread];
    uint64_t sum = value->base + (uint64_t)(int32_t)value->shape->offsets[thread];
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

static inline WgOrigin wg_origin(const WgValue *value, uint32_t thread) {
    return value->origin == WG_MIXED_ORIGIN ? value->origins[thread] : value->origin;
}

// An origin as events give it.
static inline uint16_t wg_origin_variable(WgOrigin origin) {
    return origin == WG_NO_ORIGIN || origin >= WG_FIRST_LOCAL_ORIGIN ? WG_NO_VARIABLE : origin - 1;
}

static inline WgTaint wg_taint(const WgValue *value, uint32_t thread) {
    return value->tainted >> thread / WG_WARP_SIZE & 1 ? value->taints[thread] : (WgTaint){0};
}
