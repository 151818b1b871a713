// Takes out of the steps those whose result is the same wherever and whenever they run: index arithmetic on
// the thread's number and the parameters. Their registers get slots of their own.
#include "analysis/flow/analysis.h"
#include "base/bits.h"

enum { MOST_FIXED = 512 }; // each holds a register's memory for the whole launch

static bool is_fixed(const WgAnalysis *analysis, uint32_t step, const uint32_t *writes) {
    const WgInstruction *instruction = analysis->steps[step].instruction;
    const WgStepRegisters *registers = &analysis->registers[step];
    if (!instruction || instruction->guard || registers->written.count != 1)
        return false;
    uint32_t result = registers->written.items[0];
    bool fixed = writes[result] == 1 && analysis->function->registers[result].type != WG_B128;
    for (uint32_t i = 0; i < registers->read.count; i++)
        fixed &= analysis->fixed_number[registers->read.items[i]] != WG_NOWHERE;
    return fixed && analysis->options.is_launch_invariant(instruction);
}

static void forget_fixed_reads(const WgAnalysis *analysis, WgIndices *read) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < read->count; i++)
        if (analysis->fixed_number[read->items[i]] == WG_NOWHERE)
            read->items[kept++] = read->items[i];
    read->count = kept;
}

bool wg_flow_hoist(WgAnalysis *analysis) {
    WgFlow *flow = analysis->flow;
    uint32_t count = flow->step_count, registers = analysis->function->register_count;
    if (!analysis->options.is_launch_invariant)
        return true;
    uint32_t *writes = wg_flow_indices(analysis, registers, 0),
             *moved_to = wg_flow_indices(analysis, count, 0);
    WgStep *fixed = wg_arena_alloc(analysis->result, WG_MIN(count, MOST_FIXED), sizeof *fixed);
    analysis->fixed_number = wg_flow_indices(analysis, registers, WG_NOWHERE);
    if (!writes || !moved_to || !fixed || !analysis->fixed_number)
        return false;
    for (uint32_t step = 0; step < count; step++)
        for (uint32_t i = 0; i < analysis->registers[step].written.count; i++)
            writes[analysis->registers[step].written.items[i]]++;
    flow->fixed_steps = fixed;
    flow->step_count = 0;
    for (uint32_t step = 0; step < count; step++) {
        moved_to[step] = flow->step_count;
        if (flow->fixed_count < MOST_FIXED && is_fixed(analysis, step, writes)) {
            analysis->fixed_number[analysis->registers[step].written.items[0]] = flow->fixed_count;
            fixed[flow->fixed_count++] = analysis->steps[step];
        } else {
            analysis->steps[flow->step_count] = analysis->steps[step];
            analysis->registers[flow->step_count++] = analysis->registers[step];
        }
    }
    for (uint32_t step = 0; step < flow->step_count; step++)
        forget_fixed_reads(analysis, &analysis->registers[step].read);
    wg_flow_renumber(analysis, moved_to);
    return true;
}
