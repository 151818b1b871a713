#include "sim/fast/fast.h"

#include "isa/tensor/product.h"
#include "sim/fast/collectives.h"
#include "sim/fast/symbolic.h"
#include "sim/ops/matrix/product.h"

static bool specialise_op(const WgSpecialising *specialising, WgOp *op) {
    switch (op->kind) {
    case WG_KIND_ARITHMETIC: return wg_specialise_arithmetic(specialising, op);
    case WG_KIND_WARP: wg_specialise_warp_op(specialising, op); return true;
    case WG_KIND_PRODUCT:
        if (specialising->vectors)
            wg_mma_vectorise(&((WgProduct *)op->detail)->mma, specialising->level);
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

static bool specialise(WgProgram *program, unsigned fast_paths, WgError *error) {
    WgSpecialising specialising = {.program = program,
                                   .vectors = fast_paths & WG_FAST_VECTORS,
                                   .lane_offsets = fast_paths & WG_FAST_LANE_OFFSETS,
                                   .level = fast_paths & WG_FAST_VECTORS ? wg_simd_level() : WG_SIMD_PORTABLE,
                                   .error = error};
    program->warps_run_together = fast_paths & WG_FAST_GROUPS;
    if (!specialising.vectors && !specialising.lane_offsets)
        return true;
    for (uint32_t i = 0; i < program->module->function_count; i++) {
        const WgRoutine *routine = specialising.routine = program->routine_of[i];
        if (routine && !(specialise_ops(&specialising, routine->fixed_ops, routine->flow.fixed_count) &&
                         specialise_ops(&specialising, routine->ops, routine->flow.step_count)))
            return false;
    }
    return true;
}

const WgSpecialiser wg_fast_specialiser = {.specialise = specialise};
