// Changes PTX so that it usually still parses, which changes to bytes almost never achieve: it copies and
// drops lines, replaces numbers, and writes new instructions from the table. They use the registers that
// every input of the `execute` target declares.
#include "base/bits.h"
#include "base/hash.h"
#include "base/text.h"
#include "isa/ptx/module.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

enum { REGISTERS = 8, ROW_SIZE = 1024 };

typedef struct Writer {
    uint64_t seed;
    WgText text;
    unsigned bits[2], vector_size, rank;
} Writer;

static unsigned below(Writer *writer, size_t limit) {
    return (unsigned)(wg_random(&writer->seed) % limit);
}

static const char *pick(Writer *writer, char *alternatives) {
    const char *picked = NULL;
    unsigned seen = 0;
    for (const char *word; (word = strsep(&alternatives, "|"));)
        if (!below(writer, ++seen))
            picked = word;
    return picked;
}

static void add_pick(Writer *writer, const char *alternatives) {
    char copy[ROW_SIZE];
    snprintf(copy, sizeof copy, "%s", alternatives);
    wg_text_add(&writer->text, pick(writer, copy));
}

static void add_number(Writer *writer) {
    add_pick(writer,
             "0|0|1|1|2|3|4|7|8|15|16|31|32|33|64|96|128|255|256|1024|4092|4096|65536|-1|-4|0x7fffffff|"
             "0x80000000|0xffffffff|0x100000000|0x7fffffffffffffff|0x8000000000000000");
}

static void add_suffixes(Writer *writer, const char *groups) {
    char copy[ROW_SIZE], *rest;
    snprintf(copy, sizeof copy, "%s", groups);
    unsigned types = 0;
    for (char *group = strtok_r(copy, " }", &rest); group; group = strtok_r(NULL, " }", &rest)) {
        if (*group == '{' && below(writer, 4))
            continue;
        const char *word = pick(writer, group + (*group == '{'));
        wg_text_add(&writer->text, ".");
        add_pick(writer,
                 strchr(word, '#') ? "m8n8k4|m16n8k8|m16n8k16|m16n8k32|m16n16k16|m64n8k16|m64n16k8" : word);
        WgType type = wg_type_named(word, strlen(word));
        if (type && types < WG_COUNT(writer->bits))
            writer->bits[types++] = wg_type_bits(type);
        if (word[0] == 'v' && isdigit(word[1]))
            writer->vector_size = (unsigned)(word[1] - '0');
        if (isdigit(word[0]))
            writer->rank = (unsigned)(word[0] - '0');
    }
}

static void add_register(Writer *writer, unsigned bits) {
    const char *names[] = {[0] = "p", [1] = "h", [2] = "r", [4] = "rd", [8] = "q"};
    wg_text_printf(&writer->text, "%%%s%u", names[bits == 1 ? 0 : WG_MAX(bits, 16) / 16],
                   below(writer, REGISTERS));
}

static void add_scalar(Writer *writer, unsigned bits, bool written) {
    if (below(writer, written ? 30 : 3))
        add_register(writer, bits);
    else if (written)
        wg_text_add(&writer->text, "_");
    else if (below(writer, 8))
        add_number(writer);
    else
        add_pick(writer, "%tid.x|%laneid|%clock|%ctaid.x|%cluster_ctarank|%envreg1|%lanemask_lt|tile|dynamic|"
                         "k|0f7fc00000");
}

static void add_vector(Writer *writer, unsigned count, unsigned bits, bool written) {
    for (unsigned i = 0; i < count; i++) {
        wg_text_add(&writer->text, i ? ", " : "{");
        add_scalar(writer, bits, written);
    }
    wg_text_add(&writer->text, "}");
}

static void add_address(Writer *writer, bool with_coordinates) {
    wg_text_add(&writer->text, "[");
    add_pick(writer, "%rd0|%rd1|%rd2|%rd3|%r0|%r1|%r2|tile|dynamic|0");
    wg_text_add(&writer->text, with_coordinates ? ", " : "+");
    if (with_coordinates)
        add_vector(writer, writer->rank, 32, false);
    else if (below(writer, 2))
        add_number(writer);
    else
        wg_text_add(&writer->text, "0");
    wg_text_add(&writer->text, "]");
}

static unsigned bits_of_kind(Writer *writer, const char *kind) {
    WgType type = wg_type_named(kind, strlen(kind));
    if (type)
        return wg_type_bits(type);
    if (!strcmp(kind, "wide") && strstr(writer->text.items, ".wide"))
        return WG_MIN(2 * writer->bits[0], 128);
    if (!strcmp(kind, "int") || !strcmp(kind, "matrix"))
        return 32 << below(writer, 2);
    if (!strcmp(kind, "any"))
        return below(writer, 2) ? 1 : 32;
    return writer->bits[0] && strcmp(kind, "part") != 0 ? writer->bits[!strcmp(kind, "T1")] : 32;
}

static void add_operand(Writer *writer, const char *kind, bool written) {
    unsigned bits = bits_of_kind(writer, kind);
    if (!strcmp(kind, "addr") || !strcmp(kind, "tensor"))
        add_address(writer, *kind == 't');
    else if (!strcmp(kind, "imm"))
        add_number(writer);
    else if (!strcmp(kind, "label"))
        add_pick(writer, "L0|L1|L2");
    else if (!strcmp(kind, "regs"))
        add_vector(writer, 1 << below(writer, 4), bits == 64 ? 64 : 32, written);
    else if (!strcmp(kind, "data") && writer->vector_size)
        add_vector(writer, writer->vector_size, bits, written);
    else if (!strcmp(kind, "packed") && bits >= 32 && !below(writer, 4))
        add_vector(writer, 2, bits / 2, written);
    else
        add_scalar(writer, bits, written);
}

static bool has_modifier(const Writer *writer, char *modifiers) {
    for (const char *modifier; (modifier = strsep(&modifiers, ","));)
        if (strstr(writer->text.items, modifier))
            return true;
    return false;
}

static void add_instruction(Writer *writer) {
    const WgOpcode *row;
    do
        row = &wg_opcodes[below(writer, WG_OPCODE_COUNT)];
    while (row->family == WG_FAMILY_REFUSED || (row->family == WG_FAMILY_ARITHMETIC && below(writer, 3)));
    if (!below(writer, 4))
        wg_text_printf(&writer->text, "@%%p%u ", below(writer, REGISTERS));
    wg_text_add(&writer->text, row->name);
    add_suffixes(writer, row->modifiers);
    add_suffixes(writer, row->types);
    char copy[ROW_SIZE], *rest;
    snprintf(copy, sizeof copy, "%s", row->operands);
    const char *separator = " ";
    for (char *word = strtok_r(copy, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        char *condition = strchr(word, '@');
        if ((condition && !has_modifier(writer, condition + 1)) || (strchr(word, '?') && below(writer, 2)))
            continue;
        bool written = *word == '=', pairs = strchr(word, '|') && below(writer, 2);
        word[strcspn(word, "+|?@")] = '\0';
        wg_text_add(&writer->text, separator);
        add_operand(writer, word + written, written);
        if (pairs)
            wg_text_printf(&writer->text, "|%%p%u", below(writer, REGISTERS));
        separator = ", ";
    }
    wg_text_add(&writer->text, ";\n");
}

typedef struct Range {
    size_t start, end;
} Range;

static Range some_line(Writer *writer, const char *text, size_t size) {
    // Declarations come first, and are better left alone.
    const char *body = memmem(text, size, "L0:", strlen("L0:"));
    size_t first = body ? (size_t)(body - text) : 0, at = first + below(writer, size - first);
    const char *before = memrchr(text, '\n', at), *after = memchr(text + at, '\n', size - at);
    return (Range){before ? (size_t)(before - text) + 1 : 0, after ? (size_t)(after - text) + 1 : size};
}

// The digits of a constant or of a register's name.
static Range renumber(Writer *writer, const char *text, Range line) {
    size_t start = line.start + below(writer, line.end - line.start);
    while (start < line.end && !(isdigit(text[start]) && start && strchr(" +prdhq", text[start - 1])))
        start++;
    size_t end = start;
    while (end < line.end && isalnum(text[end]))
        end++;
    if (start < end && isalpha(text[start - 1]))
        wg_text_printf(&writer->text, "%u", below(writer, REGISTERS));
    else if (start < end)
        add_number(writer);
    return (Range){start, end};
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    Writer writer = {.seed = seed};
    unsigned choice = below(&writer, 20);
    if (!size || !choice)
        return LLVMFuzzerMutate(data, size, max_size);
    const char *text = (const char *)data;
    Range line = some_line(&writer, text, size), other = some_line(&writer, text, size),
          replaced = {line.start, line.start};
    if (choice < 10)
        add_instruction(&writer);
    else if (choice < 15)
        replaced = renumber(&writer, text, line);
    else if (choice < 18)
        wg_text_append(&writer.text, text + other.start, other.end - other.start);
    else
        replaced = line;
    size_t grown = size - (replaced.end - replaced.start) + writer.text.count;
    if (grown <= max_size) {
        memmove(data + replaced.start + writer.text.count, data + replaced.end, size - replaced.end);
        memcpy(data + replaced.start, wg_text_string(&writer.text), writer.text.count);
    }
    wg_text_free(&writer.text);
    return grown <= max_size ? grown : size;
}
