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

static inline void count_hit(WgOpMemo *memo) {
    memo->hits += memo->hits < UINT32_MAX;
}

static const WgSymbolic no_result;

static inline WgSymbolic cut_to_result(const WgOp *op, WgSymbolic result) {
    return fast_detail(op)->plain.out_size == 8 ? result
                                                : (WgSymbolic){result.lane_offsets, (uint32_t)result.base};
}

static bool are_uniform(const WgOp *op, const WgSymbolic *in) {
    for (unsigned i = 0; i < fast_detail(op)->plain.alu.input_count; i++)
        if (in[i].lane_offsets != &wg_uniform)
            return false;
    return true;
}

static void compute_uniform(const WgOp *op, const WgSymbolic *in, uint64_t *out) {
    const WgArithmetic *arithmetic = op->detail;
    uint64_t bits[WG_ALU_MAX_OPERANDS] = {0};
    for (unsigned i = 0; i < arithmetic->alu.input_count; i++)
        bits[i] = in[i].base ^ (arithmetic->negated >> i & 1);
    arithmetic->alu.lane(&arithmetic->alu, out, bits);
}

// For an instruction whose registers fit.
static void compute_all_threads(WgBlock *block, const WgOp *op, const WgSymbolic *in, WgValue *result) {
    const WgArithmetic *arithmetic = op->detail;
    unsigned count = arithmetic->alu.input_count;
    _Alignas(64) uint64_t buffers[WG_SYMBOLIC_INPUTS][WG_MAX_THREADS];
    WgValue inputs[WG_SYMBOLIC_INPUTS];
    WgWarpsInput warps[WG_SYMBOLIC_INPUTS];
    for (unsigned i = 0; i < count; i++) {
        inputs[i] = (WgValue){.lane_offsets = in[i].lane_offsets,
                              .base = in[i].base,
                              .lanes = buffers[i],
                              .splat = buffers[i],
                              .slot_class = block->values[op->in[i]].slot_class};
        warps[i] = wg_read_warps(block, &inputs[i], (WgWarpRun){0, block->warp_count}, arithmetic->sizes[i]);
    }
    if (arithmetic->alu.warps) {
        arithmetic->alu.warps(&arithmetic->alu, result->lanes, warps, block->warp_count);
        return;
    }
    for (uint32_t thread = 0; thread < block->warp_count * WG_WARP_SIZE; thread++) {
        uint64_t bits[WG_ALU_MAX_OPERANDS] = {0}, out;
        for (unsigned i = 0; i < count; i++)
            bits[i] = wg_arithmetic_input(arithmetic, &inputs[i], i, thread);
        arithmetic->alu.lane(&arithmetic->alu, &out, bits);
        wg_set_lane(result, thread, out);
    }
}

static WgSymbolic symbolic_predicate(WgBlock *block, const uint32_t *truth) {
    bool all = true;
    for (uint32_t warp = 0; warp < block->warp_count; warp++)
        all &= truth[warp] == UINT32_MAX;
    return all ? (WgSymbolic){&wg_uniform, 1}
               : (WgSymbolic){wg_intern_predicate(&wg_fast_worker(block)->pool, truth), 0};
}

static __attribute__((noinline)) WgSymbolic compute_offsets(WgBlock *block, const WgOp *op,
                                                            const WgSymbolic *in) {
    _Alignas(64) uint64_t buffer[WG_MAX_THREADS];
    WgValue result = {.lanes = buffer, .slot_class = block->values[op->out].slot_class};
    memset(buffer, 0, WG_MAX_WARPS * sizeof(uint32_t));
    compute_all_threads(block, op, in, &result);
    if (result.slot_class == WG_SLOT_PREDICATE)
        return symbolic_predicate(block, result.lanes);
    _Alignas(64) uint32_t offsets[WG_MAX_THREADS];
    uint64_t base = wg_lane(&result, 0);
    bool fit =
        wg_fast_worker(block)
            ->loops
            ->distances(buffer, result.slot_class == WG_SLOT_WIDE, base, &block->worker->all_lanes, offsets)
            .fit;
    return (WgSymbolic){fit ? wg_intern_offsets(&wg_fast_worker(block)->pool, offsets) : NULL, base};
}

// Bits above a constant mask cannot reach the result, and they are the ones that differ from block to block.
INLINE uint64_t relevant_base(const WgOp *op, WgSymbolic input) {
    return input.base & ~fast_detail(op)->ignored_bits;
}

static WgSymbolic remembered(WgBlock *block, const WgOp *op, const WgSymbolic *in) {
    WgFastWorker *worker = wg_fast_worker(block);
    WgOpMemo *memo = wg_memo(block, op);
    if (!fast_detail(op)->may_stay_symbolic || wg_memo_gave_up(memo)) {
        memo->arithmetic.answer = NULL;
        return no_result;
    }
    WgOffsetAnswer fresh = {.query.operation = own_operation(op, false)};
    for (unsigned i = 0; i < fast_detail(op)->plain.alu.input_count; i++) {
        fresh.query.lane_offsets[i] = in[i].lane_offsets;
        fresh.query.bases[i] = relevant_base(op, in[i]);
    }
    WgOffsetAnswer *answer = wg_pool_recall(&worker->pool, &fresh.query);
    WgSymbolic result =
        answer ? (WgSymbolic){answer->lane_offsets, answer->base} : compute_offsets(block, op, in);
    if (answer) {
        count_hit(memo);
    } else {
        memo->misses++;
        fresh.lane_offsets = result.lane_offsets;
        fresh.base = result.base;
        answer = wg_pool_remember(&worker->pool, &fresh);
    }
    if (answer && memo->arithmetic.answer)
        memo->arithmetic.answer->next = answer;
    memo->arithmetic.answer = answer;
    return result;
}

// The same without a search, where the instruction's queries come in the order in which they came before.
// `count` is the number of its inputs, here and below, and mostly a constant.
INLINE WgSymbolic expected(WgBlock *block, const WgOp *op, const WgSymbolic *in, unsigned count) {
    WgOpMemo *memo = wg_memo(block, op);
    WgOffsetAnswer *answer = memo->arithmetic.answer ? memo->arithmetic.answer->next : NULL;
    if (!answer || !answer->lane_offsets)
        return no_result;
    for (unsigned i = 0; i < count; i++)
        if (answer->query.lane_offsets[i] != in[i].lane_offsets ||
            answer->query.bases[i] != relevant_base(op, in[i]))
            return no_result;
    memo->arithmetic.answer = answer;
    count_hit(memo);
    return (WgSymbolic){answer->lane_offsets, answer->base};
}

static __attribute__((noinline)) WgSymbolic unexpected(WgBlock *block, const WgOp *op, const WgSymbolic *in) {
    if (!are_uniform(op, in))
        return remembered(block, op, in);
    uint64_t out[WG_ALU_MAX_OPERANDS];
    compute_uniform(op, in, out);
    return (WgSymbolic){&wg_uniform,
                        block->values[op->out].slot_class == WG_SLOT_WIDE ? out[0] : (uint32_t)out[0]};
}

INLINE WgSymbolic nonlinear(WgBlock *block, const WgOp *op, const WgSymbolic *in, unsigned count) {
    WgSymbolic result = expected(block, op, in, count);
    return result.lane_offsets ? result : unexpected(block, op, in);
}

static inline bool widen(WgSymbolic *value, bool is_signed) {
    int64_t lowest, highest;
    bool fits = wg_range_of(*value, 4, is_signed, &lowest, &highest);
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
        count_hit(memo);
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
        count_hit(memo);
        return expected->lane_offsets;
    }
    const WgOffsetAnswer *answer = find_combination(block, op, scaled, factor, added);
    return answer ? answer->lane_offsets : NULL;
}

// scaled * factor + added
INLINE WgSymbolic scaled_sum(WgBlock *block, const WgOp *op, WgSymbolic scaled, uint64_t factor,
                             WgSymbolic added) {
    WgSymbolic result = {added.lane_offsets, scaled.base * factor + added.base};
    if (scaled.lane_offsets != &wg_uniform && added.lane_offsets == &wg_uniform && factor == 1)
        result.lane_offsets = scaled.lane_offsets;
    else if (scaled.lane_offsets != &wg_uniform)
        result.lane_offsets = combined_offsets(block, op, scaled.lane_offsets, factor, added.lane_offsets);
    return cut_to_result(op, result);
}

// A superset of the bits that are set in some thread.
static uint64_t possible_bits(WgSymbolic value, unsigned size) {
    int64_t lowest, highest;
    if (value.lane_offsets == &wg_uniform)
        return value.base;
    if (!wg_range_of(value, size, false, &lowest, &highest))
        return UINT64_MAX;
    // Above the highest bit in which the ends differ all threads agree, and so they do below the offsets'
    // lowest bit.
    uint64_t step = value.lane_offsets->bits & -value.lane_offsets->bits;
    return value.base | (wg_low_bits(64 - (unsigned)__builtin_clzll((uint64_t)(lowest ^ highest))) & -step);
}

INLINE WgSymbolic try_linear(WgBlock *block, const WgOp *op, const WgSymbolic *in, LinearForm form,
                             unsigned count) {
    const WgArithmetic *arithmetic = op->detail;
    const WgSymbolic zero = {&wg_uniform, 0};
    WgSymbolic a = in[0], b = in[count > 1];
    bool widens = arithmetic->sizes[0] < arithmetic->out_size, is_signed = fast_detail(op)->is_signed;
    switch (form) {
    case ADD: return scaled_sum(block, op, a, 1, b);
    case SUBTRACT: return scaled_sum(block, op, b, UINT64_MAX, a);
    case DISJOINT_OR:
        return possible_bits(a, arithmetic->out_size) & possible_bits(b, arithmetic->out_size)
                   ? no_result
                   : scaled_sum(block, op, a, 1, b);
    case SHIFT:
        return b.lane_offsets == &wg_uniform && b.base < 8u * arithmetic->out_size
                   ? scaled_sum(block, op, a, UINT64_C(1) << b.base, zero)
                   : no_result;
    case CONVERT: return !widens || widen(&a, is_signed) ? scaled_sum(block, op, a, 1, zero) : no_result;
    case MULTIPLY: {
        if (widens && !(widen(&a, is_signed) && widen(&b, is_signed)))
            return no_result;
        WgSymbolic added = count > 2 ? in[2] : zero;
        if (b.lane_offsets == &wg_uniform)
            return scaled_sum(block, op, a, b.base, added);
        return a.lane_offsets == &wg_uniform ? scaled_sum(block, op, b, a.base, added) : no_result;
    }
    default: return no_result;
    }
}

INLINE WgSymbolic linear(WgBlock *block, const WgOp *op, const WgSymbolic *in, LinearForm form,
                         unsigned count) {
    WgSymbolic result = try_linear(block, op, in, form, count);
    return result.lane_offsets ? result : nonlinear(block, op, in, count);
}

// ---- Dividing by a uniform value ----

typedef enum Division { QUOTIENT, REMAINDER, SHIFTED, ROUNDED_DOWN } Division;

// 0 if the second input is no divisor. A mask rounds down if it clears low bits alone.
INLINE uint64_t divisor_of(Division division, uint64_t operand, unsigned size) {
    uint64_t cleared = ~operand & wg_low_bits(8 * size);
    if (division == SHIFTED)
        return operand < 8 * size ? UINT64_C(1) << operand : 0;
    if (division == ROUNDED_DOWN)
        return cleared & (cleared + 1) ? 0 : cleared + 1;
    return operand <= wg_low_bits(8 * size - 1) ? operand : 0;
}

// A global index has another base in every block. Once whole multiples of the divisor are taken out, few
// bases are left, and mostly all threads have one quotient.
INLINE WgSymbolic divided(WgBlock *block, const WgOp *op, const WgSymbolic *in, Division division) {
    const WgFastArithmetic *fast = fast_detail(op);
    unsigned size = fast->plain.out_size;
    uint64_t divisor = in[1].lane_offsets == &wg_uniform ? divisor_of(division, in[1].base, size) : 0;
    int64_t lowest, highest;
    if (!divisor || !wg_range_of(in[0], size, fast->is_signed, &lowest, &highest) || lowest < 0)
        return nonlinear(block, op, in, 2);
    uint64_t times = division == SHIFTED || division == ROUNDED_DOWN
                         ? (uint64_t)lowest >> __builtin_ctzll(divisor)
                         : (uint64_t)lowest / divisor;
    uint64_t taken = times * divisor;
    WgSymbolic rest[WG_SYMBOLIC_INPUTS] = {{in[0].lane_offsets, in[0].base - taken}, in[1]}, result;
    if ((uint64_t)highest - taken < divisor) {
        count_hit(wg_memo(block, op));
        result = division == REMAINDER ? rest[0] : (WgSymbolic){&wg_uniform, 0};
    } else {
        result = nonlinear(block, op, rest, 2);
    }
    result.base += division == REMAINDER ? 0 : division == ROUNDED_DOWN ? taken : times;
    return cut_to_result(op, result);
}

// ---- Comparing ----

// Decides a comparison for all threads at once when the two ranges do not overlap.
static __attribute__((noinline)) WgSymbolic compare_ranges(WgBlock *block, const WgOp *op,
                                                           const WgSymbolic *in) {
    const WgFastArithmetic *fast = fast_detail(op);
    int64_t a_lowest, a_highest, b_lowest, b_highest;
    if (!wg_range_of(in[0], fast->plain.sizes[0], fast->is_signed, &a_lowest, &a_highest) ||
        !wg_range_of(in[1], fast->plain.sizes[0], fast->is_signed, &b_lowest, &b_highest))
        return unexpected(block, op, in);
    // Which of less (1), equal (2) and greater (4) may hold, and which of them each comparison accepts.
    static const uint8_t accepted[] = {
        [EQUAL] = 2, [UNEQUAL] = 5, [LESS] = 1, [AT_MOST] = 3, [GREATER] = 4, [AT_LEAST] = 6};
    unsigned possible = (a_lowest < b_highest) | (a_lowest <= b_highest && b_lowest <= a_highest) << 1 |
                        (a_highest > b_lowest) << 2;
    unsigned agreeing = possible & accepted[fast->comparison];
    return agreeing && agreeing != possible ? unexpected(block, op, in)
                                            : (WgSymbolic){&wg_uniform, agreeing != 0};
}

INLINE WgSymbolic compared(WgBlock *block, const WgOp *op, const WgSymbolic *in) {
    WgSymbolic result = expected(block, op, in, 2);
    return result.lane_offsets ? result : compare_ranges(block, op, in);
}

// An index that is clamped to an array is mostly inside it, in all threads.
INLINE WgSymbolic extreme(WgBlock *block, const WgOp *op, const WgSymbolic *in, bool is_greatest) {
    const WgFastArithmetic *fast = fast_detail(op);
    int64_t lowest[2], highest[2];
    if (wg_range_of(in[0], fast->plain.out_size, fast->is_signed, &lowest[0], &highest[0]) &&
        wg_range_of(in[1], fast->plain.out_size, fast->is_signed, &lowest[1], &highest[1]) &&
        (highest[0] <= lowest[1] || highest[1] <= lowest[0])) {
        count_hit(wg_memo(block, op));
        return cut_to_result(op, in[(highest[0] <= lowest[1]) == is_greatest]);
    }
    return nonlinear(block, op, in, 2);
}

// ---- Handlers ----

// False if some input has no lane offsets.
INLINE bool read_symbolic(const WgBlock *block, const WgOp *op, unsigned count, WgSymbolic *in) {
    for (unsigned i = 0; i < count; i++) {
        const WgValue *value = &block->values[op->in[i]];
        if (!value->lane_offsets)
            return false;
        in[i] = (WgSymbolic){value->lane_offsets, value->base};
    }
    return true;
}

INLINE void run_rule(WgBlock *block, const WgOp *op, WgSymbolicRule *rule, unsigned count) {
    WgSymbolic in[WG_SYMBOLIC_INPUTS] = {{0}};
    pass_provenances(block, op);
    WgSymbolic result = read_symbolic(block, op, count, in) ? rule(block, op, in) : no_result;
    if (result.lane_offsets)
        wg_write_offsets(block, &block->values[op->out], result.lane_offsets, result.base);
    else
        wg_compute_lanes(block, op);
}

typedef struct Treatment {
    WgSymbolicRule *rule;
    WgHandler *handler;
    WgIndexForm form;
} Treatment;

#define TREATMENT(name, form, count, expression)                                          \
    INLINE WgSymbolic name##_rule(WgBlock *block, const WgOp *op, const WgSymbolic *in) { \
        return expression;                                                                \
    }                                                                                     \
    static void run_##name(WgBlock *block, const WgOp *op) {                              \
        run_rule(block, op, name##_rule, count);                                          \
    }                                                                                     \
    static const Treatment name = {name##_rule, run_##name, WG_INDEX_##form};

TREATMENT(addition, SUM, 2, linear(block, op, in, ADD, 2))
TREATMENT(subtraction, DIFFERENCE, 2, linear(block, op, in, SUBTRACT, 2))
TREATMENT(product, PRODUCT, 2, linear(block, op, in, MULTIPLY, 2))
TREATMENT(product_and_sum, PRODUCT, 3, linear(block, op, in, MULTIPLY, 3))
TREATMENT(left_shift, SHIFT, 2, linear(block, op, in, SHIFT, 2))
TREATMENT(right_shift, OTHER, 2, divided(block, op, in, SHIFTED))
TREATMENT(quotient, OTHER, 2, divided(block, op, in, QUOTIENT))
TREATMENT(residue, OTHER, 2, divided(block, op, in, REMAINDER))
TREATMENT(conjunction, OTHER, 2, divided(block, op, in, ROUNDED_DOWN))
TREATMENT(conversion, CONVERSION, 1, linear(block, op, in, CONVERT, 1))
TREATMENT(disjunction, OTHER, 2, linear(block, op, in, DISJOINT_OR, 2))
TREATMENT(ordering, COMPARISON, 2, compared(block, op, in))
TREATMENT(minimum, MINIMUM, 2, extreme(block, op, in, false))
TREATMENT(maximum, MAXIMUM, 2, extreme(block, op, in, true))
TREATMENT(any_binary, OTHER, 2, nonlinear(block, op, in, 2))
TREATMENT(any_other, OTHER, fast_detail(op)->plain.alu.input_count,
          nonlinear(block, op, in, fast_detail(op)->plain.alu.input_count))

static void run_with_many_results(WgBlock *block, const WgOp *op) {
    const WgArithmetic *arithmetic = op->detail;
    WgSymbolic in[WG_SYMBOLIC_INPUTS] = {{0}};
    wg_derive_provenances(block, op);
    if (!read_symbolic(block, op, arithmetic->alu.input_count, in) || !are_uniform(op, in)) {
        wg_compute_lanes(block, op);
        return;
    }
    uint64_t out[WG_ALU_MAX_OPERANDS];
    compute_uniform(op, in, out);
    for (unsigned i = 0; i < arithmetic->alu.output_count; i++) {
        WgValue *value = &block->values[arithmetic->outputs[i]];
        wg_write_offsets(block, value, &wg_uniform,
                         value->slot_class == WG_SLOT_WIDE ? out[i] : (uint32_t)out[i]);
    }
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

static const Treatment *word_treatment(const WgInstruction *instruction) {
    static const struct {
        WgOpcodeId opcode;
        unsigned modifiers;
        const Treatment *treatment;
    } rows[] = {
        {WG_OP_ADD, 0, &addition},    {WG_OP_SUB, 0, &subtraction},     {WG_OP_SHL, 0, &left_shift},
        {WG_OP_SHR, 0, &right_shift}, {WG_OP_CVT, 0, &conversion},      {WG_OP_OR, 0, &disjunction},
        {WG_OP_MUL, 1, &product},     {WG_OP_MAD, 1, &product_and_sum}, {WG_OP_DIV, 0, &quotient},
        {WG_OP_REM, 0, &residue},     {WG_OP_AND, 0, &conjunction},     {WG_OP_MIN, 0, &minimum},
        {WG_OP_MAX, 0, &maximum},
    };
    for (size_t i = 0; i < WG_COUNT(rows) && !wg_instruction_has(instruction, WG_MOD_HI); i++)
        if (instruction->modifier_count == rows[i].modifiers &&
            wg_instruction_is(instruction, rows[i].opcode))
            return rows[i].treatment;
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

static const Treatment *choose_treatment(const WgOp *op, WgFastArithmetic *arithmetic) {
    const WgInstruction *instruction = op->instruction;
    bool words = arithmetic->may_stay_symbolic;
    for (unsigned i = 0; i < instruction->type_count; i++)
        words &= is_word(instruction->types[i]);
    const Treatment *general = arithmetic->plain.alu.input_count == 2 ? &any_binary : &any_other;
    if (!words)
        return general;
    const WgOperand *last = &instruction->operands[instruction->operand_count - 1];
    if (wg_instruction_is(instruction, WG_OP_AND) && last->kind == WG_OPERAND_INTEGER && last->value)
        arithmetic->ignored_bits = ~wg_low_bits(64 - (unsigned)__builtin_clzll(last->value));
    arithmetic->is_signed = wg_type_is_signed(instruction->types[instruction->type_count - 1]);
    arithmetic->comparison = (uint8_t)comparison(instruction);
    return arithmetic->comparison ? &ordering : word_treatment(instruction) ?: general;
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
    if (!specialising->paths.lane_offsets || plain->alu.input_count > WG_SYMBOLIC_INPUTS) {
        wg_set_handler(op, run_on_lanes);
    } else if (plain->alu.output_count > 1) {
        wg_set_handler(op, run_with_many_results);
    } else if (plain->copies && plain->registers_fit) {
        wg_set_handler(op, run_copy);
    } else {
        const Treatment *treatment = choose_treatment(op, arithmetic);
        arithmetic->symbolic = treatment->rule;
        arithmetic->form = treatment->form;
        wg_set_handler(op, treatment->handler);
    }
    return true;
}
