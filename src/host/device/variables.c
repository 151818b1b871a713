// The memory of a module's variables, which is made when a kernel or the host first needs it.
#include "host/device/state.h"
#include "results/python/python.h"

#include <stdlib.h>
#include <string.h>

static bool is_global(const WgVariable *variable) {
    return variable->space == WG_GLOBAL || variable->space == WG_CONST;
}

static uint8_t *bytes_of(const WgDeviceModule *module, const WgVariable *variable) {
    return wg_memory_bytes(module->device->memory, (uint64_t)module->variables[variable->index]);
}

// Every variable that it points to has its memory already.
static void initialize(const WgDeviceModule *module, const WgVariable *variable) {
    uint8_t *bytes = bytes_of(module, variable);
    if (variable->initial_size)
        memcpy(bytes, variable->initial, variable->initial_size);
    for (uint32_t i = 0; i < variable->relocation_count; i++) {
        const WgRelocation *relocation = &variable->relocations[i];
        uint64_t target = relocation->variable ? (uint64_t)module->variables[relocation->variable->index]
                                               : wg_function_address(relocation->function);
        uint64_t value = (target + relocation->addend) >> relocation->shift;
        memcpy(bytes + relocation->offset, &value, relocation->size);
    }
}

static bool allocate(WgDeviceModule *module, const WgVariable *variable, WgError *error) {
    if (variable->is_extern)
        return WG_FAIL(error, "the variable `%s` is declared, but no PTX of this program defines it",
                       variable->name);
    module->variables[variable->index] =
        wg_memory_allocate_variable(module->device->memory, variable->name, variable->size,
                                    variable->space == WG_CONST, variable->is_managed);
    return module->variables[variable->index] || WG_FAIL(error, "no memory for the %llu bytes of `%s`",
                                                         (unsigned long long)variable->size, variable->name);
}

// Gives memory and initial values to a variable and to all that it points to, at any depth.
static bool provide(WgDeviceModule *module, const WgVariable *root, WgError *error) {
    if (!is_global(root) || module->variables[root->index])
        return true;
    WG_VEC(const WgVariable *) fresh = {0};
    bool ok = (WG_PUSH(&fresh, root) || wg_out_of_memory(error)) && allocate(module, root, error);
    for (size_t next = 0; ok && next < fresh.count; next++) {
        const WgVariable *variable = fresh.items[next];
        for (uint32_t i = 0; ok && i < variable->relocation_count; i++) {
            const WgVariable *target = variable->relocations[i].variable;
            if (target && is_global(target) && !module->variables[target->index])
                ok = (WG_PUSH(&fresh, target) || wg_out_of_memory(error)) && allocate(module, target, error);
        }
    }
    for (size_t i = 0; i < fresh.count; i++) {
        uint8_t **bytes = &module->variables[fresh.items[i]->index];
        if (ok) {
            initialize(module, fresh.items[i]);
        } else {
            wg_memory_release(module->device->memory, WG_MEMORY_VARIABLE, (uint64_t)*bytes);
            *bytes = NULL;
        }
    }
    free((void *)fresh.items);
    return ok;
}

bool wg_device_variable(WgDeviceModule *module, const WgVariable *variable, WgRegion *region,
                        WgError *error) {
    if (!is_global(variable))
        return WG_FAIL(error, "`%s` is not in global or constant memory", variable->name);
    if (!provide(module, variable, error))
        return false;
    *region = (WgRegion){.start = (uint64_t)module->variables[variable->index],
                         .size = variable->size,
                         .bytes = bytes_of(module, variable),
                         .read_only = variable->space == WG_CONST,
                         .name = variable->name};
    return true;
}

void wg_module_reset_variables(WgDeviceModule *module) {
    for (uint32_t i = 0; i < module->ptx->variable_count; i++) {
        if (module->variables[i]) {
            memset(bytes_of(module, module->ptx->variables[i]), 0, module->ptx->variables[i]->size);
            initialize(module, module->ptx->variables[i]);
        }
    }
}

// ---- What a kernel needs of its module ----

static bool provide_operands(WgDeviceModule *module, const WgOperand *operands, uint32_t count,
                             WgError *error) {
    for (const WgOperand *operand = operands; operand < operands + count; operand++) {
        bool nests = operand->kind == WG_OPERAND_ADDRESS || operand->kind == WG_OPERAND_VECTOR ||
                     operand->kind == WG_OPERAND_LIST;
        if (operand->kind == WG_OPERAND_VARIABLE && !provide(module, operand->variable, error))
            return false;
        if (nests && !provide_operands(module, operand->items, operand->count, error))
            return false;
    }
    return true;
}

static bool provide_function(WgDeviceModule *module, const WgFunction *function, WgError *error) {
    for (uint32_t i = 0; i < function->instruction_count; i++) {
        const WgInstruction *instruction = &function->instructions[i];
        if (!provide_operands(module, instruction->operands, instruction->operand_count, error))
            return false;
    }
    return true;
}

static bool has_lines(const WgFunction *function) {
    for (uint32_t i = 0; i < function->instruction_count; i++)
        if (function->instructions[i].place)
            return true;
    return false;
}

// Findings in such a kernel are placed in the PTX, whose text may exist nowhere but in this process.
static bool keep_ptx(WgDeviceModule *module, const WgPtxSource *source, WgError *error) {
    if (wg_record_find_source(&module->sources.record, source->name) || wg_is_framework_file(source->name))
        return true;
    static const char clang[] = "Generated by LLVM NVPTX";
    const WgRemark note = {
        .kind = WG_REMARK_NOTE,
        .message = "kernels without line information are reported by PTX line",
        .help = memmem(source->text, WG_MIN(source->size, 256), clang, strlen(clang))
                    ? "with clang, compile with -gline-tables-only"
                    : "compile with -lineinfo; with CMake, set NVCC_APPEND_FLAGS=-lineinfo and rebuild from "
                      "clean",
    };
    return wg_checkpoint_touch(module->device, &module->sources, error) &&
           (wg_record_source(&module->sources.record, source->name, source->text, source->size) ||
            wg_out_of_memory(error)) &&
           wg_checkpoint_remark(module->device, &note, error);
}

bool wg_module_prepare(WgDeviceModule *module, const WgFunction *kernel, WgError *error) {
    const WgModule *ptx = module->ptx;
    bool *reached = calloc(ptx->function_count, sizeof *reached);
    bool ok = (reached && wg_module_reach(ptx, kernel, reached)) || wg_out_of_memory(error);
    for (uint32_t i = 0; ok && i < ptx->function_count; i++)
        if (reached[i] && module->device->has_own_host)
            ok = provide_function(module, ptx->functions[i], error);
    free(reached);
    // A kernel that only returns has no line even with -lineinfo.
    return ok &&
           (kernel->instruction_count < 2 || has_lines(kernel) || keep_ptx(module, kernel->source, error));
}
