#include "host/device/habits.h"

#include "base/bits.h"

#include <stdlib.h>
#include <string.h>

static bool reads_clock(const WgOperand *operands, uint32_t count) {
    static const char *const clocks[] = {"%clock", "%globaltimer", "%gridid"};
    bool reads = false;
    for (const WgOperand *operand = operands; operand < operands + count; operand++) {
        for (size_t i = 0; operand->kind == WG_OPERAND_SPECIAL && i < WG_COUNT(clocks); i++)
            reads |= !strncmp(operand->name, clocks[i], strlen(clocks[i]));
        reads |= operand->kind == WG_OPERAND_VECTOR && reads_clock(operand->items, operand->count);
    }
    return reads;
}

static void note_habits(const WgInstruction *instruction, WgKernelHabits *habits) {
    WgAccessClass access = instruction->opcode->access;
    bool may_be_global = access && (instruction->space == WG_GLOBAL || instruction->space == WG_GENERIC);
    bool is_fence =
        wg_instruction_does(instruction, WG_FENCES) && !wg_instruction_has(instruction, WG_MOD_PROXY);
    bool orders = wg_acquires(instruction->order) || wg_releases(instruction->order);
    habits->fences |= (is_fence || may_be_global) && orders && instruction->scope == WG_SCOPE_DEVICE;
    habits->uses_flags |=
        may_be_global && (access == WG_LOADS || access == WG_STORES) && instruction->order != WG_WEAK;
    habits->has_atomics |= may_be_global && access == WG_UPDATES;
    habits->uses_tensor_maps |= wg_instruction_does(instruction, WG_READS_TENSOR_MAP);
    habits->edits_tensor_maps |= wg_instruction_does(instruction, WG_EDITS_TENSOR_MAP);
    habits->reads_clock |= reads_clock(instruction->operands, instruction->operand_count);
}

bool wg_find_habits(const WgModule *module, const WgFunction *kernel, WgKernelHabits *habits) {
    bool *reached = calloc(module->function_count, sizeof *reached);
    bool ok = reached && wg_module_reach(module, kernel, reached);
    for (uint32_t f = 0; ok && f < module->function_count; f++)
        for (uint32_t i = 0; reached[f] && i < module->functions[f]->instruction_count; i++)
            note_habits(&module->functions[f]->instructions[i], habits);
    free(reached);
    return ok;
}
