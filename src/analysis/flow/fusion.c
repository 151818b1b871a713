// Fuses multiplications into the additions that use them, where ptxas does, so that they round once. Its rule
// was found by experiment, and the tests hold it to a GPU's bits:
//
//  - Neither instruction names a rounding, the multiplication has no .sat, and they agree on .ftz.
//  - Copies, negations and factors of 1 or -1 may lie between them.
//  - A product is fused into all its uses or into none. They must all be in its own basic block, which also
//    ends at an instruction that ptxas expands into branches.
//  - Where two products meet in one addition, one with a single use goes first, and of two such the left one.
//    Products with several uses follow in the order of the text.
//
// The result is ordinary PTX: an fma, after a neg for each operand that needs one.
#include "analysis/flow/liveness.h"
#include "base/bits.h"
#include "isa/ptx/opcodes.h"

#include <string.h>

enum { NEW_REGISTERS_A_STEP = 2, STEPS_A_STEP = 3 };

// What is known of a register's value.
typedef struct Content {
    uint32_t written_at; // the step, from 1
    uint32_t product;    // the step of the multiplication that it holds, or WG_NOWHERE
    bool negated;        // that product
    bool is_constant;
    uint64_t bits; // of a constant, or 0 where they are not worked out
} Content;

// One operand of an addition that is a product.
typedef struct Term {
    uint32_t step, side;
    bool negated;
    struct Product *product;
    struct Term *next; // of the same product
} Term;

typedef struct Product {
    uint32_t step, block;
    Term *terms;
    bool is_rounded, is_fused;
    bool loses[2];        // by factor: it is overwritten before the last addition
    WgOperand factors[2]; // as the additions read them
} Product;

typedef struct StepFacts {
    bool outlives_block, is_dead;
    Product *product; // that it makes or copies
    Term *terms[2];
    const Term *fused;
} StepFacts;

typedef struct Fusion {
    WgAnalysis *analysis;
    WgLiveness liveness;
    StepFacts *facts;
    Content *contents; // by register
    uint32_t block;    // counts the assembler's basic blocks
    bool has_fused;

    WgStep *steps; // the new ones
    uint32_t step_count;
    WgRegister *registers;
    uint32_t register_count;
    bool failed;
} Fusion;

// ---- Instructions ----

static bool is_float(const WgInstruction *instruction, WgOpcodeId opcode) {
    return instruction && instruction->type_count == 1 && wg_type_is_float(instruction->types[0]) &&
           wg_instruction_is(instruction, opcode);
}

static bool names_rounding(const WgInstruction *instruction) {
    return wg_instruction_has(instruction, WG_MOD_RN) || wg_instruction_has(instruction, WG_MOD_RZ) ||
           wg_instruction_has(instruction, WG_MOD_RM) || wg_instruction_has(instruction, WG_MOD_RP);
}

static bool flushes(const WgInstruction *instruction) {
    return wg_instruction_has(instruction, WG_MOD_FTZ);
}

static bool is_fusable_product(const WgInstruction *instruction) {
    return is_float(instruction, WG_OP_MUL) && !instruction->guard && !names_rounding(instruction) &&
           !wg_instruction_has(instruction, WG_MOD_SAT);
}

static bool is_fusable_sum(const WgInstruction *instruction) {
    return (is_float(instruction, WG_OP_ADD) || is_float(instruction, WG_OP_SUB)) &&
           !names_rounding(instruction);
}

static bool expands_into_branches(const WgInstruction *instruction) {
    if (instruction->opcode->family != WG_FAMILY_ARITHMETIC)
        return instruction->guard || wg_instruction_is(instruction, WG_OP_CALL) ||
               wg_instruction_is(instruction, WG_OP_MEMBAR) ||
               (wg_instruction_is(instruction, WG_OP_FENCE) && wg_instruction_has(instruction, WG_MOD_SC));
    bool is_wide = wg_type_bits(instruction->types[0]) == 64;
    if (wg_instruction_is(instruction, WG_OP_DIV) || wg_instruction_is(instruction, WG_OP_REM))
        return is_wide || names_rounding(instruction);
    if (wg_instruction_is(instruction, WG_OP_RCP) || wg_instruction_is(instruction, WG_OP_SQRT))
        return names_rounding(instruction);
    return wg_instruction_is(instruction, WG_OP_RSQRT) && is_wide && !flushes(instruction);
}

// ---- Dead code, whose uses do not count ----

static void find_outliving_writes(Fusion *fusion) {
    WgLiveness *liveness = &fusion->liveness;
    const WgIndexLists *writes = &liveness->overwrites;
    for (uint32_t reg = 0; reg < fusion->analysis->function->register_count; reg++) {
        wg_liveness_walk(liveness, reg);
        for (uint32_t i = writes->start[reg], end = writes->start[reg + 1]; i < end; i++) {
            uint32_t step = writes->items[i], block = wg_liveness_block(liveness, step);
            bool is_last = i + 1 == end || wg_liveness_block(liveness, writes->items[i + 1]) != block;
            fusion->facts[step].outlives_block |= is_last && liveness->out_mark[block] == liveness->walk;
        }
    }
}

static bool find_dead_steps(Fusion *fusion) {
    WgAnalysis *analysis = fusion->analysis;
    uint32_t *wanted_in = wg_flow_indices(analysis, analysis->function->register_count, WG_NOWHERE);
    if (!wanted_in)
        return false;
    find_outliving_writes(fusion);
    for (uint32_t step = analysis->flow->step_count; step-- > 0;) {
        const WgInstruction *instruction = analysis->steps[step].instruction;
        const WgStepRegisters *registers = &analysis->registers[step];
        StepFacts *facts = &fusion->facts[step];
        uint32_t block = wg_liveness_block(&fusion->liveness, step);
        facts->is_dead =
            instruction && instruction->opcode->family == WG_FAMILY_ARITHMETIC && !facts->outlives_block;
        for (uint32_t i = 0; instruction && i < registers->written.count; i++) {
            uint32_t reg = registers->written.items[i];
            facts->is_dead &= wanted_in[reg] != block && !instruction->guard;
            if (!instruction->guard)
                wanted_in[reg] = WG_NOWHERE;
        }
        for (uint32_t i = 0; !facts->is_dead && i < registers->read.count; i++)
            wanted_in[registers->read.items[i]] = block;
    }
    return true;
}

// ---- Products and their uses ----

static const Content UNKNOWN = {.product = WG_NOWHERE};

static Content content_of(const Fusion *fusion, const WgOperand *operand, WgType type, uint32_t step) {
    if (operand->kind == WG_OPERAND_INTEGER || operand->kind == WG_OPERAND_FLOAT32 ||
        operand->kind == WG_OPERAND_FLOAT64)
        return (Content){.product = WG_NOWHERE, .is_constant = true, .bits = wg_literal_bits(operand, type)};
    if (operand->kind != WG_OPERAND_REGISTER)
        return UNKNOWN;
    const WgLiveness *liveness = &fusion->liveness;
    const uint32_t *writes = &liveness->overwrites.start[operand->index];
    Content content = fusion->contents[operand->index];
    bool is_from_this_block = content.written_at > liveness->graph.block_of[step]->first;
    return is_from_this_block || (content.is_constant && writes[1] - writes[0] == 1) ? content : UNKNOWN;
}

static Content input(const Fusion *fusion, uint32_t step, unsigned operand) {
    const WgInstruction *instruction = fusion->analysis->steps[step].instruction;
    return content_of(fusion, &instruction->operands[operand], instruction->types[0], step);
}

// The bits of 1 or -1.
static uint64_t unit(WgType type, bool negative) {
    switch (type) {
    case WG_F16: return negative ? 0xbc00 : 0x3c00;
    case WG_F16X2: return negative ? 0xbc00bc00 : 0x3c003c00;
    case WG_BF16: return negative ? 0xbf80 : 0x3f80;
    case WG_BF16X2: return negative ? 0xbf80bf80 : 0x3f803f80;
    case WG_F32: return negative ? 0xbf800000 : 0x3f800000;
    case WG_F32X2: return negative ? 0xbf800000bf800000 : 0x3f8000003f800000;
    default: return negative ? 0xbff0000000000000 : 0x3ff0000000000000;
    }
}

// 1, -1, or 0 for any other value.
static int unit_sign(Content content, WgType type) {
    return (content.bits == unit(type, false)) - (content.bits == unit(type, true));
}

// What becomes of constants, as far as it decides whether one is 1 or -1.
static Content fold(const Fusion *fusion, uint32_t step) {
    const WgInstruction *instruction = fusion->analysis->steps[step].instruction;
    const WgOperand *source = &instruction->operands[1];
    Content result = {.product = WG_NOWHERE, .is_constant = true};
    if (source->kind == WG_OPERAND_VECTOR && source->count == 2) {
        Content low = content_of(fusion, &source->items[0], WG_B16, step);
        Content high = content_of(fusion, &source->items[1], WG_B16, step);
        result.bits = low.bits | high.bits << wg_type_bits(instruction->types[0]) / 2 % 64;
        return low.is_constant && high.is_constant ? result : UNKNOWN;
    }
    for (unsigned i = 1; i < instruction->operand_count; i++)
        if (!input(fusion, step, i).is_constant)
            return UNKNOWN;
    if (wg_instruction_is(instruction, WG_OP_CVT) && instruction->operand_count == 2 &&
        wg_type_is_float(instruction->types[1])) {
        int sign = unit_sign(content_of(fusion, source, instruction->types[1], step), instruction->types[1]);
        result.bits = sign ? unit(instruction->types[0], sign < 0) : 0;
    }
    return result;
}

// Whether a step only passes on one operand, or its negation.
static bool is_copy(const Fusion *fusion, uint32_t step, Content *content) {
    const WgInstruction *instruction = fusion->analysis->steps[step].instruction;
    if (instruction->guard || instruction->operands[0].kind != WG_OPERAND_REGISTER)
        return false;
    WgType type = instruction->types[0];
    unsigned source = 1;
    int sign = 0;
    if (wg_instruction_is(instruction, WG_OP_MOV)) {
        sign = instruction->operands[1].kind != WG_OPERAND_VECTOR;
    } else if (is_float(instruction, WG_OP_NEG)) {
        sign = -1;
    } else if (is_float(instruction, WG_OP_MUL) && !wg_instruction_has(instruction, WG_MOD_SAT)) {
        source = unit_sign(input(fusion, step, 2), type) ? 1 : 2;
        sign = unit_sign(input(fusion, step, 3 - source), type);
    }
    if (!sign)
        return false;
    *content = input(fusion, step, source);
    if (sign < 0) {
        content->negated ^= true;
        content->bits ^= unit(type, false) ^ unit(type, true);
    }
    if (content->product == WG_NOWHERE)
        return true;
    const WgInstruction *product = fusion->analysis->steps[content->product].instruction;
    return wg_instruction_is(instruction, WG_OP_MOV) ||
           (type == product->types[0] && (!flushes(instruction) || flushes(product)));
}

static void round_product(Fusion *fusion, Content content) {
    if (content.product != WG_NOWHERE)
        fusion->facts[content.product].product->is_rounded = true;
}

static void round_products_in(Fusion *fusion, const WgIndices *registers, uint32_t step) {
    for (uint32_t i = 0; i < registers->count; i++) {
        WgOperand operand = {.kind = WG_OPERAND_REGISTER, .index = registers->items[i]};
        round_product(fusion, content_of(fusion, &operand, WG_NO_TYPE, step));
    }
}

static void note_term(Fusion *fusion, uint32_t step, unsigned side) {
    const WgStep *steps = fusion->analysis->steps;
    Content content = input(fusion, step, 1 + side);
    if (content.product == WG_NOWHERE)
        return;
    const WgInstruction *sum = steps[step].instruction, *multiplication = steps[content.product].instruction;
    Product *product = fusion->facts[content.product].product;
    product->is_rounded |= product->block != fusion->block || sum->types[0] != multiplication->types[0] ||
                           flushes(sum) != flushes(multiplication) ||
                           input(fusion, step, 2 - side).product == content.product;
    for (unsigned i = 0; i < 2; i++)
        product->loses[i] |= product->factors[i].kind == WG_OPERAND_REGISTER &&
                             fusion->contents[product->factors[i].index].written_at > product->step;
    Term term = {step, side, content.negated != (side && wg_instruction_is(sum, WG_OP_SUB)), product,
                 product->terms};
    product->terms = fusion->facts[step].terms[side] =
        wg_arena_copy(&fusion->analysis->scratch, &term, 1, sizeof term);
    fusion->failed |= !product->terms;
}

static Content note_product(Fusion *fusion, uint32_t step) {
    const WgOperand *operands = fusion->analysis->steps[step].instruction->operands;
    Product product = {.step = step, .block = fusion->block, .factors = {operands[1], operands[2]}};
    fusion->facts[step].product = wg_arena_copy(&fusion->analysis->scratch, &product, 1, sizeof product);
    fusion->failed |= !fusion->facts[step].product;
    return fusion->failed ? UNKNOWN : (Content){.product = step};
}

// Notes a step's uses of products, and gives what it writes.
static Content follow_step(Fusion *fusion, uint32_t step) {
    const WgInstruction *instruction = fusion->analysis->steps[step].instruction;
    const WgStepRegisters *registers = &fusion->analysis->registers[step];
    bool computes = instruction->opcode->family == WG_FAMILY_ARITHMETIC && registers->written.count == 1;
    Content result;
    if (computes && is_copy(fusion, step, &result)) {
        if (result.product != WG_NOWHERE)
            fusion->facts[step].product = fusion->facts[result.product].product;
        return result;
    }
    if (is_fusable_sum(instruction)) {
        note_term(fusion, step, 0);
        note_term(fusion, step, 1);
    } else {
        round_products_in(fusion, &registers->read, step);
    }
    if (instruction->guard)
        round_products_in(fusion, &registers->written, step);
    result = computes && !instruction->guard ? fold(fusion, step) : UNKNOWN;
    return !result.is_constant && is_fusable_product(instruction) ? note_product(fusion, step) : result;
}

static void follow_steps(Fusion *fusion) {
    const WgAnalysis *analysis = fusion->analysis;
    for (uint32_t step = 0; step < analysis->flow->step_count; step++) {
        const WgInstruction *instruction = analysis->steps[step].instruction;
        if (!instruction)
            continue;
        Content result = fusion->facts[step].is_dead ? UNKNOWN : follow_step(fusion, step);
        if (fusion->facts[step].outlives_block)
            round_product(fusion, result);
        result.written_at = step + 1;
        const WgIndices *written = &analysis->registers[step].written;
        for (uint32_t i = 0; i < written->count; i++)
            fusion->contents[written->items[i]] = result;
        fusion->block += expands_into_branches(instruction);
    }
}

static void fuse(Fusion *fusion, Product *product) {
    if (product->is_rounded || !product->terms)
        return;
    fusion->has_fused = product->is_fused = true;
    for (const Term *term = product->terms; term; term = term->next) {
        StepFacts *sum = &fusion->facts[term->step];
        sum->fused = term;
        if (sum->terms[!term->side])
            sum->terms[!term->side]->product->is_rounded = true;
    }
}

static void choose_products(Fusion *fusion) {
    StepFacts *end = fusion->facts + fusion->analysis->flow->step_count;
    for (const StepFacts *facts = fusion->facts; facts < end; facts++)
        for (unsigned side = 0; side < 2; side++)
            if (facts->terms[side] && !facts->terms[side]->product->terms->next)
                fuse(fusion, facts->terms[side]->product);
    for (const StepFacts *facts = fusion->facts; facts < end; facts++)
        if (facts->product)
            fuse(fusion, facts->product);
}

// ---- The new steps ----

// Takes the place, the type and the guard of `model`.
static WgInstruction *add_step(Fusion *fusion, const WgInstruction *model, WgOpcodeId opcode,
                               const WgOperand *operands, uint8_t count) {
    WgArena *arena = fusion->analysis->result;
    WgInstruction *instruction = wg_arena_copy(arena, model, 1, sizeof *model);
    if (!instruction || !(instruction->operands = wg_arena_copy(arena, operands, count, sizeof *operands))) {
        fusion->failed = true;
        return NULL;
    }
    instruction->opcode = &wg_opcodes[opcode];
    instruction->operand_count = count;
    wg_instruction_set_modifiers(instruction, NULL, 0);
    fusion->steps[fusion->step_count++].instruction = instruction;
    return instruction;
}

// Gives the new register that holds the result of a mov or a neg.
static WgOperand add_copy(Fusion *fusion, const WgInstruction *model, WgOpcodeId opcode, WgOperand source) {
    WgOperand result = {.kind = WG_OPERAND_REGISTER, .written = true, .index = fusion->register_count};
    WgType type = model->types[0];
    fusion->registers[fusion->register_count++] = (WgRegister){"%fused", type};
    WgInstruction *copy = add_step(fusion, model, opcode, (WgOperand[]){result, source}, 2);
    if (copy && wg_instruction_is(copy, WG_OP_MOV))
        copy->types[0] = wg_type_bits(type) == 64 ? WG_B64 : wg_type_bits(type) == 32 ? WG_B32 : WG_B16;
    result.written = false;
    return result;
}

static void add_fma(Fusion *fusion, const WgInstruction *sum, const Term *term) {
    static const char *const modifiers[] = {"ftz", "rn", "sat"};
    const WgOperand *factors = term->product->factors;
    WgOperand operands[] = {sum->operands[0], factors[0], factors[1], sum->operands[2 - term->side]};
    if (term->negated)
        operands[2] = add_copy(fusion, sum, WG_OP_NEG, operands[2]);
    if (term->side == 0 && wg_instruction_is(sum, WG_OP_SUB))
        operands[3] = add_copy(fusion, sum, WG_OP_NEG, operands[3]);
    WgInstruction *fma = add_step(fusion, sum, WG_OP_FMA, operands, WG_COUNT(operands));
    if (fma)
        wg_instruction_set_modifiers(fma, modifiers + !flushes(sum),
                                     1 + flushes(sum) + wg_instruction_has(sum, WG_MOD_SAT));
}

static void rewrite_step(Fusion *fusion, uint32_t index) {
    const WgStep *step = &fusion->analysis->steps[index];
    const StepFacts *facts = &fusion->facts[index];
    Product *product = facts->product;
    if (facts->fused) {
        add_fma(fusion, step->instruction, facts->fused);
    } else if (product && product->is_fused) {
        for (unsigned i = 0; product->step == index && i < 2; i++)
            if (product->loses[i])
                product->factors[i] = add_copy(fusion, step->instruction, WG_OP_MOV, product->factors[i]);
    } else if (!facts->is_dead) { // which might read a product that is no longer there
        fusion->steps[fusion->step_count++] = *step;
    }
}

static bool rewrite(Fusion *fusion) {
    WgAnalysis *analysis = fusion->analysis;
    WgFlow *flow = analysis->flow;
    size_t changed = 0;
    for (uint32_t step = 0; step < flow->step_count; step++)
        changed += fusion->facts[step].fused || fusion->facts[step].product;
    WgFunction *function = wg_arena_copy(&analysis->scratch, analysis->function, 1, sizeof *function);
    uint32_t *moved_to = wg_flow_indices(analysis, flow->step_count, 0);
    fusion->register_count = analysis->function->register_count;
    fusion->registers = wg_arena_alloc(
        analysis->result, fusion->register_count + changed * NEW_REGISTERS_A_STEP, sizeof(WgRegister));
    fusion->steps =
        wg_arena_alloc(analysis->result, flow->step_count + changed * (STEPS_A_STEP - 1), sizeof(WgStep));
    if (!function || !moved_to || !fusion->registers || !fusion->steps)
        return false;
    memcpy(fusion->registers, function->registers, fusion->register_count * sizeof(WgRegister));
    for (uint32_t step = 0; step < flow->step_count; step++) {
        moved_to[step] = fusion->step_count;
        rewrite_step(fusion, step);
    }
    flow->registers = function->registers = fusion->registers;
    function->register_count = fusion->register_count;
    analysis->function = function;
    flow->steps = analysis->steps = fusion->steps;
    flow->step_count = fusion->step_count;
    wg_flow_renumber(analysis, moved_to);
    return !fusion->failed && wg_flow_list_registers(analysis);
}

bool wg_flow_fuse(WgAnalysis *analysis) {
    uint32_t count = analysis->flow->step_count;
    bool multiplies = false;
    for (uint32_t step = 0; analysis->options.fuses && !multiplies && step < count; step++)
        multiplies = is_fusable_product(analysis->steps[step].instruction);
    if (!multiplies)
        return true;
    Fusion fusion = {
        .analysis = analysis,
        .facts = wg_arena_alloc(&analysis->scratch, count, sizeof(StepFacts)),
        .contents = wg_arena_alloc(&analysis->scratch, analysis->function->register_count, sizeof(Content))};
    if (!fusion.facts || !fusion.contents || !wg_liveness_prepare(&fusion.liveness, analysis) ||
        !find_dead_steps(&fusion))
        return false;
    follow_steps(&fusion);
    if (fusion.failed)
        return false;
    choose_products(&fusion);
    return !fusion.has_fused || rewrite(&fusion);
}
