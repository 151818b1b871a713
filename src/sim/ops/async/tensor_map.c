// tensormap.replace and tensormap.cp_fenceproxy: kernels that make or edit their own tensor maps.
#include "sim/ops/async/async.h"

typedef struct Replacement {
    WgMapField field;
    unsigned axis;
} Replacement;

static WgLocation locate_map(WgBlock *block, const WgOp *op, unsigned operand, uint32_t thread,
                             WgSpace space) {
    WgExtent extent = wg_operand_extent(block, op, operand, thread, space, operand ? WG_READ : WG_WRITE);
    extent.bytes = WG_TENSOR_MAP_BYTES;
    extent.alignment = 64;
    return wg_locate(block, op, thread, extent);
}

static void run_replace(WgBlock *block, const WgOp *op) {
    const Replacement *replacement = op->detail;
    const WgValue *value = wg_operand(block, op, op->instruction->operand_count - 1, 0);
    if (block->tainted)
        wg_check_use(block, op, WG_USE_ADDRESS, value, UINT64_MAX, block->mask);
    WG_EACH_THREAD (thread, block->mask) {
        WgLocation location = locate_map(block, op, 0, thread, op->instruction->space);
        if (!location.memory)
            continue;
        WgTensorMap map;
        memcpy(&map, location.memory, sizeof map);
        wg_tensor_map_replace(&map, replacement->field, replacement->axis, wg_lane(value, thread));
        memcpy(location.memory, &map, sizeof map);
    }
}

// The whole warp makes one copy.
static void run_publish(WgBlock *block, const WgOp *op) {
    WG_EACH_BIT (warp, block->mask->warps) {
        uint32_t thread = warp * WG_WARP_SIZE + __builtin_ctz(block->mask->lanes[warp]);
        WgLocation target = locate_map(block, op, 0, thread, WG_GLOBAL),
                   source = locate_map(block, op, 1, thread, WG_SHARED);
        if (!target.memory || !source.memory)
            continue;
        wg_copy_out(block, op, thread, target, source, WG_TENSOR_MAP_BYTES, false);
        memcpy(target.memory, source.memory, WG_TENSOR_MAP_BYTES);
    }
}

bool wg_decode_tensor_map(WgDecoder *decoder, WgOp *op) {
    static const WgModifier names[] = {[WG_MAP_ADDRESS] = WG_MOD_GLOBAL_ADDRESS,
                                       [WG_MAP_RANK] = WG_MOD_RANK,
                                       [WG_MAP_BOX] = WG_MOD_BOX_DIM,
                                       [WG_MAP_SIZE] = WG_MOD_GLOBAL_DIM,
                                       [WG_MAP_STRIDE] = WG_MOD_GLOBAL_STRIDE,
                                       [WG_MAP_STEP] = WG_MOD_ELEMENT_STRIDE,
                                       [WG_MAP_ELEMENT] = WG_MOD_ELEMTYPE,
                                       [WG_MAP_INTERLEAVE] = WG_MOD_INTERLEAVE_LAYOUT,
                                       [WG_MAP_SWIZZLE] = WG_MOD_SWIZZLE_MODE,
                                       [WG_MAP_FILL] = WG_MOD_FILL_MODE};
    const WgInstruction *instruction = op->instruction;
    if (wg_instruction_is(instruction, WG_OP_TENSORMAP_CP_FENCEPROXY)) {
        op->handler = run_publish;
        op->collective_warps = 1;
        return true;
    }
    Replacement *replacement = wg_decode_detail(decoder, op, sizeof *replacement);
    if (!replacement)
        return false;
    while (replacement->field < WG_COUNT(names) &&
           !wg_instruction_has(instruction, names[replacement->field]))
        replacement->field++;
    uint64_t axis = instruction->operand_count == 3 ? instruction->operands[1].value : 0;
    replacement->axis = axis;
    op->handler = run_replace;
    return (replacement->field < WG_COUNT(names) && axis < WG_TENSOR_MAX_RANK) ||
           wg_decode_refuse(decoder, op);
}
