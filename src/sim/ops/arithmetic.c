// Runs the instructions of src/isa/alu on a block's registers.
#include "sim/ops/arithmetic.h"

#include "sim/fast/loops.h"
#include "sim/machine/registers/special.h"

static __attribute__((noinline)) void compute_lane_by_lane(WgBlock *block, const WgOp *op) {
    const WgArithmetic *arithmetic = op->detail;
    const WgAluOp *alu = &arithmetic->alu;
    WgValue inputs[WG_ALU_MAX_OPERANDS]; // copies, which keep their lane offsets when a result is opened
    unsigned input_count = alu->input_count;
    for (unsigned i = 0; i < input_count; i++)
        inputs[i] = block->values[op->in[i]];
    for (unsigned i = 0; i < alu->output_count; i++)
        wg_open_lanes(block, &block->values[arithmetic->outputs[i]]);
    WG_EACH_THREAD (thread, block->mask) {
        uint64_t in[WG_ALU_MAX_OPERANDS] = {0}, out[WG_ALU_MAX_OPERANDS];
        for (unsigned i = 0; i < input_count; i++)
            in[i] = wg_arithmetic_input(arithmetic, &inputs[i], i, thread);
        alu->lane(alu, out, in);
        for (unsigned i = 0; i < alu->output_count; i++)
            wg_set_lane(&block->values[arithmetic->outputs[i]], thread, out[i]);
    }
}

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
    const WgArithmetic *arithmetic = op->detail;
    WgValue *value = &block->values[op->in[input]];
    WgWarpsInput ready;
    if (!ready_input(value, arithmetic->strides[input], &ready))
        return wg_read_warps(block, value, run, arithmetic->sizes[input]);
    return (WgWarpsInput){wg_input_warp(ready, run.first), ready.stride};
}

static inline __attribute__((always_inline)) void
compute_run(WgBlock *block, const WgOp *op, WgWarpsFunction *simd_version, WgWarpRun run, void *out) {
    const WgArithmetic *arithmetic = op->detail;
    WgWarpsInput in[WG_ALU_MAX_OPERANDS];
    unsigned count = arithmetic->alu.input_count;
    in[0] = read_input(block, op, 0, run);
    if (count > 1)
        in[1] = read_input(block, op, 1, run);
    for (unsigned i = 2; i < count; i++)
        in[i] = read_input(block, op, i, run);
    simd_version(&arithmetic->alu, (uint8_t *)out + (size_t)run.first * arithmetic->out_stride, in,
                 run.count);
}

void wg_compute_all_warps(WgBlock *block, const WgOp *op, void *out) {
    const WgArithmetic *arithmetic = op->detail;
    compute_run(block, op, arithmetic->alu.warps, (WgWarpRun){0, block->warp_count}, out);
}

static void blend_lanes(WgBlock *block, WgValue *result, const void *source, uint64_t addend) {
    const WgMask *mask = block->mask;
    void *lanes = wg_open_lanes(block, result);
    if (result->slot_class != WG_SLOT_PREDICATE) {
        block->worker->loops->blend(lanes, result->slot_class == WG_SLOT_WIDE, source, addend, mask);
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
    blend_lanes(block, result, buffer, 0);
}

static inline __attribute__((always_inline)) void
compute_warps(WgBlock *block, const WgOp *op, WgWarpsFunction *simd_version, WgValue *result) {
    if (wg_is_live_in_others(block, result)) {
        if (block->worker->loops->partial_warps(block->mask)) {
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
    const WgArithmetic *arithmetic = op->detail;
    for (unsigned half = 0; half < 2; half++)
        compute_warps(block, op, arithmetic->alu.halves[half], &block->values[arithmetic->outputs[half]]);
}

static __attribute__((noinline)) void compute_any(WgBlock *block, const WgOp *op) {
    const WgArithmetic *arithmetic = op->detail;
    if (arithmetic->alu.warps)
        compute_warps(block, op, arithmetic->alu.warps, &block->values[op->out]);
    else if (arithmetic->alu.halves[0])
        compute_halves(block, op);
    else
        compute_lane_by_lane(block, op);
}

// Most often one call covers the first so many warps, from inputs that are ready to be read.
void wg_compute_lanes(WgBlock *block, const WgOp *op) {
    const WgArithmetic *arithmetic = op->detail;
    WgValue *values = block->values, *result = &values[op->out];
    uint32_t warps = block->mask->warps;
    WgWarpsInput in[WG_ALU_MAX_OPERANDS];
    if (!arithmetic->alu.warps || warps & (warps + 1) ||
        block->live_in_others[op->out / 64] >> op->out % 64 & 1) {
        compute_any(block, op);
        return;
    }
    for (unsigned i = 0; i < arithmetic->alu.input_count; i++) {
        if (!ready_input(&values[op->in[i]], arithmetic->strides[i], &in[i])) {
            compute_any(block, op);
            return;
        }
    }
    result->lane_offsets = NULL;
    arithmetic->alu.warps(&arithmetic->alu, result->lanes, in, wg_warps_end(warps));
}

static void run_plain(WgBlock *block, const WgOp *op) {
    wg_derive_provenances(block, op);
    wg_compute_lanes(block, op);
}

static void run_reading_clock(WgBlock *block, const WgOp *op) {
    const WgRoutine *routine = block->frame->routine;
    wg_special_read(block, &routine->bindings[op->in[0] - routine->flow.slot_count],
                    &block->values[op->in[0]]);
    run_plain(block, op);
}

static void run_copy(WgBlock *block, const WgOp *op) {
    const WgArithmetic *arithmetic = op->detail;
    WgValue *source = &block->values[op->in[0]], *result = &block->values[op->out];
    if (source->provenance == WG_MIXED_PROVENANCE)
        wg_set_provenances(block, result, source->provenances);
    else
        wg_set_provenance(block, result, source->provenance);
    if (source->lane_offsets) {
        uint64_t base = source->base + arithmetic->addend;
        wg_write_offsets(block, result, source->lane_offsets,
                         arithmetic->out_size == 8 ? base : (uint32_t)base);
    } else {
        blend_lanes(block, result, source->lanes, arithmetic->addend);
    }
}

static void copy_lane(const WgAluOp *alu, uint64_t *out, const uint64_t *in) {
    out[0] = in[0] + ((const WgArithmetic *)alu)->addend;
}

static uint8_t lane_size(WgType type) {
    return type == WG_PRED ? 0 : wg_type_bits(type) > 32 ? 8 : 4;
}

static uint16_t warp_bytes(unsigned lane_bytes) {
    return (uint16_t)(lane_bytes ? lane_bytes * WG_WARP_SIZE : sizeof(uint32_t));
}

static uint8_t slot_size(const WgDecoder *decoder, uint32_t slot) {
    static const uint8_t sizes[] = {[WG_SLOT_PREDICATE] = 0, [WG_SLOT_NARROW] = 4, [WG_SLOT_WIDE] = 8};
    return sizes[wg_decoded_class(decoder, slot)];
}

static bool is_literal(const WgOperand *operand) {
    return operand->kind == WG_OPERAND_INTEGER || operand->kind == WG_OPERAND_FLOAT32 ||
           operand->kind == WG_OPERAND_FLOAT64;
}

// A literal or a variable's address takes the width and the type in which it is read.
static bool bind_as(WgDecoder *decoder, const WgOperand *operand, WgType type, uint32_t *slot) {
    uint32_t first_binding = decoder->routine->flow.slot_count;
    if (*slot < first_binding || operand->kind == WG_OPERAND_SPECIAL)
        return true;
    WgBinding binding = decoder->bindings.items[*slot - first_binding];
    if (is_literal(operand))
        binding.value = wg_literal_bits(operand, type);
    uint8_t size = lane_size(type);
    binding.slot_class = size == 8 ? WG_SLOT_WIDE : size == 4 ? WG_SLOT_NARROW : WG_SLOT_PREDICATE;
    if (size < 8 && binding.kind == WG_BIND_LITERAL)
        binding.value = size ? (uint32_t)binding.value : binding.value != 0;
    return wg_decode_binding(decoder, binding, slot);
}

// Sorts the operands' slots into inputs and outputs. Inputs beyond the last repeat the first.
static bool gather_operands(WgDecoder *decoder, WgOp *op, WgArithmetic *arithmetic) {
    const WgAluOp *alu = &arithmetic->alu;
    unsigned inputs = 0, outputs = 0;
    for (unsigned i = 0; i < op->instruction->operand_count; i++) {
        const WgOperand *operand = &op->instruction->operands[i];
        bool compound = operand->kind == WG_OPERAND_VECTOR || operand->kind == WG_OPERAND_PAIR;
        for (unsigned j = 0; j < op->operands[i].count; j++) {
            const WgOperand *item = compound && j < operand->count ? &operand->items[j] : operand;
            uint32_t slot = op->operands[i].slots[j];
            if (operand->written ? outputs == alu->output_count : inputs == alu->input_count)
                return wg_decode_refuse(decoder, op);
            if (!bind_as(decoder, item,
                         operand->written ? alu->output_types[outputs] : alu->input_types[inputs], &slot))
                return false;
            if (operand->written) {
                arithmetic->outputs[outputs++] = slot;
                continue;
            }
            arithmetic->sizes[inputs] = lane_size(alu->input_types[inputs]);
            arithmetic->strides[inputs] = warp_bytes(arithmetic->sizes[inputs]);
            arithmetic->negated |= (uint8_t)((item->negated && !arithmetic->sizes[inputs]) << inputs);
            op->in[inputs++] = slot;
        }
    }
    if (inputs != alu->input_count || outputs != alu->output_count || !inputs || !outputs)
        return wg_decode_refuse(decoder, op);
    for (; inputs < WG_ALU_MAX_OPERANDS; inputs++)
        op->in[inputs] = op->in[0];
    op->out = arithmetic->outputs[0];
    arithmetic->out_size = lane_size(alu->output_types[0]);
    arithmetic->out_stride = warp_bytes(arithmetic->out_size);
    return true;
}

// cvt and the special registers may have registers wider than their types; those go lane by lane.
static bool registers_fit(const WgDecoder *decoder, const WgOp *op, const WgArithmetic *arithmetic) {
    bool fit = !arithmetic->negated;
    for (unsigned i = 0; i < arithmetic->alu.output_count; i++)
        fit &= slot_size(decoder, arithmetic->outputs[i]) == arithmetic->out_size;
    for (unsigned i = 0; i < arithmetic->alu.input_count; i++)
        fit &= slot_size(decoder, op->in[i]) == arithmetic->sizes[i];
    return fit;
}

static bool choose_handler(WgDecoder *decoder, WgOp *op, WgArithmetic *arithmetic, bool copies) {
    if (!gather_operands(decoder, op, arithmetic))
        return false;
    unsigned fast_paths = decoder->program->fast_paths;
    bool fit = registers_fit(decoder, op, arithmetic);
    if (!fit || !(fast_paths & WG_FAST_VECTORS))
        arithmetic->alu.warps = NULL;
    if (!fit || !(fast_paths & WG_FAST_VECTORS) || op->out == op->in[0])
        arithmetic->alu.halves[0] = NULL;
    fit &= arithmetic->alu.output_count == 1;
    arithmetic->provenance_rule = wg_provenance_rule(op->instruction);
    wg_choose_taint_rule(op->instruction, arithmetic);
    op->is_arithmetic = true;

    uint32_t first_binding = decoder->routine->flow.slot_count;
    if (op->in[0] >= first_binding && wg_special_ticks(&decoder->bindings.items[op->in[0] - first_binding]))
        op->handler = run_reading_clock;
    else if (!(fast_paths & WG_FAST_LANE_OFFSETS) || arithmetic->alu.input_count > WG_SYMBOLIC_INPUTS)
        op->handler = run_plain;
    else if (copies && fit && arithmetic->alu.input_count == 1)
        op->handler = run_copy;
    else {
        arithmetic->may_stay_symbolic = fit && !wg_type_is_float(arithmetic->alu.output_types[0]);
        op->handler = wg_choose_symbolic_handler(op, arithmetic);
    }
    return true;
}

bool wg_decode_arithmetic(WgDecoder *decoder, WgOp *op) {
    WgArithmetic *arithmetic = wg_decode_detail(decoder, op, sizeof *arithmetic);
    return arithmetic &&
           wg_alu_decode(op->instruction, decoder->program->simd_level, &arithmetic->alu, decoder->error) &&
           choose_handler(decoder, op, arithmetic, wg_instruction_is(op->instruction, WG_OP_MOV));
}

bool wg_decode_copy(WgDecoder *decoder, WgOp *op, uint64_t addend) {
    WgArithmetic *arithmetic = wg_decode_detail(decoder, op, sizeof *arithmetic);
    if (!arithmetic)
        return false;
    WgType type = op->instruction->types[0];
    arithmetic->alu = (WgAluOp){.lane = copy_lane,
                                .input_count = 1,
                                .output_count = 1,
                                .input_types = {type},
                                .output_types = {type}};
    arithmetic->addend = addend;
    return choose_handler(decoder, op, arithmetic, true);
}
