#include "sim/ops/memory/atomic.h"

#include "sim/machine/grid.h"

typedef struct Cell {
    uint64_t words[2];
} Cell;

static Cell read_cell(const uint8_t *bytes, uint32_t size) {
    switch (size) {
    case 2: return (Cell){{__atomic_load_n((const uint16_t *)bytes, __ATOMIC_ACQUIRE)}};
    case 4: return (Cell){{__atomic_load_n((const uint32_t *)bytes, __ATOMIC_ACQUIRE)}};
    case 8: return (Cell){{__atomic_load_n((const uint64_t *)bytes, __ATOMIC_ACQUIRE)}};
    default: return (Cell){{((const uint64_t *)bytes)[0], ((const uint64_t *)bytes)[1]}};
    }
}

// False if another processor thread got there first.
static bool replace_cell(uint8_t *bytes, uint32_t size, bool contended, Cell old, Cell new) {
    if (!contended || size > 8) {
        memcpy(bytes, &new, size);
        return true;
    }
    if (size == 2)
        return __sync_bool_compare_and_swap((uint16_t *)bytes, (uint16_t)old.words[0],
                                            (uint16_t) new.words[0]);
    if (size == 4)
        return __sync_bool_compare_and_swap((uint32_t *)bytes, (uint32_t)old.words[0],
                                            (uint32_t) new.words[0]);
    return __sync_bool_compare_and_swap((uint64_t *)bytes, old.words[0], new.words[0]);
}

// Gives the old value.
static Cell update_element(WgBlock *block, const WgAtomic *atomic, const WgSpan *span,
                           const WgValue *operands, uint32_t thread, uint32_t element) {
    const WgAluOp *alu = span->space == WG_SHARED ? &atomic->in_shared : &atomic->in_global;
    uint8_t *bytes = wg_span_bytes(span, thread) + element * atomic->element_bytes;
    uint32_t words = atomic->words > 1 ? 2 : 1, count = atomic->operands[0].count;
    uint64_t in[WG_ALU_MAX_OPERANDS] = {0};
    for (uint32_t i = words; i < alu->input_count; i++)
        in[i] = wg_lane(&operands[(i / words - 1) * count + element * words + i % words], thread);
    Cell old, new = {{0}};
    do {
        old = read_cell(bytes, atomic->element_bytes);
        memcpy(in, &old, words * sizeof *in);
        alu->lane(alu, new.words, in);
        new.words[0] &= wg_low_bits(8 * atomic->element_bytes);
        if (!memcmp(&old, &new, sizeof old))
            return old;
    } while (!replace_cell(bytes, atomic->element_bytes, span->space == WG_GLOBAL, old, new));
    block->cluster->changes++;
    return old;
}

void wg_update_by_thread(WgBlock *block, const WgAtomic *atomic, const WgSpan *span,
                         const WgValue *operands) {
    // No instruction of every processor swaps 16 bytes.
    bool locks = span->space == WG_GLOBAL && atomic->words > 1;
    if (locks)
        pthread_mutex_lock(&block->worker->grid->lock);
    WG_EACH_THREAD (thread, span->mask) {
        for (uint32_t element = 0; element * atomic->element_bytes < span->bytes; element++) {
            Cell old =
                span->memory ? update_element(block, atomic, span, operands, thread, element) : (Cell){{0}};
            for (uint32_t word = 0; atomic->results.count && word < atomic->words; word++)
                wg_set_lane(&block->values[atomic->results.slots[element * atomic->words + word]], thread,
                            old.words[word]);
        }
    }
    if (locks)
        pthread_mutex_unlock(&block->worker->grid->lock);
}

// The bits of the cell that an operand sets, whatever they were.
static uint64_t decided_bits(const WgAtomic *atomic, const WgValue *operand, uint32_t thread) {
    switch (atomic->mixing) {
    case WG_REPLACES: return UINT64_MAX;
    case WG_ANDS: return ~wg_lane(operand, thread);
    case WG_ORS: return wg_lane(operand, thread);
    default: return 0;
    }
}

// The cell is then undefined if an operand was, or where it was and no operand decides. Gives the taint that
// it had.
static WgTaint update_taint(WgBlock *block, const WgOp *op, const WgSpan *span, const WgValue *operands,
                            uint32_t thread, uint32_t element) {
    const WgAtomic *atomic = op->detail;
    uint32_t count = atomic->operands[0].count, bytes = span->bytes / count;
    WgLocation at = wg_location_plus(wg_span_location(span, thread), element * bytes);
    WgTaint old = wg_load_taint(block, op, thread, at, bytes);
    uint64_t decided = decided_bits(atomic, &operands[element], thread);
    if (atomic->assigns_bits && span->space == WG_GLOBAL && !wg_taint(&operands[element], thread).bits) {
        for (uint32_t i = 0; i < bytes; i++)
            if ((uint8_t)(decided >> 8 * i))
                wg_define(wg_location_plus(at, i), 1);
        return old;
    }
    WgTaint new = {old.bits & ~decided, old.source};
    for (uint32_t i = element; i < count + atomic->operands[1].count; i += count) {
        WgTaint given = wg_taint(&operands[i], thread);
        new = wg_join_taints(new, (WgTaint){given.bits & wg_low_bits(8 * bytes), given.source});
    }
    if (new.bits && atomic->mixing != WG_REPLACES)
        new = wg_computed(atomic->mixing == WG_SPREADS ? UINT64_MAX : new.bits, new);
    if (span->space == WG_GLOBAL)
        wg_check_taint(block, op, WG_USE_GLOBAL_STORE, thread, new);
    wg_define(at, bytes);
    wg_store_taint(block, at, bytes, new);
    return old;
}

static __attribute__((noinline)) void pass_taints(WgBlock *block, const WgOp *op, const WgSpan *span,
                                                  const WgValue *operands) {
    const WgAtomic *atomic = op->detail;
    WG_EACH_THREAD (thread, span->mask) {
        for (uint32_t i = 0; i < atomic->operands[0].count; i++) {
            WgTaint old = span->memory ? update_taint(block, op, span, operands, thread, i) : (WgTaint){0};
            if (atomic->results.count)
                wg_set_taint(block, &block->values[atomic->results.slots[i]], thread, old);
        }
    }
}

void wg_start_update(WgBlock *block, const WgOp *op, const WgSpan *span, const WgValue *operands) {
    const WgAtomic *atomic = op->detail;
    if (block->tainted || !wg_span_is_defined(block, op, span))
        pass_taints(block, op, span, operands);
    else if (!block->follows_definedness) // it has not asked
        wg_define_span(block, op, span);
    for (uint32_t i = 0; i < atomic->results.count; i++)
        wg_open(block, &block->values[atomic->results.slots[i]]);
    block->cluster->global_polls += op->polls && span->space == WG_GLOBAL;
}

static void update_span(WgBlock *block, const WgOp *op, const WgSpan *span, void *operands) {
    wg_start_update(block, op, span, operands);
    wg_update_by_thread(block, op->detail, span, operands);
}

enum { MOST_OPERANDS = 8 };

void wg_run_atomic(WgBlock *block, const WgOp *op, WgSpanVisitor *visitor) {
    const WgAtomic *atomic = op->detail;
    WgValue operands[MOST_OPERANDS]; // copies, which keep their lane offsets when a result is opened
    uint32_t count = 0;
    for (unsigned i = 0; i < 2; i++)
        for (uint32_t j = 0; j < atomic->operands[i].count; j++)
            operands[count++] = block->values[atomic->operands[i].slots[j]];
    WgTransfer transfer = atomic->transfer;
    transfer.mask = block->mask;
    transfer.address = &block->values[atomic->address];
    wg_visit_memory(block, op, &transfer, visitor, operands);
}

static void run_atomic(WgBlock *block, const WgOp *op) {
    wg_run_atomic(block, op, update_span);
}

static bool is_dead_after(const WgDecoder *decoder, const WgOp *op, uint32_t slot) {
    const WgFlow *flow = &decoder->routine->flow;
    const WgStep *next = op->step + 1;
    return next < flow->steps + flow->step_count && slot < flow->slot_count &&
           !(next->live[slot / 64] >> slot % 64 & 1);
}

static bool has_atomic(const WgFunction *function, WgModifier operation) {
    for (const WgInstruction *at = function->instructions;
         at < function->instructions + function->instruction_count; at++)
        if ((wg_instruction_is(at, WG_OP_ATOM) || wg_instruction_is(at, WG_OP_RED)) &&
            wg_instruction_has(at, operation) && (at->space == WG_GLOBAL || at->space == WG_GENERIC))
            return true;
    return false;
}

// In an unoptimised build each atomic has a function of its own.
static bool has_opposite(const WgModule *module, const WgInstruction *atomic) {
    WgModifier opposite = wg_instruction_has(atomic, WG_MOD_OR) ? WG_MOD_AND : WG_MOD_OR;
    for (uint32_t i = 0; !atomic->function->is_kernel && i < module->function_count; i++)
        if (!module->functions[i]->is_kernel && has_atomic(module->functions[i], opposite))
            return true;
    return has_atomic(atomic->function, opposite);
}

bool wg_decode_atomic(WgDecoder *decoder, WgOp *op) {
    const WgInstruction *instruction = op->instruction;
    WgAtomic *atomic = wg_decode_detail(decoder, op, sizeof *atomic);
    if (!atomic || !wg_alu_decode_atomic(instruction, true, &atomic->in_shared, decoder->error) ||
        !wg_alu_decode_atomic(instruction, false, &atomic->in_global, decoder->error))
        return false;
    WgType type = instruction->types[0];
    unsigned address = wg_instruction_is(instruction, WG_OP_ATOM);
    bool compares = wg_instruction_has(instruction, WG_MOD_CAS);
    if (instruction->operand_count < address + 2 + compares)
        return wg_decode_refuse(decoder, op);
    atomic->element_bytes = wg_type_bits(type) / 8;
    atomic->words = type == WG_B128 ? 2 : 1;
    atomic->transfer = (WgTransfer){
        .space = wg_decode_space(decoder, op, address),
        .kind = WG_ATOMIC,
        .order = instruction->order,
        .scope = instruction->scope,
        .bytes = atomic->element_bytes * instruction->vector_size,
        .offset = instruction->operands[address].value,
    };
    atomic->address = op->operands[address].slots[0];
    if (address && instruction->operands[0].kind != WG_OPERAND_SINK)
        atomic->results = op->operands[0];
    atomic->operands[0] = op->operands[address + 1];
    if (compares)
        atomic->operands[1] = op->operands[address + 2];
    uint32_t count = instruction->vector_size * atomic->words;
    if (atomic->element_bytes < 2 || count * (1 + compares) > MOST_OPERANDS ||
        atomic->operands[0].count != count || atomic->operands[1].count != count * compares ||
        (atomic->results.count && atomic->results.count != count) ||
        atomic->in_shared.input_count != atomic->words * (2 + compares))
        return wg_decode_refuse(decoder, op);
    atomic->mixing = wg_instruction_has(instruction, WG_MOD_EXCH)  ? WG_REPLACES
                     : wg_instruction_has(instruction, WG_MOD_AND) ? WG_ANDS
                     : wg_instruction_has(instruction, WG_MOD_OR)  ? WG_ORS
                                                                   : WG_SPREADS;
    atomic->assigns_bits = (atomic->mixing == WG_ANDS || atomic->mixing == WG_ORS) &&
                           has_opposite(decoder->program->module, instruction);
    // An old value that nobody reads is not worth keeping, and the atomic then polls nothing.
    if (atomic->results.count == 1 && is_dead_after(decoder, op, atomic->results.slots[0]))
        atomic->results.count = 0;
    op->polls &= atomic->results.count != 0;
    decoder->program->polls |=
        op->polls && atomic->transfer.space != WG_SHARED && atomic->transfer.space != WG_SHARED_CLUSTER;
    op->kind = WG_KIND_ATOMIC;
    op->handler = run_atomic;
    op->keeps_taints = true;
    return true;
}
