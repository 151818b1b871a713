// Which instructions access shared or global memory, in PTX and in machine code, and how.
#pragma once

#include "analysis/sass/listing.h"
#include "analysis/sass/requests.h"

// A machine instruction can be a copy only of a PTX instruction of its own kind.
// Whether any function that is `reached` names shared memory. If none does, no generic access is shared.
bool wg_uses_shared_memory(const WgModule *module, const bool *reached);

// Generic accesses count, since they may turn out to be either.
WgAccessClass wg_access_class(const WgInstruction *instruction);
WgAccessClass wg_machine_class(const WgMachineInstruction *instruction);

// Whether the machine instruction's class and space fit.
bool wg_may_serve(const WgMachineInstruction *copy, const WgInstruction *instruction);

// Whether it is a plain ld or st, which the assembler may widen and join.
bool wg_access_is_plain(const WgInstruction *instruction);
// What one lane gets or gives, as written; 0 for a wmma fragment.
uint32_t wg_access_bytes(const WgInstruction *instruction);
uint32_t wg_machine_bytes(const WgMachineInstruction *instruction);
// The operand that may point to shared memory.
const WgOperand *wg_access_address(const WgInstruction *instruction);

// One request for each execution.
WgCodeVersion wg_version_as_written(const WgInstruction *instruction);
// The request, with a count of 1, that `copy` makes on behalf of `instruction`.
WgRequestForm wg_machine_form(const WgMachineInstruction *copy, const WgInstruction *instruction);
