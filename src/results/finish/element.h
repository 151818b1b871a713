// Bytes of a shared variable, named as its author would.
#pragma once

#include "base/text.h"
#include "results/record/record.h"

// Whether offsets in the variable can be named by indices or members, rather than only by their number.
bool wg_variable_has_elements(const WgSharedVariable *variable);

// Appends "tile[1][0]", "body[2].mass", "byte 2 of counts[7]" or "byte 128 of scratch". With no variable, the
// offset is an address.
void wg_element_text(WgText *text, const WgSharedVariable *variable, int64_t offset, uint32_t bytes);

// Appends "float tile[32][33]", or only the name when the declaration was not found.
void wg_declaration_text(WgText *text, const WgSharedVariable *variable);
