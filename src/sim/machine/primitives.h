// The few loops and look-ups that all handlers share. The plain ones are their reference versions; a
// specialiser may put others in the program's table, which speeds up the handlers that it leaves in place.
#pragma once

#include "sim/machine/registers/value.h"

struct WgBlock;
struct WgOp;
struct WgSpan;
struct WgMemoryVisit;

typedef struct WgLaneLoops {
    // lanes = base + offsets, in the given warps.
    void (*fill)(void *lanes, bool wide, const uint32_t *offsets, uint64_t base, uint32_t warps);
    // The same for the threads of a mask alone.
    void (*blend_offsets)(void *lanes, bool wide, const uint32_t *offsets, uint64_t base, const WgMask *mask);
    void (*splat)(void *warp, bool wide, uint64_t value);
    // offsets = from + thread * stride, in the given warps.
    void (*stagger)(uint32_t *offsets, const uint32_t *from, uint32_t stride, uint32_t warps);
    // Parts `mask` by `truth ^ flip`. `no` may be `mask` itself.
    void (*split)(const WgMask *mask, const uint32_t *truth, uint32_t flip, WgMask *yes, WgMask *no);
} WgLaneLoops;

extern const WgLaneLoops wg_plain_loops;

typedef struct WgPrimitives {
    WgLaneLoops loops;
    // As wg_span_is_defined and wg_define_span.
    bool (*span_is_defined)(struct WgBlock *block, const struct WgOp *op, const struct WgSpan *span);
    void (*define_span)(struct WgBlock *block, const struct WgOp *op, const struct WgSpan *span);

    // These two are NULL in a plain program.
    // Lasting lane offsets with these values, or NULL. There is one for each lane of the block, and the first
    // is 0.
    const WgLaneOffsets *(*intern)(struct WgBlock *block, const uint32_t *offsets);
    // Tries to make one span of all the threads, with no look at each. False, with nothing done, if it
    // cannot.
    bool (*visit_together)(const struct WgMemoryVisit *visit);
} WgPrimitives;
