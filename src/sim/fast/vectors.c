#include "sim/fast/vectors.h"

// From warp 0 on, if no lanes have to be filled in first.
static inline bool ready_input(const WgValue *value, size_t stride, WgWarpsInput *input) {
    if (!value->lane_offsets) {
        *input = (WgWarpsInput){value->lanes, stride};
        return true;
    }
    *input = (WgWarpsInput){value->splat, 0};
    return wg_is_uniform(value) && (size_t)value->splat_size * WG_WARP_SIZE == stride;
}

static inline WgWarpsInput read_input(WgBlock *block, const WgOp *op, unsigned input, WgWarpRun run) {
    const WgFastArithmetic *arithmetic = op->detail;
    WgValue *value = &block->values[op->in[input]];
    WgWarpsInput ready;
    if (!ready_input(value, arithmetic->strides[input], &ready))
        return wg_read_warps(block, value, run, arithmetic->plain.sizes[input]);
    return (WgWarpsInput){wg_input_warp(ready, run.first), ready.stride};
}

static inline __attribute__((always_inline)) void
compute_run(WgBlock *block, const WgOp *op, WgWarpsFunction *simd_version, WgWarpRun run, void *out) {
    const WgFastArithmetic *arithmetic = op->detail;
    WgWarpsInput in[WG_ALU_MAX_OPERANDS];
    unsigned count = arithmetic->plain.alu.input_count;
    in[0] = read_input(block, op, 0, run);
    if (count > 1)
        in[1] = read_input(block, op, 1, run);
    for (unsigned i = 2; i < count; i++)
        in[i] = read_input(block, op, i, run);
    simd_version(&arithmetic->plain.alu, (uint8_t *)out + (size_t)run.first * arithmetic->out_stride, in,
                 run.count);
}

void wg_blend_lanes(WgBlock *block, WgValue *result, const void *source, uint64_t addend) {
    const WgMask *mask = block->mask;
    void *lanes = wg_open_lanes(block, result);
    if (result->slot_class != WG_SLOT_PREDICATE) {
        wg_fast_worker(block)->loops->blend(lanes, result->slot_class == WG_SLOT_WIDE, source, addend, mask);
        return;
    }
    uint32_t *words = lanes;
    WG_EACH_BIT (warp, mask->warps)
        words[warp] ^= (words[warp] ^ ((const uint32_t *)source)[warp]) & mask->lanes[warp];
}

// Vector functions write inactive lanes too, so where those matter the result goes by way of a buffer.
static __attribute__((noinline)) void compute_and_blend(WgBlock *block, const WgOp *op,
                                                        WgWarpsFunction *simd_version, WgValue *result) {
    _Alignas(64) uint64_t buffer[WG_MAX_THREADS];
    for (uint32_t warps = block->mask->warps; warps;)
        compute_run(block, op, simd_version, wg_take_run(&warps), buffer);
    wg_blend_lanes(block, result, buffer, 0);
}

static inline __attribute__((always_inline)) void
compute_warps(WgBlock *block, const WgOp *op, WgWarpsFunction *simd_version, WgValue *result) {
    if (wg_is_live_in_others(block, result)) {
        if (wg_fast_worker(block)->loops->partial_warps(block->mask)) {
            compute_and_blend(block, op, simd_version, result);
            return;
        }
        wg_open_lanes(block, result);
    }
    for (uint32_t warps = block->mask->warps; warps;)
        compute_run(block, op, simd_version, wg_take_run(&warps), result->lanes);
    result->lane_offsets = NULL;
}

static __attribute__((noinline)) void compute_halves(WgBlock *block, const WgOp *op) {
    const WgFastArithmetic *arithmetic = op->detail;
    for (unsigned half = 0; half < 2; half++)
        compute_warps(block, op, arithmetic->plain.alu.halves[half],
                      &block->values[arithmetic->plain.outputs[half]]);
}

static __attribute__((noinline)) void compute_any(WgBlock *block, const WgOp *op) {
    const WgFastArithmetic *arithmetic = op->detail;
    if (arithmetic->plain.alu.warps)
        compute_warps(block, op, arithmetic->plain.alu.warps, &block->values[op->out]);
    else if (arithmetic->plain.alu.halves[0])
        compute_halves(block, op);
    else
        wg_compute_by_thread(block, op);
}

// Most often one call covers the first so many warps, from inputs that are ready to be read.
void wg_compute_lanes(WgBlock *block, const WgOp *op) {
    const WgFastArithmetic *arithmetic = op->detail;
    WgValue *values = block->values, *result = &values[op->out];
    uint32_t warps = block->mask->warps;
    WgWarpsInput in[WG_ALU_MAX_OPERANDS];
    if (!arithmetic->plain.alu.warps || warps & (warps + 1) ||
        block->live_in_others[op->out / 64] >> op->out % 64 & 1) {
        compute_any(block, op);
        return;
    }
    for (unsigned i = 0; i < arithmetic->plain.alu.input_count; i++) {
        if (!ready_input(&values[op->in[i]], arithmetic->strides[i], &in[i])) {
            compute_any(block, op);
            return;
        }
    }
    result->lane_offsets = NULL;
    arithmetic->plain.alu.warps(&arithmetic->plain.alu, result->lanes, in, wg_warps_end(warps));
}

static uint16_t warp_bytes(unsigned lane_bytes) {
    return (uint16_t)(lane_bytes ? lane_bytes * WG_WARP_SIZE : sizeof(uint32_t));
}

WgFastArithmetic *wg_vectorise_arithmetic(const WgSpecialising *specialising, WgOp *op) {
    WgFastArithmetic *arithmetic =
        wg_extend_detail(specialising, op, sizeof arithmetic->plain, sizeof *arithmetic);
    if (!arithmetic)
        return NULL;
    WgArithmetic *plain = &arithmetic->plain;
    for (unsigned i = 0; i < plain->alu.input_count; i++)
        arithmetic->strides[i] = warp_bytes(plain->sizes[i]);
    arithmetic->out_stride = warp_bytes(plain->out_size);
    if (specialising->paths.vectors && plain->registers_fit &&
        op->instruction->opcode->family == WG_FAMILY_ARITHMETIC &&
        !wg_alu_decode(op->instruction, specialising->paths.level, &plain->alu, specialising->error))
        return NULL;
    if (op->out == op->in[0]) // the first half would overwrite the input
        plain->alu.halves[0] = NULL;
    return arithmetic;
}
