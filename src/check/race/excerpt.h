// Where the value of a store or an atomic comes from, in the few PTX instructions before it.
#pragma once

#include "check/findings.h"

// The store and the arithmetic that makes its value, one instruction a line, as part of a finding. NULL when
// they would explain nothing: the value is a constant, or was simply loaded.
const char *wg_store_excerpt(WgFindings *findings, const WgInstruction *store);

// Whether the value that is stored is computed from what the load read, as far as the code just before shows.
bool wg_store_depends_on(const WgInstruction *store, const WgInstruction *load);
// Whether what the load read is what a compare-and-swap first expects to find.
bool wg_is_first_guess(WgCallSite load, WgCallSite swap);
