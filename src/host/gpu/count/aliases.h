// Several `extern` arrays start at one address, which is all that a probe sees. The code says which is meant.
#pragma once

#include "analysis/placement/placement.h"

// The index of the one dynamic array from which the access's address derives within its function, or
// `placement->count` if there is not just one. False when memory runs out.
bool wg_find_alias(const WgPlacement *placement, const WgInstruction *access, uint32_t *alias);
