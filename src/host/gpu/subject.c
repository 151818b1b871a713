#include "host/gpu/subject.h"

#include <stdlib.h>

static void mark_variables(const WgOperand *operands, uint32_t count, bool *named) {
    for (const WgOperand *operand = operands; operand < operands + count; operand++)
        if (operand->kind == WG_OPERAND_VARIABLE)
            named[operand->variable->index] = true;
        else if (operand->kind == WG_OPERAND_ADDRESS || operand->kind == WG_OPERAND_VECTOR)
            mark_variables(operand->items, operand->count, named);
}

static bool list_variables(WgSubject *subject) {
    const WgModule *module = subject->facts.module;
    bool *named = wg_arena_alloc(&subject->arena, module->variable_count + 1, sizeof *named);
    for (uint32_t f = 0; named && f < module->function_count; f++) {
        const WgFunction *function = module->functions[f];
        for (uint32_t i = 0; subject->reached[f] && i < function->instruction_count; i++)
            mark_variables(function->instructions[i].operands, function->instructions[i].operand_count,
                           named);
    }
    for (uint32_t v = 0; named && v < module->variable_count; v++) {
        const WgVariable *variable = module->variables[v];
        if (named[v] && (variable->space == WG_GLOBAL || variable->space == WG_CONST) &&
            !WG_PUSH(&subject->variables, variable))
            return false;
    }
    return named;
}

bool wg_subject_describe(WgSubject *subject, WgKernel *kernel, const WgModule *module, const WgTarget *target,
                         const WgSettings *settings, WgError *error) {
    const WgFunction *function = wg_kernel_function(kernel);
    *subject = (WgSubject){.kernel = kernel};
    subject->facts = (WgCheckedKernel){.module = module,
                                       .function = function,
                                       .placement = &subject->placement,
                                       .arch = wg_arch_for_sm(target->sm),
                                       .disabled_checks = settings->disabled_checks,
                                       .fast_paths = wg_fast_paths()};
    subject->reached = wg_arena_alloc(&subject->arena, module->function_count, sizeof *subject->reached);
    if (!subject->reached || !wg_module_reach(module, function, subject->reached) || !list_variables(subject))
        return wg_out_of_memory(error);
    if (!wg_place_shared(module, function, target->sm, &subject->arena, &subject->placement, error))
        return false;
    if (settings->disabled_checks >> WG_FINDING_BANK_CONFLICT & 1)
        return true;
    subject->facts.lowering = subject->lowering = wg_lower(module, function, target, error);
    return subject->lowering;
}

void wg_subject_free(WgSubject *subject) {
    wg_lowering_free(subject->lowering);
    free((void *)subject->variables.items);
    wg_arena_free(&subject->arena);
}

bool wg_subject_holds(const WgSubject *subject, bool (*test)(const WgInstruction *instruction)) {
    const WgModule *module = subject->facts.module;
    for (uint32_t f = 0; f < module->function_count; f++)
        for (uint32_t i = 0; subject->reached[f] && i < module->functions[f]->instruction_count; i++)
            if (test(&module->functions[f]->instructions[i]))
                return true;
    return false;
}
