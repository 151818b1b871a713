#include "sim/machine/definedness/implicit_flow.h"

#include "sim/machine/decode.h"
#include "sim/machine/definedness/definedness.h"

// Far more than any function of the maths library needs.
enum { MAX_REGION_STEPS = 4096, MAX_CALL_DEPTH = 8 };

// The ops from a branch to where its ways join, or a single op.
typedef struct Region {
    const WgOp *join;  // NULL if they do more than compute
    uint64_t *results; // a bit for each slot that they may write and that is live at the join
} Region;

typedef struct WgImplicitFlow {
    uint64_t epoch; // the block's, when `undecided` was last right
    WgMask undecided;
    struct {
        const Region *region;
        uint64_t source;
    } threads[WG_MAX_THREADS];
    Region *regions[]; // by the index of their first op; made when first needed
} WgImplicitFlow;

// ---- What code does ----

// The tables of NVIDIA's maths library, which is inlined with the caller's line information.
static bool is_maths_table(const char *name) {
    static const char prefix[] = "__cudart_";
    return name && strncmp(name, prefix, strlen(prefix)) == 0;
}

static bool names_maths_table(const WgFunction *function) {
    for (uint32_t i = 0; i < function->instruction_count; i++) {
        const WgInstruction *instruction = &function->instructions[i];
        for (unsigned j = 0; j < instruction->operand_count; j++)
            if (instruction->operands[j].kind == WG_OPERAND_VARIABLE &&
                is_maths_table(instruction->operands[j].variable->name))
                return true;
    }
    return false;
}

// A store that is not made leaves no taint, so only a library's own scratch memory and results may be stored.
static bool stores_privately(const WgInstruction *store, bool may_use_stack) {
    const WgFunction *function = store->function;
    if (store->space == WG_PARAM)
        return true;
    if (store->space == WG_LOCAL)
        return may_use_stack;
    return may_use_stack && store->space == WG_GENERIC && function->source->debug &&
           (!store->place || wg_is_stack_access(store, 0));
}

static bool only_computes(const WgInstruction *instruction, bool may_use_stack, unsigned depth);

static bool callee_only_computes(const WgOperand *callee, unsigned depth) {
    if (callee->kind != WG_OPERAND_FUNCTION || !callee->function->has_body || depth == MAX_CALL_DEPTH)
        return false;
    for (uint32_t i = 0; i < callee->function->instruction_count; i++) {
        const WgInstruction *instruction = &callee->function->instructions[i];
        if (!wg_instruction_is(instruction, WG_OP_RET) && !only_computes(instruction, true, depth + 1))
            return false;
    }
    return true;
}

static bool only_computes(const WgInstruction *instruction, bool may_use_stack, unsigned depth) {
    if (instruction->opcode->family == WG_FAMILY_ARITHMETIC)
        return true;
    if (wg_instruction_is(instruction, WG_OP_LD))
        return instruction->order == WG_WEAK;
    if (wg_instruction_is(instruction, WG_OP_ST))
        return stores_privately(instruction, may_use_stack);
    if (wg_instruction_is(instruction, WG_OP_CALL))
        return callee_only_computes(&instruction->operands[1], depth);
    return wg_instruction_is(instruction, WG_OP_BRA) || wg_instruction_is(instruction, WG_OP_CVTA);
}

// ---- Regions ----

// Steps are in topological order, so the join is the first step past which no way leads. Marks in `reached`
// those before it, counting from the branch. Gives 0 if they do not join, or the branch decides a loop.
static uint32_t find_join(const WgFlow *flow, uint32_t branch, bool *reached) {
    uint32_t furthest = branch;
    reached[0] = true;
    for (uint32_t pc = branch; pc < furthest || pc == branch; pc++) {
        const WgStep *step = &flow->steps[pc];
        if (!reached[pc - branch])
            continue;
        bool falls_through = !step->target_count || (step->instruction && step->instruction->guard);
        for (uint32_t i = 0; i < step->target_count + falls_through; i++) {
            uint32_t next = i < step->target_count ? step->targets[i] : pc + 1;
            if (next <= branch || next >= flow->step_count || next - branch >= MAX_REGION_STEPS)
                return 0;
            reached[next - branch] = true;
            furthest = WG_MAX(furthest, next);
        }
    }
    return furthest;
}

// In a debug build the maths library is called, and it alone has no places.
static bool is_in_library(const WgBlock *block, const WgInstruction *instruction) {
    bool (*is_library_file)(const char *) = block->worker->launch->is_library_file;
    return instruction->place ? is_library_file && is_library_file(instruction->place->file)
                              : instruction->function->source->debug;
}

// Inlined maths, and what the compiler expands, is all at the place of its use. Moves and tests say nothing.
static bool computes_elsewhere(const WgOp *branch, const WgOp *join, const bool *reached) {
    bool elsewhere = false;
    for (const WgOp *op = branch + 1; op < join; op++) {
        const WgInstruction *instruction = op->instruction;
        if (!reached[op - branch] || !instruction || wg_instruction_is(instruction, WG_OP_BRA) ||
            wg_instruction_is(instruction, WG_OP_MOV) || wg_instruction_is(instruction, WG_OP_SETP))
            continue;
        if (instruction->place == branch->instruction->place)
            return false;
        elsewhere = true;
    }
    return elsewhere;
}

static void add_results(const WgFlow *flow, const WgOp *op, Region *region) {
    for (unsigned i = 0; i < op->instruction->operand_count; i++) {
        for (unsigned j = 0; op->instruction->operands[i].written && j < op->operands[i].count; j++) {
            uint32_t slot = op->operands[i].slots[j];
            if (slot < flow->slot_count && slot / 64 < flow->live_words)
                region->results[slot / 64] |= region->join->step->live[slot / 64] & UINT64_C(1) << slot % 64;
        }
    }
}

static void survey_branch(const WgBlock *block, const WgOp *branch, Region *region) {
    const WgRoutine *routine = block->frame->routine;
    bool reached[MAX_REGION_STEPS] = {0};
    uint32_t pc = find_join(&routine->flow, (uint32_t)(branch - routine->ops), reached);
    bool in_library = is_in_library(block, branch->instruction);
    if (!pc || (!in_library && computes_elsewhere(branch, &routine->ops[pc], reached)))
        return;
    // Of inlined maths, only the reduction of a large angle uses the stack, and it has a loop.
    bool loops = false;
    for (const WgOp *op = branch; op < &routine->ops[pc]; op++)
        loops |= reached[op - branch] && op->step->loop != WG_NO_LOOP;
    bool may_use_stack = in_library || (loops && names_maths_table(routine->function));
    region->join = &routine->ops[pc];
    for (const WgOp *op = branch + 1; region->join && op < region->join; op++) {
        if (!reached[op - branch] || !op->instruction)
            continue;
        if (only_computes(op->instruction, may_use_stack, 0))
            add_results(&routine->flow, op, region);
        else
            region->join = NULL;
    }
}

// NULL unless the op, or the ways from it, only compute.
static const Region *region_from(WgBlock *block, const WgOp *op) {
    const WgFlow *flow = &block->frame->routine->flow;
    size_t table_bytes = block->worker->program->op_count * sizeof(Region *);
    if (!block->implicit_flow)
        block->implicit_flow = wg_block_allocate(block, 1, sizeof(WgImplicitFlow) + table_bytes);
    if (!block->implicit_flow)
        return NULL;
    Region *region = block->implicit_flow->regions[op->index];
    if (region)
        return region->join ? region : NULL;
    region = wg_block_allocate(block, 1, sizeof *region);
    if (!region || !(region->results = wg_block_allocate(block, flow->live_words + 1, sizeof(uint64_t))))
        return NULL;
    block->implicit_flow->regions[op->index] = region;
    if (wg_instruction_is(op->instruction, WG_OP_BRA)) {
        survey_branch(block, op, region);
    } else if (op->kind == WG_KIND_ARITHMETIC || wg_instruction_is(op->instruction, WG_OP_LD)) {
        region->join = op + 1;
        add_results(flow, op, region);
    }
    return region->join ? region : NULL;
}

// ---- Undecided threads ----

bool wg_any_undecided(const WgBlock *block) {
    const WgImplicitFlow *flow = block->implicit_flow;
    return flow && flow->epoch == block->epoch && flow->undecided.warps & block->mask->warps;
}

static bool is_undecided(const WgBlock *block, uint32_t thread) {
    return wg_any_undecided(block) && wg_mask_has(&block->implicit_flow->undecided, thread);
}

static void enter(WgBlock *block, const Region *region, uint32_t thread, uint64_t source) {
    WgImplicitFlow *flow = block->implicit_flow;
    if (flow->epoch != block->epoch)
        flow->undecided = (WgMask){0};
    flow->epoch = block->epoch;
    if (wg_mask_has(&flow->undecided, thread))
        return;
    wg_mask_add(&flow->undecided, thread);
    flow->threads[thread].region = region;
    flow->threads[thread].source = wg_computed(0, (WgTaint){.source = source}).source;
}

static void leave_regions(WgBlock *block, const WgOp *op) {
    WgImplicitFlow *flow = block->implicit_flow;
    WG_EACH_BIT (warp, flow->undecided.warps & block->mask->warps) {
        WG_EACH_BIT (lane, flow->undecided.lanes[warp] & block->mask->lanes[warp]) {
            uint32_t thread = warp * WG_WARP_SIZE + lane;
            const Region *region = flow->threads[thread].region;
            if (region->join != op)
                continue;
            wg_mask_set_warp(&flow->undecided, warp, flow->undecided.lanes[warp] & ~(1u << lane));
            for (uint32_t word = 0; word < block->frame->routine->flow.live_words; word++)
                for (uint64_t slots = region->results[word]; slots; slots &= slots - 1)
                    wg_set_taint(block, &block->values[word * 64 + (uint32_t)__builtin_ctzll(slots)], thread,
                                 (WgTaint){UINT64_MAX, flow->threads[thread].source});
        }
    }
}

void wg_follow_guard(WgBlock *block, const WgOp *op) {
    if (wg_any_undecided(block))
        leave_regions(block, op);
    if (!op->instruction || !op->instruction->guard)
        return;
    const WgValue *guard = &block->values[op->guard];
    if (!(guard->tainted & block->mask->warps))
        return;
    const Region *region = region_from(block, op);
    WgMask reported = {0};
    WG_EACH_THREAD (thread, block->mask) {
        WgTaint taint = wg_taint(guard, thread);
        if (taint.bits & 1 && region)
            enter(block, region, thread, taint.source);
        else if (taint.bits & 1 && !is_undecided(block, thread))
            wg_mask_add(&reported, thread);
    }
    wg_check_use(block, op, WG_USE_BRANCH, guard, 1, &reported);
}

static bool reads_maths_table(const WgBlock *block, const WgOp *op, uint64_t address) {
    const WgHost *host = block->worker->program->host;
    WgRegion region;
    return wg_instruction_is(op->instruction, WG_OP_LD) &&
           (op->instruction->space == WG_GLOBAL || op->instruction->space == WG_GENERIC) &&
           host->find_region(host->context, address, &region) && is_maths_table(region.name);
}

void wg_follow_address(WgBlock *block, const WgOp *op, const WgValue *address) {
    if (!(address->tainted & block->mask->warps))
        return;
    uint64_t bits = address->slot_class == WG_SLOT_WIDE ? UINT64_MAX : UINT32_MAX;
    WgMask reported = {0};
    WG_EACH_THREAD (thread, block->mask) {
        WgTaint taint = wg_taint(address, thread);
        if (!(taint.bits & bits))
            continue;
        uint64_t at = wg_lane(address, thread);
        WgSpace space = op->instruction->space == WG_GENERIC ? wg_space_of(at) : op->instruction->space;
        if (space == WG_LOCAL && is_undecided(block, thread))
            continue;
        const Region *region = reads_maths_table(block, op, at) ? region_from(block, op) : NULL;
        if (region)
            enter(block, region, thread, taint.source);
        else
            wg_mask_add(&reported, thread);
    }
    wg_check_use(block, op, WG_USE_ADDRESS, address, bits, &reported);
}

WgTaint wg_stored_taint(const WgBlock *block, const WgValue *value, uint32_t thread) {
    return is_undecided(block, thread) ? (WgTaint){UINT64_MAX, block->implicit_flow->threads[thread].source}
                                       : wg_taint(value, thread);
}
