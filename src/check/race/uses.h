// What becomes of the value of a load, mostly in the few PTX instructions after it or one of its copies.
#pragma once

#include "check/naming.h"

// Whether a loop that changes no memory repeats the load at one address, and its value decides a branch
// there. The loop may be in a caller of the function that returns the value.
bool wg_is_awaited(const WgCheckContext *context, const WgInstruction *load);

// Whether its value decides a branch soon after.
bool wg_is_tested(const WgInstruction *load);
// Whether any instruction reads its result.
bool wg_result_is_used(const WgInstruction *load);

// Which instructions of its function run, or not, by the load's result, a flag for each. NULL if any may, in
// other functions and threads too, and when memory runs out.
const bool *wg_decided_instructions(const WgInstruction *load, WgArena *arena);

// Marks, by index in the function, the shuffles and votes that take the value. Gives the lanes that are known
// to be in all of their masks.
uint32_t wg_find_carriers(const WgInstruction *load, bool *carriers);
