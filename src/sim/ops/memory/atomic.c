// atom and red. The threads of one instruction take their turns in rising order.
#include "sim/fast/atomics.h"
#include "sim/machine/grid.h"

// How an operand's bits meet the cell's, which decides what becomes of undefined ones.
typedef enum Mixing { SPREADS, REPLACES, ANDS, ORS } Mixing;

// A .b128 element is two words; all others are one.
typedef struct Atomic {
    WgTransfer transfer;
    uint32_t address;
    WgAluOp in_shared, in_global;
    uint32_t element_bytes, words;
    WgSlots results; // none for red
    WgSlots operands[2];
    Mixing mixing;
    WgWordUpdate on_words; // the fast path, if it has one
} Atomic;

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
static Cell update_element(WgBlock *block, const Atomic *atomic, const WgSpan *span, const WgValue *operands,
                           uint32_t thread, uint32_t element) {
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

static void update_by_thread(WgBlock *block, const Atomic *atomic, const WgSpan *span,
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
static uint64_t decided_bits(const Atomic *atomic, const WgValue *operand, uint32_t thread) {
    switch (atomic->mixing) {
    case REPLACES: return UINT64_MAX;
    case ANDS: return ~wg_lane(operand, thread);
    case ORS: return wg_lane(operand, thread);
    default: return 0;
    }
}

// The result is as defined as the cell was. The cell is then undefined if an operand was, or where it was and
// no operand decides.
static void pass_taints(WgBlock *block, const WgOp *op, const WgSpan *span, const WgValue *operands) {
    const Atomic *atomic = op->detail;
    uint32_t count = atomic->operands[0].count, bytes = span->bytes / count;
    uint32_t operand_count = count + atomic->operands[1].count;
    for (uint32_t i = 0; span->memory && !span->storage && i < operand_count; i++)
        wg_check_use(block, op, WG_USE_GLOBAL_STORE, &operands[i], wg_low_bits(8 * bytes), span->mask);
    WG_EACH_THREAD (thread, span->mask) {
        for (uint32_t i = 0; i < count; i++) {
            WgTaint old = {0};
            if (span->storage) {
                uint32_t address = wg_span_address(span, thread) + i * bytes;
                old = wg_load_taint(block, op, thread, span->storage, address, bytes);
                WgTaint new = {old.bits & ~decided_bits(atomic, &operands[i], thread), old.source};
                for (uint32_t j = i; j < operand_count; j += count) {
                    WgTaint given = wg_taint(&operands[j], thread);
                    new = (WgTaint){new.bits | given.bits, new.bits ? new.source : given.source};
                }
                if (atomic->mixing == SPREADS && wg_low_bits(8 * bytes) & new.bits)
                    new.bits = UINT64_MAX;
                wg_store_taint(block, span->storage, address, bytes, new);
            }
            if (atomic->results.count)
                wg_set_taint(block, &block->values[atomic->results.slots[i]], thread, old);
        }
    }
}

static void update_span(WgBlock *block, const WgOp *op, const WgSpan *span, void *context) {
    const Atomic *atomic = op->detail;
    WgValue *operands = context;
    if (block->tainted || !wg_span_is_defined(block, op, span))
        pass_taints(block, op, span, operands);
    for (uint32_t i = 0; i < atomic->results.count; i++)
        wg_open(block, &block->values[atomic->results.slots[i]]);
    block->cluster->global_polls += op->polls && span->space == WG_GLOBAL;
    if (atomic->on_words && span->memory)
        wg_update_words(block, atomic->on_words, span, operands,
                        atomic->results.count ? block->values[atomic->results.slots[0]].lanes : NULL);
    else
        update_by_thread(block, atomic, span, operands);
}

enum { MOST_OPERANDS = 8 };

static void run_atomic(WgBlock *block, const WgOp *op) {
    const Atomic *atomic = op->detail;
    WgValue operands[MOST_OPERANDS]; // copies, which keep their lane offsets when a result is opened
    uint32_t count = 0;
    for (unsigned i = 0; i < 2; i++) {
        for (uint32_t j = 0; j < atomic->operands[i].count; j++) {
            WgValue *operand = &block->values[atomic->operands[i].slots[j]];
            if (atomic->on_words) // so that reading the copy changes nothing
                wg_read_warps(block, operand, (WgWarpRun){0, block->warp_count}, 4);
            operands[count++] = *operand;
        }
    }
    WgTransfer transfer = atomic->transfer;
    transfer.mask = block->mask;
    transfer.address = &block->values[atomic->address];
    wg_visit_memory(block, op, &transfer, update_span, operands);
}

static bool is_narrow(const WgDecoder *decoder, WgSlots slots) {
    return !slots.count || wg_decoded_class(decoder, slots.slots[0]) == WG_SLOT_NARROW;
}

static bool is_dead_after(const WgDecoder *decoder, const WgOp *op, uint32_t slot) {
    const WgFlow *flow = &decoder->routine->flow;
    const WgStep *next = op->step + 1;
    return next < flow->steps + flow->step_count && slot < flow->slot_count &&
           !(next->live[slot / 64] >> slot % 64 & 1);
}

bool wg_decode_atomic(WgDecoder *decoder, WgOp *op) {
    const WgInstruction *instruction = op->instruction;
    Atomic *atomic = wg_decode_detail(decoder, op, sizeof *atomic);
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
    atomic->mixing = wg_instruction_has(instruction, WG_MOD_EXCH)  ? REPLACES
                     : wg_instruction_has(instruction, WG_MOD_AND) ? ANDS
                     : wg_instruction_has(instruction, WG_MOD_OR)  ? ORS
                                                                   : SPREADS;
    bool is_literal = instruction->operands[address + 1].kind == WG_OPERAND_INTEGER ||
                      instruction->operands[address + 1].kind == WG_OPERAND_FLOAT32;
    if (decoder->program->fast_paths & WG_FAST_VECTORS && count == 1 && is_narrow(decoder, atomic->results) &&
        (is_literal || is_narrow(decoder, atomic->operands[0])))
        atomic->on_words = wg_word_update(instruction);
    // An old value that nobody reads is not worth keeping, and the atomic then polls nothing.
    if (atomic->on_words && atomic->results.count && is_dead_after(decoder, op, atomic->results.slots[0]))
        atomic->results.count = 0;
    op->polls &= atomic->results.count != 0;
    decoder->program->polls |=
        op->polls && atomic->transfer.space != WG_SHARED && atomic->transfer.space != WG_SHARED_CLUSTER;
    op->handler = run_atomic;
    op->keeps_taints = true;
    return true;
}
