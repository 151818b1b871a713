#include "analysis/flow/liveness.h"

#include "base/bits.h"

// Lists are built by going over their entries twice: to count them, then to file them.
static void add_entry(WgIndexLists *lists, uint32_t key, uint32_t item) {
    if (lists->items)
        lists->items[lists->start[key + 1]++] = item;
    else
        lists->start[key + 2]++;
}

typedef void Entries(WgIndexLists *lists, const WgAnalysis *analysis);

static bool build(WgIndexLists *lists, uint32_t keys, Entries *entries, WgAnalysis *analysis) {
    lists->start = wg_flow_indices(analysis, keys + 2, 0);
    if (!lists->start)
        return false;
    entries(lists, analysis);
    for (uint32_t key = 0; key < keys; key++)
        lists->start[key + 2] += lists->start[key + 1];
    lists->items = wg_flow_indices(analysis, lists->start[keys + 1], 0);
    if (!lists->items)
        return false;
    entries(lists, analysis);
    return true;
}

static void list_reads(WgIndexLists *lists, const WgAnalysis *analysis) {
    for (uint32_t step = 0; step < analysis->flow->step_count; step++)
        for (uint32_t i = 0; i < analysis->registers[step].read.count; i++)
            add_entry(lists, analysis->registers[step].read.items[i], step);
}

static void list_overwrites(WgIndexLists *lists, const WgAnalysis *analysis) {
    for (uint32_t step = 0; step < analysis->flow->step_count; step++)
        for (uint32_t i = 0; i < analysis->registers[step].written.count; i++)
            if (!analysis->steps[step].instruction->guard)
                add_entry(lists, analysis->registers[step].written.items[i], step);
}

// Steps only go forward, except within a loop. So a value cannot exist before its register's first write, or
// before the outermost loop around that. Without this bound, all that is written under a guard, or on one
// side of a branch, would be live from the function's entry. What is never written is live from there.
static bool find_births(WgLiveness *liveness, WgAnalysis *analysis) {
    liveness->born = wg_flow_indices(analysis, analysis->function->register_count, 0);
    if (!liveness->born)
        return false;
    const WgLoopSpan *outer = analysis->loops + analysis->loop_count;
    uint32_t loop_start = WG_NOWHERE;
    for (uint32_t step = analysis->flow->step_count; step-- > 0;) {
        if (step < loop_start)
            loop_start = WG_NOWHERE;
        while (outer > analysis->loops && outer[-1].last >= step) {
            outer--;
            loop_start = WG_MIN(loop_start, outer->first);
        }
        const WgIndices *written = &analysis->registers[step].written;
        for (uint32_t i = 0; i < written->count; i++)
            liveness->born[written->items[i]] = WG_MIN(loop_start, step + 1);
    }
    return true;
}

bool wg_liveness_prepare(WgLiveness *liveness, WgAnalysis *analysis) {
    *liveness = (WgLiveness){0};
    if (!wg_flow_graph(analysis, &analysis->scratch, &liveness->graph) || !find_births(liveness, analysis))
        return false;
    uint32_t blocks = liveness->graph.block_count, registers = analysis->function->register_count;
    uint32_t **by_block[] = {&liveness->live_out.items, &liveness->out_mark, &liveness->in_mark,
                             &liveness->overwrite_mark, &liveness->first_overwrite};
    for (size_t i = 0; i < WG_COUNT(by_block); i++) {
        *by_block[i] = wg_flow_indices(analysis, blocks, 0);
        if (!*by_block[i])
            return false;
    }
    return build(&liveness->reads, registers, list_reads, analysis) &&
           build(&liveness->overwrites, registers, list_overwrites, analysis);
}

// The register is needed at `step`: if nothing before that in the block gives it a value, its predecessors
// must.
static void need(WgLiveness *liveness, uint32_t reg, uint32_t block, uint32_t step) {
    uint32_t walk = liveness->walk, start = liveness->graph.blocks[block].first;
    if (liveness->in_mark[block] == walk || start < liveness->born[reg] ||
        (liveness->overwrite_mark[block] == walk && liveness->first_overwrite[block] < step))
        return;
    liveness->in_mark[block] = walk;
    liveness->first_live = WG_MIN(liveness->first_live, start);
    for (uint32_t i = 0; i < liveness->graph.blocks[block].previous_count; i++) {
        const WgCodeBlock *previous = liveness->graph.blocks[block].previous[i];
        uint32_t predecessor = wg_block_index(&liveness->graph, previous);
        if (!predecessor || liveness->out_mark[predecessor] == walk || previous->end < liveness->born[reg])
            continue;
        liveness->out_mark[predecessor] = walk;
        liveness->live_out.items[liveness->live_out.count++] = predecessor;
    }
}

void wg_liveness_walk(WgLiveness *liveness, uint32_t reg) {
    liveness->walk++;
    liveness->live_out.count = 0;
    liveness->first_live = WG_NOWHERE;
    for (uint32_t i = liveness->overwrites.start[reg + 1]; i-- > liveness->overwrites.start[reg];) {
        uint32_t step = liveness->overwrites.items[i], block = wg_liveness_block(liveness, step);
        liveness->overwrite_mark[block] = liveness->walk;
        liveness->first_overwrite[block] = step;
    }
    for (uint32_t i = liveness->reads.start[reg]; i < liveness->reads.start[reg + 1]; i++) {
        uint32_t step = liveness->reads.items[i];
        need(liveness, reg, wg_liveness_block(liveness, step), step);
    }
    for (uint32_t i = 0; i < liveness->live_out.count; i++) {
        uint32_t block = liveness->live_out.items[i];
        need(liveness, reg, block, liveness->graph.blocks[block].end);
    }
}
