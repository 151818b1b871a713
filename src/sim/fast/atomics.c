#include "sim/fast/atomics.h"

#include "isa/alu/numbers.h"
#include "sim/fast/state.h"
#include "sim/ops/memory/atomic.h"

typedef enum WordUpdate {
    NO_WORD_UPDATE,
    WORD_ADD,
    WORD_ADD_FLOAT,
    WORD_MIN,
    WORD_MAX,
    WORD_MIN_SIGNED,
    WORD_MAX_SIGNED,
    WORD_AND,
    WORD_OR,
    WORD_XOR,
    WORD_EXCHANGE,
} WordUpdate;

typedef struct FastAtomic {
    WgAtomic plain;
    WordUpdate update;
} FastAtomic;

static WordUpdate word_update(const WgInstruction *instruction) {
    static const struct {
        WgModifier modifier;
        WordUpdate of_unsigned, of_signed;
    } updates[] = {
        {WG_MOD_ADD, WORD_ADD, WORD_ADD},
        {WG_MOD_MIN, WORD_MIN, WORD_MIN_SIGNED},
        {WG_MOD_MAX, WORD_MAX, WORD_MAX_SIGNED},
        {WG_MOD_AND, WORD_AND, WORD_AND},
        {WG_MOD_OR, WORD_OR, WORD_OR},
        {WG_MOD_XOR, WORD_XOR, WORD_XOR},
        {WG_MOD_EXCH, WORD_EXCHANGE, WORD_EXCHANGE},
    };
    WgType type = instruction->types[0];
    if (type == WG_F32 && wg_instruction_has(instruction, WG_MOD_ADD))
        return WORD_ADD_FLOAT;
    for (size_t i = 0; (type == WG_B32 || type == WG_U32 || type == WG_S32) && i < WG_COUNT(updates); i++)
        if (wg_instruction_has(instruction, updates[i].modifier))
            return type == WG_S32 ? updates[i].of_signed : updates[i].of_unsigned;
    return NO_WORD_UPDATE;
}

// Global memory's adder flushes subnormals.
INLINE uint32_t updated(WordUpdate update, bool global, uint32_t old, uint32_t operand) {
    switch (update) {
    case WORD_ADD: return old + operand;
    case WORD_ADD_FLOAT: return f32_out(f32_in(old, global) + f32_in(operand, global), global);
    case WORD_MIN: return WG_MIN(old, operand);
    case WORD_MAX: return WG_MAX(old, operand);
    case WORD_MIN_SIGNED: return (int32_t)old < (int32_t)operand ? old : operand;
    case WORD_MAX_SIGNED: return (int32_t)old > (int32_t)operand ? old : operand;
    case WORD_AND: return old & operand;
    case WORD_OR: return old | operand;
    case WORD_XOR: return old ^ operand;
    default: return operand;
    }
}

// Gives the old value. Other processor threads may be at a global cell.
INLINE uint32_t update_cell(WordUpdate update, bool global, uint32_t *cell, uint32_t operand) {
    if (global && update == WORD_ADD)
        return __atomic_fetch_add(cell, operand, __ATOMIC_ACQ_REL);
    uint32_t old = global ? __atomic_load_n(cell, __ATOMIC_ACQUIRE) : *cell;
    if (!global)
        *cell = updated(update, false, old, operand);
    else
        for (uint32_t new; (new = updated(update, true, old, operand)) != old;)
            if (__atomic_compare_exchange_n(cell, &old, new, true, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
                break;
    return old;
}

INLINE void update_all(WgBlock *block, WordUpdate update, bool global, const WgSpan *span, WgValue *operand,
                       uint32_t *results) {
    uint8_t *memory = span->memory;
    uint32_t changed = 0;
    WG_EACH_BIT (warp, span->mask->warps) {
        const uint32_t *operands = wg_read_warp(block, operand, warp);
        const int32_t *offsets = (const int32_t *)span->offsets + (size_t)warp * WG_WARP_SIZE;
        uint32_t *olds = results + (size_t)warp * WG_WARP_SIZE;
        WG_EACH_BIT (lane, span->mask->lanes[warp]) {
            uint32_t given = operands[lane],
                     old = update_cell(update, global, (uint32_t *)(memory + offsets[lane]), given);
            changed |= update == WORD_ADD ? given : old ^ updated(update, global, old, given);
            olds[lane] = old;
        }
    }
    block->cluster->changes += changed != 0;
}

// The offsets go into registers first, as in the scatter of moves.simd.c.
INLINE void count_whole_warp(uint8_t *memory, const volatile int32_t *offsets, uint32_t addend) {
    enum { BATCH = 8 };
#pragma GCC unroll 4
    for (size_t first = 0; first < WG_WARP_SIZE; first += BATCH) {
        int64_t batch[BATCH];
#pragma GCC unroll 8
        for (size_t i = 0; i < BATCH; i++)
            batch[i] = offsets[first + i];
#pragma GCC unroll 8
        for (size_t i = 0; i < BATCH; i++)
            *(uint32_t *)(memory + batch[i]) += addend;
    }
}

// Counting, as a histogram does: one addend for all, and nobody asks for the old value.
static void count_in_shared(WgBlock *block, const WgSpan *span, uint32_t addend) {
    uint8_t *memory = span->memory;
    WG_EACH_BIT (warp, span->mask->warps) {
        const int32_t *offsets = (const int32_t *)span->offsets + (size_t)warp * WG_WARP_SIZE;
        if (span->mask->lanes[warp] == UINT32_MAX) {
            count_whole_warp(memory, offsets, addend);
        } else {
            WG_EACH_BIT (lane, span->mask->lanes[warp])
                *(uint32_t *)(memory + offsets[lane]) += addend;
        }
    }
    block->cluster->changes += addend != 0;
}

// `results` gets each thread's old value, unless it is NULL. The two additions are frequent enough for loops
// of their own.
static void update_words(WgBlock *block, WordUpdate update, const WgSpan *span, WgValue *operand,
                         uint32_t *results) {
    if (!results && update == WORD_ADD && span->space == WG_SHARED && wg_is_uniform(operand)) {
        count_in_shared(block, span, (uint32_t)operand->base);
        return;
    }
    uint32_t unused[WG_MAX_THREADS];
    results = results ? results : unused;
    if (span->space == WG_GLOBAL)
        update_all(block, update, true, span, operand, results);
    else if (update == WORD_ADD)
        update_all(block, WORD_ADD, false, span, operand, results);
    else if (update == WORD_ADD_FLOAT)
        update_all(block, WORD_ADD_FLOAT, false, span, operand, results);
    else
        update_all(block, update, false, span, operand, results);
}

static void update_span(WgBlock *block, const WgOp *op, const WgSpan *span, void *operands) {
    const FastAtomic *fast = op->detail;
    WgSlots results = fast->plain.results;
    wg_start_update(block, op, span, operands);
    if (span->memory)
        update_words(block, fast->update, span, operands,
                     results.count ? block->values[results.slots[0]].lanes : NULL);
    else
        wg_update_by_thread(block, &fast->plain, span, operands);
}

// The operand is read first, so that reading a copy of it changes nothing.
static void run_on_words(WgBlock *block, const WgOp *op) {
    const WgAtomic *atomic = op->detail;
    wg_read_warps(block, &block->values[atomic->operands[0].slots[0]], (WgWarpRun){0, block->warp_count}, 4);
    wg_run_atomic(block, op, update_span);
}

static bool is_narrow(const WgRoutine *routine, WgSlots slots) {
    return !slots.count || wg_slot_class(routine, slots.slots[0]) == WG_SLOT_NARROW;
}

static bool is_literal(const WgRoutine *routine, uint32_t slot) {
    return slot >= routine->flow.slot_count &&
           routine->bindings[slot - routine->flow.slot_count].kind == WG_BIND_LITERAL;
}

bool wg_specialise_atomic(const WgSpecialising *specialising, WgOp *op) {
    const WgRoutine *routine = specialising->routine;
    const WgAtomic *atomic = op->detail;
    WordUpdate update = word_update(op->instruction);
    if (!specialising->paths.vectors || !update || atomic->operands[0].count != 1 ||
        !is_narrow(routine, atomic->results) ||
        !(is_narrow(routine, atomic->operands[0]) || is_literal(routine, atomic->operands[0].slots[0])))
        return true;
    FastAtomic *fast = wg_extend_detail(specialising, op, sizeof *atomic, sizeof *fast);
    if (!fast)
        return false;
    fast->update = update;
    wg_set_handler(op, run_on_words);
    return true;
}
