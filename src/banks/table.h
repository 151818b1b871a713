// Tables of warp accesses, one a line, as in tests/hardware/h200-patterns.tsv:
//
//     ld.b32 <TAB> ffffffff <TAB> 0,4,8,...,124
//
// that is the instruction, the active lanes in hexadecimal, and each lane's byte offset. Further columns,
// quotes and spaces around cells, blank rows and rows that start with # are ignored.
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "warpgrind.h"

// One line, without its line ending. The error names no place.
bool wg_table_parse_row(const char *line, size_t length, WgWarpAccess *access, WgError *error);

// Appends "wavefronts <TAB> conflicts <TAB> ways" for each row. `path` is only for errors.
bool wg_table_answer(const WgArch *arch, const char *path, const char *table, size_t size, WgText *answers,
                     WgError *error);
