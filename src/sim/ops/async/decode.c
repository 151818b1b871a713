// Chooses the handler of an asynchronous instruction.
#include "sim/ops/async/async.h"
#include "sim/ops/async/groups.h"

static bool name_starts(const WgInstruction *instruction, const char *prefix) {
    return !strncmp(instruction->opcode->name, prefix, strlen(prefix));
}

WgReduction wg_decode_reduction(const WgInstruction *instruction) {
    static const char *const names[] = {
        [WG_REDUCE_ADD] = "add", [WG_REDUCE_MIN] = "min", [WG_REDUCE_MAX] = "max", [WG_REDUCE_INC] = "inc",
        [WG_REDUCE_DEC] = "dec", [WG_REDUCE_AND] = "and", [WG_REDUCE_OR] = "or",   [WG_REDUCE_XOR] = "xor"};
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

bool wg_decode_async(WgDecoder *decoder, WgOp *op) {
    const WgInstruction *instruction = op->instruction;
    WgAsync groups = name_starts(instruction, "cp.async.bulk") ? WG_ASYNC_BULK : WG_ASYNC_COPY;
    if (strstr(instruction->opcode->name, ".commit_group"))
        return wg_decode_commit(decoder, op, groups);
    if (name_starts(instruction, "cp.async.wait_") || name_starts(instruction, "cp.async.bulk.wait_"))
        return wg_decode_wait(decoder, op, groups);
    if (name_starts(instruction, "mbarrier.") || name_starts(instruction, "cp.async.mbarrier."))
        return wg_decode_mbarrier(decoder, op);
    if (name_starts(instruction, "cp.async.bulk") || name_starts(instruction, "cp.reduce.async.bulk"))
        return wg_decode_bulk(decoder, op);
    if (name_starts(instruction, "tensormap."))
        return wg_decode_tensor_map(decoder, op);
    if (wg_instruction_is(instruction, "st.async") || wg_instruction_is(instruction, "red.async"))
        return wg_decode_remote(decoder, op);
    return wg_instruction_is(instruction, "cp.async") ? wg_decode_async_copy(decoder, op)
                                                      : wg_decode_refuse(decoder, op);
}
