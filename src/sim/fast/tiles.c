#include "sim/fast/tiles.h"

#include "sim/fast/state.h"
#include "sim/ops/matrix/transfer.h"

#include <stdlib.h>

// NULL if they would not fit.
static const WgLaneOffsets *address_offsets(WgBlock *block, const WgOp *op, const WgLaneOffsets *tiles,
                                            int64_t stride) {
    const int32_t reach = 1 << 30;
    if (llabs(stride) >= reach / 64 || tiles->lowest <= -reach || tiles->highest >= reach)
        return NULL;
    WgOffsetPool *pool = &wg_fast_worker(block)->pool;
    WgOffsetAnswer answer = {
        .query = {.operation = (uintptr_t)op, .lane_offsets = {tiles}, .bases = {stride}}};
    const WgOffsetAnswer *known = wg_pool_recall(pool, &answer.query);
    if (known)
        return known->lane_offsets;
    const WgFragmentOp *form = op->detail;
    uint32_t offsets[WG_MAX_THREADS];
    for (uint32_t thread = 0; thread < pool->lane_count; thread++)
        offsets[thread] = tiles->by_thread[thread] +
                          wg_tile_distance(form->plan.lane_places[thread % WG_WARP_SIZE], stride);
    answer.lane_offsets = wg_intern_offsets(pool, offsets);
    wg_pool_remember(pool, &answer);
    return answer.lane_offsets;
}

void wg_specialise_tile_transfer(const WgSpecialising *specialising, WgOp *op) {
    if (specialising->paths.lane_offsets)
        ((WgFragmentOp *)op->detail)->address_offsets = address_offsets;
}
