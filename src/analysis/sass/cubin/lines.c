// DWARF 2, section 6.2.
#include "analysis/sass/cubin/lines.h"

#include "base/bits.h"

enum { EXTENDED, COPY, ADVANCE_PC, ADVANCE_LINE, SET_FILE };
enum { END_SEQUENCE = 1, SET_ADDRESS };

typedef struct Program {
    const uint8_t *table;
    size_t at, end;
    bool failed;
    WgLineListener *listener;
    int line_base;
    unsigned line_range, first_special;
    uint64_t address;
    uint32_t line;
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
    program->at = first_opcode;
    return !program->failed && version == 2 && address_step == 1 && program->line_range &&
           first_opcode <= program->end;
}

static bool run_extended(Program *program) {
    uint64_t length = take_leb128(program, false), opcode = take(program, 1);
    program->address = 0;
    if (opcode == END_SEQUENCE) {
        program->line = 1;
        return length == 1;
    }
    size_t offset = program->at;
    return opcode == SET_ADDRESS && length == 9 && !take(program, 8) &&
           program->listener->start(program->listener, offset);
}

static bool run_opcode(Program *program) {
    unsigned opcode = take(program, 1);
    if (opcode >= program->first_special) {
        unsigned special = opcode - program->first_special;
        program->address += special / program->line_range;
        program->line += program->line_base + (int)(special % program->line_range);
        opcode = COPY;
    }
    switch (opcode) {
    case EXTENDED: return run_extended(program);
    case COPY: return program->listener->row(program->listener, program->address, program->line);
    case ADVANCE_PC: program->address += take_leb128(program, false); return true;
    case ADVANCE_LINE: program->line += take_leb128(program, true); return true;
    case SET_FILE: take_leb128(program, false); return true;
    default: return false;
    }
}

bool wg_read_line_table(const uint8_t *table, size_t size, WgLineListener *listener) {
    for (size_t start = 0; start < size;) {
        Program program = {.table = table, .at = start, .end = size, .listener = listener, .line = 1};
        if (!read_header(&program))
            return false;
        while (program.at < program.end)
            if (!run_opcode(&program) || program.failed)
                return false;
        start = program.end;
    }
    return true;
}
