#include "analysis/graph/function.h"

// Gives the number of jumps; with `jumps` NULL it only counts them.
static size_t list_jumps(const WgFunction *function, WgJump *jumps) {
    size_t count = 0;
    for (uint32_t i = 0; i < function->instruction_count; i++) {
        const WgInstruction *instruction = &function->instructions[i];
        if (!wg_instruction_does(instruction, WG_JUMPS))
            continue;
        const WgOperand *last = &instruction->operands[instruction->operand_count - 1];
        bool is_list = last->kind == WG_OPERAND_LIST;
        for (uint32_t t = 0; t < (is_list ? last->count : 1); t++, count++)
            if (jumps)
                jumps[count] = (WgJump){i, is_list ? last->items[t].index : last->index};
    }
    return count;
}

bool wg_function_graph(const WgFunction *function, WgArena *arena, WgGraph *graph) {
    size_t count = list_jumps(function, NULL);
    WgJump *jumps = wg_arena_alloc(arena, count + 1, sizeof *jumps);
    bool *stops = wg_arena_alloc(arena, function->instruction_count, sizeof *stops);
    if (!jumps || !stops)
        return false;
    list_jumps(function, jumps);
    jumps[count] = (WgJump){WG_NOWHERE, 0};
    for (uint32_t i = 0; i < function->instruction_count; i++)
        stops[i] = !wg_falls_through(&function->instructions[i]);
    WgCode code = {function->instruction_count, stops, jumps, count + 1};
    return wg_graph_find_blocks(&code, arena, graph) && wg_graph_find_loops(graph, arena);
}
