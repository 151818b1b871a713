#include "check/race/excerpt.h"

#include "base/text.h"

enum { MAX_SHOWN = 6, MAX_INSTRUCTIONS = 24, MAX_WANTED = 4 * MAX_INSTRUCTIONS, MAX_DISTANCE = 200 };

// The registers whose values are still to be explained.
typedef struct Wanted {
    uint32_t registers[MAX_WANTED];
    size_t count;
} Wanted;

static void want_inputs(Wanted *wanted, const WgInstruction *instruction) {
    for (uint32_t i = 1; i < instruction->operand_count && wanted->count < MAX_WANTED; i++)
        if (instruction->operands[i].kind == WG_OPERAND_REGISTER && !instruction->operands[i].written)
            wanted->registers[wanted->count++] = instruction->operands[i].index;
}

static bool supplies(Wanted *wanted, const WgInstruction *instruction) {
    const WgOperand *result = instruction->operands;
    if (!instruction->operand_count || result->kind != WG_OPERAND_REGISTER || !result->written)
        return false;
    size_t before = wanted->count;
    for (size_t i = wanted->count; i-- > 0;)
        if (wanted->registers[i] == result->index)
            wanted->registers[i] = wanted->registers[--wanted->count];
    return wanted->count < before;
}

// Which of a store's unrolled copies ran first depends on the blocks that an observer was given.
static const WgInstruction *first_copy(const WgInstruction *store) {
    const WgInstruction *copy = store->function->instructions;
    while (copy != store && !(store->place && copy->place == store->place && copy->opcode == store->opcode &&
                              copy->space == store->space))
        copy++;
    return copy;
}

// Lists the store, and then the instructions that make its value, latest first. Gives how many.
static size_t slice(const WgInstruction *store, const WgInstruction *instructions[MAX_INSTRUCTIONS]) {
    store = first_copy(store);
    size_t count = 0;
    instructions[count++] = store;
    Wanted wanted = {0};
    want_inputs(&wanted, store);
    for (const WgInstruction *at = store;
         at != store->function->instructions && store - at < MAX_DISTANCE && count < MAX_INSTRUCTIONS;) {
        if (!supplies(&wanted, --at))
            continue;
        instructions[count++] = at;
        if (at->opcode->family == WG_FAMILY_ARITHMETIC)
            want_inputs(&wanted, at);
    }
    return count;
}

bool wg_store_depends_on(const WgInstruction *store, const WgInstruction *load) {
    const WgInstruction *instructions[MAX_INSTRUCTIONS];
    for (size_t i = slice(store, instructions); i-- > 1;)
        if (wg_identity(instructions[i]) == wg_identity(load) && instructions[i]->opcode == load->opcode &&
            instructions[i]->space == load->space)
            return true;
    return false;
}

// The operand that holds what a compare-and-swap expects, and the instruction that takes it. In a debug build
// `atomicCAS` is a call, and that is the store of its second argument.
static const WgInstruction *find_expected(WgCallSite swap, const WgOperand **expected) {
    if (!swap.call) {
        *expected = &swap.instruction->operands[2];
        return swap.instruction;
    }
    const WgOperand *arguments = &swap.call->operands[2];
    for (const WgInstruction *at = swap.call; arguments->count == 3 && at != at->function->instructions;) {
        const WgOperand *address = (--at)->operands;
        if (wg_instruction_is(at, WG_OP_ST) && address->items->kind == WG_OPERAND_VARIABLE &&
            address->items->variable == arguments->items[1].variable) {
            *expected = &at->operands[1];
            return at;
        }
    }
    return NULL;
}

bool wg_is_first_guess(WgCallSite load, WgCallSite swap) {
    const WgOperand *expected;
    const WgInstruction *user =
        wg_instruction_has(swap.instruction, WG_MOD_CAS) ? find_expected(swap, &expected) : NULL;
    if (!user || expected->kind != WG_OPERAND_REGISTER || !wg_instruction_is(load.instruction, WG_OP_LD))
        return false;
    Wanted wanted = {{expected->index}, 1};
    for (const WgInstruction *at = user; at != user->function->instructions && user - at < MAX_DISTANCE;) {
        if (!supplies(&wanted, --at))
            continue;
        if (!wg_instruction_is(at, WG_OP_MOV) && !wg_instruction_is(at, WG_OP_CVT))
            return wg_identity(at) == wg_identity(load.instruction) && wg_instruction_is(at, WG_OP_LD);
        want_inputs(&wanted, at);
    }
    return false;
}

const char *wg_store_excerpt(WgFindings *findings, const WgInstruction *store) {
    const WgInstruction *shown[MAX_INSTRUCTIONS];
    size_t count = slice(store, shown), computing = 0;
    count = WG_MIN(count, MAX_SHOWN);
    for (size_t i = 0; i < count; i++)
        computing +=
            shown[i]->opcode->family == WG_FAMILY_ARITHMETIC && !wg_instruction_is(shown[i], WG_OP_MOV);
    if (!computing)
        return NULL;
    WgText text = {0};
    while (count--)
        wg_text_printf(&text, "%s%s", shown[count]->text, count ? "\n" : "");
    findings->failed |= text.failed;
    const char *excerpt = wg_say(findings, "%s", wg_text_string(&text));
    wg_text_free(&text);
    return excerpt;
}
