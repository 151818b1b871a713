#include "host/gpu/kernel.h"

#include <stdlib.h>

static void mark_variables(const WgOperand *operands, uint32_t count, bool *named) {
    for (const WgOperand *operand = operands; operand < operands + count; operand++)
        if (operand->kind == WG_OPERAND_VARIABLE)
            named[operand->variable->index] = true;
        else if (operand->kind == WG_OPERAND_ADDRESS || operand->kind == WG_OPERAND_VECTOR)
            mark_variables(operand->items, operand->count, named);
}

static bool list_variables(WgGpuKernel *gpu_kernel) {
    const WgModule *module = gpu_kernel->facts.module;
    bool *named = wg_arena_alloc(&gpu_kernel->arena, module->variable_count + 1, sizeof *named);
    for (uint32_t f = 0; named && f < module->function_count; f++) {
        const WgFunction *function = module->functions[f];
        for (uint32_t i = 0; gpu_kernel->reached[f] && i < function->instruction_count; i++)
            mark_variables(function->instructions[i].operands, function->instructions[i].operand_count,
                           named);
    }
    for (uint32_t v = 0; named && v < module->variable_count; v++) {
        const WgVariable *variable = module->variables[v];
        if (named[v] && (variable->space == WG_GLOBAL || variable->space == WG_CONST) &&
            !WG_PUSH(&gpu_kernel->variables, variable))
            return false;
    }
    return named;
}

bool wg_gpu_kernel_describe(WgGpuKernel *gpu_kernel, WgKernel *kernel, const WgModule *module,
                            const WgTarget *target, const WgSettings *settings, WgError *error) {
    const WgFunction *function = wg_kernel_function(kernel);
    *gpu_kernel = (WgGpuKernel){.kernel = kernel};
    gpu_kernel->facts = (WgCheckedKernel){.module = module,
                                          .function = function,
                                          .placement = &gpu_kernel->placement,
                                          .arch = wg_arch_for_sm(target->sm),
                                          .disabled_checks = settings->disabled_checks,
                                          .fast_paths = wg_fast_paths(),
                                          .is_replay = true};
    gpu_kernel->reached =
        wg_arena_alloc(&gpu_kernel->arena, module->function_count, sizeof *gpu_kernel->reached);
    if (!gpu_kernel->reached || !wg_module_reach(module, function, gpu_kernel->reached) ||
        !list_variables(gpu_kernel))
        return wg_out_of_memory(error);
    if (!wg_place_shared(module, function, target->sm, &gpu_kernel->arena, &gpu_kernel->placement, error))
        return false;
    if (!wg_counts_costs(settings->disabled_checks))
        return true;
    gpu_kernel->facts.sass = gpu_kernel->sass = wg_sass_open(module, function, target, error);
    return gpu_kernel->sass;
}

void wg_gpu_kernel_free(WgGpuKernel *gpu_kernel) {
    wg_sass_free(gpu_kernel->sass);
    free((void *)gpu_kernel->variables.items);
    wg_arena_free(&gpu_kernel->arena);
}

bool wg_gpu_kernel_holds(const WgGpuKernel *gpu_kernel, bool (*test)(const WgInstruction *instruction)) {
    const WgModule *module = gpu_kernel->facts.module;
    for (uint32_t f = 0; f < module->function_count; f++)
        for (uint32_t i = 0; gpu_kernel->reached[f] && i < module->functions[f]->instruction_count; i++)
            if (test(&module->functions[f]->instructions[i]))
                return true;
    return false;
}
