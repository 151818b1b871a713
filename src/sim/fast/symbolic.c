#include "sim/fast/symbolic.h"

#include "sim/fast/vectors.h"
#include "sim/machine/provenance/provenance.h"

#define INLINE static inline __attribute__((always_inline))

typedef enum LinearForm {
    ADD,
    SUBTRACT,
    MULTIPLY, // with an addend if there is a third input; the factors may be half as wide as the result
    SHIFT,
    CONVERT, // between 32 and 64 bits
    DISJOINT_OR,
} LinearForm;

typedef enum Comparison { NO_COMPARISON, EQUAL, UNEQUAL, LESS, AT_MOST, GREATER, AT_LEAST } Comparison;

// Queries for linear results that all instructions share. Above these, each has two kinds of its own.
enum { LINEAR_NARROW, LINEAR_WIDE, FIRST_INSTRUCTION };

static inline uint64_t own_operation(const WgOp *op, bool linear) {
    return FIRST_INSTRUCTION + 2 * (uint64_t)op->index + linear;
}

static inline const WgFastArithmetic *fast_detail(const WgOp *op) {
    return op->detail;
}

// wg_derive_provenances for one result, with the commonest cases inline.
static inline void pass_provenances(WgBlock *block, const WgOp *op) {
    const WgArithmetic *arithmetic = op->detail;
    WgValue *values = block->values;
    WgProvenance a = values[op->in[0]].provenance, b = values[op->in[1]].provenance;
    if (!(a | b | values[op->in[2]].provenance))
        wg_set_provenance(block, &values[op->out], WG_NO_PROVENANCE);
    else if (arithmetic->provenance_rule == WG_PROVENANCE_SUM && arithmetic->alu.input_count == 2 &&
             !(a && b) && (a | b) < WG_AMBIGUOUS_PROVENANCE)
        wg_set_provenance(block, &values[op->out], a | b);
    else
        wg_derive_provenances(block, op);
}

typedef struct Symbolic {
    const WgLaneOffsets *lane_offsets;
    uint64_t base;
} Symbolic;

static inline Symbolic symbolic_input(const WgBlock *block, const WgOp *op, unsigned input) {
    const WgValue *value = &block->values[op->in[input]];
    return (Symbolic){value->lane_offsets, value->base};
}

// `count` is a constant, here and below: the instruction has at most so many inputs.
INLINE bool are_symbolic(const WgBlock *block, const WgOp *op, unsigned count) {
    for (unsigned i = 0; i < count; i++)
        if (!block->values[op->in[i]].lane_offsets)
            return false;
    return true;
}

static inline void write_result(WgBlock *block, uint32_t slot, Symbolic result) {
    WgValue *value = &block->values[slot];
    wg_write_offsets(block, value, result.lane_offsets,
                     value->slot_class == WG_SLOT_WIDE ? result.base : (uint32_t)result.base);
}

static bool try_uniform(WgBlock *block, const WgOp *op) {
    const WgArithmetic *arithmetic = op->detail;
    uint64_t in[WG_ALU_MAX_OPERANDS], out[WG_ALU_MAX_OPERANDS];
    for (unsigned i = 0; i < WG_SYMBOLIC_INPUTS; i++) {
        const WgValue *value = &block->values[op->in[i]];
        if (!wg_is_uniform(value))
            return false;
        in[i] = value->base ^ (arithmetic->negated >> i & 1);
    }
    arithmetic->alu.lane(&arithmetic->alu, out, in);
    for (unsigned i = 0; i < arithmetic->alu.output_count; i++)
        write_result(block, arithmetic->outputs[i], (Symbolic){&wg_uniform, out[i]});
    return true;
}

static void compute_all_threads(WgBlock *block, const WgOp *op, WgValue *result) {
    const WgArithmetic *arithmetic = op->detail;
    if (arithmetic->alu.warps) {
        wg_compute_all_warps(block, op, result->lanes);
        return;
    }
    for (uint32_t thread = 0; thread < block->warp_count * WG_WARP_SIZE; thread++) {
        uint64_t in[WG_ALU_MAX_OPERANDS] = {0}, out;
        for (unsigned i = 0; i < arithmetic->alu.input_count; i++)
            in[i] = wg_arithmetic_input(arithmetic, &block->values[op->in[i]], i, thread);
        arithmetic->alu.lane(&arithmetic->alu, &out, in);
        wg_set_lane(result, thread, out);
    }
}

static Symbolic symbolic_predicate(WgBlock *block, const uint32_t *truth) {
    bool all = true;
    for (uint32_t warp = 0; warp < block->warp_count; warp++)
        all &= truth[warp] == UINT32_MAX;
    return all ? (Symbolic){&wg_uniform, 1}
               : (Symbolic){wg_intern_predicate(&wg_fast_worker(block)->pool, truth), 0};
}

static __attribute__((noinline)) Symbolic compute_offsets(WgBlock *block, const WgOp *op) {
    _Alignas(64) uint64_t buffer[WG_MAX_THREADS];
    WgValue result = {.lanes = buffer, .slot_class = block->values[op->out].slot_class};
    memset(buffer, 0, WG_MAX_WARPS * sizeof(uint32_t));
    compute_all_threads(block, op, &result);
    if (result.slot_class == WG_SLOT_PREDICATE)
        return symbolic_predicate(block, result.lanes);
    _Alignas(64) uint32_t offsets[WG_MAX_THREADS];
    uint64_t base = wg_lane(&result, 0);
    bool fit =
        wg_fast_worker(block)
            ->loops
            ->distances(buffer, result.slot_class == WG_SLOT_WIDE, base, &block->worker->all_lanes, offsets)
            .fit;
    return (Symbolic){fit ? wg_intern_offsets(&wg_fast_worker(block)->pool, offsets) : NULL, base};
}

// Bits above a constant mask cannot reach the result, and they are the ones that differ from block to block.
INLINE uint64_t relevant_base(const WgBlock *block, const WgOp *op, unsigned input) {
    return block->values[op->in[input]].base & ~fast_detail(op)->ignored_bits;
}

static bool try_remembered(WgBlock *block, const WgOp *op) {
    WgFastWorker *worker = wg_fast_worker(block);
    WgOpMemo *memo = wg_memo(block, op);
    if (!fast_detail(op)->may_stay_symbolic || wg_memo_gave_up(memo)) {
        memo->arithmetic.answer = NULL;
        return false;
    }
    WgOffsetAnswer fresh;
    fresh.query.operation = own_operation(op, false);
    for (unsigned i = 0; i < WG_SYMBOLIC_INPUTS; i++) {
        fresh.query.lane_offsets[i] = block->values[op->in[i]].lane_offsets;
        fresh.query.bases[i] = relevant_base(block, op, i);
    }
    WgOffsetAnswer *answer = wg_pool_recall(&worker->pool, &fresh.query);
    Symbolic result = answer ? (Symbolic){answer->lane_offsets, answer->base} : compute_offsets(block, op);
    if (answer) {
        memo->hits += memo->hits < UINT32_MAX;
    } else {
        memo->misses++;
        fresh.lane_offsets = result.lane_offsets;
        fresh.base = result.base;
        answer = wg_pool_remember(&worker->pool, &fresh);
    }
    if (answer && memo->arithmetic.answer)
        memo->arithmetic.answer->next = answer;
    memo->arithmetic.answer = answer;
    if (result.lane_offsets)
        write_result(block, op->out, result);
    return result.lane_offsets;
}

// The same without a search, where the instruction's queries come in the order in which they came before.
INLINE bool try_expected(WgBlock *block, const WgOp *op, unsigned count) {
    WgOpMemo *memo = wg_memo(block, op);
    WgOffsetAnswer *answer = memo->arithmetic.answer ? memo->arithmetic.answer->next : NULL;
    if (!answer || !answer->lane_offsets)
        return false;
    for (unsigned i = 0; i < count; i++)
        if (answer->query.lane_offsets[i] != block->values[op->in[i]].lane_offsets ||
            answer->query.bases[i] != relevant_base(block, op, i))
            return false;
    memo->arithmetic.answer = answer;
    memo->hits += memo->hits < UINT32_MAX;
    write_result(block, op->out, (Symbolic){answer->lane_offsets, answer->base});
    return true;
}

// For inputs that all have lane offsets.
static __attribute__((noinline)) void compute_symbolic(WgBlock *block, const WgOp *op) {
    if (!try_uniform(block, op) && !try_remembered(block, op))
        wg_compute_lanes(block, op);
}

INLINE void run_nonlinear(WgBlock *block, const WgOp *op, unsigned count) {
    if (!are_symbolic(block, op, count))
        wg_compute_lanes(block, op);
    else if (!try_expected(block, op, count))
        compute_symbolic(block, op);
}

static void run_any(WgBlock *block, const WgOp *op) {
    const WgArithmetic *arithmetic = op->detail;
    if (arithmetic->alu.output_count > 1)
        wg_derive_provenances(block, op);
    else
        pass_provenances(block, op);
    run_nonlinear(block, op, WG_SYMBOLIC_INPUTS);
}

static void run_binary(WgBlock *block, const WgOp *op) {
    pass_provenances(block, op);
    run_nonlinear(block, op, 2);
}

// A loop's counter is often halved.
static void run_shift_right(WgBlock *block, const WgOp *op) {
    Symbolic a = symbolic_input(block, op, 0), b = symbolic_input(block, op, 1);
    pass_provenances(block, op);
    if (a.lane_offsets == &wg_uniform && b.lane_offsets == &wg_uniform && a.base <= INT32_MAX && b.base < 32)
        write_result(block, op->out, (Symbolic){&wg_uniform, a.base >> b.base});
    else
        run_nonlinear(block, op, 2);
}

// The lowest and highest that a value takes as an integer. False where it wraps round, or may.
static inline bool range_of(Symbolic value, unsigned size, bool is_signed, int64_t *lowest,
                            int64_t *highest) {
    int64_t base = size == 8 || !is_signed ? (int64_t)value.base : (int32_t)value.base;
    int64_t most = size == 8   ? INT64_MAX / 2
                   : is_signed ? INT32_MAX
                               : UINT32_MAX,
            least = is_signed ? -most - 1 : 0;
    if (base < least || base > most)
        return false;
    *lowest = base + value.lane_offsets->lowest;
    *highest = base + value.lane_offsets->highest;
    return *lowest >= least && *highest <= most;
}

static inline bool widen(Symbolic *value, bool is_signed) {
    int64_t lowest, highest;
    bool fits = range_of(*value, 4, is_signed, &lowest, &highest);
    value->base = is_signed ? (uint64_t)(int32_t)value->base : value->base;
    return fits;
}

static const WgLaneOffsets *combine(WgOffsetPool *pool, bool wide, const WgLaneOffsets *scaled,
                                    uint64_t factor, const WgLaneOffsets *added) {
    uint32_t offsets[WG_MAX_THREADS];
    bool fit = true;
    for (uint32_t i = 0; i < pool->lane_count; i++) {
        uint64_t offset =
            (uint64_t)(int32_t)scaled->by_thread[i] * factor + (uint64_t)(int32_t)added->by_thread[i];
        offsets[i] = (uint32_t)offset;
        fit &= !wide || (int64_t)offset == (int32_t)offset;
    }
    return fit ? wg_intern_offsets(pool, offsets) : NULL;
}

// An instruction whose lane offsets change asks in its own name, so that its answers can be linked in order.
static __attribute__((noinline)) const WgOffsetAnswer *find_combination(WgBlock *block, const WgOp *op,
                                                                        const WgLaneOffsets *scaled,
                                                                        uint64_t factor,
                                                                        const WgLaneOffsets *added) {
    WgOffsetPool *pool = &wg_fast_worker(block)->pool;
    WgOpMemo *memo = wg_memo(block, op);
    WgOffsetAnswer *latest = memo->arithmetic.combination;
    bool wide = ((const WgArithmetic *)op->detail)->out_size == 8;
    uint64_t operation = latest ? own_operation(op, true) : wide ? LINEAR_WIDE : LINEAR_NARROW;
    WgOffsetAnswer fresh = {.query = {operation, {scaled, added}, {factor}}};
    WgOffsetAnswer *answer = wg_pool_recall(pool, &fresh.query);
    if (answer) {
        memo->hits += memo->hits < UINT32_MAX;
    } else if (!wg_memo_gave_up(memo)) {
        memo->misses++;
        fresh.lane_offsets = combine(pool, wide, scaled, factor, added);
        answer = wg_pool_remember(pool, &fresh);
    }
    if (!answer)
        return NULL;
    if (latest && latest->query.operation == operation)
        latest->next = answer;
    return memo->arithmetic.combination = answer;
}

// The lane offsets of scaled * factor + added, or NULL.
INLINE const WgLaneOffsets *combined_offsets(WgBlock *block, const WgOp *op, const WgLaneOffsets *scaled,
                                             uint64_t factor, const WgLaneOffsets *added) {
    WgOpMemo *memo = wg_memo(block, op);
    WgOffsetAnswer *expected = memo->arithmetic.combination ? memo->arithmetic.combination->next : NULL;
    if (expected && expected->query.lane_offsets[0] == scaled && expected->query.lane_offsets[1] == added &&
        expected->query.bases[0] == factor) {
        memo->arithmetic.combination = expected;
        memo->hits += memo->hits < UINT32_MAX;
        return expected->lane_offsets;
    }
    const WgOffsetAnswer *answer = find_combination(block, op, scaled, factor, added);
    return answer ? answer->lane_offsets : NULL;
}

// Writes scaled * factor + added.
INLINE bool write_linear(WgBlock *block, const WgOp *op, Symbolic scaled, uint64_t factor, Symbolic added) {
    Symbolic result = {added.lane_offsets, scaled.base * factor + added.base};
    if (scaled.lane_offsets != &wg_uniform && added.lane_offsets == &wg_uniform && factor == 1)
        result.lane_offsets = scaled.lane_offsets;
    else if (scaled.lane_offsets != &wg_uniform)
        result.lane_offsets = combined_offsets(block, op, scaled.lane_offsets, factor, added.lane_offsets);
    if (result.lane_offsets)
        write_result(block, op->out, result);
    return result.lane_offsets;
}

// A superset of the bits that are set in some thread.
static uint64_t possible_bits(Symbolic value, unsigned size) {
    int64_t lowest, highest;
    if (value.lane_offsets == &wg_uniform)
        return value.base;
    if (!range_of(value, size, false, &lowest, &highest))
        return UINT64_MAX;
    // Above the highest bit in which the ends differ all threads agree, and so they do below the offsets'
    // lowest bit.
    uint64_t step = value.lane_offsets->bits & -value.lane_offsets->bits;
    return value.base | (wg_low_bits(64 - (unsigned)__builtin_clzll((uint64_t)(lowest ^ highest))) & -step);
}

INLINE bool try_linear(WgBlock *block, const WgOp *op, LinearForm form, unsigned count) {
    const WgArithmetic *arithmetic = op->detail;
    const Symbolic zero = {&wg_uniform, 0};
    Symbolic a = symbolic_input(block, op, 0), b = symbolic_input(block, op, 1);
    bool widens = arithmetic->sizes[0] < arithmetic->out_size;
    switch (form) {
    case ADD: return write_linear(block, op, a, 1, b);
    case SUBTRACT: return write_linear(block, op, b, UINT64_MAX, a);
    case DISJOINT_OR:
        return !(possible_bits(a, arithmetic->out_size) & possible_bits(b, arithmetic->out_size)) &&
               write_linear(block, op, a, 1, b);
    case SHIFT:
        return b.lane_offsets == &wg_uniform && b.base < 8u * arithmetic->out_size &&
               write_linear(block, op, a, UINT64_C(1) << b.base, zero);
    case CONVERT:
        return (!widens || widen(&a, fast_detail(op)->is_signed)) && write_linear(block, op, a, 1, zero);
    case MULTIPLY: {
        if (widens && !(widen(&a, fast_detail(op)->is_signed) && widen(&b, fast_detail(op)->is_signed)))
            return false;
        Symbolic added = count > 2 ? symbolic_input(block, op, 2) : zero;
        if (b.lane_offsets == &wg_uniform)
            return write_linear(block, op, a, b.base, added);
        return a.lane_offsets == &wg_uniform && write_linear(block, op, b, a.base, added);
    }
    default: return false;
    }
}

INLINE void run_linear(WgBlock *block, const WgOp *op, LinearForm form, unsigned count) {
    pass_provenances(block, op);
    if (!are_symbolic(block, op, count))
        wg_compute_lanes(block, op);
    else if (!try_linear(block, op, form, count) && !try_expected(block, op, count))
        compute_symbolic(block, op);
}

static void run_add(WgBlock *block, const WgOp *op) {
    run_linear(block, op, ADD, 2);
}

static void run_subtract(WgBlock *block, const WgOp *op) {
    run_linear(block, op, SUBTRACT, 2);
}

static void run_multiply(WgBlock *block, const WgOp *op) {
    run_linear(block, op, MULTIPLY, 2);
}

static void run_multiply_add(WgBlock *block, const WgOp *op) {
    run_linear(block, op, MULTIPLY, 3);
}

static void run_shift_left(WgBlock *block, const WgOp *op) {
    run_linear(block, op, SHIFT, 2);
}

static void run_convert(WgBlock *block, const WgOp *op) {
    run_linear(block, op, CONVERT, 1);
}

static void run_or(WgBlock *block, const WgOp *op) {
    run_linear(block, op, DISJOINT_OR, 2);
}

// Decides a comparison for all threads at once when the two ranges do not overlap.
static __attribute__((noinline)) bool try_ranges(WgBlock *block, const WgOp *op) {
    const WgArithmetic *arithmetic = op->detail;
    int64_t a_lowest, a_highest, b_lowest, b_highest;
    if (!range_of(symbolic_input(block, op, 0), arithmetic->sizes[0], fast_detail(op)->is_signed, &a_lowest,
                  &a_highest) ||
        !range_of(symbolic_input(block, op, 1), arithmetic->sizes[0], fast_detail(op)->is_signed, &b_lowest,
                  &b_highest))
        return false;
    // Which of less (1), equal (2) and greater (4) may hold, and which of them each comparison accepts.
    static const uint8_t accepted[] = {
        [EQUAL] = 2, [UNEQUAL] = 5, [LESS] = 1, [AT_MOST] = 3, [GREATER] = 4, [AT_LEAST] = 6};
    unsigned possible = (a_lowest < b_highest) | (a_lowest <= b_highest && b_lowest <= a_highest) << 1 |
                        (a_highest > b_lowest) << 2;
    unsigned agreeing = possible & accepted[fast_detail(op)->comparison];
    if (agreeing && agreeing != possible)
        return false;
    wg_write_offsets(block, &block->values[op->out], &wg_uniform, agreeing != 0);
    return true;
}

static void run_comparison(WgBlock *block, const WgOp *op) {
    if (!are_symbolic(block, op, 2))
        wg_compute_lanes(block, op);
    else if (!try_expected(block, op, 2) && !try_ranges(block, op))
        compute_symbolic(block, op);
}

static void run_copy(WgBlock *block, const WgOp *op) {
    const WgArithmetic *arithmetic = op->detail;
    WgValue *source = &block->values[op->in[0]], *result = &block->values[op->out];
    if (source->provenance == WG_MIXED_PROVENANCE)
        wg_set_provenances(block, result, source->provenances);
    else
        wg_set_provenance(block, result, source->provenance);
    if (source->lane_offsets) {
        uint64_t base = source->base + arithmetic->addend;
        wg_write_offsets(block, result, source->lane_offsets,
                         arithmetic->out_size == 8 ? base : (uint32_t)base);
    } else {
        wg_blend_lanes(block, result, source->lanes, arithmetic->addend);
    }
}

static void run_on_lanes(WgBlock *block, const WgOp *op) {
    wg_derive_provenances(block, op);
    wg_compute_lanes(block, op);
}

static bool is_word(WgType type) {
    return type == WG_B32 || type == WG_U32 || type == WG_S32 || type == WG_B64 || type == WG_U64 ||
           type == WG_S64;
}

static WgHandler *word_handler(const WgInstruction *instruction) {
    static const struct {
        WgOpcodeId opcode;
        unsigned modifiers;
        WgHandler *handler;
    } handlers[] = {
        {WG_OP_ADD, 0, run_add},         {WG_OP_SUB, 0, run_subtract},     {WG_OP_SHL, 0, run_shift_left},
        {WG_OP_SHR, 0, run_shift_right}, {WG_OP_CVT, 0, run_convert},      {WG_OP_OR, 0, run_or},
        {WG_OP_MUL, 1, run_multiply},    {WG_OP_MAD, 1, run_multiply_add},
    };
    for (size_t i = 0; i < WG_COUNT(handlers) && !wg_instruction_has(instruction, WG_MOD_HI); i++)
        if (instruction->modifier_count == handlers[i].modifiers &&
            wg_instruction_is(instruction, handlers[i].opcode))
            return handlers[i].handler;
    return NULL;
}

static Comparison comparison(const WgInstruction *instruction) {
    static const WgModifier names[] = {[EQUAL] = WG_MOD_EQ,   [UNEQUAL] = WG_MOD_NE, [LESS] = WG_MOD_LT,
                                       [AT_MOST] = WG_MOD_LE, [GREATER] = WG_MOD_GT, [AT_LEAST] = WG_MOD_GE};
    if (!wg_instruction_is(instruction, WG_OP_SETP) || instruction->modifier_count != 1)
        return NO_COMPARISON;
    for (size_t kind = EQUAL; kind < WG_COUNT(names); kind++)
        if (wg_instruction_has(instruction, names[kind]))
            return (Comparison)kind;
    return NO_COMPARISON;
}

static WgHandler *choose_symbolic_handler(const WgOp *op, WgFastArithmetic *arithmetic) {
    const WgInstruction *instruction = op->instruction;
    bool words = arithmetic->may_stay_symbolic;
    for (unsigned i = 0; i < instruction->type_count; i++)
        words &= is_word(instruction->types[i]);
    WgHandler *general = arithmetic->plain.alu.output_count == 1 && arithmetic->plain.alu.input_count <= 2
                             ? run_binary
                             : run_any;
    if (!words)
        return general;
    const WgOperand *last = &instruction->operands[instruction->operand_count - 1];
    if (wg_instruction_is(instruction, WG_OP_AND) && last->kind == WG_OPERAND_INTEGER && last->value)
        arithmetic->ignored_bits = ~wg_low_bits(64 - (unsigned)__builtin_clzll(last->value));
    arithmetic->is_signed = wg_type_is_signed(instruction->types[instruction->type_count - 1]);
    arithmetic->comparison = (uint8_t)comparison(instruction);
    return arithmetic->comparison ? run_comparison : word_handler(instruction) ?: general;
}

bool wg_specialise_arithmetic(const WgSpecialising *specialising, WgOp *op) {
    if (((const WgArithmetic *)op->detail)->reads_clock)
        return true;
    WgFastArithmetic *arithmetic = wg_vectorise_arithmetic(specialising, op);
    if (!arithmetic)
        return false;
    const WgArithmetic *plain = &arithmetic->plain;
    arithmetic->may_stay_symbolic =
        plain->registers_fit && plain->alu.output_count == 1 && !wg_type_is_float(plain->alu.output_types[0]);
    if (!specialising->paths.lane_offsets || plain->alu.input_count > WG_SYMBOLIC_INPUTS)
        wg_set_handler(op, run_on_lanes);
    else
        wg_set_handler(op, plain->copies && plain->registers_fit ? run_copy
                                                                 : choose_symbolic_handler(op, arithmetic));
    return true;
}
