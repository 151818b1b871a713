// One machine instruction of sm_80 to sm_90.
#pragma once

#include "base/text.h"

enum { WG_INSTRUCTION_BYTES = 16 };

// Whether it is a branch, and if so how many bytes lie between the next instruction and its target.
bool wg_branch_distance(const uint8_t *instruction, unsigned sm, int64_t *distance);

// Appends its guard, its name, and the modifiers and operands that the matcher reads, but for a branch's
// label. False for an instruction that it does not know.
bool wg_instruction_text(const uint8_t *instruction, unsigned sm, WgText *text);
