#include "sim/jit/jit.h"

#include "sim/jit/tape/deck.h"
#include "sim/jit/x86/region.h"
#include "sim/machine/grid.h"
#include "sim/machine/registers/access.h"
#include "sim/machine/specialiser.h"

#include <stdlib.h>

enum {
    // Compiling an op takes about as long as interpreting it this often for one warp. Each later attempt
    // waits twice as long.
    HOT = 384,
    MOST_ATTEMPTS = 12,
    MOST_VERSIONS = 8,
    SHORTEST_REGION = 2,
};

// What is kept for each op. The atomic fields may be touched without the lock.
typedef struct Entry {
    atomic_uint heat, attempts;
    uint8_t version_count;
    bool is_branch_target;
    // The op was once seen to do worse than this, which later versions allow for, so that they settle.
    uint8_t lost_ways;
    bool lost_offsets;
    uint64_t *fingerprints; // of the versions that start here
} Entry;

typedef struct Jit {
    WgCodeStore store;
    bool has_tapes;
    WgTapeLibrary library;
    Entry entries[]; // by the op's index
} Jit;

const WgJitTotals *wg_jit_totals(void) {
    return wg_running_totals();
}

static WgHandler run_cold;

// ---- Recording ----

static void look_at_inputs(WgBlock *block, const WgOp *op, WgSeenOp *seen) {
    WgSlots inputs = wg_inputs_of(op);
    *seen = (WgSeenOp){0};
    for (uint32_t i = 0; i < inputs.count; i++) {
        const WgValue *value = &block->values[inputs.slots[i]];
        WgHolding holding = wg_is_uniform(value)  ? WG_HELD_UNIFORM
                            : value->lane_offsets ? WG_HELD_AS_OFFSETS
                                                  : WG_HELD_AS_LANES;
        seen->inputs[i] = (WgSeenInput){(uint8_t)holding, value->provenance};
    }
    if (op->kind == WG_KIND_MOVE)
        seen->ways = (uint8_t)wg_ways_to_load(block, op, &block->values[inputs.slots[0]]);
}

// A result that had to be blended with the values of other threads says nothing.
static bool has_lost_offsets(const WgBlock *block, const WgOp *op, const WgSeenOp *seen) {
    if (op->kind != WG_KIND_ARITHMETIC)
        return false;
    for (unsigned i = 0; i < WG_ALU_MAX_OPERANDS; i++)
        if (seen->inputs[i].holding == WG_HELD_AS_LANES)
            return wg_memo_gave_up(wg_memo(block, op));
    const WgValue *result = &block->values[op->out];
    return !result->lane_offsets &&
           (!wg_is_live_in_others(block, result) || wg_memo_gave_up(wg_memo(block, op)));
}

// Interprets from the op before block->pc on, as far as a region could go.
static void record(const Jit *jit, WgBlock *block, WgSeenRun *trace) {
    const WgProgram *program = block->worker->program;
    trace->routine = block->frame->routine;
    trace->first = block->pc - 1;
    trace->count = 0;
    trace->has_whole_warps = !wg_fast_worker(block)->loops->partial_warps(&block->running);
    trace->live_in_others = block->live_in_others;
    for (const WgOp *op = &block->ops[trace->first];; block->pc++) {
        WgSeenOp *seen = &trace->ops[trace->count++];
        look_at_inputs(block, op, seen);
        op->run_one(block, op);
        seen->lost_offsets = has_lost_offsets(block, op, seen);
        op++;
        // A shuffle of partial warps may set threads aside.
        if (block->pc >= block->limit || block->tainted || trace->count == WG_LONGEST_TRACE ||
            !wg_may_compile(program, op) || jit->entries[op->index].is_branch_target ||
            (op->kind == WG_KIND_WARP && !trace->has_whole_warps))
            return;
    }
}

// ---- Compiling, with the lock held ----

static void allow_for_past(Jit *jit, WgSeenRun *trace) {
    for (uint32_t i = 0; i < trace->count; i++) {
        Entry *entry = &jit->entries[trace->routine->ops[trace->first + i].index];
        WgSeenOp *seen = &trace->ops[i];
        if (seen->ways)
            entry->lost_ways |= (uint8_t)~seen->ways;
        seen->ways &= (uint8_t)~entry->lost_ways;
        seen->lost_offsets = entry->lost_offsets |= seen->lost_offsets;
    }
}

static bool is_new_version(Jit *jit, Entry *entry, uint64_t fingerprint) {
    if (!entry->fingerprints)
        entry->fingerprints = wg_arena_alloc(&jit->store.arena, MOST_VERSIONS, sizeof *entry->fingerprints);
    for (unsigned i = 0; i < entry->version_count; i++)
        if (entry->fingerprints[i] == fingerprint)
            return false;
    if (!entry->fingerprints || entry->version_count == MOST_VERSIONS)
        return false;
    entry->fingerprints[entry->version_count++] = fingerprint;
    return true;
}

static void install(Jit *jit, WgOp *op, WgPlan *plan) {
    WgAssembler assembler;
    if (!wg_start_code(&jit->store, &assembler))
        return;
    size_t entry = wg_emit_region(&assembler, plan, (WgSideExits){op->run, run_cold}, &jit->store.arena);
    const uint8_t *code = wg_finish_code(&jit->store, &assembler);
    if (!code)
        return;
    wg_running_totals()->regions++;
    wg_running_totals()->ops += plan->count;
    wg_set_run(op, (WgHandler *)(code + entry));
}

// Lets a region start at the first op from `op` on that has not been tried, as soon as that is reached.
static void start_next_run(Jit *jit, const WgProgram *program, WgOp *op) {
    Entry *entry = &jit->entries[op->index];
    if (wg_may_compile(program, op) && op->run == op->run_one && !entry->attempts) {
        atomic_store_explicit(&entry->heat, HOT, memory_order_relaxed);
        wg_set_run(op, run_cold);
    }
}

static void compile(Jit *jit, const WgProgram *program, WgSeenRun *trace) {
    WgOp *op = &trace->routine->ops[trace->first];
    Entry *entry = &jit->entries[op->index];
    WgPlan plan;
    allow_for_past(jit, trace);
    trace->bit_uses = wg_bit_uses(&jit->store, trace->routine);
    uint32_t count = wg_plan(trace, jit->store.level, &plan) ? plan.count : 0;
    wg_running_totals()->declined += count < trace->count && op[count].kind == WG_KIND_ARITHMETIC;
    if (count >= SHORTEST_REGION && is_new_version(jit, entry, wg_plan_fingerprint(&plan)))
        install(jit, op, &plan);
    else if (count < SHORTEST_REGION && op->run == run_cold)
        wg_set_run(op, op->run_one);
    start_next_run(jit, program, op + WG_MAX(count, 1));
    wg_plan_free(&plan);
}

// ---- Counting ----

static __attribute__((noinline)) void record_and_compile(Jit *jit, WgBlock *block) {
    WgSeenRun trace;
    record(jit, block, &trace);
    pthread_mutex_lock(&jit->store.lock);
    compile(jit, block->worker->program, &trace);
    pthread_mutex_unlock(&jit->store.lock);
}

// Runs the first op of a run that has no code, or none that serves. What happens in one block of a large grid
// is likely to happen in the others, and so counts for more, unless those come from tapes.
static void run_cold(WgBlock *block, const WgOp *op) {
    enum { CLUSTERS_A_WEIGHT = 8, MOST_WEIGHT = 128 };
    Jit *jit = block->worker->program->tiers[WG_TIER_JIT];
    Entry *entry = &jit->entries[op->index];
    unsigned attempts = atomic_load_explicit(&entry->attempts, memory_order_relaxed);
    if (attempts < MOST_ATTEMPTS) {
        const WgTapeDeck *deck = wg_scratch(block)->deck;
        uint64_t like_blocks = deck && wg_deck_is_promising(deck) ? 0 : block->worker->grid->cluster_count;
        unsigned heat = atomic_load_explicit(&entry->heat, memory_order_relaxed) + 1 + block->warp_count / 2 +
                        (unsigned)WG_MIN(like_blocks / CLUSTERS_A_WEIGHT, MOST_WEIGHT);
        bool is_hot = jit->store.is_eager || heat > (unsigned)HOT << attempts;
        atomic_store_explicit(&entry->heat, is_hot ? 0 : heat, memory_order_relaxed);
        if (is_hot) {
            atomic_store_explicit(&entry->attempts, attempts + 1, memory_order_relaxed);
            record_and_compile(jit, block);
            return;
        }
    }
    op->run_one(block, op);
}

// ---- The specialiser ----

static void start_runs(Jit *jit, const WgProgram *program, const WgRoutine *routine) {
    const WgFlow *flow = &routine->flow;
    for (uint32_t pc = 0; pc < flow->step_count; pc++)
        for (uint32_t i = 0; i < flow->steps[pc].target_count; i++)
            jit->entries[routine->ops[flow->steps[pc].targets[i]].index].is_branch_target = true;
    for (WgOp *op = routine->ops; op + 1 < routine->ops + flow->step_count; op++)
        if (wg_may_compile(program, op) && wg_may_compile(program, op + 1) &&
            (op == routine->ops || jit->entries[op->index].is_branch_target ||
             !wg_may_compile(program, op - 1)))
            wg_set_run(op, run_cold);
}

static bool specialise(WgProgram *program, unsigned fast_paths, WgError *error) {
    const unsigned needed = WG_FAST_JIT | WG_FAST_VECTORS | WG_FAST_LANE_OFFSETS;
    if ((fast_paths & needed) != needed || wg_simd_level() == WG_SIMD_PORTABLE)
        return true;
    Jit *jit = program->tiers[WG_TIER_JIT] =
        calloc(1, sizeof *jit + program->op_count * sizeof *jit->entries);
    if (!jit)
        return wg_out_of_memory(error);
    wg_code_store_open(&jit->store);
    jit->has_tapes = fast_paths & WG_FAST_TAPES;
    jit->library.store = &jit->store;
    for (uint32_t i = 0; i < program->module->function_count; i++)
        if (program->routine_of[i])
            start_runs(jit, program, program->routine_of[i]);
    return true;
}

static void release(WgProgram *program) {
    Jit *jit = program->tiers[WG_TIER_JIT];
    if (!jit)
        return;
    wg_map_free(&jit->library.passes);
    wg_code_store_close(&jit->store);
    free(jit);
}

static bool open_worker(WgWorker *worker) {
    Jit *jit = worker->program->tiers[WG_TIER_JIT];
    if (!jit)
        return true;
    WgScratch *scratch = worker->tiers[WG_TIER_JIT] = aligned_alloc(_Alignof(WgScratch), sizeof *scratch);
    if (scratch)
        scratch->deck = jit->has_tapes ? wg_deck_open(&jit->library, worker) : NULL;
    return scratch;
}

static void close_worker(WgWorker *worker) {
    WgScratch *scratch = worker->tiers[WG_TIER_JIT];
    if (scratch && scratch->deck)
        wg_deck_close(scratch->deck);
    free(scratch);
}

static bool run_block(WgBlock *block, WgClusterStart *start) {
    const WgScratch *scratch = wg_scratch(block);
    return scratch && scratch->deck && wg_deck_run(scratch->deck, block, start);
}

const WgSpecialiser wg_jit_specialiser = {specialise, release, open_worker, close_worker, run_block};
