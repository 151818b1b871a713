// The table from machine code to PTX lines: DWARF's line programs, in a section that DWARF libraries ignore.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Each function returns false to end the reading.
typedef struct WgLineListener {
    // The next rows count from the address that a relocation puts at `offset` of the table.
    bool (*start)(struct WgLineListener *self, size_t offset);
    bool (*row)(struct WgLineListener *self, uint64_t address, uint32_t line);
} WgLineListener;

// False for a table that is damaged, or uses more of DWARF than ptxas does.
bool wg_read_line_table(const uint8_t *table, size_t size, WgLineListener *listener);
