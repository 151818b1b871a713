#include "sim/ops/arithmetic.h"

#include "sim/machine/provenance/provenance.h"
#include "sim/machine/registers/special.h"

void wg_compute_by_thread(WgBlock *block, const WgOp *op) {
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

static void run_arithmetic(WgBlock *block, const WgOp *op) {
    wg_derive_provenances(block, op);
    wg_compute_by_thread(block, op);
}

static void run_reading_clock(WgBlock *block, const WgOp *op) {
    const WgRoutine *routine = block->frame->routine;
    wg_special_read(block, &routine->bindings[op->in[0] - routine->flow.slot_count],
                    &block->values[op->in[0]]);
    run_arithmetic(block, op);
}

static void copy_lane(const WgAluOp *alu, uint64_t *out, const uint64_t *in) {
    out[0] = in[0] + ((const WgArithmetic *)alu)->addend;
}

static uint8_t lane_size(WgType type) {
    return type == WG_PRED ? 0 : wg_type_bits(type) > 32 ? 8 : 4;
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
    const WgBinding *bound = wg_decoded_binding(decoder, *slot);
    if (!bound || operand->kind == WG_OPERAND_SPECIAL)
        return true;
    WgBinding binding = *bound;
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
    return true;
}

// cvt and the special registers may have registers wider than their types.
static bool registers_fit(const WgDecoder *decoder, const WgOp *op, const WgArithmetic *arithmetic) {
    bool fit = !arithmetic->negated;
    for (unsigned i = 0; i < arithmetic->alu.output_count; i++)
        fit &= slot_size(decoder, arithmetic->outputs[i]) == arithmetic->out_size;
    for (unsigned i = 0; i < arithmetic->alu.input_count; i++)
        fit &= slot_size(decoder, op->in[i]) == arithmetic->sizes[i];
    return fit;
}

static bool finish_decoding(WgDecoder *decoder, WgOp *op, WgArithmetic *arithmetic) {
    if (!gather_operands(decoder, op, arithmetic))
        return false;
    const WgBinding *bound = wg_decoded_binding(decoder, op->in[0]);
    arithmetic->reads_clock = bound && wg_special_ticks(bound);
    arithmetic->registers_fit = registers_fit(decoder, op, arithmetic);
    arithmetic->copies &= arithmetic->alu.input_count == 1 && arithmetic->alu.output_count == 1;
    arithmetic->provenance_rule = (uint8_t)wg_provenance_rule(op->instruction);
    op->kind = WG_KIND_ARITHMETIC;
    op->handler = arithmetic->reads_clock ? run_reading_clock : run_arithmetic;
    return true;
}

bool wg_decode_arithmetic(WgDecoder *decoder, WgOp *op) {
    WgArithmetic *arithmetic = wg_decode_detail(decoder, op, sizeof *arithmetic);
    if (!arithmetic || !wg_alu_decode(op->instruction, WG_SIMD_PORTABLE, &arithmetic->alu, decoder->error))
        return false;
    arithmetic->alu.warps = arithmetic->alu.halves[0] = NULL;
    arithmetic->copies = wg_instruction_is(op->instruction, WG_OP_MOV);
    return finish_decoding(decoder, op, arithmetic);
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
    arithmetic->copies = true;
    return finish_decoding(decoder, op, arithmetic);
}
