// What the fast paths keep in each worker.
#pragma once

#include "sim/fast/loops.h"
#include "sim/fast/moves.h"

typedef struct WgFastPaths {
    bool vectors, lane_offsets; // those that are on; at least one is
    WgSimdLevel level;
} WgFastPaths;

typedef struct WgFastWorker {
    WgFastPaths paths;
    const WgVectorLoops *loops;
    const WgMoveLoops *moves;
    WgOffsetPool pool;
    uint32_t fetched[64]; // see wg_fetch_ahead
    WgOpMemo memos[];     // by the op's index
} WgFastWorker;

static inline WgFastWorker *wg_fast_worker(const WgBlock *block) {
    return block->tiers[WG_TIER_FAST];
}

static inline WgOpMemo *wg_memo(const WgBlock *block, const WgOp *op) {
    return &wg_fast_worker(block)->memos[op->index];
}
