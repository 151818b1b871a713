// Decodes bulk copies, and what other asynchronous instructions share with them.
#include "sim/ops/async/bulk.h"

WgReduction wg_decode_reduction(const WgInstruction *instruction) {
    static const WgModifier names[] = {
        [WG_REDUCE_ADD] = WG_MOD_ADD, [WG_REDUCE_MIN] = WG_MOD_MIN, [WG_REDUCE_MAX] = WG_MOD_MAX,
        [WG_REDUCE_INC] = WG_MOD_INC, [WG_REDUCE_DEC] = WG_MOD_DEC, [WG_REDUCE_AND] = WG_MOD_AND,
        [WG_REDUCE_OR] = WG_MOD_OR,   [WG_REDUCE_XOR] = WG_MOD_XOR};
    for (WgReduction reduction = WG_REDUCE_ADD; reduction < WG_COUNT(names); reduction++)
        if (wg_instruction_has(instruction, names[reduction]))
            return reduction;
    return WG_REDUCE_NONE;
}

WgTensorElement wg_element_of(WgType type) {
    switch (type) {
    case WG_B32:
    case WG_U32: return WG_TENSOR_U32;
    case WG_S32: return WG_TENSOR_S32;
    case WG_B64:
    case WG_U64: return WG_TENSOR_U64;
    case WG_S64: return WG_TENSOR_S64;
    case WG_F16: return WG_TENSOR_F16;
    case WG_BF16: return WG_TENSOR_BF16;
    case WG_F32: return WG_TENSOR_F32;
    case WG_F64: return WG_TENSOR_F64;
    default: return WG_TENSOR_U8;
    }
}

bool wg_decode_bulk(WgDecoder *decoder, WgOp *op) {
    const WgInstruction *instruction = op->instruction;
    WgBulk *bulk = wg_decode_detail(decoder, op, sizeof *bulk);
    if (!bulk)
        return false;
    bool is_tensor = wg_instruction_does(instruction, WG_READS_TENSOR_MAP);
    bulk->reduction = wg_decode_reduction(instruction);
    bulk->element = wg_element_of(instruction->types[0]);
    bulk->to_shared = instruction->space != WG_GLOBAL;
    bulk->from_shared = !bulk->to_shared || !wg_instruction_has(instruction, WG_MOD_GLOBAL);
    bulk->ignores_ends = wg_instruction_has(instruction, WG_MOD_IGNORE_OOB);
    bulk->is_masked = wg_instruction_has(instruction, WG_MOD_CP_MASK);
    bulk->mbarrier_operand = is_tensor ? 2 : bulk->ignores_ends ? 5 : 3;
    bulk->multicasts = wg_instruction_has(instruction, WG_MOD_MULTICAST_CLUSTER);
    op->handler = is_tensor ? wg_run_tensor_copy : wg_run_bulk_copy;

    bool is_possible =
        bulk->to_shared == wg_instruction_has(instruction, WG_MOD_MBARRIER_COMPLETE_TX_BYTES) &&
        (!bulk->reduction || bulk->from_shared) &&
        (!(bulk->multicasts || bulk->ignores_ends) || !bulk->from_shared) &&
        (!bulk->is_masked || !bulk->to_shared);
    if (is_tensor)
        is_possible &=
            bulk->to_shared != bulk->from_shared && !wg_instruction_has(instruction, WG_MOD_IM2COL) &&
            !wg_instruction_has(instruction, WG_MOD_IM2COL_NO_OFFS) &&
            op->operands[bulk->to_shared ? WG_BULK_SOURCE : WG_BULK_TARGET].count - 2 < WG_TENSOR_MAX_RANK;
    else
        is_possible &= wg_reduction_exists(bulk->reduction, bulk->element);
    return is_possible || wg_decode_refuse(decoder, op);
}
