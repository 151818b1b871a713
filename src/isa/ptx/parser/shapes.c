// Checks an instruction's operands against its form, so that nobody after the parser needs to.
#include "base/bits.h"
#include "isa/ptx/parser/forms.h"

#include <stdarg.h>
#include <stdio.h>

typedef struct Check {
    WgParser *p;
    const WgMnemonic *form;
    unsigned position;
} Check;

__attribute__((format(printf, 2, 3))) static _Noreturn void reject(const Check *check, const char *format,
                                                                   ...) {
    char cause[300];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    wg_ptx_fail_at(check->p, check->p->previous_line, "operand %u of `%s` %s", check->position + 1,
                   check->form->name, cause);
}

static void check_register(const Check *check, const WgOperandSlot *slot, const WgOperand *operand) {
    const WgRegister *reg = &check->p->body.registers.items[operand->index];
    unsigned bits = wg_type_bits(reg->type);
    if (bits < slot->min_bits || bits > slot->max_bits) {
        if (slot->max_bits == 1)
            reject(check, "must be a predicate, and `%.100s` is .%s", reg->name, wg_type_name(reg->type));
        reject(check, "needs %u bits, and `%.100s` is .%s",
               bits < slot->min_bits ? slot->min_bits : slot->max_bits, reg->name, wg_type_name(reg->type));
    }
    if (operand->negated &&
        (slot->written || (reg->type != WG_PRED && !wg_instruction_is(&check->form->pattern, WG_OP_VMAD))))
        reject(check, "cannot be negated");
}

static bool is_constant(const WgOperand *operand) {
    return operand->kind == WG_OPERAND_INTEGER || operand->kind == WG_OPERAND_FLOAT32 ||
           operand->kind == WG_OPERAND_FLOAT64;
}

static bool can_be_read_as(const WgOperandSlot *slot, const WgOperand *operand) {
    if (slot->min_bits > 64)
        return false;
    if (operand->kind == WG_OPERAND_SPECIAL)
        return !strcmp(operand->name, "%is_explicit_cluster") ? slot->min_bits == 1 : slot->max_bits > 1;
    if (operand->kind == WG_OPERAND_VARIABLE || operand->kind == WG_OPERAND_FUNCTION)
        return slot->max_bits > 1;
    return is_constant(operand);
}

static void check_scalar(const Check *check, const WgOperandSlot *slot, WgOperand *operand) {
    if (operand->kind == WG_OPERAND_VECTOR && operand->count == 1)
        *operand = operand->items[0];
    operand->written = slot->written;
    if (operand->kind == WG_OPERAND_REGISTER)
        check_register(check, slot, operand);
    else if (slot->written && operand->kind != WG_OPERAND_SINK)
        reject(check, "is written, so it must be a register");
    else if (!slot->written && !can_be_read_as(slot, operand))
        reject(check, "must be %s", slot->max_bits == 1 ? "a predicate" : "a register or a constant");
}

static void check_items(const Check *check, const WgOperandSlot *slot, WgOperand *operand) {
    operand->written = slot->written;
    for (uint32_t i = 0; i < operand->count; i++)
        check_scalar(check, slot, (WgOperand *)&operand->items[i]);
}

static void check_pair(const Check *check, const WgOperandSlot *slot, WgOperand *pair) {
    pair->written = true;
    check_scalar(check, slot, (WgOperand *)&pair->items[0]);
    check_scalar(check, &(WgOperandSlot){.min_bits = 1, .max_bits = 1, .written = true},
                 (WgOperand *)&pair->items[1]);
}

static void check_packed(const Check *check, const WgOperandSlot *slot, WgOperand *vector) {
    WgOperandSlot part = *slot;
    part.min_bits = part.max_bits = slot->min_bits / vector->count;
    if ((vector->count != 2 && vector->count != 4) || part.min_bits < 8)
        reject(check, "cannot be a vector of %u", vector->count);
    check_items(check, &part, vector);
}

static void check_data(const Check *check, const WgOperandSlot *slot, WgOperand *operand) {
    unsigned count = check->form->pattern.vector_size;
    if (operand->kind != WG_OPERAND_VECTOR || operand->count != count)
        reject(check, "must be a vector of %u", count);
    check_items(check, slot, operand);
}

static void check_address(const Check *check, const WgOperandSlot *slot, WgOperand *operand) {
    unsigned coordinates = slot->kind == WG_TAKES_TENSOR ? check->form->tensor_rank : 0;
    if (operand->kind != WG_OPERAND_ADDRESS)
        reject(check, "must be an address in brackets");
    if (operand->count != 1 + coordinates)
        reject(check, "needs %u coordinates, and has %u", coordinates, operand->count - 1);
    const WgOperand *base = &operand->items[0];
    if (base->kind != WG_OPERAND_REGISTER && base->kind != WG_OPERAND_VARIABLE &&
        base->kind != WG_OPERAND_INTEGER)
        reject(check, "must start with a register, a variable or an integer");
    check_items(check, slot, operand);
    WgSpace space = check->form->pattern.space == WG_SHARED_CLUSTER ? WG_SHARED : check->form->pattern.space;
    if (base->kind == WG_OPERAND_VARIABLE && check->form->space_count == 1 && !coordinates &&
        check->form->pattern.opcode->family == WG_FAMILY_MEMORY && base->variable->space != space)
        reject(check, "names `%.200s`, which lies in another state space", base->variable->name);
}

static void check_operand(const Check *check, const WgOperandSlot *slot, WgOperand *operand) {
    bool is_vector = operand->kind == WG_OPERAND_VECTOR;
    if (slot->kind == WG_TAKES_LABEL || slot->kind == WG_TAKES_LABELS)
        return;
    if (slot->kind == WG_TAKES_CONSTANT) {
        if (operand->kind != WG_OPERAND_INTEGER)
            reject(check, "must be an integer constant");
    } else if (slot->kind == WG_TAKES_ADDRESS || slot->kind == WG_TAKES_TENSOR) {
        check_address(check, slot, operand);
    } else if (slot->kind == WG_TAKES_REGISTERS || (slot->kind == WG_TAKES_MATRIX && is_vector)) {
        if (!is_vector)
            *operand = wg_ptx_group(check->p, WG_OPERAND_VECTOR, operand, 1);
        check_items(check, slot, operand);
    } else if (slot->kind == WG_TAKES_DATA && check->form->pattern.vector_size > 1) {
        check_data(check, slot, operand);
    } else if (slot->kind == WG_TAKES_PACKED && is_vector && operand->count > 1) {
        check_packed(check, slot, operand);
    } else if (slot->may_pair && operand->kind == WG_OPERAND_PAIR) {
        check_pair(check, slot, operand);
    } else {
        check_scalar(check, slot, operand);
    }
}

void wg_ptx_check_operands(WgParser *p, const WgMnemonic *form, WgOperand *operands, unsigned count) {
    if (count < form->required_count || count > form->slot_count) {
        bool exact = form->required_count == form->slot_count, few = count < form->required_count;
        wg_ptx_fail_at(p, p->previous_line, "`%s` takes %s%u operands, and has %u", form->name,
                       exact ? ""
                       : few ? "at least "
                             : "at most ",
                       few ? form->required_count : form->slot_count, count);
    }
    Check check = {.p = p, .form = form};
    unsigned optional_left = count - form->required_count;
    for (const WgOperandSlot *slot = form->slots; check.position < count; slot++) {
        if (slot->optional && !optional_left)
            continue;
        optional_left -= slot->optional;
        check_operand(&check, slot, &operands[check.position]);
        check.position++;
    }
}
