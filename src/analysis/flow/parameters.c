// Puts into registers the arguments and results of calls, which PTX passes in .param variables. That takes a
// variable of 4 or 8 bytes which is only ever loaded or stored whole, or named in a call. Its loads and
// stores become moves, a call names its register, and a `ret` gets the function's results as its operands.
#include "analysis/flow/analysis.h"
#include "base/map.h"

typedef struct Candidate {
    bool is_moved, stays_in_memory;
    uint32_t reg; // WG_NOWHERE until it has one
} Candidate;

typedef struct Promotion {
    WgAnalysis *analysis;
    const WgFunction *function; // as it was parsed
    WgMap candidates;           // by variable
    WgRegister *registers;
    uint32_t register_count;
    bool failed;
} Promotion;

// NULL for a variable that is no candidate.
static Candidate *candidate_of(Promotion *promotion, const WgVariable *variable) {
    if (variable->space != WG_PARAM || variable->is_kernel_parameter ||
        (variable->size != 4 && variable->size != 8))
        return NULL;
    Candidate *candidate = wg_map_get(&promotion->candidates, (const void *)&variable, sizeof(WgVariable *));
    if (candidate)
        return candidate;
    candidate =
        wg_arena_copy(&promotion->analysis->scratch, &(Candidate){.reg = WG_NOWHERE}, 1, sizeof *candidate);
    promotion->failed |= !candidate || !wg_map_put(&promotion->candidates, (const void *)&variable,
                                                   sizeof(WgVariable *), candidate);
    return candidate;
}

// ---- Finding the variables ----

static void keep_in_memory(Promotion *promotion, const WgOperand *operands, uint32_t count) {
    for (const WgOperand *operand = operands; operand < operands + count; operand++) {
        Candidate *candidate =
            operand->kind == WG_OPERAND_VARIABLE ? candidate_of(promotion, operand->variable) : NULL;
        if (candidate)
            candidate->stays_in_memory = true;
        if (wg_has_items(operand))
            keep_in_memory(promotion, operand->items, operand->count);
    }
}

// The variable that an instruction loads or stores whole, or NULL.
static const WgVariable *moved_variable(const Promotion *promotion, const WgInstruction *instruction) {
    bool stores = wg_instruction_is(instruction, WG_OP_ST);
    if ((!stores && !wg_instruction_is(instruction, WG_OP_LD)) || instruction->space != WG_PARAM ||
        instruction->vector_size != 1 || instruction->operand_count != 2)
        return NULL;
    const WgOperand *address = &instruction->operands[!stores], *data = &instruction->operands[stores];
    unsigned bits = wg_type_bits(instruction->types[0]);
    bool fits = data->kind == WG_OPERAND_REGISTER
                    ? wg_type_bits(promotion->analysis->function->registers[data->index].type) == bits
                    : stores && (data->kind == WG_OPERAND_INTEGER || data->kind == WG_OPERAND_FLOAT32 ||
                                 data->kind == WG_OPERAND_FLOAT64);
    const WgOperand *base = address->items;
    return fits && address->count == 1 && !address->value && base->kind == WG_OPERAND_VARIABLE &&
                   !base->value && base->variable->size * 8 == bits
               ? base->variable
               : NULL;
}

static bool is_own_parameter(const WgFunction *function, const WgVariable *variable) {
    for (uint32_t i = 0; i < function->parameter_count; i++)
        if (function->parameters[i] == variable)
            return true;
    return false;
}

// A register that is written somewhere holds nothing at the function's entry, so a parameter must only be
// read.
static void survey(Promotion *promotion, const WgInstruction *instruction) {
    const WgVariable *moved = moved_variable(promotion, instruction);
    Candidate *candidate = moved ? candidate_of(promotion, moved) : NULL;
    if (candidate) {
        candidate->is_moved = true;
        candidate->stays_in_memory |=
            wg_instruction_is(instruction, WG_OP_ST) && is_own_parameter(promotion->function, moved);
    } else if (!wg_instruction_is(instruction, WG_OP_CALL)) {
        keep_in_memory(promotion, instruction->operands, instruction->operand_count);
    } else {
        const WgOperand *results = instruction->operands;
        for (const WgOperand *result = results->items; result < results->items + results->count; result++)
            if (result->kind == WG_OPERAND_VARIABLE &&
                is_own_parameter(promotion->function, result->variable))
                keep_in_memory(promotion, result, 1);
    }
}

// ---- Rewriting ----

// Gives it a register when first asked. WG_NOWHERE if it stays in memory.
static uint32_t register_of(Promotion *promotion, const WgVariable *variable) {
    Candidate *candidate = wg_map_get(&promotion->candidates, (const void *)&variable, sizeof(WgVariable *));
    if (!candidate || !candidate->is_moved || candidate->stays_in_memory)
        return WG_NOWHERE;
    if (candidate->reg == WG_NOWHERE) {
        candidate->reg = promotion->register_count++;
        promotion->registers[candidate->reg] =
            (WgRegister){"%parameter", variable->size == 8 ? WG_B64 : WG_B32};
    }
    return candidate->reg;
}

static WgOperand operand_for(Promotion *promotion, const WgVariable *variable, bool written) {
    uint32_t reg = register_of(promotion, variable);
    return reg == WG_NOWHERE
               ? (WgOperand){.kind = WG_OPERAND_VARIABLE, .written = written, .variable = variable}
               : (WgOperand){.kind = WG_OPERAND_REGISTER, .written = written, .index = reg};
}

static void *keep(Promotion *promotion, const void *items, size_t count, size_t size) {
    void *copy = wg_arena_copy(promotion->analysis->result, items, count, size);
    promotion->failed |= !copy;
    return copy;
}

static void rewrite_call(Promotion *promotion, WgInstruction *call) {
    WgOperand *lists = keep(promotion, call->operands, call->operand_count, sizeof *lists);
    for (unsigned i = 0; lists && i < call->operand_count; i++) {
        WgOperand *items = lists[i].kind == WG_OPERAND_LIST && lists[i].count
                               ? keep(promotion, lists[i].items, lists[i].count, sizeof *items)
                               : NULL;
        for (uint32_t j = 0; items && j < lists[i].count; j++)
            if (items[j].kind == WG_OPERAND_VARIABLE)
                items[j] = operand_for(promotion, items[j].variable, items[j].written);
        if (items)
            lists[i].items = items;
    }
    call->operands = lists;
}

static void rewrite_return(Promotion *promotion, WgInstruction *ret) {
    const WgFunction *function = promotion->function;
    WgOperand *results = wg_arena_alloc(promotion->analysis->result, function->result_count, sizeof *results);
    promotion->failed |= !results;
    for (uint32_t i = 0; results && i < function->result_count; i++)
        results[i] = operand_for(promotion, function->results[i], false);
    ret->operands = results;
    ret->operand_count = (uint8_t)function->result_count;
}

static void rewrite_move(Promotion *promotion, WgInstruction *move, const WgVariable *variable) {
    bool stores = wg_instruction_is(move, WG_OP_ST);
    WgOperand operands[2] = {move->operands[0], move->operands[1]};
    operands[!stores] = operand_for(promotion, variable, stores);
    move->operands = keep(promotion, operands, 2, sizeof *operands);
    move->opcode = &wg_opcodes[WG_OP_MOV];
    move->space = WG_GENERIC;
    wg_instruction_set_modifiers(move, NULL, 0);
}

static void rewrite(Promotion *promotion, WgStep *step) {
    WgInstruction instruction = *step->instruction;
    const WgVariable *moved = moved_variable(promotion, &instruction);
    if (moved && register_of(promotion, moved) != WG_NOWHERE)
        rewrite_move(promotion, &instruction, moved);
    else if (wg_instruction_is(&instruction, WG_OP_CALL))
        rewrite_call(promotion, &instruction);
    else if (wg_instruction_is(&instruction, WG_OP_RET) && promotion->function->result_count)
        rewrite_return(promotion, &instruction);
    else
        return;
    step->instruction = keep(promotion, &instruction, 1, sizeof instruction);
}

static bool promote(Promotion *promotion) {
    WgAnalysis *analysis = promotion->analysis;
    WgFunction *function = wg_arena_copy(&analysis->scratch, analysis->function, 1, sizeof *function);
    uint32_t *parameters =
        wg_arena_alloc(analysis->result, analysis->function->parameter_count + 1, sizeof *parameters);
    promotion->register_count = analysis->function->register_count;
    promotion->registers = wg_arena_alloc(
        analysis->result, promotion->register_count + promotion->candidates.count, sizeof(WgRegister));
    if (!function || !parameters || !promotion->registers)
        return false;
    for (uint32_t reg = 0; reg < promotion->register_count; reg++)
        promotion->registers[reg] = function->registers[reg];
    for (uint32_t step = 0; step < analysis->flow->step_count; step++)
        if (analysis->steps[step].instruction)
            rewrite(promotion, &analysis->steps[step]);
    for (uint32_t i = 0; i < function->parameter_count; i++)
        parameters[i] = register_of(promotion, function->parameters[i]);
    analysis->flow->parameter_registers = parameters;
    analysis->flow->registers = function->registers = promotion->registers;
    function->register_count = promotion->register_count;
    analysis->function = function;
    return !promotion->failed && wg_flow_list_registers(analysis);
}

bool wg_flow_promote_parameters(WgAnalysis *analysis) {
    Promotion promotion = {.analysis = analysis, .function = analysis->function};
    if (!analysis->options.promotes_parameters || analysis->function->result_count > UINT8_MAX)
        return true;
    for (uint32_t step = 0; step < analysis->flow->step_count; step++)
        if (analysis->steps[step].instruction)
            survey(&promotion, analysis->steps[step].instruction);
    bool done = !promotion.failed && (!promotion.candidates.count || promote(&promotion));
    wg_map_free(&promotion.candidates);
    return done;
}
