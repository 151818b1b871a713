// Gives each register a slot, by one scan over the steps, then works out which slots are live at each step.
#include "analysis/flow/liveness.h"
#include "base/bits.h"

#include <string.h>

enum { MAX_LIVE_WORDS = 8 << 20 }; // of all steps together

// Slots are reused within a pool. Floats have their own: vector instructions also compute the lanes that are
// not active, and an integer left there is a subnormal, on which some processors are fifty times slower.
enum { PAIR_POOL = WG_SLOT_WIDE + 1, DOUBLE_POOL, FLOAT_POOL, POOL_COUNT };

typedef struct Allocation {
    WgAnalysis *analysis;
    WgLiveness liveness;
    uint32_t *first, *last; // by register: the steps between which it holds its slot, both included
    uint32_t *slot_of;
    WgSlotClass *classes;
    uint32_t last_freed[POOL_COUNT], *freed_before; // a stack for each pool, linked by slot
} Allocation;

static unsigned pool_of(const Allocation *allocation, uint32_t reg) {
    WgType type = allocation->analysis->function->registers[reg].type;
    if (type == WG_F32 || type == WG_F64)
        return type == WG_F32 ? FLOAT_POOL : DOUBLE_POOL;
    unsigned bits = wg_type_bits(type);
    if (bits == 1)
        return WG_SLOT_PREDICATE;
    if (bits <= 32)
        return WG_SLOT_NARROW;
    return bits == 64 ? WG_SLOT_WIDE : PAIR_POOL;
}

static void extend(Allocation *allocation, uint32_t reg, uint32_t step) {
    allocation->first[reg] = WG_MIN(allocation->first[reg], step);
    allocation->last[reg] = WG_MAX(allocation->last[reg], step);
}

static void find_spans(Allocation *allocation) {
    const WgAnalysis *analysis = allocation->analysis;
    WgLiveness *liveness = &allocation->liveness;
    for (uint32_t step = 0; step < analysis->flow->step_count; step++) {
        const WgStepRegisters *registers = &analysis->registers[step];
        for (uint32_t i = 0; i < registers->read.count; i++)
            extend(allocation, registers->read.items[i], step);
        for (uint32_t i = 0; i < registers->written.count; i++)
            extend(allocation, registers->written.items[i], step);
    }
    for (uint32_t reg = 0; reg < analysis->function->register_count; reg++) {
        wg_liveness_walk(liveness, reg);
        if (liveness->first_live != WG_NOWHERE)
            extend(allocation, reg, liveness->first_live);
        for (uint32_t i = 0; i < liveness->live_out.count; i++)
            extend(allocation, reg, liveness->graph.blocks[liveness->live_out.items[i]].end - 1);
    }
}

static WgSlotClass class_of(unsigned pool) {
    return pool == FLOAT_POOL ? WG_SLOT_NARROW : WG_MIN(pool, WG_SLOT_WIDE);
}

static void take_slot(Allocation *allocation, uint32_t reg) {
    unsigned pool = pool_of(allocation, reg);
    uint32_t slot = allocation->last_freed[pool], *count = &allocation->analysis->flow->slot_count;
    if (slot != WG_NOWHERE) {
        allocation->last_freed[pool] = allocation->freed_before[slot];
    } else {
        slot = *count;
        allocation->classes[(*count)++] = class_of(pool);
        if (pool == PAIR_POOL)
            allocation->classes[(*count)++] = WG_SLOT_WIDE;
    }
    allocation->slot_of[reg] = slot;
}

static void free_slot(Allocation *allocation, uint32_t reg) {
    uint32_t *top = &allocation->last_freed[pool_of(allocation, reg)], slot = allocation->slot_of[reg];
    allocation->freed_before[slot] = *top;
    *top = slot;
}

static bool scan(Allocation *allocation) {
    WgAnalysis *analysis = allocation->analysis;
    uint32_t steps = analysis->flow->step_count, registers = analysis->function->register_count;
    // The registers whose spans start or end at a step, as linked lists.
    uint32_t *starting = wg_flow_indices(analysis, steps, WG_NOWHERE);
    uint32_t *ending = wg_flow_indices(analysis, steps, WG_NOWHERE);
    uint32_t *next_starting = wg_flow_indices(analysis, registers, 0);
    uint32_t *next_ending = wg_flow_indices(analysis, registers, 0);
    if (!starting || !ending || !next_starting || !next_ending)
        return false;
    for (uint32_t reg = registers; reg-- > 0;) {
        if (allocation->first[reg] == WG_NOWHERE)
            continue; // only unreachable code has it
        next_starting[reg] = starting[allocation->first[reg]];
        next_ending[reg] = ending[allocation->last[reg]];
        starting[allocation->first[reg]] = ending[allocation->last[reg]] = reg;
    }
    for (uint32_t step = 0; step < steps; step++) {
        for (uint32_t reg = starting[step]; reg != WG_NOWHERE; reg = next_starting[reg])
            take_slot(allocation, reg);
        for (uint32_t reg = ending[step]; reg != WG_NOWHERE; reg = next_ending[reg])
            free_slot(allocation, reg);
    }
    return true;
}

static void mark(const Allocation *allocation, uint64_t *set, uint32_t reg, bool live) {
    uint32_t first = allocation->slot_of[reg], end = first + 1 + (pool_of(allocation, reg) == PAIR_POOL);
    for (uint32_t slot = first; slot < end; slot++)
        set[slot / 64] = (set[slot / 64] & ~(UINT64_C(1) << slot % 64)) | (uint64_t)live << slot % 64;
}

// Turns what is live after a step into what is live before it.
static void step_back(const Allocation *allocation, uint32_t step, uint64_t *live) {
    const WgStepRegisters *registers = &allocation->analysis->registers[step];
    const uint32_t *born = allocation->liveness.born;
    for (uint32_t i = 0; i < registers->written.count; i++) {
        uint32_t reg = registers->written.items[i];
        if (!allocation->analysis->steps[step].instruction->guard || step < born[reg])
            mark(allocation, live, reg, false);
    }
    for (uint32_t i = 0; i < registers->read.count; i++)
        if (step >= born[registers->read.items[i]])
            mark(allocation, live, registers->read.items[i], true);
}

static bool find_live_slots(Allocation *allocation) {
    WgAnalysis *analysis = allocation->analysis;
    WgLiveness *liveness = &allocation->liveness;
    size_t words = analysis->flow->live_words;
    uint64_t *sets = wg_arena_alloc(analysis->result, analysis->flow->step_count, words * sizeof *sets);
    if (!sets)
        return false;
    for (uint32_t reg = 0; reg < analysis->function->register_count; reg++) {
        wg_liveness_walk(liveness, reg);
        for (uint32_t i = 0; i < liveness->live_out.count; i++)
            mark(allocation, sets + (liveness->graph.blocks[liveness->live_out.items[i]].end - 1) * words,
                 reg, true);
    }
    for (uint32_t step = analysis->flow->step_count; step-- > 0;) {
        uint64_t *live = sets + step * words;
        if (step + 1 < liveness->graph.block_of[step]->end)
            memcpy(live, live + words, words * sizeof *live);
        step_back(allocation, step, live);
        analysis->steps[step].live = live;
    }
    return true;
}

static bool keep_all_slots_live(WgAnalysis *analysis) {
    WgFlow *flow = analysis->flow;
    uint64_t *all = wg_arena_alloc(analysis->result, flow->live_words, sizeof *all);
    if (!all)
        return false;
    for (uint32_t word = 0; word < flow->live_words; word++)
        all[word] = wg_low_bits(flow->slot_count - 64 * word);
    for (uint32_t step = 0; step < flow->step_count; step++)
        analysis->steps[step].live = all;
    return true;
}

static void add_fixed_slots(Allocation *allocation) {
    const WgAnalysis *analysis = allocation->analysis;
    WgFlow *flow = analysis->flow;
    for (uint32_t reg = 0; flow->fixed_count && reg < analysis->function->register_count; reg++) {
        if (analysis->fixed_number[reg] == WG_NOWHERE)
            continue;
        allocation->slot_of[reg] = flow->slot_count + analysis->fixed_number[reg];
        allocation->classes[allocation->slot_of[reg]] = class_of(pool_of(allocation, reg));
    }
    flow->slot_count += flow->fixed_count;
}

bool wg_flow_assign_slots(WgAnalysis *analysis) {
    WgFlow *flow = analysis->flow;
    size_t registers = analysis->function->register_count;
    Allocation allocation = {.analysis = analysis,
                             .first = wg_flow_indices(analysis, registers, WG_NOWHERE),
                             .last = wg_flow_indices(analysis, registers, 0),
                             .slot_of = wg_arena_alloc(analysis->result, registers, sizeof(uint32_t)),
                             .classes =
                                 wg_arena_alloc(&analysis->scratch, 2 * registers, sizeof(WgSlotClass)),
                             .freed_before = wg_flow_indices(analysis, 2 * registers, 0)};
    if (!allocation.first || !allocation.last || !allocation.slot_of || !allocation.classes ||
        !allocation.freed_before || !wg_liveness_prepare(&allocation.liveness, analysis))
        return false;
    for (unsigned pool = 0; pool < POOL_COUNT; pool++)
        allocation.last_freed[pool] = WG_NOWHERE;
    find_spans(&allocation);
    if (!scan(&allocation))
        return false;
    flow->live_words = flow->slot_count / 64 + 1;
    bool is_huge = (uint64_t)flow->live_words * flow->step_count > MAX_LIVE_WORDS;
    if (!(is_huge ? keep_all_slots_live(analysis) : find_live_slots(&allocation)))
        return false;
    add_fixed_slots(&allocation);
    flow->slot_of = allocation.slot_of;
    flow->slot_classes =
        wg_arena_copy(analysis->result, allocation.classes, flow->slot_count, sizeof(WgSlotClass));
    return flow->slot_classes;
}
