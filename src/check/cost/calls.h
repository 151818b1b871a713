// Tells apart the inlined calls of a helper on one line, to which nvcc gives the same column.
#pragma once

#include "base/map.h"
#include "isa/ptx/module.h"

// Starts as {0}.
typedef struct WgCallNumbers {
    WgMap by_function; // a number for each of its instructions
    WgArena arena;
} WgCallNumbers;

// Which of them makes an access: from 1, in the order of the code, or 0 where there is no other. False when
// memory runs out.
bool wg_call_number(WgCallNumbers *numbers, const WgInstruction *access, uint32_t *number);
void wg_call_numbers_free(WgCallNumbers *numbers);
