// The lines that matter look like this:
//
//     _Z6kernelPf:
//         //## File ".nv_debug_ptx_txt", line 265
//             /*00f0*/              @!P0 LDS.128 R4, [R0+0x10] ;
//     .L_x_3:
//             /*0100*/                   BRA `(.L_x_3) ;
#include "analysis/sass/listing.h"

#include "base/map.h"
#include "base/vec.h"

#include <stdlib.h>
#include <string.h>

#define LOCAL_LABEL ".L_"
#define LABEL_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."

typedef struct Parser {
    WgArena *arena;
    WG_VEC(WgMachineInstruction) instructions;
    WG_VEC(WgJump) jumps;
    WgMap labels; // to the index of the next instruction
    uint32_t ptx_line;
} Parser;

static bool starts_with(const char *text, const char *start) {
    return !strncmp(text, start, strlen(start));
}

// Ends the first word with a NUL, and moves `text` to the next one.
static char *take_word(char **text) {
    char *word = *text, *end = word + strcspn(word, " \t");
    *text = end + strspn(end, " \t");
    *end = '\0';
    return word;
}

static bool read_instruction(Parser *parser, char *text) {
    text += strspn(text, " \t{"); // older generations put dual-issued pairs in braces
    text[strcspn(text, ";")] = '\0';
    WgMachineInstruction instruction = {.ptx_line = parser->ptx_line};
    if (*text == '@') {
        const char *guard = take_word(&text);
        instruction.guard = guard + strspn(guard, "@!");
    }
    const char *name = take_word(&text);
    size_t length = strcspn(name, ".");
    instruction.opcode = wg_arena_strndup(parser->arena, name, length);
    instruction.modifiers = name + length;
    instruction.operands = text;
    return instruction.opcode && WG_PUSH(&parser->instructions, instruction);
}

static bool read_label(Parser *parser, const char *name, size_t length) {
    uint32_t next = (uint32_t)parser->instructions.count;
    if (!starts_with(name, LOCAL_LABEL)) {
        parser->ptx_line = 0;
        return WG_PUSH(&parser->jumps, (WgJump){WG_NOWHERE, next});
    }
    uint32_t *index = wg_arena_copy(parser->arena, &next, 1, sizeof next);
    return index && wg_map_put(&parser->labels, name, length, index);
}

static bool read_line(Parser *parser, char *line) {
    char *text = line + strspn(line, " \t"), *rest;
    size_t length = strlen(text);
    if (starts_with(text, "//## File") && (rest = strstr(text, ", line ")))
        parser->ptx_line = (uint32_t)strtoul(rest + strlen(", line "), NULL, 10);
    else if (starts_with(text, "/*") && (rest = strstr(text + 2, "*/")))
        return read_instruction(parser, rest + 2);
    else if (text == line && length && text[length - 1] == ':')
        return read_label(parser, text, length - 1);
    return true;
}

static bool is_branch(const WgMachineInstruction *instruction) {
    static const char *const branches[] = {"BRA", "BRX", "BRXU", "JMP", "JMX", "JMXU", "SYNC", "BRK", "CONT"};
    for (size_t i = 0; i < sizeof branches / sizeof *branches; i++)
        if (wg_machine_is(instruction, branches[i]))
            return true;
    return false;
}

// Besides its guard, a branch can have a predicate for its first operand: `BRA.U !UP0, ...`.
static bool is_conditional(const WgMachineInstruction *instruction) {
    const char *operand = instruction->operands + strspn(instruction->operands, "!U");
    return instruction->guard || *operand == 'P' || wg_machine_has(instruction, "DIV");
}

static bool stops(const WgMachineInstruction *instruction) {
    if (wg_machine_has(instruction, "CONV"))
        return true;
    return !is_conditional(instruction) && (is_branch(instruction) || wg_machine_is(instruction, "EXIT") ||
                                            wg_machine_is(instruction, "RET"));
}

static bool add_jumps(Parser *parser, uint32_t from, WgError *error) {
    const WgMachineInstruction *instruction = &parser->instructions.items[from];
    if (!is_branch(instruction) || wg_machine_has(instruction, "DIV"))
        return true;
    for (const char *label = instruction->operands; (label = strstr(label, LOCAL_LABEL));) {
        size_t length = strspn(label, LABEL_CHARACTERS);
        const uint32_t *to = wg_map_get(&parser->labels, label, length);
        if (!to || *to >= parser->instructions.count)
            return WG_FAIL(error, "nvdisasm's listing has no code at %.*s", (int)length, label);
        if (!WG_PUSH(&parser->jumps, (WgJump){from, *to}))
            return wg_out_of_memory(error);
        label += length;
    }
    return true;
}

static bool finish(Parser *parser, WgListing *listing, WgError *error) {
    uint32_t count = (uint32_t)parser->instructions.count;
    while (parser->jumps.count && parser->jumps.items[parser->jumps.count - 1].to == count)
        parser->jumps.count--; // names at the very end
    if (!parser->jumps.count)
        return WG_FAIL(error, "nvdisasm's listing has no function");
    bool *stopping = wg_arena_alloc(parser->arena, count, sizeof *stopping);
    listing->count = count;
    listing->instructions =
        wg_arena_copy(parser->arena, parser->instructions.items, count, sizeof *listing->instructions);
    if (!stopping || !listing->instructions)
        return wg_out_of_memory(error);
    for (uint32_t i = 0; i < count; i++) {
        stopping[i] = stops(&listing->instructions[i]);
        if (!add_jumps(parser, i, error))
            return false;
    }
    const WgJump *jumps =
        wg_arena_copy(parser->arena, parser->jumps.items, parser->jumps.count, sizeof *jumps);
    listing->code = (WgCode){count, stopping, jumps, parser->jumps.count};
    if (!jumps || !wg_graph_find_blocks(&listing->code, parser->arena, &listing->graph) ||
        !wg_graph_find_loops(&listing->graph, parser->arena))
        return wg_out_of_memory(error);
    wg_graph_find_dominators(&listing->graph);
    return true;
}

bool wg_listing_parse(const char *text, size_t size, WgArena *arena, WgListing *listing, WgError *error) {
    Parser parser = {.arena = arena};
    char *rest = wg_arena_strndup(arena, text, size);
    bool done = rest;
    while (done && rest)
        done = read_line(&parser, strsep(&rest, "\n"));
    done = done ? finish(&parser, listing, error) : wg_out_of_memory(error);
    free(parser.instructions.items);
    free(parser.jumps.items);
    wg_map_free(&parser.labels);
    return done;
}

bool wg_machine_is(const WgMachineInstruction *instruction, const char *opcode) {
    return !strcmp(instruction->opcode, opcode);
}

bool wg_machine_has(const WgMachineInstruction *instruction, const char *modifier) {
    size_t length = strlen(modifier);
    for (const char *dot = instruction->modifiers; (dot = strchr(dot, '.')); dot++)
        if (!strncmp(dot + 1, modifier, length) && (dot[length + 1] == '.' || !dot[length + 1]))
            return true;
    return false;
}
