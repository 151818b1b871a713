// Instructions, and the few that the parser adds so that values always pass between functions in .param
// space.
#include "isa/ptx/parser/forms.h"

#include <stdio.h>

// Keeps the text on one line, with single spaces, and without anything that a terminal would act on.
static const char *keep_text(WgParser *p, const char *start, const char *end) {
    char *text = wg_ptx_alloc(p, &p->module->arena, (size_t)(end - start) + 1, 1), *out = text;
    for (const char *at = start; at < end; at++) {
        if (*at > ' ' && *at <= '~')
            *out++ = *at;
        else if (out > text && out[-1] != ' ')
            *out++ = ' ';
    }
    return text;
}

static WgInstruction begin(WgParser *p, const WgMnemonic *form, uint32_t line, const WgOperand *guard) {
    WgInstruction instruction = form->pattern;
    instruction.guard = guard;
    instruction.ptx_line = line;
    instruction.text = form->name;
    instruction.place = p->places.current;
    instruction.opened_calls = wg_ptx_take_opened_calls(p);
    instruction.function = p->body.function;
    return instruction;
}

static void add(WgParser *p, WgInstruction *instruction, const WgOperand *operands, unsigned count) {
    if (p->body.instructions.count == WG_PTX_MAX_INSTRUCTIONS)
        wg_ptx_fail_at(p, instruction->ptx_line, "this function has more than the limit of %d instructions",
                       WG_PTX_MAX_INSTRUCTIONS);
    instruction->operands = wg_ptx_keep(p, operands, count, sizeof *operands);
    instruction->operand_count = (uint8_t)count;
    WG_PTX_PUSH(p, &p->body.instructions, *instruction);
    p->body.ends_with_label = false;
}

static void add_transfer(WgParser *p, bool loads, WgOperand value, const WgVariable *variable,
                         const WgOperand *guard) {
    char mnemonic[32];
    snprintf(mnemonic, sizeof mnemonic, "%s.param.b%u", loads ? "ld" : "st", wg_type_bits(variable->type));
    const WgMnemonic *form = wg_ptx_form(p, wg_slice_of(mnemonic));
    WgOperand base = {.kind = WG_OPERAND_VARIABLE, .variable = variable};
    WgOperand address = wg_ptx_group(p, WG_OPERAND_ADDRESS, &base, 1);
    WgOperand operands[] = {loads ? value : address, loads ? address : value};
    wg_ptx_check_operands(p, form, operands, 2);
    WgInstruction transfer = begin(p, form, p->previous_line, guard);
    add(p, &transfer, operands, 2);
}

static void transfer_register_parameters(WgParser *p, bool results, const WgOperand *guard) {
    for (size_t i = 0; i < p->body.register_parameters.count; i++) {
        const WgRegisterParameter *parameter = &p->body.register_parameters.items[i];
        if (parameter->is_result == results)
            add_transfer(p, !results, wg_ptx_register(p, parameter->binding, 0), parameter->variable, guard);
    }
}

void wg_ptx_add_prologue(WgParser *p) {
    transfer_register_parameters(p, false, NULL);
}

void wg_ptx_add_return(WgParser *p) {
    transfer_register_parameters(p, true, NULL);
    WgInstruction ret = begin(p, wg_ptx_form(p, wg_slice_of("ret")), p->previous_line, NULL);
    add(p, &ret, NULL, 0);
}

static WgType type_of_argument(WgParser *p, const WgOperand *value, const WgVariable *parameter) {
    if (value->kind == WG_OPERAND_REGISTER)
        return p->body.registers.items[value->index].type;
    if (parameter)
        return parameter->type;
    return value->kind == WG_OPERAND_FLOAT64 ? WG_F64 : WG_B32;
}

// The same list with a new .param variable in place of each register or constant.
static WgOperand in_frame(WgParser *p, const WgOperand *list, const WgOperand *callee, bool results) {
    const WgFunction *function = callee->kind == WG_OPERAND_FUNCTION && !results ? callee->function : NULL;
    WgOperand copy = wg_ptx_group(p, WG_OPERAND_LIST, list->items, list->count);
    copy.written = results;
    for (uint32_t i = 0; i < list->count; i++) {
        WgOperand *item = (WgOperand *)&copy.items[i];
        if (item->kind != WG_OPERAND_VARIABLE) {
            const WgVariable *parameter =
                function && i < function->parameter_count ? function->parameters[i] : NULL;
            const WgVariable *temporary = wg_ptx_temporary(p, type_of_argument(p, item, parameter));
            *item = (WgOperand){.kind = WG_OPERAND_VARIABLE, .variable = temporary};
        } else if (item->variable->space != WG_PARAM || item->variable->is_kernel_parameter || item->value) {
            wg_ptx_fail_at(p, p->previous_line, "`%.200s` cannot be passed in a call", item->variable->name);
        }
        item->written = results;
    }
    return copy;
}

static void transfer_list(WgParser *p, const WgOperand *values, const WgOperand *variables,
                          const WgOperand *guard) {
    for (uint32_t i = 0; i < values->count; i++)
        if (values->items[i].kind != WG_OPERAND_VARIABLE)
            add_transfer(p, variables->written, values->items[i], variables->items[i].variable, guard);
}

static WgOperand parse_callee(WgParser *p) {
    WgOperand callee = wg_ptx_operand(p);
    bool is_pointer = callee.kind == WG_OPERAND_REGISTER && !callee.negated &&
                      wg_type_bits(p->body.registers.items[callee.index].type) == 64;
    if (!is_pointer && callee.kind != WG_OPERAND_FUNCTION)
        wg_ptx_fail_at(p, p->previous_line, "a call needs a function or a 64-bit register");
    return callee;
}

// call [(results),] callee [, (arguments)] [, prototype]
static void parse_call(WgParser *p, WgInstruction *call, const char *start) {
    WgOperand results = {.kind = WG_OPERAND_LIST}, arguments = results;
    if (wg_ptx_accept(p, '(')) {
        results = wg_ptx_items(p, WG_OPERAND_LIST, ')');
        wg_ptx_expect(p, ',');
    }
    WgOperand callee = parse_callee(p);
    bool more = wg_ptx_accept(p, ',');
    if (more && wg_ptx_accept(p, '(')) {
        arguments = wg_ptx_items(p, WG_OPERAND_LIST, ')');
        more = wg_ptx_accept(p, ',');
    }
    if (more)
        wg_ptx_word(p, "a prototype");
    call->text = keep_text(p, start, p->previous_end);
    uint32_t frame_top = p->body.frame_top;
    WgOperand operands[] = {in_frame(p, &results, &callee, true), callee,
                            in_frame(p, &arguments, &callee, false)};
    transfer_list(p, &arguments, &operands[2], call->guard);
    add(p, call, operands, 3);
    transfer_list(p, &results, &operands[0], call->guard);
    p->body.frame_top = frame_top;
}

static WgOperand carry(WgParser *p, bool written) {
    if (!p->body.carry) {
        p->body.carry = wg_ptx_alloc(p, &p->scratch, 1, sizeof(WgRegisterBinding));
        *p->body.carry = (WgRegisterBinding){.name = "CC.CF", .type = WG_PRED};
    }
    WgOperand flag = wg_ptx_register(p, p->body.carry, 0);
    flag.written = written;
    return flag;
}

static WgOperand parse_operand(WgParser *p, const WgOperandSlot *slot) {
    if (slot->kind == WG_TAKES_LABEL)
        return wg_ptx_use_label(p, wg_ptx_word(p, "a label"), WG_OPERAND_LABEL);
    if (slot->kind == WG_TAKES_LABELS)
        return wg_ptx_use_label(p, wg_ptx_word(p, "a branch table"), WG_OPERAND_LIST);
    return slot->kind == WG_TAKES_PART ? wg_ptx_part(p) : wg_ptx_operand(p);
}

static unsigned parse_operands(WgParser *p, const WgMnemonic *form, WgOperand *operands) {
    unsigned count = 0;
    while (p->token.kind != ';') {
        if (count && !wg_ptx_accept(p, ','))
            wg_ptx_expected(p, "`,` or `;`");
        if (count == WG_PTX_MAX_OPERANDS)
            wg_ptx_fail_at(p, p->token.line, "`%s` has too many operands", form->name);
        operands[count] = parse_operand(p, &form->slots[count]);
        count++;
    }
    wg_ptx_check_operands(p, form, operands, count);
    if (form->reads_carry)
        operands[count++] = carry(p, false);
    if (form->writes_carry)
        operands[count++] = carry(p, true);
    return count;
}

// Inline assembly sometimes has spaces between the parts of a mnemonic.
static WgSlice parse_mnemonic(WgParser *p, WgSlice first) {
    if (p->token.kind != WG_TOKEN_DIRECTIVE)
        return first;
    while (p->token.kind == WG_TOKEN_DIRECTIVE)
        wg_ptx_next(p);
    char *joined = wg_ptx_alloc(p, &p->scratch, (size_t)(p->previous_end - first.start) + 1, 1),
         *out = joined;
    for (const char *at = first.start; at < p->previous_end; at++)
        if (*at > ' ' && *at <= '~')
            *out++ = *at;
    return wg_slice_of(joined);
}

void wg_ptx_instruction(WgParser *p, const WgToken *start, const WgOperand *guard, WgSlice name) {
    const WgMnemonic *form = wg_ptx_form(p, parse_mnemonic(p, name));
    WgInstruction instruction = begin(p, form, start->line, guard);

    if (form->slots[0].kind == WG_TAKES_CALL) {
        parse_call(p, &instruction, start->text.start);
    } else {
        WgOperand operands[WG_PTX_MAX_OPERANDS];
        unsigned count = 0;
        if (instruction.opcode->family != WG_FAMILY_REFUSED)
            count = parse_operands(p, form, operands);
        while (p->token.kind != ';' && p->token.kind != WG_TOKEN_END)
            wg_ptx_next(p);
        if (form->returns)
            transfer_register_parameters(p, true, guard);
        instruction.text = keep_text(p, start->text.start, p->previous_end);
        instruction.range = wg_ptx_range_from(p, start->text.start);
        add(p, &instruction, operands, count);
    }
    wg_ptx_expect(p, ';');
}
