// Questions about a parsed module.
#include "isa/ptx/module.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool wg_instruction_fail(const WgInstruction *instruction, WgError *error, const char *format, ...) {
    char cause[400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    const char *name = instruction->function->source->name;
    const WgPlace *place = instruction->place;
    if (!place)
        return WG_FAIL(error, "%s:%u: %s, in `%.160s`", name, instruction->ptx_line, cause,
                       instruction->text);
    // The outermost call is the user's own line even when the instruction comes from a header.
    while (place->inlined_at)
        place = place->inlined_at;
    return WG_FAIL(error, "%s:%u: %s, in `%.160s` (from %s:%u)", name, instruction->ptx_line, cause,
                   instruction->text, place->file, place->line);
}

void wg_module_free(WgModule *module) {
    if (!module)
        return;
    wg_arena_free(&module->arena);
    free(module);
}

const WgFunction *wg_module_function(const WgModule *module, const char *name) {
    const WgFunction *declared = NULL;
    for (uint32_t i = 0; i < module->function_count; i++) {
        const WgFunction *function = module->functions[i];
        if (strcmp(function->name, name) != 0)
            continue;
        if (function->has_body)
            return function;
        declared = function;
    }
    return declared;
}

const WgVariable *wg_module_variable(const WgModule *module, const char *name) {
    const WgVariable *in_function = NULL;
    for (uint32_t i = 0; i < module->variable_count; i++) {
        const WgVariable *variable = module->variables[i];
        if (strcmp(variable->name, name) != 0)
            continue;
        if (!variable->owner)
            return variable;
        if (!in_function)
            in_function = variable;
    }
    return in_function;
}

bool wg_module_is_linked(const WgModule *module) {
    const WgPtxSource *seen = NULL;
    for (uint32_t f = 0; f < module->function_count; f++) {
        const WgFunction *function = module->functions[f];
        if (function->has_body && seen && function->source != seen)
            return true;
        seen = function->has_body ? function->source : seen;
    }
    return false;
}

typedef struct Reach {
    bool *reached;
    const WgFunction **pending;
    uint32_t pending_count;
    bool saw_indirect_call;
} Reach;

static void reach_function(Reach *reach, const WgFunction *function) {
    if (reach->reached[function->index])
        return;
    reach->reached[function->index] = true;
    reach->pending[reach->pending_count++] = function;
}

static void reach_callee(Reach *reach, const WgModule *module, const WgOperand *callee) {
    if (callee->kind == WG_OPERAND_FUNCTION) {
        reach_function(reach, callee->function);
    } else if (!reach->saw_indirect_call) {
        reach->saw_indirect_call = true;
        for (uint32_t i = 0; i < module->function_count; i++)
            if (module->functions[i]->address_taken && !module->functions[i]->is_kernel)
                reach_function(reach, module->functions[i]);
    }
}

bool wg_module_reach(const WgModule *module, const WgFunction *kernel, bool *reached) {
    Reach reach = {.reached = reached, .pending = calloc(module->function_count, sizeof *reach.pending)};
    if (!reach.pending)
        return false;
    reach_function(&reach, kernel);
    while (reach.pending_count) {
        const WgFunction *function = reach.pending[--reach.pending_count];
        for (uint32_t i = 0; i < function->instruction_count; i++) {
            const WgInstruction *instruction = &function->instructions[i];
            if (instruction->opcode->family == WG_FAMILY_CONTROL &&
                wg_instruction_is(instruction, WG_OP_CALL))
                reach_callee(&reach, module, &instruction->operands[1]);
        }
    }
    free((void *)reach.pending);
    return true;
}
