#include "sim/jit/tape/tracer.h"

#include "sim/fast/spans.h"
#include "sim/machine/branch_log.h"
#include "sim/machine/groups.h"
#include "sim/machine/provenance/provenance.h"
#include "sim/machine/registers/special.h"
#include "sim/ops/control/collective.h"

#include <stdlib.h>

enum { MOST_TAPE_BYTES = 4 << 20 };

typedef struct WgTracedSlot {
    bool is_data;
    WgDrift drift; // otherwise
} TracedSlot;

typedef struct WgTracedOp {
    uint32_t counts;      // 1 + the index of its branch counts
    WgTapeAccess *shared; // its latest access, if that was to shared memory
} TracedOp;

// One op, before it runs.
typedef struct Tracing {
    WgTracer *tracer;
    WgBlock *block;
    const WgOp *op;
    WgMask mask;    // the threads that pass its guard
    bool is_split;  // others do not
    uint8_t blends; // a bit for each output
    WgKnownValue address;
    bool has_step; // the draft's last
} Tracing;

// NULL once tracing has failed.
static void *keep(WgTracer *tracer, const void *item, size_t size) {
    WgArena *arena = &tracer->tape->arena;
    void *kept = arena->size < MOST_TAPE_BYTES ? wg_arena_copy(arena, item, 1, size) : NULL;
    tracer->failed |= !kept;
    return kept;
}

static const WgMask *keep_mask(WgTracer *tracer, const WgMask *mask) {
    WgMask whole = {.warps = mask->warps};
    if (tracer->mask && wg_mask_equal(mask, tracer->mask))
        return tracer->mask;
    WG_EACH_BIT (warp, mask->warps)
        whole.lanes[warp] = mask->lanes[warp];
    return tracer->mask = keep(tracer, &whole, sizeof whole);
}

static void add_event(WgTracer *tracer, struct WgTapedEvent event) {
    tracer->failed |= !WG_PUSH(&tracer->tape->events, event);
}

// ---- Registers ----

static const WgLaneOffsets *offsets_of_lanes(WgBlock *block, const WgValue *value, const WgMask *mask,
                                             uint64_t *base) {
    WgOffsetPool *pool = &wg_fast_worker(block)->pool;
    _Alignas(64) uint32_t offsets[WG_MAX_THREADS] = {0};
    if (value->slot_class == WG_SLOT_PREDICATE) {
        *base = 0;
        WG_EACH_BIT (warp, mask->warps)
            offsets[warp] = wg_truth(value, warp) & mask->lanes[warp];
        return wg_intern_predicate(pool, offsets);
    }
    *base = wg_lane(value, wg_mask_first(mask));
    WG_EACH_THREAD (thread, mask) {
        int64_t distance = (int64_t)(wg_lane(value, thread) - *base);
        if (value->slot_class == WG_SLOT_WIDE && distance != (int32_t)distance)
            return NULL;
        offsets[thread] = (uint32_t)distance;
    }
    return wg_intern_offsets(pool, offsets);
}

static WgDrift drift_of(const Tracing *tracing, uint32_t slot) {
    const WgRoutine *routine = tracing->block->frame->routine;
    WgDrift *drift = &tracing->tracer->slots[slot].drift;
    if (slot < routine->flow.slot_count || drift->term)
        return *drift;
    const WgBinding *binding = &routine->bindings[slot - routine->flow.slot_count];
    if (binding->kind == WG_BIND_SPECIAL && !wg_special_is_launch_invariant(binding))
        *drift = wg_special_drift(&tracing->tracer->tape->terms, binding, tracing->block->values[slot].base);
    return *drift;
}

// Of a register that is no data, in the threads of `mask`.
static WgKnownValue known_value(const Tracing *tracing, uint32_t slot, const WgMask *mask) {
    const WgValue *value = &tracing->block->values[slot];
    WgSymbolic model = {value->lane_offsets, value->base};
    if (!model.lane_offsets)
        model.lane_offsets = offsets_of_lanes(tracing->block, value, mask, &model.base);
    tracing->tracer->failed |= !model.lane_offsets;
    if (value->slot_class != WG_SLOT_WIDE)
        model.base &= value->slot_class == WG_SLOT_NARROW ? UINT32_MAX : 1;
    return (WgKnownValue){{model.lane_offsets ?: &wg_uniform, model.base}, drift_of(tracing, slot)};
}

static uint32_t term_of(const Tracing *tracing, uint32_t slot) {
    return wg_term_of(&tracing->tracer->tape->terms, drift_of(tracing, slot),
                      tracing->block->values[slot].slot_class == WG_SLOT_WIDE);
}

// Other blocks must have the very value.
static void pin(const Tracing *tracing, uint32_t slot) {
    wg_limit_term(&tracing->tracer->tape->terms, term_of(tracing, slot), 0, 0, 1);
}

static bool is_data(const Tracing *tracing, uint32_t slot) {
    return slot != WG_NO_SLOT && tracing->tracer->slots[slot].is_data;
}

static bool any_is_data(const Tracing *tracing, WgSlots slots) {
    bool any = false;
    for (uint32_t i = 0; i < slots.count; i++)
        any |= is_data(tracing, slots.slots[i]);
    return any;
}

static bool any_drifts(const Tracing *tracing, WgSlots slots) {
    bool any = false;
    for (uint32_t i = 0; i < slots.count; i++)
        any |= slots.slots[i] != WG_NO_SLOT && drift_of(tracing, slots.slots[i]).term;
    return any;
}

// ---- Steps ----

static void add_step(Tracing *tracing, WgTapeStep step, const WgMask *mask, WgSlots inputs) {
    WgTracer *tracer = tracing->tracer;
    step.mask = keep_mask(tracer, mask);
    step.first_operand = (uint32_t)tracer->draft.operands.count;
    step.operand_count = (uint8_t)inputs.count;
    step.starts_iteration = tracer->has_looped;
    tracer->has_looped = false;
    tracing->has_step = step.op;
    for (uint32_t i = 0; i < inputs.count; i++) {
        WgTapeOperand operand = {.slot = inputs.slots[i]};
        if (operand.slot != WG_NO_SLOT && !is_data(tracing, operand.slot)) {
            operand.model = known_value(tracing, operand.slot, mask).model;
            operand.term = term_of(tracing, operand.slot);
        }
        tracer->failed |= !WG_PUSH(&tracer->draft.operands, operand);
    }
    tracer->failed |= !WG_PUSH(&tracer->draft.steps, step);
}

static void find_blends(Tracing *tracing, WgSlots outputs) {
    const uint64_t *others = tracing->block->live_in_suspended, *own = tracing->op->step->live;
    for (uint32_t i = 0; i < outputs.count; i++) {
        uint32_t slot = outputs.slots[i];
        if (slot < tracing->block->frame->routine->flow.slot_count)
            tracing->blends |=
                ((others[slot / 64] | (tracing->is_split ? own[slot / 64] : 0)) >> slot % 64 & 1) << i;
    }
}

// False, with nothing done, if other threads keep values there that drift otherwise.
static bool write_known(const Tracing *tracing, WgSlots outputs, WgDrift drift) {
    TracedSlot *slots = tracing->tracer->slots;
    WG_EACH_BIT (i, tracing->blends) {
        const TracedSlot *old = &slots[outputs.slots[i]];
        if (old->is_data || old->drift.term != drift.term || old->drift.scale != drift.scale)
            return false;
    }
    for (uint32_t i = 0; i < outputs.count; i++)
        if (outputs.slots[i] != WG_NO_SLOT)
            slots[outputs.slots[i]] = (TracedSlot){.drift = drift};
    return true;
}

// The values that other threads keep there go to their homes first.
static void write_data(Tracing *tracing, WgSlots inputs, WgSlots outputs) {
    TracedSlot *slots = tracing->tracer->slots;
    WG_EACH_BIT (i, tracing->blends) {
        if (!is_data(tracing, outputs.slots[i]))
            add_step(tracing, (WgTapeStep){.kind = WG_PASS_FILL}, &tracing->block->live,
                     (WgSlots){&outputs.slots[i], 1});
        slots[outputs.slots[i]].is_data = true;
    }
    add_step(tracing, (WgTapeStep){.op = tracing->op, .blends = tracing->blends}, &tracing->mask, inputs);
    for (uint32_t i = 0; i < outputs.count; i++)
        if (outputs.slots[i] != WG_NO_SLOT)
            slots[outputs.slots[i]].is_data = true;
}

// ---- Ops; each gives whether a tape can hold this one ----

// Doubles that differ from thread to thread have no lane offsets.
static bool find_result_drift(const Tracing *tracing, WgSlots inputs, WgDrift *drift) {
    const WgArithmetic *arithmetic = tracing->op->detail;
    const WgValue *values = tracing->block->values;
    bool masks_address = false; // whether its provenance is passed on then depends on the values
    for (uint32_t i = 0; i < inputs.count; i++) {
        if (arithmetic->alu.output_types[0] == WG_F64 && !wg_is_uniform(&values[inputs.slots[i]]))
            return false;
        masks_address |=
            arithmetic->provenance_rule == WG_PROVENANCE_MASKED && values[inputs.slots[i]].provenance;
    }
    *drift = (WgDrift){0};
    if (!any_drifts(tracing, inputs))
        return true;
    WgKnownValue in[WG_ALU_MAX_OPERANDS] = {0};
    for (uint32_t i = 0; i < inputs.count; i++) {
        in[i] = known_value(tracing, inputs.slots[i], &tracing->mask);
        if (masks_address)
            pin(tracing, inputs.slots[i]);
    }
    bool steers = tracing->tracer->library->steers[tracing->op - tracing->block->ops];
    return masks_address ||
           (arithmetic->alu.output_count == 1 &&
            wg_derive_drift(&tracing->tracer->tape->terms, tracing->block, tracing->op, in, steers, drift));
}

static bool trace_arithmetic(Tracing *tracing) {
    const WgArithmetic *arithmetic = tracing->op->detail;
    WgSlots inputs = {tracing->op->in, arithmetic->alu.input_count}, outputs = wg_outputs_of(tracing->op);
    WgDrift drift;
    if (arithmetic->reads_clock)
        return false;
    find_blends(tracing, outputs);
    if (any_is_data(tracing, inputs) || !find_result_drift(tracing, inputs, &drift) ||
        !write_known(tracing, outputs, drift))
        write_data(tracing, inputs, outputs);
    return true;
}

// Only whole warps are sure to meet at once.
static bool trace_warp_op(Tracing *tracing) {
    const WgWarpOp *warp_op = tracing->op->detail;
    WgSlots inputs = wg_inputs_of(tracing->op), outputs = wg_outputs_of(tracing->op);
    uint32_t members = warp_op->inputs[WG_MEMBERS];
    if (members != WG_NO_SLOT) {
        if (is_data(tracing, members))
            return false;
        pin(tracing, members);
        WgSymbolic named = known_value(tracing, members, &tracing->mask).model;
        if (warp_op->kind == WG_WARP_SYNC)
            return true;
        if (named.lane_offsets != &wg_uniform || named.base != UINT32_MAX)
            return false;
    }
    find_blends(tracing, outputs);
    if (any_is_data(tracing, inputs) || any_drifts(tracing, inputs) ||
        !write_known(tracing, outputs, (WgDrift){0}))
        write_data(tracing, inputs, outputs);
    return !tracing->is_split && !wg_fast_worker(tracing->block)->loops->partial_warps(&tracing->mask);
}

static bool trace_move(Tracing *tracing) {
    const WgOp *op = tracing->op;
    const WgMove *move = op->detail;
    WgSlots registers = {move->slots, move->count};
    WgSpace space = op->instruction->space;
    if (move->transfer.order != WG_WEAK || op->polls || is_data(tracing, move->address))
        return false;
    tracing->address = known_value(tracing, move->address, &tracing->mask);
    if (move->transfer.kind == WG_WRITE) {
        add_step(tracing, (WgTapeStep){.op = op}, &tracing->mask, registers);
        return space != WG_PARAM;
    }
    find_blends(tracing, registers);
    bool is_constant = space == WG_PARAM ||
                       (space == WG_CONST && tracing->tracer->library->steers[op - tracing->block->ops]);
    if (is_constant && !tracing->address.drift.term && write_known(tracing, registers, (WgDrift){0}))
        return true;
    write_data(tracing, (WgSlots){0}, registers);
    return space != WG_PARAM;
}

static bool trace_barrier(const Tracing *tracing) {
    uint32_t number = tracing->op->operands[0].slots[0];
    if (wg_instruction_has(tracing->op->instruction, WG_MOD_RED) || is_data(tracing, number))
        return false;
    pin(tracing, number);
    return true;
}

// A guard that follows the data is taken to hold or fail for all threads again, if it does here and ends no
// loop. That can be tested for as long as the block can start anew, which is until it has written global
// memory.
static bool trace_guard(Tracing *tracing) {
    WgBlock *block = tracing->block;
    const WgOp *op = tracing->op;
    WgMask failing;
    wg_split_by(block, &block->values[op->guard], op->guard_negated, &block->running, &tracing->mask,
                &failing);
    tracing->is_split = failing.warps;
    if (!is_data(tracing, op->guard))
        return true;
    add_step(tracing, (WgTapeStep){.kind = WG_PASS_TEST, .expected = tracing->is_split == op->guard_negated},
             &block->running, (WgSlots){&op->guard, 1});
    bool closes_loop = op->kind == WG_KIND_BRANCH && block->ops + op->out <= op;
    return !(tracing->mask.warps && failing.warps) && !closes_loop && !tracing->tracer->has_stored;
}

static bool trace_before(Tracing *tracing) {
    const WgOp *op = tracing->op;
    if (!op->instruction)
        return op->kind == WG_KIND_EXIT || (op->kind == WG_KIND_BRANCH && !op->polls);
    if (op->instruction->guard && !trace_guard(tracing))
        return false;
    if (!tracing->mask.warps)
        return true;
    switch (op->kind) {
    case WG_KIND_ARITHMETIC: return trace_arithmetic(tracing);
    case WG_KIND_WARP: return trace_warp_op(tracing);
    case WG_KIND_MOVE: return trace_move(tracing);
    case WG_KIND_BLOCK_BARRIER: return trace_barrier(tracing);
    case WG_KIND_BRANCH: return !op->polls;
    default: return op->kind == WG_KIND_EXIT;
    }
}

// ---- Accesses, once they have been made ----

// The host frees no allocation while a launch may use it.
static const WgRegion *keep_region(WgTracer *tracer, const WgRegion *region) {
    for (size_t i = 0; i < tracer->regions.count; i++)
        if (tracer->regions.items[i]->start == region->start)
            return tracer->regions.items[i];
    const WgRegion *kept = keep(tracer, region, sizeof *region);
    return kept && WG_PUSH(&tracer->regions, kept) ? kept : NULL;
}

static bool place_in_global(const Tracing *tracing, WgTapeAccess *access) {
    WgSpan *span = &access->span;
    WgTerms *terms = &tracing->tracer->tape->terms;
    if (span->region->start == tracing->block->worker->grid->parameters.start ||
        !(span->region = keep_region(tracing->tracer, span->region)))
        return false;
    int64_t at = (int64_t)((uintptr_t)span->memory - (uintptr_t)span->region->bytes);
    access->term = wg_term_of(terms, tracing->address.drift, true);
    wg_limit_term(terms, access->term, -(at + span->lowest),
                  (int64_t)span->region->size - (at + span->highest + span->bytes), span->bytes);
    return true;
}

static bool find_span(Tracing *tracing, const WgValue *address, WgTapeAccess *access) {
    WgBlock *block = tracing->block;
    const WgTransfer *transfer = &((const WgMove *)tracing->op->detail)->transfer;
    WgSpace space = transfer->space;
    if (space == WG_GENERIC)
        space = wg_space_of(wg_lane(address, wg_mask_first(&tracing->mask)) + transfer->offset);
    bool is_wide = address->slot_class == WG_SLOT_WIDE, found = false;
    block->mask = &tracing->mask;
    if (space == WG_SHARED || space == WG_SHARED_CLUSTER) {
        WgTerms *terms = &tracing->tracer->tape->terms;
        wg_limit_term(terms, wg_term_of(terms, tracing->address.drift, is_wide), 0, 0, 1);
        found = wg_shared_span(block, tracing->op, transfer, address, &access->span);
    } else if (space != WG_LOCAL && is_wide) {
        found = wg_global_span(block, tracing->op, transfer, address, &access->span) &&
                place_in_global(tracing, access);
    }
    block->mask = &block->running;
    return found;
}

static uint32_t find_shift(WgTracer *tracer, uint32_t term) {
    WgBlockTape *tape = tracer->tape;
    uint32_t index = 0;
    while (index < tape->shift_terms.count && tape->shift_terms.items[index] != term)
        index++;
    tracer->failed |= index == tape->shift_terms.count && !WG_PUSH(&tape->shift_terms, term);
    return index;
}

// Loops mostly repeat their accesses to shared memory, which are kept once.
static WgTapeAccess *keep_access(const Tracing *tracing, const WgTapeAccess *access,
                                 WgProvenance provenance) {
    WgTracer *tracer = tracing->tracer;
    const WgBlock *block = tracing->block;
    WgAccess event =
        wg_access_event(block, tracing->op, &((const WgMove *)tracing->op->detail)->transfer, &access->span,
                        access->span.storage ? wg_provenance_variable(provenance) : WG_NO_VARIABLE, NULL);
    size_t size = sizeof block->outer_iterations;
    if (!tracer->outer_iterations || memcmp(tracer->outer_iterations, block->outer_iterations, size) != 0)
        tracer->outer_iterations = keep(tracer, block->outer_iterations, size);
    event.outer_iterations = tracer->outer_iterations;
    WgTapeAccess **latest = &tracer->by_pc[tracing->op - block->ops].shared;
    const WgAccess *before =
        *latest && !tracer->failed ? tracer->tape->events.items[(*latest)->event].access : NULL;
    if (before && before->pattern == event.pattern && before->memory == event.memory &&
        before->base == event.base && before->variable == event.variable &&
        before->outer_iterations == event.outer_iterations) {
        add_event(tracer, (struct WgTapedEvent){.access = before});
        return *latest;
    }
    add_event(tracer, (struct WgTapedEvent){.access = keep(tracer, &event, sizeof event),
                                            .shift = find_shift(tracer, access->term)});
    WgTapeAccess *kept = keep(tracer, access, sizeof *access);
    *latest = access->span.storage ? kept : NULL;
    return kept;
}

static bool note_global_load(WgBlockTape *tape, const WgTapeAccess *load) {
    size_t index = 0;
    while (index < tape->read_regions.count && tape->read_regions.items[index] != load->span.region)
        index++;
    return (index < tape->read_regions.count || WG_PUSH(&tape->read_regions, load->span.region)) &&
           WG_PUSH(&tape->global_loads, load);
}

// `address` is the register as it was before.
static bool trace_access(Tracing *tracing, WgValue address) {
    WgTracer *tracer = tracing->tracer;
    WgTapeAccess access = {.op = tracing->op, .event = (uint32_t)tracer->tape->events.count};
    address.lane_offsets = tracing->address.model.lane_offsets;
    address.base = tracing->address.model.base;
    if (!find_span(tracing, &address, &access))
        return false;
    access.span.mask = &access.span.footprint->mask;
    WgTapeAccess *kept = keep_access(tracing, &access, address.provenance);
    if (tracing->has_step)
        tracer->draft.steps.items[tracer->draft.steps.count - 1].access = kept;
    bool stores = ((const WgMove *)tracing->op->detail)->transfer.kind == WG_WRITE;
    tracer->has_stored |= stores && access.span.region;
    return kept && (stores || !access.span.region || note_global_load(tracer->tape, kept));
}

// ---- The block ----

static void end_tracing(WgTracer *tracer, bool is_complete) {
    WgBlockTape *tape = tracer->tape;
    tape->block->tracer = NULL;
    tape->block->observer = tape->block->cluster->observer = tape->observer;
    tracer->tape = NULL;
    tracer->ended(tracer, tape, is_complete && !tracer->failed && !tape->terms.failed);
}

static void run_branch(WgTracer *tracer, WgBlock *block, const WgOp *op) {
    WgBranchCount *logged = &wg_branch_log(block)->counts[op->instruction->id], before = *logged;
    WgBlockTape *tape = tracer->tape;
    uint32_t *number = &tracer->by_pc[op - block->ops].counts;
    op->run_one(block, op);
    if (!*number && WG_PUSH(&tape->branch_counts, (struct WgTapedCount){.instruction = op->instruction->id}))
        *number = (uint32_t)tape->branch_counts.count;
    tracer->failed |= !*number;
    if (!*number)
        return;
    WgBranchCount *count = &tape->branch_counts.items[*number - 1].count;
    count->fallen += logged->fallen - before.fallen;
    count->taken += logged->taken - before.taken;
    count->split += logged->split - before.split;
}

static void trace(WgBlock *block, const WgOp *op) {
    WgTracer *tracer = (WgTracer *)block->observer;
    Tracing tracing = {tracer, block, op, .mask = block->running};
    bool is_held = tracer->ops_left-- && trace_before(&tracing);
    bool accesses = op->instruction && op->kind == WG_KIND_MOVE && tracing.mask.warps &&
                    op->instruction->space != WG_PARAM;
    WgValue address = accesses ? block->values[((const WgMove *)op->detail)->address] : (WgValue){0};
    if (op->kind == WG_KIND_BRANCH && op->instruction && wg_branch_log(block))
        run_branch(tracer, block, op);
    else
        op->run_one(block, op);
    tracer->has_looped |= op->kind == WG_KIND_BRANCH && block->ops + block->pc <= op;
    if (!is_held || tracer->failed || block->tainted || (accesses && !trace_access(&tracing, address))) {
        tracer->obstacle = op;
        end_tracing(tracer, false);
    }
}

// ---- The tap ----

static WgObserver *behind(WgObserver *tap) {
    return ((WgTracer *)tap)->tape->observer;
}

static void on_access(WgObserver *self, const WgAccess *access) {
    behind(self)->access(behind(self), access);
}

static void on_landed(WgObserver *self) {
    behind(self)->landed(behind(self));
}

static void on_sync(WgObserver *self, const WgSync *sync) {
    WgTracer *tracer = (WgTracer *)self;
    WgSync kept = *sync;
    kept.mask = sync->mask ? keep_mask(tracer, sync->mask) : NULL;
    add_event(tracer, (struct WgTapedEvent){.sync = keep(tracer, &kept, sizeof kept)});
    behind(self)->sync(behind(self), sync);
}

static void on_branch(WgObserver *self, const WgBranch *branch) {
    WgTracer *tracer = (WgTracer *)self;
    WgBranch kept = *branch;
    for (size_t i = 0; i < WG_COUNT(kept.ways); i++)
        kept.ways[i] = keep_mask(tracer, branch->ways[i]);
    add_event(tracer, (struct WgTapedEvent){.branch = keep(tracer, &kept, sizeof kept)});
    behind(self)->branch(behind(self), branch);
}

static void on_fault(WgObserver *self, const WgFault *fault) {
    ((WgTracer *)self)->failed = true;
    behind(self)->fault(behind(self), fault);
}

static void on_undefined_use(WgObserver *self, const WgUndefinedUse *use) {
    behind(self)->undefined_use(behind(self), use);
}

static bool knows_unwritten(WgObserver *self, const WgInstruction *load, WgSpace space, uint32_t address) {
    WgTracer *tracer = (WgTracer *)self;
    tracer->tape->reads_unwritten = true;
    tracer->failed |= space != WG_SHARED;
    return behind(self)->knows_unwritten(behind(self), load, space, address);
}

static void on_stall(WgObserver *self, const WgStall *stall) {
    ((WgTracer *)self)->failed = true;
    behind(self)->stall(behind(self), stall);
}

static void on_finish(WgObserver *self) {
    WgTracer *tracer = (WgTracer *)self;
    WgObserver *observer = behind(self);
    const WgBlock *block = tracer->tape->block;
    observer->finish(observer);
    end_tracing(tracer, !block->cluster->result.outcome && !block->worker->halted &&
                            observer->accepts_model(observer));
}

bool wg_start_tracing(WgTracer *tracer, WgBlock *block, WgBlockTape *tape, uint32_t most_ops) {
    const WgRoutine *kernel = block->worker->program->kernel;
    free(tracer->slots);
    free(tracer->by_pc);
    tracer->slots = calloc(kernel->flow.slot_count + kernel->binding_count, sizeof *tracer->slots);
    tracer->by_pc = calloc(kernel->flow.step_count, sizeof *tracer->by_pc);
    if (!tracer->slots || !tracer->by_pc || !WG_PUSH(&tape->shift_terms, 0) ||
        !WG_RESERVE(&tracer->draft.steps, most_ops) ||
        !WG_RESERVE(&tracer->draft.operands, 3 * (size_t)most_ops))
        return false;
    tape->block = block;
    tape->observer = block->observer;
    tape->terms.arena = &tape->arena;
    tracer->tap = (WgObserver){.hears = block->observer->hears,
                               .branches = block->observer->branches,
                               .access = on_access,
                               .landed = on_landed,
                               .sync = on_sync,
                               .fault = on_fault,
                               .undefined_use = on_undefined_use,
                               .knows_unwritten = knows_unwritten,
                               .stall = on_stall,
                               .finish = on_finish,
                               .branch = on_branch};
    tracer->tape = tape;
    tracer->draft.steps.count = tracer->draft.operands.count = tracer->regions.count = 0;
    tracer->ops_left = most_ops;
    tracer->mask = NULL;
    tracer->obstacle = NULL;
    tracer->outer_iterations = NULL;
    tracer->has_looped = tracer->has_stored = tracer->failed = false;
    block->observer = block->cluster->observer = &tracer->tap;
    block->tracer = trace;
    return true;
}

void wg_tracer_free(WgTracer *tracer) {
    free(tracer->draft.steps.items);
    free(tracer->draft.operands.items);
    free((void *)tracer->regions.items);
    free(tracer->slots);
    free(tracer->by_pc);
}
