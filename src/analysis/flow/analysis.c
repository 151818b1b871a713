// What the passes share: lists of each step's registers, the steps' graph, and renumbering.
#include "analysis/flow/analysis.h"

uint32_t *wg_flow_indices(WgAnalysis *analysis, size_t count, uint32_t value) {
    uint32_t *indices = wg_arena_alloc(&analysis->scratch, count, sizeof *indices);
    for (size_t i = 0; indices && value && i < count; i++)
        indices[i] = value;
    return indices;
}

bool wg_flow_graph(WgAnalysis *analysis, WgArena *arena, WgGraph *graph) {
    const WgStep *steps = analysis->steps;
    uint32_t count = analysis->flow->step_count;
    size_t jump_count = 1;
    for (uint32_t i = 0; i < count; i++)
        jump_count += steps[i].target_count;
    WgJump *jumps = wg_arena_alloc(&analysis->scratch, jump_count, sizeof *jumps), *next = jumps;
    bool *stops = wg_arena_alloc(&analysis->scratch, count, sizeof *stops);
    if (!jumps || !stops)
        return false;
    *next++ = (WgJump){WG_NOWHERE, 0};
    for (uint32_t i = 0; i < count; i++) {
        stops[i] = !steps[i].instruction || !wg_falls_through(steps[i].instruction);
        for (uint32_t j = 0; j < steps[i].target_count; j++)
            *next++ = (WgJump){i, steps[i].targets[j]};
    }
    return wg_graph_find_blocks(&(WgCode){count, stops, jumps, jump_count}, arena, graph);
}

// Only counts while `list` has no items.
static void collect(const WgOperand *operands, uint32_t count, bool read, bool written, WgIndices *list) {
    for (const WgOperand *operand = operands; operand < operands + count; operand++) {
        if (wg_has_items(operand)) {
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
