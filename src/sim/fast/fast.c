#include "sim/fast/fast.h"

#include "isa/tensor/product.h"
#include "sim/fast/accesses.h"
#include "sim/fast/atomics.h"
#include "sim/fast/collectives.h"
#include "sim/fast/defined_spans.h"
#include "sim/fast/matrices.h"
#include "sim/fast/spans.h"
#include "sim/fast/symbolic.h"
#include "sim/fast/tiles.h"
#include "sim/ops/matrix/product.h"

static bool specialise_op(const WgSpecialising *specialising, WgOp *op) {
    switch (op->kind) {
    case WG_KIND_ARITHMETIC: return wg_specialise_arithmetic(specialising, op);
    case WG_KIND_MOVE: return wg_specialise_move(specialising, op);
    case WG_KIND_ATOMIC: return wg_specialise_atomic(specialising, op);
    case WG_KIND_TILE: wg_specialise_tile_transfer(specialising, op); return true;
    case WG_KIND_MATRIX_LOAD: wg_specialise_matrix_load(specialising, op); return true;
    case WG_KIND_WARP: wg_specialise_warp_op(specialising, op); return true;
    case WG_KIND_PRODUCT:
        if (specialising->paths.vectors)
            wg_mma_vectorise(&((WgProduct *)op->detail)->mma, specialising->paths.level);
        return true;
    default: return true;
    }
}

static bool specialise_ops(const WgSpecialising *specialising, WgOp *ops, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (!specialise_op(specialising, &ops[i]))
            return false;
    return true;
}

static const WgLaneOffsets *intern(WgBlock *block, const uint32_t *offsets) {
    return wg_intern_offsets(&wg_fast_worker(block)->pool, offsets);
}

static void replace_primitives(WgPrimitives *primitives, WgFastPaths paths) {
    primitives->visit_together = wg_visit_together;
    if (paths.vectors)
        primitives->loops = WG_SIMD_AT(wg_vector_loops, paths.level)->primitives;
    if (paths.lane_offsets) {
        primitives->intern = intern;
        primitives->span_is_defined = wg_footprint_is_defined;
        primitives->define_span = wg_define_footprint;
    }
}

static bool specialise(WgProgram *program, unsigned fast_paths, WgError *error) {
    WgFastPaths paths = {.vectors = fast_paths & WG_FAST_VECTORS,
                         .lane_offsets = fast_paths & WG_FAST_LANE_OFFSETS,
                         .level = fast_paths & WG_FAST_VECTORS ? wg_simd_level() : WG_SIMD_PORTABLE};
    program->warps_run_together = fast_paths & WG_FAST_GROUPS;
    if (!paths.vectors && !paths.lane_offsets)
        return true;
    program->tiers[WG_TIER_FAST] = wg_arena_copy(&program->arena, &paths, 1, sizeof paths);
    if (!program->tiers[WG_TIER_FAST])
        return wg_out_of_memory(error);
    replace_primitives(&program->primitives, paths);
    WgSpecialising specialising = {.program = program, .paths = paths, .error = error};
    for (uint32_t i = 0; i < program->module->function_count; i++) {
        const WgRoutine *routine = specialising.routine = program->routine_of[i];
        if (routine && !(specialise_ops(&specialising, routine->fixed_ops, routine->flow.fixed_count) &&
                         specialise_ops(&specialising, routine->ops, routine->flow.step_count)))
            return false;
    }
    return true;
}

static bool open_worker(WgWorker *worker) {
    const WgFastPaths *paths = worker->program->tiers[WG_TIER_FAST];
    if (!paths)
        return true;
    WgFastWorker *fast = worker->tiers[WG_TIER_FAST] =
        wg_arena_alloc(&worker->arena, 1, sizeof *fast + worker->program->op_count * sizeof *fast->memos);
    if (!fast)
        return false;
    fast->paths = *paths;
    fast->loops = WG_SIMD_AT(wg_vector_loops, paths->level);
    fast->moves = WG_SIMD_AT(wg_move_loops, paths->level);
    fast->pool = (WgOffsetPool){.lane_count = wg_mask_count(&worker->all_lanes),
                                .window_lanes = fast->moves->window_lanes,
                                .loops = fast->loops};
    return true;
}

static void close_worker(WgWorker *worker) {
    WgFastWorker *fast = worker->tiers[WG_TIER_FAST];
    if (fast)
        wg_pool_free(&fast->pool);
}

const WgSpecialiser wg_fast_specialiser = {
    .specialise = specialise, .open_worker = open_worker, .close_worker = close_worker};
