// Reads tables of warp accesses.
#include "banks/table.h"

#include "banks/nearest.h"
#include "base/bits.h"

#include <ctype.h>
#include <string.h>

static const struct {
    const char *name;
    WgBankOp op;
    uint32_t bytes;
    uint32_t lanes; // whose addresses the instruction uses
} instructions[] = {
    {"ld.b8", WG_BANK_LOAD, 1, 32},
    {"ld.b16", WG_BANK_LOAD, 2, 32},
    {"ld.b32", WG_BANK_LOAD, 4, 32},
    {"ld.b64", WG_BANK_LOAD, 8, 32},
    {"ld.b128", WG_BANK_LOAD, 16, 32},
    {"st.b8", WG_BANK_STORE, 1, 32},
    {"st.b16", WG_BANK_STORE, 2, 32},
    {"st.b32", WG_BANK_STORE, 4, 32},
    {"st.b64", WG_BANK_STORE, 8, 32},
    {"st.b128", WG_BANK_STORE, 16, 32},
    {"ldmatrix.x1", WG_BANK_MATRIX, 16, 8},
    {"ldmatrix.x2", WG_BANK_MATRIX, 16, 16},
    {"ldmatrix.x4", WG_BANK_MATRIX, 16, 32},
    {"ldmatrix.x1.trans", WG_BANK_MATRIX, 16, 8},
    {"ldmatrix.x2.trans", WG_BANK_MATRIX, 16, 16},
    {"ldmatrix.x4.trans", WG_BANK_MATRIX, 16, 32},
    {"stmatrix.x1", WG_BANK_MATRIX, 16, 8},
    {"stmatrix.x2", WG_BANK_MATRIX, 16, 16},
    {"stmatrix.x4", WG_BANK_MATRIX, 16, 32},
    {"stmatrix.x1.trans", WG_BANK_MATRIX, 16, 8},
    {"stmatrix.x2.trans", WG_BANK_MATRIX, 16, 16},
    {"stmatrix.x4.trans", WG_BANK_MATRIX, 16, 32},
    {"atom.add.b32", WG_BANK_ATOMIC, 4, 32},
    {"atom.exch.b32", WG_BANK_ATOMIC, 4, 32},
    {"atom.exch.b64", WG_BANK_ATOMIC, 8, 32},
    {"atom.cas.b32", WG_BANK_COMPARE_SWAP, 4, 32},
    {"red.add1.b32", WG_BANK_INCREMENT, 4, 32},
    {"cp.async.4", WG_BANK_ASYNC_COPY, 4, 32},
    {"cp.async.8", WG_BANK_ASYNC_COPY, 8, 32},
    {"cp.async.16", WG_BANK_ASYNC_COPY, 16, 32},
};

typedef struct Cursor {
    const char *at, *end;
} Cursor;

static bool accept(Cursor *cursor, char wanted) {
    if (cursor->at == cursor->end || *cursor->at != wanted)
        return false;
    cursor->at++;
    return true;
}

// Spreadsheets put quotes around cells, and people spaces, of which some do not break.
static void skip_padding(Cursor *cursor) {
    static const char no_break_space[] = "\xc2\xa0";
    for (;;) {
        if (cursor->end - cursor->at >= 2 && !memcmp(cursor->at, no_break_space, 2))
            cursor->at += 2;
        else if (!accept(cursor, ' ') && !accept(cursor, '"'))
            return;
    }
}

static bool accept_separator(Cursor *cursor, char separator) {
    skip_padding(cursor);
    bool accepted = accept(cursor, separator);
    skip_padding(cursor);
    return accepted;
}

// Up to the first cell that holds anything.
static void skip_empty_cells(Cursor *cursor) {
    while (accept_separator(cursor, '\t')) {
    }
}

static bool accept_next_cell(Cursor *cursor) {
    bool accepted = accept_separator(cursor, '\t');
    skip_empty_cells(cursor);
    return accepted;
}

static bool read_number(Cursor *cursor, unsigned base, uint32_t *number) {
    if (base == 16 && cursor->end - cursor->at > 2 && !strncasecmp(cursor->at, "0x", 2))
        cursor->at += 2;
    const char *start = cursor->at;
    uint64_t value = 0;
    for (; cursor->at < cursor->end && value <= UINT32_MAX; cursor->at++) {
        int digit = tolower((unsigned char)*cursor->at);
        if (!(base == 16 ? isxdigit(digit) : isdigit(digit)))
            break;
        value = value * base + (isdigit(digit) ? digit - '0' : digit - 'a' + 10);
    }
    *number = (uint32_t)value;
    return cursor->at > start && value <= UINT32_MAX;
}

static bool read_instruction(Cursor *cursor, WgWarpAccess *access, WgError *error) {
    WgNearest nearest = {.wrong = cursor->at};
    while (cursor->at < cursor->end && isgraph((unsigned char)*cursor->at) && *cursor->at != '"')
        cursor->at++;
    nearest.length = cursor->at - nearest.wrong;
    for (size_t i = 0; i < WG_COUNT(instructions); i++) {
        const char *name = instructions[i].name;
        if (strlen(name) == nearest.length && memcmp(name, nearest.wrong, nearest.length) == 0) {
            *access = (WgWarpAccess){.op = instructions[i].op,
                                     .bytes = instructions[i].bytes,
                                     .active = (uint32_t)wg_low_bits(instructions[i].lanes)};
            return true;
        }
    }
    for (size_t i = 0; i < WG_COUNT(instructions); i++)
        wg_nearest_offer(&nearest, instructions[i].name);
    return WG_FAIL(error, "unknown instruction `%.*s`; did you mean `%s`?", (int)WG_MIN(nearest.length, 40),
                   nearest.wrong, nearest.best);
}

static bool read_offsets(Cursor *cursor, WgWarpAccess *access, WgError *error) {
    for (unsigned lane = 0; lane < WG_WARP_LANES; lane++) {
        if ((lane > 0 && !accept_separator(cursor, ',')) || !read_number(cursor, 10, &access->address[lane]))
            return WG_FAIL(error, "expected 32 byte offsets between commas; lane %u has none", lane);
        if (access->active >> lane & 1 && access->address[lane] % access->bytes)
            return WG_FAIL(error, "lane %u: offset %u is not a multiple of the access's %u bytes", lane,
                           access->address[lane], access->bytes);
    }
    return accept_separator(cursor, '\t') || cursor->at == cursor->end ||
           WG_FAIL(error, "expected a tab or the line's end after 32 byte offsets");
}

bool wg_table_parse_row(const char *line, size_t length, WgWarpAccess *access, WgError *error) {
    Cursor cursor = {line, line + length};
    uint32_t active;
    skip_empty_cells(&cursor);
    if (!memchr(cursor.at, '\t', cursor.end - cursor.at))
        return WG_FAIL(error, "expected three cells with tabs between them; a comment starts with #");
    if (!read_instruction(&cursor, access, error))
        return false;
    if (!accept_next_cell(&cursor) || !read_number(&cursor, 16, &active) || !accept_next_cell(&cursor))
        return WG_FAIL(error, "expected the active lanes between tabs, as up to 8 hexadecimal digits");
    access->active &= active;
    return read_offsets(&cursor, access, error);
}

bool wg_table_answer(const WgArch *arch, const char *path, const char *table, size_t size, WgText *answers,
                     WgError *error) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    const char *end = table + size, *line = table;
    if (size >= 3 && memcmp(table, byte_order_mark, 3) == 0)
        line += 3;
    if (memchr(table, '\0', size))
        return WG_FAIL(
            error, "%s: this is not UTF-8 text; save the table as that, with tabs between its cells", path);
    for (size_t number = 1; line < end; number++) {
        size_t length = 0;
        while (line + length < end && line[length] != '\n' && line[length] != '\r')
            length++;
        Cursor first = {line, line + length};
        skip_empty_cells(&first);
        if (first.at < first.end && *first.at != '#') {
            WgWarpAccess access;
            WgError cause;
            if (!wg_table_parse_row(line, length, &access, &cause))
                return WG_FAIL(error, "%s:%zu: %s", path, number, cause.message);
            WgBankCost cost = wg_bank_cost(arch, &access);
            wg_text_printf(answers, "%u\t%u\t%u\n", cost.wavefronts, cost.conflicts, cost.ways);
        }
        Cursor next = {line + length, end};
        accept(&next, '\r');
        accept(&next, '\n');
        line = next.at;
    }
    return !answers->failed || wg_out_of_memory(error);
}
