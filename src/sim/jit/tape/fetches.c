#include "sim/jit/tape/fetches.h"

#include "base/hash.h"

#include <stdlib.h>

// Lanes that lie further apart would need too many requests.
enum { FEWEST_LANES = 4, MOST_LANES = WG_WARP_SIZE / 2 };

uint8_t wg_lanes_in_line(const WgFootprint *footprint) {
    const uint32_t *offsets =
        footprint->lane_offsets->by_thread + __builtin_ctz(footprint->mask.warps) * WG_WARP_SIZE;
    uint8_t lanes = MOST_LANES;
    while (offsets[lanes - 1] - offsets[0] >= WG_LINE_BYTES)
        lanes /= 2;
    return lanes;
}

// Leaves in each term what it gains from one block to the next. Those stay 0 that the next block does not
// reach.
static void find_steps(WgBlockTape *tape) {
    WgBlock *block = tape->block;
    block->index.x++;
    wg_evaluate_terms(&tape->terms, block, tape->term_values);
    block->index.x--;
}

// Whether an earlier access of the tape has mostly the same lines, going by a small table of marks.
static bool was_touched(uint64_t *marks, size_t count, const WgTapeAccess *access) {
    uint64_t line = ((uintptr_t)access->span.memory + WG_LINE_BYTES / 2) / WG_LINE_BYTES;
    uint64_t mark = wg_hash_mix(wg_hash_mix((uintptr_t)access->span.lane_offsets, access->term), line);
    bool is_known = marks[mark % count] == mark;
    marks[mark % count] = mark;
    return is_known;
}

typedef struct Executions {
    WgTapeAccess *first, *latest;
} Executions;

bool wg_plan_fetches(const WgTapeDraft *draft, WgBlockTape *tape) {
    const WgRoutine *kernel = tape->block->worker->program->kernel;
    Executions *by_pc = calloc(kernel->flow.step_count, sizeof *by_pc);
    uint64_t marks[256] = {0};
    if (!by_pc)
        return false;
    find_steps(tape);
    for (size_t i = 0; i < draft->steps.count; i++) {
        WgTapeAccess *access = draft->steps.items[i].access;
        if (!access || !access->term || access->span.lowest == access->span.highest ||
            wg_lanes_in_line(access->span.footprint) < FEWEST_LANES ||
            was_touched(marks, WG_COUNT(marks), access))
            continue;
        Executions *executions = &by_pc[access->op - kernel->ops];
        if (executions->latest)
            executions->latest->ahead =
                (int64_t)((uintptr_t)access->span.memory - (uintptr_t)executions->latest->span.memory);
        else
            executions->first = access;
        executions->latest = access;
        uint64_t step = tape->term_values[access->term];
        access->ahead =
            (int64_t)((uintptr_t)executions->first->span.memory + step - (uintptr_t)access->span.memory);
    }
    free(by_pc);
    return true;
}
