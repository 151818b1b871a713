// Finds an instruction's row, and wraps its meaning in what all instructions share: operands cut to their
// types, packed elements taken one at a time, and directed rounding.
#include "isa/alu/form.h"
#include "isa/alu/formats.h"

#include <ctype.h>
#include <fenv.h>
#include <string.h>

typedef const WgWarpsForm WarpsTable[];
WG_SIMD_DECLARE(WarpsTable, wg_integer_warps);
WG_SIMD_DECLARE(WarpsTable, wg_float_warps);
WG_SIMD_DECLARE(WarpsTable, wg_compare_warps);
WG_SIMD_DECLARE(WarpsTable, wg_convert_warps);

static void run_scalar(const WgAluOp *op, uint64_t *out, const uint64_t *in) {
    const WgAluMode *mode = &op->mode;
    WgLane lane = {0};
    for (unsigned i = 0; i < op->input_count; i++)
        lane.in[i] = (uint64_t)extend(in[i], mode->input_bits[i], mode->signed_inputs >> i & 1);
    mode->meaning(mode, &lane);
    for (unsigned i = 0; i < op->output_count; i++)
        out[i] = (uint64_t)extend(lane.out[i], mode->output_bits[i], mode->signed_outputs >> i & 1);
}

static void run_packed(const WgAluOp *op, uint64_t *out, const uint64_t *in) {
    const WgAluMode *mode = &op->mode;
    uint64_t packed = 0;
    for (unsigned shift = 0; shift < mode->output_bits[0]; shift += mode->bits) {
        WgLane lane = {0};
        for (unsigned i = 0; i < op->input_count; i++)
            lane.in[i] = (uint64_t)extend(in[i] >> shift, mode->bits, mode->is_signed);
        mode->meaning(mode, &lane);
        packed |= (lane.d & wg_low_bits(mode->bits)) << shift;
    }
    out[0] = packed;
}

// The arithmetic lies behind a function pointer, so the compiler cannot move it past a change of rounding.
static int host_rounding(const WgAluMode *mode) {
    return mode->flags & RZ ? FE_TOWARDZERO : mode->flags & RM ? FE_DOWNWARD : FE_UPWARD;
}

static void run_directed(const WgAluOp *op, uint64_t *out, const uint64_t *in) {
    fesetround(host_rounding(&op->mode));
    (op->mode.type == op->output_types[0] ? run_scalar : run_packed)(op, out, in);
    fesetround(FE_TONEAREST);
}

static void run_warps_directed(const WgAluOp *op, void *out, const WgWarpsInput *in, unsigned warps) {
    fesetround(host_rounding(&op->mode));
    op->mode.in_host_rounding(op, out, in, warps);
    fesetround(FE_TONEAREST);
}

static bool matches(const WgFormPattern *pattern, const char *opcode, const WgAluMode *mode) {
    return type_in(mode->type, pattern->types) && type_in(mode->source, pattern->sources) &&
           (mode->flags & pattern->required) == pattern->required &&
           !(mode->flags & ~(pattern->required | pattern->optional)) && strcmp(pattern->opcode, opcode) == 0;
}

static const WgForm *find_in(const WgForm *table, const char *opcode, const WgAluMode *mode) {
    for (const WgForm *form = table; form->pattern.opcode; form++)
        if (matches(&form->pattern, opcode, mode))
            return form;
    return NULL;
}

static const WgForm *find_form(const char *opcode, const WgAluMode *mode) {
    const WgForm *tables[] = {wg_integer_forms, wg_bit_forms,     wg_float_forms,
                              wg_compare_forms, wg_convert_forms, wg_video_forms};
    const WgForm *form = NULL;
    for (size_t i = 0; i < WG_COUNT(tables) && !form; i++)
        form = find_in(tables[i], opcode, mode);
    return form;
}

static WgWarpsFunction *find_warps(const char *opcode, const WgAluOp *op, WgSimdLevel level) {
    const WgWarpsForm *tables[] = {*WG_SIMD_AT(wg_integer_warps, level), *WG_SIMD_AT(wg_float_warps, level),
                                   *WG_SIMD_AT(wg_compare_warps, level),
                                   *WG_SIMD_AT(wg_convert_warps, level)};
    for (size_t i = 0; i < WG_COUNT(tables); i++)
        for (const WgWarpsForm *form = tables[i]; form->pattern.opcode; form++)
            if (form->inputs == op->input_count && matches(&form->pattern, opcode, &op->mode))
                return form->warps;
    return NULL;
}

static WgType twice(WgType type) {
    if (wg_type_bits(type) == 16)
        return wg_type_is_signed(type) ? WG_S32 : WG_U32;
    return wg_type_is_signed(type) ? WG_S64 : WG_U64;
}

static WgType type_of_letter(char letter, const WgAluMode *mode, WgType middle) {
    switch (tolower(letter)) {
    case 't': return mode->type;
    case 'm': return middle;
    case 's': return mode->source;
    case 'w': return twice(mode->type);
    case 'u': return WG_U32;
    case 'q': return WG_B64;
    default: return WG_PRED;
    }
}

// Gives types to `count` operands from one side of a row's `operands`. False if that is too few or too many.
static bool type_operands(const char *letters, unsigned count, const WgAluMode *mode, WgType middle,
                          WgType *types) {
    if (count > strcspn(letters, "=") || islower(letters[count]))
        return false;
    for (unsigned i = 0; i < count; i++)
        types[i] = type_of_letter(letters[i], mode, middle);
    return true;
}

// The operands of one side of a mov, which together hold `vector_size` values of `type`.
static bool share_bits(WgType type, unsigned vector_size, unsigned count, WgType *types) {
    const WgType parts[] = {type, WG_B8, WG_B16, WG_B32, WG_B64};
    for (size_t part = 0; part < WG_COUNT(parts) && count <= WG_ALU_MAX_OPERANDS; part++) {
        if (parts[part] == WG_B128 || wg_type_bits(parts[part]) * count != wg_type_bits(type) * vector_size)
            continue;
        for (unsigned i = 0; i < count; i++)
            types[i] = parts[part];
        return true;
    }
    return false;
}

static bool type_all_operands(const WgInstruction *instruction, const WgForm *form, WgAluOp *op) {
    const WgAluMode *mode = &op->mode;
    if (*form->operands == '*') {
        unsigned size = instruction->vector_size;
        return (size == 1 || op->input_count == op->output_count) &&
               share_bits(mode->type, size, op->output_count, op->output_types) &&
               share_bits(mode->type, size, op->input_count, op->input_types);
    }
    WgType middle = instruction->type_count == 3 ? instruction->types[1] : mode->type;
    return type_operands(form->operands, op->output_count, mode, middle, op->output_types) &&
           type_operands(strchr(form->operands, '=') + 1, op->input_count, mode, middle, op->input_types);
}

static void measure_operands(const WgType *types, unsigned count, uint8_t *bits, uint8_t *signs) {
    for (unsigned i = 0; i < count; i++) {
        bits[i] = (uint8_t)wg_type_bits(types[i]);
        *signs |= (uint8_t)((wg_type_is_signed(types[i]) && wg_element_type(types[i]) == types[i]) << i);
    }
}

static void set_lane_function(const WgForm *form, WgAluOp *op) {
    WgAluMode *mode = &op->mode;
    WgType element = wg_element_type(mode->type);
    bool packed = element != mode->type && strncmp(form->operands, "t=t", 3) == 0;
    if (packed)
        mode->type = element;
    mode->meaning = form->meaning;
    mode->bits = (uint8_t)wg_type_bits(mode->type);
    mode->is_signed = wg_type_is_signed(mode->type);
    mode->input_count = op->input_count;
    mode->output_count = op->output_count;
    measure_operands(op->input_types, op->input_count, mode->input_bits, &mode->signed_inputs);
    measure_operands(op->output_types, op->output_count, mode->output_bits, &mode->signed_outputs);
    op->lane = mode->flags & DIRECTED ? run_directed : packed ? run_packed : run_scalar;
}

static void count_operands(const WgInstruction *instruction, WgAluOp *op) {
    unsigned counts[2] = {0};
    for (unsigned i = 0; i < instruction->operand_count; i++) {
        const WgOperand *operand = &instruction->operands[i];
        if (operand->kind == WG_OPERAND_VECTOR || operand->kind == WG_OPERAND_PAIR)
            counts[operand->written] += operand->count;
        else
            counts[operand->written] +=
                op->mode.type == WG_B128 || (op->mode.source == WG_B128 && !operand->written) ? 2 : 1;
    }
    op->input_count = (uint8_t)WG_MIN(counts[false], UINT8_MAX);
    op->output_count = (uint8_t)WG_MIN(counts[true], UINT8_MAX);
}

bool wg_alu_decode(const WgInstruction *instruction, WgSimdLevel level, WgAluOp *op, WgError *error) {
    const char *opcode = instruction->opcode->name;
    if (instruction->type_count == 0)
        return wg_instruction_fail(instruction, error, "`%s` needs a type", opcode);
    *op = (WgAluOp){.mode.type = instruction->types[0]};
    if (instruction->type_count > 1)
        op->mode.source = instruction->types[instruction->type_count - 1];
    const char *unknown = wg_alu_read_modifiers(instruction, &op->mode);
    if (unknown)
        return wg_instruction_fail(instruction, error, "unsupported modifier `.%s`", unknown);
    const WgForm *form = find_form(opcode, &op->mode);
    if (!form)
        return wg_instruction_fail(instruction, error, "unsupported types or modifiers for `%s`", opcode);
    count_operands(instruction, op);
    if (!type_all_operands(instruction, form, op))
        return wg_instruction_fail(instruction, error, "wrong number of operands for `%s`", opcode);
    if (find_in(wg_video_forms, opcode, &op->mode) && !wg_alu_read_selectors(instruction, &op->mode))
        return wg_instruction_fail(instruction, error, "invalid selector on an operand of `%s`", opcode);

    if (op->output_count == 1)
        op->warps = find_warps(opcode, op, level);
    if (op->output_count == 2 && *form->operands == '*') {
        op->halves[0] = find_warps("low half", op, level);
        op->halves[1] = find_warps("high half", op, level);
    }
    if (op->warps && op->mode.flags & DIRECTED) {
        op->mode.in_host_rounding = op->warps;
        op->warps = run_warps_directed;
    }
    set_lane_function(form, op);
    return true;
}

bool wg_alu_decode_atomic(const WgInstruction *instruction, bool in_shared, WgAluOp *op, WgError *error) {
    const char *operation = wg_alu_atomic_operation(instruction);
    if (!operation || instruction->type_count == 0)
        return wg_instruction_fail(instruction, error, "an atomic instruction needs an operation and a type");
    WgType type = instruction->types[0];
    *op = (WgAluOp){.mode = {.type = type}};
    if (!in_shared)
        op->mode.flags = type == WG_F32 ? FTZ : type == WG_F64 ? IN_GLOBAL : 0;
    const WgForm *form = find_in(wg_atomic_forms, operation, &op->mode);
    if (!form)
        form = find_form(operation, &op->mode);
    if (!form)
        return wg_instruction_fail(instruction, error, "unsupported type for an atomic `%s`", operation);
    op->output_count = type == WG_B128 ? 2 : 1;
    op->input_count = op->output_count * (strcmp(operation, "cas") == 0 ? 3 : 2);
    type_all_operands(instruction, form, op);
    set_lane_function(form, op);
    return true;
}
