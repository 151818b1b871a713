// DWARF 2, section 6.2.
#include "analysis/sass/cubin/lines.h"

#include "base/bits.h"

#include <string.h>

enum { EXTENDED, COPY, ADVANCE_PC, ADVANCE_LINE, SET_FILE, SET_COLUMN, NEGATE_STATEMENT };
enum { END_SEQUENCE = 1, SET_ADDRESS, NVIDIA_INLINED_CALL = 0x90 };

typedef struct Program {
    const uint8_t *table;
    size_t at, end;
    bool failed;
    WgLineListener *listener;
    int line_base;
    unsigned line_range, first_special;
    size_t names; // where the header lists the folders, and then the files
    WgLineRow row;
} Program;

static uint64_t take(Program *program, unsigned bytes) {
    uint64_t value = 0;
    program->failed |= bytes > program->end - program->at;
    for (unsigned i = 0; !program->failed && i < bytes; i++)
        value |= (uint64_t)program->table[program->at++] << 8 * i;
    return value;
}

static uint64_t take_leb128(Program *program, bool is_signed) {
    uint64_t value = 0;
    for (unsigned bits = 7; bits < 64; bits += 7) {
        uint64_t byte = take(program, 1);
        value |= (byte & 0x7f) << (bits - 7);
        if (byte < 0x80)
            return is_signed ? (uint64_t)wg_sign_extend(value, bits) : value;
    }
    program->failed = true;
    return 0;
}

static const char *take_string(Program *program) {
    const char *string = (const char *)program->table + program->at;
    size_t room = program->end - program->at, length = strnlen(string, room);
    program->failed |= length == room;
    program->at += program->failed ? 0 : length + 1;
    return program->failed ? "" : string;
}

// Files and folders are counted from 1.
static void set_file(Program *program, uint64_t number) {
    Program files = *program, folders = *program;
    files.at = folders.at = program->names;
    while (*take_string(&files))
        continue;
    uint64_t folder = 0;
    program->row.file = program->row.folder = "";
    while (number-- && *(program->row.file = take_string(&files))) {
        folder = take_leb128(&files, false);
        take_leb128(&files, false); // its time
        take_leb128(&files, false); // and its size
    }
    while (folder-- && *(program->row.folder = take_string(&folders)))
        continue;
}

static void reset_row(Program *program) {
    program->row = (WgLineRow){.line = 1};
    set_file(program, 1);
}

static bool read_header(Program *program) {
    uint64_t length = take(program, 4);
    if (length > program->end - program->at)
        return false;
    program->end = program->at + length;
    uint64_t version = take(program, 2), first_opcode = take(program, 4);
    first_opcode += program->at;
    uint64_t address_step = take(program, 1);
    take(program, 1); // whether rows are statements
    program->line_base = (int)wg_sign_extend(take(program, 1), 8);
    program->line_range = take(program, 1);
    program->first_special = take(program, 1);
    program->names = program->at + program->first_special - 1;
    program->at = first_opcode;
    return !program->failed && version == 2 && address_step == 1 && program->line_range &&
           program->names <= first_opcode && first_opcode <= program->end;
}

static bool run_extended(Program *program) {
    uint64_t length = take_leb128(program, false), opcode = take(program, 1);
    size_t offset = program->at;
    if (opcode == END_SEQUENCE) {
        reset_row(program);
        return length == 1;
    }
    if (opcode == NVIDIA_INLINED_CALL) {
        program->row.caller = take_leb128(program, false);
        program->row.function = take_leb128(program, false);
        return length == program->at - offset + 1;
    }
    program->row.address = 0;
    return opcode == SET_ADDRESS && length == 9 && !take(program, 8) &&
           program->listener->start(program->listener, offset);
}

static bool run_opcode(Program *program) {
    unsigned opcode = take(program, 1);
    if (opcode >= program->first_special) {
        unsigned special = opcode - program->first_special;
        program->row.address += special / program->line_range;
        program->row.line += program->line_base + (int)(special % program->line_range);
        opcode = COPY;
    }
    switch (opcode) {
    case EXTENDED: return run_extended(program);
    case COPY: return program->listener->row(program->listener, &program->row);
    case ADVANCE_PC: program->row.address += take_leb128(program, false); return true;
    case ADVANCE_LINE: program->row.line += take_leb128(program, true); return true;
    case SET_FILE: set_file(program, take_leb128(program, false)); return true;
    case SET_COLUMN: take_leb128(program, false); return true;
    case NEGATE_STATEMENT: return true;
    default: return false;
    }
}

bool wg_read_line_table(const uint8_t *table, size_t size, WgLineListener *listener) {
    for (size_t start = 0; start < size;) {
        Program program = {.table = table, .at = start, .end = size, .listener = listener};
        if (!read_header(&program))
            return false;
        reset_row(&program);
        while (program.at < program.end)
            if (!run_opcode(&program) || program.failed)
                return false;
        start = program.end;
    }
    return true;
}
