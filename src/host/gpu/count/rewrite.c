#include "host/gpu/count/rewrite.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { OLDEST_TARGET = 70 }; // that has `match`

typedef struct Splicer {
    const WgRewrite *rewrite;
    const WgPtxSource *source;
    size_t copied; // bytes of the source
    WgText *ptx;
    WgError *error;
} Splicer;

static void copy_to(Splicer *splicer, size_t offset) {
    wg_text_append(splicer->ptx, splicer->source->text + splicer->copied, offset - splicer->copied);
    splicer->copied = offset;
}

static bool in_name(char character) {
    return isalnum((unsigned char)character) || character == '_' || character == '$' || character == '%';
}

// Copies up to the next whole `word` before `end`, and skips it.
static bool cut_word(Splicer *splicer, const char *word, size_t end) {
    const char *text = splicer->source->text;
    size_t length = strlen(word);
    for (size_t at = splicer->copied; at + length <= end; at++)
        if (!memcmp(text + at, word, length) && !in_name(text[at + length]) &&
            (!at || (!in_name(text[at - 1]) && text[at - 1] != '.'))) {
            copy_to(splicer, at);
            splicer->copied += length;
            return true;
        }
    return false;
}

static bool splice_header(Splicer *splicer) {
    const WgPtxSource *source = splicer->source;
    if (source->sm < OLDEST_TARGET && cut_word(splicer, ".target", source->size) &&
        cut_word(splicer, source->target, source->size))
        wg_text_printf(splicer->ptx, ".target sm_%d", OLDEST_TARGET);
    if (!cut_word(splicer, ".address_size", source->size) || !cut_word(splicer, "64", source->size))
        return WG_FAIL(splicer->error, "its PTX does not have 64-bit addresses");
    wg_text_add(splicer->ptx, ".address_size 64\n");
    wg_write_counters(splicer->ptx, splicer->rewrite->probes);
    wg_text_printf(splicer->ptx, ".visible .global .align 8 .u64 " WG_ADDRESSES_SYMBOL "[%zu];\n",
                   splicer->rewrite->borrowed_count + 1);
    return true;
}

// ---- Variables ----

// The operand that names a borrowed variable, or NULL. `entry` becomes its place in the table.
static const WgOperand *find_borrowed(const WgRewrite *rewrite, const WgInstruction *instruction,
                                      size_t *entry) {
    for (uint32_t o = 0; o < instruction->operand_count; o++) {
        const WgOperand *operand = &instruction->operands[o];
        operand = operand->kind == WG_OPERAND_ADDRESS ? operand->items : operand;
        for (*entry = 0; operand->kind == WG_OPERAND_VARIABLE && *entry < rewrite->borrowed_count; ++*entry)
            if (rewrite->borrowed[*entry] == operand->variable)
                return operand;
    }
    return NULL;
}

static bool splice_variable(Splicer *splicer, const WgInstruction *instruction) {
    size_t entry;
    const WgOperand *operand = find_borrowed(splicer->rewrite, instruction, &entry);
    if (!operand)
        return true;
    wg_text_printf(splicer->ptx,
                   "{\n.reg .b64 wg_variable;\nld.global.nc.u64 wg_variable, [" WG_ADDRESSES_SYMBOL
                   "+%zu];\n",
                   entry * sizeof(uint64_t));
    if (operand->value || !cut_word(splicer, operand->variable->name, instruction->range.end))
        return wg_instruction_fail(instruction, splicer->error,
                                   "this use of a variable cannot be redirected");
    wg_text_add(splicer->ptx, "wg_variable");
    copy_to(splicer, instruction->range.end);
    wg_text_add(splicer->ptx, ";\n}\n");
    splicer->copied += strcspn(splicer->source->text + splicer->copied, ";") + 1;
    return true;
}

// ---- Functions ----

// A function has another address in the instrumented kernel's module than in the program's.
static bool uses_function_address(const WgInstruction *instruction) {
    if (wg_instruction_is(instruction, WG_OP_CALL))
        return instruction->operands[1].kind != WG_OPERAND_FUNCTION;
    for (uint32_t o = 0; o < instruction->operand_count; o++)
        if (instruction->operands[o].kind == WG_OPERAND_FUNCTION)
            return true;
    return false;
}

static bool splice_function(Splicer *splicer, const WgFunction *function) {
    const WgRewrite *rewrite = splicer->rewrite;
    const WgProbes *probes = rewrite->probes;
    size_t probe = 0;
    while (probe < probes->probes.count && probes->probes.items[probe].instruction->function != function)
        probe++;
    size_t first = probe, end = probe;
    while (end < probes->probes.count && probes->probes.items[end].instruction->function == function)
        end++;
    if (function == rewrite->kernel) {
        copy_to(splicer, function->body.start);
        if (!function->max_registers) // launch bounds would override the compiler's option
            wg_text_printf(splicer->ptx, ".maxnreg %u\n", rewrite->most_registers);
        copy_to(splicer, function->body.start + 1);
        wg_write_block_count(splicer->ptx, probes);
    }
    copy_to(splicer, function->body.start + 1);
    for (size_t i = first; i < end; i++)
        if (probes->probes.items[i].armed_at)
            wg_write_flag(splicer->ptx, i);
    for (const WgInstruction *instruction = function->instructions;
         instruction < function->instructions + function->instruction_count; instruction++) {
        if (uses_function_address(instruction))
            return WG_FAIL(splicer->error, "it uses function pointers or virtual functions");
        if (instruction->range.start == instruction->range.end)
            continue;
        copy_to(splicer, instruction->range.start);
        for (size_t i = first; i < end; i++)
            if (probes->probes.items[i].armed_at == instruction)
                wg_write_arming(splicer->ptx, i);
        for (; probe < end && probes->probes.items[probe].instruction == instruction; probe++)
            wg_write_probe(splicer->ptx, probes, probe, rewrite->rule);
        if (!splice_variable(splicer, instruction))
            return false;
    }
    return true;
}

// The driver would compile them all, and they may call into other files. Debug information names their
// labels, so there they must stay.
static void empty_function(Splicer *splicer, const WgFunction *function) {
    if (splicer->source->debug)
        return;
    copy_to(splicer, function->body.start);
    wg_text_add(splicer->ptx, "{ trap; }");
    splicer->copied = function->body.end;
}

static int by_position(const void *a, const void *b) {
    uint32_t left = (*(const WgFunction *const *)a)->body.start,
             right = (*(const WgFunction *const *)b)->body.start;
    return (left > right) - (left < right);
}

static bool splice_functions(Splicer *splicer, const WgFunction **functions) {
    const WgRewrite *rewrite = splicer->rewrite;
    qsort((void *)functions, rewrite->module->function_count, sizeof *functions, by_position);
    for (uint32_t f = 0; f < rewrite->module->function_count; f++) {
        const WgFunction *function = functions[f];
        bool reached = rewrite->reached[function->index], here = function->source == splicer->source;
        if (!function->has_body)
            continue;
        if (reached && !here)
            return WG_FAIL(splicer->error, "it calls functions of another file");
        if (reached && !splice_function(splicer, function))
            return false;
        if (!reached && here)
            empty_function(splicer, function);
    }
    return true;
}

bool wg_rewrite(const WgRewrite *rewrite, WgText *ptx, WgError *error) {
    Splicer splicer = {.rewrite = rewrite, .source = rewrite->kernel->source, .ptx = ptx, .error = error};
    WgArena scratch = {0};
    const WgFunction **functions =
        (const WgFunction **)wg_arena_copy(&scratch, (const void *)rewrite->module->functions,
                                           rewrite->module->function_count, sizeof *functions);
    bool done = (functions || wg_out_of_memory(error)) && splice_header(&splicer) &&
                splice_functions(&splicer, functions);
    wg_arena_free(&scratch);
    if (done)
        copy_to(&splicer, splicer.source->size);
    return done && (!ptx->failed || wg_out_of_memory(error));
}
