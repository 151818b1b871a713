// Where each register is live, found for one register at a time by walking back from its reads. The work is
// proportional to the answer, so a long kernel with many short-lived registers costs little.
#pragma once

#include "analysis/flow/analysis.h"

// For each key, a list of indices.
typedef struct WgIndexLists {
    uint32_t *start; // one more than there are keys
    uint32_t *items;
} WgIndexLists;

typedef struct WgLiveness {
    WgGraph graph;
    WgIndexLists reads, overwrites; // by register: steps, in order; a guarded write is no overwrite
    uint32_t *born;                 // by register: the first step that a value written to it can reach

    // The answer for the latest register: the blocks at whose end it is live.
    WgIndices live_out;
    uint32_t first_live; // the earliest start of a block at which it is live, or WG_NOWHERE

    uint32_t walk; // marks that equal it belong to the latest register
    uint32_t *out_mark, *in_mark, *overwrite_mark, *first_overwrite;
} WgLiveness;

bool wg_liveness_prepare(WgLiveness *liveness, WgAnalysis *analysis);
void wg_liveness_walk(WgLiveness *liveness, uint32_t reg);

static inline uint32_t wg_liveness_block(const WgLiveness *liveness, uint32_t step) {
    return wg_block_index(&liveness->graph, liveness->graph.block_of[step]);
}
