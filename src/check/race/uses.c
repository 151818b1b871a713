#include "check/race/uses.h"

enum { MAX_DISTANCE = 128, MAX_REGISTERS = 2 * MAX_DISTANCE, MAX_CALLERS = 3 };

typedef struct Registers {
    uint32_t items[MAX_REGISTERS];
    size_t count;
} Registers;

// Its `count` if it is missing.
static size_t position(const Registers *set, uint32_t index) {
    size_t i = 0;
    while (i < set->count && set->items[i] != index)
        i++;
    return i;
}

static bool has_items(const WgOperand *operand) {
    return operand->kind >= WG_OPERAND_ADDRESS;
}

static bool names_any(const WgOperand *operand, const Registers *set) {
    for (uint32_t i = 0; has_items(operand) && i < operand->count; i++)
        if (names_any(&operand->items[i], set))
            return true;
    return operand->kind == WG_OPERAND_REGISTER && position(set, operand->index) < set->count;
}

static bool reads_any(const WgInstruction *instruction, const Registers *set) {
    for (uint32_t i = 0; i < instruction->operand_count; i++)
        if (!instruction->operands[i].written && names_any(&instruction->operands[i], set))
            return true;
    return false;
}

static void set_members(Registers *set, const WgOperand *operand, bool member) {
    for (uint32_t i = 0; has_items(operand) && i < operand->count; i++)
        set_members(set, &operand->items[i], member);
    if (operand->kind != WG_OPERAND_REGISTER)
        return;
    size_t at = position(set, operand->index);
    if (!member && at < set->count)
        set->items[at] = set->items[--set->count];
    else if (member && at == set->count && at < MAX_REGISTERS)
        set->items[set->count++] = operand->index;
}

static void set_results(Registers *set, const WgInstruction *instruction, bool member) {
    if (instruction->operand_count && instruction->operands[0].written && (member || !instruction->guard))
        set_members(set, &instruction->operands[0], member);
}

// Its results are in the set if one of its inputs is.
static void propagate(Registers *set, const WgInstruction *instruction) {
    set_results(set, instruction, reads_any(instruction, set));
}

static bool is_copy_of(const WgInstruction *a, const WgInstruction *b) {
    return wg_identity(a) == wg_identity(b) && a->opcode == b->opcode && a->space == b->space;
}

static const WgInstruction *end_of_reach(const WgInstruction *load) {
    const WgFunction *function = load->function;
    return load + WG_MIN(function->instructions + function->instruction_count - load, MAX_DISTANCE);
}

// ---- Waiting loops ----

static bool changes_memory(const WgInstruction *instruction) {
    return (wg_instruction_is(instruction, WG_OP_ST) && instruction->space != WG_LOCAL &&
            instruction->space != WG_PARAM) ||
           wg_instruction_is(instruction, WG_OP_RED) || wg_instruction_is(instruction, WG_OP_ATOM);
}

static bool is_parameter_access(const WgInstruction *instruction, WgOpcodeId opcode) {
    return wg_instruction_is(instruction, opcode) && instruction->space == WG_PARAM;
}

// `load` may also take a call's result, whose address is then among the arguments.
static bool loop_awaits(const WgInstruction *top, const WgInstruction *load, const WgInstruction *bottom) {
    Registers varying = {0}, polled = {0};
    for (const WgInstruction *at = top; at <= bottom; at++) {
        if (changes_memory(at) && !is_copy_of(at, load))
            return false;
        set_results(&varying, at, true);
    }
    for (const WgInstruction *at = top; at < load; at++) {
        if (load->space == WG_PARAM && is_parameter_access(at, WG_OP_ST) && reads_any(at, &varying))
            return false;
        propagate(&varying, at);
    }
    if (reads_any(load, &varying))
        return false;
    // A loop may test at its top what it loaded at its bottom.
    set_results(&polled, load, true);
    for (const WgInstruction *at = load + 1; at != load; at = at == bottom ? top : at + 1) {
        if (at->opcode->family == WG_FAMILY_CONTROL && at->guard && names_any(at->guard, &polled))
            return true;
        propagate(&polled, at);
    }
    return false;
}

static bool is_in_waiting_loop(const WgInstruction *load) {
    for (const WgInstruction *bottom = load + 1; bottom < end_of_reach(load); bottom++) {
        if (!wg_instruction_is(bottom, WG_OP_BRA))
            continue;
        const WgInstruction *top = &load->function->instructions[bottom->operands[0].index];
        if (top <= load && load - top < MAX_DISTANCE && loop_awaits(top, load, bottom))
            return true;
    }
    return false;
}

static bool is_returned(const WgInstruction *load) {
    Registers loaded = {0};
    set_results(&loaded, load, true);
    for (const WgInstruction *at = load + 1; at < end_of_reach(load) && !changes_memory(at); at++) {
        if (is_parameter_access(at, WG_OP_ST) && reads_any(at, &loaded))
            return !load->function->is_kernel;
        propagate(&loaded, at);
    }
    return false;
}

// The load of the result, if `call` is a direct call of `callee`.
static const WgInstruction *result_of_call(const WgInstruction *call, const WgFunction *callee) {
    if (!wg_instruction_is(call, WG_OP_CALL) || call->operands[1].kind != WG_OPERAND_FUNCTION ||
        call->operands[1].function != callee)
        return NULL;
    return is_parameter_access(call + 1, WG_OP_LD) ? call + 1 : NULL;
}

static bool is_awaited(const WgCheckContext *context, const WgInstruction *load, unsigned callers) {
    // The compiler peels a loop's first turn, so the copy in the loop may never run.
    const WgFunction *function = load->function;
    for (uint32_t i = 0; i < function->instruction_count; i++)
        if (is_copy_of(&function->instructions[i], load) && is_in_waiting_loop(&function->instructions[i]))
            return true;
    if (callers == MAX_CALLERS || !is_returned(load))
        return false;
    WG_EACH_INSTRUCTION (call, context) {
        const WgInstruction *result = result_of_call(call, function);
        if (result && is_awaited(context, result, callers + 1))
            return true;
    }
    return false;
}

bool wg_is_awaited(const WgCheckContext *context, const WgInstruction *load) {
    return is_awaited(context, load, 0);
}

bool wg_is_tested(const WgInstruction *load) {
    Registers loaded = {0};
    set_results(&loaded, load, true);
    for (const WgInstruction *at = load + 1; at < end_of_reach(load) && loaded.count; at++) {
        if (at->guard && names_any(at->guard, &loaded))
            return true;
        propagate(&loaded, at);
    }
    return false;
}

static bool is_read_anywhere(const WgInstruction *load) {
    const WgFunction *function = load->function;
    Registers results = {0};
    set_results(&results, load, true);
    size_t count = results.count ? function->instruction_count : 0,
           first = (size_t)(load - function->instructions) + 1;
    for (size_t i = first; i < first + count; i++)
        if (reads_any(&function->instructions[i % count], &results))
            return true;
    return false;
}

bool wg_result_is_used(const WgInstruction *load) {
    const WgFunction *function = load->function;
    for (uint32_t i = 0; i < function->instruction_count; i++)
        if (is_copy_of(&function->instructions[i], load) && is_read_anywhere(&function->instructions[i]))
            return true;
    return false;
}

// ---- What a result decides ----

typedef struct Influence {
    bool *registers, *instructions;
    bool grew;
} Influence;

static bool is_influenced(const Influence *influence, const WgOperand *operand) {
    for (uint32_t i = 0; has_items(operand) && i < operand->count; i++)
        if (is_influenced(influence, &operand->items[i]))
            return true;
    return operand->kind == WG_OPERAND_REGISTER && influence->registers[operand->index];
}

static void raise_flag(Influence *influence, bool *flag) {
    influence->grew |= !*flag;
    *flag = true;
}

static void influence_register(Influence *influence, const WgOperand *operand) {
    for (uint32_t i = 0; has_items(operand) && i < operand->count; i++)
        influence_register(influence, &operand->items[i]);
    if (operand->kind == WG_OPERAND_REGISTER)
        raise_flag(influence, &influence->registers[operand->index]);
}

// False unless it only skips the instructions up to its target. Branches among them come here in their turn.
static bool influence_branch(Influence *influence, const WgInstruction *branch) {
    uint32_t from = (uint32_t)(branch - branch->function->instructions);
    if (!wg_instruction_is(branch, WG_OP_BRA) || branch->operands[0].index <= from)
        return false;
    for (uint32_t i = from + 1; i < branch->operands[0].index; i++)
        raise_flag(influence, &influence->instructions[i]);
    return true;
}

// False if the influence goes where it cannot be followed.
static bool spread_influence(Influence *influence, const WgInstruction *at) {
    bool *is_decided = &influence->instructions[at - at->function->instructions];
    if (at->guard && is_influenced(influence, at->guard))
        raise_flag(influence, is_decided);
    bool reads = *is_decided;
    for (uint32_t i = 0; i < at->operand_count; i++)
        reads |= !at->operands[i].written && is_influenced(influence, &at->operands[i]);
    if (!reads)
        return true;
    for (uint32_t i = 0; i < at->operand_count; i++)
        if (at->operands[i].written)
            influence_register(influence, &at->operands[i]);
    if (at->opcode->family == WG_FAMILY_CONTROL)
        return influence_branch(influence, at);
    return at->opcode->family == WG_FAMILY_ARITHMETIC || at->opcode->family == WG_FAMILY_WARP ||
           wg_instruction_is(at, WG_OP_CVTA) ||
           (at->order == WG_WEAK &&
            (wg_instruction_is(at, WG_OP_LD) || (wg_instruction_is(at, WG_OP_ST) && at->space == WG_GLOBAL)));
}

const bool *wg_decided_instructions(const WgInstruction *load, WgArena *arena) {
    const WgFunction *function = load->function;
    Influence influence = {wg_arena_alloc(arena, function->register_count + 1, sizeof(bool)),
                           wg_arena_alloc(arena, function->instruction_count, sizeof(bool)), true};
    if (!influence.registers || !influence.instructions)
        return NULL;
    for (uint32_t i = 0; i < function->instruction_count; i++)
        if (is_copy_of(&function->instructions[i], load))
            influence_register(&influence, function->instructions[i].operands);
    while (influence.grew) {
        influence.grew = false;
        for (uint32_t i = 0; i < function->instruction_count; i++)
            if (!spread_influence(&influence, &function->instructions[i]))
                return NULL;
    }
    return influence.instructions;
}

// ---- Shuffles and votes ----

// 0 when only the run knows. `activemask` names the lanes that run the code together.
static uint32_t member_mask(const WgInstruction *collective) {
    const WgOperand *mask = &collective->operands[collective->operand_count - 1];
    for (const WgInstruction *at = collective;
         mask->kind == WG_OPERAND_REGISTER && at != collective->function->instructions;) {
        const WgOperand *result = (--at)->operands;
        if (!at->operand_count || !result->written || result->kind != WG_OPERAND_REGISTER ||
            result->index != mask->index)
            continue;
        if (wg_instruction_is(at, WG_OP_ACTIVEMASK))
            return UINT32_MAX;
        if (!wg_instruction_is(at, WG_OP_MOV) || at->guard)
            return 0;
        mask = &at->operands[1];
    }
    return mask->kind == WG_OPERAND_INTEGER ? (uint32_t)mask->value : 0;
}

uint32_t wg_find_carriers(const WgInstruction *load, bool *carriers) {
    const WgFunction *function = load->function;
    uint32_t lanes = UINT32_MAX;
    for (uint32_t i = 0; i < function->instruction_count; i++) {
        const WgInstruction *copy = &function->instructions[i];
        if (!is_copy_of(copy, load))
            continue;
        Registers loaded = {0};
        set_results(&loaded, copy, true);
        for (const WgInstruction *at = copy + 1; at < end_of_reach(copy); at++) {
            if (at->opcode->family == WG_FAMILY_WARP && wg_instruction_has(at, WG_MOD_SYNC) &&
                reads_any(at, &loaded)) {
                carriers[at - function->instructions] = true;
                lanes &= member_mask(at);
                break;
            }
            propagate(&loaded, at);
        }
    }
    return lanes;
}
