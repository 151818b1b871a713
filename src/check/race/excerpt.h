// The few PTX instructions that explain what a store leaves in memory.
#pragma once

#include "check/findings.h"

// The store and the arithmetic that makes its value, one instruction a line, as part of a finding. NULL when
// they would explain nothing: the value is a constant, or was simply loaded.
const char *wg_store_excerpt(WgFindings *findings, const WgInstruction *store);

// Whether the value that is stored is computed from what the load read, as far as the code just before shows.
bool wg_store_depends_on(const WgInstruction *store, const WgInstruction *load);
