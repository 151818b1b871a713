#include "analysis/flow/liveness.h"

#include "base/bits.h"

// Lists are built by going over their entries twice: to count them, then to file them.
static void add_entry(WgIndexLists *lists, uint32_t key, uint32_t item) {
    if (lists->items)
        lists->items[lists->start[key + 1]++] = item;
    else
        lists->start[key + 2]++;
}

typedef void Entries(WgIndexLists *lists, const WgLiveness *liveness, const WgAnalysis *analysis);

static bool build(WgIndexLists *lists, uint32_t keys, Entries *entries, WgLiveness *liveness,
                  WgAnalysis *analysis) {
    lists->start = wg_flow_indices(analysis, keys + 2, 0);
    if (!lists->start)
        return false;
    entries(lists, liveness, analysis);
    for (uint32_t key = 0; key < keys; key++)
        lists->start[key + 2] += lists->start[key + 1];
    lists->items = wg_flow_indices(analysis, lists->start[keys + 1], 0);
    if (!lists->items)
        return false;
    entries(lists, liveness, analysis);
    return true;
}

static void list_predecessors(WgIndexLists *lists, const WgLiveness *liveness, const WgAnalysis *analysis) {
    for (uint32_t run = 0; run < liveness->run_count; run++) {
        const WgStep *last = &analysis->steps[liveness->run_start[run + 1] - 1];
        for (uint32_t i = 0; i < last->target_count; i++)
            add_entry(lists, liveness->run_of[last->targets[i]], run);
        if (wg_flow_falls_through(last->instruction))
            add_entry(lists, run + 1, run);
    }
}

static void list_reads(WgIndexLists *lists, const WgLiveness *liveness, const WgAnalysis *analysis) {
    for (uint32_t step = 0; step < liveness->run_start[liveness->run_count]; step++)
        for (uint32_t i = 0; i < analysis->registers[step].read.count; i++)
            add_entry(lists, analysis->registers[step].read.items[i], step);
}

static void list_overwrites(WgIndexLists *lists, const WgLiveness *liveness, const WgAnalysis *analysis) {
    for (uint32_t step = 0; step < liveness->run_start[liveness->run_count]; step++)
        for (uint32_t i = 0; i < analysis->registers[step].written.count; i++)
            if (!analysis->steps[step].instruction->guard)
                add_entry(lists, analysis->registers[step].written.items[i], step);
}

static bool find_runs(WgLiveness *liveness, WgAnalysis *analysis) {
    uint32_t count = analysis->flow->step_count;
    uint32_t *starts_run = wg_flow_indices(analysis, count + 1, 0);
    liveness->run_of = wg_flow_indices(analysis, count, 0);
    liveness->run_start = wg_flow_indices(analysis, count + 1, count);
    if (!starts_run || !liveness->run_of || !liveness->run_start)
        return false;
    starts_run[0] = true;
    for (uint32_t i = 0; i < count; i++) {
        const WgStep *step = &analysis->steps[i];
        for (uint32_t j = 0; j < step->target_count; j++)
            starts_run[step->targets[j]] = true;
        starts_run[i + 1] |= step->target_count || !wg_flow_falls_through(step->instruction);
    }
    for (uint32_t i = 0; i < count; i++) {
        if (starts_run[i])
            liveness->run_start[liveness->run_count++] = i;
        liveness->run_of[i] = liveness->run_count - 1;
    }
    return true;
}

// Steps only go forward, except within a loop. So a value cannot exist before its register's first write, or
// before the outermost loop around that. Without this bound, all that is written under a guard, or on one
// side of a branch, would be live from the function's entry. What is never written is live from there.
static bool find_births(WgLiveness *liveness, WgAnalysis *analysis) {
    liveness->born = wg_flow_indices(analysis, analysis->function->register_count, 0);
    if (!liveness->born)
        return false;
    const WgLoopSpan *outer = analysis->loops + analysis->loop_count;
    uint32_t loop_start = WG_NO_INDEX;
    for (uint32_t step = analysis->flow->step_count; step-- > 0;) {
        if (step < loop_start)
            loop_start = WG_NO_INDEX;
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
    if (!find_runs(liveness, analysis) || !find_births(liveness, analysis))
        return false;
    uint32_t runs = liveness->run_count, registers = analysis->function->register_count;
    uint32_t **by_run[] = {&liveness->live_out.items, &liveness->out_mark, &liveness->in_mark,
                           &liveness->overwrite_mark, &liveness->first_overwrite};
    for (size_t i = 0; i < WG_COUNT(by_run); i++) {
        *by_run[i] = wg_flow_indices(analysis, runs, 0);
        if (!*by_run[i])
            return false;
    }
    return build(&liveness->predecessors, runs, list_predecessors, liveness, analysis) &&
           build(&liveness->reads, registers, list_reads, liveness, analysis) &&
           build(&liveness->overwrites, registers, list_overwrites, liveness, analysis);
}

// The register is needed at `step`: if nothing before that in the run gives it a value, its predecessors
// must.
static void need(WgLiveness *liveness, uint32_t reg, uint32_t run, uint32_t step) {
    uint32_t walk = liveness->walk, start = liveness->run_start[run];
    if (liveness->in_mark[run] == walk || start < liveness->born[reg] ||
        (liveness->overwrite_mark[run] == walk && liveness->first_overwrite[run] < step))
        return;
    liveness->in_mark[run] = walk;
    liveness->first_live = WG_MIN(liveness->first_live, start);
    for (uint32_t i = liveness->predecessors.start[run]; i < liveness->predecessors.start[run + 1]; i++) {
        uint32_t predecessor = liveness->predecessors.items[i];
        if (liveness->out_mark[predecessor] == walk ||
            liveness->run_start[predecessor + 1] < liveness->born[reg])
            continue;
        liveness->out_mark[predecessor] = walk;
        liveness->live_out.items[liveness->live_out.count++] = predecessor;
    }
}

void wg_liveness_walk(WgLiveness *liveness, uint32_t reg) {
    liveness->walk++;
    liveness->live_out.count = 0;
    liveness->first_live = WG_NO_INDEX;
    for (uint32_t i = liveness->overwrites.start[reg + 1]; i-- > liveness->overwrites.start[reg];) {
        uint32_t step = liveness->overwrites.items[i], run = liveness->run_of[step];
        liveness->overwrite_mark[run] = liveness->walk;
        liveness->first_overwrite[run] = step;
    }
    for (uint32_t i = liveness->reads.start[reg]; i < liveness->reads.start[reg + 1]; i++) {
        uint32_t step = liveness->reads.items[i];
        need(liveness, reg, liveness->run_of[step], step);
    }
    for (uint32_t i = 0; i < liveness->live_out.count; i++) {
        uint32_t run = liveness->live_out.items[i];
        need(liveness, reg, run, liveness->run_start[run + 1]);
    }
}
