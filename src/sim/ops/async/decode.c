// What the decoders of asynchronous instructions share.
#include "sim/ops/async/async.h"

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
