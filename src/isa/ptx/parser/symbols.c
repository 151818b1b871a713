// Variables and functions across texts: one symbol for each linked name, and the last pass over the module.
#include "isa/ptx/parser/parser.h"

WgSymbol *wg_ptx_symbol(WgParser *p, WgSlice name, WgLinkage linkage, bool is_function) {
    WgRegisterBinding *binding = wg_ptx_lookup(p, name);
    if (!binding || binding->scope != p->scope || binding->kind != WG_BINDS_SYMBOL)
        binding = wg_ptx_bind(p, name, WG_BINDS_SYMBOL);
    WgSymbol *linked = linkage == WG_LINK_NONE ? NULL : wg_map_get(&p->linked, name.start, name.length);
    if (!binding->symbol)
        binding->symbol = linked;
    if (!binding->symbol) {
        binding->symbol = wg_ptx_alloc(p, &p->module->arena, 1, sizeof(WgSymbol));
        binding->symbol->is_function = is_function;
    }
    if (binding->symbol->is_function != is_function)
        wg_ptx_fail_at(p, p->previous_line, "`%.*s` is both a function and a variable", WG_SPAN_ARGS(name));
    if (linkage != WG_LINK_NONE && !linked)
        wg_ptx_put(p, &p->linked, name.start, name.length, binding->symbol);
    return binding->symbol;
}

static WgSymbol *parse_function_name(WgParser *p) {
    WgSlice name = wg_ptx_word(p, "a function");
    WgRegisterBinding *binding = wg_ptx_lookup(p, name);
    if (!binding || binding->kind != WG_BINDS_SYMBOL || !binding->symbol->is_function)
        wg_ptx_fail_at(p, p->previous_line, "`%.*s` is not a declared function", WG_SPAN_ARGS(name));
    return binding->symbol;
}

void wg_ptx_alias(WgParser *p) {
    WgSymbol *alias = parse_function_name(p);
    wg_ptx_expect(p, ',');
    alias->alias = &parse_function_name(p)->function;
    wg_ptx_expect(p, ';');
}

static WgFunction *resolve(const WgFunction *function) {
    const WgFunction *alias = ((const WgSymbol *)function)->alias;
    return (WgFunction *)(alias && !function->has_body ? alias : function);
}

static void take_addresses(const WgOperand *operands, uint32_t count) {
    for (WgOperand *operand = (WgOperand *)operands; operand < operands + count; operand++) {
        if (operand->kind == WG_OPERAND_FUNCTION) {
            operand->function = resolve(operand->function);
            ((WgFunction *)operand->function)->address_taken = true;
        } else if (operand->kind == WG_OPERAND_VECTOR || operand->kind == WG_OPERAND_ADDRESS) {
            take_addresses(operand->items, operand->count);
        }
    }
}

static void check_list(WgParser *p, const WgInstruction *call, const WgOperand *given, const char *what,
                       const WgVariable *const *wanted, uint32_t count) {
    const char *callee = call->operands[1].function->name;
    if (given->count != count)
        wg_ptx_fail_at(p, call->ptx_line, "`%.200s` has %u %ss, and this call gives %u", callee, count, what,
                       given->count);
    for (uint32_t i = 0; i < count; i++)
        if (wanted[i]->size && wanted[i]->size != given->items[i].variable->size)
            wg_ptx_fail_at(p, call->ptx_line, "%s %u of `%.200s` has %llu bytes, and this call gives %llu",
                           what, i + 1, callee, (unsigned long long)wanted[i]->size,
                           (unsigned long long)given->items[i].variable->size);
}

static void link_call(WgParser *p, const WgInstruction *call) {
    WgOperand *operand = (WgOperand *)&call->operands[1];
    if (operand->kind != WG_OPERAND_FUNCTION)
        return;
    const WgFunction *callee = operand->function = resolve(operand->function);
    if (callee->is_kernel)
        wg_ptx_fail_at(p, call->ptx_line, "`%.200s` is a kernel and cannot be called", callee->name);
    check_list(p, call, &call->operands[0], "result", callee->results, callee->result_count);
    check_list(p, call, &call->operands[2], "parameter", callee->parameters, callee->parameter_count);
}

static void link_function(WgParser *p, WgFunction *function) {
    p->source = (WgPtxSource *)function->source;
    for (uint32_t i = 0; i < function->instruction_count; i++) {
        WgInstruction *instruction = (WgInstruction *)&function->instructions[i];
        instruction->id = p->module->instruction_count++;
        if (instruction->opcode->family == WG_FAMILY_CONTROL && wg_instruction_is(instruction, WG_OP_CALL))
            link_call(p, instruction);
        else
            take_addresses(instruction->operands, instruction->operand_count);
    }
}

static void link_variable(WgVariable *variable) {
    for (uint32_t i = 0; i < variable->relocation_count; i++) {
        WgRelocation *relocation = (WgRelocation *)&variable->relocations[i];
        if (relocation->function) {
            relocation->function = resolve(relocation->function);
            ((WgFunction *)relocation->function)->address_taken = true;
        }
    }
}

void wg_ptx_link(WgParser *p) {
    WgModule *module = p->module;
    const WgFunction **functions = wg_ptx_alloc(p, &module->arena, p->functions.count, sizeof *functions);
    const WgVariable **variables = wg_ptx_alloc(p, &module->arena, p->variables.count, sizeof *variables);
    module->functions = functions;
    module->variables = variables;
    for (size_t i = 0; i < p->functions.count; i++) {
        WgFunction *function = &p->functions.items[i]->function;
        function->index = module->function_count;
        functions[module->function_count++] = function;
        link_function(p, function);
    }
    for (size_t i = 0; i < p->variables.count; i++) {
        WgVariable *variable = p->variables.items[i];
        if (!variable)
            continue;
        variable->index = module->variable_count;
        variables[module->variable_count++] = variable;
        link_variable(variable);
    }
}
