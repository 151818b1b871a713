// A cubin's tables from machine code to PTX lines and to source lines: DWARF's line programs, with an opcode
// of NVIDIA's for inlining, and one of them in a section that DWARF libraries ignore.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct WgLineRow {
    uint64_t address;
    uint32_t line;
    const char *folder, *file; // in the table; "" where it gives none
    // Of inlined code: the row of the call, counted from 1 in this sequence, and where the function's name is
    // in .debug_str. Otherwise both are 0.
    uint64_t caller, function;
} WgLineRow;

// Each function returns false to end the reading.
typedef struct WgLineListener {
    // The next sequence counts from the address that a relocation puts at `offset` of the table.
    bool (*start)(struct WgLineListener *self, size_t offset);
    bool (*row)(struct WgLineListener *self, const WgLineRow *row);
} WgLineListener;

// False for a table that is damaged, or uses more of DWARF than ptxas does.
bool wg_read_line_table(const uint8_t *table, size_t size, WgLineListener *listener);
