// Runs the passes, and holds the two simplest: finding basic blocks, and listing each step's registers.
#include "analysis/flow/analysis.h"

uint32_t *wg_flow_indices(WgAnalysis *analysis, size_t count, uint32_t value) {
    uint32_t *indices = wg_arena_alloc(&analysis->scratch, count, sizeof *indices);
    for (size_t i = 0; indices && value && i < count; i++)
        indices[i] = value;
    return indices;
}

// The labels that an instruction may branch to.
static const WgOperand *labels_of(const WgInstruction *instruction, uint32_t *count) {
    *count = 0;
    if (instruction->opcode->family != WG_FAMILY_CONTROL)
        return NULL;
    if (wg_instruction_is(instruction, WG_OP_BRX_IDX)) {
        *count = instruction->operands[1].count;
        return instruction->operands[1].items;
    }
    *count = wg_instruction_is(instruction, WG_OP_BRA);
    return instruction->operands;
}

bool wg_flow_falls_through(const WgInstruction *instruction) {
    if (!instruction)
        return false;
    return instruction->guard || !wg_instruction_does(instruction, WG_JUMPS | WG_LEAVES);
}

// Numbers the instructions that start a block, and leaves WG_NO_INDEX at the others.
static uint32_t number_leaders(const WgFunction *function, uint32_t *block_at) {
    block_at[0] = 0;
    for (uint32_t i = 0; i < function->instruction_count; i++) {
        uint32_t count;
        const WgOperand *labels = labels_of(&function->instructions[i], &count);
        for (uint32_t j = 0; j < count; j++)
            block_at[labels[j].index] = 0;
        if (count || !wg_flow_falls_through(&function->instructions[i]))
            block_at[i + 1] = 0;
    }
    uint32_t count = 0;
    for (uint32_t i = 0; i < function->instruction_count; i++)
        if (block_at[i] != WG_NO_INDEX)
            block_at[i] = count++;
    return count;
}

bool wg_flow_find_blocks(WgAnalysis *analysis) {
    const WgFunction *function = analysis->function;
    uint32_t *block_at = wg_flow_indices(analysis, function->instruction_count + 1, WG_NO_INDEX);
    if (!block_at)
        return false;
    analysis->block_count = number_leaders(function, block_at);
    analysis->blocks = wg_arena_alloc(&analysis->scratch, analysis->block_count, sizeof(WgBasicBlock));
    if (!analysis->blocks)
        return false;
    for (uint32_t i = 0, first = 0; i < function->instruction_count; i++) {
        if (block_at[i + 1] == WG_NO_INDEX)
            continue;
        WgBasicBlock *block = &analysis->blocks[block_at[first]];
        const WgInstruction *last = &function->instructions[i];
        *block = (WgBasicBlock){.first = first, .end = i + 1, .loop = WG_NO_INDEX};
        block->fallthrough = wg_flow_falls_through(last) ? block_at[i + 1] : WG_NO_INDEX;
        const WgOperand *labels = labels_of(last, &block->targets.count);
        block->targets.items = wg_flow_indices(analysis, block->targets.count, 0);
        if (!block->targets.items)
            return false;
        for (uint32_t j = 0; j < block->targets.count; j++)
            block->targets.items[j] = block_at[labels[j].index];
        first = i + 1;
    }
    return true;
}

static bool has_items(const WgOperand *operand) {
    return operand->kind == WG_OPERAND_ADDRESS || operand->kind == WG_OPERAND_VECTOR ||
           operand->kind == WG_OPERAND_PAIR;
}

// Only counts while `list` has no items.
static void collect(const WgOperand *operands, uint32_t count, bool read, bool written, WgIndices *list) {
    for (const WgOperand *operand = operands; operand < operands + count; operand++) {
        if (has_items(operand)) {
            collect(operand->items, operand->count, read, written, list);
        } else if (operand->kind == WG_OPERAND_REGISTER && (operand->written ? written : read)) {
            if (list->items)
                list->items[list->count] = operand->index;
            list->count++;
        }
    }
}

static void collect_step(const WgInstruction *instruction, WgStepRegisters *registers) {
    bool accumulates = instruction->opcode->family == WG_FAMILY_MATRIX &&
                       wg_instruction_is(instruction, WG_OP_WGMMA_MMA_ASYNC);
    if (instruction->guard)
        collect(instruction->guard, 1, true, false, &registers->read);
    collect(instruction->operands, instruction->operand_count, true, accumulates, &registers->read);
    collect(instruction->operands, instruction->operand_count, false, true, &registers->written);
}

bool wg_flow_list_registers(WgAnalysis *analysis) {
    analysis->registers =
        wg_arena_alloc(&analysis->scratch, analysis->flow->step_count, sizeof(WgStepRegisters));
    if (!analysis->registers)
        return false;
    for (uint32_t i = 0; i < analysis->flow->step_count; i++) {
        const WgInstruction *instruction = analysis->steps[i].instruction;
        if (!instruction)
            continue;
        WgStepRegisters sizes = {0};
        collect_step(instruction, &sizes);
        uint32_t *items = wg_flow_indices(analysis, sizes.read.count + sizes.written.count, 0);
        if (!items)
            return false;
        analysis->registers[i] =
            (WgStepRegisters){.read.items = items, .written.items = items + sizes.read.count};
        collect_step(instruction, &analysis->registers[i]);
    }
    return true;
}

void wg_flow_renumber(WgAnalysis *analysis, const uint32_t *moved_to) {
    for (uint32_t step = 0; step < analysis->flow->step_count; step++) {
        uint32_t *targets = (uint32_t *)analysis->steps[step].targets;
        for (uint32_t i = 0; i < analysis->steps[step].target_count; i++)
            targets[i] = moved_to[targets[i]];
    }
    for (WgLoopSpan *loop = analysis->loops; loop < analysis->loops + analysis->loop_count; loop++)
        *loop = (WgLoopSpan){moved_to[loop->first], moved_to[loop->last]};
}

bool wg_flow_analyse(const WgFunction *function, WgFlowOptions options, WgArena *arena, WgFlow *flow,
                     WgError *error) {
    if (!function->has_body)
        return WG_FAIL(error, "%s:%u: `%s` has no body", function->source->name, function->ptx_line,
                       function->name);
    *flow = (WgFlow){.registers = function->registers};
    WgAnalysis analysis = {.function = function, .options = options, .result = arena, .flow = flow};
    bool done = wg_flow_find_blocks(&analysis) && wg_flow_find_loops(&analysis) &&
                wg_flow_order_steps(&analysis) && wg_flow_list_registers(&analysis) &&
                wg_flow_fuse(&analysis) && wg_flow_hoist(&analysis) && wg_flow_assign_slots(&analysis) &&
                wg_flow_classify_loops(&analysis);
    wg_arena_free(&analysis.scratch);
    return done || wg_out_of_memory(error);
}
