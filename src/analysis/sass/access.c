#include "analysis/sass/access.h"

#include "base/bits.h"

#include <string.h>

typedef struct NamedClass {
    const char *opcode;
    WgAccessClass class;
} NamedClass;

static WgAccessClass class_named(const NamedClass *table, size_t count, const char *opcode) {
    for (size_t i = 0; i < count; i++)
        if (!strcmp(table[i].opcode, opcode))
            return table[i].class;
    return WG_NO_ACCESS;
}

bool wg_uses_shared_memory(const WgModule *module, const bool *reached) {
    for (uint32_t f = 0; f < module->function_count; f++)
        for (uint32_t i = 0; reached[f] && i < module->functions[f]->instruction_count; i++) {
            WgSpace space = module->functions[f]->instructions[i].space;
            if (space == WG_SHARED || space == WG_SHARED_CLUSTER)
                return true;
        }
    return false;
}

WgAccessClass wg_access_class(const WgInstruction *instruction) {
    WgSpace space = instruction->space;
    if (space != WG_SHARED && space != WG_SHARED_CLUSTER && space != WG_GENERIC && space != WG_GLOBAL)
        return WG_NO_ACCESS;
    WgAsync async = instruction->opcode->async;
    bool is_priced = (!async || async == WG_ASYNC_COPY) && !wg_instruction_is(instruction, WG_OP_ST_BULK);
    return is_priced ? instruction->opcode->access : WG_NO_ACCESS;
}

WgAccessClass wg_machine_class(const WgMachineInstruction *instruction) {
    static const NamedClass classes[] = {
        {"LDS", WG_LOADS},     {"LDSM", WG_LOADS},   {"LD", WG_LOADS},      {"STS", WG_STORES},
        {"STSM", WG_STORES},   {"ST", WG_STORES},    {"ATOMS", WG_UPDATES}, {"ATOM", WG_UPDATES},
        {"LDGSTS", WG_COPIES}, {"LDG", WG_LOADS},    {"STG", WG_STORES},    {"ATOMG", WG_UPDATES},
        {"RED", WG_UPDATES},   {"REDG", WG_UPDATES},
    };
    // `@!PT LDS RZ, [RZ]` never runs: ptxas adds it before asynchronous copies, for timing.
    if (instruction->guard && !strcmp(instruction->guard, "PT"))
        return WG_NO_ACCESS;
    return class_named(classes, WG_COUNT(classes), instruction->opcode);
}

bool wg_may_serve(const WgMachineInstruction *copy, const WgInstruction *instruction) {
    WgAccessClass class = wg_machine_class(copy);
    if (class != wg_access_class(instruction) || class == WG_COPIES || instruction->space == WG_GENERIC)
        return class == wg_access_class(instruction);
    char last = copy->opcode[strlen(copy->opcode) - 1];
    return instruction->space == WG_GLOBAL ? last != 'S' : last != 'G';
}

bool wg_access_is_plain(const WgInstruction *instruction) {
    return wg_instruction_is(instruction, WG_OP_LDU) || wg_instruction_is(instruction, WG_OP_LD) ||
           wg_instruction_is(instruction, WG_OP_ST);
}

static bool is_matrix(const WgInstruction *instruction) {
    return wg_instruction_is(instruction, WG_OP_LDMATRIX) || wg_instruction_is(instruction, WG_OP_STMATRIX);
}

uint32_t wg_access_bytes(const WgInstruction *instruction) {
    if (is_matrix(instruction))
        return wg_instruction_has(instruction, WG_MOD_X4)   ? 16
               : wg_instruction_has(instruction, WG_MOD_X2) ? 8
                                                            : 4;
    if (wg_instruction_is(instruction, WG_OP_CP_ASYNC))
        return (uint32_t)instruction->operands[2].value;
    if (instruction->opcode->family == WG_FAMILY_MATRIX)
        return 0;
    return wg_type_bits(instruction->types[0]) / 8 * instruction->vector_size;
}

uint32_t wg_machine_bytes(const WgMachineInstruction *instruction) {
    static const struct {
        const char *modifier;
        uint32_t bytes;
    } widths[] = {{"U8", 1}, {"S8", 1},   {"U16", 2}, {"S16", 2}, {"64", 8},
                  {"2", 8},  {"128", 16}, {"4", 16},  {"256", 32}};
    for (size_t i = 0; i < WG_COUNT(widths); i++)
        if (wg_machine_has(instruction, widths[i].modifier))
            return widths[i].bytes;
    return 4;
}

const WgOperand *wg_access_address(const WgInstruction *instruction) {
    const WgOperand *operand = instruction->operands;
    while (operand->kind != WG_OPERAND_ADDRESS)
        operand++;
    return operand;
}

// The executor gives a wmma fragment as the accesses that sm_90 makes of it. Those of 16 bytes are matrix
// loads for the operands A and B.
static bool loads_as_matrix(const WgInstruction *instruction) {
    return wg_instruction_is(instruction, WG_OP_WMMA_LOAD) && !wg_instruction_has(instruction, WG_MOD_C);
}

static WgBankOp written_op(const WgInstruction *instruction) {
    if (is_matrix(instruction) || loads_as_matrix(instruction))
        return WG_BANK_MATRIX;
    switch (wg_access_class(instruction)) {
    case WG_LOADS: return WG_BANK_LOAD;
    case WG_UPDATES:
        return wg_instruction_has(instruction, WG_MOD_CAS) ? WG_BANK_COMPARE_SWAP : WG_BANK_ATOMIC;
    case WG_COPIES: return WG_BANK_ASYNC_COPY;
    default: return wg_instruction_is(instruction, WG_OP_RED_ASYNC) ? WG_BANK_ATOMIC : WG_BANK_STORE;
    }
}

WgCodeVersion wg_version_as_written(const WgInstruction *instruction) {
    WgRequestForm form = {.op = written_op(instruction), .count = 1};
    return (WgCodeVersion){.iterations = 1, .form_count = 1, .forms = {form}};
}

WgRequestForm wg_machine_form(const WgMachineInstruction *copy, const WgInstruction *instruction) {
    WgRequestForm form = {.op = written_op(instruction), .count = 1};
    bool plain = wg_access_is_plain(instruction);
    if (plain && (wg_machine_is(copy, "LDSM") || wg_machine_is(copy, "STSM"))) {
        form.op = WG_BANK_MATRIX;
        form.bytes = 16;
        form.matrices = wg_machine_bytes(copy) / 4;
    } else if (plain) {
        form.bytes = wg_machine_bytes(copy);
    } else if (wg_machine_has(copy, "POPC")) {
        form.op = WG_BANK_INCREMENT;
    } else if (wg_machine_has(copy, "CAS") || wg_machine_has(copy, "CAST")) {
        form.op = WG_BANK_COMPARE_SWAP;
    }
    return form;
}
